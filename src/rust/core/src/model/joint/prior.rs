//! The prior `|Sigma|^-(df + q + 1)/2 exp(-ridge tr(Sigma^-1) / 2)`, in which the ridge also draws
//! the coefficients towards zero. It is as if so many more rows had shown no association.

use faer::Mat;

use super::rows::Rows;
use crate::Failure;
use crate::numeric::cholesky::{Cholesky, root_of_any_rank};
use crate::numeric::lower::cross;

/// A precision that holds a redundant predictor's coefficients at zero.
const PINNED: f64 = 1e40;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Named {
    /// Jeffreys', with a ridge that grows as the data thin.
    Default,
    Uniform,
    Jeffreys,
    /// Schafer's (1997, 5.2.3), worth so many rows.
    Ridge(f64),
}

#[derive(Clone)]
pub struct Prior {
    pub given: usize,
    pub df: f64,
    pub ridge: f64,
    /// What is added to the diagonal of the rows' cross-product.
    pub diagonal: Vec<f64>,
    /// The effective number of coefficients for one column.
    pub coefficients: f64,
    /// Whether each coefficient is held as firmly as by one row, however rare its predictor.
    blind: bool,
}

impl Prior {
    /// `thinness` runs from zero to one, at which the prior is proper, has the observed variances
    /// as its mean, and expects all other columns to explain half of each.
    pub fn new(rows: &Rows, named: Named, thinness: f64, least: f64, blind: bool) -> Self {
        let (given, q) = (rows.given, (rows.width() - rows.given) as f64);
        let (df, asked) = match named {
            Named::Uniform => (-q - 1.0, 0.0),
            Named::Default | Named::Jeffreys => (0.0, 0.0),
            Named::Ridge(rows) => (rows, rows),
        };
        let ridge = asked.max(least).max(thinness * (rows.width() - 1) as f64);
        let df = df.max(thinness * (2.0 * q + 2.0) - q - 1.0) + ridge - asked;
        Self { given, df, ridge, diagonal: vec![ridge; rows.width()], coefficients: 0.0, blind }
    }

    /// Jeffreys' with a ridge, for `q` columns whose means are known to be zero.
    pub fn about_zero(q: usize, ridge: f64) -> Self {
        let diagonal = std::iter::once(PINNED).chain(vec![ridge; q]).collect();
        Self { given: 1, df: ridge, ridge, diagonal, coefficients: 0.0, blind: false }
    }

    /// Sets the coefficients' part, for the rows' present predictors.
    pub fn fit_to(&mut self, rows: &Rows) -> Result<(), Failure> {
        let k = self.given;
        let mut sums = cross(rows.cells.subrows(0, k).transpose(), Some(&rows.weights));
        self.diagonal[0] = 0.0;
        for j in 1..k {
            let variance = sums[(j, j)] / sums[(0, 0)] - (sums[(j, 0)] / sums[(0, 0)]).powi(2);
            // A ridge that only guards the covariance leaves the coefficients alone.
            let held = if self.ridge < 0.1 { 0.0 } else { self.ridge * variance };
            self.diagonal[j] = held.max(f64::from(self.blind));
            sums[(j, j)] += self.diagonal[j];
        }
        let root = root_of_any_rank(sums.clone());
        for j in 0..k {
            if root[(j, j)].powi(2) <= 1e-10 * sums[(j, j)] {
                (self.diagonal[j], sums[(j, j)]) = (PINNED, PINNED);
            }
        }
        let inverse = Cholesky::new(sums)?.inverse_forms(Mat::identity(k, k));
        self.coefficients = inverse.iter().zip(&self.diagonal).map(|(x, p)| 1.0 - x * p).sum();
        Ok(())
    }

    pub fn is_redundant(&self, predictor: usize) -> bool {
        self.diagonal[predictor] == PINNED
    }
}
