//! The image tower, and the heads that give each patch a box and a class embedding.

use burn::tensor::Tensor;
use burn::tensor::activation::{elu, gelu, sigmoid};

use super::Proposals;
use super::config::OwlVitConfig;
use crate::backbone::layers::{LayerNorm, Linear};
use crate::backbone::tower::Block;
use crate::kernels::{Grid, cut_patches, rms_normalise, unit_length};
use crate::tensors::floats;
use crate::weights::{Init, Scope};

pub(super) struct ImageTower {
    patch_embedding: Linear,
    /// The pixels along a side of a patch.
    patch: usize,
    class_embedding: Tensor<1>,
    /// `[1 + side * side, width]`, the class token's first.
    position_embedding: Tensor<2>,
    side: usize,
    pre_layernorm: LayerNorm,
    layers: Vec<Block>,
    post_layernorm: LayerNorm,
    layer_norm: LayerNorm,
    box_head: [Linear; 3],
    class_head: Linear,
    logit_shift: Linear,
    logit_scale: Linear,
}

impl ImageTower {
    pub fn new(scope: &Scope, config: &OwlVitConfig) -> Self {
        let (vision, tower) = (&config.vision_config, scope.at("owlvit.vision_model"));
        let (encoder, patch, side) = (&vision.encoder, vision.patch_size, vision.image_size / vision.patch_size);
        let (embeddings, width) = (tower.at("embeddings"), encoder.hidden_size);
        let head = |name, outputs| Linear::new(&scope.at(name), width, outputs);
        let spread = Init::Spread(0.1);
        Self {
            patch_embedding: Linear::of_patches(&embeddings.at("patch_embedding"), [3, width], patch, spread, false),
            patch,
            class_embedding: embeddings.get("class_embedding", [width], spread),
            position_embedding: embeddings.get("position_embedding.weight", [1 + side * side, width], spread),
            side,
            pre_layernorm: encoder.norm(&tower.at("pre_layernorm")),
            layers: encoder.blocks(&tower),
            post_layernorm: encoder.norm(&tower.at("post_layernorm")),
            layer_norm: encoder.norm(&scope.at("layer_norm")),
            box_head: [head("box_head.dense0", width), head("box_head.dense1", width), head("box_head.dense2", 4)],
            class_head: head("class_head.dense0", config.text_config.encoder.hidden_size),
            logit_shift: head("class_head.logit_shift", 1),
            logit_scale: head("class_head.logit_scale", 1),
        }
    }

    /// From `[height, width, 3]`. The middle features are those after `layer` blocks.
    pub fn forward(&self, pixels: Tensor<3>, layer: usize) -> Proposals {
        let ([height, across, _], [width, _], patch) = (pixels.dims(), self.patch_embedding.shape(), self.patch);
        let grid = Grid { rows: height / patch, columns: across / patch };
        let patches = self.patch_embedding.forward(cut_patches(pixels, patch));
        let x = Tensor::cat(vec![self.class_embedding.clone().unsqueeze(), patches], 0) + self.positions(grid);
        let run = |x, blocks: &[Block]| blocks.iter().fold(x, |x, block| block.forward(x, None));
        let middle = run(self.pre_layernorm.forward(x), &self.layers[..layer]);
        let x = self.post_layernorm.forward(run(middle.clone(), &self.layers[layer..]));
        let tokens = self.layer_norm.forward(x.clone().narrow(0, 1, grid.cells()) * x.narrow(0, 0, 1));

        let [first, second, last] = &self.box_head;
        let boxes = last.forward(gelu(second.forward(gelu(first.forward(tokens.clone())))));
        let scale = elu(self.logit_scale.forward(tokens.clone()), 1.0) + 1.0;
        let middle = rms_normalise(middle.narrow(0, 1, grid.cells()), 1e-12);
        Proposals {
            middle: middle.reshape([grid.rows, grid.columns, width]),
            boxes: sigmoid(floats(box_bias(grid), [grid.cells(), 4], &boxes.device()) + boxes),
            directions: unit_length(self.class_head.forward(tokens.clone())) * scale.clone(),
            offsets: self.logit_shift.forward(tokens.clone()) * scale,
            tokens,
        }
    }

    /// The position embeddings, resampled to `grid` after the class token's.
    fn positions(&self, grid: Grid) -> Tensor<2> {
        let (device, width) = (self.position_embedding.device(), self.position_embedding.dims()[1]);
        let [down, across] =
            [grid.rows, grid.columns].map(|to| floats(bicubic(self.side, to), [to, self.side], &device));
        let square = self.position_embedding.clone().narrow(0, 1, self.side * self.side);
        let rows = down.matmul(square.reshape([self.side, self.side * width])).reshape([grid.rows, self.side, width]);
        let resampled = across.unsqueeze::<3>().matmul(rows).reshape([grid.cells(), width]);
        Tensor::cat(vec![self.position_embedding.clone().narrow(0, 0, 1), resampled], 0)
    }
}

/// `[to, from]`: the weights of PyTorch's bicubic resampling, which repeats the edges and does not smooth.
fn bicubic(from: usize, to: usize) -> Vec<f32> {
    const A: f32 = -0.75;
    let weight = |x: f32| match x.abs() {
        x if x <= 1.0 => ((A + 2.0) * x - (A + 3.0)) * x * x + 1.0,
        x => ((A * x - 5.0 * A) * x + 8.0 * A) * x - 4.0 * A,
    };
    let mut weights = vec![0.0; to * from];
    for (place, row) in weights.chunks_mut(from).enumerate() {
        let source = (place as f32 + 0.5) * from as f32 / to as f32 - 0.5;
        for tap in [-1.0, 0.0, 1.0, 2.0].map(|step| source.floor() + step) {
            row[(tap as usize).min(from - 1)] += weight(source - tap);
        }
    }
    weights
}

/// Before its sigmoid, a box starts from the far corner of its patch, and from a patch's size.
fn box_bias(grid: Grid) -> Vec<f32> {
    let (width, height) = (1.0 / grid.columns as f32, 1.0 / grid.rows as f32);
    let start =
        |cell| [(cell % grid.columns + 1) as f32 * width, (cell / grid.columns + 1) as f32 * height, width, height];
    (0..grid.cells()).flat_map(start).map(|share| (share + 1e-4).ln() - (1e-4 - share).ln_1p()).collect()
}
