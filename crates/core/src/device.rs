//! The values of `--device` and `--dtype`.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// Where to compute. As text it is `cpu`, `wgpu` or `wgpu:N`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The processor.
    #[default]
    Cpu,
    /// A GPU, counted from zero with discrete ones first. It needs the crate's `vulkan` or `wgpu` feature.
    Wgpu(usize),
}

/// The type in which the backbone's and the detector's frozen matrices are multiplied. All else is always f32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dtype {
    /// The fastest 16-bit type that the device has, or else f32.
    #[default]
    Auto,
    /// 32-bit floats, which reproduce transformers.
    F32,
    /// Brain floats. The CPU takes [`Dtype::I16`] in their place, which is faster and closer to f32. GPUs refuse them.
    Bf16,
    /// Half-precision floats. The CPU takes [`Dtype::I16`] in their place.
    F16,
    /// 16-bit integers, with a factor for each row. On the CPU only.
    I16,
    /// As [`Dtype::I16`], with the language model's weights in 8 bits: faster decoding in less memory, and less exact.
    I8,
}

const DTYPES: [(Dtype, &str); 6] = [
    (Dtype::Auto, "auto"),
    (Dtype::F32, "f32"),
    (Dtype::Bf16, "bf16"),
    (Dtype::F16, "f16"),
    (Dtype::I16, "i16"),
    (Dtype::I8, "i8"),
];

impl Dtype {
    /// The type of the matrices that decoding does not read, which gain nothing from 8 bits.
    #[doc(hidden)]
    pub fn of_vision(self) -> Self {
        if self == Self::I8 { Self::I16 } else { self }
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match (text, text.strip_prefix("wgpu:").map(str::parse)) {
            ("cpu", _) => Ok(Self::Cpu),
            ("wgpu", _) => Ok(Self::Wgpu(0)),
            (_, Some(Ok(index))) => Ok(Self::Wgpu(index)),
            _ => Err(Error::Config(format!("{text} is no device; use cpu, wgpu or wgpu:N"))),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => formatter.write_str("cpu"),
            Self::Wgpu(index) => write!(formatter, "wgpu:{index}"),
        }
    }
}

impl FromStr for Dtype {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let names = DTYPES.map(|(_, name)| name).join(", ");
        let found = DTYPES.into_iter().find_map(|(dtype, name)| (name == text).then_some(dtype));
        found.ok_or_else(|| Error::Config(format!("{text} is no dtype; use one of {names}")))
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(DTYPES.iter().find(|(dtype, _)| dtype == self).expect("every type has a name").1)
    }
}
