//! The working correlation: the least-squares fit to the products of observed Pearson residuals,
//! over their mean square (Prentice, 1988).

use std::collections::HashMap;

use faer::Mat;

use super::Gee;
use crate::Failure;
use crate::numeric::add_scaled;
use crate::numeric::cholesky::Cholesky;

/// No working correlation is stronger, so that its matrix can be inverted.
const STRONGEST: f64 = 0.999;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Structure {
    Independence,
    Exchangeable,
    Autoregressive,
    Unstructured,
}

pub struct Working {
    structure: Structure,
    pub dispersion: f64,
    /// One entry, or the matrix of all visits if it is unstructured.
    pub correlation: Mat<f64>,
    inverses: HashMap<Vec<u32>, Mat<f64>>,
    copy: Mat<f64>,
}

/// Sums of products of residuals, and their counts, by a key of the two visits.
fn products(
    gee: &Gee,
    residuals: &[f64],
    keys: usize,
    key: impl Fn(usize, usize) -> usize,
) -> Vec<[f64; 2]> {
    let mut sums = vec![[0.0; 2]; keys];
    for rows in &gee.subjects {
        let seen = |&i: &usize| !residuals[i].is_nan();
        for i in rows.clone().filter(seen) {
            for j in (rows.start..i).filter(seen) {
                let [sum, count] = &mut sums[key(gee.visits[i] as usize, gee.visits[j] as usize)];
                (*sum, *count) = (*sum + residuals[i] * residuals[j], *count + 1.0);
            }
        }
    }
    sums
}

/// The count, the sum and the sum of squares of those that are known.
fn moments(residuals: &[f64]) -> [f64; 3] {
    let known = residuals.iter().filter(|x| !x.is_nan());
    known.fold([0.0; 3], |[n, sum, squares], x| [n + 1.0, sum + x, squares + x * x])
}

fn exchangeable(gee: &Gee, residuals: &[f64]) -> f64 {
    let own = gee.subjects.iter().map(|rows| moments(&residuals[rows.clone()]));
    let add = |(all, pairs), [n, sum, squares]: [f64; 3]| {
        (all + sum * sum - squares, pairs + n * (n - 1.0))
    };
    let (all, pairs) = own.fold((0.0, 0.0), add);
    all / f64::max(pairs, 1.0)
}

/// Bisects the slope of the squared error of `alpha^lag`, from the best of a grid.
fn autoregressive(by_lag: &[[f64; 2]]) -> f64 {
    let lags = || (0..).zip(by_lag).filter(|(_, x)| x[1] > 0.0);
    let error =
        |a: f64| lags().map(|(d, [sum, n])| a.powi(d) * (n * a.powi(d) - 2.0 * sum)).sum::<f64>();
    let slope = |a: f64| {
        lags()
            .map(|(d, [sum, n])| f64::from(d) * a.powi(d - 1) * (n * a.powi(d) - sum))
            .sum::<f64>()
    };
    let grid = (0..=38).map(|k| 0.05 * f64::from(if k < 20 { k } else { 19 - k }));
    let best = grid.min_by(|&a, &b| error(a).total_cmp(&error(b))).unwrap_or(0.0);
    let (mut low, mut high) = (best - 0.05, best + 0.05);
    for _ in 0..45 {
        let middle = 0.5 * (low + high);
        *(if slope(middle) < 0.0 { &mut low } else { &mut high }) = middle;
    }
    if lags().count() == 0 { 0.0 } else { low }
}

/// Pairs that rest on different subjects can contradict each other, and are then shrunk.
fn unstructured(sums: &[[f64; 2]], visits: usize) -> Mat<f64> {
    let entry = |i: usize, j: usize| sums[i.max(j) * visits + i.min(j)];
    let matrix = |kept: f64, own: f64| {
        Mat::from_fn(visits, visits, |i, j| {
            if i == j { own } else { kept * entry(i, j)[0] / entry(i, j)[1].max(1.0) }
        })
    };
    let mut shares = (0..20).map(|k| 1.0 - 0.05 * f64::from(k));
    matrix(shares.find(|&kept| Cholesky::new(matrix(kept, STRONGEST)).is_ok()).unwrap_or(0.0), 1.0)
}

