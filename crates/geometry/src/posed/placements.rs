//! The placements at which a category's smallest object could stand unseen, by the frames that rule each out.

use std::collections::BTreeMap;
use std::f32::consts::PI;

use glam::{IVec2, Vec2};
use worldflow_core::Bits;

use super::grid::Grid;
use super::layer::LEVELS;
use super::sizes::SizeRange;
use super::tabletop::Tabletop;
use super::{FrameSet, MOST_FRAMES};

/// A view rules out a placement if it sees through this share of the space that the object would fill.
const SHOWN_SHARE: f32 = 0.16;
/// The shares of the object's height at which it is probed.
const PROBED_HEIGHTS: [f32; 3] = [0.35, 0.65, 0.95];
/// The cells between placements.
const STRIDE: i32 = 2;
/// The share of a footprint that may overlap other things, by error.
const MOST_OVERLAP: f32 = 0.05;
/// A patch of fewer placements is taken for the error of measurement. An object that hides leaves more around it.
const FEWEST_PLACEMENTS: usize = 5;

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
}

/// How many probes of a cell, or of a footprint, are of each kind.
#[derive(Clone, Copy, Default)]
struct Probes {
    shown: [u8; MOST_FRAMES],
    on_table: u8,
    /// By something that the object cannot be, and by an object that is confirmed.
    blocked: u8,
    taken: u8,
}

impl std::ops::AddAssign<&Self> for Probes {
    #[inline]
    fn add_assign(&mut self, more: &Self) {
        self.shown = std::array::from_fn(|frame| self.shown[frame] + more.shown[frame]);
        self.on_table += more.on_table;
        self.blocked += more.blocked;
        self.taken += more.taken;
    }
}

impl Placements {
    /// `foreign` has the cells of things that the object cannot be.
    pub fn new(table: &Tabletop, visibility: &Visibility, size: &SizeRange, foreign: &Bits) -> Self {
        let (grid, mut by_frames) = (table.grid, BTreeMap::<_, (Vec<usize>, [usize; 4])>::new());
        let cells = visibility.probes(table, size, foreign);
        let footprints = footprints(size.least.truncate() / grid.cell);
        let mut sets: Vec<FrameSet> = Vec::new();
        for middle in table.possible.ones() {
            let place = grid.place(middle);
            if place % STRIDE != IVec2::ZERO || foreign.get(middle) {
                continue;
            }
            sets.clear();
            for steps in &footprints {
                let (under, mut sum) = (steps.iter().filter_map(|&step| grid.index(place + step)), Probes::default());
                under.clone().for_each(|cell| sum += &cells[cell]);
                let most = (MOST_OVERLAP * steps.len() as f32) as u8;
                if usize::from(sum.on_table) < steps.len() || sum.blocked > most {
                    continue;
                }
                let too_few = (SHOWN_SHARE * (PROBED_HEIGHTS.len() * steps.len()) as f32) as u8;
                let counts = sum.shown[..visibility.frames.count_ones() as usize].iter().rev();
                let mut set = counts.fold(0, |set, &count| set << 1 | FrameSet::from(count > too_few));
                if sum.blocked + sum.taken > most {
                    set = under.fold(set, |set, cell| set | visibility.taken[cell]);
                }
                sets.extend((set != visibility.frames && !sets.contains(&set)).then_some(set));
            }
            for &set in &sets {
                let (middles, regions) = by_frames.entry(set).or_default();
                middles.push(middle);
                regions[table.region(grid.position(middle)) as usize] += 1;
            }
        }
        Self { by_frames, grid }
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
            places()
                .filter(|other| other.chebyshev_distance(own) <= 2 * STRIDE as u32)
                .nth(FEWEST_PLACEMENTS - 1)
                .is_some()
        };
        if sums.iter().sum::<usize>() > 20 * FEWEST_PLACEMENTS || places().any(is_in_patch) { sums } else { [0; 4] }
    }

    fn left(&self, frames: FrameSet) -> impl Iterator<Item = &(Vec<usize>, [usize; 4])> {
        self.by_frames.iter().filter(move |(set, _)| *set & frames == 0).map(|(_, own)| own)
    }
}

impl Visibility {
    fn probes(&self, table: &Tabletop, size: &SizeRange, foreign: &Bits) -> Vec<Probes> {
        let nearest = |height: f32| {
            (0..LEVELS.len())
                .min_by(|&one, &other| (LEVELS[one] - height).abs().total_cmp(&(LEVELS[other] - height).abs()))
        };
        let [low, middle, high] = PROBED_HEIGHTS.map(|share| 1_u8 << nearest(share * size.least.z).unwrap_or(0));
        let mut probes = vec![Probes::default(); table.grid.len()];
        for cell in table.possible.ones() {
            let (levels, is_taken) = (&self.levels[cell], self.taken[cell] != 0);
            let mut shown = [0; MOST_FRAMES];
            for (count, own) in shown.iter_mut().zip(levels) {
                *count = u8::from(own & low != 0) + u8::from(own & middle != 0) + u8::from(own & high != 0);
            }
            probes[cell] =
                Probes { shown, on_table: 1, blocked: (foreign.get(cell) && !is_taken).into(), taken: is_taken.into() };
        }
        probes
    }
}

/// For each orientation, steps from the middle of a footprint of this many cells to points that cover it evenly.
fn footprints(footprint: Vec2) -> Vec<Vec<IVec2>> {
    let [columns, rows] = footprint.to_array().map(|cells| (cells / 1.5).round().clamp(1.0, 7.0) as i32);
    let counts = IVec2::new(columns, rows.min(28 / columns));
    let shares = (0..counts.element_product()).map(|point| IVec2::new(point % counts.x, point / counts.x));
    let shares = shares.map(|point| (2 * point + 1 - counts).as_vec2() / (counts - 1).max(IVec2::ONE).as_vec2());
    let points: Vec<Vec2> = shares
        .filter(|share| share.length() < 1.3)
        .map(|share| share * (footprint - 1.0).max(Vec2::ZERO) / 2.0)
        .collect();
    let turns = if footprint.x < 1.15 * footprint.y { 1 } else { 4 };
    let turned = |turn: i32| {
        let way = Vec2::from_angle(turn as f32 * PI / turns as f32);
        points.iter().map(|&point| way.rotate(point).round().as_ivec2()).collect()
    };
    (0..turns).map(turned).collect()
}
