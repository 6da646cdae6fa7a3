//! Draws counts from a Poisson or negative binomial regression with drawn parameters.
//!
//! The negative binomial's dispersion cannot fall below the Poisson's. Its errors there would all
//! add variance, so where a draw's residuals are smaller than that, the counts are binomial.

use std::sync::Arc;

use rand::RngExt;
use rand_distr::{Binomial, Gamma};

use super::mode::{Drawn, Scaled, Setting};
use super::{Method, Scratch};
use crate::Failure;
use crate::model::count::{NegativeBinomial, Poisson};
use crate::model::family::Outcomes;
use crate::numeric::elementary::exp;
use crate::numeric::random::{Stream, by_weight};
use crate::sampler::known::{Classes, Known};
use crate::sampler::visit::{Report, Visit};

/// No mean is more than this many times the highest observed rate. A log link would otherwise let
/// one far prediction feed the next, from column to column.
const CEILING: f64 = 5.0;
const MOST_TRIES: usize = 20;
/// How many counts from a bound are weighed, once plain draws have failed to fall within it.
const MOST_COUNTS: f64 = 1e5;

#[derive(Clone)]
pub struct Count {
    regression: Scaled,
    classes: Arc<Classes>,
    poisson: bool,
    exposure: Option<usize>,
}

impl Count {
    pub fn new(known: Known, poisson: bool, exposure: Option<usize>, prior: f64) -> Self {
        let classes = Arc::new(Classes::new(known));
        Self { regression: Scaled::new(prior), classes, poisson, exposure }
    }

    fn exposure(&self, visit: &Visit, row: u32) -> f64 {
        // One that the starting fill has yet to reach counts as one.
        let exposure = self.exposure.map_or(1.0, |column| visit.value(column, row));
        if exposure.is_nan() { 1.0 } else { exposure.max(1e-100) }
    }

    /// The parameters, and the highest log rate to use. The overall rate stands in the offset
    /// during the fit, which keeps the linear predictor small and its digits many.
    fn fit(
        &mut self,
        visit: &Visit,
        floor: f64,
        rng: &mut Stream,
        scratch: &mut Scratch,
    ) -> Result<(Drawn, f64), Failure> {
        let counts: Vec<f64> = visit.known().values().map(|count| count - floor).collect();
        let exposures: Vec<f64> =
            visit.observed.iter().map(|&row| self.exposure(visit, row)).collect();
        let total = counts.iter().sum::<f64>() + 0.5;
        let (rate, mean) =
            ((total / exposures.iter().sum::<f64>()).ln(), total / counts.len() as f64);
        let pairs = || counts.iter().zip(&exposures);
        let offset =
            |exposure: f64| if self.exposure.is_some() { rate + exposure.ln() } else { rate };
        let outcomes: Outcomes =
            pairs().map(|(&y, &exposure)| [y, offset(exposure), 0.0]).collect();
        let centre = -mean.ln_1p();
        let setting = Setting { start: (0.0, centre), informative: (2.0 * mean).min(1.0) };
        let mut drawn = if self.poisson {
            self.regression.draw(visit, (&Poisson, &outcomes, setting), rng, &mut scratch.rows)?
        } else {
            let places: Vec<u32> = visit.observed.iter().map(|&row| self.classes.of(row)).collect();
            let above = self.classes.values.iter().map(|count| (count - floor).max(0.0));
            let (counts, strength) = (&above.collect::<Vec<_>>(), self.regression.prior);
            let family = NegativeBinomial { counts, places: &places, centre, strength };
            self.regression.draw(visit, (&family, &outcomes, setting), rng, &mut scratch.rows)?
        };
        drawn.scale = match self.poisson {
            true => 0.0,
            false => shortfall(visit, &outcomes, &drawn, &scratch.rows)?.unwrap_or(drawn.scale),
        };
        drawn.coefficients[0] += rate;
        drawn.report.estimates.iter_mut().for_each(|estimates| estimates.estimate[0] += rate);
        let highest = pairs().fold(0.0, |most, (y, exposure)| f64::max(most, y / exposure));
        Ok((drawn, (CEILING * highest).ln()))
    }
}

