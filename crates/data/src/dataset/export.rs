//! A split as plain files, for `infer --batch`, LLaMA-Factory, ms-swift and whatever else reads JSONL.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value, json};
use worldflow_core::files::{read_json, write_json};
use worldflow_core::output::Staging;
use worldflow_core::{Error, Event, InFile, Progress, Result};
use worldflow_geometry::Camera;
use worldflow_reason::evidence::{Category, CountInterval, Family, Task, ViewSet};
use worldflow_reason::language::{Names, Noun};

use super::{Dataset, ImageKey, QuestionGroup, SceneRecord, Split};

pub(super) const QUESTIONS_FILE: &str = "questions.jsonl";
const SCENES_FILE: &str = "scenes.jsonl";
/// LLaMA-Factory's list of the data sets in a folder.
const INFO_FILE: &str = "dataset_info.json";
const IMAGES_FOLDER: &str = "images";
const DEPTHS_FOLDER: &str = "depths";

/// Writes a `split` of the data set `data` to the folder `out`: `images/`, `questions.jsonl`, `scenes.jsonl`, and an
/// entry in LLaMA-Factory's `dataset_info.json`. It holds one group of questions in memory at a time.
///
/// It is an error if any other file there would change, so each split needs its own folder.
pub fn export_questions(data: impl AsRef<Path>, split: Split, out: impl AsRef<Path>, progress: Progress) -> Result<()> {
    export(data.as_ref(), split, out.as_ref(), false, progress)
}

/// As [`export_questions`], and the rows of both files also get `cameras` and `depths`, which are 16-bit PNG files of
/// millimetres in `depths/`. A `Reference` picture has null for both.
pub fn export_questions_with_geometry(
    data: impl AsRef<Path>,
    split: Split,
    out: impl AsRef<Path>,
    progress: Progress,
) -> Result<()> {
    export(data.as_ref(), split, out.as_ref(), true, progress)
}

/// The questions of a generated split, in groups that share their pictures. One group is read at a time.
#[derive(Debug)]
pub struct QuestionGroups {
    dataset: Dataset,
    split: Split,
}

/// Some pictures, the questions about them, and what they prove.
#[derive(Debug)]
#[non_exhaustive]
pub struct ShownGroup {
    /// The content of a PNG file for each of the questions' `labels`.
    pub pictures: Vec<Vec<u8>>,
    /// Rows as [`export_questions`] writes them, whose `images` are empty.
    pub questions: Vec<Value>,
    /// The scene's `truth`, and the `lattice` of these views, as in `scenes.jsonl`. Null if an object was moved for one
    /// of the pictures.
    pub evidence: Value,
}

impl QuestionGroups {
    /// Checks the data set `data`.
    pub fn open(data: impl AsRef<Path>, split: Split) -> Result<Self> {
        let dataset = Dataset::open(&data)?;
        if dataset.annotations().is_some() {
            return Err(Error::file(
                data,
                "was imported, so it has no gold lattices; use the folder that it came from",
            ));
        }
        if dataset.group_count(split) == 0 {
            return Err(Error::file(data, format!("has no {split} questions; run `generate --splits {split}`")));
        }
        Ok(Self { dataset, split })
    }

    /// How many groups there are.
    pub fn len(&self) -> usize {
        self.dataset.group_count(self.split)
    }

    /// Counted from 0.
    pub fn get(&self, index: usize) -> Result<ShownGroup> {
        let (dataset, group) = (&self.dataset, self.dataset.group(self.split, index)?);
        let ((labels, keys), record): ((Vec<_>, Vec<_>), _) =
            (group.shown().into_iter().unzip(), dataset.scene_of(&group)?);
        let (names, is_measured) =
            (dataset.category_names(), group.images.iter().all(|key| record.images.contains(key)));
        let evidence = is_measured.then(|| SceneRow::of_views(&record, &group.views, &names));
        Ok(ShownGroup {
            pictures: keys.iter().map(|key| Ok(dataset.file(&key.colour_file())?.1)).collect::<Result<_>>()?,
            questions: question_rows(&group, &[], None, &labels, dataset.nouns())
                .iter()
                .map(|row| json!(row))
                .collect(),
            evidence: json!(evidence),
        })
    }
}

