//! Part of `worldflow`, which is the crate to use: kernels, weights, the hub, backbones and detectors, on Burn.

pub mod backbone;
pub mod detector;
pub mod hub;
#[allow(unsafe_code)]
pub mod kernels;
pub mod tensors;
pub mod weights;
