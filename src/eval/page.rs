//! Chooses what the page of an evaluation shows.

use std::collections::HashMap;
use std::path::Path;

use super::scores::{Mark, Scores};
use crate::error::Result;
use crate::report::{Mistake, write_scores};

const MISTAKES_PER_TASK: usize = 3;

/// The first few wrong replies to each task, each about another scene.
pub(super) fn write(scores: &Scores, marks: &[Mark], out: &Path) -> Result<()> {
    let mut scenes = HashMap::<_, Vec<&str>>::new();
    let mut wrong: Vec<&Mark> = marks.iter().filter(|mark| !mark.grade.exact).collect();
    wrong.retain(|mark| {
        let scenes = scenes.entry(&mark.item.task).or_default();
        let is_shown = scenes.len() < MISTAKES_PER_TASK && !scenes.contains(&mark.group.scene.as_str());
        scenes.extend(is_shown.then_some(mark.group.scene.as_str()));
        is_shown
    });
    wrong.sort_by_key(|mark| &mark.item.task);
    let mistakes = wrong.into_iter().map(|Mark { group, item, reply, .. }| Mistake {
        id: &item.id,
        task: item.task.to_string(),
        question: &item.text,
        answer: &item.answer,
        reply,
        views: group.views.iter().filter_map(|view| Some((view.label.as_str(), view.picture.load().ok()?))).collect(),
    });
    write_scores(serde_json::json!(scores), mistakes, out)
}
