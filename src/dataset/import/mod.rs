//! From a folder of the user's pictures and rows to shards. `docs/importing.md` describes the rows.

mod listing;
mod photo;
mod row;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use listing::{Listed, Listing, Samples};
use photo::Photo;
use rayon::prelude::*;
use row::Row;

use super::config::ViewSize;
use super::export::QUESTIONS_FILE;
use super::manifest::{Kind, Manifest};
use super::shard::{self, Sample};
use super::{Annotations, Extent, Split};
use crate::error::{Error, InFile, Result};
use crate::lines::{LINE_MEGABYTES, Line, lines};
use crate::progress::{Event, Progress};

/// The samples in a shard of pictures, and in any other.
const PHOTOS: usize = 16;
const RECORDS: usize = 4096;

/// The most bad rows that an error describes.
const NAMED: usize = 50;

/// What is wrong with each bad row, by its line.
type Faults = BTreeMap<usize, String>;

/// Turns the folder `from`, laid out as by [`export_questions`](crate::export_questions), into the data set `out`.
/// Nothing is written unless every row and every file that it names is sound.
///
/// ```no_run
/// worldflow::import("my-photos", "my-data", &|_| ())?;
/// # Ok::<(), worldflow::Error>(())
/// ```
pub fn import(from: impl AsRef<Path>, out: impl AsRef<Path>, progress: Progress) -> Result<()> {
    let (from, out, mut faults) = (from.as_ref(), out.as_ref(), Faults::new());
    if Manifest::path(out).exists() {
        return Err(Error::file(out, "already holds a data set; choose another folder, or delete it"));
    }
    let listing = read_rows(from, &mut faults)?;
    let size = check_photos(&listing, &mut faults, progress);
    if !listing.unused.is_empty() {
        let fields = Vec::from_iter(listing.unused.iter().map(|name| format!("`{name}`"))).join(", ");
        let rule = "`objects` need `masks`, and `cameras`, `table` and `depths` need the first two";
        progress(Event::Notice(format!("nothing is made of {fields}; check the spelling, and note that {rule}")));
    }
    if !faults.is_empty() {
        return Err(Error::file(from.join(QUESTIONS_FILE), refusal(&faults)));
    }
    let size = size.ok_or_else(|| Error::file(from.join(QUESTIONS_FILE), "has no rows"))?;

    let write = |(&split, samples)| Ok((split, write_split(out, split, samples, progress)?));
    let shards = listing.splits.iter().map(write).collect::<Result<_>>()?;
    let has = |test: fn(&Photo) -> bool| {
        listing.splits.get(&Split::Train).is_some_and(|train| train.photos.iter().any(|listed| test(&listed.photo)))
    };
    let annotations = Annotations {
        masks: has(|photo| photo.mask.is_some()),
        cameras: has(|photo| photo.setting.is_some()),
        depth: has(|photo| photo.depth.is_some()),
    };
    // The manifest comes last, so an interrupted import is no data set and can be run again.
    Manifest::of_import(extent(&listing, size), annotations, listing.categories, shards)?.claim(out)
}

fn read_rows(from: &Path, faults: &mut Faults) -> Result<Listing> {
    let (path, mut listing) = (from.join(QUESTIONS_FILE), Listing::default());
    for line in lines(BufReader::new(File::open(&path).in_file(&path)?), LINE_MEGABYTES) {
        let Line { number, content } = line.in_file(&path)?;
        let added = content.and_then(|line| Row::parse(&line, number, from)).and_then(|row| listing.add(row, number));
        faults.extend(added.err().map(|fault| (number, fault)));
    }
    Ok(listing)
}

/// Opens every file, and gives the size of the largest picture.
fn check_photos(listing: &Listing, faults: &mut Faults, progress: Progress) -> Option<ViewSize> {
    let (all, mut sizes) = (Vec::from_iter(listing.splits.values().flat_map(|samples| &samples.photos)), Vec::new());
    for (number, batch) in all.chunks(PHOTOS).enumerate() {
        let size = |listed: &&Listed| listed.photo.open().map(|opened| opened.colour.dimensions());
        for (listed, size) in batch.iter().zip(batch.par_iter().map(size).collect::<Vec<_>>()) {
            match size {
                Ok((width, height)) => sizes.push(ViewSize { width, height }),
                Err(fault) => faults.extend(listed.lines.iter().map(|&line| (line, fault.to_string()))),
            }
        }
        progress(Event::advanced("checking pictures", number * PHOTOS + batch.len(), all.len()));
    }
    sizes.into_iter().max_by_key(|size| size.area())
}

fn refusal(faults: &Faults) -> String {
    let named = faults.iter().take(NAMED).map(|(line, fault)| format!("\n  line {line}: {fault}"));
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
fn write_split(out: &Path, split: Split, samples: &Samples, progress: Progress) -> Result<BTreeMap<Kind, Vec<String>>> {
    let (marked, plain): (Vec<&Listed>, Vec<&Listed>) = samples.photos.iter().partition(|one| one.photo.is_marked());
    let photo = |one: &&Listed| one.photo.open()?.into_sample(&one.id, &one.image, one.objects.clone());
    let writer = Writer { out, split, progress };
    Ok(BTreeMap::from([
        writer.write(Kind::Photos, plain.chunks(PHOTOS), photo)?,
        writer.write(Kind::Marked, marked.chunks(PHOTOS), photo)?,
        writer.write(Kind::Captures, samples.captures.chunks(RECORDS), |one| Sample::new(&one.id, one))?,
        writer.write(Kind::Dialogues, samples.dialogues.chunks(RECORDS), |one| Sample::new(&one.id, one))?,
    ]))
}

struct Writer<'a> {
    out: &'a Path,
    split: Split,
    progress: Progress<'a>,
}

impl Writer<'_> {
    fn write<T: Sync>(
        &self,
        kind: Kind,
        batches: std::slice::Chunks<T>,
        sample: impl Fn(&T) -> Result<Sample> + Sync,
    ) -> Result<(Kind, Vec<String>)> {
        let names: Vec<String> = (0..batches.len()).map(|number| kind.file_name(self.split, number)).collect();
        for ((name, batch), done) in names.iter().zip(batches).zip(1..) {
            shard::write(&self.out.join(name), &batch.par_iter().map(&sample).collect::<Result<Vec<_>>>()?)?;
            (self.progress)(Event::advanced(&format!("writing {} shards of {kind}", self.split), done, names.len()));
        }
        Ok((kind, names))
    }
}
