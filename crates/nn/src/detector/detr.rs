//! DETR (arXiv 2005.12872) on a ResNet-50. It knows the classes that its config lists.

use std::collections::BTreeMap;
use std::f32::consts::TAU;

use burn::tensor::Tensor;
use burn::tensor::activation::{relu, sigmoid};
use image::RgbImage;
use rayon::prelude::*;
use serde::Deserialize;
use worldflow_core::picture::{FilterType, resize};
use worldflow_core::{Bounds, Error, InFile, Result};

use super::resnet::{self, ResNet};
use super::{Boxes, Detector, fit};
use crate::backbone::layers::{LayerNorm, Linear, Mlp};
use crate::backbone::pixels::Normaliser;
use crate::hub::{ModelFiles, require};
use crate::kernels::{Compute, Frozen, Grid, add, attend_all};
use crate::tensors::{floats, values};
use crate::weights::{Init, Scope};

/// The area at which a picture is seen. At 640 by 512 it is half as costly, and surer of things that are not there.
const PIXELS: u32 = 960 * 640;

/// The published config names these, but COCO has no box of any, so they are never found.
const NEVER_ANNOTATED: [&str; 11] =
    ["N/A", "blender", "desk", "door", "eye glasses", "hat", "mirror", "plate", "shoe", "street sign", "window"];

#[derive(Deserialize)]
struct DetrConfig {
    d_model: usize,
    num_queries: usize,
    encoder_layers: usize,
    encoder_attention_heads: usize,
    encoder_ffn_dim: usize,
    decoder_layers: usize,
    decoder_attention_heads: usize,
    decoder_ffn_dim: usize,
    activation_function: String,
    position_embedding_type: String,
    dilation: bool,
    id2label: BTreeMap<usize, String>,
}

pub(super) struct Detr {
    compute: Compute,
    normaliser: Normaliser,
    classes: BTreeMap<String, usize>,
    network: DetrNetwork,
}

struct DetrNetwork {
    backbone: ResNet,
    input_projection: Linear,
    encoder: Vec<DetrLayer>,
    /// `[queries, width]`.
    query_positions: Tensor<2>,
    decoder: Vec<DetrLayer>,
    decoder_norm: LayerNorm,
    /// Its last class is "nothing".
    class_head: Linear,
    box_head: [Linear; 3],
}

/// A post-norm transformer layer.
struct DetrLayer {
    own: DetrAttention,
    /// Cross-attention to the encoder's output, in a decoder layer.
    cross: Option<DetrAttention>,
    mlp: Mlp,
    norm: LayerNorm,
}

struct DetrAttention {
    /// For queries, keys, values and the result.
    projections: [Linear; 4],
    head_width: usize,
    norm: LayerNorm,
}

/// `[tokens, width]`, and the positions that are added to them as queries or keys.
type WithPositions<'a> = (&'a Tensor<2>, &'a Tensor<2>);

impl DetrConfig {
    /// Refuses what the tensors' shapes would not show to be wrong.
    fn check(&self) -> Result<(), String> {
        let is_plain = self.activation_function == "relu" && self.position_embedding_type == "sine" && !self.dilation;
        require(is_plain, "only a DETR with relu, sine positions and no dilation is supported")?;
        let divisors = [4, self.encoder_attention_heads, self.decoder_attention_heads];
        let divide = divisors.into_iter().all(|divisor| self.d_model.is_multiple_of(divisor));
        require(divide, "4 and the numbers of attention heads must divide d_model")?;
        require(self.id2label.keys().copied().eq(0..self.id2label.len()), "id2label must count from 0, with no gap")
    }
}

impl Detr {
    pub fn open(files: &ModelFiles, compute: &Compute) -> Result<Self> {
        let (config, archive) = (files.json::<DetrConfig>("config.json")?, files.archive()?);
        config.check().in_file(files.path("config.json"))?;
        let (network, matrices) = archive
            .build(compute, |scope| DetrNetwork::new(scope, &config))
            .map_err(|fault| Error::file(&files.folder, format!("is no DETR on a ResNet-50: {fault}")))?;
        let network = network.expect("every tensor was there");
        network.backbone.load();
        matrices.par_iter().with_max_len(1).for_each(Frozen::load);
        let classes = config.id2label.into_iter().filter(|(_, name)| !NEVER_ANNOTATED.contains(&name.as_str()));
        Ok(Self {
            compute: compute.clone(),
            normaliser: files.image_processor()?,
            classes: classes.map(|(class, name)| (name.to_lowercase(), class)).collect(),
            network,
        })
    }

