//! Puts questions to whatever answers them, and keeps each reply as it comes.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use serde_json::Value;

use super::exam::Shown;
use super::journal::Journal;
use super::rows::Reply;
use crate::error::Result;
use crate::progress::{Event, Progress};

/// Whatever gives the replies.
pub(super) trait Respondent: Sync {
    /// Everything that decides its replies.
    fn describe(&self) -> Result<Value>;

    /// How many rounds it takes at once.
    fn lanes(&self) -> usize {
        1
    }

    /// Replies to a [`Round`], one question at a time, or with `None` where it has nothing to say.
    fn replies<'a>(&'a self, views: &[Shown], hides: bool, questions: &'a [(String, String)]) -> Result<Replies<'a>>;
}

pub(super) type Replies<'a> = Box<dyn Iterator<Item = Option<Reply>> + 'a>;

/// Questions on the same views.
pub(super) struct Round {
    pub views: Vec<Shown>,
    /// Whether the pictures are withheld.
    pub hides: bool,
    /// The id and the text of each.
    pub questions: Vec<(String, String)>,
}

/// The replies by id: those that the journal came with, and new ones for the rest.
pub(super) fn collect(
    respondent: &impl Respondent,
    mut rounds: Vec<Round>,
    journal: Option<(Journal, HashMap<String, Reply>)>,
    job: &str,
    progress: Progress,
) -> Result<HashMap<String, Reply>> {
    let (journal, earlier) = journal.unzip();
    let count = |rounds: &[Round]| rounds.iter().map(|round| round.questions.len()).sum::<usize>();
    let (total, replies) = (count(&rounds), earlier.unwrap_or_default());
    rounds.iter_mut().for_each(|round| round.questions.retain(|(id, _)| !replies.contains_key(id)));
    let done = total - count(&rounds);
    if done > 0 {
        progress(Event::Notice(format!("resumed {job} with {done} of {total} done")));
    }
    let shared = Mutex::new((rounds.iter().filter(|round| !round.questions.is_empty()), journal, replies, done));
    let lock = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    let lane = || {
        while let Some(Round { views, hides, questions }) = { lock().0.next() } {
            for ((id, _), reply) in questions.iter().zip(respondent.replies(views, *hides, questions)?) {
                let (_, journal, replies, done) = &mut *lock();
                if let Some(reply) = reply {
                    journal.iter_mut().try_for_each(|journal| journal.add(id, &reply))?;
                    replies.insert(id.clone(), reply);
                }
                *done += 1;
                progress(Event::advanced(job, *done, total));
            }
        }
        Ok(())
    };
    std::thread::scope(|threads| {
        let others: Vec<_> = (1..respondent.lanes()).map(|_| threads.spawn(lane)).collect();
        let others =
            others.into_iter().map(|lane| lane.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        [lane()].into_iter().chain(others).collect::<Result<()>>()
    })?;
    Ok(shared.into_inner().unwrap_or_else(PoisonError::into_inner).2)
}
