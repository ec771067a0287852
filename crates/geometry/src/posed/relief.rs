//! The height map of what stands on the table, from all the views.

use glam::Vec2;

use super::grid::Grid;
use super::layer::{LEVELS, Layer, Sight};
use super::tabletop::Tabletop;

/// What is higher than this may be a shelf with room beneath.
const HIGHEST: f32 = 0.4;
/// A point this far above a level that is seen to be empty overhangs the cell, and does not stand on it.
const OVERHANG: f32 = 0.03;
/// A surface goes on from cell to cell while it falls by no more than this.
const SLOPE: f32 = 0.025;
/// A level top is nowhere lower than this share of its height.
const LEVEL: f32 = 0.75;

/// Each has a value for each cell.
pub(super) struct Relief {
    /// The highest point of what stands on it, or 0.
    pub top: Vec<f32>,
    /// The mean height of its points, which tells a wide, flat thing from the table within the noise of one point.
    pub mean: Vec<f32>,
    /// The least height that some view would tell from the table.
    pub precision: Vec<f32>,
    /// The height of the thing that it is part of, as far as a smooth way up leads.
    pub summit: Vec<f32>,
    /// The area of the level top that it is part of.
    pub plateau: Vec<f32>,
}

impl Relief {
    pub fn new(table: &Tabletop, layers: &[Layer]) -> Self {
        let grid = &table.grid;
        let lowest_shown = |cell: usize| {
            let shown = layers.iter().fold(0, |shown, layer| shown | layer.shown[cell]);
            LEVELS.get(shown.trailing_zeros() as usize).map_or(HIGHEST, |level| level + OVERHANG)
        };
        let ceilings: Vec<f32> = (0..grid.len()).map(lowest_shown).collect();
        let ceilings: Vec<f32> = (0..grid.len()).map(|cell| highest(&ceilings, grid.near(cell, 1))).collect();
        let (mut top, mut sums) = (vec![0.0_f32; grid.len()], vec![Vec2::ZERO; grid.len()]);
        let mut precision = vec![f32::INFINITY; grid.len()];
        for layer in layers {
            for (point, tolerance) in layer.points(1).filter(|(point, tolerance)| point.z > -2.0 * tolerance) {
                let Some(cell) = grid.cell_at(point.truncate()).filter(|&cell| point.z <= ceilings[cell]) else {
                    continue;
                };
                top[cell] = top[cell].max(if point.z > tolerance { point.z } else { 0.0 });
                sums[cell] += Vec2::new(point.z, 1.0) / tolerance.powi(2);
            }
            for cell in table.possible.ones().filter(|&cell| layer.sights[cell] == Sight::Surface) {
                let depth = layer.to_camera.transform_point3(grid.position(cell).extend(0.0)).z;
                precision[cell] = precision[cell].min(layer.tolerance(depth));
            }
        }
        // From afar, points fall in only some of the cells of a thing's top.
        let filled = |cell: usize| {
            let raised = || grid.near(cell, 1).filter(|&near| top[near] > 0.0);
            let is_gap = sums[cell].y == 0.0 && precision[cell].is_infinite() && raised().count() >= 5;
            if is_gap { raised().map(|near| top[near]).fold(HIGHEST, f32::min) } else { top[cell] }
        };
        let top: Vec<f32> =
            (0..grid.len()).map(|cell| if table.possible.get(cell) { filled(cell) } else { 0.0 }).collect();
        let mean = sums.iter().zip(&top).map(|(sum, &top)| if sum.y > 0.0 { sum.x / sum.y } else { top }).collect();
        let mut order: Vec<usize> = (0..top.len()).filter(|&cell| top[cell] > 0.0).collect();
        order.sort_by(|&one, &other| top[other].total_cmp(&top[one]));
        Self { summit: summits(&top, &order, grid), plateau: plateaus(&top, &order, grid), top, mean, precision }
    }
}

fn highest(heights: &[f32], cells: impl Iterator<Item = usize>) -> f32 {
    cells.map(|cell| heights[cell]).fold(0.0, f32::max)
}

/// A watershed from the highest cell down. A cell right beside a higher one is on its side, however steep that is.
fn summits(top: &[f32], order: &[usize], grid: &Grid) -> Vec<f32> {
    let mut summits = top.to_vec();
    for &cell in order {
        summits[cell] =
            highest(&summits, grid.near(cell, 1).filter(|&near| (0.0..=SLOPE).contains(&(top[near] - top[cell]))));
    }
    (0..top.len()).map(|cell| if top[cell] > 0.0 { highest(&summits, grid.near(cell, 1)) } else { 0.0 }).collect()
}

/// From the highest cell down, each takes the connected cells that are nearly as high.
fn plateaus(top: &[f32], order: &[usize], grid: &Grid) -> Vec<f32> {
    let mut areas = vec![0.0_f32; top.len()];
    for &start in order {
        let (mut own, mut done) = (Vec::from_iter((areas[start] == 0.0).then_some(start)), 0);
        while let Some(&cell) = own.get(done) {
            for near in grid.near(cell, 1) {
                if near != start && areas[near] == 0.0 && top[near] >= LEVEL * top[start] {
                    areas[near] = f32::MAX;
                    own.push(near);
                }
            }
            done += 1;
        }
        own.iter().for_each(|&cell| areas[cell] = own.len() as f32 * grid.cell.powi(2));
    }
    areas
}
