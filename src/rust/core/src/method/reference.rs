//! Reference-based imputation of a trial's outcome (Carpenter, Roger and Kenward, 2013).
//!
//! Each assumption gives a patient other means, and keeps the covariance. So the draw under it is
//! the draw at random, shifted; and all assumptions share their random numbers.

use std::sync::{Arc, OnceLock};

use faer::Mat;

use super::joint::steps_to_forget;
use super::{Method, Scratch};
use crate::Failure;
use crate::model::joint::repeated::Repeated;
use crate::numeric::cholesky::Cholesky;
use crate::numeric::mixing::Chains;
use crate::numeric::random::Stream;
use crate::sampler::visit::{Report, Visit};

/// The second half of the burn-in shows how far apart imputations must be.
const BURN_IN: usize = 600;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Assumption {
    AtRandom,
    Jump,
    CopyReference,
    CopyIncrements,
    LastMean,
}

/// Each part has an entry or a row for each visit of each patient.
#[derive(Debug)]
pub struct Trial {
    /// Standardised, with NaN in its gaps.
    pub y: Vec<f64>,
    pub centre: f64,
    pub scale: f64,
    /// The design, and what it would be in the reference arm.
    pub x: Mat<f64>,
    pub reference: Mat<f64>,
    /// One for each patient.
    pub assumptions: Vec<Assumption>,
    pub ridge: f64,
}

/// The first of a trial's steps has the trial, and draws for all.
#[derive(Debug, Clone)]
pub struct Options {
    pub trial: Option<Arc<Trial>>,
    /// That step's column.
    pub leader: usize,
    /// Each row's place in the trial.
    pub cells: Arc<Vec<usize>>,
}

#[derive(Clone)]
pub struct Reference {
    options: Options,
    /// The model after its burn-in, and the steps that each chain then takes.
    shared: Arc<OnceLock<Result<(Repeated, usize), Failure>>>,
}

impl Trial {
    fn visits(&self) -> usize {
        self.y.len() / self.assumptions.len()
    }

    fn burn_in(&self, visit: &Visit) -> Result<(Repeated, usize), Failure> {
        let mut model = Repeated::new(self.x.clone(), &self.y, self.visits(), self.ridge)?;
        let (mut rng, mut traces) = (visit.shared_stream(), Vec::<Vec<f64>>::new());
        for step in 0..BURN_IN {
            visit.go_on()?;
            model.step(&mut rng)?;
            if step >= BURN_IN / 2 {
                let spreads = model.covariance.col_iter().flat_map(|column| column.iter());
                traces.push(model.coefficients.iter().chain(spreads).copied().collect());
            }
        }
        let rate =
            |k| Chains::new(traces.iter().map(|x| x[k]).collect(), traces.len()).autocorrelation();
        let slowest = (0..traces[0].len()).map(|k: usize| rate(k)).fold(0.0, f64::max);
        Ok((model, steps_to_forget(slowest).min(BURN_IN)))
    }

    /// All values, in the outcome's units.
    fn values(&self, model: &Repeated) -> Result<Vec<f64>, Failure> {
        let (visits, root) = (self.visits(), Cholesky::new(model.covariance.clone())?);
        let means = [model.means.clone(), &self.reference * &model.coefficients];
        let [own, reference] = means.map(|means| means.iter().copied().collect::<Vec<_>>());
        let mut values = model.values();
        for (k, &assumption) in self.assumptions.iter().enumerate() {
            let cells = k * visits..(k + 1) * visits;
            let seen = self.y[cells.clone()].iter().rposition(|y| !y.is_nan()).map_or(0, |t| t + 1);
            let shifts =
                shifts(assumption, seen, &own[cells.clone()], &reference[cells.clone()], &root);
            values[cells]
                .iter_mut()
                .zip(shifts)
                .skip(seen)
                .for_each(|(value, shift)| *value += shift);
        }
        Ok(values.into_iter().map(|value| self.centre + self.scale * value).collect())
    }
}

/// How far an assumption moves the mean of each visit after the first `seen`, given those.
fn shifts(
    assumption: Assumption,
    seen: usize,
    own: &[f64],
    reference: &[f64],
    root: &Cholesky,
) -> Vec<f64> {
    let jumps: Vec<f64> =
        reference.iter().zip(own).map(|(reference, own)| reference - own).collect();
    match assumption {
        Assumption::AtRandom => vec![0.0; own.len()],
        Assumption::LastMean => own.iter().map(|mean| own[seen.max(1) - 1] - mean).collect(),
        Assumption::CopyIncrements if seen > 0 => {
            jumps.iter().map(|x| x - jumps[seen - 1]).collect()
        }
        // The earlier residuals are from the reference means too, and the later visits regress on
        // them.
        Assumption::CopyReference => {
            let mut earlier = jumps[..seen].to_vec();
            root.forward(&mut earlier);
            earlier.resize(own.len(), 0.0);
            jumps.iter().zip(root.times(&earlier)).map(|(jump, carried)| jump - carried).collect()
        }
        Assumption::Jump | Assumption::CopyIncrements => jumps,
    }
}

impl Reference {
    pub fn new(options: Options) -> Self {
        Self { options, shared: Arc::default() }
    }
}

impl Method for Reference {
    fn draw(
        &mut self,
        visit: &Visit,
        rng: &mut Stream,
        scratch: &mut Scratch,
        out: &mut [f64],
    ) -> Result<Report, Failure> {
        let Options { trial, leader, cells } = &self.options;
        if let Some(trial) = trial {
            let (mut model, spacing) = self.shared.get_or_init(|| trial.burn_in(visit)).clone()?;
            (0..spacing).try_for_each(|_| model.step(rng))?;
            model.fill(rng);
            scratch.trials.insert(*leader, trial.values(&model)?);
        }
        let values = scratch.trials.get(leader).ok_or(Failure::Fit)?;
        out.iter_mut()
            .zip(visit.recipients)
            .for_each(|(out, &row)| *out = values[cells[row as usize]]);
        Ok(Report::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use faer::mat;

    #[test]
    fn each_assumption_worked_by_hand() {
        // The second visit has the slope 1/2 on the first, and the third 1/4.
        let root = Cholesky::new(mat![[4.0, 0.0, 0.0], [2.0, 5.0, 0.0], [1.0, 1.0, 6.0]]).unwrap();
        let cases = [
            (Assumption::AtRandom, [0.0, 0.0]),
            (Assumption::Jump, [-5.0, -8.0]),
            (Assumption::CopyIncrements, [-1.0, -4.0]),
            (Assumption::CopyReference, [-3.0, -7.0]),
            (Assumption::LastMean, [-2.0, -6.0]),
        ];
        for (assumption, expected) in cases {
            assert_eq!(
                shifts(assumption, 1, &[4.0, 6.0, 10.0], &[0.0, 1.0, 2.0], &root)[1..],
                expected
            );
        }
    }
}
