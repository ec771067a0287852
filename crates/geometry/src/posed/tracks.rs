//! From the tracks of lifted detections to distinct objects, each with its place, size and views.

use worldflow_reason::evidence::Category;

use super::layer::Layer;
use super::lifting::Lifted;
use super::objects::{APART, PLAINLY_RAISED, Standing, Thing, regions_near};
use super::{Frame, FrameSet, Rectangle, SizeRange, Tabletop};
use crate::graph::{Graph, Track, average_linkage};
use crate::objects::SHOWN;
use crate::{Extent, FusedObject, Location, Thresholds, ViewDetection};

/// A view shows an object if this share of its known points is in sight. A photograph that detects it does too.
const VISIBLE: f32 = 0.52;
/// A render must detect it with these log-odds, since the trained heads also find what shows too little to count.
const UNMISTAKABLE: f32 = 5.0;

pub(super) struct Tracks<'a> {
    pub graph: Graph<'a>,
    /// For each node.
    pub lifted: Vec<&'a Lifted>,
    pub frames: &'a [Frame<'a>],
    pub layers: &'a [Layer<'a>],
    pub table: &'a Tabletop,
    pub thresholds: &'a Thresholds,
}

impl Tracks<'_> {
    fn clearest(&self, track: &Track, category: usize) -> f32 {
        track.nodes.iter().map(|&node| self.graph.nodes[node].detection.log_odds[category]).fold(f32::MIN, f32::max)
    }

    /// Views misclassify an unknown object alike, so weak votes must not add up: one view must pass on its own.
    pub fn is_confirmed(&self, track: &Track) -> bool {
        track.best.1.min(self.clearest(track, track.best.0.0)) >= self.thresholds.confirm
    }

    /// Those that give a second name to a thing, or to a large part of it, whose first name is surer.
    pub fn named_twice(&self, confirmed: &[Track]) -> Vec<Track> {
        let things: Vec<(&Track, Thing)> = confirmed.iter().map(|track| (track, self.thing(track, None))).collect();
        let is_outdone = |(track, own): &&(&Track, Thing)| {
            things.iter().any(|(rival, other)| {
                let [area, whole] = [own, other].map(|thing| thing.footprint.size.element_product());
                rival.best.0 != track.best.0
                    && rival.best.1 > track.best.1
                    && other.footprint.gap(own.footprint.centre) < 0.0
                    && (own.height - other.height).abs() < PLAINLY_RAISED / 2.0
                    && area > whole / 5.0
            })
        };
        things.iter().filter(is_outdone).map(|one| one.0.clone()).collect()
    }

    /// Joins the tracks of one category that may be parts of one object, such as the two ends of a keyboard.
    pub fn distinct(&self, alike: &[Track], size: &SizeRange) -> Vec<Standing> {
        let footprints: Vec<Rectangle> = alike.iter().map(|track| self.thing(track, None).footprint).collect();
        let views = |track: usize| alike[track].nodes.iter().map(|&node| self.graph.nodes[node].view);
        let is_seen_together = |one, other| views(one).any(|view| views(other).any(|theirs| theirs == view));
        let affinity = |one: usize, other: usize| {
            let (own, theirs) = (footprints[one], footprints[other]);
            let (length, gap) =
                (Rectangle::around([own.corners(), theirs.corners()].concat()).size.x, own.separation(&theirs));
            let is_within = own.gap(theirs.centre).min(theirs.gap(own.centre)) < 0.0 || gap < -APART;
            let may_be_one =
                is_within || !is_seen_together(one, other) && gap < APART && length < size.most.x + 2.0 * APART;
            if may_be_one { 1.0 - gap } else { f32::NEG_INFINITY }
        };
        let groups = average_linkage((0..alike.len()).map(|track| vec![track]).collect(), affinity, 0.0);
        let join = |group: Vec<usize>| {
            let (category, nodes) = (alike[0].best.0, group.iter().flat_map(|&track| alike[track].nodes.clone()));
            let mut standing = self.standing(&self.graph.vote(nodes.collect()), category);
            // What a photograph shows as two may be a pile. The simulator piles nothing, so there a second box is on a part.
            let photographs = |track: usize| views(track).filter(|&view| !self.frames[view].prediction.is_render);
            let is_doubled = |one, other| photographs(one).any(|view| views(other).any(|theirs| theirs == view));
            let is_pile = group.iter().any(|&one| group.iter().any(|&other| one != other && is_doubled(one, other)));
            standing.thing.rivals.extend(is_pile.then_some(category));
            standing
        };
        groups.into_iter().map(join).collect()
    }

    fn standing(&self, track: &Track, category: Category) -> Standing {
        let (thing, nodes) = (self.thing(track, Some(category)), &self.graph.nodes);
        let clearest = track.nodes.iter().map(|&node| nodes[node].presence).fold(f32::MIN, f32::max);
        let mut showing: Vec<usize> =
            track.nodes.iter().copied().filter(|&node| nodes[node].presence >= clearest.min(SHOWN)).collect();
        showing.sort_by(|&one, &other| {
            nodes[one].view.cmp(&nodes[other].view).then(nodes[other].presence.total_cmp(&nodes[one].presence))
        });
        showing.dedup_by_key(|node| nodes[*node].view);
        let Rectangle { centre, size, .. } = thing.footprint;
        let extent = Extent {
            centre: self.table.in_world(centre.extend(thing.height / 2.0).into()),
            size: Some(size.extend(thing.height)),
        };
        let near = regions_near(self.table, centre);
        let object = FusedObject {
            category,
            location: Some(Location { position: centre, ..track.location }),
            region: Some(near[0]).filter(|&region| near == [region; 4]),
            extent: Some(extent),
            sightings: showing.iter().map(|&node| self.sighting(node, category)).collect(),
        };
        let points = Vec::from_iter(track.nodes.iter().flat_map(|&node| &self.lifted[node].points).copied());
        let shows = |view: usize| {
            let least = if self.frames[view].prediction.is_render { clearest.min(UNMISTAKABLE) } else { f32::MIN };
            showing.iter().any(|&node| nodes[node].view == view && nodes[node].presence >= least)
                || thing.height > 0.0 && self.layers[view].visible_share(&points, &thing.footprint) >= VISIBLE
        };
        let shown_by = (0..self.frames.len()).fold(0, |set, view| set | FrameSet::from(shows(view)) << view);
        Standing { object, thing, shown_by }
    }

    pub fn sighting(&self, node: usize, category: Category) -> ViewDetection {
        self.frames[self.graph.nodes[node].view].sighting(self.graph.nodes[node].detection, category, self.thresholds)
    }

    pub fn thing(&self, track: &Track, confirmed_as: Option<Category>) -> Thing {
        let points = || track.nodes.iter().flat_map(|&node| &self.lifted[node].points);
        let is_rival = |&rival: &usize| match confirmed_as {
            Some(own) => rival != own.0 && track.log_odds[rival] >= self.thresholds.doubt,
            None => track.log_odds[rival].max(self.clearest(track, rival) - 2.0) >= self.thresholds.doubt,
        };
        Thing {
            footprint: Rectangle::around_most(points().map(|point| point.truncate()).collect()),
            height: points().map(|point| point.z).fold(0.0, f32::max),
            rivals: (0..track.log_odds.len()).filter(is_rival).map(Category).collect(),
        }
    }
}
