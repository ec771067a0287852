//! Where the cameras of a scene stand, and how each is set.

use std::ops::Range;

use glam::{Affine3A, Mat3, Quat, Vec2, Vec3};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use worldflow_core::Rng;

use super::camera::{Camera, CameraOptics};
use super::config::SceneConfig;
use super::layout::TableLayout;
use super::record::TableTop;
use super::spec::Style;

/// Degrees to either side of the front. Within these, the wall shows which side of the table is the back.
const MAX_AZIMUTH: f32 = 80.0;
/// Degrees above the table. Low cameras leave much hidden, and it takes high ones to close a count.
const ELEVATIONS: Range<f32> = 20.0..68.0;
const RANDOMISED_ELEVATIONS: Range<f32> = 14.0..78.0;
/// Metres from the middle of the table. The table fills the frame, so the distance also decides the lens.
const DISTANCES: Range<f32> = 0.9..1.8;
/// The frame holds the table top and this much above it, so that a small object in a corner is in the picture.
const HEADROOM: f32 = 0.07;
/// Zooms at which the whole table shows, and at which its ends run out of the frame.
const WHOLE: Range<f32> = 0.9..0.99;
const CROPPED: Range<f32> = 1.1..1.3;
const RANDOMISED_CROPPED: Range<f32> = 1.2..1.9;
/// The share of the table's width that a panned camera frames, and its zoom on that part.
const PANNED_WIDTHS: Range<f32> = 0.55..1.0;
const PANNED_ZOOMS: Range<f32> = 1.0..1.25;
/// One benchmark camera in this many crops the table.
const CROP_EVERY: usize = 8;
/// A close-up's distance from its subject in metres, and its focal length in widths of the image.
const CLOSE_DISTANCES: Range<f32> = 0.4..0.75;
const CLOSE_LENSES: Range<f32> = 0.8..1.5;
/// No camera comes nearer than this to the box around anything.
const CLEARANCE: f32 = 0.12;
const SHARP_CHANCE: f64 = 0.5;
/// The focal length of a lens of 60 degrees across, in widths of the image.
const USUAL_LENS: f32 = 0.866;
/// Half the diagonal of the tables that [`DISTANCES`] are for.
const USUAL_RADIUS: f32 = 0.56;
/// Metres from the middle of the table within which a camera is inside the walls of any room.
const FARTHEST: f32 = 2.2;

/// All that decides a camera which looks at the table.
#[derive(Clone, Copy, Debug)]
pub(super) struct Viewpoint {
    /// Degrees to the right of the front.
    pub azimuth: f32,
    /// Degrees above the table.
    pub elevation: f32,
    distance: f32,
    /// At 1 the table just fills the frame.
    zoom: f32,
    /// Degrees about the camera's axis.
    roll: f32,
    optics: CameraOptics,
}

impl Viewpoint {
    /// A view of the whole table from in front of the wall.
    pub fn new(azimuth: f32, elevation: f32, rng: &mut Rng) -> Self {
        Self {
            azimuth: azimuth.clamp(-MAX_AZIMUTH, MAX_AZIMUTH),
            elevation,
            distance: rng.random_range(DISTANCES),
            zoom: rng.random_range(WHOLE),
            roll: rng.random_range(-2.0..2.0),
            optics: optics(Style::Benchmark, rng),
        }
    }

    pub fn camera(self, config: &SceneConfig, table: TableTop) -> Camera {
        let position = self.offset();
        let corners = table.corners().map(|corner| [0.0, HEADROOM].map(|z| corner.extend(z) - position));
        let span = |rotation: Mat3| {
            let local = corners.as_flattened().iter().map(|&corner| rotation.transpose() * corner);
            let slopes = local.map(|corner| corner.truncate() / corner.z);
            slopes.fold((Vec2::MAX, Vec2::MIN), |(low, high), slope| (low.min(slope), high.max(slope)))
        };
        // Perspective puts the middle of the table off the middle of its picture; a few corrections settle the aim.
        let rotation = (0..3).fold(self.facing(-position), |rotation, _| {
            let (low, high) = span(rotation);
            self.facing(rotation * low.midpoint(high).extend(1.0))
        });
        let (low, high) = span(rotation);
        let half_frame = Vec2::new(config.width as f32, config.height as f32) / 2.0;
        self.camera_at(config, position, rotation, (half_frame / high.max(-low)).min_element() * self.zoom)
    }