impl Method for Count {
    fn draw(
        &mut self,
        visit: &Visit,
        rng: &mut Stream,
        scratch: &mut Scratch,
        out: &mut [f64],
    ) -> Result<Report, Failure> {
        let floor = shared_floor(visit);
        let (drawn, ceiling) = self.fit(visit, floor, rng, scratch)?;
        visit.gaps().means(&drawn.coefficients, out)?;
        for (out, &row) in out.iter_mut().zip(visit.recipients) {
            let log_rate = out.min(ceiling) + visit.delta(row).unwrap_or(0.0);
            let mean = log_rate.exp().min(1e15) * self.exposure(visit, row);
            let (low, high) = (visit.limits(row).0 - floor, visit.limits(row).1 - floor);
            let mut tries = (0..MOST_TRIES).map(|_| draw_count(mean, drawn.scale, rng));
            *out = floor
                + match tries.find(|count| (low..=high).contains(count)) {
                    Some(count) => count,
                    None => draw_far(
                        mean,
                        drawn.scale.max(0.0),
                        (low.ceil().max(0.0), high.floor()),
                        rng,
                    ),
                };
        }
        Ok(drawn.report)
    }
}

/// A lower bound that all rows have and all observed counts keep to. The model is then of the
/// excess over it: a plain one would be truncated twice, and too high.
fn shared_floor(visit: &Visit) -> f64 {
    if !visit.bounded {
        return 0.0;
    }
    let rows = visit.observed.iter().chain(visit.recipients);
    let floor = rows.map(|&row| visit.limits(row).0.ceil()).fold(f64::INFINITY, f64::min).max(0.0);
    if visit.known().values().all(|count| count >= floor) { floor } else { 0.0 }
}

/// The moment estimate of the dispersion under the draw's `weights`, if it is negative.
fn shortfall(
    visit: &Visit,
    outcomes: &Outcomes,
    drawn: &Drawn,
    weights: &[f32],
) -> Result<Option<f64>, Failure> {
    let mut logs = vec![0.0; weights.len()];
    visit.sample().means(&drawn.coefficients, &mut logs)?;
    let (mut excess, mut squares, inflation) = (0.0, 0.0, drawn.inflation());
    for (row, (log, &weight)) in logs.iter().zip(weights).enumerate() {
        let [count, offset, _] = outcomes.get(row);
        let mean = exp((log + offset).clamp(-200.0, 200.0));
        excess += f64::from(weight) * (inflation * (count - mean).powi(2) - mean);
        squares += f64::from(weight) * mean * mean;
    }
    Ok((excess < 0.0).then_some(excess / squares))
}

/// A count with the variance `mean + dispersion * mean^2`, or as near as a count can come.
fn draw_count(mean: f64, dispersion: f64, rng: &mut Stream) -> f64 {
    if dispersion < -1e-9 {
        let trials = (-1.0 / dispersion).round().max(mean.ceil());
        return Binomial::new(trials as u64, mean / trials).map_or(0.0, |d| rng.sample(d) as f64);
    }
    let mixing = Gamma::new(1.0 / dispersion, dispersion).ok().filter(|_| dispersion > 1e-9);
    let mean = mixing.map_or(mean, |mixing| mean * rng.sample(mixing));
    rand_distr::Poisson::new(mean.min(1e15)).map_or(0.0, |poisson| rng.sample(poisson))
}

/// A draw within whole limits that hold little probability, from the ratios of neighbouring
/// counts' probabilities.
fn draw_far(mean: f64, dispersion: f64, (low, high): (f64, f64), rng: &mut Stream) -> f64 {
    let up = |count: f64| {
        mean * (1.0 + dispersion * count) / ((count + 1.0) * (1.0 + dispersion * mean))
    };
    let mode = (mean * (1.0 - dispersion)).floor().min(high).max(low);
    let mut chances = vec![(mode, 1.0)];
    for step in [1.0, -1.0] {
        let (mut count, mut chance) = (mode, 1.0);
        while (low..=high).contains(&(count + step))
            && chance > 1e-9
            && (count - mode).abs() < MOST_COUNTS
        {
            chance *= if step > 0.0 { up(count) } else { 1.0 / up(count - 1.0) };
            count += step;
            chances.push((count, chance));
        }
    }
    by_weight(chances.iter().copied(), rng).unwrap_or(mode)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::random::stream;

    #[test]
    fn far_draws_worked_by_hand() {
        let mut rng = stream(1, 0, 0, 0);
        let mut share = |mean, dispersion, limits: (f64, f64)| {
            let draws = (0..40_000).map(|_| draw_far(mean, dispersion, limits, &mut rng));
            draws.filter(|&count| count == limits.0).count() as f64 / 40_000.0
        };
        // Poisson(2) gives 5 and 6 the odds 3 to 1, and Poisson(30) gives 2 and 3 those of 1 to 10.
        assert!((share(2.0, 0.0, (5.0, 6.0)) - 0.75).abs() < 0.01);
        assert!((share(30.0, 0.0, (2.0, 3.0)) - 1.0 / 11.0).abs() < 0.01);
        // A dispersion of one is the geometric distribution, which has no memory.
        assert!((share(3.0, 1.0, (40.0, f64::INFINITY)) - 0.25).abs() < 0.01);
    }
}
