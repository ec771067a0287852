//! Tells whether a probe, a category's smallest asset, would go unconfirmed at a placement, without rendering.
//!
//! From each direction the probe's outline is covered evenly with a few points of its surface. The share of them that
//! pass a view's depth test is the share of the outline that would show.

use std::f32::consts::{FRAC_PI_2, PI, TAU};
use std::sync::OnceLock;

use glam::{Mat3A, Vec2, Vec3, Vec3A, Vec4};
use worldflow_core::Bits;

use super::assets::{Asset, Symmetry};
use super::camera::{Camera, NEAREST};
use super::config::SceneConfig;
use super::render::{Body, Frame, Ray};

/// Directions from which outlines are sampled: 10 degrees apart around the probe, and 5 apart upwards.
const AZIMUTHS: usize = 36;
const ELEVATIONS: usize = 18;
const OUTLINE_POINTS: usize = 64;
/// Enough rays to find that many points on a thin, slanting thing.
const OUTLINE_RAYS: usize = 8192;
/// Radians from the table up to a usual camera.
const USUAL_ELEVATION: f32 = 0.7;
/// A pixel lower than this shows the table or the floor, give or take the rounding of depth.
const TABLE_TOLERANCE: f32 = 0.0015;

pub(super) struct Probe {
    pub asset: Asset,
    body: Body,
    /// By elevation and then azimuth, each sampled when it is first needed.
    outlines: Vec<OnceLock<Outline>>,
}

/// A probe as seen from one direction.
struct Outline {
    /// Its points in fours, each as four x, four y and four z, so that they are projected together.
    batches: Vec<[Vec4; 3]>,
    /// Square metres, across that direction.
    area: f32,
}

/// A view made ready for probing. It is built from the depth image alone, so equal pictures give equal bits.
pub(super) struct DepthTest<'a> {
    config: &'a SceneConfig,
    /// From the table's axes to a pixel's x and y in `obstacles`, both times depth, and that depth.
    projection: Mat3A,
    /// The last column and row of `obstacles`.
    last: Vec2,
    /// For each pixel, the depth of what it shows above the table top; infinite where it shows nothing there. A border
    /// of zeros stands for all that is out of the frame.
    obstacles: Vec<f32>,
    cells: Vec<GridCell>,
}

/// A grid cell as one camera sees it.
struct GridCell {
    /// Its offset from the camera, after the projection.
    projected: Vec3A,
    /// Radians of the direction towards the camera.
    azimuth: f32,
    elevation: f32,
    pixels_per_square_metre: f32,
}

impl Probe {
    pub fn new(asset: Asset) -> Self {
        let outlines = (0..AZIMUTHS * ELEVATIONS).map(|_| OnceLock::new()).collect();
        Self { body: Body::new(asset.mesh.clone()), asset, outlines }
    }

    /// The orientations in which it is placed, evenly spaced over as much of a turn as tells them apart.
    pub fn yaws(&self, config: &SceneConfig) -> Vec<f32> {
        let count = match self.asset.symmetry {
            Symmetry::Round => 1,
            Symmetry::Twofold => config.orientations,
            Symmetry::None => 2 * config.orientations,
        };
        (0..count).map(|step| step as f32 * PI / config.orientations as f32).collect()
    }

    /// Points that cover its outline evenly, as a usual camera sees that from each of four sides.
    pub fn points(&self) -> Vec<Vec3> {
        let outlines = [0.5, 1.5, 2.5, 3.5].map(|side| self.outline(side * FRAC_PI_2, USUAL_ELEVATION));
        let batches = (0..).zip(outlines).flat_map(|(side, outline)| outline.batches.iter().skip(4 * side).take(4));
        batches.flat_map(|batch| [0, 1, 2, 3].map(|point| Vec3::from(batch.map(|axis| axis[point])))).collect()
    }

    fn outline(&self, azimuth: f32, elevation: f32) -> &Outline {
        let around = ((azimuth / TAU + 2.0) * AZIMUTHS as f32) as usize % AZIMUTHS;
        let up = ((elevation / FRAC_PI_2 * ELEVATIONS as f32) as usize).min(ELEVATIONS - 1);
        self.outlines[up * AZIMUTHS + around].get_or_init(|| {
            let middle = |step: usize, steps: usize| (step as f32 + 0.5) / steps as f32;
            self.sample_outline(middle(around, AZIMUTHS) * TAU, middle(up, ELEVATIONS) * FRAC_PI_2)
        })
    }

