//! Entity fusion and its heads (section 4.3), with slots that start from detections.
//!
//! Each detection first attends to each view, which may also say that it shows nothing there. A subset's slot sums what
//! its members say of its seed. The slots then attend to one another, so that only one stays for each object.

use burn::tensor::Tensor;
use worldflow_nn::backbone::layers::{LayerNorm, Linear, Mlp};
use worldflow_nn::kernels::{columns, gelu, sigmoid, softmax};
use worldflow_nn::tensors::{flags, floats, rows, vector};
use worldflow_nn::weights::Scope;
use worldflow_reason::evidence::ViewSet;

use super::anchors::{Anchors, IN_VIEW, OF_PAIR, OF_SEED};
use super::{Members, ModelConfig, inner_width};
use crate::model::NORM_EPSILON;
use crate::model::attention::CrossAttention;

/// The hidden units for a pair of detections.
const PAIR_WIDTH: usize = 24;
/// The heads with which a detection attends to a view. The first also gathers votes.
const VIEW_HEADS: usize = 2;
const LAYERS: usize = 2;
/// Added to the score of what is not there.
const MASKED: f32 = -1e4;

pub(super) struct EntityFusion {
    slots: usize,
    heads: usize,
    pair: Linear,
    /// From the token that attends, and from the one that is attended to.
    ends: Linear,
    /// To a score for each of the heads, on views and then among slots.
    scores: Linear,
    in_view: Linear,
    /// The score with which a view says that it shows nothing there.
    absent: Linear,
    said: Linear,
    /// The weights of a view's vote, and of its position.
    trust: Linear,
    start: Linear,
    layers: [Layer; LAYERS],
    norm: LayerNorm,
    outputs: Linear,
}

struct Layer {
    attention_norm: LayerNorm,
    attention: CrossAttention,
    feed_forward_norm: LayerNorm,
    feed_forward: Mlp,
}

/// What each slot says of its entity.
pub(crate) struct Slots {
    /// `[subsets, slots, 1]`: the logit that it is an object which the subset confirms.
    pub occupied: Tensor<3>,
    /// The same for an object that it does not confirm, and so leaves a count open.
    pub doubtful: Tensor<3>,
    /// `[subsets, slots, categories]`, as logits.
    pub classes: Tensor<3>,
    /// `[subsets, slots, 2]`, in metres on the nominal table.
    pub positions: Tensor<3>,
    /// `[subsets, slots, 1]`: from 0 where no view gives it a position, to 1.
    pub located: Tensor<3>,
    /// The same shape: the logarithm of how sure it is of its region.
    pub sharpness: Tensor<3>,
    /// The place from which each slot started, if there was one left.
    pub(super) seeds: Vec<Option<usize>>,
    /// `[places * views, 1, places of a view]`: the share of each detection's vote that it takes from each of a view's.
    pub(super) attention: Tensor<3>,
}

impl EntityFusion {
    /// `core` holds it as `entities` and `entity_heads`.
    pub fn new(core: &Scope, config: &ModelConfig) -> Self {
        let (scope, width, heads) = (core.at("entities"), inner_width(config), config.heads);
        let layer = |layer: usize| {
            let scope = scope.at("layers").at(layer);
            Layer {
                attention_norm: LayerNorm::new(&scope.at("attention_norm"), width, NORM_EPSILON),
                attention: CrossAttention::sized(&scope.at("attention"), width, heads),
                feed_forward_norm: LayerNorm::new(&scope.at("feed_forward_norm"), width, NORM_EPSILON),
                feed_forward: Mlp::new(&scope.at("feed_forward"), width, 2 * width, width),
            }
        };
        Self {
            slots: config.slots,
            heads,
            pair: Linear::new(&scope.at("pair"), OF_PAIR, PAIR_WIDTH),
            ends: Linear::unbiased(&scope.at("ends"), width, 2 * PAIR_WIDTH),
            scores: Linear::new(&scope.at("scores"), PAIR_WIDTH, VIEW_HEADS + heads),
            in_view: Linear::new(&scope.at("in_view"), IN_VIEW, PAIR_WIDTH),
            absent: Linear::new(&scope.at("absent"), PAIR_WIDTH, VIEW_HEADS),
            said: Linear::new(&scope.at("said"), (VIEW_HEADS + 1) * PAIR_WIDTH + VIEW_HEADS, width),
            trust: Linear::zeroed(&scope.at("trust"), width, 2),
            start: Linear::new(&scope.at("start"), 2 * width + OF_SEED + 3, width),
            layers: std::array::from_fn(layer),
            norm: LayerNorm::new(&scope.at("norm"), width, NORM_EPSILON),
            outputs: Linear::zeroed(&core.at("entity_heads"), width, 6),
        }
    }

