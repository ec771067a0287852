//! Tells whether a category's smallest asset would go unconfirmed at a placement, without rendering it there.
//!
//! From each direction the probe's outline is covered evenly with a few points of its surface. The share of them that
//! pass a view's depth test is the share of the outline that would show.

use std::f32::consts::{FRAC_PI_2, PI, TAU};
use std::sync::OnceLock;

use glam::{Mat3A, Vec2, Vec3A};
use obvhs::ray::Ray;

use super::assets::{Asset, Symmetry};
use super::bits::Bits;
use super::camera::{Camera, Lens, NEAREST};
use super::config::SceneConfig;
use super::render::{Body, Frame};

/// Directions from which outlines are sampled: 10 degrees apart around the probe, and 5 apart upwards.
const AZIMUTHS: usize = 36;
const ELEVATIONS: usize = 18;
const OUTLINE_POINTS: usize = 64;
/// Enough rays to find that many points on a thin, slanting thing.
const OUTLINE_RAYS: usize = 8192;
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
    points: Vec<Vec3A>,
    /// Square metres, across that direction.
    area: f32,
}

/// A view made ready for probing. It is built from the depth image alone, so equal pictures give equal bits.
pub(super) struct Sightlines<'a> {
    config: &'a SceneConfig,
    lens: Lens,
    width: u32,
    /// For each pixel, the depth of what it shows above the table top; infinite where it shows nothing there.
    obstacles: Vec<f32>,
    sites: Vec<Site>,
}

/// A site as one camera sees it.
struct Site {
    /// In the camera's frame.
    local: Vec3A,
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
            let ray = Ray::new_inf(across * spot.x + up * spot.y + towards * self.asset.size.length(), -towards);
            points.extend(self.body.hit(&ray).map(|hit| ray.origin + ray.direction * hit.distance));
            rays += 1;
        }
        Outline { area: extent.element_product() * points.len() as f32 / rays as f32, points }
    }
}

impl<'a> Sightlines<'a> {
    pub fn new(config: &'a SceneConfig, camera: &Camera, frame: &Frame, sites: &[Vec2]) -> Self {
        let lens = camera.lens();
        let obstacle = |(x, y, millimetres): (u32, u32, &image::Luma<u16>)| {
            let depth = f32::from(millimetres[0]) / 1000.0;
            let height = lens.position.z + lens.direction(Vec2::new(x as f32, y as f32) + 0.5).z * depth;
            if depth > 0.0 && height > TABLE_TOLERANCE { depth } else { f32::INFINITY }
        };
        let site = |position: &Vec2| {
            let point = Vec3A::from(position.extend(0.0));
            let (local, to_camera) = (lens.local(point), lens.position - point);
            Site {
                local,
                azimuth: to_camera.truncate().to_angle(),
                elevation: to_camera.z.atan2(to_camera.truncate().length()),
                pixels_per_square_metre: lens.focal_length.powi(2) * local.length() / local.z.max(NEAREST).powi(3),
            }
        };
        let obstacles = frame.depth.enumerate_pixels().map(obstacle).collect();
        let sites = sites.iter().map(site).collect();
        Self { config, width: camera.width, obstacles, sites, lens }
    }

    /// Those of the `candidates` placements at which the probe would go unconfirmed.
    pub fn unconfirmed(&self, probe: &Probe, candidates: &Bits) -> Bits {
        let yaws = probe.yaws(self.config);
        let rotations: Vec<Mat3A> = yaws.iter().map(|&yaw| self.lens.rotation * Mat3A::from_rotation_z(yaw)).collect();
        candidates.retained(|placement| {
            let (orientation, site) = (placement / self.sites.len(), &self.sites[placement % self.sites.len()]);
            let outline = probe.outline(site.azimuth - yaws[orientation], site.elevation);
            let pixels = outline.area * site.pixels_per_square_metre;
            let needed = (self.config.pixels_to_confirm(pixels) / pixels * outline.points.len() as f32).ceil() as usize;
            let shown = outline.points.iter().filter(|&&point| self.shows(site.local + rotations[orientation] * point));
            shown.take(needed).count() < needed
        })
    }

    #[inline]
    fn shows(&self, local: Vec3A) -> bool {
        let obstacle = |pixel: Vec2| self.obstacles[(pixel.y as u32 * self.width + pixel.x as u32) as usize];
        self.lens.framed(local).is_some_and(|pixel| local.z < obstacle(pixel))
    }
}