    fn propose_at(&self, image: &RgbImage, size: [u32; 2]) -> Boxes {
        self.network.forward(self.normaliser.apply(&resize(image, size, FilterType::CatmullRom), &self.compute.device))
    }
}

impl Detector for Detr {
    fn knows(&self, name: &str) -> bool {
        self.classes.contains_key(name)
    }

    fn propose(&self, image: &RgbImage) -> Boxes {
        self.propose_at(image, fit(image, PIXELS, resnet::STRIDE))
    }

    fn log_odds(&self, boxes: &Boxes, names: &[&str]) -> Result<Vec<Vec<f32>>> {
        let of_box = |logits: &[f32]| {
            let against_the_rest = |class: usize| {
                let rest = logits[..class].iter().chain(&logits[class + 1..]);
                -rest.map(|other| f64::from(other - logits[class]).exp()).sum::<f64>().ln() as f32
            };
            names.iter().map(|&name| against_the_rest(self.classes[name])).collect()
        };
        Ok(values(&boxes.features).chunks(boxes.features.dims()[1]).map(of_box).collect())
    }
}

impl DetrNetwork {
    /// `None` if a tensor is amiss, which `scope` records.
    fn new(scope: &Scope, config: &DetrConfig) -> Option<Self> {
        let (model, width) = (scope.at("model"), config.d_model);
        let layers = |part: &str, count, heads, inner| {
            let layer =
                |layer| DetrLayer::new(&model.at(part).at("layers").at(layer), width, heads, inner, part == "decoder");
            (0..count).map(layer).collect()
        };
        let box_layer = |layer, outputs| Linear::new(&scope.at("bbox_predictor.layers").at(layer), width, outputs);
        let queries = [config.num_queries, width];
        Some(Self {
            backbone: ResNet::new(&model.at("backbone.conv_encoder.model"))?,
            input_projection: Linear::of_patches(
                &model.at("input_projection"),
                [resnet::WIDTH, width],
                1,
                Init::fan_in(resnet::WIDTH),
                true,
            ),
            encoder: layers("encoder", config.encoder_layers, config.encoder_attention_heads, config.encoder_ffn_dim),
            query_positions: model.get("query_position_embeddings.weight", queries, Init::Spread(1.0)),
            decoder: layers("decoder", config.decoder_layers, config.decoder_attention_heads, config.decoder_ffn_dim),
            decoder_norm: norm(&model.at("decoder.layernorm"), width),
            class_head: Linear::new(&scope.at("class_labels_classifier"), width, config.id2label.len() + 1),
            box_head: [box_layer(0, width), box_layer(1, width), box_layer(2, 4)],
        })
    }

    /// From `[height, width, 3]`. A box's features are the logits of the classes.
    fn forward(&self, pixels: Tensor<3>) -> Boxes {
        let (x, grid) = self.backbone.forward(pixels);
        let x = self.input_projection.forward(x);
        let positions = floats(sine_positions(grid, x.dims()[1]), x.dims(), &x.device());
        let memory = self.encoder.iter().fold(x, |x, layer| layer.forward((&x, &positions), None));
        let decode = |x, layer: &DetrLayer| layer.forward((&x, &self.query_positions), Some((&memory, &positions)));
        let x = self.decoder_norm.forward(self.decoder.iter().fold(self.query_positions.zeros_like(), decode));
        let [first, second, last] = &self.box_head;
        let boxes = sigmoid(last.forward(relu(second.forward(relu(first.forward(x.clone()))))));
        let bounds = values(&boxes).as_chunks().0.iter().copied().map(Bounds::around).collect();
        Boxes { bounds, features: self.class_head.forward(x) }
    }
}

impl DetrLayer {
    fn new(scope: &Scope, width: usize, heads: usize, inner: usize, decodes: bool) -> Self {
        let attention = |name: &str| DetrAttention {
            projections: ["q_proj", "k_proj", "v_proj", "out_proj"]
                .map(|part| Linear::new(&scope.at(name).at(part), width, width)),
            head_width: width / heads,
            norm: norm(&scope.at(format!("{name}_layer_norm")), width),
        };
        Self {
            own: attention("self_attn"),
            cross: decodes.then(|| attention("encoder_attn")),
            mlp: Mlp { activation: relu, ..Mlp::new(scope, width, inner, width) },
            norm: norm(&scope.at("final_layer_norm"), width),
        }
    }

