//! What the sampler changed or noticed, as one entry for each column and cause.

use std::collections::BTreeMap;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// Gross outliers were pulled in for the fits. The size is their number.
    Outliers,
    /// The ridge was used. The size is how much of it.
    Thin,
    /// The predictors all but determine the column. The size is the share explained.
    Determined,
    /// Predictors that were missing with the column, and pinned it, were left out.
    Unpinned,
    /// A fit failed, and was repeated with the whole ridge.
    Firmed,
    /// That failed too, and the column was drawn without predictors.
    Simplified,
    /// Some predictions lay beyond all donors'. The size is their share of the gaps.
    BeyondDonors,
    /// Some rows' classes had no donor. The size is their share of the gaps.
    OtherClass,
    /// No value agreed with the rest of some rows. The size is their number.
    Unsatisfied,
    /// A joint model got a ridge prior. The size is how many rows that is worth.
    Ridge,
    /// The column is hardly ever observed with another of its joint model.
    Apart,
    /// A joint model mixes too slowly for the default spacing. The size is what it needs.
    Slow,
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Self::Outliers => "outliers",
            Self::Thin => "thin",
            Self::Determined => "determined",
            Self::Unpinned => "unpinned",
            Self::Firmed => "firmed",
            Self::Simplified => "simplified",
            Self::BeyondDonors => "beyond_donors",
            Self::OtherClass => "other_class",
            Self::Unsatisfied => "unsatisfied",
            Self::Ridge => "ridge",
            Self::Apart => "apart",
            Self::Slow => "slow",
        }
    }
}

/// The largest size seen for each column and cause.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Events(pub BTreeMap<(usize, Cause), f64>);

impl Events {
    pub fn note(&mut self, column: usize, cause: Cause, size: f64) {
        let largest = self.0.entry((column, cause)).or_insert(size);
        *largest = largest.max(size);
    }
}
