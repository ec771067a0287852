//! The measured evidence of a view set (equations 2 and 3), from a scene's record.

use worldflow_core::Bits;
use worldflow_reason::evidence::{Category, CountInterval, Lattice, ViewSet};

use super::record::Scene;

/// Cells along each side of the coverage grid.
const COVERAGE_SIDE: usize = 4;
const COVERAGE_CELLS: usize = COVERAGE_SIDE * COVERAGE_SIDE;
/// A sliver is less than the table divided by this: one or two cells of the default grid.
const SLIVERS_PER_TABLE: usize = 512;

/// Whether one more object of a category could stand unconfirmed in a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HiddenSpace {
    /// No: the count is exact.
    Nowhere,
    /// Only where a real object does stand unconfirmed, a pose that the grid misses. The count is open, but the
    /// pixels cannot tell, so no question should turn on it.
    RealPoseOnly,
    /// At so few grid cells that nobody could tell it from none. No question should turn on this either.
    Sliver,
    /// Yes, at placements of the grid.
    Placement,
}

/// What a view set proves about one category in one region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tally {
    /// Distinct objects that some view confirms: the count's lower bound.
    pub confirmed: usize,
    pub hidden_space: HiddenSpace,
}

impl Tally {
    /// The count, which is open if the hidden space is at least `least`.
    pub fn interval(self, least: HiddenSpace) -> CountInterval {
        CountInterval::new(self.confirmed, self.hidden_space >= least)
    }
}

/// What a view set tells about one grid cell, for one category.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellState {
    /// Nothing can stand there: an occluder does, or the table's edge is too close.
    Blocked,
    /// No further object of the category can stand there unconfirmed.
    RuledOut,
    /// One could, though some view has the grid cell in its frame.
    Occluded,
    /// One could, and no view has the grid cell in its frame.
    OutOfFrame,
}

/// How much of the table a view set rules out: the target of equation 6. Its cells are coarse blocks of
/// grid cells, row by row from the front left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Coverage {
    /// The share of each block's legal grid cells at which no category has a hidden placement; 0 if it has none.
    pub cells: [f32; COVERAGE_CELLS],
    /// Whether the block has a legal grid cell.
    pub valid: [bool; COVERAGE_CELLS],
    /// Whether every count is exact.
    pub complete: bool,
}

impl Scene {
    /// What `views` prove about a category in each region, in the order of
    /// [`Region::ALL`](worldflow_reason::evidence::Region::ALL). With no view, nothing is confirmed and every region is
    /// open.
    pub fn tallies(&self, views: ViewSet, category: Category) -> [Tally; 4] {
        let mut tallies = [Tally { confirmed: 0, hidden_space: HiddenSpace::Nowhere }; 4];
        for (index, object) in self.objects.iter().enumerate().filter(|(_, object)| object.category == category) {
            let tally = &mut tallies[object.region as usize];
            if self.any_confirms(views, index) {
                tally.confirmed += 1;
            } else {
                tally.hidden_space = HiddenSpace::RealPoseOnly;
            }
        }
        let hidden = self.hidden_cells(views, category);
        for (tally, cells) in tallies.iter_mut().zip(hidden.count_quarters(self.grid.columns)) {
            match cells {
                0 => {}
                cells if cells * SLIVERS_PER_TABLE < hidden.len() => tally.hidden_space = HiddenSpace::Sliver,
                _ => tally.hidden_space = HiddenSpace::Placement,
            }
        }
        tallies
    }

    /// The gold lattice over the views `shown`.
    pub fn lattice<'a>(&'a self, shown: &'a [usize]) -> Lattice<'a> {
        Lattice::new(shown.len(), |subset: ViewSet, category| {
            let tallies = self.tallies(subset.iter().map(|place| shown[place]).collect(), category);
            tallies.map(|tally| tally.interval(HiddenSpace::RealPoseOnly))
        })
    }

    /// The hidden space of `views` for a category, as a map: one state for each cell of the scene's `grid`, row by row
    /// from the table's front left.
    pub fn hidden_map(&self, views: ViewSet, category: Category) -> Vec<CellState> {
        let (hidden, framed) = (self.hidden_cells(views, category), self.framed_cells(views));
        let state = |cell: usize| match (hidden.get(cell), framed.get(cell)) {
            (true, true) => CellState::Occluded,
            (true, false) => CellState::OutOfFrame,
            (false, _) if self.legal_cells.get(cell) => CellState::RuledOut,
            (false, _) => CellState::Blocked,
        };
        (0..self.grid.cell_count()).map(state).collect()
    }

    /// The share of a category's hidden cells that no view has in its frame. It is 1 if the count is open only because
    /// the table runs out of the pictures, and 0 if no cell is hidden.
    pub fn out_of_frame_share(&self, views: ViewSet, category: Category) -> f32 {
        let mut cells = self.hidden_cells(views, category);
        let hidden = cells.count_ones();
        cells &= &self.framed_cells(views);
        (hidden - cells.count_ones()) as f32 / hidden.max(1) as f32
    }

    /// The category-neutral share of the table that `views` rule out.
    pub fn coverage(&self, views: ViewSet) -> Coverage {
        let categories = self.views.first().map_or(0, |view| view.hidden.len());
        let mut open = Bits::zeros(self.grid.cell_count());
        for category in (0..categories).map(Category) {
            open |= &self.hidden_cells(views, category);
        }
        let (mut legal, mut ruled_out) = ([0_u32; COVERAGE_CELLS], [0_u32; COVERAGE_CELLS]);
        for cell in self.legal_cells.ones() {
            let block = self.grid.block(cell, COVERAGE_SIDE);
            legal[block] += 1;
            ruled_out[block] += u32::from(!open.get(cell));
        }
        Coverage {
            cells: std::array::from_fn(|cell| ruled_out[cell] as f32 / legal[cell].max(1) as f32),
            valid: legal.map(|cells| cells > 0),
            complete: ruled_out == legal && (0..self.objects.len()).all(|object| self.any_confirms(views, object)),
        }
    }

    /// For each block of the coverage grid, whether one of a category could stand there unconfirmed.
    pub fn open_blocks(&self, views: ViewSet, category: Category) -> [bool; COVERAGE_CELLS] {
        let mut open = [false; COVERAGE_CELLS];
        self.hidden_cells(views, category).ones().for_each(|cell| open[self.grid.block(cell, COVERAGE_SIDE)] = true);
        open
    }

    fn framed_cells(&self, views: ViewSet) -> Bits {
        let mut framed = Bits::zeros(self.grid.cell_count());
        views.iter().filter_map(|view| self.views.get(view)).for_each(|view| framed |= &view.framed);
        framed
    }

    fn any_confirms(&self, views: ViewSet, object: usize) -> bool {
        views.iter().any(|view| self.confirms(view, object))
    }

    /// The grid cells at which a placement of the category, in some orientation, is hidden from all of `views`.
    ///
    /// A set confirms an object when any of its views does, and that view's bits already leave out the placements
    /// that hit the object. So the AND leaves out those that hit any object which the set confirms.
    fn hidden_cells(&self, views: ViewSet, category: Category) -> Bits {
        let mut each_view = views.iter().filter_map(|view| self.views.get(view)?.hidden.get(category.0));
        let Some(mut placements) = each_view.next().cloned() else {
            return self.legal_cells.clone();
        };
        each_view.for_each(|bits| placements &= bits);
        placements.folded(self.grid.cell_count())
    }
}
