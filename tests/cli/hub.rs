//! Downloads and the cache, against a hub that each test starts on loopback.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::http::{response, serve};
use crate::{Desk, Finished, kept, toy};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const NEWER: &str = "89abcdef0123456789abcdef0123456789abcdef";
const WEIGHTS: &str = "model.safetensors";
const ASK: &str = "infer --native --view 1.png --question Mugs? --max-new-tokens 2 --json --backbone";
const OFFLINE: &[(&str, &str)] = &[("HF_HUB_OFFLINE", "1")];

/// How many bytes of the weights come before a break.
const PIECE: usize = 10_000;
const BUSY: &str = "503 Service Unavailable\r\nRetry-After: 0";
const AWAY: &str = "429 Too Many Requests\r\nRetry-After: 3600";

/// What goes wrong with one request for the weights.
#[derive(Clone, Copy)]
enum Mishap {
    Break,
    Stall,
    /// A page of error with this status.
    Page(&'static str),
    /// Such a page as a success, without a length.
    BarePage,
    /// All of the file, whatever range was asked for.
    NoRange,
    /// The right number of wrong bytes.
    Garbled,
}

struct State {
    files: BTreeMap<String, Vec<u8>>,
    main: &'static str,
    is_gated: bool,
    /// The status of every response.
    outage: Option<&'static str>,
    /// Where requests for the weights are sent on to.
    store: Option<String>,
    mishaps: VecDeque<Mishap>,
    /// The first line and the headers of each, in lower case.
    requests: Vec<String>,
}

struct Hub {
    url: String,
    state: Arc<Mutex<State>>,
    desk: Desk,
}

fn files() -> BTreeMap<String, Vec<u8>> {
    let files = kept("reference/qwen3_vl").read_dir().unwrap().map(Result::unwrap);
    files.map(|file| (file.file_name().into_string().unwrap(), fs::read(file.path()).unwrap())).collect()
}

fn sha256(content: &[u8]) -> String {
    Sha256::digest(content).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn first_byte(head: &str) -> usize {
    head.lines().find_map(|line| line.strip_prefix("range: bytes=")?.trim_end_matches('-').parse().ok()).unwrap_or(0)
}

fn from_byte(start: usize, content: &[u8]) -> Vec<u8> {
    let partial =
        format!("206 Partial Content\r\nContent-Range: bytes {start}-{}/{}", content.len() - 1, content.len());
    response(if start == 0 { "200 OK" } else { &partial }, &content[start..])
}

fn redirect(location: &str) -> Vec<u8> {
    response(&format!("307 Temporary Redirect\r\nLocation: {location}"), b"")
}

impl State {
    fn answer(&mut self, head: &str) -> Vec<u8> {
        self.requests.push(head.to_owned());
        if let Some(status) = self.outage {
            return response(status, b"");
        }
        let entry = |(name, content): (&String, &Vec<u8>)| {
            let (hash, size) = (sha256(content), content.len());
            let large = (name == WEIGHTS).then(|| json!({"oid": hash, "size": size}));
            json!({"type": "file", "path": name, "oid": hash[..40], "size": size, "lfs": large})
        };
        let success = |body: Value| response("200 OK", body.to_string().as_bytes());
        match Vec::from_iter(head.split(' ').nth(1).unwrap().split('/'))[1..] {
            ["api", "models", "lab", "toy", "revision", "main"] => success(json!({"sha": self.main})),
            ["api", "models", "lab", "toy", "tree", COMMIT | NEWER] => success(self.files.iter().map(entry).collect()),
            _ if self.is_gated && !head.contains("bearer hf_secret\r\n") => response("401 Unauthorized", b""),
            ["lab", "toy", "resolve", COMMIT | NEWER, WEIGHTS] => self.weights(first_byte(head)),
            ["lab", "toy", "resolve", COMMIT | NEWER, name] => redirect(&format!("/small/{name}")),
            ["small", name] => response("200 OK", &self.files[name]),
            _ => response("404 Not Found", b""),
        }
    }

    fn weights(&mut self, start: usize) -> Vec<u8> {
        let content = &self.files[WEIGHTS];
        let whole = from_byte(start, content);
        let (head, body) = whole.split_at(whole.len() - (content.len() - start));
        match self.mishaps.pop_front() {
            None => self.store.as_deref().map_or(whole.clone(), redirect),
            Some(Mishap::Break) => [head, &body[..PIECE]].concat(),
            Some(Mishap::Stall) => {
                [String::from_utf8_lossy(head).replace("Connection: close\r\n", "").as_bytes(), &body[..PIECE]].concat()
            }
            Some(Mishap::Page(status)) => response(status, b"<html>"),
            Some(Mishap::BarePage) => b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n<html>".to_vec(),
            Some(Mishap::NoRange) => from_byte(0, content),
            Some(Mishap::Garbled) => [head, &vec![7; body.len()]].concat(),
        }
    }
}

impl Hub {
    fn start(mishaps: &[Mishap]) -> Self {
        let (files, mishaps) = (files(), mishaps.iter().copied().collect());
        let state =
            State { files, main: COMMIT, is_gated: false, outage: None, store: None, mishaps, requests: vec![] };
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        let url = serve(move |head, _| shared.lock().unwrap().answer(&head.to_lowercase()));
        Self { url, state, desk: Desk::new() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.desk.command(line);
        command.env_clear().env("HF_HOME", self.desk.path("home")).env("HF_ENDPOINT", &self.url);
        command
    }

    fn ask(&self, variables: &[(&str, &str)]) -> Finished {
        Finished::of(self.command(&format!("{ASK} lab/toy")).envs(variables.iter().copied()))
    }

    #[track_caller]
    fn assert_answers(&self, variables: &[(&str, &str)]) {
        let (finished, local) = (self.ask(variables), format!("{ASK} {}", toy("qwen3_vl")));
        assert_eq!(finished.stdout, self.desk.succeed(&local).stdout, "{}", finished.stderr);
    }

    #[track_caller]
    fn assert_fails(&self, variables: &[(&str, &str)], message: &str) {
        let Finished { status, stderr, .. } = self.ask(variables);
        let names_it = stderr.contains("lab/toy") || stderr.contains("lab--toy");
        assert!(status == Some(1) && names_it && stderr.contains(message), "{stderr}");
        assert!(!stderr.contains("hf_wrong"));
    }

    /// Those since the last call.
    fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state().requests)
    }

    /// From which byte each of those asked for the weights.
    fn starts(&self) -> Vec<usize> {
        self.requests().iter().filter(|head| head.contains(WEIGHTS)).map(|head| first_byte(head)).collect()
    }

    fn cached(&self, name: &str) -> PathBuf {
        self.desk.path("home/hub/models--lab--toy").join(name)
    }

    fn in_snapshot(&self, name: &str) -> PathBuf {
        self.cached("snapshots").join(COMMIT).join(name)
    }
}

#[test]
fn a_model_comes_from_hf_endpoint_into_hf_home_once_and_never_while_offline() {
    let hub = Hub::start(&[]);
    hub.assert_fails(&[("HF_HUB_OFFLINE", "true")], "while HF_HUB_OFFLINE is set");
    assert_eq!(hub.requests(), [""; 0]);
    hub.assert_answers(&[("HF_HUB_OFFLINE", "0")]);
    assert_eq!(fs::read_to_string(hub.cached("refs/main")).unwrap(), COMMIT);
    assert!(hub.in_snapshot(WEIGHTS).exists() && hub.cached("blobs").join(sha256(&files()[WEIGHTS])).exists());
    assert_eq!(hub.starts(), [0]);

    hub.assert_answers(&[]);
    hub.assert_answers(OFFLINE);
    assert_eq!(hub.requests(), [""; 0]);
}

#[cfg(unix)]
#[test]
fn a_cache_as_python_fills_it_needs_no_network() {
    let hub = Hub::start(&[]);
    for folder in [hub.cached("blobs"), hub.cached("refs"), hub.in_snapshot("")] {
        fs::create_dir_all(folder).unwrap();
    }
    fs::write(hub.cached("refs/main"), COMMIT).unwrap();
    for (number, (name, content)) in files().into_iter().enumerate() {
        fs::write(hub.cached(&format!("blobs/{number:040}")), content).unwrap();
        std::os::unix::fs::symlink(format!("../../blobs/{number:040}"), hub.in_snapshot(&name)).unwrap();
    }
    hub.assert_answers(&[]);
    assert_eq!(hub.requests(), [""; 0]);
}

#[test]
fn a_snapshot_that_lacks_a_file_is_not_whole_and_only_that_file_is_fetched() {
    let hub = Hub::start(&[]);
    hub.state().files.insert("processor_config.json".into(), br#"{"image_seq_len": 64}"#.to_vec());
    hub.assert_answers(&[]);
    for name in ["preprocessor_config.json", "tokenizer.json", "chat_template.jinja", WEIGHTS] {
        fs::remove_file(hub.in_snapshot(name).canonicalize().unwrap()).unwrap();
        hub.requests();
        hub.assert_fails(OFFLINE, "lacks it");
        hub.assert_answers(&[]);
        assert!(hub.requests().iter().filter(|head| head.contains("/resolve/")).all(|head| head.contains(name)));
    }
}

#[test]
fn a_model_that_came_by_its_commit_is_found_by_name_without_the_hub_and_is_called_main_only_if_it_is() {
    let hub = Hub::start(&[]);
    let succeed = |line: &str| {
        let finished = Finished::of(&mut hub.command(line));
        assert_eq!(finished.status, Some(0), "{}", finished.stderr);
    };
    succeed("train --stage all --config tiny --backbone lab/toy --out run --max-steps 2");
    for (main, noted) in [(COMMIT, Some(COMMIT)), (NEWER, None)] {
        fs::remove_dir_all(hub.desk.path("home")).unwrap();
        hub.state().main = main;
        succeed("infer --checkpoint run --answerer generator --question Tidy? --max-new-tokens 1 --view 1.png");
        hub.assert_answers(OFFLINE);
        assert_eq!(fs::read_to_string(hub.cached("refs/main")).ok().as_deref(), noted);
    }
    hub.state().outage = Some(BUSY);
    assert!(hub.ask(&[]).stderr.contains("without the hub, lab/toy is taken from"));

    hub.state().outage = None;
    hub.requests();
    hub.assert_answers(&[]);
    assert_eq!((fs::read_to_string(hub.cached("refs/main")).unwrap().as_str(), hub.starts()), (NEWER, vec![]));
}

#[test]
fn a_gated_model_asks_for_a_token_and_takes_hf_token_or_the_saved_one() {
    let hub = Hub::start(&[]);
    hub.state().is_gated = true;
    hub.assert_fails(&[], "set HF_TOKEN");
    hub.assert_fails(&[("HF_TOKEN", "hf_wrong")], "accept its terms");
    hub.assert_fails(&[("HF_TOKEN", "hf_wrong\nhf_wrong")], "the token alone");
    hub.assert_answers(&[("HF_TOKEN", "hf_secret\n")]);

    fs::remove_dir_all(hub.cached("")).unwrap();
    hub.desk.write("home/token", "hf_secret\n");
    hub.assert_answers(&[("HF_TOKEN", "")]);
}

#[test]
fn another_host_that_holds_the_weights_gets_the_range_and_never_the_token() {
    let (hub, heads) = (Hub::start(&[Mishap::Break]), Arc::new(Mutex::new(Vec::new())));
    let shared = heads.clone();
    let store = serve(move |head, _| {
        let head = head.to_lowercase();
        shared.lock().unwrap().push(head.clone());
        if head.starts_with("get /near") { from_byte(first_byte(&head), &files()[WEIGHTS]) } else { redirect("/near") }
    });
    hub.state().store = Some(store.replace("127.0.0.1", "localhost"));
    hub.assert_answers(&[("HF_TOKEN", "hf_secret"), ("HF_HUB_DISABLE_XET", "1")]);
    let seen = Vec::from_iter(heads.lock().unwrap().iter().map(|head| (first_byte(head), head.contains("hf_secret"))));
    assert_eq!(seen, [(PIECE, false); 2]);
}

#[cfg(unix)]
#[test]
fn a_tilde_in_hf_home_is_the_home_folder() {
    let hub = Hub::start(&[]);
    hub.assert_answers(&[("HOME", hub.desk.path("").to_str().unwrap()), ("HF_HOME", "~/home")]);
    assert!(hub.in_snapshot(WEIGHTS).exists() && !hub.desk.path("~").exists());
}

#[test]
fn a_download_goes_on_from_where_it_broke_off_or_stalled_however_often() {
    let hub = Hub::start(&[[Mishap::Break; 6].as_slice(), &[Mishap::Stall, Mishap::NoRange]].concat());
    hub.assert_answers(&[("HF_HUB_DOWNLOAD_TIMEOUT", "2")]);
    assert_eq!(hub.starts(), Vec::from_iter((0..8).map(|pieces| pieces * PIECE)));
    assert_eq!(fs::read(hub.in_snapshot(WEIGHTS)).unwrap(), files()[WEIGHTS]);
}

#[test]
fn a_later_run_goes_on_from_the_same_byte_and_no_page_of_error_is_kept() {
    for (mishap, message) in [
        (Mishap::Page("410 Gone"), "does not give it: 410"),
        (Mishap::Page("200 OK"), "something else in place of model"),
        (Mishap::Page("206 Partial Content\r\nContent-Range: bytes 0-5/6"), "something else in place of model"),
        (Mishap::BarePage, "something else in place of model"),
    ] {
        let hub = Hub::start(&[mishap, Mishap::Break, mishap]);
        hub.assert_fails(&[], message);
        hub.assert_fails(&[], message);
        hub.assert_fails(OFFLINE, "lacks it");
        hub.assert_answers(&[]);
        assert_eq!(hub.starts(), [0, 0, PIECE, PIECE]);
    }
}

#[test]
fn pieces_of_different_files_are_never_joined() {
    let hub = Hub::start(&[Mishap::Break, Mishap::Garbled]);
    hub.assert_fails(&[], "something else in place of model");
    hub.assert_answers(&[]);
    assert_eq!(hub.starts(), [0, PIECE, 0]);

    let hub = Hub::start(&[Mishap::Break, Mishap::Page(AWAY)]);
    hub.state().files.get_mut(WEIGHTS).unwrap().reverse();
    hub.assert_fails(&[], "run again later");
    hub.state().main = NEWER;
    hub.state().files = files();
    hub.assert_answers(&[]);
    assert_eq!(hub.starts(), [0, PIECE, 0]);
}

#[test]
fn a_busy_hub_is_asked_five_times_unless_it_wants_a_long_wait() {
    let hub = Hub::start(&[Mishap::Page(BUSY); 4]);
    for (outage, message, requests) in [(AWAY, "a wait of 3600 s", 1), (BUSY, "the hub is busy", 5)] {
        hub.state().outage = Some(outage);
        hub.assert_fails(&[], message);
        assert_eq!(hub.requests().len(), requests);
    }
    hub.state().outage = None;
    hub.assert_answers(&[]);
    assert_eq!(hub.starts(), [0; 5]);
}

#[test]
fn a_model_of_another_type_is_refused_before_its_weights_are_fetched() {
    let hub = Hub::start(&[]);
    hub.state().files.insert("config.json".into(), br#"{"model_type": "gpt2"}"#.to_vec());
    hub.assert_fails(&[], "model_type gpt2 is not supported");
    assert!(hub.starts().is_empty());
}

#[test]
fn processes_that_share_a_cache_fetch_the_weights_once() {
    let hub = Hub::start(&[]);
    std::thread::scope(|threads| {
        for _ in 0..3 {
            threads.spawn(|| hub.assert_answers(&[]));
        }
    });
    assert_eq!(hub.starts(), [0]);
}
