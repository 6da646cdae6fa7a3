//! Draws from models with random effects: numbers by normal draws or by matching, and classes from
//! latent normal variables.

mod classes;
mod layout;
mod measured;
mod probit;
mod utilities;

use crate::sampler::visit::{Report, Visit};
pub(super) use classes::Categorical;
pub(super) use measured::Measured;
pub(super) use probit::Probit;

/// From the innermost: the number of the clusters, and the features with random coefficients.
pub type Levels = Vec<(usize, Vec<usize>)>;

/// A drawn linear predictor as it is for some rows, in residual SDs.
pub struct Drawn {
    pub means: Vec<f64>,
    pub coefficients: Vec<f64>,
    /// The features with random slopes, and what each row's clusters add to their coefficients.
    pub slopes: Vec<(usize, Vec<f64>)>,
    /// For each level, its intercept's precision, and each row's slope of the negative log density.
    pub intercepts: Vec<(f64, Vec<f64>)>,
    pub sigma: f64,
    pub report: Report,
}

impl Drawn {
    /// Keeps the first `count` rows.
    pub fn truncate(&mut self, count: usize) {
        self.means.truncate(count);
        self.slopes.iter_mut().for_each(|slopes| slopes.1.truncate(count));
        self.intercepts.iter_mut().for_each(|intercepts| intercepts.1.truncate(count));
    }
}

/// A sampler's state, which lasts for as long as its predictors do.
#[derive(Clone)]
struct Kept<T> {
    predictors: Vec<usize>,
    state: T,
    burnt_in: bool,
}

impl<T> Kept<T> {
    /// The state to go on from, and how many iterations this visit takes.
    fn resume<'a>(
        kept: &'a mut Option<Self>,
        visit: &Visit,
        start: impl FnOnce() -> T,
    ) -> (&'a mut T, usize) {
        kept.take_if(|kept| kept.predictors != visit.predictors);
        let predictors = visit.predictors.to_vec();
        let kept = kept.get_or_insert_with(|| Self { predictors, state: start(), burnt_in: false });
        let iterations = match (visit.starting, kept.burnt_in) {
            (true, _) => 8,
            (false, false) => 50,
            (false, true) => 4,
        };
        kept.burnt_in = !visit.starting;
        (&mut kept.state, iterations)
    }
}
