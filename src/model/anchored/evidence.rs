//! The modules' own account of a table, for the evidence answerer.
//!
//! It keeps the laws of [`Merged`]. The objects are the slots of all the views together, and each subset gets those that
//! it shows. Closure is the census's, evened out along the lattice so that a further view never reopens a count.

use glam::Vec2;
use worldflow_geometry::plane::{self, GRID_CELLS};
use worldflow_geometry::{FusedObject, Location, Merged, ViewDetection, ViewPrediction, sigmoid};
use worldflow_nn::kernels::softmax;
use worldflow_nn::tensors::{argmax, values};
use worldflow_reason::evidence::{Category, Census, CountInterval, Lattice, Region, ViewSet};

use super::anchors::Anchors;
use super::{AnchoredModules, Slots};
use crate::model::facts::{FACTS, PLACES, STEPS};
use crate::model::{MAX_VIEWS, Part};

/// The probability from which a slot confirms an object of a category, and that from which it keeps the count open.
/// With one threshold of a half, a few more answers are right, and more true counts fall outside than the merge allows.
const CONFIRMED: f32 = 0.6;
const DOUBTFUL: f32 = 0.45;
/// A count closes below these log-odds of being open. At even odds, far more answers assert what the views do not prove.
const CLOSED: f32 = -1.0;

/// An object that is nearer than this to a line between regions has no region, in metres.
const REGION_MARGIN: f32 = 0.004;

pub(crate) struct SlotEvidence {
    /// By category.
    pub objects: Vec<FusedObject>,
    pub categories: usize,
    /// For each view, its number among the distinct ones.
    distinct: Vec<usize>,
    /// By [`ViewSet::index`] of those, and then by category: whether each place is open.
    open: Vec<[bool; PLACES]>,
}

impl AnchoredModules {
    /// `None` where the modules were not trained: on photographs, on more than five views, and where `merged` finds no
    /// view that shows the table's frame, or views of different tables. A count that it disputes stays open.
    pub fn evidence(&self, given: &[&ViewPrediction], merged: &Merged) -> Option<SlotEvidence> {
        let mut views = given.to_vec();
        views.sort_by_key(|view| &view.fingerprint);
        views.dedup_by_key(|view| &view.fingerprint);
        let is_disputed = |category| merged.open_cells(merged.all(), Category(category)).count_ones() == GRID_CELLS;
        let disputed = Vec::from_iter((0..self.categories).map(is_disputed));
        let is_whole = [Part::Entities, Part::Coverage, Part::Lattice].into_iter().all(|part| self.config.has(part));
        if !is_whole
            || views.len() > MAX_VIEWS
            || views.iter().any(|view| !view.in_distribution)
            || !disputed.contains(&false)
        {
            return None;
        }
        let place = |own: &&ViewPrediction| views.partition_point(|view| view.fingerprint < own.fingerprint);
        let (distinct, subsets) = (Vec::from_iter(given.iter().map(place)), ViewSet::lattice(views.len()));
        let features = self.perceive(&views, &subsets);
        let anchors = Anchors::new(&views, self.config.view_tokens, self.categories);
        let (objects, doubts) = objects(features.slots.as_ref()?, &anchors, &distinct);

        let logits = values(&self.census(self.subset_tokens(&features)).0);
        let mut open = vec![[true; PLACES]; self.categories << views.len()];
        for (subset, category) in subsets.iter().flat_map(|&subset| (0..self.categories).map(move |own| (subset, own)))
        {
            open[subset.index() * self.categories + category] = std::array::from_fn(|place| {
                let all = subsets.iter().zip(
                    logits[(category * PLACES + place) * FACTS + STEPS..]
                        .iter()
                        .step_by(self.categories * PLACES * FACTS),
                );
                let below = all
                    .clone()
                    .filter(|(other, _)| other.is_subset_of(subset))
                    .fold(f32::MAX, |least, one| least.min(*one.1));
                let above =
                    all.filter(|(other, _)| subset.is_subset_of(**other)).fold(f32::MIN, |most, one| most.max(*one.1));
                let is_in_doubt = doubts.iter().any(|&(own, region)| {
                    own.0 == category && (place == 0 || region.is_none_or(|own| own as usize + 1 == place))
                });
                disputed[category] || is_in_doubt || below.midpoint(above) > CLOSED
            });
        }
        Some(SlotEvidence { objects, categories: self.categories, distinct, open })
    }
}

