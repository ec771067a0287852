//! Tabletop scenes: built, rendered, and measured for what each view proves (sections 3.2, 3.3 and 3.5).
//!
//! Lengths are in metres, in the table's frame: the origin is the middle of the table top, x runs to the right, y
//! towards the wall behind the table, and z up.

mod agreement;
mod assets;
mod brief;
mod camera;
mod config;
mod counterworlds;
mod footprint;
mod hidden;
mod layout;
mod lettering;
mod measure;
mod mesh;
mod onescene;
mod portrait;
mod probe;
mod record;
mod reference;
mod render;
mod rig;
mod stage;
mod structure;
mod targets;
#[cfg(test)]
mod tests;
mod vantage;
mod variety;

pub(crate) use agreement::{MetricDepth, PosedCamera};
pub(crate) use assets::Catalogue;
pub(crate) use brief::{Brief, Density, Style};
pub(crate) use config::SceneConfig;
pub(crate) use counterworlds::Counterworlds;
pub(crate) use hidden::{Coverage, Hiding, SiteState, Tally};
use layout::Layout;
use measure::Studio;
pub(crate) use onescene::{Change, ONESCENE_VIEWS, OneScene, Overlap, WHOLE_VIEWS};
pub(crate) use portrait::Portrait;
use rand::RngExt;
pub(crate) use record::Scene;
pub(crate) use render::{Depth, Frame};
use stage::Stage;
pub(crate) use structure::{Pool, Structure};
pub(crate) use vantage::Vantage;

use crate::error::Result;
use crate::random::Seed;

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
    pub fn generate(
        catalogue: &Catalogue,
        config: &SceneConfig,
        structure: &Structure,
        brief: Brief,
        seed: Seed,
    ) -> Result<Self> {
        config.validate()?;
        let layout = Layout::draw(catalogue, structure, brief, seed.child("layout"))?;
        let stage = Stage::draw(structure, brief.style, seed.child("stage"));
        let rng = &mut seed.child("cameras").rng();
        let is_large = brief.style == Style::Wild && rng.random_bool(config.large_share);
        let config = &if is_large { config.enlarged() } else { config.clone() };
        let mut cameras = match brief.style {
            Style::Benchmark => rig::benchmark(config, structure.table, rng),
            Style::Wild => rig::wild(config, &layout, stage.is_freestanding(), rng),
        };
        let rng = &mut seed.child("pans").rng();
        for (camera, panned) in cameras.iter_mut().zip(rig::panned(config, structure.table, config.views, rng)) {
            if rng.random_bool(config.panned_share) {
                *camera = panned;
            }
        }
        Ok(Studio { catalogue, config, stage: &stage }.shoot(&layout, &cameras))
    }
}
