//! Puts questions to an [`Endpoint`], and reads its replies.

use std::io::Cursor;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::{ImageFormat, RgbImage};
use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::header;
use worldflow_core::http::{Fault, Kind, with_retries};
use worldflow_core::{Error, Event, Progress, Result, http};
use worldflow_reason::language::conclusion;

use super::Endpoint;
use super::options::OptionalFields;
use crate::predictor::{Batch, Predictor, Replies};
use crate::rows::Reply;

const TIMEOUT: Duration = Duration::from_secs(600);

/// No more is asked once failures in a row have cost this much. Each costs 1, or more if any question would meet it.
const FAILURE_BUDGET: u32 = 24;
const GENERAL_FAILURE_COST: u32 = 8;

/// A picture of more pixels is sent as JPEG, and any other without loss.
const MOST_LOSSLESS_PIXELS: u32 = 1 << 20;

/// An [`Endpoint`] in use.
pub(crate) struct ChatClient<'a> {
    endpoint: &'a Endpoint,
    client: Agent,
    /// Those of the first request that the server took.
    options: OnceLock<OptionalFields>,
    failures: AtomicU32,
    progress: Progress<'a>,
}

impl<'a> ChatClient<'a> {
    pub fn new(endpoint: &'a Endpoint, progress: Progress<'a>) -> Self {
        let client = http::client(&endpoint.url).timeout_global(Some(TIMEOUT)).max_redirects(0).build().into();
        Self { endpoint, client, options: OnceLock::new(), failures: AtomicU32::new(0), progress }
    }

    /// The reply to one user turn of these parts.
    fn ask(&self, content: &[Value]) -> Result<String, String> {
        if self.failures.load(Ordering::Relaxed) >= FAILURE_BUDGET {
            return Err(format!("{} was not asked, after too many failures in a row", self.endpoint.shown_url()));
        }
        match self.choice(content).and_then(|choice| self.reply_in(&choice)) {
            Ok(text) => {
                self.failures.store(0, Ordering::Relaxed);
                Ok(self.endpoint.without_secrets(text))
            }
            Err(fault) => {
                self.failures.fetch_add(if is_general(&fault) { GENERAL_FAILURE_COST } else { 1 }, Ordering::Relaxed);
                let reason: String = self.endpoint.without_secrets(fault.reason).chars().take(400).collect();
                Err(format!("{}: {reason}", self.endpoint.shown_url()))
            }
        }
    }

    /// Options are given up only until a request is taken, so that one bad question cannot change how the rest are put.
    fn choice(&self, content: &[Value]) -> Result<Value, Fault> {
        let settled = self.options.get();
        let mut options = settled.cloned().unwrap_or_else(|| OptionalFields::new(self.endpoint));
        loop {
            let mut body = Value::Object(options.0.clone());
            body["model"] = json!(self.endpoint.model);
            body["messages"] = json!([{"role": "user", "content": content}]);
            body["stream"] = json!(false);
            let body = body.to_string();
            match with_retries(|| self.request(&body)) {
                Err(fault) if settled.is_none() && fault.has_status(&[400, 422]) => {
                    options = options.after(&fault.reason).ok_or(fault)?;
                }
                outcome => return outcome.inspect(|_| self.settle(options)),
            }
        }
    }

    fn settle(&self, options: OptionalFields) {
        self.options.get_or_init(|| {
            for loss in options.losses() {
                (self.progress)(Event::Notice(format!("{} {loss}", self.endpoint.shown_url())));
            }
            options
        });
    }

