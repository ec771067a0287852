//! How far the table goes, and which side is its front.

use glam::{Affine3A, Vec2, Vec3, Vec3A};
use serde::Serialize;
use worldflow_core::Bits;
use worldflow_reason::evidence::Region;

use super::Frame;
use super::border::Border;
use super::grid::Grid;
use super::layer::{Layer, Sight};
use super::shapes::{Rectangle, convex_hull, encloses, simplified, span};
use super::support::Support;

/// An edge is taken to go on across an unseen stretch of less than twice this many metres.
const BRIDGE: f32 = 0.1;
/// A piece of surface of fewer square metres, within its rim, may be part of a chair.
const SMALLEST_PIECE: f32 = 0.002;
/// A wall within this many metres of the table is at its back.
const WALL_GAP: f32 = 0.35;
/// A table that fills this much of the rectangle around it has sides, one of which is the front.
const OBLONG: f32 = 0.85;
const OUTLINE_TOLERANCE: f32 = 0.02;

/// What decides which side of the table is its front.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Front {
    /// The order of the corners that were given.
    Given,
    /// The wall behind it.
    Wall,
    /// Nothing does, so it is the side of the first view.
    FirstView,
}

/// Points are in metres in the table's frame.
pub struct Tabletop {
    pub to_world: Affine3A,
    /// Of what is known to be table, anticlockwise.
    pub outline: Vec<Vec2>,
    /// Whether every edge has been seen or was given.
    pub is_bounded: bool,
    pub front: Front,
    /// The middle of the outline, and the direction from there to the right.
    pub centre: Vec2,
    pub right: Vec2,
    pub(super) grid: Grid,
    /// The cells that are table or may be. Past an unseen edge, only the first stretch is followed.
    pub(super) possible: Bits,
    /// The cells within the outline.
    pub(super) known: Bits,
    pub(super) walls: Vec<Border>,
}

impl Tabletop {
    /// `first` is the place of the first view that was given. `None` if the views show none of the surface.
    pub(super) fn new(support: &Support, grid: Grid, frames: &[Frame], layers: &[Layer], first: usize) -> Option<Self> {
        if let Some(area) = support.area {
            let known = grid.testing(|cell| encloses(&area, grid.position(cell)));
            let (to_world, outline, centre, right) = (support.to_world, area.into(), Vec2::ZERO, Vec2::X);
            let (front, possible, walls) = (Front::Given, known.clone(), Border::walls(frames, layers, &area));
            return Some(Self {
                to_world,
                outline,
                is_bounded: true,
                front,
                centre,
                right,
                grid,
                possible,
                known,
                walls,
            });
        }
        let votes = |cell: usize, sight| layers.iter().filter(|layer| layer.sights[cell] == sight).count();
        let beyond = grid.testing(|cell| votes(cell, Sight::Beyond) > votes(cell, Sight::Surface));
        let seen = seen_surface(support, &grid, layers, &beyond)?;
        let points: Vec<Vec2> = seen.ones().map(|cell| grid.position(cell)).collect();
        let (walls, hull) = (Border::walls(frames, layers, &points), convex_hull(points));
        let edges = Border::straight_edges(&hull, &beyond, &grid);
        let is_shut_out = |cell| walls.iter().chain(&edges).any(|border| border.shuts_out(grid.position(cell)));
        let off = grid.testing(|cell| beyond.get(cell) || !seen.get(cell) && is_shut_out(cell));

        // The table goes on wherever a disc can roll from it, and into the corners that the disc leaves.
        let (room, steps) = (grid.distances(&off), |metres: f32| (metres / grid.cell).round() as usize);
        let rolled =
            grid.flood(seen.ones().filter(|&cell| room[cell] > BRIDGE), usize::MAX, |cell| room[cell] > BRIDGE);
        let (from_disc, is_narrow) = (grid.distances(&rolled), rolled.count_ones() == 0);
        let is_possible = |cell: usize| {
            !off.get(cell) && (is_narrow || from_disc[cell] <= 1.42 * BRIDGE || encloses(&hull, grid.position(cell)))
        };
        let reachable = grid.testing(is_possible);
        let mut possible = grid.flood(seen.ones(), usize::MAX, |cell| reachable.get(cell));
        possible |= &grid.flood(seen.ones(), steps(0.02), |cell| !off.get(cell));
        let is_bounded = !possible.ones().any(|cell| grid.is_border(cell));

        let within = possible.retained(|cell| seen.get(cell) || encloses(&hull, grid.position(cell)));
        let known = grid.flood(grid.components(&within, 1).into_iter().max_by_key(Vec::len)?, 0, |_| true);
        if !is_bounded {
            possible = grid.flood(within.ones(), steps(3.0 * BRIDGE), |cell| possible.get(cell));
        }
        let mut contour = grid.contour(&known);
        contour.push(contour[0]);
        let (outline, around) = (simplified(&contour, OUTLINE_TOLERANCE), Rectangle::around(hull));
        let is_oblong = known.count_ones() as f32 * grid.cell.powi(2) >= OBLONG * around.size.element_product();
        let (front, towards) = front(&walls, &outline, layers[first].to_table.translation.truncate() - around.centre);
        let sides = [around.axis, around.axis.perp(), -around.axis, -around.axis.perp()];
        let side = sides.into_iter().max_by(|one, other| one.dot(towards).total_cmp(&other.dot(towards)));
        let right = side.filter(|_| is_oblong).unwrap_or(towards).perp();
        let (to_world, centre) = (support.to_world, around.centre);
        Some(Self { to_world, outline, is_bounded, front, centre, right, grid, possible, known, walls })
    }

