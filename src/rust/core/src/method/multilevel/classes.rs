//! Classes from probit models with random effects.

use std::sync::Arc;

use super::utilities::Utilities;
use super::{Levels, Probit};
use crate::Failure;
use crate::method::{Chances, Method, Scratch};
use crate::numeric::gaussian::Between;
use crate::numeric::random::{Stream, by_weight};
use crate::sampler::known::Classes;
use crate::sampler::visit::{Report, Visit};

#[derive(Clone)]
pub struct Categorical {
    pub classes: Arc<Classes>,
    model: Model,
}

#[derive(Clone)]
enum Model {
    Ordered(Probit),
    Nominal(Utilities),
}

fn between(means: &[f64], low: f64, high: f64) -> impl Iterator<Item = f64> {
    means.iter().map(move |mean| Between::new(low - mean, high - mean).probability())
}

impl Categorical {
    pub fn new(classes: Classes, levels: Levels, ordered: bool, prior: f64) -> Self {
        let model = match ordered || classes.values.len() == 2 {
            true => Model::Ordered(Probit::new(levels, prior)),
            false => Model::Nominal(Utilities::new(levels, prior)),
        };
        Self { classes: Arc::new(classes), model }
    }

    /// From a draw of the model, where the observed rows are `seen` in these classes.
    pub fn chances(
        &mut self,
        visit: &Visit,
        seen: &[u32],
        rng: &mut Stream,
    ) -> Result<(Chances, Report), Failure> {
        let classes = self.classes.values.clone();
        let (mut drawn, cuts) = match &mut self.model {
            Model::Ordered(probit) => probit.fit(visit, (seen, classes.len()), rng)?,
            Model::Nominal(utilities) => {
                return utilities.chances(visit, (seen, classes.len()), rng);
            }
        };
        // An ordered outcome has cuts in place of an intercept.
        for estimates in drawn.report.estimates.iter_mut().filter(|_| classes.len() > 2) {
            estimates.estimate.remove(0);
            estimates.std_error.remove(0);
        }
        let chances = cuts.windows(2).map(|ends| between(&drawn.means, ends[0], ends[1]).collect());
        Ok((chances.collect(), Report { classes, ..drawn.report }))
    }
}

impl Method for Categorical {
    fn draw(
        &mut self,
        visit: &Visit,
        rng: &mut Stream,
        _: &mut Scratch,
        out: &mut [f64],
    ) -> Result<Report, Failure> {
        let seen: Vec<u32> = visit.observed.iter().map(|&row| self.classes.of(row)).collect();
        let (chances, report) = self.chances(visit, &seen, rng)?;
        for (i, (out, &row)) in out.iter_mut().zip(visit.recipients).enumerate() {
            let allowed = self.classes.within(visit.limits(row));
            let options = allowed.map(|k| (self.classes.values[k], chances[k][i].max(1e-300)));
            *out = by_weight(options, rng).ok_or(Failure::Fit)?;
        }
        Ok(report)
    }
}
