mod fuzzing;
mod onescene;
mod partition;
mod questions;
mod storage;

use std::path::Path;
use std::sync::LazyLock;

use super::*;
use crate::error::Result;
use crate::evidence::{Answer, Lattice, ViewSet};
use crate::language::Names;
use crate::progress::Progress;
use crate::random::Seed;
use crate::scene::{Catalogue, SceneConfig};

fn generate(config: &DataConfig, seed: u64, out: &Path, splits: &[Split], progress: Progress) -> Result<()> {
    Job { config, seed, catalogue: Catalogue::builtin(), out, splits, part: Part::WHOLE, progress }.run()
}

fn small_config() -> DataConfig {
    DataConfig {
        train_scenes: 3,
        dev_seen_scenes: 1,
        dev_unseen_scenes: 1,
        test_seen_scenes: 0,
        test_unseen_scenes: 1,
        train_counterworlds: 1,
        dev_counterworlds: 0,
        train_questions: 9,
        dev_seen_questions: 2,
        dev_unseen_questions: 3,
        test_unseen_questions: 2,
        train_views: 5,
        wild_share: 0.3,
        shard_size: 2,
        scene: SceneConfig {
            width: 64,
            height: 64,
            supersampling: 1,
            sites: [12, 8],
            orientations: 2,
            ..SceneConfig::default()
        },
        ..DataConfig::default()
    }
}

/// The name and content of each file of a folder.
type Files = std::collections::BTreeMap<String, Vec<u8>>;

fn files_of(folder: &Path) -> Files {
    let files = std::fs::read_dir(folder).unwrap().map(Result::unwrap);
    files.map(|file| (file.file_name().into_string().unwrap(), std::fs::read(file.path()).unwrap())).collect()
}

/// Every split of [`small_config`] with seed 7, generated once for all the tests.
static FILES: LazyLock<Files> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    generate(&small_config(), 7, folder.path(), &Split::ALL, &|_| ()).unwrap();
    files_of(folder.path())
});

/// A folder of [`FILES`] that a test may spoil.
pub(crate) fn small_data() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in &*FILES {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    folder
}

fn groups(dataset: &Dataset, split: Split) -> Vec<QuestionGroup> {
    (0..dataset.group_count(split)).map(|index| dataset.group(split, index).unwrap()).collect()
}

fn scenes(dataset: &Dataset, split: Split) -> Vec<SceneRecord> {
    (0..dataset.scene_count(split)).map(|index| dataset.scene(split, index).unwrap()).collect()
}

/// Runs each program of `group` again on its stored scene, and checks the stored answer against the result.
fn assert_gold(dataset: &Dataset, group: &QuestionGroup) {
    let record = dataset.scene_of(group).unwrap();
    let names = Names { nouns: dataset.nouns(), labels: &group.labels };
    let evidence = |set: ViewSet| record.evidence(set.iter().map(|at| group.views[at]).collect());
    let nodes: Vec<_> = (0..32).map(|_| std::cell::OnceCell::new()).collect();
    let lattice = Lattice::new(group.views.len(), |set, category| {
        category.by_region().map(|quantity| nodes[set.index()].get_or_init(|| evidence(set)).count(quantity))
    });
    for question in &group.questions {
        assert_eq!(question.program.run(&lattice), question.gold);
        assert_eq!(names.parse_question(&question.text).as_ref(), Ok(&question.program), "{}", question.text);
        assert_eq!(names.answer(&question.program, &question.gold), question.answer);
        let reply = names.parse_reply(&question.program, &question.text, &question.answer);
        let grade = question.program.grade(&question.gold, reply.as_ref());
        assert!(
            grade.exact && grade.overclaim != Some(true) && grade.set_f1.is_none_or(|f1| f1 == 1.0),
            "{question:?}"
        );
    }
}

#[test]
#[ignore = "needs the folder of a WorldScope data set in WORLDFLOW_DATA"]
fn the_english_of_every_dev_question_gives_its_gold_answer_on_gold_evidence() {
    let dataset = Dataset::open(std::env::var("WORLDFLOW_DATA").unwrap()).unwrap();
    let groups = groups(&dataset, Split::Dev);
    assert!(!groups.is_empty());
    groups.iter().for_each(|group| assert_gold(&dataset, group));
}
