//! The vision tower, with the mergers that turn its patches into tokens.

use burn::tensor::Tensor;
use burn::tensor::activation::gelu;
use serde::Deserialize;

use crate::backbone::layers::{LayerNorm, Linear, Mlp};
use crate::backbone::tower::{Block, pixel_shuffle};
use crate::backbone::{Adapter, Grid, ViewFeatures};
use crate::kernels::{Rotary, cut_patches, linear};
use crate::tensors::floats;
use crate::weights::{Init, Scope};

/// These two are in no config.
const EPSILON: f64 = 1e-6;
const THETA: f32 = 10_000.0;

#[derive(Clone, Debug, Deserialize)]
pub(super) struct QwenVisionConfig {
    pub hidden_size: usize,
    pub depth: usize,
    pub out_hidden_size: usize,
    intermediate_size: usize,
    num_heads: usize,
    hidden_act: String,
    pub patch_size: usize,
    temporal_patch_size: usize,
    spatial_merge_size: usize,
    num_position_embeddings: usize,
    /// The blocks whose output also goes to the first layers of the language model.
    #[serde(default)]
    deepstack_visual_indexes: Vec<usize>,
}

impl QwenVisionConfig {
    /// Refuses what the tensors' shapes would not show to be wrong.
    pub fn check(&self) -> Result<(), String> {
        let require = |holds: bool, rule: &str| if holds { Ok(()) } else { Err(format!("vision_config: {rule}")) };
        let (deep, side) = (&self.deepstack_visual_indexes, self.num_position_embeddings.isqrt());
        require(self.hidden_act == "gelu_pytorch_tanh", &format!("hidden_act {} is not supported", self.hidden_act))?;
        require(self.hidden_size.is_multiple_of(4 * self.num_heads), "a head's width must be a multiple of 4")?;
        require(side * side == self.num_position_embeddings, "num_position_embeddings must be a square")?;
        let deep_fits = deep.is_sorted_by(|one, next| one < next) && deep.iter().all(|&block| block < self.depth);
        require(deep_fits, "deepstack_visual_indexes must rise, and be below depth")
    }

    /// The pixels along a token's side.
    pub fn token_side(&self) -> usize {
        self.patch_size * self.spatial_merge_size
    }
}

pub(super) struct QwenVisionModel {
    config: QwenVisionConfig,
    /// `[width, 3, frames, patch, patch]`.
    patch_weight: Tensor<5>,
    patch_bias: Tensor<1>,
    /// `[side * side, width]`.
    pos_embed: Tensor<2>,
    blocks: Vec<Block>,
    merger: Merger,
    deep_mergers: Vec<Merger>,
}

impl QwenVisionModel {
    pub fn new(scope: &Scope, config: &QwenVisionConfig) -> Self {
        let (width, frames, patch) = (config.hidden_size, config.temporal_patch_size, config.patch_size);
        let (projection, joined) = (scope.at("patch_embed.proj"), width * config.spatial_merge_size.pow(2));
        let deep_merger = |index| Merger::new(&scope.at("deepstack_merger_list").at(index), config, joined);
        Self {
            patch_weight: projection.get("weight", [width, 3, frames, patch, patch], Init::fan_in(3 * patch * patch)),
            patch_bias: projection.get("bias", [width], Init::Constant(0.0)),
            pos_embed: scope.get("pos_embed.weight", [config.num_position_embeddings, width], Init::Spread(0.1)),
            blocks: (0..config.depth).map(|index| block(&scope.at("blocks").at(index), config)).collect(),
            merger: Merger::new(&scope.at("merger"), config, width),
            deep_mergers: (0..config.deepstack_visual_indexes.len()).map(deep_merger).collect(),
            config: config.clone(),
        }
    }

