//! The prior of the models that are drawn by finding a mode: the normal one of [`super::prior`]
//! on the scale of the linear predictor. For logits it is times an approximation to Jeffreys'
//! prior.
//!
//! A logit's estimated slopes are too steep by about (p + 2) / n, and a draw under a flat prior
//! is so twice over. Jeffreys' prior takes one of the two away (Firth, 1993). For normal
//! predictors it is close to `(1 + v / 2)^(-(p + 2) w)`, where `v` is the variance of the log odds
//! and `w` the information in one row.

use faer::Mat;

use super::logit::{Data, Likelihood};
use super::prior::{Marginal, Predictors, ridge};
use super::sample::Sample;
use crate::Failure;
use crate::numeric::cholesky::Cholesky;
use crate::numeric::random::{Stream, normal, normals};
use crate::numeric::{add_scaled, dot};

/// The prior variance of the linear predictor along any measured direction.
const MEASURED_VARIANCE: f64 = 25.0;
/// The prior variance of a level's effect on it.
const INDICATOR_VARIANCE: f64 = 9.0;
/// The variance of the logistic distribution, the residual of the latent outcome.
const LATENT_VARIANCE: f64 = 3.29;
/// Keeps the posterior's mode finite and single, whatever the strength of the prior.
pub const FLOOR: f64 = 1e-6;
/// The most that stands for p + 2 in Jeffreys' prior. The noise of further predictors already
/// flattens the imputations as much as they steepen the slopes.
const MOST_JEFFREYS: usize = 7;

pub struct Prior<'a> {
    predictors: &'a Predictors,
    /// The diagonal part of the precision, for each linear predictor.
    diagonals: Vec<Vec<f64>>,
    /// The exponent of Jeffreys' part, for each linear predictor.
    jeffreys: Vec<f64>,
    /// The precision times the prior mean, which is zero until it is perturbed.
    pull: Vec<f64>,
    /// The most of the ridge that any linear predictor got.
    pub thinness: f64,
}

/// What a linear predictor should follow.
pub struct Outcome<'a> {
    pub score: &'a dyn Fn(usize) -> f64,
    /// How many rows of a balanced outcome would inform it as well as the data do.
    pub rows: f64,
    /// The variance that is left beside it, on its own scale.
    pub residual: f64,
}

impl<'a> Prior<'a> {
    pub fn new(
        sample: &Sample,
        weights: Option<&[f32]>,
        predictors: &'a Predictors,
        outcomes: &[Outcome],
    ) -> Result<Self, Failure> {
        let (p, weight) = (sample.width(), |row: usize| weights.map_or(1.0, |all| all[row]));
        let mut weak = predictors.indicator_precision(p, |_| INDICATOR_VARIANCE);
        weak[1..].iter_mut().for_each(|x| *x += FLOOR);
        let mut diagonals = vec![weak; outcomes.len()];
        let (mut squares, mut most) = (None, 0.0f64);
        for (outcome, diagonal) in outcomes.iter().zip(&mut diagonals) {
            let thinness = predictors.thinness(p, outcome.rows);
            if thinness > 0.0 {
                let squares = squares.get_or_insert_with(|| sample.squares(weight));
                let ridge = ridge(&marginals(sample, weight, squares, outcome)?, outcome.rows);
                add_scaled(diagonal, thinness / outcome.residual, &ridge);
            }
            most = most.max(thinness);
        }
        let (jeffreys, pull) = (vec![0.0; outcomes.len()], vec![0.0; outcomes.len() * p]);
        Ok(Self { predictors, diagonals, jeffreys, pull, thinness: most })
    }

    pub fn for_logit(
        model: &dyn Likelihood,
        data: &Data,
        predictors: &'a Predictors,
    ) -> Result<Self, Failure> {
        let (p, outcomes) = (data.sample.width(), model.outcomes(data.counts));
        let scorers: Vec<_> = outcomes
            .iter()
            .map(|(scores, _)| move |row: usize| scores[data.classes[row] as usize])
            .collect();
        let latent = scorers.iter().zip(&outcomes);
        let latent: Vec<Outcome> = latent
            .map(|(score, &(_, rows))| Outcome { score, rows, residual: LATENT_VARIANCE })
            .collect();
        let per_row = predictors.strength * (p + 2).min(MOST_JEFFREYS) as f64
            / data.counts.iter().sum::<f64>();
        // With several cuts, simulation shows two thirds of the binary logit's bias.
        let share = if outcomes.len() == 1 && data.counts.len() > 2 { 2.0 / 3.0 } else { 1.0 };
        let jeffreys = outcomes.iter().map(|(_, rows)| 0.5 * rows * per_row * share).collect();
        Ok(Self { jeffreys, ..Self::new(data.sample, data.weights, predictors, &latent)? })
    }