    fn sample_outline(&self, azimuth: f32, elevation: f32) -> Outline {
        // Steps by the plastic number's powers cover a square evenly, however early they are cut short.
        const STEP: Vec2 = Vec2::new(0.754_877_7, 0.569_840_3);
        let towards = Vec3A::from((Vec2::from_angle(azimuth) * elevation.cos()).extend(elevation.sin()));
        let across = Vec3A::Z.cross(towards).normalize();
        let up = towards.cross(across);
        let corners = self.body.box_corners().map(|corner| Vec2::new(corner.dot(across), corner.dot(up)));
        let low = corners.into_iter().fold(Vec2::MAX, Vec2::min);
        let extent = corners.into_iter().fold(Vec2::MIN, Vec2::max) - low;

        let (mut points, mut rays) = (Vec::new(), 0);
        while points.len() < OUTLINE_POINTS && rays < OUTLINE_RAYS {
            let spot = low + extent * (STEP * rays as f32 + 0.5).fract();
            let ray = Ray::new(across * spot.x + up * spot.y + towards * self.asset.size.length(), -towards);
            points.extend(self.body.hit(&ray).map(|hit| ray.origin + ray.direction * hit.distance));
            rays += 1;
        }
        let batch = |four: &[Vec3A; 4]| [0, 1, 2].map(|axis| Vec4::from(four.map(|point| point[axis])));
        Outline {
            area: extent.element_product() * points.len() as f32 / rays as f32,
            batches: points.as_chunks().0.iter().map(batch).collect(),
        }
    }
}

impl<'a> DepthTest<'a> {
    pub fn new(config: &'a SceneConfig, camera: &Camera, frame: &Frame, cells: &[Vec2]) -> Self {
        let (projector, size) = (camera.projector(), Vec2::new(camera.width as f32, camera.height as f32));
        let obstacle = |x: u32, y: u32| {
            let depth = f32::from(frame.depth.get_pixel_checked(x, y)?[0]) / 1000.0;
            let height = projector.position.z + projector.direction(Vec2::new(x as f32, y as f32) + 0.5).z * depth;
            Some(if depth > 0.0 && height > TABLE_TOLERANCE { depth } else { f32::INFINITY })
        };
        let bordered = |side: u32| (0..side + 2).map(|index| index.wrapping_sub(1));
        let pixels = bordered(camera.height).flat_map(|y| bordered(camera.width).map(move |x| (x, y)));
        let obstacles = pixels.map(|(x, y)| obstacle(x, y).unwrap_or(0.0)).collect();

        let scale = Vec2::splat(projector.focal_length);
        let projection = Mat3A::from_scale_angle_translation(scale, 0.0, size / 2.0 + 1.0) * projector.rotation;
        let cell = |position: &Vec2| {
            let to_camera = projector.position - Vec3A::from(position.extend(0.0));
            let projected = projection * -to_camera;
            GridCell {
                projected,
                azimuth: to_camera.truncate().to_angle(),
                elevation: to_camera.z.atan2(to_camera.truncate().length()),
                pixels_per_square_metre: projector.focal_length.powi(2) * to_camera.length()
                    / projected.z.max(NEAREST).powi(3),
            }
        };
        Self { config, projection, last: size + 1.0, obstacles, cells: cells.iter().map(cell).collect() }
    }

    /// Those of the `candidates` placements at which the probe would go unconfirmed.
    pub fn unconfirmed(&self, probe: &Probe, candidates: &Bits) -> Bits {
        let yaws = probe.yaws(self.config);
        let turned: Vec<Mat3A> = yaws.iter().map(|&yaw| self.projection * Mat3A::from_rotation_z(yaw)).collect();
        let least = self.config.pixels_to_confirm(0.0);
        candidates.retained(|placement| {
            let (orientation, cell) = (placement / self.cells.len(), &self.cells[placement % self.cells.len()]);
            let outline = probe.outline(cell.azimuth - yaws[orientation], cell.elevation);
            let share = (least / (outline.area * cell.pixels_per_square_metre)).max(self.config.min_outline_share);
            let (mut shown, mut untested) = (0, 4 * outline.batches.len());
            let needed = share * untested as f32;
            for batch in &outline.batches {
                shown += self.shown(batch, &turned[orientation], cell);
                untested -= 4;
                if shown as f32 >= needed || ((shown + untested) as f32) < needed {
                    return (shown as f32) < needed;
                }
            }
            true
        })
    }

    /// How many of four points of a probe show when it stands at a grid cell.
    #[inline]
    fn shown(&self, &[x, y, z]: &[Vec4; 3], projection: &Mat3A, cell: &GridCell) -> usize {
        let project = |axis: usize| {
            x * projection.x_axis[axis]
                + y * projection.y_axis[axis]
                + z * projection.z_axis[axis]
                + cell.projected[axis]
        };
        let depth = project(2);
        let pixel = |axis: usize| (project(axis) / depth).max(Vec4::ZERO).min(Vec4::splat(self.last[axis])).as_ivec4();
        let index = pixel(1) * (self.last.x as i32 + 1) + pixel(0);
        let obstacles = Vec4::from(index.to_array().map(|index| self.obstacles[index as usize]));
        (depth.cmplt(obstacles) & depth.cmpgt(Vec4::splat(NEAREST))).bitmask().count_ones() as usize
    }
}
