//! Corrects small errors in the poses. Each view has been fitted to the plane, which leaves a shift along it: the one
//! that puts the least of its things where others see bare table.

use glam::{Affine3A, IVec2, Vec2};
use worldflow_core::Bits;

use super::grid::Grid;
use super::layer::{Layer, Sight};

/// The largest shift that is tried, in cells.
const FARTHEST: i32 = 8;
/// The heights of the points that are compared. Higher ones often overhang bare table.
const COMPARED: std::ops::Range<f32> = 0.015..0.1;
const MOST_POINTS: usize = 500;
/// What a cell on which both views see a thing makes up for.
const MATCH: f32 = 0.5;
/// A shift must remove this share of the conflicts, and so many of them.
const LEAST_GAIN: (f32, usize) = (0.3, 12);

/// What some views show, in one frame.
struct Outline {
    things: Bits,
    bare: Bits,
    beyond: Bits,
}

impl Outline {
    fn of(layer: &Layer, grid: &Grid) -> Self {
        let [bare, beyond] =
            [Sight::Surface, Sight::Beyond].map(|sight| Bits::testing(&layer.sights, |own| own == sight));
        let (mut things, near) = (Bits::zeros(grid.len()), grid.flood(bare.ones(), 15, |cell| !beyond.get(cell)));
        let raised =
            layer.points(1).filter(|(point, tolerance)| point.z > 1.5 * tolerance && COMPARED.contains(&point.z));
        raised
            .filter_map(|one| grid.cell_at(one.0.truncate()))
            .filter(|&cell| near.get(cell))
            .for_each(|cell| things.set(cell));
        Self { bare: bare.retained(|cell| !things.get(cell)), things, beyond }
    }

    /// Samples of its things, and of the surface along its edges.
    fn marks(&self, grid: &Grid) -> [Vec<IVec2>; 2] {
        let edges = self.bare.retained(|cell| grid.near(cell, 1).any(|near| self.beyond.get(near)));
        [&self.things, &edges].map(|cells| {
            cells.ones().step_by(cells.count_ones() / MOST_POINTS + 1).map(|cell| grid.place(cell)).collect()
        })
    }

    /// How many of another's marks conflict with it after `shift`, and how many match.
    fn compare(&self, [things, edges]: &[Vec<IVec2>; 2], shift: IVec2, grid: &Grid) -> [usize; 2] {
        let count = |marks: &[IVec2], cells: &Bits| {
            marks.iter().filter(|&&mark| grid.index(mark + shift).is_some_and(|cell| cells.get(cell))).count()
        };
        [count(things, &self.bare) + count(edges, &self.beyond), count(things, &self.things)]
    }
}

pub(super) fn align(layers: &mut [Layer], grid: &Grid) {
    let mut order: Vec<&mut Layer> = layers.iter_mut().filter(|layer| layer.depth.is_some()).collect();
    order.sort_by_cached_key(|layer| layer.sights.iter().filter(|&&sight| sight != Sight::Surface).count());
    let Some((first, rest)) = order.split_first_mut() else { return };
    let mut common = Outline::of(first, grid);
    for layer in rest {
        let mut own = Outline::of(layer, grid);
        let shift = best_shift(&common, &own, grid);
        if shift != Vec2::ZERO {
            layer.place(Affine3A::from_translation(shift.extend(0.0)) * layer.to_table, grid);
            own = Outline::of(layer, grid);
        }
        common.things |= &own.things;
        common.bare |= &own.bare;
        common.beyond |= &own.beyond.retained(|cell| !common.bare.get(cell));
        common.bare = common.bare.retained(|cell| !common.things.get(cell));
    }
}

fn best_shift(fixed: &Outline, moved: &Outline, grid: &Grid) -> Vec2 {
    let marks = [fixed.marks(grid), moved.marks(grid)];
    let compare = |shift: IVec2| {
        let ([conflicts, matches], more) =
            (fixed.compare(&marks[1], shift, grid), moved.compare(&marks[0], -shift, grid));
        (conflicts + more[0], matches + more[1])
    };
    let cost = |shift: IVec2| {
        let (conflicts, matches) = compare(shift);
        conflicts as f32 - MATCH * matches as f32 + shift.length_squared() as f32 / 2.0
    };
    let search = |middle: IVec2, reach: i32, step: usize| {
        let steps = || (-reach..=reach).step_by(step);
        let shifts =
            steps().flat_map(|y| steps().map(move |x| middle + IVec2::new(x, y))).map(|shift| (shift, cost(shift)));
        shifts.min_by(|one, other| one.1.total_cmp(&other.1)).map_or(middle, |best| best.0)
    };
    let best = search(search(IVec2::ZERO, FARTHEST, 2), 1, 1);
    let (before, after) = (compare(IVec2::ZERO).0, compare(best).0);
    let is_worthwhile = before >= after + LEAST_GAIN.1.max((LEAST_GAIN.0 * before as f32) as usize);
    if is_worthwhile { best.as_vec2() * grid.cell } else { Vec2::ZERO }
}
