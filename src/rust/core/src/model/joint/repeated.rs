//! Repeated measures with one design for all visits, `y_t = x_t'b + e_t`, and an unstructured
//! covariance of the `e`. The prior is flat in `b`, and Jeffreys' for the covariance.

use std::sync::Arc;

use faer::{Col, Mat};

use super::prior::Prior;
use super::rows::Rows;
use super::{Conditionals, Parameters, Posterior};
use crate::Failure;
use crate::numeric::cholesky::Cholesky;
use crate::numeric::random::{Stream, normals};

struct Data {
    /// A row for each visit of each subject.
    x: Mat<f64>,
    /// `X_t'X_s`, for each pair of visits.
    cross: Vec<Mat<f64>>,
    prior: Prior,
}

#[derive(Clone)]
pub struct Repeated {
    data: Arc<Data>,
    /// Each subject's residuals, after a one.
    residuals: Rows,
    pub means: Col<f64>,
    pub coefficients: Col<f64>,
    pub covariance: Mat<f64>,
    given: Conditionals,
}

fn about_zero(covariance: &Mat<f64>) -> Result<Conditionals, Failure> {
    let coefficients = Mat::zeros(1, covariance.ncols());
    Conditionals::new(&Parameters { coefficients, covariance: covariance.clone() })
}

impl Repeated {
    /// `y` is standardised, with NaN in its gaps, and the `ridge` is in subjects.
    pub fn new(x: Mat<f64>, y: &[f64], visits: usize, ridge: f64) -> Result<Self, Failure> {
        let (subjects, p) = (y.len() / visits, x.ncols());
        let at = |t: usize| Mat::from_fn(subjects, p, |i, j| x[(i * visits + t, j)]);
        let each: Vec<Mat<f64>> = (0..visits).map(at).collect();
        let cross = each.iter().flat_map(|a| each.iter().map(|b| a.transpose() * b)).collect();
        let cell = |t: usize, i: usize| if t == 0 { 1.0 } else { y[i * visits + t - 1] };
        let (residuals, covariance) =
            (Rows::new(1, Mat::from_fn(visits + 1, subjects, cell)), Mat::identity(visits, visits));
        let (means, coefficients, given) =
            (Col::zeros(y.len()), Col::zeros(p), about_zero(&covariance)?);
        let data = Arc::new(Data { x, cross, prior: Prior::about_zero(visits, ridge) });
        Ok(Self { data, residuals, means, coefficients, covariance, given })
    }

    /// Draws the gaps, then the coefficients by generalised least squares, then the covariance.
    pub fn step(&mut self, rng: &mut Stream) -> Result<(), Failure> {
        self.fill(rng);
        let (Data { x, cross, prior, .. }, visits) = (&*self.data, self.covariance.nrows());
        let (precision, p) = (self.given.precision(), x.ncols());
        let mut information = Mat::zeros(p, p);
        for (k, cross) in cross.iter().enumerate() {
            let factor = precision[(k / visits, k % visits)];
            faer::zip!(&mut information, cross).for_each(|faer::unzip!(sum, x)| *sum += factor * x);
        }
        let pulled = precision * self.residuals.cells.subrows(1, visits);
        let scores = x.transpose() * Col::from_fn(x.nrows(), |k| pulled[(k % visits, k / visits)]);
        let (factor, mut step) =
            (Cholesky::new(information)?, scores.iter().copied().collect::<Vec<_>>());
        factor.forward(&mut step);
        step.iter_mut().zip(normals(rng, p)).for_each(|(x, noise)| *x += noise);
        factor.backward(&mut step);
        let moved = x * faer::ColRef::from_slice(&step);
        self.coefficients += faer::ColRef::from_slice(&step);
        self.means += &moved;
        (0..x.nrows()).for_each(|k| self.residuals.cells[(1 + k % visits, k / visits)] -= moved[k]);
        self.covariance = Posterior::new(self.residuals.sums(), prior)?.draw(rng).covariance;
        self.given = about_zero(&self.covariance)?;
        Ok(())
    }

    /// Draws the gaps, as missing at random.
    pub fn fill(&mut self, rng: &mut Stream) {
        self.given.draw(&mut self.residuals, rng);
    }

    /// In the order of `y`.
    pub fn values(&self) -> Vec<f64> {
        let visits = self.covariance.nrows();
        let value = |k: usize| self.means[k] + self.residuals.cells[(1 + k % visits, k / visits)];
        (0..self.means.nrows()).map(value).collect()
    }
}
