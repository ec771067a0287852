//! Fuses the perception network's prediction for each view into the evidence of any set of views. No tensors here.
//! In order: `prediction` (the input) → `alignment` → `association` → `objects`, `space` and `contradiction` → `merge`
//! (count intervals) → `estimate`. `calibration` chooses the thresholds. See docs/design/perception.md.
//! [`posed`] does the same for views that come with cameras, by measuring what is otherwise predicted.
//!
//! Objects are decided once, by the votes of all the views, and each set then gets those that it shows. Hence the laws:
//! the order of views and their repeats change nothing, and within one lattice a larger set never has a lower bound
//! below a smaller one's, and never reopens or exceeds its closed count.
//!
//! Image points are fractions of the width and height, from the top left. Table points are metres on a table of the
//! nominal [`plane::TABLE`] size, from its middle, with x to the right and y towards the wall. A view is *registered*
//! when its homography to the table is known. A *spread* is a standard deviation.

mod alignment;
mod association;
mod calibration;
mod camera;
mod colour;
mod contradiction;
mod depth_map;
mod distortion;
mod estimate;
mod graph;
mod homography;
mod merge;
mod next_view;
mod objects;
pub mod plane;
pub mod posed;
mod prediction;
mod space;
pub mod testing;
#[cfg(test)]
mod tests;
mod thresholds;
mod validation;

pub use alignment::shift_between;
pub use association::Association;
pub use calibration::Calibration;
pub use camera::{Camera, POSE_MISTAKES, Projection, flip_axes, pose_rows};
pub use colour::ColourDescriptor;
pub use contradiction::Contradiction;
pub use depth_map::DepthMap;
pub use homography::{Homography, Match};
pub use merge::Merged;
pub use next_view::next_view;
pub use objects::{Extent, FusedObject, ViewDetection};
pub use prediction::{Detection, Location, Named, Registration, ViewPrediction, sigmoid};
pub use thresholds::Thresholds;
pub use validation::{Case, LARGEST_SET, Rate, Validation, ValidationMetrics};
