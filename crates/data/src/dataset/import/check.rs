//! The checks that need the rows' files.

use std::collections::{BTreeMap, HashMap, HashSet};

use rayon::prelude::*;
use worldflow_core::files::checksum;
use worldflow_core::{Event, Progress};

use super::PHOTOS;
use super::listing::{ListedPhoto, Listing, Summary};
use crate::dataset::config::ViewSize;

/// By row number: where each bad row is, and what is wrong with it.
pub(super) type Faults = BTreeMap<usize, String>;

/// What is kept of a picture that has been read.
struct PictureInfo {
    size: ViewSize,
    /// Of its pixels, so that a copy is known under any name.
    checksum: String,
    has_instances: bool,
}

/// Opens every file, and gives the size of the largest picture.
pub(super) fn check(listing: &Listing, faults: &mut Faults, progress: Progress) -> Option<ViewSize> {
    let (all, mut seen) = (Vec::from_iter(listing.splits.values().flat_map(|split| &split.photos)), HashMap::new());
    for batch in all.chunks(PHOTOS) {
        seen.extend(batch.par_iter().map(|listed| (&listed.image, inspect(listed))).collect::<Vec<_>>());
        progress(Event::advanced("checking pictures", seen.len(), all.len()));
    }
    let (mut firsts, mut splits, mut shared) = (HashMap::new(), HashMap::new(), HashSet::new());
    for (&number, row @ Summary { place, split, .. }) in &listing.rows {
        let pictures: Result<Vec<&PictureInfo>, &String> =
            row.images.iter().map(|image| seen[image].as_ref()).collect();
        let fault = pictures.map_err(String::clone).and_then(|pictures| {
            if row.has_objects && !pictures.iter().any(|picture| picture.has_instances) {
                return Err("its `masks` are empty, yet it lists `objects`; mark them, or list none".into());
            }
            let mut contents = Vec::from_iter(pictures.iter().map(|picture| &picture.checksum));
            contents.sort();
            if *splits.entry(contents.clone()).or_insert(split) != split {
                shared.insert(contents.clone());
            }
            match *firsts.entry((contents, &row.question)).or_insert(row) {
                first if first.split == *split => Ok(()),
                first => {
                    Err(format!("it is in {split}, and {} is the same row in {}; keep one", first.place, first.split))
                }
            }
        });
        faults.extend(fault.err().map(|fault| (number, format!("{place}: {fault}"))));
    }
    if !shared.is_empty() {
        let count = shared.len();
        let notice = format!("{count} of the sets of pictures are in several splits, which flatters scores");
        progress(Event::Notice(notice));
    }
    all.iter().filter_map(|listed| Some(seen[&listed.image].as_ref().ok()?.size)).max_by_key(|size| size.area())
}

fn inspect(listed: &ListedPhoto) -> Result<PictureInfo, String> {
    let opened = listed.photo.open().map_err(|fault| fault.to_string())?;
    let (width, height) = opened.colour.dimensions();
    let has_instances = opened.mask.is_some_and(|mask| mask.iter().any(|&place| place > 0));
    Ok(PictureInfo { size: ViewSize { width, height }, checksum: checksum(&opened.colour), has_instances })
}
