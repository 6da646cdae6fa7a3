//! Symmetric matrices, of which only the lower triangle is kept.

use std::ops::Range;

use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower};
use faer::linalg::matmul::triangular::matmul;
use faer::{Accum, Mat, MatRef, Par};

use super::{add_scaled, dot, vectorised};

/// How many rows are weighted at a time.
const BLOCK: usize = 256;

/// `sum += left' right`, where that is symmetric.
pub fn add_product(sum: &mut Mat<f64>, left: MatRef<f64>, right: MatRef<f64>) {
    let left = left.transpose();
    matmul(sum, TriangularLower, Accum::Add, left, Rectangular, right, Rectangular, 1.0, Par::Seq);
}

/// `X'WX`.
pub fn cross(x: MatRef<f64>, weights: Option<&[f64]>) -> Mat<f64> {
    let (n, p) = x.shape();
    let (mut sum, mut weighted) = (Mat::zeros(p, p), Mat::zeros(BLOCK.min(n), p));
    let weights = weights.filter(|all| all.iter().any(|&weight| weight != 1.0));
    for start in (0..n).step_by(BLOCK) {
        let rows = x.subrows(start, BLOCK.min(n - start));
        let Some(weights) = weights else {
            add_product(&mut sum, rows, rows);
            continue;
        };
        weighted.subrows_mut(0, rows.nrows()).copy_from(rows);
        for j in 0..p {
            weighted
                .col_as_slice_mut(j)
                .iter_mut()
                .zip(&weights[start..])
                .for_each(|(x, w)| *x *= w);
        }
        add_product(&mut sum, rows, weighted.subrows(0, rows.nrows()));
    }
    sum
}

/// Places as runs of neighbours, which can be worked on as vectors.
pub fn runs(places: &[usize]) -> Vec<Range<usize>> {
    places.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len()).collect()
}

/// Visits a submatrix at ascending `places`, a stretch of a column at a time. `each` gets the
/// stretch as (column, rows) of the submatrix, and as (column, rows) of the whole.
#[inline(always)]
fn stretches(places: &[usize], mut each: impl FnMut((usize, Range<usize>), (usize, Range<usize>))) {
    let runs = runs(places);
    vectorised(
        #[inline(always)]
        || {
            for (b, &j) in places.iter().enumerate() {
                let mut a = b;
                for run in runs.iter().filter(|run| run.end > j) {
                    let rows = run.start.max(j)..run.end;
                    each((b, a..a + rows.len()), (j, rows.clone()));
                    a += rows.len();
                }
            }
        },
    );
}

/// `part <- whole[places, places] - part`.
pub fn subtract_from(part: &mut Mat<f64>, whole: &Mat<f64>, places: &[usize]) {
    stretches(
        places,
        #[inline(always)]
        |(b, own), (j, rows)| {
            for (part, whole) in
                part.col_as_slice_mut(b)[own].iter_mut().zip(&whole.col_as_slice(j)[rows])
            {
                *part = whole - *part;
            }
        },
    );
}

/// `whole[places, places] += factor * part`.
pub fn add_within(whole: &mut Mat<f64>, places: &[usize], factor: f64, part: &Mat<f64>) {
    stretches(
        places,
        #[inline(always)]
        |(b, own), (j, rows)| {
            add_scaled(&mut whole.col_as_slice_mut(j)[rows], factor, &part.col_as_slice(b)[own])
        },
    );
}

/// The covariance of the columns at `places`, from a cross-product whose first column is of ones.
pub fn covariance(cross: &Mat<f64>, places: &[usize]) -> Mat<f64> {
    let (per_row, sums) = (1.0 / cross[(0, 0)], cross.col_as_slice(0));
    let mut covariance = Mat::zeros(places.len(), places.len());
    stretches(
        places,
        #[inline(always)]
        |(b, own), (j, rows)| {
            let (to, mean) = (&mut covariance.col_as_slice_mut(b)[own], sums[j] * per_row);
            for ((to, product), sum) in
                to.iter_mut().zip(&cross.col_as_slice(j)[rows.clone()]).zip(&sums[rows])
            {
                *to = (product - sum * mean) * per_row;
            }
        },
    );
    covariance
}

/// Takes out row and column `place`, and returns that column, its diagonal entry last.
pub fn remove(lower: &mut Mat<f64>, place: usize) -> Vec<f64> {
    let size = lower.nrows() - 1;
    let others = (0..=size).filter(|&j| j != place).chain([place]);
    let column = others.map(|j| lower[(j.max(place), j.min(place))]).collect();
    for j in 0..place {
        lower.col_as_slice_mut(j).copy_within(place + 1.., place);
    }
    for j in place..size {
        let (to, from) = lower.two_cols_mut(j, j + 1);
        to.subrows_mut(j, size - j).copy_from(from.subrows(j + 1, size - j));
    }
    lower.truncate(size, size);
    column
}

pub fn times(lower: &Mat<f64>, x: &[f64]) -> Vec<f64> {
    let mut product = vec![0.0; x.len()];
    vectorised(
        #[inline(always)]
        || {
            for j in 0..x.len() {
                let column = &lower.col_as_slice(j)[j..];
                product[j] += dot(column, &x[j..]);
                add_scaled(&mut product[j + 1..], x[j], &column[1..]);
            }
        },
    );
    product
}

#[cfg(test)]
mod tests {
    use super::*;
    use faer::mat;

    fn numbered() -> Mat<f64> {
        Mat::from_fn(4, 4, |i, j| if i >= j { (10 * i + j) as f64 } else { 0.0 })
    }

    #[test]
    fn a_submatrix_with_a_hole() {
        let mut part = Mat::zeros(3, 3);
        subtract_from(&mut part, &numbered(), &[0, 2, 3]);
        assert_eq!(part, mat![[0.0, 0.0, 0.0], [20.0, 22.0, 0.0], [30.0, 32.0, 33.0]]);
        let mut whole = numbered();
        add_within(&mut whole, &[0, 2, 3], -1.0, &part);
        assert_eq!(times(&whole, &[0.0, 0.0, 1.0, 1.0]), [0.0, 52.0, 0.0, 0.0]);
    }

    #[test]
    fn removing_a_middle_column() {
        let mut lower = numbered();
        assert_eq!(remove(&mut lower, 1), [10.0, 21.0, 31.0, 11.0]);
        assert_eq!(times(&lower, &[0.0, 1.0, 0.0]), [20.0, 22.0, 32.0]);
    }
}
