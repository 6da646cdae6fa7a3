//! Predictive mean matching.
//!
//! Donors are pooled by their fitted means. Three things make the draws proper:
//!
//! * A pool's donors are taken by the Bayesian bootstrap, which carries the uncertainty about
//!   the outcome's distribution at that fitted mean.
//! * A posterior draw of the coefficients displaces each recipient, but only by as much as it
//!   moves the recipient relative to the donors of its pool. What it does to all of them alike,
//!   the bootstrap has already counted.
//! * The donor's value is shifted along the regression to the recipient's own mean, and then to
//!   the nearest observed value, so that sparse donors do not flatten the relation.

mod classic;
mod pools;
mod support;
mod trend;

use std::sync::Arc;

use super::donors::around;
use super::regression::Regression;
use super::{Method, Scratch};
use crate::Failure;
use crate::numeric::random::{Stream, by_weight};
use crate::sampler::events::Cause;
use crate::sampler::known::Known;
use crate::sampler::visit::{Report, Visit};
use pools::Pools;
use support::Support;
use trend::Trend;

/// A pool within this many residual SDs of its recipient gives its values as they are.
const NEGLIGIBLE: f32 = 0.06;
/// However large pools should be, the donors fill so many.
pub const LEAST_POOLS: f64 = 5.0;
/// How often a value outside its bounds is drawn again, before a donor is sought beyond its pool.
const MOST_ROUNDS: usize = 16;

/// For every row, on the standardised scale.
#[derive(Clone, Copy)]
struct Predictions<'a> {
    fitted: &'a [f32],
    /// What the drawn coefficients add to the fitted mean.
    noise: &'a [f32],
}

#[derive(Default)]
pub struct Buffers {
    pools: Pools,
    /// For each recipient, the mean that it is matched on.
    aims: Vec<f32>,
    /// For each recipient, its donor's place in the pools, and that donor's row.
    picks: Vec<u32>,
    rows: Vec<u32>,
    /// The recipients whose donors are far enough off to need a shift, and their values.
    distant: Vec<u32>,
    values: Vec<f64>,
}

#[derive(Clone)]
pub struct Matching {
    regression: Regression,
    donors: usize,
    /// Absent for classic matching, which takes donors' values as they are.
    support: Option<Arc<Support>>,
}

impl Matching {
    pub fn new(known: Known, donors: usize, classic: bool, headroom: f64, prior: f64) -> Self {
        let support = (!classic).then(|| Arc::new(Support::new(known.sorted(), headroom)));
        Self { regression: Regression::new(prior), donors: donors.max(1), support }
    }

    /// A donor whose predictors were imputed from its value only echoes the last sweep. A pool of
    /// those would follow the noise of the few others, so it is made to hold enough of them.
    /// It grows less where a shift cannot make up for its width.
    pub fn least_pool(&self, visit: &Visit, coefficients: &[f64]) -> usize {
        let share = if visit.starting { 1.0 } else { visit.observed_share(coefficients) };
        let free = self.support.as_ref().is_some_and(|support| support.shifts_freely());
        let share = if free { share } else { share.sqrt() };
        let size = (self.donors as f64 / share).round();
        size.min(visit.observed.len() as f64 / LEAST_POOLS) as usize
    }

    /// Matches on the two parts of the [`Predictions`], which stand end to end in the scratch rows.
    /// `sigma` is the residual SD, and pools have at least `least` donors.
    pub fn donate(
        &self,
        visit: &Visit,
        (sigma, least): (f64, usize),
        rng: &mut Stream,
        Scratch { rows: both, matching: buffers, .. }: &mut Scratch,
        out: &mut [f64],
    ) -> Result<Option<(Cause, f64)>, Failure> {
        // Unequal weights make a pool worth fewer donors, so it is given more.
        let donors = (self.donors as f64 * visit.known().design_effect().min(8.0)).round() as usize;
        let (fitted, noise) = both.split_at(both.len() / 2);
        let (predictions, sigma) = (Predictions { fitted, noise }, sigma as f32);
        let range = match &self.support {
            Some(support) => {
                let matcher = Matcher { predictions, support, least: NEGLIGIBLE * sigma };
                buffers.match_all(visit, &matcher, donors.max(least), rng, out)?
            }
            None => classic::donate(visit, predictions, donors, rng, out),
        };
        let share = share_beyond(visit, fitted, range, sigma);
        Ok((share > 0.1).then_some((Cause::BeyondDonors, share)))
    }
}

impl Method for Matching {
    fn draw(
        &mut self,
        visit: &Visit,
        rng: &mut Stream,
        scratch: &mut Scratch,
        out: &mut [f64],
    ) -> Result<Report, Failure> {
        let (fit, mut report) = self.regression.fit(visit)?;
        let both = [fit.coefficients.clone(), fit.draw(rng)?.1].concat();
        visit.everyone().predict_all(&both, &mut scratch.rows);
        let least = self.least_pool(visit, &fit.coefficients);
        report.notes.extend(self.donate(visit, (fit.sigma(), least), rng, scratch, out)?);
        Ok(report)
    }
}

/// What every round of one visit's matching needs.
struct Matcher<'a> {
    predictions: Predictions<'a>,
    support: &'a Support,
    /// A pool that reaches no further than this from its recipient's mean needs no shift.
    least: f32,
}

