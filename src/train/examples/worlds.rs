//! A counterworld group: the example of possibility learning.

use burn::tensor::Tensor;
use worldflow_core::Result;
use worldflow_data::dataset::CounterworldRecord;
use worldflow_nn::backbone::ViewFeatures;
use worldflow_nn::kernels::rms_normalise;
use worldflow_nn::tensors::vector;
use worldflow_reason::evidence::ViewSet;

use super::{AnchoredExample, EncodedSet};
use crate::config::TrainConfig;
use crate::model::{MAX_VIEWS, Modules, WorldFlow, pool};
use crate::train::losses::Losses;
use crate::train::losses::compatibility::{States, compatibility};
use crate::train::networks::{Compatibility, Networks};

/// The base view and five reveals.
const VIEWS: usize = 6;
const LABELS: [&str; VIEWS] = ["Base", "A", "B", "C", "D", "E"];

/// A world's views, as the modules take them.
enum World<'a> {
    Patches(Vec<ViewFeatures>, Box<Tensor<2>>),
    Anchored(AnchoredExample<'a>),
}

pub struct WorldsExample<'a> {
    worlds: Vec<World<'a>>,
    pub states: States,
}

impl<'a> WorldsExample<'a> {
    pub fn new(set: &'a EncodedSet<'a>, record: &'a CounterworldRecord, networks: &Networks) -> Result<Self> {
        let world = |(images, scene): (&[_; VIEWS], _)| match networks.core.modules {
            Modules::Patches(_) => Ok(World::Patches(
                set.features(images, &networks.adapter)?,
                set.backbone.embed_phrases(&LABELS)?.into(),
            )),
            Modules::Anchored(_) => AnchoredExample::new(set, scene, &[0, 1, 2, 3, 4, 5], images).map(World::Anchored),
        };
        let worlds = record.images.iter().zip(&record.worlds).map(world).collect::<Result<_>>()?;
        Ok(Self { worlds, states: states(&record.compatible) })
    }

    /// Anchored modules also keep their census of one world, or this stage would undo what the reader relies on.
    pub fn losses(&self, networks: &Networks, config: &TrainConfig, draw: usize) -> Losses {
        let (observed, world) = (self.observe(&networks.core), draw % self.worlds.len());
        let mut losses = compatibility(self.compare(&observed, networks, config), &self.states);
        if let (Modules::Anchored(modules), World::Anchored(example)) = (&networks.core.modules, &self.worlds[world]) {
            losses.extend(example.census_losses(modules.census(observed[world].clone()), &observed_subsets()));
        }
        losses
    }

    /// `[states, worlds]`: the student's state as each world is observed in turn, against the teacher's whole worlds.
    pub fn predict(&self, networks: &Networks, config: &TrainConfig) -> Tensor<2> {
        self.compare(&self.observe(&networks.core), networks, config)
    }

    fn observe(&self, student: &WorldFlow) -> Vec<Tensor<3>> {
        self.worlds.iter().map(|world| world.encode(student, &observed_subsets())).collect()
    }

    fn compare(&self, observed: &[Tensor<3>], networks: &Networks, config: &TrainConfig) -> Tensor<2> {
        let states = Tensor::cat(observed.to_vec(), 0);
        let worlds = Tensor::cat(self.worlds.iter().map(|world| world.whole(&networks.teacher)).collect(), 0);
        match (&networks.compatibility, &networks.core.modules, &networks.teacher.modules) {
            (Compatibility::Anchored(head), Modules::Anchored(student), Modules::Anchored(teacher)) => {
                head.forward(student.amounts(states), teacher.amounts(worlds), config.contrast_worlds)
            }
            (Compatibility::Paper(head), ..) if config.contrast_worlds => {
                head.forward(pool(states), contrast(pool(worlds)))
            }
            (Compatibility::Paper(head), ..) => head.forward(pool(states), pool(worlds)),
            _ => unreachable!("the head is made for the modules"),
        }
    }
}