fn export(data: &Path, split: Split, out: &Path, has_geometry: bool, progress: Progress) -> Result<()> {
    let QuestionGroups { dataset, .. } = QuestionGroups::open(data, split)?;
    let (scenes, groups) = (dataset.scene_count(split), dataset.group_count(split));
    let (staging, info) = (Staging::new(out)?, out.join(INFO_FILE));
    let mut listed: Map<String, Value> = if info.exists() { read_json(&info)? } else { Map::new() };
    let out = staging.path();
    fs::create_dir(out.join(IMAGES_FOLDER)).in_file(out)?;
    if has_geometry {
        fs::create_dir(out.join(DEPTHS_FOLDER)).in_file(out)?;
    }

    let (mut images, categories) =
        (Images { dataset: &dataset, out, written: HashSet::new() }, dataset.category_names());
    write_rows(out, SCENES_FILE, scenes, progress, |index| {
        let record = dataset.scene(split, index)?;
        let keys = Vec::from_iter(record.images.iter().take(ViewSet::WHOLE_LATTICE));
        let geometry = has_geometry.then(|| images.geometry(&record, &keys)).transpose()?;
        jsonl([SceneRow::new(&record, images.paths(&keys)?, geometry, &categories)])
    })?;
    write_rows(out, QUESTIONS_FILE, groups, progress, |index| {
        let group = dataset.group(split, index)?;
        let (labels, keys): (Vec<_>, Vec<_>) = group.shown().into_iter().unzip();
        let geometry = has_geometry.then(|| images.geometry(&dataset.scene_of(&group)?, &keys)).transpose()?;
        jsonl(question_rows(&group, &images.paths(&keys)?, geometry.as_ref(), &labels, dataset.nouns()))
    })?;

    let entry = json!({
        "file_name": QUESTIONS_FILE,
        "formatting": "sharegpt",
        "columns": {"messages": "messages", "images": "images"},
        "tags": {"role_tag": "role", "content_tag": "content", "user_tag": "user", "assistant_tag": "assistant"},
    });
    // The entry of an earlier export of another split would now name the wrong rows.
    listed.retain(|_, other| *other != entry);
    listed.insert(format!("worldscope_{split}"), entry);
    write_json(&out.join(INFO_FILE), &listed)?;
    staging.finish(&[INFO_FILE], QUESTIONS_FILE)
}

/// One of each for every image of a row.
#[derive(Serialize)]
struct Geometry {
    cameras: Vec<Option<Camera>>,
    depths: Vec<Option<String>>,
}

#[derive(Serialize)]
struct QuestionRow<'a> {
    id: &'a str,
    task: Task,
    family: Family,
    seen: bool,
    structure: &'a str,
    scene: &'a str,
    images: &'a [String],
    labels: &'a [&'a str],
    #[serde(flatten)]
    geometry: Option<&'a Geometry>,
    question: &'a str,
    answer: &'a str,
    /// Each answer that is right. There are several where options or views tie.
    answers: Vec<String>,
    messages: [ChatMessage; 2],
}

#[derive(Serialize)]
struct ChatMessage {
    role: &'static str,
    content: String,
}

fn question_rows<'a>(
    group: &'a QuestionGroup,
    images: &'a [String],
    geometry: Option<&'a Geometry>,
    labels: &'a [&str],
    nouns: &[Noun],
) -> Vec<QuestionRow<'a>> {
    let names = Names { nouns, labels: &group.labels };
    // The prompt of `--native`, so that a model tuned on these rows can be scored with it.
    let views: String = labels.iter().map(|label| format!("{label}:<image>")).collect();
    let rows = group.questions.iter().map(|question| QuestionRow {
        id: &question.id,
        task: question.task,
        family: question.family,
        seen: group.seen,
        structure: &group.structure,
        scene: &group.scene,
        images,
        labels,
        geometry,
        question: &question.text,
        answer: &question.answer,
        answers: question.gold.ties().iter().map(|tie| names.answer(&question.program, tie)).collect(),
        messages: [
            ChatMessage { role: "user", content: format!("{views}{}", question.text) },
            ChatMessage { role: "assistant", content: question.answer.clone() },
        ],
    });
    rows.collect()
}

