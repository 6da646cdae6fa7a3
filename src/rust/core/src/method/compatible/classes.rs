//! Draws a covariate by weighing each of its classes.

use super::evidence::Evidence;
use crate::Failure;
use crate::method::logit::Logit;
use crate::method::multilevel::{Categorical, Levels};
use crate::method::{Chances, Scratch};
use crate::numeric::choose::choose;
use crate::numeric::elementary::{larger, ln};
use crate::numeric::random::Stream;
use crate::numeric::vectorised;
use crate::sampler::known::Classes;
use crate::sampler::visit::{Report, Visit};

#[derive(Clone)]
pub enum Classifier {
    Logit(Logit),
    Probit(Categorical),
}

impl Classifier {
    pub fn new(classes: Classes, levels: Levels, ordered: bool, augment: bool, prior: f64) -> Self {
        match levels.is_empty() {
            true => Self::Logit(Logit::of_classes(classes, ordered, augment, prior)),
            false => Self::Probit(Categorical::new(classes, levels, ordered, prior)),
        }
    }

    fn classes(&self) -> &Classes {
        match self {
            Self::Logit(logit) => logit.classes(),
            Self::Probit(probit) => &probit.classes,
        }
    }

    /// From a draw of the model, where the observed rows are `seen` in these classes.
    pub fn chances(
        &mut self,
        visit: &Visit,
        seen: &[u32],
        rng: &mut Stream,
        scratch: &mut Scratch,
    ) -> Result<(Chances, Report), Failure> {
        match self {
            Self::Probit(probit) => probit.chances(visit, seen, rng),
            Self::Logit(logit) => {
                let (at, report) = logit.draw_given(visit, seen, rng, scratch)?;
                let widen = |own: Vec<f32>| own.into_iter().map(f64::from).collect();
                Ok((logit.chances(visit, &at)?.into_iter().map(widen).collect(), report))
            }
        }
    }

    /// Fills `out`, and returns how many rows had no possible value, too.
    pub fn draw(
        &mut self,
        visit: &Visit,
        evidence: &Evidence,
        rng: &mut Stream,
        scratch: &mut Scratch,
        out: &mut [f64],
    ) -> Result<(Report, usize), Failure> {
        let class = |&row: &u32| self.classes().find(visit.value(visit.step.target, row));
        let seen: Vec<u32> = visit.observed.iter().map(class).collect();
        let (chances, report) = self.chances(visit, &seen, rng, scratch)?;
        let (classes, mut stuck) = (&self.classes().values, 0);
        let all: Vec<usize> = (0..out.len()).collect();
        for places in all.chunks(evidence.batch(classes.len())) {
            let (values, mut logs) = candidates(visit, classes, &chances, places);
            evidence.add(places, &values, &mut logs, rng)?;
            for (&k, chosen) in places.iter().zip(choose(&logs, places.len(), rng)) {
                stuck += usize::from(chosen.is_none());
                let any = || classes.iter().position(|&x| visit.allows(visit.recipients[k], x));
                out[k] = classes[chosen.or_else(any).unwrap_or(0)];
            }
        }
        Ok((report, stuck))
    }
}

/// Each class for the recipients at some neighbouring `places`, and its log chance.
fn candidates(
    visit: &Visit,
    classes: &[f64],
    chances: &Chances,
    places: &[usize],
) -> (Vec<f64>, Vec<f64>) {
    let (mut values, mut logs) = (Vec::new(), Vec::new());
    for (&value, chances) in classes.iter().zip(chances) {
        values.resize(values.len() + places.len(), value);
        logs.extend_from_slice(&chances[places[0]..][..places.len()]);
    }
    vectorised(
        #[inline(always)]
        || logs.iter_mut().for_each(|chance| *chance = ln(larger(*chance, 1e-300))),
    );
    if visit.bounded {
        for ((log, &value), &k) in logs.iter_mut().zip(&values).zip(places.iter().cycle()) {
            *log = if visit.allows(visit.recipients[k], value) { *log } else { f64::NEG_INFINITY };
        }
    }
    (values, logs)
}
