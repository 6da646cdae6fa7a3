//! One step's view of its chain: all that a method may read, and where it reports.

use std::borrow::Cow;

use faer::Mat;
use rand::RngExt;

use super::clusters::Clusters;
use super::contrasts::Contrasts;
use super::events::Cause;
use super::known::{Known, complement};
use super::plan::{Column, Effect, Reading, Step};
use super::run::{Caller, Reply, Request, Task};
use super::table::Table;
use crate::Failure;
use crate::method::joint::Trace;
use crate::model::Estimates;
use crate::model::linear::Moments;
use crate::model::prior::Predictors;
use crate::model::sample::Sample;
use crate::numeric::lower;
use crate::numeric::random::{Stream, stream};
use crate::numeric::spread::Spread;

#[derive(Clone, Copy)]
pub struct Visit<'a> {
    pub(crate) table: &'a Table<'a>,
    pub(crate) caller: &'a Caller,
    /// The numbers of the chain and of the step.
    pub(crate) place: (usize, usize),
    pub step: &'a Step,
    /// The rows that the model is fitted to, and all the others.
    pub observed: &'a [u32],
    pub unobserved: &'a [u32],
    /// For each column, the share of the step's fitted rows in which it is a gap.
    pub(crate) gap_shares: &'a [f32],
    /// The rows to draw for. One may be there several times.
    pub recipients: &'a [u32],
    /// Features, ascending, from the intercept.
    pub predictors: &'a [usize],
    /// The feature that a linear fit regresses.
    pub outcome: Option<usize>,
    /// Whether the draws must keep to [`Self::limits`].
    pub bounded: bool,
    /// Whether a delta will shift or scale the draws, so that their limits must allow for it.
    pub shifted: bool,
    /// Present if the target is the logarithm of what the bounds are for: its highest value in a
    /// row that has no upper bound, and no higher lower one.
    pub logged: Option<f64>,
    /// Whether these draws only start the chain, so that a rough fit will do.
    pub starting: bool,
    /// After sweep zero, every gap has a value.
    pub sweep: usize,
    /// Whether a fit has already failed.
    pub firm: bool,
    pub(crate) contrasts: Option<&'a Contrasts>,
}

/// What a method tells of its fit.
pub struct Report {
    /// The share of the target's variance or deviance that the predictors leave.
    pub unexplained: f64,
    /// How much the analysis model explains, if the method fits it.
    pub strength: f64,
    pub notes: Vec<(Cause, f64)>,
    /// Present if [`Visit::contrasts`] is and the method has coefficients.
    pub estimates: Option<Estimates>,
    /// The classes that the estimates are for.
    pub classes: Vec<f64>,
    pub trace: Option<Trace>,
}

impl Report {
    pub fn new(unexplained: f64, thinness: f64) -> Self {
        let mut notes = Vec::new();
        if thinness > 0.05 {
            notes.push((Cause::Thin, thinness));
        } else if unexplained < 0.01 {
            notes.push((Cause::Determined, 1.0 - unexplained));
        }
        Self {
            unexplained,
            strength: f64::NAN,
            notes,
            estimates: None,
            classes: Vec::new(),
            trace: None,
        }
    }
}

impl Default for Report {
    fn default() -> Self {
        Self::new(1.0, 0.0)
    }
}

