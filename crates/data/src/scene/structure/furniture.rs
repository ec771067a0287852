//! The table and the side table.

use glam::{Vec2, Vec3};

use super::families::Decor;
use super::{SideTable, TABLE_HEIGHT};
use crate::scene::mesh::{Material, Mesh, Pattern3d, block, cylinder, rgb, rod, sheet, sweep};
use crate::scene::recipe_rng::RecipeRng;
use crate::scene::record::TableTop;

/// The thickness of a side table's top and shelf.
const BOARD: f32 = 0.025;

/// What holds a table top up.
#[derive(Clone, Copy, PartialEq)]
pub enum Legs {
    Round,
    Square,
    Turned,
    Trestles,
    Pedestal,
    Cabinet,
    Drawers,
    /// Square legs under a cloth that hangs down.
    Draped,
}

/// The form of a side table.
#[derive(Clone, Copy)]
pub enum Stand {
    Stool,
    Trolley,
    Cupboard,
    Crate,
}

pub fn table(table: TableTop, decor: &Decor, rng: &mut RecipeRng) -> Mesh {
    let thickness = if decor.legs == Legs::Draped { rng.between(0.1, 0.18) } else { rng.between(0.02, 0.05) };
    let (height, Vec2 { x, y }) = (TABLE_HEIGHT - thickness, table.half() - 0.06);
    let at_corners = |leg: Mesh| leg.tiled([2, 2], [2.0 * x, 2.0 * y]).painted(decor.frame);
    let apron = || block(2.0 * x, 2.0 * y, 0.07).moved(0.0, 0.0, height - 0.07).painted(decor.frame);
    let legs = match decor.legs {
        Legs::Round => at_corners(rod([0.0; 3], [0.0, 0.0, height], 0.02)),
        Legs::Square | Legs::Draped => at_corners(block(0.06, 0.06, height)) + apron(),
        Legs::Turned => {
            let path = [0.0, 0.6, 0.75, 1.0].map(|share| Vec3::Z * height * share);
            at_corners(sweep(&path, |along| 0.018 + 0.02 * (9.0 * along).sin().abs().max(along * 0.3))) + apron()
        }
        Legs::Trestles => {
            let strut = rod([x - 0.05, y, 0.0], [x - 0.05, 0.05, height - 0.03], 0.03);
            strut.mirrored(Vec3::X).mirrored(Vec3::Y).painted(decor.frame) + apron()
        }
        Legs::Pedestal => (cylinder(0.24, 0.02) + rod([0.0; 3], [0.0, 0.0, height], 0.04)).painted(decor.frame),
        Legs::Cabinet => chest(table.width - 0.05, table.depth - 0.05, height, [2, 2], decor.frame),
        Legs::Drawers => {
            chest(0.28, table.depth - 0.05, height, [1, 3], decor.frame).tiled([2, 1], [table.width - 0.32, 0.0])
        }
    };
    block(table.width, table.depth, thickness).moved(0.0, 0.0, -thickness).painted(decor.top)
        + legs.moved(0.0, 0.0, -TABLE_HEIGHT)
}

pub fn side_table(SideTable { middle, top }: SideTable, decor: &Decor) -> Mesh {
    let (TableTop { width, depth }, height) = (top, TABLE_HEIGHT + middle.z - BOARD);
    let board = block(width, depth, BOARD);
    let legs = |side: f32| block(side, side, height).tiled([2, 2], [width - 0.05, depth - 0.05]);
    let slats = Material::matte(rgb(0x8A6A44)).with(Pattern3d::Seams, rgb(0x40301E), [0.0, 0.0, 0.11]);
    let stand = match decor.stand {
        Stand::Stool => legs(0.035).painted(decor.frame),
        Stand::Trolley => (board.clone().moved(0.0, 0.0, 0.18) + legs(0.02)).painted(decor.frame),
        Stand::Cupboard => chest(width - 0.02, depth - 0.02, height, [1, 2], decor.frame),
        Stand::Crate => block(width, depth, height).painted(slats),
    };
    // Dark beside a light table and light beside a dark one, so that the two cannot pass for one surface.
    let is_light = decor.top.colour_at(Vec3::ZERO).element_sum() > 0.85;
    let finish = Material::glossy(rgb(if is_light { 0x645850 } else { 0xDCD6CA }), 0.1);
    (stand + board.moved(0.0, 0.0, height).painted(finish)).moved(middle.x, middle.y, -TABLE_HEIGHT)
}

/// A box with columns and rows of doors or drawers on its front.
pub fn chest(width: f32, depth: f32, height: f32, fronts: [usize; 2], finish: Material) -> Mesh {
    let pitch = [width / fronts[0] as f32, height / fronts[1] as f32];
    let handle = sheet(0.1, 0.014).moved(0.0, pitch[1] * 0.3, 0.003).painted(Material::glossy(rgb(0x74767A), 0.6));
    let front = sheet(pitch[0] - 0.012, pitch[1] - 0.012).moved(0.0, 0.0, 0.002).painted(finish) + handle;
    let gaps = sheet(width - 0.012, height - 0.012).moved(0.0, 0.0, 0.001).painted(Material::matte(rgb(0x302C28)));
    block(width, depth, height).painted(finish)
        + (gaps + front.tiled(fronts, pitch)).stood_up().moved(0.0, -depth / 2.0, height / 2.0)
}
