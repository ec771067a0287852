//! The pages about an answer, a data set and a training run.

mod above;
mod answer;
mod cards;
mod curves;
mod imported;
mod plan;
mod run;
mod sample;
#[cfg(test)]
mod tests;

use std::path::Path;

use cards::Cards;
pub use run::inspect_run;
use serde_json::{Value, json};
use worldflow_core::page::{render, require_page_replaceable, write_page};
use worldflow_core::{Event, InFile, Progress, Result};
use worldflow_data::dataset::{Dataset, Split};

use crate::checkpoint::RUN_FILE;
use crate::infer::ModelOptions;

const MAX_ASSETS: usize = 200;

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
