//! Structures: the room, table and light that a scene stands in. The splits are made by structure.

mod families;
mod furniture;
mod lighting;
mod walls;

use glam::Vec3;
use worldflow_core::Seed;

use super::recipe_rng::RecipeRng;
use super::record::TableTop;
use super::render::{Body, Light};

pub(super) const TABLE_HEIGHT: f32 = 0.74;

/// The families that a structure may be of. No family is in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoomPool {
    Training,
    HeldOut,
}

/// An oblong table with a wall close behind it, which is how a picture tells front from back.
pub struct Structure {
    /// Its family and number, such as `kitchen-0`.
    pub name: String,
    pub(super) table: TableTop,
    pub(super) side_table: SideTable,
    pub(super) room: Body,
    pub(super) light: Light,
}

/// A place where things stand plainly off the table: beside it, across a gap, and lower. It is part of the room, and
/// can never hide what stands on the table.
#[derive(Clone, Copy, Debug)]
pub(super) struct SideTable {
    /// The middle of its top, whose edges run along x and y.
    pub middle: Vec3,
    pub top: TableTop,
}

impl Structure {
    /// The structure at `index` in a pool, whose families take turns.
    pub fn new(pool: RoomPool, index: usize, seed: Seed) -> Self {
        Self::with_table(pool, index, None, seed)
    }

    /// The same, around any `table` that is given in place of its own.
    pub(super) fn with_table(pool: RoomPool, index: usize, table: Option<TableTop>, seed: Seed) -> Self {
        let families = match pool {
            RoomPool::Training => families::TRAINING,
            RoomPool::HeldOut => families::HELD_OUT,
        };
        let (family, decorate) = families[index % families.len()];
        let name = format!("{family}-{}", index / families.len());
        let rng = &mut RecipeRng::new(seed.child(&name));
        let decor = decorate(rng);
        let [width, depth] = decor.size.map(|side| side * rng.between(0.95, 1.04));
        let table = table.unwrap_or(TableTop { width, depth });
        let side_table = SideTable::beside(table, rng);
        let room = furniture::table(table, &decor, rng)
            + furniture::side_table(side_table, &decor)
            + walls::room(table, &decor, rng);
        Self { name, table, side_table, room: Body::new(room), light: decor.lighting.light(rng) }
    }
}

impl SideTable {
    fn beside(table: TableTop, rng: &mut RecipeRng) -> Self {
        let top = TableTop { width: rng.between(0.36, 0.44), depth: rng.between(0.36, 0.42) };
        let across = table.half().x + rng.between(0.1, 0.16) + top.half().x;
        let along = table.half().y - top.half().y - rng.between(0.02, 0.15);
        Self { middle: Vec3::new(rng.one_of(&[-across, across]), along, -rng.between(0.15, 0.24)), top }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use glam::{Vec2, Vec3A};

    use super::*;
    use crate::scene::render::Ray;

    fn structures() -> impl Iterator<Item = Structure> {
        [RoomPool::Training, RoomPool::HeldOut]
            .into_iter()
            .flat_map(|pool| (0..30).map(move |index| Structure::new(pool, index, Seed::new(1))))
    }

    /// The height of the first thing that a drop from the ceiling meets.
    fn height_at(structure: &Structure, spot: Vec2) -> f32 {
        3.0 - structure.room.hit(&Ray::new(spot.extend(3.0).into(), Vec3A::NEG_Z)).unwrap().distance
    }

    #[test]
    fn both_tops_are_level_and_open_from_above_with_floor_between_them() {
        for structure in structures() {
            let SideTable { middle, top } = structure.side_table;
            for step in 0..121 {
                // Off centre, since a ray exactly along the edge between two faces may meet neither.
                let share = (Vec2::new((step % 11) as f32, (step / 11) as f32) - Vec2::new(4.99, 5.02)) / 5.03;
                assert!(height_at(&structure, share * structure.table.half()).abs() < 1e-4, "{}", structure.name);
                let beside = height_at(&structure, middle.truncate() + share * top.half());
                assert!((beside - middle.z).abs() < 1e-4 && beside < -0.1, "{}", structure.name);
            }
            let gap = Vec2::new((structure.table.half().x + 0.05).copysign(middle.x), middle.y);
            assert!(height_at(&structure, gap) < -0.7, "{}", structure.name);
        }
    }

    #[test]
    fn ten_families_are_trained_on_and_five_others_held_out() {
        let family = |structure: Structure| structure.name.rsplit_once('-').unwrap().0.to_owned();
        let names: Vec<String> = structures().map(family).collect();
        let distinct = |names: &[String]| names.iter().collect::<BTreeSet<_>>().len();
        assert_eq!([distinct(&names[..30]), distinct(&names[30..]), distinct(&names)], [10, 5, 15]);
    }
}
