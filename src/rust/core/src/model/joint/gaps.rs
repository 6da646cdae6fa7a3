//! The distribution of a row's gaps given its other cells.
//!
//! With the precision `K` and the residuals `r`, the gaps `M` have the precision `K[M, M]`, and
//! lie `K[M, M]^-1 (K r)[M]` above their mean. So a pattern costs only its missing block.

use std::array::from_fn;

use faer::Mat;

use super::Parameters;
use super::blocks::{Blocks, LANES, Lanes, start};
use super::rows::{Role, Rows};
use crate::Failure;
use crate::numeric::cholesky::Cholesky;
use crate::numeric::gaussian::draw_within;
use crate::numeric::prefetch::Prefetcher;
use crate::numeric::random::{Stream, bartlett, normal};
use crate::numeric::{add_scaled, dot, vectorised};

/// Places are those within a row, in which `x` comes first.
#[derive(Clone)]
pub struct Conditionals {
    /// `[-B K; K]`, whose column times a row is an entry of `K r`.
    pulls: Mat<f64>,
    given: usize,
    /// Of the covariance.
    log_determinant: f64,
}

/// Up to a row for each lane, all with equally many gaps.
struct Batch<'a> {
    rows: &'a [u32],
    missing: [&'a [u32]; LANES],
}

/// What is done with the gaps of a batch of rows, beside moving them to their means.
trait Filling {
    /// May add to `moves`, which are yet to be solved backwards.
    fn batch(&mut self, rows: &Rows, batch: &Batch, blocks: &mut Blocks, moves: &mut [Lanes]);
}

struct Drawing(Stream);

impl Filling for Drawing {
    #[inline(always)]
    fn batch(&mut self, rows: &Rows, batch: &Batch, _: &mut Blocks, moves: &mut [Lanes]) {
        for (lane, &row) in batch.rows.iter().enumerate() {
            let cells = moves.iter_mut().map(|lanes| &mut lanes[lane]);
            match rows.role(row) {
                Role::Rest(j, df) => {
                    cells.enumerate().for_each(|(i, x)| *x += bartlett(i, j, df, &mut self.0))
                }
                _ => cells.for_each(|x| *x += normal(&mut self.0)),
            }
        }
    }
}

/// Sums the gaps' covariances.
struct Expecting(Mat<f64>);

impl Filling for Expecting {
    #[inline(always)]
    fn batch(&mut self, rows: &Rows, batch: &Batch, blocks: &mut Blocks, _: &mut [Lanes]) {
        for (lane, &row) in batch.rows.iter().enumerate() {
            let (missing, count) = (batch.missing[lane], rows.count(row));
            if count == 0.0 {
                continue;
            }
            let inverse = blocks.inverse();
            for (a, &i) in missing.iter().enumerate() {
                let column = self.0.col_as_slice_mut(i as usize);
                for (&j, entry) in missing[..=a].iter().zip(&inverse[start(a)..]) {
                    column[j as usize] += count * entry[lane];
                }
            }
        }
    }
}

/// Sums the log determinants of the gaps' precisions.
struct Weighing(f64);

impl Filling for Weighing {
    fn batch(&mut self, rows: &Rows, batch: &Batch, blocks: &mut Blocks, _: &mut [Lanes]) {
        for (lane, &row) in batch.rows.iter().enumerate() {
            self.0 += rows.count(row) * blocks.log_determinant(lane);
        }
    }
}

impl Conditionals {
    pub fn new(parameters: &Parameters) -> Result<Self, Failure> {
        let factor = Cholesky::new(parameters.covariance.clone())?;
        let ((given, q), precision) = (parameters.coefficients.shape(), factor.inverse());
        let slopes = &parameters.coefficients * &precision;
        let entry = |i, j| if i < given { -slopes[(i, j)] } else { precision[(i - given, j)] };
        let log_determinant = (0..q).map(|j| factor.pivot(j).ln()).sum();
        Ok(Self { pulls: Mat::from_fn(given + q, q, entry), given, log_determinant })
    }

    #[inline(always)]
    fn pull(&self, place: usize) -> &[f64] {
        self.pulls.col_as_slice(place - self.given)
    }

