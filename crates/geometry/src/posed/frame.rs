//! A posed view with its detections, ready to be fused.

use image::RgbImage;
use worldflow_reason::evidence::{Category, ViewSet};

use super::{PosedView, Spacing};
use crate::objects::DETECTOR_OFFSET;
use crate::prediction::{LEAST_LOG_ODDS, sigmoid};
use crate::{Detection, Named, Thresholds, ViewDetection, ViewPrediction};

/// The most views of one table that are fused.
pub const MOST_FRAMES: usize = FrameSet::BITS as usize;

/// A bit for each frame.
pub(super) type FrameSet = u32;

/// A detector's box needs so much less in log-odds where depth shows that it is on the table and of a likely size.
const BORNE_OUT_BY_DEPTH: f32 = 0.5;

/// One view of a table, as the caller holds it.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub prediction: &'a ViewPrediction,
    pub view: Option<&'a PosedView>,
    /// `None` for a frame of a stream that is no keyframe. Those come last, and count only in the set of all views.
    pub picture: Option<&'a RgbImage>,
}

pub(super) struct Frame<'a> {
    pub view: &'a PosedView,
    pub prediction: &'a ViewPrediction,
    pub picture: Option<&'a RgbImage>,
    /// Its indices among the keyframes: several if it was repeated.
    pub given: ViewSet,
    /// The trained heads' and the detectors', on the scale of the former.
    pub detections: Vec<Detection>,
}

impl<'a> Frame<'a> {
    /// Those that have a camera, sorted and deduplicated so that neither their order nor their repeats change anything.
    pub fn all(inputs: &[Input<'a>], thresholds: &Thresholds) -> Vec<Self> {
        let frame = |(place, input): (usize, &Input<'a>)| {
            let Input { prediction, view, picture } = *input;
            let given = picture.map(|_| ViewSet::single(place)).unwrap_or_default();
            Some(Self { view: view?, prediction, picture, given, detections: detections(prediction, thresholds) })
        };
        let key = |frame: &Self| (&frame.prediction.fingerprint, &frame.view.fingerprint);
        let mut frames: Vec<Self> = inputs.iter().enumerate().filter_map(frame).collect();
        frames.sort_by_key(key);
        frames.dedup_by(|repeat, first| {
            first.given = if key(repeat) == key(first) { first.given.union(repeat.given) } else { return false };
            true
        });
        frames
    }

    /// What one of its detections needs where no depth bears it out.
    pub fn threshold_without_depth(&self, thresholds: &Thresholds) -> f32 {
        thresholds.confirm + if self.prediction.in_distribution { 0.0 } else { BORNE_OUT_BY_DEPTH }
    }

    pub fn sighting(&self, detection: &Detection, category: Category, thresholds: &Thresholds) -> ViewDetection {
        let own = self.prediction.named.iter().find(|one| one.bounds == detection.bounds && one.category == category);
        let log_odds =
            own.map_or(detection.log_odds[category.0], |_| detection.log_odds[category.0] - rescaling(thresholds));
        ViewDetection { views: self.given, category, confidence: sigmoid(log_odds), bounds: detection.bounds }
    }
}

/// For each frame, the first that is nearly equal to it.
pub(super) fn voters(frames: &[Frame]) -> Vec<usize> {
    let (cameras, mut voters) = (Vec::from_iter(frames.iter().map(|frame| frame.view.projection)), Vec::new());
    let spacing = Spacing::of(&cameras);
    for (place, camera) in cameras.iter().enumerate() {
        let equal =
            (0..place).find(|&other| voters[other] == other && spacing.is_nearly_equal(&cameras[other], camera));
        voters.push(equal.unwrap_or(place));
    }
    voters
}

/// What to add to a detector's log-odds to put them on the trained heads' scale.
fn rescaling(thresholds: &Thresholds) -> f32 {
    thresholds.confirm + BORNE_OUT_BY_DEPTH - thresholds.confirm_ood - DETECTOR_OFFSET
}

fn detections(prediction: &ViewPrediction, thresholds: &Thresholds) -> Vec<Detection> {
    let nothing = || vec![3.0 * LEAST_LOG_ODDS; prediction.categories];
    let widened = |one: &Detection| {
        let mut log_odds = nothing();
        log_odds[..one.log_odds.len()].copy_from_slice(&one.log_odds);
        Detection { log_odds, location: None, ..*one }
    };
    let named = |&Named { category, log_odds: own, bounds, colour }: &Named| {
        let mut log_odds = nothing();
        log_odds[category.0] = own + rescaling(thresholds);
        Detection { bounds, log_odds, location: None, colour }
    };
    let all = prediction.detections.iter().map(widened).chain(prediction.named.iter().map(named));
    all.filter(|one| one.best().1 > LEAST_LOG_ODDS && one.bounds.size().min_element() > 0.0).collect()
}
