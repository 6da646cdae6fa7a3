//! Rows of `x` and `y` together, and their patterns of gaps.

use std::sync::Arc;

use faer::Mat;

use super::patterns::Patterns;
use crate::numeric::cholesky::root_of_any_rank;
use crate::numeric::lower::cross;

/// What a row is. A pattern with many rows can be replaced by a few with the same cross-product,
/// because filling gaps is linear in a row. The errors that those few cannot carry have a Wishart
/// cross-product, for whose factor there are a few more.
#[derive(Clone, Copy)]
pub enum Role {
    Real,
    /// It stands for so many rows, where each gap's variance is counted.
    Summary(f64),
    /// All zero, but for this column of Bartlett's factor on so many degrees of freedom.
    Rest(usize, f64),
}

#[derive(Clone)]
pub struct Rows {
    /// How many of a row's cells are of `x`.
    pub given: usize,
    /// A column for each row. Gaps hold their latest values.
    pub cells: Mat<f64>,
    pub weights: Vec<f64>,
    pub patterns: Arc<Patterns>,
    /// Empty if all rows are real.
    roles: Vec<Role>,
}

impl Rows {
    /// NaN marks a gap.
    pub fn new(given: usize, mut cells: Mat<f64>) -> Self {
        let (patterns, weights) = (Patterns::find(&cells), vec![1.0; cells.ncols()]);
        for row in 0..cells.ncols() {
            patterns.in_row(row as u32).iter().for_each(|&j| cells[(j as usize, row)] = 0.0);
        }
        Self { given, cells, weights, patterns: Arc::new(patterns), roles: Vec::new() }
    }

    pub fn width(&self) -> usize {
        self.cells.nrows()
    }

    #[inline(always)]
    pub fn role(&self, row: u32) -> Role {
        self.roles.get(row as usize).copied().unwrap_or(Role::Real)
    }

    /// How many rows' gaps a row's gaps stand for.
    #[inline(always)]
    pub fn count(&self, row: u32) -> f64 {
        match self.role(row) {
            Role::Real => self.weights[row as usize],
            Role::Summary(count) => count,
            Role::Rest(..) => 0.0,
        }
    }

    /// The lower triangle of the weighted cross-product.
    pub fn sums(&self) -> Mat<f64> {
        cross(self.cells.transpose(), Some(&self.weights))
    }

    /// Gives no weight to rows with none of `y`, which teach nothing and would slow the search.
    pub fn ignore_empty(&mut self) {
        let q = (self.width() - self.given).max(1);
        for (row, weight) in (0..).zip(&mut self.weights) {
            *weight *= f64::from(self.patterns.in_row(row).len() < q);
        }
    }

    fn weight_of(&self, rows: &[u32]) -> f64 {
        rows.iter().map(|&row| self.weights[row as usize]).sum()
    }

    /// Rows from which the parameters learn the same, if there are many fewer.
    pub fn compact(&self) -> Option<Self> {
        let width = self.width();
        let is_large = |rows: &[u32]| self.weight_of(rows) > 2.0 * width as f64;
        let large = self.patterns.groups().filter(|rows| is_large(rows));
        if 8 * large.map(|rows| rows.len() - width).sum::<usize>() < self.weights.len() {
            return None;
        }
        let (mut cells, mut weights, mut roles, mut of) = (vec![], vec![], vec![], vec![]);
        for rows in self.patterns.groups() {
            if is_large(rows) {
                self.summarise(rows, &mut cells, &mut roles);
            } else {
                for row in rows.iter().map(|&row| row as usize).filter(|&i| self.weights[i] > 0.0) {
                    cells.extend_from_slice(self.cells.col_as_slice(row));
                    weights.push(self.weights[row]);
                    roles.push(Role::Real);
                }
            }
            weights.resize(roles.len(), 1.0);
            of.resize(roles.len(), self.patterns.of(rows[0]));
        }
        let cells = Mat::from_fn(width, of.len(), |j, row| cells[row * width + j]);
        let patterns = Arc::new(self.patterns.for_rows(of));
        Some(Self { given: self.given, cells, weights, patterns, roles })
    }

    /// Adds as many rows as one is wide, in place of all of a pattern's.
    fn summarise(&self, rows: &[u32], cells: &mut Vec<f64>, roles: &mut Vec<Role>) {
        let (width, missing) = (self.width(), self.patterns.in_row(rows[0]));
        let (mut sums, mut part) = (Mat::zeros(width, width), Mat::zeros(width, 256));
        for rows in rows.chunks(part.ncols()) {
            for (k, row) in rows.iter().map(|&row| row as usize).enumerate() {
                let (root, to) = (self.weights[row].sqrt(), part.col_as_slice_mut(k));
                to.iter_mut().zip(self.cells.col_as_slice(row)).for_each(|(to, x)| *to = root * x);
                missing.iter().for_each(|&j| to[j as usize] = 0.0);
            }
            sums += cross(part.subcols(0, rows.len()).transpose(), None);
        }
        let (root, count) = (root_of_any_rank(sums), self.weight_of(rows));
        let df = count - (width - missing.len()) as f64;
        for j in 0..width {
            cells.extend_from_slice(root.col_as_slice(j));
            roles.push(match missing.binary_search(&(j as u32)) {
                Ok(column) => Role::Rest(column, df),
                Err(_) => Role::Summary(if j == 0 { count } else { 0.0 }),
            });
        }
    }

    /// The lower triangle of how many rows hold each pair of `y`.
    pub fn coverage(&self) -> Mat<f64> {
        let (k, q) = (self.given, self.width() - self.given);
        let (mut lacking, mut all) = (Mat::<f64>::zeros(q, q), 0.0);
        for rows in self.patterns.groups() {
            let count = rows.iter().filter(|&&row| self.weights[row as usize] > 0.0).count() as f64;
            let missing = self.patterns.in_row(rows[0]);
            for (a, &j) in missing.iter().enumerate() {
                let column = lacking.col_as_slice_mut(j as usize - k);
                missing[a..].iter().for_each(|&i| column[i as usize - k] += count);
            }
            all += count;
        }
        Mat::from_fn(q, q, |i, j| all - lacking[(i, i)] - lacking[(j, j)] + lacking[(i, j)])
    }

    /// Whether some predictor varies, but not among the rows that hold some column of `y`.
    pub fn has_blind_spot(&self) -> bool {
        let varies = |x: usize, y: u32| {
            let holds = |&row: &usize| {
                self.weights[row] > 0.0 && !self.patterns.in_row(row as u32).contains(&y)
            };
            let mut values = (0..self.weights.len()).filter(holds).map(|row| self.cells[(x, row)]);
            values.next().is_some_and(|first| values.any(|value| value != first))
        };
        let blind = |x| (self.given..self.width()).any(|y| !varies(x, y as u32));
        (1..self.given).any(|x| varies(x, 0) && blind(x))
    }
}
