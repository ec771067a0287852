//! Rooms of blocks and cylinders, ray-cast without any of the code under test, in a world that is not upright.

use glam::{Affine3A, Mat3A, Quat, Vec2, Vec3, Vec3A};
use image::{Rgb, RgbImage};
use worldflow_core::Bounds;
use worldflow_reason::evidence::Category;

use crate::posed::{Input, Posed, PosedView, SizeRange};
use crate::{Camera, ColourDescriptor, DepthMap, Detection, Thresholds, ViewPrediction, pose_rows};

pub const NAMES: [&str; 4] = ["mug", "keyboard", "knife", "laptop"];
pub const MUG: Category = Category(0);
pub const KEYBOARD: Category = Category(1);
pub const KNIFE: Category = Category(2);
pub const LAPTOP: Category = Category(3);

const SIZE: Vec2 = Vec2::new(240.0, 180.0);
const FOCAL: f32 = 200.0;

#[derive(Clone, Copy)]
pub struct Solid {
    pub low: Vec3,
    pub high: Vec3,
    pub is_round: bool,
    /// What a detector calls it.
    pub name: Option<Category>,
}

pub fn block(middle: [f32; 2], size: [f32; 3]) -> Solid {
    let (middle, size) = (Vec2::from(middle), Vec3::from(size));
    let [low, high] = [(-0.5, 0.0), (0.5, size.z)].map(|(side, z)| (middle + side * size.truncate()).extend(z));
    Solid { low: low.min(high), high: low.max(high), is_round: false, name: None }
}

pub fn mug(x: f32, y: f32) -> Solid {
    Solid { is_round: true, name: Some(MUG), ..block([x, y], [0.09, 0.09, 0.1]) }
}

/// A top of 1 by 0.7 m about the origin.
pub fn table() -> Solid {
    block([0.0, 0.0], [1.0, 0.7, -0.04])
}

pub fn to_world() -> Affine3A {
    Affine3A::from_rotation_translation(Quat::from_scaled_axis(Vec3::new(2.0, -0.7, 0.4)), Vec3::new(3.0, -1.0, 2.0))
}

/// A camera that looks at `target` from so many degrees round from the front and up, and so many metres away.
pub fn camera(target: [f32; 2], azimuth: f32, elevation: f32, distance: f32) -> Affine3A {
    let ((sin, cos), up) = (azimuth.to_radians().sin_cos(), Vec2::from_angle(elevation.to_radians()));
    let (back, right) = (Vec3A::new(sin * up.x, -cos * up.x, up.y), Vec3A::new(cos, sin, 0.0));
    let translation = Vec3A::new(target[0], target[1], 0.0) + back * distance;
    to_world() * Affine3A { matrix3: Mat3A::from_cols(right, right.cross(back), -back), translation }
}

/// Three cameras that each take in the whole table.
pub fn all_round() -> Vec<Affine3A> {
    [10.0, 130.0, 250.0].map(|azimuth| camera([0.0, 0.0], azimuth, 55.0, 1.5)).into()
}

impl Solid {
    fn hit(&self, origin: Vec3, ray: Vec3) -> Option<f32> {
        let (from, to) = ((self.low - origin) / ray, (self.high - origin) / ray);
        let (mut near, mut far) = (from.min(to).max_element(), from.max(to).min_element());
        if self.is_round {
            let (offset, flat) = ((origin - self.low.midpoint(self.high)).truncate(), ray.truncate());
            let (middle, radius) = (-offset.dot(flat) / flat.length_squared(), (self.high.x - self.low.x) / 2.0);
            let square = (radius * radius - (offset + flat * middle).length_squared()) / flat.length_squared();
            let half = (square >= 0.0).then(|| square.sqrt())?;
            (near, far) = (near.max(middle - half), far.min(middle + half));
        }
        (0.0 < near && near <= far).then_some(near)
    }
}

#[derive(Clone)]
pub struct Shot {
    pub pose: Affine3A,
    pub is_metric: bool,
    pub picture: RgbImage,
    /// Empty for none.
    pub depth: Vec<f32>,
    pub prediction: ViewPrediction,
}

