//! The EM algorithm, under the lightest prior that gives it an estimate.

use faer::Mat;

use super::information::Complete;
use super::prior::{Named, Prior};
use super::rows::Rows;
use super::{Conditionals, Parameters, Posterior};
use crate::Failure;
use crate::model::prior::thinness;

/// With less than this share of its variance unexplained, a column makes the covariance singular.
const SINGULAR: f64 = 1e-9;

pub struct Search<'a> {
    pub prior: Named,
    /// Whether to use the whole ridge, after a fit has failed.
    pub firm: bool,
    /// See [`Rows::has_blind_spot`].
    pub blind: bool,
    /// For the change in any parameter in one iteration.
    pub tolerance: f64,
    pub most: usize,
    pub go_on: &'a dyn Fn() -> Result<(), Failure>,
}

/// Why a ridge was added.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Trouble {
    /// There are few rows for the columns.
    Crowded,
    /// Two columns of `y` are hardly ever observed together.
    Apart(usize, usize),
    Blind,
    Singular,
}

#[derive(Clone)]
pub struct Estimate {
    pub mode: Parameters,
    pub prior: Prior,
    pub trouble: Option<Trouble>,
    pub iterations: usize,
    pub converged: bool,
    /// The expected cross-product.
    pub sums: Mat<f64>,
    /// The rate of convergence, which is the worst fraction of missing information.
    pub rate: f64,
    /// The last step, which lies in that fraction's direction.
    pub direction: Parameters,
}

impl Search<'_> {
    /// `compact` are rows that stand for all `rows`, if there are any.
    pub fn run(&self, rows: &mut Rows, compact: Option<&mut Rows>) -> Result<Estimate, Failure> {
        let (coverage, width, blind) = (rows.coverage(), rows.width(), self.blind);
        let (pairs, i, j) = least_covered(&coverage);
        let fewest = (0..coverage.nrows()).fold(f64::INFINITY, |x, j| x.min(coverage[(j, j)]));
        let crowding = if self.firm { 1.0 } else { thinness(width, fewest) };
        let asked = matches!(self.prior, Named::Ridge(rows) if rows > 0.0);
        let forced = self.firm || (fewest <= width as f64 && !asked);
        let thin = if forced || (self.prior == Named::Default && crowding > 0.05) {
            crowding
        } else {
            0.0
        };
        let apart = (pairs <= rows.given as f64 + 1.0 && i != j).then_some(Trouble::Apart(j, i));
        let unknown = apart.or(blind.then_some(Trouble::Blind));
        let foreseen = if thin > 0.0 { Some(Trouble::Crowded) } else { unknown };
        let rows = compact.unwrap_or(rows);
        let total: f64 = (0..rows.weights.len() as u32).map(|row| rows.count(row)).sum();
        // Where many rows bear out an exact relation, the least of ridges keeps to it.
        let slight = (crowding == 0.0).then_some(10.0 * SINGULAR * total);
        let first = f64::from(foreseen.is_some() && !asked);
        for least in [first].into_iter().chain(slight).chain([1.0, 10.0]).filter(|&x| x >= first) {
            let mut prior = Prior::new(rows, self.prior, thin, least, blind);
            match prior.fit_to(rows).and_then(|()| self.iterate(rows, prior)) {
                Err(Failure::Fit) => {}
                found => {
                    let mut found = found?;
                    found.trouble = foreseen.or((least > 0.0).then_some(Trouble::Singular));
                    if unknown.is_some() {
                        found.rate = found.rate.max(total / (total + found.prior.ridge));
                    }
                    return Ok(found);
                }
            }
        }
        Err(Failure::Fit)
    }

    fn iterate(&self, rows: &mut Rows, prior: Prior) -> Result<Estimate, Failure> {
        let mut mode = start(rows.given, rows.width() - rows.given);
        let mut given = Conditionals::new(&mode)?;
        let (mut before, mut iterations) = (mode.times(0.0), 0);
        loop {
            (self.go_on)()?;
            let sums = given.expect(rows);
            let next = Posterior::new(sums.clone(), &prior)?.mode();
            let (step, next_given) = (next.plus(-1.0, &mode), Conditionals::new(&next)?);
            let places = rows.given..rows.width();
            if places.clone().any(|j| next_given.sd(j).powi(2) < SINGULAR) {
                return Err(Failure::Fit);
            }
            // On the way to a singular covariance the steps are small too.
            let collapsing = places.clone().any(|j| next_given.sd(j) < 0.999 * given.sd(j));
            let converged = iterations > 0 && step.largest() < self.tolerance && !collapsing;
            (mode, given, iterations) = (next, next_given, iterations + 1);
            if converged || iterations >= self.most {
                let complete = Complete::new(&mode, &sums, &prior)?;
                let rate = complete.length(&step) / complete.length(&before).max(1e-300);
                let (rate, trouble, direction) = (rate.min(1.0), None, step);
                return Ok(Estimate {
                    mode,
                    prior,
                    trouble,
                    iterations,
                    converged,
                    sums,
                    rate,
                    direction,
                });
            }
            before = step;
        }
    }
}

/// Off the observed means and variances, so that the slowest direction has some way to go.
fn start(given: usize, q: usize) -> Parameters {
    let aside = |i: usize, j: usize| 0.2 * ((1 + 3 * i + 7 * j) as f64).sin() / given as f64;
    let covariance = Mat::from_fn(q, q, |i, j| if i == j { 1.2 } else { 0.0 });
    Parameters { coefficients: Mat::from_fn(given, q, aside), covariance }
}

fn least_covered(coverage: &Mat<f64>) -> (f64, usize, usize) {
    let pairs = (0..coverage.nrows()).flat_map(|i| (0..i).map(move |j| (coverage[(i, j)], i, j)));
    pairs.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default()
}
