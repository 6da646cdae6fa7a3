//! The tail of a distribution beyond a threshold. A row that exceeds it by `d` has the normal score
//! `threshold + rate * t(d)`. A positive bend `c` gives the long tail `t = ln(1 + c d) / c`, a
//! negative one the short tail `t = (1 - exp(-c d)) / c`, and zero the normal tail `t = d`.

use rand::RngExt;

use crate::numeric::elementary::{exp, ln, smaller};
use crate::numeric::random::{Stream, by_log_weight, normal};
use crate::numeric::{dot, vectorised};

/// The prior SD of the bend for one unit of the score. A lognormal has the SD of its logarithm.
const BEND_SD: f64 = 0.5;
/// The bend is drawn from a grid, and then from a finer one: their sizes, and their spacings
/// times the mean excess.
const GRIDS: [(i32, f64); 2] = [(12, 0.24), (6, 0.06)];

pub struct Tail {
    threshold: f64,
    bend: f64,
    rate: f64,
}

/// The rows beyond the threshold, with their excess in units of its mean.
struct Beyond {
    excess: Vec<f64>,
    weights: Vec<f64>,
    rows: f64,
    threshold: f64,
}

/// What a bend gives at the best rate.
#[derive(Clone, Copy)]
struct Fit {
    bend: f64,
    rate: f64,
    /// The precision of the rate's logarithm.
    precision: f64,
    /// Laplace's approximation to the bend's log posterior.
    log: f64,
}

impl Tail {
    /// From each row's excess and weight.
    pub fn draw(
        rows: impl Iterator<Item = (f64, f64)>,
        threshold: f64,
        rng: &mut Stream,
    ) -> Option<Self> {
        let (mut excess, weights): (Vec<f64>, Vec<f64>) = rows.unzip();
        let rows: f64 = weights.iter().sum();
        let mean = dot(&excess, &weights) / rows;
        excess.iter_mut().for_each(|x| *x /= mean);
        let (beyond, mut chosen) = (Beyond { excess, weights, rows, threshold }, None::<Fit>);
        for (size, spacing) in GRIDS {
            let shift = rng.random::<f64>() * f64::from(size);
            let (centre, first) = match chosen {
                None => (0.0, shift.fract() - f64::from(size / 2)),
                Some(fit) => (fit.bend, -shift.floor()),
            };
            let bends = (0..size).map(|k| centre + spacing * (first + f64::from(k)));
            let fits: Vec<Fit> = bends.map(|bend| beyond.fit(bend)).collect();
            chosen = Some(fits[by_log_weight(fits.iter().map(|fit| fit.log), rng)?]);
        }
        let Fit { bend, rate, precision, .. } = chosen?;
        let rate = rate * (normal(rng) / precision.sqrt()).exp();
        Some(Self { threshold, bend: bend / mean, rate: rate / mean })
    }

    /// The excess at a normal score beyond the threshold.
    pub fn excess(&self, score: f64) -> f64 {
        let bent = self.bend * (score - self.threshold) / self.rate;
        (if self.bend > 0.0 { bent.min(30.0).exp_m1() } else { -(-bent).ln_1p() }) / self.bend
    }
}

impl Beyond {
    /// The log likelihood is `rows ln(rate) - a rate - b rate^2 / 2`, plus that of the slopes of `t`.
    fn fit(&self, bend: f64) -> Fit {
        let (mut t, weights) = (self.excess.clone(), &self.weights);
        let (sum, b) = vectorised(
            #[inline(always)]
            || {
                match bend > 0.0 {
                    true => t.iter_mut().for_each(|d| *d = ln(1.0 + bend * *d) / bend),
                    false => t
                        .iter_mut()
                        .for_each(|d| *d = (1.0 - exp(smaller(-bend * *d, 50.0))) / bend),
                }
                let sum = dot(&t, weights);
                t.iter_mut().for_each(|t| *t *= *t);
                (sum, dot(&t, weights))
            },
        );
        let (a, slopes) = (self.threshold * sum, -bend * if bend > 0.0 { sum } else { self.rows });
        let rate = 2.0 * self.rows / (a + (a * a + 4.0 * b * self.rows).sqrt());
        let precision = self.rows + b * rate * rate;
        let likelihood = self.rows * rate.ln() - rate * (a + 0.5 * b * rate) + slopes;
        let log = likelihood - 0.5 * precision.ln() - 0.5 * (bend / rate / BEND_SD).powi(2);
        Fit { bend, rate, precision, log }
    }
}
