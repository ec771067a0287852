//! The plane and occlusion heads: where the table lies in a view, and which of its grid cells are hidden.
//!
//! A small U-net joins the picture's own edges with the detector's middle layer. Each of its cells says where its ray
//! meets the table, and a homography is fitted to that. The features are then read off at the table's grid cells.

use burn::tensor::Tensor;
use glam::Vec2;
use image::RgbImage;
use worldflow_core::Seed;
use worldflow_geometry::plane::{COLUMNS, GRID_CELLS, ROWS, TABLE};
use worldflow_geometry::{Homography, Match, plane};
use worldflow_nn::backbone::layers::{Linear, Mlp};
use worldflow_nn::backbone::tower::Block;
use worldflow_nn::detector::Proposals;
use worldflow_nn::kernels::Grid;
use worldflow_nn::tensors::{floats, values};
use worldflow_nn::weights::Scope;

use super::Shape;
use super::layers::{Convolutions, bounded, coarsen, level, maybe_dropout, normalise, refine};

/// The spread of a cell whose head says zero, in halves of the table.
const USUAL_SPREAD: f32 = 0.1;

/// The numbers that tell a grid cell where it is, and how the camera sees it.
const CELL_FEATURES: usize = 11;

pub(crate) struct PlaneHead {
    /// To cells of 4, 8 and 16 pixels.
    down: [(Linear, Convolutions); 3],
    detector: Linear,
    place: Linear,
    /// Attention, by which each patch learns where the table's edges and the wall are.
    context: [Block; 2],
    /// Back to cells of 8 and 4 pixels.
    up: [(Linear, Convolutions); 2],
    rays: Mlp,
    to_cells: [Linear; 3],
    on_cells: Convolutions,
    hidden: Mlp,
}

/// The features of one view, on cells of 8 pixels and of 4.
pub(crate) struct Maps([(Tensor<2>, Grid); 2]);

/// What each cell of 8 pixels says of its ray.
pub(crate) struct Rays {
    pub grid: Grid,
    /// `[cells, 2]`: where it meets the table's plane, from -1 to 1 across the table.
    pub points: Tensor<2>,
    /// `[cells, 2]`: the logarithm of the error to expect in each.
    pub log_spreads: Tensor<2>,
    /// `[cells, 1]`: the logit that this is on the table or close to it.
    pub near: Tensor<2>,
}

impl PlaneHead {
    pub(super) fn new(scope: &Scope, width: usize, shape: Shape) -> Self {
        let stage = |name, inputs, outputs, width, layers| {
            let scope = scope.at(name);
            (Linear::new(&scope.at("join"), inputs, outputs), Convolutions::new(&scope, width, layers))
        };
        let (fine, middle, coarse) = (width, 2 * width, 4 * width);
        let to_cells = |(part, inputs)| Linear::new(&scope.at("to_sites").at(part), inputs, width);
        Self {
            down: [
                stage("down.0", 4 * 4 * 3, fine, fine, 1),
                stage("down.1", 4 * fine, middle, middle, 1),
                stage("down.2", 4 * middle, coarse, coarse, 1),
            ],
            detector: Linear::new(&scope.at("detector"), shape.detector.width, coarse),
            place: Linear::new(&scope.at("place"), 2, coarse),
            context: [0, 1].map(|layer| Block::learned(&scope.at("context").at(layer), coarse, 4)),
            up: [stage("up.0", coarse, 4 * middle, middle, 1), stage("up.1", middle, 4 * fine, fine, 1)],
            rays: Mlp::new(&scope.at("rays"), middle, middle, 5),
            to_cells: [(0, middle), (1, fine), (2, CELL_FEATURES)].map(to_cells),
            on_cells: Convolutions::new(&scope.at("on_sites"), width, 3),
            hidden: Mlp::new(&scope.at("hidden"), width, middle, shape.categories + 1),
        }
    }

