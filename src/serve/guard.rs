//! Who may use the server.

use std::net::IpAddr;

use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use worldflow_core::files::{checksum, hexadecimal};

use super::page;
use super::refusal::{Refusal, Reply};

/// A report places its boxes with `style` attributes.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' data: blob:; \
                              style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub struct Guard {
    pub key: Option<String>,
    /// The names that the server goes by, besides `localhost`.
    pub hosts: Vec<String>,
}

impl Guard {
    pub(super) fn check(&self, Parts { headers, uri, .. }: &Parts) -> Reply<()> {
        let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let host = text(header::HOST).unwrap_or_default();
        if !host.parse().is_ok_and(|host: Authority| self.knows(host.host())) {
            let message = "the server does not go by this name; use its address, or start it with --allow-host NAME";
            return Err(Refusal::new(StatusCode::FORBIDDEN, "unknown_host", message));
        }
        let is_own = |origin: &str| origin.split_once("://").is_some_and(|(_, own)| own.eq_ignore_ascii_case(host));
        if !text(header::ORIGIN).is_none_or(is_own) {
            return Err(Refusal::new(StatusCode::FORBIDDEN, "other_origin", "only the server's own page may use it"));
        }
        let given = text(header::AUTHORIZATION).and_then(|credentials| credentials.split_once(' '));
        let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map_or("", |(_, key)| key.trim());
        // Hashes are compared, so that the time taken says nothing of the key.
        let is_right = |key: &String| checksum(key.as_bytes()) == checksum(given.as_bytes());
        if page::has(uri.path()) || self.key.as_ref().is_none_or(is_right) {
            return Ok(());
        }
        let message =
            "the key is missing or wrong; open the link that the server printed, or send its key as a bearer token";
        Err(Refusal::new(StatusCode::UNAUTHORIZED, "invalid_api_key", message))
    }

    /// Another site can point a name of its own at this machine, but no address can be rebound.
    fn knows(&self, host: &str) -> bool {
        let mut names = self.hosts.iter().map(String::as_str).chain(["localhost"]);
        host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok() || names.any(|name| name.eq_ignore_ascii_case(host))
    }
}

/// Tells a browser to keep nothing, and to load nothing from elsewhere.
pub(super) fn with_policies(mut response: Response) -> Response {
    let policies = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response.headers_mut().extend(policies.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// Text that nobody can guess.
pub fn secret() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    hexadecimal(&bytes)
}
