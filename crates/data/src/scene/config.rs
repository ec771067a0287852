//! The settings of rendering and measuring.

use serde::{Deserialize, Serialize};
use worldflow_core::{Error, Result};

/// How scenes are rendered and measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SceneConfig {
    /// Width of a view, in pixels.
    pub width: u32,
    /// Height of a view, in pixels.
    pub height: u32,
    /// A pixel on an edge is the mean of this many rays, squared. 1 turns smoothing off.
    pub supersampling: u32,
    /// Cameras per scene.
    pub views: usize,
    /// The share of domain-randomised scenes that are rendered at twice the width and height, as sharp as a
    /// photograph is at a detector's size.
    pub large_share: f64,
    /// The share of training views that look at one part of the table. Without them, a model takes every table to be
    /// in the middle of its picture.
    pub panned_share: f64,
    /// The share of the image that an object must fill to be confirmed. The default is 33 pixels of 320 by 256.
    pub min_image_share: f32,
    /// The share of an object's whole outline that must show for it to be confirmed.
    pub min_outline_share: f32,
    /// Grid cells at which hidden placements are probed, along the table's width and depth. Multiples of 4.
    #[serde(rename = "sites")]
    pub grid_cells: [usize; 2],
    /// Orientations probed in half a turn. A round category needs only one.
    pub orientations: usize,
}

impl Default for SceneConfig {
    fn default() -> Self {
        Self {
            width: 320,
            height: 256,
            supersampling: 2,
            views: 9,
            large_share: 0.0,
            panned_share: 0.0,
            min_image_share: 0.0004,
            min_outline_share: 0.3,
            grid_cells: [48, 32],
            orientations: 4,
        }
    }
}

impl SceneConfig {
    /// Names the first setting that is out of range.
    pub fn validate(&self) -> Result<()> {
        let cells_fit = self.grid_cells.iter().all(|side| (4..=256).contains(side) && side.is_multiple_of(4));
        let rules = [
            ("width", (32..=4096).contains(&self.width), "from 32 to 4096"),
            ("height", (32..=4096).contains(&self.height), "from 32 to 4096"),
            ("supersampling", (1..=4).contains(&self.supersampling), "from 1 to 4"),
            ("views", (1..=16).contains(&self.views), "from 1 to 16"),
            ("large_share", (0.0..=1.0).contains(&self.large_share), "from 0 to 1"),
            ("panned_share", (0.0..=1.0).contains(&self.panned_share), "from 0 to 1"),
            ("min_image_share", (0.0..=0.01).contains(&self.min_image_share), "from 0 to 0.01"),
            ("min_outline_share", (0.05..=0.95).contains(&self.min_outline_share), "from 0.05 to 0.95"),
            ("sites", cells_fit, "two multiples of 4, from 4 to 256"),
            ("orientations", (1..=16).contains(&self.orientations), "from 1 to 16"),
        ];
        match rules.into_iter().find(|(_, holds, _)| !holds) {
            Some((key, _, range)) => Err(Error::Config(format!("the scene setting `{key}` must be {range}"))),
            None => Ok(()),
        }
    }

    /// The settings for twice the width and height, in which a pixel takes the place of four rays.
    pub(super) fn enlarged(&self) -> Self {
        let supersampling = self.supersampling.div_ceil(2);
        Self { width: 2 * self.width, height: 2 * self.height, supersampling, ..self.clone() }
    }

    /// The visible pixels that confirm an object whose whole outline covers `outline` pixels.
    pub(super) fn pixels_to_confirm(&self, outline: f32) -> f32 {
        let of_image = (self.min_image_share * (self.width * self.height) as f32).ceil().max(1.0);
        of_image.max(self.min_outline_share * outline)
    }
}
