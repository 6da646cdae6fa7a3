//! The factor `L` of a positive definite `A = L L'`.

use crate::Failure;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Mat, Par};

use super::{add_scaled, dot, vectorised};

#[derive(Clone)]
pub struct Cholesky(Mat<f64>);

impl Cholesky {
    /// Factors the matrix whose lower triangle is given.
    pub fn new(mut lower: Mat<f64>) -> Result<Self, Failure> {
        let needed = cholesky_in_place_scratch::<f64>(lower.nrows(), Par::Seq, Default::default());
        let mut buffer = MemBuffer::new(needed);
        let stack = MemStack::new(&mut buffer);
        let unregularised = Default::default();
        cholesky_in_place(lower.as_mut(), unregularised, Par::Seq, stack, Default::default())
            .map_err(|_| Failure::Fit)?;
        Ok(Self(lower))
    }

    pub fn size(&self) -> usize {
        self.0.nrows()
    }

    /// What is left of `A[j, j]` once the earlier columns are accounted for.
    pub fn pivot(&self, j: usize) -> f64 {
        self.0[(j, j)] * self.0[(j, j)]
    }

    /// `x <- L^-1 x`.
    pub fn forward(&self, x: &mut [f64]) {
        vectorised(
            #[inline(always)]
            || {
                for j in 0..x.len() {
                    let column = &self.0.col_as_slice(j)[j..];
                    let value = x[j] / column[0];
                    x[j] = value;
                    add_scaled(&mut x[j + 1..], -value, &column[1..]);
                }
            },
        );
    }

    /// `x <- L'^-1 x`, which gives independent standard normals the covariance `A^-1`.
    pub fn backward(&self, x: &mut [f64]) {
        for j in (0..x.len()).rev() {
            let column = &self.0.col_as_slice(j)[j..];
            x[j] = (x[j] - dot(&column[1..], &x[j + 1..])) / column[0];
        }
    }

    /// `x <- A^-1 x`.
    pub fn solve(&self, x: &mut [f64]) {
        self.forward(x);
        self.backward(x);
    }

    /// `L x`, which gives independent standard normals the covariance `A`.
    pub fn times(&self, x: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; x.len()];
        for (j, &x) in x.iter().enumerate() {
            add_scaled(&mut product[j..], x, &self.0.col_as_slice(j)[j..]);
        }
        product
    }

    /// `L^-1 C`.
    pub fn forward_all(&self, mut c: Mat<f64>) -> Mat<f64> {
        solve_lower_triangular_in_place(self.0.as_ref(), c.as_mut(), Par::Seq);
        c
    }

    pub fn inverse(&self) -> Mat<f64> {
        let root = self.forward_all(Mat::identity(self.size(), self.size()));
        root.transpose() * &root
    }

    /// `L`, with zeros above it.
    pub fn into_lower(mut self) -> Mat<f64> {
        (0..self.size()).for_each(|j| self.0.col_as_slice_mut(j)[..j].fill(0.0));
        self.0
    }

    /// The diagonal of `C' A^-1 C`.
    pub fn inverse_forms(&self, c: Mat<f64>) -> Vec<f64> {
        self.forward_all(c).col_iter().map(|column| column.squared_norm_l2()).collect()
    }
}

/// The factor of a matrix that may be singular. A column that the earlier ones explain is zero.
pub fn root_of_any_rank(mut lower: Mat<f64>) -> Mat<f64> {
    for j in 0..lower.ncols() {
        let mut column = lower.col_as_slice(j)[j..].to_vec();
        let least = 1e-13 * column[0];
        (0..j).for_each(|k| add_scaled(&mut column, -lower[(j, k)], &lower.col_as_slice(k)[j..]));
        let scale = if column[0] > least { column[0].sqrt().recip() } else { 0.0 };
        lower.col_as_slice_mut(j).fill(0.0);
        add_scaled(&mut lower.col_as_slice_mut(j)[j..], scale, &column);
    }
    lower
}

#[cfg(test)]
mod tests {
    use super::*;
    use faer::mat;

    #[test]
    fn a_factor_worked_by_hand() {
        // L = [2 0; 1 3], so A = [4 2; 2 10] and A^-1 = [10 -2; -2 4] / 36.
        let factor = Cholesky::new(mat![[4.0, 0.0], [2.0, 10.0]]).unwrap();
        let mut x = [8.0, 22.0];
        factor.solve(&mut x);
        assert_eq!(x, [1.0, 2.0]);
        assert_eq!(factor.times(&[1.0, 1.0]), [2.0, 4.0]);
        assert_eq!(factor.pivot(1), 9.0);
        let inverse = factor.inverse_forms(Mat::identity(2, 2));
        assert!((inverse[0] - 10.0 / 36.0).abs() < 1e-15);
        assert!((inverse[1] - 4.0 / 36.0).abs() < 1e-15);
    }

    #[test]
    fn an_indefinite_matrix_fails() {
        assert!(Cholesky::new(mat![[1.0, 0.0], [2.0, 1.0]]).is_err());
    }
}
