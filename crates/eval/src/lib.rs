//! Scores answers on WorldScope (section 3.6), on OneScene, or on a file. `docs/evaluating.md` defines each figure.

mod asking;
mod cells;
mod control;
mod endpoint;
mod exam;
mod file;
mod journal;
mod judge;
mod key;
mod limit;
mod page;
mod predictions;
mod resample;
mod rows;
mod scores;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::{Path, PathBuf, absolute};

pub use asking::{Predictor, Replies, ScoredModel};
pub use control::{Control, PerView};
pub use endpoint::Endpoint;
pub use exam::LabelledView;
use exam::{Exam, Group, Item, TaskName};
pub use file::QuestionFile;
use journal::Journal;
use predictions::Predictions;
pub use resample::{Interval, Intervals};
pub use rows::Reply;
use rows::Syllabus;
use scores::Mark;
pub use scores::{Accuracies, Provenance, Scores};
use serde_json::{Value, json};
use worldflow_core::error::{Error, Result};
use worldflow_core::files::checksum;
use worldflow_core::page::require_page_replaceable;
use worldflow_core::progress::{Event, Progress};
use worldflow_core::random::Seed;
use worldflow_core::ranks::Ranks;
use worldflow_data::dataset::Split;

/// The questions of one split or one [`QuestionFile`], ready to be put to a model or to be checked against a file of
/// answers.
#[derive(Debug)]
#[must_use]
pub struct Evaluation {
    exam: Exam,
    limit: Option<usize>,
    seed: u64,
    out: Option<PathBuf>,
    control: Option<Control>,
    judge: Option<Endpoint>,
    report: Option<PathBuf>,
    ranks: Ranks,
}

impl Evaluation {
    /// Checks the data in `folder`, and reads the questions of `split`.
    pub fn open(folder: impl AsRef<Path>, split: Split) -> Result<Self> {
        Exam::of_split(folder.as_ref(), split).map(Self::of)
    }

