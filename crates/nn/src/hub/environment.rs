//! The variables by which Python's `huggingface_hub` is set up, read as it reads them.

use std::path::PathBuf;
use std::time::Duration;

use ureq::http::Uri;
use worldflow_core::files::read_text;
use worldflow_core::http::parse_url;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) fn cache() -> Option<PathBuf> {
    path("HF_HUB_CACHE").or_else(|| path("HUGGINGFACE_HUB_CACHE")).or_else(|| Some(home()?.join("hub")))
}

/// Our folder among those that libraries keep beside the cache.
pub(super) fn assets() -> Option<PathBuf> {
    Some(path("HF_ASSETS_CACHE").or_else(|| Some(home()?.join("assets")))?.join("worldflow"))
}

/// The variable that forbids the network, if one does.
pub(super) fn offline_switch() -> Option<&'static str> {
    ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"].into_iter().find(|name| is_on(name))
}

pub(super) fn token() -> Option<String> {
    let saved = || trimmed(&read_text(&path("HF_TOKEN_PATH").or_else(|| Some(home()?.join("token")))?).ok()?);
    text("HF_TOKEN").or_else(saved).filter(|_| !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN"))
}

pub(super) fn endpoint() -> Result<Uri, &'static str> {
    let url = parse_url(text("HF_ENDPOINT").as_deref().unwrap_or("https://huggingface.co"));
    url.ok_or("HF_ENDPOINT is no URL; begin it with https://, or unset it")
}

/// How long the hub may be silent.
pub(super) fn timeout() -> Result<Duration, &'static str> {
    match text("HF_HUB_DOWNLOAD_TIMEOUT").map(|seconds| seconds.parse::<u32>()) {
        None | Some(Ok(0)) => Ok(DEFAULT_TIMEOUT),
        Some(Ok(seconds)) => Ok(Duration::from_secs(seconds.into())),
        Some(Err(_)) => Err("HF_HUB_DOWNLOAD_TIMEOUT is no whole number of seconds; mend it, or unset it"),
    }
}

fn home() -> Option<PathBuf> {
    let caches = || path("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    path("HF_HOME").or_else(|| Some(caches()?.join("huggingface")))
}

/// No shell has expanded a `~` that was quoted, or set in a container's or a job's file.
fn path(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(std::env::var_os(name).filter(|value| !value.is_empty())?);
    Some(path.strip_prefix("~").ok().zip(std::env::home_dir()).map_or(path.clone(), |(rest, home)| home.join(rest)))
}

fn is_on(name: &str) -> bool {
    text(name).is_some_and(|value| ["1", "ON", "YES", "TRUE"].contains(&value.to_uppercase().as_str()))
}

fn text(name: &str) -> Option<String> {
    trimmed(&std::env::var(name).ok()?)
}

fn trimmed(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}
