//! Surface colours, with patterns that fill space and so need no texture coordinates.

use glam::{FloatExt, IVec3, Vec3};

/// The exponent between stored colours and linear light.
pub const GAMMA: f32 = 2.2;

/// The linear colour of `0xRRGGBB`.
pub fn rgb(hex: u32) -> Vec3 {
    let [_, red, green, blue] = hex.to_be_bytes().map(|channel| f32::from(channel) / 255.0);
    Vec3::new(red, green, blue).powf(GAMMA)
}

/// How a second colour is laid over a material's first.
#[derive(Clone, Copy, Debug, Default)]
pub enum Pattern3d {
    #[default]
    Plain,
    /// Soft blotches. Long cells make wood grain.
    Mottle,
    /// Blotches with hard edges, as on a map.
    Patches,
    /// Alternate cells. Cells that are endless along two axes make stripes.
    Checks,
    /// Thin lines between cells, as on tiles or a keyboard.
    Seams,
    /// Short marks in alternate rows of cells, which pass for print.
    Print,
    /// Seams, with every other row shifted by half a cell along x, and each cell in a shade of its own.
    Bricks,
    /// Stripes along x and along y, darkest where they cross.
    Gingham,
    /// A spot in about half of the cells.
    Specks,
    /// Thin wandering lines, as in marble.
    Veins,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Material {
    colour: Vec3,
    accent: Vec3,
    pattern: Pattern3d,
    /// Cells of the pattern to a unit of length, along each axis.
    frequency: Vec3,
    /// The strength of highlights, from 0 to 1.
    pub gloss: f32,
}

impl Material {
    pub fn matte(colour: Vec3) -> Self {
        Self { colour, ..Self::default() }
    }

    pub fn glossy(colour: Vec3, gloss: f32) -> Self {
        Self { colour, gloss, ..Self::default() }
    }

    /// Adds a pattern with cells of this size. A size of 0 makes them endless along that axis.
    pub fn with(self, pattern: Pattern3d, accent: Vec3, cell: [f32; 3]) -> Self {
        let frequency = Vec3::from(cell.map(|size| if size > 0.0 { size.recip() } else { 0.0 }));
        Self { pattern, accent, frequency, ..self }
    }

    pub fn colour_at(&self, point: Vec3) -> Vec3 {
        // The half puts endless axes in the middle of a cell, away from any seam.
        let point = point * self.frequency + 0.5;
        let cell = || point.floor().as_ivec3();
        let share = match self.pattern {
            Pattern3d::Plain => return self.colour,
            Pattern3d::Mottle => (noise(point) * 1.1 + noise(point * 2.7) * 0.5 - 0.35).clamp(0.0, 1.0),
            Pattern3d::Patches => f32::from(noise(point) + noise(point * 2.7) * 0.4 > 0.76),
            Pattern3d::Checks => f32::from(cell().element_sum() % 2 != 0),
            Pattern3d::Seams => f32::from(point.fract_gl().min_element() < 0.12),
            Pattern3d::Print => f32::from(cell().z % 2 == 0 && hash(cell()) < 0.7),
            Pattern3d::Bricks => {
                let shifted = point + Vec3::X * 0.5 * (cell().y + cell().z) as f32;
                // Joints are as wide across the rows as along them.
                let (within, aspect) = (shifted.fract_gl(), self.frequency.x / self.frequency.max_element());
                if within.x < 0.1 * aspect || within.y.min(within.z) < 0.1 {
                    1.0
                } else {
                    0.3 * hash(shifted.floor().as_ivec3())
                }
            }
            Pattern3d::Gingham => ((cell().x & 1) + (cell().y & 1)) as f32 / 2.0,
            Pattern3d::Specks => f32::from(hash(cell()) < 0.55 && (point.fract_gl() - 0.5).length_squared() < 0.17),
            Pattern3d::Veins => (1.0 - 14.0 * (noise(point) * 0.75 + noise(point * 3.1) * 0.25 - 0.5).abs()).max(0.0),
        };
        self.colour.lerp(self.accent, share)
    }
}

/// A fixed value from 0 to 1 for each cell.
fn hash(cell: IVec3) -> f32 {
    let [x, y, z] = cell.as_uvec3().to_array();
    let mixed = x.wrapping_mul(0x9E37_79B1) ^ y.wrapping_mul(0x85EB_CA77) ^ z.wrapping_mul(0xC2B2_AE3D);
    ((mixed ^ mixed >> 15).wrapping_mul(0x2C1B_3C6D) >> 8) as f32 / (1 << 24) as f32
}

/// The cells' values, blended smoothly.
fn noise(point: Vec3) -> f32 {
    let floor = point.floor();
    let (cell, within) = (floor.as_ivec3(), point - floor);
    let ease = within * within * (3.0 - 2.0 * within);
    let edge = |y, z| hash(cell + IVec3::new(0, y, z)).lerp(hash(cell + IVec3::new(1, y, z)), ease.x);
    let side = |z| edge(0, z).lerp(edge(1, z), ease.y);
    side(0).lerp(side(1), ease.z)
}
