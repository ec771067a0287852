//! A frozen convolution and the batch norm after it. In integers the two are one kernel, and otherwise the windows are
//! unfolded and multiplied by the matrix.

use std::sync::OnceLock;

use burn::tensor::Tensor;
use worldflow_cpu::{Convolution, FeatureMap};

use super::Frozen;
use crate::kernels::host::Host;
use crate::kernels::window::scale_and_rectify;
use crate::kernels::{Grid, SlidingWindow};
use crate::tensors::values;

/// What passes between the convolutions of one network, which all have one dtype.
pub enum Map {
    /// `[cells, channels]`.
    Floats(Box<Tensor<2>>, Grid),
    Integers(FeatureMap),
}

pub struct FrozenConvolution {
    window: SlidingWindow,
    /// `[outputs, inputs * taps]`.
    weight: Frozen,
    /// The norm's scale and shift, `[1, outputs]` each.
    affine: [Tensor<2>; 2],
    fused: OnceLock<Convolution>,
}

impl Map {
    pub fn floats(&self) -> (Tensor<2>, Grid) {
        match self {
            Self::Floats(x, grid) => (Tensor::clone(x), *grid),
            Self::Integers(map @ FeatureMap { shape: [rows, columns, channels], .. }) => {
                (Host::new(map.values(), [rows * columns, *channels]).tensor(), Grid { rows: *rows, columns: *columns })
            }
        }
    }

    /// No value may be negative.
    pub fn max_pool(&self, window: SlidingWindow) -> Self {
        match self {
            Self::Floats(x, grid) => Self::Floats(window.max(Tensor::clone(x), *grid).into(), window.over(*grid)),
            Self::Integers(map) => Self::Integers(map.max_pool(window.side, window.stride)),
        }
    }
}

impl FrozenConvolution {
    pub fn new(window: SlidingWindow, weight: Frozen, affine: [Tensor<2>; 2]) -> Self {
        Self { window, weight, affine, fused: OnceLock::new() }
    }

    pub fn load(&self) {
        if self.weight.is_rounded() { _ = self.fused() } else { self.weight.load() }
    }

    /// The normalised result, with no ReLU.
    pub fn forward(&self, x: &Map) -> Map {
        if self.weight.is_rounded() {
            return self.in_integers(x, None, false);
        }
        let ((product, grid), [scale, shift]) = (self.product(x), self.affine.clone());
        Map::Floats((product * scale + shift).into(), grid)
    }

    /// The ReLU of that plus any `residual`.
    pub fn rectified(&self, x: &Map, residual: Option<&Map>) -> Map {
        if self.weight.is_rounded() {
            return self.in_integers(x, residual, true);
        }
        let ((product, grid), residual) = (self.product(x), residual.map(|map| map.floats().0));
        Map::Floats(scale_and_rectify(product, self.affine.each_ref(), residual).into(), grid)
    }

    fn product(&self, x: &Map) -> (Tensor<2>, Grid) {
        let (x, grid) = x.floats();
        (self.weight.forward(self.window.unfold(x, grid), None), self.window.over(grid))
    }

    fn in_integers(&self, x: &Map, residual: Option<&Map>, rectifies: bool) -> Map {
        let residual = residual.map(|map| match map {
            Map::Integers(map) => map,
            Map::Floats(..) => unreachable!("a residual comes from a convolution of the same dtype"),
        });
        Map::Integers(match x {
            Map::Integers(x) => self.fused().forward(x, residual, rectifies),
            Map::Floats(x, grid) => {
                let x = FeatureMap::new(values(x), [grid.rows, grid.columns, x.dims()[1]]);
                self.fused().forward(&x, residual, rectifies)
            }
        })
    }

    fn fused(&self) -> &Convolution {
        self.fused.get_or_init(|| {
            let (stored, [scale, shift]) = (&self.weight.0.stored, self.affine.each_ref().map(values));
            let mut weights = stored.values(0..stored.elements());
            stored.release(0..stored.elements());
            for (filter, scale) in weights.chunks_exact_mut(stored.shape[1]).zip(scale) {
                filter.iter_mut().for_each(|weight| *weight *= scale);
            }
            Convolution::new(&weights, shift, self.window.side, self.window.stride)
        })
    }
}
