//! From a box for every patch to one for each object.

use crate::surface::{Bounds, Detection};

/// A box that overlaps a likelier one by more than this is the same box.
const SAME_BOX: f32 = 0.65;

/// A box may be a part of one that holds this much of it, and whose log-odds are so much higher.
const PART_INSIDE: f32 = 0.9;
const PART_ODDS: f32 = 1.2;

/// The `most` likeliest boxes from odds of `least` up, without those that repeat a likelier one.
pub(crate) fn shortlist(bounds: &[Bounds], odds: &[Vec<f32>], least: f32, most: usize) -> Vec<usize> {
    let best: Vec<f32> = odds.iter().map(|odds| odds.iter().copied().fold(f32::MIN, f32::max)).collect();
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
pub(super) fn distinct(detections: Vec<Detection>) -> Vec<Detection> {
    without(detections, |one, likelier| {
        let (overlap, containment) = (one.bounds.overlap(likelier.bounds), one.bounds.containment(likelier.bounds));
        overlap > 0.55 || one.best().0 == likelier.best().0 && (overlap > 0.35 || containment > 0.75)
    })
}

/// Drops each detection that lies inside a much likelier one. The detector alone takes a laptop's keys for a keyboard,
/// and the mouth of a mug for a bowl.
pub(super) fn wholes(detections: Vec<Detection>) -> Vec<Detection> {
    without(detections, |one, likelier| {
        one.bounds.area() < likelier.bounds.area()
            && one.bounds.containment(likelier.bounds) > PART_INSIDE
            && likelier.best().1 - one.best().1 > PART_ODDS
    })
}

/// By falling odds, those that yield to none that is kept.
fn without(mut detections: Vec<Detection>, yields: impl Fn(&Detection, &Detection) -> bool) -> Vec<Detection> {
    detections.sort_by(|one, other| other.best().1.total_cmp(&one.best().1));
    let mut kept: Vec<Detection> = Vec::new();
    for one in detections {
        if !kept.iter().any(|likelier| yields(&one, likelier)) {
            kept.push(one);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use image::RgbImage;

    use super::*;
    use crate::surface::Tint;

    fn detection(around: [f32; 4], odds: [f32; 2]) -> Detection {
        let bounds = Bounds::around(around);
        Detection { bounds, odds: odds.to_vec(), spot: None, tint: Tint::of(&RgbImage::new(8, 8), bounds) }
    }

    #[test]
    fn a_doubtful_box_inside_a_sure_one_is_a_part_and_no_other_box_is() {
        let (large, small, aside) = ([0.5, 0.5, 0.6, 0.6], [0.5, 0.6, 0.2, 0.2], [0.8, 0.6, 0.2, 0.2]);
        let count =
            |sure, other, odds| wholes(vec![detection(other, [-9.0, odds]), detection(sure, [2.0, -9.0])]).len();
        assert_eq!(count(large, small, 0.0), 1);
        assert_eq!([count(large, small, 1.5), count(large, aside, 0.0), count(small, large, 0.0)], [2; 3]);
    }
}
