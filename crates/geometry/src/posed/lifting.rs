//! From a box in a picture to the points of the thing in it.

use glam::{Vec2, Vec3, Vec3A};
use worldflow_core::{Bits, Bounds};

use super::depth_image::STEP;
use super::layer::Layer;
use super::shapes::{Rectangle, span};
use super::sizes::SizeRange;
use super::tabletop::Tabletop;

/// How far a box is widened, as a share of its sides, to see whether a surface in it goes on outside.
const SURROUND: f32 = 0.15;
/// An object may stand on something as high as this, such as a pile of books.
const HIGHEST_BASE: f32 = 0.15;
/// How far beyond the table's outline the middle of an object on it may seem to be.
const OVERHANG: f32 = 0.04;
/// The metres by which a thing's points may span more than the largest object, in whichever way that lies.
const SIDE_ERROR: f32 = 0.06;
/// The share of a box that the points of the thing in it usually span, at least.
const SPANNED: f32 = 0.4;
const MOST_POINTS: usize = 200;

/// A thing on the table, as one view shows it.
pub(super) struct Lifted {
    /// Of its visible side, in the table's frame.
    pub points: Vec<Vec3A>,
    pub footprint: Rectangle,
    pub height: f32,
    /// Those of a cuboid around most of its points.
    sides: Vec3,
    /// The longer side of its box, in metres.
    extent: f32,
    is_cropped: bool,
    /// If its points are a guess, since it has no depth of its own: the height that its depth rules out.
    lower_than: Option<f32>,
    is_measured: bool,
    /// Whether depth shows a thing that spans its box, and not just something in it.
    pub spans_box: bool,
}

impl Lifted {
    /// `None` for a thing that is not on the table. `size` is that of its likeliest category.
    pub fn new(bounds: Bounds, size: &SizeRange, layer: &Layer, table: &Tabletop) -> Option<Self> {
        let bounds = Bounds { low: bounds.low.max(Vec2::ZERO), high: bounds.high.min(Vec2::ONE) };
        let (mut points, surroundings) = segment(bounds, layer);
        let is_measured = !points.is_empty();
        if !is_measured {
            points = guess(bounds, size, layer).filter(|_| surroundings.elsewhere < 0.5)?;
        }
        let points: Vec<Vec3A> = points.iter().copied().step_by(points.len().div_ceil(MOST_POINTS)).collect();
        let footprint = Rectangle::around(points.iter().map(|point| point.truncate()).collect());
        let height = points.iter().map(|point| point.z).fold(0.0, f32::max);
        let depth = layer.to_camera.transform_point3(footprint.centre.extend(height / 2.0)).z;
        let extent = (bounds.size() / layer.projection.focal).max_element() * depth;
        let is_cropped = is_cropped(bounds);
        let lower_than = (!is_measured && surroundings.surface > 0.8).then(|| layer.tolerance(depth));
        let (grid, centre) = (&table.grid, footprint.centre);
        let is_near = |reach: f32, cells: &Bits| grid.around(centre, reach, |_| true).any(|cell| cells.get(cell));
        // Past an unseen edge there may be other furniture.
        let is_over_table =
            is_near(grid.cell, &table.possible) && (table.is_bounded || is_near(OVERHANG, &table.known));
        let base = points.iter().map(|point| point.z).fold(f32::MAX, f32::min);
        let (low, high) = span(points.iter().filter_map(|&point| layer.framed(point)));
        let spans_box = is_measured && ((high - low).max(Vec2::ZERO) / bounds.size()).element_product() >= SPANNED;
        let sides =
            Rectangle::around_most(points.iter().map(|point| point.truncate()).collect()).size.extend(height - base);
        let lifted = Self { points, footprint, height, sides, extent, is_cropped, lower_than, is_measured, spans_box };
        (is_over_table && base < HIGHEST_BASE + size.most.z / 2.0).then_some(lifted)
    }

    /// Whether it could be an object of this size, of which only a part may show.
    pub fn fits(&self, size: &SizeRange) -> bool {
        let is_too_flat =
            self.lower_than.is_some_and(|height| 2.0 * height < size.lowest() && !size.may_be_transparent);
        let is_too_large = self.is_measured && sorted(self.sides).cmpgt(sorted(size.most) + SIDE_ERROR).any();
        size.allows_box(self.extent, self.is_cropped) && !is_too_flat && !is_too_large
    }

    /// The error to expect in the middle of its footprint.
    pub fn spread(&self) -> f32 {
        let share = if self.is_cropped || !self.is_measured { 0.25 } else { 0.1 };
        0.005 + share * self.footprint.size.x
    }

