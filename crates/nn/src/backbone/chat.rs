//! A checkpoint's own tokenizer and chat template.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind};
use serde_json::{Value, json};
use tokenizers::Tokenizer;
use worldflow_core::{Error, Result};

use super::TokenId;

/// How a family of models writes an image into its prompt, and ends its reply.
#[derive(Clone, Debug)]
pub struct Markup {
    /// What the chat template writes for an image.
    pub placeholder: &'static str,
    /// The special tokens that take its place before the image's own tokens, and after them.
    pub opening: &'static str,
    pub closing: &'static str,
    /// Tokens that end a reply, which not every checkpoint's files list.
    pub stops: &'static [&'static str],
}

pub struct ChatFormat {
    tokenizer: Tokenizer,
    templates: Environment<'static>,
    markup: Markup,
    stop_tokens: Vec<TokenId>,
    /// The rows of the embeddings, which a tokenizer may outnumber.
    vocabulary: usize,
}

impl ChatFormat {
    pub fn new(
        tokenizer: Tokenizer,
        template: String,
        markup: Markup,
        stop_tokens: Vec<TokenId>,
        vocabulary: usize,
    ) -> Result<Self> {
        let mut templates = Environment::new();
        templates
            .set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().map_err(bad_template)?);
        templates.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        templates.add_function("raise_exception", |message: String| -> Result<String, minijinja::Error> {
            Err(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        templates.add_template_owned("chat", template).map_err(bad_template)?;
        Ok(Self { tokenizer, templates, markup, stop_tokens, vocabulary })
    }

    pub fn encode(&self, text: &str) -> Result<Vec<TokenId>> {
        Ok(self.encode_with_ends(text)?.into_iter().map(|(id, _)| id).collect())
    }

    /// Each token, with the byte of `text` at which it ends.
    pub fn encode_with_ends(&self, text: &str) -> Result<Vec<(TokenId, usize)>> {
        let encoding = self.tokenizer.encode(text, false);
        let encoding = encoding.map_err(|error| Error::Request(format!("cannot tokenize {text:?}: {error}")))?;
        match encoding.get_ids().iter().zip(encoding.get_tokens()).find(|(id, _)| **id as usize >= self.vocabulary) {
            Some((id, token)) => Err(Error::Model(format!("the backbone has no embedding for token {id}, {token}"))),
            None => Ok(encoding.get_ids().iter().zip(encoding.get_offsets()).map(|(&id, span)| (id, span.1)).collect()),
        }
    }

    pub fn decode(&self, ids: &[TokenId]) -> Result<String> {
        self.tokenizer.decode(ids, true).map_err(|error| Error::Model(format!("cannot decode the reply: {error}")))
    }

    pub fn stops_at(&self, id: TokenId) -> bool {
        self.stop_tokens.contains(&id)
    }

    /// For each view, the tokens between the image before it, or the start of the prompt, and its own image.
    pub fn before_images(&self, labels: &[String]) -> Result<Vec<Vec<TokenId>>> {
        let Markup { opening, closing, .. } = self.markup;
        let pieces = self.pieces(labels, "?", None)?;
        let text = |view| format!("{}{}{opening}", if view == 0 { "" } else { closing }, pieces[view]);
        (0..labels.len()).map(|view| self.encode(&text(view))).collect()
    }

    /// The tokens that close the last image. Being special, they never merge with the text that follows.
    pub fn after_images(&self) -> Result<Vec<TokenId>> {
        self.encode(self.markup.closing)
    }

    /// The rest of the prompt: the question and the opening of the assistant's turn.
    pub fn question(&self, labels: &[String], question: &str) -> Result<Vec<TokenId>> {
        self.encode(&self.pieces(labels, question, None)?[labels.len()])
    }

    /// The end of [`ChatFormat::question`], after the stop token that closes the user's turn.
    pub fn reply_opening(&self) -> Result<Vec<TokenId>> {
        let ids = self.question(&["View".to_owned()], "?")?;
        let stop = ids.iter().rposition(|&id| self.stops_at(id)).filter(|stop| stop + 1 < ids.len());
        Ok(ids[stop.map_or(ids.len() - 1, |stop| stop + 1)..].to_vec())
    }

    /// The tokens that follow [`ChatFormat::question`] when the assistant gives `answer`, up to and with its stop token.
    pub fn answer(&self, labels: &[String], question: &str, answer: &str) -> Result<Vec<TokenId>> {
        let (asked, answered) = (self.pieces(labels, question, None)?, self.pieces(labels, question, Some(answer))?);
        let reply = answered[labels.len()].strip_prefix(&asked[labels.len()]);
        let mut ids = self.encode(reply.ok_or_else(|| bad_template("its reply does not continue its prompt"))?)?;
        let stop = ids.iter().position(|&id| self.stops_at(id));
        ids.truncate(stop.ok_or_else(|| bad_template("its reply ends in no stop token"))? + 1);
        Ok(ids)
    }

    /// The rendered conversation, cut at its images.
    fn pieces(&self, labels: &[String], question: &str, answer: Option<&str>) -> Result<Vec<String>> {
        let mut texts = labels.iter().map(String::as_str).chain([question]).chain(answer);
        texts.try_for_each(|text| self.refuse_markup(text))?;
        let text = |text: &str| json!({"type": "text", "text": text});
        let views = labels.iter().flat_map(|label| [text(&format!("{label}:")), json!({"type": "image"})]);
        let mut messages = vec![json!({"role": "user", "content": views.chain([text(question)]).collect::<Value>()})];
        messages.extend(answer.map(|answer| json!({"role": "assistant", "content": [text(answer)]})));
        let context =
            json!({"messages": messages, "add_generation_prompt": answer.is_none(), "enable_thinking": false});
        let rendered =
            self.templates.get_template("chat").and_then(|chat| chat.render(Serde(context))).map_err(bad_template)?;
        let pieces: Vec<String> = rendered.split(self.markup.placeholder).map(str::to_owned).collect();
        if pieces.len() != labels.len() + 1 {
            return Err(bad_template(format!("it does not write {} once for each image", self.markup.placeholder)));
        }
        Ok(pieces)
    }

    /// A special token in the user's text would end the turn or stand for an image that is not there.
    fn refuse_markup(&self, text: &str) -> Result<()> {
        let added = self.tokenizer.get_added_vocabulary().get_added_tokens_decoder().values();
        match added.filter(|token| token.special && text.contains(&token.content)).map(|token| &token.content).min() {
            Some(token) => {
                Err(Error::Request(format!("{text:?} contains {token}, which the backbone reserves; remove it")))
            }
            None => Ok(()),
        }
    }
}

fn bad_template(reason: impl std::fmt::Display) -> Error {
    Error::Model(format!("the backbone's chat template cannot be used: {reason}"))
}