    /// `pixels` is `[height, width, 3]`. The patch features are those after `layer` blocks, or after the last.
    ///
    /// Patches stay in rows. transformers orders them token by token, to which attention is indifferent.
    pub fn forward(&self, pixels: Tensor<3>, layer: Option<usize>, adapter: &Adapter) -> ViewFeatures {
        let QwenVisionConfig { hidden_size: width, patch_size: patch, spatial_merge_size: merge, .. } = self.config;
        let grid = Grid { rows: pixels.dims()[0] / patch, columns: pixels.dims()[1] / patch };
        // A still image is the same in each frame.
        let kernel = self.patch_weight.clone().sum_dim(2).flatten::<2>(1, 4);
        let mut x = linear(cut_patches(pixels, patch), kernel, 1.0, Some(self.patch_bias.clone().unsqueeze()))
            + self.position_embeddings(grid);

        let laid_out = |x: &Tensor<2>| x.clone().reshape([grid.rows, grid.columns, width]);
        let (rotary, mut patches, mut deep) = (self.rotary(grid), None, Vec::new());
        for (index, block) in adapter.blocks(&self.blocks).enumerate() {
            x = block.forward(x, Some(&rotary));
            if layer == Some(index + 1) {
                patches = Some(laid_out(&x));
            }
            if self.config.deepstack_visual_indexes.contains(&index) {
                let merger = &self.deep_mergers[deep.len()];
                deep.push(merger.mlp.forward(merger.norm.forward(pixel_shuffle(laid_out(&x), merge))));
            }
        }
        let tokens = self.merger.mlp.forward(pixel_shuffle(self.merger.norm.forward(laid_out(&x)), merge));
        ViewFeatures { patches: patches.unwrap_or_else(|| laid_out(&x)), tokens, deep }
    }

    /// The square table, stretched bilinearly over `grid` with their corners aligned: `[patches, width]`.
    fn position_embeddings(&self, grid: Grid) -> Tensor<2> {
        let (side, width) = (self.config.num_position_embeddings.isqrt(), self.config.hidden_size);
        let stretch = |count: usize| {
            let place = |patch: usize| (patch * (side - 1)) as f32 / (count - 1).max(1) as f32;
            let share = |cell: usize| (1.0 - (place(cell / side) - (cell % side) as f32).abs()).max(0.0);
            floats((0..count * side).map(share).collect(), [count, side], &self.pos_embed.device())
        };
        let rows = stretch(grid.rows).matmul(self.pos_embed.clone().reshape([side, side * width]));
        stretch(grid.columns).unsqueeze::<3>().matmul(rows.reshape([grid.rows, side, width])).flatten(0, 1)
    }

    /// Half of a head's pairs turn with the patch's row, and half with its column.
    fn rotary(&self, grid: Grid) -> Rotary {
        let head_width = self.config.hidden_size / self.config.num_heads;
        let rates: Vec<_> =
            (0..head_width / 4).map(|i| THETA.powf(4.0 * i as f32 / head_width as f32).recip()).collect();
        let places = (0..grid.cells()).flat_map(|cell| [cell / grid.columns, cell % grid.columns]);
        let angles: Vec<_> = places.flat_map(|place| rates.iter().map(move |rate| place as f32 * rate)).collect();
        Rotary::new(&angles, head_width / 2, head_width)
    }
}

pub(super) fn block(scope: &Scope, config: &QwenVisionConfig) -> Block {
    let width = config.hidden_size;
    Block {
        norm1: LayerNorm::new(&scope.at("norm1"), width, EPSILON),
        qkv: vec![Linear::new(&scope.at("attn.qkv"), width, 3 * width)],
        proj: Linear::new(&scope.at("attn.proj"), width, width),
        heads: config.num_heads,
        norm2: LayerNorm::new(&scope.at("norm2"), width, EPSILON),
        mlp: mlp(&scope.at("mlp"), [width, config.intermediate_size, width], crate::kernels::gelu),
    }
}

fn mlp(scope: &Scope, [inputs, hidden, outputs]: [usize; 3], activation: fn(Tensor<2>) -> Tensor<2>) -> Mlp {
    let fc1 = Linear::new(&scope.at("linear_fc1"), inputs, hidden);
    Mlp { fc1, fc2: Linear::new(&scope.at("linear_fc2"), hidden, outputs), activation }
}

/// The main merger normalises patches before it joins them, and DeepStack's after.
struct Merger {
    norm: LayerNorm,
    /// Its GELU is the exact one, where the blocks have the tanh form.
    mlp: Mlp,
}

impl Merger {
    fn new(scope: &Scope, config: &QwenVisionConfig, norm_width: usize) -> Self {
        let joined = config.hidden_size * config.spatial_merge_size.pow(2);
        let norm = LayerNorm::new(&scope.at("norm"), norm_width, EPSILON);
        Self { norm, mlp: mlp(scope, [joined, joined, config.out_hidden_size], gelu) }
    }
}
