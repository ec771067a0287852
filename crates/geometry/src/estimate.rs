//! The point estimate of the objects on the table. It includes every confirmed object, and any other that it includes
//! keeps its count open. So the estimate never disagrees with the bounds.

use worldflow_reason::evidence::{Arrangement, Category};

use super::Merged;
use super::association::Association;
use super::graph::Track;
use super::prediction::LEAST_LOG_ODDS;

/// Objects of one category score alike in one scene. So the threshold on a track's log-odds is half of the margin by
/// which its category's best detection exceeds `USUAL_CLEAREST`, clamped to this range.
const USUAL_CLEAREST: f32 = 6.0;
const LOWEST_THRESHOLD: f32 = -2.0;
const HIGHEST_THRESHOLD: f32 = 1.0;

impl Association<'_> {
    /// The tracks of `category` that are likelier than not to be there, and at least `least` if it has so many.
    pub(super) fn likely(&self, category: Category, least: usize) -> Vec<&Track> {
        let mut own: Vec<&Track> = self.tracks.iter().filter(|track| track.best.0 == category).collect();
        own.sort_by(|one, other| other.best.1.total_cmp(&one.best.1));
        let threshold = self.threshold(category);
        let above = own.partition_point(|track| track.best.1 > threshold);
        own.truncate(above.max(least));
        own
    }

    /// `merged` must be of this association.
    pub fn arrangement(&self, merged: &Merged) -> Arrangement {
        let mut objects = Vec::new();
        for &category in &self.mentioned {
            let (lower, start) = (merged.count(merged.all(), category).lower, objects.len());
            objects.extend(self.likely(category, lower).iter().map(|track| (category, Some(track.location.position))));
            objects.resize(objects.len().max(start + lower), (category, None));
        }
        let mut suspects: Vec<(f32, Category, &Track)> = (self.tracks.iter())
            .flat_map(|track| {
                (0..).zip(&track.log_odds).map(move |(category, &log_odds)| (log_odds, Category(category), track))
            })
            .filter(|suspect| suspect.0 > LEAST_LOG_ODDS)
            .collect();
        suspects.sort_by(|one, other| other.0.total_cmp(&one.0));
        let contradict = merged.contradiction.is_some() || !merged.exceeded.is_empty();
        Arrangement {
            objects,
            suspected: suspects.iter().map(|&(_, category, track)| (category, Some(track.location.position))).collect(),
            is_consistent: (contradict || self.is_comparable()).then_some(!contradict),
        }
    }

    fn threshold(&self, category: Category) -> f32 {
        let log_odds = self.graph.nodes.iter().filter_map(|node| node.detection.log_odds.get(category.0).copied());
        let clearest = log_odds.filter(|&log_odds| log_odds > HIGHEST_THRESHOLD).reduce(f32::max);
        ((clearest.unwrap_or(f32::INFINITY) - USUAL_CLEAREST) / 2.0).clamp(LOWEST_THRESHOLD, HIGHEST_THRESHOLD)
    }
}
