//! The association of detections across the views of one table: which of them are one object, and what the views
//! vote it to be. The bounds, the estimate and contradictions are all read from it.

use std::collections::BTreeSet;

use glam::Vec2;
use worldflow_reason::evidence::{Category, ViewSet};

use super::alignment::{comparable, shifts};
use super::prediction::{RegisteredView, best, sigmoid};
use super::{Contradiction, Detection, Location, Thresholds, ViewPrediction};

/// The probability that a view misses a visible object, and the radius in metres that is searched for occlusion.
const MISSED: f32 = 0.05;
const OCCLUSION_RADIUS: f32 = 0.035;

/// The gap between two detections of one object has a heavy-tailed density with the exponent `TAIL`. Its scale joins
/// `LEAST_GAP` metres with their spreads. It is compared with a density of one object per `AREA` square metres.
const LEAST_GAP: f32 = 0.03;
const TAIL: f32 = 2.5;
const AREA: f32 = 0.012;
/// The probability that two detections of one object get different categories.
const MISCLASSIFIED: f32 = 0.01;

/// Each detection's log-odds include the prior against objects. Adding this to every further vote counts that once.
const PRIOR: f32 = 2.0;
/// No one view counts for more than this against a category.
const LOWEST_VOTE: f32 = -5.0;
/// The weight of a view's vote against an object that it does not detect. Below one, as the position is uncertain.
const ABSENCE_WEIGHT: f32 = 0.7;

/// Views are sorted and deduplicated by fingerprint, so neither their order nor their repeats change anything.
pub struct Association<'a> {
    pub(super) views: Vec<AssociatedView<'a>>,
    /// The detections of the views that have positions.
    pub(super) nodes: Vec<DetectionNode<'a>>,
    /// The [`Self::affinity`] of each pair of nodes.
    affinities: Vec<Vec<f32>>,
    /// A partition of the nodes.
    pub(super) tracks: Vec<Track>,
    /// The categories that any box or track is likeliest to be of.
    pub(super) mentioned: BTreeSet<Category>,
    /// However weak, the strongest first.
    pub(super) contradictions: Vec<Contradiction>,
    spreads: f32,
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

pub(super) struct DetectionNode<'a> {
    pub view: usize,
    pub detection: &'a Detection,
    /// In the frame on which the views agree.
    pub location: Location,
    /// For each view, the probability that this location is hidden from it.
    pub hidden: Vec<f32>,
    /// The log-odds that it is of any category, and shows enough to count.
    pub presence: f32,
    /// The probability of each category, given that it is an object.
    class_probabilities: Vec<f32>,
}

