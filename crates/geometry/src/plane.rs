//! The table top, and the grid of cells on which occlusion is predicted.

use glam::Vec2;
use worldflow_reason::evidence::Region;

/// A picture does not tell a table's size, so every table is taken to be as wide and deep as the usual generated one.
pub const TABLE: Vec2 = Vec2::new(0.94, 0.6);

/// Grid cells are of equal size, and numbered row by row from the front left.
pub const COLUMNS: usize = 48;
pub const ROWS: usize = 32;
pub const GRID_CELLS: usize = COLUMNS * ROWS;

pub fn position(cell: usize) -> Vec2 {
    let corner = Vec2::new((cell % COLUMNS) as f32, (cell / COLUMNS) as f32);
    ((corner + 0.5) / Vec2::new(COLUMNS as f32, ROWS as f32) - 0.5) * TABLE
}

/// The grid cell that holds `point`, if that is on the table.
pub fn cell_at(point: Vec2) -> Option<usize> {
    let share = point / TABLE + 0.5;
    (share.min_element() >= 0.0 && share.max_element() < 1.0)
        .then(|| (share.y * ROWS as f32) as usize * COLUMNS + (share.x * COLUMNS as f32) as usize)
}

pub fn cells_within(point: Vec2, reach: f32) -> impl Iterator<Item = usize> {
    let row = |y: f32| (((y / TABLE.y + 0.5) * ROWS as f32) as usize).min(ROWS - 1);
    let rows = row(point.y - reach) * COLUMNS..(row(point.y + reach) + 1) * COLUMNS;
    rows.filter(move |&cell| position(cell).distance_squared(point) <= reach * reach)
}

pub fn region(point: Vec2) -> Region {
    Region::ALL[2 * usize::from(point.y >= 0.0) + usize::from(point.x >= 0.0)]
}
