//! The samples of a data set, as they are stored and read.

use std::fmt;

use serde::{Deserialize, Serialize};
use worldflow_core::{Error, Result};
use worldflow_geometry::Camera;
use worldflow_reason::evidence::{
    Answer, Category, CountInterval, Evidence, Family, Lattice, Program, REFERENCE_LABEL, Status, Task, ViewSet,
};

use super::Split;
use crate::scene::{Change, HiddenSpace, Scene};

/// Names one view within a data set, such as `train-scene-000012.view3`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ImageKey(String);

impl ImageKey {
    pub(super) fn new(sample: &str, view: &str) -> Self {
        Self(format!("{sample}.{view}"))
    }

    pub(super) fn of_views(scene: &str, views: usize) -> Vec<Self> {
        (0..views).map(|view| Self::new(scene, &format!("view{view}"))).collect()
    }

    pub(super) fn colour_file(&self) -> String {
        format!("{self}.png")
    }

    pub(super) fn depth_file(&self) -> String {
        format!("{self}.depth.png")
    }

    pub(super) fn mask_file(&self) -> String {
        format!("{self}.mask.png")
    }
}

impl fmt::Display for ImageKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// A category or an occluder, pictured at its size beside a scale.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AssetRecord {
    pub id: String,
    pub name: String,
    /// True of a category, and false of an occluder.
    pub counted: bool,
    /// The user's mesh, if it is one.
    pub file: Option<String>,
    /// The extent of the first asset shown along its own x, y and z, in metres.
    pub size: [f32; 3],
    pub image: ImageKey,
}

/// The marked picture of a scene's empty table.
#[derive(Serialize)]
pub(super) struct ReferenceRecord {
    pub id: String,
    pub scene: String,
    /// The scene's view whose camera took it.
    pub view: usize,
    pub image: ImageKey,
}

/// A measured scene.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SceneRecord {
    pub id: String,
    pub split: Split,
    /// Whether it stands in one of the training rooms.
    pub seen: bool,
    /// One for each of the scene's views.
    pub images: Vec<ImageKey>,
    /// The marked picture of its empty table, if some view shows the table's front.
    pub reference: Option<ImageKey>,
    pub scene: Scene,
    /// Only a OneScene data set has any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<EditRecord>,
}

/// One of a scene's views, taken again after one object was changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EditRecord {
    pub image: ImageKey,
    pub change: Change,
    pub view: usize,
    /// The unchanged view that it is shown with.
    pub witness: usize,
    /// Whether the witness has the changed places in sight.
    pub contradicts: bool,
}

/// Questions on the same images, with the same labels, in the same order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuestionGroup {
    pub id: String,
    /// The id of its scene.
    pub scene: String,
    /// The name of the scene's room.
    pub structure: String,
    /// Whether the scene stands in one of the training rooms.
    pub seen: bool,
    /// Some of the scene's views, in the order in which they are shown.
    pub views: Vec<usize>,
    /// One for each of `views`.
    pub images: Vec<ImageKey>,
    /// One for each of `views`.
    pub labels: Vec<String>,
    /// The marked picture of the empty table, if a question is about regions. It is no evidence.
    pub reference: Option<ImageKey>,
    pub questions: Vec<Question>,
}

impl QuestionGroup {
    /// The label and image of everything that the language model sees, in order: the views, then the reference.
    pub fn shown(&self) -> Vec<(&str, &ImageKey)> {
        let views = self.labels.iter().map(String::as_str).zip(&self.images);
        views.chain(self.reference.iter().map(|key| (REFERENCE_LABEL, key))).collect()
    }
}

/// A question with its gold answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub id: String,
    pub task: Task,
    pub family: Family,
    pub text: String,
    /// In its canonical form.
    pub answer: String,
    #[serde(with = "json_text")]
    pub program: Program,
    /// The program's result, with every tie.
    #[serde(with = "json_text")]
    pub gold: Answer,
    /// The source weight of section 4.7. Every task has the same quota, so a generated question has 1.
    pub weight: f32,
}

/// Three worlds that look the same from a base view, and five more views of each (section 3.5).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CounterworldRecord {
    pub id: String,
    /// By world and view. View 0 is the base, and has one key in all the worlds.
    pub images: [[ImageKey; 6]; 3],
    /// By observed world, view and hypothesis world: whether the hypothesis would look the same in that view.
    pub compatible: [[[bool; 3]; 6]; 3],
    /// What the worlds differ in.
    pub category: Category,
    /// The true count of `category` in each world.
    pub answers: [usize; 3],
    pub worlds: [Scene; 3],
}

/// What the auxiliary heads should say of one question on one subset of its views (section 4.5).
///
/// A target is also left out where only a sliver of hidden space, or an unconfirmed object's pose, decides it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SubsetTargets {
    /// Of the one quantity that the question is about, if there is one.
    pub count: Option<CountInterval>,
    /// Of its one claim, if it has one.
    pub status: Option<Status>,
}

impl SceneRecord {
    /// The camera of one of its views or edited pictures, in the table's frame.
    pub fn camera(&self, image: &ImageKey) -> Result<Camera> {
        let edited = || self.edits.iter().find(|edit| edit.image == *image).map(|edit| edit.view);
        let view = self.images.iter().position(|own| own == image).or_else(edited);
        let view = view.and_then(|view| self.scene.views.get(view));
        let view = view.ok_or_else(|| Error::Data(format!("{} records no camera for {image}", self.id)))?;
        Ok(view.camera.opencv(view.camera.pose()))
    }

    /// The gold evidence of some of the scene's views. The true count lies in each of its intervals.
    pub fn evidence(&self, views: ViewSet) -> Evidence {
        self.evidence_of(views, (0..self.categories()).map(Category))
    }

    /// The same, with `categories` in their order.
    pub fn evidence_of(&self, views: ViewSet, categories: impl Iterator<Item = Category>) -> Evidence {
        categories.map(|category| self.counts(views, category, HiddenSpace::RealPoseOnly)).collect()
    }

    /// The targets of `question` on `subset`, which counts views in the order in which `group` shows them.
    pub fn targets(&self, group: &QuestionGroup, question: &Question, subset: ViewSet) -> SubsetTargets {
        let [gold, grid] = [HiddenSpace::RealPoseOnly, HiddenSpace::Placement].map(|least| {
            let counts = |subset, category| self.counts(scene_views(&group.views, subset), category, least);
            let lattice = Lattice::new(group.views.len(), counts);
            SubsetTargets {
                count: question.program.quantity().map(|quantity| lattice.count(subset, quantity)),
                status: question.program.claim().map(|claim| lattice.status(subset, claim)),
            }
        });
        SubsetTargets {
            count: gold.count.filter(|_| gold.count == grid.count),
            status: gold.status.filter(|_| gold.status == grid.status),
        }
    }

    pub fn categories(&self) -> usize {
        self.scene.views.first().map_or(0, |view| view.hidden.len())
    }

    fn counts(&self, views: ViewSet, category: Category, least: HiddenSpace) -> [CountInterval; 4] {
        self.scene.tallies(views, category).map(|tally| tally.interval(least))
    }
}

/// The scene's views that stand at the positions `subset` of `shown`.
pub(super) fn scene_views(shown: &[usize], subset: ViewSet) -> ViewSet {
    subset.iter().filter_map(|position| shown.get(position).copied()).collect()
}

/// Stores a value as a string of JSON. Programs differ in shape, and Arrow's readers need one schema for all samples.
mod json_text {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    pub fn serialize<S: Serializer>(value: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&serde_json::to_string(value).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, T: de::DeserializeOwned, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
        serde_json::from_str(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
