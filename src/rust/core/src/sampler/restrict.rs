//! Lets other columns restrict a draw: an observed follow-up its filter, or a bounded value what
//! its bounds are computed from.
//!
//! A restricted row gets many draws. The caller weighs them from zero to one, by how well they
//! agree with the rest of the row. The first is kept with the chance of its weight; if it is not,
//! one of the others is taken by weight. That needs nothing of the method, or of the condition's
//! form.

use rand::RngExt;

use super::plan::Restriction;
use super::run::Task;
use super::visit::Visit;
use crate::Failure;
use crate::numeric::random::{Stream, by_weight};

/// How many draws a restricted row gets beside its first.
pub const COPIES: usize = 32;
/// Where no draw will do, the row takes one of this many nearest values that do.
const NEAREST: usize = 3;

/// A recipient's place, and its distinct values with their weights.
type Candidates = (usize, Vec<(f64, f64)>);

/// Settles the `restricted` places, and drops the copies from the end of `values`. Returns how
/// many rows no value could satisfy; they keep their first draw.
pub fn settle(
    visit: &Visit,
    restriction: &Restriction,
    restricted: &[usize],
    values: &mut Vec<f64>,
    rng: &mut Stream,
) -> Result<usize, Failure> {
    let copies = values.split_off(values.len() - COPIES * restricted.len());
    let firsts = restricted.iter().map(|&place| (place, vec![(values[place], 1.0)])).collect();
    let mut drawn = Vec::new();
    for ((place, first), copies) in
        weigh(visit, restriction, firsts, rng)?.into_iter().zip(copies.chunks(COPIES))
    {
        if rng.random::<f64>() >= first[0].1 {
            drawn.push((place, tally(copies)));
        }
    }
    let mut reserves = Vec::new();
    for (place, candidates) in weigh(visit, restriction, drawn, rng)? {
        match by_weight(candidates.iter().copied(), rng) {
            Some(value) => values[place] = value,
            None => reserves.push((place, reserve(visit, restriction, place, values[place]))),
        }
    }
    let mut unsatisfied = 0;
    for (place, candidates) in weigh(visit, restriction, reserves, rng)? {
        let nearest = candidates.iter().copied().filter(|x| x.1 > 0.0).take(NEAREST);
        match by_weight(nearest, rng) {
            Some(value) => values[place] = value,
            None => unsatisfied += 1,
        }
    }
    Ok(unsatisfied)
}

fn tally(values: &[f64]) -> Vec<(f64, f64)> {
    let mut values = values.to_vec();
    values.sort_unstable_by(f64::total_cmp);
    values.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as f64)).collect()
}

/// Values that span the column's range, and the row's last, from the nearest to a `drawn` one.
fn reserve(visit: &Visit, restriction: &Restriction, place: usize, drawn: f64) -> Vec<(f64, f64)> {
    let row = visit.recipients[place];
    let all = restriction.reserve.iter().copied().chain([visit.value(visit.step.target, row)]);
    let allowed: Vec<f64> = all.filter(|&x| x.is_finite() && visit.allows(row, x)).collect();
    let mut values: Vec<(f64, f64)> = tally(&allowed).into_iter().map(|x| (x.0, 1.0)).collect();
    values.sort_by(|a, b| (a.0 - drawn).abs().total_cmp(&(b.0 - drawn).abs()));
    values
}

fn weigh(
    visit: &Visit,
    restriction: &Restriction,
    mut all: Vec<Candidates>,
    rng: &mut Stream,
) -> Result<Vec<Candidates>, Failure> {
    let (mut rows, mut values) = (Vec::new(), Vec::new());
    for (place, candidates) in &all {
        values.extend(candidates.iter().map(|candidate| candidate.0));
        rows.resize(values.len(), f64::from(visit.recipients[*place]));
    }
    if !rows.is_empty() {
        let weights =
            visit.ask(Task::Weigh, &restriction.inputs, vec![rows, values], rng)?.concat();
        let candidates = all.iter_mut().flat_map(|(_, candidates)| candidates);
        candidates.zip(weights).for_each(|(candidate, weight)| candidate.1 *= weight);
    }
    Ok(all)
}
