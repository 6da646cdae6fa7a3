//! What each step can use and when, worked out once for all chains.

use rayon::prelude::*;

use super::design::Design;
use super::known::Known;
use super::plan::{Column, Plan, Step};
use crate::method::Method;
use crate::numeric::row_set::RowSet;

pub struct Scheduled {
    /// The rows that the model is fitted to, where its condition holds.
    pub observed: Vec<u32>,
    /// All other rows.
    pub unobserved: Vec<u32>,
    /// For each column, the share of the fitted rows in which it is a gap.
    pub gap_shares: Vec<f32>,
    /// The predictors that have values when the starting fill reaches this step.
    pub first_predictors: Vec<usize>,
    /// Likewise the controls.
    pub first_controls: Vec<usize>,
    /// The predictors from later columns that are missing wherever the target is. They tell
    /// nothing new about the target's gaps.
    pub shadows: Vec<usize>,
    /// All other predictors.
    pub informative: Vec<usize>,
    /// Each chain works on a copy.
    pub method: Box<dyn Method>,
}

pub fn schedule(design: &Design) -> Vec<Scheduled> {
    let plan = &design.plan;
    let filled = filled_before(plan);
    let gaps: Vec<RowSet> = plan.columns.iter().map(|column| RowSet::new(&column.gaps)).collect();
    let one = |(index, step): (usize, &Step)| {
        let target = &plan.columns[step.target];
        let (observed, unobserved) = split_rows(plan, step);
        let known = Known { column: target, rows: &observed, weights: plan.weights.as_deref() };
        let using = |usable: &dyn Fn(usize) -> bool| -> Vec<usize> {
            let features = step.predictors.iter().copied();
            features.filter(|&feature| plan.columns_of(feature).all(usable)).collect()
        };
        let ready = |column: usize| filled[column] <= index;
        let covering: Vec<bool> = plan.columns.iter().map(|other| covers(other, target)).collect();
        let informative = using(&|column| ready(column) || !covering[column]);
        let is_shadow = |feature: &usize| informative.binary_search(feature).is_err();
        let (fitted, count) = (RowSet::new(&observed), observed.len().max(1) as f64);
        Scheduled {
            gap_shares: gaps.iter().map(|gaps| (gaps.shared(&fitted) / count) as f32).collect(),
            method: step.method.prepare(known),
            observed,
            unobserved,
            first_controls: step.controls().filter(|&column| ready(column)).collect(),
            first_predictors: using(&ready),
            shadows: step.predictors.iter().copied().filter(is_shadow).collect(),
            informative,
        }
    };
    plan.steps.par_iter().enumerate().map(one).collect()
}

/// The rows that a step may learn from, and all the others.
fn split_rows(plan: &Plan, step: &Step) -> (Vec<u32>, Vec<u32>) {
    let values = &plan.columns[step.target].values;
    let mut fitted: Vec<bool> = values.iter().map(|value| !value.is_nan()).collect();
    step.unfitted.iter().for_each(|&row| fitted[row as usize] = false);
    fitted
        .iter_mut()
        .zip(plan.weights.iter().flatten())
        .for_each(|(fitted, &w)| *fitted &= w > 0.0);
    if let Some(clusters) = step.constant_in {
        let mut is_first = plan.clusters[clusters].once();
        (0..).zip(&mut fitted).for_each(|(row, fitted)| *fitted = *fitted && is_first(row));
    }
    // Each row is written to both lists, and kept in one: a branch would often be mispredicted.
    let count = fitted.iter().filter(|&&fitted| fitted).count();
    let (mut inside, mut outside, mut passed) =
        (vec![0; count + 1], vec![0; plan.rows - count + 1], 0);
    for (row, &fitted) in fitted.iter().enumerate() {
        (inside[passed], outside[row - passed]) = (row as u32, row as u32);
        passed += usize::from(fitted);
    }
    inside.pop();
    outside.pop();
    (inside, outside)
}

/// Whether `outer` has a gap wherever `inner` has.
fn covers(outer: &Column, inner: &Column) -> bool {
    inner.gaps.iter().all(|&row| Column::gap(outer.values[row as usize]).is_some())
}

/// For each column, the first step of the starting fill that finds it filled.
fn filled_before(plan: &Plan) -> Vec<usize> {
    let mut filled = vec![0; plan.columns.len()];
    for (index, step) in plan.steps.iter().enumerate() {
        filled[step.target] = index + 1;
    }
    for formula in &plan.formulas {
        let last = formula.inputs.iter().map(|&input| filled[input]).max().unwrap_or(0);
        formula.outputs.iter().for_each(|&output| filled[output] = last);
    }
    filled
}
