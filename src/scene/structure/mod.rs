//! Structures: the room, table and light that a scene stands in. The splits are made by structure.

mod families;

use glam::{Vec2, Vec3, Vec3A};

use super::mesh::{Material, Mesh, Pattern, block, cylinder, rgb};
use super::record::Table;
use super::render::{Body, Light};
use super::variety::Variety;
use crate::random::Seed;
use families::{Decor, Legs};

const TABLE_HEIGHT: f32 = 0.74;
/// Half the room's width, and its depth in front of the table: more than any camera's distance.
const ROOM_REACH: f32 = 2.6;

/// The families that a structure may be of. No family is in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pool {
    Training,
    HeldOut,
}

/// An oblong table with a wall close behind it, which is how a picture tells front from back.
pub(crate) struct Structure {
    /// Its family and number, such as `kitchen-0`.
    pub name: String,
    pub(super) table: Table,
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
    pub top: Table,
}

impl Structure {
    /// The structure at `index` in a pool, whose families take turns.
    pub fn new(pool: Pool, index: usize, seed: Seed) -> Self {
        let families = match pool {
            Pool::Training => families::TRAINING,
            Pool::HeldOut => families::HELD_OUT,
        };
        let (family, decorate) = families[index % families.len()];
        let name = format!("{family}-{}", index / families.len());
        let variety = &mut Variety::new(seed.child(&name));
        let decor = decorate(variety);
        let table = Table { width: variety.between(0.86, 1.0), depth: variety.between(0.56, 0.64) };
        let top = Table { width: 0.4, depth: 0.4 };
        let middle = Vec3::new(variety.one_of(&[-1.0, 1.0]) * (table.half().x + 0.32), 0.08, -0.18);
        let stand = block(top.width, top.depth, TABLE_HEIGHT + middle.z).moved(middle.x, middle.y, -TABLE_HEIGHT);
        let room = furniture(table, &decor, variety) + shell(table, &decor, variety) + stand.painted(decor.frame);
        Self { name, table, side_table: SideTable { middle, top }, room: Body::new(room), light: light(&decor, variety) }
    }
}

fn furniture(table: Table, decor: &Decor, variety: &mut Variety) -> Mesh {
    let thickness = variety.between(0.025, 0.05);
    let top = block(table.width, table.depth, thickness).moved(0.0, 0.0, -thickness);
    let (height, inset) = (TABLE_HEIGHT - thickness, table.half() - 0.06);
    let at_corners = |leg: Mesh| -> Mesh {
        let corners = [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)];
        corners.into_iter().map(|(x, y)| leg.clone().moved(x * inset.x, y * inset.y, 0.0)).sum()
    };
    let legs = match decor.legs {
        Legs::Round => at_corners(cylinder(0.02, height)),
        Legs::Square => at_corners(block(0.06, 0.06, height)),
        Legs::Cabinet => block(table.width - 0.05, table.depth - 0.05, height),
    };
    top.painted(decor.top) + legs.moved(0.0, 0.0, -TABLE_HEIGHT).painted(decor.frame)
}

/// The floor, the wall behind with a skirting board and a picture, and the side walls.
fn shell(table: Table, decor: &Decor, variety: &mut Variety) -> Mesh {
    let (back, span) = (table.depth / 2.0 + variety.between(0.02, 0.07), 2.0 * ROOM_REACH);
    let floor = block(span, span, 0.1).painted(decor.floor).moved(0.0, 0.0, -0.1);
    let wall = block(span, 0.1, 2.6).painted(decor.wall) + block(span, 0.13, 0.1).painted(decor.frame);
    let side = |degrees: f32| wall.clone().moved(0.0, ROOM_REACH, 0.0).turned(Vec3::Z, degrees);

    let (width, height) = (variety.between(0.3, 0.6), variety.between(0.25, 0.4));
    let paint = Material::matte(variety.colour(&[0x5C86A8, 0x7C9A62, 0xB9805A]));
    let paint = paint.with(Pattern::Mottle, rgb(0xE9E2CF), [0.15, 0.0, 0.08]);
    let picture = block(width, 0.02, height).painted(decor.frame)
        + block(width - 0.04, 0.024, height - 0.04).moved(0.0, 0.0, 0.02).painted(paint);
    let picture = picture.moved(variety.between(-0.7, 0.7), back, TABLE_HEIGHT + variety.between(0.2, 0.45));
    let sides = side(90.0) + side(-90.0);
    (floor + wall.moved(0.0, back + 0.05, 0.0) + sides + picture).moved(0.0, 0.0, -TABLE_HEIGHT)
}

/// A high lamp somewhere in front, so that shadows are short and fall towards the wall.
fn light(decor: &Decor, variety: &mut Variety) -> Light {
    let around = Vec2::from_angle(variety.between(-55.0, 55.0).to_radians());
    let up = Vec2::from_angle(variety.between(52.0, 72.0).to_radians());
    let tint = Vec3A::from(decor.lamp);
    Light {
        towards: Vec3A::new(around.y * up.x, -around.x * up.x, up.y),
        lamp: tint * variety.between(0.5, 0.7),
        ambient: tint.lerp(Vec3A::ONE, 0.6) * variety.between(0.5, 0.62),
    }
}
