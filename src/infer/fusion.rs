//! The evidence of a table's views, whether their pictures alone tell where things are or they come with cameras.

use glam::Vec3;
use worldflow_core::Bits;
use worldflow_data::scene::Catalogue;
use worldflow_geometry::plane::GRID_CELLS;
use worldflow_geometry::posed::{Input, Measured, Posed, SizeRange};
use worldflow_geometry::{Association, FusedObject, Merged, Thresholds, ViewDetection, next_view};
use worldflow_reason::evidence::{Arrangement, Category, Census, Quantity, Region, ViewSet};
use worldflow_reason::language::Noun;

use super::{Cause, NextView};
use crate::model::{AnchoredModules, SlotEvidence};

pub(crate) enum Fusion {
    /// Any slots' evidence takes the place of the association's, in the trained categories.
    Pictures(Box<Merged>, Option<SlotEvidence>),
    Posed(Box<Posed>),
}

impl Fusion {
    /// `area` is the corners of the table, if they were given.
    pub(super) fn new(
        inputs: &[Input],
        area: Option<[Vec3; 4]>,
        (nouns, trained): (&[Noun], usize),
        (thresholds, modules): (&Thresholds, Option<&AnchoredModules>),
    ) -> Result<(Self, Arrangement), String> {
        if inputs.iter().any(|input| input.view.is_some()) {
            let is_simulated = inputs.iter().all(|input| input.prediction.is_render);
            let sizes: Vec<SizeRange> = nouns.iter().map(|noun| size_range(&noun.singular, is_simulated)).collect();
            let posed = Posed::new(inputs, area, &sizes, trained, thresholds)?;
            let arrangement = posed.arrangement();
            return Ok((Self::Posed(posed.into()), arrangement));
        }
        if area.is_some() {
            return Err("the table's corners are given, and no view has a camera to place them; give `cameras`".into());
        }
        let predictions = Vec::from_iter(inputs.iter().map(|input| input.prediction));
        let association = Association::new(&predictions, thresholds);
        let mut merged = Merged::of(&association, thresholds);
        let (mut arrangement, slots) =
            (association.arrangement(&merged), modules.and_then(|own| own.evidence(&predictions, &merged)));
        slots.iter().for_each(|slots| overrule(slots, &mut merged, &mut arrangement));
        Ok((Self::Pictures(merged.into(), slots), arrangement))
    }

    pub fn measured(&self) -> Option<&Measured> {
        if let Self::Posed(posed) = self { posed.measured.as_ref() } else { None }
    }

    /// The objects, the confirmed detections that may each be any of them, and the doubtful ones.
    pub fn found(&self) -> (&[FusedObject], &[ViewDetection], &[ViewDetection]) {
        match self {
            Self::Pictures(merged, _) => (&merged.objects, &merged.unmatched, &merged.doubtful),
            Self::Posed(posed) => (&posed.objects, &posed.unmatched, &posed.doubtful),
        }
    }

    pub fn census(&self, views: ViewSet, category: Category) -> Census {
        match self {
            Self::Pictures(_, Some(slots)) if category.0 < slots.categories => slots.census(views, category),
            Self::Pictures(merged, _) => merged.census(views, category),
            Self::Posed(posed) => posed.census(views, category),
        }
    }

    /// Whether a count would be open even if the model were sure of all that it sees.
    pub fn is_hidden(&self, views: ViewSet, quantity: Quantity) -> bool {
        match self {
            Self::Pictures(merged, _) => merged.is_hidden(views, quantity),
            Self::Posed(posed) => {
                let hidden = posed.hidden_regions(views, quantity.category);
                Region::ALL
                    .into_iter()
                    .any(|region| hidden[region as usize] && quantity.covers(quantity.category, region))
            }
        }
    }

    /// Why all the views leave a count open, where depth tells, and the share of the table that is not ruled out.
    pub fn open_space(&self, category: Category) -> (Vec<Cause>, f32) {
        match self {
            Self::Pictures(merged, _) => {
                (vec![], merged.open_cells(merged.all(), category).count_ones() as f32 / GRID_CELLS as f32)
            }
            Self::Posed(_) => {
                self.measured().map_or((vec![Cause::MissingDepth], 1.0), |measured| measured.causes(category))
            }
        }
    }

    /// For `open` categories.
    pub fn next_view(&self, open: &[Category]) -> Option<NextView> {
        let (azimuth, share, pose) = match self {
            Self::Pictures(merged, _) => {
                merged.all().iter().find(|&view| merged.is_registered(view))?;
                let (azimuth, share) = next_view(&open_cells(merged, merged.all(), open), &merged.occluders())?;
                (azimuth, share, None)
            }
            Self::Posed(posed) => {
                let (measured, next) = posed.measured.as_ref().and_then(|own| Some((own, own.next_pose(open)?)))?;
                (next.azimuth, next.share, Some(worldflow_geometry::pose_rows(measured.table.to_world * next.pose)))
            }
        };
        let side = if azimuth < 0.0 { "left" } else { "right" };
        let direction = match azimuth.abs() {
            ..20.0 => "front".to_owned(),
            ..60.0 => format!("front {side}"),
            ..=120.0 => side.to_owned(),
            ..=160.0 => format!("back {side}"),
            _ => "back".to_owned(),
        };
        Some(NextView { direction, azimuth, share, pose })
    }
}

/// Shows the slots' objects in place of the association's, and keeps the estimate within their bounds.
fn overrule(slots: &SlotEvidence, merged: &mut Merged, arrangement: &mut Arrangement) {
    let is_untrained = |category: Category| category.0 >= slots.categories;
    let sightings = Vec::from_iter(slots.objects.iter().flat_map(|object| &object.sightings));
    merged.doubtful.retain(|one| sightings.iter().all(|own| (own.views, own.bounds) != (one.views, one.bounds)));
    merged.unmatched.retain(|one| is_untrained(one.category));
    merged.objects.retain(|object| is_untrained(object.category));
    merged.objects.splice(0..0, slots.objects.iter().cloned());
    for category in (0..slots.categories).map(Category) {
        let count = slots.census(merged.all(), category).total();
        let estimate = arrangement.objects.iter().filter(|object| object.0 == category).count();
        if estimate < count.lower || count.upper.is_some_and(|upper| estimate > upper) {
            let own = slots.objects.iter().filter(|object| object.category == category);
            arrangement.objects.retain(|object| object.0 != category);
            arrangement.objects.extend(own.map(|object| (category, object.location.map(|at| at.position))));
        }
    }
}

/// An everyday object may have any shape, but the simulator's smallest is known.
fn size_range(category: &str, is_simulated: bool) -> SizeRange {
    match is_simulated.then(|| Catalogue::builtin().smallest(category)).flatten() {
        Some(smallest) => SizeRange::of(category).with_smallest(smallest),
        None => SizeRange::of(category),
    }
}

/// The grid cells at which any of `categories` could still be.
pub(crate) fn open_cells(merged: &Merged, views: ViewSet, categories: &[Category]) -> Bits {
    let mut cells = Bits::zeros(GRID_CELLS);
    categories.iter().for_each(|&category| cells |= &merged.open_cells(views, category));
    cells
}
