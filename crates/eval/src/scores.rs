//! From the scores of single replies to the metrics of `eval --json`.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use worldflow_core::Seed;
use worldflow_data::dataset::Split;
use worldflow_reason::evidence::Grade;

use super::bootstrap::{self, Intervals};
use super::control::{Control, PerView};
use super::evaluation_set::{Group, Item};

/// The result of an [`Evaluation`](super::Evaluation). Rates run from 0 to 1. It serialises as `eval --json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// The questions that were scored: the missing ones too, but not the failed.
    pub n: usize,
    /// The scenes that they are about.
    pub scenes: usize,
    /// How often the answer was exactly right.
    #[serde(flatten)]
    pub accuracies: Accuracies,
    /// How far the accuracies might differ on other scenes.
    pub intervals: Intervals,
    /// The majority baseline: what giving each task its most frequent answer would score on the same questions.
    pub commonest: Accuracies,
    /// The mean F1 between the given set and the gold one, for each task whose answer is a set.
    pub set_f1: BTreeMap<String, f64>,
    /// The accuracy of each part of the maximal answers, over the questions that have that part.
    pub components: BTreeMap<String, f64>,
    /// The share of answers that claim more than the evidence supports, among those that could.
    pub overclaim: f64,
    /// The share of the questions whose reply commits to no answer of the asked form. They count as wrong.
    pub unparsed: f64,
    /// How many questions have no reply. They count as wrong.
    pub missing: usize,
    /// How many questions could not be asked. They count toward no rate.
    pub failed: usize,
    /// How many replies each answerer gave.
    pub answerers: BTreeMap<String, usize>,
    /// With [`Control::PerView`], by task and `overall`. Otherwise it is empty.
    pub per_view: BTreeMap<String, PerView>,
    /// What it takes to get these scores again.
    pub provenance: Provenance,
}

/// Exact accuracies, from 0 to 1. A task or family of which no question was scored is left out.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Accuracies {
    /// Over all questions.
    pub overall: f64,
    /// In rooms that training has, if any question is.
    pub seen: Option<f64>,
    /// In the split's own rooms, if any question is.
    pub unseen: Option<f64>,
    /// By task.
    pub tasks: BTreeMap<String, f64>,
    /// By task, in rooms that training has.
    pub tasks_seen: BTreeMap<String, f64>,
    /// By task, in the split's own rooms.
    pub tasks_unseen: BTreeMap<String, f64>,
    /// By family of question.
    pub families: BTreeMap<String, f64>,
    /// By the number of views.
    pub views: BTreeMap<usize, f64>,
    /// By task, and then by the number of views.
    pub tasks_views: BTreeMap<String, BTreeMap<usize, f64>>,
}

/// What was scored, and on what.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Provenance {
    /// The release of worldflow.
    pub version: String,
    /// The data's folder or file, as it was given.
    pub data: String,
    /// The part of the data that was scored. A file is scored whole, and counts as test.
    pub split: Split,
    /// Equal for splits of equal content.
    pub data_hash: String,
    /// The seed of the limit's choice and of the intervals.
    pub seed: u64,
    /// The most questions that were to be scored.
    pub limit: Option<usize>,
    /// How the questions were changed, if they were.
    pub control: Option<Control>,
    /// Whether the views came with their cameras and depth.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub geometry: bool,
    /// The server and the model that judged the replies, if any did.
    pub(super) judge: Option<Value>,
    /// Equal for equal weights and settings, or for equal files of predictions.
    pub model_hash: String,
    /// The model's `config`, `dtype`, `backbone`, `revision` and so on, or the file of `predictions`.
    #[serde(flatten)]
    pub(super) model: Value,
}

/// The score of one reply.
pub(super) struct Score<'a> {
    pub group: &'a Group,
    pub item: &'a Item,
    pub reply: &'a str,
    /// Who replied, or `None` if the reply is missing.
    pub answerer: Option<&'a str>,
    pub grade: Grade,
    /// Whether the task's most frequent answer would have been right.
    pub majority_is_right: bool,
}

