//! The random choices of a recipe for an asset or a room.

use glam::Vec3;
use rand::RngExt;
use worldflow_core::{Rng, Seed};

use super::mesh::{Material, rgb};

/// Draws a recipe's sizes, colours and options.
pub(super) struct RecipeRng {
    /// With none, every draw gives its least or first choice.
    rng: Option<Rng>,
}

impl RecipeRng {
    pub fn new(seed: Seed) -> Self {
        Self { rng: Some(seed.rng()) }
    }

    /// Makes a recipe build its smallest form.
    pub fn smallest() -> Self {
        Self { rng: None }
    }

    pub fn between(&mut self, least: f32, most: f32) -> f32 {
        least + (most - least) * self.rng.as_mut().map_or(0.0, RngExt::random::<f32>)
    }

    pub fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.as_mut().map_or(0, |rng| rng.random_range(0..choices.len()))]
    }

    /// Whether to add an optional part.
    pub fn chance(&mut self, probability: f32) -> bool {
        self.between(0.0, 1.0) > 1.0 - probability
    }

    /// One of the colours `0xRRGGBB`, slightly tinted.
    pub fn colour(&mut self, palette: &[u32]) -> Vec3 {
        let colour = rgb(self.one_of(palette));
        colour * Vec3::from([(); 3].map(|()| self.between(0.92, 1.04))) * self.between(0.85, 1.0)
    }

    /// A colour from one of several palettes.
    pub fn colour_among(&mut self, palettes: &[&[u32]]) -> Vec3 {
        let palette = self.one_of(palettes);
        self.colour(palette)
    }

    pub fn matte(&mut self, palette: &[u32]) -> Material {
        Material::matte(self.colour(palette))
    }

    pub fn glossy(&mut self, palette: &[u32]) -> Material {
        self.glossy_among(&[palette])
    }

    pub fn glossy_among(&mut self, palettes: &[&[u32]]) -> Material {
        Material::glossy(self.colour_among(palettes), self.between(0.2, 0.7))
    }
}