impl World<'_> {
    /// `[1, subset tokens, width]`. A subset holds at most five views, so a world is encoded in chunks, weighted by
    /// their sizes. Anchored modules take all six at once.
    fn whole(&self, teacher: &WorldFlow) -> Tensor<3> {
        let (order, most) = (Vec::from_iter(0..VIEWS), if teacher.config.anchored { VIEWS } else { MAX_VIEWS });
        let chunks: Vec<ViewSet> = order.chunks(most).map(|chunk| chunk.iter().copied().collect()).collect();
        let tokens = self.encode(teacher, &chunks);
        let shares = vector(chunks.iter().map(|chunk| chunk.len() as f32 / VIEWS as f32), &tokens.device());
        (tokens * shares.reshape([chunks.len(), 1, 1])).sum_dim(0)
    }

    fn encode(&self, core: &WorldFlow, subsets: &[ViewSet]) -> Tensor<3> {
        match (self, &core.modules) {
            (Self::Patches(views, labels), Modules::Patches(own)) => {
                own.subset_tokens(&own.perceive(views, Tensor::clone(labels), subsets))
            }
            (Self::Anchored(example), Modules::Anchored(own)) => own.subset_tokens(&example.perceive(own, subsets)),
            _ => unreachable!("a world is made for the student's modules, and the teacher's are alike"),
        }
    }
}

/// The worlds of a group differ in a few patches, so their embeddings all but coincide, and the ranking loss sits on a
/// plateau with almost no gradient. Less their mean and at unit scale, only what tells them apart is left.
fn contrast(worlds: Tensor<2>) -> Tensor<2> {
    rms_normalise(worlds.clone() - worlds.mean_dim(0), 1e-12)
}

/// The base view with up to four reveals.
fn observed_subsets() -> Vec<ViewSet> {
    ViewSet::lattice(VIEWS).into_iter().filter(|subset| subset.contains(0) && subset.len() <= MAX_VIEWS).collect()
}

/// A world stays possible while every view seen so far agrees with it (section 3.5).
fn states(compatible: &[[[bool; 3]; VIEWS]; 3]) -> States {
    let (subsets, mut states) = (observed_subsets(), States::default());
    for judgments in compatible {
        let first = states.possible.len();
        for (from, &subset) in subsets.iter().enumerate() {
            states.possible.push([0, 1, 2].map(|world| subset.iter().all(|view| judgments[view][world])));
            let one_more = |to: &usize| subset.is_subset_of(subsets[*to]) && subsets[*to].len() == subset.len() + 1;
            states.transitions.extend((0..subsets.len()).filter(one_more).map(|to| (first + from, first + to)));
        }
    }
    states
}

#[cfg(test)]
mod tests {
    use worldflow_nn::tensors::testing::{assert_close, noise};
    use worldflow_nn::tensors::values;

    use super::*;
    use crate::train::tests::Fixture;

    #[test]
    fn a_group_has_the_papers_93_states_and_225_transitions() {
        // Only the last view tells the worlds apart.
        let compatible =
            [0, 1, 2].map(|observed| std::array::from_fn(|view| [0, 1, 2].map(|world| view < 5 || world == observed)));
        let States { possible, transitions } = states(&compatible);
        assert_eq!((possible.len(), transitions.len()), (93, 225));
        // Of each world's 31 subsets, 16 lack the last view, and 15 of those have room for it.
        assert_eq!(possible.iter().filter(|worlds| **worlds == [true; 3]).count(), 3 * 16);
        assert_eq!(transitions.iter().filter(|&&(from, to)| possible[from] != possible[to]).count(), 3 * 15);
    }

    #[test]
    fn a_world_is_five_parts_its_first_five_views_and_one_part_its_last() {
        let teacher = Fixture::new(&[("model.anchored", "false")]).networks().teacher;
        let views: Vec<_> = (0..6)
            .map(|seed| ViewFeatures { patches: noise(seed, [2, 2, 32]), tokens: noise(0, [1, 1, 64]), deep: vec![] })
            .collect();
        let part = |start: usize, count: usize| {
            World::Patches(views[start..][..count].to_vec(), noise(9, [6, 64]).narrow(0, start, count).into())
        };
        let alone = |start, count| part(start, count).encode(&teacher, &[ViewSet::all(count)]);
        assert_close(&values(&part(0, 6).whole(&teacher)), &values(&((alone(0, 5) * 5.0 + alone(5, 1)) / 6.0)), 1e-4);
    }
}
