//! With cameras but no depth: matches detections by the rays through their boxes.
//!
//! Two rays meet by chance whenever they lie in one plane with both cameras. So a match only lets views vote together,
//! and objects add up only where they cannot be one: a view shows both, or their rays pass far apart.

use glam::{Affine3A, Mat3A, Vec3A};
use worldflow_reason::evidence::Category;

use super::sizes::SizeRange;
use super::{Frame, voters};
use crate::graph::average_linkage;
use crate::objects::is_borne_out;
use crate::{Detection, Extent, FusedObject, POSE_MISTAKES, Thresholds};

/// The error to allow in a ray's direction, in radians, besides a share of its box.
const ANGLE_ERROR: f32 = 0.015;
const BOX_ERROR: [f32; 2] = [0.25, 0.6];
/// Rays that miss by more than this many errors are of different objects.
const APART: f32 = 3.0;
/// The most by which two views may differ on the size of an object, as a logarithm.
const SIZE_ERROR: f32 = 0.6;
/// Rays that spread by less than this many radians do not tell where they meet.
const LEAST_PARALLAX: f32 = 0.03;

struct Ray<'a> {
    frame: usize,
    detection: &'a Detection,
    category: Category,
    origin: Vec3A,
    direction: Vec3A,
    /// The angle across its box, and the error to allow in its direction.
    width: f32,
    error: f32,
    is_cropped: bool,
}

impl<'a> Ray<'a> {
    fn all(frames: &'a [Frame], correct: fn(Affine3A) -> Affine3A) -> Vec<Self> {
        let ray = |frame: usize, detection: &'a Detection| {
            let (projection, bounds) = (&frames[frame].view.projection, detection.bounds);
            let (pose, local) = (correct(projection.pose()), projection.ray(bounds.middle()));
            let width = (bounds.size() / projection.focal).length() / local.length();
            let is_cropped = bounds.low.min_element() < 0.01 || bounds.high.max_element() > 0.99;
            let (origin, direction) = (pose.translation, pose.transform_vector3a(local).normalize());
            let error = ANGLE_ERROR + BOX_ERROR[usize::from(is_cropped)] * width / 2.0;
            Self { frame, detection, category: detection.best().0, origin, direction, width, error, is_cropped }
        };
        (0..frames.len()).flat_map(|frame| frames[frame].detections.iter().map(move |one| ray(frame, one))).collect()
    }

    /// By how many errors it misses a point.
    fn miss(&self, point: Vec3A) -> f32 {
        (point - self.origin).angle_between(self.direction) / self.error
    }

    /// By how many errors two rays miss being of one object.
    fn gap(&self, other: &Self, size: Option<&SizeRange>) -> f32 {
        if self.frame == other.frame || self.category != other.category {
            return f32::INFINITY;
        }
        let parallel = self.direction.angle_between(other.direction) / (self.error + other.error);
        let Some(point) = meeting(&[self, other]) else { return parallel };
        let [own, theirs] = [self, other].map(|ray| ray.width * point.distance(ray.origin));
        let ratio = if self.is_cropped || other.is_cropped { 0.0 } else { (own / theirs).ln().abs() / SIZE_ERROR };
        let is_possible = size
            .is_none_or(|size| (0.3 * size.least.max_element()..1.8 * size.most.length()).contains(&own.max(theirs)));
        let gap = self.miss(point).min(other.miss(point)).max(ratio).max(if is_possible { 0.0 } else { 2.0 });
        if self.origin.distance(other.origin) < 1e-6 { parallel } else { gap }
    }
}

/// The point nearest to all the rays, unless they are nearly parallel.
fn meeting(rays: &[&Ray]) -> Option<Vec3A> {
    let parallax = rays.iter().map(|ray| ray.direction.angle_between(rays[0].direction)).fold(0.0, f32::max);
    let across = |ray: &&Ray| {
        Mat3A::IDENTITY
            - Mat3A::from_cols(
                ray.direction * ray.direction.x,
                ray.direction * ray.direction.y,
                ray.direction * ray.direction.z,
            )
    };
    let sum: Vec3A = rays.iter().map(|ray| across(ray) * (ray.origin - rays[0].origin)).sum();
    let point = rays[0].origin + rays.iter().map(across).sum::<Mat3A>().inverse() * sum;
    (parallax >= LEAST_PARALLAX && point.is_finite()).then_some(point)
}

