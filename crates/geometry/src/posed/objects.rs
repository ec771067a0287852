//! The objects on a measured table, and the things that are too unclear to count.

use glam::Vec2;
use rayon::prelude::*;
use worldflow_reason::evidence::{Category, Region};

use super::layer::{Layer, Sight};
use super::lifting::Lifted;
use super::others::other_things;
use super::shapes::Rectangle;
use super::sizes::SizeRange;
use super::tabletop::Tabletop;
use super::tracks::Tracks;
use super::{Frame, FrameSet, voters};
use crate::graph::{DetectionNode, Graph, Track};
use crate::{Detection, FusedObject, Location, Thresholds, ViewDetection};

/// The probability that the detectors miss an object that a photograph shows.
const MISSED_IN_PHOTOGRAPH: f32 = 0.4;
/// The log-odds of a category that a thing's size rules out.
const IMPOSSIBLE: f32 = -9.0;
/// Two tracks that no view shows together are two objects only with this much between their footprints, or if they are
/// together too long for one.
pub(super) const APART: f32 = 0.04;
/// A thing nearer than this to a line between regions has no region. If the table's ends are unseen, so is its middle.
const REGION_MARGIN: [f32; 2] = [0.012, 0.06];
/// Depth is sure to show an object of this height.
pub(super) const PLAINLY_RAISED: f32 = 0.025;
/// What a detection in a render gains in log-odds if depth shows a thing that spans its box.
const MEASURED: f32 = 1.5;

/// Something on the table that has been detected.
pub(super) struct Thing {
    pub footprint: Rectangle,
    pub height: f32,
    /// The categories that it may be of, besides any that it is confirmed as.
    pub rivals: Vec<Category>,
}

/// A confirmed object.
pub(super) struct Standing {
    pub object: FusedObject,
    pub thing: Thing,
    pub shown_by: FrameSet,
}

#[derive(Default)]
pub(super) struct Things {
    pub confirmed: Vec<Standing>,
    pub doubts: Vec<Thing>,
    /// Those that have a name which is none of the categories.
    pub others: Vec<Thing>,
    pub doubtful: Vec<ViewDetection>,
    /// Each unconfirmed track's likeliest category, with its log-odds and its position.
    pub suspected: Vec<(f32, Category, Vec2)>,
    /// An object's category, a frame that shows it, and one that plainly sees bare table there.
    pub contradiction: Option<(Category, [usize; 2])>,
}

impl Things {
    pub fn new(
        table: &Tabletop,
        frames: &[Frame],
        layers: &[Layer],
        sizes: &[SizeRange],
        thresholds: &Thresholds,
    ) -> Self {
        let lift = |view: usize| -> Vec<(usize, Detection, Lifted)> {
            let lifted = frames[view].detections.iter().filter_map(|detection| {
                let lifted = Lifted::new(detection.bounds, &sizes[detection.best().0.0], &layers[view], table)?;
                let bonus = MEASURED * f32::from(frames[view].prediction.is_render && lifted.spans_box);
                let fitting = detection.log_odds.iter().zip(sizes);
                let log_odds =
                    fitting.map(|(&own, size)| if lifted.fits(size) { own + bonus } else { IMPOSSIBLE }).collect();
                Some((view, Detection { log_odds, ..detection.clone() }, lifted))
            });
            lifted.collect()
        };
        let (mut all, mut things): (Vec<_>, _) =
            ((0..frames.len()).into_par_iter().flat_map(lift).collect(), Self::default());
        all.retain(|one| one.1.best().1 > crate::prediction::LEAST_LOG_ODDS);
        let nodes = all.iter().map(|(view, detection, lifted)| {
            let missed = |frame: &Frame| if frame.prediction.in_distribution { 0.0 } else { MISSED_IN_PHOTOGRAPH };
            let hidden = frames
                .iter()
                .zip(layers)
                .map(|(frame, layer)| (1.4 * lifted.hidden_from(layer) + missed(frame)).min(1.0));
            let location = Location { position: lifted.footprint.centre, spread: lifted.spread() };
            DetectionNode::new(*view, detection, location, hidden.collect())
        });
        let graph = Graph::new(nodes.collect(), voters(frames), thresholds.spreads);
        let tracks =
            Tracks { graph, lifted: all.iter().map(|one| &one.2).collect(), frames, layers, table, thresholds };

        let (mut confirmed, rest): (Vec<Track>, Vec<Track>) =
            tracks.graph.tracks().into_iter().partition(|one| tracks.is_confirmed(one));
        let named_twice = tracks.named_twice(&confirmed);
        confirmed.retain(|track| named_twice.iter().all(|other| other.nodes != track.nodes));
        things.doubts.extend(named_twice.iter().map(|track| tracks.thing(track, None)));
        confirmed.sort_by_key(|track| track.best.0);
        for alike in confirmed.chunk_by(|one, other| one.best.0 == other.best.0) {
            things.confirmed.extend(tracks.distinct(alike, &sizes[alike[0].best.0.0]));
        }
        things.withdraw_moved(layers, table, sizes);
        for track in rest {
            let (category, thing) = (track.best.0, tracks.thing(&track, None));
            // A further box on a confirmed object is no further thing.
            let is_on = |one: &Standing| one.thing.footprint.gap(thing.footprint.centre) < 0.0;
            if !things.confirmed.iter().any(is_on) {
                things.suspected.push((track.best.1, category, thing.footprint.centre));
                let sightings = track.nodes.iter().filter(|_| thing.rivals.contains(&category));
                things.doubtful.extend(sightings.map(|&node| tracks.sighting(node, category)));
                things.doubts.push(thing);
            }
        }
        things.others = other_things(table, frames, layers);
        things
    }

    /// An object whose place another frame sees bare has been moved, and may show again elsewhere. So of its category
    /// only those count that one frame shows together, and the count stays open.
    fn withdraw_moved(&mut self, layers: &[Layer], table: &Tabletop, sizes: &[SizeRange]) {
        let denial = |Standing { object, thing, shown_by }: &Standing| {
            let (footprint, size) = (thing.footprint, &sizes[object.category.0]);
            let cells = || {
                table
                    .grid
                    .around(footprint.centre, footprint.size.x + APART, |point| footprint.gap(point) < APART / 2.0)
            };
            let is_bare = |layer: &Layer| cells().all(|cell| layer.sights[cell] == Sight::Surface);
            let denier = layers
                .iter()
                .position(is_bare)
                .filter(|_| size.lowest() >= PLAINLY_RAISED && !size.may_be_transparent)?;
            Some((object.category, [shown_by.trailing_zeros() as usize, denier]))
        };
        let denials: Vec<_> = self.confirmed.iter().filter_map(denial).collect();
        for &(category, _) in &denials {
            let own = || self.confirmed.iter().filter(|one| one.object.category == category);
            let shown = |frame: &usize| own().filter(|one| one.shown_by >> frame & 1 == 1).count();
            let best = (0..layers.len()).max_by_key(shown).unwrap_or(0);
            let doubts = own().map(|one| Thing { rivals: vec![category], ..one.thing });
            self.doubts.extend(Vec::from_iter(doubts));
            self.confirmed.retain(|one| one.object.category != category || one.shown_by >> best & 1 == 1);
        }
        self.contradiction = denials.first().copied();
    }
}

/// The regions in which a thing whose middle is measured at `point` may stand.
pub(super) fn regions_near(table: &Tabletop, point: Vec2) -> [Region; 4] {
    let size = Vec2::splat(2.0 * REGION_MARGIN[usize::from(!table.is_bounded)]);
    Rectangle { centre: point, axis: table.right, size }.corners().map(|corner| table.region(corner))
}
