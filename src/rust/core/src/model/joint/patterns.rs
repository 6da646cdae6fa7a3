//! Which cells of each row are missing. Patterns are numbered from the fewest gaps to the most, and
//! stored in that order, which is the one that they are worked on in.

use std::collections::HashMap;

use faer::Mat;

pub struct Patterns {
    /// Every pattern's missing places within a row, end to end, and where each starts.
    places: Vec<u32>,
    starts: Vec<usize>,
    /// Each row's pattern.
    of: Vec<u32>,
    /// The rows by pattern, and their patterns.
    pub order: Vec<u32>,
    pub kinds: Vec<u32>,
}

/// For each row, a bit for each NaN, in so many words.
fn masks(cells: &Mat<f64>, words: usize) -> Vec<u64> {
    let word =
        |cells: &[f64]| cells.iter().rev().fold(0, |word, x| word << 1 | u64::from(x.is_nan()));
    let mut masks = Vec::with_capacity(words * cells.ncols());
    (0..cells.ncols()).for_each(|row| masks.extend(cells.col_as_slice(row).chunks(64).map(word)));
    masks
}

impl Patterns {
    /// The patterns of the NaNs, where each column of `cells` is a row.
    pub fn find(cells: &Mat<f64>) -> Self {
        let words = cells.nrows().div_ceil(64);
        let (masks, mut known, mut distinct) = (masks(cells, words), HashMap::new(), Vec::new());
        let mut number = |mask| {
            *known.entry(mask).or_insert_with(|| {
                distinct.push((mask, distinct.len()));
                distinct.len() - 1
            })
        };
        let found: Vec<usize> = masks.chunks(words).map(&mut number).collect();
        distinct
            .sort_by_cached_key(|x: &(&[u64], _)| x.0.iter().map(|x| x.count_ones()).sum::<u32>());
        let (mut places, mut starts, mut renumbered) = (vec![], vec![0], vec![0; distinct.len()]);
        for (new, (mask, old)) in (0..).zip(distinct) {
            for (first, mut word) in (0..).step_by(64).zip(mask.iter().copied()) {
                while word != 0 {
                    places.push(first + word.trailing_zeros());
                    word &= word - 1;
                }
            }
            starts.push(places.len());
            renumbered[old] = new;
        }
        Self::new(places, starts, found.into_iter().map(|old| renumbered[old]).collect())
    }

    fn new(places: Vec<u32>, starts: Vec<usize>, of: Vec<u32>) -> Self {
        let mut next = vec![0; starts.len()];
        of.iter().for_each(|&kind| next[kind as usize + 1] += 1);
        (1..next.len()).for_each(|k| next[k] += next[k - 1]);
        let (mut order, mut kinds) = (vec![0; of.len()], vec![0; of.len()]);
        for (row, &kind) in (0..).zip(&of) {
            let place = &mut next[kind as usize];
            (order[*place], kinds[*place]) = (row, kind);
            *place += 1;
        }
        Self { places, starts, of, order, kinds }
    }

    /// The same patterns, for other rows.
    pub fn for_rows(&self, of: Vec<u32>) -> Self {
        Self::new(self.places.clone(), self.starts.clone(), of)
    }

    pub fn of(&self, row: u32) -> u32 {
        self.of[row as usize]
    }

    #[inline(always)]
    pub fn missing(&self, kind: u32) -> &[u32] {
        &self.places[self.starts[kind as usize]..self.starts[kind as usize + 1]]
    }

    #[inline(always)]
    pub fn in_row(&self, row: u32) -> &[u32] {
        self.missing(self.of[row as usize])
    }

    /// The rows of each pattern.
    pub fn groups(&self) -> impl Iterator<Item = &[u32]> {
        self.kinds.chunk_by(|a, b| a == b).scan(0, |end, run| {
            *end += run.len();
            Some(&self.order[*end - run.len()..*end])
        })
    }
}