/// The target and its rows.
impl<'a> Visit<'a> {
    pub fn target(&self) -> &'a Column {
        &self.table.design.plan.columns[self.step.target]
    }

    pub fn clusters(&self, number: usize) -> &'a Clusters {
        &self.table.design.plan.clusters[number]
    }

    pub fn known(&self) -> Known<'a> {
        let weights = self.table.design.plan.weights.as_deref();
        Known { column: self.target(), rows: self.observed, weights }
    }

    /// A cell's current value, observed or drawn; NaN if it has none.
    #[inline(always)]
    pub fn value(&self, column: usize, row: u32) -> f64 {
        self.table.value(column, row)
    }

    pub fn values(&self, column: usize, rows: &[u32]) -> Vec<f64> {
        rows.iter().map(|&row| self.value(column, row)).collect()
    }

    pub fn is_observed(&self, column: usize, row: u32) -> bool {
        !self.table.design.plan.columns[column].values[row as usize].is_nan()
    }

    /// Whether the step's condition holds in a row.
    #[inline(always)]
    pub fn applies(&self, row: u32) -> bool {
        self.step.condition.is_none_or(|condition| self.value(condition.column, row) == 1.0)
    }

    /// The rows with a weight that pass a `test`, and all the others. Only `doubtful` rows can fail.
    pub fn rows_where(
        &self,
        doubtful: &[u32],
        test: impl Fn(u32) -> bool,
    ) -> (Cow<'a, [u32]>, Vec<u32>) {
        let design = self.table.design;
        let failed = doubtful.iter().copied().filter(|&row| !test(row));
        let mut others: Vec<u32> = failed.chain(design.idle_rows.iter().copied()).collect();
        others.sort();
        others.dedup();
        match others.is_empty() {
            true => (design.all_rows[..].into(), others),
            false => (complement(&others, design.plan.rows).into(), others),
        }
    }

    /// The rows in which any of some columns is not observed.
    pub fn unobserved_in(&self, columns: &[usize]) -> Vec<u32> {
        let lacks = |&row: &u32| columns.iter().any(|&column| !self.is_observed(column, row));
        self.table.design.all_rows.iter().copied().filter(lacks).collect()
    }

    /// Whether a row has a value, observed or drawn, in each of some columns.
    pub fn has_all(&self, columns: &[usize], row: u32) -> bool {
        columns.iter().all(|&column| !self.value(column, row).is_nan())
    }

    /// For each row, whether any of some features rests on a gap.
    pub fn rests_on_gaps(&self, features: &[usize]) -> Vec<bool> {
        let plan = &self.table.design.plan;
        let mut marks = vec![false; plan.rows];
        for column in features.iter().flat_map(|&feature| plan.columns_of(feature)) {
            plan.columns[column].gaps.iter().for_each(|&row| marks[row as usize] = true);
        }
        marks
    }

    /// A column's gaps that are not frozen, and in which the step's condition holds.
    pub fn gaps_to_fill(&self, column: usize) -> impl Iterator<Item = u32> {
        let plan = &self.table.design.plan;
        let gaps = plan.columns[column].gaps.iter().copied();
        gaps.filter(|&row| row >= plan.frozen && self.applies(row))
    }

    #[inline(always)]
    pub fn limits(&self, row: u32) -> (f64, f64) {
        let bound = |column: Option<usize>| column.map_or(f64::NAN, |k| self.value(k, row));
        let (low, high) = (bound(self.step.lower), bound(self.step.upper));
        let (low, high) = (low.max(f64::NEG_INFINITY), high.min(f64::INFINITY));
        let (low, high) = match self.shifted && !self.is_observed(self.step.target, row) {
            true => {
                let (scale, shift) = self.adjustment(row);
                ((low - shift) / scale, (high - shift) / scale)
            }
            false => (low, high),
        };
        let Some(ceiling) = self.logged else {
            return (low, high);
        };
        // A donor at a bound must stay eligible, however its logarithm was rounded.
        let (low, high) = (low.max(0.0).ln() - 1e-12, high.max(0.0).ln() + 1e-12);
        (low, if high == f64::INFINITY && low < ceiling { ceiling } else { high })
    }

    /// A row's delta, once the starting fill has reached all that it is computed from.
    pub fn delta(&self, row: u32) -> Option<f64> {
        self.step.delta.as_ref().map(|delta| self.value(delta.column, row)).filter(|x| !x.is_nan())
    }

    /// What a row's drawn value is multiplied by, and what is then added.
    pub fn adjustment(&self, row: u32) -> (f64, f64) {
        match (self.step.delta.as_ref().map(|delta| &delta.effect), self.delta(row)) {
            (Some(Effect::Shift), Some(delta)) => (1.0, delta),
            (Some(Effect::Scale), Some(delta)) => (delta, 0.0),
            _ => (1.0, 0.0),
        }
    }

    #[inline(always)]
    pub fn allows(&self, row: u32, value: f64) -> bool {
        !self.bounded || (self.limits(row).0..=self.limits(row).1).contains(&value)
    }

    /// A row's sampling weight, from zero to one.
    #[inline(always)]
    pub fn weight(&self, row: u32) -> f64 {
        self.table.design.plan.weights.as_ref().map_or(1.0, |weights| weights[row as usize])
    }

    /// A donor's weight, or zero if its value is outside the recipient's limits.
    pub fn chance(&self, recipient: u32, donor: u32) -> f64 {
        self.weight(donor) * f64::from(self.allows(recipient, self.target().values[donor as usize]))
    }

    /// Fails once the run is cancelled. Long loops over rows call this.
    pub fn go_on(&self) -> Result<(), Failure> {
        self.caller.go_on()
    }

    /// Has the caller do a task for this step, from the current values of the `inputs`.
    pub fn ask(
        &self,
        task: Task,
        inputs: &[usize],
        details: Vec<Vec<f64>>,
        rng: &mut Stream,
    ) -> Result<Reply, Failure> {
        let ((chain, index), seed) = (self.place, rng.random_range(0..i32::MAX));
        let inputs = self.table.current(inputs);
        self.caller.ask(Request { chain, task, index, seed, inputs, details })
    }
}

