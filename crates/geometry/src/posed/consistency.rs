//! Refuses geometry that cannot be right, and names the likely cause.
//!
//! The usual mistakes are few: other axes, an inverted pose, other units. So views that do not fit one another are tried
//! with each undone, and the one that makes them fit is named.

use glam::{Affine3A, Vec2, Vec3, Vec3A};
use image::RgbImage;

use super::depth_image::{DepthImage, STEP};
use super::lifting::is_cropped;
use super::{Frame, PosedView, SizeRange, median};
use crate::{Detection, POSE_MISTAKES, Thresholds};

/// The metres within which the median depth of a picture of a table lies.
const USUAL_DEPTH: std::ops::Range<f32> = 0.1..12.0;
/// The most metres between two cameras that look at one table.
const FARTHEST: f32 = 40.0;
/// The points of a view that are looked up in another, and the fewest that must land for a verdict.
const POINTS: usize = 400;
const FEWEST_POINTS: f32 = 40.0;
/// The error to allow between two views of a surface: metres, and a share of its distance.
const TOLERANCE: [f32; 2] = [0.04, 0.035];
/// The share of that which is also allowed across the line of sight.
const SIDEWAYS: f32 = 0.3;
/// The share of the points that land which another view may see through. Things move, and glass has no depth.
const MOST_SEEN_THROUGH: f32 = 0.3;
/// Factors by which the poses' unit may differ from the depth's: those of the metric system, inches, feet and TUM's.
const UNITS: [f32; 12] = [1e-3, 0.01, 0.0254, 0.1, 0.2, 0.25, 0.3048, 4.0, 5.0, 10.0, 100.0, 1000.0];
/// The fewest pixels on steps in depth by which it is matched with its picture.
const FEWEST_STEPS: usize = 300;
/// A picture changes at least this much more at steps in its own depth than elsewhere.
const LEAST_CONTRAST: f32 = 1.15;
/// The pixels of depth from a step to the places that it is compared with.
const BESIDE: f32 = 12.0;
/// The fewest sure detections of an impossible size that make the depth's unit suspect, if most are.
const FEWEST_MISFITS: usize = 3;

/// Checks one view's depth on its own, and against its picture.
pub(super) fn check_depth(depth: &DepthImage, picture: &RgbImage) -> Result<(), String> {
    let usual = median(depth.sample(POINTS).map(|(_, point)| point.z));
    if let Some(metres) = usual.filter(|metres| !USUAL_DEPTH.contains(metres)) {
        return Err(format!(
            "its depth is about {metres:.3} m, which is no table; set `depth_scale`, its units to a metre"
        ));
    }
    match contrast_at_steps(depth, picture) {
        Some(contrast) if contrast < LEAST_CONTRAST => Err("its depth does not match its picture, whose edges lie \
            elsewhere; check that it is this picture's, the same way up, and aligned to the colour camera"
            .into()),
        _ => Ok(()),
    }
}

/// Checks the depth's unit by the sizes of what is detected, on the table or off it.
pub(super) fn check_sizes(frames: &[Frame], sizes: &[SizeRange], thresholds: &Thresholds) -> Result<(), String> {
    let fits = |view: &PosedView, detection: &Detection| {
        let (depth, bounds) = (view.depth.as_ref()?, detection.bounds);
        let category = Some(detection.best()).filter(|best| best.1 >= thresholds.confirm)?.0;
        let inner = (0..9).map(|step| Vec2::new((step % 3) as f32, (step / 3) as f32) * 0.2 + 0.3);
        let points = inner.filter_map(|share| depth.point(depth.pixel(bounds.low + share * bounds.size())));
        let extent = (bounds.size() / view.projection.focal).max_element() * median(points.map(|point| point.z))?;
        let fits = sizes[category.0].allows_box(extent, is_cropped(bounds));
        // A cropped box fits however small the depth is.
        (!fits || !is_cropped(bounds)).then_some(fits)
    };
    let verdicts = frames.iter().flat_map(|frame| frame.detections.iter().filter_map(|one| fits(frame.view, one)));
    let (fitting, misfits): (Vec<bool>, Vec<bool>) = verdicts.partition(|&fits| fits);
    if misfits.len() >= FEWEST_MISFITS.max(3 * fitting.len()) {
        return Err(
            "by their depth, most objects are of an impossible size; set `depth_scale`, its units to a metre, \
            and check the `intrinsics`"
                .into(),
        );
    }
    Ok(())
}

