//! `worldflow serve`, on a run of `tiny`. The tests of `python/` drive its page and an OpenAI client.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::Desk;

const MUGS: &str = "How many mugs are on the table?";
const CHAT: &str = "POST /v1/chat/completions";

struct Served {
    process: Child,
    port: u16,
    announced: Value,
}

impl Served {
    fn start(desk: &Desk, flags: &str) -> Self {
        let mut command = desk.command(&format!("serve --checkpoint run --port 0 --json {flags}"));
        let mut process = command.env_remove("WORLDFLOW_SERVE_KEY").stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let announced: Value = serde_json::from_str(&line).unwrap();
        Self { process, port: announced["port"].as_u64().unwrap() as u16, announced }
    }

    /// Sends the head of a request whose body has `length` bytes.
    fn begin(&self, route: &str, headers: &str, length: usize) -> TcpStream {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let host = if headers.contains("Host:") { String::new() } else { format!("Host: localhost:{}\r\n", self.port) };
        write!(stream, "{route} HTTP/1.1\r\n{host}{headers}Connection: close\r\nContent-Length: {length}\r\n\r\n")
            .unwrap();
        stream
    }

    fn send(&self, route: &str, headers: &str, body: &str) -> TcpStream {
        let mut stream = self.begin(route, headers, body.len());
        stream.write_all(body.as_bytes()).unwrap();
        stream
    }

    #[track_caller]
    fn ok(&self, route: &str, body: Value) -> Value {
        let (status, reply) = reply(self.send(route, "", &body.to_string()));
        assert!((200..300).contains(&status), "{route}: {status} {reply}");
        reply
    }

    #[track_caller]
    fn refuses(&self, route: &str, body: Value, status: u16, cause: &str) {
        let (own, reply) = reply(self.send(route, "", &body.to_string()));
        assert!(own == status && reply["error"].to_string().contains(cause), "{route}: {own} {reply}");
    }

    /// The path of a new table.
    fn table(&self, body: Value) -> String {
        format!("/tables/{}", self.ok("POST /tables", body)["id"].as_str().unwrap())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        _ = (self.process.kill(), self.process.wait());
    }
}

fn reply(mut stream: TcpStream) -> (u16, Value) {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    (text[9..12].parse().unwrap(), serde_json::from_str(text.split_once("\r\n\r\n").unwrap().1).unwrap_or_default())
}

fn url(content: impl AsRef<[u8]>) -> String {
    format!("data:application/octet-stream;base64,{}", BASE64_STANDARD.encode(content))
}

fn chat(urls: &[String], question: &str) -> Value {
    let pictures = urls.iter().map(|url| json!({"type": "image_url", "image_url": {"url": url}}));
    let content = Vec::from_iter(pictures.chain([json!({"type": "text", "text": question})]));
    json!({"model": "any", "messages": [{"role": "user", "content": content}]})
}

#[test]
fn chats_tables_and_eval_get_what_the_command_gives() {
    let desk = Desk::with_run();
    let (server, urls) = (Served::start(&desk, ""), ["1.png", "2.png"].map(|name| url(desk.read(name))));
    let expected = desk.json(&format!("infer --checkpoint run --view 1.png 2.png --question '{MUGS}'"));
    let completion = server.ok(CHAT, chat(&urls, MUGS));
    assert_eq!(
        [&completion["worldflow"], &completion["choices"][0]["message"]["content"]],
        [&expected, &expected["answer"]]
    );

    let table = server.table(json!({}));
    let labels = urls.map(|url| server.ok(&format!("POST {table}/views"), json!({"image": url}))["label"].take());
    server.refuses(&format!("POST {table}/views"), json!({"image": url("text")}), 400, "is no JPEG");
    assert_eq!(labels, ["View 1", "View 2"]);
    assert_eq!(server.ok(&format!("POST {table}/questions"), json!({"question": MUGS})), expected);
    server.ok(&format!("DELETE {table}"), json!({}));
    server.refuses(&format!("POST {table}/questions"), json!({}), 404, "unknown_table");

    desk.succeed("generate --config tiny --splits dev --out data");
    let endpoint = format!("--endpoint http://localhost:{} --endpoint-model worldflow --parallel 3", server.port);
    let [own, served] = [("--checkpoint run", "own"), (&endpoint, "served")].map(|(model, out)| {
        let scores = desk.json(&format!("eval --data data {model} --out {out}.jsonl"));
        let rows = crate::json_lines(&desk.read(&format!("{out}.jsonl")));
        let replies = rows.iter().map(|row| (row["id"].to_string(), row["answer"].to_string()));
        (scores["overall"].as_f64().unwrap(), std::collections::BTreeMap::from_iter(replies))
    });
    assert_eq!(own, served);
}

