//! A row of bits, stored as run lengths.

use std::ops::{BitAndAssign, BitOrAssign};

use serde::{Deserialize, Serialize};

const WORD: usize = u64::BITS as usize;
/// More than the finest grid needs, and little enough that a damaged file cannot exhaust memory.
const MAX_STORED_BITS: u64 = 1 << 22;

/// A row of bits. In a file it is the lengths of its runs, zeros first: `[2, 1, 3]` is `001000`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Vec<u32>", try_from = "Vec<u32>")]
pub struct Bits {
    len: usize,
    words: Vec<u64>,
}

impl Bits {
    pub fn zeros(len: usize) -> Self {
        Self { len, words: vec![0; len.div_ceil(WORD)] }
    }

    pub fn ones_of(len: usize) -> Self {
        let word = |start: usize| u64::MAX >> WORD.saturating_sub(len - start);
        Self { len, words: (0..len).step_by(WORD).map(word).collect() }
    }

    /// Whether each of `values` passes `test`.
    pub fn testing<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> Self {
        let word = |values: &[T]| (0..).zip(values).fold(0, |word, (bit, &value)| word | u64::from(test(value)) << bit);
        Self { len: values.len(), words: values.chunks(WORD).map(word).collect() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn get(&self, index: usize) -> bool {
        self.words.get(index / WORD).is_some_and(|word| word >> (index % WORD) & 1 == 1)
    }

    pub fn set(&mut self, index: usize) {
        self.words[index / WORD] |= 1 << (index % WORD);
    }

    /// The indices of the set bits, in order.
    pub fn ones(&self) -> impl Iterator<Item = usize> {
        self.words.iter().enumerate().flat_map(|(index, &word)| {
            let nonzero = |word: u64| (word != 0).then_some(word);
            std::iter::successors(nonzero(word), move |word| nonzero(word & (word - 1)))
                .map(move |word| index * WORD + word.trailing_zeros() as usize)
        })
    }

    pub fn count_ones(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Taken as a grid with rows of `columns`, how many bits are set in each of its quarters, row by row.
    pub fn count_quarters(&self, columns: usize) -> [usize; 4] {
        let half = self.len / columns / 2;
        let start = |quarter: usize, row: usize| (quarter / 2 * half + row) * columns + quarter % 2 * (columns / 2);
        [0, 1, 2, 3].map(|quarter| (0..half).map(|row| self.count_from(start(quarter, row), columns / 2)).sum())
    }

    /// How many of the `len` bits from `start` are set.
    fn count_from(&self, start: usize, len: usize) -> usize {
        (0..len).step_by(WORD).map(|done| self.word_from(start + done, len - done).count_ones() as usize).sum()
    }

    /// The row with only those of its set bits whose index passes a test.
    pub fn retained(&self, keep: impl Fn(usize) -> bool) -> Self {
        let mut retained = Self::zeros(self.len);
        self.ones().filter(|&index| keep(index)).for_each(|index| retained.set(index));
        retained
    }

    /// The OR of the row's successive stretches of `len` bits.
    pub fn folded(&self, len: usize) -> Self {
        let mut folded = Self::zeros(len);
        for start in (0..self.len).step_by(len) {
            for (word, done) in folded.words.iter_mut().zip((0..).step_by(WORD)) {
                *word |= self.word_from(start + done, len - done);
            }
        }
        folded
    }

    /// The bits from `start` on, as many as a word holds but no more than `most`, which is not 0.
    fn word_from(&self, start: usize, most: usize) -> u64 {
        let word = |index: usize| u128::from(self.words.get(index).copied().unwrap_or(0));
        let pair = word(start / WORD) | word(start / WORD + 1) << WORD;
        (pair >> (start % WORD)) as u64 & u64::MAX >> WORD.saturating_sub(most)
    }
}

impl BitAndAssign<&Self> for Bits {
    fn bitand_assign(&mut self, other: &Self) {
        self.words.iter_mut().zip(&other.words).for_each(|(word, other)| *word &= other);
    }
}

impl BitOrAssign<&Self> for Bits {
    fn bitor_assign(&mut self, other: &Self) {
        self.words.iter_mut().zip(&other.words).for_each(|(word, other)| *word |= other);
    }
}

impl FromIterator<bool> for Bits {
    fn from_iter<I: IntoIterator<Item = bool>>(bits: I) -> Self {
        let mut row = Self::default();
        for bit in bits {
            if row.len.is_multiple_of(WORD) {
                row.words.push(0);
            }
            if bit {
                row.set(row.len);
            }
            row.len += 1;
        }
        row
    }
}

impl From<Bits> for Vec<u32> {
    fn from(bits: Bits) -> Self {
        let (mut runs, mut length) = (Vec::new(), 0);
        for index in 0..bits.len {
            if bits.get(index) != (runs.len() % 2 == 1) {
                runs.push(std::mem::take(&mut length));
            }
            length += 1;
        }
        runs.push(length);
        runs
    }
}

impl TryFrom<Vec<u32>> for Bits {
    type Error = String;

    fn try_from(runs: Vec<u32>) -> Result<Self, String> {
        let len: u64 = runs.iter().copied().map(u64::from).sum();
        if len > MAX_STORED_BITS {
            return Err(format!("{len} placement bits are more than any grid has"));
        }
        let (mut bits, mut start) = (Self::zeros(len as usize), 0);
        for (run, length) in runs.into_iter().enumerate() {
            let end = start + length as usize;
            if run % 2 == 1 {
                (start..end).for_each(|index| bits.set(index));
            }
            start = end;
        }
        Ok(bits)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random::Seed;

    #[test]
    fn runs_start_with_zeros() {
        let stored = |bits: &[bool]| Vec::from(bits.iter().copied().collect::<Bits>());
        assert_eq!(stored(&[false, false, true, false, false, false]), [2, 1, 3]);
        assert_eq!(stored(&[true, true]), [0, 2]);
    }

    #[test]
    fn a_stored_row_comes_back_with_the_same_ones() {
        let mut rng = Seed::new(1).rng();
        for len in [0, 1, 63, 64, 65, 500] {
            let plain: Vec<bool> = (0..len).map(|_| rng.random_bool(0.4)).collect();
            let bits = Bits::try_from(Vec::from(plain.iter().copied().collect::<Bits>())).unwrap();
            assert_eq!(bits.len(), len);
            assert!(bits.ones().eq((0..len).filter(|&index| plain[index])));
        }
    }

    #[test]
    fn folding_and_counting_by_words_agree_with_single_bits() {
        let mut rng = Seed::new(2).rng();
        for len in [1, 20, 64, 100, 200] {
            let bits: Bits = (0..3 * len).map(|_| rng.random_bool(0.02)).collect();
            let folded: Bits = (0..len).map(|index| (0..3).any(|part| bits.get(part * len + index))).collect();
            assert_eq!(bits.folded(len), folded);
            assert!(
                (0..2 * len).all(|start| bits.count_from(start, len)
                    == (start..start + len).filter(|&index| bits.get(index)).count())
            );
        }
    }

    #[test]
    fn an_absurd_length_is_refused() {
        assert!(Bits::try_from(vec![u32::MAX; 3]).is_err());
    }
}
