//! Where one more object of a category could be: hidden at a placement that no view shows, or in plain sight as a
//! thing that has no name.

use std::collections::BTreeMap;
use std::f32::consts::PI;

use glam::{IVec2, Vec2};
use serde::Serialize;
use worldflow_core::Bits;
use worldflow_reason::evidence::Category;

use super::layer::{LEVELS, Layer, Sight};
use super::objects::{Thing, Things};
use super::relief::Relief;
use super::shapes::Rectangle;
use super::sizes::SizeRange;
use super::tabletop::Tabletop;
use super::{FrameSet, MOST_FRAMES};

/// A view rules out a placement if this share of the category's smallest object would show there.
const SHOWN_SHARE: f32 = 0.2;
/// The shares of that object's height at which it is probed.
const PROBED_HEIGHTS: [f32; 3] = [0.35, 0.65, 0.95];
const OWN_FRINGE: f32 = 0.04;
/// The cells between placements.
const STRIDE: i32 = 2;
/// The share of a footprint that may overlap other things, by error.
const MOST_OVERLAP: f32 = 0.05;
/// The error to allow in the size of a thing, in metres.
const SIZE_ERROR: f32 = 0.015;
/// A level top is of no object whose largest footprint it exceeds by this factor.
const LARGEST_TOP: f32 = 1.5;
/// A level top of so many square metres is no thin part, such as a laptop's screen.
const WIDE_TOP: f32 = 0.02;
/// What is raised within this many metres of such a thing is part of it.
const FRINGE: f32 = 0.03;
/// Hidden space of fewer placements is the error of measurement: an object that hides leaves more around it.
const FEWEST_PLACEMENTS: f32 = 5.0;
/// An unnamed thing may be of a category if it has these shares of the smallest one's height, length and footprint.
const LEAST_HEIGHT: f32 = 0.85;
const LEAST_LENGTH: f32 = 0.8;
const LEAST_AREA: f32 = 0.4;
/// From this width, the mean height of a thing is known so much better than that of one point.
const WIDE: (f32, f32) = (0.1, 3.0);

/// Why a count is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// One could stand behind something.
    Occluded,
    /// No view has that part of the table in its picture.
    OutOfView,
    /// The views of that part have no depth there, or are too far off.
    MissingDepth,
    /// The table may go on where its edge has not been seen.
    UnseenEdge,
    /// A thing has the size of one, and no sure name.
    UnnamedThing,
    /// One is too flat or transparent for depth to show, and no close picture shows plain table there.
    InvisibleToDepth,
}

/// What all the categories are tested against.
pub(super) struct Survey {
    relief: Relief,
    /// The cells that some close picture shows as plain table.
    plain: Bits,
    /// For each cell and frame, the levels that it shows.
    shown: Vec<[u8; MOST_FRAMES]>,
    /// For each cell, the frames that show an object on it.
    taken: Vec<FrameSet>,
    /// The cells of things that have another name, and those of any thing that has a name, with a margin.
    other: Bits,
    explained: Bits,
    /// The cells that are not so near the table's edge as to be mixed with it.
    inner: Bits,
    /// For each cell, why no frame shows it.
    causes: Vec<Cause>,
    frames: FrameSet,
}

/// The open space of one category.
pub(super) struct OpenSpace {
    /// By the frames that rule them out: the middles of placements, and how many of them each region has.
    hidden: BTreeMap<FrameSet, (Vec<usize>, [usize; 4])>,
    /// Things that may be of the category, as their cells.
    pub unclear: Vec<(Cause, Vec<usize>)>,
}

