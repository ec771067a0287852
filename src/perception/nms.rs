//! Non-maximum suppression (NMS): from a box for every patch to one for each object.

use worldflow_core::Bounds;
use worldflow_geometry::Detection;

/// A box that has a higher IoU than this with a likelier one is the same box.
const SAME_BOX: f32 = 0.65;

/// Top-k with NMS: the `most` likeliest boxes from log-odds of `least` up, less those that repeat a likelier one.
pub(crate) fn top_k_nms(bounds: &[Bounds], log_odds: &[Vec<f32>], least: f32, most: usize) -> Vec<usize> {
    let best: Vec<f32> = log_odds.iter().map(|log_odds| log_odds.iter().copied().fold(f32::MIN, f32::max)).collect();
    let mut order: Vec<usize> = (0..bounds.len()).filter(|&patch| best[patch] >= least).collect();
    order.sort_by(|&one, &other| best[other].total_cmp(&best[one]));
    let mut kept: Vec<usize> = Vec::new();
    for patch in order {
        if kept.len() < most && kept.iter().all(|&other| bounds[patch].overlap(bounds[other]) <= SAME_BOX) {
            kept.push(patch);
        }
    }
    kept
}

/// Drops each detection that may be a piece of a likelier one of its category, or the same thing under another name.
pub(super) fn nms(mut detections: Vec<Detection>) -> Vec<Detection> {
    let repeats = |one: &Detection, likelier: &Detection| {
        let (overlap, containment) = (one.bounds.overlap(likelier.bounds), one.bounds.containment(likelier.bounds));
        overlap > 0.55 || one.best().0 == likelier.best().0 && (overlap > 0.35 || containment > 0.75)
    };
    detections.sort_by(|one, other| other.best().1.total_cmp(&one.best().1));
    let mut kept: Vec<Detection> = Vec::new();
    for one in detections {
        if !kept.iter().any(|likelier| repeats(&one, likelier)) {
            kept.push(one);
        }
    }
    kept
}
