//! A client for an OpenAI-compatible chat server.

use std::fmt;
use std::io::Cursor;
use std::net::IpAddr;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::{ImageFormat, RgbImage};
use reqwest::blocking::{Client, Response};
use reqwest::{StatusCode, Url, header};
use serde_json::{Value, json};

use super::asking::{Replies, Respondent};
use super::exam::Shown;
use super::rows::Reply;
use crate::error::{Error, Result};

const ATTEMPTS: u32 = 5;
/// The wait after a first failure. It doubles with each further one.
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const TIMEOUT: Duration = Duration::from_secs(600);

/// No more is asked once failures in a row weigh this much. One that is not particular to its question weighs more.
const PATIENCE: u32 = 24;
const GENERAL_FAILURE: u32 = 8;

/// A picture of more pixels is sent as JPEG, and any other without loss.
const MOST_LOSSLESS_PIXELS: u32 = 1 << 20;

/// A model on an OpenAI-compatible chat server.
///
/// ```no_run
/// use worldflow::{Endpoint, Evaluation, Split};
///
/// let endpoint = Endpoint::new("http://localhost:8000/v1", "HuggingFaceTB/SmolVLM-256M-Instruct")?;
/// let scores = Evaluation::open("data", Split::Dev)?.out("replies.jsonl").score_endpoint(&endpoint, &|_| ())?;
/// # Ok::<(), worldflow::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Endpoint {
    url: Url,
    model: String,
    key: Option<String>,
    max_new_tokens: Option<usize>,
    parallel: usize,
}

/// An [`Endpoint`] in use.
pub(super) struct Chat<'a> {
    endpoint: &'a Endpoint,
    client: Client,
    failures: AtomicU32,
}

struct Fault {
    reason: String,
    /// Whether another attempt may fare better, and when the server wants it.
    is_passing: bool,
    wait: Option<Duration>,
    /// Whether any other question would meet it too.
    is_general: bool,
}

impl Endpoint {
    /// `url` is the server, its base such as `…/v1`, or its `…/chat/completions`.
    pub fn new(url: &str, model: impl Into<String>) -> Result<Self> {
        let parsed = Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let form = "a server's URL must be like http://localhost:8000/v1";
        let mut url = parsed.ok_or_else(|| Error::Config(form.into()))?;
        let base = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        let base = if url.path() == "/" { "/v1" } else { base };
        url.set_path(&format!("{base}/chat/completions"));
        Ok(Self { url, model: model.into(), key: None, max_new_tokens: None, parallel: 1 })
    }

    /// Sends this as a bearer token. It is never stored or shown, even where the server repeats it.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into().trim().to_owned()).filter(|key| !key.is_empty()), ..self }
    }

    /// The most tokens in a reply. The default is the server's.
    pub fn max_new_tokens(self, tokens: usize) -> Self {
        Self { max_new_tokens: Some(tokens), ..self }
    }

    /// How many requests may be open at once. The default is 1.
    pub fn parallel(self, requests: usize) -> Self {
        Self { parallel: requests.max(1), ..self }
    }

    pub(super) fn connect(&self) -> Result<Chat<'_>> {
        let host = self.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
        let client = if is_local { Client::builder().no_proxy() } else { Client::builder() }.timeout(TIMEOUT).build();
        let client = client.map_err(|error| Error::Request(format!("cannot start a client: {}", causes(error))))?;
        Ok(Chat { endpoint: self, client, failures: AtomicU32::new(0) })
    }

    pub(super) fn describe(&self) -> Value {
        json!({"endpoint": self.shown_url(), "endpoint_model": self.model, "max_new_tokens": self.max_new_tokens})
    }

    /// Without a password or a query, which may hold a key.
    fn shown_url(&self) -> String {
        format!("{}{}", self.url.origin().ascii_serialization(), self.url.path())
    }

    fn without_secrets(&self, text: String) -> String {
        let secrets = [self.key.as_deref(), self.url.password(), self.url.query()].into_iter().flatten();
        // A server that needs no key is often given a word such as "none", which a reply may hold too.
        secrets.filter(|secret| secret.len() > 5).fold(text, |text, secret| text.replace(secret, "[key]"))
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Endpoint({})", self.describe())
    }
}

