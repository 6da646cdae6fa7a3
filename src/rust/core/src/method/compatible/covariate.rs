//! A covariate's own model given the other covariates, and the draw from it and the evidence.

use std::borrow::Cow;

use super::Options;
use super::classes::Classifier;
use super::evidence::Evidence;
use super::numbers::Numbers;
use crate::Failure;
use crate::method::{Choice, Scratch};
use crate::numeric::random::Stream;
use crate::sampler::known::{Classes, Known};
use crate::sampler::visit::{Report, Visit};

#[derive(Clone)]
pub enum Covariate {
    Classes(Classifier),
    Numbers(Box<Numbers>),
}

impl Covariate {
    pub fn new(options: &Options, known: Known) -> Self {
        let numbers = |levels: &[_], prior| {
            Self::Numbers(Box::new(Numbers::new(options, known, levels.to_vec(), prior)))
        };
        let classes = |levels: &[_], ordered, augment, prior| {
            let classes = Classes::new(known);
            Self::Classes(Classifier::new(classes, levels.to_vec(), ordered, augment, prior))
        };
        match &*options.own {
            &Choice::Logit { ordered, augment, prior } => classes(&[], ordered, augment, prior),
            Choice::MultilevelClasses { levels, ordered, prior } => {
                classes(levels, *ordered, false, *prior)
            }
            Choice::Multilevel { levels, prior, .. } => numbers(levels, *prior),
            &Choice::Normal { prior, .. } => numbers(&[], prior),
            _ => numbers(&[], 1.0),
        }
    }

    pub fn is_measured(&self) -> bool {
        matches!(self, Self::Numbers(_))
    }

    /// Returns how many rows had no possible value, too.
    pub fn draw(
        &mut self,
        visit: &Visit,
        evidence: &Evidence,
        rng: &mut Stream,
        scratch: &mut Scratch,
        out: &mut [f64],
    ) -> Result<(Report, usize), Failure> {
        let (observed, unobserved) = &completed_rows(visit, self.is_measured());
        let visit = &Visit { observed, unobserved, ..*visit };
        match self {
            Self::Classes(classifier) => classifier.draw(visit, evidence, rng, scratch, out),
            Self::Numbers(numbers) => numbers.draw(visit, evidence, rng, scratch, out),
        }
    }
}

/// The observed rows and the gaps that hold a draw, and all the others.
fn completed_rows<'a>(visit: &Visit<'a>, measured: bool) -> (Cow<'a, [u32]>, Vec<u32>) {
    // A row that has just come inside the condition still holds the value for outside it.
    let stale = visit.step.condition.filter(|_| measured).map_or(f64::NAN, |x| x.otherwise);
    visit.rows_where(visit.unobserved, |row| {
        let value = visit.value(visit.step.target, row);
        !visit.is_observed(visit.step.target, row)
            && visit.applies(row)
            && value != stale
            && !value.is_nan()
    })
}
