//! The multivariate normal regression `y = B'x + e`, where any of `y` may be missing (Schafer,
//! 1997, chapter 5). Columns are standardised beforehand, and the first of `x` is the intercept.

mod blocks;
pub mod em;
mod gaps;
pub mod information;
mod patterns;
pub mod prior;
pub mod regression;
pub mod repeated;
pub mod rows;

use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Mat, MatRef, Par};

pub use self::gaps::Conditionals;
use self::prior::Prior;
use crate::Failure;
use crate::numeric::cholesky::Cholesky;
use crate::numeric::random::{Stream, bartlett, normal};

/// The parameters, or a change in them, or a linear function of them.
#[derive(Clone, Debug)]
pub struct Parameters {
    /// A row for each of `x`, and a column for each of `y`.
    pub coefficients: Mat<f64>,
    pub covariance: Mat<f64>,
}

impl Parameters {
    /// `self + factor * other`.
    pub fn plus(&self, factor: f64, other: &Self) -> Self {
        Self {
            coefficients: &self.coefficients + factor * &other.coefficients,
            covariance: &self.covariance + factor * &other.covariance,
        }
    }

    pub fn times(&self, factor: f64) -> Self {
        Self { coefficients: factor * &self.coefficients, covariance: factor * &self.covariance }
    }

    pub fn dot(&self, other: &Self) -> f64 {
        let sum = |a: &Mat<f64>, b: &Mat<f64>| -> f64 {
            (0..a.ncols()).map(|j| crate::numeric::dot(a.col_as_slice(j), b.col_as_slice(j))).sum()
        };
        sum(&self.coefficients, &other.coefficients) + sum(&self.covariance, &other.covariance)
    }

    pub fn largest(&self) -> f64 {
        self.coefficients.norm_max().max(self.covariance.norm_max())
    }
}

/// The posterior given completed rows. It holds the factor of their cross-product with the prior's
/// added, whose blocks are the roots of `X'X` and of the residuals' cross-product.
pub struct Posterior<'a> {
    factor: Mat<f64>,
    rows: f64,
    prior: &'a Prior,
}

impl<'a> Posterior<'a> {
    pub fn new(mut sums: Mat<f64>, prior: &'a Prior) -> Result<Self, Failure> {
        let rows = sums[(0, 0)];
        prior.diagonal.iter().enumerate().for_each(|(j, added)| sums[(j, j)] += added);
        let factor = Cholesky::new(sums)?.into_lower();
        if factor.is_all_finite() { Ok(Self { factor, rows, prior }) } else { Err(Failure::Fit) }
    }

    /// The maximum of the likelihood, counting a ridge as so many further rows.
    pub fn mode(&self) -> Parameters {
        let (_, effects, _, root) = self.blocks();
        let covariance = root.transpose() * root / (self.rows + self.prior.ridge);
        Parameters { coefficients: self.coefficients(effects.cloned()), covariance }
    }

    /// An inverse Wishart covariance, and normal coefficients given that.
    pub fn draw(&self, rng: &mut Stream) -> Parameters {
        let (_, effects, _, root) = self.blocks();
        let (q, mut root) = (root.nrows(), root.cloned());
        let df = (self.rows - self.prior.coefficients + self.prior.df).max(q as f64);
        let wishart = Mat::from_fn(q, q, |i, j| bartlett(i, j, df, rng));
        solve_lower_triangular_in_place(wishart.as_ref(), root.as_mut(), Par::Seq);
        let noise = Mat::from_fn(effects.nrows(), q, |_, _| normal(rng)) * &root;
        let covariance = root.transpose() * &root;
        Parameters { coefficients: self.coefficients(noise + effects), covariance }
    }

    /// The quarters of the upper factor.
    fn blocks(&self) -> (MatRef<'_, f64>, MatRef<'_, f64>, MatRef<'_, f64>, MatRef<'_, f64>) {
        self.factor.transpose().split_at(self.prior.given, self.prior.given)
    }

    fn coefficients(&self, mut effects: Mat<f64>) -> Mat<f64> {
        solve_upper_triangular_in_place(self.blocks().0, effects.as_mut(), Par::Seq);
        effects
    }
}
