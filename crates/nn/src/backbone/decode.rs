//! Greedy decoding from a prefix that is computed once.

use burn::tensor::Tensor;
use serde::Serialize;
use worldflow_core::{Error, Result};

use super::{Adapter, Backbone, Past, Prefix, Span, TokenId, Tokens};
use crate::kernels::run_briskly_on;
use crate::tensors::{argmax, cat};

/// The key-value cache of a language model that has read a [`Prefix`]. Each method takes that same model.
#[derive(Clone)]
pub struct Prefilled {
    past: Past,
    next_position: usize,
}

type Adapted<'a> = (&'a dyn Backbone, &'a Adapter);

/// What a language model read and wrote.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Generation {
    /// The length of the prompt, with its image and subset tokens.
    pub prompt_tokens: usize,
    /// The generated tokens, with the stop token if one was reached.
    pub token_ids: Vec<u32>,
    /// The natural logarithm of each one's probability.
    pub logprobs: Vec<f32>,
}

impl Prefilled {
    pub fn new(backbone: &dyn Backbone, adapter: &Adapter, prefix: &Prefix) -> Result<Self> {
        check_length(backbone, prefix.length())?;
        let tokens = prefix.followed_by(backbone, &[]);
        let (_, past) = backbone.run(|| backbone.decoder().forward(&tokens, Past::default(), adapter));
        Ok(Self { past, next_position: prefix.next_position() })
    }

    /// Reads `question` and any query tokens, and then takes the likeliest token, until a stop token or `limit` tokens.
    pub fn reply(
        &self,
        (backbone, adapter): Adapted,
        question: &[TokenId],
        queries: Option<Tensor<2>>,
        limit: usize,
    ) -> Result<Generation> {
        check_length(backbone, self.past.length + question.len())?;
        let question = cat([backbone.decoder().embed(question)].into_iter().chain(queries).collect(), 0);
        let mut reply =
            Generation { prompt_tokens: self.past.length + question.dims()[0], token_ids: vec![], logprobs: vec![] };
        check_length(backbone, reply.prompt_tokens)?;
        let (mut reader, mut unread) = (self.clone(), question);
        while reply.token_ids.len() < limit {
            let logprobs = reader.read_embedded((backbone, adapter), unread);
            let token = argmax(&logprobs);
            if !logprobs[token].is_finite() {
                let advice = "try --dtype f32, and if that fails too, the weights are damaged";
                return Err(Error::Model(format!("the language model's output is not finite; {advice}")));
            }
            reply.token_ids.push(token as TokenId);
            reply.logprobs.push(logprobs[token]);
            if backbone.chat().stops_at(token as TokenId) {
                break;
            }
            unread = backbone.decoder().embed(&[token as TokenId]);
        }
        Ok(reply)
    }

    /// Reads on through `text`, and gives the log-probability of each token that might follow.
    pub fn read(&mut self, (backbone, adapter): Adapted, text: &[TokenId]) -> Vec<f32> {
        self.read_embedded((backbone, adapter), backbone.decoder().embed(text))
    }

    fn read_embedded(&mut self, (backbone, adapter): Adapted, embeddings: Tensor<2>) -> Vec<f32> {
        let length = embeddings.dims()[0];
        let positions = backbone.positions(self.next_position, &[Span::Text(length)]);
        let tokens = Tokens { embeddings, additions: vec![], positions, branches: vec![] };
        self.next_position += length;
        run_briskly_on(backbone.device(), || {
            let hidden;
            (hidden, self.past) = backbone.decoder().forward(&tokens, std::mem::take(&mut self.past), adapter);
            backbone.next_token_logprobs(hidden.narrow(0, length - 1, 1))
        })
    }
}

fn check_length(backbone: &dyn Backbone, tokens: usize) -> Result<()> {
    let most = backbone.dimensions().context_length;
    if tokens > most {
        let advice = "shorten the question or give fewer views";
        return Err(Error::Request(format!("the prompt has {tokens} tokens and the backbone reads {most}; {advice}")));
    }
    Ok(())
}
