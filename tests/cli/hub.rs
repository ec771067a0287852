//! Downloads and the cache, against a hub that each test starts on loopback.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::http::{response, serve};
use crate::{Desk, Finished, kept};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const WEIGHTS: &str = "model.safetensors";
const ASK: &str = "infer --native --view 1.png --question Mugs? --max-new-tokens 2 --json --backbone";

#[derive(Clone, Copy, Default, PartialEq)]
enum Mood {
    #[default]
    Open,
    Gated,
    /// It hangs up halfway through the weights.
    Breaking,
    /// It announces the weights, and then sends an error.
    Failing,
}

#[derive(Default)]
struct State {
    mood: Mood,
    /// The first line of each request.
    requests: Vec<String>,
}

struct Hub {
    url: String,
    state: Arc<Mutex<State>>,
    desk: Desk,
}

fn files() -> Vec<(String, PathBuf)> {
    let files = kept("reference/qwen3_vl").read_dir().unwrap().map(Result::unwrap);
    files.map(|file| (file.file_name().into_string().unwrap(), file.path())).collect()
}

fn answer(head: &str, mood: Mood) -> Vec<u8> {
    let (is_get, path) = (head.starts_with("GET"), head.split([' ', '?']).nth(1).unwrap());
    if path.starts_with("/api/models/lab/toy/tree/") {
        let entry = |(name, _): (String, _)| json!({"type": "file", "path": name, "oid": COMMIT, "size": 1});
        return response("200 OK", Value::from_iter(files().into_iter().map(entry)).to_string().as_bytes());
    }
    if path.starts_with("/api/models/lab/toy") {
        return response("200 OK", json!({"id": "lab/toy", "sha": COMMIT}).to_string().as_bytes());
    }
    let Some((name, file)) = files().into_iter().find(|(name, _)| path == format!("/lab/toy/resolve/{COMMIT}/{name}"))
    else {
        return response("404 Not Found", b"");
    };
    let content = std::fs::read(file).unwrap();
    let whole = response(&format!("200 OK\r\nETag: \"of-{name}\"\r\nX-Repo-Commit: {COMMIT}"), &content);
    match mood {
        Mood::Gated if !head.contains("Bearer hf_secret") => {
            response("401 Unauthorized\r\nX-Error-Code: GatedRepo", b"")
        }
        _ if !is_get => whole[..whole.len() - content.len()].to_vec(),
        Mood::Breaking if name == WEIGHTS => whole[..whole.len() / 2].to_vec(),
        Mood::Failing if name == WEIGHTS => response("410 Gone", b"<html>"),
        _ => whole,
    }
}

impl Hub {
    fn start(mood: Mood) -> Self {
        let state = Arc::new(Mutex::new(State { mood, ..State::default() }));
        let shared = state.clone();
        let url = serve(move |head, _| {
            let mut state = shared.lock().unwrap();
            state.requests.extend(head.lines().next().map(str::to_owned));
            answer(head, state.mood)
        });
        Self { url, state, desk: Desk::new() }
    }

    fn ask(&self, variables: &[(&str, &str)]) -> Finished {
        let mut command = self.desk.command(&format!("{ASK} lab/toy"));
        command.env_clear().env("HF_HOME", self.desk.path("home")).env("HF_ENDPOINT", &self.url);
        Finished::of(command.envs(variables.iter().copied()))
    }

    #[track_caller]
    fn assert_answers(&self, variables: &[(&str, &str)]) {
        let (finished, local) = (self.ask(variables), format!("{ASK} '{}'", kept("reference/qwen3_vl").display()));
        assert_eq!(finished.stdout, self.desk.succeed(&local).stdout, "{}", finished.stderr);
    }

    #[track_caller]
    fn assert_fails(&self, variables: &[(&str, &str)], message: &str) {
        let Finished { status, stderr, .. } = self.ask(variables);
        assert!(status == Some(1) && stderr.contains("lab/toy") && stderr.contains(message), "{stderr}");
        assert!(!stderr.contains("hf_wrong"));
    }

    /// Those since the last call.
    fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }

    fn cached(&self, name: &str) -> PathBuf {
        self.desk.path("home/hub/models--lab--toy").join(name)
    }
}

#[test]
fn a_model_comes_from_hf_endpoint_into_hf_home_once_and_never_while_offline() {
    let hub = Hub::start(Mood::Open);
    hub.assert_fails(&[("HF_HUB_OFFLINE", "true")], "while HF_HUB_OFFLINE is set");
    assert_eq!(hub.requests(), [""; 0]);
    hub.assert_answers(&[("HF_HUB_OFFLINE", "0")]);
    assert_eq!(std::fs::read_to_string(hub.cached("refs/main")).unwrap(), COMMIT);
    assert!(hub.cached(&format!("snapshots/{COMMIT}/{WEIGHTS}")).exists() && !hub.requests().is_empty());

    hub.assert_answers(&[]);
    hub.assert_answers(&[("HF_HUB_OFFLINE", "1")]);
    assert_eq!(hub.requests(), [""; 0]);
}

#[cfg(unix)]
#[test]
fn a_cache_as_python_fills_it_needs_no_network() {
    let hub = Hub::start(Mood::Open);
    let snapshot = format!("snapshots/{COMMIT}");
    ["blobs", "refs", &snapshot].into_iter().for_each(|folder| std::fs::create_dir_all(hub.cached(folder)).unwrap());
    std::fs::write(hub.cached("refs/main"), COMMIT).unwrap();
    for (number, (name, file)) in files().into_iter().enumerate() {
        std::fs::copy(file, hub.cached(&format!("blobs/{number:040}"))).unwrap();
        std::os::unix::fs::symlink(format!("../../blobs/{number:040}"), hub.cached(&snapshot).join(name)).unwrap();
    }
    hub.assert_answers(&[]);
    assert_eq!(hub.requests(), [""; 0]);
}

#[test]
fn a_gated_model_asks_for_a_token_and_takes_hf_token() {
    let hub = Hub::start(Mood::Gated);
    hub.assert_fails(&[], "set HF_TOKEN");
    hub.assert_fails(&[("HF_TOKEN", "hf_wrong")], "accept its terms");
    hub.assert_answers(&[("HF_TOKEN", "hf_secret")]);
}

#[test]
fn a_download_that_breaks_off_or_is_an_error_page_is_never_used_and_only_that_file_is_fetched_again() {
    for (mood, message) in [(Mood::Breaking, "broke off"), (Mood::Failing, "something else in place of model")] {
        let hub = Hub::start(mood);
        hub.assert_fails(&[], message);
        hub.assert_fails(&[("HF_HUB_OFFLINE", "1")], "lacks it");
        *hub.state.lock().unwrap() = State::default();
        hub.assert_answers(&[]);
        let fetched = Vec::from_iter(hub.requests().into_iter().filter(|line| line.starts_with("GET /lab")));
        assert!(fetched.len() == 1 && fetched[0].contains(WEIGHTS), "{fetched:?}");
    }
}
