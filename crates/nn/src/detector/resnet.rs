//! ResNet-50 (arXiv 1512.03385) without its classifier, with the tensor names of timm.

use burn::tensor::Tensor;
use rayon::prelude::*;

use crate::kernels::{FrozenConvolution, Grid, Map, SlidingWindow};
use crate::weights::{Init, Matrix, Scope};

/// The blocks of each stage, and the channels inside them.
const STAGES: [(usize, usize); 4] = [(3, 64), (4, 128), (6, 256), (3, 512)];
const EXPANSION: usize = 4;
const NORM_EPSILON: f32 = 1e-5;

/// The channels of the result, and the pixels along the side of one of its cells.
pub(super) const WIDTH: usize = 512 * EXPANSION;
pub(super) const STRIDE: usize = 32;

pub(super) struct ResNet {
    stem: FrozenConvolution,
    blocks: Vec<Bottleneck>,
}

struct Bottleneck {
    layers: [FrozenConvolution; 3],
    /// Where the block changes the shape.
    shortcut: Option<FrozenConvolution>,
}

impl ResNet {
    /// `None` if a tensor is amiss, which `scope` records.
    pub fn new(scope: &Scope) -> Option<Self> {
        let stem = convolution(scope, ["conv1", "bn1"], [3, 64], SlidingWindow { side: 7, stride: 2 })?;
        let (mut blocks, mut inputs) = (Vec::new(), 64);
        for (stage, (count, inner)) in STAGES.into_iter().enumerate() {
            for block in 0..count {
                let stride = if block == 0 && stage > 0 { 2 } else { 1 };
                blocks.push(Bottleneck::new(&scope.at(format!("layer{}.{block}", stage + 1)), inputs, inner, stride)?);
                inputs = inner * EXPANSION;
            }
        }
        Some(Self { stem, blocks })
    }

    pub fn load(&self) {
        let layers = self.blocks.iter().flat_map(|block| block.layers.iter().chain(&block.shortcut));
        Vec::from_iter(layers.chain([&self.stem])).into_par_iter().with_max_len(1).for_each(FrozenConvolution::load);
    }

    /// From `[height, width, 3]` to `[cells, channels]`, with their layout.
    pub fn forward(&self, pixels: Tensor<3>) -> (Tensor<2>, Grid) {
        let grid = Grid::of(&pixels);
        let x = self.stem.rectified(&Map::Floats(pixels.flatten(0, 1).into(), grid), None);
        let x = x.max_pool(SlidingWindow { side: 3, stride: 2 });
        self.blocks.iter().fold(x, |x, block| block.forward(&x)).floats()
    }
}

impl Bottleneck {
    fn new(scope: &Scope, inputs: usize, inner: usize, stride: usize) -> Option<Self> {
        let outputs = inner * EXPANSION;
        let layer = |names, channels, side, stride| convolution(scope, names, channels, SlidingWindow { side, stride });
        Some(Self {
            layers: [
                layer(["conv1", "bn1"], [inputs, inner], 1, 1)?,
                layer(["conv2", "bn2"], [inner, inner], 3, stride)?,
                layer(["conv3", "bn3"], [inner, outputs], 1, 1)?,
            ],
            shortcut: match inputs == outputs {
                true => None,
                false => Some(layer(["downsample.0", "downsample.1"], [inputs, outputs], 1, stride)?),
            },
        })
    }

    fn forward(&self, x: &Map) -> Map {
        let ([narrow, middle, widen], shortcut) = (&self.layers, self.shortcut.as_ref().map(|layer| layer.forward(x)));
        widen.rectified(&middle.rectified(&narrow.rectified(x, None), None), Some(shortcut.as_ref().unwrap_or(x)))
    }
}

fn convolution(
    scope: &Scope,
    [weight, norm]: [&str; 2],
    [inputs, outputs]: [usize; 2],
    window: SlidingWindow,
) -> Option<FrozenConvolution> {
    let [gain, bias, mean, variance] = ["weight", "bias", "running_mean", "running_var"]
        .map(|name| scope.at(norm).get(name, [outputs], Init::Constant(1.0)).unsqueeze::<2>());
    let (scale, shape) = (gain / (variance + NORM_EPSILON).sqrt(), [outputs, inputs, window.side, window.side]);
    let Matrix::Frozen(weight) = scope.at(weight).table("weight", shape, Init::Constant(0.0)) else { return None };
    Some(FrozenConvolution::new(window, weight, [scale.clone(), bias - mean * scale]))
}
