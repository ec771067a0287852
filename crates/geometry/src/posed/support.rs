//! Chooses the surface that the objects stand on, and a frame on it.

use glam::{Affine3A, Mat3A, Vec2, Vec3, Vec3A};
use worldflow_core::{Bits, Bounds};

use super::grid::Grid;
use super::planes::{Patch, Plane};
use super::shapes::{Rectangle, encloses, span};
use super::{Frame, PosedView};
use crate::Projection;
use crate::prediction::sigmoid;

/// Patches of different views are one plane within this cosine and these metres.
const PARALLEL: f32 = 0.99;
const COPLANAR: f32 = 0.06;
/// The cells in which a plane is split into pieces, and the gap in cells that is no split.
const COARSE: f32 = 0.05;
const BRIDGED: i32 = 3;
/// The metres to which a surface is followed from the middle of what is seen of it.
const FARTHEST: f32 = 6.0;
/// The heights at which the middle of an object shows, if it stands on a surface.
const STANDING: std::ops::Range<f32> = -0.02..0.22;
/// What a sure object adds to a surface's score, where filling every picture adds one.
const PER_OBJECT: f32 = 0.25;
/// A surface that lies so far beneath another is likelier to be the floor, and its share is multiplied by this.
const FLOOR: (f32, f32) = (0.3, 0.2);
/// A surface of fewer square metres may be part of an object, so what stands near it counts for less.
const SMALLEST: f32 = 0.15;

pub(super) struct Support {
    /// From the table's frame, whose z is up and 0 on the surface, to the world.
    pub to_world: Affine3A,
    /// Points of the surface.
    pub points: Vec<Vec2>,
    /// The area that the user means, if they gave one.
    pub area: Option<[Vec2; 4]>,
}

impl Support {
    /// From the corners of an area: front left, front right, back right, back left. The frame's y is to the back.
    pub fn given(corners: [Vec3; 4]) -> Self {
        let [front_left, front_right, back_right, back_left] = corners.map(Vec3A::from);
        let across = (front_right - front_left + back_right - back_left).normalize();
        let up = across.cross(back_left - front_left + back_right - front_right).normalize();
        let to_world = frame((corners.iter().sum::<Vec3>() / 4.0).into(), across, up);
        let area = corners.map(|corner| to_world.inverse().transform_point3(corner).truncate());
        Self { to_world, points: area.into(), area: Some(area) }
    }

    /// Whether what a box shows stands in the given area, as far as its rays tell. Its foot is the side of the
    /// box that is nearest on the plane.
    pub fn is_under(&self, bounds: Bounds, camera: &Projection) -> bool {
        let (to_table, middle) = (self.to_world.inverse() * camera.pose(), bounds.middle());
        let hit = |point: Vec2| {
            let ray = to_table.transform_vector3a(camera.ray(point));
            (ray.z < 0.0).then(|| (to_table.translation - ray * to_table.translation.z / ray.z).truncate())
        };
        let hits = [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y].map(|way| hit(middle + way * bounds.size() / 3.0));
        let range = |point: &Vec2| point.distance(to_table.translation.truncate());
        let nearest = hits.into_iter().flatten().min_by(|one, other| range(one).total_cmp(&range(other)));
        nearest.zip(self.area).is_some_and(|(point, area)| encloses(&area, point))
    }

    /// `None` if no view shows a plane from above.
    pub fn find(frames: &[Frame]) -> Option<Self> {
        let mut patches: Vec<(&PosedView, &Patch)> =
            frames.iter().flat_map(|frame| frame.view.patches.iter().map(|patch| (frame.view, patch))).collect();
        patches.sort_by(|one, other| other.1.share.total_cmp(&one.1.share));
        let (objects, mut pieces) = (Vec::from_iter(frames.iter().flat_map(middles)), Vec::new());
        while let Some(&(_, first)) = patches.first() {
            let is_coplanar = |(_, patch): &mut (_, &Patch)| {
                patch.plane.normal.dot(first.plane.normal) > PARALLEL
                    && first.plane.height(patch.centre()).abs() < COPLANAR
            };
            pieces.extend(Piece::all(&Vec::from_iter(patches.extract_if(.., is_coplanar)), &objects));
        }
        let score = |piece: &Piece| {
            let is_above = |other: &Piece| {
                other.plane.normal.dot(piece.plane.normal) > PARALLEL
                    && piece.plane.height(other.centre) > FLOOR.0
                    && other.share + other.objects > 0.05 * piece.share
            };
            piece.objects + piece.share * if pieces.iter().any(is_above) { FLOOR.1 } else { 1.0 }
        };
        pieces.iter().max_by(|one, other| score(one).total_cmp(&score(other))).map(Piece::support)
    }
}

