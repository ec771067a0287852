//! The association of detections across the views of one table: which of them are one object, and what the views
//! vote it to be. The bounds, the estimate and contradictions are all read from it.

use std::collections::BTreeSet;

use glam::Vec2;
use worldflow_reason::evidence::{Category, ViewSet};

use super::alignment::{comparable, shifts};
use super::graph::{DetectionNode, Graph, Track};
use super::prediction::RegisteredView;
use super::{Contradiction, Detection, Location, Thresholds, ViewPrediction};

/// The radius in metres that is searched for occlusion.
const OCCLUSION_RADIUS: f32 = 0.035;

/// Views are sorted and deduplicated by fingerprint, so neither their order nor their repeats change anything.
pub struct Association<'a> {
    pub(super) views: Vec<AssociatedView<'a>>,
    /// The detections of the views that have positions.
    pub(super) graph: Graph<'a>,
    /// A partition of the nodes.
    pub(super) tracks: Vec<Track>,
    /// The categories that any box or track is likeliest to be of.
    pub(super) mentioned: BTreeSet<Category>,
    /// However weak, the strongest first.
    pub(super) contradictions: Vec<Contradiction>,
}

pub(super) struct AssociatedView<'a> {
    pub prediction: &'a ViewPrediction,
    /// Its indices in the caller's list of views: several if it was repeated.
    pub given: ViewSet,
    /// Whether its positions can be compared with other views'.
    pub is_comparable: bool,
    /// Whether it is also sure where the table lies. Only then does it rule out space, or add to another's count.
    pub is_registered: bool,
}

impl<'a> Association<'a> {
    /// Of `thresholds`, only `misfit` and `spreads` count.
    pub fn new(given: &[&'a ViewPrediction], thresholds: &Thresholds) -> Self {
        let mut predictions = given.to_vec();
        predictions.sort_by_key(|&prediction| &prediction.fingerprint);
        predictions.dedup_by_key(|&mut prediction| &prediction.fingerprint);
        let registered = comparable(&predictions, thresholds);
        let view = |(&prediction, registered): (&&'a ViewPrediction, &Option<RegisteredView>)| AssociatedView {
            prediction,
            given: (0..given.len()).filter(|&view| given[view].fingerprint == prediction.fingerprint).collect(),
            is_comparable: registered.is_some(),
            is_registered: registered.is_some() && prediction.registration.is_some(),
        };
        let (views, shifts) = (predictions.iter().zip(&registered).map(view).collect(), shifts(&registered));
        let mut nodes = Vec::new();
        for (view, own) in registered.iter().enumerate() {
            let candidates = own.iter().flat_map(RegisteredView::candidates);
            nodes.extend(candidates.map(|candidate| node(view, candidate, &registered, &shifts)));
        }
        let named = |one: &&'a ViewPrediction| {
            one.detections.iter().map(|one| one.best().0).chain(one.named.iter().map(|one| one.category))
        };
        let graph = Graph::new(nodes, (0..predictions.len()).collect(), thresholds.spreads);
        let tracks = graph.tracks();
        let mentioned = predictions.iter().flat_map(named).chain(tracks.iter().map(|track| track.best.0)).collect();
        let mut all = Self { views, graph, tracks, mentioned, contradictions: vec![] };
        all.contradictions = all.find_contradictions();
        all
    }

    pub(super) fn categories(&self) -> impl Iterator<Item = Category> + use<> {
        (0..self.views.first().map_or(0, |view| view.prediction.categories)).map(Category)
    }

    /// Whether every view can be set against the others.
    pub fn is_comparable(&self) -> bool {
        self.views.len() == 1 || self.views.iter().all(|view| view.is_comparable)
    }
}

fn node<'a>(
    view: usize,
    (detection, location): (&'a Detection, Location),
    views: &[Option<RegisteredView>],
    shifts: &[Vec2],
) -> DetectionNode<'a> {
    let location = Location { position: location.position + shifts[view], ..location };
    let (category, reach) = (detection.best().0, OCCLUSION_RADIUS + location.spread);
    let hidden = |(other, shift): (&Option<RegisteredView>, &Vec2)| match other {
        Some(other) => other.registration.probability_hidden(category, location.position - shift, reach),
        None => 1.0,
    };
    DetectionNode::new(view, detection, location, views.iter().zip(shifts).map(hidden).collect())
}