impl Chat<'_> {
    /// The reply to one user turn of these parts.
    fn ask(&self, content: &[Value]) -> Result<String, String> {
        if self.failures.load(Ordering::Relaxed) >= PATIENCE {
            return Err(format!("{} was not asked, after too many failures in a row", self.endpoint.shown_url()));
        }
        let messages = [json!({"role": "user", "content": content})];
        let mut body = json!({"model": self.endpoint.model, "messages": messages, "temperature": 0, "stream": false});
        if let Some(tokens) = self.endpoint.max_new_tokens {
            body["max_tokens"] = tokens.into();
        }
        let mut attempt = 1;
        loop {
            let fault = match self.request(&body) {
                Ok(text) => {
                    self.failures.store(0, Ordering::Relaxed);
                    return Ok(self.endpoint.without_secrets(text));
                }
                Err(fault) => fault,
            };
            let wait = fault.wait.unwrap_or(FIRST_WAIT * (1 << (attempt - 1)));
            if !fault.is_passing || attempt == ATTEMPTS || wait > LONGEST_WAIT {
                let weight = if fault.is_general || wait > LONGEST_WAIT { GENERAL_FAILURE } else { 1 };
                self.failures.fetch_add(weight, Ordering::Relaxed);
                let reason: String = self.endpoint.without_secrets(fault.reason).chars().take(400).collect();
                return Err(format!("{}: {reason}", self.endpoint.shown_url()));
            }
            std::thread::sleep(wait);
            attempt += 1;
        }
    }

    fn request(&self, body: &Value) -> Result<String, Fault> {
        let broken = |error: reqwest::Error| {
            let is_general = error.is_connect() || error.is_builder();
            Fault { is_passing: !error.is_builder(), reason: causes(error), wait: None, is_general }
        };
        let request = self.client.post(self.endpoint.url.clone()).json(body);
        let response = self.endpoint.key.iter().fold(request, |request, key| request.bearer_auth(key)).send();
        let response = response.map_err(broken)?;
        let (status, wait) = (response.status(), retry_after(&response));
        let text = response.text().map_err(broken)?;
        let reply = serde_json::from_str(&text).ok().filter(|_| status.is_success()).and_then(|body| reply_in(&body));
        reply.ok_or_else(|| Fault {
            reason: format!("{status}, with no reply in: {}", text.trim()),
            is_passing: status.is_server_error()
                || [StatusCode::REQUEST_TIMEOUT, StatusCode::TOO_MANY_REQUESTS].contains(&status),
            wait,
            is_general: [StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN, StatusCode::NOT_FOUND].contains(&status),
        })
    }
}

impl Respondent for Chat<'_> {
    fn describe(&self) -> Result<Value> {
        Ok(self.endpoint.describe())
    }

    fn lanes(&self) -> usize {
        self.endpoint.parallel
    }

    /// The prompt is that of `--native`: each label and its picture, and then the question.
    fn replies<'a>(&'a self, views: &[Shown], hides: bool, questions: &'a [(String, String)]) -> Result<Replies<'a>> {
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

/// A message without text, such as a refusal, is the model's own doing, and so is an empty reply.
fn reply_in(body: &Value) -> Option<String> {
    let message = body["choices"][0].get("message")?;
    Some(match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        content => content.as_str().or(message["refusal"].as_str()).unwrap_or_default().to_owned(),
    })
}

/// The header has either seconds or a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?.trim();
    let until = || Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(until)
}

fn causes(error: reqwest::Error) -> String {
    let error: &dyn std::error::Error = &error.without_url();
    std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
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