fn frame(origin: Vec3A, across: Vec3A, up: Vec3A) -> Affine3A {
    Affine3A { matrix3: Mat3A::from_cols(across, up.cross(across), up), translation: origin }
}

/// For each detection, the point of the world in the middle of its box, and its probability.
fn middles<'a>(frame: &'a Frame) -> impl Iterator<Item = (Vec3A, f32)> + 'a {
    let middle = |bounds: Bounds| {
        let depth = frame.view.depth.as_ref()?;
        let offsets = [Vec2::ZERO, Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y].map(|way| way * bounds.size() / 6.0);
        let mut points =
            Vec::from_iter(offsets.iter().filter_map(|step| depth.point(depth.pixel(bounds.middle() + step))));
        points.sort_by(|one, other| one.z.total_cmp(&other.z));
        Some(frame.view.projection.pose().transform_point3a(*points.get(points.len() / 2)?))
    };
    frame.detections.iter().filter_map(move |one| Some((middle(one.bounds)?, sigmoid(one.best().1))))
}

/// A connected part of a plane.
struct Piece {
    plane: Plane,
    centre: Vec3A,
    points: Vec<Vec3A>,
    /// The two parts of its score.
    share: f32,
    objects: f32,
}

impl Piece {
    fn all(patches: &[(&PosedView, &Patch)], objects: &[(Vec3A, f32)]) -> Vec<Self> {
        let first = patches[0].1;
        let to_plane = frame(first.centre(), first.plane.normal.any_orthonormal_vector(), first.plane.normal).inverse();
        let flat = |point: Vec3A| to_plane.transform_point3a(point).truncate();
        let points = || patches.iter().flat_map(|(_, patch)| patch.points.iter().map(move |&point| (point, *patch)));
        let (low, high) = span(points().map(|(point, _)| flat(point).clamp_length_max(FARTHEST)));
        let grid = Grid::with_cell(low - COARSE, high + COARSE, COARSE);
        let mut cells = Bits::zeros(grid.len());
        points().filter_map(|(point, _)| grid.cell_at(flat(point))).for_each(|cell| cells.set(cell));

        // Nothing says which way is up, but cameras are seldom held upside down, and they look down more than up.
        let upright = patches.iter().map(|(view, patch)| -patch.plane.normal.dot(view.projection.pose().y_axis));
        let prior = 0.05 + sigmoid(8.0 * (upright.sum::<f32>() / patches.len() as f32 - 0.15));
        let piece = |component: Vec<usize>| {
            let own = grid.flood(component, 0, |_| true);
            let near = grid.flood(own.ones(), 2, |_| true);
            let is_in = |cells: &Bits, point| grid.cell_at(flat(point)).is_some_and(|cell| cells.get(cell));
            let inside = || points().filter(|&(point, _)| is_in(&own, point));
            let share: f32 = inside().map(|(_, patch)| patch.share / patch.points.len() as f32).sum();
            let points: Vec<Vec3A> = inside().map(|(point, _)| point).collect();
            let (plane, centre) = (first.plane.refitted(&points), points.iter().sum::<Vec3A>() / points.len() as f32);
            let standing = objects.iter().filter(|one| is_in(&near, one.0) && STANDING.contains(&plane.height(one.0)));
            let size = (own.count_ones() as f32 * grid.cell.powi(2) / SMALLEST).min(1.0);
            let objects = prior * size.powi(2) * PER_OBJECT * standing.map(|one| one.1).sum::<f32>();
            Self { plane, centre, points, share: prior * share, objects }
        };
        grid.components(&cells, BRIDGED).into_iter().map(piece).collect()
    }

    /// The frame's axes follow the sides of the piece.
    fn support(&self) -> Support {
        let flat = |to_world: Affine3A| -> Vec<Vec2> {
            let to_table = to_world.inverse();
            self.points.iter().map(|&point| to_table.transform_point3a(point).truncate()).collect()
        };
        let any = frame(self.centre, self.plane.normal.any_orthonormal_vector(), self.plane.normal);
        let across = any.transform_vector3a(Rectangle::around(flat(any)).axis.extend(0.0).into());
        let to_world = frame(self.centre, across, self.plane.normal);
        Support { to_world, points: flat(to_world), area: None }
    }
}
