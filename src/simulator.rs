//! A rendered table to look at, for trying a loop of looking and asking without a camera.

use std::collections::BTreeMap;

use worldflow_core::Result;
use worldflow_data::scene::{self, SensedView, SensorNoise, SimulatorSpec};
use worldflow_reason::evidence::CountInterval;

use crate::{Count, Counts, OpenBecause, View};

/// What a [`Simulator`] is built from. Equal options give equal views.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct SimulatorOptions(SimulatorSpec);

/// A table in a room that training never shows. Its views have a camera and depth, in a world that is neither upright
/// nor centred on the table.
pub struct Simulator(scene::Simulator);

impl SimulatorOptions {
    /// The scene at `index` among those of `seed`: a table of about 0.94 by 0.6 m against a wall, with no noise.
    pub fn new(seed: u64, index: usize) -> Self {
        Self(SimulatorSpec { seed, index, ..SimulatorSpec::default() })
    }

    /// Moves the wall away, so that random views are from every side.
    pub fn freestanding(self, freestanding: bool) -> Self {
        Self(SimulatorSpec { freestanding, ..self.0 })
    }

    /// In metres, from 0.6 by 0.5 to 1.8 by 1.
    pub fn table(self, width: f32, depth: f32) -> Self {
        Self(SimulatorSpec { table: Some([width, depth]), ..self.0 })
    }

    /// The size of its pictures and of their depth, in pixels.
    pub fn picture(self, width: u32, height: u32) -> Self {
        Self(SimulatorSpec { picture: Some([width, height]), ..self.0 })
    }

    /// Gives random views the lens of [`Simulator::view_from`], from a distance at which it frames the table. Otherwise
    /// each zooms to the table, as the benchmark's do.
    pub fn fixed_lens(self) -> Self {
        Self(SimulatorSpec { fixed_lens: true, ..self.0 })
    }

    /// Adds noise with a standard deviation of `metres` to each pixel's depth, and leaves the share `missing` without
    /// any: half of it in patches, and half as single pixels.
    pub fn depth_noise(self, metres: f32, missing: f32) -> Self {
        Self(SimulatorSpec { noise: SensorNoise { depth: metres, missing, ..self.0.noise }, ..self.0 })
    }

    /// Reports each pose this far out, in a random direction and about a random axis.
    pub fn pose_error(self, metres: f32, degrees: f32) -> Self {
        Self(SimulatorSpec { noise: SensorNoise { shift: metres, turn: degrees, ..self.0.noise }, ..self.0 })
    }

    /// Lays the table out.
    pub fn build(self) -> Result<Simulator> {
        scene::Simulator::new(self.0).map(Simulator)
    }
}

impl Simulator {
    /// A view of the whole table, from a place that `number` decides. Views are labelled `View 1`, `View 2` and so on,
    /// in the order in which they are taken.
    pub fn random_view(&mut self, number: usize) -> Result<View> {
        self.0.random_view(number).and_then(|view| self.labelled(view))
    }

    /// A view through a lens of 60 degrees across. The pose is from camera to world, row by row, with x right, y down
    /// and z ahead.
    pub fn view_from(&mut self, pose: [[f32; 4]; 4]) -> Result<View> {
        self.0.view_from(pose).and_then(|view| self.labelled(view))
    }

    /// The true count of every category, in the singular.
    pub fn truth(&self) -> BTreeMap<String, usize> {
        self.0.truth().map(|(name, count)| (name.to_owned(), count)).collect()
    }

    /// What a question calls several of a category, if there is such a category.
    pub fn plural(&self, category: &str) -> Option<&'static str> {
        self.0.plural(category)
    }

    /// What the views taken so far prove, without their noise. It is an error past 16 views.
    pub fn gold(&self) -> Result<Counts> {
        let count = |CountInterval { lower, upper }| Count {
            lower,
            upper,
            open_because: upper.is_none().then_some(OpenBecause::Hidden),
        };
        Ok(self.0.gold()?.map(|(name, interval)| (name.to_owned(), count(interval))).collect())
    }

    fn labelled(&self, (image, camera, depth): SensedView) -> Result<View> {
        Ok(View::new(image, format!("View {}", self.0.view_count()))?.with_camera(camera).with_depth(depth))
    }
}
