//! Puts questions to whatever answers them, and keeps each reply as it comes.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Mutex, PoisonError};

use serde_json::Value;
use worldflow_core::error::Result;
use worldflow_core::progress::{Event, Progress};
use worldflow_core::ranks::Ranks;

use super::exam::LabelledView;
use super::journal::Journal;
use super::rows::Reply;

/// The rounds that each rank takes before all hand in their replies. Neighbours often show the same views.
const WAVE: usize = 8;

/// Whatever gives the replies.
pub trait Predictor: Sync {
    /// Everything that decides its replies.
    fn describe(&self) -> Result<Value>;

    /// How many rounds it takes at once.
    fn lanes(&self) -> usize {
        1
    }

    /// Replies to a [`Round`], one question at a time, or with `None` where it has nothing to say.
    fn replies<'a>(
        &'a self,
        views: &[LabelledView],
        hides: bool,
        questions: &'a [(String, String)],
    ) -> Result<Replies<'a>>;
}

/// A loaded model, or a pointer to one.
pub trait ScoredModel {
    /// What replies on its behalf in one evaluation.
    fn predictor(&self) -> impl Predictor;
}

impl<P: Deref<Target: ScoredModel>> ScoredModel for P {
    fn predictor(&self) -> impl Predictor {
        (**self).predictor()
    }
}

pub type Replies<'a> = Box<dyn Iterator<Item = Option<Reply>> + 'a>;

/// Questions on the same views.
pub(super) struct Round {
    pub views: Vec<LabelledView>,
    /// Whether the pictures are withheld.
    pub hides: bool,
    /// The id and the text of each.
    pub questions: Vec<(String, String)>,
}

/// The replies by id: those that the journal came with, and new ones for the rest. Only the first rank has a journal.
pub(super) fn collect(
    predictor: &impl Predictor,
    mut rounds: Vec<Round>,
    journal: Option<(Journal, HashMap<String, Reply>)>,
    (job, ranks): (&str, Ranks),
    progress: Progress,
) -> Result<HashMap<String, Reply>> {
    let (mut journal, earlier) = journal.unzip();
    let count = |rounds: &[Round]| rounds.iter().map(|round| round.questions.len()).sum::<usize>();
    let (total, mut replies) = (count(&rounds), ranks.gather(earlier.unwrap_or_default()).swap_remove(0));
    rounds.iter_mut().for_each(|round| round.questions.retain(|(id, _)| !replies.contains_key(id)));
    rounds.retain(|round| !round.questions.is_empty());
    let mut done = total - count(&rounds);
    if done > 0 {
        progress(Event::Notice(format!("resumed {job} with {done} of {total} done")));
    }
    let mut keep = |id: String, reply: Option<Reply>| {
        if let Some(reply) = reply {
            journal.iter_mut().try_for_each(|journal| journal.add(&id, &reply))?;
            replies.insert(id, reply);
        }
        done += 1;
        progress(Event::advanced(job, done, total));
        Ok(())
    };
    if ranks.count == 1 {
        return ask(predictor, &rounds, keep).map(|()| replies);
    }
    for wave in rounds.chunks(WAVE * ranks.count * predictor.lanes()) {
        let mut own = Vec::new();
        ask(predictor, ranks.share(wave), |id, reply| {
            own.push((id, reply));
            Ok(())
        })?;
        ranks.gather(own).into_iter().flatten().try_for_each(|(id, reply)| keep(id, reply))?;
    }
    Ok(replies)
}

fn ask(
    predictor: &impl Predictor,
    rounds: &[Round],
    keep: impl FnMut(String, Option<Reply>) -> Result<()> + Send,
) -> Result<()> {
    let shared = Mutex::new((rounds.iter(), keep));
    let lock = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    let lane = || {
        while let Some(Round { views, hides, questions }) = { lock().0.next() } {
            for ((id, _), reply) in questions.iter().zip(predictor.replies(views, *hides, questions)?) {
                lock().1(id.clone(), reply)?;
            }
        }
        Ok(())
    };
    std::thread::scope(|threads| {
        let others: Vec<_> = (1..predictor.lanes()).map(|_| threads.spawn(lane)).collect();
        let others =
            others.into_iter().map(|lane| lane.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        [lane()].into_iter().chain(others).collect()
    })
}
