//! The families of room. Patterns are sized in metres.

use glam::Vec3;

use super::furniture::{Legs, Stand};
use super::lighting::Lighting;
use super::walls::Fitting;
use crate::scene::mesh::{Material, Pattern3d, rgb};
use crate::scene::recipe_rng::RecipeRng;

type RoomFamily = (&'static str, fn(&mut RecipeRng) -> Decor);

pub const TRAINING: &[RoomFamily] = &[
    ("kitchen", kitchen),
    ("office", office),
    ("dining-room", dining_room),
    ("workshop", workshop),
    ("classroom", classroom),
    ("lounge", lounge),
    ("bedroom", bedroom),
    ("bathroom", bathroom),
    ("garden", garden),
    ("study", study),
];

pub const HELD_OUT: &[RoomFamily] =
    &[("cafe", cafe), ("laboratory", laboratory), ("patio", patio), ("nursery", nursery), ("cabin", cabin)];

/// What a family decides about a room.
pub struct Decor {
    /// The table's usual width and depth.
    pub size: [f32; 2],
    pub top: Material,
    pub legs: Legs,
    /// The legs, the side table and the woodwork of the walls.
    pub frame: Material,
    pub stand: Stand,
    pub floor: Material,
    pub rug: Option<Material>,
    pub wall: Material,
    pub fitting: Fitting,
    pub lighting: Lighting,
}

fn kitchen(rng: &mut RecipeRng) -> Decor {
    Decor {
        size: [0.96, 0.6],
        top: stone(rng.colour(&[0xDCD8D0, 0xC8A488, 0xCCBC9C]), 0.03),
        legs: Legs::Cabinet,
        frame: rng.matte(&[0xE9E6DE, 0x4F6B78, 0x8A9A7B]),
        stand: Stand::Cupboard,
        floor: tiles(rng.colour(&[0xA8866A, 0x8E9296]), [0.3, 0.3, 0.0]),
        rug: None,
        wall: tiles(rng.colour(&[0xF2F2EE, 0xBFD9DC, 0xEFE3BE]), [0.14, 0.0, 0.14]),
        fitting: Fitting::Cupboards,
        lighting: Lighting::Ceiling,
    }
}

fn office(rng: &mut RecipeRng) -> Decor {
    Decor {
        size: [1.0, 0.6],
        top: wood(rng.colour(&[0xD9BE94, 0xE4E2DC, 0xB9966B]), 0.85),
        legs: Legs::Round,
        frame: rng.glossy(&[0x35373B, 0xA9ACB0]),
        stand: Stand::Cupboard,
        floor: stone(rng.colour(&[0x56627A, 0x6A6C70]), 0.04),
        rug: None,
        wall: rng.matte(&[0xEDEDEA, 0xD5DEE8]),
        fitting: Fitting::Blinds,
        lighting: Lighting::Tubes,
    }
}

fn dining_room(rng: &mut RecipeRng) -> Decor {
    let timber = rng.colour(&[0x9A6A42, 0xA87848, 0x8A5A38]);
    let paper = rng.colour(&[0xE6D9BD, 0xCCD8C0, 0xE3C9C0]);
    Decor {
        size: [0.96, 0.64],
        top: wood(timber, 0.6),
        legs: Legs::Turned,
        frame: Material::matte(timber * 0.7),
        stand: Stand::Trolley,
        floor: planks(rng.colour(&[0xC9AB7E, 0xB8B0A2])),
        rug: Some(rug(rng.colour(&[0x8A3030, 0x34486A]))),
        wall: Material::matte(paper).with(Pattern3d::Checks, paper * 0.82, [0.07, 0.0, 0.0]),
        fitting: Fitting::Painting,
        lighting: Lighting::Bulb,
    }
}

fn workshop(rng: &mut RecipeRng) -> Decor {
    Decor {
        size: [1.0, 0.58],
        top: wood(rng.colour(&[0xC7A36E, 0xA89070]), 0.55),
        legs: Legs::Trestles,
        frame: rng.matte(&[0x3E5A4A, 0x7A3028, 0x36485E]),
        stand: Stand::Crate,
        floor: stone(rng.colour(&[0x8B8B88, 0x77736C]), 0.25),
        rug: None,
        wall: bricks(rng.colour(&[0xB5B3AC, 0xCFCABB]), rgb(0x85837E), [0.4, 0.0, 0.2]),
        fitting: Fitting::Pegboard,
        lighting: Lighting::Tubes,
    }
}

fn classroom(rng: &mut RecipeRng) -> Decor {
    let lino = rng.colour(&[0xB9B49E, 0x9FAFA8]);
    Decor {
        size: [0.88, 0.58],
        top: Material::glossy(rng.colour(&[0x8FAE9A, 0x93A9C2, 0xC8A070]), 0.1),
        legs: Legs::Round,
        frame: rng.glossy(&[0x44464A, 0x8A3A30]),
        stand: Stand::Stool,
        floor: Material::matte(lino).with(Pattern3d::Checks, lino * 0.6, [0.3, 0.3, 0.0]),
        rug: None,
        wall: rng.matte(&[0xF0E6BC, 0xF2EFE8]),
        fitting: Fitting::Blackboard,
        lighting: Lighting::Ceiling,
    }
}

fn lounge(rng: &mut RecipeRng) -> Decor {
    let cloth = rng.colour(&[0xDDD6C6, 0xA9B8C8, 0xBFA39C]);
    Decor {
        size: [0.92, 0.62],
        top: Material::matte(cloth).with(Pattern3d::Gingham, cloth * 0.72, [0.045, 0.045, 0.0]),
        legs: Legs::Draped,
        frame: rng.matte(&[0x4A3222, 0xE8E4DA]),
        stand: Stand::Stool,
        floor: planks(rng.colour(&[0x7A5436, 0x9A7448])),
        rug: Some(rug(rng.colour(&[0xC8BCA4, 0x58707A]))),
        wall: stone(rng.colour(&[0x7F9A94, 0xC29A7C, 0x8C8FA8]), 0.4),
        fitting: Fitting::Window,
        lighting: Lighting::Window,
    }
}

fn bedroom(rng: &mut RecipeRng) -> Decor {
    let paper = rng.colour(&[0xC8B8D4, 0xB4C8D4, 0xE0C4B4]);
    Decor {
        size: [0.9, 0.57],
        top: wood(rng.colour(&[0xE6E0D4, 0xD8C4A4]), 0.9),
        legs: Legs::Drawers,
        frame: rng.matte(&[0xB8A488, 0x8A94A4]),
        stand: Stand::Cupboard,
        floor: stone(rng.colour(&[0xA89888, 0x8A8494]), 0.015),
        rug: None,
        wall: Material::matte(paper).with(Pattern3d::Specks, paper * 0.78, [0.05, 0.0, 0.06]),
        fitting: Fitting::Painting,
        lighting: Lighting::Bulb,
    }
}

fn bathroom(rng: &mut RecipeRng) -> Decor {
    let glaze = rng.colour(&[0x5C9CB0, 0x6CA894, 0xD8D0C0]);
    Decor {
        size: [0.9, 0.58],
        top: marble(rng.colour(&[0xE0DEDA, 0xD8CCBC]), 0.2),
        legs: Legs::Cabinet,
        frame: rng.matte(&[0x50565E, 0xA07C54]),
        stand: Stand::Trolley,
        floor: tiles(rng.colour(&[0x70767C, 0xC8C4BC]), [0.2, 0.2, 0.0]),
        rug: None,
        wall: bricks(glaze, rgb(0xE8E8E4), [0.16, 0.0, 0.08]),
        fitting: Fitting::Towel,
        lighting: Lighting::Ceiling,
    }
}

fn garden(rng: &mut RecipeRng) -> Decor {
    let boards = rng.colour(&[0xB09C80, 0x8CA494, 0xC0A070]);
    Decor {
        size: [0.98, 0.62],
        top: bricks(boards, boards * 0.5, [0.0, 0.12, 0.0]),
        legs: Legs::Trestles,
        frame: Material::matte(boards * 0.55),
        stand: Stand::Crate,
        floor: foliage(rng.colour(&[0x5C8C38, 0x6C9440]), 0.03),
        rug: None,
        wall: foliage(rng.colour(&[0x3C6C30, 0x487838]), 0.045),
        fitting: Fitting::Fence,
        lighting: Lighting::Sun,
    }
}

fn study(rng: &mut RecipeRng) -> Decor {
    let timber = rng.colour(&[0x7C5030, 0x704C38]);
    Decor {
        size: [0.98, 0.62],
        top: stone(rng.colour(&[0x78A084, 0xB8A078, 0x88A8CC]), 0.2),
        legs: Legs::Drawers,
        frame: wood(timber, 0.6),
        stand: Stand::Trolley,
        floor: bricks(rng.colour(&[0xA87C4C, 0x90683E]), timber * 0.7, [0.3, 0.075, 0.0]),
        rug: Some(rug(rng.colour(&[0x6A2830, 0x8A7448]))),
        wall: rng.matte(&[0x3C5464, 0x7A4440, 0xC8BC9C]),
        fitting: Fitting::Panelling,
        lighting: Lighting::Window,
    }
}

fn cafe(rng: &mut RecipeRng) -> Decor {
    Decor {
        size: [0.88, 0.6],
        top: rng.matte(&[0xE2DED6, 0xD8CEC0]).with(Pattern3d::Specks, rgb(0xC4BCB0), [0.011, 0.011, 0.0]),
        legs: Legs::Pedestal,
        frame: rng.glossy(&[0x222224, 0x8A6E38]),
        stand: Stand::Stool,
        floor: rng.matte(&[0xDCD8D0]).with(Pattern3d::Checks, rgb(0x38383A), [0.22, 0.22, 0.0]),
        rug: None,
        wall: bricks(rng.colour(&[0xA85A42, 0x8F5240]), rgb(0xB8AC9C), [0.22, 0.0, 0.075]),
        fitting: Fitting::Menu,
        lighting: Lighting::Bulb,
    }
}

fn laboratory(rng: &mut RecipeRng) -> Decor {
    Decor {
        size: [1.0, 0.6],
        top: Material::glossy(rng.colour(&[0x98C4CC, 0xD8DCDC]), 0.15),
        legs: Legs::Cabinet,
        frame: rng.matte(&[0xE4E8EA, 0x5F86A8]),
        stand: Stand::Trolley,
        floor: stone(rng.colour(&[0x4C7468, 0x58648C]), 0.05),
        rug: None,
        wall: bricks(rng.colour(&[0xEEF3F2, 0xDCEBE2]), rgb(0xC0C8C8), [0.3, 0.0, 0.3]),
        fitting: Fitting::Trunking,
        lighting: Lighting::Tubes,
    }
}

fn patio(rng: &mut RecipeRng) -> Decor {
    let glaze = rng.colour(&[0xC89878, 0x8CACB8]);
    Decor {
        size: [0.92, 0.62],
        top: Material::glossy(glaze, 0.1).with(Pattern3d::Seams, glaze * 0.7 + 0.1, [0.1, 0.1, 0.0]),
        legs: Legs::Round,
        frame: rng.matte(&[0x2C3430, 0xE4E0D8]),
        stand: Stand::Stool,
        floor: tiles(rng.colour(&[0xB5A48E, 0x8F8C86]), [0.45, 0.45, 0.0]),
        rug: None,
        wall: stone(rng.colour(&[0xEADFC8, 0xDDB890]), 0.06),
        fitting: Fitting::Trellis,
        lighting: Lighting::Sun,
    }
}

fn nursery(rng: &mut RecipeRng) -> Decor {
    let (foam, paint) = (rng.colour(&[0x78B4D8, 0x8CC488]), rng.colour(&[0xA8D0F0, 0xA8DCD8]));
    Decor {
        size: [0.88, 0.6],
        top: rng.matte(&[0xE4CC94, 0xB8D4B0, 0xE0B8B0]),
        legs: Legs::Square,
        frame: rng.glossy(&[0xE8E4DC, 0x4C84C0, 0xD86850]),
        stand: Stand::Crate,
        floor: Material::matte(foam).with(Pattern3d::Checks, rgb(0xE8D480), [0.32, 0.32, 0.0]),
        rug: None,
        wall: Material::matte(paint).with(Pattern3d::Patches, rgb(0xFAFAF6), [0.3, 0.0, 0.14]),
        fitting: Fitting::Bunting,
        lighting: Lighting::Overcast,
    }
}

fn cabin(rng: &mut RecipeRng) -> Decor {
    let pine = rng.colour(&[0xD0B088, 0xC4A890]);
    let logs = rng.colour(&[0xA87444, 0x8C6440]);
    Decor {
        size: [0.94, 0.62],
        top: bricks(pine, pine * 0.55, [0.0, 0.1, 0.0]),
        legs: Legs::Square,
        frame: wood(logs * 0.5, 0.6),
        stand: Stand::Crate,
        floor: bricks(rng.colour(&[0x7C7A76, 0x8A8074]), rgb(0x484440), [0.5, 0.32, 0.0]),
        rug: Some(rug(rng.colour(&[0xA04830, 0x405C48]))),
        wall: bricks(logs, logs * 0.25, [0.0, 0.0, 0.15]),
        fitting: Fitting::Shutters,
        lighting: Lighting::Window,
    }
}

/// Grain along x, whose dark streaks have `streak` of the colour's brightness.
fn wood(colour: Vec3, streak: f32) -> Material {
    Material::glossy(colour, 0.08).with(Pattern3d::Mottle, colour * streak, [0.45, 0.025, 0.025])
}

fn planks(colour: Vec3) -> Material {
    bricks(colour, colour * 0.5, [0.7, 0.09, 0.0])
}

fn stone(colour: Vec3, blotch: f32) -> Material {
    Material::glossy(colour, 0.05).with(Pattern3d::Mottle, colour * 0.75, [blotch; 3])
}

fn marble(colour: Vec3, swirl: f32) -> Material {
    Material::glossy(colour, 0.15).with(Pattern3d::Veins, colour * 0.7, [swirl; 3])
}

fn tiles(colour: Vec3, size: [f32; 3]) -> Material {
    Material::glossy(colour, 0.1).with(Pattern3d::Seams, colour * 0.5 + 0.08, size)
}

fn bricks(colour: Vec3, joints: Vec3, size: [f32; 3]) -> Material {
    Material::glossy(colour, 0.05).with(Pattern3d::Bricks, joints, size)
}

fn foliage(colour: Vec3, leaf: f32) -> Material {
    Material::matte(colour).with(Pattern3d::Mottle, colour * 0.4, [leaf; 3])
}

fn rug(colour: Vec3) -> Material {
    Material::matte(colour).with(Pattern3d::Gingham, colour * 0.55, [0.11, 0.11, 0.0])
}
