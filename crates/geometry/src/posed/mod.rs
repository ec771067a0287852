//! Evidence from views that come with cameras. Nothing here is learned. See docs/design/depth.md.
//!
//! For each view, as it comes: `depth_image` → `planes` → `consistency`. For all of them together: `support` (the
//! surface) → `layer` and `registration` (what each view shows of it) → `border` and `tabletop` (its edges) →
//! `lifting`, `tracks`, `others` and `objects`; `relief`, `plain` and `smallest` → `placements` and `free_space` →
//! `next_view`. With no depth there are only `rays`.

mod border;
mod consistency;
mod depth_image;
mod frame;
mod free_space;
mod grid;
mod layer;
mod lifting;
mod measured;
mod next_view;
mod objects;
mod others;
mod placements;
mod plain;
mod planes;
mod rays;
mod registration;
mod relief;
mod shapes;
mod sizes;
mod smallest;
mod spacing;
mod support;
mod tabletop;
#[cfg(test)]
mod tests;
mod tracks;
mod view;

use frame::{Frame, FrameSet, voters};
pub use frame::{Input, MOST_FRAMES};
pub use free_space::Cause;
use glam::Vec3;
pub use measured::Measured;
pub use next_view::NextPose;
pub use shapes::Rectangle;
pub use sizes::SizeRange;
pub use smallest::SmallestObject;
pub use spacing::Spacing;
use support::Support;
pub use tabletop::{Front, Tabletop};
pub use view::PosedView;
use worldflow_reason::evidence::{Arrangement, Category, Census, CountInterval, ViewSet};

use crate::{FusedObject, Merged, Thresholds, ViewDetection, ViewPrediction};

/// What the views of one table establish, where at least one has a camera.
pub struct Posed {
    /// Those with a place come first.
    pub objects: Vec<FusedObject>,
    pub unmatched: Vec<ViewDetection>,
    pub doubtful: Vec<ViewDetection>,
    /// `None` with no depth and no area, or if no surface was found.
    pub measured: Option<Measured>,
    /// Whether every view has depth.
    is_comparable: bool,
    /// How many of the objects have a place.
    placed: usize,
    /// What the pictures alone confirm, of the views that are not measured.
    pictures: Merged,
}

impl Posed {
    /// `sizes` has the `trained` categories first, and `area` is the corners of the table if they were given.
    pub fn new(
        inputs: &[Input],
        area: Option<[Vec3; 4]>,
        sizes: &[SizeRange],
        trained: usize,
        thresholds: &Thresholds,
    ) -> Result<Self, String> {
        let mut frames = Frame::all(inputs, thresholds);
        consistency::check_sizes(&frames, sizes, thresholds)?;
        let mut support = area.map(Support::given).or_else(|| Support::find(&frames));
        if let Some(unscaled) = support.take_if(|_| !frames[0].view.projection.is_metric) {
            for Frame { view, detections, .. } in &mut frames {
                detections.retain(|one| unscaled.is_under(one.bounds, &view.projection));
            }
        }
        let measured = support.and_then(|support| Measured::new(&support, &frames, sizes, trained, thresholds));
        let (mut objects, doubtful) = match &measured {
            Some(Measured { things, .. }) => {
                (things.confirmed.iter().map(|one| one.object.clone()).collect(), Some(things.doubtful.clone()))
            }
            None => (rays::check_poses(&frames, thresholds).map(|()| rays::objects(&frames, sizes, thresholds))?, None),
        };

        let unplaced = |input: &Input| match input.view.filter(|_| measured.is_some() || area.is_some()) {
            Some(_) => ViewPrediction { categories: sizes.len(), ..ViewPrediction::default() },
            None => ViewPrediction { registration: None, guess: None, ..input.prediction.clone() },
        };
        let keyframes: Vec<_> = inputs.iter().filter(|input| input.picture.is_some()).map(unplaced).collect();
        let (pictures, placed, mut unmatched) = (Merged::new(&keyframes, thresholds), objects.len(), Vec::new());
        let is_new = |one: &ViewDetection, objects: &[FusedObject]| {
            objects
                .iter()
                .flat_map(|object| &object.sightings)
                .all(|own| (own.views, own.bounds) != (one.views, one.bounds))
        };
        let mut further = pictures.objects.clone();
        further.sort_by_key(|object| !is_new(&object.sightings[0], &objects));
        for object in further {
            let count = |objects: &[FusedObject]| objects.iter().filter(|one| one.category == object.category).count();
            if count(&objects) < count(&pictures.objects) {
                objects.push(object)
            } else {
                unmatched.extend(object.sightings)
            }
        }
        unmatched.extend(&pictures.unmatched);
        let mut doubtful = [doubtful.unwrap_or_default(), pictures.doubtful.clone()].concat();
        [&mut unmatched, &mut doubtful].into_iter().for_each(|all| all.retain(|one| is_new(one, &objects)));
        let is_comparable = inputs.iter().all(|input| input.view.is_some_and(|view| view.depth.is_some()));
        Ok(Self { objects, unmatched, doubtful, measured, is_comparable, placed, pictures })
    }

    pub fn all(&self) -> ViewSet {
        self.pictures.all()
    }

    /// As [`Measured`] takes a set of views: the set of all keyframes stands for every frame.
    pub fn subset(&self, views: ViewSet) -> Option<ViewSet> {
        (views != self.all()).then_some(views)
    }

    /// The regions in which one could stand unseen, where that is measured.
    pub fn hidden_regions(&self, views: ViewSet, category: Category) -> [bool; 4] {
        self.measured.as_ref().map_or([false; 4], |measured| measured.hidden_regions(self.subset(views), category))
    }

    pub fn census(&self, views: ViewSet, category: Category) -> Census {
        let own = || self.objects[..self.placed].iter().filter(|object| object.category == category);
        let mut shown =
            own().filter(|object| views == self.all() || !object.views().intersection(views).is_empty()).count();
        let pictured = |views| self.pictures.count(views, category).lower;
        let (mut regions, mut is_closed) = ([CountInterval::at_least(0); 4], false);
        if let Some(measured) = &self.measured {
            shown = measured.confirmed(self.subset(views), category);
            regions = measured.regions(self.subset(views), category);
            is_closed = measured.is_closed(self.subset(views), category);
        }
        if pictured(self.all()) > own().count() {
            (regions, is_closed) = (regions.map(|count| CountInterval::at_least(count.lower)), false);
        }
        Census { regions, confirmed: shown.max(pictured(views)), is_closed }
    }

    pub fn arrangement(&self) -> Arrangement {
        let place = |object: &FusedObject| (object.category, object.location.map(|location| location.position));
        let mut suspected = self.measured.as_ref().map_or(vec![], |measured| measured.things.suspected.clone());
        suspected.sort_by(|one, other| other.0.total_cmp(&one.0));
        Arrangement {
            objects: self.objects.iter().map(place).collect(),
            suspected: suspected.iter().map(|&(_, category, position)| (category, Some(position))).collect(),
            is_consistent: self
                .measured
                .as_ref()
                .map(|measured| measured.contradiction().is_none())
                .filter(|&agrees| !agrees || self.is_comparable),
        }
    }
}

fn median(values: impl Iterator<Item = f32>) -> Option<f32> {
    let mut values: Vec<f32> = values.collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f32::total_cmp).1)
}
