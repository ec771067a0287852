//! From what a network reads off each view to the evidence of any set of views. Nothing here knows of tensors.
//!
//! Each view is thresholded alone, and a set only joins those results. Hence the laws: the order of views and their
//! repeats change nothing, a lower bound never falls, and a closed count never reopens.
//!
//! Image points are shares of the width and height, from the top left. Table points are metres on a table of the
//! usual [`plane::TABLE`] size, from its middle, with x to the right and y towards the wall.

mod alignment;
mod bounds;
mod calibration;
mod clash;
mod clique;
mod consensus;
mod findings;
mod homography;
mod merge;
mod next_view;
pub(crate) mod plane;
mod reading;
#[cfg(test)]
pub(crate) mod tests;
mod tint;
mod trial;

pub(crate) use alignment::can_compare;
pub(crate) use bounds::Bounds;
pub(crate) use calibration::Calibration;
pub(crate) use clash::{Clash, clash};
pub(crate) use consensus::consensus;
pub(crate) use findings::{Findings, Sighting, Thresholds};
pub(crate) use homography::{Homography, Match};
pub(crate) use merge::{Merged, Seen};
pub(crate) use next_view::next_view;
pub(crate) use reading::{Detection, Placement, Reading, Spot};
pub(crate) use tint::Tint;
pub(crate) use trial::{Case, LARGEST_SET, Marks, Rate, warned};
