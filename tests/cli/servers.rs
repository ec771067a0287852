//! `eval --endpoint` and `--judge`, against a server that each test starts on loopback.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::http::{response, serve};
use crate::{Desk, json_lines};

struct Request {
    /// The first line and the headers, in lower case.
    head: String,
    body: Value,
    time: Instant,
}

struct Server {
    url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Request {
    fn parts(&self) -> &Vec<Value> {
        self.body["messages"][0]["content"].as_array().unwrap()
    }

    /// All its text, with the number of the desk's picture in place of each image.
    fn prompt(&self) -> String {
        let part = |part: &Value| match part["image_url"]["url"].as_str() {
            Some(uri) => {
                let sent = image::load_from_memory(&BASE64_STANDARD.decode(uri.split_once(',').unwrap().1).unwrap());
                let kept = |number| image::open(crate::kept(&format!("reference/shapes-{number}.png"))).unwrap();
                format!(
                    "<{}>",
                    (1..=3).find(|number| kept(*number).to_rgb8() == sent.as_ref().unwrap().to_rgb8()).unwrap()
                )
            }
            None => part["text"].as_str().unwrap().to_owned(),
        };
        self.parts().iter().map(part).collect()
    }
}

impl Server {
    /// `respond` is told how many requests came before, and gives a status with any headers, and a body.
    fn start(respond: impl Fn(&Request, usize) -> (&'static str, String) + Send + 'static) -> Self {
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let shared = requests.clone();
        let url = serve(move |head, body| {
            let request = Request {
                head: head.to_lowercase(),
                body: serde_json::from_slice(body).unwrap(),
                time: Instant::now(),
            };
            let mut requests = shared.lock().unwrap();
            let (status, body) = respond(&request, requests.len());
            requests.push(request);
            response(status, body.as_bytes())
        });
        Self { url: url + "/v1", requests }
    }

    /// Those since the last call.
    fn prompts(&self) -> Vec<String> {
        self.requests.lock().unwrap().drain(..).map(|request| request.prompt()).collect()
    }

    fn eval(&self, rest: &str) -> String {
        format!("eval --data q.jsonl --endpoint {} --endpoint-model m {rest}", self.url)
    }
}

fn says(text: &str) -> (&'static str, String) {
    ("200 OK", json!({"choices": [{"message": {"role": "assistant", "content": text}}]}).to_string())
}

/// A desk whose `q.jsonl` has a count of 3, a count of 2 and a "no".
fn desk() -> Desk {
    let desk = Desk::new();
    let rows = [("a", "Cats?", "3"), ("b", "Dogs?", "2"), ("c", "Same?", "no")].map(|(id, question, answer)| {
        json!({"id": id, "images": ["1.png", "2.png"], "question": question, "answer": answer}).to_string()
    });
    desk.write("q.jsonl", rows.join("\n"));
    desk
}

#[test]
fn a_server_gets_the_native_prompt_in_each_control_and_its_counts_are_compared() {
    let count = |request: &Request, _| {
        says(if request.parts().len() == 5 { "3" } else { ["1", "2"][request.prompt().matches("<2>").count()] })
    };
    let (desk, server) = (desk(), Server::start(count));
    let scores = desk.json(&server.eval("--max-new-tokens 7 --out r.jsonl --report page.html"));
    assert_eq!(
        (&scores["tasks"], &scores["views"]),
        (&json!({"count": 0.5, "consistency": 0.0}), &json!({"2": 1.0 / 3.0}))
    );
    {
        let first = &server.requests.lock().unwrap()[0];
        assert!(first.head.starts_with("post /v1/chat/completions ") && !first.head.contains("authorization"));
        assert_eq!([&first.body["model"], &first.body["max_tokens"]], [&json!("m"), &json!(7)]);
    }
    assert_eq!(server.prompts()[0], "View 1:<1>View 2:<2>Cats?");
    assert_eq!(desk.read_text("page.html").matches("<article>").count(), 2);

    let scores = desk.json(&server.eval("--max-new-tokens 7 --out r.jsonl --control per-view"));
    assert_eq!(server.prompts(), ["View 1:<1>Cats?", "View 1:<1>Dogs?", "View 2:<2>Cats?", "View 2:<2>Dogs?"]);
    let expected =
        json!({"n": 2, "agrees_with_larger": 0.0, "agrees_with_sum": 1.0, "larger_is_right": 0.5, "sum_is_right": 0.5});
    assert_eq!(scores["per_view"]["count"], expected);
    assert_eq!(
        desk.json("eval --data q.jsonl --predictions r.jsonl --control per-view")["per_view"],
        scores["per_view"]
    );

    for (control, prompt) in [("reversed", "View 2:<2>View 1:<1>Cats?"), ("no-image", "Cats?")] {
        assert_eq!(desk.json(&server.eval(&format!("--control {control}")))["provenance"]["control"], control);
        assert_eq!(server.prompts()[0], prompt);
        desk.fail(&server.eval(&format!("--max-new-tokens 7 --out r.jsonl --control {control}")), 1, "another model's");
    }
}

#[test]
fn a_busy_server_is_asked_again_no_sooner_than_it_says() {
    let server = Server::start(|_, earlier| match earlier {
        0 => ("429 Too Many Requests\r\nRetry-After: 2", String::new()),
        1 => ("503 Service Unavailable", String::new()),
        2 => ("503 Service Unavailable\r\nRetry-After: Sun, 06 Nov 1994 08:49:37 GMT", String::new()),
        _ => says("3"),
    });
    let scores = desk().json(&server.eval(""));
    assert_eq!([&scores["n"], &scores["failed"]], [3, 0]);
    let times: Vec<Instant> = server.requests.lock().unwrap().iter().map(|request| request.time).collect();
    assert!(times[1] - times[0] >= Duration::from_secs(2) && times[2] - times[1] >= Duration::from_secs(1));
}

#[test]
fn a_failed_request_is_not_scored_and_is_asked_again_and_no_key_is_shown() {
    const KEY: &str = "sk-very-secret";
    let server = Server::start(|request, earlier| match (earlier, request.head.contains(&format!("bearer {KEY}"))) {
        (_, false) => ("401 Unauthorized", String::new()),
        (0, _) => says(&format!("3. Your key is {KEY}")),
        (1, _) => ("400 Bad Request", format!("{KEY} may not ask this")),
        (2, _) => ("200 OK", "<html>".into()),
        _ => says("2"),
    });
    let (desk, line) = (desk(), server.eval("--out r.jsonl --report page.html --json"));
    let run = |line: &str| desk.command(line).env("WORLDFLOW_API_KEY", KEY).output().unwrap();
    let first = run(&line);
    let scores: Value = serde_json::from_slice(&first.stdout).unwrap();
    assert_eq!([&scores["n"], &scores["failed"], &scores["overall"]], [&json!(1), &json!(2), &json!(1.0)]);
    let all =
        String::from_utf8([first.stdout, first.stderr, desk.read("r.jsonl"), desk.read("page.html")].concat()).unwrap();
    assert!(all.contains("400 Bad Request") && !all.contains(KEY), "{all}");

    let scores: Value = serde_json::from_slice(&run(&format!("{line} --parallel 2")).stdout).unwrap();
    assert_eq!([&scores["n"], &scores["failed"], &scores["tasks"]["count"]], [&json!(3), &json!(0), &json!(1.0)]);
    assert_eq!((server.prompts().len(), json_lines(&desk.read("r.jsonl")).len()), (5, 3));
    desk.fail(&server.eval(""), 1, "401 Unauthorized");
    desk.fail("eval --data q.jsonl --endpoint localhost:1 --endpoint-model m", 2, "must be like http://");
}

#[test]
fn a_reply_that_runs_out_of_tokens_before_its_answer_fails_and_is_asked_again() {
    let cut_off =
        |message| ("200 OK", json!({"choices": [{"message": message, "finish_reason": "length"}]}).to_string());
    let server = Server::start(move |_, earlier| match earlier {
        0 => cut_off(json!({"content": "3, because"})),
        1 => cut_off(json!({"content": null, "reasoning_content": "I see 2"})),
        2 => cut_off(json!({"content": "<think>Perhaps no"})),
        3 => cut_off(json!({"content": "<think>2</think>\n"})),
        4 | 5 => says(""),
        _ => cut_off(json!({"content": "The user wants to know if 3"})),
    });
    let (desk, line) = (desk(), server.eval("--max-new-tokens 7 --out r.jsonl --json"));
    for (answered, failed) in [(1, 2), (2, 1), (3, 0)] {
        let finished = desk.succeed(&line);
        let scores: Value = serde_json::from_str(&finished.stdout).unwrap();
        assert_eq!([&scores["n"], &scores["failed"]], [answered, failed]);
        assert_eq!(json_lines(&desk.read("r.jsonl")).len(), answered);
        assert_eq!(finished.stderr.contains("raise --max-new-tokens"), failed > 0, "{}", finished.stderr);
    }
    desk.fail(&server.eval("--endpoint-thinking"), 1, "ran out of tokens");
}

#[test]
fn thinking_is_off_unless_it_is_asked_for_which_makes_another_model() {
    let (desk, server) = (desk(), Server::start(|_, _| says("3")));
    for (flags, thinking) in [("--out r.jsonl", false), ("--endpoint-thinking", true)] {
        desk.succeed(&server.eval(flags));
        let last = server.requests.lock().unwrap().pop().unwrap();
        assert_eq!(last.body["chat_template_kwargs"], json!({"enable_thinking": thinking}));
    }
    desk.fail(&server.eval("--endpoint-thinking --out r.jsonl"), 1, "another model's");
}

#[test]
fn a_field_that_the_server_refuses_is_dropped_or_renamed_once() {
    let refusals = [
        ("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        ("chat_template_kwargs", "Unrecognized request argument supplied: chat_template_kwargs"),
        ("temperature", "Unsupported value: 'temperature' does not support 0 with this model."),
    ];
    let server =
        Server::start(move |request, _| match refusals.iter().find(|(field, _)| !request.body[field].is_null()) {
            Some((_, message)) => ("400 Bad Request", json!({"error": {"message": message}}).to_string()),
            None => says("3"),
        });
    let stderr = desk().succeed(&server.eval("--max-new-tokens 7")).stderr;
    assert_eq!(stderr.matches("is asked without temperature").count(), 1, "{stderr}");
    let requests = server.requests.lock().unwrap();
    assert_eq!(requests.len(), 6);
    assert!(requests[3..].iter().all(|request| request.body["max_completion_tokens"] == 7));
}

#[test]
fn a_refusal_need_not_name_the_unknown_field_and_one_bad_question_changes_nothing() {
    let has_template = |request: &Request| request.body.get("chat_template_kwargs").is_some();
    let strict =
        Server::start(
            move |request, _| {
                if has_template(request) { ("422 Unprocessable Entity", "No.".into()) } else { says("3") }
            },
        );
    assert_eq!(desk().json(&strict.eval(""))["failed"], 0);
    assert_eq!(Vec::from_iter(strict.requests.lock().unwrap().iter().map(has_template)), [true, false, false, false]);

    let fussy = Server::start(|request, _| {
        if request.prompt().contains("Dogs?") { says("2") } else { ("400 Bad Request", "Too long.".into()) }
    });
    assert_eq!(desk().json(&fussy.eval(""))["failed"], 2);
    assert_eq!(Vec::from_iter(fussy.requests.lock().unwrap().iter().map(has_template)), [true, false, true, true]);
}

#[test]
fn a_password_in_the_url_is_sent_and_a_redirect_is_named_and_not_followed() {
    let server = Server::start(|_, _| ("308 Permanent Redirect\r\nLocation: /v2/chat/completions", String::new()));
    desk().fail(&server.eval("").replace("http://", "http://me:p%40ss@"), 1, "/v2/chat/completions");
    let login = format!("authorization: basic {}", BASE64_STANDARD.encode("me:p@ss").to_lowercase());
    let requests = server.requests.lock().unwrap();
    assert!(requests.len() == 3 && requests[0].head.contains(&login));
}

#[test]
fn a_judge_marks_free_text_and_its_verdicts_are_kept() {
    let judge = Server::start(|request, earlier| match request.prompt() {
        _ if !request.head.contains("bearer judges-own") => ("401 Unauthorized", String::new()),
        prompt if prompt.ends_with("Right answer: 3\nReply: a trio") => says("CORRECT"),
        prompt if prompt.contains("Same?") && earlier == 2 => says("Hard to say"),
        _ => says("The reply is incorrect."),
    });
    let desk = desk();
    let score = |first: &str| {
        let rows = [("a", first), ("b", "a dozen"), ("c", "who knows")]
            .map(|(id, answer)| json!({"id": id, "answer": answer}).to_string());
        desk.write("p.jsonl", rows.join("\n"));
        let _ = std::fs::remove_file(desk.path("r.jsonl"));
        let line = format!(
            "eval --data q.jsonl --predictions p.jsonl --out r.jsonl --judge {} --judge-model j --json",
            judge.url
        );
        let output = desk.command(&line).env("WORLDFLOW_JUDGE_KEY", "judges-own").output().unwrap();
        let scores: Value = serde_json::from_slice(&output.stdout).unwrap();
        (scores["overall"].as_f64().unwrap(), scores["failed"].as_u64().unwrap(), judge.requests.lock().unwrap().len())
    };
    assert_eq!([score("a trio"), score("a trio"), score("a pair")], [(0.5, 1, 3), (1.0 / 3.0, 0, 4), (0.0, 0, 5)]);
}
