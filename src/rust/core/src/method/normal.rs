//! Draws from the posterior predictive distribution of a linear regression (Rubin, 1987, 5.3).
//!
//! Bounds truncate the draw. If they hold for the observed values as well, a plain fit would
//! count them twice and shift the mean, so the fit is then a truncated regression.

use super::interval::draw_normals;
use super::mode::Scaled;
use super::regression::Regression;
use super::{Method, Scratch};
use crate::Failure;
use crate::model::family::Outcomes;
use crate::model::limited::{POINT, Truncated};
use crate::model::linear::Linear;
use crate::numeric::gaussian::{Between, draw_within};
use crate::numeric::random::{Stream, normal};
use crate::sampler::visit::{Report, Visit};

/// Bounds hold for the observed values if fewer than this share break them.
const MOST_BROKEN: f64 = 0.05;
/// They matter to the fit if they cut off more than this share of its distribution.
const LEAST_CUT: f64 = 0.005;

#[derive(Clone)]
pub struct Normal {
    plain: Regression,
    limited: Scaled,
    truncated: Option<bool>,
}

impl Normal {
    pub fn new(truncated: Option<bool>, prior: f64) -> Self {
        Self { plain: Regression::new(prior), limited: Scaled::new(prior), truncated }
    }

    fn truncates(&mut self, visit: &Visit) -> Result<bool, Failure> {
        if let Some(truncated) = self.truncated.or((!visit.bounded).then_some(false)) {
            return Ok(truncated);
        }
        let broken = 1.0 - within_bounds(visit)?.len() as f64 / visit.observed.len() as f64;
        let fit = self.plain.fit(visit)?.0;
        let found =
            broken < MOST_BROKEN && fit.thinness == 0.0 && share_cut(visit, &fit)? > LEAST_CUT;
        self.truncated = (!visit.starting).then_some(found);
        Ok(found)
    }

    fn draw_truncated(
        &mut self,
        visit: &Visit,
        rng: &mut Stream,
        scratch: &mut Scratch,
        out: &mut [f64],
    ) -> Result<Report, Failure> {
        let (spread, rows) = (visit.spread()?, within_bounds(visit)?);
        let datum =
            |&row: &u32| spread.limits(visit.limits(row), visit.target().values[row as usize]);
        let outcomes: Outcomes = rows.iter().map(datum).collect();
        let model = (&Truncated(self.limited.prior), &outcomes, spread);
        let visit = Visit { observed: &rows, ..*visit };
        draw_normals(&mut self.limited, &visit, model, rng, scratch, out)
    }
}

/// The observed rows that a truncated regression can learn from.
fn within_bounds(visit: &Visit) -> Result<Vec<u32>, Failure> {
    let least = POINT * visit.spread()?.scale;
    let within = |&row: &u32| {
        let (low, high) = visit.limits(row);
        high - low > least && (low..=high).contains(&visit.target().values[row as usize])
    };
    Ok(visit.observed.iter().copied().filter(within).collect())
}

fn share_cut(visit: &Visit, fit: &Linear) -> Result<f64, Failure> {
    let (spread, mut means) = (visit.spread()?, vec![0.0; visit.observed.len()]);
    visit.sample().means(&fit.coefficients, &mut means)?;
    let cut = |(&row, mean): (&u32, &f64)| {
        let [low, high, _] = spread.limits(visit.limits(row), 0.0);
        1.0 - Between::new((low - mean) / fit.sigma(), (high - mean) / fit.sigma()).probability()
    };
    Ok(visit.observed.iter().zip(&means).map(cut).sum::<f64>() / means.len() as f64)
}

impl Method for Normal {
    fn draw(
        &mut self,
        visit: &Visit,
        rng: &mut Stream,
        scratch: &mut Scratch,
        out: &mut [f64],
    ) -> Result<Report, Failure> {
        if self.truncates(visit)? && !visit.firm {
            return self.draw_truncated(visit, rng, scratch, out);
        }
        let (fit, report) = self.plain.fit(visit)?;
        let (sigma, coefficients) = fit.draw_coefficients(rng)?;
        visit.gaps().means(&coefficients, out)?;
        add_residuals(visit, sigma, rng, out).map(|()| report)
    }
}

/// Turns the recipients' standardised means into draws in the target's own units.
pub fn add_residuals(
    visit: &Visit,
    sigma: f64,
    rng: &mut Stream,
    out: &mut [f64],
) -> Result<(), Failure> {
    let spread = visit.spread()?;
    if visit.bounded {
        for (out, &row) in out.iter_mut().zip(visit.recipients) {
            *out = draw_within(spread.restore(*out), sigma * spread.scale, visit.limits(row), rng);
        }
    } else {
        // On a copy, the generator's state stays in registers.
        let mut own = rng.clone();
        for out in out {
            *out = spread.restore(*out + sigma * normal(&mut own));
        }
        *rng = own;
    }
    Ok(())
}
