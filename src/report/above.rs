//! The table from above, for the page about an answer. Its front is at the bottom, and it is about 48 units wide.

use glam::Vec2;
use serde_json::{Value, json};
use worldflow_core::Bits;
use worldflow_geometry::Merged;
use worldflow_geometry::plane::{COLUMNS, GRID_CELLS, ROWS, TABLE};
use worldflow_geometry::posed::{Front, Measured};
use worldflow_reason::evidence::{Category, ViewSet};

use crate::infer::{Fusion, TableEvidence, open_cells};

const USUAL_SIZE: Vec2 = Vec2::new(COLUMNS as f32, ROWS as f32);
/// How far outside a measured table its cameras are drawn at most.
const MARGIN: f32 = 9.0;

/// `None` if nothing is ruled out, so that the map and the lattice would say nothing.
pub(super) fn plan(table: &TableEvidence, asked: &[Category]) -> Option<Value> {
    let (mut plan, spaces): (Value, Vec<[String; 2]>) = match &table.fusion {
        Fusion::Pictures(merged, _) => predicted(table, merged, asked)?,
        Fusion::Posed(posed) => {
            let map = Map::new(posed.measured.as_ref()?);
            let space = |&views: &ViewSet| {
                let [hidden, unclear, _] = map.squares(posed.subset(views), &table.open_categories(views, asked));
                [unclear, hidden]
            };
            (map.plan(table, asked), table.subsets.iter().map(space).collect())
        }
    };
    let node = |(&views, [open, hidden]): (&ViewSet, [String; 2])| {
        let counts: Vec<_> = asked.iter().map(|&category| table.count(views, category)).collect();
        json!({"views": table.labelled(views), "counts": counts, "open": open, "hidden": hidden})
    };
    let open = asked.iter().filter(|&&category| table.count(table.all(), category).upper.is_none());
    plan["open_categories"] = open.map(|category| &*table.nouns[category.0].plural).collect();
    plan["categories"] = asked.iter().map(|category| &*table.nouns[category.0].plural).collect();
    plan["lattice"] = table.subsets.iter().zip(spaces).map(node).collect();
    plan["next"] = json!(table.next_view(asked));
    Some(plan)
}

/// Where a point of the table is on its plan.
pub(super) fn place(table: &TableEvidence, point: Vec2) -> [f64; 2] {
    let predicted = || (point / TABLE * Vec2::new(1.0, -1.0) + 0.5) * USUAL_SIZE;
    rounded(table.fusion.measured().map_or_else(predicted, |measured| Map::new(measured).place(point)))
}

fn rounded(point: Vec2) -> [f64; 2] {
    point.to_array().map(|units| f64::from((units * 100.0).round()) / 100.0)
}

fn predicted(table: &TableEvidence, merged: &Merged, asked: &[Category]) -> Option<(Value, Vec<[String; 2]>)> {
    table.categories().find(|&category| merged.open_cells(table.all(), category).count_ones() < GRID_CELLS)?;
    let space = |&views: &ViewSet| {
        let (open, mut hidden) =
            (open_cells(merged, views, &table.open_categories(views, asked)), Bits::zeros(GRID_CELLS));
        let shown = table.categories().filter(|category| asked.is_empty() || asked.contains(category));
        shown.for_each(|category| hidden |= &merged.hidden_cells(views, category));
        hidden &= &open;
        [runs(&open), runs(&hidden)]
    };
    let arrow = table.next_view(asked).map(|next| {
        let (turn, back) =
            (-next.azimuth, if next.azimuth.abs() < 60.0 { 17.5 + next.azimuth.abs() / 5.0 } else { 26.5 });
        format!("translate({} {}) rotate({turn}) translate(0 {back})", COLUMNS / 2, ROWS / 2)
    });
    let plan = json!({
        "size": [COLUMNS, ROWS],
        "margins": [9, 3, 9],
        "back": "wall",
        "outline": format!("M0 0h{COLUMNS}v{ROWS}h-{COLUMNS}z"),
        "occluders": runs(&merged.occluders()),
        "arrow": arrow,
    });
    Some((plan, table.subsets.iter().map(space).collect()))
}

