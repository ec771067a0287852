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
mod table_camera;
mod targets;
#[cfg(test)]
mod tests;
mod variety;

pub use agreement::{MetricDepth, PosedCamera};
pub use assets::Catalogue;
pub use brief::{Brief, Density, Style};
pub use config::SceneConfig;
pub use counterworlds::Counterworlds;
pub use hidden::{CellState, Coverage, Hiding, Tally};
use layout::Layout;
use measure::Studio;
pub use onescene::{Change, ONESCENE_VIEWS, OneScene, Overlap, WHOLE_VIEWS};
pub use portrait::Portrait;
use rand::RngExt;
pub use record::Scene;
pub use render::{Depth, Frame};
use stage::Stage;
pub use structure::{Pool, Structure};
pub use table_camera::TableCamera;
use worldflow_core::error::Result;
use worldflow_core::random::Seed;

/// A scene's record with its pictures.
#[derive(Clone, Debug, PartialEq)]
pub struct RenderedScene {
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
