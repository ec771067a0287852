//! Questions from a file, such as OneScene-Bench's own.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use rayon::prelude::*;
use worldflow_core::files::{checksum, digest_of_file};
use worldflow_core::rows::without_image_tags;
use worldflow_core::{Error, InFile, Result, Seed, picture};
use worldflow_data::scene::Catalogue;
use worldflow_reason::evidence::{Category, Joint, Program, ViewSet, numbered_labels};
use worldflow_reason::language::{Names, Noun, Style};

use super::answer_key::AnswerKey;
use super::cells::{Cell, CellRow, read_rows};
use super::evaluation_set::{EvaluationSet, Group, Item, LabelledView, PictureSource, TaskName};
use super::{Evaluation, short};

/// Our names for columns, besides `image1`, `image2` and so on.
const COLUMNS: [&str; 12] = [
    "id",
    "images",
    "image",
    "labels",
    "question",
    "object_name",
    "answer",
    "answers",
    "task",
    "family",
    "scene",
    "seen",
];

/// A Parquet, JSONL, JSON or CSV file with a question in each row. `docs/guides/evaluating.md` lists its columns.
#[derive(Clone, Debug)]
#[must_use]
pub struct QuestionFile {
    path: PathBuf,
    images_root: PathBuf,
    columns: Vec<(String, String)>,
}

/// One row, read through the map of columns.
struct RowReader<'a> {
    file: &'a QuestionFile,
    row: &'a CellRow,
}

impl QuestionFile {
    /// It is read as Parquet or CSV if its name ends in `.parquet`, or in `.csv` or `.tsv`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self { images_root: path.parent().unwrap_or(&path).to_owned(), path, columns: Vec::new() }
    }

    /// The folder that the paths of images are relative to. The default is the file's own.
    pub fn images_root(self, folder: impl Into<PathBuf>) -> Self {
        Self { images_root: folder.into(), ..self }
    }

    /// Reads the column that we call `ours` from the one that the file calls `theirs`.
    pub fn column(mut self, ours: impl Into<String>, theirs: impl Into<String>) -> Self {
        self.columns.push((ours.into(), theirs.into()));
        self
    }

    /// Reads every row, and checks that each of their images is there.
    pub fn open(&self) -> Result<Evaluation> {
        let is_ours = |name: &String| COLUMNS.contains(&name.as_str()) || numbered_images().any(|own| own == *name);
        if let Some((name, _)) = self.columns.iter().find(|(ours, _)| !is_ours(ours)) {
            let known = COLUMNS.join(", ");
            let message = format!("we have no column `{name}`; ours are {known}, image1, image2 and so on");
            return Err(Error::Config(message));
        }
        let rows = read_rows(&self.path)?;
        let Some(first) = rows.first() else { return Err(Error::file(&self.path, "has no rows")) };
        let is_absent = |theirs: &&String| rows.iter().all(|row| !row.cells.contains_key(*theirs));
        if let Some(theirs) = self.columns.iter().map(|(_, theirs)| theirs).find(is_absent) {
            return Err(Error::file(&self.path, format!("has no column `{theirs}`; {}", columns_of(first))));
        }
        // A pipe cannot be read a second time.
        let content = match self.path.is_file() {
            true => checksum(&digest_of_file(&self.path).in_file(&self.path)?),
            false => checksum(format!("{:?}", Vec::from_iter(rows.iter().map(|row| &row.cells))).as_bytes()),
        };
        let (rows_hash, groups) = (checksum(format!("{content} {:?}", self.columns).as_bytes()), self.groups(rows)?);
        self.check_pictures(&groups)?;
        let hash = pictures_hash(&groups)?.map_or(rows_hash.clone(), |own| checksum((own + &rows_hash).as_bytes()));
        let (hash, rows_hash) = (short(hash), Some(short(rows_hash)));
        let (path, root) = (self.path.clone(), self.images_root.clone());
        Ok(Evaluation::of(EvaluationSet { path, root, split: None, hash, rows_hash, groups }))
    }

    /// Neighbouring rows that show the same form one group.
    fn groups(&self, rows: Vec<CellRow>) -> Result<Vec<Group>> {
        let (nouns, mut ids, mut groups) = (Catalogue::builtin().nouns(), HashSet::new(), Vec::<Group>::new());
        for (number, row) in rows.into_iter().enumerate() {
            let at_fault = |reason| Error::file(&self.path, format!("{}: {reason}", row.place));
            let reader = RowReader { file: self, row: &row };
            let views = reader.views().map_err(at_fault)?;
            let item = reader.item(number, &views, &nouns).map_err(at_fault)?;
            if !ids.insert(item.id.clone()) {
                return Err(at_fault(format!("an earlier row has the id {:?} too", item.id)));
            }
            let seen = reader.text("seen").and_then(|seen| seen.to_lowercase().parse().ok());
            let scene = reader.text("scene");
            let shows_same = |last: &Group| last.views == views && last.geometry_fields == row.geometry_fields;
            match groups.last_mut() {
                Some(last) if shows_same(last) && last.seen == seen && scene.is_none_or(|own| own == last.scene) => {
                    last.items.push(item);
                }
                _ => {
                    let (scene, geometry_fields) = (scene.unwrap_or(&item.id).to_owned(), row.geometry_fields);
                    groups.push(Group { scene, seen, views, geometry_fields, items: vec![item] });
                }
            }
        }
        Ok(groups)
    }

    fn check_pictures(&self, groups: &[Group]) -> Result<()> {
        let check = |view: &LabelledView| match &view.picture {
            PictureSource::File(path) => picture::read(path).and_then(|content| picture::check(path, &content)).err(),
            PictureSource::Bytes(name, content) => picture::check(name, content).err(),
            PictureSource::Stored(..) => None,
        };
        let faults: Vec<(&str, Error)> = (groups.par_iter())
            .flat_map_iter(|group| group.views.iter().filter_map(check).map(|fault| (&*group.items[0].id, fault)))
            .collect();
        let Some((id, first)) = faults.first() else { return Ok(()) };
        let root = std::path::absolute(self.images_root.join(".")).unwrap_or_default();
        let reason = format!(
            "{} of its images cannot be read, first for question {id}: {first}. Paths start at {}, or at --images-root",
            faults.len(),
            root.display()
        );
        Err(Error::file(&self.path, reason))
    }
}

