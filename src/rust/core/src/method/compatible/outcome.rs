//! Draws the analysis model from the completed rows.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use super::link::Link;
use super::residuals::{Dispersion, Fits, Residuals};
use super::support::has_pile;
use super::{Options, Response};
use crate::Failure;
use crate::method::Scratch;
use crate::method::logit::Logit;
use crate::method::mode::{Scaled, Setting, Warm};
use crate::method::multilevel::{Drawn, Measured, Probit};
use crate::method::regression::Regression;
use crate::method::survival::{Columns, draw_cox};
use crate::model::count::Poisson;
use crate::model::cox::{Risks, relative_hazard};
use crate::model::family::Outcomes;
use crate::numeric::random::Stream;
use crate::numeric::{dot, lower};
use crate::sampler::known::Classes;
use crate::sampler::visit::{Report, Visit};

/// The starting fill has only straight lines, so a model of all rows would start flat, and the
/// draws that suit it would hold it there by their leverage. These sweeps fit the complete rows
/// instead, if there are so many for each term.
const ANCHORED_SWEEPS: usize = 3;
const ROWS_PER_TERM: usize = 5;

/// A drawn model, as it is for the recipients.
pub struct Fitted {
    pub link: Link,
    pub drawn: Drawn,
    pub data: Vec<[f64; 2]>,
    /// The SD of the linear predictor, on a scale that steadies its error.
    pub strength: f64,
}

/// The warm starts of whichever model is used.
#[derive(Clone)]
pub struct Outcome {
    columns: Vec<usize>,
    /// The rows in which the outcome is not observed.
    doubtful: Option<Vec<u32>>,
    linear: Regression,
    /// Whether the outcome has a pile. Its residuals' shape then depends on the covariates, and one
    /// shape for all rows would mislead more than the normal one.
    piled: Arc<OnceLock<bool>>,
    residuals: Option<Residuals>,
    logit: Logit,
    poisson: Scaled,
    cox: Warm,
    /// Of a complete outcome, for all chains: in the later sweeps, and in the anchored ones.
    risks: Arc<[OnceLock<Risks>; 2]>,
    mixed: Measured,
    probit: Probit,
}

type Model = (Link, Drawn, Vec<[f64; 2]>);

fn single_level(visit: &Visit, coefficients: Vec<f64>, sigma: f64) -> Result<Drawn, Failure> {
    let mut means = vec![0.0; visit.recipients.len()];
    visit.gaps().means(&coefficients, &mut means)?;
    Ok(Drawn {
        means,
        coefficients,
        slopes: Vec::new(),
        intercepts: Vec::new(),
        sigma,
        report: Report::default(),
    })
}

fn each_recipient(visit: &Visit, datum: impl Fn(u32) -> [f64; 2]) -> Vec<[f64; 2]> {
    visit.recipients.iter().map(|&row| datum(row)).collect()
}

fn fits(visit: &Visit, means: Vec<f64>, outcomes: Vec<f64>) -> Fits {
    let weights = visit.known().row_weights().into_iter().map(f64::from).collect();
    Fits { means, outcomes, weights }
}

/// A quasi-likelihood, or a negative binomial one, which is a logit's in `ln(alpha mean)`.
fn count_model(
    visit: &Visit,
    column: usize,
    mut drawn: Drawn,
    (rate, dispersion): (f64, Dispersion),
) -> Model {
    let counts = visit.values(column, visit.recipients).into_iter();
    match dispersion {
        Dispersion::Times(times) => {
            (Link::Log, drawn, counts.map(|y| [y / times, rate.exp() / times]).collect())
        }
        Dispersion::Alpha(alpha) => {
            drawn.means.iter_mut().for_each(|mean| *mean += rate + alpha.ln());
            (Link::Logit, drawn, counts.map(|y| [y, y + alpha.recip()]).collect())
        }
    }
}

