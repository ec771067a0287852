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
use worldflow_reason::evidence::{Category, CountInterval, Family, Task, ViewSet};
use worldflow_reason::language::{Names, Noun};

use super::{Dataset, ImageKey, QuestionGroup, SceneRecord, Split};

pub(super) const QUESTIONS_FILE: &str = "questions.jsonl";
const SCENES_FILE: &str = "scenes.jsonl";
/// LLaMA-Factory's list of the data sets in a folder.
const INFO_FILE: &str = "dataset_info.json";
const IMAGES_FOLDER: &str = "images";

/// Writes a `split` of the data set `data` to the folder `out`: `images/`, `questions.jsonl`, `scenes.jsonl`, and an
/// entry in LLaMA-Factory's `dataset_info.json`. It holds one group of questions in memory at a time.
///
/// It is an error if any other file there would change, so each split needs its own folder.
pub fn export_questions(data: impl AsRef<Path>, split: Split, out: impl AsRef<Path>, progress: Progress) -> Result<()> {
    let (dataset, out) = (Dataset::open(&data)?, out.as_ref());
    let (scenes, groups) = (dataset.scene_count(split), dataset.group_count(split));
    if dataset.annotations().is_some() {
        return Err(Error::file(data, "was imported, so it has no gold lattices; use the folder that it came from"));
    }
    if groups == 0 {
        return Err(Error::file(data, format!("has no {split} questions; run `generate --splits {split}`")));
    }
    let (staging, info) = (Staging::new(out)?, out.join(INFO_FILE));
    let mut listed: Map<String, Value> = if info.exists() { read_json(&info)? } else { Map::new() };
    let out = staging.path();
    fs::create_dir(out.join(IMAGES_FOLDER)).in_file(out)?;

    let (mut images, categories) =
        (Images { dataset: &dataset, out, written: HashSet::new() }, dataset.category_names());
    write_rows(out, SCENES_FILE, scenes, progress, |index| {
        let record = dataset.scene(split, index)?;
        let paths = images.paths(record.images.iter().take(ViewSet::WHOLE_LATTICE))?;
        jsonl([SceneRow::new(&record, paths, &categories)])
    })?;
    write_rows(out, QUESTIONS_FILE, groups, progress, |index| {
        let group = dataset.group(split, index)?;
        let (labels, keys): (Vec<_>, Vec<_>) = group.shown().into_iter().unzip();
        jsonl(question_rows(&group, &images.paths(keys)?, &labels, dataset.nouns()))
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
    fn new(record: &'a SceneRecord, images: Vec<String>, names: &'a [String]) -> Self {
        let categories = || names.iter().enumerate().map(|(index, name)| (name.as_str(), Category(index)));
        let node = |views: ViewSet| {
            let evidence = record.evidence(views);
            let counts = categories().map(|(name, category)| (name, evidence.count(category))).collect();
            LatticeRow { views: views.iter().map(|view| view + 1).collect(), counts }
        };
        Self {
            scene: &record.id,
            structure: &record.scene.structure,
            truth: categories().map(|(name, category)| (name, record.scene.true_count(category))).collect(),
            lattice: ViewSet::lattice(images.len()).into_iter().map(node).collect(),
            images,
        }
    }
}

/// Copies each image out of its shard when a row first names it.
struct Images<'a> {
    dataset: &'a Dataset,
    out: &'a Path,
    written: HashSet<ImageKey>,
}

impl Images<'_> {
    /// Relative to the export's folder.
    fn paths<'k>(&mut self, keys: impl IntoIterator<Item = &'k ImageKey>) -> Result<Vec<String>> {
        keys.into_iter().map(|key| self.path(key)).collect()
    }

    fn path(&mut self, key: &ImageKey) -> Result<String> {
        let name = key.colour_file();
        // Data may come from anyone, and must not choose where files are written.
        if name.contains(['/', '\\', ':']) {
            return Err(Error::Data(format!("the image {name:?} has a path for a name, so it cannot be exported")));
        }
        let path = format!("{IMAGES_FOLDER}/{name}");
        if self.written.insert(key.clone()) {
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
