use worldflow_core::Seed;
use worldflow_nn::backbone::Dimensions;
use worldflow_nn::tensors::testing::{assert_close, noise};
use worldflow_nn::tensors::{rows, values};
use worldflow_nn::weights::Weights;

use super::*;

pub(super) const CONFIG: ModelConfig = ModelConfig {
    width: 16,
    heads: 2,
    view_tokens: 6,
    slots: 5,
    subset_tokens: 4,
    view_pixels: 0,
    feature_layer: 0,
    anchored: false,
    patch_positions: true,
    subset_labels: false,
    half_precision: false,
    without: Vec::new(),
};
const BACKBONE: Dimensions = Dimensions {
    patch_width: 8,
    vision_layers: 1,
    patch_side: 16,
    token_side: 32,
    language_width: 12,
    context_length: 1,
};

pub(super) fn random<T>(network: impl Fn(&Scope) -> T) -> T {
    let device = Device::flex();
    Weights::random(Seed::new(0), &device, &network).build(&device, &network).unwrap()
}

/// The chosen ones of three views, which differ in size, with their labels.
fn views(chosen: &[usize]) -> (Vec<ViewFeatures>, Tensor<2>) {
    let view = |&view: &usize| ViewFeatures {
        patches: noise(view as u64, [2, 3 + view, 8]),
        tokens: noise(0, [1, 1, 12]),
        deep: vec![],
    };
    (chosen.iter().map(view).collect(), rows(noise(7, [3, 12]), chosen.iter().copied()))
}

#[test]
fn a_subset_depends_on_its_members_alone_in_any_order() {
    let core = random(|scope| PatchModules::new(scope, &CONFIG, BACKBONE, 0));
    let (all, labels) = views(&[0, 1, 2]);
    let lattice = core.lattice_tokens(&all, labels, None);
    assert_eq!(lattice.dims(), [7, 4, 16]);
    for (node, subset) in ViewSet::lattice(3).into_iter().enumerate() {
        let mut members: Vec<usize> = subset.iter().collect();
        members.reverse();
        let (own, labels) = views(&members);
        let alone = core.subset_tokens(&core.perceive(&own, labels, &[ViewSet::all(own.len())]));
        assert_close(&values(&rows(lattice.clone(), [node])), &values(&alone), 1e-4);
    }
}

#[test]
fn coverage_is_the_probabilistic_union_of_its_views() {
    let core = random(|scope| PatchModules::new(scope, &CONFIG, BACKBONE, 0));
    let (two, labels) = views(&[0, 1]);
    let cells = values(&core.perceive(&two, labels, &ViewSet::lattice(2)).coverage.cells());
    let union: Vec<f32> = (0..CELLS).map(|cell| 1.0 - (1.0 - cells[cell]) * (1.0 - cells[CELLS + cell])).collect();
    assert_close(&cells[2 * CELLS..], &union, 1e-6);
}

#[test]
fn a_label_reaches_the_subset_tokens() {
    let core = random(|scope| PatchModules::new(scope, &CONFIG, BACKBONE, 0));
    let (one, label) = views(&[0]);
    assert_ne!(
        values(&core.lattice_tokens(&one, label.clone(), None)),
        values(&core.lattice_tokens(&one, -label, None))
    );
}

#[test]
fn the_resampler_knows_where_a_patch_lies_only_with_positions() {
    let (one, label) = views(&[0]);
    let mirrored = [ViewFeatures { patches: one[0].patches.clone().flip([1]), ..one[0].clone() }];
    let changes = |patch_positions| {
        let core = random(|scope| PatchModules::new(scope, &ModelConfig { patch_positions, ..CONFIG }, BACKBONE, 0));
        let [own, other] = [&one[..], &mirrored].map(|views| core.lattice_tokens(views, label.clone(), None));
        values(&(own - other).abs().max())[0] > 1e-4
    };
    assert_eq!([false, true].map(changes), [false, true]);
}
