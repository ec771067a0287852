//! How the tokens of one pass follow one another.

use std::ops::Range;

/// A trunk of tokens, and then branches that each continue the trunk and do not see one another.
#[derive(Clone, Debug)]
pub(crate) struct Runs {
    pub trunk: usize,
    pub branches: Vec<Range<usize>>,
}

impl Runs {
    pub fn new(trunk: usize, lengths: &[usize]) -> Self {
        let branches = lengths.iter().scan(trunk, |end, length| Some(std::mem::replace(end, *end + length)..*end));
        Self { trunk, branches: branches.collect() }
    }
}
