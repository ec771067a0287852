//! Layers that the backbones and the evidence modules share. Tensors are named and laid out as in PyTorch.

use burn::tensor::{Tensor, module};

use crate::kernels::{gelu, rms_normalise};
use crate::weights::{Init, Scope};

#[derive(Clone, Debug)]
pub(crate) struct Linear {
    /// `[outputs, inputs]`.
    weight: Tensor<2>,
    bias: Option<Tensor<1>>,
}

impl Linear {
    pub fn new(scope: &Scope, inputs: usize, outputs: usize) -> Self {
        Self::with_bias(scope, inputs, outputs, 0.0)
    }

    /// A layer whose bias starts at `bias`.
    pub fn with_bias(scope: &Scope, inputs: usize, outputs: usize, bias: f32) -> Self {
        Self {
            bias: Some(scope.get("bias", [outputs], Init::Constant(bias))),
            ..Self::unbiased(scope, inputs, outputs)
        }
    }

    pub fn unbiased(scope: &Scope, inputs: usize, outputs: usize) -> Self {
        Self { weight: scope.get("weight", [outputs, inputs], Init::fan_in(inputs)), bias: None }
    }

    /// `[outputs, inputs]`.
    pub fn shape(&self) -> [usize; 2] {
        self.weight.dims()
    }

    /// `[.., inputs]` to `[.., outputs]`.
    pub fn forward<const D: usize>(&self, x: Tensor<D>) -> Tensor<D> {
        let ([outputs, inputs], mut shape) = (self.shape(), x.dims());
        shape[D - 1] = outputs;
        let product = x.reshape([-1, inputs as i32]).matmul(self.weight.clone().transpose());
        match &self.bias {
            Some(bias) => product + bias.clone().unsqueeze(),
            None => product,
        }
        .reshape(shape)
    }
}

/// Two linear layers with GELU between them.
#[derive(Clone, Debug)]
pub(crate) struct Mlp {
    pub fc1: Linear,
    pub fc2: Linear,
}

impl Mlp {
    pub fn new(scope: &Scope, inputs: usize, hidden: usize, outputs: usize) -> Self {
        Self { fc1: Linear::new(&scope.at("fc1"), inputs, hidden), fc2: Linear::new(&scope.at("fc2"), hidden, outputs) }
    }

    pub fn forward<const D: usize>(&self, x: Tensor<D>) -> Tensor<D> {
        self.fc2.forward(gelu(self.fc1.forward(x)))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct LayerNorm {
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
        module::layer_norm(x, self.weight.clone(), Some(self.bias.clone()), self.epsilon)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct RmsNorm {
    weight: Tensor<1>,
    epsilon: f32,
}

impl RmsNorm {
    pub fn new(scope: &Scope, width: usize, epsilon: f32) -> Self {
        Self { weight: scope.get("weight", [width], Init::Constant(1.0)), epsilon }
    }

    /// The norm whose stored weight is its factor less one.
    pub fn about_one(self) -> Self {
        Self { weight: self.weight + 1.0, ..self }
    }

    /// Normalises each row, or each head of it where the norm is narrower.
    pub fn forward(&self, x: Tensor<2>) -> Tensor<2> {
        let (shape, [width]) = (x.dims(), self.weight.dims());
        (rms_normalise(x.reshape([-1, width as i32]), self.epsilon) * self.weight.clone().unsqueeze()).reshape(shape)
    }
}

/// Scales each vector along the last dimension to length one.
pub(crate) fn unit_length<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    let (shape, width) = (x.dims(), x.dims()[D - 1]);
    (rms_normalise(x.reshape([-1, width as i32]), 1e-12) / (width as f32).sqrt()).reshape(shape)
}
