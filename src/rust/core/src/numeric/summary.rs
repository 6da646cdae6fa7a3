//! A column's observed values in a few numbers.

use super::elementary::{larger, smaller};
use super::{sum_of, vectorised};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Summary {
    pub count: f64,
    pub least: f64,
    pub greatest: f64,
    pub mean: f64,
    /// The root mean square distance from the mean.
    pub spread: f64,
}

impl Summary {
    /// NaN is skipped.
    pub fn of(values: &[f64]) -> Self {
        vectorised(
            #[inline(always)]
            || {
                let known = |x: f64, term: f64| if x.is_nan() { 0.0 } else { term };
                let count = sum_of(values, |x| known(x, 1.0));
                let (least, greatest) = ends(values);
                // Halves, and shares of the range, keep the sums from overflow and underflow.
                let (middle, reach) = (0.5 * least + 0.5 * greatest, 0.5 * greatest - 0.5 * least);
                let unit = if reach > 1e-300 { reach.recip() } else { 0.0 };
                let shift = sum_of(values, |x| known(x, (x - middle) * unit)) / count;
                let squares = sum_of(values, |x| known(x, ((x - middle) * unit - shift).powi(2)));
                let (mean, spread) = (middle + reach * shift, reach * (squares / count).sqrt());
                Self { count, least, greatest, mean, spread }
            },
        )
    }
}

#[inline(always)]
fn ends(values: &[f64]) -> (f64, f64) {
    let (mut low, mut high) = ([f64::INFINITY; 8], [f64::NEG_INFINITY; 8]);
    let chunks = values.chunks_exact(8);
    let mut widen = |chunk: &[f64]| {
        for ((low, high), &x) in low.iter_mut().zip(&mut high).zip(chunk) {
            (*low, *high) = (smaller(x, *low), larger(x, *high));
        }
    };
    widen(chunks.remainder());
    chunks.for_each(widen);
    (low.into_iter().fold(low[0], smaller), high.into_iter().fold(high[0], larger))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn worked_by_hand_in_any_units() {
        for unit in [1e-200, 1.0, 1e200] {
            let found = Summary::of(&[1.0, f64::NAN, 1.0, 1.0, 5.0].map(|x| x * unit));
            assert_eq!((found.count, found.least, found.greatest), (4.0, unit, 5.0 * unit));
            assert!((found.mean / unit - 2.0).abs() < 1e-14);
            assert!((found.spread / unit - 3f64.sqrt()).abs() < 1e-14);
        }
    }
}