    /// Moves the prior's mean to a draw from the prior.
    pub fn perturb(&mut self, rng: &mut Stream) -> Result<(), Failure> {
        let Predictors { measured, covariance, strength, .. } = self.predictors;
        let mut covariance = covariance.clone();
        (0..measured.len()).for_each(|j| covariance[(j, j)] += 1e-9 * (covariance[(j, j)] + 1.0));
        let root = Cholesky::new(covariance)?;
        let width = self.diagonals[0].len();
        for (pull, diagonal) in self.pull.chunks_mut(width).zip(&self.diagonals) {
            for (pull, precision) in pull.iter_mut().zip(diagonal) {
                *pull = precision.sqrt() * normal(rng);
            }
            for (&j, x) in measured.iter().zip(root.times(&normals(rng, measured.len()))) {
                pull[j] += x * (strength / MEASURED_VARIANCE).sqrt();
            }
        }
        Ok(())
    }

    /// How many linear predictors it is for.
    pub fn sets(&self) -> usize {
        self.diagonals.len()
    }

    /// The negative log density up to a constant; its gradient is added.
    pub fn penalty(&self, at: &[f64], gradient: &mut [f64]) -> f64 {
        let width = self.diagonals[0].len();
        let mut value = 0.0;
        for (k, diagonal) in self.diagonals.iter().enumerate() {
            let (b, pull) = (&at[k * width..][..width], &self.pull[k * width..][..width]);
            let gradient = &mut gradient[k * width..][..width];
            let mut slope: Vec<f64> = b.iter().zip(diagonal).map(|(b, d)| b * d).collect();
            let spread = self.predictors.covariance_times(b);
            for &j in &self.predictors.measured {
                slope[j] += spread[j] * self.predictors.strength / MEASURED_VARIANCE;
            }
            let growth = 1.0 + 0.5 * dot(b, &spread);
            value += 0.5 * dot(b, &slope) - dot(b, pull) + self.jeffreys[k] * growth.ln();
            add_scaled(gradient, 1.0, &slope);
            add_scaled(gradient, -1.0, pull);
            add_scaled(gradient, self.jeffreys[k] / growth, &spread);
        }
        value
    }

    /// Adds the normal part's precision for linear predictor `k`, from `start` on the diagonal.
    pub fn add_precision(&self, k: usize, lower: &mut Mat<f64>, start: usize) {
        self.predictors.add_measured(lower, start, 1.0 / MEASURED_VARIANCE);
        for (j, precision) in (start..).zip(&self.diagonals[k]) {
            lower[(j, j)] += precision;
        }
    }
}

/// Each predictor's relation to the scores. A rare class correlates weakly with anything, so
/// the signal is restated for `rows` rows of a balanced outcome.
fn marginals(
    sample: &Sample,
    weight: impl Fn(usize) -> f32,
    squares: &[f64],
    &Outcome { score, rows, .. }: &Outcome,
) -> Result<Vec<Marginal>, Failure> {
    let total = |term: &dyn Fn(usize) -> f64| -> f64 {
        (0..sample.len()).map(|row| f64::from(weight(row)) * term(row)).sum()
    };
    let (p, n) = (squares.len(), total(&|_| 1.0));
    let mean = total(score) / n;
    let yy = total(&|row| (score(row) - mean).powi(2));
    let mut sums = vec![0.0; 2 * p];
    sample.weigh(&vec![0.0; 2 * p], &mut sums, |block, weights| {
        let (ones, centred) = weights.split_at_mut(block.len());
        for (i, row) in block.enumerate() {
            ones[i] = weight(row);
            centred[i] = ones[i] * (score(row) - mean) as f32;
        }
    })?;
    let marginal = |j: usize| {
        let plain = Marginal::new(squares[j] - sums[j] * sums[j] / n, sums[p + j], yy, n);
        Marginal { signal: plain.signal * n / rows, ..plain }
    };
    Ok((0..p).map(marginal).collect())
}