/// What a model of several columns needs.
impl<'a> Visit<'a> {
    pub fn step_of(&self, column: usize) -> Option<&'a Step> {
        self.table.design.plan.steps.iter().find(|step| step.target == column)
    }

    /// A column's observed values, with NaN for any that its model must not learn from.
    pub fn usable_values(&self, column: usize) -> Vec<f64> {
        let mut values = self.table.design.plan.columns[column].values.clone();
        let unfitted = self.step_of(column).into_iter().flat_map(|step| &step.unfitted);
        unfitted.for_each(|&row| values[row as usize] = f64::NAN);
        values
    }

    /// A step's limits in a row, as far as they depend on nothing imputed.
    pub fn known_limits(&self, step: &Step, row: u32) -> (f64, f64) {
        let columns = &self.table.design.plan.columns;
        let bound = |k: Option<usize>| k.map_or(f64::NAN, |k| columns[k].values[row as usize]);
        (bound(step.lower).max(f64::NEG_INFINITY), bound(step.upper).min(f64::INFINITY))
    }

    /// Whether the predictors and the condition are the same in every chain and sweep.
    pub fn is_settled(&self) -> bool {
        let plan = &self.table.design.plan;
        let read = self.predictors.iter().flat_map(|&feature| plan.columns_of(feature));
        read.chain(self.step.condition.map(|x| x.column)).all(|x| plan.columns[x].gaps.is_empty())
    }

    /// For work that all chains share.
    pub fn shared_stream(&self) -> Stream {
        stream(self.table.design.plan.seed, usize::MAX, 0, self.place.1)
    }

    pub fn is_first_chain(&self) -> bool {
        self.table.design.plan.chains[self.place.0] == 0
    }
}

