//! The reader's own embeddings of words, by feature hashing. So it needs no vocabulary, and serves any backbone.

use burn::tensor::Tensor;
use worldflow_nn::tensors::rows;
use worldflow_nn::weights::{Init, Scope};

/// A word's embedding is the sum of two of so many rows.
const BUCKETS: usize = 1024;

/// No more of a text's words than this are read.
const LONGEST: usize = 512;

pub(super) struct WordEmbeddings(Tensor<2>);

impl WordEmbeddings {
    pub fn new(scope: &Scope, width: usize) -> Self {
        // A table is no linear map, and Muon leaves alone what has three dimensions.
        Self(scope.get("embeddings", [1, BUCKETS, width], Init::Spread(0.7)).squeeze_dim(0))
    }

    /// `[words, width]`.
    pub fn forward(&self, words: &[u32]) -> Tensor<2> {
        let part = |shift: u32| rows(self.0.clone(), words.iter().map(|hash| (hash >> shift) as usize % BUCKETS));
        part(0) + part(16)
    }
}

/// The hash of each word, number and mark of `text`, or of nothing if it has none. Case matters only in a single
/// letter, which may be a view's label.
pub(super) fn words(text: &str) -> Vec<u32> {
    let pieces = text.split_inclusive(|letter: char| !letter.is_alphanumeric()).flat_map(|piece| {
        let (word, mark) = piece.split_at(piece.trim_end_matches(|letter: char| !letter.is_alphanumeric()).len());
        [word, mark.trim()]
    });
    let hash = |word: &str| match word.len() {
        1 => crc32c::crc32c(word.as_bytes()),
        _ => crc32c::crc32c(word.to_lowercase().as_bytes()),
    };
    let all = Vec::from_iter(pieces.filter(|piece| !piece.is_empty()).take(LONGEST).map(hash));
    if all.is_empty() { vec![0] } else { all }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spacing_and_the_case_of_words_change_nothing_but_a_label_is_no_article() {
        assert_eq!(words("Add  (1)A+B:\n Mugs?"), words("add ( 1 ) A + B : mugs ?"));
        assert_eq!((words("(1) A+B").len(), words(" ").len()), (6, 1));
        assert_ne!(words("A"), words("a"));
    }
}
