//! Expected values are worked out by hand in the test, or come from PyTorch where a test says so.

use std::collections::BTreeMap;
use std::f32::consts::LN_2;

use burn::tensor::{Device, Tensor, activation};
use rand::RngExt;
use worldflow_core::Seed;
use worldflow_data::dataset::SubsetTargets;
use worldflow_data::scene;
use worldflow_nn::kernels::unit_length;
use worldflow_nn::tensors::testing::{assert_close, noise};
use worldflow_nn::tensors::{floats, indices, values};
use worldflow_reason::evidence::{CountInterval, Status, ViewSet};

use super::basic::{binary_cross_entropy, box_distance, mean_cross_entropy};
use super::compatibility::{States, compatibility};
use super::entities::Matched;
use super::evidence::{self, Classes};
use super::{Losses, Term};
use crate::config::Config;
use crate::model::{AuxiliaryLogits, Coverage, EntityLogits};
use crate::train::examples::{Appearance, Entity};
use crate::train::matching::{Matches, Pair, match_slots};

fn tensor<const D: usize>(values: &[f32], shape: [usize; D]) -> Tensor<D> {
    floats(values.to_vec(), shape, &Device::flex())
}

/// The logits of these probabilities.
fn logits<const D: usize>(probabilities: &[f32], shape: [usize; D]) -> Tensor<D> {
    tensor(&probabilities.iter().map(|p| (p / (1.0 - p)).ln()).collect::<Vec<_>>(), shape)
}

/// The mean of `-ln p`.
fn surprise(probabilities: &[f32]) -> f32 {
    -probabilities.iter().map(|p| p.ln()).sum::<f32>() / probabilities.len() as f32
}

fn by_term(losses: Losses) -> BTreeMap<Term, f32> {
    losses.into_iter().map(|(term, loss)| (term, values(&loss)[0])).collect()
}

#[track_caller]
fn assert_terms<const N: usize>(losses: Losses, expected: [(Term, f32); N]) {
    let actual = by_term(losses);
    assert_eq!(actual.len(), N);
    for (term, expected) in expected {
        assert!((actual[&term] - expected).abs() < 1e-4, "{term} is {}, not {expected}", actual[&term]);
    }
}

#[test]
fn cross_entropies_match_pytorch() {
    let binary = binary_cross_entropy(tensor(&[2.0, -1.0, 40.0, -40.0], [4]), tensor(&[1.0, 0.25, 0.0, 0.0], [4]));
    assert_close(&values(&binary), &[0.126_928, 0.563_261_7, 40.0, 0.0], 1e-6);
    let scores = tensor(&[1.0, 2.0, 3.0, 0.0, -1.0, 5.0, 2.0, 2.0, 0.0], [3, 3]);
    assert_close(&values(&mean_cross_entropy(scores.clone(), &[Some(0), None, Some(1)])), &[1.583_114_7], 1e-6);
    assert_eq!(values(&mean_cross_entropy(scores, &[None; 3])), [0.0]);
}

#[test]
fn overlapping_distant_and_equal_boxes_match_torchvision() {
    let predicted = tensor(&[0.5, 0.5, 0.2, 0.4, 0.2, 0.2, 0.1, 0.1, 0.4, 0.6, 0.3, 0.3], [3, 4]);
    let target = tensor(&[0.55, 0.4, 0.3, 0.2, 0.8, 0.7, 0.2, 0.2, 0.4, 0.6, 0.3, 0.3], [3, 4]);
    assert_close(&values(&box_distance(predicted, target)), &[1.216_667, 3.197_436, 0.0], 1e-5);
}

