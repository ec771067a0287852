//! From a folder of the user's pictures and rows to shards. `docs/guides/own-data.md` describes the rows.

mod check;
mod listing;
mod photo;
mod row;
#[cfg(test)]
mod tests;
mod undistort;

use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use check::{Faults, check};
use listing::{ListedPhoto, Listing, Samples};
use photo::Photo;
use rayon::prelude::*;
use row::RowReader;
use worldflow_core::files::{read_json, write_json};
use worldflow_core::lines::LINE_MEGABYTES;
use worldflow_core::output::Staging;
use worldflow_core::rows::{Fields, rows};
use worldflow_core::{Error, Event, InFile, Progress, Result, files, rows};

use super::config::ViewSize;
use super::export::QUESTIONS_FILE;
use super::manifest::{MANIFEST_FILE, Manifest, ShardKind};
use super::shard::{self, Sample};
use super::{Annotations, Extent, Split};
use crate::capture::{Files, Format, RowFields};

/// Samples per shard of pictures, and per shard of any other kind.
const PHOTOS: usize = 16;
const RECORDS: usize = 4096;

/// The most bad rows that an error describes.
const NAMED: usize = 50;

/// What a folder's list of rows may be called. The first that is there is read.
const LISTS: [&str; 4] = [QUESTIONS_FILE, "questions.json", "questions.csv", "questions.tsv"];

/// Turns the folder `from`, laid out as by [`export_questions`](super::export::export_questions), into the data set
/// `out`. `from` may also name the list of rows itself. Nothing is written unless every row and every file that it
/// names is sound.
pub fn import(from: impl AsRef<Path>, out: impl AsRef<Path>, progress: Progress) -> Result<()> {
    let (from, out, mut faults) = (from.as_ref(), out.as_ref(), Faults::new());
    if Manifest::path(out).exists() {
        return Err(Error::file(out, "already holds a data set; choose another folder, or delete it"));
    }
    let list = list_in(from)?;
    let listing = read_rows(&list, &mut faults, progress)?;
    let size = check(&listing, &mut faults, progress);
    if !listing.unused.is_empty() {
        let fields = Vec::from_iter(listing.unused.iter().map(|name| format!("`{name}`"))).join(", ");
        let rule = "`objects` need `masks`, and `cameras`, `table` and `depths` need the first two";
        progress(Event::Notice(format!("nothing is made of {fields}; check the spelling, and note that {rule}")));
    }
    if !faults.is_empty() {
        return Err(Error::file(&list, refusal(&faults)));
    }
    let size = size.ok_or_else(|| Error::file(&list, "has no rows"))?;

    let staging = Staging::new(out)?;
    let write = |(&split, samples)| Ok((split, write_split(staging.path(), split, samples, progress)?));
    let shards = listing.splits.iter().map(write).collect::<Result<_>>()?;
    let has = |test: fn(&Photo) -> bool| {
        listing.splits.get(&Split::Train).is_some_and(|train| train.photos.iter().any(|listed| test(&listed.photo)))
    };
    let annotations = Annotations {
        masks: has(|photo| photo.mask.is_some()),
        cameras: has(|photo| photo.camera.is_some()),
        depth: has(|photo| photo.depth.is_some()),
    };
    let manifest = Manifest::of_import(extent(&listing, size), annotations, listing.categories, shards)?;
    write_json(&Manifest::path(staging.path()), &manifest).and_then(|()| staging.finish(&[], MANIFEST_FILE))
}

fn list_in(from: &Path) -> Result<PathBuf> {
    if let Some(list) = LISTS.map(|name| from.join(name)).into_iter().find(|list| list.is_file()) {
        return Ok(list);
    }
    let teaches = |mut row: Fields| ["answer", "masks", "table"].iter().any(|name| RowFields(&mut row).has(name));
    match Format::by_name(&Files::Disk, from, false) {
        None => Ok(if from.is_file() { from.into() } else { from.join(QUESTIONS_FILE) }),
        Some((Format::Row, file)) if read_json(&file).map_or(true, teaches) => Ok(file),
        Some(_) => Err(Error::file(from, row_to_write(from))),
    }
}

