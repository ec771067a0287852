//! The one error type of the library.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::stage_name;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. Each message names the file or value at fault, and what to do where that is known.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder could not be read or written, or does not hold what it should.
    #[error("{}: {reason}", path.display())]
    #[non_exhaustive]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// A setting is unknown, out of range, or at odds with another.
    #[error("{0}")]
    Config(String),
    /// The views, the labels or the question cannot be answered as given.
    #[error("{0}")]
    Request(String),
    /// The evidence answerer does not take the question, and a language model may not stand in.
    #[error("{message}")]
    #[non_exhaustive]
    Question {
        /// `unparsed_question`.
        code: &'static str,
        /// Why, and what it does take.
        message: String,
    },
    /// A backbone or a checkpoint cannot be had, or the two do not belong together.
    #[error("{0}")]
    Model(String),
    /// The data cannot be generated, or lacks something that is needed.
    #[error("{0}")]
    Data(String),
    /// Training cannot start or go on.
    #[error("{0}")]
    Training(String),
    /// Ctrl-C or SIGTERM has stopped training, and every update that was made is saved.
    #[error("stopped by a signal, and saved at {} step {step}; the same command goes on from there", stage_name(*stage))]
    #[non_exhaustive]
    Stopped {
        /// From 1 to 3, or 0 for perception.
        stage: u8,
        /// The updates made in it.
        step: usize,
    },
    /// The device is not there, lacks the dtype, or has too little memory.
    #[error("{0}")]
    Device(String),
}

impl Error {
    #[doc(hidden)]
    pub fn file(path: impl AsRef<Path>, reason: impl Display) -> Self {
        Self::File { path: path.as_ref().to_owned(), reason: reason.to_string() }
    }

    #[doc(hidden)]
    pub fn question(code: &'static str, message: String) -> Self {
        Self::Question { code, message }
    }

    #[doc(hidden)]
    pub fn stopped(stage: u8, step: usize) -> Self {
        Self::Stopped { stage, step }
    }
}

/// Names the file that a foreign error is about.
pub trait InFile<T> {
    fn in_file(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Display> InFile<T> for Result<T, E> {
    fn in_file(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|error| Error::file(path, error))
    }
}

/// Refuses the setting `key` unless its `rule` `holds`.
pub fn require(key: &str, holds: bool, rule: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Config(format!("`{key}` must be {rule}"))) }
}