impl Survey {
    pub fn new(table: &Tabletop, layers: &[Layer], relief: Relief, plain: Bits, things: &Things) -> Self {
        let grid = &table.grid;
        let under = |thing: &Thing, margin: f32| {
            let footprint = thing.footprint;
            grid.around(footprint.centre, footprint.size.length() / 2.0 + 2.0 * margin, move |point| {
                footprint.gap(point) <= margin
            })
        };
        let (mut taken, mut other, mut explained) =
            (vec![0; grid.len()], Bits::zeros(grid.len()), Bits::zeros(grid.len()));
        for one in &things.confirmed {
            under(&one.thing, grid.cell / 2.0).for_each(|cell| taken[cell] |= one.shown_by);
        }
        things
            .others
            .iter()
            .flat_map(|thing| under(thing, 0.0))
            .filter(|&cell| taken[cell] == 0)
            .for_each(|cell| other.set(cell));
        for thing in things.confirmed.iter().map(|one| &one.thing).chain(&things.others) {
            let own = under(thing, SIZE_ERROR).filter(|&cell| relief.top[cell] <= thing.height + 2.0 * SIZE_ERROR);
            let is_fringe = |cell: usize| relief.top[cell] > 0.0 && relief.top[cell] <= thing.height + 2.0 * SIZE_ERROR;
            explained |= &grid.flood(own, (OWN_FRINGE / grid.cell).round() as usize, is_fringe);
        }
        let cause = |cell: usize| {
            let is_seen_as = |sight| layers.iter().any(|layer| layer.depth.is_some() && layer.sights[cell] == sight);
            match [Sight::Occluded, Sight::NoDepth].map(is_seen_as) {
                _ if !table.is_bounded && !table.known.get(cell) => Cause::UnseenEdge,
                [_, true] => Cause::MissingDepth,
                [true, _] => Cause::Occluded,
                _ if layers.iter().any(|layer| layer.sights[cell] == Sight::NoDepth) => Cause::MissingDepth,
                _ => Cause::OutOfView,
            }
        };
        let shown = |cell: usize| std::array::from_fn(|frame| layers.get(frame).map_or(0, |layer| layer.shown[cell]));
        let inner = table.known.retained(|cell| grid.near(cell, 1).all(|near| table.known.get(near)));
        let (shown, causes) = ((0..grid.len()).map(shown).collect(), (0..grid.len()).map(cause).collect());
        Self {
            relief,
            plain,
            shown,
            taken,
            other,
            explained,
            inner,
            causes,
            frames: FrameSet::MAX >> (MOST_FRAMES - layers.len()),
        }
    }

    pub fn heights(&self) -> &[f32] {
        &self.relief.top
    }

    pub fn cause(&self, cell: usize) -> Cause {
        self.causes[cell]
    }

    /// `is_exact` says that the depth is a renderer's, which sees glass.
    pub fn open_space(
        &self,
        table: &Tabletop,
        things: &Things,
        category: Category,
        size: &SizeRange,
        is_exact: bool,
    ) -> OpenSpace {
        let Relief { top, summit, plateau, .. } = &self.relief;
        let is_too_large =
            |cell: usize| summit[cell] > size.most.z + SIZE_ERROR || plateau[cell] > LARGEST_TOP * size.most.x * size.most.y
            || plateau[cell] > WIDE_TOP && top[cell] > size.thickest + SIZE_ERROR;
        let foreign = table.possible.retained(|cell| self.other.get(cell) || is_too_large(cell));
        let is_fringe = |cell: usize| top[cell] > 0.0 && self.taken[cell] == 0;
        let foreign = table.grid.flood(foreign.ones(), (FRINGE / table.grid.cell).round() as usize, is_fringe);
        let mut unclear = self.unnamed(table, size, &foreign, size.may_be_transparent && !is_exact);
        let detected = things.confirmed.iter().map(|one| &one.thing).chain(&things.doubts);
        for Thing { footprint, .. } in detected.filter(|thing| thing.rivals.contains(&category)) {
            let cells =
                table.grid.around(footprint.centre, footprint.size.x, |point| footprint.gap(point) <= table.grid.cell);
            unclear.push((Cause::UnnamedThing, cells.collect()));
        }
        unclear.retain(|(_, cells)| !cells.is_empty());
        OpenSpace { hidden: self.placements(table, size, &foreign), unclear }
    }

    fn placements(
        &self,
        table: &Tabletop,
        size: &SizeRange,
        foreign: &Bits,
    ) -> BTreeMap<FrameSet, (Vec<usize>, [usize; 4])> {
        let (grid, mut hidden) = (&table.grid, BTreeMap::<_, (Vec<usize>, [usize; 4])>::new());
        let nearest = |height: f32| {
            (0..LEVELS.len())
                .min_by(|&one, &other| (LEVELS[one] - height).abs().total_cmp(&(LEVELS[other] - height).abs()))
        };
        let levels = PROBED_HEIGHTS.map(|share| 1_u8 << nearest(share * size.least.z).unwrap_or(0));
        let (probes, mut cells) = (probes(size.least.truncate() / grid.cell), Vec::new());
        for middle in
            table.possible.ones().filter(|&cell| grid.place(cell) % STRIDE == IVec2::ZERO && !foreign.get(cell))
        {
            let place = grid.place(middle);
            let mut sets: Vec<FrameSet> = Vec::new();
            for probe in &probes {
                cells.clear();
                cells.extend(
                    probe.iter().map_while(|&step| grid.index(place + step).filter(|&cell| table.possible.get(cell))),
                );
                if cells.len() == probe.len() {
                    sets.extend(self.ruled_out_by(&cells, levels, foreign).filter(|set| !sets.contains(set)));
                }
            }
            for set in sets.into_iter().filter(|&set| set & self.frames != self.frames) {
                let (middles, regions) = hidden.entry(set).or_default();
                middles.push(middle);
                regions[table.region(grid.position(middle)) as usize] += 1;
            }
        }
        hidden
    }

