//! Maximum likelihood to every digit, for an analysis. It has the sampler's families and search,
//! on a design in double precision whose columns are of unit size, and no prior.

use faer::Mat;

use super::count::Poisson;
use super::family::{Datum, Family, Scale};
use super::sample::BLOCK;
use crate::Failure;
use crate::numeric::cholesky::Cholesky;
use crate::numeric::elementary::{exp, larger, ln, smaller};
use crate::numeric::lower::cross;
use crate::numeric::minimise::{Curvature, Objective, minimise};
use crate::numeric::{add_scaled, dot, vectorised};

/// A column that has less than this to itself, for each row, has no estimate.
const LEAST_PIVOT: f64 = 1e-11;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Link {
    Identity,
    Logit,
    Log,
}

/// Why a model has no estimates, and the column that shows it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Flaw {
    Collinear(usize),
    Separated(usize),
    /// A row has a level that the design has no column for.
    Level(usize),
}

pub struct Regression<'a> {
    pub x: &'a Mat<f64>,
    pub y: &'a [f64],
    pub offset: &'a [f64],
    /// Their mean is one.
    pub weights: &'a [f64],
    pub link: Link,
}

#[derive(Clone)]
pub struct Fit {
    pub coefficients: Vec<f64>,
    /// The factor of the information, for a dispersion of one.
    pub information: Cholesky,
    /// Pearson's sum of squares.
    pub squares: f64,
}

/// A share of successes, and its offset.
#[inline(always)]
fn binomial([share, offset, _]: Datum, eta: f64) -> [f64; 3] {
    let eta = eta + offset;
    let odds = exp(larger(-eta.abs(), -200.0));
    let rarer = odds / (1.0 + odds);
    let slope = if eta > 0.0 { (1.0 - share) - rarer } else { rarer - share };
    [larger(eta, 0.0) - share * eta + ln(1.0 + odds), slope, rarer * (1.0 - rarer)]
}

#[inline(always)]
fn squares([y, offset, _]: Datum, eta: f64) -> [f64; 3] {
    [0.5 * (eta + offset - y).powi(2), eta + offset - y, 1.0]
}

impl Link {
    /// A row's loss, its mean less its outcome, and its variance for a dispersion of one.
    pub fn row(self, y: f64, eta: f64) -> [f64; 3] {
        match self {
            Self::Identity => squares([y, 0.0, 0.0], eta),
            Self::Logit => binomial([y, 0.0, 0.0], eta),
            Self::Log => poisson([y, 0.0, 0.0], eta),
        }
    }
}

#[inline(always)]
fn poisson(datum: Datum, eta: f64) -> [f64; 3] {
    let scale = Scale { log: 0.0, value: 1.0, inverse: 1.0 };
    let [loss, slope, _] = Poisson::row(datum, eta, scale);
    [loss, slope, Poisson::information(datum, eta, scale)[0]]
}