/// Nodes of different views that are likeliest to be one thing.
#[derive(Clone)]
pub(super) struct Track {
    pub nodes: Vec<usize>,
    pub location: Location,
    /// For each category, the log-odds that one stands here.
    pub log_odds: Vec<f32>,
    /// The likeliest, with its log-odds.
    pub best: (Category, f32),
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
            for (detection, location) in own.iter().flat_map(RegisteredView::candidates) {
                nodes.push(DetectionNode::new(view, detection, location, &registered, &shifts));
            }
        }
        let named = |one: &&'a ViewPrediction| {
            one.detections.iter().map(|one| one.best().0).chain(one.named.iter().map(|one| one.category))
        };
        let (mentioned, spreads) = (predictions.iter().flat_map(named).collect(), thresholds.spreads);
        let mut all =
            Self { views, nodes, affinities: vec![], tracks: vec![], mentioned, contradictions: vec![], spreads };
        let row = |one| all.nodes.iter().map(|other| all.affinity(one, other)).collect();
        all.affinities = all.nodes.iter().map(row).collect();
        all.tracks = all.joined((0..all.nodes.len()).map(|node| vec![node]).collect(), 0.0);
        all.mentioned.extend(all.tracks.iter().map(|track| track.best.0));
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

    /// Average-linkage clustering: joins the two groups of the highest mean affinity, while that is above `least`.
    pub(super) fn joined(&self, mut groups: Vec<Vec<usize>>, least: f32) -> Vec<Track> {
        let sum = |one: &[usize], other: &[usize]| {
            one.iter().flat_map(|&one| other.iter().map(move |&other| self.affinities[one][other])).sum::<f32>()
        };
        let mut sums: Vec<Vec<f32>> =
            groups.iter().map(|one| groups.iter().map(|other| sum(one, other)).collect()).collect();
        loop {
            let pairs = (0..groups.len()).flat_map(|one| (0..one).map(move |other| (other, one)));
            let mean =
                |(one, other): (usize, usize)| sums[one][other] / (groups[one].len() * groups[other].len()) as f32;
            let best =
                pairs.filter(|&pair| mean(pair) > least).max_by(|&one, &other| mean(one).total_cmp(&mean(other)));
            let Some((kept, gone)) = best else { return groups.into_iter().map(|nodes| self.vote(nodes)).collect() };
            let (members, row) = (groups.swap_remove(gone), sums.swap_remove(gone));
            groups[kept].extend(members);
            sums[kept].iter_mut().zip(row).for_each(|(sum, more)| *sum += more);
            for row in &mut sums {
                row[kept] += row.swap_remove(gone);
            }
        }
    }

    /// The squared Mahalanobis distance between two nodes, and the variance that it is divided by.
    pub(super) fn gap(&self, one: &DetectionNode, other: &DetectionNode) -> (f32, f32) {
        let variance = LEAST_GAP.powi(2) + (self.spreads * one.location.spread.hypot(other.location.spread)).powi(2);
        (one.location.position.distance_squared(other.location.position) / variance, variance)
    }

    /// The log-odds that the two are one object, against their being two that the other's view does not show.
    fn affinity(&self, one: &DetectionNode, other: &DetectionNode) -> f32 {
        if one.view == other.view {
            return f32::NEG_INFINITY;
        }
        let (gap, variance) = self.gap(one, other);
        let alike: f32 =
            one.class_probabilities.iter().zip(&other.class_probabilities).map(|(own, theirs)| own * theirs).sum();
        (AREA / variance * (alike + MISCLASSIFIED) * one.detection.colour.likelihood_ratio(other.detection.colour)).ln()
            - TAIL * gap.ln_1p()
            - one.unseen(other.view)
            - other.unseen(one.view)
    }

    /// Each view either votes with its detection, or votes against as far as it should have seen the place.
    fn vote(&self, members: Vec<usize>) -> Track {
        let nodes = || members.iter().map(|&node| &self.nodes[node]);
        let total = |term: &dyn Fn(&DetectionNode) -> f32| nodes().map(term).sum::<f32>();
        let support =
            |category: usize| total(&|node| node.detection.log_odds[category].max(LOWEST_VOTE) + PRIOR) - PRIOR;
        let silent = (0..self.views.len()).filter(|&view| nodes().all(|node| node.view != view));
        let against = silent.map(|view| total(&|node| node.unseen(view))).sum::<f32>() / members.len() as f32;
        let weight = |node: &DetectionNode| node.location.spread.max(1e-4).powi(-2);
        let position = nodes().map(|node| node.location.position * weight(node)).sum::<Vec2>() / total(&weight);
        let categories = 0..self.nodes[members[0]].class_probabilities.len();
        let log_odds: Vec<f32> = categories.map(|category| support(category) + ABSENCE_WEIGHT * against).collect();
        let location = Location { position, spread: total(&weight).powf(-0.5) };
        Track { location, best: best(&log_odds), log_odds, nodes: members }
    }
}

impl<'a> DetectionNode<'a> {
    fn new(
        view: usize,
        detection: &'a Detection,
        location: Location,
        views: &[Option<RegisteredView>],
        shifts: &[Vec2],
    ) -> Self {
        let (location, category) =
            (Location { position: location.position + shifts[view], ..location }, detection.best().0);
        let reach = OCCLUSION_RADIUS + location.spread;
        let hidden = |(other, shift): (&Option<RegisteredView>, &Vec2)| match other {
            Some(other) => other.registration.probability_hidden(category, location.position - shift, reach),
            None => 1.0,
        };
        // A temperature of two softens a network that is overconfident about categories.
        let probabilities = || detection.log_odds.iter().map(|log_odds| sigmoid(log_odds / 2.0));
        let total: f32 = probabilities().sum();
        let class_probabilities = probabilities().map(|probability| probability / total).collect();
        let any = detection.log_odds.iter().map(|&log_odds| sigmoid(log_odds)).sum::<f32>().min(0.9999);
        let (presence, hidden) = ((any / (1.0 - any)).ln(), views.iter().zip(shifts).map(hidden).collect());
        Self { view, detection, location, class_probabilities, presence, hidden }
    }

    /// The log-probability that `view` would not detect this: it is hidden or missed.
    fn unseen(&self, view: usize) -> f32 {
        (self.hidden[view] + (1.0 - self.hidden[view]) * MISSED).ln()
    }
}
