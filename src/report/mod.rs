//! Pages of HTML that need nothing but themselves: no script, font or picture comes from elsewhere.

mod answer;
mod cards;
mod curves;
mod gallery;
mod imported;
mod plan;
mod run;
mod sample;
mod scores;
#[cfg(test)]
mod tests;

use std::path::Path;

pub(crate) use answer::write_answer;
use cards::Cards;
use minijinja::Environment;
use minijinja::value::Serde;
pub use run::inspect_run;
pub(crate) use scores::{Mistake, write_scores};
use serde_json::{Value, json};

use crate::dataset::{Dataset, Split};
use crate::error::{Error, InFile, Result};
use crate::files::{read_at_most, write_atomically};
use crate::infer::ModelOptions;
use crate::model::checkpoint::RUN_FILE;
use crate::output::require_replaceable;
use crate::progress::{Event, Progress};

const MAX_ASSETS: usize = 200;
/// More than any page has.
const PAGE_MEGABYTES: u64 = 256;

/// Writes one page about the data set `data`: its assets, a scene of each family with masks, hidden space and
/// lattice, some counterworlds, and questions of each task. Of imported data, it shows some masks and questions. The
/// page is no larger for a larger data set.
///
/// For a training run, it is [`inspect_run`] with that run's model on the CPU.
pub fn inspect(data: impl AsRef<Path>, out: impl AsRef<Path>, progress: Progress) -> Result<()> {
    let (data, out) = (data.as_ref(), out.as_ref());
    if data.join(RUN_FILE).exists() {
        return inspect_run(data, Some(&ModelOptions::checkpoint(data)), out, progress);
    }
    require_page_replaceable(out)?;
    let dataset = Dataset::open(data)?;
    let folder = data.canonicalize().in_file(data)?;
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let page = match dataset.annotations() {
        Some(_) => render("imported.html", include_str!("imported.html"), &imported::describe(&dataset, &name)?),
        None => render("data.html", include_str!("data.html"), &describe(&dataset, &name, progress)?),
    };
    write_page(out, &page?)
}

fn write_page(path: &Path, page: &str) -> Result<()> {
    require_page_replaceable(path).and_then(|()| write_atomically(path, page.as_bytes()))
}

/// A page replaces only another of ours, which its footer tells.
pub(crate) fn require_page_replaceable(path: &Path) -> Result<()> {
    let is_ours =
        |page: &str| ["<footer>worldflow ", "<footer>Made by worldflow "].iter().any(|own| page.contains(own));
    let read = |path: &Path| String::from_utf8(read_at_most(path, PAGE_MEGABYTES).ok()?).ok();
    require_replaceable(path, "page", |path| {
        read(path).is_some_and(|page| page.trim_start().starts_with("<!doctype html>") && is_ours(&page))
    })
}

/// All that the template shows.
fn describe(dataset: &Dataset, name: &str, progress: Progress) -> Result<Value> {
    let split = |split| {
        json!({
            "name": split,
            "scenes": dataset.scene_count(split),
            "groups": dataset.group_count(split),
            "counterworlds": dataset.counterworld_count(split),
            "hash": dataset.digest(split).get(..16),
        })
    };
    let splits: Vec<Value> =
        Split::ALL.into_iter().filter(|&split| dataset.scene_count(split) > 0).map(split).collect();
    let (assets, scenes) = (dataset.assets()?, sample::scenes(dataset)?);
    let mut cards = Cards::new(dataset);
    let scene_cards = scenes.iter().zip(1..).map(|(record, done)| {
        cards.scene(record).inspect(|_| progress(Event::advanced("drawing scenes", done, scenes.len())))
    });
    let scene_cards = all(scene_cards)?;
    Ok(json!({
        "name": name,
        "version": env!("CARGO_PKG_VERSION"),
        "splits": splits,
        "scenes": scene_cards,
        "assets": all(assets.iter().take(MAX_ASSETS).map(|asset| cards.asset(asset)))?,
        "assets_left_out": assets.len().saturating_sub(MAX_ASSETS),
        "counterworlds": all(sample::counterworlds(dataset)?.iter().map(|record| cards.counterworlds(record)))?,
        "groups": all(sample::groups(dataset)?.iter().map(|group| cards.questions(group)))?,
        "pictures": cards.into_pictures(),
    }))
}

fn all(cards: impl Iterator<Item = Result<Value>>) -> Result<Vec<Value>> {
    cards.collect()
}

/// A template whose name ends in `.html` escapes every value that it prints.
fn render(name: &str, template: &str, page: &Value) -> Result<String> {
    let mut templates = Environment::new();
    templates
        .add_template("page.css", include_str!("page.css"))
        .and_then(|()| templates.add_template("answer.css", include_str!("answer.css")))
        .and_then(|()| templates.add_template("pictures.html", include_str!("pictures.html")))
        .and_then(|()| templates.render_named_str(name, template, Serde(page)))
        .map_err(|error| Error::Data(format!("the page cannot be drawn: {error}")))
}