impl Working {
    pub(super) fn estimate(gee: &Gee, residuals: &[f64]) -> Self {
        let [count, _, squares] = moments(residuals);
        let (dispersion, structure) = (squares / count, gee.structure);
        let unit = dispersion.max(1e-300).sqrt().recip();
        let scaled: Vec<f64> = residuals.iter().map(|x| x * unit).collect();
        let visits = gee.visits.iter().max().map_or(0, |&last| last as usize + 1);
        let largest = gee.subjects.iter().map(|rows| rows.len()).max().unwrap_or(0).max(2);
        let one =
            |alpha: f64, least: f64| Mat::full(1, 1, alpha.clamp(STRONGEST * least, STRONGEST));
        let correlation = match structure {
            Structure::Independence => Mat::zeros(1, 1),
            Structure::Exchangeable => one(exchangeable(gee, &scaled), -1.0 / (largest - 1) as f64),
            Structure::Autoregressive => {
                one(autoregressive(&products(gee, &scaled, visits, |i, j| i - j)), -1.0)
            }
            Structure::Unstructured => unstructured(
                &products(gee, &scaled, visits * visits, |i, j| i * visits + j),
                visits,
            ),
        };
        Self { structure, dispersion, correlation, inverses: HashMap::new(), copy: Mat::new() }
    }

    /// Multiplies a subject's columns of `all`, which start at `first`, by the inverse correlation.
    pub(super) fn solve(
        &mut self,
        visits: &[u32],
        all: &mut Mat<f64>,
        first: usize,
    ) -> Result<(), Failure> {
        if self.structure == Structure::Independence {
            return Ok(());
        }
        let (alpha, size) = (self.correlation[(0, 0)], visits.len());
        if self.copy.ncols() <= size {
            self.copy = Mat::zeros(all.nrows(), size + 1);
        }
        for t in 0..size {
            self.copy.col_as_slice_mut(t).copy_from_slice(all.col_as_slice(first + t));
            all.col_as_slice_mut(first + t).fill(0.0);
        }
        if self.structure == Structure::Exchangeable {
            self.copy.col_as_slice_mut(size).fill(0.0);
            for t in 0..size {
                let (own, mut sum) = self.copy.two_cols_mut(t, size);
                sum += own;
            }
        }
        let mut add = |t: usize, factor: f64, s: usize| {
            add_scaled(all.col_as_slice_mut(first + t), factor, self.copy.col_as_slice(s))
        };
        match self.structure {
            Structure::Exchangeable => {
                for t in 0..size {
                    add(t, 1.0 / (1.0 - alpha), t);
                    add(t, -alpha / ((1.0 - alpha) * (1.0 + (size - 1) as f64 * alpha)), size);
                }
            }
            // A Markov chain's precision is tridiagonal, whatever the gaps between its visits.
            Structure::Autoregressive => {
                add(0, 1.0, 0);
                for t in 1..size {
                    let r = alpha.powi((visits[t] - visits[t - 1]) as i32);
                    let entries =
                        [(t, 1.0, t), (t, -r, t - 1), (t - 1, -r, t), (t - 1, r * r, t - 1)];
                    entries.into_iter().for_each(|(t, x, s)| add(t, x / (1.0 - r * r), s));
                }
            }
            _ => {
                if !self.inverses.contains_key(visits) {
                    let entry = |i: usize, j: usize| {
                        self.correlation[(visits[i] as usize, visits[j] as usize)]
                    };
                    self.inverses.insert(
                        visits.to_vec(),
                        Cholesky::new(Mat::from_fn(size, size, entry))?.inverse(),
                    );
                }
                let inverse = &self.inverses[visits];
                (0..size).for_each(|t| (0..size).for_each(|s| add(t, inverse[(s, t)], s)));
            }
        }
        Ok(())
    }
}
