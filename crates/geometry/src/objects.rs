//! The objects that an association confirms. They are decided once, from all the views.

use glam::{Vec2, Vec3};
use worldflow_core::Bounds;
use worldflow_reason::evidence::{Category, Region, ViewSet};

use super::association::Association;
use super::graph::{DetectionNode, Track};
use super::prediction::sigmoid;
use super::{Location, Thresholds, ViewPrediction, plane};

/// Two tracks of one category stay apart only if their affinity is below zero by this much per metre of tolerance.
const MARGIN: f32 = 10.0;
/// The `presence` from which a view shows enough of a confirmed object to count it.
pub(super) const SHOWN: f32 = -1.0;
/// An object that is fewer of its spreads than this from a line between regions has no region.
const REGION_SPREADS: f32 = 0.8;

/// The offset from `Thresholds::confirm_ood` to the detectors' log-odds. By default they confirm from a probability of
/// 0.97.
pub(super) const DETECTOR_OFFSET: f32 = 3.9;
/// How far below the threshold a box may be and still be shown as doubtful.
const DOUBT: f32 = 1.5;
/// The more views there are, the likelier is a false positive. So for each doubling of their number, an object's second
/// best view must pass the threshold by `SECOND`. Failing that, its best view must pass by `DISSENT` times the
/// shortfall, up to `ALONE` for each doubling.
const SECOND: f32 = 0.5;
const DISSENT: f32 = 0.5;
const ALONE: f32 = 1.25;

/// A detection that counts, or nearly does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ViewDetection {
    /// The indices of its view in the caller's list: several if it was repeated.
    pub views: ViewSet,
    pub category: Category,
    /// From 0 to 1.
    pub confidence: f32,
    pub bounds: Bounds,
}

#[derive(Clone, Debug)]
pub struct FusedObject {
    pub category: Category,
    /// `None` for one that only a view with no position shows.
    pub location: Option<Location>,
    pub region: Option<Region>,
    /// In the cameras' world, if there are cameras and they tell.
    pub extent: Option<Extent>,
    /// Its detection in each view that shows it.
    pub sightings: Vec<ViewDetection>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    pub centre: Vec3,
    /// Its length, width and height. Rays alone do not tell these.
    pub size: Option<Vec3>,
}

/// What the views that cannot be added to others show of one category.
#[derive(Default)]
pub(super) struct UnregisteredDetections {
    /// For each view, the detections that count, the likeliest first.
    pub confirmed: Vec<Vec<ViewDetection>>,
    pub doubtful: Vec<ViewDetection>,
    /// Whether one of them would confirm more on its own, and was outvoted.
    pub has_dissent: bool,
}

impl FusedObject {
    pub fn views(&self) -> ViewSet {
        self.sightings.iter().fold(ViewSet::default(), |all, one| all.union(one.views))
    }
}

/// The regions in which a thing may stand.
pub(super) fn regions_near(location: Location) -> [Region; 4] {
    let corners = [Vec2::NEG_ONE, Vec2::new(1.0, -1.0), Vec2::new(-1.0, 1.0), Vec2::ONE];
    corners.map(|corner| plane::region(location.position + corner * REGION_SPREADS * location.spread))
}

