//! A counterworld group: the example of possibility learning.

use burn::tensor::Tensor;
use worldflow_core::Result;
use worldflow_data::dataset::CounterworldRecord;
use worldflow_nn::backbone::{Adapter, ViewFeatures};
use worldflow_nn::kernels::rms_normalise;
use worldflow_nn::tensors::vector;
use worldflow_reason::evidence::ViewSet;

use super::{EncodedSet, SubsetEvidence};
use crate::config::TrainConfig;
use crate::model::{MAX_VIEWS, WorldFlow, pool};
use crate::train::losses::compatibility::States;
use crate::train::networks::Networks;

/// The base view and five reveals.
const VIEWS: usize = 6;
const LABELS: [&str; VIEWS] = ["Base", "A", "B", "C", "D", "E"];

struct World {
    views: Vec<ViewFeatures>,
    evidence: Option<SubsetEvidence>,
}

pub struct WorldsExample {
    worlds: Vec<World>,
    labels: Tensor<2>,
    pub states: States,
}

impl WorldsExample {
    pub fn new(set: &EncodedSet, record: &CounterworldRecord, adapter: &Adapter) -> Result<Self> {
        let world = |(images, scene): (&[_; VIEWS], _)| {
            let evidence = set.evidence(scene, &Vec::from_iter(0..VIEWS), images)?;
            Ok(World { views: set.features(images, adapter)?, evidence })
        };
        Ok(Self {
            worlds: record.images.iter().zip(&record.worlds).map(world).collect::<Result<_>>()?,
            labels: set.backbone.embed_phrases(&LABELS)?,
            states: states(&record.compatible),
        })
    }

    /// `[states, worlds]`: the student's state as each world is observed in turn, against the teacher's whole worlds.
    pub fn predict(&self, networks: &Networks, config: &TrainConfig) -> Tensor<2> {
        let states = self.worlds.iter().map(|world| self.encode(&networks.core, world, &observed_subsets()));
        let worlds = self.worlds.iter().map(|world| self.whole_world(&networks.teacher, world));
        let worlds = Tensor::cat(worlds.collect(), 0);
        let worlds = if config.contrast_worlds { contrast(worlds) } else { worlds };
        networks.compatibility.forward(Tensor::cat(states.collect(), 0), worlds)
    }

    /// `[1, width]`. A subset holds at most five views, so a world is encoded in chunks, weighted by their sizes.
    fn whole_world(&self, teacher: &WorldFlow, world: &World) -> Tensor<2> {
        let order: Vec<usize> = (0..VIEWS).collect();
        let chunks: Vec<ViewSet> = order.chunks(MAX_VIEWS).map(|chunk| chunk.iter().copied().collect()).collect();
        let states = self.encode(teacher, world, &chunks);
        let shares = chunks.iter().map(|chunk| chunk.len() as f32 / VIEWS as f32);
        vector(shares, &states.device()).unsqueeze().matmul(states)
    }

    fn encode(&self, core: &WorldFlow, world: &World, subsets: &[ViewSet]) -> Tensor<2> {
        let evidence = world.evidence.as_ref().map(SubsetEvidence::lattice);
        pool(core.subset_tokens(&core.perceive(&world.views, self.labels.clone(), subsets, evidence.as_ref())))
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
        let fixture = Fixture::new(&[]);
        let teacher = fixture.networks().teacher;
        let views: Vec<_> = (0..6)
            .map(|seed| ViewFeatures { patches: noise(seed, [2, 2, 32]), tokens: noise(0, [1, 1, 64]), deep: vec![] })
            .collect();
        let example = WorldsExample { worlds: vec![], labels: noise(9, [6, 64]), states: States::default() };
        let alone = |start: usize, count: usize| {
            let labels = example.labels.clone().narrow(0, start, count);
            pool(teacher.subset_tokens(&teacher.perceive(
                &views[start..][..count],
                labels,
                &[ViewSet::all(count)],
                None,
            )))
        };
        let expected = (alone(0, 5) * 5.0 + alone(5, 1)) / 6.0;
        assert_close(
            &values(&example.whole_world(&teacher, &World { views, evidence: None })),
            &values(&expected),
            1e-4,
        );
    }
}
