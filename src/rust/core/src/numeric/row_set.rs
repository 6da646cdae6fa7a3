//! A set of rows as bits, for counting those that two sets share.

pub struct RowSet(Vec<u64>);

impl RowSet {
    pub fn new(rows: &[u32]) -> Self {
        let mut words = vec![0; rows.iter().max().map_or(0, |&last| last as usize / 64 + 1)];
        rows.iter().for_each(|&row| words[row as usize / 64] |= 1 << (row % 64));
        Self(words)
    }

    pub fn shared(&self, other: &Self) -> f64 {
        self.0.iter().zip(&other.0).map(|(a, b)| (a & b).count_ones()).sum::<u32>().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_rows_are_counted() {
        let sets = [&[0, 63, 64, 200][..], &[64, 1, 0], &[]].map(RowSet::new);
        assert_eq!(sets.each_ref().map(|set| set.shared(&sets[0])), [4.0, 2.0, 0.0]);
    }
}
