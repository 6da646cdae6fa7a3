//! One chain: a sequential starting fill, then sweeps over every step.

use std::sync::atomic::Ordering;

use rand::RngExt;

use super::assignment::{Assignment, adjust, check_bounds};
use super::contrasts::{Contrasts, Term};
use super::design::Design;
use super::events::{Cause, Events};
use super::formulas::Formulas;
use super::monitor::Monitor;
use super::plan::{Formula, Plan};
use super::restrict::settle;
use super::run::{Caller, Request, Task};
use super::schedule::Scheduled;
use super::table::Table;
use super::visit::{Report, Visit};
use crate::Failure;
use crate::method::joint::Trace;
use crate::method::{Method, Scratch};
use crate::model::Estimates;
use crate::numeric::random::{Stream, stream};
use crate::numeric::{mean_and_variance, sum_of};

const SWEEPS_BETWEEN_REFRESHES: usize = 25;
/// With less of its variance unexplained than this, a column hardly moves from sweep to sweep.
const PINNED: f64 = 0.15;

/// A finished chain.
#[derive(Debug, Default)]
pub struct Imputation {
    pub chain: usize,
    /// For each step, the values of its target's gaps.
    pub values: Vec<Vec<f64>>,
    /// The mean and the variance of the draws, for each step within each sweep.
    pub trace: Vec<(f64, f64)>,
    /// The monitor's statistics within each sweep.
    pub watched: Vec<f64>,
    pub events: Events,
    pub models: Vec<KeptModel>,
    /// For each visit to a joint model: its step, its terms if models are kept, and its trace.
    pub joint: Vec<(usize, Vec<Term>, Trace)>,
}

#[derive(Debug)]
pub struct KeptModel {
    pub sweep: usize,
    pub step: usize,
    pub terms: Vec<Term>,
    pub estimates: Estimates,
    pub classes: Vec<f64>,
}

/// What all chains read.
#[derive(Clone, Copy)]
pub struct Shared<'a> {
    pub design: &'a Design,
    pub schedule: &'a [Scheduled],
    pub monitor: &'a Monitor,
    pub caller: &'a Caller,
}

/// What one chain hands on to the next, to save allocating it.
pub type Memory<'a> = (Table<'a>, Scratch);

pub struct Chain<'a> {
    plan: &'a Plan,
    schedule: &'a [Scheduled],
    monitor: &'a Monitor,
    caller: &'a Caller,
    table: Table<'a>,
    scratch: Scratch,
    methods: Vec<Box<dyn Method>>,
    predictors: Vec<&'a [usize]>,
    formulas: Formulas<'a>,
    /// The last draw, for all the target's gaps, and the mean and variance of its recipients.
    values: Vec<f64>,
    summary: (f64, f64),
    /// Each step's last [`Report::strength`].
    strengths: Vec<f64>,
    sweep: usize,
    next_sweep: usize,
    step: usize,
    pub result: Imputation,
}

impl<'a> Chain<'a> {
    pub fn new(chain: usize, shared: Shared<'a>, memory: Option<Memory<'a>>) -> Self {
        let (Shared { design, schedule, monitor, caller }, plan) = (shared, &shared.design.plan);
        let (mut table, scratch) =
            memory.unwrap_or_else(|| (Table::new(design, &caller.stop), Scratch::default()));
        table.reset();
        for (step, start) in plan.steps.iter().zip(plan.starts.get(chain).into_iter().flatten()) {
            table.fill(step.target, &mut start.clone());
        }
        Self {
            plan,
            schedule,
            monitor,
            caller,
            table,
            scratch,
            methods: schedule.iter().map(|step| step.method.fork()).collect(),
            predictors: schedule.iter().map(|step| &step.first_predictors[..]).collect(),
            formulas: Formulas::new(plan),
            values: Vec::new(),
            summary: (f64::NAN, f64::NAN),
            strengths: vec![f64::NAN; schedule.len()],
            sweep: 0,
            next_sweep: plan.first_sweep(),
            step: 0,
            result: Imputation { chain, ..Imputation::default() },
        }
    }

