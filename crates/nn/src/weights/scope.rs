//! Hands a network its tensors by name, and records which it took, as candle's `VarBuilder` with strict loading.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Display;

use burn::tensor::{Device, Tensor};
use rand::RngExt;
use worldflow_core::{Dtype, Seed};

use super::{Archive, Weight, Weights};
use crate::kernels::{Frozen, linear};
use crate::tensors::{floats, rows};

/// How a tensor starts when it is not loaded.
#[derive(Clone, Copy, Debug)]
pub enum Init {
    Constant(f32),
    /// Uniform about zero, with this standard deviation.
    Spread(f32),
}

impl Init {
    /// PyTorch's default for a matrix with this many inputs.
    pub fn fan_in(inputs: usize) -> Self {
        Self::Spread((3.0 * inputs as f32).sqrt().recip())
    }

    fn draw(self, count: usize, seed: Seed) -> Vec<f32> {
        let mut rng = seed.rng();
        match self {
            Self::Constant(value) => vec![value; count],
            Self::Spread(deviation) => {
                (0..count).map(|_| rng.random_range(-1.0..1.0) * deviation * 3_f32.sqrt()).collect()
            }
        }
    }
}

/// `[outputs, inputs]`.
#[derive(Clone, Debug)]
pub enum Matrix {
    Trainable(Box<Tensor<2>>),
    Frozen(Frozen),
}

impl Matrix {
    pub fn shape(&self) -> [usize; 2] {
        match self {
            Self::Trainable(matrix) => matrix.dims(),
            Self::Frozen(matrix) => matrix.shape(),
        }
    }

    /// Whether it is multiplied in integers.
    pub fn is_rounded(&self) -> bool {
        matches!(self, Self::Frozen(matrix) if matrix.is_rounded())
    }

    /// `xWᵀ + bias`, where the bias is one row.
    pub fn forward(&self, x: Tensor<2>, bias: Option<&Tensor<2>>) -> Tensor<2> {
        match self {
            Self::Trainable(matrix) => linear(x, Tensor::clone(matrix), 1.0, bias.cloned()),
            Self::Frozen(matrix) => matrix.forward(x, bias),
        }
    }

