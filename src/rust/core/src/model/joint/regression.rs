//! The regression of one column of `y` on all of `x` and on some other columns of `y`.

use faer::Mat;

use super::Parameters;
use crate::Failure;
use crate::numeric::cholesky::Cholesky;

/// Its coefficients, those of `x` first, and then its residual variance; each with its gradient.
///
/// Let `u` be one at the outcome and less each slope at the predictors `P`. The slopes change by
/// `Sigma[P, P]^-1 dSigma[P, ] u`, the others are `B u`, and the variance is `u' Sigma u`.
pub fn within(
    at: &Parameters,
    outcome: usize,
    predictors: &[usize],
) -> Result<(Vec<f64>, Vec<Parameters>), Failure> {
    let ((k, q), p) = (at.coefficients.shape(), predictors.len());
    let pick = Mat::from_fn(q, p, |i, j| f64::from(i == predictors[j]));
    let pulls = &pick * Cholesky::new(pick.transpose() * &at.covariance * &pick)?.inverse();
    let slopes = pulls.transpose() * at.covariance.col(outcome);
    let mut u = -(&pick * &slopes);
    u[outcome] = 1.0;
    let through_slopes = -(&pulls * pick.transpose() * at.coefficients.transpose());
    let gradient = |a: faer::ColRef<f64>, own: usize| Parameters {
        coefficients: Mat::from_fn(k, q, |i, j| f64::from(i == own) * u[j]),
        covariance: Mat::from_fn(q, q, |i, j| 0.5 * (a[i] * u[j] + a[j] * u[i])),
    };
    let sides = through_slopes.col_iter().chain(pulls.col_iter()).chain([u.as_ref()]);
    let gradients = sides.enumerate().map(|(own, a)| gradient(a, own)).collect();
    let (given, variance) = (&at.coefficients * &u, u.transpose() * &at.covariance * &u);
    Ok((given.iter().chain(slopes.iter()).copied().chain([variance]).collect(), gradients))
}