/// The mean change of colour across steps in depth, over that across smooth surfaces. A patterned cloth may change more
/// than any step does, so the change just beside the steps is taken if it is less.
fn contrast_at_steps(depth: &DepthImage, picture: &RgbImage) -> Option<f32> {
    let size = Vec2::new(picture.width() as f32, picture.height() as f32);
    let colour = |at: Vec2| {
        let [x, y] = (at * size).clamp(Vec2::ZERO, size - 1.0).as_uvec2().to_array();
        Vec3::from(picture[(x, y)].0.map(f32::from))
    };
    let (mut sums, mut beside) = ([(0.0, 0); 2], 0.0);
    for (pixel, middle) in depth.points(2) {
        let at = depth.image_point(pixel);
        for step in Vec2::AXES.map(|axis| axis * 3.0 / depth.size.as_vec2()) {
            let [Some(before), Some(after)] = [at - step, at + step].map(|at| depth.point(depth.pixel(at))) else {
                continue;
            };
            // On any plane, inverse depth changes evenly across the picture.
            let is_step = (middle.z / before.z + middle.z / after.z - 2.0).abs() > 2.0 * STEP;
            let change = |at: Vec2| colour(at - step).distance(colour(at + step)).sqrt();
            let (sum, count) = &mut sums[usize::from(is_step)];
            (*sum, *count) = (*sum + change(at), *count + 1);
            if is_step {
                beside += change(at - step * BESIDE / 3.0).midpoint(change(at + step * BESIDE / 3.0));
            }
        }
    }
    let [smooth, steps] = sums.map(|(sum, count)| sum / count as f32);
    let usual = smooth.min(beside / sums[1].1 as f32);
    (sums[0].1.min(sums[1].1) >= FEWEST_STEPS && usual > 0.0).then_some(steps / usual)
}

/// How many points of some views lie on a surface that another sees, and how many where it sees through.
#[derive(Clone, Copy, Default)]
struct Agreement {
    on: f32,
    through: f32,
}

impl Agreement {
    fn of(view: &PosedView, other: &PosedView, correct: &dyn Fn(Affine3A) -> Affine3A) -> Self {
        let mut agreement = Self::default();
        for (from, to) in [(view, other), (other, view)] {
            let Some((own, theirs)) = from.depth.as_ref().zip(to.depth.as_ref()) else { continue };
            let relative = correct(to.projection.pose()).inverse() * correct(from.projection.pose());
            let excess = |(_, point): (usize, Vec3A)| {
                let local = relative.transform_point3a(point);
                let (at, tolerance) =
                    (to.projection.framed(local)?, TOLERANCE[0] + TOLERANCE[1] * local.z.max(point.z));
                let excess = |at: Vec2| Some((theirs.point(theirs.pixel(at))?.z - local.z) / tolerance);
                // The error is sideways too, which on a slanting surface is much more in depth.
                let aside = to.projection.focal * SIDEWAYS * tolerance / local.z;
                let beside =
                    [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y].into_iter().filter_map(|way| excess(at + way * aside));
                excess(at).map(|own| if own > 1.0 { beside.fold(own, f32::min).max(0.0) } else { own })
            };
            for excess in own.sample(POINTS).filter_map(excess) {
                agreement.on += f32::from(excess.abs() <= 1.0);
                agreement.through += f32::from(excess > 1.0);
            }
        }
        agreement
    }

    fn fails(self) -> bool {
        self.through >= FEWEST_POINTS && self.through > MOST_SEEN_THROUGH * (self.on + self.through)
    }

    fn score(self) -> f32 {
        self.on - 2.0 * self.through
    }
}

impl PosedView {
    /// Checks it against the `others` of its table. The error goes on from the view's name.
    pub fn check_against(&self, others: &[&Self]) -> Result<(), String> {
        if others.iter().any(|other| other.projection.is_metric != self.projection.is_metric) {
            return Err("some poses have a scale and some have none, so they are not in one world".into());
        }
        let agreement = |correct: &dyn Fn(Affine3A) -> Affine3A| {
            let all = others.iter().map(|other| Agreement::of(self, other, correct));
            all.fold(Agreement::default(), |sum, one| Agreement {
                on: sum.on + one.on,
                through: sum.through + one.through,
            })
        };
        let own = agreement(&|pose| pose);
        let axes =
            POSE_MISTAKES.iter().map(|(undo, mistake)| (agreement(undo), format!("each `pose` probably {mistake}")));
        let units = UNITS.iter().map(|&factor| {
            let cause = "give each `pose` in metres, and set `depth_scale`, the units of depth to a metre";
            let scaled = agreement(&|pose| Affine3A { translation: pose.translation * factor, ..pose });
            (scaled, format!("the poses' distances would have to be {factor} times what they are; {cause}"))
        });
        // Views that share little are no fault, unless they share much more once a mistake is undone.
        let is_plain = |other: &Agreement| {
            other.score() > 2.0 * (FEWEST_POINTS + own.score().max(0.0)) && other.through < 0.1 * other.on
        };
        let is_suspect = own.on < FEWEST_POINTS || own.through > 0.1 * own.on;
        let better = axes.chain(units.take_while(|_| is_suspect)).filter(|(other, _)| is_plain(other));
        let away = others.iter().map(|other| other.position().distance(self.position())).fold(0.0, f32::max);
        match better.max_by(|one, other| one.0.score().total_cmp(&other.0.score())) {
            Some((_, cause)) => Err(format!("its depth does not fit the other views': {cause}")),
            None if self.projection.is_metric && away > FARTHEST => Err(format!(
                "its camera is {away:.0} m from another; give each `pose` in metres, or set `metric` to false"
            )),
            None if own.fails() => Err(format!(
                "its surfaces disagree with the other views' at {:.0}% of what they share; check that its `pose`, \
                 `intrinsics` and depth are this picture's, and that nothing large has moved",
                100.0 * own.through / (own.on + own.through)
            )),
            None => Ok(()),
        }
    }
}