impl Outcome {
    pub fn new(options: &Options) -> Self {
        Self {
            columns: options.response.columns(),
            doubtful: None,
            linear: Regression::new(1.0),
            piled: Arc::default(),
            residuals: None,
            logit: Logit::of_classes(Classes::binary(), true, false, 1.0),
            poisson: Scaled::new(1.0),
            cox: Warm::default(),
            risks: Arc::default(),
            mixed: Measured::new(options.levels.clone(), 1.0, None),
            probit: Probit::new(options.levels.clone(), 1.0),
        }
    }

    pub fn draw(
        &mut self,
        visit: &Visit,
        options: &Options,
        rng: &mut Stream,
        scratch: &mut Scratch,
    ) -> Result<Fitted, Failure> {
        let (response, mixed) = (options.response, !options.levels.is_empty());
        let (observed, unobserved) = &self.rows(visit, options);
        let predictors = &options.terms;
        let visit = &Visit { observed, unobserved, predictors, contrasts: None, ..*visit };
        let model = match response {
            _ if observed.len() < 2 => None,
            Response::Normal { feature, .. } => Some(self.normal(visit, feature, mixed, rng)?),
            Response::Binary { column } => self.binary(visit, column, mixed, rng, scratch)?,
            Response::Poisson { column, offset } => {
                Some(self.counts(visit, (column, offset), rng, scratch)?)
            }
            Response::Cox(columns) => self.hazards(visit, columns, rng, scratch)?,
        };
        let (link, drawn, mut data) = match model {
            Some(model) => model,
            // An outcome that never varies, as it may in a group, tells nothing.
            None => {
                let flat = single_level(visit, vec![0.0; predictors.len()], 1.0)?;
                (Link::Normal, flat, each_recipient(visit, |_| [0.0; 2]))
            }
        };
        for (datum, &row) in
            data.iter_mut().zip(visit.recipients).filter(|_| !unobserved.is_empty())
        {
            *datum = if visit.has_all(&self.columns, row) { *datum } else { [0.0; 2] };
        }
        let b = &drawn.coefficients;
        let variance = dot(b, &lower::times(&visit.table.covariance(predictors), b));
        Ok(Fitted { link, drawn, data, strength: variance.max(0.0).sqrt().asinh() })
    }

