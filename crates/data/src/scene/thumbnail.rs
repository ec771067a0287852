//! Pictures of the catalogue's assets at their size, for checking that each looks and stands as it should.

use glam::{Quat, Vec2, Vec3, Vec3A};
use image::RgbImage;
use rayon::prelude::*;

use super::assets::{Asset, AssetKind, Catalogue, Family};
use super::camera::{Camera, CameraOptics};
use super::lettering::label;
use super::mesh::{Material, Mesh, Pattern3d, block, rgb};
use super::record::Pose;
use super::render::{Body, Light, RayScene, render};
use super::rig::level;

const SIZE: [u32; 2] = [320, 200];
/// Variants of a built-in recipe that stand side by side.
const VARIANTS: u32 = 3;
/// Radians by which an asset is turned, so that its front and one side both show.
const YAW: f32 = -0.45;
/// The side of the floor's squares and the length of the ruler, in metres.
const SCALE: f32 = 0.1;

/// A picture of a few variants of a built-in kind, or of one of the user's meshes, beside a 10 cm ruler.
#[derive(Clone, Debug, PartialEq)]
pub struct Thumbnail {
    /// The category or the kind of occluder.
    pub name: String,
    pub is_occluder: bool,
    /// The user's mesh, as their list names it.
    pub file: Option<String>,
    /// The extent of the first asset shown along its own x, y and z, in metres.
    pub size: [f32; 3],
    pub picture: RgbImage,
}

impl Catalogue {
    /// Every category in order, and then every occluder. With `families`, a category shows one of each further family.
    pub fn thumbnails(&self, families: bool) -> Vec<Thumbnail> {
        let categories = self.categories.par_iter().flat_map(|kind| thumbnails(kind, false, families));
        categories.chain(self.occluders.par_iter().flat_map(|kind| thumbnails(kind, true, false))).collect()
    }
}

fn thumbnails(kind: &AssetKind, is_occluder: bool, families: bool) -> Vec<Thumbnail> {
    let thumbnail = |file: Option<&str>, assets: &[Asset]| Thumbnail {
        name: kind.name.clone(),
        is_occluder,
        file: file.map(str::to_owned),
        size: assets[0].size.into(),
        picture: picture(assets),
    };
    let mut built: Vec<Asset> =
        (0..if families { 1 } else { VARIANTS }).filter_map(|variant| kind.built(variant)).collect();
    built.extend((1..).zip(Family::ALL).filter(|_| families).filter_map(|(variant, one)| kind.of_family(variant, one)));
    let imported = kind.imported.iter().map(|mesh| thumbnail(Some(&mesh.file), std::slice::from_ref(&mesh.asset)));
    (!built.is_empty()).then(|| thumbnail(None, &built)).into_iter().chain(imported).collect()
}

fn picture(assets: &[Asset]) -> RgbImage {
    let pitch = assets.iter().map(|asset| asset.size.truncate().length()).fold(0.0, f32::max);
    let place = |(index, asset): (usize, &Asset)| {
        let position = Vec2::X * pitch * (index as f32 - (assets.len() - 1) as f32 / 2.0);
        asset.body(Pose { position, yaw: YAW }.transform())
    };
    let mut bodies: Vec<Body> = assets.iter().enumerate().map(place).collect();
    let ruler_at = Vec3::new(0.0, -pitch / 2.0 - 0.02, 0.0);
    bodies.push(Body::new(ruler().moved(ruler_at.x, ruler_at.y, 0.0)));

    let camera = framing(&bodies);
    let squares = Material::matte(rgb(0xC9CCD1)).with(Pattern3d::Checks, rgb(0xB7BBC2), [SCALE, SCALE, 0.0]);
    let floor = Body::new(block(40.0, 40.0, 0.1).moved(0.0, 0.0, -0.1).painted(squares));
    let towards = Vec3A::new(-0.35, -0.45, 0.82).normalize();
    let light = Light { towards, lamp: Vec3A::splat(0.6), ambient: Vec3A::splat(0.6) };
    let world = RayScene { room: &floor, props: bodies.iter().collect(), objects: 0, light };
    let mut picture = render(&world, &camera, 2).colour;
    let projector = camera.projector();
    label(&mut picture, &["10 CM"], projector.pixel(projector.local(ruler_at.into())) + Vec2::Y * 16.0, 1);
    picture
}

/// Ten blocks of a centimetre, red and white in turn.
fn ruler() -> Mesh {
    let step = SCALE / 10.0;
    let part = |index: usize| {
        let paint = Material::matte(rgb([0xD02018, 0xFFFFFF][index % 2]));
        block(step, step, step / 5.0).painted(paint).moved((index as f32 - 4.5) * step, 0.0, 0.0)
    };
    (0..10).map(part).sum()
}

/// A camera in front of the bodies and a little above, which just holds them all.
fn framing(bodies: &[Body]) -> Camera {
    let corners: Vec<Vec3> = bodies.iter().flat_map(Body::box_corners).map(Vec3::from).collect();
    let (low, high) = corners.iter().fold((Vec3::MAX, Vec3::MIN), |(low, high), &at| (low.min(at), high.max(at)));
    let ahead = Vec3::new(0.0, 0.87, -0.5);
    let (position, rotation) = (low.midpoint(high) - ahead * 3.0 * low.distance(high), level(ahead));
    let slopes = corners.iter().map(|&corner| rotation.transpose() * (corner - position));
    let widest = slopes.map(|local| local.truncate().abs() / local.z).fold(Vec2::ZERO, Vec2::max);
    let [width, height] = SIZE;
    let focal_length = (Vec2::new(width as f32 * 0.48, height as f32 * 0.42) / widest).min_element();
    let rotation = Quat::from_mat3(&rotation);
    Camera { position, rotation, focal_length, width, height, optics: CameraOptics::default() }
}
