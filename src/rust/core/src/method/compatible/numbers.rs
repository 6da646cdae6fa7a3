//! The own model of a covariate that is a number: a regression, and by default also the shape of
//! its residuals, and the chance of any pile.

use rand::RngExt;

use super::Options;
use super::classes::Classifier;
use super::evidence::Evidence;
use super::fence::{Fence, observed_chances};
use super::lattice::{Draw, Own, Pile, Resolution};
use super::power::{Power, fit_power};
use super::shape::Shape;
use super::support::Support;
use crate::Failure;
use crate::method::Scratch;
use crate::method::multilevel::{Levels, Measured};
use crate::method::regression::{Regression, reported};
use crate::model::linear::Linear;
use crate::numeric::elementary::{larger, smaller};
use crate::numeric::random::Stream;
use crate::numeric::{add_scaled, vectorised};
use crate::sampler::known::{Classes, Known, complement};
use crate::sampler::visit::{Report, Visit};

#[derive(Clone)]
pub struct Numbers {
    linear: Regression,
    /// In its place, with random effects.
    mixed: Option<Measured>,
    prior: f64,
    /// Whether the residuals need not be normal.
    free: bool,
    support: Support,
    fence: Fence,
    /// For each row, from the first draw on.
    chances: Vec<f32>,
    /// Any pile's value, and the model of whether a row is in it.
    pile: Option<(f64, Classifier)>,
    resolution: Resolution,
}

impl Numbers {
    pub fn new(options: &Options, known: Known, levels: Levels, prior: f64) -> Self {
        let (support, fence) = match options.free.then(|| known.sorted()) {
            Some(sorted) => (Support::of(&sorted), Fence::of(&sorted)),
            None => (Support::ANY, Fence::NONE),
        };
        let piled = || Classifier::new(Classes::binary(), levels.clone(), true, false, prior);
        Self {
            linear: Regression::new(prior),
            mixed: (!levels.is_empty()).then(|| Measured::new(levels.clone(), prior, None)),
            prior,
            free: options.free,
            support,
            fence,
            chances: Vec::new(),
            pile: support.pile.map(|value| (value, piled())),
            resolution: Resolution::new(!options.asked.is_empty()),
        }
    }

    /// Fills `out`, and returns how many rows had no possible value, too.
    pub fn draw(
        &mut self,
        visit: &Visit,
        evidence: &Evidence,
        rng: &mut Stream,
        scratch: &mut Scratch,
        out: &mut [f64],
    ) -> Result<(Report, usize), Failure> {
        if self.free && self.chances.is_empty() {
            let predictors = evidence.options.with_outcome(visit, &evidence.options.auxiliary);
            self.chances = observed_chances(visit, &predictors, rng, scratch)?;
        }
        let (own, report) = self.draw_parts(visit, rng, scratch)?;
        Ok((report, Draw { visit, evidence, own: &own }.run(&mut self.resolution, rng, out)?))
    }

    /// The chance of any pile, and the model of the rows outside it.
    fn draw_parts(
        &mut self,
        visit: &Visit,
        rng: &mut Stream,
        scratch: &mut Scratch,
    ) -> Result<(Own, Report), Failure> {
        let Some(&mut (value, ref mut piled)) = self.pile.as_mut() else {
            return self.draw_own(visit, rng);
        };
        let in_pile = |row: u32| visit.value(visit.step.target, row) == value;
        let seen: Vec<u32> = visit.observed.iter().map(|&row| in_pile(row).into()).collect();
        let unreported = &Visit { contrasts: None, ..*visit };
        let chances = piled.chances(unreported, &seen, rng, scratch)?.0;
        let odds = chances[1].iter().zip(&chances[0]).map(|(yes, no)| yes / no.max(1e-30));
        let pile = Some(Pile { value, odds: odds.collect() });
        let observed: &Vec<u32> =
            &visit.observed.iter().copied().filter(|&x| !in_pile(x)).collect();
        let unobserved = &complement(observed, visit.table.design.plan.rows);
        let (own, report) = self.draw_own(&Visit { observed, unobserved, ..*visit }, rng)?;
        Ok((Own { pile, ..own }, report))
    }

