mod fuzzing;
mod onescene;
mod partition;
mod questions;
mod storage;

use std::path::Path;
use std::sync::LazyLock;

use worldflow_core::{Result, Seed};
use worldflow_reason::evidence::{Answer, Lattice, ViewSet};
use worldflow_reason::language::Names;

use super::testing::*;
use super::*;
use crate::scene::{Catalogue, SceneConfig};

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