    /// The share of it that another view could not see.
    pub fn hidden_from(&self, layer: &Layer) -> f32 {
        let thickness = 0.03 + self.footprint.size.y / 2.0;
        let hidden = |point: &Vec3A| {
            let local = layer.to_camera.transform_point3a(*point);
            let Some(at) = layer.projection.framed(local) else { return 1.0 };
            let seen = layer.depth.and_then(|depth| depth.point(depth.pixel(at)));
            seen.map_or(0.5, |seen| f32::from(seen.z < local.z - thickness))
        };
        let sample = || self.points.iter().step_by(self.points.len() / 24 + 1);
        sample().map(hidden).sum::<f32>() / sample().count() as f32
    }
}

/// Whether the picture's edge may cut off a part of the thing in a box.
pub(super) fn is_cropped(bounds: Bounds) -> bool {
    bounds.low.min_element() < 0.01 || bounds.high.max_element() > 0.99
}

fn sorted(sides: Vec3) -> Vec3 {
    let (least, most) = (sides.min_element(), sides.max_element());
    Vec3::new(least, sides.element_sum() - least - most, most)
}

/// The shares of a box that show the table's surface, and something beneath it.
#[derive(Default)]
struct Surroundings {
    surface: f32,
    elsewhere: f32,
}

/// The points of the connected surface above the table that best fills the box, and stays within it.
fn segment(bounds: Bounds, layer: &Layer) -> (Vec<Vec3A>, Surroundings) {
    let Some(depth) = layer.depth else { return Default::default() };
    let (width, margin) = (depth.size.x as usize, bounds.size() * SURROUND + 2.0 / depth.size.as_vec2());
    let [low, high] = [bounds.low - margin, bounds.high + margin].map(|corner| depth.pixel(corner));
    let (columns, rows) = (low % width..=high % width, low / width..=high / width);
    let pixels = || rows.clone().flat_map(|y| columns.clone().map(move |x| y * width + x));
    let offset = |pixel: usize| ((depth.image_point(pixel) - bounds.middle()) / bounds.size() * 2.0).abs();
    let is_inside = |pixel: &usize| offset(*pixel).max_element() <= 1.0;
    let raised = |pixel: usize| {
        let is_near = columns.contains(&(pixel % width)) && rows.contains(&(pixel / width));
        is_near.then(|| layer.point(pixel))?.filter(|(point, tolerance)| point.z > *tolerance)
    };

    let (mut seen, mut best) = (Bits::zeros(depth.size.element_product() as usize), (0.0, Vec::new()));
    for start in pixels().filter(is_inside) {
        let (mut own, mut done) = (Vec::from_iter((!seen.get(start) && raised(start).is_some()).then_some(start)), 0);
        seen.set(start);
        while let Some(((point, tolerance), pixel)) = own.get(done).and_then(|&pixel| Some((raised(pixel)?, pixel))) {
            let reach = tolerance + STEP / 2.0 * point.distance(layer.to_table.translation);
            for next in [pixel + 1, pixel + width, pixel.wrapping_sub(1), pixel.wrapping_sub(width)] {
                if !seen.get(next) && raised(next).is_some_and(|(other, _)| other.distance(point) < reach) {
                    seen.set(next);
                    own.push(next);
                }
            }
            done += 1;
        }
        own.retain(is_inside);
        let filled: f32 = own.iter().map(|&pixel| 1.0 - offset(pixel).length_squared() / 2.5).sum();
        let score = filled * (own.len() as f32 / done.max(1) as f32).powi(4);
        best = if score > best.0 { (score, own) } else { best };
    }

    let (inside, mut shares) = (pixels().filter(is_inside).count().max(1) as f32, Surroundings::default());
    for (point, tolerance) in pixels().filter(is_inside).filter_map(|pixel| layer.point(pixel)) {
        shares.surface += f32::from(point.z.abs() <= tolerance) / inside;
        shares.elsewhere += f32::from(point.z < -2.0 * tolerance) / inside;
    }
    let own = if best.1.len() as f32 >= (0.04 * inside).max(4.0) { best.1 } else { vec![] };
    (own.into_iter().filter_map(|pixel| Some(layer.point(pixel)?.0)).collect(), shares)
}

/// For a flat thing, the middle of its box laid on the table. A tall one stands just beyond the nearest point of that.
fn guess(bounds: Bounds, size: &SizeRange, layer: &Layer) -> Option<Vec<Vec3A>> {
    let sides = [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y].map(|way| bounds.middle() + way * bounds.size() / 2.0);
    let laid: Vec<Vec3A> = sides.iter().filter_map(|&side| layer.on_level(side, 0.0)).collect();
    if size.least.z < 0.03 {
        return (laid.len() == sides.len()).then_some(laid);
    }
    let camera = layer.to_table.translation.with_z(0.0);
    let nearest = laid.into_iter().min_by(|one, other| one.distance(camera).total_cmp(&other.distance(camera)))?;
    let (away, radius) = ((nearest - camera).normalize_or_zero(), size.least.y / 2.0);
    let aside = away.cross(Vec3A::Z);
    let ring = [away, -away, aside, -aside].map(|way| nearest + (away + way) * radius);
    Some(ring.iter().flat_map(|&point| [point, point.with_z(size.least.z)]).collect())
}