    pub fn precision(&self) -> faer::MatRef<'_, f64> {
        self.pulls.subrows(self.given, self.pulls.ncols())
    }

    /// The SD of a cell given all others in its row.
    pub fn sd(&self, place: usize) -> f64 {
        self.pull(place)[place].sqrt().recip()
    }

    /// The mean of a cell given all others in its row.
    #[inline(always)]
    pub fn mean(&self, place: usize, row: &[f64]) -> f64 {
        row[place] - dot(self.pull(place), row) / self.pull(place)[place]
    }

    /// Draws every gap.
    pub fn draw(&self, rows: &mut Rows, rng: &mut Stream) {
        *rng = self.fill(rows, Drawing(rng.clone())).0;
    }

    /// The lower triangle of the expected cross-product.
    pub fn expect(&self, rows: &mut Rows) -> Mat<f64> {
        let upper = self.fill(rows, Expecting(Mat::zeros(rows.width(), rows.width()))).0;
        rows.sums() + upper.transpose()
    }

    /// The residuals, a column for each row, and the precision times them. With the gaps at their
    /// means, their product is the quadratic form of the observed cells alone.
    fn residuals(&self, rows: &Rows, parameters: &Parameters) -> [Mat<f64>; 2] {
        let (x, y) = rows.cells.split_at_row(self.given);
        [y - parameters.coefficients.transpose() * x, self.pulls.transpose() * &rows.cells]
    }

    /// Of the observed cells, without the term in 2 pi. Their covariance has the determinant
    /// `|Sigma| |K[M, M]|`.
    pub fn log_likelihood(&self, rows: &mut Rows, parameters: &Parameters) -> f64 {
        let gaps = self.fill(rows, Weighing(0.0)).0;
        let [residuals, pulled] = self.residuals(rows, parameters);
        let row = |i: usize| {
            rows.weights[i] * dot(residuals.col_as_slice(i), pulled.col_as_slice(i))
                + rows.count(i as u32) * self.log_determinant
        };
        -0.5 * (gaps + (0..rows.weights.len()).map(row).sum::<f64>())
    }

    /// Little's (1988) sum over patterns of how far their means lie from the model's, and the
    /// number of those means.
    pub fn pattern_differences(&self, rows: &mut Rows, parameters: &Parameters) -> (f64, usize) {
        self.fill(rows, Weighing(0.0));
        let (both, q) = (self.residuals(rows, parameters), self.pulls.ncols());
        let pattern = |group: &[u32]| {
            let [residuals, pulled] = both.each_ref().map(|part| {
                let mut sum = vec![0.0; q];
                for i in group.iter().map(|&row| row as usize) {
                    add_scaled(
                        &mut sum,
                        rows.weights[i] * rows.cells[(0, i)],
                        part.col_as_slice(i),
                    );
                }
                sum
            });
            let count: f64 = group.iter().map(|&row| rows.count(row)).sum();
            (dot(&residuals, &pulled) / count, q - rows.patterns.in_row(group[0]).len())
        };
        let counted = rows.patterns.groups().filter(|group| rows.count(group[0]) > 0.0);
        counted.map(pattern).fold((0.0, 0), |a, b| (a.0 + b.0, a.1 + b.1))
    }

    /// Draws some cells of a row given the rest, the last of them first and within `limits`.
    pub fn redraw(
        &self,
        row: &mut [f64],
        places: &[usize],
        limits: (f64, f64),
        rng: &mut Stream,
    ) -> Result<(), Failure> {
        let (size, last) = (places.len(), places.len() - 1);
        let factor =
            Cholesky::new(Mat::from_fn(size, size, |i, j| self.pull(places[j])[places[i]]))?;
        let mut moves: Vec<f64> = places.iter().map(|&place| -dot(self.pull(place), row)).collect();
        factor.forward(&mut moves);
        let (old, sd) = (row[places[last]], factor.pivot(last).sqrt().recip());
        let new = draw_within(old + sd * moves[last], sd, limits, rng);
        moves.iter_mut().for_each(|x| *x += normal(rng));
        moves[last] = (new - old) / sd;
        factor.backward(&mut moves);
        places.iter().zip(moves).for_each(|(&place, by)| row[place] += by);
        row[places[last]] = new;
        Ok(())
    }

    /// Moves all gaps, a batch of rows with equally many at a time.
    fn fill<F: Filling>(&self, rows: &mut Rows, mut filling: F) -> F {
        let (patterns, mut blocks, mut moves) = (rows.patterns.clone(), Blocks::default(), vec![]);
        let (size, prefetcher) =
            (|kind: &u32| patterns.missing(*kind).len(), Prefetcher::default());
        let (mut start, mut factored) = (patterns.kinds.partition_point(|x| size(x) == 0), None);
        vectorised(
            #[inline(always)]
            || {
                while let Some(first) = patterns.kinds.get(start) {
                    let next = patterns.kinds[start..].iter().take(LANES);
                    let end = start + next.take_while(|kind| size(kind) == size(first)).count();
                    let kinds: [u32; LANES] = from_fn(|l| patterns.kinds[(start + l).min(end - 1)]);
                    let missing = from_fn(|lane| patterns.missing(kinds[lane]));
                    for &row in patterns.order[end..].iter().take(LANES) {
                        rows.cells
                            .col_as_slice(row as usize)
                            .iter()
                            .step_by(8)
                            .for_each(|x| prefetcher.ask(x));
                    }
                    if factored.replace(kinds) != Some(kinds) {
                        self.factor(missing, &mut blocks);
                    }
                    let batch = Batch { rows: &patterns.order[start..end], missing };
                    moves.resize(size(first), [0.0; LANES]);
                    self.move_gaps(rows, &batch, &mut blocks, &mut moves, &mut filling);
                    start = end;
                }
            },
        );
        filling
    }

    #[inline(always)]
    fn move_gaps(
        &self,
        rows: &mut Rows,
        batch: &Batch,
        blocks: &mut Blocks,
        moves: &mut [Lanes],
        filling: &mut impl Filling,
    ) {
        for (lane, &row) in batch.rows.iter().enumerate() {
            let cells = rows.cells.col_as_slice(row as usize);
            for (to, &place) in moves.iter_mut().zip(batch.missing[lane]) {
                to[lane] = -dot(self.pull(place as usize), cells);
            }
        }
        blocks.forward(moves);
        filling.batch(rows, batch, blocks, moves);
        blocks.backward(moves);
        for (lane, &row) in batch.rows.iter().enumerate() {
            let cells = rows.cells.col_as_slice_mut(row as usize);
            for (by, &place) in moves.iter().zip(batch.missing[lane]) {
                cells[place as usize] += by[lane];
            }
        }
    }

    #[inline(always)]
    fn factor(&self, missing: [&[u32]; LANES], blocks: &mut Blocks) {
        let entries = blocks.entries(missing[0].len());
        for (lane, missing) in missing.into_iter().enumerate() {
            for (a, &i) in missing.iter().enumerate() {
                let pull = self.pull(i as usize);
                for (&j, entry) in missing[..=a].iter().zip(&mut entries[start(a)..]) {
                    entry[lane] = pull[j as usize];
                }
            }
        }
        blocks.factor();
    }
}