    /// Gives the first choice of the completion.
    fn request(&self, body: &str) -> Result<Value, Fault> {
        let mut request = self.client.post(&self.endpoint.url).content_type("application/json");
        if let Some(credentials) = self.endpoint.authorization() {
            request = request.header(header::AUTHORIZATION, credentials);
        }
        let mut response = request.send(body)?;
        let text = response.body_mut().read_to_vec()?;
        let completion: Value = serde_json::from_slice(&text).unwrap_or_default();
        let choice = &completion["choices"][0];
        if response.status().is_success() && (choice.get("message").is_some() || is_cut_off(choice)) {
            return Ok(choice.clone());
        }
        let Fault { kind, reason } = Fault::of_status(&response);
        let detail = match response.headers().get(header::LOCATION).filter(|_| response.status().is_redirection()) {
            Some(location) => format!("to {location:?}; give that URL"),
            None => format!("with no reply in: {}", String::from_utf8_lossy(&text).trim()),
        };
        Err(Fault { kind, reason: format!("{reason}, {detail}") })
    }

    /// A message without text, such as a refusal, is the model's own doing, unless the limit of tokens came first.
    fn reply_in(&self, choice: &Value) -> Result<String, Fault> {
        let message = &choice["message"];
        let text: String = match &message["content"] {
            Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
            content => content.as_str().or(message["refusal"].as_str()).unwrap_or_default().to_owned(),
        };
        // Where the prompt opens the thinking, only its end shows in the text, unless the server has set it apart.
        let is_apart = ["reasoning", "reasoning_content"].iter().any(|field| message[field].is_string());
        let is_thinking = conclusion(&text).contains("<think>")
            || (self.endpoint.thinking && !is_apart && !text.contains("</think>"));
        if !is_cut_off(choice) || !(is_thinking || conclusion(&text).trim().is_empty()) {
            return Ok(text);
        }
        let advice = match self.endpoint.max_new_tokens {
            Some(_) => "raise --max-new-tokens, with a new file for any --out",
            None => "raise the server's limit or, for --endpoint, --max-new-tokens",
        };
        Err(Fault::unusable(format!("the model ran out of tokens before it answered; {advice}")))
    }
}

impl Predictor for ChatClient<'_> {
    fn describe(&self) -> Result<Value> {
        Ok(self.endpoint.describe())
    }

    fn concurrency(&self) -> usize {
        self.endpoint.parallel
    }

    /// The prompt is that of `--native`: each label and its picture, and then the question.
    fn replies<'a>(&'a self, Batch { views, hides, questions, .. }: &'a Batch) -> Result<Replies<'a>> {
        let text = |text: &str| json!({"type": "text", "text": text});
        let mut shown = Vec::new();
        for view in views.iter().filter(|_| !hides) {
            let url = match view.picture.load().and_then(|image| data_uri(&image)) {
                Ok(url) => url,
                Err(error) => return Ok(Reply::all_failed(&error, questions.len())),
            };
            shown.extend([text(&format!("{}:", view.label)), json!({"type": "image_url", "image_url": {"url": url}})]);
        }
        Ok(Box::new(questions.iter().map(move |(_, question)| {
            let reply = self.ask(&[&shown[..], &[text(question)]].concat());
            Some(reply.map_or_else(Reply::Failed, |text| Reply::Answered { text, answerer: "endpoint".into() }))
        })))
    }
}

fn is_cut_off(choice: &Value) -> bool {
    choice["finish_reason"] == "length"
}

/// Whether any other question would meet it too.
fn is_general(fault: &Fault) -> bool {
    matches!(fault.kind, Kind::Unreachable | Kind::Invalid)
        || fault.has_status(&[301, 302, 307, 308, 401, 403, 404])
        || fault.asks_too_long_a_wait()
}

fn data_uri(image: &RgbImage) -> Result<String> {
    let mut file = Cursor::new(Vec::new());
    let (format, written) = match image.width().saturating_mul(image.height()) {
        ..=MOST_LOSSLESS_PIXELS => ("png", image.write_to(&mut file, ImageFormat::Png)),
        _ => ("jpeg", image.write_with_encoder(JpegEncoder::new_with_quality(&mut file, 95))),
    };
    written.map_err(|error| Error::Request(format!("a picture cannot be sent: {error}")))?;
    Ok(format!("data:image/{format};base64,{}", BASE64_STANDARD.encode(file.into_inner())))
}
