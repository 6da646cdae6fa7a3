//! Interval-censored regression: a gap's bounds are data, and the draw falls between them.

use super::mode::{Scaled, Setting};
use super::{Method, Scratch};
use crate::Failure;
use crate::model::family::{Family, Outcomes};
use crate::model::limited::Censored;
use crate::numeric::gaussian::draw_within;
use crate::numeric::random::Stream;
use crate::numeric::spread::Spread;
use crate::sampler::visit::{Report, Visit};

#[derive(Clone)]
pub struct Interval(Scaled);

impl Interval {
    pub fn new(prior: f64) -> Self {
        Self(Scaled::new(prior))
    }
}

impl Method for Interval {
    fn draw(
        &mut self,
        visit: &Visit,
        rng: &mut Stream,
        scratch: &mut Scratch,
        out: &mut [f64],
    ) -> Result<Report, Failure> {
        let (spread, target) = (visit.spread()?, visit.target());
        // The intervals are data, which no delta moves.
        let unshifted = Visit { shifted: false, ..*visit };
        let informative = |&row: &u32| {
            let (low, high) = visit.limits(row);
            (low.is_finite() || high.is_finite()) && visit.applies(row) && visit.weight(row) > 0.0
        };
        // The exact rows stand together, as whole blocks of them are quicker.
        let mut rows = visit.observed.to_vec();
        rows.extend(target.gaps.iter().copied().filter(informative));
        let datum = |&row: &u32| match spread.standardise(target.values[row as usize]) {
            value if value.is_nan() => spread.limits(unshifted.limits(row), 0.0),
            value => [value, value, 0.0],
        };
        let outcomes: Outcomes = rows.iter().map(datum).collect();
        let model = (&Censored(self.0.prior), &outcomes, spread);
        let visit = Visit { observed: &rows, ..*visit };
        draw_normals(&mut self.0, &visit, model, rng, scratch, out)
    }
}

/// Draws from a normal regression that is fitted in any family, on the scale of `spread`.
pub fn draw_normals(
    regression: &mut Scaled,
    visit: &Visit,
    (family, outcomes, spread): (&impl Family, &Outcomes, Spread),
    rng: &mut Stream,
    scratch: &mut Scratch,
    out: &mut [f64],
) -> Result<Report, Failure> {
    let setting = Setting { start: (0.0, 0.0), informative: 1.0 };
    let mut drawn = regression.draw(visit, (family, outcomes, setting), rng, &mut scratch.rows)?;
    let sd = spread.scale * drawn.scale * drawn.inflation().sqrt();
    visit.gaps().means(&drawn.coefficients, out)?;
    for (out, &row) in out.iter_mut().zip(visit.recipients) {
        *out = draw_within(spread.restore(*out), sd, visit.limits(row), rng);
    }
    drawn.report.unexplained = drawn.scale * drawn.scale;
    if let Some(estimates) = &mut drawn.report.estimates {
        estimates.restore(spread, estimates.estimate.len() - 1);
    }
    Ok(drawn.report)
}