fn row_to_write(capture: &Path) -> String {
    let path = serde_json::json!(std::path::absolute(capture).unwrap_or_else(|_| capture.into()).to_string_lossy());
    format!(
        r#"is a capture, which alone has nothing to train on; import a {QUESTIONS_FILE} with rows like one of these:
  {{"capture": {path}, "question": "How many mugs are on the table?", "answer": "at least 2"}}
  {{"capture": {path}, "table": [[0, 0, 0], [1.2, 0, 0], [1.2, 0.8, 0], [0, 0.8, 0]]}}
`table` is the corners of its top in the capture's world: front left, front right, back right, back left"#
    )
}

fn read_rows(list: &Path, faults: &mut Faults, progress: Progress) -> Result<Listing> {
    let (mut reader, mut listing) = (RowReader::new(list.parent().unwrap_or(list), progress), Listing::default());
    for row in files::open(list).and_then(|file| rows(list, BufReader::new(file), LINE_MEGABYTES)).in_file(list)? {
        let rows::Row { number, place, fields } = row.in_file(list)?;
        let row = fields.and_then(|fields| reader.parse(fields, place.replace(' ', "-")));
        let fault = row.and_then(|row| listing.add(row, number, &place)).err();
        faults.extend(fault.map(|fault| (number, format!("{place}: {fault}"))));
    }
    Ok(listing)
}

fn refusal(faults: &Faults) -> String {
    let named = faults.values().take(NAMED).map(|fault| format!("\n  {fault}"));
    let rest = (faults.len() > NAMED).then(|| format!("\n  and {} more", faults.len() - NAMED));
    format!("nothing was written, because of {} of its rows:{}", faults.len(), String::from_iter(named.chain(rest)))
}

fn extent(listing: &Listing, scene: ViewSize) -> Extent {
    let dialogues = || listing.splits.values().flat_map(|samples| &samples.dialogues);
    Extent {
        train_views: dialogues().map(|dialogue| dialogue.images.len()).max().unwrap_or(1),
        questions_per_group: dialogues().map(|dialogue| dialogue.exchanges.len()).max().unwrap_or(1),
        scene,
    }
}

/// Gives the names of each kind's shards.
fn write_split(
    out: &Path,
    split: Split,
    samples: &Samples,
    progress: Progress,
) -> Result<BTreeMap<ShardKind, Vec<String>>> {
    let (marked, plain): (Vec<&ListedPhoto>, Vec<&ListedPhoto>) =
        samples.photos.iter().partition(|one| one.photo.is_annotated());
    let photo = |one: &&ListedPhoto| one.photo.open()?.into_sample(&one.id, &one.image, one.objects.clone());
    let writer = ShardWriter { out, split, progress };
    Ok(BTreeMap::from([
        writer.write(ShardKind::Photos, plain.chunks(PHOTOS), photo)?,
        writer.write(ShardKind::Marked, marked.chunks(PHOTOS), photo)?,
        writer.write(ShardKind::Captures, samples.captures.chunks(RECORDS), |one| Sample::new(&one.id, one))?,
        writer.write(ShardKind::Dialogues, samples.dialogues.chunks(RECORDS), |one| Sample::new(&one.id, one))?,
    ]))
}

struct ShardWriter<'a> {
    out: &'a Path,
    split: Split,
    progress: Progress<'a>,
}

impl ShardWriter<'_> {
    fn write<T: Sync>(
        &self,
        kind: ShardKind,
        batches: std::slice::Chunks<T>,
        sample: impl Fn(&T) -> Result<Sample> + Sync,
    ) -> Result<(ShardKind, Vec<String>)> {
        let names: Vec<String> = (0..batches.len()).map(|number| kind.file_name(self.split, number)).collect();
        for ((name, batch), done) in names.iter().zip(batches).zip(1..) {
            shard::write(&self.out.join(name), &batch.par_iter().map(&sample).collect::<Result<Vec<_>>>()?, None)?;
            (self.progress)(Event::advanced(&format!("writing {} shards of {kind}", self.split), done, names.len()));
        }
        Ok((kind, names))
    }
}