impl Scores {
    /// `scored` must not be empty.
    pub(super) fn new(scored: &[Score], failed: usize, provenance: Provenance, seed: Seed) -> Self {
        let grades = || scored.iter().map(|score| &score.grade);
        let answerers = gather(scored.iter().filter_map(|score| Some((score.answerer?.to_owned(), ()))));
        let components =
            grades().flat_map(|grade| &grade.components).map(|&(part, right)| (part.to_string(), f64::from(right)));
        Self {
            n: scored.len(),
            scenes: gather(scored.iter().map(|score| (&*score.group.scene, ()))).len(),
            accuracies: Accuracies::new(scored, |score| score.grade.exact),
            intervals: intervals(scored, seed),
            commonest: Accuracies::new(scored, |score| score.majority_is_right),
            set_f1: means(scored.iter().filter_map(|score| Some((score.item.task.to_string(), score.grade.set_f1?)))),
            components: means(components),
            overclaim: share(grades().filter_map(|grade| grade.overclaim)).unwrap_or(0.0),
            unparsed: share(scored.iter().map(|score| score.answerer.is_some() && !score.grade.parsed)).unwrap_or(0.0),
            missing: scored.iter().filter(|score| score.answerer.is_none()).count(),
            failed,
            per_view: BTreeMap::new(),
            answerers: answerers.into_iter().map(|(name, replies)| (name, replies.len())).collect(),
            provenance,
        }
    }
}

impl Accuracies {
    fn new(scored: &[Score], is_right: impl Fn(&Score) -> bool) -> Self {
        let total = |seen| share(side(scored, seen).map(&is_right));
        let by_task =
            |seen| means(side(scored, seen).map(|score| (score.item.task.to_string(), f64::from(is_right(score)))));
        let by_views = |scored: Vec<&Score>| {
            means(scored.into_iter().map(|score| (score.group.evidence().count(), f64::from(is_right(score)))))
        };
        let families = scored.iter().filter_map(|score| Some((score.item.family.clone()?, is_right(score).into())));
        let tasks = gather(scored.iter().map(|score| (score.item.task.to_string(), score)));
        Self {
            overall: total(None).unwrap_or(0.0),
            seen: total(Some(true)),
            unseen: total(Some(false)),
            tasks: by_task(None),
            tasks_seen: by_task(Some(true)),
            tasks_unseen: by_task(Some(false)),
            families: means(families),
            views: by_views(scored.iter().collect()),
            tasks_views: tasks.into_iter().map(|(task, scored)| (task, by_views(scored))).collect(),
        }
    }
}

fn intervals(scored: &[Score], seed: Seed) -> Intervals {
    let outcomes =
        |seen| side(scored, seen).map(|score| (score.item.task.to_string(), (&*score.group.scene, score.grade.exact)));
    let total = |seen| bootstrap::interval(outcomes(seen).map(|(_, outcome)| outcome), seed);
    let by_task = |seen| {
        gather(outcomes(seen)).into_iter().map(|(task, outcomes)| (task, bootstrap::interval(outcomes, seed))).collect()
    };
    Intervals {
        overall: total(None),
        seen: total(Some(true)),
        unseen: total(Some(false)),
        tasks: by_task(None),
        tasks_seen: by_task(Some(true)),
        tasks_unseen: by_task(Some(false)),
    }
}

/// The scores in seen rooms, those in unseen ones, or for `None` all.
fn side<'a>(scored: &'a [Score], seen: Option<bool>) -> impl Iterator<Item = &'a Score<'a>> {
    scored.iter().filter(move |score| seen.is_none_or(|seen| Some(seen) == score.group.seen))
}

fn gather<K: Ord, T>(pairs: impl Iterator<Item = (K, T)>) -> BTreeMap<K, Vec<T>> {
    let mut gathered = BTreeMap::<_, Vec<_>>::new();
    pairs.for_each(|(key, value)| gathered.entry(key).or_default().push(value));
    gathered
}

fn means<K: Ord>(pairs: impl Iterator<Item = (K, f64)>) -> BTreeMap<K, f64> {
    gather(pairs).into_iter().map(|(key, values)| (key, values.iter().sum::<f64>() / values.len() as f64)).collect()
}