#[test]
fn a_request_can_name_no_file_and_no_url() {
    let desk = Desk::with_run();
    let (server, file) = (Served::start(&desk, ""), desk.path("1.png").display().to_string());
    for name in
        ["1.png".to_owned(), format!("file://{file}"), format!("http://localhost:{}/example-1.png", server.port)]
    {
        server.refuses(CHAT, chat(&[name], MUGS), 400, "fetches and opens nothing");
    }
    let capture = |image: &str| {
        let row = url(json!({"images": [image]}).to_string());
        json!({"capture": {"t/capture.json": row, "t/own.png": url(desk.read("2.png"))}})
    };
    for image in ["../1.png", &file] {
        server.refuses("POST /tables", capture(image), 400, "not among the files");
    }
    let answer = server.ok(&format!("POST {}/questions", server.table(capture("./own.png"))), json!({}));
    assert_eq!(answer, desk.json("infer --checkpoint run --view 2.png"));
}

#[test]
fn other_origins_and_hosts_are_refused_and_a_server_that_others_reach_needs_its_key() {
    let desk = Desk::with_run();
    let status = |server: &Served, route, headers: &str| reply(server.send(route, headers, "")).0;
    let local = Served::start(&desk, "");
    let cases = [
        ("Host: [::1]:9\r\nOrigin: http://[::1]:9\r\n", 201),
        ("Host: rebound.example\r\nOrigin: http://rebound.example\r\n", 403),
        ("Host: localhost.rebound.example\r\n", 403),
        ("Origin: http://localhost:1\r\n", 403),
        ("Origin: null\r\n", 403),
    ];
    cases.into_iter().for_each(|(headers, own)| assert_eq!(status(&local, "POST /tables", headers), own, "{headers}"));
    assert_eq!(local.announced["links"], json!([format!("http://127.0.0.1:{}/", local.port)]));

    for flags in ["--host 0.0.0.0", "--allow-host lab.example"] {
        let shared = Served::start(&desk, flags);
        let key = shared.announced["key"].as_str().unwrap();
        assert!(shared.announced["links"][0].as_str().unwrap().ends_with(&format!("/#key={key}")));
        let given = ["", "Authorization: Bearer other\r\n", &format!("Authorization: Bearer {key}\r\n")];
        assert_eq!(given.map(|headers| status(&shared, "GET /v1/models", headers)), [401, 401, 200]);
        assert_eq!(status(&shared, "GET /", "Host: lab.example\r\n"), if flags.contains("lab") { 200 } else { 403 });
    }
}

#[test]
fn each_limit_has_its_refusal_and_a_stalled_client_harms_no_other() {
    let desk = Desk::with_run();
    let server =
        Served::start(&desk, "--max-body-mb 1 --max-tables 1 --max-queue 2 --max-megapixels 1 --idle-seconds 3");
    let (picture, _stalled) = ([url(desk.read("1.png"))], [(); 20].map(|()| server.begin(CHAT, "", 1000)));
    assert_eq!(reply(server.begin(CHAT, "", 2 << 20)).0, 413);
    server.refuses(CHAT, chat(&vec![url(""); 17], MUGS), 400, "at most 16");
    server.refuses(CHAT, json!({"messages": 1}), 400, "cannot be read");
    image::RgbImage::new(1001, 1000).save(desk.path("large.png")).unwrap();
    server.refuses(CHAT, chat(&[url(desk.read("large.png"))], MUGS), 413, "too_many_pixels");

    // A language model's answer keeps the queue from emptying.
    let body = chat(&picture, "Describe the weather.").to_string();
    let replies = [(); 20].map(|()| server.send(CHAT, "", &body)).map(reply);
    let count = |status| replies.iter().filter(|(own, _)| *own == status).count();
    assert!(count(200) >= 2 && count(429) >= 1 && count(200) + count(429) == 20, "{replies:?}");
    drop([(); 2].map(|()| server.send(CHAT, "", &body)));

    let table = server.table(json!({}));
    server.refuses("POST /tables", json!({}), 429, "too_many_tables");
    let is_free = |_| {
        std::thread::sleep(Duration::from_millis(200));
        reply(server.send("POST /tables", "", "")).0 == 201
    };
    assert!((0..300).any(is_free));
    server.refuses(&format!("POST {table}/questions"), json!({}), 404, "idle");
    server.ok(CHAT, chat(&picture, MUGS));
}

#[cfg(unix)]
#[test]
fn a_signal_lets_a_request_that_is_under_way_finish() {
    let desk = Desk::with_run();
    let (mut server, body) = (Served::start(&desk, ""), chat(&[url(desk.read("1.png"))], MUGS).to_string());
    let mut stream = server.begin(CHAT, "Expect: 100-continue\r\n", body.len());
    stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    std::process::Command::new("sh").args(["-c", &format!("kill {}", server.process.id())]).status().unwrap();
    while TcpStream::connect(("127.0.0.1", server.port)).is_ok() {
        std::thread::sleep(Duration::from_millis(20));
    }
    stream.write_all(body.as_bytes()).unwrap();
    assert_eq!((reply(stream).0, server.process.wait().unwrap().code()), (200, Some(0)));
}
