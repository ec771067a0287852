use std::collections::{BTreeMap, BTreeSet};

use worldflow_reason::evidence::{Category, CountInterval, Program, Status, Task};

use super::*;
use crate::dataset::sampling::draw_quota;

/// 120 questions of each task, on the scenes of every split.
static DRAWN: LazyLock<Vec<QuestionGroup>> = LazyLock::new(|| {
    let folder = small_data();
    let dataset = Dataset::open(&folder).unwrap();
    let records: Vec<_> = Split::ALL.into_iter().flat_map(|split| scenes(&dataset, split)).collect();
    draw_quota(&records.iter().collect::<Vec<_>>(), dataset.nouns(), 120, 8, Seed::new(3)).unwrap()
});

fn tally<K: Ord>(keys: impl Iterator<Item = K>) -> BTreeMap<K, usize> {
    let mut counts = BTreeMap::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    counts
}

fn drawn_questions() -> impl Iterator<Item = &'static Question> {
    DRAWN.iter().flat_map(|group| &group.questions)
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
    for group in &*DRAWN {
        assert_gold(&dataset, group);
        assert_eq!(group.views.iter().collect::<BTreeSet<_>>().len(), group.labels.len());
        assert!(tally(group.questions.iter().map(|question| &question.text)).values().all(|&times| times == 1));
        let record = dataset.scene_of(group).unwrap();
        let is_regional = group.questions.iter().any(|question| question.program.is_regional());
        assert_eq!(group.shown().last().unwrap().0 == "Reference", is_regional);
        assert!(!is_regional || group.views.iter().all(|&view| record.scene.views[view].shows_front));
        for question in &group.questions {
            let targets = |subset| record.targets(group, question, subset);
            let (everything, (base, _)) = (targets(ViewSet::all(group.views.len())), question.program.views());
            assert!(base.iter().all(|view| group.labels[view] == "Base"));
            match (&question.program, &question.gold) {
                (_, Answer::Status(status)) => assert_eq!(everything.status, Some(*status)),
                (_, Answer::Count(count)) => assert_eq!(everything.count, Some(*count)),
                (Program::MaximalAnswer(_), _) => assert_eq!(everything, SubsetTargets { count: None, status: None }),
                (program, _) if program.claim().is_some() => {
                    assert!(base.is_empty() || targets(base).status == Some(Status::Undetermined));
                    assert!(everything.status.unwrap().is_decided() && question.answer != "none");
                }
                _ => assert_ne!(question.answer, "none"),
            }
        }
    }
}

#[test]
fn every_family_protocol_and_place_of_the_base_occurs_in_groups_of_about_eight() {
    assert_eq!(tally(drawn_questions().map(|question| question.family)).len(), 8);
    let base = |group: &QuestionGroup| group.labels.iter().position(|label| label == "Base");
    let passive = tally(DRAWN.iter().filter(|group| base(group).is_none()).map(|group| group.views.len()));
    assert_eq!([passive.len(), tally(DRAWN.iter().filter_map(base)).len()], [5, 5]);
    assert!(drawn_questions().count() > 6 * DRAWN.len(), "{} groups", DRAWN.len());
}

#[test]
fn statuses_and_counts_are_balanced_and_a_constant_guess_does_badly() {
    let answers = |task| tally(drawn_questions().filter(|one| one.task == task).map(|one| &one.answer));
    let commonest = Task::ALL.map(|task| answers(task).into_values().max().unwrap());
    assert!(commonest[Task::ClaimStatus as usize] <= 48 && commonest.iter().sum::<usize>() <= 360, "{commonest:?}");
    let exact = tally(drawn_questions().filter_map(|question| match question.gold {
        Answer::Count(count) => Some(count.is_exact()),
        _ => None,
    }));
    assert!((60..=90).contains(&exact.values().sum::<usize>()), "of 120 maximal answers, the counts are {exact:?}");
    assert!(exact[&true] <= 2 * exact[&false] && exact[&false] <= 2 * exact[&true], "{exact:?}");
}

#[test]
fn every_task_has_exactly_its_quota_of_seen_and_unseen_questions() {
    let folder = small_data();
    let dataset = Dataset::open(folder.path()).unwrap();
    for (split, seen, quota) in [(Split::Train, true, 9), (Split::Dev, true, 2), (Split::Dev, false, 3)] {
        let groups = groups(&dataset, split).into_iter().filter(|group| group.seen == seen);
        let tasks = tally(groups.flat_map(|group| group.questions).map(|question| question.task));
        assert_eq!(tasks, Task::ALL.map(|task| (task, quota)).into());
    }
}

#[test]
fn scenes_that_cannot_supply_a_task_name_it() {
    let folder = small_data();
    let dataset = Dataset::open(&folder).unwrap();
    let mut record = dataset.scene(Split::Dev, 0).unwrap();
    record.scene.views.iter_mut().flat_map(|view| &mut view.visibilities).for_each(|one| one.confirmed = true);
    let lacking = draw_quota(&[&record], dataset.nouns(), 2, 8, Seed::new(0)).unwrap_err();
    assert!(matches!(lacking, Task::BestCountView | Task::FirstGainView), "{lacking}");
}

#[test]
fn nothing_is_asked_that_only_a_hidden_objects_pose_decides() {
    let folder = small_data();
    let dataset = Dataset::open(folder.path()).unwrap();
    // No placement is hidden and no view confirms object 0, so only its pose keeps its category open.
    let mut record = dataset.scene(Split::Train, 0).unwrap();
    let no_placements = format!("[{}]", record.scene.grid.columns * record.scene.grid.rows);
    for view in &mut record.scene.views {
        view.visibilities[0].confirmed = false;
        view.hidden.fill(serde_json::from_str(&no_placements).unwrap());
    }
    let category = record.scene.objects[0].category;
    assert_eq!(record.evidence(ViewSet::all(5)).count(category).upper, None);

    let rng = &mut Seed::new(0).rng();
    let questions = (0..100).filter_map(|_| dataset.draw_group(&record, 8, rng)).flat_map(|group| group.questions);
    let counted: BTreeSet<_> = questions
        .filter(|question| question.task == Task::MaximalAnswer)
        .filter_map(|question| question.program.quantity().filter(|one| one.region.is_none()).map(|one| one.category))
        .collect();
    assert!(counted.len() > 3 && !counted.contains(&category), "{counted:?}");
}
