//! Draws classes from a binary, proportional-odds or multinomial logit with drawn parameters.

use std::borrow::Cow;
use std::sync::Arc;

use rand::RngExt;
use rand::distr::Open01;

use super::mode::{Warm, random_weights};
use super::{Method, Scratch};
use crate::Failure;
use crate::model::augment::Augmented;
use crate::model::cumulative::Cumulative;
use crate::model::logit::{Data, Likelihood, Posterior, Tilt};
use crate::model::multinomial::Multinomial;
use crate::model::penalty::Prior;
use crate::numeric::random::Stream;
use crate::sampler::known::{Classes, Known};
use crate::sampler::plan::Effect;
use crate::sampler::visit::{Report, Visit};

/// The classes of the rows in a fit.
#[derive(Clone, Default)]
struct Tally {
    of_rows: Vec<u16>,
    counts: Vec<f64>,
    weights: Option<Vec<f32>>,
}

impl Tally {
    fn new(known: Known, classes: &Classes) -> Self {
        Self::of(known, classes, known.rows.iter().map(|&row| classes.of(row)))
    }

    fn of(known: Known, classes: &Classes, seen: impl Iterator<Item = u32>) -> Self {
        let of_rows: Vec<u16> = seen.map(|class| class as u16).collect();
        let (weights, mut counts) = (known.fit_weights(), vec![0.0; classes.values.len()]);
        for (i, &class) in of_rows.iter().enumerate() {
            counts[class as usize] += weights.as_ref().map_or(1.0, |all| f64::from(all[i]));
        }
        // A condition may leave a class without rows for a sweep.
        counts.iter_mut().for_each(|count| *count = count.max(1e-3));
        Self { of_rows, counts, weights }
    }
}

#[derive(Clone)]
pub struct Logit {
    shared: Arc<(Classes, Tally)>,
    model: &'static dyn Likelihood,
    augment: bool,
    prior: f64,
    warm: Warm,
}

impl Logit {
    pub fn new(known: Known, ordered: bool, augment: bool, prior: f64) -> Self {
        let classes = Classes::new(known);
        Self::with(Tally::new(known, &classes), classes, ordered, augment, prior)
    }

    /// For [`Self::draw_given`], which is told the rows' classes at each draw.
    pub fn of_classes(classes: Classes, ordered: bool, augment: bool, prior: f64) -> Self {
        Self::with(Tally::default(), classes, ordered, augment, prior)
    }

    /// Even for two classes.
    pub fn multinomial(known: Known, prior: f64) -> Self {
        Self { model: &Multinomial, ..Self::new(known, false, false, prior) }
    }

    fn with(tally: Tally, classes: Classes, ordered: bool, augment: bool, prior: f64) -> Self {
        let cumulative = ordered || classes.values.len() == 2;
        let model: &dyn Likelihood = if cumulative { &Cumulative } else { &Multinomial };
        Self { shared: Arc::new((classes, tally)), model, augment, prior, warm: Warm::default() }
    }

    pub fn classes(&self) -> &Classes {
        &self.shared.0
    }

    pub fn draw_parameters(
        &mut self,
        visit: &Visit,
        rng: &mut Stream,
        scratch: &mut Scratch,
    ) -> Result<(Vec<f64>, Report), Failure> {
        let shared = self.shared.clone();
        // A visit's rows are among those that were prepared, so as many rows are the same rows.
        let tally = match shared.1.of_rows.len() == visit.observed.len() {
            true => Cow::Borrowed(&shared.1),
            false => Cow::Owned(Tally::new(visit.known(), &shared.0)),
        };
        self.draw_for(visit, &tally, rng, scratch)
    }

    /// The same where the observed rows are `seen` in these classes, whatever the target holds.
    pub fn draw_given(
        &mut self,
        visit: &Visit,
        seen: &[u32],
        rng: &mut Stream,
        scratch: &mut Scratch,
    ) -> Result<(Vec<f64>, Report), Failure> {
        let tally = Tally::of(visit.known(), self.classes(), seen.iter().copied());
        self.draw_for(visit, &tally, rng, scratch)
    }

