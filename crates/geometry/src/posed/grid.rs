//! A grid of square cells on the table's plane, and morphology on it.

use std::collections::HashMap;

use glam::{IVec2, Vec2};
use worldflow_core::Bits;

/// The side of a cell in metres, unless the table is so large that there would be more cells than `MOST_CELLS`.
const CELL: f32 = 0.01;
const MOST_CELLS: f32 = 160_000.0;

/// Cells are numbered row by row.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    pub low: Vec2,
    pub cell: f32,
    pub size: IVec2,
}

impl Grid {
    pub fn new(low: Vec2, high: Vec2) -> Self {
        Self::with_cell(low, high, CELL)
    }

    pub fn with_cell(low: Vec2, high: Vec2, cell: f32) -> Self {
        let cell = cell.max(((high - low).element_product() / MOST_CELLS).sqrt());
        Self { low, cell, size: ((high - low) / cell).as_ivec2() + 1 }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.size.element_product() as usize
    }

    #[inline]
    pub fn place(&self, cell: usize) -> IVec2 {
        IVec2::new(cell as i32 % self.size.x, cell as i32 / self.size.x)
    }

    #[inline]
    pub fn index(&self, place: IVec2) -> Option<usize> {
        let is_inside = (place.x as u32) < self.size.x as u32 && (place.y as u32) < self.size.y as u32;
        is_inside.then(|| (place.y * self.size.x + place.x) as usize)
    }

    #[inline]
    pub fn position(&self, cell: usize) -> Vec2 {
        self.low + (self.place(cell).as_vec2() + 0.5) * self.cell
    }

    #[inline]
    pub fn cell_at(&self, point: Vec2) -> Option<usize> {
        // The shift makes truncation round down.
        self.index(((point - self.low) / self.cell + 1.0).as_ivec2() - 1)
    }

    pub fn is_border(&self, cell: usize) -> bool {
        self.near(cell, 1).count() < 9
    }

    /// The square of cells within `reach` steps of `cell`, with itself.
    #[inline]
    pub fn near(&self, cell: usize, reach: i32) -> impl Iterator<Item = usize> + use<> {
        let (place, width) = (self.place(cell), self.size.x);
        let (low, high) = ((place - reach).max(IVec2::ZERO), (place + reach).min(self.size - 1));
        (low.y..high.y + 1).flat_map(move |y| (y * width + low.x) as usize..(y * width + high.x + 1) as usize)
    }

    /// The cells whose middles pass `test`, among those within `reach` metres of `point`.
    pub fn around(&self, point: Vec2, reach: f32, test: impl Fn(Vec2) -> bool) -> impl Iterator<Item = usize> {
        let place = |point: Vec2| ((point - self.low) / self.cell).as_ivec2().clamp(IVec2::ZERO, self.size - 1);
        let (low, high) = (place(point - reach), place(point + reach));
        let cells =
            (low.y..=high.y).flat_map(move |y| (low.x..=high.x).filter_map(move |x| self.index(IVec2::new(x, y))));
        cells.filter(move |&cell| test(self.position(cell)))
    }

    pub fn testing(&self, test: impl Fn(usize) -> bool) -> Bits {
        (0..self.len()).map(test).collect()
    }

    /// The metres from each cell to the nearest of `cells`, by a chamfer transform.
    pub fn distances(&self, cells: &Bits) -> Vec<f32> {
        let mut distances: Vec<f32> = (0..self.len()).map(|cell| if cells.get(cell) { 0.0 } else { 1e3 }).collect();
        let steps = [(-1, 0), (-1, -1), (0, -1), (1, -1)].map(IVec2::from).map(|step| (step, step.as_vec2().length()));
        let mut relax = |cell: usize, sign: i32| {
            let place = self.place(cell);
            for (step, length) in steps {
                let reached = self.index(place + step * sign).map_or(1e3, |from| distances[from] + length * self.cell);
                distances[cell] = distances[cell].min(reached);
            }
        };
        (0..self.len()).for_each(|cell| relax(cell, 1));
        (0..self.len()).rev().for_each(|cell| relax(cell, -1));
        distances
    }

    /// The `seeds`, and the cells that pass `test` and can be reached from them through such cells in `steps`.
    pub fn flood(&self, seeds: impl IntoIterator<Item = usize>, steps: usize, test: impl Fn(usize) -> bool) -> Bits {
        let (mut reached, mut front) = (Bits::zeros(self.len()), Vec::from_iter(seeds));
        front.iter().for_each(|&cell| reached.set(cell));
        for _ in 0..steps {
            let mut next = Vec::new();
            for place in front.into_iter().map(|cell| self.place(cell)) {
                for cell in
                    [IVec2::X, IVec2::Y, -IVec2::X, -IVec2::Y].into_iter().filter_map(|step| self.index(place + step))
                {
                    if !reached.get(cell) && test(cell) {
                        reached.set(cell);
                        next.push(cell);
                    }
                }
            }
            if next.is_empty() {
                break;
            }
            front = next;
        }
        reached
    }

    /// The connected components of `cells`, where those within `reach` steps of each other are joined.
    pub fn components(&self, cells: &Bits, reach: i32) -> Vec<Vec<usize>> {
        let (mut seen, mut components) = (Bits::zeros(self.len()), Vec::new());
        for start in cells.ones() {
            let (mut component, mut done) = (Vec::from_iter((!seen.get(start)).then_some(start)), 0);
            seen.set(start);
            while let Some(&cell) = component.get(done) {
                for next in self.near(cell, reach) {
                    if cells.get(next) && !seen.get(next) {
                        seen.set(next);
                        component.push(next);
                    }
                }
                done += 1;
            }
            components.extend((done > 0).then_some(component));
        }
        components
    }

    /// The outer boundary of the component that holds the first of `cells`, anticlockwise.
    pub fn contour(&self, cells: &Bits) -> Vec<Vec2> {
        let is_inside = |place: IVec2| self.index(place).is_some_and(|cell| cells.get(cell));
        let Some(start) = cells.ones().next().map(|cell| self.place(cell)) else { return vec![] };
        // From each corner between cells, the headings that have the inside on the left.
        let mut edges: HashMap<IVec2, Vec<IVec2>> = HashMap::new();
        for place in cells.ones().map(|cell| self.place(cell)) {
            let sides = [(IVec2::ZERO, IVec2::X), (IVec2::X, IVec2::Y), (IVec2::ONE, -IVec2::X), (IVec2::Y, -IVec2::Y)];
            for (corner, heading) in sides.into_iter().filter(|side| !is_inside(place - side.1.perp())) {
                edges.entry(place + corner).or_default().push(heading);
            }
        }
        let (mut corner, mut heading, mut contour) = (start, IVec2::X, Vec::new());
        while contour.is_empty() || corner != start {
            contour.push(self.low + corner.as_vec2() * self.cell);
            corner += heading;
            let turns = [-heading.perp(), heading, heading.perp()];
            heading = turns.into_iter().find(|turn| edges[&corner].contains(turn)).unwrap_or(heading);
        }
        contour
    }
}
