//! One regression fitted to many imputations. Each thread keeps one design, and rewrites only the
//! cells that differ from one imputation to the next.

use std::ops::Range;

use faer::Mat;
use rayon::prelude::*;

use super::workspace::Workspace;
use crate::model::exact::{Flaw, Link};

/// Numbers, or codes from one with zero for an unknown level. NaN drops a row.
pub struct Variable<'a> {
    pub values: &'a [f64],
    /// The rows that differ between imputations, and each imputation's values there.
    pub rows: Vec<u32>,
    pub imputed: Vec<Cells<'a>>,
}

/// As the caller holds them, since copying every imputation's would take as long as the fits.
#[derive(Clone, Copy)]
pub enum Cells<'a> {
    Numbers(&'a [f64]),
    /// The lowest stands for NaN.
    Whole(&'a [i32]),
}

impl Cells<'_> {
    /// Visits some of them, counting from the first of those.
    #[inline(always)]
    pub(super) fn each(&self, places: Range<usize>, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Numbers(all) => all[places].iter().enumerate().for_each(|(k, &x)| visit(k, x)),
            Self::Whole(all) => all[places]
                .iter()
                .enumerate()
                .for_each(|(k, &x)| visit(k, if x == i32::MIN { f64::NAN } else { x.into() })),
        }
    }

    fn reach(&self, least: f64) -> bool {
        match self {
            Self::Numbers(all) => all.iter().fold(true, |all, &x| all & (x >= least)),
            Self::Whole(all) => {
                all.iter().fold(true, |all, &x| all & (x >= (least as i32).max(-i32::MAX)))
            }
        }
    }
}

/// A variable as it is, or the entry of `coding` for its code.
pub struct Factor {
    pub variable: usize,
    pub coding: Option<Vec<f64>>,
}

pub struct Model<'a> {
    pub variables: Vec<Variable<'a>>,
    /// Each column is a product; the intercept's is empty, and stands first.
    pub columns: Vec<Vec<Factor>>,
    /// These are variables. Weights are multiplied, and offsets added.
    pub outcome: usize,
    pub weights: Vec<usize>,
    pub offsets: Vec<usize>,
    pub link: Link,
    pub imputations: usize,
}

pub struct Fitted {
    pub coefficients: Vec<f64>,
    /// For a dispersion of one.
    pub covariance: Mat<f64>,
    pub rows: usize,
    /// The residuals' weighted sum of squares, and that of the outcome about the intercept.
    pub squares: f64,
    pub total_squares: f64,
}

impl Model<'_> {
    /// Fits every imputation, on the current thread pool.
    pub fn fit_all(&self) -> Vec<Result<Fitted, Flaw>> {
        let first = Workspace::new(self, 0);
        let (fitted, warm) = match first.fit(self, None) {
            Ok(both) => both,
            Err(flaw) => return vec![Err(flaw)],
        };
        let mut quick = first.fit_by_updates(self).unwrap_or_default();
        quick.resize_with(self.imputations - 1, || None);
        let share = quick.len().div_ceil(rayon::current_num_threads()).max(1);
        let one = |space: &mut Option<Workspace>, (k, quick): (usize, Option<Fitted>)| {
            quick.map(Ok).unwrap_or_else(|| {
                let space = space.get_or_insert_with(|| first.clone());
                space.change_to(self, k + 1);
                // A wild cell in the first imputation may have set a scale that does not suit.
                let afresh = |_| Workspace::new(self, k + 1).fit(self, None);
                space.fit(self, Some(&warm)).or_else(afresh).map(|both| both.0)
            })
        };
        let mut all = vec![Ok(fitted)];
        all.par_extend(
            quick.into_par_iter().enumerate().with_min_len(share).map_init(|| None, one),
        );
        all
    }

    pub(super) fn irregular(&self) -> Vec<usize> {
        let coded =
            |k| self.columns.iter().flatten().any(|x| x.variable == k && x.coding.is_some());
        let is_irregular = |&k: &usize| {
            let (Variable { values, imputed, .. }, least) =
                (&self.variables[k], if coded(k) { 1.0 } else { f64::MIN });
            !(Cells::Numbers(values).reach(least) && imputed.iter().all(|x| x.reach(least)))
        };
        (0..self.variables.len()).filter(is_irregular).collect()
    }

    pub(super) fn has_intercept(&self) -> bool {
        self.columns[0].is_empty()
    }
}