    pub fn rows(&self, chosen: &[usize]) -> Tensor<2> {
        match self {
            Self::Trainable(matrix) => rows(Tensor::clone(matrix), chosen.iter().copied()),
            Self::Frozen(matrix) => matrix.rows(chosen),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum TensorSource<'a> {
    Random(Seed),
    Weights(&'a Weights),
    Archive(&'a Archive, Dtype),
}

/// A place in the tree of tensor names.
pub struct Scope<'a> {
    path: String,
    source: TensorSource<'a>,
    /// Whether decoding reads the matrices here, so that they may take 8 bits.
    decodes: bool,
    /// Whether the matrices here are seldom used, and so are never loaded ahead.
    is_deferred: bool,
    device: &'a Device,
    load_record: &'a RefCell<LoadRecord>,
}

/// What a network took.
#[derive(Default)]
pub(super) struct LoadRecord {
    names: BTreeSet<String>,
    /// Those that it asked for, whether or not they were there.
    pub elements: usize,
    pub drawn: Weights,
    pub matrices: Vec<Frozen>,
    /// The first tensor that could not be had. The network then holds stand-ins and must not be used.
    fault: Option<String>,
}

impl LoadRecord {
    pub fn check<'a>(&self, mut offered: impl Iterator<Item = &'a String>) -> Result<(), String> {
        let unused = offered.find(|name| !self.names.contains(*name));
        let unused = unused.map(|name| format!("tensor {name} belongs to no part of the model"));
        self.fault.clone().or(unused).map_or(Ok(()), Err)
    }
}

pub(super) fn record<T>(source: TensorSource, device: &Device, network: impl FnOnce(&Scope) -> T) -> (T, LoadRecord) {
    let (path, load_record) = (String::new(), &RefCell::default());
    let built = network(&Scope { path, source, decodes: false, is_deferred: false, device, load_record });
    (built, load_record.take())
}

impl Scope<'_> {
    pub fn at(&self, name: impl Display) -> Self {
        let path = if self.path.is_empty() { name.to_string() } else { format!("{}.{name}", self.path) };
        Self { path, ..*self }
    }

    /// The same place, as part of the language model.
    pub fn decoding(&self) -> Self {
        Self { path: self.path.clone(), decodes: true, ..*self }
    }

    /// The same place, with matrices that wait for their first use.
    pub fn deferred(&self) -> Self {
        Self { path: self.path.clone(), is_deferred: true, ..*self }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// Whether the weights that are being built from have any tensor here.
    pub fn is_given(&self) -> bool {
        let (TensorSource::Weights(weights), start) = (self.source, format!("{}.", self.path)) else { return false };
        weights.0.range(start.clone()..).next().is_some_and(|(name, _)| name.starts_with(&start))
    }

    pub fn get<const D: usize>(&self, name: &str, shape: [usize; D], init: Init) -> Tensor<D> {
        let name = self.at(name).path;
        let weight = match self.source {
            TensorSource::Random(seed) => {
                let drawn = floats(init.draw(shape.iter().product(), seed.child(&name)), shape, self.device);
                self.load_record.borrow_mut().drawn.0.insert(name, Weight::new(drawn.clone()));
                return drawn;
            }
            TensorSource::Weights(weights) => {
                self.take(weights.0.get(&name), |found| &found.shape, name, &shape).cloned()
            }
            TensorSource::Archive(archive, _) => {
                self.take(archive.0.get(&name), |found| &found.shape, name, &shape).map(|all| all.weight(self.device))
            }
        };
        weight.map_or_else(|| Tensor::zeros([1; D], self.device), |weight| weight.values.reshape(shape))
    }

    /// A matrix to multiply by. A tensor of more dimensions, such as a convolution's, has a row for each output.
    pub fn matrix<const D: usize>(&self, name: &str, shape: [usize; D], init: Init) -> Matrix {
        let matrix = self.table(name, shape, init);
        if let Matrix::Frozen(frozen) = &matrix
            && !self.is_deferred
        {
            self.load_record.borrow_mut().matrices.push(frozen.clone());
        }
        matrix
    }

    /// A matrix whose rows are only looked up, so that a frozen one is never loaded.
    pub fn table<const D: usize>(&self, name: &str, shape: [usize; D], init: Init) -> Matrix {
        let TensorSource::Archive(archive, dtype) = self.source else {
            return Matrix::Trainable(self.get(name, shape, init).flatten(1, D - 1).into());
        };
        let (name, dtype) = (self.at(name).path, if self.decodes { dtype } else { dtype.of_vision() });
        match self.take(archive.0.get(&name), |found| &found.shape, name, &shape) {
            Some(stored) => Matrix::Frozen(Frozen::new(stored.flattened(), self.device, dtype)),
            None => Matrix::Trainable(Tensor::zeros([1, 1], self.device).into()),
        }
    }

    /// Records that `name` was asked for, with a fault unless what was `found` has the `needed` shape.
    fn take<'a, T>(
        &self,
        found: Option<&'a T>,
        shape: fn(&T) -> &[usize],
        name: String,
        needed: &[usize],
    ) -> Option<&'a T> {
        let mut load_record = self.load_record.borrow_mut();
        load_record.elements += needed.iter().product::<usize>();
        let fault = match found.map(shape) {
            Some(shape) if shape == needed => {
                load_record.names.insert(name);
                return found;
            }
            Some(shape) => format!("tensor {name} has shape {shape:?}, where {needed:?} is needed"),
            None => format!("tensor {name} is missing"),
        };
        load_record.fault.get_or_insert(fault);
        None
    }
}
