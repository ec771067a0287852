//! The three parts of a data set.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use worldflow_core::Error;

/// A part of a data set. Dev and test hold new layouts in the training rooms, and rooms that no other split has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Split {
    /// What a model learns from.
    Train,
    /// What settings are chosen on.
    Dev,
    /// What results are reported on.
    Test,
}

impl Split {
    #[doc(hidden)]
    pub const ALL: [Self; 3] = [Self::Train, Self::Dev, Self::Test];
}

impl fmt::Display for Split {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl FromStr for Split {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name.trim().to_lowercase().as_str() {
            "train" | "training" => Ok(Self::Train),
            "dev" | "development" | "val" | "valid" | "validation" => Ok(Self::Dev),
            "test" | "testing" => Ok(Self::Test),
            _ => Err(Error::Config(format!("there is no split `{name}`; choose train, dev or test"))),
        }
    }
}
