//! The page about one answer: its views, the table from above, and the lattice.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use glam::Vec2;
use image::RgbImage;
use image::codecs::jpeg::JpegEncoder;
use serde_json::{Value, json};
use worldflow_core::page::{render, write_page};
use worldflow_core::picture::{FilterType, resize};
use worldflow_core::{InFile, Result};
use worldflow_geometry::ViewDetection;
use worldflow_reason::evidence::Category;

use super::above;
use super::plan::object_colour;
use crate::infer::{Answer, Observation, TableEvidence, View};

/// The longest side of a picture on the page.
const LONGEST: f64 = 960.0;

impl Observation {
    /// A page of HTML that needs no other file: `answer` to the `question` if there was one, each view with its
    /// detections, the table from above with its hidden space, and the lattice. Without perception it has only the
    /// answer and the views.
    pub fn report(&self, question: Option<&str>, answer: &Answer) -> Result<String> {
        self.inspect(question, |views, table| page(views, table, question, answer))
    }

    /// Writes the [`report`](Self::report) to a file.
    pub fn write_report(&self, question: Option<&str>, answer: &Answer, out: impl AsRef<Path>) -> Result<()> {
        write_page(out.as_ref(), &self.report(question, answer)?)
    }
}

fn page(views: &[View], table: Option<&TableEvidence>, question: Option<&str>, answer: &Answer) -> Result<String> {
    let asked: Vec<Category> = table.into_iter().flat_map(|table| categories(table, answer)).collect();
    let (objects, boxes) = table.map(objects).unwrap_or_default();
    let numbers = boxes.iter().flatten().filter_map(|one| one["number"].as_u64()).max().unwrap_or(0);
    let (mut cards, mut boxes) = (Vec::new(), boxes.into_iter());
    for view in views {
        let own_boxes = view.is_evidence().then(|| boxes.next()).flatten();
        let picture = picture(&view.image).in_file(view.label())?;
        cards.push(json!({"label": view.label(), "picture": picture, "boxes": own_boxes}));
    }
    let page = json!({
        "question": question,
        "answer": answer.answer,
        "answerer": answer.answerer,
        "warnings": answer.warnings,
        "views": cards,
        "objects": objects,
        "numbers": numbers,
        "estimate": answer.grounds.as_ref().is_some_and(|grounds| grounds.estimate),
        "has_evidence": table.is_some(),
        "table": table.and_then(|table| above::plan(table, &asked)),
        "assumption": answer.grounds.as_ref().and_then(|grounds| Some(grounds.table.as_ref()?.assumption)),
    });
    render("answer.html", include_str!("answer.html"), &page)
}

/// Those that the question is about, or else those that are confirmed.
fn categories(table: &TableEvidence, answer: &Answer) -> Vec<Category> {
    let is_shown = |&category: &Category| match &answer.grounds {
        Some(grounds) => grounds.categories.contains(&table.nouns[category.0].singular),
        None => table.count(table.all(), category).lower > 0,
    };
    table.categories().filter(is_shown).collect()
}

fn picture(image: &RgbImage) -> image::ImageResult<String> {
    let scale = (LONGEST / f64::from(image.width().max(image.height()))).min(1.0);
    let size = [image.width(), image.height()].map(|side| ((f64::from(side) * scale).round() as u32).max(1));
    let mut jpeg = Vec::new();
    resize(image, size, FilterType::CatmullRom).write_with_encoder(JpegEncoder::new_with_quality(&mut jpeg, 90))?;
    Ok(BASE64_STANDARD.encode(jpeg))
}

/// The objects, and the boxes of each view. An object has one number and colour, and any other box one of its own.
fn objects(table: &TableEvidence) -> (Vec<Value>, Vec<Vec<Value>>) {
    let ((found, unmatched, doubtful), mut boxes) = (table.fusion.found(), vec![Vec::new(); table.all().len()]);
    let percent = |confidence: f32| (100.0 * confidence).floor().min(99.0) as u8;
    let mut draw = |one: &ViewDetection, kind: &str, number: usize| {
        let [low, high] =
            [one.bounds.low, one.bounds.high].map(|share| (share.clamp(Vec2::ZERO, Vec2::ONE) * 1e3).round());
        let drawn = json!({
            "name": table.nouns[one.category.0].singular,
            "confidence": percent(one.confidence),
            "kind": kind,
            "number": number + 1,
            "colour": object_colour(number),
            "place": ([low.x, low.y, high.x - low.x, high.y - low.y].map(|thousandths| f64::from(thousandths) / 10.0)),
        });
        one.views.iter().for_each(|view| boxes[view].push(drawn.clone()));
    };
    let mut objects = Vec::new();
    for (number, object) in found.iter().enumerate() {
        object.sightings.iter().for_each(|one| draw(one, "confirmed", number));
        objects.push(json!({
            "name": table.nouns[object.category.0].singular,
            "number": number + 1,
            "colour": object_colour(number),
            "confidence": percent(object.sightings.iter().map(|one| one.confidence).fold(0.0, f32::max)),
            "views": table.labelled(object.views()),
            "at": object.location.map(|location| above::place(table, location.position)),
            "size": object.extent.and_then(|extent| extent.size).map(|size| (size * 100.0).round().as_ivec3()),
        }));
    }
    let unmatched = unmatched.iter().map(|one| (one, "unmatched"));
    let others = unmatched.chain(doubtful.iter().map(|one| (one, "doubtful")));
    others.zip(objects.len()..).for_each(|((one, kind), number)| draw(one, kind, number));
    (objects, boxes)
}

#[cfg(test)]
mod tests {
    use worldflow_geometry::testing::photograph;

    use super::*;
    use crate::infer::tests::{ask, predictions, with_table};

    #[test]
    fn the_report_keeps_users_text_as_text_and_needs_no_other_file() {
        let attack = "\"></title><script>alert('{{ 6 * 7 }}')</script>";
        let page = with_table(&predictions(), &[attack, "A", "B"], |table, views| {
            page(views, Some(table), Some(attack), &ask(table, "any mugs")).unwrap()
        });
        assert!(
            !page.contains("<script")
                && !page.contains("http")
                && page.contains("&lt;script&gt;")
                && page.contains("{{ 6 * 7 }}")
        );
        let count = |text| page.matches(text).count();
        assert_eq!(
            [count("src=\"data:image/jpeg"), count("box confirmed"), count("99%"), count("<svg class=\"plan")],
            [3, 4, 6, 7]
        );
        assert_eq!(
            [count("--colour: #3b82f6"), count("--colour: #10b981")],
            [2, 2],
            "each object has one colour in its two views"
        );
    }

    #[test]
    fn the_report_of_photographs_has_confidences_and_no_map_or_lattice() {
        let page = with_table(&[photograph(&[3.0, -1.0]), photograph(&[0.2])], &["A", "B"], |table, views| {
            page(views, Some(table), None, &table.describe()).unwrap()
        });
        let count = |text| page.matches(text).count();
        assert_eq!(["box confirmed", "box unmatched", "box doubtful", "<svg"].map(count), [1, 1, 1, 0]);
        assert!(["mug 99%", "mug 97%", "mug? 91%"].iter().all(|label| page.contains(label)));
    }
}