    fn draw_own(&mut self, visit: &Visit, rng: &mut Stream) -> Result<(Own, Report), Failure> {
        let fitted = if self.free { visit.observed } else { &[] };
        let mut values = spread_out(visit, fitted, &self.support, rng)?;
        let powered =
            self.support.edge.map(|edge| fit_power(visit, &values, edge, self.prior, rng));
        let (fit, power) = powered.transpose()?.unzip();
        let power = power.unwrap_or(Power::none(visit.spread()?));
        vectorised(
            #[inline(always)]
            || power.forward_all(&mut values),
        );
        let rows = &[visit.recipients, fitted].concat();
        let (sigma, mut means, report) =
            self.draw_means(visit, fit.map(|fit| (fit, &values[..])), rows, rng)?;
        power.contain(&mut means, self.fence.ends);
        add_scaled(&mut values, -1.0, &means[visit.recipients.len()..]);
        let weights = if self.free { visit.known().row_weights() } else { Vec::new() };
        let shape = Shape::draw(&values, &weights, rng).unwrap_or_else(|| Shape::normal(sigma));
        means.truncate(visit.recipients.len());
        let (limits, fence) = (self.support.limits, self.fence);
        let chance = |&row: &u32| self.chances.get(row as usize).map_or(1.0, |&p| p.into());
        let chances = visit.recipients.iter().map(chance).collect();
        Ok((Own { means, shape, power, limits, fence, chances, pile: None }, report))
    }

    /// A draw of the residual SD, and of the means of some `rows`. Where a power has been chosen,
    /// the outcome is not in the design, and `powered` has its fit and its values.
    fn draw_means(
        &mut self,
        visit: &Visit,
        powered: Option<(Linear, &[f64])>,
        rows: &[u32],
        rng: &mut Stream,
    ) -> Result<(f64, Vec<f64>, Report), Failure> {
        if let Some(mixed) = &mut self.mixed {
            let drawn = mixed.fit_to(visit, powered.map(|own| own.1), rows, rng)?;
            let means = drawn.means.iter().map(|mean| drawn.sigma * mean).collect();
            return Ok((drawn.sigma, means, drawn.report));
        }
        let (fit, report) = match powered {
            Some((fit, _)) => reported(visit, fit)?,
            None => self.linear.fit(visit)?,
        };
        let (sigma, coefficients) = fit.draw_coefficients(rng)?;
        let mut means = vec![0.0; rows.len()];
        visit.table.sample(rows, visit.predictors).means(&coefficients, &mut means)?;
        Ok((sigma, means, report))
    }
}

/// The target's values, with the observed ones spread evenly over what rounds to them, as ties
/// would make the shape spiky. None reaches the edge, and gross outliers are cut.
fn spread_out(
    visit: &Visit,
    rows: &[u32],
    &Support { unit, edge, .. }: &Support,
    rng: &mut Stream,
) -> Result<Vec<f64>, Failure> {
    /// 2^32 over the golden ratio, whose multiples fill the circle most evenly.
    const GOLDEN: u32 = 0x9E37_79B9;
    let (spread, start, target) = (visit.spread()?, rng.random::<u32>(), visit.step.target);
    let (low, high) = (spread.centre - spread.reach, spread.centre + spread.reach);
    let value = |&row: &u32| {
        let (value, turn) =
            (visit.value(target, row), start.wrapping_add(row.wrapping_mul(GOLDEN)));
        let width = if visit.is_observed(target, row) { unit } else { 0.0 };
        let width = edge.map_or(width, |edge| smaller(width, (value - edge.at).abs()));
        larger(low, smaller(high, value + width * (f64::from(turn as i32) / 2f64.powi(32))))
    };
    Ok(rows.iter().map(value).collect())
}
