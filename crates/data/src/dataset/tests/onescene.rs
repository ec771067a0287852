use std::collections::{BTreeMap, BTreeSet};

use glam::{Vec2, Vec3};
use worldflow_reason::evidence::{Category, Joint, Program, Task};

use super::*;
use crate::dataset::config::Benchmark;

/// The objects of a category that a picture's mask has any pixel of.
fn shown(dataset: &Dataset, record: &SceneRecord, key: &ImageKey, category: Category) -> BTreeSet<usize> {
    let mask = dataset.mask(key).unwrap();
    let objects = mask.iter().filter_map(|&id| usize::from(id).checked_sub(1));
    objects.filter(|&object| record.scene.objects[object].category == category).collect()
}

fn check(dataset: &Dataset, record: &SceneRecord, group: &QuestionGroup, question: &Question) {
    let names = Names { nouns: dataset.nouns(), labels: &group.labels };
    assert_eq!(names.parse_question(&question.text).as_ref(), Ok(&question.program), "{}", question.text);
    assert_eq!(names.parse_reply(&question.program, &question.text, &question.answer).as_ref(), Some(&question.gold));
    let each = |category| group.images.iter().map(|key| shown(dataset, record, key, category)).collect::<Vec<_>>();
    match question.program {
        Program::Joint(Joint::Count(category)) => {
            let (all, sizes) = (each(category).into_iter().flatten().collect::<BTreeSet<_>>().len(), each(category));
            let sizes = || sizes.iter().map(BTreeSet::len);
            let (least, most, sum) = (sizes().min().unwrap(), sizes().max().unwrap(), sizes().sum());
            assert_eq!(question.answer, all.to_string());
            let present = record.scene.objects.iter().filter(|object| object.category == category).count();
            assert!(match question.task {
                Task::CountComplete => least == all,
                Task::CountSubset => 0 < least && least < most && most == all,
                Task::CountComplementary => most < all && all < sum,
                _ => least == present,
            });
        }
        Program::Joint(joint @ Joint::Closer { anchor, others }) => {
            let place = |category| {
                let own: Vec<_> = record.scene.objects.iter().filter(|object| object.category == category).collect();
                assert_eq!(own.len(), 1);
                own[0].pose.position
            };
            let [first, second] = others.map(|other| place(other).distance(place(anchor)));
            assert!(first.max(second) > 1.3 * first.min(second));
            assert_eq!(question.answer, dataset.nouns()[others[usize::from(second < first)].0].singular);
            let all: Vec<_> = joint.categories().into_iter().map(each).collect();
            assert!(all.iter().all(|views| views.iter().any(|view| !view.is_empty())));
            assert!((0..2).all(|view| all.iter().any(|views| views[view].is_empty())));
        }
        _ => {
            let edit = record.edits.iter().find(|edit| group.images.contains(&edit.image)).unwrap();
            assert!(group.images.contains(&record.images[edit.witness]) && edit.view != edit.witness);
            assert_eq!(question.answer, if edit.contradicts { "no" } else { "yes" });
            let [before, after] = [&record.images[edit.view], &edit.image].map(|key| dataset.depth(key).unwrap());
            assert_ne!(before, after, "both kinds carry an edit");

            // Wherever the edit put something nearer to the camera or took it away, the witness looks or it does not.
            let [own, other] = [edit.view, edit.witness].map(|view| record.scene.views[view].camera);
            let witness = dataset.depth(&record.images[edit.witness]).unwrap();
            let changed = before.enumerate_pixels().zip(after.pixels()).filter(|((.., old), new)| old != new);
            let in_sight = changed.filter(|&((x, y, old), new)| {
                let point = own.point_at(Vec2::new(x as f32, y as f32) + 0.5, old[0].min(new[0]));
                let local = other.rotation.inverse() * (Vec3::from(point) - other.position);
                let pixel =
                    (local.truncate() * other.focal_length / local.z + Vec2::new(80.0, 64.0)).floor().as_ivec2();
                witness
                    .get_pixel_checked(pixel.x as u32, pixel.y as u32)
                    .is_some_and(|depth| f32::from(depth[0]) > 1000.0 * local.z - 10.0)
            });
            assert_eq!(in_sight.count() > 2, edit.contradicts, "{edit:?}");
        }
    }
}

#[test]
fn onescene_has_the_benchmarks_proportions_and_its_answers_agree_with_masks_and_depth() {
    let scene = SceneConfig { width: 160, height: 128, views: 10, ..small_config().scene };
    let config =
        DataConfig { benchmark: Benchmark::OneScene, test_unseen_scenes: 4, train_views: 10, scene, ..small_config() };
    let folder = tempfile::tempdir().unwrap();
    generate(&config, 3, folder.path(), &[Split::Test], &|_| ()).unwrap();
    let (dataset, mut answers) = (Dataset::open(&folder).unwrap(), BTreeMap::<Task, Vec<String>>::new());
    for group in groups(&dataset, Split::Test) {
        let record = dataset.scene_of(&group).unwrap();
        for question in &group.questions {
            check(&dataset, &record, &group, question);
            answers.entry(question.task).or_default().push(match (&question.program, &question.gold) {
                (Program::Joint(Joint::Closer { others, .. }), Answer::Category(nearer)) => {
                    if *nearer == Some(others[0]) { "yes" } else { "no" }.into()
                }
                _ => question.answer.clone(),
            });
        }
    }
    assert_eq!(answers.values().map(|all| all.len() / 4).collect::<Vec<_>>(), [2, 3, 2, 3, 3, 10]);
    for task in [Task::Consistency, Task::Spatial] {
        assert_eq!(answers[&task].iter().filter(|answer| *answer == "yes").count(), 6, "{task} is balanced");
    }
}