    fn of(exam: Exam) -> Self {
        Self {
            exam,
            limit: None,
            seed: 0,
            out: None,
            control: None,
            judge: None,
            report: None,
            ranks: Ranks::default(),
        }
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

    /// Puts the questions in a changed form, to show what the answers rest on.
    pub fn control(self, control: Control) -> Self {
        Self { control: Some(control), ..self }
    }

    /// Has this model say which replies are right, in place of the parser.
    pub fn judge(self, judge: Endpoint) -> Self {
        Self { judge: Some(judge), ..self }
    }

    /// Also writes the scores as a page of HTML, with some of the wrong replies and their pictures.
    pub fn report(self, file: impl Into<PathBuf>) -> Self {
        Self { report: Some(file.into()), ..self }
    }

    /// Divides the questions among the ranks. All get the scores, and only the first writes.
    pub fn ranks(self, ranks: Ranks) -> Self {
        Self { ranks, ..self }
    }

    /// Scores a JSONL file whose rows have an `id` and an `answer`. A question that has no row counts as wrong.
    pub fn score_predictions(&self, file: impl AsRef<Path>, progress: Progress) -> Result<Scores> {
        if self.changes_replies() {
            return Err(Error::Config("predictions are already made, so per-view is their only control".into()));
        }
        self.score(&Predictions::read(file.as_ref(), &self.syllabus())?, progress)
    }

    /// Asks a `Model` the questions. It reads the views of each group once.
    pub fn score_model(&self, model: &impl ScoredModel, progress: Progress) -> Result<Scores> {
        self.score(&model.predictor(), progress)
    }

    /// Asks a server. A request that fails is tried again, and in the end counts as failed and not as wrong.
    pub fn score_endpoint(&self, endpoint: &Endpoint, progress: Progress) -> Result<Scores> {
        self.score(&endpoint.connect(progress), progress)
    }

    fn score(&self, predictor: &impl Predictor, progress: Progress) -> Result<Scores> {
        self.ranks.require_joined()?;
        if self.limit == Some(0) {
            return Err(Error::Config("a limit of 0 leaves nothing to score".into()));
        }
        if let Some(report) = &self.report {
            if self.out.as_ref().is_some_and(|out| absolute(out).ok() == absolute(report).ok()) {
                return Err(Error::file(report, "cannot hold both the replies and the report; give each its own name"));
            }
            require_page_replaceable(report)?;
        }
        let (seed, provenance) = (Seed::new(self.seed), self.provenance(predictor.describe()?));
        let chosen = limit::choose(&self.exam.groups, self.limit, seed.child("limit"));
        let rounds = chosen.iter().flat_map(|(group, items)| control::rounds(self.control, group, items)).collect();
        let journal =
            self.written(&self.out).map(|file| Journal::resume(file, &self.syllabus(), &provenance.model_hash));
        let replies =
            asking::collect(predictor, rounds, journal.transpose()?, ("answering questions", self.ranks), progress)?;

        let items = || chosen.iter().flat_map(|(group, items)| items.iter().map(|item| (*group, *item)));
        let (marks, failures) = self.mark(items().collect(), &replies, progress)?;
        if let Some(first) = failures.first() {
            if marks.is_empty() {
                return Err(Error::Request(format!("no question could be scored; the first to fail was {first}")));
            }
            let failed = failures.len();
            progress(Event::Notice(format!(
                "{failed} of the questions failed and count toward no score, first {first}"
            )));
        }
        let mut scores = Scores::new(&marks, failures.len(), provenance, seed.child("intervals"));
        if self.control == Some(Control::PerView) {
            scores.per_view = control::per_view(items(), &replies);
        }
        if let Some(file) = self.written(&self.report) {
            page::write(&scores, &marks, file)?;
        }
        Ok(scores)
    }

    fn written<'a>(&self, file: &'a Option<PathBuf>) -> Option<&'a Path> {
        file.as_deref().filter(|_| self.ranks.is_first())
    }

    /// The marks, and why each of the other items failed.
    fn mark<'a>(
        &self,
        items: Vec<(&'a Group, &'a Item)>,
        replies: &'a HashMap<String, Reply>,
        progress: Progress,
    ) -> Result<(Vec<Mark<'a>>, Vec<String>)> {
        let texts: Vec<_> =
            items.iter().filter_map(|&(_, item)| Some((item, replies.get(&item.id)?.text()?))).collect();
        // A judge sees no pictures.
        let kept = (self.written(&self.out), self.exam.rows_hash.as_ref().unwrap_or(&self.exam.hash).as_str());
        let verdicts =
            self.judge.as_ref().map(|judge| judge::verdicts(judge, &texts, kept, self.ranks, progress)).transpose()?;
        let (commonest, mut marks, mut failures) = (self.commonest_answers(), Vec::new(), Vec::new());
        for (group, item) in items {
            let verdict = verdicts.as_ref().and_then(|verdicts| verdicts.get(item.id.as_str()));
            let (reply, answerer) = match (replies.get(&item.id), verdict) {
                (Some(Reply::Failed(reason)), _) | (_, Some(Err(reason))) => {
                    failures.push(format!("{}: {reason}", item.id));
                    continue;
                }
                (Some(Reply::Answered { text, answerer }), _) => (text.as_str(), Some(answerer.as_str())),
                (None, _) => ("", None),
            };
            let mut grade = item.key.grade(&item.text, reply);
            if let Some(&Ok(is_right)) = verdict {
                (grade.parsed, grade.exact) = (true, is_right);
            }
            let commonest = item.key.grade(&item.text, commonest[&item.task]).exact;
            marks.push(Mark { group, item, reply, answerer, grade, commonest });
        }
        Ok((marks, failures))
    }

    /// Taken over the whole split, since the commonest answer of a few questions would flatter itself.
    fn commonest_answers(&self) -> HashMap<&TaskName, &str> {
        let mut counts = HashMap::<(&TaskName, &str), usize>::new();
        for (_, item) in self.exam.items() {
            *counts.entry((&item.task, &item.answer)).or_default() += 1;
        }
        let mut answers: Vec<_> = counts.into_iter().collect();
        answers.sort_by_key(|&(answer, count)| (count, answer));
        // Of the answers to a task, the last one stays.
        answers.into_iter().map(|(answer, _)| answer).collect()
    }

    fn syllabus(&self) -> Syllabus {
        let ids = self.exam.items().flat_map(|(group, item)| control::single_ids(group, item).chain([item.id.clone()]));
        let (data_hash, rows_hash) = (self.exam.hash.clone(), self.exam.rows_hash.clone());
        Syllabus { name: self.exam.name(), data_hash, rows_hash, ids: Some(ids.collect()) }
    }

    /// Asking each view alone only adds replies to the usual ones.
    fn changes_replies(&self) -> bool {
        self.control.is_some_and(|control| control != Control::PerView)
    }

    fn provenance(&self, model: Value) -> Provenance {
        // A file's name says where a model is, and not what it is.
        let mut essence = model.clone();
        if let Some(fields) = essence.as_object_mut() {
            fields.retain(|name, _| !["checkpoint", "backbone", "revision", "predictions"].contains(&name.as_str()));
            // Nor does rounding make another model, short of 8-bit weights.
            if let Some(dtype) = fields.get_mut("dtype").filter(|dtype| **dtype != "i8") {
                *dtype = "f32".into();
            }
            if self.changes_replies() {
                fields.insert("control".into(), json!(self.control));
            }
        }
        Provenance {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            data: self.exam.path.display().to_string(),
            split: self.exam.split.unwrap_or(Split::Test),
            data_hash: self.exam.hash.clone(),
            seed: self.seed,
            limit: self.limit,
            control: self.control,
            judge: self.judge.as_ref().map(Endpoint::describe),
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
