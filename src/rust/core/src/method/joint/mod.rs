//! Several columns from one multivariate normal model. The first of their steps runs the model and
//! draws for all, and each step hands out its own column.
//!
//! Where nothing that the model reads is imputed, all chains share EM and the burn-in, and each
//! then goes its own way for long enough to forget it.

mod block;
mod latent;
mod member;
mod read;

use std::sync::{Arc, OnceLock};

pub(super) use self::block::Block;
pub use self::member::Coding;
use super::{Method, Scratch};
use crate::Failure;
use crate::model::joint::em::Trouble;
use crate::model::joint::prior::Named;
use crate::numeric::random::Stream;
use crate::sampler::events::Cause;
use crate::sampler::visit::{Report, Visit};

/// The autocorrelation that the default spacing leaves.
const FORGOTTEN: f64 = 0.01;
const FEWEST_STEPS: usize = 5;
/// The default spacing stops at so many multiplications, or at 300 steps if those are more.
const MOST_WORK: f64 = 1e9;

#[derive(Debug, Clone)]
pub struct Options {
    /// The columns, in the order of their steps.
    pub members: Vec<(usize, Coding)>,
    pub prior: Named,
    pub burnin: Option<usize>,
    pub spacing: Option<usize>,
    pub overdispersed: bool,
}

/// The steps that one visit took.
#[derive(Debug, Clone, Default)]
pub struct Trace {
    /// For each cell of `y`, its member and the class that it is for.
    pub cells: Vec<(usize, f64)>,
    /// How many steps the chain had behind it.
    pub after: usize,
    pub worst: Vec<f64>,
    /// Each step's, if the run keeps its models.
    pub parameters: Vec<f64>,
    pub rate: f64,
    pub ridge: f64,
    pub burnin: usize,
    pub spacing: usize,
}

type Start = Result<(Block, Trace), Failure>;

#[derive(Clone)]
pub struct Joint {
    options: Options,
    shared: Arc<OnceLock<Start>>,
    /// The predictors of this chain's block, and its last trace.
    last: Option<(Vec<usize>, Trace)>,
}

impl Joint {
    pub fn new(options: Options) -> Self {
        Self { options, shared: Arc::default(), last: None }
    }

    /// A block after its burn-in.
    fn start(&self, visit: &Visit, rng: &mut Stream) -> Start {
        let mut block = Block::new(visit, &self.options)?;
        let apart = steps_to_forget(block.rate()).min(most_steps(&block));
        let far = block.has_latents() || self.options.overdispersed;
        let cells = |(k, x): (usize, &member::Member)| {
            (0..x.places.len()).map(|j| (k, x.class_at(j))).collect::<Vec<_>>()
        };
        let mut trace = Trace {
            cells: block.members.iter().enumerate().flat_map(cells).collect(),
            rate: block.estimate.rate,
            ridge: block.estimate.prior.ridge,
            burnin: self.options.burnin.unwrap_or(if far {
                (3 * apart).max(100)
            } else {
                2 * apart
            }),
            // Sweeps add up, where there must be several.
            spacing: self.options.spacing.unwrap_or(if visit.is_settled() {
                apart
            } else {
                apart.div_ceil(10).max(2)
            }),
            ..Trace::default()
        };
        if self.options.overdispersed {
            block.disperse(rng)?;
        }
        if !visit.starting {
            block.advance(trace.burnin, visit, &mut trace, rng)?;
        }
        Ok((block, trace))
    }

    fn resume(&mut self, visit: &Visit, kept: Option<Block>, rng: &mut Stream) -> Start {
        let last = self.last.take().filter(|last| last.0 == visit.predictors);
        if let Some((mut block, (_, trace))) = kept.zip(last) {
            if !visit.is_settled() {
                block.refresh(visit)?;
            }
            return Ok((block, trace));
        }
        let usual = visit.predictors == visit.step.predictors && !visit.starting && !visit.firm;
        if !(usual && visit.is_settled()) || self.options.overdispersed {
            return self.start(visit, rng);
        }
        let shared = self.shared.get_or_init(|| self.start(visit, &mut visit.shared_stream()));
        let (block, trace) = shared.as_ref().map_err(|&failure| failure)?;
        Ok((block.clone(), if visit.is_first_chain() { trace.clone() } else { trace.next() }))
    }

    fn lead(
        &mut self,
        visit: &Visit,
        kept: Option<Block>,
        rng: &mut Stream,
    ) -> Result<(Block, Report), Failure> {
        let (mut block, mut trace) = self.resume(visit, kept, rng)?;
        if !visit.starting {
            block.advance(trace.spacing, visit, &mut trace, rng)?;
            self.last = Some((visit.predictors.to_vec(), trace.next()));
        }
        block.fill(rng);
        let capped = self.options.spacing.is_none()
            && steps_to_forget(block.rate()) > 2 * most_steps(&block);
        let known = !matches!(block.estimate.trouble, Some(Trouble::Apart(..) | Trouble::Blind));
        let notes = [
            block.estimate.trouble.map(|_| (Cause::Ridge, trace.ridge)),
            (capped && known).then_some((Cause::Slow, steps_to_forget(block.rate()) as f64)),
        ];
        let notes = notes.into_iter().flatten().collect();
        Ok((block, Report { notes, trace: Some(trace), ..Report::default() }))
    }
}

impl Trace {
    /// An empty one that follows it.
    fn next(&self) -> Self {
        let (cells, after) = (self.cells.clone(), self.after + self.worst.len());
        Self { cells, after, worst: Vec::new(), parameters: Vec::new(), ..*self }
    }
}

/// For a chain with this lag-one autocorrelation.
pub(super) fn steps_to_forget(rate: f64) -> usize {
    ((FORGOTTEN.ln() / rate.min(1.0 - 1e-6).ln()).ceil() as usize).max(FEWEST_STEPS)
}

fn most_steps(block: &Block) -> usize {
    ((MOST_WORK / block.cost()) as usize).clamp(300, 3000)
}

impl Method for Joint {
    fn draw(
        &mut self,
        visit: &Visit,
        rng: &mut Stream,
        scratch: &mut Scratch,
        out: &mut [f64],
    ) -> Result<Report, Failure> {
        let columns: Vec<usize> = self.options.members.iter().map(|member| member.0).collect();
        let place = columns.iter().position(|&x| x == visit.step.target).ok_or(Failure::Fit)?;
        let mut report = Report::default();
        if place == 0 {
            let mut block;
            (block, report) = self.lead(visit, scratch.blocks.remove(&columns[0]), rng)?;
            block.confine(&columns, visit, rng)?;
            scratch.blocks.insert(columns[0], block);
        }
        let block = scratch.blocks.get_mut(&columns[0]).ok_or(Failure::Fit)?;
        if place > 0 {
            block.follow(place - 1, columns[place - 1], visit, rng)?;
        }
        block.read_out(place, visit, rng, out)?;
        let member = &block.members[place];
        if let Some(Trouble::Apart(a, b)) = block.estimate.trouble {
            let own = [a, b].iter().any(|j| member.places.contains(&(block.rows.given + j)));
            report.notes.extend(own.then_some((Cause::Apart, 1.0)));
        }
        let outliers = if member.coding == Coding::Measured { member.spread.outliers } else { 0 };
        report.notes.extend((outliers > 0).then_some((Cause::Outliers, outliers as f64)));
        Ok(report)
    }
}