    pub fn forward(&self, anchors: &Anchors, tokens: Tensor<2>, subsets: &[ViewSet], members: &Members) -> Slots {
        let ([places, width], categories, device) = (tokens.dims(), anchors.categories, tokens.device().inner());
        let (features, likeness) = anchors.pairs();
        let seeds = Vec::from_iter(subsets.iter().flat_map(|&subset| {
            let seeds = anchors.seeds(subset, self.slots, &likeness).into_iter().map(Some);
            seeds.chain(std::iter::repeat(None)).take(self.slots)
        }));
        let places_of = Vec::from_iter(seeds.iter().map(|seed| seed.map_or(0, |seed| seed.0)));
        let by_slot = |x: Tensor<2>| x.reshape([subsets.len() as i32, self.slots as i32, -1]);
        let is_seeded = by_slot(flags(seeds.iter().map(Option::is_some), &device).unsqueeze_dim(1));

        let ends = self.ends.forward(tokens.clone());
        let [own, theirs] = [0, PAIR_WIDTH].map(|start| columns(ends.clone(), start..start + PAIR_WIDTH));
        let pairs = self.pair.forward(floats(features, [places, places, OF_PAIR], &device));
        let pairs = gelu(pairs + own.clone().unsqueeze_dim(1) + theirs.unsqueeze());
        // Attention starts by favouring what is alike.
        let prior =
            |(likeness, &is_filled): (&f32, &bool)| if is_filled { 1.5 * (likeness + 2e-3).ln() + 2.5 } else { MASKED };
        let are_filled = Vec::from_iter(anchors.are_filled());
        let prior = vector(likeness.iter().zip(are_filled.iter().cycle()).map(prior), &device).unsqueeze_dim(1);
        let scores = self.scores.forward(pairs.clone().flatten::<2>(0, 1)) * 2.0 + prior;

        let (said, attention) = self.read_views(anchors, pairs, own, columns(scores.clone(), 0..VIEW_HEADS));
        let sums = members.0.clone().matmul(said).reshape([subsets.len() * places, width + categories + 3]);
        let sums = rows(sums, places_of.iter().enumerate().map(|(slot, place)| slot / self.slots * places + place));
        let [heard, votes, weighted, precision] =
            [(0, width), (width, categories), (width + categories, 2), (width + categories + 2, 1)]
                .map(|(start, length)| columns(sums.clone(), start..start + length));
        let (classes, located) =
            (softmax(votes.clone()), precision.clone().inner() / (precision.clone().inner() + 0.01));
        let [vote, purity] = [votes.clone() / 8.0, classes.clone()].map(|of| (classes.clone() * of).sum_dim(1));
        let of_seeds = Vec::from_iter(seeds.iter().flat_map(|seed| seed.map(|seed| seed.1).unwrap_or_default()));
        let of_seeds = floats(of_seeds, [seeds.len(), OF_SEED], &device);
        let inputs = vec![heard, rows(tokens, places_of.iter().copied()), of_seeds, vote, purity, located.clone()];
        let x = by_slot(self.start.forward(Tensor::cat(inputs, 1)));

        let among = places_of
            .chunks(self.slots)
            .flat_map(|own| own.iter().flat_map(move |one| own.iter().map(move |other| one * places + other)));
        let bias: Tensor<2> = rows(columns(scores, VIEW_HEADS..VIEW_HEADS + self.heads), among);
        let bias: Tensor<4> = bias.reshape([subsets.len(), self.slots, self.slots, self.heads]).permute([0, 3, 1, 2]);
        let bias = bias + ((is_seeded.clone().neg() + 1.0) * MASKED).reshape([subsets.len(), 1, 1, self.slots]);
        let x = self.layers.iter().fold(x, |x, layer| layer.forward(x, bias.clone()));

        let outputs = self.outputs.forward(self.norm.forward(x).flatten::<2>(0, 1));
        let output = |start: usize, length: usize| by_slot(columns(outputs.clone(), start..start + length));
        let or_empty = |logit: Tensor<3>| (logit + 12.0) * is_seeded.clone() - 12.0;
        Slots {
            occupied: or_empty(output(0, 1) * 3.0),
            doubtful: or_empty(output(1, 1) * 3.0 - 4.0),
            classes: by_slot(votes) * sigmoid(output(2, 1)) * (is_seeded.clone() * 2.0),
            positions: by_slot(weighted / (precision + 1e-4)) + output(3, 2) * 0.005,
            located: by_slot(located) * is_seeded,
            sharpness: output(5, 1).tanh() * 2.0,
            seeds: seeds.iter().map(|seed| seed.map(|seed| seed.0)).collect(),
            attention,
        }
    }

