//! Bayesian linear regression from a matrix of cross-products.

use faer::Mat;
use rand::RngExt;
use rand_distr::ChiSquared;

use super::Estimates;
use super::prior::{Marginal, Predictors, expected_signal, ridge};
use crate::Failure;
use crate::numeric::cholesky::Cholesky;
use crate::numeric::random::{Stream, normals, stream};
use crate::numeric::{add_scaled, dot, lower};

/// The prior variance of predictions along any measured direction, in outcome variances.
pub(super) const MEASURED_VARIANCE: f64 = 4.0;
/// Keeps exactly collinear predictors solvable, relative to each one's sum of squares.
pub(super) const FLOOR: f64 = 1e-10;
/// With the whole ridge, the residual variance gets a prior worth this many rows.
const PRIOR_ROWS: f64 = 3.0;

/// Sums of squares and products over the observed rows.
pub struct Moments {
    /// The lower triangle of `X'X`.
    pub xx: Mat<f64>,
    pub xy: Vec<f64>,
    pub yy: f64,
}

impl Moments {
    pub(super) fn rows(&self) -> f64 {
        self.xx[(0, 0)]
    }

    /// The outcome's centred sum of squares.
    pub(super) fn total(&self) -> f64 {
        (self.yy - self.xy[0] * self.xy[0] / self.rows()).max(1e-14 * self.yy).max(1e-200)
    }

    pub(super) fn marginals(&self) -> Vec<Marginal> {
        let (n, total) = (self.rows(), self.total());
        let marginal = |j: usize| {
            let mean = self.xx[(j, 0)] / n;
            let xx = self.xx[(j, j)] - n * mean * mean;
            Marginal::new(xx, self.xy[j] - mean * self.xy[0], total, n)
        };
        (0..self.xy.len()).map(marginal).collect()
    }
}

pub struct Linear {
    pub coefficients: Vec<f64>,
    /// The factor of `X'X` plus the prior precision.
    factor: Cholesky,
    residual_squares: f64,
    residual_df: f64,
    /// The residual variance as a share of the outcome's.
    pub unexplained: f64,
    /// How much of the ridge was used.
    pub thinness: f64,
}

impl Linear {
    /// The weak prior is on the outcome's scale, so it weighs with the unexplained share of the
    /// variance, and vanishes for an exact fit. The fit is repeated until `guess`, which the
    /// last sweep supplies, is about right.
    pub fn fit(
        moments: &Moments,
        predictors: &Predictors,
        mut guess: f64,
    ) -> Result<Self, Failure> {
        let marginals = moments.marginals();
        let mut fit = Self::fit_given(moments, &marginals, predictors, guess)?;
        for _ in 0..8 {
            if (0.25..4.0).contains(&(fit.unexplained / guess)) {
                break;
            }
            guess = fit.unexplained;
            fit = Self::fit_given(moments, &marginals, predictors, guess)?;
        }
        Ok(fit)
    }

    fn fit_given(
        moments: &Moments,
        marginals: &[Marginal],
        predictors: &Predictors,
        unexplained: f64,
    ) -> Result<Self, Failure> {
        let (n, p) = (moments.rows(), marginals.len());
        let thinness = predictors.thinness(p, n);
        let diagonal = diagonal_penalty(moments, marginals, predictors, unexplained, thinness);
        let mut penalised = moments.xx.clone();
        predictors.add_measured(&mut penalised, 0, unexplained / MEASURED_VARIANCE);
        (0..p).for_each(|j| penalised[(j, j)] += diagonal[j]);
        let factor = Cholesky::new(penalised)?;
        let mut coefficients = moments.xy.clone();
        factor.solve(&mut coefficients);

        let variance = moments.total() / (n - 1.0);
        let prior_rows = PRIOR_ROWS * thinness;
        let residual_squares = residual_squares(moments, &coefficients)
            + prior_rows * variance / (1.0 + expected_signal(marginals));
        let residual_df = (n - effective_parameters(&factor, &diagonal, n) + prior_rows).max(1.0);
        let unexplained = residual_squares / residual_df / variance;
        if !unexplained.is_finite() {
            return Err(Failure::Fit);
        }
        Ok(Self { coefficients, factor, residual_squares, residual_df, unexplained, thinness })
    }

    /// The least share of its sum of squares that the outcome or a measured predictor has to
    /// itself.
    pub fn least_share(&self, moments: &Moments, predictors: &Predictors) -> f64 {
        let shares = predictors.measured.iter().map(|&j| self.factor.pivot(j) / moments.xx[(j, j)]);
        shares.fold(self.residual_squares / moments.yy, f64::min)
    }

    pub fn sigma(&self) -> f64 {
        (self.residual_squares / self.residual_df).sqrt()
    }