    pub fn maps(&self, picture: &RgbImage, proposals: &Proposals, noise: Option<Seed>) -> Maps {
        let device = proposals.tokens.device();
        let grid = Grid { rows: picture.height() as usize, columns: picture.width() as usize };
        let pixels = floats(picture.iter().map(|&value| level(value.into())).collect(), [grid.cells(), 3], &device);
        let descend = |stage: usize, (x, grid), side| {
            let (x, grid) = coarsen(&self.down[stage].0, x, grid, side);
            (self.down[stage].1.forward(x, grid), grid)
        };
        let fine = descend(0, (pixels, grid), 4);
        let middle = descend(1, fine.clone(), 2);

        let (x, grid) = coarsen(&self.down[2].0, middle.0.clone(), middle.1, 2);
        let places = cell_middles(grid).flat_map(|point| (point * 4.0 - 2.0).to_array()).collect();
        let x = x
            + self.detector.forward(maybe_dropout(proposals.middle.clone().flatten(0, 1), 0.15, noise))
            + self.place.forward(floats(places, [grid.cells(), 2], &device));
        let x = self.context.iter().fold(self.down[2].1.forward(x, grid), |x, block| block.forward(x, None));

        let ascend = |stage: usize, (x, from): (Tensor<2>, Grid), (skipped, grid): (Tensor<2>, Grid)| {
            (self.up[stage].1.forward(refine(&self.up[stage].0, x, from) + skipped, grid), grid)
        };
        let middle = ascend(0, (x, grid), middle);
        Maps([middle.clone(), ascend(1, middle, fine)])
    }

    pub fn rays(&self, Maps([(x, grid), _]): &Maps) -> Rays {
        let all = self.rays.forward(normalise(x.clone()));
        let log_spreads = bounded(all.clone().narrow(1, 2, 2)) + USUAL_SPREAD.ln();
        Rays { grid: *grid, points: all.clone().narrow(1, 0, 2), log_spreads, near: all.narrow(1, 4, 1) }
    }

    pub(super) fn matches(&self, maps: &Maps) -> Vec<Match> {
        let Rays { grid, points, log_spreads, near } = self.rays(maps);
        let cells = values(&Tensor::cat(vec![points, log_spreads.exp(), near], 1));
        let one = |(image, &[x, y, across, along, near]): (Vec2, &[f32; 5])| {
            let [table, spread] = [Vec2::new(x, y), Vec2::new(across, along)].map(|shares| shares * TABLE / 2.0);
            (near > 0.0).then(|| Match { image, table, spread, weight: (near / 2.0).tanh() })
        };
        cell_middles(grid).zip(cells.as_chunks().0).filter_map(one).collect()
    }

    /// `[grid cells, categories + 1]`: the logits that each category could hide in a grid cell, and that an occluder is on it.
    pub fn hidden(&self, Maps(maps): &Maps, homography: &Homography) -> Tensor<2> {
        let in_image = |cell| homography.in_image(plane::position(cell)).unwrap_or(Vec2::NEG_ONE);
        let points: Vec<Vec2> = (0..GRID_CELLS).map(in_image).collect();
        let facts = points.iter().enumerate().flat_map(|(cell, point)| {
            let (position, inset) = (plane::position(cell), (0.5 - (point - 0.5).abs()) * 10.0);
            let [a, b, c, d] = homography.slopes(position).to_cols_array();
            let (share, edge) = (position / TABLE * 2.0, (TABLE / 2.0 - position.abs()).min(Vec2::splat(0.15)) * 20.0);
            let facts = [share.x, share.y, edge.x, edge.y, inset.x, inset.y, inset.min_element().signum(), a, b, c, d];
            facts.map(|fact| if fact.is_nan() { 0.0 } else { fact.clamp(-3.0, 3.0) })
        });
        let facts = self.to_cells[2].forward(floats(facts.collect(), [GRID_CELLS, CELL_FEATURES], &maps[0].0.device()));
        let read = |((x, grid), layer): (&(Tensor<2>, Grid), &Linear)| {
            grid.sample(layer.forward(normalise(x.clone())), &points)
        };
        let x = maps.iter().zip(&self.to_cells).map(read).fold(facts, Tensor::add);
        self.hidden.forward(normalise(self.on_cells.forward(x, Grid { rows: ROWS, columns: COLUMNS })))
    }
}

/// The middle of each cell, as shares of the picture.
pub(crate) fn cell_middles(grid: Grid) -> impl Iterator<Item = Vec2> {
    let size = Vec2::new(grid.columns as f32, grid.rows as f32);
    let corner = move |cell: usize| Vec2::new((cell % grid.columns) as f32, (cell / grid.columns) as f32);
    (0..grid.cells()).map(move |cell| (corner(cell) + 0.5) / size)
}