    /// `[views, places * (inner width + categories + 3)]`: what each view says of each detection, with its votes.
    /// Then the weights of those votes.
    fn read_views(
        &self,
        anchors: &Anchors,
        pairs: Tensor<3>,
        own: Tensor<2>,
        scores: Tensor<2>,
    ) -> (Tensor<2>, Tensor<3>) {
        let (places, views, each, device) = (anchors.len(), anchors.views.len(), anchors.each, own.device().inner());
        let in_view = self.in_view.forward(floats(anchors.in_views(), [places, views, IN_VIEW], &device));
        let in_view = gelu(in_view + own.unsqueeze_dim(1)).flatten::<2>(0, 1);
        let absent = (self.absent.forward(in_view.clone()) * 2.0).unsqueeze_dim(2);
        let scores = scores.reshape([places * views, each, VIEW_HEADS]).swap_dims(1, 2);
        let weights = softmax(Tensor::cat(vec![scores, absent], 2));
        let (found, missed) = (weights.clone().narrow(2, 0, each), weights.narrow(2, each, 1));

        let read = found.clone().matmul(pairs.reshape([places * views, each, PAIR_WIDTH])).flatten(1, 2);
        let said = gelu(self.said.forward(Tensor::cat(vec![read, in_view, missed.flatten(1, 2) * 2.0], 1)));
        let by_view = |x: Tensor<2>| x.reshape([places as i32, views as i32, -1]).swap_dims(0, 1);
        let trust = by_view(sigmoid(self.trust.forward(said.clone())) * 2.0);
        let votes = floats(anchors.votes(), [views, each, anchors.categories + 3], &device);
        let attention = found.narrow(1, 0, 1);
        let votes = by_view(attention.clone().flatten(1, 2)).matmul(votes);
        let [classes, position] = [(0, 0, anchors.categories), (1, anchors.categories, 3)]
            .map(|(own, start, length)| votes.clone().narrow(2, start, length) * trust.clone().narrow(2, own, 1));
        (Tensor::cat(vec![by_view(said), classes, position], 2).flatten(1, 2), attention)
    }
}

impl Layer {
    fn forward(&self, x: Tensor<3>, bias: Tensor<4>) -> Tensor<3> {
        let normed = self.attention_norm.forward(x.clone());
        let x = x + self.attention.biased(normed.clone(), normed, Some(bias));
        x.clone() + self.feed_forward.forward(self.feed_forward_norm.forward(x))
    }
}
