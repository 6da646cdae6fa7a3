//! What is watched to judge whether chains have mixed: each column's imputed mean and SD, and its
//! correlation with the columns that it is least often observed with.

use rayon::prelude::*;

use super::design::Design;
use super::plan::{Plan, Reading};
use super::schedule::Scheduled;
use super::table::Table;
use crate::method::Choice;
use crate::numeric::row_set::RowSet;
use crate::numeric::summary::Summary;

/// How many correlations are watched for each column.
const PARTNERS: usize = 2;
/// Two columns that share fewer rows have no association for the chains to find.
const LEAST_SHARED: f64 = 5.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Mean,
    Sd,
    /// With this step's column.
    Correlation(usize),
    /// How much the analysis model explains.
    Strength,
}

#[derive(Debug, Clone)]
pub struct Statistic {
    pub step: usize,
    pub kind: Kind,
    /// How far it must move to shift the completed data's own by one standard error.
    pub error: f64,
    /// The sweeps that the pattern of gaps alone shows it to need.
    pub least_sweeps: f64,
}

pub struct Monitor {
    pub statistics: Vec<Statistic>,
    /// For each step, the features that add up to its column's value or its class's rank.
    scores: Vec<Vec<(usize, f64)>>,
}

fn score(design: &Design, column: usize) -> Vec<(usize, f64)> {
    let plan = &design.plan;
    let alone = |&f: &usize| plan.only_atom(f).map(|atom| (f, plan.atoms[atom].reading));
    let own = design.features_of[column].iter().filter_map(alone);
    let counted = own.filter(|own| own.1 != Reading::Absent);
    counted.zip(1..).map(|((feature, _), rank)| (feature, f64::from(rank))).collect()
}

/// Each of two columns' fits learns their association only from the `shared` rows, and in its other
/// rows from the last sweep. So a sweep keeps this share of any error in it.
fn persistence(shared: f64, observed: [usize; 2]) -> f64 {
    observed.map(|count| 1.0 - shared / count as f64).iter().product()
}

impl Statistic {
    /// How many times as long as its memory chains must be. That usually leaves 3% of their start.
    /// The analysis model starts as far off in any sample, so its share must fall with its error.
    pub fn memories(&self) -> f64 {
        if self.kind == Kind::Strength { (3.0 / self.error).ln().max(3.5) } else { 3.5 }
    }
}

impl Monitor {
    pub fn new(design: &Design, schedule: &[Scheduled]) -> Self {
        let plan = &design.plan;
        let scores = plan.steps.iter().map(|step| score(design, step.target)).collect();
        let mut monitor = Self { statistics: Vec::new(), scores };
        if plan.sweeps > 0 {
            let own =
                (0..schedule.len()).into_par_iter().map(|k| own_statistics(design, schedule, k));
            monitor.statistics = own.flatten_iter().collect();
            monitor.statistics.extend(monitor.pairs(design, schedule));
            monitor.statistics.extend(strength(plan));
        }
        monitor
    }

    fn pairs(&self, design: &Design, schedule: &[Scheduled]) -> Vec<Statistic> {
        let plan = &design.plan;
        let bits: Vec<_> = schedule.par_iter().map(|x| RowSet::new(&x.observed)).collect();
        let reads = |a: usize, b: usize| {
            self.scores[b]
                .first()
                .is_some_and(|x| plan.steps[a].predictors.binary_search(&x.0).is_ok())
        };
        let slowest = |a: usize| {
            let pair = |b: usize| {
                let (shared, counts) =
                    (bits[a].shared(&bits[b]), [a, b].map(|k| schedule[k].observed.len()));
                (shared >= LEAST_SHARED)
                    .then(|| (a.min(b), a.max(b), persistence(shared, counts), shared))
            };
            let mutual = (0..schedule.len()).filter(|&b| reads(a, b) && reads(b, a));
            let mut pairs: Vec<_> = mutual.filter_map(pair).collect();
            pairs.sort_by(|a, b| b.2.total_cmp(&a.2));
            pairs.into_iter().take(PARTNERS)
        };
        let mut pairs: Vec<_> =
            (0..schedule.len()).into_par_iter().flat_map_iter(slowest).collect();
        pairs.sort_by_key(|pair| (pair.0, pair.1));
        pairs.dedup();
        // The start can be out by half the root of the shared rows, in SEs. A tenth of one may
        // stay.
        let statistic = |(step, other, kept, shared): (usize, usize, f64, f64)| Statistic {
            step,
            kind: Kind::Correlation(other),
            error: (plan.rows as f64).sqrt().recip(),
            least_sweeps: (0.2 / shared.sqrt()).ln() / kept.ln(),
        };
        pairs.into_iter().map(statistic).collect()
    }

    /// From each step's last mean and variance. Correlations are on Fisher's scale.
    pub fn read(
        &self,
        summaries: &[(f64, f64)],
        strengths: &[f64],
        table: &Table,
    ) -> impl Iterator<Item = f64> {
        let covariance = move |a: usize, b: usize| {
            let row = |&(f, x): &(usize, f64)| {
                self.scores[b].iter().map(|&(g, y)| x * y * table.covariance_of(f, g)).sum::<f64>()
            };
            self.scores[a].iter().map(row).sum::<f64>()
        };
        self.statistics.iter().map(move |&Statistic { step: a, kind, .. }| match kind {
            Kind::Mean => summaries[a].0,
            Kind::Sd => summaries[a].1.sqrt(),
            Kind::Strength => strengths[a],
            Kind::Correlation(b) => {
                let r = covariance(a, b) / (covariance(a, a) * covariance(b, b)).sqrt();
                r.clamp(-0.999_999, 0.999_999).atanh()
            }
        })
    }
}

fn own_statistics(design: &Design, schedule: &[Scheduled], step: usize) -> [Statistic; 2] {
    let column = &design.plan.columns[design.plan.steps[step].target];
    let (gaps, rows) = (column.gaps.len(), schedule[step].observed.len() + column.gaps.len());
    let spread = design.spreads[design.plan.steps[step].target].map(|spread| spread.scale);
    let spread = spread.unwrap_or_else(|| Summary::of(&column.values).spread);
    let error = spread * (rows as f64).sqrt() / gaps as f64;
    [(Kind::Mean, error), (Kind::Sd, error / 2f64.sqrt())].map(|(kind, error)| Statistic {
        step,
        kind,
        error,
        least_sweeps: 0.0,
    })
}

/// The analysis model starts from a fit that may be far off, and a sweep keeps at least
/// the share of that error that the gaps have among the rows.
fn strength(plan: &Plan) -> Option<Statistic> {
    let fits_it = |&step: &usize| matches!(plan.steps[step].method, Choice::Compatible(_));
    let gaps = |&step: &usize| plan.columns[plan.steps[step].target].gaps.len();
    let step = (0..plan.steps.len()).filter(fits_it).max_by_key(gaps)?;
    let (error, kept) = ((plan.rows as f64).sqrt().recip(), gaps(&step) as f64 / plan.rows as f64);
    Some(Statistic {
        step,
        kind: Kind::Strength,
        error,
        least_sweeps: 1.5 * (0.2 * error).ln() / kept.ln(),
    })
}
