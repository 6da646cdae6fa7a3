//! Numerical building blocks with no statistical meaning of their own.

pub mod cholesky;
pub mod choose;
pub mod elementary;
pub mod gaussian;
pub mod gram;
pub mod grid;
pub mod lower;
pub mod matrix;
pub mod minimise;
pub mod mixing;
pub mod neighbours;
pub mod pairwise;
pub mod prefetch;
pub mod random;
pub mod row_set;
pub mod spread;
pub mod summary;

use elementary::{larger, smaller};

/// A dot product in eight running sums, which the processor can keep going at once.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let (a, b) = (a[..length].chunks_exact(8), b[..length].chunks_exact(8));
    let rest: f64 = a.remainder().iter().zip(b.remainder()).map(|(a, b)| a * b).sum();
    let mut sums = [0.0; 8];
    for (a, b) in a.zip(b) {
        for k in 0..8 {
            sums[k] += a[k] * b[k];
        }
    }
    let pair = |k: usize| sums[k] + sums[k + 4];
    rest + ((pair(0) + pair(2)) + (pair(1) + pair(3)))
}

/// `sum += factor * x`.
#[inline(always)]
pub fn add_scaled<T: Copy + Into<f64>>(sum: &mut [f64], factor: f64, x: &[T]) {
    for (sum, &x) in sum.iter_mut().zip(x) {
        *sum += factor * x.into();
    }
}

/// `sum += factor * a * b`, element by element.
#[inline(always)]
pub fn add_products(sum: &mut [f64], factor: f64, a: &[f64], b: &[f64]) {
    for ((sum, a), b) in sum.iter_mut().zip(a).zip(b) {
        *sum += factor * a * b;
    }
}

/// Runs inlined loops with the widest vectors that the processor offers.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// Sorts as whole numbers with the same order, which compare faster than floats.
pub fn sorted(values: Vec<f64>) -> Vec<f64> {
    let flip = |bits: i64| bits ^ (((bits >> 63) as u64) >> 1) as i64;
    let mut keys: Vec<i64> = values.into_iter().map(|x| flip(x.to_bits() as i64)).collect();
    keys.sort_unstable();
    keys.into_iter().map(|key| f64::from_bits(flip(key) as u64)).collect()
}

/// The mean and the variance (divisor n - 1), in two passes for accuracy.
pub fn mean_and_variance(values: &[f64]) -> (f64, f64) {
    let n = values.len() as f64;
    let mean = sum_of(values, |x| x) / n;
    (mean, sum_of(values, |x| (x - mean) * (x - mean)) / (n - 1.0))
}

/// Adds in eight running sums, as [`dot`] does.
#[inline(always)]
pub fn sum_of(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let chunks = values.chunks_exact(8);
    let rest: f64 = chunks.remainder().iter().map(|&x| term(x)).sum();
    let mut sums = [0.0; 8];
    for x in chunks {
        for k in 0..8 {
            sums[k] += term(x[k]);
        }
    }
    rest + sums.iter().sum::<f64>()
}

/// The least and the greatest of some values.
pub fn range(values: &[f32]) -> (f32, f32) {
    let (mut low, mut high) = ([values[0]; 16], [values[0]; 16]);
    let chunks = values.chunks_exact(16);
    let mut widen = |chunk: &[f32]| {
        for ((low, high), &x) in low.iter_mut().zip(&mut high).zip(chunk) {
            (*low, *high) = (smaller(*low, x), larger(*high, x));
        }
    };
    widen(chunks.remainder());
    chunks.for_each(widen);
    (low.into_iter().fold(values[0], smaller), high.into_iter().fold(values[0], larger))
}
