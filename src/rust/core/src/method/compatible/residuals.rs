//! What the residuals show of an outcome's distribution about its mean. An analysis with robust
//! errors assumes nothing of that. But under a wrong one, a covariate is drawn so as to explain
//! what is the outcome's own skew, spread or overdispersion.

use rand::RngExt;
use rand_distr::Exp1;

use super::mixture::Mixture;
use crate::numeric::elementary::{exp, larger, smaller};
use crate::numeric::random::Stream;
use crate::numeric::{dot, sum_of, vectorised};

/// The usual distribution stands unless a chi-square passes this, as if for at most so many rows.
const CLEAR: f64 = 20.0;
const JUDGED_ROWS: f64 = 2000.0;
/// The spread follows the mean only within so many of the mean's SDs.
const REACH: f64 = 3.0;

fn is_clear(rows: f64, chi_square_per_row: f64) -> bool {
    rows.min(JUDGED_ROWS) * chi_square_per_row > CLEAR
}

/// The fitted rows.
pub struct Fits {
    pub means: Vec<f64>,
    pub outcomes: Vec<f64>,
    pub weights: Vec<f64>,
}

/// A residual is a [`Mixture`] times `e^(level + slope u)`, for the standardised mean `u`.
#[derive(Clone, Copy, Debug)]
pub struct Residuals {
    mixture: Mixture,
    centre: f64,
    /// One over the means' SD.
    per_unit: f64,
    level: f64,
    slope: f64,
}

/// How a count's variance departs from its mean.
#[derive(Debug, PartialEq)]
pub enum Dispersion {
    /// It is this many times the mean: one, or less.
    Times(f64),
    /// It is `mean + alpha mean^2`.
    Alpha(f64),
}

impl Residuals {
    /// A draw by the Bayesian bootstrap; none if the residuals pass for normal, with one variance.
    pub fn draw(fits: Fits, last: Option<Self>, rng: &mut Stream) -> Option<Self> {
        let Fits { means: mut units, outcomes: mut residuals, mut weights } = fits;
        residuals.iter_mut().zip(&units).for_each(|(y, mean)| *y -= mean);
        let (centre, spread) = standardise(&mut units, &weights);
        standardise(&mut residuals, &weights);
        units.iter_mut().for_each(|u| *u = within_reach(*u));
        let (trend, skewness, shaped) = departures(&residuals, &units, &weights);
        if !(trend || shaped) {
            return None;
        }
        let slope = if trend { spread_slope(&residuals, &units, &weights) } else { 0.0 };
        residuals.iter_mut().zip(&units).for_each(|(r, u)| *r *= exp(-slope * u));
        let level = standardise(&mut residuals, &weights).1.ln();
        weights.iter_mut().for_each(|weight| *weight *= rng.sample::<f64, _>(Exp1));
        let mixture = Mixture::fit(&residuals, &weights, last.map(|x| x.mixture), skewness);
        Some(Self { mixture, centre, per_unit: spread.recip(), level, slope })
    }

    #[inline(always)]
    pub fn log_density(&self, outcome: f64, mean: f64) -> f64 {
        let log_scale =
            self.level + self.slope * within_reach((mean - self.centre) * self.per_unit);
        self.mixture.log_density((outcome - mean) * exp(-log_scale)) - log_scale
    }
}

impl Dispersion {
    /// By Pearson's statistic, if Dean's (1992) score test rejects the Poisson distribution.
    pub fn of(Fits { means, outcomes, weights }: &Fits) -> Self {
        let rows = sum_of(weights, |w| w);
        let mean = |term: &dyn Fn(f64, f64) -> f64| {
            let all = outcomes.iter().zip(means).zip(weights);
            all.map(|((&y, &mean), w)| w * term(y, mean)).sum::<f64>() / rows
        };
        let (excess, size) = (mean(&|y, m| (y - m).powi(2) - y), mean(&|_, m| m * m));
        if !is_clear(rows, excess * excess / (2.0 * size)) {
            return Self::Times(1.0);
        }
        let pearson = |alpha: f64| mean(&|y, m| (y - m).powi(2) / (m + alpha * m * m));
        match excess > 0.0 {
            true => Self::Alpha((0..4).fold(excess / size, |alpha, _| alpha * pearson(alpha))),
            false => Self::Times(pearson(0.0).clamp(0.05, 1.0)),
        }
    }
}

#[inline(always)]
fn within_reach(u: f64) -> f64 {
    smaller(larger(u, -REACH), REACH)
}

