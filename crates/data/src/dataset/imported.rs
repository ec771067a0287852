//! The samples of a data set from `import`. They hold only what the user knew.

use serde::{Deserialize, Serialize};
use worldflow_reason::evidence::{Category, REFERENCE_LABEL};

use super::{ImageKey, Question, QuestionGroup};
use crate::scene::TableCamera;

/// Which annotations at least one training row has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Annotations {
    pub masks: bool,
    /// With the table's outline.
    pub cameras: bool,
    pub depth: bool,
}

/// A picture, with whatever else is known of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PhotoRecord {
    pub id: String,
    pub image: ImageKey,
    /// The category of each object of its row, if it has a mask. Object `i` is `i + 1` there.
    pub objects: Option<Vec<Category>>,
    #[serde(rename = "vantage")]
    pub table_camera: Option<TableCamera>,
    pub has_depth: bool,
}

/// Pictures of one table, whose masks number its objects alike.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Capture {
    pub id: String,
    pub images: Vec<ImageKey>,
    pub objects: Vec<Category>,
}

/// Questions on the same pictures, known only as text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dialogue {
    pub id: String,
    pub scene: String,
    /// Whether training has the scene's room, if that is known.
    pub seen: Option<bool>,
    /// With any reference picture.
    pub images: Vec<ImageKey>,
    /// One for each of `images`.
    pub labels: Vec<String>,
    pub exchanges: Vec<Exchange>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    pub id: String,
    pub task: Option<String>,
    pub family: Option<String>,
    pub text: String,
    pub answer: String,
    /// Other answers that are known to be right.
    pub ties: Vec<String>,
    /// The source weight of section 4.7.
    pub weight: f32,
}

impl Dialogue {
    /// Takes one item for each picture, and drops the reference picture's.
    pub fn evidence<T: Clone>(&self, items: &[T]) -> Vec<T> {
        let kept = items.iter().zip(&self.labels).filter(|(_, label)| *label != REFERENCE_LABEL);
        kept.map(|(item, _)| item.clone()).collect()
    }
}

impl From<&QuestionGroup> for Dialogue {
    fn from(group: &QuestionGroup) -> Self {
        let (labels, images) = group.shown().into_iter().map(|(label, key)| (label.to_owned(), key.clone())).unzip();
        let exchange = |Question { id, task, family, text, answer, weight, .. }| Exchange {
            id,
            task: Some(task.to_string()),
            family: Some(family.to_string()),
            text,
            answer,
            ties: Vec::new(),
            weight,
        };
        let exchanges = group.questions.iter().cloned().map(exchange).collect();
        Self { id: group.id.clone(), scene: group.scene.clone(), seen: Some(group.seen), images, labels, exchanges }
    }
}
