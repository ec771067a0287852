//! Layers that the backbones, the detector and the model share. Tensors are named and laid out as in PyTorch.

use burn::tensor::Tensor;

use crate::kernels::{Gain, gelu, layer_norm};
use crate::weights::{Init, Matrix, Scope};

#[derive(Clone, Debug)]
pub struct Linear {
    weight: Matrix,
    /// `[1, outputs]`.
    bias: Option<Tensor<2>>,
}

impl Linear {
    pub fn new(scope: &Scope, inputs: usize, outputs: usize) -> Self {
        Self {
            bias: Some(scope.get("bias", [outputs], Init::Constant(0.0)).unsqueeze()),
            ..Self::unbiased(scope, inputs, outputs)
        }
    }

    /// A layer that starts by giving zeros.
    pub fn zeroed(scope: &Scope, inputs: usize, outputs: usize) -> Self {
        let bias = Some(scope.get("bias", [outputs], Init::Constant(0.0)).unsqueeze());
        Self { weight: scope.matrix("weight", [outputs, inputs], Init::Constant(0.0)), bias }
    }

    pub fn unbiased(scope: &Scope, inputs: usize, outputs: usize) -> Self {
        Self { weight: scope.matrix("weight", [outputs, inputs], Init::fan_in(inputs)), bias: None }
    }

    /// A convolution whose windows of `side` do not overlap. Its input has a row for each: channel, row, column.
    pub fn of_patches(scope: &Scope, [inputs, outputs]: [usize; 2], side: usize, init: Init, has_bias: bool) -> Self {
        let bias = has_bias.then(|| scope.get("bias", [outputs], Init::Constant(0.0)).unsqueeze());
        Self { weight: scope.matrix("weight", [outputs, inputs, side, side], init), bias }
    }

    /// Whether it is multiplied in integers.
    pub fn is_rounded(&self) -> bool {
        self.weight.is_rounded()
    }

    /// `[outputs, inputs]`.
    pub fn shape(&self) -> [usize; 2] {
        self.weight.shape()
    }

    /// `[.., inputs]` to `[.., outputs]`.
    pub fn forward<const D: usize>(&self, x: Tensor<D>) -> Tensor<D> {
        let ([outputs, inputs], mut shape) = (self.shape(), x.dims());
        shape[D - 1] = outputs;
        self.weight.forward(x.reshape([-1, inputs as i32]), self.bias.as_ref()).reshape(shape)
    }
}

/// Two linear layers with a form of GELU between them.
#[derive(Clone, Debug)]
pub struct Mlp {
    pub fc1: Linear,
    pub fc2: Linear,
    pub activation: fn(Tensor<2>) -> Tensor<2>,
}

impl Mlp {
    pub fn new(scope: &Scope, inputs: usize, hidden: usize, outputs: usize) -> Self {
        Self {
            fc1: Linear::new(&scope.at("fc1"), inputs, hidden),
            fc2: Linear::new(&scope.at("fc2"), hidden, outputs),
            activation: gelu,
        }
    }

    pub fn forward<const D: usize>(&self, x: Tensor<D>) -> Tensor<D> {
        let ([outputs, _], [_, inputs], mut shape) = (self.fc2.shape(), self.fc1.shape(), x.dims());
        shape[D - 1] = outputs;
        self.fc2.forward((self.activation)(self.fc1.forward(x.reshape([-1, inputs as i32])))).reshape(shape)
    }
}

#[derive(Clone, Debug)]
pub struct LayerNorm {
    weight: Tensor<1>,
    bias: Tensor<1>,
    epsilon: f64,
}

impl LayerNorm {
    pub fn new(scope: &Scope, width: usize, epsilon: f64) -> Self {
        Self {
            weight: scope.get("weight", [width], Init::Constant(1.0)),
            bias: scope.get("bias", [width], Init::Constant(0.0)),
            epsilon,
        }
    }

    pub fn forward<const D: usize>(&self, x: Tensor<D>) -> Tensor<D> {
        layer_norm(x, self.weight.clone(), self.bias.clone(), self.epsilon)
    }
}

/// A frozen norm.
#[derive(Clone, Debug)]
pub struct RmsNorm {
    gain: Gain,
    width: usize,
    epsilon: f32,
}

impl RmsNorm {
    /// Its factors are the stored weight plus `offset`.
    pub fn new(scope: &Scope, width: usize, epsilon: f32, offset: f32) -> Self {
        let weight = scope.get("weight", [width], Init::Constant(1.0)) + offset;
        Self { gain: Gain::Each(Box::new(weight.unsqueeze())), width, epsilon }
    }

    /// Normalises each row, or each head of it where the norm is narrower.
    pub fn forward(&self, x: Tensor<2>) -> Tensor<2> {
        let shape = x.dims();
        self.gain.normalise(x.reshape([-1, self.width as i32]), self.epsilon).reshape(shape)
    }
}