#[derive(Serialize)]
struct SceneRow<'a> {
    scene: &'a str,
    structure: &'a str,
    images: Vec<String>,
    #[serde(flatten)]
    geometry: Option<Geometry>,
    truth: BTreeMap<&'a str, usize>,
    lattice: Vec<LatticeRow<'a>>,
}

#[derive(Serialize)]
struct LatticeRow<'a> {
    /// Counted from 1.
    views: Vec<usize>,
    counts: BTreeMap<&'a str, CountInterval>,
}

impl<'a> SceneRow<'a> {
    fn new(record: &'a SceneRecord, images: Vec<String>, geometry: Option<Geometry>, names: &'a [String]) -> Self {
        let views = Vec::from_iter(0..images.len());
        Self { images, geometry, ..Self::of_views(record, &views, names) }
    }

    /// Its lattice numbers the scene's `views` in the order given.
    fn of_views(record: &'a SceneRecord, views: &[usize], names: &'a [String]) -> Self {
        let categories = || names.iter().enumerate().map(|(index, name)| (name.as_str(), Category(index)));
        let node = |subset: ViewSet| {
            let evidence = record.evidence(subset.iter().map(|place| views[place]).collect());
            let counts = categories().map(|(name, category)| (name, evidence.count(category))).collect();
            LatticeRow { views: subset.iter().map(|view| view + 1).collect(), counts }
        };
        Self {
            scene: &record.id,
            structure: &record.scene.structure,
            truth: categories().map(|(name, category)| (name, record.scene.true_count(category))).collect(),
            lattice: ViewSet::nodes(views.len()).into_iter().map(node).collect(),
            images: Vec::new(),
            geometry: None,
        }
    }
}

/// Copies each image and depth map out of its shard when a row first names it.
struct Images<'a> {
    dataset: &'a Dataset,
    out: &'a Path,
    written: HashSet<String>,
}

impl Images<'_> {
    /// Relative to the export's folder.
    fn paths(&mut self, keys: &[&ImageKey]) -> Result<Vec<String>> {
        keys.iter().map(|key| self.path(IMAGES_FOLDER, key.colour_file())).collect()
    }

    fn geometry(&mut self, record: &SceneRecord, keys: &[&ImageKey]) -> Result<Geometry> {
        let of_image = |&key: &&ImageKey| match record.reference.as_ref() == Some(key) {
            true => Ok((None, None)),
            false => Ok((Some(record.camera(key)?), Some(self.path(DEPTHS_FOLDER, key.depth_file())?))),
        };
        let (cameras, depths) = keys.iter().map(of_image).collect::<Result<_>>()?;
        Ok(Geometry { cameras, depths })
    }

    fn path(&mut self, folder: &str, name: String) -> Result<String> {
        // Data may come from anyone, and must not choose where files are written.
        if name.contains(['/', '\\', ':']) {
            return Err(Error::Data(format!("the image {name:?} has a path for a name, so it cannot be exported")));
        }
        let path = format!("{folder}/{name}");
        if self.written.insert(path.clone()) {
            let target = self.out.join(&path);
            fs::write(&target, self.dataset.file(&name)?.1).in_file(&target)?;
        }
        Ok(path)
    }
}

fn jsonl(rows: impl IntoIterator<Item = impl Serialize>) -> Result<String> {
    let lines = rows.into_iter().map(|row| serde_json::to_string(&row).map(|line| line + "\n"));
    lines.collect::<Result<_, _>>().map_err(|error| Error::Data(error.to_string()))
}

