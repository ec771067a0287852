//! What the heads say of one example, beside the truth.

use burn::tensor::Tensor;
use worldflow_core::Result;
use worldflow_data::dataset::{QuestionGroup, SceneRecord};
use worldflow_geometry::Merged;
use worldflow_nn::kernels::sigmoid;
use worldflow_nn::tensors::{argmax, values};
use worldflow_reason::evidence::{Category, CountInterval, Lattice, ViewSet};

use super::score::Cases;
use super::score::Score::{Accuracy, Balanced, Brier};
use super::{ASSOCIATION_ANSWERS, LEARNED_ANSWERS};
use crate::model::{AnchoredModules, EntityLogits, Modules, Part, PatchModules, SlotEvidence};
use crate::train::examples::{AnchoredExample, EncodedSet, QueryTargets, SceneExample, question_texts};
use crate::train::losses::compatibility::States;
use crate::train::networks::Networks;

/// One group of questions, on every subset of its views.
pub(super) struct Group<'a> {
    pub set: &'a EncodedSet<'a>,
    pub record: &'a SceneRecord,
    pub group: &'a QuestionGroup,
    pub networks: &'a Networks,
}

impl Group<'_> {
    pub fn cases(&self) -> Result<Cases> {
        let subsets = ViewSet::nodes(self.group.views.len());
        match &self.networks.core.modules {
            Modules::Patches(modules) => self.of_patches(modules, &subsets),
            Modules::Anchored(modules) => self.of_anchored(modules, &subsets),
        }
    }

    fn of_patches(&self, modules: &PatchModules, subsets: &[ViewSet]) -> Result<Cases> {
        let example = SceneExample::new(self.set, self.record, self.group, subsets.to_vec(), &self.networks.adapter)?;
        let ((features, entities, auxiliary), SceneExample { classes, coverage, .. }) =
            (example.predict(modules), &example);
        let true_cells = coverage.iter().flat_map(|target| target.cells.into_iter().zip(target.valid));
        let cells = values(&features.coverage.cells()).into_iter().zip(true_cells);
        let valid_cells = cells.filter_map(|(cell, (truth, valid))| valid.then_some((cell, truth)));
        let completeness = decisions(&features.coverage.complete, coverage.iter().map(|target| Some(target.complete)));
        let all = [
            (Part::Entities, "slot_count", Accuracy, self.slot_counts(&self.named_slots(&entities, subsets), subsets)),
            (Part::Coverage, "coverage_brier", Brier, valid_cells.collect()),
            (Part::Coverage, "completeness", Accuracy, completeness),
            (Part::Lattice, "confirmed_count", Accuracy, choices(&auxiliary.confirmed, &classes.confirmed)),
            (Part::Lattice, "lower_bound", Accuracy, choices(&auxiliary.lower, &classes.lower)),
            (Part::Lattice, "finite_upper", Balanced, decisions(&auxiliary.finite, classes.finite.iter().copied())),
            (Part::Lattice, "claim_status", Accuracy, choices(&auxiliary.status, &classes.status)),
        ];
        Ok(all
            .into_iter()
            .filter(|one| modules.config.has(one.0))
            .map(|(_, name, score, cases)| (name, score, cases))
            .collect())
    }

    fn of_anchored(&self, modules: &AnchoredModules, subsets: &[ViewSet]) -> Result<Cases> {
        let Self { set, record, group, networks } = *self;
        let example = AnchoredExample::new(set, &record.scene, &group.views, &group.images)?;
        let (features, mut cases) = (example.perceive(modules, subsets), Cases::new());
        if let Some(slots) = &features.slots {
            let (classes, occupied) = (values(&slots.classes), values(&slots.occupied));
            let named = classes
                .chunks(set.categories())
                .zip(occupied)
                .map(|(own, logit)| (logit > 0.0).then(|| Category(argmax(own))));
            cases.push(("slot_count", Accuracy, self.slot_counts(&Vec::from_iter(named), subsets)));
        }
        if let Some(open) = &features.open {
            let truth = example.open_cells(subsets).into_iter().map(f32::from);
            cases.push(("coverage_brier", Brier, values(&sigmoid(open.clone())).into_iter().zip(truth).collect()));
        }
        if !networks.core.config.has(Part::Lattice) {
            return Ok(cases);
        }
        let census = modules.census(modules.subset_tokens(&features));
        let learned = census.lattice(group.views.len(), subsets);
        cases.extend(self.of_lattice(&learned, subsets, ["lower_bound", "finite_upper", "census_answers"]));
        if let Some(perceiver) = set.perceiver {
            let predictions = Vec::from_iter(example.predictions.iter().map(AsRef::as_ref));
            let merged = Merged::new(predictions.iter().copied(), &perceiver.thresholds);
            let slots = modules.evidence(&predictions, &merged);
            let learned = slots.as_ref().map_or_else(|| merged.lattice(), SlotEvidence::lattice);
            cases.extend(self.of_lattice(&learned, subsets, ["learned_count", "learned_closure", LEARNED_ANSWERS]));
            cases.extend(self.of_lattice(
                &merged.lattice(),
                subsets,
                ["association_count", "association_closure", ASSOCIATION_ANSWERS],
            ));
        }
        if let Some(queries) = &networks.queries {
            let reading = queries.reader.forward(&question_texts(group), &group.labels, &census.facts());
            let targets = QueryTargets::new(set, &record.scene, group);
            cases.push(("query_status", Accuracy, choices(&reading.judgments.status.flatten(0, 1), &targets.status)));
            cases.push(("selection", Accuracy, selections(&reading.selection, &targets.selected)));
        }
        Ok(cases)
    }

    /// The counts and closure of the categories that are present, and the executor's answers, under these `names`.
    fn of_lattice(&self, predicted: &Lattice, subsets: &[ViewSet], names: [&'static str; 3]) -> Cases {
        let gold = self.set.gold(&self.record.scene, &self.group.views);
        let pairs = |figure: fn(CountInterval) -> f32| {
            let pair =
                |(node, category)| [predicted, &gold].map(|own| figure(own.count(subsets[node], category))).into();
            self.present(subsets).map(|at: (usize, Category)| pair(at)).collect()
        };
        let in_data = Lattice::new(self.group.views.len(), |subset, category| {
            predicted.census(subset, self.set.in_run(category))
        });
        // The best constant is then the commonest answer.
        let answers = self.group.questions.iter().map(|question| {
            let class = (crc32c::crc32c(question.answer.as_bytes()) >> 8) as f32;
            (if question.gold.ties().contains(&question.program.run(&in_data).ties()[0]) { class } else { -1.0 }, class)
        });
        vec![
            (names[0], Accuracy, pairs(|count| count.lower as f32)),
            (names[1], Balanced, pairs(|count| count.is_exact().into())),
            (names[2], Accuracy, answers.collect()),
        ]
    }

    /// `slots` has the category of each slot of each subset, if it counts.
    fn slot_counts(&self, slots: &[Option<Category>], subsets: &[ViewSet]) -> Vec<(f32, f32)> {
        let (gold, each) = (self.set.gold(&self.record.scene, &self.group.views), slots.len() / subsets.len());
        let case = |(node, category): (usize, Category)| {
            let count = slots[node * each..][..each].iter().filter(|&&own| own == Some(category)).count();
            (count as f32, gold.count(subsets[node], category).lower as f32)
        };
        self.present(subsets).map(case).collect()
    }

    /// Each subset's number with each category that is on the table.
    fn present(&self, subsets: &[ViewSet]) -> impl Iterator<Item = (usize, Category)> {
        let all = (0..self.record.categories()).map(Category).filter(|&own| self.record.scene.true_count(own) > 0);
        all.flat_map(move |category| (0..subsets.len()).map(move |node| (node, self.set.in_run(category))))
    }

    /// A slot counts if it is occupied and countable in one of its subset's views, as the name that it is nearest to.
    fn named_slots(&self, logits: &EntityLogits, subsets: &[ViewSet]) -> Vec<Option<Category>> {
        let (occupied, countable, [_, slots, width]) =
            (values(&logits.occupied), values(&logits.countable), logits.categories.dims());
        let name = |(row, own): (usize, &[f32])| {
            let counts = occupied[row] > 0.0
                && subsets[row / slots].iter().any(|view| countable[view * occupied.len() + row] > 0.0);
            let cosines = self.set.names.iter().map(|name| name.iter().zip(own).map(|(one, other)| one * other).sum());
            counts.then(|| self.set.in_run(Category(argmax(&Vec::from_iter(cosines)))))
        };
        values(&logits.categories).chunks(width).enumerate().map(name).collect()
    }
}