    /// Goes on to the end of the `last` sweep.
    pub fn advance(&mut self, last: usize) -> Result<(), Failure> {
        let plan = self.plan;
        for sweep in self.next_sweep..=last {
            if sweep == plan.swept + 1 {
                self.predictors = plan.steps.iter().map(|step| &step.predictors[..]).collect();
            } else if sweep > 0 && sweep % SWEEPS_BETWEEN_REFRESHES == 0 {
                self.table.refresh()?;
            }
            let traced = self.result.trace.len();
            for step in 0..plan.steps.len() {
                (self.sweep, self.step) = (sweep, step);
                self.take_step()?;
                self.caller.progress.done.fetch_add(1, Ordering::Relaxed);
            }
            if sweep > 0 {
                self.result.watched.extend(self.monitor.read(
                    &self.result.trace[traced..],
                    &self.strengths,
                    &self.table,
                ));
            }
            self.next_sweep = sweep + 1;
        }
        Ok(())
    }

    pub fn swept(&self) -> usize {
        self.next_sweep.saturating_sub(1)
    }

    pub fn finish(mut self) -> Result<(Imputation, Memory<'a>), Failure> {
        self.step = self.plan.steps.len();
        self.compute(|formula| formula.kept)?;
        for (column, spread) in self.table.design.spreads.iter().enumerate() {
            if let Some(spread) = spread.filter(|spread| spread.outliers > 0) {
                self.result.events.note(column, Cause::Outliers, spread.outliers as f64);
            }
        }
        let take = |target: usize| std::mem::take(&mut self.table.drawn[target]);
        self.result.values = self.plan.steps.iter().map(|step| step.target).map(take).collect();
        Ok((self.result, (self.table, self.scratch)))
    }

    fn starting(&self) -> bool {
        self.sweep == 0 && self.plan.sweeps > 0
    }

    fn take_step(&mut self) -> Result<(), Failure> {
        self.caller.go_on()?;
        self.compute_needed()?;
        let mut drawn = self.draw_somehow(self.predictors[self.step])?;
        if self.sweep == self.plan.swept + 1 {
            drawn = self.unpin(drawn)?;
        }
        let (target, (report, terms)) = (self.plan.steps[self.step].target, drawn);
        self.strengths[self.step] = report.strength;
        if !self.starting() {
            self.result.trace.push(self.summary);
            for (cause, size) in report.notes {
                self.result.events.note(target, cause, size);
            }
            if let Some(trace) = report.trace {
                self.result.joint.push((self.step, terms, trace));
            } else if let Some(estimates) = report.estimates {
                let (sweep, step, classes) = (self.sweep.max(1), self.step, report.classes);
                self.result.models.push(KeptModel { sweep, step, terms, estimates, classes });
            }
        }
        self.table.fill(target, &mut self.values);
        self.formulas.outdate(target);
        Ok(())
    }

    /// A column and its copy, or an item and its total, that are missing together would each
    /// be drawn to match the other's last draw, and never move. The later one tells nothing
    /// about those rows, so the earlier is drawn without it from here on.
    fn unpin(&mut self, drawn: Drawn) -> Result<Drawn, Failure> {
        let (pinned, step) = (drawn.0.unexplained, &self.schedule[self.step]);
        if pinned > PINNED || self.predictors[self.step].len() == step.informative.len() {
            return Ok(drawn);
        }
        let freed = self.draw_somehow(&step.informative)?;
        if freed.0.unexplained < (2.0 * pinned).max(1e-9) {
            return self.draw_somehow(self.predictors[self.step]);
        }
        // The total is now out of step until its own turn, so all its items must do without it.
        for (index, other) in self.schedule.iter().enumerate() {
            if other.shadows.iter().any(|feature| step.shadows.contains(feature)) {
                self.predictors[index] = &other.informative;
                self.result.events.note(self.plan.steps[index].target, Cause::Unpinned, 1.0);
            }
        }
        Ok(freed)
    }

