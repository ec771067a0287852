//! Scores answers on a split of WorldScope (section 3.6). `docs/evaluating.md` defines each figure.

mod journal;
mod limit;
mod model;
mod predictions;
mod resample;
mod rows;
mod scores;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use journal::Journal;
use predictions::Predictions;
pub use resample::{Interval, Intervals};
use rows::Reply;
use scores::Mark;
pub use scores::{Accuracies, Provenance, Scores};
use serde_json::Value;

use crate::dataset::{Dataset, Question, QuestionGroup, Split};
use crate::error::{Error, Result};
use crate::evidence::Task;
use crate::files::checksum;
use crate::progress::{Event, Progress};
use crate::random::Seed;

/// The questions of one split, ready to be put to a model or to be checked against a file of answers.
///
/// ```no_run
/// use worldflow::{Evaluation, ModelOptions, Split};
///
/// let evaluation = Evaluation::open("data", Split::Dev)?.limit(400).out("replies.jsonl");
/// let model = ModelOptions::checkpoint("runs/quick").load(&|_| ())?;
/// let scores = evaluation.score_model(&model, &|_| ())?;
/// println!("{:.1}% of {}", 100.0 * scores.accuracies.overall, scores.n);
/// # Ok::<(), worldflow::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Evaluation {
    folder: PathBuf,
    dataset: Dataset,
    split: Split,
    groups: Vec<QuestionGroup>,
    limit: Option<usize>,
    seed: u64,
    out: Option<PathBuf>,
}

/// Whatever gives the replies.
trait Respondent {
    /// Everything that decides its replies.
    fn describe(&self) -> Result<Value>;

    /// Replies to some of a group's questions, one at a time, or with `None` where it has nothing to say.
    fn replies<'a>(&'a self, group: &QuestionGroup, questions: &'a [&'a Question]) -> Result<Replies<'a>>;
}

type Replies<'a> = Box<dyn Iterator<Item = Option<Reply>> + 'a>;

impl Evaluation {
    /// Checks the data in `folder`, and reads the questions of `split`.
    pub fn open(folder: impl AsRef<Path>, split: Split) -> Result<Self> {
        let (folder, dataset) = (folder.as_ref().to_owned(), Dataset::open(&folder)?);
        let groups = (0..dataset.group_count(split)).map(|index| dataset.group(split, index));
        let groups = groups.collect::<Result<Vec<_>>>()?;
        if groups.is_empty() {
            return Err(Error::file(folder, format!("has no {split} questions; run `generate --splits {split}`")));
        }
        Ok(Self { folder, dataset, split, groups, limit: None, seed: 0, out: None })
    }

    /// Scores only this many questions, as many of each task as of any other, and as many seen as unseen.
    pub fn limit(self, questions: usize) -> Self {
        Self { limit: Some(questions), ..self }
    }

    /// Decides which questions a limit keeps, and how scenes are resampled. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Adds each reply to this JSONL file as it comes, and asks nothing that the file already answers. The file must
    /// be from the same model and data.
    pub fn out(self, file: impl Into<PathBuf>) -> Self {
        Self { out: Some(file.into()), ..self }
    }

    /// Scores a JSONL file whose rows have an `id` and an `answer`. A question that has no row counts as wrong.
    pub fn score_predictions(&self, file: impl AsRef<Path>, progress: Progress) -> Result<Scores> {
        self.score(&Predictions::read(file.as_ref(), &self.syllabus())?, progress)
    }

    fn score(&self, respondent: &impl Respondent, progress: Progress) -> Result<Scores> {
        if self.limit == Some(0) {
            return Err(Error::Config("a limit of 0 leaves nothing to score".into()));
        }
        let (seed, model) = (Seed::new(self.seed), respondent.describe()?);
        let chosen = limit::choose(&self.groups, self.limit, seed.child("limit"));
        let provenance = self.provenance(model);
        let replies = self.collect(respondent, &chosen, &provenance.model_hash, progress)?;

        let (mut marks, mut failures) = (Vec::new(), Vec::new());
        let commonest = self.commonest_answers();
        for &(group, ref questions) in &chosen {
            for question in questions {
                let (text, answerer) = match replies.get(&question.id) {
                    Some(Reply::Answered { text, answerer }) => (text.as_str(), Some(answerer.as_str())),
                    Some(Reply::Failed(reason)) => {
                        failures.push(format!("{}: {reason}", question.id));
                        continue;
                    }
                    None => ("", None),
                };
                marks.push(Mark {
                    scene: &group.scene,
                    seen: group.seen,
                    task: question.task,
                    family: question.family,
                    answerer,
                    grade: self.dataset.grade(group, question, text),
                    commonest: self.dataset.grade(group, question, commonest[&question.task]).exact,
                });
            }
        }
        if let Some(first) = failures.first() {
            if marks.is_empty() {
                return Err(Error::Request(format!("no question could be answered; the first to fail was {first}")));
            }
            let failed = failures.len();
            progress(Event::Notice(format!(
                "{failed} of the questions failed and count toward no score, first {first}"
            )));
        }
        Ok(Scores::new(&marks, failures.len(), provenance, seed.child("intervals")))
    }

