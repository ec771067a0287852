//! The measured evidence of a view set (equations 2 and 3), from a scene's record.

use worldflow_core::bits::Bits;
use worldflow_reason::evidence::{Category, CountInterval, Lattice, ViewSet};

use super::record::Scene;

/// Cells along each side of the coverage grid.
const COVERAGE_SIDE: usize = 4;
const COVERAGE_CELLS: usize = COVERAGE_SIDE * COVERAGE_SIDE;
/// Hidden space is a sliver below this part of the table: one or two sites of the default grid.
const SLIVERS_TO_A_TABLE: usize = 512;

/// Whether one more object of a category could stand unconfirmed in a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hiding {
    /// No: the count is exact.
    Nowhere,
    /// Only where a real object does stand unconfirmed, a pose that the grid misses. The count is open, but the
    /// pixels cannot tell, so no question should turn on it.
    RealPoseOnly,
    /// At so few sites of the grid that nobody could tell it from none. No question should turn on this either.
    Sliver,
    /// Yes, at placements of the grid.
    Placement,
}

/// What a view set proves about one category in one region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tally {
    /// Distinct objects that some view confirms: the count's lower bound.
    pub confirmed: usize,
    pub hiding: Hiding,
}

impl Tally {
    /// The count, which is open from `least` hiding upward.
    pub fn interval(self, least: Hiding) -> CountInterval {
        CountInterval::new(self.confirmed, self.hiding >= least)
    }
}

/// What a view set tells about one site, for one category.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellState {
    /// Nothing can stand there: an occluder does, or the table's edge is too close.
    Blocked,
    /// No further object of the category can stand there unconfirmed.
    RuledOut,
    /// One could, though some view has the site in its frame.
    Occluded,
    /// One could, and no view has the site in its frame.
    OutOfFrame,
}

/// How much of the table a view set rules out: the target of equation 6. Cells go row by row from the front left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Coverage {
    /// The share of each cell's legal sites at which no category has a hidden placement; 0 in an invalid cell.
    pub cells: [f32; COVERAGE_CELLS],
    /// Whether the cell has a legal site.
    pub valid: [bool; COVERAGE_CELLS],
    /// Whether every count is exact.
    pub complete: bool,
}

impl Scene {
    /// What `views` prove about a category in each region, in the order of
    /// [`Region::ALL`](worldflow_reason::evidence::Region::ALL). With no view, nothing is confirmed and every region is open.
    pub fn tallies(&self, views: ViewSet, category: Category) -> [Tally; 4] {
        let mut tallies = [Tally { confirmed: 0, hiding: Hiding::Nowhere }; 4];
        for (index, object) in self.objects.iter().enumerate().filter(|(_, object)| object.category == category) {
            let tally = &mut tallies[object.region as usize];
            if self.any_confirms(views, index) {
                tally.confirmed += 1;
            } else {
                tally.hiding = Hiding::RealPoseOnly;
            }
        }
        let hidden = self.hidden_cells(views, category);
        for (tally, grid_cells) in tallies.iter_mut().zip(hidden.count_quarters(self.grid.columns)) {
            match grid_cells {
                0 => {}
                grid_cells if grid_cells * SLIVERS_TO_A_TABLE < hidden.len() => tally.hiding = Hiding::Sliver,
                _ => tally.hiding = Hiding::Placement,
            }
        }
        tallies
    }

    /// The gold lattice over the views `shown`.
    pub fn lattice<'a>(&'a self, shown: &'a [usize]) -> Lattice<'a> {
        Lattice::new(shown.len(), |subset: ViewSet, category| {
            let tallies = self.tallies(subset.iter().map(|place| shown[place]).collect(), category);
            tallies.map(|tally| tally.interval(Hiding::RealPoseOnly))
        })
    }

    /// The hidden space of `views` for a category, as a map: one state for each site of the scene's `grid`, row by row
    /// from the table's front left.
    pub fn hidden_map(&self, views: ViewSet, category: Category) -> Vec<CellState> {
        let (hidden, framed) = (self.hidden_cells(views, category), self.framed_cells(views));
        let state = |grid_cell: usize| match (hidden.get(grid_cell), framed.get(grid_cell)) {
            (true, true) => CellState::Occluded,
            (true, false) => CellState::OutOfFrame,
            (false, _) if self.legal_cells.get(grid_cell) => CellState::RuledOut,
            (false, _) => CellState::Blocked,
        };
        (0..self.grid.grid_cells()).map(state).collect()
    }

    /// The share of a category's hidden sites that no view has in its frame. It is 1 if the count is open only because
    /// the table runs out of the pictures, and 0 if no site is hidden.
    pub fn out_of_frame_share(&self, views: ViewSet, category: Category) -> f32 {
        let mut grid_cells = self.hidden_cells(views, category);
        let hidden = grid_cells.count_ones();
        grid_cells &= &self.framed_cells(views);
        (hidden - grid_cells.count_ones()) as f32 / hidden.max(1) as f32
    }

    /// The category-neutral share of the table that `views` rule out.
    pub fn coverage(&self, views: ViewSet) -> Coverage {
        let categories = self.views.first().map_or(0, |view| view.hidden.len());
        let mut open = Bits::zeros(self.grid.grid_cells());
        for category in (0..categories).map(Category) {
            open |= &self.hidden_cells(views, category);
        }
        let (mut legal, mut ruled_out) = ([0_u32; COVERAGE_CELLS], [0_u32; COVERAGE_CELLS]);
        for grid_cell in self.legal_cells.ones() {
            let cell = self.grid.block(grid_cell, COVERAGE_SIDE);
            legal[cell] += 1;
            ruled_out[cell] += u32::from(!open.get(grid_cell));
        }
        Coverage {
            cells: std::array::from_fn(|cell| ruled_out[cell] as f32 / legal[cell].max(1) as f32),
            valid: legal.map(|grid_cells| grid_cells > 0),
            complete: ruled_out == legal && (0..self.objects.len()).all(|object| self.any_confirms(views, object)),
        }
    }

    fn framed_cells(&self, views: ViewSet) -> Bits {
        let mut framed = Bits::zeros(self.grid.grid_cells());
        views.iter().filter_map(|view| self.views.get(view)).for_each(|view| framed |= &view.framed);
        framed
    }

    fn any_confirms(&self, views: ViewSet, object: usize) -> bool {
        views.iter().any(|view| self.confirms(view, object))
    }

    /// The sites at which a placement of the category, in some orientation, is hidden from all of `views`.
    ///
    /// A set confirms an object when any of its views does, and that view's bits already leave out the placements
    /// that hit the object. So the AND leaves out those that hit any object which the set confirms.
    fn hidden_cells(&self, views: ViewSet, category: Category) -> Bits {
        let mut each_view = views.iter().filter_map(|view| self.views.get(view)?.hidden.get(category.0));
        let Some(mut placements) = each_view.next().cloned() else {
            return self.legal_cells.clone();
        };
        each_view.for_each(|bits| placements &= bits);
        placements.folded(self.grid.grid_cells())
    }
}