impl<'a> RowReader<'a> {
    fn views(&self) -> Result<Vec<LabelledView>, String> {
        let mapped: Vec<String> = self.file.columns.iter().map(|(ours, _)| ours.clone()).collect();
        let mut kinds = [vec!["images".to_owned()], numbered_images().collect(), vec!["image".to_owned()]];
        kinds.sort_by_key(|names| !names.iter().any(|name| mapped.contains(name)));
        let cells =
            |names: &Vec<String>| names.iter().flat_map(|name| self.cells(name)).flat_map(Cell::items).collect();
        let cells: Vec<&Cell> = kinds.iter().map(cells).find(|cells: &Vec<_>| !cells.is_empty()).unwrap_or_default();
        if cells.is_empty() {
            return Err(self.lacks("`images`, or `image1` and `image2`"));
        }
        // A pair that lacks one of its two is no question about the other alone.
        let has = |name| self.cells(name).next().is_some();
        if !has("images") && has("image1") != has("image2") {
            return Err(self.lacks(if has("image1") { "`image2`" } else { "`image1`" }));
        }
        let mut labels = self.texts("labels");
        if labels.is_empty() {
            labels = numbered_labels(cells.len());
        }
        if labels.len() != cells.len() || labels.iter().collect::<HashSet<_>>().len() < labels.len() {
            return Err(format!("its {} images need as many different `labels`, or none", cells.len()));
        }
        let shown =
            |(cell, label): (_, String)| self.picture(cell, &label).map(|picture| LabelledView::new(label, picture));
        cells.into_iter().zip(labels).map(shown).collect()
    }

    /// A Hugging Face image is a struct of `bytes` and `path`, either of which may be null. JSON has bytes in base64.
    fn picture(&self, cell: &Cell, label: &str) -> Result<PictureSource, String> {
        let bytes = |content: &[u8]| {
            PictureSource::Bytes(Path::new(&format!("{}, {label}", self.row.place)).into(), content.into())
        };
        let decoded =
            |text: &str| BASE64_STANDARD.decode(text).map_err(|error| format!("{label} is no base64: {error}"));
        match cell {
            Cell::Bytes(content) => Ok(bytes(content)),
            Cell::Text(text) => match text.strip_prefix("data:").and_then(|uri| uri.split_once(";base64,")) {
                Some((_, text)) => Ok(bytes(&decoded(text)?)),
                None => Ok(PictureSource::File(self.file.images_root.join(text))),
            },
            Cell::Struct(parts) => match (parts.get("bytes"), parts.get("path")) {
                (Some(Cell::Text(text)), _) => Ok(bytes(&decoded(text)?)),
                (Some(part), _) | (None, Some(part)) => self.picture(part, label),
                (None, None) => Err(format!("{label} has neither `bytes` nor `path`")),
            },
            Cell::List(_) => Err(format!("{label} is a list, where a path or the bytes of an image are needed")),
        }
    }