/// `logits` is `[states, 3]`. A pair is ranked right if its possible world outscores its eliminated one.
pub(super) fn of_worlds(logits: &Tensor<2>, States { possible, .. }: &States) -> Cases {
    let (scores, mut ranked) = (values(logits), Vec::new());
    for (scores, possible) in scores.chunks(3).zip(possible) {
        let pairs = [(0, 1), (0, 2), (1, 2)].into_iter().filter(|&(one, other)| possible[one] != possible[other]);
        ranked.extend(pairs.map(|(one, other)| (f32::from(scores[one] > scores[other]), f32::from(possible[one]))));
    }
    let decided = decisions(logits, possible.iter().flatten().map(|&possible| Some(possible)));
    vec![("compatibility", Accuracy, decided), ("ranking", Accuracy, ranked)]
}

/// For each question that asks for a choice, the entries that are chosen, as a bit mask.
fn selections(logits: &Tensor<2>, truth: &[Option<bool>]) -> Vec<(f32, f32)> {
    let case = |(logits, truth): (&[f32], &[Option<bool>])| {
        let mask =
            |holds: &dyn Fn(usize) -> bool| (0..truth.len()).filter(|&at| holds(at)).map(|at| (1 << at) as f32).sum();
        let masks = (mask(&|at| truth[at].is_some() && logits[at] > 0.0), mask(&|at| truth[at] == Some(true)));
        truth.iter().any(Option::is_some).then_some(masks)
    };
    values(logits).chunks(logits.dims()[1]).zip(truth.chunks(logits.dims()[1])).filter_map(case).collect()
}

fn choices(logits: &Tensor<2>, truth: &[Option<usize>]) -> Vec<(f32, f32)> {
    let case = |(logits, truth): (&[f32], &Option<usize>)| Some((argmax(logits) as f32, (*truth)? as f32));
    values(logits).chunks(logits.dims()[1]).zip(truth).filter_map(case).collect()
}

fn decisions<const D: usize>(logits: &Tensor<D>, truth: impl Iterator<Item = Option<bool>>) -> Vec<(f32, f32)> {
    let case = |(logit, truth): (f32, Option<bool>)| Some((f32::from(logit > 0.0), f32::from(truth?)));
    values(logits).into_iter().zip(truth).filter_map(case).collect()
}
