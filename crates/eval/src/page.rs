//! The page about an evaluation.

use std::collections::HashMap;
use std::path::Path;

use serde_json::json;
use worldflow_core::Result;
use worldflow_core::page::{Gallery, render, write_page};

use super::scores::{Score, Scores};

const MISTAKES_PER_TASK: usize = 3;

/// The first few wrong replies to each task, each about another scene.
pub(super) fn write(scores: &Scores, scored: &[Score], out: &Path) -> Result<()> {
    let mut scenes = HashMap::<_, Vec<&str>>::new();
    let mut wrong: Vec<&Score> = scored.iter().filter(|score| !score.grade.exact).collect();
    wrong.retain(|score| {
        let scenes = scenes.entry(&score.item.task).or_default();
        let is_shown = scenes.len() < MISTAKES_PER_TASK && !scenes.contains(&score.group.scene.as_str());
        scenes.extend(is_shown.then_some(score.group.scene.as_str()));
        is_shown
    });
    wrong.sort_by_key(|score| &score.item.task);
    let (mut gallery, mut mistakes) = (Gallery::default(), Vec::new());
    for Score { group, item, reply, .. } in wrong {
        let views = group.views.iter().filter_map(|view| Some((&view.label, view.picture.load().ok()?)));
        let views = views.map(|(label, image)| Ok(json!({"label": label, "picture": gallery.photograph(image)?})));
        mistakes.push(json!({
            "id": item.id,
            "task": item.task.to_string(),
            "question": item.text,
            "answer": item.answer,
            "reply": reply,
            "views": views.collect::<Result<Vec<_>>>()?,
        }));
    }
    let page = json!({"scores": scores, "mistakes": mistakes, "pictures": gallery.into_pictures()});
    write_page(out, &render("scores.html", include_str!("scores.html"), &page)?)
}
