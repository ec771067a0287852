//! What the evidence answerer shows for an answer. Views are counted from 1, without any `Reference` picture.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::{Cause, Front};

/// An answer of the evidence answerer as data, and the evidence that it follows from.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Grounds {
    /// The answer, typed.
    pub value: Value,
    /// Whether the answer is the likeliest one and no proof, as that to "How many do you see?" is. It never disagrees
    /// with `counts`.
    pub estimate: bool,
    /// What all the views together prove.
    pub counts: Counts,
    /// What each subset proves, for up to five views. Past five, each single view and the full set.
    pub lattice: Vec<Node>,
    /// As many of each category as its lower bound.
    pub objects: Vec<Object>,
    /// Confirmed sightings that may each be one of the `objects`, though nothing shows which.
    pub unmatched: Vec<Object>,
    /// The label of each view.
    pub labels: Vec<String>,
    /// The categories that the question is about.
    pub categories: Vec<String>,
    /// Those of them whose counts are open.
    pub hiding: Vec<Hiding>,
    /// Where to take one more photograph, if any view is registered and that would help.
    pub next_view: Option<NextView>,
    /// The surface that the counts are of, if depth shows it or its corners were given.
    pub table: Option<Table>,
}

/// A table in the cameras' world.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Table {
    /// Points around what is known of it, anticlockwise from above.
    pub outline: Vec<[f32; 3]>,
    /// Whether every edge has been seen or was given.
    pub bounded: bool,
    /// What decides which side is its front, and so its quarters.
    pub front: Front,
    /// What an exact count takes for granted.
    pub assumption: &'static str,
}

/// For every known category, in the singular.
pub type Counts = BTreeMap<String, Count>;

/// The counts that the views allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Count {
    /// How many distinct objects are confirmed.
    pub lower: usize,
    /// The most that there can be, or `None` if the count is open.
    pub upper: Option<usize>,
    /// `None` if it is closed.
    pub open_because: Option<OpenBecause>,
}

/// The two kinds of doubt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OpenBecause {
    /// No view shows some of the table. Another photograph can settle it.
    Hidden,
    /// The views may well show enough, but the model is not sure of what it sees.
    Unsure,
}

/// One set of views in the lattice.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Node {
    /// Its members.
    pub views: Vec<usize>,
    /// What they prove.
    pub counts: Counts,
}

/// A confirmed object.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Object {
    /// In the singular.
    pub category: String,
    /// That of its surest sighting, from 0 to 1.
    pub confidence: f32,
    /// Its quarter of the table, such as `front-left`, if that is known.
    pub region: Option<String>,
    /// Its centre in the cameras' world, if there are cameras and they tell.
    pub position: Option<[f32; 3]>,
    /// The length, width and height of what shows of it in metres, if the table is measured.
    pub size: Option<[f32; 3]>,
    /// One for each view that confirms it.
    pub boxes: Vec<Sighting>,
}

/// An object in one view.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Sighting {
    /// The view's number.
    pub view: usize,
    /// Left, top, right and bottom, in the pixels of the upright original.
    #[serde(rename = "box")]
    pub bounds: [f32; 4],
}

/// Where one more object of a category could be.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Hiding {
    /// In the singular.
    pub category: String,
    /// The quarters that are open.
    pub regions: Vec<String>,
    /// The share of the table that is not ruled out.
    pub share: f32,
    /// What keeps it open, if there are cameras.
    pub causes: Vec<Cause>,
}

/// From where one more photograph would settle most. Without a pose, take it about 50 degrees above the table.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NextView {
    /// In words, such as "front right".
    pub direction: String,
    /// Degrees to the right of the table's front.
    pub azimuth: f32,
    /// The share of the space that is still open which it should show.
    pub share: f32,
    /// Where to hold the latest view's camera, as [`Camera::new`](crate::Camera::new) takes a pose, if the table is
    /// measured.
    pub pose: Option<[[f32; 4]; 4]>,
}

/// An answer as data.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Value {
    /// Of a count.
    Count(Count),
    /// Of a count of each of several categories.
    Counts(Counts),
    /// Of a claim, or of the views' being consistent.
    Status(Status),
    /// The distinct objects that the views show. It is the likeliest number, and no bound.
    Number(usize),
    /// The category that is closer, or `None` if that cannot be determined.
    Category(Option<String>),
    /// The numbers of the offered claims, orders or sets that are right. Where one was asked for, these tie.
    Options(Vec<usize>),
    /// The labels of the views that are right. Where one was asked for, these tie.
    Views(Vec<String>),
    /// Labels, by whether the claim's status is lost without that view.
    #[non_exhaustive]
    Necessity {
        /// It is lost.
        necessary: Vec<String>,
        /// It is not.
        redundant: Vec<String>,
    },
    /// Categories or quarters, by whether they have an object.
    #[non_exhaustive]
    Presence {
        /// One is confirmed.
        confirmed: Vec<String>,
        /// None is confirmed, but one could be there.
        possible: Vec<String>,
        /// There is none.
        excluded: Vec<String>,
    },
}

/// What the views make of a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It holds, whatever is hidden.
    True,
    /// It fails, whatever is hidden.
    False,
    /// That depends on what is hidden.
    Undetermined,
}

/// As in "exactly 2" and "at least 2".
impl fmt::Display for Count {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", if self.upper.is_some() { "exactly" } else { "at least" }, self.lower)
    }
}
