//! Named random streams. A draw depends on its place in the work, never on what was drawn before it, so any order of
//! work, number of threads or resumption gives the same result.

use rand::SeedableRng;
use sha2::{Digest, Sha256};

/// The generator behind every draw. Its output is the same on every platform.
pub type Rng = rand::rngs::ChaCha8Rng;

/// A place in the tree of random streams, such as `Seed::new(7).child("scene").at(12)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seed([u8; 32]);

impl Seed {
    pub fn new(seed: u64) -> Self {
        Self([0; 32]).descend(&seed.to_le_bytes())
    }

    pub fn child(self, name: &str) -> Self {
        self.descend(name.as_bytes())
    }

    pub fn at(self, index: usize) -> Self {
        self.descend(&(index as u64).to_le_bytes())
    }

    pub fn rng(self) -> Rng {
        Rng::from_seed(self.0)
    }

    fn descend(self, step: &[u8]) -> Self {
        Self(Sha256::new().chain_update(self.0).chain_update(step).finalize().into())
    }
}