    pub fn chances(&self, visit: &Visit, parameters: &[f64]) -> Result<Vec<Vec<f32>>, Failure> {
        self.model.probabilities(&visit.gaps(), parameters)
    }

    fn draw_for(
        &mut self,
        visit: &Visit,
        tally: &Tally,
        rng: &mut Stream,
        scratch: &mut Scratch,
    ) -> Result<(Vec<f64>, Report), Failure> {
        let (sample, classes, weights) = (visit.sample(), &tally.of_rows, tally.weights.as_deref());
        let data = Data { sample: &sample, classes, counts: &tally.counts, weights };
        let augmented = self.augment.then(|| Augmented::new(&data)).transpose()?;
        let data = augmented.as_ref().map_or(data, Augmented::data);
        let (at, report) = self.draw_mode(visit, &data, rng, &mut scratch.rows)?;
        let classes =
            report.estimates.as_ref().map_or(Vec::new(), |_| self.classes().values.clone());
        Ok((at, Report { classes, ..report }))
    }

    fn draw_mode(
        &mut self,
        visit: &Visit,
        data: &Data,
        rng: &mut Stream,
        weights: &mut Vec<f32>,
    ) -> Result<(Vec<f64>, Report), Failure> {
        let (model, predictors) = (self.model, visit.prior(self.prior));
        let own_weights = || (0..data.sample.len()).map(|row| data.weight(row));
        self.warm
            .move_to(visit.predictors, || (model.start(data), model.outcomes(data.counts).len()));
        let (mut prior, mut estimates) = (Prior::for_logit(model, data, &predictors)?, None);
        if let Some(contrasts) = visit.contrasts() {
            let weights: &Vec<f32> = &own_weights().collect();
            let plain = Posterior { model, data, prior: &prior, weights };
            estimates = self.warm.estimates(&plain, |at| plain.estimates(at, contrasts))?;
        }
        prior.perturb(rng)?;
        random_weights(own_weights(), rng, weights);
        let posterior = Posterior { model, data, prior: &prior, weights };
        let (at, value) = self.warm.draw(&posterior, visit.starting)?;
        let unexplained = posterior.loss_within(value, &at) / data.null_loss();
        Ok((at, Report { estimates, ..Report::new(unexplained, prior.thinness) }))
    }

    fn tilt(&self, visit: &Visit) -> Option<Tilt> {
        let Effect::Linear(named) = &visit.step.delta.as_ref()?.effect else { return None };
        let tilted = |(k, class)| if named.is_empty() { k > 0 } else { named.contains(class) };
        let classes: Vec<bool> = self.classes().values.iter().enumerate().map(tilted).collect();
        let by = visit.recipients.iter().map(|&row| visit.delta(row).unwrap_or(0.0)).collect();
        (classes.contains(&true) && classes.contains(&false)).then_some(Tilt { by, classes })
    }
}

impl Method for Logit {
    fn draw(
        &mut self,
        visit: &Visit,
        rng: &mut Stream,
        scratch: &mut Scratch,
        out: &mut [f64],
    ) -> Result<Report, Failure> {
        let (parameters, report) = self.draw_parameters(visit, rng, scratch)?;
        let allowed =
            || visit.recipients.iter().map(|&row| self.classes().within(visit.limits(row)));
        let allowed: Option<Vec<_>> = visit.bounded.then(|| allowed().collect());
        out.iter_mut().for_each(|u| *u = rng.sample(Open01));
        self.model.choose(
            &visit.gaps(),
            &parameters,
            allowed.as_deref(),
            self.tilt(visit).as_ref(),
            out,
        )?;
        out.iter_mut().for_each(|class| *class = self.classes().values[*class as usize]);
        Ok(report)
    }
}