    /// A camera in the same direction, at the distance from which the usual lens shows as much.
    pub fn with_usual_lens(self, config: &SceneConfig, table: TableTop) -> Camera {
        let (focal_length, radius) = (USUAL_LENS * config.width as f32, table.half().length());
        let at = |distance| Self { distance, ..self }.camera(config, table);
        // The lens that frames the table grows with the distance.
        let (_, far) = (0..16).fold((radius + HEADROOM, 4.0 * radius), |(near, far): (f32, f32), _| {
            let middle = near.midpoint(far);
            if at(middle).focal_length < focal_length { (middle, far) } else { (near, middle) }
        });
        Camera { focal_length, ..at(far) }
    }

    /// A camera in the same direction from `subject`, but close to it.
    fn close_up(self, config: &SceneConfig, subject: Vec3, rng: &mut Rng) -> Camera {
        let offset = Self { distance: rng.random_range(CLOSE_DISTANCES), ..self }.offset();
        let focal_length = rng.random_range(CLOSE_LENSES) * config.width as f32;
        self.camera_at(config, subject + offset, self.facing(-offset), focal_length)
    }

    fn camera_at(self, config: &SceneConfig, position: Vec3, rotation: Mat3, focal_length: f32) -> Camera {
        let (width, height, rotation) = (config.width, config.height, Quat::from_mat3(&rotation));
        Camera { position, rotation, focal_length, width, height, optics: self.optics }
    }

    fn offset(self) -> Vec3 {
        let (around, up) = (Vec2::from_angle(self.azimuth.to_radians()), Vec2::from_angle(self.elevation.to_radians()));
        Vec3::new(around.y * up.x, -around.x * up.x, up.y) * self.distance
    }

    fn facing(self, direction: Vec3) -> Mat3 {
        level(direction) * Mat3::from_rotation_z(self.roll.to_radians())
    }
}

/// Views of the whole table in random order, one in each of `count` bands of azimuth and of elevation.
pub(super) fn frontal(count: usize, rng: &mut Rng) -> Vec<Viewpoint> {
    let (azimuths, elevations) = (spread(-MAX_AZIMUTH..MAX_AZIMUTH, count, rng), spread(ELEVATIONS, count, rng));
    azimuths.into_iter().zip(elevations).map(|(azimuth, elevation)| Viewpoint::new(azimuth, elevation, rng)).collect()
}

/// A view of the whole of a table of any size, from any side if it is `freestanding`.
pub(super) fn anywhere(table: TableTop, freestanding: bool, rng: &mut Rng) -> Viewpoint {
    let reach = if freestanding { 180.0 } else { MAX_AZIMUTH };
    let usual = Viewpoint::new(0.0, rng.random_range(ELEVATIONS), rng);
    let distance = (usual.distance * table.half().length() / USUAL_RADIUS).min(FARTHEST);
    Viewpoint { azimuth: rng.random_range(-reach..reach), distance, ..usual }
}

/// A camera with the usual lens at a pose in the table's frame.
pub(super) fn posed(config: &SceneConfig, pose: Affine3A, rng: &mut Rng) -> Camera {
    let (position, rotation) = (pose.translation.into(), Quat::from_mat3a(&pose.matrix3).normalize());
    let (width, height, optics) = (config.width, config.height, optics(Style::Benchmark, rng));
    Camera { position, rotation, focal_length: USUAL_LENS * width as f32, width, height, optics }
}

/// The cameras of a benchmark scene.
pub(super) fn benchmark(config: &SceneConfig, table: TableTop, rng: &mut Rng) -> Vec<Camera> {
    let mut viewpoints = frontal(config.views, rng);
    for viewpoint in viewpoints.iter_mut().take(config.views / CROP_EVERY) {
        viewpoint.zoom = rng.random_range(CROPPED);
    }
    viewpoints.shuffle(rng);
    viewpoints.into_iter().map(|viewpoint| viewpoint.camera(config, table)).collect()
}

