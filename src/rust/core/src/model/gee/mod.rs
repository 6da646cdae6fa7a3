//! Weighted generalised estimating equations, `sum D' V^-1 W (y - mu) = 0` over subjects (Robins,
//! Rotnitzky and Zhao, 1995). `D` and `V` are of all of a subject's rows, observed or not, and the
//! diagonal `W` weights the residuals.

mod working;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;

pub use self::working::{Structure, Working};
use super::exact::Link;
use crate::Failure;

const MOST_ITERATIONS: usize = 100;

pub struct Gee {
    /// A column for each row, in units in which the coefficients have about unit variance.
    pub x: Mat<f64>,
    /// NaN where it is missing.
    pub y: Vec<f64>,
    /// The linear predictor from which the search starts.
    pub offset: Vec<f64>,
    pub weights: Vec<f64>,
    /// Each subject's rows, in the order of their visits.
    pub subjects: Vec<Range<usize>>,
    pub visits: Vec<u32>,
    pub link: Link,
    pub structure: Structure,
}

pub struct Solution {
    /// The change from the start.
    pub coefficients: Vec<f64>,
    /// For each row, how far its residual moves the coefficients.
    pub influence: Mat<f64>,
    pub working: Working,
}

impl Gee {
    /// By Fisher's scoring, with the working correlation estimated anew at each step.
    pub fn solve(&self, stop: &AtomicBool) -> Result<Solution, Failure> {
        let (p, n) = self.x.shape();
        let (mut at, mut residuals) = (faer::Col::<f64>::zeros(p), vec![0.0; n]);
        let (mut slopes, mut solved) = (Mat::zeros(p, n), Mat::zeros(p, n));
        for _ in 0..MOST_ITERATIONS {
            self.standardise(&(self.x.transpose() * &at), &mut residuals, &mut slopes);
            let mut working = Working::estimate(self, &residuals);
            solved.copy_from(&slopes);
            for rows in &self.subjects {
                working.solve(&self.visits[rows.clone()], &mut solved, rows.start)?;
            }
            for (i, weight) in self.weights.iter().enumerate() {
                solved.col_as_slice_mut(i).iter_mut().for_each(|x| *x *= weight);
                residuals[i] = if residuals[i].is_nan() { 0.0 } else { residuals[i] };
            }
            let inverse = (&solved * slopes.transpose()).partial_piv_lu().inverse();
            let step = &inverse * (&solved * faer::ColRef::from_slice(&residuals));
            at += &step;
            if !at.is_all_finite() || stop.load(Ordering::Relaxed) {
                break;
            }
            if step.norm_max() <= 1e-7 * working.dispersion.sqrt() + 1e-12 * at.norm_max() {
                let pulls = &inverse * &solved;
                let influence = Mat::from_fn(n, p, |i, j| pulls[(j, i)] * residuals[i]);
                return Ok(Solution {
                    coefficients: at.iter().copied().collect(),
                    influence,
                    working,
                });
            }
        }
        Err(Failure::Fit)
    }

    /// Pearson's residuals, and the slopes of the means on the same scale.
    fn standardise(&self, moved: &faer::Col<f64>, residuals: &mut [f64], slopes: &mut Mat<f64>) {
        for (i, residual) in residuals.iter_mut().enumerate() {
            let y = if self.y[i].is_nan() { 0.0 } else { self.y[i] };
            let [_, excess, variance] = self.link.row(y, self.offset[i] + moved[i]);
            let root = variance.sqrt();
            *residual = if self.y[i].is_nan() { f64::NAN } else { -excess / root };
            slopes
                .col_as_slice_mut(i)
                .iter_mut()
                .zip(self.x.col_as_slice(i))
                .for_each(|(to, x)| *to = root * x);
        }
    }
}
