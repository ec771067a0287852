//! What sort of scene is wanted.

use serde::{Deserialize, Serialize};

use super::assets::Shapes;

/// The choices about a scene that its caller makes, so that a data set can be stratified over them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SceneSpec {
    pub style: Style,
    pub density: Density,
    /// Whether one of the objects must be of a category that the user's meshes add, if they add any.
    pub has_new: bool,
    pub shapes: Shapes,
}

/// How closely a scene keeps to the benchmark's conventions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Style {
    /// The table stands against a wall and holds only objects and occluders. Cameras look at all or most of it,
    /// unless they are panned.
    Benchmark,
    /// Domain-randomised, for training only, and closer to photographs: close-ups, cameras on every side, tables that
    /// run out of the frame, things of no known category, and known objects off the table.
    Wild,
}

/// How many objects stand on the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Density {
    Sparse = 3,
    Medium = 6,
    Dense = 9,
}

impl Density {
    pub const ALL: [Self; 3] = [Self::Sparse, Self::Medium, Self::Dense];

    pub(super) fn objects(self) -> usize {
        self as usize
    }
}
