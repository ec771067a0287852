//! How the tokens of one pass follow one another.

use std::ops::Range;

/// A trunk of tokens, and then branches that each continue the trunk and do not see one another.
#[derive(Clone, Debug)]
pub struct Runs {
    pub trunk: usize,
    pub branches: Vec<Range<usize>>,
    #[cfg(feature = "wgpu")]
    pub(super) table: super::gpu::DeviceTable,
}

impl Runs {
    pub fn new(trunk: usize, lengths: &[usize]) -> Self {
        let branches = lengths.iter().scan(trunk, |end, length| Some(std::mem::replace(end, *end + length)..*end));
        Self {
            trunk,
            branches: branches.collect(),
            #[cfg(feature = "wgpu")]
            table: Default::default(),
        }
    }

    /// The first token of each token's run.
    #[cfg(feature = "wgpu")]
    pub(super) fn starts(&self) -> Vec<u32> {
        let branches = self.branches.iter().flat_map(|branch| branch.clone().map(|_| branch.start as u32));
        std::iter::repeat_n(0, self.trunk).chain(branches).collect()
    }
}