    /// The frames that would show an object with these cells and levels, or that show another there. `None` if a thing
    /// that it cannot be is in the way.
    #[inline]
    fn ruled_out_by(&self, cells: &[usize], levels: [u8; 3], foreign: &Bits) -> Option<FrameSet> {
        let (mut counts, mut blocked, mut taken, mut showing) = ([0_u8; MOST_FRAMES], 0, 0, 0);
        for &cell in cells {
            for (count, shown) in counts.iter_mut().zip(self.shown[cell]) {
                *count += u8::from(shown & levels[0] != 0)
                    + u8::from(shown & levels[1] != 0)
                    + u8::from(shown & levels[2] != 0);
            }
            blocked += usize::from(foreign.get(cell) && self.taken[cell] == 0);
            (taken, showing) = (taken + usize::from(self.taken[cell] != 0), showing | self.taken[cell]);
        }
        let (most, needed) =
            ((MOST_OVERLAP * cells.len() as f32) as usize, (SHOWN_SHARE * 3.0 * cells.len() as f32).ceil() as u8);
        let seeing = (0..).zip(counts).fold(0, |set, (frame, count)| set | FrameSet::from(count >= needed) << frame);
        (blocked <= most).then_some(seeing | if blocked + taken > most { showing } else { 0 })
    }

    /// Things without a name that are large enough. Where depth would not show one, so is all that is not plain table.
    fn unnamed(
        &self,
        table: &Tabletop,
        size: &SizeRange,
        foreign: &Bits,
        is_transparent: bool,
    ) -> Vec<(Cause, Vec<usize>)> {
        let (Relief { top, mean, precision, .. }, grid) = (&self.relief, &table.grid);
        let (least, is_wide) = (size.lowest(), size.least.y >= WIDE.0);
        let is_raised = |cell: usize| if is_wide && top[cell] == 0.0 { mean[cell] } else { top[cell] } >= least / 2.0;
        let is_unproven = |cell: usize| {
            let precision = precision[cell] / if is_wide { WIDE.1 } else { 1.0 };
            precision.is_finite()
                && (is_transparent || precision > least * 0.7)
                && self.inner.get(cell)
                && !self.plain.get(cell)
        };
        let is_free = |cell: usize| !foreign.get(cell) && !self.explained.get(cell);
        let cells = table.possible.retained(|cell| (is_raised(cell) || is_unproven(cell)) && is_free(cell));
        let suspect = |cells: Vec<usize>| {
            let area = cells.len() as f32 * grid.cell.powi(2);
            (area >= LEAST_AREA * size.least.x * size.least.y).then_some(())?;
            let extent = Rectangle::around(cells.iter().map(|&cell| grid.position(cell)).collect()).size;
            extent.cmpge(LEAST_LENGTH * size.least.truncate() - grid.cell / 2.0).all().then_some(())?;
            let most = |test: &dyn Fn(usize) -> bool, share: usize| {
                share * cells.iter().filter(|&&cell| test(cell)).count() >= cells.len()
            };
            let is_tall = most(&|cell| top[cell].max(mean[cell]) >= LEAST_HEIGHT * least, if is_wide { 3 } else { 8 });
            let cause =
                if is_tall { Cause::UnnamedThing } else { most(&is_unproven, 3).then_some(Cause::InvisibleToDepth)? };
            Some((cause, cells))
        };
        grid.components(&cells, 1).into_iter().filter_map(suspect).collect()
    }
}

/// For each orientation, steps from the middle of a footprint of this many cells to points that cover it evenly.
fn probes(footprint: Vec2) -> Vec<Vec<IVec2>> {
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

impl OpenSpace {
    /// The middles of the placements that none of `frames` rules out.
    pub fn hidden(&self, frames: FrameSet) -> impl Iterator<Item = usize> {
        let is_open = self.hidden_by_region(frames) != [0; 4];
        self.hidden.iter().filter(move |(set, _)| is_open && *set & frames == 0).flat_map(|(_, own)| own.0.iter().copied())
    }

    /// How many of those each region has.
    pub fn hidden_by_region(&self, frames: FrameSet) -> [usize; 4] {
        let open = self.hidden.iter().filter(|(set, _)| *set & frames == 0);
        let sums = open.fold([0; 4], |sums, (_, own)| std::array::from_fn(|region| sums[region] + own.1[region]));
        if sums.iter().sum::<usize>() as f32 >= FEWEST_PLACEMENTS { sums } else { [0; 4] }
    }
}