/// An SVG path with a rectangle for each run of grid cells in a row.
fn runs(cells: &Bits) -> String {
    let cells: Vec<usize> = cells.ones().collect();
    let runs = cells.chunk_by(|cell, next| cell + 1 == *next && !next.is_multiple_of(COLUMNS));
    runs.map(|run| format!("M{} {}h{}v1h-{2}z", run[0] % COLUMNS, ROWS - 1 - run[0] / COLUMNS, run.len())).collect()
}

/// The plan of a measured table.
struct Map<'a> {
    measured: &'a Measured,
    /// Units to a metre.
    scale: f32,
    size: Vec2,
}

impl<'a> Map<'a> {
    fn new(measured: &'a Measured) -> Self {
        let table = &measured.table;
        let extent =
            2.0 * table.outline.iter().map(|&point| table.frontal(point).abs()).fold(Vec2::splat(0.05), Vec2::max);
        let scale = (USUAL_SIZE.x / extent).min_element();
        Self { measured, scale, size: extent * scale }
    }

    fn place(&self, point: Vec2) -> Vec2 {
        self.measured.table.frontal(point) * Vec2::new(self.scale, -self.scale) + self.size / 2.0
    }

    fn polygon(&self, points: &[Vec2]) -> String {
        let points = points.iter().map(|&point| rounded(self.place(point))).map(|[x, y]| format!("{x} {y}"));
        format!("M{}z", Vec::from_iter(points).join(" "))
    }

    /// SVG paths of what is hidden, unclear and tall.
    fn squares(&self, views: Option<ViewSet>, categories: &[Category]) -> [String; 3] {
        self.measured.squares(views, categories).map(|(side, middles)| {
            let runs = middles.chunk_by(|one, next| one.y == next.y && next.x - one.x < 1.5 * side);
            let corners = |run: &[Vec2]| {
                let (low, high) = (run[0] - side / 2.0, run[run.len() - 1] + side / 2.0);
                [low, low.with_x(high.x), high, high.with_x(low.x)]
            };
            runs.map(|run| self.polygon(&corners(run))).collect()
        })
    }

    /// Where a camera is drawn, which is nearer than it stands if it is far off, and the degrees by which it is turned.
    fn camera(&self, pose: &glam::Affine3A) -> ([f64; 2], f32) {
        let (position, ahead) = (pose.translation.truncate(), (pose.z_axis - 0.1 * pose.y_axis).truncate());
        let (offset, heading) =
            (self.place(position) - self.size / 2.0, self.place(position + ahead) - self.place(position));
        let shrink = ((self.size / 2.0 + MARGIN - 4.0) / offset.abs()).min_element().min(1.0);
        (rounded(offset * shrink + self.size / 2.0), (heading.to_angle().to_degrees() + 90.0).round())
    }

    fn plan(&self, table: &TableEvidence, asked: &[Category]) -> Value {
        let Measured { table: top, cameras, .. } = self.measured;
        let camera = |(views, pose): &(ViewSet, _)| {
            let (at, turn) = self.camera(pose);
            json!({"at": at, "turn": turn, "label": table.labelled(*views).join(", ")})
        };
        let next =
            self.measured.next_pose(&table.open_categories(table.all(), asked)).map(|next| self.camera(&next.pose));
        json!({
            "size": rounded(self.size),
            "metres": rounded(self.size / self.scale),
            "margins": [MARGIN + 1.0, MARGIN + 1.0, MARGIN + 1.0],
            "back": (top.front == Front::Wall).then_some("wall"),
            "outline": self.polygon(&top.outline),
            "is_unbounded": !top.is_bounded,
            "is_front_assumed": top.front == Front::FirstView,
            "occluders": self.squares(None, &[])[2],
            "footprints": Vec::from_iter(self.measured.footprints().map(|one| self.polygon(&one.corners()))),
            "cameras": Vec::from_iter(cameras.iter().map(camera)),
            "arrow": next.map(|([x, y], turn)| format!("translate({x} {y}) rotate({turn}) translate(0 -2)")),
        })
    }
}
