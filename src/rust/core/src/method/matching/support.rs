//! The values that a column was seen to take, which are the only ones that matching gives.

use crate::numeric::grid::Grid;

/// How many values are looked up together.
const BATCH: usize = 64;
/// With so few distinct values, much of a shift is lost at the ends.
const COARSE: usize = 20;

pub struct Support {
    amount: bool,
    /// The lowest value, and the highest that a shift may reach.
    range: (f64, f64),
    highest: f64,
    /// Values far more common than their neighbours, such as the zeros of an amount. A shift
    /// neither leaves nor enters one, so it keeps the share that the donors give it.
    piles: Vec<f64>,
    /// All other values, ascending.
    values: Vec<f64>,
    /// The grid works in single precision, so it is given `(x - middle) * per_range`.
    middle: f64,
    per_range: f64,
    grid: Grid,
    /// Where each cell's values start, and where the last one's end.
    starts: Vec<u32>,
}

impl Support {
    /// From the observed values, ascending. A shift may pass the highest by `headroom`.
    pub fn new(observed: Vec<f64>, headroom: f64) -> Self {
        let amount = is_amount(&observed);
        let (piles, highest) = (piles(&observed), observed[observed.len() - 1]);
        let range = (observed[0], highest + headroom);
        let mut values = observed;
        values.dedup();
        values.retain(|value| !piles.contains(value));
        values.shrink_to_fit();
        let (low, middle, high) = (values[0], values[values.len() / 2], values[values.len() - 1]);
        let per_range = 1.0 / (high - low).max(f64::MIN_POSITIVE);
        let key = |x: f64| ((x - middle) * per_range) as f32;
        let grid = Grid::new(
            &values,
            |&x| key(x).into(),
            (key(low), key(high)),
            (values.len() / 32).max(8),
        );
        let mut starts = Vec::with_capacity(grid.cells() + 1);
        for (place, &value) in (0..).zip(&values) {
            starts.resize(grid.cell(key(value)) as usize + 1, place);
        }
        starts.resize(grid.cells() + 1, values.len() as u32);
        Self { amount, range, highest, piles, values, middle, per_range, grid, starts }
    }

    pub fn range(&self) -> (f64, f64) {
        self.range
    }

    /// Whether the column is an amount: never negative, and skewed or piled at zero.
    pub fn is_amount(&self) -> bool {
        self.amount
    }

    /// Whether a shift moves all values alike, and is hardly rounded.
    pub fn shifts_freely(&self) -> bool {
        !self.amount && self.piles.is_empty() && self.values.len() > COARSE
    }

    /// Moves each value by `shift(place, value)`, and then to the nearest observed value.
    #[inline(always)]
    pub fn shift(&self, values: &mut [f64], shift: impl Fn(usize, f64) -> f64) {
        let mut aims = [0.0; BATCH];
        for (batch, values) in values.chunks_mut(BATCH).enumerate() {
            for (k, (aim, &value)) in aims.iter_mut().zip(values.iter()).enumerate() {
                *aim = value + shift(batch * BATCH + k, value);
            }
            self.snap(&mut aims[..values.len()]);
            for &pile in &self.piles {
                aims.iter_mut()
                    .zip(values.iter())
                    .for_each(|(aim, &value)| *aim = if value == pile { pile } else { *aim });
            }
            values.copy_from_slice(&aims[..values.len()]);
        }
    }

    /// Binary searches in step with each other, so that their reads of memory overlap.
    fn snap(&self, aims: &mut [f64]) {
        let (middle, per_range, values) = (self.middle, self.per_range, &self.values[..]);
        let (mut below, mut widest) = ([0u32; BATCH], 0);
        let below = &mut below[..aims.len()];
        self.grid.fill(aims, below, |aim| ((aim - middle) * per_range) as f32, |cell| cell);
        for below in below.iter_mut() {
            let bounds = &self.starts[*below as usize..][..2];
            *below = bounds[0].saturating_sub(1);
            widest |= bounds[1] - bounds[0];
        }
        let at = |place: u32| values[(values.len() - 1).min(place as usize)];
        for step in (0..u32::BITS - widest.leading_zeros()).rev().map(|bit| 1 << bit) {
            for (below, &aim) in below.iter_mut().zip(aims.iter()) {
                *below += step * u32::from(at(*below + step) <= aim);
            }
        }
        let open = if self.range.1 > self.highest { self.highest } else { f64::INFINITY };
        for (aim, &below) in aims.iter_mut().zip(below.iter()) {
            let pair = [at(below), at(below + 1)];
            let nearest = pair[usize::from(*aim - pair[0] > pair[1] - *aim)];
            *aim = if *aim > open { aim.min(self.range.1) } else { nearest };
        }
    }
}

/// Of ascending values: none is negative, and the upper tail is twice as long as the lower.
fn is_amount(sorted: &[f64]) -> bool {
    let tail = sorted.len() / 20;
    let (low, middle, high) =
        (sorted[tail], sorted[sorted.len() / 2], sorted[sorted.len() - 1 - tail]);
    sorted[0] >= 0.0 && high - middle > 2.0 * (middle - low)
}

/// The piles among ascending values. The rarest value is never one.
fn piles(sorted: &[f64]) -> Vec<f64> {
    let least = (sorted.len() / 50).max(5);
    let (mut piles, mut before) = (Vec::new(), 0);
    let mut runs = sorted.chunk_by(|a, b| a == b).peekable();
    while let Some(run) = runs.next() {
        let neighbours = runs.peek().map_or(0, |next| next.len()).max(before);
        if neighbours > 0 && run.len() >= least.max(3 * neighbours) {
            piles.push(run[0]);
        }
        before = run.len();
    }
    piles
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shifted(support: &Support, value: f64, shift: f64) -> f64 {
        let mut values = [value];
        support.shift(&mut values, |_, _| shift);
        values[0]
    }

    #[test]
    fn shifts_land_on_the_nearest_value_but_spare_a_pile() {
        let support = Support::new([vec![0.0; 20], vec![1.0, 2.0, 4.0, 1e9]].concat(), 0.0);
        assert_eq!(shifted(&support, 0.0, 3.0), 0.0);
        assert_eq!(shifted(&support, 1.0, -5.0), 1.0);
        assert_eq!(shifted(&support, 1.0, 1.9), 2.0);
        assert_eq!(shifted(&support, 1.0, 2.1), 4.0);
        assert_eq!(shifted(&support, 4.0, 1e300), 1e9);
    }

    #[test]
    fn headroom_lets_a_shift_pass_the_highest_value() {
        let support = Support::new(vec![1.0, 2.0, 4.0], 3.0);
        assert_eq!([1.4, 2.5, 9.0].map(|shift| shifted(&support, 2.0, shift)), [4.0, 4.5, 7.0]);
    }

    #[test]
    fn agrees_with_a_plain_search() {
        let values: Vec<f64> = (0..3000).map(|i| 1.6e9 + (f64::from(i) * 0.005).exp()).collect();
        let support = Support::new(values.clone(), 0.0);
        for shift in (0..400).map(|i| (f64::from(i) * 0.04).exp() - 2.0) {
            let distance = |value: &f64| (value - (values[0] + shift)).abs();
            let nearest = values.iter().min_by(|a, b| distance(a).total_cmp(&distance(b)));
            assert_eq!(Some(&shifted(&support, values[0], shift)), nearest);
        }
    }
}
