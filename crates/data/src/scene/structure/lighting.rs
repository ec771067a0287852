//! The kinds of light that a room can have.

use glam::{Vec2, Vec3A};

use crate::scene::recipe_rng::RecipeRng;
use crate::scene::render::Light;

#[derive(Clone, Copy)]
pub enum Lighting {
    Bulb,
    Ceiling,
    Tubes,
    Window,
    Sun,
    Overcast,
}

impl Lighting {
    /// A lamp somewhere in front, so that shadows fall towards the wall and the wall casts none.
    pub fn light(self, rng: &mut RecipeRng) -> Light {
        // The lamp's colours, its degrees above the table, and its strength and that of the light from all around.
        let (tints, [lowest, highest], lamp, ambient) = match self {
            Self::Bulb => ([0xFFF1DC, 0xFFEBD0], [52.0, 68.0], 0.68, 0.52),
            Self::Ceiling => ([0xFFFFFF, 0xFFFAF0], [60.0, 75.0], 0.58, 0.58),
            Self::Tubes => ([0xF0F6FF, 0xF4FFFA], [66.0, 80.0], 0.48, 0.66),
            Self::Window => ([0xF4F8FF, 0xFFF6E8], [42.0, 54.0], 0.72, 0.56),
            Self::Sun => ([0xFFFAEC, 0xFFF4E0], [48.0, 66.0], 0.88, 0.48),
            Self::Overcast => ([0xF2F6FF, 0xFAFAFF], [50.0, 70.0], 0.3, 0.82),
        };
        let around = Vec2::from_angle(rng.between(-60.0, 60.0).to_radians());
        let up = Vec2::from_angle(rng.between(lowest, highest).to_radians());
        let tint = Vec3A::from(rng.colour(&tints));
        Light {
            towards: Vec3A::new(around.y * up.x, -around.x * up.x, up.y),
            lamp: tint * lamp * rng.between(0.88, 1.12),
            ambient: tint.lerp(Vec3A::ONE, 0.6) * ambient * rng.between(0.92, 1.08),
        }
    }
}
