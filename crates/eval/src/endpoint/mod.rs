//! A client for an OpenAI-compatible chat server.

mod chat;
mod options;

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use ureq::http::Uri;
use worldflow_core::http::parse_url;
use worldflow_core::{Error, Result};

pub(super) use self::chat::ChatClient;

/// A model on an OpenAI-compatible chat server.
#[derive(Clone)]
#[must_use]
pub struct Endpoint {
    url: Uri,
    model: String,
    key: Option<String>,
    max_new_tokens: Option<usize>,
    thinking: bool,
    parallel: usize,
}

impl Endpoint {
    /// `url` is the server, its base such as `…/v1`, or its `…/chat/completions`.
    pub fn new(url: &str, model: impl Into<String>) -> Result<Self> {
        let form = "a server's URL must be like http://localhost:8000/v1";
        let url = parse_url(url).and_then(|url| completions_url(&url)).ok_or_else(|| Error::Config(form.into()))?;
        Ok(Self { url, model: model.into(), key: None, max_new_tokens: None, thinking: false, parallel: 1 })
    }

    /// Sends this as a bearer token. It is never stored or shown, even where the server repeats it.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into().trim().to_owned()).filter(|key| !key.is_empty()), ..self }
    }

    /// The most tokens in a reply. The default is the server's.
    pub fn max_new_tokens(self, tokens: usize) -> Self {
        Self { max_new_tokens: Some(tokens), ..self }
    }

    /// Whether a model that can think before it answers is told to. The default is that it is told not to.
    pub fn thinking(self, thinking: bool) -> Self {
        Self { thinking, ..self }
    }

    /// How many requests may be open at once. The default is 1.
    pub fn parallel(self, requests: usize) -> Self {
        Self { parallel: requests.max(1), ..self }
    }

    /// Kept replies are known by a hash of this, so a setting at its default must add nothing to it.
    pub(super) fn describe(&self) -> Value {
        let mut description =
            json!({"endpoint": self.shown_url(), "endpoint_model": self.model, "max_new_tokens": self.max_new_tokens});
        if self.thinking {
            description["thinking"] = true.into();
        }
        description
    }

    /// Without a password or a query, which may hold a key, and the same however the host and the port are written.
    fn shown_url(&self) -> String {
        let (scheme, host) = (self.url.scheme_str().unwrap_or_default(), self.url.host().unwrap_or_default());
        let port = self.url.port_u16().filter(|&port| port != if scheme == "https" { 443 } else { 80 });
        let port = port.map(|port| format!(":{port}")).unwrap_or_default();
        format!("{scheme}://{}{port}{}", host.to_lowercase(), self.url.path())
    }

    /// The URL's user and password, as they are written there.
    fn login(&self) -> Option<(&str, &str)> {
        let (login, _) = self.url.authority()?.as_str().rsplit_once('@')?;
        Some(login.split_once(':').unwrap_or((login, "")))
    }

    fn authorization(&self) -> Option<String> {
        let login = self.login().map(|(user, password)| format!("{user}:{password}"));
        let basic =
            |login: String| format!("Basic {}", BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&login))));
        self.key.as_ref().map(|key| format!("Bearer {key}")).or_else(|| login.map(basic))
    }

    fn without_secrets(&self, text: String) -> String {
        let secrets =
            [self.key.as_deref(), self.login().map(|(_, password)| password), self.url.query()].into_iter().flatten();
        // A server that needs no key is often given a word such as "none", which a reply may hold too.
        secrets.filter(|secret| secret.len() > 5).fold(text, |text, secret| text.replace(secret, "[key]"))
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Endpoint({})", self.describe())
    }
}

/// `None` also for a port that is no number, which would be taken as the scheme's own.
fn completions_url(url: &Uri) -> Option<Uri> {
    let authority = url.authority().filter(|whole| whole.port().is_some() || whole.as_str().ends_with(whole.host()))?;
    let base = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
    let base = if url.path() == "/" { "/v1" } else { base };
    let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
    format!("{}://{authority}{base}/chat/completions{query}", url.scheme()?).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_is_described_alike_however_its_url_is_written_and_without_secrets() {
        let expected = json!({"endpoint": "https://lab.example/v1/chat/completions", "endpoint_model": "m", "max_new_tokens": null});
        for url in [
            "https://lab.example",
            "HTTPS://Lab.example:443/v1/",
            "https://me:secret@lab.example/v1/chat/completions?key=secret#part",
        ] {
            assert_eq!(Endpoint::new(url, "m").unwrap().describe(), expected, "{url}");
        }
        assert_eq!(Endpoint::new("http://[::1]:81", "m").unwrap().shown_url(), "http://[::1]:81/v1/chat/completions");
        for url in ["", "lab.example", "ftp://lab.example", "http://", "http://:80", "http://lab.example:99999"] {
            assert!(Endpoint::new(url, "m").is_err(), "{url}");
        }
    }
}
