//! The samples of a OneScene data set: each scene with its edited pictures, and its questions.

use rand::seq::SliceRandom;
use worldflow_core::{Result, Rng};
use worldflow_reason::evidence::{Arrangement, Family, Joint, Program, Task, numbered_labels};
use worldflow_reason::language::{Names, Noun, Style};

use super::records::EditRecord;
use super::shard::Sample;
use super::{ImageKey, Question, QuestionGroup, SceneRecord, Split};
use crate::scene::{OneScene, Overlap, RenderedScene, WHOLE_VIEWS};

/// Puts the questions about one scene into words.
pub(super) struct OneSceneWriter<'a> {
    pub id: String,
    pub split: Split,
    pub seen: bool,
    /// The scene's index among the split's seen scenes, or among its unseen ones.
    pub turn: usize,
    pub nouns: &'a [Noun],
}

/// What one group shows and asks.
struct GroupSpec {
    views: Vec<(usize, ImageKey)>,
    task: Task,
    asked: Vec<Joint>,
    is_consistent: bool,
}

impl OneSceneWriter<'_> {
    /// The scene's sample, and one for each group of questions.
    pub fn samples(&self, found: OneScene, rng: &mut Rng) -> Result<(Sample, Vec<Sample>)> {
        let (RenderedScene { scene, frames }, id) = (&found.rendered, &self.id);
        let edits = found.edits.iter().enumerate().map(|(number, edit)| EditRecord {
            image: ImageKey::new(id, &format!("edit{number}")),
            change: edit.change,
            view: edit.view,
            witness: edit.witness,
            contradicts: edit.contradicts,
        });
        let record = SceneRecord {
            id: id.clone(),
            split: self.split,
            seen: self.seen,
            images: ImageKey::of_views(id, frames.len()),
            reference: None,
            scene: scene.clone(),
            edits: edits.collect(),
        };
        let mut sample = Sample::new(id, &record)?;
        let edited = record.edits.iter().zip(&found.edits).map(|(record, edit)| (&record.image, &edit.frame));
        sample.add_frames(record.images.iter().zip(frames).chain(edited))?;

        let groups = self.group_specs(&record, &found, rng).into_iter().enumerate().map(|(number, spec)| {
            let group = self.word(format!("{id}-g{number}"), &record, spec, rng);
            Sample::new(&group.id, &group)
        });
        Ok((sample, groups.collect::<Result<_>>()?))
    }

    fn group_specs(&self, record: &SceneRecord, found: &OneScene, rng: &mut Rng) -> Vec<GroupSpec> {
        let plain = |task, views: &[usize], asked| {
            let views = views.iter().map(|&view| (view, record.images[view].clone())).collect();
            GroupSpec { views, task, asked, is_consistent: true }
        };
        let counts = found.counts.iter().map(|&(overlap, category, views)| {
            let task = match overlap {
                Overlap::Complete => Task::CountComplete,
                Overlap::Subset => Task::CountSubset,
                Overlap::Complementary => Task::CountComplementary,
            };
            plain(task, &views, vec![Joint::Count(category)])
        });
        let edits = record.edits.iter().map(|edit| {
            let mut spec = plain(Task::Consistency, &[edit.witness], vec![Joint::Consistent]);
            spec.views.push((edit.view, edit.image.clone()));
            spec.views.shuffle(rng);
            GroupSpec { is_consistent: !edit.contradicts, ..spec }
        });
        // The nearer object is named first and second in turn.
        let proximities = found.proximities.iter().zip(self.turn..).map(|(&([anchor, near, far], views), turn)| {
            let others = if turn % 2 == 0 { [near, far] } else { [far, near] };
            plain(Task::Spatial, &views, vec![Joint::Closer { anchor, others }])
        });
        let scaling = (2..=WHOLE_VIEWS)
            .map(|views| plain(Task::CountScaling, &Vec::from_iter(0..views), found.sets.map(Joint::Count).into()));
        counts.chain(edits).chain(proximities).chain(scaling).collect()
    }

    fn word(&self, id: String, record: &SceneRecord, spec: GroupSpec, rng: &mut Rng) -> QuestionGroup {
        let (scene, (views, images)): (_, (Vec<_>, Vec<_>)) = (&record.scene, spec.views.into_iter().unzip());
        let shown = (0..scene.objects.len()).filter(|&object| views.iter().any(|&view| scene.confirms(view, object)));
        let objects = shown.map(|at| (scene.objects[at].category, Some(scene.objects[at].pose.position))).collect();
        let arrangement = Arrangement { objects, suspected: vec![], is_consistent: Some(spec.is_consistent) };

        let labels = numbered_labels(views.len());
        let names = Names { nouns: self.nouns, labels: &labels };
        let question = |(number, joint): (usize, Joint)| {
            let (program, gold) = (Program::Joint(joint), joint.run(&arrangement));
            Question {
                id: format!("{id}-q{number}"),
                task: spec.task,
                family: match joint {
                    Joint::Count(_) => Family::ExactCount,
                    Joint::Consistent => Family::Existence,
                    Joint::Closer { .. } => Family::Comparison,
                },
                text: names.question(&program, Style::Explicit, rng),
                answer: names.answer(&program, &gold),
                weight: 1.0,
                program,
                gold,
            }
        };
        let questions = spec.asked.into_iter().enumerate().map(question).collect();
        let (structure, scene, seen) = (scene.structure.clone(), record.id.clone(), self.seen);
        QuestionGroup { id, scene, structure, seen, views, images, labels, reference: None, questions }
    }
}
