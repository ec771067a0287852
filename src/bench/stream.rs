//! Times a table that takes frames with cameras and depth, one at a time.

use std::time::Instant;

use serde::Serialize;
use worldflow_core::{Event, Progress, Result};

use crate::{Model, SimulatorOptions, View};

const QUESTION: &str = "How many mugs are on the table?";

/// The seconds that each frame of [`Model::benchmark_stream`] took.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StreamTimings {
    /// Finding the objects in its picture.
    pub perception: Vec<f64>,
    /// What its camera and depth add to that.
    pub geometry: Vec<f64>,
    /// The first question after it, which fuses the frames that are kept and chooses the next view.
    pub question: Vec<f64>,
}

impl Model {
    /// Feeds one table so many simulated frames of 640 by 480, from all round and with a depth camera's noise.
    pub fn benchmark_stream(&self, frames: usize, progress: Progress) -> Result<StreamTimings> {
        let options = SimulatorOptions::new(0, 1).freestanding(true).table(1.4, 0.8).picture(640, 480).fixed_lens();
        let mut simulator = options.depth_noise(0.005, 0.1).pose_error(0.01, 0.5).build()?;
        let (mut table, mut timings) = (self.begin(), StreamTimings::default());
        for number in 0..frames {
            let view = simulator.random_view(number)?;
            // The model remembers what it found in a picture, so the second reading is of the geometry alone.
            let picture = View::new((*view.image).clone(), view.label().into())?;
            timings.perception.push(seconds(|| self.begin().add_with(picture, progress))?);
            timings.geometry.push(seconds(|| table.add(view))?);
            timings.question.push(seconds(|| table.ask(QUESTION).map(drop))?);
            progress(Event::advanced("streaming frames", number + 1, frames));
        }
        Ok(timings)
    }
}

fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}
