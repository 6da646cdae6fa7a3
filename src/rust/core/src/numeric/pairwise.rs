//! How columns with gaps relate, over the rows that hold both.
//!
//! A column's sums over the rows that another has are its totals less its sums over that one's
//! gaps. So only the products cost a pass over all rows for each pair.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};

use super::summary::Summary;
use super::{add_scaled, vectorised};

/// How many rows are worked on at a time.
const BLOCK: usize = 128;

/// With fewer rows, or a smaller sum of squared standard scores, a correlation is taken as zero.
const FEWEST: f64 = 10.0;
const LEAST: f64 = 1e-6;

pub struct Correlations {
    pub r: Mat<f64>,
    /// How many rows hold both.
    pub pairs: Mat<f64>,
}

/// Some columns, and the sums of their powers from zero to two.
struct Side<'a> {
    columns: &'a [&'a [f64]],
    summaries: Vec<Summary>,
    /// A column for each row of the block, with zeros in the gaps.
    powers: Mat<f64>,
    totals: Vec<f64>,
    /// Over the gaps of each column of the other side.
    lacking: Mat<f64>,
}

impl<'a> Side<'a> {
    fn new(columns: &'a [&'a [f64]], others: usize) -> Self {
        let finite = |column: &&[f64]| match Summary::of(column) {
            all if all.mean.is_finite() => all,
            _ => Summary::of(&column.iter().copied().filter(|x| x.is_finite()).collect::<Vec<_>>()),
        };
        let (summaries, size) = (columns.iter().map(finite).collect(), 3 * columns.len());
        let (powers, lacking) = (Mat::zeros(size, BLOCK), Mat::zeros(size, others));
        Self { columns, summaries, powers, totals: vec![0.0; size], lacking }
    }

    fn add(&mut self, rows: Range<usize>, others: &[&[f64]]) {
        let p = self.columns.len();
        for (j, (column, summary)) in self.columns.iter().zip(&self.summaries).enumerate() {
            let unit = if summary.spread > 0.0 { summary.spread.recip() } else { 0.0 };
            for (k, x) in column[rows.clone()].iter().enumerate() {
                let score = if x.is_finite() { (x - summary.mean) * unit } else { 0.0 };
                let powers = self.powers.col_as_slice_mut(k);
                (powers[j], powers[p + j], powers[2 * p + j]) =
                    (f64::from(x.is_finite()), score, score * score);
            }
        }
        vectorised(
            #[inline(always)]
            || {
                for k in 0..rows.len() {
                    add_scaled(&mut self.totals, 1.0, self.powers.col_as_slice(k));
                }
                for (j, other) in others.iter().enumerate() {
                    let sums = self.lacking.col_as_slice_mut(j);
                    for k in (0..rows.len()).filter(|k| !other[rows.start + k].is_finite()) {
                        add_scaled(sums, 1.0, self.powers.col_as_slice(k));
                    }
                }
            },
        );
    }

    fn scores(&self, rows: usize) -> MatRef<'_, f64> {
        self.powers.submatrix(self.columns.len(), 0, self.columns.len(), rows)
    }

    /// Column `i`'s count, sum and centred sum of squares, where the other side's `j` is seen.
    fn moments(&self, i: usize, j: usize) -> [f64; 3] {
        let places = [0, 1, 2].map(|power| power * self.columns.len() + i);
        let [count, sum, squares] = places.map(|k| self.totals[k] - self.lacking[(k, j)]);
        [count, sum, squares - sum * sum / count]
    }
}

/// Each of `a` with each of `b`, or with each other. What is not finite is a gap.
pub fn correlations(a: &[&[f64]], b: Option<&[&[f64]]>) -> Correlations {
    let (others, n) = (b.unwrap_or(a), a.first().map_or(0, |column| column.len()));
    let (mut own, mut other) = (Side::new(a, others.len()), b.map(|b| Side::new(b, a.len())));
    let mut products = Mat::zeros(a.len(), others.len());
    for rows in (0..n).step_by(BLOCK).map(|start| start..n.min(start + BLOCK)) {
        own.add(rows.clone(), others);
        other.iter_mut().for_each(|other| other.add(rows.clone(), a));
        let right = other.as_ref().unwrap_or(&own).scores(rows.len()).transpose();
        matmul(&mut products, Accum::Add, own.scores(rows.len()), right, 1.0, Par::Seq);
    }
    let other = other.as_ref().unwrap_or(&own);
    let r = |i, j| {
        let ([count, x, xx], [_, y, yy]) = (own.moments(i, j), other.moments(j, i));
        let known = count >= FEWEST && xx >= LEAST && yy >= LEAST;
        if known { (products[(i, j)] - x * y / count) / (xx * yy).sqrt() } else { 0.0 }
    };
    let pairs = Mat::from_fn(a.len(), others.len(), |i, j| own.moments(i, j)[0]);
    Correlations { r: Mat::from_fn(a.len(), others.len(), r), pairs }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn correlations_worked_by_hand_in_any_units() {
        // In each four rows that both hold, x is 1, 2, 3, 4 and y is 1, 3, 2, 4.
        let y = [1.0, 3.0, 2.0, 4.0, 90.0, f64::INFINITY].repeat(50);
        for unit in [1e-200, 1.0, 1e200] {
            let x = [1.0, 2.0, 3.0, 4.0, f64::NAN, -7.0].map(|x| x * unit).repeat(50);
            let all = correlations(&[&x, &y, &[5.0; 300]], None);
            let across = correlations(&[&x], Some(&[&y]));
            assert!((all.r[(1, 0)] - 0.8).abs() + (across.r[(0, 0)] - 0.8).abs() < 1e-10);
            assert_eq!([all.pairs[(0, 1)], all.pairs[(0, 0)], all.r[(0, 2)]], [200.0, 250.0, 0.0]);
        }
    }
}