    /// From the table's middle, with x to the right and y to the back.
    pub fn frontal(&self, point: Vec2) -> Vec2 {
        Vec2::new(self.right.dot(point - self.centre), self.right.perp_dot(point - self.centre))
    }

    pub(super) fn region(&self, point: Vec2) -> Region {
        crate::plane::region(self.frontal(point))
    }

    pub fn in_world(&self, point: Vec3A) -> Vec3 {
        self.to_world.transform_point3a(point).into()
    }
}

/// The part of the plane that the support's points lie on. A wall or a chair crosses the plane in a line, so only what
/// one view shows level and some cells wide counts. Pieces that a thing hides from each other are one, and those with a gap
/// between are not.
fn seen_surface(support: &Support, grid: &Grid, layers: &[Layer], beyond: &Bits) -> Option<Bits> {
    let is_surface = |layer: &Layer, cell: usize| layer.sights[cell] == Sight::Surface && !beyond.get(cell);
    let surface = grid.testing(|cell| layers.iter().any(|layer| is_surface(layer, cell)));
    let is_inner = |layer: &Layer, cell: usize| {
        grid.near(cell, 2).all(|near| is_surface(layer, near)) && layer.is_level(grid.position(cell))
    };
    let inner = surface.retained(|cell| layers.iter().any(|layer| is_inner(layer, cell)));
    let marked = grid.flood(support.points.iter().filter_map(|&point| grid.cell_at(point)), 0, |_| true);
    let mut pieces = grid.components(&inner, 1);
    pieces.retain(|piece| piece.len() as f32 * grid.cell.powi(2) >= SMALLEST_PIECE);
    let largest = pieces.iter().max_by_key(|piece| piece.iter().filter(|&&cell| marked.get(cell)).count())?;
    let (room, mut joined) = (grid.distances(beyond), grid.flood(largest.iter().copied(), 0, |_| true));
    loop {
        let near = grid.flood(joined.ones(), (3.0 * BRIDGE / grid.cell) as usize, |cell| room[cell] > 2.0 * grid.cell);
        let is_new = |piece: &&Vec<usize>| !joined.get(piece[0]) && piece.iter().any(|&cell| near.get(cell));
        let more: Vec<usize> = pieces.iter().filter(is_new).flatten().copied().collect();
        if more.is_empty() {
            return Some(grid.flood(joined.ones(), 3, |cell| surface.get(cell)));
        }
        more.into_iter().for_each(|cell| joined.set(cell));
    }
}

/// The direction from the table's middle to its front: away from a wall along its longest stretch, or else `camera`.
fn front(walls: &[Border], outline: &[Vec2], camera: Vec2) -> (Front, Vec2) {
    let length = |wall: &Border| {
        let near = outline.iter().filter(|&&point| wall.distance(point) < WALL_GAP);
        let (low, high) = span(near.map(|&point| Vec2::splat(wall.normal.perp_dot(point))));
        high.x.min(wall.ends.1) - low.x.max(wall.ends.0)
    };
    let longest =
        walls.iter().filter(|wall| length(wall) > 0.2).max_by(|one, other| length(one).total_cmp(&length(other)));
    longest.map_or((Front::FirstView, camera.normalize_or(Vec2::NEG_Y)), |wall| (Front::Wall, wall.normal))
}