/// Names the mistake in the poses, if undoing one makes far more of the sure detections meet.
pub(super) fn check_poses(frames: &[Frame], thresholds: &Thresholds) -> Result<(), String> {
    let matches = |correct| {
        let mut rays = Ray::all(frames, correct);
        rays.retain(|ray| ray.detection.best().1 >= thresholds.confirm - 1.0);
        let meets = |one: &Ray, other: &Ray| meeting(&[one, other]).is_some() && one.gap(other, None) < 1.0;
        rays.iter()
            .map(|one| {
                (0..frames.len())
                    .filter(|&frame| rays.iter().any(|other| other.frame == frame && meets(one, other)))
                    .count()
            })
            .sum::<usize>()
    };
    let (own, best) =
        (matches(|pose| pose), POSE_MISTAKES.map(|(undo, mistake)| (matches(undo), mistake)).into_iter().max());
    match best.filter(|&(count, _)| count >= 6 + 3 * own / 2) {
        Some((_, mistake)) => Err(format!("the views' objects do not line up: each `pose` probably {mistake}")),
        None => Ok(()),
    }
}

pub(super) fn objects(frames: &[Frame], sizes: &[SizeRange], thresholds: &Thresholds) -> Vec<FusedObject> {
    let (mut rays, voters) = (Ray::all(frames, |pose| pose), voters(frames));
    rays.sort_by_key(|ray| ray.category);
    let mut objects = Vec::new();
    for rays in rays.chunk_by(|one, other| one.category == other.category) {
        let category = rays[0].category;
        let size = frames[0].view.projection.is_metric.then_some(&sizes[category.0]);
        let gaps: Vec<Vec<f32>> =
            rays.iter().map(|one| rays.iter().map(|other| one.gap(other, size)).collect()).collect();
        let groups =
            average_linkage((0..rays.len()).map(|ray| vec![ray]).collect(), |one, other| 1.0 - gaps[one][other], 0.0);
        let centre = |group: &[usize]| meeting(&Vec::from_iter(group.iter().map(|&ray| &rays[ray])));
        let margin =
            |ray: usize| rays[ray].detection.best().1 - frames[rays[ray].frame].threshold_without_depth(thresholds);
        // A view that does not detect it votes against, unless it is known to look elsewhere.
        let margins = |group: &[usize]| {
            let vote = |voter: usize| {
                let own = group
                    .iter()
                    .filter(|&&ray| voters[rays[ray].frame] == voter)
                    .map(|&ray| margin(ray))
                    .reduce(f32::max);
                let camera = &frames[voter].view.projection;
                own.or(centre(group)
                    .is_none_or(|point| camera.framed(camera.local(point)).is_some())
                    .then_some(f32::MIN))
            };
            (0..frames.len()).filter(|&frame| voters[frame] == frame).filter_map(vote).collect()
        };
        let mut groups: Vec<Vec<usize>> = groups.into_iter().filter(|group| is_borne_out(margins(group))).collect();
        let support = |group: &[usize]| group.iter().map(|&ray| 3.0 + margin(ray)).sum::<f32>();
        groups.sort_by(|one, other| support(other).total_cmp(&support(one)));
        let mut kept: Vec<Vec<usize>> = Vec::new();
        for group in groups {
            let is_distinct = |other: &Vec<usize>| {
                let pairs =
                    Vec::from_iter(group.iter().flat_map(|&own| other.iter().map(move |&theirs| (own, theirs))));
                let far = pairs.iter().filter(|&&(own, theirs)| gaps[own][theirs] > APART).count();
                let misses = |own: &[usize], theirs: &[usize]| {
                    centre(own).is_some_and(|point| theirs.iter().all(|&ray| rays[ray].miss(point) > APART))
                };
                2 * far > pairs.len()
                    || misses(&group, other) && misses(other, &group)
                    || pairs.iter().any(|&(own, theirs)| rays[own].frame == rays[theirs].frame)
            };
            if kept.iter().all(is_distinct) {
                kept.push(group);
            }
        }
        for group in kept {
            let (place, first) = (centre(&group), &rays[group[0]]);
            let sighting = |&ray: &usize| frames[rays[ray].frame].sighting(rays[ray].detection, category, thresholds);
            let (extent, sightings) = (
                place.map(|centre| Extent { centre: centre.into(), size: None }),
                group.iter().map(sighting).collect(),
            );
            let ball = place.map(|centre| (centre, first.width * centre.distance(first.origin) / 2.0));
            objects.push((
                FusedObject { category, location: None, region: None, extent, sightings },
                ball,
                support(&group),
            ));
        }
    }
    // Views that give a thing different names make two objects of one size at one place. The surer name stays.
    let is_same = |(centre, radius): (Vec3A, f32), (other, theirs): (Vec3A, f32)| {
        centre.distance(other) < BOX_ERROR[1] * radius.min(theirs) && (radius / theirs).ln().abs() < SIZE_ERROR
    };
    let surest = objects.iter().filter(|(own, ball, support)| {
        let mut rivals = objects.iter().filter(|other| other.0.category != own.category && other.2 > *support);
        !rivals.any(|other| ball.zip(other.1).is_some_and(|(own, theirs)| is_same(own, theirs)))
    });
    surest.map(|one| one.0.clone()).collect()
}