// Each loop makes one scattered read, so the processor can wait for many at once.
impl Buffers {
    /// Fills `out`, and returns the range of the donors' fitted means.
    fn match_all(
        &mut self,
        visit: &Visit,
        matcher: &Matcher,
        size: usize,
        rng: &mut Stream,
        out: &mut [f64],
    ) -> Result<(f32, f32), Failure> {
        self.pools.gather(visit.observed, matcher.predictions, size, rng);
        let (low, high) = matcher.support.range();
        let binds = |&row: &u32| !(visit.allows(row, low) && visit.allows(row, high));
        let bounded = visit.bounded && visit.recipients.iter().any(binds);
        if bounded || visit.known().weights.is_some() {
            self.pools.weigh(|row| visit.weight(row), rng)?;
        }
        self.donate(visit, matcher, rng, out)?;
        if bounded {
            self.keep_within(visit, matcher, size, rng, out)?;
        }
        let donors = self.pools.donors();
        let fitted = |place: usize| matcher.predictions.fitted[donors[place] as usize];
        Ok((fitted(0), fitted(donors.len() - 1)))
    }

    /// Draws again for the rows whose values are outside their bounds, and at last gives them one
    /// of the nearest donors within.
    fn keep_within(
        &mut self,
        visit: &Visit,
        matcher: &Matcher,
        size: usize,
        rng: &mut Stream,
        out: &mut [f64],
    ) -> Result<(), Failure> {
        let mut places: Vec<usize> = (0..out.len()).collect();
        for _ in 0..MOST_ROUNDS {
            places.retain(|&k| !visit.allows(visit.recipients[k], out[k]));
            if places.is_empty() {
                return Ok(());
            }
            let recipients: Vec<u32> = places.iter().map(|&k| visit.recipients[k]).collect();
            let mut values = vec![0.0; places.len()];
            self.donate(&Visit { recipients: &recipients, ..*visit }, matcher, rng, &mut values)?;
            places.iter().zip(values).for_each(|(&k, value)| out[k] = value);
        }
        for (&k, &pick) in places.iter().zip(&self.picks) {
            visit.go_on()?;
            let (row, order) = (visit.recipients[k], self.pools.donors());
            if !visit.allows(row, out[k]) {
                out[k] = nearest_eligible(visit, row, order, pick as usize, size, rng);
            }
        }
        Ok(())
    }

    fn donate(
        &mut self,
        visit: &Visit,
        matcher: &Matcher,
        rng: &mut Stream,
        out: &mut [f64],
    ) -> Result<(), Failure> {
        let (Self { pools, aims, picks, rows, .. }, target) = (&mut *self, visit.target());
        aims.clear();
        aims.extend(visit.recipients.iter().map(|&row| pools.aim(row, matcher.predictions)));
        pools.pick(aims, picks, rng);
        let donors = pools.donors();
        rows.clear();
        rows.extend(picks.iter().map(|&pick| donors[pick as usize]));
        out.iter_mut().zip(rows.iter()).for_each(|(out, &row)| *out = target.values[row as usize]);
        self.shift(visit, matcher, out)
    }

    /// Shifts the values from pools that reach far from their recipient's mean.
    fn shift(&mut self, visit: &Visit, matcher: &Matcher, out: &mut [f64]) -> Result<(), Failure> {
        let &Matcher { predictions: Predictions { fitted, .. }, support, least } = matcher;
        let Self { pools, aims, picks, rows, distant, values } = self;
        distant.resize(aims.len(), 0);
        let mut count = 0;
        for (k, &aim) in (0..).zip(aims.iter()) {
            distant[count] = k;
            count += usize::from(pools.reach(k, aim) > least);
        }
        values.clear();
        values.extend(distant[..count].iter().map(|&k| out[k as usize]));

        let (target, spread) = (visit.target(), visit.spread()?);
        let point = |row: u32| {
            (fitted[row as usize].into(), spread.standardise(target.values[row as usize]))
        };
        let trend =
            Trend::new(pools.donors(), point, support.is_amount().then(|| spread.standardise(0.0)));
        support.shift(values, |place, value| {
            let k = distant[place] as usize;
            let (from, to) = (fitted[rows[k] as usize].into(), aims[k].into());
            spread.scale * trend.shift(picks[k], || spread.standardise(value), from, to)
        });
        distant.iter().zip(values.iter()).for_each(|(&k, &value)| out[k as usize] = value);
        Ok(())
    }
}

/// The value of one of the `size` eligible donors nearest to a place in their `order`, or of any
/// donor if none is eligible.
fn nearest_eligible(
    visit: &Visit,
    row: u32,
    order: &[u32],
    place: usize,
    size: usize,
    rng: &mut Stream,
) -> f64 {
    let chance = |place: usize| visit.chance(row, order[place]);
    let near = around(place, order.len(), size, |place| chance(place) > 0.0);
    let place = by_weight(near.iter().map(|&place| (place, chance(place))), rng).unwrap_or(place);
    visit.target().values[order[place] as usize]
}

/// The share of the recipients whose mean is more than a residual SD beyond every donor's.
fn share_beyond(visit: &Visit, fitted: &[f32], (low, high): (f32, f32), sigma: f32) -> f64 {
    let (gaps, near) = (visit.recipients, low - sigma.max(0.05)..=high + sigma.max(0.05));
    gaps.iter().filter(|&&row| !near.contains(&fitted[row as usize])).count() as f64
        / gaps.len() as f64
}
