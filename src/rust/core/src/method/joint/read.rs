//! Hands out one member's values from a joint draw, within their bounds.
//!
//! Bounds that are known beforehand truncate the joint draw. A value that breaks any other is drawn
//! again given the observed cells and the earlier members, and the later members are drawn given
//! it.

use super::block::Block;
use crate::Failure;
use crate::model::joint::Conditionals;
use crate::numeric::random::Stream;
use crate::sampler::visit::Visit;

/// How often a class that no one cell decides is drawn, to get one within its limits.
const TRIES: usize = 200;

/// How often a row is drawn whole to get it within bounds, and then how many rounds of Gibbs
/// sampling it gets.
const ROUNDS: usize = 20;

impl Block {
    /// Truncates every row's joint draw to the bounds that depend on nothing imputed.
    pub fn confine(
        &mut self,
        columns: &[usize],
        visit: &Visit,
        rng: &mut Stream,
    ) -> Result<(), Failure> {
        let steps = columns.iter().map(|&column| visit.step_of(column));
        let bounded: Vec<_> = (self.members.iter().zip(steps))
            .filter_map(|(member, step)| {
                Some((member, step.filter(|x| x.lower.or(x.upper).is_some())?))
            })
            .collect();
        let mut limits = Vec::new();
        for row in 0..if bounded.is_empty() { 0 } else { self.rows.weights.len() as u32 } {
            let missing = self.rows.patterns.in_row(row);
            let own = bounded
                .iter()
                .map(|(x, step)| (x.places.start, x.cell_limits(visit.known_limits(step, row))));
            limits.clear();
            limits.extend(own.filter(|(place, (low, high))| {
                missing.contains(&(*place as u32))
                    && low < high
                    && (low.is_finite() || high.is_finite())
            }));
            confine_row(
                &self.given,
                self.rows.cells.col_as_slice_mut(row as usize),
                missing,
                &limits,
                rng,
            )?;
        }
        Ok(())
    }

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

/// Each Gibbs step integrates the free cells out, so with one bounded cell one step is exact.
fn confine_row(
    given: &Conditionals,
    cells: &mut [f64],
    missing: &[u32],
    limits: &[(usize, (f64, f64))],
    rng: &mut Stream,
) -> Result<(), Failure> {
    let within = |cells: &[f64]| {
        limits.iter().all(|&(place, (low, high))| (low..=high).contains(&cells[place]))
    };
    if within(cells) {
        return Ok(());
    }
    let mut places: Vec<usize> = missing.iter().map(|&place| place as usize).collect();
    let rounds = if limits.len() == 1 { 0 } else { ROUNDS };
    for _ in 0..rounds {
        given.redraw(cells, &places, (f64::NEG_INFINITY, f64::INFINITY), rng)?;
        if within(cells) {
            return Ok(());
        }
    }
    places.retain(|place| limits.iter().all(|bounded| bounded.0 != *place));
    for &(place, own) in (0..=rounds).flat_map(|_| limits) {
        places.push(place);
        given.redraw(cells, &places, own, rng)?;
        places.pop();
    }
    Ok(())
}
