//! Where one more object of a category could be: hidden at a placement that no view shows, or in plain sight as a
//! thing that has no name.

use serde::Serialize;
use worldflow_core::Bits;
use worldflow_reason::evidence::Category;

use super::layer::{Layer, Sight};
use super::objects::{Thing, Things};
use super::placements::{Placements, Visibility};
use super::relief::Relief;
use super::shapes::Rectangle;
use super::sizes::SizeRange;
use super::tabletop::Tabletop;
use super::{FrameSet, MOST_FRAMES};

/// The error to allow in the size of a thing, in metres.
const SIZE_ERROR: f32 = 0.015;
/// A level top is of no object whose largest footprint it exceeds by this factor.
const LARGEST_TOP: f32 = 1.5;
/// A level top of so many square metres is no thin part, such as a laptop's screen.
const WIDE_TOP: f32 = 0.02;
/// What is raised within this many metres of such a thing is part of it.
const FRINGE: f32 = 0.03;
/// The same for a thing that has a name, of which its boxes may leave a part out.
const OWN_FRINGE: f32 = 0.04;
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
    visibility: Visibility,
    /// The cells of things that have another name, and those of any thing that has a name, with a margin.
    other: Bits,
    explained: Bits,
    /// The cells that are not so near the table's edge as to be mixed with it.
    inner: Bits,
    /// For each cell, why no frame shows it.
    causes: Vec<Cause>,
}

/// The open space of one category.
pub(super) struct OpenSpace {
    pub placements: Placements,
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
        let (levels, causes) = ((0..grid.len()).map(shown).collect(), (0..grid.len()).map(cause).collect());
        let visibility = Visibility { levels, taken, frames: FrameSet::MAX >> (MOST_FRAMES - layers.len()) };
        Self { relief, plain, visibility, other, explained, inner, causes }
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
        let is_too_large = |cell: usize| {
            summit[cell] > size.most.z + SIZE_ERROR
                || plateau[cell] > LARGEST_TOP * size.most.x * size.most.y
                || plateau[cell] > WIDE_TOP && top[cell] > size.thickest + SIZE_ERROR
        };
        let foreign = table.possible.retained(|cell| self.other.get(cell) || is_too_large(cell));
        let is_fringe = |cell: usize| top[cell] > 0.0 && self.visibility.taken[cell] == 0;
        let foreign = table.grid.flood(foreign.ones(), (FRINGE / table.grid.cell).round() as usize, is_fringe);
        let mut unclear = self.unnamed(table, size, &foreign, size.may_be_transparent && !is_exact);
        let detected = things.confirmed.iter().map(|one| &one.thing).chain(&things.doubts);
        for Thing { footprint, .. } in detected.filter(|thing| thing.rivals.contains(&category)) {
            let cells =
                table.grid.around(footprint.centre, footprint.size.x, |point| footprint.gap(point) <= table.grid.cell);
            unclear.push((Cause::UnnamedThing, cells.collect()));
        }
        unclear.retain(|(_, cells)| !cells.is_empty());
        OpenSpace { placements: Placements::new(table, &self.visibility, &size.smallest, &foreign), unclear }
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
        let height = |cell: usize| if is_wide && top[cell] == 0.0 { mean[cell] } else { top[cell] };
        let is_unproven = |cell: usize| {
            let precision = precision[cell] / if is_wide { WIDE.1 } else { 1.0 };
            precision.is_finite()
                && (is_transparent || precision > least * 0.7)
                && self.inner.get(cell)
                && !self.plain.get(cell)
        };
        let is_free = |cell: usize| !foreign.get(cell) && !self.explained.get(cell);
        let cells = table.possible.retained(|cell| (height(cell) >= least / 2.0 || is_unproven(cell)) && is_free(cell));
        let suspect = |cells: Vec<usize>| {
            let area = cells.len() as f32 * grid.cell.powi(2);
            (area >= LEAST_AREA * size.least.x * size.least.y).then_some(())?;
            let extent = Rectangle::around(cells.iter().map(|&cell| grid.position(cell)).collect()).size;
            extent.cmpge(LEAST_LENGTH * size.least.truncate() - grid.cell / 2.0).all().then_some(())?;
            let most = |test: &dyn Fn(usize) -> bool, share: usize| {
                share * cells.iter().filter(|&&cell| test(cell)).count() >= cells.len()
            };
            let is_tall = most(&|cell| height(cell) >= LEAST_HEIGHT * least, if is_wide { 3 } else { 8 });
            let cause =
                if is_tall { Cause::UnnamedThing } else { most(&is_unproven, 3).then_some(Cause::InvisibleToDepth)? };
            Some((cause, cells))
        };
        grid.components(&cells, 1).into_iter().filter_map(suspect).collect()
    }
}