    fn item(&self, number: usize, views: &[LabelledView], nouns: &[Noun]) -> Result<Item, String> {
        let answer = self.text("answer").ok_or_else(|| self.lacks("`answer`"))?.to_owned();
        let answers = Some(self.texts("answers")).filter(|all| all.contains(&answer)).unwrap_or(vec![answer.clone()]);
        let labels: Vec<String> =
            views.iter().filter(|view| view.is_evidence()).map(|view| view.label.clone()).collect();
        // The parser numbers views in a set, which holds only so many.
        let names = Names { nouns, labels: &labels[..labels.len().min(ViewSet::CAPACITY)] };
        let (given, counted) = (self.text("question").map(without_image_tags), self.text("object_name"));
        if let Some(name) = self.row.cells.keys().find(|name| given.is_none() && name.eq_ignore_ascii_case("question"))
            && name != "question"
        {
            return Err(self.lacks("`question`"));
        }
        let key = AnswerKey::of_text(given.unwrap_or_default(), &answers, names, counted);
        let program = if let AnswerKey::Program { program, .. } = &key { Some(program) } else { None };
        let text = match (given, program, counted) {
            (Some(given), ..) => given.to_owned(),
            (None, Some(Program::Joint(Joint::Count(_))), Some(name)) => worded(Joint::Count(Category(0)), name, nouns),
            (None, Some(Program::Joint(Joint::Consistent)), _) => worded(Joint::Consistent, "", nouns),
            _ => return Err(self.lacks("`question`, or `object_name` for a count")),
        };
        let task = TaskName::new(self.text("task"), &key);
        let id = self.text("id").map_or_else(|| number.to_string(), str::to_owned);
        Ok(Item { id, task, family: self.text("family").map(str::to_owned), text, answer, key })
    }

    /// Those of each column that `ours` is mapped to, or else of the one of that name.
    fn cells(&self, ours: &str) -> std::vec::IntoIter<&'a Cell> {
        let mapped = self.file.columns.iter().filter(|(name, _)| name == ours).map(|(_, theirs)| theirs.as_str());
        let own = mapped.clone().next().is_none().then_some(ours);
        Vec::from_iter(mapped.chain(own).filter_map(|name| self.row.cells.get(name))).into_iter()
    }

    fn text(&self, ours: &str) -> Option<&'a str> {
        self.cells(ours).find_map(Cell::text).filter(|text| !text.trim().is_empty())
    }

    fn texts(&self, ours: &str) -> Vec<String> {
        self.cells(ours).flat_map(Cell::items).filter_map(Cell::text).map(str::to_owned).collect()
    }

    fn lacks(&self, what: &str) -> String {
        format!("it has no {what}; {}, and --column OURS=THEIRS maps a name", columns_of(self.row))
    }
}

/// The hash of the pictures that are files of their own, if any is.
fn pictures_hash(groups: &[Group]) -> Result<Option<String>> {
    let (views, mut met) = (groups.iter().flat_map(|group| &group.views), HashSet::new());
    let paths = views.filter_map(|view| if let PictureSource::File(path) = &view.picture { Some(path) } else { None });
    let paths = Vec::from_iter(paths.filter(|path| met.insert(path.as_os_str())));
    let digests = paths.par_iter().map(|path| digest_of_file(path).in_file(path)).collect::<Result<Vec<_>>>()?;
    Ok((!digests.is_empty()).then(|| checksum(digests.as_flattened())))
}

fn numbered_images() -> impl Iterator<Item = String> {
    (1..=ViewSet::CAPACITY).map(|number| format!("image{number}"))
}

fn columns_of(row: &CellRow) -> String {
    format!("its columns are {}", row.cells.keys().map(String::as_str).collect::<Vec<_>>().join(", "))
}

/// The question of a row that has none, in one fixed wording.
fn worded(joint: Joint, name: &str, known: &[Noun]) -> String {
    let plural = known.iter().find(|noun| noun.singular == name).map_or(name, |noun| &noun.plural);
    let nouns = [Noun { singular: name.into(), plural: plural.into() }];
    Names { nouns: &nouns, labels: &[] }.question(&Program::Joint(joint), Style::Explicit, &mut Seed::new(0).rng())
}