    /// A posterior draw: the residual SD, and the coefficients less their estimates.
    pub fn draw(&self, rng: &mut Stream) -> Result<(f64, Vec<f64>), Failure> {
        let chi_squared = ChiSquared::new(self.residual_df).map_err(|_| Failure::Fit)?;
        let sigma = (self.residual_squares / rng.sample(chi_squared)).sqrt();
        let mut departure = normals(rng, self.coefficients.len());
        self.factor.backward(&mut departure);
        departure.iter_mut().for_each(|x| *x *= sigma);
        Ok((sigma, departure))
    }

    /// The same, with the coefficients themselves.
    pub fn draw_coefficients(&self, rng: &mut Stream) -> Result<(f64, Vec<f64>), Failure> {
        let (sigma, mut coefficients) = self.draw(rng)?;
        add_scaled(&mut coefficients, 1.0, &self.coefficients);
        Ok((sigma, coefficients))
    }

    pub fn estimates(&self, contrasts: Mat<f64>) -> Estimates {
        let mut estimates = Estimates::new(&self.coefficients, &self.factor, contrasts);
        estimates.std_error.iter_mut().for_each(|x| *x *= self.sigma());
        estimates
    }
}

/// The indicators' prior, the ridge and the floor, in the units of `X'X`.
fn diagonal_penalty(
    moments: &Moments,
    marginals: &[Marginal],
    predictors: &Predictors,
    unexplained: f64,
    thinness: f64,
) -> Vec<f64> {
    let variance = |j: usize| marginals[j].level_variance() / unexplained;
    let mut penalty = predictors.indicator_precision(marginals.len(), variance);
    if thinness > 0.0 {
        add_scaled(&mut penalty, thinness, &ridge(marginals, moments.rows()));
    }
    for (j, penalty) in penalty.iter_mut().enumerate().skip(1) {
        *penalty += FLOOR * moments.xx[(j, j)].max(1.0);
    }
    penalty
}

/// `y'y - 2 b'X'y + b'X'X b`, kept above its own rounding error.
fn residual_squares(moments: &Moments, b: &[f64]) -> f64 {
    let fitted = dot(b, &lower::times(&moments.xx, b));
    (moments.yy - 2.0 * dot(b, &moments.xy) + fitted).max(1e-14 * moments.total())
}

/// The trace of the hat matrix, `p - tr(A^-1 D)`. A large model skips that
/// where the penalty `D` matters to too few columns to change the residual df by 1%.
pub(super) fn effective_parameters(factor: &Cholesky, penalty: &[f64], rows: f64) -> f64 {
    let p = penalty.len();
    let share = |j: usize| penalty[j] / factor.pivot(j);
    let held = (0..p).filter(|&j| share(j) > 0.005).count();
    if held == 0 || (p > 64 && (held as f64) < 0.01 * rows) {
        return (0..p).map(|j| 1.0 - share(j)).sum();
    }
    // Each probe is a set of columns with random signs, which is exact for one (Hutchinson, 1989).
    let (probes, mut rng) = (if p > 128 { 24 } else { p }, stream(0, 0, 0, 0));
    let mut sign = || if rng.random() { 1.0 } else { -1.0 };
    let roots =
        Mat::from_fn(
            p,
            probes,
            |j, k| if j % probes == k { sign() * penalty[j].sqrt() } else { 0.0 },
        );
    p as f64 - factor.inverse_forms(roots).iter().sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::mean_and_variance;
    use crate::numeric::random::stream;
    use faer::mat;

    /// x = -2..=2 twice over, and y = 1 + 2x with residuals of +1 and then of -1.
    fn ten_rows(strength: f64) -> Linear {
        let moments =
            Moments { xx: mat![[10.0, 0.0], [0.0, 20.0]], xy: vec![10.0, 40.0], yy: 100.0 };
        let predictors = Predictors {
            measured: vec![1],
            variances: vec![0.0, 2.0],
            covariance: mat![[2.0]],
            strength,
            firm: false,
        };
        Linear::fit(&moments, &predictors, 1.0).unwrap()
    }

    #[test]
    fn least_squares_worked_by_hand() {
        let estimates = ten_rows(0.0).estimates(Mat::identity(2, 2));
        let expected = [1.0, 2.0, (1.25f64 / 10.0).sqrt(), (1.25f64 / 20.0).sqrt()];
        for (found, expected) in estimates.estimate.iter().chain(&estimates.std_error).zip(expected)
        {
            assert!((found - expected).abs() < 1e-8, "{estimates:?}");
        }
    }

    #[test]
    fn the_default_prior_is_weak_even_on_ten_rows() {
        assert!((ten_rows(1.0).coefficients[1] - 2.0).abs() < 0.01);
    }

    #[test]
    fn drawn_slopes_have_the_variance_of_students_t() {
        let (fit, mut rng) = (ten_rows(0.0), stream(1, 0, 0, 0));
        let slopes: Vec<f64> = (0..100_000).map(|_| fit.draw(&mut rng).unwrap().1[1]).collect();
        let expected = 1.25 / 20.0 * 8.0 / 6.0;
        assert!((mean_and_variance(&slopes).1 / expected - 1.0).abs() < 0.03);
    }
}
