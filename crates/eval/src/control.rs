//! The diagnostics of OneScene-Bench: what a model does without its pictures, in another order, or with each alone.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::evaluation_set::{Group, Item, LabelledView};
use super::predictor::Batch;
use super::rows::Reply;

/// A change to how the questions are put.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Control {
    /// A server gets the question alone, and a local model gets one grey picture in place of each view, with
    /// no camera or depth.
    NoImage,
    /// The views come in the opposite order, each with its own label.
    Reversed,
    /// Each count is also asked of each view alone, for [`Scores::per_view`](super::Scores::per_view).
    PerView,
    /// A generator sees the right pictures, and the subset tokens of another scene.
    OtherTokens,
}

/// How the counts of joined views compare with the same model's counts of each view alone. Rates run from 0 to 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PerView {
    /// The questions to which every one of those replies is a count.
    pub n: usize,
    /// How often the joint count is the largest of the single ones.
    pub agrees_with_larger: f64,
    /// How often it is their sum.
    pub agrees_with_sum: f64,
    /// How often the largest would have been right.
    pub larger_is_right: f64,
    /// How often the sum would have been right.
    pub sum_is_right: f64,
}

pub(super) fn batches(control: Option<Control>, group: &Group, items: &[&Item], all: &[Group]) -> Vec<Batch> {
    let views = match control {
        Some(Control::Reversed) => group.evidence().rev().chain(group.reference()).cloned().collect(),
        Some(Control::NoImage) => {
            group.views.iter().map(|view| LabelledView { geometry: None, ..view.clone() }).collect()
        }
        _ => group.views.clone(),
    };
    let questions = items.iter().map(|item| (item.id.clone(), item.text.clone())).collect();
    let decoys = if control == Some(Control::OtherTokens) { decoys(group, all) } else { Vec::new() };
    let joint = Batch { views, hides: control == Some(Control::NoImage), decoys, questions };
    let alone = group.evidence().enumerate().filter(|_| control == Some(Control::PerView)).map(|(number, view)| {
        let views = [view].into_iter().chain(group.reference()).cloned().collect();
        let question = |item: &&Item| Some((single_ids(group, item).nth(number)?, item.text.clone()));
        Batch { views, hides: false, decoys: vec![], questions: items.iter().filter_map(question).collect() }
    });
    [joint].into_iter().chain(alone).collect()
}

/// As many views of the next other scene as `group` has, with its labels. None if there is no other scene.
fn decoys(group: &Group, all: &[Group]) -> Vec<LabelledView> {
    let later = all.iter().skip_while(|other| other.scene != group.scene).chain(all);
    let mut others = later.filter(|other| other.scene != group.scene);
    let enough = others.clone().find(|other| other.evidence().count() >= group.evidence().count());
    let theirs = Vec::from_iter(enough.or(others.next()).into_iter().flat_map(Group::evidence));
    let relabelled =
        |(own, &other): (&LabelledView, &&LabelledView)| LabelledView { label: own.label.clone(), ..other.clone() };
    group.evidence().zip(theirs.iter().cycle()).map(relabelled).collect()
}

/// The id under which `item` is asked of each view alone. Only a count of several views has any.
pub(super) fn single_ids(group: &Group, item: &Item) -> impl Iterator<Item = String> {
    let views = Some(group.evidence().count()).filter(|&views| views > 1 && item.key.count().is_some());
    (1..=views.unwrap_or(0)).map(|view| format!("{}@view{view}", item.id))
}

/// By task, and for all of them as `overall`.
pub(super) fn per_view<'a>(
    items: impl Iterator<Item = (&'a Group, &'a Item)>,
    replies: &HashMap<String, Reply>,
) -> BTreeMap<String, PerView> {
    let mut outcomes = BTreeMap::<String, Vec<[bool; 4]>>::new();
    for (group, item) in items {
        let count = |id: &str| item.key.count_in(&item.text, replies.get(id)?.text()?);
        let singles: Vec<usize> =
            single_ids(group, item).map(|id| count(&id)).collect::<Option<_>>().unwrap_or_default();
        let (Some(joint), Some(gold), Some(&larger)) = (count(&item.id), item.key.count(), singles.iter().max()) else {
            continue;
        };
        let sum = singles.into_iter().fold(0, usize::saturating_add);
        for task in [item.task.to_string(), "overall".into()] {
            outcomes.entry(task).or_default().push([joint == larger, joint == sum, gold == larger, gold == sum]);
        }
    }
    let summary = |all: Vec<[bool; 4]>| {
        let [agrees_with_larger, agrees_with_sum, larger_is_right, sum_is_right] =
            [0, 1, 2, 3].map(|at| all.iter().filter(|outcome| outcome[at]).count() as f64 / all.len() as f64);
        PerView { n: all.len(), agrees_with_larger, agrees_with_sum, larger_is_right, sum_is_right }
    };
    outcomes.into_iter().map(|(task, all)| (task, summary(all))).collect()
}
