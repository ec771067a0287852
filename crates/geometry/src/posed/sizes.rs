//! How small and how large the objects of each category usually are.

use glam::Vec3;

use super::SmallestObject;

/// Length, width and height in centimetres, as a thing usually rests on a table: the least, and then the most.
/// A laptop may be shut or open, and a book may lie or stand.
const SIZES: [(&str, [f32; 3], [f32; 3]); 38] = [
    ("alarm clock", [7.0, 4.0, 6.0], [18.0, 11.0, 19.0]),
    ("apple", [6.0, 6.0, 5.5], [10.0, 10.0, 10.5]),
    ("banana", [14.0, 3.5, 3.0], [25.0, 12.0, 9.0]),
    ("book", [16.0, 10.5, 0.6], [32.0, 25.0, 28.0]),
    ("bottle", [5.0, 5.0, 13.0], [12.0, 12.0, 36.0]),
    ("bowl", [10.5, 10.5, 4.0], [28.0, 28.0, 13.0]),
    ("broccoli", [9.0, 7.0, 6.0], [20.0, 17.0, 17.0]),
    ("burger", [8.5, 8.5, 4.5], [14.0, 14.0, 13.0]),
    ("calculator", [11.0, 6.5, 0.8], [20.0, 15.0, 4.5]),
    ("can", [5.3, 5.3, 8.0], [11.0, 11.0, 17.5]),
    ("candle", [4.0, 4.0, 6.0], [12.0, 12.0, 26.0]),
    ("carrot", [14.0, 2.2, 2.2], [26.0, 7.0, 6.0]),
    ("computer mouse", [9.0, 5.2, 2.6], [13.5, 9.0, 5.5]),
    ("cupcake", [5.5, 5.5, 5.0], [10.0, 10.0, 11.0]),
    ("donut", [7.5, 7.5, 2.5], [12.0, 12.0, 5.5]),
    ("fork", [15.0, 2.0, 0.6], [23.0, 4.5, 3.0]),
    ("hammer", [22.0, 6.0, 2.0], [40.0, 15.0, 5.5]),
    ("headphones", [15.0, 12.0, 4.0], [23.0, 21.0, 21.0]),
    ("keyboard", [27.0, 10.0, 1.0], [50.0, 22.0, 5.5]),
    ("knife", [17.0, 1.7, 0.4], [35.0, 6.0, 3.0]),
    ("laptop", [26.0, 18.0, 1.3], [42.0, 30.0, 30.0]),
    ("mug", [9.0, 7.0, 7.0], [16.0, 12.0, 15.0]),
    ("orange", [6.0, 6.0, 5.5], [10.0, 10.0, 10.0]),
    ("pen", [12.5, 0.9, 0.8], [18.0, 2.5, 2.5]),
    ("phone", [12.5, 6.0, 0.7], [17.5, 9.0, 2.0]),
    ("pizza slice", [13.0, 9.0, 0.9], [26.0, 20.0, 4.0]),
    ("plate", [15.0, 15.0, 1.3], [32.0, 32.0, 4.5]),
    ("remote control", [12.0, 3.6, 1.0], [25.0, 7.0, 4.0]),
    ("rubber duck", [6.0, 5.0, 5.0], [13.0, 11.0, 12.0]),
    ("scissors", [13.0, 5.0, 0.6], [25.0, 13.0, 2.5]),
    ("screwdriver", [13.0, 1.7, 1.6], [30.0, 4.5, 4.5]),
    ("soap", [7.5, 4.5, 2.0], [11.0, 8.0, 5.0]),
    ("spoon", [12.0, 2.6, 0.6], [23.0, 5.5, 3.5]),
    ("sunglasses", [13.0, 4.0, 3.0], [17.0, 16.0, 7.0]),
    ("teapot", [16.0, 10.5, 9.0], [28.0, 19.0, 21.0]),
    ("teddy bear", [10.0, 8.0, 12.0], [35.0, 30.0, 40.0]),
    ("toy car", [7.0, 3.0, 2.5], [20.0, 10.0, 10.0]),
    ("wine glass", [6.0, 6.0, 14.0], [11.0, 11.0, 25.0]),
];

/// What is assumed of any other category: nearly nothing.
const UNKNOWN: ([f32; 3], [f32; 3]) = ([3.0, 1.5, 0.5], [60.0, 60.0, 60.0]);

/// A depth camera may look straight through these.
const TRANSPARENT: [&str; 2] = ["bottle", "wine glass"];

/// Only a thin part of these is higher than so many metres.
const SLABS: [(&str, f32); 1] = [("laptop", 0.05)];

/// The most by which a box may exceed its category's largest object, and the least of the smallest that it shows.
const TOO_LARGE: f32 = 1.25;
const TOO_SMALL: f32 = 0.35;

/// In metres.
#[derive(Clone, Debug)]
pub struct SizeRange {
    pub(super) least: Vec3,
    pub(super) most: Vec3,
    /// The most that any wide part of one is high.
    pub(super) thickest: f32,
    pub(super) may_be_transparent: bool,
    pub(super) smallest: SmallestObject,
}

impl SizeRange {
    pub fn of(name: &str) -> Self {
        let (least, most) = SIZES.iter().find(|size| size.0 == name).map_or(UNKNOWN, |size| (size.1, size.2));
        let [least, most] = [least, most].map(|centimetres| Vec3::from(centimetres) / 100.0);
        let thickest = SLABS.iter().find(|slab| slab.0 == name).map_or(most.z, |slab| slab.1);
        Self {
            least,
            most,
            thickest,
            may_be_transparent: TRANSPARENT.contains(&name),
            smallest: SmallestObject::in_box(least),
        }
    }

    /// For a world whose smallest object of the category is known.
    pub fn with_smallest(self, smallest: SmallestObject) -> Self {
        let Vec3 { x, y, z } = smallest.size;
        Self { least: Vec3::new(x.max(y), x.min(y), z), smallest, ..self }
    }

    /// Whether one could have a box whose longer side is `extent` metres.
    pub(super) fn allows_box(&self, extent: f32, is_cropped: bool) -> bool {
        (is_cropped || extent >= TOO_SMALL * self.least.max_element()) && extent <= TOO_LARGE * self.most.length()
    }

    /// The height of the smallest one, even if it has fallen over.
    pub(super) fn lowest(&self) -> f32 {
        self.least.min_element()
    }
}
