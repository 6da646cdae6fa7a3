//! The information in complete and in observed data.
//!
//! With the Jacobian `J` of one EM step, the observed information is `I_com (1 - J)` (Dempster,
//! Laird and Rubin, 1977). Conjugate gradients solve with that, without ever forming it.

use faer::Mat;

use super::em::Estimate;
use super::prior::Prior;
use super::rows::Rows;
use super::{Conditionals, Parameters, Posterior};
use crate::Failure;
use crate::numeric::cholesky::Cholesky;

/// The information that complete data would hold.
pub struct Complete {
    rows: f64,
    /// `X'X`, and its inverse under the prior.
    cross: [Mat<f64>; 2],
    /// The precision and the covariance.
    spread: [Mat<f64>; 2],
}

impl Complete {
    pub fn new(at: &Parameters, sums: &Mat<f64>, prior: &Prior) -> Result<Self, Failure> {
        let k = prior.given;
        let cross = Mat::from_fn(k, k, |i, j| sums[(i.max(j), i.min(j))]);
        let held = Mat::from_fn(k, k, |i, j| cross[(i, j)] + f64::from(i == j) * prior.diagonal[j]);
        let spread = [Cholesky::new(at.covariance.clone())?.inverse(), at.covariance.clone()];
        Ok(Self { rows: sums[(0, 0)], cross: [cross, Cholesky::new(held)?.inverse()], spread })
    }

    fn product(&self, side: usize, factor: f64, x: &Parameters) -> Parameters {
        let (cross, spread) = (&self.cross[side], &self.spread[side]);
        let covariance = factor * (spread * &x.covariance * spread);
        Parameters { coefficients: cross * &x.coefficients * spread, covariance }
    }

    pub fn times(&self, change: &Parameters) -> Parameters {
        self.product(0, self.rows / 2.0, change)
    }

    fn solve(&self, gradient: &Parameters) -> Parameters {
        self.product(1, 2.0 / self.rows, gradient)
    }

    /// In standard errors.
    pub fn length(&self, change: &Parameters) -> f64 {
        self.times(change).dot(change).max(0.0).sqrt()
    }
}

/// The covariance of some functions of the estimate, given their `gradients`, by the observed
/// information.
pub fn covariance(
    rows: &mut Rows,
    estimate: &Estimate,
    gradients: &[Parameters],
) -> Result<Mat<f64>, Failure> {
    let Estimate { mode, sums, prior, .. } = estimate;
    let complete = Complete::new(mode, sums, prior)?;
    let mut step =
        |at: &Parameters| Ok(Posterior::new(Conditionals::new(at)?.expect(rows), prior)?.mode());
    let centre: Parameters = step(mode)?;
    let mut observed = |change: &Parameters| {
        let small = 1e-6 * complete.rows.sqrt() / complete.length(change);
        let moved = step(&mode.plus(small, change))?.plus(-1.0, &centre);
        Ok(complete.times(&change.plus(-1.0 / small, &moved)))
    };
    let mut covariance = Mat::zeros(gradients.len(), gradients.len());
    for (j, gradient) in gradients.iter().enumerate() {
        let solution = conjugate_gradients(gradient, &complete, &mut observed)?;
        gradients.iter().enumerate().for_each(|(i, x)| covariance[(i, j)] = x.dot(&solution));
    }
    Ok(0.5 * (&covariance + covariance.transpose()))
}

fn conjugate_gradients(
    gradient: &Parameters,
    complete: &Complete,
    observed: &mut impl FnMut(&Parameters) -> Result<Parameters, Failure>,
) -> Result<Parameters, Failure> {
    let (mut solution, mut left) = (gradient.times(0.0), gradient.clone());
    let mut direction = complete.solve(gradient);
    let mut size = direction.dot(&left);
    let enough = 1e-10 * size;
    for _ in 0..1000 {
        if size <= enough {
            return Ok(solution);
        }
        let pushed = observed(&direction)?;
        let length = size / pushed.dot(&direction);
        if length.is_nan() || length < 0.0 {
            break;
        }
        (solution, left) = (solution.plus(length, &direction), left.plus(-length, &pushed));
        let guess = complete.solve(&left);
        let old = std::mem::replace(&mut size, guess.dot(&left));
        direction = guess.plus(size / old, &direction);
    }
    Err(Failure::Fit)
}
