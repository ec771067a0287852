//! How a room is set up for one scene: its light, and whether the table stands against the wall.

use glam::{Mat3A, Vec3, Vec3A};
use rand::RngExt;
use worldflow_core::{Rng, Seed};

use super::render::{Body, Light};
use super::spec::Style;
use super::structure::Structure;

/// The chance that the table of a domain-randomised scene stands away from the wall.
const FREESTANDING_CHANCE: f64 = 0.5;
/// How far the wall then moves back: beyond any camera.
const WALL_RETREAT: f32 = 1.9;
/// What lies wholly this far behind the table's back edge belongs to the wall.
const WALL_GAP: f32 = 0.015;

/// A structure with one scene's light and wall position.
pub(super) struct RoomSetup<'a> {
    pub structure: &'a Structure,
    pub style: Style,
    pub light: Light,
    /// The room with its back wall moved away, if it has been.
    opened: Option<Body>,
}

impl<'a> RoomSetup<'a> {
    pub fn draw(structure: &'a Structure, style: Style, seed: Seed) -> Self {
        let rng = &mut seed.rng();
        Self::new(structure, style, style == Style::Wild && rng.random_bool(FREESTANDING_CHANCE), rng)
    }

    pub fn new(structure: &'a Structure, style: Style, freestanding: bool, rng: &mut Rng) -> Self {
        let opened = freestanding.then(|| opened(structure));
        let strength = if style == Style::Wild { 1.0 } else { 0.5 };
        // A lamp cannot be behind a wall that is close.
        let turn: f32 = if opened.is_some() { 180.0 } else { 25.0 };
        let Light { towards, lamp, ambient } = structure.light;
        let towards = Mat3A::from_rotation_z(rng.random_range(-turn..turn).to_radians()) * towards;
        // From overcast to harsh, at about the same brightness.
        let harshness: f32 = rng.random_range(-0.8..0.6) * strength;
        let light = Light {
            towards: (towards * Vec3A::new(1.0, 1.0, 1.0 + rng.random_range(-0.5..0.3) * strength)).normalize(),
            lamp: lamp * (1.0 + harshness),
            ambient: ambient * (1.0 - 0.7 * harshness),
        };
        Self { structure, style, light, opened }
    }

    pub fn is_freestanding(&self) -> bool {
        self.opened.is_some()
    }

    pub fn room(&self) -> &Body {
        self.opened.as_ref().unwrap_or(&self.structure.room)
    }
}

fn opened(structure: &Structure) -> Body {
    let (mut room, behind) = (structure.room.mesh.clone(), structure.table.half().y + WALL_GAP);
    for face in room.faces.iter_mut().filter(|face| face.corners.iter().all(|corner| corner.y > behind)) {
        face.corners = face.corners.map(|corner| corner + Vec3::Y * WALL_RETREAT);
    }
    Body::new(room)
}
