//! The page about an evaluation.

use std::path::Path;

use image::RgbImage;
use serde_json::{Value, json};

use super::gallery::Gallery;
use super::{all, render};
use crate::error::Result;

/// A wrong reply.
pub(crate) struct Mistake<'a> {
    pub id: &'a str,
    pub task: String,
    pub question: &'a str,
    pub answer: &'a str,
    pub reply: &'a str,
    /// Each after its label.
    pub views: Vec<(&'a str, RgbImage)>,
}

/// `scores` is what `eval --json` prints.
pub(crate) fn write_scores<'a>(scores: Value, mistakes: impl Iterator<Item = Mistake<'a>>, out: &Path) -> Result<()> {
    let mut gallery = Gallery::default();
    let cards = all(mistakes.map(|Mistake { id, task, question, answer, reply, views }| {
        let view = |(label, image)| Ok(json!({"label": label, "picture": gallery.photograph(image)?}));
        let views = all(views.into_iter().map(view))?;
        Ok(json!({"id": id, "task": task, "question": question, "answer": answer, "reply": reply, "views": views}))
    }))?;
    let page = json!({"scores": scores, "mistakes": cards, "pictures": gallery.into_pictures()});
    super::write_page(out, &render("scores.html", include_str!("scores.html"), &page)?)
}
