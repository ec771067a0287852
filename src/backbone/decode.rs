//! Greedy decoding from a prefix that is computed once.

use serde::Serialize;

use super::{Adapter, Backbone, Past, Prefix, Span, TokenId, Tokens};
use crate::error::{Error, Result};
use crate::tensors::argmax;

/// A language model that has read a [`Prefix`].
pub(crate) struct Prefilled<'a> {
    backbone: &'a dyn Backbone,
    adapter: &'a Adapter,
    past: Past,
    next_position: usize,
}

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

impl<'a> Prefilled<'a> {
    pub fn new(backbone: &'a dyn Backbone, adapter: &'a Adapter, prefix: &Prefix) -> Result<Self> {
        check_length(backbone, prefix.length())?;
        let (_, past) = backbone.decoder().forward(&prefix.followed_by(backbone, &[]), &Past::default(), adapter);
        Ok(Self { backbone, adapter, past, next_position: prefix.next_position() })
    }

    /// Reads `question` and then takes the likeliest token, until a stop token or `limit` tokens.
    pub fn reply(&self, question: Vec<TokenId>, limit: usize) -> Result<Generation> {
        let Self { backbone, adapter, .. } = *self;
        let mut reply =
            Generation { prompt_tokens: self.past.length + question.len(), token_ids: vec![], logprobs: vec![] };
        check_length(backbone, reply.prompt_tokens)?;
        let (mut past, mut position, mut unread) = (self.past.clone(), self.next_position, question);
        while reply.token_ids.len() < limit {
            let positions = backbone.positions(position, &[Span::Text(unread.len())]);
            let tokens = Tokens {
                embeddings: backbone.decoder().embed(&unread),
                additions: vec![],
                positions,
                branches: vec![],
            };
            let (hidden, longer_past) = backbone.decoder().forward(&tokens, &past, adapter);
            let logprobs = backbone.next_token_logprobs(hidden.narrow(0, unread.len() - 1, 1));
            let token = argmax(&logprobs);
            reply.token_ids.push(token as TokenId);
            reply.logprobs.push(logprobs[token]);
            if backbone.chat().stops_at(token as TokenId) {
                break;
            }
            (past, position, unread) = (longer_past, position + unread.len(), vec![token as TokenId]);
        }
        Ok(reply)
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