/// Returns the former mean and SD.
fn standardise(values: &mut [f64], weights: &[f64]) -> (f64, f64) {
    let rows = sum_of(weights, |w| w);
    let mean = dot(values, weights) / rows;
    values.iter_mut().for_each(|x| *x -= mean);
    let spread = (dot(&times(values, weights), values) / rows).sqrt().max(1e-100);
    let scale = spread.recip();
    values.iter_mut().for_each(|x| *x *= scale);
    (mean, spread)
}

fn times(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

/// Whether standardised residuals' size follows the `units`, by Glejser's (1969) test; their
/// skewness; and whether they fail Jarque and Bera's (1980) test.
fn departures(residuals: &[f64], units: &[f64], weights: &[f64]) -> (bool, f64, bool) {
    let (rows, squares) = (sum_of(weights, |w| w), times(residuals, residuals));
    let weighted = times(&squares, weights);
    let (skewness, kurtosis) = (dot(&weighted, residuals) / rows, dot(&weighted, &squares) / rows);
    let sizes: Vec<f64> = residuals.iter().zip(weights).map(|(r, w)| w * r.abs()).collect();
    let size = sum_of(&sizes, |x| x) / rows;
    let covariance = (dot(&sizes, units) - size * dot(weights, units)) / rows;
    let shape = skewness.powi(2) / 6.0 + (kurtosis - 3.0).powi(2) / 24.0;
    (is_clear(rows, covariance.powi(2) / (1.0 - size * size)), skewness, is_clear(rows, shape))
}

/// The slope that leaves the residuals' size unrelated to the `units`, by Newton's method.
fn spread_slope(residuals: &[f64], units: &[f64], weights: &[f64]) -> f64 {
    let (target, squares) = (dot(weights, units) / sum_of(weights, |w| w), times(units, units));
    let mut sizes = vec![0.0; units.len()];
    (0..3).fold(0.0, |slope: f64, _| {
        vectorised(
            #[inline(always)]
            || {
                for ((size, u), (r, w)) in
                    sizes.iter_mut().zip(units).zip(residuals.iter().zip(weights))
                {
                    *size = w * r.abs() * exp(-slope * u);
                }
            },
        );
        let total = sum_of(&sizes, |x| x);
        let mean = dot(&sizes, units) / total;
        let step = (mean - target) / (dot(&sizes, &squares) / total - mean * mean).max(0.1);
        slope + step.clamp(-0.5, 0.5)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::random::{normals, stream};

    fn fits(rows: usize, outcome: impl Fn(f64, f64) -> f64, rng: &mut Stream) -> Fits {
        let means = normals(rng, rows);
        let outcomes = means.iter().zip(normals(rng, rows)).map(|(&m, z)| outcome(m, z)).collect();
        Fits { means, outcomes, weights: vec![1.0; rows] }
    }

    #[test]
    fn normal_residuals_stay_normal() {
        let mut rng = stream(1, 0, 0, 0);
        let draw = |rows| Residuals::draw(fits(rows, |m, z| m + z, &mut rng), None, &mut rng);
        assert!([30, 500, 50_000].repeat(10).into_iter().filter_map(draw).count() <= 1);
    }

    #[test]
    fn a_spread_that_grows_with_the_mean_is_found() {
        let mut rng = stream(1, 0, 0, 0);
        // The factor gives the residuals a variance of one, as the model's draw does.
        let scale = |mean: f64| (0.3 * mean - 0.09).exp();
        let fits = fits(50_000, |mean, z| mean + scale(mean) * z, &mut rng);
        let found = Residuals::draw(fits, None, &mut rng).unwrap();
        let truth =
            |y: f64, mean: f64| -0.5 * ((y - mean) / scale(mean)).powi(2) - scale(mean).ln();
        let gap = |mean: f64| found.log_density(1.0, mean) - truth(1.0, mean);
        for mean in [-0.5, 0.0, 2.0, 2.9] {
            assert!((gap(mean) - gap(1.0)).abs() < 0.15, "at {mean}");
        }
    }

    #[test]
    fn dispersions_worked_by_hand() {
        let of = |pair: [f64; 2], mean: f64| {
            let (means, weights) = (vec![mean; 1000], vec![1.0; 1000]);
            Dispersion::of(&Fits { means, outcomes: pair.repeat(500), weights })
        };
        assert_eq!(of([2.0, 6.0], 4.0), Dispersion::Times(1.0));
        assert_eq!(of([0.0, 1.0], 0.5), Dispersion::Times(0.5));
        assert_eq!(of([0.0, 8.0], 4.0), Dispersion::Alpha(0.75));
    }
}