#[test]
fn entity_terms_of_one_object_that_only_the_first_view_shows() {
    // Two views, two subsets, two slots and two patches. The object has slot 1 in view 0 alone, and slot 0 in both.
    let subsets = [ViewSet::single(0), ViewSet::all(2)];
    let seen = Appearance { patches: vec![0], bounds: Some([0.5; 4]), countable: true };
    let entities = [Entity { category: vec![1.0, 0.0], appearances: vec![seen, Appearance::default()] }];
    let masks = [0.5, 0.5, 0.8, 0.4, 0.6, 0.1, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.3, 0.2, 0.5, 0.5];
    let predicted = EntityLogits {
        masks: logits(&masks, [2, 2, 2, 2]),
        boxes: tensor(&[0.5, 0.5, 0.25, 0.5].repeat(8), [2, 2, 2, 4]),
        countable: logits(&[0.5, 0.9, 0.7, 0.5, 0.5, 0.5, 0.4, 0.5], [2, 2, 2]),
        occupied: logits(&[0.1, 0.8, 0.6, 0.3], [2, 2]),
        categories: tensor(&[0.0, 1.0, 0.6, 0.8, 1.0, 0.0, 0.0, 1.0], [2, 2, 2]),
    };
    let matched = Matched {
        logits: &predicted,
        slots: tensor(&[9.0, 9.0, 3.0, 4.0, 0.0, 2.0, -1.0, 5.0], [2, 2, 2]),
        subsets: &subsets,
        entities: &entities,
        matches: Some(Matches {
            pairs: [0, 1].map(|subset| Pair { subset, entity: 0 }).into(),
            slots: indices([1, 0], &Device::flex()),
        }),
    };
    let expected = [
        (Term::MaskBce, surprise(&[0.8, 0.6, 0.6, 0.9, 0.7, 0.8])),
        (Term::MaskDice, 1.0 - (2.6 / 3.2 + 2.2 / 2.7) / 2.0),
        // The width is off by a quarter, and the box fills half of the true one.
        (Term::Box, 0.25 + 0.5),
        (Term::Countability, surprise(&[0.9, 0.7, 0.6])),
        (Term::Occupancy, surprise(&[0.9, 0.8, 0.6, 0.7])),
        (Term::Category, 1.0 - (0.6 + 1.0) / 2.0),
        (Term::Consistency, 1.0 - 0.8),
    ];
    assert_terms(matched.losses(), expected);

    let fragment = Appearance { countable: false, ..entities[0].appearances[0].clone() };
    let entities = [Entity { appearances: vec![fragment, Appearance::default()], ..entities[0].clone() }];
    assert_eq!(by_term(Matched { entities: &entities, ..matched }.losses())[&Term::Consistency], 0.0);
}

#[test]
fn coverage_skips_invalid_cells_and_triples_incomplete_targets() {
    let predicted =
        Coverage { log_uncovered: tensor(&[0.25_f32.ln(); 32], [2, 16]), complete: logits(&[0.8, 0.4], [2]) };
    let valid = std::array::from_fn(|cell| cell < 2);
    let targets = [(1.0, true), (0.5, false)].map(|(share, complete)| scene::Coverage {
        cells: valid.map(|valid: bool| if valid { share } else { 0.0 }),
        valid,
        complete,
    });
    let expected = [
        (Term::Coverage, surprise(&[0.75, 0.75, 0.75, 0.25])),
        (Term::Completeness, (surprise(&[0.8]) + 3.0 * surprise(&[0.6])) / 2.0),
    ];
    assert_terms(evidence::coverage(&predicted, &targets, 3.0), expected);
}

#[test]
fn auxiliary_heads_learn_only_what_a_question_has() {
    // Two questions on one subset: a count of at least 2, and a false claim. Class `n` has odds of `n + 1`.
    let targets = [
        SubsetTargets { count: Some(CountInterval::at_least(2)), status: None },
        SubsetTargets { count: None, status: Some(Status::False) },
    ];
    let rising = |classes: usize| {
        tensor(&(1..=classes).map(|log_odds| (log_odds as f32).ln()).collect::<Vec<_>>().repeat(2), [2, classes])
    };
    let predicted = AuxiliaryLogits {
        confirmed: rising(17),
        lower: rising(17),
        finite: logits(&[0.3, 0.9], [2]),
        status: rising(3),
    };
    let expected = [
        (Term::ConfirmedCount, surprise(&[17.0 / 153.0])),
        (Term::LowerBound, surprise(&[3.0 / 153.0])),
        (Term::FiniteUpper, surprise(&[0.7])),
        (Term::ClaimStatus, surprise(&[2.0 / 6.0])),
    ];
    assert_terms(evidence::auxiliary(predicted, &Classes::new(&targets, &[40])), expected);
}

#[test]
fn compatibility_terms_of_one_idle_and_one_revealing_view() {
    let states =
        States { possible: vec![[true; 3], [true; 3], [true, false, false]], transitions: vec![(0, 1), (0, 2)] };
    let scores = logits(&[0.8, 0.6, 0.9, 0.7, 0.6, 0.5, 0.5, 0.2, 0.5], [3, 3]);
    let expected = [
        (Term::Compatibility, surprise(&[0.8, 0.6, 0.9, 0.7, 0.6, 0.5, 0.5, 0.8, 0.5])),
        // World 0 leads world 1 by odds of four, and ties with world 2.
        (Term::Ranking, (surprise(&[0.8]) + LN_2) / 2.0),
        (Term::Transition, (surprise(&[0.6 * 0.8]) + surprise(&[0.9 * 0.5])) / 2.0),
        (Term::Preservation, (0.01 + 0.0 + 0.16) / 3.0),
    ];
    assert_terms(compatibility(scores, &states), expected);
}

const VIEWS: usize = 3;
const SLOTS: usize = 4;
const PATCHES: usize = 6;