    fn forward(&self, tokens: WithPositions, memory: Option<WithPositions>) -> Tensor<2> {
        let mut x = self.own.forward(tokens, tokens);
        if let Some((cross, memory)) = self.cross.as_ref().zip(memory) {
            x = cross.forward((&x, tokens.1), memory);
        }
        self.norm.forward(add(x.clone(), self.mlp.forward(x)))
    }
}

impl DetrAttention {
    fn forward(&self, from: WithPositions, to: WithPositions) -> Tensor<2> {
        let [queries, keys, values, result] = &self.projections;
        let add_positions = |(x, positions): WithPositions| add(x.clone(), positions.clone());
        let inputs =
            [queries.forward(add_positions(from)), keys.forward(add_positions(to)), values.forward(to.0.clone())];
        self.norm.forward(add(from.0.clone(), result.forward(attend_all(inputs, self.head_width, result.is_rounded()))))
    }
}

fn norm(scope: &Scope, width: usize) -> LayerNorm {
    LayerNorm::new(scope, width, 1e-5)
}

/// `[cells, width]`: sines and cosines in turn of a cell's row, and then of its column.
fn sine_positions(grid: Grid, width: usize) -> Vec<f32> {
    let axis = |place: usize, length: usize| {
        (0..width / 4).flat_map(move |pair| {
            let angle = TAU * (place + 1) as f32 / length as f32 / 1e4_f32.powf((4 * pair) as f32 / width as f32);
            [angle.sin(), angle.cos()]
        })
    };
    let of_cell = |cell| axis(cell / grid.columns, grid.rows).chain(axis(cell % grid.columns, grid.columns));
    (0..grid.cells()).flat_map(of_cell).collect()
}

#[cfg(test)]
mod tests {
    use worldflow_core::Dtype;
    use worldflow_core::files::read_json;

    use super::*;
    use crate::detector::ROLE;
    use crate::tensors::testing::assert_close;

    /// `scripts/detector_reference.py` writes it.
    #[derive(Deserialize)]
    struct Reference {
        names: Vec<String>,
        cases: [Case; 2],
    }

    #[derive(Deserialize)]
    struct Case {
        size: [u32; 2],
        boxes: Vec<[f32; 4]>,
        scores: Vec<Vec<f32>>,
    }

    /// Compares the queries that have a probability of `least` or more, from case number `first` on.
    fn assert_matches_transformers(compute: &Compute, first: usize, least: f32, pixels: f32) {
        let root = std::path::Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
        let Reference { names, cases } = read_json(&root.join("tests/reference/detr.json")).unwrap();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let picture = worldflow_core::picture::open(&root.join("data/demo/view-2.png")).unwrap();
        let files = ModelFiles::find(ROLE, "facebook/detr-resnet-50", None, &|_| ()).unwrap();
        let detr = Detr::open(&files, compute).unwrap();
        assert_eq!(["cup", "plate", "mug"].map(|name| detr.knows(name)), [true, false, false]);
        for Case { size, boxes, scores } in &cases[first..] {
            let (found, size) = (detr.propose_at(&picture, *size), glam::UVec2::from(*size).as_vec2());
            let log_odds = detr.log_odds(&found, &names).unwrap();
            let compared: Vec<_> = (0..boxes.len()).filter(|&at| scores[at].iter().any(|&one| one >= least)).collect();
            assert!(!compared.is_empty() && found.bounds.len() == boxes.len());
            for at in compared {
                let ours =
                    [found.bounds[at].middle(), found.bounds[at].size()].map(|shares| (shares * size).to_array());
                assert_close(ours.as_flattened(), &boxes[at], pixels);
                let ours: Vec<f32> = log_odds[at].iter().map(|log_odds| 1.0 / (1.0 + (-log_odds).exp())).collect();
                assert_close(&ours, &scores[at], 0.01);
            }
        }
    }

    #[test]
    fn every_box_is_transformers_to_a_pixel_and_every_probability_to_a_hundredth_at_two_sizes() {
        assert_matches_transformers(&Compute::cpu(Dtype::F32), 0, 0.0, 1.0);
    }

    /// The box of a query that finds nothing is unstable, and rounding moves it by several pixels.
    #[test]
    fn what_it_finds_in_integers_is_transformers_too() {
        assert_matches_transformers(&Compute::cpu(Dtype::I16), 0, 0.9, 2.0);
    }

    #[test]
    #[cfg(feature = "wgpu")]
    #[ignore = "needs an adapter"]
    fn wgpu_finds_what_transformers_does() {
        let compute = Compute::open(worldflow_core::Device::Wgpu(0), Dtype::Auto, &|_| ()).unwrap();
        assert_matches_transformers(&compute, 1, 0.9, 2.0);
    }
}
