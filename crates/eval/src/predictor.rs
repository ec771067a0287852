//! Puts questions to whatever answers them, and keeps each reply as it comes.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Mutex, PoisonError};

use serde_json::Value;
use worldflow_core::{Event, Progress, Result};
use worldflow_ranks::Ranks;

use super::evaluation_set::LabelledView;
use super::journal::Journal;
use super::rows::Reply;

/// The batches that each rank takes before the replies of all are gathered. Neighbours often show the same views.
const BATCHES_PER_SYNC: usize = 8;

/// Whatever gives the replies.
pub trait Predictor: Sync {
    /// Everything that decides its replies.
    fn describe(&self) -> Result<Value>;

    /// How many batches it takes at once.
    fn concurrency(&self) -> usize {
        1
    }

    /// Whether all its replies rest on subset tokens, so that [`Batch::decoys`] mean something to it.
    fn reads_subset_tokens(&self) -> bool {
        false
    }

    /// Replies to one question at a time. `None` is a missing reply.
    fn replies<'a>(&'a self, batch: &'a Batch) -> Result<Replies<'a>>;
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
pub struct Batch {
    pub views: Vec<LabelledView>,
    /// Whether the pictures are withheld.
    pub hides: bool,
    /// The views of another scene, under the same labels, from which to make the subset tokens. Usually none.
    pub decoys: Vec<LabelledView>,
    /// The id and the text of each.
    pub questions: Vec<(String, String)>,
}

/// The replies by id: those that the journal came with, and new ones for the rest. Only the first rank has a journal.
pub(super) fn collect(
    predictor: &impl Predictor,
    mut batches: Vec<Batch>,
    journal: Option<(Journal, HashMap<String, Reply>)>,
    (job, ranks): (&str, Ranks),
    progress: Progress,
) -> Result<HashMap<String, Reply>> {
    let (mut journal, earlier) = journal.unzip();
    let count = |batches: &[Batch]| batches.iter().map(|batch| batch.questions.len()).sum::<usize>();
    let (total, mut replies) = (count(&batches), ranks.gather(earlier.unwrap_or_default()).swap_remove(0));
    batches.iter_mut().for_each(|batch| batch.questions.retain(|(id, _)| !replies.contains_key(id)));
    batches.retain(|batch| !batch.questions.is_empty());
    let mut done = total - count(&batches);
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
        return ask(predictor, &batches, keep).map(|()| replies);
    }
    for chunk in batches.chunks(BATCHES_PER_SYNC * ranks.count * predictor.concurrency()) {
        let mut own = Vec::new();
        ask(predictor, ranks.share(chunk), |id, reply| {
            own.push((id, reply));
            Ok(())
        })?;
        ranks.gather(own).into_iter().flatten().try_for_each(|(id, reply)| keep(id, reply))?;
    }
    Ok(replies)
}

fn ask(
    predictor: &impl Predictor,
    batches: &[Batch],
    keep: impl FnMut(String, Option<Reply>) -> Result<()> + Send,
) -> Result<()> {
    let shared = Mutex::new((batches.iter(), keep));
    let lock = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    let worker = || {
        while let Some(batch) = { lock().0.next() } {
            for ((id, _), reply) in batch.questions.iter().zip(predictor.replies(batch)?) {
                lock().1(id.clone(), reply)?;
            }
        }
        Ok(())
    };
    std::thread::scope(|threads| {
        let others: Vec<_> = (1..predictor.concurrency()).map(|_| threads.spawn(worker)).collect();
        let others =
            others.into_iter().map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        [worker()].into_iter().chain(others).collect()
    })
}
