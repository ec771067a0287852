//! The fields of a request that some servers refuse.

use serde_json::{Map, Value, json};

use super::Endpoint;

/// How vLLM, SGLang and llama.cpp are told whether a model is to think.
const TEMPLATE: &str = "chat_template_kwargs";
const TEMPERATURE: &str = "temperature";
const LIMIT: &str = "max_tokens";

#[derive(Clone)]
pub(super) struct OptionalFields(pub Map<String, Value>);

impl OptionalFields {
    pub fn new(endpoint: &Endpoint) -> Self {
        let fields = [(TEMPLATE, json!({"enable_thinking": endpoint.thinking})), (TEMPERATURE, json!(0))];
        let fields = fields.into_iter().chain(endpoint.max_new_tokens.map(|tokens| (LIMIT, json!(tokens))));
        Self(fields.map(|(name, value)| (name.to_owned(), value)).collect())
    }

    /// Without the field that a `refusal` is about. Servers word theirs in many ways, and one that names no field may
    /// still mean the only one that is not OpenAI's.
    pub fn after(mut self, refusal: &str) -> Option<Self> {
        let named = [TEMPLATE, TEMPERATURE, LIMIT].into_iter().filter(|name| refusal.contains(name));
        let (name, value) = named.chain([TEMPLATE]).find_map(|name| self.0.remove_entry(name))?;
        if name == LIMIT {
            self.0.insert("max_completion_tokens".into(), value);
        }
        Some(self)
    }

    /// What it means for the replies that fields are gone.
    pub fn losses(&self) -> impl Iterator<Item = String> {
        let effects = [(TEMPLATE, "it decides whether the model thinks"), (TEMPERATURE, "its replies may vary")];
        let lost = effects.into_iter().filter(|(name, _)| !self.0.contains_key(*name));
        lost.map(|(name, effect)| format!("is asked without {name}, which it refuses, so {effect}"))
    }
}
