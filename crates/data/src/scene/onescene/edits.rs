//! Changes to a layout between one picture and the next.

use std::f32::consts::TAU;

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};
use worldflow_core::Rng;
use worldflow_reason::evidence::Category;

use crate::scene::assets::Catalogue;
use crate::scene::layout::{Prop, TableLayout};
use crate::scene::record::Pose;

/// The least that a moved object moves, in metres.
const LEAST_MOVE: f32 = 0.2;
const POSE_TRIES: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Added,
    Removed,
    Moved,
    Replaced,
}

/// A layout after a change.
pub(super) struct Edited<'a> {
    pub layout: TableLayout<'a>,
    /// The object that is gone from its place, by its number before the change.
    pub old: Option<usize>,
    /// The object that is new in its place, by its number after it.
    pub new: Option<usize>,
}

impl Change {
    pub const ALL: [Self; 4] = [Self::Added, Self::Removed, Self::Moved, Self::Replaced];

    /// One such change at random, or nothing if it finds no room.
    pub(super) fn apply<'a>(
        self,
        catalogue: &'a Catalogue,
        before: &TableLayout<'a>,
        rng: &mut Rng,
    ) -> Option<Edited<'a>> {
        let mut layout = before.clone();
        let old = (self != Self::Added).then(|| rng.random_range(0..layout.objects.len()));
        let gone = old.map(|old| layout.objects.remove(old)).map(|(category, prop)| (category, prop.record()));
        let random_pick = (Category(rng.random_range(0..catalogue.categories.len())), rng.random());
        let (category, variant) = match (self, &gone) {
            (Self::Removed, _) => return Some(Edited { layout, old, new: None }),
            (Self::Moved, Some((category, thing))) => (*category, thing.variant),
            (Self::Replaced, Some((category, _))) if *category == random_pick.0 => return None,
            // Half of the added objects are of a kind that is there already, so that a list of kinds does not tell.
            (Self::Added, _) if rng.random() => (before.objects.choose(rng)?.0, random_pick.1),
            _ => random_pick,
        };
        let kind = &catalogue.categories[category.0];
        let (asset, vacated) = (kind.asset(variant), gone.map(|(_, thing)| thing.pose.position));
        let pose = match vacated.filter(|_| self == Self::Replaced) {
            Some(position) => (0..POSE_TRIES)
                .map(|_| Pose { position, yaw: rng.random_range(0.0..TAU) })
                .find(|&pose| layout.has_room(&asset, pose)),
            None => layout
                .free_poses(&asset, POSE_TRIES, rng)
                .find(|pose| vacated.is_none_or(|vacated| vacated.distance(pose.position) >= LEAST_MOVE)),
        };
        layout.objects.push((category, Prop::new(kind, variant, &asset, pose?)));
        Some(Edited { new: Some(layout.objects.len() - 1), layout, old })
    }
}
