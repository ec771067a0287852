//! The height map of what stands on the table, from all the views, and where their pictures show it plain.

use glam::{Vec2, Vec3};
use image::RgbImage;
use worldflow_core::Bits;

use super::grid::Grid;
use super::layer::{LEVELS, Layer, Sight};
use super::tabletop::Tabletop;
use super::{Frame, median};

/// What is higher than this may be a shelf with room beneath.
const HIGHEST: f32 = 0.4;
/// A point this far above a level that is seen to be empty overhangs the cell, and does not stand on it.
const OVERHANG: f32 = 0.03;
/// A surface goes on from cell to cell while it falls by no more than this.
const SLOPE: f32 = 0.025;
/// The most that a level top rises within three cells.
const LEVEL: f32 = 0.015;
/// A picture must have this many pixels across a cell to show a flat thing on it.
const FEWEST_PIXELS: f32 = 2.0;
/// The most by which plain table differs from the table's usual colour in hue and in brightness, and from the next
/// cell's, as logarithms.
const PLAIN: [f32; 3] = [0.15, 0.35, 0.12];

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
    /// The width of the level top that it is part of.
    pub plateau: Vec<f32>,
    /// Whether some picture shows it closely, with the table's own colour and no mark.
    pub plain: Bits,
}

impl Relief {
    pub fn new(table: &Tabletop, frames: &[Frame], layers: &[Layer]) -> Self {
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
        let mut plain = Bits::zeros(grid.len());
        for (frame, layer) in frames.iter().zip(layers) {
            frame.picture.iter().for_each(|picture| plain |= &plain_cells(picture, layer, table));
        }
        Self { summit: summits(&top, grid), plateau: plateaus(&top, grid), top, mean, precision, plain }
    }
}

fn highest(heights: &[f32], cells: impl Iterator<Item = usize>) -> f32 {
    cells.map(|cell| heights[cell]).fold(0.0, f32::max)
}

/// A watershed from the highest cell down. A cell right beside a higher one is on its side, however steep that is.
fn summits(top: &[f32], grid: &Grid) -> Vec<f32> {
    let mut order: Vec<usize> = (0..top.len()).filter(|&cell| top[cell] > 0.0).collect();
    order.sort_by(|&one, &other| top[other].total_cmp(&top[one]));
    let mut summits = top.to_vec();
    for &cell in &order {
        summits[cell] =
            highest(&summits, grid.near(cell, 1).filter(|&near| (0.0..=SLOPE).contains(&(top[near] - top[cell]))));
    }
    (0..top.len()).map(|cell| if top[cell] > 0.0 { highest(&summits, grid.near(cell, 1)) } else { 0.0 }).collect()
}

fn plateaus(top: &[f32], grid: &Grid) -> Vec<f32> {
    let is_level = |cell: usize| {
        let peak = highest(top, grid.near(cell, 1));
        grid.near(cell, 1).all(|near| top[near] > 0.0 && peak - top[near] <= LEVEL)
    };
    let radii = grid.distances(&grid.testing(|cell| top[cell] == 0.0 || !is_level(cell)));
    let mut widths = vec![0.0_f32; top.len()];
    // The largest discs cover the others.
    let is_ridge =
        |cell: usize| radii[cell] > 0.0 && highest(&radii, grid.near(cell, 1)) < radii[cell] + grid.cell / 2.0;
    for cell in (0..top.len()).filter(|&cell| is_ridge(cell)) {
        let (centre, radius) = (grid.position(cell), radii[cell].min(0.3));
        let reach = 1.42 * radius + 2.0 * grid.cell;
        for near in grid.around(centre, reach, |point| point.distance(centre) <= reach) {
            if top[near] > 0.0 && top[near] <= top[cell] + 2.0 * LEVEL {
                widths[near] = widths[near].max(2.0 * radius);
            }
        }
    }
    widths
}

fn plain_cells(picture: &RgbImage, layer: &Layer, table: &Tabletop) -> Bits {
    let (grid, size) = (&table.grid, Vec2::new(picture.width() as f32, picture.height() as f32));
    let pixel =
        |point: Vec2| Some(layer.projection.framed(layer.to_camera.transform_point3(point.extend(0.0)).into())? * size);
    let colour = |cell: usize| {
        let point = (layer.sights[cell] == Sight::Surface && table.possible.get(cell)).then(|| grid.position(cell))?;
        let (own, beside) = (pixel(point)?, [pixel(point + Vec2::X * grid.cell)?, pixel(point + Vec2::Y * grid.cell)?]);
        let channels = picture.get_pixel_checked(own.x as u32, own.y as u32)?.0.map(|level| f32::from(level) + 20.0);
        beside.iter().all(|other| other.distance(own) >= FEWEST_PIXELS).then(|| Vec3::from(channels).ln())
    };
    let colours: Vec<Option<Vec3>> = (0..grid.len()).map(colour).collect();
    let usual =
        Vec3::from([0, 1, 2].map(|channel| median(colours.iter().flatten().map(|one| one[channel])).unwrap_or(0.0)));
    grid.testing(|cell| {
        let Some(own) = colours[cell] else { return false };
        let brightness = (own - usual).element_sum() / 3.0;
        let is_smooth =
            || grid.near(cell, 1).filter_map(|near| colours[near]).all(|near| near.abs_diff_eq(own, PLAIN[2]));
        (own - usual - brightness).length() <= PLAIN[0] && brightness.abs() <= PLAIN[1] && is_smooth()
    })
}