/// Writes the text of each of `parts` in turn.
fn write_rows(
    folder: &Path,
    name: &str,
    parts: usize,
    progress: Progress,
    mut text: impl FnMut(usize) -> Result<String>,
) -> Result<()> {
    let (path, job) = (folder.join(name), format!("writing {name}"));
    let mut file = BufWriter::new(File::create(&path).in_file(&path)?);
    for part in 0..parts {
        file.write_all(text(part)?.as_bytes()).in_file(&path)?;
        progress(Event::advanced(&job, part + 1, parts));
    }
    file.into_inner().in_file(&path)?.sync_all().in_file(&path)
}

#[cfg(test)]
mod tests {
    use glam::{Vec2, Vec3};
    use worldflow_geometry::DepthMap;

    use super::*;
    use crate::dataset::testing::small_data;

    fn rows(file: &Path) -> Vec<Value> {
        fs::read_to_string(file).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn exported(split: Split) -> (tempfile::TempDir, Dataset, std::path::PathBuf) {
        let data = small_data();
        let (dataset, out) = (Dataset::open(&data).unwrap(), data.path().join("export"));
        export_questions(&data, split, &out, &|_| ()).unwrap();
        (data, dataset, out)
    }

    #[test]
    fn every_question_has_a_row_with_its_own_images_and_a_tag_for_each() {
        let (_data, dataset, out) = exported(Split::Dev);
        let mut rows = rows(&out.join(QUESTIONS_FILE)).into_iter();
        for group in (0..dataset.group_count(Split::Dev)).map(|index| dataset.group(Split::Dev, index).unwrap()) {
            for question in &group.questions {
                let row = rows.next().unwrap();
                assert_eq!([&row["id"], &row["question"]], [&question.id, &question.text]);
                assert_eq!([&row["answer"], &row["messages"][1]["content"]], [&question.answer; 2]);
                let prompt: Vec<&str> = row["messages"][0]["content"].as_str().unwrap().split(":<image>").collect();
                assert_eq!(json!(prompt[..prompt.len() - 1]), row["labels"]);
                assert_eq!(prompt.last().unwrap(), &question.text);
                assert_eq!(row["images"].as_array().unwrap().len(), prompt.len() - 1);
                for (place, (label, key)) in group.shown().into_iter().enumerate() {
                    let image = image::open(out.join(row["images"][place].as_str().unwrap())).unwrap();
                    assert!(row["labels"][place] == label && image.into_rgb8() == dataset.image(key).unwrap());
                }
            }
        }
        assert_eq!(rows.next(), None);
    }

    #[test]
    fn a_lattice_counts_what_its_views_confirm_and_holds_the_truth() {
        let (_data, dataset, out) = exported(Split::Train);
        let rows = rows(&out.join(SCENES_FILE));
        assert_eq!(rows.len(), dataset.scene_count(Split::Train));
        for (index, row) in rows.iter().enumerate() {
            let scene = dataset.scene(Split::Train, index).unwrap().scene;
            let (truth, lattice) = (row["truth"].as_object().unwrap(), row["lattice"].as_array().unwrap());
            assert_eq!(truth.values().filter_map(Value::as_u64).sum::<u64>(), scene.objects.len() as u64);
            assert_eq!(lattice.len(), (1 << scene.views.len().min(5)) - 1);
            for node in lattice {
                let views: Vec<usize> = serde_json::from_value(node["views"].clone()).unwrap();
                let counts: BTreeMap<String, CountInterval> = serde_json::from_value(node["counts"].clone()).unwrap();
                let is_confirmed = |&object: &usize| views.iter().any(|view| scene.confirms(view - 1, object));
                let confirmed = (0..scene.objects.len()).filter(is_confirmed).count();
                assert_eq!(counts.values().map(|count| count.lower).sum::<usize>(), confirmed);
                for (name, CountInterval { lower, upper }) in counts {
                    assert!((lower..=upper.unwrap_or(usize::MAX)).contains(&(truth[&name].as_u64().unwrap() as usize)));
                }
            }
        }
    }

    #[test]
    fn exported_depth_through_its_camera_puts_the_table_and_each_object_where_they_stand() {
        let data = small_data();
        let (dataset, out) = (Dataset::open(&data).unwrap(), data.path().join("export"));
        export_questions_with_geometry(&data, Split::Dev, &out, &|_| ()).unwrap();
        let (record, row) = (dataset.scene(Split::Dev, 0).unwrap(), rows(&out.join(SCENES_FILE)).remove(0));
        let (mut on_table, mut near_table, mut on_objects) = (0, 0, 0);
        for (view, key) in record.images.iter().enumerate().take(ViewSet::WHOLE_LATTICE) {
            let camera: Camera = serde_json::from_value(row["cameras"][view].clone()).unwrap();
            let depth = DepthMap::open(out.join(row["depths"][view].as_str().unwrap()), None).unwrap();
            let projection = camera.projection(64, 64).unwrap();
            for (x, y, instance) in dataset.mask(key).unwrap().enumerate_pixels() {
                let pixel = (Vec2::new(x as f32, y as f32) + 0.5) / 64.0;
                let Some(metres) = depth.at(pixel) else { continue };
                let point = projection.pose().transform_point3a(projection.ray(pixel) * metres);
                if let Some(object) = usize::from(instance[0]).checked_sub(1).map(|at| &record.scene.objects[at]) {
                    let across = Vec2::from_angle(-object.pose.yaw).rotate(point.truncate() - object.pose.position);
                    let from_middle = across.extend(point.z - object.size[2] / 2.0).abs();
                    assert!(from_middle.cmple(Vec3::from(object.size) / 2.0 + 0.002).all(), "{point} {object:?}");
                    on_objects += 1;
                } else if point.z.abs() < 0.01 && point.truncate().length() < 0.25 {
                    (on_table, near_table) = (on_table + usize::from(point.z.abs() < 0.001), near_table + 1);
                }
            }
        }
        assert!(on_objects > 50 && on_table > 500 && 10 * on_table > 9 * near_table, "{on_table} of {near_table}");
    }

    #[test]
    fn only_the_reference_picture_lacks_geometry_and_no_row_has_any_unless_asked() {
        let (data, _, plain) = exported(Split::Dev);
        let out = data.path().join("geometry");
        export_questions_with_geometry(&data, Split::Dev, &out, &|_| ()).unwrap();
        for (mut row, plain) in rows(&out.join(QUESTIONS_FILE)).into_iter().zip(rows(&plain.join(QUESTIONS_FILE))) {
            let [cameras, depths] =
                ["cameras", "depths"].map(|name| row.as_object_mut().unwrap().remove(name).unwrap());
            for (place, label) in row["labels"].as_array().unwrap().iter().enumerate() {
                let has_depth = depths[place].as_str().is_some_and(|depth| out.join(depth).is_file());
                assert_eq!([cameras[place].is_object(), has_depth], [label != "Reference"; 2]);
            }
            assert_eq!(row, plain);
        }
    }

    #[test]
    fn the_same_split_may_be_exported_again_and_another_is_refused() {
        let (data, _, out) = exported(Split::Dev);
        let mut listed: Value = read_json(&out.join(INFO_FILE)).unwrap();
        listed["mine"] = json!({"file_name": "mine.json"});
        write_json(&out.join(INFO_FILE), &listed).unwrap();
        export_questions(&data, Split::Dev, &out, &|_| ()).unwrap();
        let refusal = export_questions(&data, Split::Test, &out, &|_| ()).unwrap_err().to_string();
        assert!(refusal.contains("questions.jsonl: exists"), "{refusal}");
        let listed: Map<String, Value> = read_json(&out.join(INFO_FILE)).unwrap();
        assert_eq!(listed.keys().collect::<Vec<_>>(), ["mine", "worldscope_dev"]);
        assert!(rows(&out.join(QUESTIONS_FILE)).iter().all(|row| row["id"].as_str().unwrap().starts_with("dev")));
    }
}
