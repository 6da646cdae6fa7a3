//! Leaves the draw to the caller: a user's own function.

use super::{Method, Scratch};
use crate::Failure;
use crate::numeric::random::Stream;
use crate::sampler::run::Task;
use crate::sampler::visit::{Report, Visit};

/// The columns whose current values the caller needs.
#[derive(Clone)]
pub struct ByCaller(pub Vec<usize>);

impl Method for ByCaller {
    fn draw(
        &mut self,
        visit: &Visit,
        rng: &mut Stream,
        _: &mut Scratch,
        out: &mut [f64],
    ) -> Result<Report, Failure> {
        let numbers = |rows: &[u32]| rows.iter().map(|&row| f64::from(row)).collect();
        let (low, high) = visit.recipients.iter().map(|&row| visit.limits(row)).unzip();
        let details = vec![numbers(visit.observed), numbers(visit.recipients), low, high];
        let values = visit.ask(Task::Draw, &self.0, details, rng)?.concat();
        out.iter_mut().zip(values).for_each(|(out, value)| *out = value);
        Ok(Report::default())
    }
}