/// A floor is added. Each named solid is detected if 30 of its pixels show.
pub fn shoot(solids: &[Solid], poses: &[Affine3A]) -> Vec<Shot> {
    let floor = Solid { low: Vec3::new(-20.0, -20.0, -0.8), high: Vec3::new(20.0, 20.0, -0.75), ..table() };
    let solids = [solids, &[floor]].concat();
    let shot = |&pose: &Affine3A| {
        let (to_room, mut pixels) = (to_world().inverse() * pose, vec![Vec::new(); solids.len()]);
        let (mut picture, mut depth) = (RgbImage::new(SIZE.x as u32, SIZE.y as u32), Vec::new());
        for (x, y, colour) in picture.enumerate_pixels_mut() {
            let pixel = Vec2::new(x as f32, y as f32) + 0.5;
            let ray = to_room.transform_vector3(((pixel - SIZE / 2.0) / FOCAL).extend(1.0));
            let hits = solids
                .iter()
                .enumerate()
                .filter_map(|(number, one)| Some((number, one.hit(to_room.translation.into(), ray)?)));
            let hit = hits.min_by(|one, other| one.1.total_cmp(&other.1));
            depth.push(hit.map_or(0.0, |hit| hit.1));
            if let Some((number, _)) = hit {
                pixels[number].push(pixel / SIZE);
                // A slight grain, as any picture has.
                *colour =
                    Rgb([70, 110, 170].map(|step| (((number as u32 + 1) * step) % 200 + (x * 7 + y * 3) % 5) as u8));
            }
        }
        let detection = |(solid, pixels): (&Solid, &Vec<Vec2>)| {
            let name = solid.name.filter(|_| pixels.len() >= 30)?;
            let (low, high) = (pixels.iter().copied().reduce(Vec2::min)?, pixels.iter().copied().reduce(Vec2::max)?);
            let log_odds = (0..NAMES.len()).map(|category| if category == name.0 { 5.0 } else { -9.0 }).collect();
            Some(Detection {
                bounds: Bounds { low, high },
                log_odds,
                location: None,
                colour: ColourDescriptor::default(),
            })
        };
        let detections = solids.iter().zip(&pixels).filter_map(detection).collect();
        let (fingerprint, categories) = (format!("{pose:?}"), NAMES.len());
        let prediction =
            ViewPrediction { fingerprint, categories, detections, in_distribution: true, ..Default::default() };
        Shot { pose, is_metric: true, picture, depth, prediction }
    };
    poses.iter().map(shot).collect()
}

pub fn fuse(shots: &[Shot], area: Option<[Vec3; 4]>) -> Result<Posed, String> {
    fuse_with(shots, area, &NAMES.map(SizeRange::of))
}

pub fn fuse_with(shots: &[Shot], area: Option<[Vec3; 4]>, sizes: &[SizeRange]) -> Result<Posed, String> {
    let (width, height, centre, mut views) = (SIZE.x as u32, SIZE.y as u32, SIZE / 2.0 - 0.5, Vec::new());
    for shot in shots {
        let camera =
            Camera::new([[FOCAL, 0.0, centre.x], [0.0, FOCAL, centre.y], [0.0, 0.0, 1.0]], pose_rows(shot.pose));
        let camera = if shot.is_metric { camera } else { camera.without_scale() };
        let depth = DepthMap::from_metres(width, height, shot.depth.clone()).ok();
        let view = PosedView::new(camera.projection(width, height)?, depth.as_ref(), &shot.picture)?;
        view.check_against(&Vec::from_iter(&views))?;
        views.push(view);
    }
    let input = |number: usize| Input {
        prediction: &shots[number].prediction,
        view: Some(&views[number]),
        picture: Some(&shots[number].picture),
    };
    let inputs = Vec::from_iter((0..shots.len()).map(input));
    Posed::new(&inputs, area, sizes, NAMES.len(), &Thresholds::default())
}
