//! What long work reports as it goes. The library never prints; a front end draws these events.

/// One step of long work.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// Part of a job is finished.
    #[non_exhaustive]
    Advanced {
        /// What is being done, such as "rendering train scenes".
        job: String,
        /// Units finished, those of an earlier attempt included.
        done: usize,
        /// Units in the whole job.
        total: usize,
    },
    /// Training goes on from a saved state.
    #[non_exhaustive]
    Resumed {
        /// The stage, from 1 to 3, or 0 for perception.
        stage: u8,
        /// Updates of that stage that were already made.
        step: usize,
    },
    /// Training has made an update.
    #[non_exhaustive]
    Updated {
        /// The stage, from 1 to 3, or 0 for perception.
        stage: u8,
        /// Counted from 1 within the stage.
        step: usize,
        /// On the update's own examples.
        loss: f64,
    },
    /// Training has measured its loss on dev.
    #[non_exhaustive]
    Checked {
        /// The stage, from 1 to 3, or 0 for perception.
        stage: u8,
        /// The updates made in it so far.
        step: usize,
        /// On the same examples as in the other checks of this part of the stage.
        loss: f64,
        /// Whether this state is now the one in the run's folder `best`.
        is_best: bool,
    },
    /// Something that the user should know, which does not stop the work.
    Notice(String),
}

impl Event {
    #[doc(hidden)]
    pub fn advanced(job: &str, done: usize, total: usize) -> Self {
        Self::Advanced { job: job.to_owned(), done, total }
    }

    #[doc(hidden)]
    pub fn resumed(stage: u8, step: usize) -> Self {
        Self::Resumed { stage, step }
    }

    #[doc(hidden)]
    pub fn updated(stage: u8, step: usize, loss: f64) -> Self {
        Self::Updated { stage, step, loss }
    }

    #[doc(hidden)]
    pub fn checked(stage: u8, step: usize, loss: f64, is_best: bool) -> Self {
        Self::Checked { stage, step, loss, is_best }
    }
}

/// Receives [`Event`]s, possibly from several threads. Pass `&|_| ()` to ignore them.
pub type Progress<'a> = &'a (dyn Fn(Event) + Sync);

/// What messages call a stage of training.
pub fn stage_name(stage: u8) -> String {
    if stage == 0 { "perception".into() } else { format!("stage {stage}") }
}