impl Regression<'_> {
    /// Fits from a like model's fit, if there is one.
    pub fn fit(&self, warm: Option<&Fit>) -> Result<Fit, Flaw> {
        if self.link == Link::Identity {
            return self.least_squares();
        }
        let mut at = warm.map_or(vec![0.0; self.x.ncols()], |warm| warm.coefficients.clone());
        let mut kept = warm.map(|warm| Curvature(vec![warm.information.clone()]));
        let found = minimise(self, &mut at, &mut kept, 1e-14);
        let (mut scores, mut variances) = (Vec::new(), Vec::new());
        self.pass(&at, |_, parts| {
            scores.extend_from_slice(parts[1]);
            variances.extend_from_slice(parts[2]);
        });
        match (self.factor(self.cross(&variances)), found) {
            (Ok(information), Ok(_)) => {
                let squares =
                    scores.iter().zip(&variances).map(|(s, v)| s * s / v.max(1e-300)).sum();
                Ok(Fit { coefficients: at, information, squares })
            }
            (flawed, _) => {
                self.factor(self.cross(self.weights)).map_err(Flaw::Collinear)?;
                Err(Flaw::Separated(flawed.err().unwrap_or(self.x.ncols() - 1)))
            }
        }
    }

    /// From the weighted sums `X'X`, `X'y` and `y'y`, where `y` is less its offset.
    pub fn solve_sums(&self, cross: Mat<f64>, mut xy: Vec<f64>, yy: f64) -> Result<Fit, Flaw> {
        let information = self.factor(cross).map_err(Flaw::Collinear)?;
        information.forward(&mut xy);
        let squares = yy - dot(&xy, &xy);
        information.backward(&mut xy);
        Ok(Fit { coefficients: xy, information, squares })
    }

    fn least_squares(&self) -> Result<Fit, Flaw> {
        let mut slopes = vec![0.0; self.x.ncols()];
        let yy = 2.0 * self.loss(&slopes.clone(), &mut slopes);
        let xy = slopes.iter().map(|x| -x).collect();
        let mut fit = self.solve_sums(self.cross(self.weights), xy, yy)?;
        // A round on the residuals restores the digits that a near-exact fit loses.
        if fit.squares < 1e-3 * yy {
            fit.squares = 2.0 * self.loss(&fit.coefficients, &mut slopes);
            fit.information.solve(&mut slopes);
            add_scaled(&mut fit.coefficients, -1.0, &slopes);
        }
        Ok(fit)
    }

    fn cross(&self, weights: &[f64]) -> Mat<f64> {
        cross(self.x.as_ref(), Some(weights))
    }

    /// Hands each block of rows to `each`, with their weighted losses, scores and informations.
    fn pass(&self, at: &[f64], mut each: impl FnMut(std::ops::Range<usize>, [&[f64]; 3])) {
        let mut parts = [[0.0; BLOCK]; 3];
        for start in (0..self.y.len()).step_by(BLOCK) {
            let (rows, mut eta) = (start..self.y.len().min(start + BLOCK), [0.0; BLOCK]);
            vectorised(
                #[inline(always)]
                || {
                    for (j, &b) in at.iter().enumerate().filter(|(_, b)| **b != 0.0) {
                        add_scaled(&mut eta, b, &self.x.col_as_slice(j)[rows.clone()]);
                    }
                    match self.link {
                        Link::Identity => self.rows(start, &eta[..rows.len()], &mut parts, squares),
                        Link::Logit => self.rows(start, &eta[..rows.len()], &mut parts, binomial),
                        Link::Log => self.rows(start, &eta[..rows.len()], &mut parts, poisson),
                    }
                },
            );
            each(rows.clone(), parts.each_ref().map(|part| &part[..rows.len()]));
        }
    }

    #[inline(always)]
    fn rows(
        &self,
        start: usize,
        eta: &[f64],
        parts: &mut [[f64; BLOCK]; 3],
        row: impl Fn(Datum, f64) -> [f64; 3],
    ) {
        let n = smaller(eta.len(), BLOCK);
        let (y, offset, weights) =
            (&self.y[start..][..n], &self.offset[start..][..n], &self.weights[start..][..n]);
        for i in 0..n {
            let [loss, score, information] = row([y[i], offset[i], 0.0], eta[i]);
            (parts[0][i], parts[1][i], parts[2][i]) =
                (weights[i] * loss, weights[i] * score, weights[i] * information);
        }
    }

    fn loss(&self, at: &[f64], gradient: &mut [f64]) -> f64 {
        let mut loss = 0.0;
        gradient.fill(0.0);
        self.pass(at, |rows, [losses, scores, _]| {
            loss += crate::numeric::sum_of(losses, |x| x);
            vectorised(
                #[inline(always)]
                || {
                    for (j, slope) in gradient.iter_mut().enumerate() {
                        *slope += dot(&self.x.col_as_slice(j)[rows.clone()], scores);
                    }
                },
            );
        });
        loss
    }

    fn padded(&self, mut cross: Mat<f64>) -> Result<Cholesky, Failure> {
        let floor = 1e-3 * LEAST_PIVOT * self.y.len() as f64;
        (0..cross.nrows()).for_each(|j| cross[(j, j)] += floor + 1e-13 * cross[(j, j)]);
        Cholesky::new(cross)
    }

    /// The factor of `X'WX`, or the first column that it holds too little on.
    fn factor(&self, cross: Mat<f64>) -> Result<Cholesky, usize> {
        let least = LEAST_PIVOT * self.y.len() as f64;
        let weak = |factor: &Cholesky| (0..factor.size()).find(|&j| factor.pivot(j) < least);
        match Cholesky::new(cross.clone()) {
            Ok(factor) => weak(&factor).map_or(Ok(factor), Err),
            Err(_) => Err(self.padded(cross).ok().and_then(|factor| weak(&factor)).unwrap_or(0)),
        }
    }
}

impl Objective for Regression<'_> {
    fn evaluate(&self, at: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        Ok(self.loss(at, gradient))
    }

    fn curvature(&self, at: &[f64]) -> Result<Curvature, Failure> {
        let mut variances = Vec::with_capacity(self.y.len());
        self.pass(at, |_, parts| variances.extend_from_slice(parts[2]));
        Ok(Curvature(vec![self.padded(self.cross(&variances))?]))
    }

    fn curvature_cost(&self) -> usize {
        (self.x.ncols() / 10).clamp(4, 40)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(y: &[f64], link: Link) -> Result<Fit, Flaw> {
        let x = &Mat::from_fn(8, 2, |i, j| f64::from(j == 0 || i >= 4));
        Regression { x, y, offset: &[0.0; 8], weights: &[1.0; 8], link }.fit(None)
    }

    #[test]
    fn two_groups_worked_by_hand() {
        let y = [1.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0];
        let third = 3f64.ln();
        let cases = [
            (Link::Identity, [0.25, 0.25]),
            (Link::Logit, [-third, third]),
            (Link::Log, [0.25f64.ln(), 2f64.ln()]),
        ];
        for (link, expected) in cases {
            let found = fit(&y, link).unwrap().coefficients;
            assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-8), "{found:?}");
        }
    }

    #[test]
    fn a_group_without_events_is_separated() {
        let y = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0];
        assert_eq!(fit(&y, Link::Logit).err(), Some(Flaw::Separated(1)));
        assert_eq!(fit(&y, Link::Log).err(), Some(Flaw::Separated(1)));
    }
}
