//! The things that are none of the categories, by OWL-ViT's word.

use rayon::prelude::*;

use super::layer::Layer;
use super::lifting::Lifted;
use super::objects::Thing;
use super::{Frame, SizeRange, Tabletop, voters};

/// By how much another name must lead, summed over so many of the surest views.
const LEAST_LEAD: f32 = 1.5;
const MOST_VOTES: usize = 3;
/// A box that covers more of its picture is on the table itself.
const LARGEST_BOX: f32 = 0.4;
/// Two boxes are on one thing if the middle of each footprint is within this many metres of the other.
const SAME: f32 = 0.02;

pub(super) fn other_things(table: &Tabletop, frames: &[Frame], layers: &[Layer]) -> Vec<Thing> {
    let (any, voters) = (SizeRange::of(""), voters(frames));
    let lift = |view: usize| -> Vec<(usize, f32, Lifted)> {
        let boxes = frames[view].prediction.others.iter().filter(|(bounds, _)| bounds.area() < LARGEST_BOX);
        let lifted = boxes
            .filter_map(|&(bounds, lead)| Some((voters[view], lead, Lifted::new(bounds, &any, &layers[view], table)?)));
        lifted.filter(|one| one.2.spans_box).collect()
    };
    let all: Vec<_> = (0..frames.len()).into_par_iter().flat_map(lift).collect();
    let total = |own: &Lifted| -> f32 {
        let is_same = |other: &Lifted| {
            own.footprint.gap(other.footprint.centre).max(other.footprint.gap(own.footprint.centre)) < SAME
        };
        let lead =
            |voter| all.iter().filter(|one| one.0 == voter && is_same(&one.2)).map(|one| one.1).fold(0.0, f32::max);
        let mut leads: Vec<f32> = (0..frames.len()).map(lead).collect();
        leads.sort_by(|one, other| other.total_cmp(one));
        leads.iter().take(MOST_VOTES).sum()
    };
    let named = all.iter().map(|one| &one.2).filter(|lifted| total(lifted) >= LEAST_LEAD);
    named.map(|one| Thing { footprint: one.footprint, height: one.height, rivals: vec![] }).collect()
}
