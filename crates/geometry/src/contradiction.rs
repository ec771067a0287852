//! Finds objects in one view where another plainly sees bare table, or something else.

use worldflow_reason::evidence::Category;

use super::association::Association;
use super::graph::DetectionNode;
use super::prediction::sigmoid;

/// The probability that a view misses a visible object whose box has sides of `USUAL_SIDE` of the picture.
const MISSED: f32 = 0.02;
const USUAL_SIDE: f32 = 0.05;
/// The squared Mahalanobis distance at which another view's detection is as likely as not to be the same object.
const SAME_GAP: f32 = 1.8;
/// More pairs of views give more false alarms, so strengths fall with the logarithm of their number.
const PER_PAIRS: f32 = 0.4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contradiction {
    pub category: Category,
    /// The view that shows the object, and the one that does not, as indices in the caller's list.
    pub views: [usize; 2],
    /// The negative log-probability that the views disagree through ordinary error or occlusion.
    pub strength: f32,
}

impl Association<'_> {
    /// The strongest of each track, by falling strength.
    pub(super) fn find_contradictions(&self) -> Vec<Contradiction> {
        let views = || (0..self.views.len()).filter(|&view| self.views[view].is_comparable);
        let pairs = (views().count() * views().count().saturating_sub(1) / 2).max(1) as f32;
        let against = |node: &DetectionNode, view: usize| Contradiction {
            category: node.detection.best().0,
            views: [node.view, view].map(|view| self.views[view].given.iter().next().unwrap_or_default()),
            strength: -self.probability_explained(node, view).ln() - PER_PAIRS * pairs.ln(),
        };
        let strongest = |members: &[usize]| {
            let shown =
                members.iter().map(|&node| &self.graph.nodes[node]).filter(|node| node.detection.best().1 > 0.0);
            let all = shown.flat_map(|node| views().filter(|&view| view != node.view).map(|view| against(node, view)));
            all.max_by(|one, other| one.strength.total_cmp(&other.strength))
        };
        let mut all: Vec<_> = self.tracks.iter().filter_map(|track| strongest(&track.nodes)).collect();
        all.sort_by(|one, other| other.strength.total_cmp(&one.strength));
        all
    }

    /// The probability that `view` disagrees with `node` for an ordinary reason: the detection is a false positive, or
    /// `view` cannot see its location, or detects it under some category, or misses it.
    fn probability_explained(&self, node: &DetectionNode, view: usize) -> f32 {
        let (category, log_odds) = node.detection.best();
        let same = self.graph.nodes.iter().filter(|other| other.view == view).map(|other| {
            sigmoid(0.7 * other.detection.log_odds[category.0] + 2.0)
                / (1.0 + (self.graph.gap(node, other).0 / SAME_GAP).powi(2))
        });
        sigmoid(-0.8 * log_odds)
            + node.hidden[view]
            + same.fold(0.0, f32::max)
            + MISSED * USUAL_SIDE.powi(2) / node.detection.bounds.area()
    }
}
