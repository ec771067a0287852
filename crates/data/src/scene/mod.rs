//! Tabletop scenes: built, rendered, and measured for what each view proves (sections 3.2, 3.3 and 3.5).
//!
//! Lengths are in metres, in the table's frame: the origin is the middle of the table top, x runs to the right, y
//! towards the wall behind the table, and z up.

mod assets;
mod camera;
mod camera_check;
mod config;
mod counterworlds;
mod footprint;
mod hidden;
mod layout;
mod lettering;
mod measure;
mod mesh;
mod onescene;
mod probe;
mod recipe_rng;
mod record;
mod reference;
mod render;
mod rig;
mod room_setup;
mod sensor_noise;
mod simulator;
mod spec;
mod structure;
mod table_camera;
mod targets;
#[cfg(test)]
mod tests;
mod thumbnail;

pub use assets::{Catalogue, Shapes};
pub use camera_check::{TABLE_OUT_OF_VIEW, check_against_table};
pub use config::SceneConfig;
pub use counterworlds::Counterworlds;
pub use hidden::{CellState, Coverage, HiddenSpace, Tally};
use layout::TableLayout;
use measure::Renderer;
pub use onescene::{Change, ONESCENE_VIEWS, OneScene, Overlap, WHOLE_VIEWS};
use rand::RngExt;
pub use record::Scene;
pub use render::{Depth, Frame};
use room_setup::RoomSetup;
pub use sensor_noise::SensorNoise;
pub use simulator::{SensedView, Simulator, SimulatorSpec};
pub use spec::{Density, SceneSpec, Style};
pub use structure::{RoomPool, Structure};
pub use table_camera::TableCamera;
pub use thumbnail::Thumbnail;
use worldflow_core::{Result, Seed};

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
        spec: SceneSpec,
        seed: Seed,
    ) -> Result<Self> {
        config.validate()?;
        let layout = TableLayout::draw(catalogue, structure, spec, seed.child("layout"))?;
        let setup = RoomSetup::draw(structure, spec.style, seed.child("stage"));
        let rng = &mut seed.child("cameras").rng();
        let is_large = spec.style == Style::Wild && rng.random_bool(config.large_share);
        let config = &if is_large { config.enlarged() } else { config.clone() };
        let mut cameras = match spec.style {
            Style::Benchmark => rig::benchmark(config, structure.table, rng),
            Style::Wild => rig::randomised(config, &layout, setup.is_freestanding(), rng),
        };
        let rng = &mut seed.child("pans").rng();
        for (camera, panned) in cameras.iter_mut().zip(rig::panned(config, structure.table, config.views, rng)) {
            if rng.random_bool(config.panned_share) {
                *camera = panned;
            }
        }
        Ok(Renderer { catalogue, config, setup: &setup }.render_and_measure(&layout, &cameras))
    }
}