fn share(outcomes: impl Iterator<Item = bool>) -> Option<f64> {
    let (hits, all) = outcomes.fold((0_u32, 0_u32), |(hits, all), hit| (hits + u32::from(hit), all + 1));
    (all > 0).then(|| f64::from(hits) / f64::from(all))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use worldflow_reason::evidence::{Component, Task};

    use super::*;
    use crate::answer_key::AnswerKey;
    use crate::evaluation_set::{LabelledView, PictureSource, TaskName};

    #[test]
    fn five_scores_give_the_expected_metrics() {
        let score = |scene: &'static str, task, answerer, grade| {
            let (id, text, answer, key) = (String::new(), String::new(), String::new(), AnswerKey::Texts(vec![]));
            let item = Item { id, task: TaskName::Ours(task), family: Some("bounds".into()), text, answer, key };
            let view = LabelledView::new("A".into(), PictureSource::File("a.png".into()));
            let views = vec![view; if task == Task::ResolvingView { 3 } else { 1 }];
            let (seen, geometry_fields) = (Some(scene == "seen"), Default::default());
            let group = Group { scene: scene.into(), seen, views, geometry_fields, items: vec![item] };
            let group: &Group = Box::leak(group.into());
            Score { group, item: &group.items[0], reply: "", answerer, grade, majority_is_right: false }
        };
        let parsed = || Grade { parsed: true, ..Grade::default() };
        let right = Grade { exact: true, set_f1: Some(1.0), overclaim: Some(false), ..parsed() };
        let too_many = Grade { set_f1: Some(0.5), overclaim: Some(true), ..parsed() };
        let parts = |lower| vec![(Component::LowerBound, lower), (Component::UpperBound, false)];
        let half_right = Grade { components: parts(true), overclaim: Some(false), ..parsed() };
        let silent = Grade { components: parts(false), overclaim: Some(false), ..Grade::default() };
        let scored = [
            score("seen", Task::ResolvingView, Some("generator"), right),
            score("seen", Task::MaximalAnswer, Some("generator"), half_right),
            score("unseen", Task::ResolvingView, Some("generator"), too_many),
            score("unseen", Task::MaximalAnswer, None, silent),
            Score { majority_is_right: true, ..score("unseen", Task::BestCountView, Some("native"), Grade::default()) },
        ];
        let provenance = Provenance {
            version: "1".into(),
            data: "data".into(),
            split: Split::Dev,
            data_hash: "d".into(),
            seed: 0,
            limit: None,
            control: None,
            geometry: false,
            judge: None,
            model_hash: "m".into(),
            model: json!({"dtype": "f32"}),
        };
        let scores = json!(Scores::new(&scored, 2, provenance, Seed::new(0)));
        let expected = json!({
            "n": 5, "scenes": 2, "missing": 1, "failed": 2, "unparsed": 0.2, "overclaim": 0.25,
            "overall": 0.2, "seen": 0.5, "unseen": 0.0,
            "tasks": {"resolving_view": 0.5, "maximal_answer": 0.0, "best_count_view": 0.0},
            "tasks_seen": {"resolving_view": 1.0, "maximal_answer": 0.0},
            "tasks_unseen": {"resolving_view": 0.0, "maximal_answer": 0.0, "best_count_view": 0.0},
            "families": {"bounds": 0.2}, "views": {"1": 0.0, "3": 0.5},
            "set_f1": {"resolving_view": 0.75},
            "components": {"lower_bound": 0.5, "upper_bound": 0.0},
            "answerers": {"generator": 3, "native": 1},
        });
        for (name, value) in expected.as_object().unwrap() {
            assert_eq!(&scores[name], value, "{name}");
        }
        assert_eq!(scores["commonest"]["unseen"], 1.0 / 3.0);
        assert_eq!(scores["intervals"]["overall"], json!([0.0, 0.5]));
        assert_eq!(scores["intervals"]["tasks"]["resolving_view"], json!([0.0, 1.0]));
        assert_eq!(scores["intervals"]["seen"], Value::Null);
        assert_eq!(scores["provenance"]["dtype"], "f32");
    }
}
