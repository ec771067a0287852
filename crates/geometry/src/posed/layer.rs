//! What one view's depth shows of each cell of the table's grid.

use glam::{Affine3A, Quat, Vec2, Vec3A};
use worldflow_core::Bits;

use super::depth_image::DepthImage;
use super::grid::Grid;
use super::planes::Plane;
use super::shapes::Rectangle;
use super::{PosedView, median};
use crate::Projection;

/// The heights above a cell at which it is asked whether the view shows that point.
pub(super) const LEVELS: [f32; 8] = [0.004, 0.012, 0.025, 0.04, 0.06, 0.085, 0.12, 0.17];

/// How far a view's own sight of the surface may be from the common plane, and then from each better fit.
const FIT_BANDS: [f32; 4] = [0.05, 0.025, 0.012, 0.012];
const FEWEST_POINTS: usize = 60;
/// The least tolerance in height, and the standard deviations of a view's noise that it takes in.
const LEAST_TOLERANCE: f32 = 0.0025;
const DEVIATIONS: f32 = 3.0;
/// A ray has passed the table's edge if it ends this far beneath the surface, besides the tolerance.
const BENEATH: f32 = 0.015;
/// The metres to each side over which a surface is tested for being level.
const LEVEL_REACH: f32 = 0.025;
/// Depth proves nothing where its pixels are wider than this many metres.
const WIDEST_PIXEL: f32 = 0.025;

/// What a ray towards a cell of the plane meets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sight {
    OutOfView,
    NoDepth,
    Occluded,
    /// The plane itself.
    Surface,
    /// Something beneath the plane, so there is no table.
    Beyond,
}

pub(super) struct Layer<'a> {
    pub projection: &'a Projection,
    pub depth: Option<&'a DepthImage>,
    /// From the camera's frame to the table's, once the view is fitted to the surface.
    pub to_table: Affine3A,
    pub to_camera: Affine3A,
    /// The error to allow in a height that is seen at `usual_depth`.
    tolerance: f32,
    usual_depth: f32,
    pub sights: Vec<Sight>,
    /// For each cell, a bit for each of the `LEVELS` at which nothing hides the point.
    pub shown: Vec<u8>,
}

impl<'a> Layer<'a> {
    /// `near` has the cells on or beside which the surface is known to lie.
    pub fn new(view: &'a PosedView, to_world: &Affine3A, grid: &Grid, near: &Bits) -> Self {
        let (to_table, depth) = (to_world.inverse() * view.projection.pose(), view.depth.as_ref());
        let is_near = |point: &Vec3A| grid.cell_at(point.truncate()).is_some_and(|cell| near.get(cell));
        let points =
            depth.into_iter().flat_map(|depth| depth.sample(6000)).map(|one| to_table.transform_point3a(one.1));
        let points: Vec<Vec3A> = points.filter(is_near).collect();
        let within = |plane: &Plane, band: f32| -> Vec<Vec3A> {
            points.iter().copied().filter(|&point| plane.height(point).abs() < band).collect()
        };
        let common = Plane { normal: Vec3A::Z, offset: 0.0 };
        // The view's own patch is the better start, since things near the surface do not pull on it.
        let own = view.patches.iter().map(|patch| patch.plane.transformed(&to_world.inverse()));
        let own = own.filter(|plane| plane.normal.z > 0.99 && plane.offset.abs() < 2.0 * FIT_BANDS[0]);
        let own = own.max_by_key(|plane| within(plane, FIT_BANDS[2]).len());
        let refit = |plane: Plane, band: f32| match within(&plane, band) {
            near if near.len() >= FEWEST_POINTS => plane.refitted(&near),
            _ => plane,
        };
        let bands = &FIT_BANDS[if own.is_some() { 2 } else { 0 }..];
        let rough = bands.iter().copied().fold(own.unwrap_or(common), refit);
        let noise = |plane: &Plane| {
            1.5 * median(within(plane, FIT_BANDS[1]).iter().map(|&point| plane.height(point).abs())).unwrap_or(0.005)
        };
        let plane = (0..2).fold(rough, |plane, _| refit(plane, (2.5 * noise(&plane)).max(0.001)));
        let inliers = within(&plane, FIT_BANDS[2]);
        let pivot = inliers.iter().sum::<Vec3A>() / inliers.len().max(1) as f32;
        let level = Affine3A::from_translation(pivot.with_z(0.0).into())
            * Affine3A::from_quat(Quat::from_rotation_arc(plane.normal.into(), glam::Vec3::Z))
            * Affine3A::from_translation((plane.normal * plane.height(pivot) - pivot).into());
        let to_camera = to_table.inverse();
        let usual_depth = median(inliers.iter().map(|&point| to_camera.transform_point3a(point).z)).unwrap_or(1.0);
        let tolerance = DEVIATIONS * noise(&plane);
        let (projection, sights, shown) = (&view.projection, vec![], vec![]);
        let mut layer = Self { projection, depth, to_table, to_camera, tolerance, usual_depth, sights, shown };
        layer.place(level * to_table, grid);
        layer
    }

