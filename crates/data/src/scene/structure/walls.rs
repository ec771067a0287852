//! The floor, the walls and what hangs behind the table. Nothing here may pass for a category that is counted.

use glam::Vec3;

use super::TABLE_HEIGHT;
use super::families::Decor;
use super::furniture::chest;
use crate::scene::mesh::{Material, Mesh, Pattern3d, block, polygon, rgb, sheet};
use crate::scene::recipe_rng::RecipeRng;
use crate::scene::record::TableTop;

/// Half the room's width, and its depth in front of the table: more than any camera's distance.
const ROOM_REACH: f32 = 2.6;
const WALL_HEIGHT: f32 = 2.6;
/// How far apart the flat layers of a fitting lie.
const LAYER: f32 = 0.002;

/// What is fixed to the wall behind the table.
#[derive(Clone, Copy)]
pub enum Fitting {
    Blackboard,
    Blinds,
    Bunting,
    Cupboards,
    Fence,
    Menu,
    Painting,
    Panelling,
    Pegboard,
    Shutters,
    Towel,
    Trellis,
    Trunking,
    Window,
}

/// The floor, the wall behind the table with its fitting, and the side walls.
pub fn room(table: TableTop, decor: &Decor, rng: &mut RecipeRng) -> Mesh {
    let (back, span) = (table.depth / 2.0 + rng.between(0.04, 0.08), 2.0 * ROOM_REACH);
    let floor = sheet(span, span).painted(decor.floor);
    let rug = decor.rug.map(|weave| sheet(table.width + 0.7, 1.3).painted(weave).moved(0.0, back - 0.75, 0.005));
    let strip = |height: f32| sheet(span, height).stood_up().moved(0.0, 0.0, height / 2.0);
    let wall = strip(WALL_HEIGHT).painted(decor.wall) + strip(0.1).painted(decor.frame).moved(0.0, -LAYER, 0.0);
    let sides = wall.clone().moved(0.0, ROOM_REACH, 0.0).turned(Vec3::Z, 90.0).mirrored(Vec3::X);
    let fitting = decor.fitting.mesh(decor.frame, rng).stood_up().moved(rng.between(-0.35, 0.35), 0.0, TABLE_HEIGHT);
    (floor + rug.unwrap_or_default() + (wall + fitting).moved(0.0, back, 0.0) + sides).moved(0.0, 0.0, -TABLE_HEIGHT)
}