    /// Steps down to a firmer prior, and then to no predictors, so one fit never costs the run.
    fn draw_somehow(&mut self, predictors: &[usize]) -> Result<Drawn, Failure> {
        let attempts = [
            (predictors, None),
            (predictors, Some(Cause::Firmed)),
            (&[0][..], Some(Cause::Simplified)),
        ];
        for (predictors, cause) in attempts {
            match self.draw(predictors, cause.is_some()) {
                Err(Failure::Fit) => {
                    self.methods[self.step] = self.schedule[self.step].method.fork()
                }
                Err(failure) => return Err(failure),
                Ok((report, terms)) => {
                    let notes = cause.map_or(report.notes, |cause| vec![(cause, 1.0)]);
                    return Ok((Report { notes, ..report }, terms));
                }
            }
        }
        Err(Failure::Fit)
    }

    fn draw(&mut self, predictors: &[usize], firm: bool) -> Result<Drawn, Failure> {
        let (step, scheduled) = (&self.plan.steps[self.step], &self.schedule[self.step]);
        let keep = self.plan.keep_models && !self.starting();
        let contrasts = keep.then(|| Contrasts::new(self.table.design, predictors));
        let mut rng = self.stream(self.step);
        let whole = Visit {
            table: &self.table,
            caller: self.caller,
            place: (self.result.chain, self.step),
            step,
            observed: &scheduled.observed,
            unobserved: &scheduled.unobserved,
            gap_shares: &scheduled.gap_shares,
            recipients: &self.plan.columns[step.target].gaps,
            predictors,
            outcome: step.outcome,
            bounded: step.lower.or(step.upper).is_some(),
            shifted: step.delta.is_some(),
            logged: None,
            starting: self.starting(),
            sweep: self.sweep,
            firm,
            contrasts: contrasts.as_ref(),
        };
        let assignment = Assignment::new(&whole);
        let (visit, values) = (assignment.narrow(&whole), &mut self.values);
        values.resize(visit.recipients.len(), 0.0);
        let mut report = Report::default();
        if !values.is_empty() || step.method.is_joint() {
            check_bounds(&visit, None)?;
            report = self.methods[self.step].draw(&visit, &mut rng, &mut self.scratch, values)?;
        }
        // Zero times anything but a finite number is NaN.
        if sum_of(values, |value| value * 0.0).is_nan() {
            return Err(Failure::Fit);
        }
        check_bounds(&visit, Some(values))?;
        let visit = adjust(&visit, values);
        if let Some(restriction) = &step.restriction {
            let failed = settle(&visit, restriction, &assignment.restricted, values, &mut rng)?;
            report.notes.extend((failed > 0).then_some((Cause::Unsatisfied, failed as f64)));
        }
        self.summary = mean_and_variance(values);
        assignment.spread_out(&whole, values);
        Ok((report, contrasts.as_ref().map_or(Vec::new(), |contrasts| contrasts.terms.clone())))
    }

    fn stream(&self, key: usize) -> Stream {
        stream(self.plan.seed, self.plan.chains[self.result.chain], self.sweep, key)
    }

    /// Computes what the current step reads, as predictors or as controls.
    fn compute_needed(&mut self) -> Result<(), Failure> {
        let (design, predictors) = (self.table.design, self.predictors[self.step]);
        let controls = match self.sweep {
            0 => self.schedule[self.step].first_controls.clone(),
            _ => self.plan.steps[self.step].controls().collect(),
        };
        let read = |output: &usize| {
            let mut features = design.features_of[*output].iter();
            controls.contains(output) || features.any(|f| predictors.binary_search(f).is_ok())
        };
        self.compute(|formula| formula.outputs.iter().any(read))
    }

    fn compute(&mut self, wanted: impl Fn(&Formula) -> bool) -> Result<(), Failure> {
        let (plan, caller, chain) = (self.plan, self.caller, self.result.chain);
        let (sweep, step) = (self.sweep, self.step);
        self.formulas.update(wanted, &mut self.table, |index, inputs| {
            // Formulas take the stream numbers after the steps' own.
            let key = (index + 1) * (plan.steps.len() + 1) + step;
            let seed = stream(plan.seed, plan.chains[chain], sweep, key).random_range(0..i32::MAX);
            caller.ask(Request {
                chain,
                task: Task::Compute,
                index,
                seed,
                inputs,
                details: Vec::new(),
            })
        })
    }
}

/// A method's report, and the terms that its estimates belong to.
type Drawn = (Report, Vec<Term>);
