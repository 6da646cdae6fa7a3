//! The standard normal distribution between two limits.

use std::f64::consts::TAU;

use rand::RngExt;
use rand_distr::Exp1;

use super::elementary::{exp, larger, ln, smaller};
use super::random::{Stream, normal};

/// Stands for an infinite limit, so that products with it stay finite.
const FAR: f64 = 1e7;

/// Least-squares coefficients at Chebyshev nodes, for [`mills`].
const MILLS: [f64; 16] = [
    4.733047658258493e-1,
    3.80942727690403e-1,
    2.426023888841092e-1,
    1.168852414573339e-1,
    3.784793694450756e-2,
    4.725102672921876e-3,
    -2.180543383296521e-3,
    -1.021899655129007e-3,
    8.343360008707804e-5,
    1.445976898317437e-4,
    -8.960025232028945e-7,
    -2.159291000480235e-5,
    3.382270208449113e-8,
    3.217634747906832e-6,
    -5.103473754326061e-8,
    -3.25923147820796e-7,
];

/// The upper tail over the density at `x >= 0`, to a relative 1e-11, without branches.
#[inline(always)]
fn mills(x: f64) -> f64 {
    let t = 4.0 / (4.0 + x);
    let u = 2.0 * t - 1.0;
    let (u2, u4) = (u * u, (u * u) * (u * u));
    let four = |k: usize| (MILLS[k] + u * MILLS[k + 1]) + u2 * (MILLS[k + 2] + u * MILLS[k + 3]);
    t * ((four(0) + u4 * four(4)) + (u4 * u4) * (four(8) + u4 * four(12)))
}

#[derive(Clone, Copy)]
pub struct Between {
    low: f64,
    high: f64,
    /// The density at each limit, over the probability between them.
    at_low: f64,
    at_high: f64,
    /// The negative logarithm of that probability, less `ln sqrt(2 pi)`.
    pub loss: f64,
}

impl Between {
    /// Everything is relative to the density at the point nearest zero, so far tails keep their
    /// digits.
    #[inline(always)]
    pub fn new(low: f64, high: f64) -> Self {
        let (low, high) = (larger(low, -FAR), smaller(high, FAR));
        let near = larger(larger(low, -high), 0.0);
        let density = |x: f64| exp(larger(0.5 * (near - x) * (near + x), -300.0));
        let (at_low, at_high) = (density(low), density(high));
        let (below, above) = (at_low * mills(low.abs()), at_high * mills(high.abs()));
        let mass = if near > 0.0 { (below - above).abs() } else { TAU.sqrt() - below - above };
        let mass = larger(mass, 1e-30);
        let inverse = 1.0 / mass;
        let loss = 0.5 * near * near - ln(mass);
        Self { low, high, at_low: at_low * inverse, at_high: at_high * inverse, loss }
    }

    pub fn probability(&self) -> f64 {
        (-self.loss).exp() / TAU.sqrt()
    }

    /// `E z^(k + 1) - k E z^(k - 1)`, which integration by parts leaves at the limits.
    #[inline(always)]
    pub fn edge(&self, k: i32) -> f64 {
        self.low.powi(k) * self.at_low - self.high.powi(k) * self.at_high
    }
}

/// A draw between the limits, by rejection from whichever proposal suits them (Robert, 1995).
pub fn draw_between(low: f64, high: f64, rng: &mut Stream) -> f64 {
    if low + high < 0.0 {
        return -draw_between(-high, -low, rng);
    }
    let near = low.max(0.0);
    let narrow = (high - low) * near.max(1.0) < 1.5;
    loop {
        let (z, penalty) = if narrow {
            let z = low + (high - low) * rng.random::<f64>();
            (z, 0.5 * (z - near) * (z + near))
        } else if low > 0.0 {
            let rate = 0.5 * (low + (low * low + 4.0).sqrt());
            let z = low + rng.sample::<f64, _>(Exp1) / rate;
            (z, 0.5 * (z - rate).powi(2))
        } else {
            (normal(rng), 0.0)
        };
        // Limits that are not numbers must end the loop too.
        let outside = z < low || z > high;
        if !(outside || (penalty > 0.0 && penalty > rng.sample::<f64, _>(Exp1))) {
            return z;
        }
    }
}

/// A draw from a normal distribution within `limits`. Rounding cannot take it past them.
pub fn draw_within(mean: f64, sd: f64, (low, high): (f64, f64), rng: &mut Stream) -> f64 {
    let score = |limit: f64| ((limit - mean) / sd).clamp(-FAR, FAR);
    (mean + sd * draw_between(score(low), score(high), rng)).max(low).min(high)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::mean_and_variance;
    use crate::numeric::random::stream;

    const INFINITY: f64 = f64::INFINITY;

    #[test]
    fn probabilities_agree_with_tables() {
        let cases = [
            (-INFINITY, INFINITY, 1.0),
            (-1.0, 1.0, 0.682_689_492_137_085_9),
            (-INFINITY, -2.0, 0.022_750_131_948_179_2),
            (1.0, 2.0, 0.135_905_121_983_277_9),
            (10.0, INFINITY, 7.619_853_024_160_527e-24),
        ];
        for (low, high, expected) in cases {
            let found = Between::new(low, high).probability();
            assert!((found / expected - 1.0).abs() < 1e-8, "{low} to {high}: {found}");
        }
    }

    #[test]
    fn draws_have_the_moments_of_the_formulas() {
        let mut rng = stream(1, 0, 0, 0);
        let limits = [(-0.3, 0.9), (0.0, INFINITY), (-9.0, -8.0), (2.0, 2.5), (-1.0, 3.0)];
        for (low, high) in limits {
            let draws: Vec<f64> = (0..100_000).map(|_| draw_between(low, high, &mut rng)).collect();
            let ((mean, variance), exact) = (mean_and_variance(&draws), Between::new(low, high));
            assert!((mean - exact.edge(0)).abs() < 0.015 * variance.sqrt());
            assert!((variance / (1.0 + exact.edge(1) - exact.edge(0).powi(2)) - 1.0).abs() < 0.03);
        }
    }
}
