//! The placements at which a category's smallest object could stand unseen, by the frames that rule each out.

use std::collections::BTreeMap;

use glam::IVec2;
use worldflow_core::Bits;

use super::grid::Grid;
use super::smallest::{SmallestObject, Turned};
use super::tabletop::Tabletop;
use super::{FrameSet, MOST_FRAMES};

/// The cells between placements.
const STRIDE: i32 = 2;

/// What the frames show of each cell.
pub(super) struct Visibility {
    /// For each frame, the levels that it shows.
    pub levels: Vec<[u8; MOST_FRAMES]>,
    /// The frames that show an object on it.
    pub taken: Vec<FrameSet>,
    pub frames: FrameSet,
}

pub(super) struct Placements {
    /// Their middles, and how many of them each region has.
    by_frames: BTreeMap<FrameSet, (Vec<usize>, [usize; 4])>,
    grid: Grid,
    /// In a patch that counts.
    fewest: usize,
}

impl Placements {
    /// `foreign` has the cells of things that the object cannot be.
    pub fn new(table: &Tabletop, visibility: &Visibility, object: &SmallestObject, foreign: &Bits) -> Self {
        let (grid, mut by_frames) = (table.grid, BTreeMap::<_, (Vec<usize>, [usize; 4])>::new());
        let (orientations, mut sets) = (object.turned(table.right, grid.cell), Vec::<FrameSet>::new());
        let too_few = (object.tolerance.shown * object.points.len() as f32) as u8;
        for middle in table.possible.ones() {
            let place = grid.place(middle);
            if place % STRIDE != IVec2::ZERO || foreign.get(middle) {
                continue;
            }
            sets.clear();
            for Turned { footprint, points } in &orientations {
                let under = || footprint.iter().filter_map(|&step| grid.index(place + step));
                let [mut on_table, mut blocked, mut taken] = [0; 3];
                for cell in under() {
                    on_table += usize::from(table.possible.get(cell));
                    taken += usize::from(visibility.taken[cell] != 0);
                    blocked += usize::from(foreign.get(cell) && visibility.taken[cell] == 0);
                }
                let most = (object.tolerance.overlap * footprint.len() as f32) as usize;
                if on_table < footprint.len() || blocked > most {
                    continue;
                }
                let mut shown = [0_u8; MOST_FRAMES];
                for (cell, level) in points.iter().filter_map(|&(step, level)| Some((grid.index(place + step)?, level)))
                {
                    for (count, own) in shown.iter_mut().zip(visibility.levels[cell]) {
                        *count += u8::from(own & level != 0);
                    }
                }
                let counts = shown[..visibility.frames.count_ones() as usize].iter().rev();
                let mut set = counts.fold(0, |set, &count| set << 1 | FrameSet::from(count > too_few));
                if blocked + taken > most {
                    set = under().fold(set, |set, cell| set | visibility.taken[cell]);
                }
                sets.extend((set != visibility.frames && !sets.contains(&set)).then_some(set));
            }
            for &set in &sets {
                let (middles, regions) = by_frames.entry(set).or_default();
                middles.push(middle);
                regions[table.region(grid.position(middle)) as usize] += 1;
            }
        }
        Self { by_frames, grid, fewest: object.tolerance.fewest_placements }
    }

    /// The middles of those that none of `frames` rules out.
    pub fn hidden(&self, frames: FrameSet) -> impl Iterator<Item = usize> {
        let is_open = self.hidden_by_region(frames) != [0; 4];
        self.left(frames).filter(move |_| is_open).flat_map(|own| own.0.iter().copied())
    }

    /// How many of those each region has.
    pub fn hidden_by_region(&self, frames: FrameSet) -> [usize; 4] {
        let sums =
            self.left(frames).fold([0; 4], |sums, own| std::array::from_fn(|region| sums[region] + own.1[region]));
        let places = || self.left(frames).flat_map(|own| &own.0).map(|&cell| self.grid.place(cell));
        let is_in_patch = |own: IVec2| {
            places().filter(|other| other.chebyshev_distance(own) <= 2 * STRIDE as u32).nth(self.fewest - 1).is_some()
        };
        if sums.iter().sum::<usize>() > 20 * self.fewest || places().any(is_in_patch) { sums } else { [0; 4] }
    }

    fn left(&self, frames: FrameSet) -> impl Iterator<Item = &(Vec<usize>, [usize; 4])> {
        self.by_frames.iter().filter(move |(set, _)| *set & frames == 0).map(|(_, own)| own)
    }
}
