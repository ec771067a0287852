//! A row of bits, stored as run lengths.

use std::ops::{BitAndAssign, BitOrAssign};

use fixedbitset::{Block, FixedBitSet};
use serde::{Deserialize, Serialize};

const WORD: usize = Block::BITS as usize;
/// More than the finest grid needs, and little enough that a damaged file cannot exhaust memory.
const MAX_STORED_BITS: u64 = 1 << 22;

/// A row of bits. In a file it is the lengths of its runs, zeros first: `[2, 1, 3]` is `001000`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Vec<u32>", try_from = "Vec<u32>")]
pub struct Bits(FixedBitSet);

impl Bits {
    #[inline]
    pub fn zeros(len: usize) -> Self {
        Self(FixedBitSet::with_capacity(len))
    }

    pub fn ones_of(len: usize) -> Self {
        let mut bits = Self::zeros(len);
        bits.0.insert_range(..);
        bits
    }

    /// Whether each of `values` passes `test`.
    pub fn testing<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> Self {
        let word = |chunk: &[T]| (0..).zip(chunk).fold(0, |word, (bit, &value)| word | Block::from(test(value)) << bit);
        Self(FixedBitSet::with_capacity_and_blocks(values.len(), values.chunks(WORD).map(word)))
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// False past the end.
    #[inline]
    pub fn get(&self, index: usize) -> bool {
        self.0.contains(index)
    }

    #[inline]
    pub fn set(&mut self, index: usize) {
        self.0.insert(index);
    }

    /// The indices of the set bits, in order.
    #[inline]
    pub fn ones(&self) -> impl Iterator<Item = usize> {
        self.0.ones()
    }

    #[inline]
    pub fn count_ones(&self) -> usize {
        self.0.count_ones(..)
    }

    /// Taken as a grid with rows of `columns`, how many bits are set in each of its quarters, row by row.
    pub fn count_quarters(&self, columns: usize) -> [usize; 4] {
        let (height, width) = (self.len() / columns / 2, columns / 2);
        let start = |quarter: usize, row: usize| (quarter / 2 * height + row) * columns + quarter % 2 * width;
        let count = |start: usize| self.0.count_ones(start..start + width);
        [0, 1, 2, 3].map(|quarter| (0..height).map(|row| count(start(quarter, row))).sum())
    }

    /// The row with only those of its set bits whose index passes a test.
    pub fn retained(&self, keep: impl Fn(usize) -> bool) -> Self {
        let mut retained = Self::zeros(self.len());
        self.ones().filter(|&index| keep(index)).for_each(|index| retained.set(index));
        retained
    }

    /// The OR of the row's successive stretches of `len` bits.
    pub fn folded(&self, len: usize) -> Self {
        let mut folded = Self::zeros(len);
        for start in (0..self.len()).step_by(len) {
            for (word, done) in folded.0.as_mut_slice().iter_mut().zip((0..).step_by(WORD)) {
                *word |= self.word_from(start + done, len - done);
            }
        }
        folded
    }

    /// The bits from `start` on, as many as a word holds but no more than `most`, which is not 0.
    fn word_from(&self, start: usize, most: usize) -> Block {
        let word = |index: usize| self.0.as_slice().get(index).map_or(0, |&word| word as u128);
        let pair = word(start / WORD) | word(start / WORD + 1) << WORD;
        (pair >> (start % WORD)) as Block & Block::MAX >> WORD.saturating_sub(most)
    }
}

// Rows come from files, so their lengths may differ. `FixedBitSet`'s own operators would then clear or lengthen `self`.
impl BitAndAssign<&Self> for Bits {
    #[inline]
    fn bitand_assign(&mut self, other: &Self) {
        self.0.as_mut_slice().iter_mut().zip(other.0.as_slice()).for_each(|(word, other)| *word &= other);
    }
}

impl BitOrAssign<&Self> for Bits {
    #[inline]
    fn bitor_assign(&mut self, other: &Self) {
        self.0.as_mut_slice().iter_mut().zip(other.0.as_slice()).for_each(|(word, other)| *word |= other);
    }
}

impl FromIterator<bool> for Bits {
    fn from_iter<I: IntoIterator<Item = bool>>(bits: I) -> Self {
        Self::testing(&Vec::from_iter(bits), |bit| bit)
    }
}

impl From<Bits> for Vec<u32> {
    fn from(bits: Bits) -> Self {
        let (mut runs, mut length) = (Vec::new(), 0);
        for index in 0..bits.len() {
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
                bits.0.insert_range(start..end);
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
    use crate::Seed;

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
            let grid: Bits = (0..4 * 2 * len).map(|_| rng.random_bool(0.4)).collect();
            let quarter = |index: usize| index / (4 * len) * 2 + index % (2 * len) / len;
            let counts = [0, 1, 2, 3].map(|wanted| grid.ones().filter(|&index| quarter(index) == wanted).count());
            assert_eq!(grid.count_quarters(2 * len), counts);
        }
    }

    #[test]
    fn an_absurd_length_is_refused() {
        assert!(Bits::try_from(vec![u32::MAX; 3]).is_err());
    }
}
