//! How to draw: one file a method.

mod by_caller;
mod class_matching;
pub mod compatible;
mod constant;
mod count;
mod donors;
mod forest;
mod hot_deck;
mod interval;
pub mod joint;
mod logit;
mod matching;
mod mean;
mod mode;
pub mod multilevel;
mod normal;
pub mod reference;
mod regression;
pub mod survival;
mod two_part;

use std::collections::BTreeMap;

use crate::Failure;
use crate::numeric::random::Stream;
use crate::sampler::known::{Classes, Known};
use crate::sampler::visit::{Report, Visit};

pub trait Method: Fork + Send + Sync {
    /// Writes a value for each of the visit's recipients, and keeps what speeds the next sweep.
    /// Where it has no value within a row's limits, it writes any other.
    fn draw(
        &mut self,
        visit: &Visit,
        rng: &mut Stream,
        scratch: &mut Scratch,
        out: &mut [f64],
    ) -> Result<Report, Failure>;
}

/// For each class, each recipient's probability.
type Chances = Vec<Vec<f64>>;

pub trait Fork {
    /// A copy for another chain.
    fn fork(&self) -> Box<dyn Method>;
}

impl<T: Method + Clone + 'static> Fork for T {
    fn fork(&self) -> Box<dyn Method> {
        Box::new(self.clone())
    }
}

/// A method and its options. `prior` multiplies the default prior's precision.
#[derive(Debug, Clone)]
pub enum Choice {
    Matching {
        donors: usize,
        classic: bool,
        prior: f64,
    },
    ClassMatching {
        donors: usize,
        prior: f64,
    },
    /// Whether to fit a truncated regression is left to the data where `truncated` is absent.
    Normal {
        truncated: Option<bool>,
        prior: f64,
    },
    Logit {
        ordered: bool,
        augment: bool,
        prior: f64,
    },
    /// `exposure` is a column.
    Count {
        poisson: bool,
        exposure: Option<usize>,
        prior: f64,
    },
    /// `logs` is the column of the amounts' logarithms, if they have any. Without `donors` to
    /// match among, those are normal.
    TwoPart {
        donors: Option<usize>,
        logs: Option<usize>,
        prior: f64,
    },
    Interval {
        prior: f64,
    },
    /// `together` lists the columns that share a donor, in the order of their steps.
    HotDeck {
        donors: usize,
        together: Vec<usize>,
    },
    /// Each split chooses among `tried` predictors, or a default number.
    Forest {
        trees: usize,
        leaf: usize,
        tried: Option<usize>,
        nominal: bool,
    },
    Mean {
        noise: bool,
    },
    /// Without `donors` to match among, the draws are normal.
    Multilevel {
        levels: multilevel::Levels,
        donors: Option<usize>,
        prior: f64,
    },
    MultilevelClasses {
        levels: multilevel::Levels,
        ordered: bool,
        prior: f64,
    },
    Compatible(compatible::Options),
    /// The time or the status of a survival outcome.
    Survival(survival::Columns),
    Joint(joint::Options),
    Reference(reference::Options),
    /// The caller draws, from the current values of these columns.
    ByCaller {
        inputs: Vec<usize>,
    },
}

impl Choice {
    /// Does the work that all chains can share.
    pub(crate) fn prepare(&self, known: Known) -> Box<dyn Method> {
        let needs_no_rows =
            matches!(self, Self::Interval { .. } | Self::Joint(_) | Self::Reference(_));
        let learns_elsewhere =
            needs_no_rows || matches!(self, Self::HotDeck { .. } | Self::ByCaller { .. });
        // Without rows to learn from there are no gaps either, unless something stands in for them.
        let idle = known.rows.is_empty() && !needs_no_rows;
        if idle || (!learns_elsewhere && known.is_constant()) {
            return Box::new(constant::Constant(known.values().next().unwrap_or(f64::NAN)));
        }
        match self.clone() {
            Self::Matching { donors, classic, prior } => {
                Box::new(matching::Matching::new(known, donors, classic, 0.0, prior))
            }
            Self::ClassMatching { donors, prior } => {
                Box::new(class_matching::ClassMatching::new(known, donors, prior))
            }
            Self::Normal { truncated, prior } => Box::new(normal::Normal::new(truncated, prior)),
            Self::Logit { ordered, augment, prior } => {
                Box::new(logit::Logit::new(known, ordered, augment, prior))
            }
            Self::Count { poisson, exposure, prior } => {
                Box::new(count::Count::new(known, poisson, exposure, prior))
            }
            Self::TwoPart { donors, logs, prior } => {
                Box::new(two_part::TwoPart::new(known, donors, logs, prior))
            }
            Self::Interval { prior } => Box::new(interval::Interval::new(prior)),
            Self::HotDeck { donors, together } => Box::new(hot_deck::HotDeck { donors, together }),
            Self::Forest { trees, leaf, tried, nominal } => {
                Box::new(forest::Forest::new(known, trees, leaf, tried, nominal))
            }
            Self::Mean { noise } => Box::new(mean::Mean::new(noise)),
            Self::Multilevel { levels, donors, prior } => {
                let matching = donors.map(|n| matching::Matching::new(known, n, false, 0.0, prior));
                Box::new(multilevel::Measured::new(levels, prior, matching))
            }
            Self::MultilevelClasses { levels, ordered, prior } => {
                Box::new(multilevel::Categorical::new(Classes::new(known), levels, ordered, prior))
            }
            Self::Compatible(options) => Box::new(compatible::Compatible::new(options, known)),
            Self::Survival(columns) => Box::new(survival::Survival::new(columns)),
            Self::Joint(options) => Box::new(joint::Joint::new(options)),
            Self::Reference(options) => Box::new(reference::Reference::new(options)),
            Self::ByCaller { inputs } => Box::new(by_caller::ByCaller(inputs)),
        }
    }

    /// Whether later steps need this one's work even where it has nothing to fill.
    pub(crate) fn is_joint(&self) -> bool {
        matches!(self, Self::HotDeck { together, .. } if together.len() > 1)
            || matches!(self, Self::Joint(_) | Self::Reference(_))
    }
}

/// Buffers as long as the data, which one thread's steps use in turn.
#[derive(Default)]
pub struct Scratch {
    /// Whatever a method needs for each row.
    rows: Vec<f32>,
    matching: matching::Buffers,
    /// Each row's donor, for the columns that share one.
    shared_donors: Vec<u32>,
    /// The joint models, by their first columns.
    blocks: BTreeMap<usize, joint::Block>,
    /// Likewise the values drawn for each trial.
    trials: BTreeMap<usize, Vec<f64>>,
}
