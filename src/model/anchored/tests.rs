use glam::Vec2;
use worldflow_geometry::plane::{GRID_CELLS, position};
use worldflow_geometry::testing::{CATEGORIES, mug, photograph, registered, unregistered};
use worldflow_geometry::{Registration, sigmoid};
use worldflow_nn::tensors::testing::assert_close;
use worldflow_nn::tensors::{rows, values};

use super::*;
use crate::model::CELLS;
use crate::model::tests::{CONFIG, random};

/// Two registered views that each hide one side, a view with no position, a photograph, and one that shows nothing.
fn table() -> Vec<ViewPrediction> {
    vec![
        registered(vec![mug(-0.2, 0.1, 4.0), mug(0.3, -0.1, 0.5)], |at| 20.0 * at.x),
        registered(vec![mug(-0.21, 0.09, 3.0), mug(0.1, 0.2, 2.0), mug(0.0, 0.0, -2.0)], |at| 10.0 * (at.y - at.x)),
        unregistered(vec![mug(0.3, 0.0, 1.0)]),
        photograph(&[1.0, -0.5]),
        unregistered(vec![]),
    ]
}

/// With no layer that starts at zero, so that every path counts.
fn modules() -> AnchoredModules {
    let (device, config) = (Device::flex(), ModelConfig { anchored: true, ..CONFIG });
    let network = |scope: &Scope| AnchoredModules::new(scope, &config, CATEGORIES, &Device::flex());
    let mut weights = worldflow_nn::weights::Weights::random(worldflow_core::Seed::new(0), &device, network);
    for (seed, weight) in (0..).zip(weights.0.values_mut()) {
        weight.values = weight.values.clone() + worldflow_nn::tensors::testing::noise(seed, weight.values.dims()) * 0.1;
    }
    weights.0.get_mut("entity_heads.bias").unwrap().values.inplace(|bias| bias + 0.5);
    weights.build(&device, network).unwrap()
}

#[test]
fn a_subset_depends_on_its_members_alone_in_any_order() {
    let (modules, table, subsets) = (modules(), table(), ViewSet::lattice(5));
    let lattice = modules.subset_tokens(&modules.perceive(&Vec::from_iter(&table), &subsets));
    assert_eq!(lattice.dims(), [31, 4, 16]);
    for (node, subset) in subsets.into_iter().enumerate() {
        let mut own = Vec::from_iter(subset.iter().map(|view| &table[view]));
        own.reverse();
        let alone = modules.subset_tokens(&modules.perceive(&own, &[ViewSet::all(own.len())]));
        assert_close(&values(&rows(lattice.clone(), [node])), &values(&alone), 1e-3);
    }
}

#[test]
fn coverage_is_the_probabilistic_union_on_the_fine_grid() {
    let (table, subsets) = (table(), [ViewSet::all(3), ViewSet::single(2)]);
    let pooled = coverage::uncovered(&Vec::from_iter(&table), &subsets, CATEGORIES);
    let stored = |logit: f32| (logit / Registration::STEP).round() * Registration::STEP;
    let mut expected = [0.0; CELLS];
    for at in (0..GRID_CELLS).map(position) {
        let block = (at / worldflow_geometry::plane::TABLE + 0.5) * Vec2::splat(4.0);
        expected[block.y as usize * 4 + block.x as usize] +=
            sigmoid(stored(20.0 * at.x) - 2.0) * sigmoid(stored(10.0 * (at.y - at.x)) - 2.0);
    }
    let first_reading = Vec::from_iter(pooled.iter().copied().step_by(3 * CATEGORIES));
    assert_close(&first_reading[..CELLS], &expected, 2e-3);
    assert_eq!(first_reading[CELLS..], [96.0; CELLS], "a view that is not registered rules nothing out");
}

#[test]
fn what_is_written_along_a_category_is_read_back_in_its_quarter() {
    let config = ModelConfig { without: vec![Part::Coverage], ..CONFIG };
    let modules = random(|scope| AnchoredModules::new(scope, &config, CATEGORIES, &Device::flex()));
    let view = registered(vec![mug(0.3, -0.2, 8.0)], |_| -9.0);
    let read = values(&modules.subsets.read(modules.subset_tokens(&modules.perceive(&[&view], &[ViewSet::all(1)]))));
    // An untrained slot is occupied with a probability of a half.
    assert_close(&Vec::from_iter(read.into_iter().step_by(2)), &[0.0, 0.5, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0], 1e-3);
}

#[test]
fn the_slots_evidence_keeps_the_laws_whatever_the_weights() {
    let (modules, table, thresholds) = (modules(), table(), worldflow_geometry::Thresholds::default());
    let evidence = |views: &[usize]| {
        let views = Vec::from_iter(views.iter().map(|&view| &table[view]));
        modules.evidence(&views, &worldflow_geometry::Merged::new(views.iter().copied(), &thresholds))
    };
    assert!(evidence(&[0, 3]).is_none() && evidence(&[2, 4]).is_none(), "a photograph, and no registered view");
    let [own, shuffled] = [&[0, 1, 2, 4][..], &[4, 1, 0, 2, 1]].map(|views| evidence(views).unwrap());
    assert!(!own.objects.is_empty());
    for (category, small) in (0..CATEGORIES).flat_map(|own| ViewSet::lattice(4).into_iter().map(move |set| (own, set)))
    {
        let (category, same) =
            (worldflow_reason::evidence::Category(category), small.iter().map(|view| [2, 4, 3, 0][view]));
        assert_eq!(own.census(small, category), shuffled.census(same.collect(), category));
        let counts =
            |views| own.census(views, category).regions.into_iter().chain([own.census(views, category).total()]);
        for (before, after) in (0..4).flat_map(|view| counts(small).zip(counts(small.with(view)))) {
            assert!(before.lower <= after.lower && (!before.is_exact() || before == after), "{before:?} {after:?}");
        }
    }
}
