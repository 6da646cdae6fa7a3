//! Factors and solves several small positive definite matrices of one size at once, one in each
//! lane of a vector. Alone, each would spend its time waiting on roots and divisions.

use std::array::from_fn;

pub const LANES: usize = 8;
pub type Lanes = [f64; LANES];

/// Lower triangles, row after row.
#[derive(Default)]
pub struct Blocks {
    size: usize,
    /// `L`, with the reciprocals of its diagonal.
    factor: Vec<Lanes>,
    /// Where it has been asked for, the inverse of `L L'`.
    inverse: Vec<Lanes>,
    column: Vec<Lanes>,
}

#[inline(always)]
pub fn start(row: usize) -> usize {
    row * (row + 1) / 2
}

/// `from - a'b`.
#[inline(always)]
fn less_dot(mut from: Lanes, a: &[Lanes], b: &[Lanes]) -> Lanes {
    for (a, b) in a.iter().zip(b) {
        from = from_fn(|l| from[l] - a[l] * b[l]);
    }
    from
}

#[inline(always)]
fn times(a: Lanes, b: Lanes) -> Lanes {
    from_fn(|l| a[l] * b[l])
}

impl Blocks {
    /// Room for the matrices, to be filled and then factored.
    #[inline(always)]
    pub fn entries(&mut self, size: usize) -> &mut [Lanes] {
        self.size = size;
        self.inverse.clear();
        self.factor.resize(start(size), [0.0; LANES]);
        &mut self.factor
    }

    #[inline(always)]
    pub fn factor(&mut self) {
        for i in 0..self.size {
            let (above, row) = self.factor.split_at_mut(start(i));
            for j in 0..i {
                let other = &above[start(j)..][..=j];
                row[j] = times(less_dot(row[j], &row[..j], other), other[j]);
            }
            row[i] = less_dot(row[i], &row[..i], &row[..i]).map(|pivot| 1.0 / pivot.sqrt());
        }
    }

    /// `x <- L^-1 x`.
    #[inline(always)]
    pub fn forward(&self, x: &mut [Lanes]) {
        for i in 0..self.size {
            let row = &self.factor[start(i)..][..=i];
            x[i] = times(less_dot(x[i], &x[..i], row), row[i]);
        }
    }

    /// `x <- L'^-1 x`.
    #[inline(always)]
    pub fn backward(&self, x: &mut [Lanes]) {
        for i in (0..self.size).rev() {
            let row = &self.factor[start(i)..][..=i];
            let solved = times(x[i], row[i]);
            x[i] = solved;
            for (x, entry) in x[..i].iter_mut().zip(row) {
                *x = from_fn(|l| x[l] - solved[l] * entry[l]);
            }
        }
    }

    /// From the last column to the first, by Takahashi's equations `L' A^-1 = L^-1`.
    #[inline(always)]
    pub fn inverse(&mut self) -> &[Lanes] {
        let Self { size, factor, inverse, column } = self;
        if !inverse.is_empty() {
            return inverse;
        }
        inverse.resize(start(*size), [0.0; LANES]);
        for j in (0..*size).rev() {
            let scale = factor[start(j) + j];
            column.clear();
            column.extend((j + 1..*size).map(|i| times(factor[start(i) + j], scale)));
            let mut corner = times(scale, scale);
            for i in j + 1..*size {
                let mut sum =
                    less_dot([0.0; LANES], &column[..i - j], &inverse[start(i) + j + 1..]);
                for k in i + 1..*size {
                    sum = from_fn(|l| sum[l] - column[k - j - 1][l] * inverse[start(k) + i][l]);
                }
                inverse[start(i) + j] = sum;
                corner = from_fn(|l| corner[l] - column[i - j - 1][l] * sum[l]);
            }
            inverse[start(j) + j] = corner;
        }
        inverse
    }

    pub fn log_determinant(&self, lane: usize) -> f64 {
        -2.0 * (0..self.size).map(|i| self.factor[start(i) + i][lane].ln()).sum::<f64>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tridiagonal_matrix_worked_by_hand() {
        // [2 -1 0; -1 2 -1; 0 -1 2] has the determinant 4 and the inverse [3 2 1; 2 4 2; 1 2 3] /
        // 4.
        let (mut blocks, scale) = (Blocks::default(), |lane: usize| 1.0 + lane as f64);
        let entries = [2.0, -1.0, 2.0, 0.0, -1.0, 2.0].map(|x| from_fn(|lane| x * scale(lane)));
        blocks.entries(3).copy_from_slice(&entries);
        blocks.factor();
        let mut x = [[4.0; LANES], [0.0; LANES], [0.0; LANES]];
        blocks.forward(&mut x);
        blocks.backward(&mut x);
        for lane in 0..LANES {
            let agree = |found: &[Lanes], expected: &[f64]| {
                found.iter().zip(expected).all(|(a, b)| (a[lane] * scale(lane) - b).abs() < 1e-12)
            };
            assert!(agree(&x, &[3.0, 2.0, 1.0]));
            assert!(agree(blocks.inverse(), &[0.75, 0.5, 1.0, 0.25, 0.5, 0.75]));
            assert!((blocks.log_determinant(lane).exp() / scale(lane).powi(3) - 4.0).abs() < 1e-12);
        }
    }
}