impl Association<'_> {
    /// The objects that registered views show, each with its track.
    pub(super) fn registered_objects(&self, thresholds: &Thresholds) -> Vec<(FusedObject, Track)> {
        // Views misclassify an unknown object alike, so weak votes must not add up: one view must pass on its own.
        let is_confirmed = |Track { nodes, best: (category, log_odds), .. }: &&Track| {
            let clearest = nodes
                .iter()
                .map(|&node| self.graph.nodes[node].detection.log_odds[category.0])
                .fold(f32::MIN, f32::max);
            log_odds.min(clearest) >= thresholds.confirm
        };
        let mut confirmed: Vec<&Track> = self.tracks.iter().filter(is_confirmed).collect();
        confirmed.sort_by_key(|track| track.best.0);
        let mut objects = Vec::new();
        for alike in confirmed.chunk_by(|one, other| one.best.0 == other.best.0) {
            let groups = alike.iter().map(|track| track.nodes.clone()).collect();
            let tracks = self.graph.joined(groups, -MARGIN * thresholds.tolerance);
            let category = alike[0].best.0;
            let named = tracks.into_iter().map(|track| Track { best: (category, track.log_odds[category.0]), ..track });
            objects.extend(named.map(|track| (self.object(category, &track), track)));
        }
        objects.retain(|(object, _)| !object.sightings.is_empty());
        objects
    }

    pub(super) fn view_detection(&self, node: &DetectionNode, category: Category) -> ViewDetection {
        let confidence = sigmoid(node.detection.log_odds[category.0]);
        ViewDetection { views: self.views[node.view].given, category, confidence, bounds: node.detection.bounds }
    }

    fn object(&self, category: Category, track: &Track) -> FusedObject {
        let nodes =
            track.nodes.iter().map(|&node| &self.graph.nodes[node]).filter(|node| self.views[node.view].is_registered);
        let clearest = nodes.clone().map(|node| node.presence).fold(f32::MIN, f32::max);
        let sightings =
            nodes.filter(|node| node.presence >= SHOWN.min(clearest)).map(|node| self.view_detection(node, category));
        let near = regions_near(track.location);
        let region = Some(near[0]).filter(|&region| near == [region; 4]);
        FusedObject { category, location: Some(track.location), region, extent: None, sightings: sightings.collect() }
    }

    /// With no positions, the surest of a category in each view may be one object, the next surest a second, and so on.
    /// So the views vote rank by rank. `registered` objects are confirmed already, and `is_apart` picks the views.
    pub(super) fn unregistered(
        &self,
        category: Category,
        registered: usize,
        is_apart: impl Fn(usize) -> bool,
        thresholds: &Thresholds,
    ) -> UnregisteredDetections {
        let ranked = |view: usize| {
            let own = &self.views[view];
            let view_detection = |(margin, log_odds, bounds)| {
                (margin, ViewDetection { views: own.given, category, confidence: sigmoid(log_odds), bounds })
            };
            let mut all: Vec<_> =
                margins(own.prediction, category, is_apart(view), thresholds).map(view_detection).collect();
            all.sort_by(|one, other| other.0.total_cmp(&one.0));
            all
        };
        let views: Vec<Vec<(f32, ViewDetection)>> = (0..self.views.len()).map(ranked).collect();
        let is_confirmed =
            |rank: &usize| is_borne_out(views.iter().map(|all| all.get(*rank).map_or(f32::MIN, |one| one.0)).collect());
        let (count, mut found) =
            (registered + (registered..).take_while(is_confirmed).count(), UnregisteredDetections::default());
        for all in views.iter().filter(|all| !all.is_empty()) {
            let (sure, rest) = all.split_at(all.partition_point(|one| one.0 >= 0.0).min(count));
            found.has_dissent |= rest.first().is_some_and(|one| one.0 >= 0.0);
            found.confirmed.push(sure.iter().map(|one| one.1).collect());
            found.doubtful.extend(rest.iter().filter(|one| one.0 >= -DOUBT).map(|one| one.1));
        }
        found
    }
}

/// Whether the views confirm an object, from the margin by which each passes the threshold.
pub(super) fn is_borne_out(mut margins: Vec<f32>) -> bool {
    margins.sort_by(|one, other| other.total_cmp(one));
    let doublings = (margins.len().max(1) as f32).log2();
    let lacking = margins.get(1).map_or(0.0, |second| SECOND * doublings - second);
    margins.first().is_some_and(|&best| best >= (DISSENT * lacking).clamp(0.0, ALONE * doublings))
}

/// For each box of `category`: its margin above its threshold, its log-odds and its bounds.
fn margins<'a>(
    prediction: &'a ViewPrediction,
    category: Category,
    with_learned: bool,
    thresholds: &'a Thresholds,
) -> impl Iterator<Item = (f32, f32, Bounds)> + 'a {
    let sure = thresholds.confirm_ood + DETECTOR_OFFSET;
    let named = prediction.named.iter().filter(move |one| one.category == category);
    let learned = prediction.detections.iter().filter(move |one| with_learned && one.best().0 == category);
    let learned =
        learned.map(move |one| (one.log_odds[category.0] - thresholds.confirm, one.log_odds[category.0], one.bounds));
    named.map(move |one| (one.log_odds - sure, one.log_odds, one.bounds)).chain(learned)
}
