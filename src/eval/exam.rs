//! The questions of an evaluation and their pictures, whether they come from a data set or from a file.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use image::RgbImage;
use serde::Deserialize;

use super::key::Key;
use super::short;
use crate::dataset::{Dataset, ImageKey, Question, QuestionGroup, Split};
use crate::error::{Error, Result};
use crate::evidence::Task;
use crate::language::Noun;
use crate::picture;

#[derive(Debug)]
pub(super) struct Exam {
    pub path: PathBuf,
    /// `None` for a file, which is scored whole.
    pub split: Option<Split>,
    pub hash: String,
    pub groups: Vec<Group>,
}

/// Questions on the same pictures.
#[derive(Debug)]
pub(super) struct Group {
    pub scene: String,
    /// Whether training has the scene's room, if that is known.
    pub seen: Option<bool>,
    pub views: Vec<Shown>,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Shown {
    pub label: String,
    pub picture: Picture,
}

#[derive(Clone, Debug)]
pub(super) enum Picture {
    Stored(Arc<Dataset>, ImageKey),
    File(PathBuf),
    /// The content of an image file, after a name for it.
    Bytes(PathBuf, Arc<[u8]>),
}

#[derive(Debug)]
pub(super) struct Item {
    pub id: String,
    pub task: TaskName,
    pub family: Option<String>,
    pub text: String,
    pub answer: String,
    pub key: Key,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(untagged)]
pub(super) enum TaskName {
    Ours(Task),
    Other(String),
}

impl Exam {
    pub fn of_split(folder: &Path, split: Split) -> Result<Self> {
        let dataset = Arc::new(Dataset::open(folder)?);
        let nouns: Arc<[Noun]> = dataset.nouns().into();
        let group = |index| dataset.group(split, index).map(|group| Group::stored(group, &dataset, &nouns));
        let groups = (0..dataset.group_count(split)).map(group).collect::<Result<Vec<_>>>()?;
        if groups.is_empty() {
            return Err(Error::file(folder, format!("has no {split} questions; run `generate --splits {split}`")));
        }
        Ok(Self { path: folder.to_owned(), split: Some(split), hash: short(dataset.digest(split)), groups })
    }

    pub fn items(&self) -> impl Iterator<Item = (&Group, &Item)> {
        self.groups.iter().flat_map(|group| group.items.iter().map(move |item| (group, item)))
    }

    /// As a message names it.
    pub fn name(&self) -> String {
        self.split.map_or_else(|| self.path.display().to_string(), |split| format!("the {split} split"))
    }
}

impl Group {
    fn stored(group: QuestionGroup, dataset: &Arc<Dataset>, nouns: &Arc<[Noun]>) -> Self {
        let shown = |(label, key): (&str, &ImageKey)| Shown {
            label: label.to_owned(),
            picture: Picture::Stored(dataset.clone(), key.clone()),
        };
        let views = group.shown().into_iter().map(shown).collect();
        let item = |Question { id, task, family, text, answer, program, gold, .. }| Item {
            id,
            task: TaskName::Ours(task),
            family: Some(family.to_string()),
            text,
            answer,
            key: Key::Program { program, gold, nouns: nouns.clone(), labels: group.labels.clone() },
        };
        let items = group.questions.into_iter().map(item).collect();
        Self { scene: group.scene, seen: Some(group.seen), views, items }
    }

    /// All its views but the reference picture.
    pub fn evidence(&self) -> impl DoubleEndedIterator<Item = &Shown> {
        self.views.iter().filter(|view| view.is_evidence())
    }

    pub fn reference(&self) -> impl Iterator<Item = &Shown> {
        self.views.iter().filter(|view| !view.is_evidence())
    }
}

impl Shown {
    pub fn is_evidence(&self) -> bool {
        self.label != crate::evidence::REFERENCE_LABEL
    }
}

impl Picture {
    pub fn load(&self) -> Result<RgbImage> {
        match self {
            Self::Stored(dataset, key) => dataset.image(key),
            Self::File(path) => picture::open(path),
            Self::Bytes(name, content) => picture::decode(name, content),
        }
    }
}

impl PartialEq for Picture {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Stored(_, own), Self::Stored(_, other)) => own == other,
            (Self::File(own), Self::File(other)) => own == other,
            (Self::Bytes(_, own), Self::Bytes(_, other)) => own == other,
            _ => false,
        }
    }
}

impl fmt::Display for TaskName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ours(task) => task.fmt(formatter),
            Self::Other(name) => name.fmt(formatter),
        }
    }
}