impl Fitting {
    /// Lying face up, with y for the height above the table top. It is too shallow to reach over the table.
    fn mesh(self, frame: Material, rng: &mut RecipeRng) -> Mesh {
        let (width, sill) = (rng.between(0.6, 0.9), rng.between(0.1, 0.2));
        let framed =
            |width: f32, height: f32, inside: Material| {
                layered([sheet(width, height).painted(frame), sheet(width - 0.05, height - 0.05).painted(inside)])
                    .moved(0.0, sill + height / 2.0, 0.0)
            };
        match self {
            Self::Blackboard => framed(
                1.8 * width,
                0.8,
                rng.matte(&[0x2C4A3A, 0x2A2E30]).with(Pattern3d::Veins, rgb(0x54645C), [0.25, 0.25, 0.0]),
            ),
            Self::Blinds => framed(
                1.4 * width,
                0.9,
                rng.matte(&[0xF0F0EA, 0xC8CCD0]).with(Pattern3d::Checks, rgb(0x8CA4BC), [0.0, 0.025, 0.0]),
            ),
            Self::Bunting => bunting(rng).moved(0.0, sill + 0.15, LAYER),
            Self::Cupboards => {
                chest(2.0, 0.02, 0.7, [5, 1], frame).turned(Vec3::X, -90.0).moved(0.0, sill + 0.25, 0.01)
            }
            Self::Fence => {
                let picket = polygon(&[
                    [-0.04, -TABLE_HEIGHT],
                    [0.04, -TABLE_HEIGHT],
                    [0.04, sill],
                    [0.0, sill + 0.06],
                    [-0.04, sill],
                ]);
                layered([
                    sheet(4.0, 0.06).tiled([1, 2], [0.0, 0.5]).moved(0.0, -0.25, 0.0),
                    picket.tiled([27, 1], [0.15, 0.0]),
                ])
                .painted(rng.matte(&[0xE8E6DE, 0xA07850]))
            }
            Self::Menu => framed(
                0.6 * width,
                0.6,
                rng.matte(&[0x26282A]).with(Pattern3d::Specks, rgb(0xD8D8D0), [0.02, 0.04, 0.0]),
            ),
            Self::Painting => {
                let ground = rng.matte(&[0x5C86A8, 0x7C9A62, 0xB9805A]);
                let paint = ground.with(Pattern3d::Mottle, rgb(0xE9E2CF), [0.15, 0.08, 0.0]);
                framed(0.7 * width, rng.between(0.3, 0.45), paint)
            }
            Self::Panelling => {
                let panel = layered([
                    sheet(0.3, 0.7).painted(Material::matte(rgb(0x2C1C12))),
                    sheet(0.27, 0.67).painted(frame),
                ]);
                layered([sheet(4.0, 0.9).painted(frame), panel.tiled([10, 1], [0.4, 0.0])]).moved(0.0, sill - 0.4, 0.0)
            }
            Self::Pegboard => framed(
                1.4 * width,
                0.7,
                rng.matte(&[0xB08858, 0xD8D4C8]).with(Pattern3d::Specks, rgb(0x847460), [0.018, 0.018, 0.0]),
            ),
            Self::Shutters | Self::Window => {
                let view = rng.matte(&[0xB4D8F8, 0xD8E8F4]).with(Pattern3d::Mottle, rgb(0x88B070), [0.25, 0.15, 0.0]);
                let bars = (sheet(0.025, 0.8) + sheet(width, 0.025)).painted(frame).moved(0.0, sill + 0.4, 3.0 * LAYER);
                let colour = rng.colour(&[0xA84438, 0x3C6458, 0xD8C8A0, 0x486088]);
                let folds = if matches!(self, Self::Window) { [0.03, 0.0, 0.0] } else { [0.0, 0.03, 0.0] };
                let cover =
                    sheet(0.24, 0.86).painted(Material::matte(colour).with(Pattern3d::Checks, colour * 0.6, folds));
                framed(width, 0.8, view)
                    + bars
                    + cover.tiled([2, 1], [width + 0.22, 0.0]).moved(0.0, sill + 0.4, 4.0 * LAYER)
            }
            Self::Towel => {
                let cloth =
                    rng.matte(&[0xF0EEE8, 0xD88878, 0x385888]).with(Pattern3d::Seams, rgb(0xA8A8A4), [0.0, 0.16, 0.0]);
                layered([sheet(0.6, 0.02).moved(0.0, 0.19, 0.0).painted(frame), sheet(0.36, 0.42).painted(cloth)])
                    .moved(0.0, sill + 0.2, 0.0)
            }
            Self::Trellis => {
                let laths = sheet(0.02, 1.2).tiled([9, 1], [0.15, 0.0]) + sheet(1.3, 0.02).tiled([1, 8], [0.0, 0.15]);
                laths.painted(frame).moved(0.0, sill + 0.4, LAYER)
            }
            Self::Trunking => {
                let socket = layered([
                    sheet(0.08, 0.06).painted(rng.matte(&[0xFAFAF8])),
                    sheet(0.01, 0.02).tiled([2, 1], [0.03, 0.0]),
                ]);
                (block(4.0, 0.1, 0.015).painted(rng.matte(&[0x9CA4AA]))
                    + socket.tiled([7, 1], [0.4, 0.0]).moved(0.0, 0.0, 0.015))
                .moved(0.0, sill, 0.0)
            }
        }
    }
}

/// Flat meshes, each just above the one before.
fn layered(layers: [Mesh; 2]) -> Mesh {
    let [under, over] = layers;
    under.moved(0.0, 0.0, LAYER) + over.moved(0.0, 0.0, 2.0 * LAYER)
}

/// A sagging string of flags.
fn bunting(rng: &mut RecipeRng) -> Mesh {
    let flag = |step: i8| {
        let x = 0.13 * f32::from(step);
        let flag = polygon(&[[-0.06, 0.0], [0.0, -0.11], [0.06, 0.0]]).turned(Vec3::Z, 17.0 * x);
        flag.moved(x, 0.15 * x * x, 0.0).painted(rng.matte(&[0xD84848, 0x4C84C8, 0x58AC68, 0x9868B8]))
    };
    (-7..=7).map(flag).sum()
}
