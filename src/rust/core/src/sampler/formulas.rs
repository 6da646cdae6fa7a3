//! Keeps the columns that the caller computes in step with their inputs, asking as seldom as it
//! can.

use super::plan::{Formula, Plan};
use super::run::Reply;
use super::table::Table;
use crate::Failure;

pub struct Formulas<'a> {
    all: &'a [Formula],
    /// For each, whether an input has changed since it was computed.
    stale: Vec<bool>,
}

impl<'a> Formulas<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self { all: &plan.formulas, stale: vec![true; plan.formulas.len()] }
    }

    /// Marks all that is computed from `column`, directly or not, as stale.
    pub fn outdate(&mut self, column: usize) {
        let mut changed = vec![column];
        for (formula, stale) in self.all.iter().zip(&mut self.stale) {
            if formula.inputs.iter().any(|input| changed.contains(input)) {
                *stale = true;
                changed.extend(&formula.outputs);
            }
        }
    }

    /// Brings the `wanted` formulas up to date, and before them those that they are computed from.
    /// `ask` has a formula computed from its inputs' current values.
    pub fn update(
        &mut self,
        wanted: impl Fn(&Formula) -> bool,
        table: &mut Table,
        ask: impl Fn(usize, Vec<Vec<f64>>) -> Result<Reply, Failure>,
    ) -> Result<(), Failure> {
        let mut wanted: Vec<bool> = self.all.iter().map(wanted).collect();
        for (k, formula) in self.all.iter().enumerate().rev() {
            wanted[k] &= self.stale[k];
            for earlier in 0..if wanted[k] { k } else { 0 } {
                wanted[earlier] |=
                    self.all[earlier].outputs.iter().any(|x| formula.inputs.contains(x));
            }
        }
        for (k, formula) in self.all.iter().enumerate().filter(|(k, _)| wanted[*k]) {
            for (&output, mut values) in
                formula.outputs.iter().zip(ask(k, table.current(&formula.inputs))?)
            {
                table.fill(output, &mut values);
            }
            self.stale[k] = false;
        }
        Ok(())
    }
}
