//! The cross-products of many imputations at once, from the first's and the cells that differ.
//!
//! With `X = X0 + D`, `X'X = X0'X0 + X0'D + D'X0 + D'D`. A column of `D` is zero outside its gaps,
//! and those are the same in every imputation, so its share of `X0'D` is one dense product.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use pulp::bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;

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

    /// Multiplies `out`, which has `stride` entries for each of some of its rows, by its factors in
    /// each of some imputations.
    fn multiply(
        &self,
        variables: &[Variable],
        nths: Range<usize>,
        imputations: &Range<usize>,
        out: &mut [f64],
    ) {
        let stride = out.len() / nths.len();
        for Factor { variable, coding } in self.factors {
            let Variable { values, rows, imputed } = &variables[*variable];
            let imputed = imputed.get(imputations.clone()).unwrap_or_default();
            if rows.len() == self.rows.len() {
                for (i, cells) in imputed.iter().enumerate() {
                    match coding {
                        None => {
                            cells.each(nths.clone(), |k, x| out[k * stride + i] *= read(&None, x))
                        }
                        _ => {
                            cells.each(nths.clone(), |k, x| out[k * stride + i] *= read(coding, x))
                        }
                    }
                }
                continue;
            }
            for (out, row) in out.chunks_mut(stride).zip(&self.rows[nths.clone()]) {
                let Ok(place) = rows.binary_search(row) else {
                    out.iter_mut().for_each(|out| *out *= read(coding, values[*row as usize]));
                    continue;
                };
                for (out, cells) in out.iter_mut().zip(imputed) {
                    cells.each(place..place + 1, |_, cell| *out *= read(coding, cell));
                }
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

/// A block's changed cells, with `stride` entries for each.
struct Block {
    imputations: Range<usize>,
    stride: usize,
    by: Vec<f64>,
    /// For each row, the columns that change in it, and where they start in `by`.
    cells: Vec<Vec<(usize, usize)>>,
    gathered: Mat<f64>,
}

impl Updates<'_> {
    /// For each of some imputations, what to add to the lower triangle of the first's product.
    pub fn of(&self, imputations: Range<usize>) -> Vec<Mat<f64>> {
        let ((p, n), m) = (self.rows.shape(), imputations.len());
        let stride = m.next_multiple_of(4);
        // The stripes do not depend on the threads, so neither does the rounding.
        let stripes = (n / 20_000).clamp(1, 8);
        let stripe =
            |k| self.sums((k * ROWS..n).step_by(stripes * ROWS), imputations.clone(), stride);
        let sums: Vec<Vec<f64>> = (0..stripes).into_par_iter().map(stripe).collect();
        let at = |i, j, k| sums.iter().map(|sums| sums[(j * p + k) * stride + i]).sum::<f64>();
        (0..m).map(|i: usize| Mat::from_fn(p, p, |j, k| at(i, j, k) + at(i, k, j))).collect()
    }

    /// Over the blocks at `starts`. Entry `j p + k` holds `D_j'X0_k`, and for `k <= j` its share of
    /// `D_j'D_k`.
    fn sums(
        &self,
        starts: impl Iterator<Item = usize>,
        imputations: Range<usize>,
        stride: usize,
    ) -> Vec<f64> {
        let (p, cells) = (self.columns.len(), vec![Vec::new(); ROWS]);
        let mut block =
            Block { imputations, stride, by: vec![], cells, gathered: Mat::zeros(p, ROWS) };
        let mut sums = vec![0.0; stride * p * p];
        for start in starts {
            block.cells.iter_mut().for_each(Vec::clear);
            block.by.clear();
            for (j, sums) in sums.chunks_mut(stride * p).enumerate() {
                self.add_linear(j, start, &mut block, sums);
            }
            add_squares(&block, p, &mut sums);
        }
        sums
    }

    fn add_linear(&self, j: usize, start: usize, block: &mut Block, sums: &mut [f64]) {
        let (column, stride, used) = (&self.columns[j], block.stride, block.by.len());
        let before = |end: usize| column.rows.partition_point(|&row| (row as usize) < end);
        let nths = before(start)..before(start + ROWS);
        if nths.is_empty() {
            return;
        }
        block.by.resize(used + stride * nths.len(), 1.0);
        let by = &mut block.by[used..];
        column.multiply(self.variables, nths.clone(), &block.imputations, by);
        for (k, (by, &row)) in by.chunks_mut(stride).zip(&column.rows[nths.clone()]).enumerate() {
            let (unit, old) =
                (self.roots[row as usize] / column.size, self.rows.col_as_slice(row as usize));
            by.iter_mut().for_each(|x| *x = (*x - column.centre) * unit - old[j]);
            block.gathered.col_as_slice_mut(k).copy_from_slice(old);
            block.cells[row as usize - start].push((j, used + k * stride));
        }
        let sums = MatMut::from_column_major_slice_mut(sums, stride, self.columns.len());
        let by = MatRef::from_column_major_slice(by, stride, nths.len());
        matmul(
            sums,
            Accum::Add,
            by,
            block.gathered.subcols(0, nths.len()).transpose(),
            1.0,
            Par::Seq,
        );
    }
}

fn add_squares(block: &Block, p: usize, sums: &mut [f64]) {
    let fours = block.stride / 4;
    let (by, sums): (&[[f64; 4]], &mut [[f64; 4]]) = (cast_slice(&block.by), cast_slice_mut(sums));
    vectorised(
        #[inline(always)]
        || {
            for cells in &block.cells {
                for (i, &(j, a)) in cells.iter().enumerate() {
                    for &(k, b) in &cells[..=i] {
                        let share = if j == k { 0.5 } else { 1.0 };
                        let pairs = by[a / 4..].iter().zip(&by[b / 4..]);
                        for (sum, (a, b)) in
                            sums[(j * p + k) * fours..][..fours].iter_mut().zip(pairs)
                        {
                            *sum = std::array::from_fn(|l| sum[l] + share * a[l] * b[l]);
                        }
                    }
                }
            }
        },
    );
}
