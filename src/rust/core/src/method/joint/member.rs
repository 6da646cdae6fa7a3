//! How one column stands in a joint normal model, and how its values are read back.

use std::ops::Range;

use statrs::distribution::{ContinuousCDF, Normal};

use crate::numeric::gaussian::Between;
use crate::numeric::sorted;
use crate::numeric::spread::Spread;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Coding {
    /// As it is.
    Measured,
    /// One latent variable, cut into the classes. The first cut is at zero.
    Ordered,
    /// A latent variable for each class but the first. The highest wins, if it is above zero.
    Nominal,
    /// An indicator for each class but the first, taken as a number. The highest wins.
    Indicators,
}

#[derive(Clone)]
pub struct Member {
    pub coding: Coding,
    /// Its cells in a row. A column with one value has none, and that value as its class.
    pub places: Range<usize>,
    pub classes: Vec<f64>,
    shares: Vec<f64>,
    pub spread: Spread,
    /// The ends of each ordered class.
    pub cuts: Vec<f64>,
    /// For each class, where its cells start.
    scores: Vec<Vec<f64>>,
}

/// The cuts of a standard normal that give classes their shares, and each class's mean.
fn normal_scores(shares: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let mut cuts = vec![f64::NEG_INFINITY];
    let mut below = 0.0;
    for share in &shares[..shares.len() - 1] {
        below += share;
        cuts.push(Normal::standard().inverse_cdf(below));
    }
    cuts.push(f64::INFINITY);
    let mean = |ends: &[f64]| Between::new(ends[0], ends[1]).edge(0) - cuts[1];
    (cuts.iter().map(|cut| cut - cuts[1]).collect(), cuts.windows(2).map(mean).collect())
}

impl Member {
    /// From the values that the model learns from. Its cells start at `first`.
    pub fn new(coding: Coding, values: Vec<f64>, first: usize) -> Self {
        let (spread, n) = (Spread::of(&values), values.len() as f64);
        let varies = values.iter().any(|&value| value != values[0]);
        let mut counts = vec![(values.first().copied().unwrap_or(f64::NAN), 1.0)];
        if varies && coding != Coding::Measured {
            let values = sorted(values);
            counts = values.chunk_by(|a, b| a == b).map(|x| (x[0], x.len() as f64 / n)).collect();
        }
        if coding == Coding::Nominal {
            counts.sort_by(|a, b| b.1.total_cmp(&a.1));
        }
        let width = match coding {
            Coding::Measured | Coding::Ordered => usize::from(varies),
            _ => counts.len() - 1,
        };
        let ((classes, shares), places) = (counts.into_iter().unzip(), first..first + width);
        let coding = if varies { coding } else { Coding::Indicators };
        Self { coding, places, classes, shares, spread, cuts: vec![], scores: vec![] }.scored()
    }

    fn scored(mut self) -> Self {
        if self.coding == Coding::Ordered {
            let (cuts, scores) = normal_scores(&self.shares);
            (self.cuts, self.scores) = (cuts, scores.into_iter().map(|x| vec![x]).collect());
        } else if self.coding != Coding::Measured {
            let pair = |j: usize| match (self.coding, self.units(j)) {
                (Coding::Nominal, _) => {
                    normal_scores(&[1.0 - self.shares[j + 1], self.shares[j + 1]]).1
                }
                (_, (centre, scale)) => vec![-centre / scale, (1.0 - centre) / scale],
            };
            let pairs: Vec<Vec<f64>> = (0..self.places.len()).map(pair).collect();
            let cells =
                |class| (1..).zip(&pairs).map(|(j, x)| x[usize::from(j == class)]).collect();
            self.scores = (0..self.classes.len()).map(cells).collect();
        }
        self
    }

    pub fn is_latent(&self) -> bool {
        matches!(self.coding, Coding::Ordered | Coding::Nominal)
    }

    /// The centre and the scale of its jth cell.
    pub fn units(&self, j: usize) -> (f64, f64) {
        match self.coding {
            Coding::Measured => (self.spread.centre, self.spread.scale),
            Coding::Indicators => {
                (self.shares[j + 1], (self.shares[j + 1] * (1.0 - self.shares[j + 1])).sqrt())
            }
            _ => (0.0, 1.0),
        }
    }

    /// The class that its jth cell is for; NaN if it has one cell for all its values.
    pub fn class_at(&self, j: usize) -> f64 {
        if matches!(self.coding, Coding::Measured | Coding::Ordered) {
            f64::NAN
        } else {
            self.classes[j + 1]
        }
    }

    /// The share of its jth cell's variance that knowing the class explains.
    pub fn revealed(&self, j: usize) -> f64 {
        let moment =
            |k| self.scores.iter().zip(&self.shares).map(|(x, p)| p * x[j].powi(k)).sum::<f64>();
        if self.is_latent() { moment(2) - moment(1).powi(2) } else { 1.0 }
    }

    pub fn class_of(&self, value: f64) -> Option<usize> {
        self.classes.iter().position(|&class| class == value)
    }

    /// Writes a value into a row; NaN for a gap.
    #[inline(always)]
    pub fn write(&self, value: f64, row: &mut [f64]) {
        if self.coding == Coding::Measured {
            row[self.places.start] = self.spread.standardise(value);
        } else if let Some(class) = self.class_of(value) {
            row[self.places.clone()].copy_from_slice(&self.scores[class]);
        } else {
            row[self.places.clone()].fill(f64::NAN);
        }
    }

    #[inline(always)]
    pub fn read(&self, row: &[f64]) -> f64 {
        let cells = &row[self.places.clone()];
        let highest = |base: f64, score: &dyn Fn(usize) -> f64| {
            let better =
                |best: (usize, f64), j| if score(j) > best.1 { (j + 1, score(j)) } else { best };
            self.classes[(0..cells.len()).fold((0, base), better).0]
        };
        match self.coding {
            Coding::Measured => self.spread.restore(cells[0]),
            Coding::Ordered => self.classes[self.cuts[1..].partition_point(|&cut| cut < cells[0])],
            Coding::Nominal => highest(0.0, &|j| cells[j]),
            Coding::Indicators => {
                let raw = |j: usize| self.units(j).0 + self.units(j).1 * cells[j];
                highest(1.0 - (0..cells.len()).map(raw).sum::<f64>(), &raw)
            }
        }
    }

    /// Limits on its value as limits on its cell, where one cell decides.
    pub fn cell_limits(&self, (low, high): (f64, f64)) -> (f64, f64) {
        match self.coding {
            Coding::Measured => {
                let [low, high, _] = self.spread.limits((low, high), 0.0);
                (low, high)
            }
            Coding::Ordered => {
                let first = self.classes.partition_point(|&class| class < low);
                let end = self.classes.partition_point(|&class| class <= high);
                (self.cuts[first], self.cuts[end.max(first)])
            }
            _ => (f64::NEG_INFINITY, f64::INFINITY),
        }
    }

    /// A value within limits, for one that rounding or a rare class has left outside them.
    pub fn nearest(&self, value: f64, (low, high): (f64, f64)) -> f64 {
        if self.coding == Coding::Measured {
            return value.max(low).min(high);
        }
        let allowed = self.classes.iter().copied().filter(|class| (low..=high).contains(class));
        allowed.min_by(|a, b| (a - value).abs().total_cmp(&(b - value).abs())).unwrap_or(value)
    }
}
