//! What is asked of the hub about one model.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::http::{Response, header};
use ureq::{Agent, Body};
use worldflow_core::http;
use worldflow_core::http::{Fault, with_retries};

use super::cache::is_hash;
use super::environment;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub(super) struct Remote<'a> {
    name: &'a str,
    endpoint: String,
    token: Option<String>,
    client: Agent,
}

/// A file at the top of a commit.
#[derive(Deserialize)]
pub(super) struct RemoteFile {
    #[serde(rename = "path")]
    pub name: String,
    #[serde(default)]
    pub size: u64,
    oid: String,
    /// Only a large file has this.
    lfs: Option<LfsPointer>,
}

#[derive(Deserialize)]
struct LfsPointer {
    oid: String,
}

impl RemoteFile {
    pub fn sha256(&self) -> Option<&str> {
        self.lfs.as_ref().map(|large| large.oid.as_str())
    }

    /// The name of its blob in the cache.
    pub fn hash(&self) -> Result<&str, Fault> {
        let hash = Some(self.sha256().unwrap_or(&self.oid)).filter(|hash| is_hash(hash));
        hash.ok_or_else(|| Fault::unusable(format!("the hub lists {} without a checksum", self.name)))
    }
}

impl<'a> Remote<'a> {
    pub fn new(name: &'a str) -> Result<Self, &'static str> {
        let (endpoint, silence) = (environment::endpoint()?, Some(environment::timeout()?));
        let client = http::client(&endpoint).timeout_resolve(silence).timeout_connect(silence);
        let client = client.timeout_per_read(silence).timeout_per_write(silence).build().into();
        let token = environment::token();
        if token.as_ref().is_some_and(|token| !token.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err("the token has characters that no token has; set HF_TOKEN to the token alone");
        }
        Ok(Self { name, endpoint: endpoint.to_string().trim_end_matches('/').to_owned(), token, client })
    }

    /// The commit that a branch or a tag is at now.
    pub fn commit(&self, revision: &str) -> Result<String, Fault> {
        #[derive(Deserialize)]
        struct Revision {
            sha: String,
        }
        let Revision { sha } = self.json(&format!("revision/{revision}"))?;
        if is_hash(&sha) { Ok(sha) } else { Err(Fault::unusable(format!("the hub names no commit for {revision}"))) }
    }

    pub fn entries(&self, commit: &str) -> Result<Vec<RemoteFile>, Fault> {
        let entries: Vec<RemoteFile> = self.json(&format!("tree/{commit}"))?;
        Ok(entries.into_iter().filter(|entry| !entry.name.contains(['/', '\\', ':'])).collect())
    }

    /// One attempt at a file from byte `start` on. A server is free to send all of it.
    pub fn content(&self, commit: &str, entry: &RemoteFile, start: u64) -> Result<Response<Body>, Fault> {
        self.get(&format!("{}/resolve/{commit}/{}", self.name, utf8_percent_encode(&entry.name, ESCAPED)), start)
    }

    fn json<T: DeserializeOwned>(&self, what: &str) -> Result<T, Fault> {
        let path = format!("api/models/{}/{what}", self.name);
        let body = with_retries(|| Ok(self.get(&path, 0)?.body_mut().read_to_vec()?))?;
        let advice = "check HF_ENDPOINT and any proxy, or try again later";
        serde_json::from_slice(&body)
            .map_err(|_| Fault::unusable(format!("the hub sent something else in place of its {what}; {advice}")))
    }

    fn get(&self, path: &str, start: u64) -> Result<Response<Body>, Fault> {
        let mut request = self.client.get(format!("{}/{path}", self.endpoint));
        // A size and a range count the bytes of the file itself.
        request = request.header(header::ACCEPT_ENCODING, "identity");
        if let Some(token) = &self.token {
            request = request.header(header::AUTHORIZATION, format!("Bearer {token}"));
        }
        if start > 0 {
            request = request.header(header::RANGE, format!("bytes={start}-"));
        }
        let response = request.call()?;
        if response.status().is_success() { Ok(response) } else { Err(Fault::of_status(&response)) }
    }
}