    /// Moves the camera, and looks at the grid from there.
    pub fn place(&mut self, to_table: Affine3A, grid: &Grid) {
        (self.to_table, self.to_camera) = (to_table, to_table.inverse());
        (self.sights, self.shown) = (0..grid.len()).map(|cell| self.look(grid.position(cell))).unzip();
    }

    /// The error to allow in a height that is seen at this depth. A sensor's noise grows with the square of it.
    #[inline]
    pub fn tolerance(&self, depth: f32) -> f32 {
        (self.tolerance * (depth / self.usual_depth).max(1.0).powi(2)).max(LEAST_TOLERANCE)
    }

    /// The point that a pixel shows, in the table's frame, and the tolerance in its height.
    #[inline]
    pub fn point(&self, pixel: usize) -> Option<(Vec3A, f32)> {
        let local = self.depth?.point(pixel)?;
        Some((self.to_table.transform_point3a(local), self.tolerance(local.z)))
    }

    /// Those of every `stride`-th row and column.
    pub fn points(&self, stride: usize) -> impl Iterator<Item = (Vec3A, f32)> {
        let locals = self.depth.into_iter().flat_map(move |depth| depth.points(stride));
        locals.map(|(_, local)| (self.to_table.transform_point3a(local), self.tolerance(local.z)))
    }

    /// Where a point of the table's frame falls, if that is in the picture.
    #[inline]
    pub fn framed(&self, point: Vec3A) -> Option<Vec2> {
        self.projection.framed(self.to_camera.transform_point3a(point))
    }

    /// Where the ray through an image point meets the level `height`.
    pub fn on_level(&self, point: Vec2, height: f32) -> Option<Vec3A> {
        let (origin, ray) = (self.to_table.translation, self.to_table.transform_vector3a(self.projection.ray(point)));
        (ray.z < -0.02 && origin.z > height).then(|| origin + ray * (height - origin.z) / ray.z)
    }

    /// The share of a thing's `points` towards which the view sees that thing, and not what is before or behind it.
    pub fn visible_share(&self, points: &[Vec3A], footprint: &Rectangle) -> f32 {
        let is_visible = |&&point: &&Vec3A| {
            let seen = self.framed(point).zip(self.depth).and_then(|(at, depth)| self.point(depth.pixel(at)));
            seen.is_some_and(|(seen, tolerance)| footprint.gap(seen.truncate()) < 2.0 * tolerance)
        };
        points.iter().filter(is_visible).count() as f32 / points.len() as f32
    }

    /// Whether the surface towards a point of the plane recedes as the plane does. At a glancing angle, an upright one
    /// is as near to the plane for many cells.
    pub fn is_level(&self, position: Vec2) -> bool {
        let away = (position - self.to_table.translation.truncate()).normalize_or(Vec2::X);
        let range = |sign: f32| {
            let at = self.framed((position + sign * LEVEL_REACH * away).extend(0.0).into())?;
            Some(self.point(self.depth?.pixel(at))?.0.truncate().dot(away))
        };
        range(1.0).zip(range(-1.0)).is_some_and(|(far, near)| far - near > 1.2 * LEVEL_REACH)
    }

    fn look(&self, position: Vec2) -> (Sight, u8) {
        let (ground, up) = (self.to_camera.transform_point3a(position.extend(0.0).into()), self.to_camera.z_axis);
        // How far above `height` the ray towards that point ends, and the tolerance in that.
        let rise = |height: f32| {
            let local = ground + up * height;
            let at = self.projection.framed(local).ok_or(Sight::OutOfView)?;
            let depth = self.depth.ok_or(Sight::NoDepth)?;
            let seen = depth.point(depth.pixel(at)).ok_or(Sight::NoDepth)?;
            let is_close = local.z < WIDEST_PIXEL * self.projection.focal.x * depth.size.x as f32;
            // A level ray gains no height, so there the depth itself must tell.
            let rise = if seen.z < local.z - 0.1 { 1.0 } else { seen.dot(up) + self.to_table.translation.z - height };
            if is_close { Ok((rise, self.tolerance(local.z))) } else { Err(Sight::NoDepth) }
        };
        if self.to_table.translation.z <= LEVELS[4] {
            return (Sight::OutOfView, 0);
        }
        let sight = match rise(0.0) {
            Ok((rise, tolerance)) if rise > tolerance => Sight::Occluded,
            Ok((rise, tolerance)) if rise < -tolerance - BENEATH => Sight::Beyond,
            Ok(_) => Sight::Surface,
            Err(sight) => sight,
        };
        if sight == Sight::Beyond {
            return (sight, u8::MAX);
        }
        let is_shown = |height: f32| rise(height).is_ok_and(|(rise, tolerance)| rise <= (tolerance - height).max(0.0));
        (sight, (0..).zip(LEVELS).fold(0, |bits, (level, height)| bits | u8::from(is_shown(height)) << level))
    }
}