/// The matching cost from its definition, one patch at a time.
fn plain_cost(predicted: &EntityLogits, subset: usize, slot: usize, entity: &Entity) -> f32 {
    let at = |tensor: Tensor<4>, view| values(&tensor.slice([view..view + 1, subset..subset + 1, slot..slot + 1]));
    let entropy = |p: f32, truth: bool| -(if truth { p } else { 1.0 - p }).ln();
    let category = at(predicted.categories.clone().unsqueeze(), 0);
    let views = ViewSet::lattice(VIEWS)[subset];
    let in_view = |view: usize| {
        let (target, mask) = (&entity.appearances[view], at(activation::sigmoid(predicted.masks.clone()), view));
        let countable = at(activation::sigmoid(predicted.countable.clone()).unsqueeze_dim(3), view)[0];
        let pixels: f32 = (0..PATCHES).map(|patch| entropy(mask[patch], target.patches.contains(&patch))).sum();
        let shape = target.bounds.map_or(0.0, |bounds| {
            let overlap: f32 = target.patches.iter().map(|&patch| mask[patch]).sum();
            let dice = 1.0 - (2.0 * overlap + 1.0) / (mask.iter().sum::<f32>() + target.patches.len() as f32 + 1.0);
            dice + 0.25 * at(predicted.boxes.clone(), view).iter().zip(bounds).map(|(a, b)| (a - b).abs()).sum::<f32>()
        });
        pixels / PATCHES as f32 + 0.5 * entropy(countable, target.countable) + shape
    };
    let cosine: f32 = category.iter().zip(&entity.category).map(|(a, b)| a * b).sum();
    views.iter().map(in_view).sum::<f32>() / views.len() as f32 + 0.1 * (1.0 - cosine)
}

/// The least total of `pairs` cells of `costs` that share no row and no column, by trying them all.
fn cheapest(costs: &[[f32; SLOTS]], free: [bool; SLOTS], pairs: usize) -> f32 {
    let Some((row, rest)) = costs.split_first().filter(|_| pairs > 0) else {
        return if pairs == 0 { 0.0 } else { f32::INFINITY };
    };
    let take =
        |slot: usize| row[slot] + cheapest(rest, std::array::from_fn(|other| free[other] && other != slot), pairs - 1);
    (0..SLOTS).filter(|&slot| free[slot]).map(take).fold(cheapest(rest, free, pairs), f32::min)
}

#[test]
fn matching_finds_the_cheapest_assignment_that_brute_force_does() {
    let (weights, subsets) = (Config::load("paper").unwrap().train.loss, ViewSet::lattice(VIEWS));
    for seed in 0..21 {
        let mut rng = Seed::new(seed).rng();
        let mut appearance = || match rng.random_range(0..PATCHES + 2) {
            patch @ 1..PATCHES => {
                Appearance { patches: vec![patch / 2, patch], bounds: Some(rng.random()), countable: rng.random() }
            }
            _ => Appearance::default(),
        };
        // From no entity to more than there are slots.
        let entities: Vec<Entity> = (0..seed % 7)
            .map(|entity| Entity {
                category: values(&unit_length(noise(entity, [3]))),
                appearances: (0..VIEWS).map(|_| appearance()).collect(),
            })
            .collect();
        let predicted = EntityLogits {
            masks: noise(seed + 100, [VIEWS, 7, SLOTS, PATCHES]) * 3.0,
            boxes: noise(seed + 200, [VIEWS, 7, SLOTS, 4]).abs(),
            countable: noise(seed + 300, [VIEWS, 7, SLOTS]) * 3.0,
            occupied: noise(seed + 400, [7, SLOTS]),
            categories: unit_length(noise(seed + 500, [7, SLOTS, 3])),
        };
        let matches = match_slots(&predicted, &subsets, &entities, &weights).into_iter();
        let matches: Vec<(Pair, f32)> =
            matches.flat_map(|all| all.pairs.into_iter().zip(values(&all.slots.float()))).collect();
        for (subset, &views) in subsets.iter().enumerate() {
            let shown = entities.iter().filter(|entity| entity.shows_in(views));
            let costs: Vec<_> =
                shown.map(|entity| std::array::from_fn(|slot| plain_cost(&predicted, subset, slot, entity))).collect();
            let own = matches.iter().filter(|(pair, _)| pair.subset == subset);
            let total = own
                .clone()
                .map(|(pair, slot)| plain_cost(&predicted, subset, *slot as usize, &entities[pair.entity]))
                .sum();
            assert_eq!(own.count(), costs.len().min(SLOTS));
            assert_close(&[total], &[cheapest(&costs, [true; SLOTS], costs.len().min(SLOTS))], 1e-4);
        }
    }
}