    /// The rows to fit, and all the others.
    fn rows<'a>(&mut self, visit: &Visit<'a>, options: &Options) -> (Cow<'a, [u32]>, Vec<u32>) {
        let doubtful = self.doubtful.get_or_insert_with(|| visit.unobserved_in(&self.columns));
        if visit.sweep <= ANCHORED_SWEEPS {
            let mut drawn = visit.rests_on_gaps(&options.terms);
            doubtful.iter().for_each(|&row| drawn[row as usize] = true);
            let rows = visit.rows_where(&visit.table.design.all_rows, |row| !drawn[row as usize]);
            if rows.0.len() >= ROWS_PER_TERM * (options.terms.len() + 2) {
                return rows;
            }
        }
        visit.rows_where(doubtful, |row| visit.has_all(&self.columns, row))
    }

    fn normal(
        &mut self,
        visit: &Visit,
        feature: usize,
        mixed: bool,
        rng: &mut Stream,
    ) -> Result<Model, Failure> {
        let visit = &Visit { outcome: Some(feature), ..*visit };
        let (count, recipients) =
            (visit.recipients.len(), &[visit.recipients, visit.observed].concat());
        let mut drawn = if mixed {
            self.mixed.fit(visit, recipients, rng)?
        } else {
            let (sigma, coefficients) = self.linear.fit(visit)?.0.draw_coefficients(rng)?;
            let coefficients = coefficients.iter().map(|b| b / sigma).collect();
            single_level(&Visit { recipients, ..*visit }, coefficients, sigma)?
        };
        let sigma = drawn.sigma;
        let outcome = |row: u32| f64::from(visit.row(row)[feature]) / sigma;
        let values = &visit.table.design.plan.columns[self.columns[0]].values;
        if !self.piled.get_or_init(|| has_pile(values)) {
            let outcomes = visit.observed.iter().map(|&row| outcome(row)).collect();
            let fits = fits(visit, drawn.means.split_off(count), outcomes);
            self.residuals = Residuals::draw(fits, self.residuals, rng);
        }
        drawn.truncate(count);
        let data = each_recipient(visit, |row| [outcome(row), 1.0]);
        Ok((self.residuals.map_or(Link::Normal, Link::Free), drawn, data))
    }

    fn binary(
        &mut self,
        visit: &Visit,
        column: usize,
        mixed: bool,
        rng: &mut Stream,
        scratch: &mut Scratch,
    ) -> Result<Option<Model>, Failure> {
        let values = visit.values(column, visit.observed);
        let low = values.iter().copied().fold(f64::INFINITY, f64::min);
        let seen: Vec<u32> = values.iter().map(|&value| (value > low).into()).collect();
        if !seen.contains(&1) {
            return Ok(None);
        }
        let data = each_recipient(visit, |row| [(visit.value(column, row) > low).into(), 1.0]);
        if mixed {
            return Ok(Some((Link::Probit, self.probit.fit(visit, (&seen, 2), rng)?.0, data)));
        }
        let coefficients = self.logit.draw_given(visit, &seen, rng, scratch)?.0;
        Ok(Some((Link::Logit, single_level(visit, coefficients, 1.0)?, data)))
    }

    fn counts(
        &mut self,
        visit: &Visit,
        (column, offset): (usize, Option<usize>),
        rng: &mut Stream,
        scratch: &mut Scratch,
    ) -> Result<Model, Failure> {
        let (rows, counts) = (visit.observed, visit.values(column, visit.observed));
        let offsets = offset.map_or(vec![0.0; rows.len()], |offset| visit.values(offset, rows));
        let total = counts.iter().sum::<f64>() + 0.5;
        let rate = (total / offsets.iter().map(|&x| relative_hazard(x)).sum::<f64>()).ln();
        let outcomes: Outcomes =
            counts.iter().zip(&offsets).map(|(&y, x)| [y, rate + x, 0.0]).collect();
        let informative = (2.0 * total / rows.len() as f64).min(1.0);
        let model = (&Poisson, &outcomes, Setting { start: (0.0, 0.0), informative });
        let coefficients = self.poisson.draw(visit, model, rng, &mut scratch.rows)?.coefficients;
        let mut means = vec![0.0; rows.len()];
        visit.sample().means(&coefficients, &mut means)?;
        means
            .iter_mut()
            .zip(offsets)
            .for_each(|(mean, x)| *mean = relative_hazard(*mean + rate + x));
        let dispersion = Dispersion::of(&fits(visit, means, counts));
        Ok(count_model(visit, column, single_level(visit, coefficients, 1.0)?, (rate, dispersion)))
    }

    fn hazards(
        &mut self,
        visit: &Visit,
        columns: Columns,
        rng: &mut Stream,
        scratch: &mut Scratch,
    ) -> Result<Option<Model>, Failure> {
        let all = &visit.table.design.plan.columns;
        let redrawn = [columns.time, columns.status].iter().any(|&k| !all[k].gaps.is_empty());
        let (spells, own) =
            (visit.observed.iter().map(|&row| columns.spell(visit, row)), OnceLock::new());
        let kept =
            if redrawn { &own } else { &self.risks[usize::from(visit.sweep <= ANCHORED_SWEEPS)] };
        let risks = kept.get_or_init(|| Risks::new(&spells.collect::<Vec<_>>()));
        if !risks.events().contains(&true) {
            return Ok(None);
        }
        let (coefficients, hazard) = draw_cox(&mut self.cox, visit, risks, rng, &mut scratch.rows)?;
        let all_fitted = visit.unobserved.is_empty();
        let data = each_recipient(visit, |row| {
            let spell = columns.spell(visit, row);
            let exposure = match all_fitted {
                true => risks.exposure_at(&hazard, row as usize),
                false => risks.exposure(&hazard, &spell),
            };
            [spell.event.into(), exposure]
        });
        Ok(Some((Link::Log, single_level(visit, coefficients, 1.0)?, data)))
    }
}
