//! The questions of an evaluation and their pictures, whether they come from a data set or from a file.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use image::RgbImage;
use worldflow_core::rows::Fields;
use worldflow_core::{Error, Result, picture};
use worldflow_data::dataset::{Dataset, Dialogue, Exchange, ImageKey, Question, QuestionGroup, Split};
use worldflow_data::scene::Catalogue;
use worldflow_reason::evidence::Task;
use worldflow_reason::language::{Names, Noun};

use super::answer_key::AnswerKey;
use super::geometry::GeometrySource;
use super::short;

#[derive(Debug)]
pub(super) struct EvaluationSet {
    pub path: PathBuf,
    /// The folder at which the paths in a file's rows start.
    pub root: PathBuf,
    /// `None` for a file, which is scored whole.
    pub split: Option<Split>,
    /// The hash of the questions and their pictures.
    pub hash: String,
    /// The hash of a file alone, without the pictures that it names.
    pub rows_hash: Option<String>,
    pub groups: Vec<Group>,
}

/// Questions on the same pictures.
#[derive(Debug)]
pub(super) struct Group {
    pub scene: String,
    /// Whether training has the scene's room, if that is known.
    pub seen: Option<bool>,
    pub views: Vec<LabelledView>,
    /// What its rows in a file say of cameras and depth, as yet unchecked.
    pub geometry_fields: Fields,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LabelledView {
    pub label: String,
    pub picture: PictureSource,
    pub(super) geometry: Option<GeometrySource>,
}

#[derive(Clone, Debug)]
pub enum PictureSource {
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
    pub key: AnswerKey,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum TaskName {
    Ours(Task),
    Other(String),
}

impl EvaluationSet {
    pub fn of_split(folder: &Path, split: Split) -> Result<Self> {
        let dataset = Arc::new(Dataset::open(folder)?);
        let is_imported = dataset.annotations().is_some();
        // Imported questions may be about categories that no mask has.
        let mut nouns = if is_imported { Catalogue::builtin().nouns() } else { Vec::new() };
        dataset.nouns().iter().for_each(|noun| _ = noun.clone().join(&mut nouns));
        let nouns: Arc<[Noun]> = nouns.into();
        let group = |index| match is_imported {
            true => dataset.dialogue(split, index).map(|dialogue| Group::imported(dialogue, &dataset, &nouns)),
            false => dataset.group(split, index).map(|group| Group::stored(group, &dataset, &nouns)),
        };
        let groups = (0..dataset.dialogue_count(split)).map(group).collect::<Result<Vec<_>>>()?;
        if groups.is_empty() {
            let advice = match is_imported {
                true => "an imported row that has no `split` is scored by --split train".to_owned(),
                false => format!("run `generate --splits {split}`"),
            };
            return Err(Error::file(folder, format!("has no {split} questions; {advice}")));
        }
        let hash = short(dataset.digest(split));
        Ok(Self { path: folder.to_owned(), root: folder.to_owned(), split: Some(split), hash, rows_hash: None, groups })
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
        let shown = |(label, key): (&str, &ImageKey)| {
            LabelledView::new(label.to_owned(), PictureSource::Stored(dataset.clone(), key.clone()))
        };
        let views = group.shown().into_iter().map(shown).collect();
        let item = |Question { id, task, family, text, answer, program, gold, .. }| Item {
            id,
            task: TaskName::Ours(task),
            family: Some(family.to_string()),
            text,
            answer,
            key: AnswerKey::Program { program, gold, nouns: nouns.clone(), labels: group.labels.clone() },
        };
        let items = group.questions.into_iter().map(item).collect();
        Self { scene: group.scene, seen: Some(group.seen), views, geometry_fields: Fields::new(), items }
    }

    fn imported(dialogue: Dialogue, dataset: &Arc<Dataset>, nouns: &[Noun]) -> Self {
        let names = Names { nouns, labels: &dialogue.evidence(&dialogue.labels) };
        let Dialogue { scene, seen, images, labels, exchanges, .. } = dialogue;
        let item = |Exchange { id, task, family, text, answer, ties, .. }| {
            let key = AnswerKey::of_text(&text, &[vec![answer.clone()], ties].concat(), names, None);
            Item { id, task: TaskName::new(task.as_deref(), &key), family, text, answer, key }
        };
        let shown = |(label, key)| LabelledView::new(label, PictureSource::Stored(dataset.clone(), key));
        let views = labels.into_iter().zip(images).map(shown).collect();
        Self { scene, seen, views, geometry_fields: Fields::new(), items: exchanges.into_iter().map(item).collect() }
    }

    /// All its views but the reference picture.
    pub fn evidence(&self) -> impl DoubleEndedIterator<Item = &LabelledView> {
        self.views.iter().filter(|view| view.is_evidence())
    }

    pub fn reference(&self) -> impl Iterator<Item = &LabelledView> {
        self.views.iter().filter(|view| !view.is_evidence())
    }
}

impl LabelledView {
    pub(super) fn new(label: String, picture: PictureSource) -> Self {
        Self { label, picture, geometry: None }
    }

    pub fn is_evidence(&self) -> bool {
        self.label != worldflow_reason::evidence::REFERENCE_LABEL
    }
}

impl PictureSource {
    pub fn load(&self) -> Result<RgbImage> {
        match self {
            Self::Stored(dataset, key) => dataset.image(key),
            Self::File(path) => picture::open(path),
            Self::Bytes(name, content) => picture::decode(name, content),
        }
    }
}

impl PartialEq for PictureSource {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Stored(_, own), Self::Stored(_, other)) => own == other,
            (Self::File(own), Self::File(other)) => own == other,
            (Self::Bytes(_, own), Self::Bytes(_, other)) => own == other,
            _ => false,
        }
    }
}

impl TaskName {
    /// The one that is `given`, or else that which the question's form suggests.
    pub fn new(given: Option<&str>, key: &AnswerKey) -> Self {
        match (given, key) {
            (Some(name), _) => {
                serde_json::from_value(name.into()).map_or_else(|_| Self::Other(name.into()), Self::Ours)
            }
            (None, AnswerKey::Program { program, .. }) if program.task() == Task::CountComplete => {
                Self::Other("count".into())
            }
            (None, AnswerKey::Program { program, .. }) => Self::Ours(program.task()),
            (None, AnswerKey::Texts(_)) => Self::Other("text".into()),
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