    /// The replies by question: those that the `out` file holds, and new ones for the rest.
    fn collect(
        &self,
        respondent: &impl Respondent,
        chosen: &[(&QuestionGroup, Vec<&Question>)],
        model_hash: &str,
        progress: Progress,
    ) -> Result<HashMap<String, Reply>> {
        let mut replies = HashMap::new();
        let mut journal = None;
        if let Some(file) = &self.out {
            let (opened, earlier) = Journal::resume(file, &self.syllabus(), model_hash)?;
            (journal, replies) = (Some(opened), earlier);
        }
        let questions = || chosen.iter().flat_map(|(_, questions)| questions);
        let total = questions().count();
        let mut done = questions().filter(|question| replies.contains_key(&question.id)).count();
        if done > 0 {
            progress(Event::Notice(format!("resumed with {done} of {total} questions answered")));
        }
        for (group, questions) in chosen {
            let open: Vec<&Question> = questions.iter().copied().filter(|one| !replies.contains_key(&one.id)).collect();
            if open.is_empty() {
                continue;
            }
            for (question, reply) in open.iter().zip(respondent.replies(group, &open)?) {
                if let Some(reply) = reply {
                    if let Some(journal) = &mut journal {
                        journal.add(&question.id, &reply)?;
                    }
                    replies.insert(question.id.clone(), reply);
                }
                done += 1;
                progress(Event::advanced("answering questions", done, total));
            }
        }
        Ok(replies)
    }

    fn questions(&self) -> impl Iterator<Item = &Question> {
        self.groups.iter().flat_map(|group| &group.questions)
    }

    /// Taken over the whole split, since the commonest answer of a few questions would flatter itself.
    fn commonest_answers(&self) -> HashMap<Task, &str> {
        let mut counts = HashMap::<(Task, &str), usize>::new();
        for question in self.questions() {
            *counts.entry((question.task, &question.answer)).or_default() += 1;
        }
        let mut answers: Vec<_> = counts.into_iter().collect();
        answers.sort_by_key(|&(answer, count)| (count, answer));
        // Of the answers to a task, the last one stays.
        answers.into_iter().map(|(answer, _)| answer).collect()
    }

    fn syllabus(&self) -> rows::Syllabus<'_> {
        let ids = self.questions().map(|question| question.id.as_str()).collect();
        rows::Syllabus { split: self.split, data_hash: self.data_hash(), ids }
    }

    fn data_hash(&self) -> String {
        short(self.dataset.digest(self.split))
    }

    fn provenance(&self, model: Value) -> Provenance {
        // A file's name says where a model is, and not what it is.
        let mut essence = model.clone();
        if let Some(fields) = essence.as_object_mut() {
            fields.retain(|name, _| !["checkpoint", "backbone", "revision", "predictions"].contains(&name.as_str()));
            // Nor does rounding make another model, short of 8-bit weights.
            fields.get_mut("dtype").filter(|dtype| **dtype != "i8").into_iter().for_each(|dtype| *dtype = "f32".into());
        }
        Provenance {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            data: self.folder.display().to_string(),
            split: self.split,
            data_hash: self.data_hash(),
            seed: self.seed,
            limit: self.limit,
            model_hash: short(checksum(essence.to_string().as_bytes())),
            model,
        }
    }
}

/// 64 bits of a checksum: enough to tell runs apart, and little enough to repeat in every row.
fn short(mut checksum: String) -> String {
    checksum.truncate(16);
    checksum
}
