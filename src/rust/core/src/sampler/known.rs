//! The observed cells that a model learns from.

use std::ops::Range;

use super::plan::Column;
use crate::numeric::sorted;

#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub column: &'a Column,
    pub rows: &'a [u32],
    /// The sampling weights of all the plan's rows.
    pub weights: Option<&'a [f64]>,
}

impl<'a> Known<'a> {
    /// The value at a place among the rows.
    #[inline(always)]
    pub fn value(&self, place: u32) -> f64 {
        self.column.values[self.rows[place as usize] as usize]
    }

    pub fn values(self) -> impl Iterator<Item = f64> + Clone + use<'a> {
        self.rows.iter().map(move |&row| self.column.values[row as usize])
    }

    pub fn sorted(&self) -> Vec<f64> {
        sorted(self.values().collect())
    }

    pub fn is_constant(&self) -> bool {
        self.values().all(|value| value == self.value(0))
    }

    pub fn mean(&self) -> f64 {
        let weights =
            self.rows.iter().map(|&row| self.weights.map_or(1.0, |all| all[row as usize]));
        let sum: f64 = weights.clone().zip(self.values()).map(|(weight, x)| weight * x).sum();
        sum / weights.sum::<f64>()
    }

    /// What makes the weights sum to Kish's effective size, `(sum w)^2 / sum w^2`.
    pub fn weight_scale(&self) -> Option<f64> {
        let all = self.weights?;
        let weights = self.rows.iter().map(|&row| all[row as usize]);
        Some(weights.clone().sum::<f64>() / weights.map(|w| w * w).sum::<f64>())
    }

    /// The number of rows over their effective size.
    pub fn design_effect(&self) -> f64 {
        let size = |weights: Vec<f32>| weights.into_iter().map(f64::from).sum::<f64>();
        self.fit_weights().map_or(1.0, |weights| self.rows.len() as f64 / size(weights))
    }

    pub fn row_weights(&self) -> Vec<f32> {
        self.fit_weights().unwrap_or_else(|| vec![1.0; self.rows.len()])
    }

    pub fn fit_weights(&self) -> Option<Vec<f32>> {
        let (all, scale) = self.weights.zip(self.weight_scale())?;
        Some(self.rows.iter().map(|&row| (scale * all[row as usize]) as f32).collect())
    }
}

/// The distinct known values, and each known row's place among them.
pub struct Classes {
    pub values: Vec<f64>,
    of_rows: Vec<u32>,
}

impl Classes {
    pub fn new(known: Known) -> Self {
        let mut values = known.sorted();
        values.dedup();
        values.shrink_to_fit();
        let class = |&x: &f64| values.partition_point(|&value| value < x) as u32;
        Self { of_rows: known.column.values.iter().map(class).collect(), values }
    }

    /// Zero and one, of no column.
    pub fn binary() -> Self {
        Self { values: vec![0.0, 1.0], of_rows: Vec::new() }
    }

    #[inline(always)]
    pub fn of(&self, row: u32) -> u32 {
        self.of_rows[row as usize]
    }

    /// The class that is nearest to any value.
    #[inline(always)]
    pub fn find(&self, value: f64) -> u32 {
        let values = &self.values;
        let above = values[..values.len() - 1].partition_point(|&other| other < value);
        let below = above.saturating_sub(1);
        (if value - values[below] < values[above] - value { below } else { above }) as u32
    }

    /// The classes within a row's limits, or any one class if none is.
    pub fn within(&self, (low, high): (f64, f64)) -> Range<usize> {
        let values = &self.values;
        let classes = values.partition_point(|&x| x < low)..values.partition_point(|&x| x <= high);
        if classes.is_empty() { 0..1 } else { classes }
    }
}

/// The rows below `end` that are not among the ascending `rows`.
pub fn complement(rows: &[u32], end: usize) -> Vec<u32> {
    let (mut others, mut next) = (Vec::with_capacity(end - rows.len()), 0);
    for &row in rows.iter().chain(&[end as u32]) {
        others.extend(next..row);
        next = row + 1;
    }
    others
}
