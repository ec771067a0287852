//! ResNet-50 (arXiv 1512.03385) without its classifier, with the tensor names of timm.

use burn::tensor::Tensor;

use crate::backbone::layers::Linear;
use crate::kernels::{Grid, SlidingWindow, scale_and_rectify};
use crate::weights::{Archive, Init, Scope};

/// The blocks of each stage, and the channels inside them.
const STAGES: [(usize, usize); 4] = [(3, 64), (4, 128), (6, 256), (3, 512)];
const EXPANSION: usize = 4;
const NORM_EPSILON: f32 = 1e-5;

/// The channels of the result, and the pixels along the side of one of its cells.
pub(super) const WIDTH: usize = 512 * EXPANSION;
pub(super) const STRIDE: usize = 32;

/// `[cells, channels]`, with their layout.
type Map = (Tensor<2>, Grid);

pub(super) struct ResNet {
    stem: Convolution,
    blocks: Vec<Bottleneck>,
}

struct Bottleneck {
    layers: [Convolution; 3],
    /// Where the block changes the shape.
    shortcut: Option<Convolution>,
}

/// A convolution and the frozen batch norm after it.
struct Convolution {
    window: SlidingWindow,
    weight: Linear,
    /// `[1, outputs]` each.
    scale: Tensor<2>,
    shift: Tensor<2>,
}

/// Gives each convolution's weights the shape of the matrix by which its windows are multiplied.
pub(super) fn flatten_convolutions(archive: &mut Archive) {
    for stored in archive.0.values_mut().filter(|stored| stored.shape.len() == 4) {
        stored.shape = vec![stored.shape[0], stored.shape[1..].iter().product()];
    }
}

impl ResNet {
    pub fn new(scope: &Scope) -> Self {
        let stem = Convolution::new(scope, ["conv1", "bn1"], [3, 64], SlidingWindow { side: 7, stride: 2 });
        let (mut blocks, mut inputs) = (Vec::new(), 64);
        for (stage, (count, inner)) in STAGES.into_iter().enumerate() {
            for block in 0..count {
                let stride = if block == 0 && stage > 0 { 2 } else { 1 };
                blocks.push(Bottleneck::new(&scope.at(format!("layer{}.{block}", stage + 1)), inputs, inner, stride));
                inputs = inner * EXPANSION;
            }
        }
        Self { stem, blocks }
    }

    /// From `[height, width, 3]`.
    pub fn forward(&self, pixels: Tensor<3>) -> Map {
        let grid = Grid::of(&pixels);
        let (x, grid) = self.stem.rectified((pixels.flatten(0, 1), grid), None);
        let pool = SlidingWindow { side: 3, stride: 2 };
        self.blocks.iter().fold((pool.max(x, grid), pool.over(grid)), |map, block| block.forward(map))
    }
}

impl Bottleneck {
    fn new(scope: &Scope, inputs: usize, inner: usize, stride: usize) -> Self {
        let outputs = inner * EXPANSION;
        let layer =
            |names, channels, side, stride| Convolution::new(scope, names, channels, SlidingWindow { side, stride });
        Self {
            layers: [
                layer(["conv1", "bn1"], [inputs, inner], 1, 1),
                layer(["conv2", "bn2"], [inner, inner], 3, stride),
                layer(["conv3", "bn3"], [inner, outputs], 1, 1),
            ],
            shortcut: (inputs != outputs)
                .then(|| layer(["downsample.0", "downsample.1"], [inputs, outputs], 1, stride)),
        }
    }

    fn forward(&self, map: Map) -> Map {
        let residual = match &self.shortcut {
            Some(layer) => layer.product(map.clone()).0 * layer.scale.clone() + layer.shift.clone(),
            None => map.0.clone(),
        };
        let [narrow, middle, widen] = &self.layers;
        widen.rectified(middle.rectified(narrow.rectified(map, None), None), Some(residual))
    }
}

impl Convolution {
    fn new(scope: &Scope, [weight, norm]: [&str; 2], [inputs, outputs]: [usize; 2], window: SlidingWindow) -> Self {
        let [gain, bias, mean, variance] = ["weight", "bias", "running_mean", "running_var"]
            .map(|name| scope.at(norm).get(name, [outputs], Init::Constant(1.0)).unsqueeze::<2>());
        let scale = gain / (variance + NORM_EPSILON).sqrt();
        let weight = Linear::unbiased(&scope.at(weight), inputs * window.side.pow(2), outputs);
        Self { window, weight, shift: bias - mean * scale.clone(), scale }
    }

    fn product(&self, (x, grid): Map) -> Map {
        (self.weight.forward(self.window.unfold(x, grid)), self.window.over(grid))
    }

    fn rectified(&self, map: Map, residual: Option<Tensor<2>>) -> Map {
        let (x, grid) = self.product(map);
        (scale_and_rectify(x, [&self.scale, &self.shift], residual), grid)
    }
}
