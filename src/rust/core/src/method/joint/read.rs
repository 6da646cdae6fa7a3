//! Hands out one member's values from a joint draw.
//!
//! A value that breaks its bounds is drawn again from its truncated distribution given the observed
//! cells and the earlier members, and the later members are then drawn given it.

use super::block::Block;
use crate::Failure;
use crate::numeric::random::Stream;
use crate::sampler::visit::Visit;

/// How often a class that no one cell decides is drawn, to get one within its limits.
const TRIES: usize = 200;

impl Block {
    pub fn read_out(
        &mut self,
        member: usize,
        visit: &Visit,
        rng: &mut Stream,
        out: &mut [f64],
    ) -> Result<(), Failure> {
        let mut reached = None;
        for (out, &row) in out.iter_mut().zip(visit.recipients) {
            // A restricted row comes again, for further candidates.
            if reached >= Some(row) {
                let kept = self.rows.cells.col_as_slice(row as usize).to_vec();
                *out = self.redraw(member, row, visit.limits(row), rng)?;
                self.rows.cells.col_as_slice_mut(row as usize).copy_from_slice(&kept);
                continue;
            }
            (*out, reached) = (self.value(member, row), Some(row));
            if !visit.allows(row, *out) {
                *out = self.redraw(member, row, visit.limits(row), rng)?;
            }
        }
        Ok(())
    }

    /// Takes up the values that a restriction has put in place of a member's draws.
    pub fn follow(
        &mut self,
        member: usize,
        column: usize,
        visit: &Visit,
        rng: &mut Stream,
    ) -> Result<(), Failure> {
        let restricted = visit.step_of(column).and_then(|step| step.restriction.as_ref());
        for &row in restricted.iter().flat_map(|restriction| &restriction.rows) {
            let value = visit.value(column, row);
            if visit.applies(row) && !value.is_nan() && value != self.value(member, row) {
                self.redraw(member, row, (value, value), rng)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn value(&self, member: usize, row: u32) -> f64 {
        self.members[member].read(self.rows.cells.col_as_slice(row as usize))
    }

    fn redraw(
        &mut self,
        member: usize,
        row: u32,
        limits: (f64, f64),
        rng: &mut Stream,
    ) -> Result<f64, Failure> {
        let (member, cells) =
            (&self.members[member], self.rows.cells.col_as_slice_mut(row as usize));
        let missing = self.rows.patterns.in_row(row).iter().rev().map(|&place| place as usize);
        let places: Vec<usize> =
            missing.take_while(|&place| place >= member.places.start).collect();
        let (low, high) = member.cell_limits(limits);
        if !member.places.is_empty() && low < f64::INFINITY && high > f64::NEG_INFINITY {
            for _ in 0..if low.is_finite() || high.is_finite() { 1 } else { TRIES } {
                self.given.redraw(cells, &places, (low, high), rng)?;
                if (limits.0..=limits.1).contains(&member.read(cells)) {
                    break;
                }
            }
        }
        Ok(member.nearest(member.read(cells), limits))
    }
}
