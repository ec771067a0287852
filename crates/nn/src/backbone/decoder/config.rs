//! The `text_config` of a checkpoint.

use serde::Deserialize;

use crate::backbone::Position;
use crate::kernels::Rotary;

/// What a family's language model does that its config does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::backbone) enum Dialect {
    Llama,
    /// Normalises each head of the queries and keys.
    Qwen3,
    /// Also gates the result of attention, and stores its norms' weights less one.
    Qwen3_5,
}

#[derive(Clone, Debug, Deserialize)]
pub(in crate::backbone) struct DecoderConfig {
    pub hidden_size: usize,
    pub max_position_embeddings: usize,
    pub vocab_size: usize,
    pub(super) intermediate_size: usize,
    pub(super) num_hidden_layers: usize,
    pub(super) num_attention_heads: usize,
    pub(super) num_key_value_heads: usize,
    pub(super) head_dim: usize,
    pub(super) rms_norm_eps: f32,
    hidden_act: String,
    /// Absent where every layer is full attention.
    layer_types: Option<Vec<LayerType>>,
    #[serde(flatten)]
    delta: Option<DeltaConfig>,
    /// Where transformers 5 keeps all rotary settings.
    rope_parameters: Option<Rope>,
    /// Where earlier releases keep some of them, with the rest beside it.
    rope_scaling: Option<Rope>,
    #[serde(flatten)]
    rope_beside: Rope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum LayerType {
    FullAttention,
    LinearAttention,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct DeltaConfig {
    #[serde(rename = "linear_num_key_heads")]
    pub key_heads: usize,
    #[serde(rename = "linear_num_value_heads")]
    pub value_heads: usize,
    #[serde(rename = "linear_key_head_dim")]
    pub key_width: usize,
    #[serde(rename = "linear_value_head_dim")]
    pub value_width: usize,
    #[serde(rename = "linear_conv_kernel_dim")]
    pub taps: usize,
}

#[derive(Clone, Debug, Deserialize)]
struct Rope {
    rope_type: Option<String>,
    /// The earlier name of `rope_type`.
    r#type: Option<String>,
    rope_theta: Option<f32>,
    partial_rotary_factor: Option<f32>,
    /// How many frequencies follow time, height and width.
    mrope_section: Option<[usize; 3]>,
}

impl DecoderConfig {
    /// Refuses what the tensors' shapes would not show to be wrong.
    pub fn check(&self, dialect: Dialect) -> Result<(), String> {
        let require = |holds: bool, rule: &str| if holds { Ok(()) } else { Err(format!("text_config: {rule}")) };
        let shares = |heads: usize, among: usize| heads > 0 && heads.is_multiple_of(among);
        let rope_type = self.rope(|rope| rope.rope_type.as_deref().or(rope.r#type.as_deref())).unwrap_or("default");
        require(self.hidden_act == "silu", &format!("hidden_act {} is not supported", self.hidden_act))?;
        require(rope_type == "default", &format!("rope_type {rope_type} is not supported"))?;
        require((2..=self.head_dim).contains(&self.rotated_width()), "partial_rotary_factor is out of range")?;
        let heads_fit = shares(self.num_attention_heads, self.num_key_value_heads);
        require(heads_fit, "num_key_value_heads must divide num_attention_heads")?;
        if dialect != Dialect::Llama {
            let is_given = self.rope(|rope| rope.rope_theta).and(self.rope(|rope| rope.mrope_section)).is_some();
            require(is_given, "rope_theta and mrope_section must be given")?;
        }
        if dialect == Dialect::Qwen3_5 {
            let is_given = self.rope(|rope| rope.partial_rotary_factor).is_some() && self.layer_types.is_some();
            require(is_given, "partial_rotary_factor and layer_types must be given")?;
        }
        let Some(types) = &self.layer_types else { return Ok(()) };
        require(types.len() == self.num_hidden_layers, "layer_types must have num_hidden_layers entries")?;
        require(
            !types.contains(&LayerType::LinearAttention)
                || self.delta.is_some_and(|delta| shares(delta.value_heads, delta.key_heads) && delta.taps > 1),
            "linear_attention needs the five linear_* sizes, with key heads that divide the value heads",
        )
    }

    /// The sizes of layer number `layer`, if it is a gated delta rule.
    pub(super) fn delta_at(&self, layer: usize) -> Option<DeltaConfig> {
        self.delta.filter(|_| self.layer_types.as_ref().is_some_and(|types| types[layer] == LayerType::LinearAttention))
    }

    /// Successive frequencies follow time, height and width in turn, until the latter two have had their sections.
    pub(super) fn rotary(&self, positions: &[Position]) -> Rotary {
        let (width, theta) = (self.rotated_width(), self.rope(|rope| rope.rope_theta).unwrap_or(10_000.0));
        let sections = self.rope(|rope| rope.mrope_section).unwrap_or_default();
        let frequency = |pair: usize| {
            let axis = if pair < 3 * sections[pair % 3] { pair % 3 } else { 0 };
            (axis, theta.powf(2.0 * pair as f32 / width as f32).recip())
        };
        let frequencies: Vec<_> = (0..width / 2).map(frequency).collect();
        let angles = positions.iter().flat_map(|at| frequencies.iter().map(|&(axis, rate)| at[axis] as f32 * rate));
        Rotary::new(&angles.collect::<Vec<_>>(), width / 2, self.head_dim)
    }

    fn rotated_width(&self) -> usize {
        (self.head_dim as f32 * self.rope(|rope| rope.partial_rotary_factor).unwrap_or(1.0)) as usize
    }

    /// A rotary setting, from whichever place has it.
    fn rope<'a, T>(&'a self, setting: impl Fn(&'a Rope) -> Option<T>) -> Option<T> {
        self.rope_parameters.iter().chain(&self.rope_scaling).chain([&self.rope_beside]).find_map(setting)
    }
}