/// Those of the last subset. The first subsets are the single views, which say whether each shows enough of one.
/// Then what the other slots may be, and where.
fn objects(
    slots: &Slots,
    anchors: &Anchors,
    distinct: &[usize],
) -> (Vec<FusedObject>, Vec<(Category, Option<Region>)>) {
    let ([subsets, count, categories], views) = (slots.classes.dims(), anchors.views.len());
    let [occupied, classes, positions, located, attention] =
        [&slots.occupied, &softmax(slots.classes.clone()), &slots.positions, &slots.located, &slots.attention]
            .map(values);
    let alone = |place: usize| {
        let mut own = place / anchors.each * count..(place / anchors.each + 1) * count;
        own.find(|&slot| slots.seeds[slot] == Some(place)).map_or(f32::MIN, |slot| occupied[slot])
    };
    let probability =
        |slot: usize, category: Category| sigmoid(occupied[slot]) * classes[slot * categories + category.0];
    let position = |slot: usize| Some(Vec2::from_slice(&positions[2 * slot..])).filter(|_| located[slot] > 0.2);
    let region = |slot: usize| position(slot).filter(|at| at.abs().min_element() > REGION_MARGIN).map(plane::region);
    let object = |(slot, category): (usize, Category)| {
        let seed = slots.seeds[slot]?;
        let found = (0..views).filter_map(|view| {
            let weights = &attention[(seed * views + view) * anchors.each..][..anchors.each];
            let attended = (weights.iter().sum::<f32>() > 0.5).then(|| view * anchors.each + argmax(weights));
            if view == seed / anchors.each { Some(seed) } else { attended }
        });
        let clearest = found.clone().map(alone).fold(f32::MIN, f32::max);
        let sighting = |place: usize| {
            let (detection, views) =
                (anchors.detection(place)?, (0..distinct.len()).filter(|&view| distinct[view] == place / anchors.each));
            Some(ViewDetection {
                views: views.collect(),
                category,
                confidence: probability(slot, category),
                bounds: detection.bounds,
            })
        };
        Some(FusedObject {
            category,
            location: position(slot).map(|position| Location { position, spread: REGION_MARGIN }),
            region: region(slot),
            extent: None,
            sightings: found.filter(|&place| alone(place) >= clearest.min(0.0)).filter_map(sighting).collect(),
        })
    };
    let all =
        (0..categories).flat_map(|own| ((subsets - 1) * count..subsets * count).map(move |slot| (slot, Category(own))));
    let (confirmed, others): (Vec<_>, Vec<_>) =
        all.partition(|&(slot, category)| probability(slot, category) > CONFIRMED);
    let doubtful = others.into_iter().filter(|&(slot, category)| probability(slot, category) > DOUBTFUL);
    (
        confirmed.into_iter().filter_map(object).collect(),
        doubtful.map(|(slot, category)| (category, region(slot))).collect(),
    )
}

impl SlotEvidence {
    /// A region also stays open while it may hold an object that these views do not show in it.
    pub fn census(&self, views: ViewSet, category: Category) -> Census {
        let subset: ViewSet = views.iter().map(|view| self.distinct[view]).collect();
        let [is_open, open @ ..] = self.open[subset.index() * self.categories + category.0];
        let own = self.objects.iter().filter(|object| object.category == category);
        let (shown, unshown): (Vec<_>, Vec<_>) = own.partition(|object| !object.views().intersection(views).is_empty());
        let count = |region: Region| {
            let may_hold = unshown.iter().any(|object| object.region.is_none_or(|own| own == region))
                || shown.iter().any(|object| object.region.is_none());
            let count = shown.iter().filter(|object| object.region == Some(region)).count();
            CountInterval::new(count, is_open && open[region as usize] || may_hold)
        };
        Census { regions: Region::ALL.map(count), confirmed: shown.len(), is_closed: !is_open && unshown.is_empty() }
    }

    pub fn lattice(&self) -> Lattice<'_> {
        Lattice::new(self.distinct.len(), |views, category| self.census(views, category))
    }
}
