//! The density of a linear analysis model's residuals where they are clearly not normal: a mixture
//! of four normal ones. Under a single one, a covariate would be drawn so as to explain a skewed
//! or a long tail that is the outcome's own.

use rand::RngExt;
use rand_distr::Exp1;

use crate::numeric::elementary::{exp, larger, ln};
use crate::numeric::random::Stream;
use crate::numeric::{dot, sum_of, vectorised};

const PARTS: usize = 4;
/// Jarque and Bera's (1980) statistic must pass this, as if for at most so many rows.
const NOT_NORMAL: f64 = 20.0;
const JUDGED_ROWS: f64 = 2000.0;
/// Each part's weight, mean and variance, for a skew to the right.
const START: [(f64, f64, f64); PARTS] =
    [(0.3, -0.7, 0.15), (0.35, -0.1, 0.3), (0.28, 0.5, 0.8), (0.07, 1.5, 4.0)];
/// The steps of EM from a new start, and from the last sweep's fit.
const STEPS: [usize; 2] = [12, 3];
/// Each part has the prior weight of so many rows, with this variance about zero.
const PRIOR: (f64, f64) = (2.0, 0.5);
/// Ties in the outcome would otherwise draw a part onto one value.
const LEAST_VARIANCE: f64 = 0.01;

#[derive(Clone, Copy, Debug)]
struct Part {
    mean: f64,
    /// The log density is `peak - half_precision * (x - mean)^2`, but for a constant.
    peak: f64,
    half_precision: f64,
}

/// It has a mean of about zero and a variance of about one.
#[derive(Clone, Copy, Debug)]
pub struct Mixture([Part; PARTS]);

impl Part {
    fn new(weight: f64, mean: f64, variance: f64) -> Self {
        Self { mean, peak: weight.ln() - 0.5 * variance.ln(), half_precision: 0.5 / variance }
    }

    /// From each row's weight in it.
    fn fit(residuals: &[f64], squares: &[f64], weights: &[f64]) -> Self {
        let rows = sum_of(weights, |w| w) + PRIOR.0;
        let mean = dot(weights, residuals) / rows;
        let variance = (dot(weights, squares) + PRIOR.0 * PRIOR.1) / rows - mean * mean;
        Self::new(rows, mean, variance.max(LEAST_VARIANCE))
    }
}

impl Mixture {
    /// A draw by the Bayesian bootstrap; none if the residuals pass for normal.
    pub fn draw(
        mut residuals: Vec<f64>,
        mut weights: Vec<f64>,
        last: Option<Self>,
        rng: &mut Stream,
    ) -> Option<Self> {
        let skewness = standardise(&mut residuals, &weights)?;
        weights.iter_mut().for_each(|weight| *weight *= rng.sample::<f64, _>(Exp1));
        let side = skewness.signum();
        let start = START.map(|(weight, mean, variance)| Part::new(weight, side * mean, variance));
        let squares: Vec<f64> = residuals.iter().map(|x| x * x).collect();
        let steps = 0..STEPS[usize::from(last.is_some())];
        let fit = steps.fold(last.unwrap_or(Self(start)), |mixture, _| {
            let shares = mixture.shares(&residuals, &weights);
            Self(shares.map(|weights| Part::fit(&residuals, &squares, &weights)))
        });
        Some(fit)
    }

    /// The largest of the parts' log densities, and each density over that one.
    #[inline(always)]
    fn densities(&self, x: f64) -> (f64, [f64; PARTS]) {
        let (mut parts, mut most) = ([0.0; PARTS], f64::NEG_INFINITY);
        for (log, part) in parts.iter_mut().zip(&self.0) {
            *log = part.peak - part.half_precision * (x - part.mean).powi(2);
            most = larger(most, *log);
        }
        for log in &mut parts {
            *log = exp(larger(*log - most, -100.0));
        }
        (most, parts)
    }

    #[inline(always)]
    pub fn log_density(&self, x: f64) -> f64 {
        let (most, [a, b, c, d]) = self.densities(x);
        most + ln(a + b + c + d)
    }

    /// Each row's weight, shared among the parts.
    fn shares(&self, residuals: &[f64], weights: &[f64]) -> [Vec<f64>; PARTS] {
        let mut shares = [(); PARTS].map(|()| vec![0.0; weights.len()]);
        vectorised(
            #[inline(always)]
            || {
                let [first, second, third, fourth] = &mut shares;
                let rows = (first.iter_mut().zip(second)).zip(third.iter_mut().zip(fourth));
                for (((a, b), (c, d)), (&x, weight)) in rows.zip(residuals.iter().zip(weights)) {
                    let parts = self.densities(x).1;
                    let scale = weight / (parts[0] + parts[1] + parts[2] + parts[3]);
                    (*a, *b, *c, *d) =
                        (scale * parts[0], scale * parts[1], scale * parts[2], scale * parts[3]);
                }
            },
        );
        shares
    }
}

/// Standardises the residuals, and returns their skewness if they are clearly not normal.
fn standardise(residuals: &mut [f64], weights: &[f64]) -> Option<f64> {
    let rows = sum_of(weights, |w| w);
    let mean = dot(residuals, weights) / rows;
    let mut terms: Vec<f64> = residuals.iter().zip(weights).map(|(x, w)| w * (x - mean)).collect();
    residuals.iter_mut().for_each(|x| *x -= mean);
    let [variance, third, fourth] = [(); 3].map(|()| {
        terms.iter_mut().zip(&*residuals).for_each(|(term, x)| *term *= x);
        sum_of(&terms, |x| x) / rows
    });
    let (skewness, excess) = (third / variance.powf(1.5), fourth / variance.powi(2) - 3.0);
    let statistic = rows.min(JUDGED_ROWS) * (skewness.powi(2) / 6.0 + excess.powi(2) / 24.0);
    let scale = variance.sqrt().recip();
    residuals.iter_mut().for_each(|x| *x *= scale);
    (statistic > NOT_NORMAL).then_some(skewness)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::random::{normals, stream};

    #[test]
    fn normal_residuals_get_no_mixture() {
        let mut rng = stream(1, 0, 0, 0);
        let mut draw = |n| Mixture::draw(normals(&mut rng, n), vec![1.0; n], None, &mut rng);
        assert!([30, 500, 50_000].repeat(10).into_iter().filter_map(&mut draw).count() <= 1);
        assert!(Mixture::draw(vec![2.0; 100], vec![1.0; 100], None, &mut rng).is_none());
    }

    #[test]
    fn a_lognormal_density_is_found_on_either_side() {
        let mut rng = stream(1, 0, 0, 0);
        let (mean, sd) = (0.125f64.exp(), (0.5f64.exp() - 0.25f64.exp()).sqrt());
        let truth = |x: f64| -2.0 * x.ln().powi(2) - x.ln();
        for side in [1.0, -1.0] {
            let values: Vec<f64> =
                normals(&mut rng, 50_000).into_iter().map(|z| side * (0.5 * z).exp()).collect();
            let again = |last, _| Mixture::draw(values.clone(), vec![1.0; 50_000], last, &mut rng);
            let mixture = (0..10).fold(None, again).unwrap();
            let gap = |x: f64| mixture.log_density(side * (x - mean) / sd) - truth(x);
            for x in [0.4, 0.7, 1.5, 2.5, 4.0] {
                assert!((gap(x) - gap(1.0)).abs() < 0.25, "{side} at {x}");
            }
        }
    }
}
