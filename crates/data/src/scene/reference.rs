//! The marked picture of the empty table, which tells a regional question's reader which region is which.

use glam::{Vec2, Vec3A};
use image::{Pixel, Rgb};
use worldflow_reason::evidence::Region;

use super::camera::{Camera, CameraOptics};
use super::config::SceneConfig;
use super::lettering::label;
use super::record::{Pose, Scene, SceneView};
use super::render::{Frame, RayScene, render};
use super::structure::Structure;

/// Half the width of the lines between regions, in metres.
const LINE: f32 = 0.005;
/// The picture's width in pixels for each pixel of a letter's dot.
const WIDTH_PER_DOT: u32 = 160;

/// The empty table with its four regions tinted and named. It is no evidence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    /// The scene's view whose camera took it.
    pub view: usize,
    pub frame: Frame,
}

impl Scene {
    /// The reference picture of a scene that was generated in `structure`, from the camera that shows the regions
    /// best. There is none if no view shows the table's front.
    pub fn reference(&self, config: &SceneConfig, structure: &Structure) -> Option<Reference> {
        let legible = self.views.iter().enumerate().filter(|(_, view)| view.shows_front);
        // A cropped table would set the labels farthest apart, so the whole of it comes first.
        let score = |view: &SceneView| (view.framed.count_ones(), self.label_spacing(&view.camera) as u32);
        let (view, _) = legible.max_by_key(|(_, view)| score(view))?;
        let camera = Camera { optics: CameraOptics::default(), ..self.views[view].camera };
        let empty = RayScene { room: &structure.room, props: Vec::new(), objects: 0, light: self.light };
        let mut frame = render(&empty, &camera, config.supersampling);

        let projector = camera.projector();
        for (x, y, pixel) in frame.colour.enumerate_pixels_mut() {
            let direction = projector.direction(Vec2::new(x as f32, y as f32) + 0.5);
            let position = (projector.position - direction * (projector.position.z / direction.z)).truncate();
            if direction.z < 0.0 && position.abs().cmple(self.table.half()).all() {
                let (_, tint) = marks(Pose { position, yaw: 0.0 }.region());
                let on_line = position.abs().min_element() < LINE;
                *pixel = if on_line { Rgb([255; 3]) } else { pixel.map2(&tint, u8::midpoint) };
            }
        }
        for (position, pixel) in self.region_middles(&camera) {
            let (name, _) = marks(Pose { position, yaw: 0.0 }.region());
            label(&mut frame.colour, &name, pixel, (camera.width / WIDTH_PER_DOT).max(1));
        }
        Some(Reference { view, frame })
    }

    /// The middle of each region, on the table and in a camera's image.
    fn region_middles(&self, camera: &Camera) -> [(Vec2, Vec2); 4] {
        let projector = camera.projector();
        let pixel = |corner: Vec2| projector.pixel(projector.local(Vec3A::from(corner.extend(0.0)) / 2.0));
        self.table.corners().map(|corner| (corner / 2.0, pixel(corner)))
    }

    /// How far apart the closest two labels would be, allowing for their being twice as wide as tall.
    fn label_spacing(&self, camera: &Camera) -> f32 {
        let pixels = self.region_middles(camera).map(|(_, pixel)| pixel * Vec2::new(0.5, 1.0));
        let pairs = (0..4).flat_map(|one| (0..one).map(move |other| (pixels[one] - pixels[other]).abs().max_element()));
        pairs.fold(f32::MAX, f32::min)
    }
}

fn marks(region: Region) -> ([&'static str; 2], Rgb<u8>) {
    match region {
        Region::FrontLeft => (["FRONT", "LEFT"], Rgb([230, 60, 50])),
        Region::FrontRight => (["FRONT", "RIGHT"], Rgb([250, 210, 40])),
        Region::BackLeft => (["BACK", "LEFT"], Rgb([40, 110, 240])),
        Region::BackRight => (["BACK", "RIGHT"], Rgb([40, 190, 100])),
    }
}
