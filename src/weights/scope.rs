//! Hands a network its tensors by name, and keeps account of what it took.

use std::cell::RefCell;
use std::fmt::Display;

use burn::tensor::{Device, Tensor};
use rand::RngExt;

use super::{Weight, Weights};
use crate::random::Seed;
use crate::tensors::floats;

/// How a tensor starts when it is not loaded.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Init {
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

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Random(Seed),
    Stored(&'a Weights),
}

/// A place in the tree of tensor names.
pub(crate) struct Scope<'a> {
    path: String,
    source: Source<'a>,
    device: &'a Device,
    taken: &'a RefCell<Weights>,
    fault: &'a RefCell<Option<String>>,
}

pub(super) struct Built<T> {
    pub network: T,
    pub taken: Weights,
    /// The first tensor that could not be had. The network then holds stand-ins and must not be used.
    pub fault: Option<String>,
}

pub(super) fn record<T>(source: Source, device: &Device, network: impl FnOnce(&Scope) -> T) -> Built<T> {
    let (taken, fault) = (RefCell::default(), RefCell::default());
    let network = network(&Scope { path: String::new(), source, device, taken: &taken, fault: &fault });
    Built { network, taken: taken.into_inner(), fault: fault.into_inner() }
}

impl Scope<'_> {
    pub fn at(&self, name: impl Display) -> Self {
        let path = if self.path.is_empty() { name.to_string() } else { format!("{}.{name}", self.path) };
        Self { path, ..*self }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn get<const D: usize>(&self, name: &str, shape: [usize; D], init: Init) -> Tensor<D> {
        let name = self.at(name).path;
        let weight = match self.source {
            Source::Random(seed) => {
                Weight::new(floats(init.draw(shape.iter().product(), seed.child(&name)), shape, self.device))
            }
            Source::Stored(weights) => match weights.0.get(&name) {
                Some(weight) if weight.shape == shape => weight.clone(),
                found => {
                    self.fault.borrow_mut().get_or_insert(match found {
                        Some(found) => format!("tensor {name} has shape {:?}, where {shape:?} is needed", found.shape),
                        None => format!("tensor {name} is missing"),
                    });
                    return Tensor::zeros([1; D], self.device);
                }
            },
        };
        self.taken.borrow_mut().0.insert(name, weight.clone());
        weight.values.reshape(shape)
    }
}
