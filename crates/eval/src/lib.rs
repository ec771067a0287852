//! Scores answers on WorldScope (section 3.6), on OneScene, or on a file.
//! `docs/guides/evaluating.md` defines each metric.

mod answer_key;
mod bootstrap;
mod cells;
mod control;
mod endpoint;
mod evaluation_set;
mod file;
mod geometry;
mod journal;
mod judge;
mod limit;
mod page;
mod predictions;
mod predictor;
mod rows;
mod scores;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf, absolute};

pub use bootstrap::{Interval, Intervals};
pub use control::{Control, PerView};
pub use endpoint::Endpoint;
pub use evaluation_set::LabelledView;
use evaluation_set::{EvaluationSet, Group, Item, TaskName};
pub use file::QuestionFile;
use journal::Journal;
use predictions::Predictions;
pub use predictor::{Batch, Predictor, Replies, ScoredModel};
use rows::QuestionIndex;
pub use rows::Reply;
use scores::Score;
pub use scores::{Accuracies, Provenance, Scores};
use serde_json::{Value, json};
use worldflow_core::files::checksum;
use worldflow_core::page::require_page_replaceable;
use worldflow_core::{Error, Event, Progress, Result, Seed};
use worldflow_data::dataset::Split;
use worldflow_ranks::Ranks;

/// The questions of one split or one [`QuestionFile`], ready to be put to a model or to be checked against a file of
/// answers.
#[derive(Debug)]
#[must_use]
pub struct Evaluation {
    set: EvaluationSet,
    limit: Option<usize>,
    seed: u64,
    out: Option<PathBuf>,
    control: Option<Control>,
    /// The hash of the files of depth, if the model is given cameras and depth.
    geometry: Option<String>,
    judge: Option<Endpoint>,
    report: Option<PathBuf>,
    ranks: Ranks,
}

impl Evaluation {
    /// Checks the data in `folder`, and reads the questions of `split`.
    pub fn open(folder: impl AsRef<Path>, split: Split) -> Result<Self> {
        EvaluationSet::of_split(folder.as_ref(), split).map(Self::of)
    }

    fn of(set: EvaluationSet) -> Self {
        Self {
            set,
            limit: None,
            seed: 0,
            out: None,
            control: None,
            geometry: None,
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

    /// Gives the model each view's camera and depth: those of generated data, or a file's `cameras` and `depths`. It is
    /// an error if there are none. Only a model with perception can then be scored.
    pub fn geometry(mut self) -> Result<Self> {
        Ok(Self { geometry: Some(self.set.add_geometry()?), ..self })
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
        self.score_given(&Predictions::read(file.as_ref(), &self.question_index())?, progress)
    }

    /// The same for answers in memory, by their questions' ids.
    pub fn score_answers(&self, answers: &BTreeMap<String, String>, progress: Progress) -> Result<Scores> {
        self.score_given(&Predictions::of(answers, &self.question_index())?, progress)
    }

    fn score_given(&self, predictions: &Predictions, progress: Progress) -> Result<Scores> {
        if self.changes_replies() {
            return Err(Error::Config("predictions are already made, so per-view is their only control".into()));
        }
        self.score(predictions, progress)
    }

    /// Asks a `Model` the questions. It reads the views of each group once.
    pub fn score_model(&self, model: &impl ScoredModel, progress: Progress) -> Result<Scores> {
        self.score(&model.predictor(), progress)
    }

    /// Asks a server. A request that fails is tried again, and in the end counts as failed and not as wrong.
    pub fn score_endpoint(&self, endpoint: &Endpoint, progress: Progress) -> Result<Scores> {
        self.score(&endpoint::ChatClient::new(endpoint, progress), progress)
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
        if provenance.geometry && provenance.model.get("surface").is_none() {
            let rule = "only a model with perception takes cameras and depth, and no server, backbone or predictions";
            return Err(Error::Config(format!("{rule}; leave out --geometry")));
        }
        if self.control == Some(Control::OtherTokens) {
            let scenes = HashSet::<&String>::from_iter(self.set.groups.iter().map(|group| &group.scene));
            if !predictor.reads_subset_tokens() || scenes.len() < 2 {
                return Err(Error::Config("other-tokens needs --answerer generator, and two scenes or more".into()));
            }
        }
        let chosen = limit::choose(&self.set.groups, self.limit, seed.child("limit"));
        let batches = chosen
            .iter()
            .flat_map(|(group, items)| control::batches(self.control, group, items, &self.set.groups))
            .collect();
        let journal =
            self.written(&self.out).map(|file| Journal::resume(file, &self.question_index(), &provenance.model_hash));
        let job = ("answering questions", self.ranks);
        let replies = predictor::collect(predictor, batches, journal.transpose()?, job, progress)?;

        let items = || chosen.iter().flat_map(|(group, items)| items.iter().map(|item| (*group, *item)));
        let (scored, failures) = self.score_replies(items().collect(), &replies, progress)?;
        if let Some(first) = failures.first() {
            if scored.is_empty() {
                return Err(Error::Request(format!("no question could be scored; the first to fail was {first}")));
            }
            let failed = failures.len();
            let notice = format!("{failed} of the questions failed and count toward no score, first {first}");
            progress(Event::Notice(notice));
        }
        let mut scores = Scores::new(&scored, failures.len(), provenance, seed.child("intervals"));
        if self.control == Some(Control::PerView) {
            scores.per_view = control::per_view(items(), &replies);
        }
        if let Some(file) = self.written(&self.report) {
            page::write(&scores, &scored, file)?;
        }
        Ok(scores)
    }

    /// `file` on the first rank, which is the only one that writes.
    fn written<'a>(&self, file: &'a Option<PathBuf>) -> Option<&'a Path> {
        file.as_deref().filter(|_| self.ranks.is_first())
    }

