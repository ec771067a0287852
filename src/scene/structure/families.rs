//! The families of room. Patterns are sized in metres.

use glam::Vec3;

use crate::scene::mesh::{Material, Pattern};
use crate::scene::variety::Variety;

type Family = (&'static str, fn(&mut Variety) -> Decor);

pub const TRAINING: &[Family] = &[
    ("kitchen", kitchen),
    ("office", office),
    ("dining-room", dining_room),
    ("workshop", workshop),
    ("classroom", classroom),
    ("lounge", lounge),
];

pub const HELD_OUT: &[Family] = &[("cafe", cafe), ("laboratory", laboratory), ("patio", patio)];

const WARM: &[u32] = &[0xFFF1DC, 0xFFEBD0];
const NEUTRAL: &[u32] = &[0xFFFFFF, 0xFFFAF0];
const COOL: &[u32] = &[0xF0F6FF, 0xF4FFFA];

/// What a family decides about a room.
pub struct Decor {
    pub top: Material,
    pub legs: Legs,
    /// The legs, the skirting board and the picture's frame.
    pub frame: Material,
    pub floor: Material,
    pub wall: Material,
    pub lamp: Vec3,
}

pub enum Legs {
    Round,
    Square,
    Cabinet,
}

fn kitchen(variety: &mut Variety) -> Decor {
    Decor {
        top: stone(variety.colour(&[0xCFCBC2, 0x6E7074, 0xBFAF98]), 0.03),
        legs: Legs::Cabinet,
        frame: Material::matte(variety.colour(&[0xE9E6DE, 0x4F6B78, 0x8A9A7B])),
        floor: tiles(variety.colour(&[0xA8866A, 0x8E9296]), [0.3, 0.3, 0.0]),
        wall: tiles(variety.colour(&[0xF2F2EE, 0xBFD9DC, 0xEFE3BE]), [0.14, 0.0, 0.14]),
        lamp: variety.colour(NEUTRAL),
    }
}

fn office(variety: &mut Variety) -> Decor {
    Decor {
        top: wood(variety.colour(&[0xD9BE94, 0xC9C6BE, 0xB9966B]), 0.85),
        legs: Legs::Round,
        frame: Material::glossy(variety.colour(&[0x35373B, 0xA9ACB0]), 0.4),
        floor: stone(variety.colour(&[0x56627A, 0x6A6C70]), 0.04),
        wall: Material::matte(variety.colour(&[0xEDEDEA, 0xD5DEE8])),
        lamp: variety.colour(COOL),
    }
}

fn dining_room(variety: &mut Variety) -> Decor {
    let (timber, paper) =
        (variety.colour(&[0x8A5A36, 0x9C6B40, 0x74482C]), variety.colour(&[0xE6D9BD, 0xCCD8C0, 0xE3C9C0]));
    Decor {
        top: wood(timber, 0.6),
        legs: Legs::Square,
        frame: Material::matte(timber * 0.7),
        floor: wood(variety.colour(&[0xC9AB7E, 0xB8B0A2]), 0.7),
        wall: Material::matte(paper).with(Pattern::Checks, paper * 0.82, [0.07, 0.0, 0.0]),
        lamp: variety.colour(WARM),
    }
}

fn workshop(variety: &mut Variety) -> Decor {
    Decor {
        top: wood(variety.colour(&[0xC7A36E, 0xA89070]), 0.55),
        legs: Legs::Square,
        frame: Material::matte(variety.colour(&[0x3E5A4A, 0x7A3028, 0x36485E])),
        floor: stone(variety.colour(&[0x8B8B88, 0x77736C]), 0.25),
        wall: tiles(variety.colour(&[0xB5B3AC, 0xCFCABB]), [0.4, 0.0, 0.2]),
        lamp: variety.colour(COOL),
    }
}

fn classroom(variety: &mut Variety) -> Decor {
    let lino = variety.colour(&[0xB9B49E, 0x9FAFA8]);
    Decor {
        top: Material::glossy(variety.colour(&[0x8FAE9A, 0x93A9C2, 0xD8CBA8]), 0.1),
        legs: Legs::Round,
        frame: Material::glossy(variety.colour(&[0x44464A, 0x8A3A30]), 0.3),
        floor: Material::matte(lino).with(Pattern::Checks, lino * 0.6, [0.3, 0.3, 0.0]),
        wall: Material::matte(variety.colour(&[0xF0E6BC, 0xF2EFE8])),
        lamp: variety.colour(NEUTRAL),
    }
}

fn lounge(variety: &mut Variety) -> Decor {
    let cloth = variety.colour(&[0xDDD6C6, 0xA9B8C8, 0xBFA39C]);
    Decor {
        top: Material::matte(cloth).with(Pattern::Checks, cloth * 0.86, [0.06, 0.06, 0.0]),
        legs: Legs::Square,
        frame: Material::matte(variety.colour(&[0x4A3222, 0xE8E4DA])),
        floor: wood(variety.colour(&[0x7A5436, 0x9A7448]), 0.6),
        wall: stone(variety.colour(&[0x7F9A94, 0xC29A7C, 0x8C8FA8]), 0.4),
        lamp: variety.colour(WARM),
    }
}

fn cafe(variety: &mut Variety) -> Decor {
    Decor {
        top: stone(variety.colour(&[0xE2DED6, 0xD0C2B2]), 0.14),
        legs: Legs::Round,
        frame: Material::glossy(variety.colour(&[0x222224, 0x8A6E38]), 0.5),
        floor: wood(variety.colour(&[0x5E4630, 0x6F6256]), 0.6),
        wall: tiles(variety.colour(&[0xA85A42, 0x8F5240]), [0.22, 0.0, 0.075]),
        lamp: variety.colour(WARM),
    }
}

fn laboratory(variety: &mut Variety) -> Decor {
    Decor {
        top: Material::glossy(variety.colour(&[0x6C7880, 0xB4BCC0]), 0.15),
        legs: Legs::Cabinet,
        frame: Material::matte(variety.colour(&[0xE4E8EA, 0x5F86A8])),
        floor: stone(variety.colour(&[0xA4BBB4, 0xB0B8C6]), 0.05),
        wall: tiles(variety.colour(&[0xEEF3F2, 0xDCEBE2]), [0.6, 0.0, 0.0]),
        lamp: variety.colour(COOL),
    }
}

fn patio(variety: &mut Variety) -> Decor {
    let teak = variety.colour(&[0xA8835A, 0x9A9488]);
    Decor {
        top: Material::matte(teak).with(Pattern::Seams, teak * 0.6, [0.0, 0.09, 0.0]),
        legs: Legs::Square,
        frame: Material::matte(teak * 0.6),
        floor: tiles(variety.colour(&[0xB5A48E, 0x8F8C86]), [0.45, 0.45, 0.0]),
        wall: stone(variety.colour(&[0xEADFC8, 0xDDB890]), 0.06),
        lamp: variety.colour(NEUTRAL) * 1.2,
    }
}

/// Grain along x, whose dark streaks have `streak` of the colour's brightness.
fn wood(colour: Vec3, streak: f32) -> Material {
    Material::glossy(colour, 0.08).with(Pattern::Mottle, colour * streak, [0.45, 0.025, 0.025])
}

fn stone(colour: Vec3, blotch: f32) -> Material {
    Material::glossy(colour, 0.05).with(Pattern::Mottle, colour * 0.75, [blotch; 3])
}

fn tiles(colour: Vec3, size: [f32; 3]) -> Material {
    Material::glossy(colour, 0.1).with(Pattern::Seams, colour * 0.5 + 0.08, size)
}
