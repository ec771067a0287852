//! The page about one answer: its views, the table from above, and the lattice.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use glam::Vec2;
use image::RgbImage;
use image::codecs::jpeg::JpegEncoder;
use serde_json::{Value, json};

use super::plan::object_colour;
use crate::bits::Bits;
use crate::error::{InFile, Result};
use crate::evidence::{Category, ViewSet};
use crate::infer::{Answer, Survey, View};
use crate::picture::{FilterType, resize};
use crate::surface::Sighting;
use crate::surface::plane::{COLUMNS, ROWS, SITES, TABLE};

/// The longest side of a picture on the page.
const LONGEST: f64 = 960.0;

pub(crate) fn write_answer(
    views: &[View],
    survey: Option<&Survey>,
    question: Option<&str>,
    answer: &Answer,
    out: &Path,
) -> Result<()> {
    let asked: Vec<Category> = survey.into_iter().flat_map(|survey| categories(survey, answer)).collect();
    let (objects, boxes) = survey.map(objects).unwrap_or_default();
    let (mut cards, mut numbers) = (Vec::new(), 0..);
    for view in views {
        let number = view.is_evidence().then(|| numbers.next()).flatten();
        cards.push(json!({
            "label": view.label(),
            "picture": picture(&view.image).in_file(out)?,
            "boxes": number.and_then(|number| boxes.get(number)),
        }));
    }
    let page = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "question": question,
        "answer": answer.answer,
        "answerer": answer.answerer,
        "warnings": answer.warnings,
        "views": cards,
        "objects": objects,
        "estimate": answer.grounds.as_ref().is_some_and(|grounds| grounds.estimate),
        "has_evidence": survey.is_some(),
        "table": survey.filter(|survey| rules_out_space(survey)).map(|survey| table(survey, &asked)),
    });
    super::write_page(out, &super::render("answer.html", include_str!("answer.html"), &page)?)
}

/// Those that the question is about, or else those that are confirmed.
fn categories(survey: &Survey, answer: &Answer) -> Vec<Category> {
    let is_shown = |&category: &Category| match &answer.grounds {
        Some(grounds) => grounds.categories.contains(&survey.nouns[category.0].singular),
        None => survey.count(survey.all(), category).lower > 0,
    };
    survey.categories().filter(is_shown).collect()
}

fn picture(image: &RgbImage) -> image::ImageResult<String> {
    let scale = (LONGEST / f64::from(image.width().max(image.height()))).min(1.0);
    let size = [image.width(), image.height()].map(|side| ((f64::from(side) * scale).round() as u32).max(1));
    let mut jpeg = Vec::new();
    resize(image, size, FilterType::CatmullRom).write_with_encoder(JpegEncoder::new_with_quality(&mut jpeg, 90))?;
    Ok(BASE64_STANDARD.encode(jpeg))
}

/// The objects, and the boxes of each view. An object has one number and colour, and any other box one of its own.
fn objects(survey: &Survey) -> (Vec<Value>, Vec<Vec<Value>>) {
    let (merged, mut boxes) = (&survey.merged, vec![Vec::new(); survey.all().len()]);
    let percent = |confidence: f32| (100.0 * confidence).floor().min(99.0) as u8;
    let mut draw = |one: &Sighting, kind: &str, number: usize| {
        let [low, high] =
            [one.bounds.low, one.bounds.high].map(|share| (share.clamp(Vec2::ZERO, Vec2::ONE) * 1e3).round());
        let drawn = json!({
            "name": survey.nouns[one.category.0].singular,
            "confidence": percent(one.confidence),
            "kind": kind,
            "number": number + 1,
            "colour": object_colour(number),
            "place": ([low.x, low.y, high.x - low.x, high.y - low.y].map(|thousandths| f64::from(thousandths) / 10.0)),
        });
        one.views.iter().for_each(|view| boxes[view].push(drawn.clone()));
    };
    let mut objects = Vec::new();
    for (number, object) in merged.objects.iter().enumerate() {
        object.sightings.iter().for_each(|one| draw(one, "confirmed", number));
        objects.push(json!({
            "name": survey.nouns[object.category.0].singular,
            "number": number + 1,
            "colour": object_colour(number),
            "confidence": percent(object.sightings.iter().map(|one| one.confidence).fold(0.0, f32::max)),
            "views": survey.labelled(object.views()),
            "at": object.spot.map(|spot| on_plan(spot.position)),
        }));
    }
    let others = merged
        .unmatched
        .iter()
        .map(|one| (one, "unmatched"))
        .chain(merged.doubtful.iter().map(|one| (one, "doubtful")));
    others.zip(objects.len()..).for_each(|((one, kind), number)| draw(one, kind, number));
    (objects, boxes)
}

/// If not, the map and the lattice would say nothing.
fn rules_out_space(survey: &Survey) -> bool {
    survey.categories().any(|category| survey.merged.open_sites(survey.all(), category).count_ones() < SITES)
}

fn table(survey: &Survey, asked: &[Category]) -> Value {
    let node = |&views: &ViewSet| {
        let (open, mut hidden) = (survey.open_sites(views, asked), Bits::zeros(SITES));
        let shown = survey.categories().filter(|category| asked.is_empty() || asked.contains(category));
        shown.for_each(|category| hidden |= &survey.merged.hidden_sites(views, category));
        hidden &= &open;
        let counts: Vec<_> = asked.iter().map(|&category| survey.count(views, category)).collect();
        json!({"views": survey.labelled(views), "counts": counts, "open": outline(&open), "hidden": outline(&hidden)})
    };
    let open = asked.iter().filter(|&&category| survey.count(survey.all(), category).upper.is_none());
    json!({
        "open_categories": open.map(|category| &survey.nouns[category.0].plural).collect::<Vec<_>>(),
        "categories": asked.iter().map(|category| &survey.nouns[category.0].plural).collect::<Vec<_>>(),
        "size": [COLUMNS, ROWS],
        "occluders": outline(&survey.merged.occluders()),
        "lattice": survey.subsets.iter().map(node).collect::<Vec<_>>(),
        "next": survey.next_view(asked),
    })
}

/// In cells from the back left, so that the table's front is at the bottom.
fn on_plan(point: Vec2) -> [f64; 2] {
    let cells = (point / TABLE * Vec2::new(1.0, -1.0) + 0.5) * Vec2::new(COLUMNS as f32, ROWS as f32);
    cells.to_array().map(|cells| f64::from((cells * 10.0).round()) / 10.0)
}

/// An SVG path with a rectangle for each run of sites in a row.
fn outline(sites: &Bits) -> String {
    let sites: Vec<usize> = sites.ones().collect();
    let runs = sites.chunk_by(|site, next| site + 1 == *next && !next.is_multiple_of(COLUMNS));
    runs.map(|run| format!("M{} {}h{}v1h-{2}z", run[0] % COLUMNS, ROWS - 1 - run[0] / COLUMNS, run.len())).collect()
}