    /// The score of each item that could be asked, and why each of the other items failed.
    fn score_replies<'a>(
        &self,
        items: Vec<(&'a Group, &'a Item)>,
        replies: &'a HashMap<String, Reply>,
        progress: Progress,
    ) -> Result<(Vec<Score<'a>>, Vec<String>)> {
        let texts: Vec<_> =
            items.iter().filter_map(|&(_, item)| Some((item, replies.get(&item.id)?.text()?))).collect();
        // A judge sees no pictures, so its verdicts are stored under the hash of the rows alone where there is one.
        let kept = (self.written(&self.out), self.set.rows_hash.as_ref().unwrap_or(&self.set.hash).as_str());
        let verdicts =
            self.judge.as_ref().map(|judge| judge::verdicts(judge, &texts, kept, self.ranks, progress)).transpose()?;
        let (majority, mut scored, mut failures) = (self.majority_answers(), Vec::new(), Vec::new());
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
            let majority_is_right = item.key.grade(&item.text, majority[&item.task]).exact;
            scored.push(Score { group, item, reply, answerer, grade, majority_is_right });
        }
        Ok((scored, failures))
    }

    /// Each task's most frequent answer in the whole split. Taken from a few questions, it would inflate the baseline.
    fn majority_answers(&self) -> HashMap<&TaskName, &str> {
        let mut counts = HashMap::<(&TaskName, &str), usize>::new();
        for (_, item) in self.set.items() {
            *counts.entry((&item.task, &item.answer)).or_default() += 1;
        }
        let mut answers: Vec<_> = counts.into_iter().collect();
        answers.sort_by_key(|&(answer, count)| (count, answer));
        // Of the answers to a task, the last one stays.
        answers.into_iter().map(|(answer, _)| answer).collect()
    }

    fn question_index(&self) -> QuestionIndex {
        let ids = self.set.items().flat_map(|(group, item)| control::single_ids(group, item).chain([item.id.clone()]));
        let (data_hash, rows_hash) = (self.set.hash.clone(), self.set.rows_hash.clone());
        QuestionIndex { name: self.set.name(), data_hash, rows_hash, ids: Some(ids.collect()) }
    }

    /// Asking each view alone only adds replies to the usual ones.
    fn changes_replies(&self) -> bool {
        self.control.is_some_and(|control| control != Control::PerView)
    }

    fn provenance(&self, model: Value) -> Provenance {
        // Paths stay out of the hash, so that a model that has moved is still the same model.
        let mut identity = model.clone();
        if let Some(fields) = identity.as_object_mut() {
            fields.retain(|name, _| !["checkpoint", "backbone", "revision", "predictions"].contains(&name.as_str()));
            // So does the dtype, since rounding makes no other model, short of 8-bit weights.
            if let Some(dtype) = fields.get_mut("dtype").filter(|dtype| **dtype != "i8") {
                *dtype = "f32".into();
            }
            if self.changes_replies() {
                fields.insert("control".into(), json!(self.control));
            }
            fields.extend(self.geometry.as_ref().map(|hash| ("geometry".into(), json!(hash))));
        }
        Provenance {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            data: self.set.path.display().to_string(),
            split: self.set.split.unwrap_or(Split::Test),
            data_hash: self.set.hash.clone(),
            seed: self.seed,
            limit: self.limit,
            control: self.control,
            geometry: self.geometry.is_some(),
            judge: self.judge.as_ref().map(Endpoint::describe),
            model_hash: short(checksum(identity.to_string().as_bytes())),
            model,
        }
    }
}

/// 64 bits of a checksum: enough to tell runs apart, and little enough to repeat in every row.
fn short(mut checksum: String) -> String {
    checksum.truncate(16);
    checksum
}