/// Cameras that each look at a part of the table, from the whole of it down to about the half at one end.
pub(super) fn panned(config: &SceneConfig, table: TableTop, count: usize, rng: &mut Rng) -> Vec<Camera> {
    let viewpoints = frontal(count, rng);
    let camera = |viewpoint: Viewpoint| {
        let part = TableTop { width: table.width * rng.random_range(PANNED_WIDTHS), ..table };
        let aside = (table.width - part.width) / 2.0 * if rng.random() { 1.0 } else { -1.0 };
        let camera = Viewpoint { zoom: rng.random_range(PANNED_ZOOMS), ..viewpoint }.camera(config, part);
        Camera { position: camera.position + Vec3::X * aside, ..camera }
    };
    viewpoints.into_iter().map(camera).collect()
}

/// The cameras of a domain-randomised scene: views of the whole table, views that crop it and close-ups, a third of
/// each. They stand on every side of a table that is `freestanding`.
pub(super) fn randomised(config: &SceneConfig, layout: &TableLayout, freestanding: bool, rng: &mut Rng) -> Vec<Camera> {
    let reach = if freestanding { 180.0 } else { MAX_AZIMUTH };
    let angles =
        spread(-reach..reach, config.views, rng).into_iter().zip(spread(RANDOMISED_ELEVATIONS, config.views, rng));
    let camera = |(turn, (azimuth, elevation)): (usize, (f32, f32))| {
        let (roll, optics) = (rng.random_range(-7.0..7.0), optics(Style::Wild, rng));
        let whole = Viewpoint { azimuth, roll, optics, ..Viewpoint::new(0.0, elevation, rng) };
        let cropped = Viewpoint { zoom: rng.random_range(RANDOMISED_CROPPED), ..whole }.camera(config, layout.table);
        match turn % 3 {
            // Some stand back, so that what is beside the table shows.
            0 => Viewpoint { zoom: whole.zoom * rng.random_range(0.7..1.0), ..whole }.camera(config, layout.table),
            1 => cropped,
            _ => close_up(config, layout, whole, rng).unwrap_or(cropped),
        }
    };
    let mut cameras: Vec<Camera> = angles.enumerate().map(camera).collect();
    cameras.shuffle(rng);
    cameras
}

/// The frame of a camera that looks along `direction` and is not rolled.
pub(super) fn level(direction: Vec3) -> Mat3 {
    let ahead = direction.normalize();
    let right = ahead.cross(Vec3::Z).normalize();
    Mat3::from_cols(right, ahead.cross(right), ahead)
}

/// Looks at a spot near one of the objects, unless that would put the camera against something.
fn close_up(config: &SceneConfig, layout: &TableLayout, viewpoint: Viewpoint, rng: &mut Rng) -> Option<Camera> {
    let (_, subject) = layout.objects.choose(rng)?;
    let aside = Vec3::new(rng.random_range(-0.08..0.08), rng.random_range(-0.08..0.08), 0.0);
    let camera = viewpoint.close_up(config, subject.body.middle() + aside, rng);
    layout.everything().all(|prop| prop.body.distance_to(camera.position) > CLEARANCE).then_some(camera)
}

fn optics(style: Style, rng: &mut Rng) -> CameraOptics {
    let strength = if style == Style::Wild { 1.0 } else { 0.5 };
    let stops: f32 = rng.random_range(-0.9..0.6) * strength;
    let warmth = rng.random_range(-0.14..0.14) * strength;
    CameraOptics {
        gain: Vec3::new(1.0 + warmth, 1.0, 1.0 - warmth) * stops.exp2(),
        blur: if rng.random_bool(SHARP_CHANCE) { 0.0 } else { 0.3 + rng.random_range(0.0..0.7) * strength },
        vignette: rng.random_range(0.0..0.4) * strength,
    }
}

/// A value from each of `count` equal bands of a range, in random order.
fn spread(range: Range<f32>, count: usize, rng: &mut Rng) -> Vec<f32> {
    let step = (range.end - range.start) / count as f32;
    let mut values: Vec<f32> =
        (0..count).map(|band| range.start + step * (band as f32 + rng.random::<f32>())).collect();
    values.shuffle(rng);
    values
}
