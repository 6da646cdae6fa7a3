//! The cross-products of many imputations at once, from the first's and the cells that differ.
//!
//! With `X = X0 + D`, `X'X = X0'X0 + X0'D + D'X0 + D'D`. A column of `D` is zero outside its gaps,
//! and those are the same in every imputation, so its share of `X0'D` is one dense product.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};

use super::regress::{Factor, Variable};
use super::workspace::read;
use crate::numeric::vectorised;

/// How many rows are worked on at a time, so that their changes stay in the cache.
const ROWS: usize = 256;

/// A column of the first imputation: the product of `factors`, less `centre`, over `size`.
pub struct Changing<'a> {
    factors: &'a [Factor],
    centre: f64,
    size: f64,
    /// Where it differs between imputations, ascending.
    pub rows: Vec<u32>,
}

impl<'a> Changing<'a> {
    pub fn new(factors: &'a [Factor], centre: f64, size: f64, variables: &[Variable]) -> Self {
        let mut rows: Vec<u32> =
            factors.iter().flat_map(|factor| &variables[factor.variable].rows).copied().collect();
        rows.sort_unstable();
        rows.dedup();
        Self { factors, centre, size, rows }
    }

    /// Its product at the nth of its rows, in each of some imputations.
    #[inline(always)]
    fn products(&self, variables: &[Variable], nth: usize, first: usize, out: &mut [f64]) {
        let row = self.rows[nth];
        out.fill(1.0);
        for Factor { variable, coding } in self.factors {
            let Variable { values, rows, imputed } = &variables[*variable];
            let own = rows.len() == self.rows.len();
            match if own { Ok(nth) } else { rows.binary_search(&row) } {
                Ok(place) => {
                    let cells = out.iter_mut().zip(&imputed[first..]);
                    cells.for_each(|(out, cells)| *out *= read(coding, cells[place]));
                }
                Err(_) => out.iter_mut().for_each(|out| *out *= read(coding, values[row as usize])),
            }
        }
    }
}

pub struct Updates<'a> {
    pub variables: &'a [Variable<'a>],
    pub columns: Vec<Changing<'a>>,
    /// The first imputation's rows as columns, each times the root of its weight.
    pub rows: Mat<f64>,
    pub roots: Vec<f64>,
}

/// A block's changed cells. Each has a column of `by`, with an entry for each imputation.
struct Block {
    by: Mat<f64>,
    /// For each row, the columns that change in it, and their places in `by`.
    cells: Vec<Vec<(usize, usize)>>,
    gathered: Mat<f64>,
}

impl Updates<'_> {
    /// For each of some imputations, what to add to the lower triangle of the first's product.
    pub fn of(&self, imputations: Range<usize>) -> Vec<Mat<f64>> {
        let ((p, n), m) = (self.rows.shape(), imputations.len());
        // Column `j p + k` holds `D_j'X0_k`, and for `k <= j` its share of `D_j'D_k`.
        let mut sums = Mat::zeros(m, p * p);
        let mut block = Block {
            by: Mat::zeros(m, ROWS * p),
            cells: vec![Vec::new(); ROWS],
            gathered: Mat::zeros(p, ROWS),
        };
        for start in (0..n).step_by(ROWS) {
            block.cells.iter_mut().for_each(Vec::clear);
            self.add_linear(start, imputations.start, &mut block, &mut sums);
            add_squares(&block, p, &mut sums);
        }
        let one = |i| Mat::from_fn(p, p, |j, k| sums[(i, j * p + k)] + sums[(i, k * p + j)]);
        (0..m).map(one).collect()
    }

    fn add_linear(&self, start: usize, first: usize, block: &mut Block, sums: &mut Mat<f64>) {
        let (p, mut used) = (self.columns.len(), 0);
        for (j, column) in self.columns.iter().enumerate() {
            let before = |end: usize| column.rows.partition_point(|&row| (row as usize) < end);
            let places = before(start)..before(start + ROWS);
            for (i, nth) in places.clone().enumerate() {
                let (row, by) = (column.rows[nth] as usize, block.by.col_as_slice_mut(used + i));
                let (unit, old) = (self.roots[row] / column.size, self.rows[(j, row)]);
                column.products(self.variables, nth, first, by);
                by.iter_mut().for_each(|x| *x = (*x - column.centre) * unit - old);
                block.gathered.col_as_slice_mut(i).copy_from_slice(self.rows.col_as_slice(row));
                block.cells[row - start].push((j, used + i));
            }
            let (by, rows) =
                (block.by.subcols(used, places.len()), block.gathered.subcols(0, places.len()));
            matmul(sums.subcols_mut(j * p, p), Accum::Add, by, rows.transpose(), 1.0, Par::Seq);
            used += places.len();
        }
    }
}

fn add_squares(block: &Block, p: usize, sums: &mut Mat<f64>) {
    vectorised(
        #[inline(always)]
        || {
            for cells in &block.cells {
                for (i, &(j, a)) in cells.iter().enumerate() {
                    for &(k, b) in &cells[..=i] {
                        let share = if j == k { 0.5 } else { 1.0 };
                        let pairs = block.by.col_as_slice(a).iter().zip(block.by.col_as_slice(b));
                        for (sum, (a, b)) in sums.col_as_slice_mut(j * p + k).iter_mut().zip(pairs)
                        {
                            *sum += share * a * b;
                        }
                    }
                }
            }
        },
    );
}
