use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::evidence::{Category, CountInterval, Program, Query, Status, Task, ViewSet};
use crate::random::Seed;

/// Many fresh groups on each scene of every split.
fn drawn_groups(dataset: &Dataset) -> Vec<QuestionGroup> {
    let rng = &mut Seed::new(3).rng();
    let records: Vec<_> = Split::ALL.into_iter().flat_map(|split| scenes(dataset, split)).collect();
    records.iter().cycle().take(180).map(|record| dataset.draw_group(record, 8, rng).unwrap()).collect()
}

#[test]
fn the_true_count_lies_in_every_interval_and_more_views_never_widen_one() {
    let folder = small_data();
    let dataset = Dataset::open(folder.path()).unwrap();
    for record in scenes(&dataset, Split::Train) {
        let lattice: Vec<_> = ViewSet::lattice(5).into_iter().map(|views| (views, record.evidence(views))).collect();
        for category in (0..dataset.category_names().len()).map(Category) {
            let truth = record.scene.objects.iter().filter(|object| object.category == category).count();
            let range = |count: CountInterval| count.lower..=count.upper.unwrap_or(usize::MAX);
            for (views, evidence) in &lattice {
                let wide = range(evidence.count(category));
                assert!(wide.contains(&truth));
                for (_, more) in lattice.iter().filter(|(more, _)| views.is_subset_of(*more)) {
                    let narrow = range(more.count(category));
                    assert!(wide.contains(narrow.start()) && wide.contains(narrow.end()));
                }
            }
        }
    }
}

#[test]
fn groups_hold_different_well_defined_questions() {
    let folder = small_data();
    let dataset = Dataset::open(folder.path()).unwrap();
    for group in drawn_groups(&dataset) {
        assert_gold(&dataset, &group);
        assert_eq!(group.views.iter().collect::<BTreeSet<_>>().len(), group.labels.len());
        assert_eq!(group.questions.iter().map(|question| &question.text).collect::<BTreeSet<_>>().len(), 8);
        let record = dataset.scene_of(&group).unwrap();
        for question in &group.questions {
            let targets = |subset| record.targets(&group, question, subset);
            let everything = targets(ViewSet::all(group.views.len()));
            match &question.program {
                Program::ResolvingView { .. } => {
                    assert_eq!(group.labels[..3], ["Base", "A", "B"]);
                    assert_ne!(question.answer, "none");
                    assert!(!targets(ViewSet::single(0)).status.is_some_and(Status::is_decided));
                }
                Program::ClaimStatus(_) => {
                    let text = ["true", "false", "cannot be determined"][everything.status.unwrap() as usize];
                    assert_eq!(question.answer, text);
                    assert!(!dataset.is_correct(&group, question, if text == "true" { "no" } else { "yes" }));
                }
                Program::MaximalAnswer(Query::Count(_)) => {
                    assert_eq!(everything.count.unwrap().is_exact(), question.answer.starts_with("exactly"));
                }
                Program::MaximalAnswer(_) => assert_eq!(everything, SubsetTargets { count: None, status: None }),
            }
        }
    }
}

#[test]
fn a_constant_guess_does_badly_on_every_task() {
    let folder = small_data();
    let dataset = Dataset::open(folder.path()).unwrap();
    let mut answers = BTreeMap::<Task, BTreeMap<String, usize>>::new();
    for question in drawn_groups(&dataset).into_iter().flat_map(|group| group.questions) {
        *answers.entry(question.task).or_default().entry(question.answer).or_default() += 1;
    }
    assert_eq!(answers.len(), 3);
    for (task, answers) in answers {
        let (commonest, all) = (answers.values().max().unwrap(), answers.values().sum::<usize>());
        assert!(all > 300 && commonest * 100 < all * 42, "{task}: {answers:?}");
    }
}

#[test]
fn nothing_is_asked_that_only_a_hidden_objects_pose_decides() {
    let folder = small_data();
    let dataset = Dataset::open(folder.path()).unwrap();
    // No placement is hidden and no view confirms object 0, so only its pose keeps its category open.
    let mut record = dataset.scene(Split::Train, 0).unwrap();
    let no_placements = format!("[{}]", record.scene.grid.columns * record.scene.grid.rows);
    for view in &mut record.scene.views {
        view.sightings[0].confirmed = false;
        view.hidden.fill(serde_json::from_str(&no_placements).unwrap());
    }
    let category = record.scene.objects[0].category;
    assert_eq!(record.evidence(ViewSet::all(5)).count(category).upper, None);

    let rng = &mut Seed::new(0).rng();
    let questions = (0..40).filter_map(|_| dataset.draw_group(&record, 8, rng)).flat_map(|group| group.questions);
    let counted: BTreeSet<_> = questions
        .filter(|question| question.task == Task::MaximalAnswer)
        .filter_map(|question| Some(question.program.quantity()?.category))
        .collect();
    assert!(counted.len() > 3 && !counted.contains(&category), "{counted:?}");
}

#[test]
fn source_weights_give_every_task_the_same_total() {
    let folder = small_data();
    let dataset = Dataset::open(folder.path()).unwrap();
    let questions: Vec<Question> =
        groups(&dataset, Split::Train).into_iter().flat_map(|group| group.questions).collect();
    let mut totals = BTreeMap::<Task, f32>::new();
    for question in &questions {
        *totals.entry(question.task).or_default() += question.weight;
    }
    assert!(totals.values().all(|total| (total - questions.len() as f32 / 3.0).abs() < 1e-3), "{totals:?}");
}
