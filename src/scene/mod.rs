//! Tabletop scenes: built, rendered, and measured for what each view proves (sections 3.2, 3.3 and 3.5).
//!
//! Lengths are in metres, in the table's frame: the origin is the middle of the table top, x runs to the right, y
//! towards the wall behind the table, and z up.

mod assets;
mod bits;
mod camera;
mod config;
mod counterworlds;
mod footprint;
mod hidden;
mod layout;
mod measure;
mod mesh;
mod probe;
mod record;
mod render;
mod structure;
#[cfg(test)]
mod tests;
mod variety;

pub(crate) use assets::Catalogue;
pub(crate) use config::SceneConfig;
pub(crate) use counterworlds::Counterworlds;
pub(crate) use hidden::{Coverage, Hiding};
pub(crate) use record::Scene;
pub(crate) use render::Frame;
pub(crate) use structure::{Pool, Structure};

use crate::error::Result;
use crate::random::Seed;
use layout::Layout;
use measure::Studio;

/// A scene's record with its pictures.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RenderedScene {
    pub scene: Scene,
    /// One for each of the scene's views.
    pub frames: Vec<Frame>,
}

impl RenderedScene {
    /// Lays objects out in `structure`, then renders and measures every view. The result depends on the arguments
    /// alone, whatever the number of threads.
    pub fn generate(catalogue: &Catalogue, config: &SceneConfig, structure: &Structure, seed: Seed) -> Result<Self> {
        config.validate()?;
        let layout = Layout::draw(catalogue, structure.table, seed.child("layout"))?;
        let cameras = camera::rig(config, structure.table, config.views, &mut seed.child("cameras").rng());
        Ok(Studio { catalogue, config, structure }.shoot(&layout, &cameras))
    }
}
