//! The one HTTP client, and the one rule for when a request is made again.

use std::io::ErrorKind;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use backon::{BlockingRetryable, ExponentialBuilder};
use ureq::config::{ConfigBuilder, RedirectAuthHeaders};
use ureq::http::{Response, StatusCode, Uri, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::{Agent, Body, Timeout};

const RETRIES: usize = 4;
/// The wait after a first failure. It doubles with each further one.
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// Why a request gave nothing of use.
pub struct Fault {
    pub kind: Kind,
    pub reason: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// No connection was made.
    Unreachable,
    /// A connection was lost, or fell silent.
    Broken,
    /// The server's status, and how long it wants to be left alone.
    Status(StatusCode, Option<Duration>),
    /// The request cannot be made as it is.
    Invalid,
    /// What came is not what was asked for.
    Unusable,
    /// What came cannot be written.
    Disk,
}

impl Fault {
    pub fn unusable(reason: impl ToString) -> Self {
        Self { kind: Kind::Unusable, reason: reason.to_string() }
    }

    pub fn of_status(response: &Response<Body>) -> Self {
        let (status, wait) = (response.status(), retry_after(response));
        let asked = wait.map(|wait| format!(", asking for a wait of {} s", wait.as_secs())).unwrap_or_default();
        Self { kind: Kind::Status(status, wait), reason: format!("{status}{asked}") }
    }

    pub fn has_status(&self, codes: &[u16]) -> bool {
        matches!(self.kind, Kind::Status(status, _) if codes.contains(&status.as_u16()))
    }

    /// Whether it is transient, so that a later attempt may fare better.
    pub fn is_passing(&self) -> bool {
        match self.kind {
            Kind::Unreachable | Kind::Broken => true,
            Kind::Status(status, _) => status.is_server_error() || self.has_status(&[408, 429]),
            Kind::Invalid | Kind::Unusable | Kind::Disk => false,
        }
    }

    pub fn asks_too_long_a_wait(&self) -> bool {
        self.wait() > Some(LONGEST_WAIT)
    }

    fn wait(&self) -> Option<Duration> {
        if let Kind::Status(_, wait) = self.kind { wait } else { None }
    }
}

impl From<ureq::Error> for Fault {
    fn from(error: ureq::Error) -> Self {
        use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
        use ureq::Error;
        let kind = match &error {
            Error::Timeout(Timeout::Resolve | Timeout::Connect) => Kind::Unreachable,
            Error::Timeout(_) | Error::Protocol(_) => Kind::Broken,
            Error::Io(io) if matches!(io.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof) => {
                Kind::Broken
            }
            Error::Http(_) | Error::BadUri(_) | Error::RedirectFailed | Error::TooManyRedirects => Kind::Invalid,
            Error::BodyExceedsLimit(_) => Kind::Unusable,
            _ => Kind::Unreachable,
        };
        Self { kind, reason: error.to_string() }
    }
}

/// `None` unless it is an `http` or `https` URL with a host.
pub fn parse_url(text: &str) -> Option<Uri> {
    let url: Uri = text.trim().parse().ok()?;
    (matches!(url.scheme_str()?, "http" | "https") && !url.host()?.is_empty()).then_some(url)
}

/// A client for `server` that trusts the system's certificates, and takes the environment's proxy unless the server is
/// on this machine. It has no timeouts yet.
pub fn client(server: &Uri) -> ConfigBuilder<AgentScope> {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc would slow a first build")]
    let ring = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(ring);
    let client = Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("worldflow/", env!("CARGO_PKG_VERSION")))
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        .http_status_as_error(false);
    if is_local { client.proxy(None) } else { client }
}

/// Repeats `attempt` while its fault is transient.
pub fn with_retries<T>(attempt: impl FnMut() -> Result<T, Fault>) -> Result<T, Fault> {
    attempt
        .retry(ExponentialBuilder::new().with_min_delay(FIRST_WAIT).with_max_times(RETRIES))
        .when(|fault| fault.is_passing() && !fault.asks_too_long_a_wait())
        // The wait is made where the fault is known, since the server may have named one.
        .notify(|fault, backoff| std::thread::sleep(fault.wait().unwrap_or(backoff)))
        .sleep(|_| ())
        .call()
}

/// The header has either seconds or a date.
fn retry_after(response: &Response<Body>) -> Option<Duration> {
    let text = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?.trim();
    let until = || Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(until)
}