/// The predictors.
impl Visit<'_> {
    /// The observed rows' predictors.
    pub fn sample(&self) -> Sample<'_> {
        self.table.sample(self.observed, self.predictors)
    }

    /// The recipients' predictors.
    pub fn gaps(&self) -> Sample<'_> {
        self.table.sample(self.recipients, self.predictors)
    }

    pub fn everyone(&self) -> Sample<'_> {
        self.table.sample(&self.table.design.all_rows, self.predictors)
    }

    /// All of a row's features.
    pub fn row(&self, row: u32) -> &[f32] {
        self.table.matrix.row(row)
    }

    pub fn is_indicator(&self, feature: usize) -> bool {
        let plan = &self.table.design.plan;
        let mut readings = plan.features[feature].iter().map(|&atom| plan.atoms[atom].reading);
        plan.averages[feature].is_none()
            && readings.all(|reading| matches!(reading, Reading::Level(_) | Reading::Absent))
    }

    /// How much of the fitted rows' predictions rests on observed values: each predictor's share
    /// of rows without a gap, weighted by the variance of its term.
    pub fn observed_share(&self, coefficients: &[f64]) -> f64 {
        let (mut drawn, mut all) = (0.0, f64::MIN_POSITIVE);
        for (&feature, b) in self.predictors.iter().zip(coefficients).skip(1) {
            let columns = self.table.design.plan.columns_of(feature);
            let gaps = columns.map(|column| self.gap_shares[column]).fold(0.0, f32::max);
            let variance = b * b * self.table.covariance_of(feature, feature).max(0.0);
            (drawn, all) = (drawn + variance * f64::from(gaps), all + variance);
        }
        1.0 - drawn / all
    }

    /// The features that read a column and no other.
    pub fn own_features(&self, column: usize) -> impl Iterator<Item = usize> {
        let design = self.table.design;
        design.features_of[column].iter().copied().filter(|&f| design.plan.only_atom(f).is_some())
    }

    /// The scale on which [`Self::moments`] has the target.
    pub fn spread(&self) -> Result<Spread, Failure> {
        self.table.design.spreads[self.step.target].ok_or(Failure::Fit)
    }

    /// The combinations of coefficients to report, where the run keeps its models.
    pub fn contrasts(&self) -> Option<&Mat<f64>> {
        self.contrasts.map(|contrasts| &contrasts.matrix)
    }

    /// The estimates of a standardised target's coefficients in its own units, if they are wanted.
    pub fn restored(
        &self,
        estimates: impl FnOnce(&Mat<f64>) -> Option<Estimates>,
    ) -> Result<Option<Estimates>, Failure> {
        let Some(mut estimates) = self.contrasts().and_then(estimates) else { return Ok(None) };
        estimates.restore(self.spread()?, estimates.estimate.len());
        Ok(Some(estimates))
    }

    pub fn prior(&self, strength: f64) -> Predictors {
        let is_measured = |&place: &usize| self.table.design.measured[self.predictors[place]];
        let measured: Vec<usize> = (0..self.predictors.len()).filter(is_measured).collect();
        let features: Vec<usize> = measured.iter().map(|&place| self.predictors[place]).collect();
        let variances = self
            .predictors
            .iter()
            .map(|&feature| self.table.covariance_of(feature, feature))
            .collect();
        Predictors {
            measured,
            variances,
            covariance: self.table.covariance(&features),
            strength,
            firm: self.firm,
        }
    }

    /// The lower triangle of the observed rows' cross-product, weighted as in a fit.
    pub fn cross(&self, features: &[usize], rough: bool) -> Result<Mat<f64>, Failure> {
        let mut cross = self.table.cross_over(self.observed, self.unobserved, features, rough)?;
        if let Some(scale) = self.known().weight_scale() {
            cross *= scale;
        }
        Ok(cross)
    }

    /// The sums for regressing the standardised target on the predictors.
    pub fn moments(&self, rough: bool) -> Result<Moments, Failure> {
        let outcome = self.outcome.ok_or(Failure::Fit)?;
        // In its own place the outcome keeps the features in long runs, which copy fastest.
        let y = self.predictors.partition_point(|&feature| feature < outcome);
        let mut features = self.predictors.to_vec();
        features.insert(y, outcome);
        let mut xx = self.cross(&features, rough)?;
        let mut xy = lower::remove(&mut xx, y);
        let yy = xy.pop().ok_or(Failure::Fit)?;
        Ok(Moments { xx, xy, yy })
    }
}
