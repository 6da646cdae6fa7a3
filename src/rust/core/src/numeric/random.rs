//! Random streams that depend on what is being drawn, never on which thread draws it.

use std::cmp::Ordering;

use rand::rngs::{ChaCha8Rng, Xoshiro256PlusPlus};
use rand::{RngExt, SeedableRng};
use rand_distr::{ChiSquared, StandardNormal};

pub type Stream = Xoshiro256PlusPlus;

/// The stream for one step of one sweep of one chain. The cipher makes neighbouring keys
/// independent; the faster generator that it seeds does the bulk of the work.
pub fn stream(seed: u64, chain: usize, sweep: usize, step: usize) -> Stream {
    let mut key = [0; 32];
    let words = [seed, chain as u64, sweep as u64, step as u64];
    for (bytes, word) in key.chunks_exact_mut(8).zip(words) {
        bytes.copy_from_slice(&word.to_le_bytes());
    }
    Stream::from_rng(&mut ChaCha8Rng::from_seed(key))
}

#[inline(always)]
pub fn normal(rng: &mut Stream) -> f64 {
    rng.sample(StandardNormal)
}

pub fn normals(rng: &mut Stream, count: usize) -> Vec<f64> {
    (0..count).map(|_| normal(rng)).collect()
}

/// An entry of Bartlett's factor `T`, for which `T T'` is Wishart with the scale of the identity.
pub fn bartlett(row: usize, column: usize, df: f64, rng: &mut Stream) -> f64 {
    match row.cmp(&column) {
        Ordering::Less => 0.0,
        Ordering::Equal => ChiSquared::new(df - row as f64).map_or(0.0, |x| rng.sample(x).sqrt()),
        Ordering::Greater => normal(rng),
    }
}

/// One of some items, in proportion to their weights; none if all weights are zero.
pub fn by_weight<T>(items: impl Iterator<Item = (T, f64)> + Clone, rng: &mut Stream) -> Option<T> {
    let items = items.filter(|item| item.1 > 0.0);
    let mut left = rng.random::<f64>() * items.clone().map(|item| item.1).sum::<f64>();
    let mut last = None;
    for (item, weight) in items {
        (last, left) = (Some(item), left - weight);
        if left < 0.0 {
            break;
        }
    }
    last
}

/// The place of one of some log weights, in proportion to its weight.
pub fn by_log_weight(logs: impl Iterator<Item = f64> + Clone, rng: &mut Stream) -> Option<usize> {
    let most = logs.clone().fold(f64::NEG_INFINITY, f64::max);
    by_weight(logs.map(|log| (log - most).exp()).enumerate(), rng)
}
