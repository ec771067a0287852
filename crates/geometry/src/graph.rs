//! The association graph: detections that have positions, how likely each pair is to be one object, and what the views
//! vote a group of them to be.

use glam::Vec2;
use worldflow_reason::evidence::Category;

use super::prediction::{best, sigmoid};
use super::{Detection, Location};

/// The probability that a view misses a visible object.
const MISSED: f32 = 0.05;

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

pub(super) struct Graph<'a> {
    pub nodes: Vec<DetectionNode<'a>>,
    /// The [`Self::affinity`] of each pair of nodes.
    affinities: Vec<Vec<f32>>,
    /// For each view, the view in whose name it votes. Nearly equal views share one vote.
    voters: Vec<usize>,
    spreads: f32,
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

impl<'a> Graph<'a> {
    pub fn new(nodes: Vec<DetectionNode<'a>>, voters: Vec<usize>, spreads: f32) -> Self {
        let graph = Self { nodes, affinities: vec![], voters, spreads };
        let row = |one| graph.nodes.iter().map(|other| graph.affinity(one, other)).collect();
        Self { affinities: graph.nodes.iter().map(row).collect(), ..graph }
    }

    /// The likeliest partition of the nodes.
    pub fn tracks(&self) -> Vec<Track> {
        self.joined((0..self.nodes.len()).map(|node| vec![node]).collect(), 0.0)
    }

    pub fn joined(&self, groups: Vec<Vec<usize>>, least: f32) -> Vec<Track> {
        let groups = average_linkage(groups, |one, other| self.affinities[one][other], least);
        groups.into_iter().map(|nodes| self.vote(nodes)).collect()
    }

    /// The squared Mahalanobis distance between two nodes, and the variance that it is divided by.
    pub fn gap(&self, one: &DetectionNode, other: &DetectionNode) -> (f32, f32) {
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
    pub fn vote(&self, members: Vec<usize>) -> Track {
        let mut voting = members.clone();
        voting.retain(|&node| {
            let (own, rank) = (self.voters[self.nodes[node].view], |node: usize| (self.nodes[node].presence, node));
            let is_clearer = |other: usize| self.nodes[other].view != self.nodes[node].view && rank(other) > rank(node);
            !members.iter().any(|&other| self.voters[self.nodes[other].view] == own && is_clearer(other))
        });
        let nodes = || voting.iter().map(|&node| &self.nodes[node]);
        let total = |term: &dyn Fn(&DetectionNode) -> f32| nodes().map(term).sum::<f32>();
        let support =
            |category: usize| total(&|node| node.detection.log_odds[category].max(LOWEST_VOTE) + PRIOR) - PRIOR;
        let silent = (0..self.voters.len())
            .filter(|&view| self.voters[view] == view && nodes().all(|node| self.voters[node.view] != view));
        let against = silent.map(|view| total(&|node| node.unseen(view))).sum::<f32>() / voting.len() as f32;
        let weight = |node: &DetectionNode| node.location.spread.max(1e-4).powi(-2);
        let position = nodes().map(|node| node.location.position * weight(node)).sum::<Vec2>() / total(&weight);
        let categories = 0..self.nodes[members[0]].class_probabilities.len();
        let log_odds: Vec<f32> = categories.map(|category| support(category) + ABSENCE_WEIGHT * against).collect();
        let location = Location { position, spread: total(&weight).powf(-0.5) };
        Track { location, best: best(&log_odds), log_odds, nodes: members }
    }
}

impl<'a> DetectionNode<'a> {
    pub fn new(view: usize, detection: &'a Detection, location: Location, hidden: Vec<f32>) -> Self {
        // A temperature of two softens a network that is overconfident about categories.
        let probabilities = || detection.log_odds.iter().map(|log_odds| sigmoid(log_odds / 2.0));
        let total: f32 = probabilities().sum();
        let class_probabilities = probabilities().map(|probability| probability / total).collect();
        let any = detection.log_odds.iter().map(|&log_odds| sigmoid(log_odds)).sum::<f32>().min(0.9999);
        Self { view, detection, location, class_probabilities, presence: (any / (1.0 - any)).ln(), hidden }
    }

    /// The log-probability that `view` would not detect this: it is hidden or missed.
    fn unseen(&self, view: usize) -> f32 {
        (self.hidden[view] + (1.0 - self.hidden[view]) * MISSED).ln()
    }
}

/// Joins the two groups of the highest mean affinity, while that is above `least`.
pub(super) fn average_linkage(
    mut groups: Vec<Vec<usize>>,
    affinity: impl Fn(usize, usize) -> f32,
    least: f32,
) -> Vec<Vec<usize>> {
    let affinity = &affinity;
    let sum = |one: &[usize], other: &[usize]| {
        one.iter().flat_map(|&one| other.iter().map(move |&other| affinity(one, other))).sum::<f32>()
    };
    let mut sums: Vec<Vec<f32>> =
        groups.iter().map(|one| groups.iter().map(|other| sum(one, other)).collect()).collect();
    loop {
        let pairs = (0..groups.len()).flat_map(|one| (0..one).map(move |other| (other, one)));
        let mean = |(one, other): (usize, usize)| sums[one][other] / (groups[one].len() * groups[other].len()) as f32;
        let best = pairs.filter(|&pair| mean(pair) > least).max_by(|&one, &other| mean(one).total_cmp(&mean(other)));
        let Some((kept, gone)) = best else { return groups };
        let (members, row) = (groups.swap_remove(gone), sums.swap_remove(gone));
        groups[kept].extend(members);
        sums[kept].iter_mut().zip(row).for_each(|(sum, more)| *sum += more);
        for row in &mut sums {
            row[kept] += row.swap_remove(gone);
        }
    }
}
