//! The routes of OpenAI's chat API.

use std::time::{SystemTime, UNIX_EPOCH};

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use worldflow::{Answer, Error, Progress, WarningKind};
use worldflow_core::rows::without_image_tags;
use worldflow_reason::evidence::REFERENCE_LABEL;

use super::pictures::{Content, pixels};
use super::refusal::{Refusal, Reply};
use super::upload::Fields;
use super::{Server, Shared, secret};

const MODEL: &str = "worldflow";

/// Any other field, such as `model` or `temperature`, has no bearing on the answer.
#[derive(Deserialize)]
pub(super) struct Request {
    messages: Vec<Message>,
    stream: Option<bool>,
    n: Option<u32>,
}

#[derive(Deserialize)]
struct Message {
    role: String,
    #[serde(default)]
    content: Value,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part {
    Text { text: String },
    ImageUrl { image_url: Value },
}

/// The pictures of all the user's turns, and the words of the last.
#[derive(Default)]
struct Prompt {
    labels: Vec<String>,
    pictures: Vec<Content>,
    question: String,
}

/// A completion, or a chunk of one.
#[derive(Serialize)]
struct Completion<'a> {
    id: &'a str,
    object: &'static str,
    created: u64,
    model: &'static str,
    choices: [Value; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    worldflow: Option<&'a Answer>,
}

pub(super) async fn models() -> Json<Value> {
    Json(json!({"object": "list", "data": [{"id": MODEL, "object": "model", "created": 0, "owned_by": MODEL}]}))
}

pub(super) async fn complete(State(server): Shared, Fields(request): Fields<Request>) -> Reply<Response> {
    if request.n.is_some_and(|choices| choices != 1) {
        return Err(Refusal::bad_request("`n` must be 1, since a question has one answer"));
    }
    let prompt = Prompt::of(request.messages)?;
    server.options.admit_views(prompt.labels.len(), &prompt.labels)?;
    let outcome = server.work(|server, progress| prompt.answer(server, progress)).await?;

    let (answer, refusal) = (outcome.as_ref().ok(), outcome.as_ref().err());
    let message = json!({"role": "assistant", "content": answer.map_or("", |own| &own.answer), "refusal": refusal});
    let is_cut_short = answer.iter().flat_map(|own| &own.warnings).any(|one| one.kind == WarningKind::AnswerCutShort);
    let (id, end) = (format!("chatcmpl-{}", secret()), if is_cut_short { "length" } else { "stop" });
    let whole = Completion {
        id: &id,
        object: "chat.completion",
        created: SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs(),
        model: MODEL,
        choices: [json!({"index": 0, "message": message, "finish_reason": end})],
        usage: Some(usage(answer)),
        worldflow: answer,
    };
    if request.stream != Some(true) {
        return Ok(Json(whole).into_response());
    }
    let choices = |delta: Value, end: Option<&str>| [json!({"index": 0, "delta": delta, "finish_reason": end})];
    let last = Completion { object: "chat.completion.chunk", choices: choices(json!({}), Some(end)), ..whole };
    let first = Completion { choices: choices(message, None), usage: None, worldflow: None, ..last };
    let [first, last] = [first, last].map(|chunk| serde_json::to_string(&chunk).map_err(Refusal::internal));
    let events = format!("data: {}\n\ndata: {}\n\ndata: [DONE]\n\n", first?, last?);
    Ok(([(header::CONTENT_TYPE, "text/event-stream")], events).into_response())
}

/// The evidence answerer uses no tokens.
fn usage(answer: Option<&Answer>) -> Value {
    let generation = answer.and_then(|answer| answer.generation.as_ref());
    let (read, written) = generation.map_or((0, 0), |own| (own.prompt_tokens, own.token_ids.len()));
    json!({"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written})
}

impl Prompt {
    fn of(messages: Vec<Message>) -> Reply<Self> {
        let mut prompt = Self::default();
        for Message { content, .. } in messages.into_iter().filter(|message| message.role == "user") {
            prompt.read_turn(match content {
                Value::String(text) => vec![Part::Text { text }],
                parts => serde_json::from_value(parts)
                    .map_err(|fault| Refusal::bad_request(format!("`content`: {fault}")))?,
            })?;
        }
        Ok(prompt)
    }

    /// A line that ends in a colon is the label of a picture that comes next, unless the turn has no other words.
    fn read_turn(&mut self, parts: Vec<Part>) -> Reply<()> {
        let lines =
            parts.iter().flat_map(|part| if let Part::Text { text } = part { text.lines() } else { "".lines() });
        let has_labels = lines.filter(|line| !without_image_tags(line).trim().is_empty()).count() > 1;
        let mut words = String::new();
        for part in parts {
            match part {
                Part::Text { text } => words = format!("{words}\n{}", without_image_tags(&text)).trim().to_owned(),
                Part::ImageUrl { mut image_url } => {
                    let url = image_url.get_mut("url").map(Value::take).unwrap_or(image_url);
                    self.pictures.push(serde_json::from_value(url).map_err(Refusal::bad_request)?);
                    let (before, line) = words.rsplit_once('\n').unwrap_or(("", &words));
                    let label = line.strip_suffix(':').filter(|_| has_labels).map(|label| label.trim().to_owned());
                    if label.is_some() {
                        words.truncate(before.trim_end().len());
                    }
                    let number = 1 + self.labels.iter().filter(|label| *label != REFERENCE_LABEL).count();
                    self.labels.push(label.unwrap_or_else(|| format!("View {number}")));
                }
            }
        }
        self.question = words;
        Ok(())
    }

    /// The answer, or the model's own reason for giving none.
    fn answer(self, server: &Server, progress: Progress) -> Reply<Result<Answer, String>> {
        let mut views = Vec::new();
        for (picture, label) in self.pictures.into_iter().zip(self.labels) {
            let view = picture.view(label)?;
            server.limits.admit(views.iter().map(pixels).sum(), &view)?;
            views.push(view);
        }
        let table = server.model.observe_with(&views, progress)?;
        match if self.question.is_empty() { table.describe() } else { table.ask_with(&self.question, progress) } {
            Err(Error::Question { message, .. }) => Ok(Err(message)),
            outcome => Ok(Ok(outcome?)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each turn is its parts, with `#` for a picture.
    fn read(turns: &[&[&str]]) -> (String, String) {
        let part = |&text: &&str| match text {
            "#" => json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,AA\n=="}}),
            _ => json!({"type": "text", "text": text}),
        };
        let turn = |parts: &&[&str]| {
            let reply = Message { role: "assistant".into(), content: Value::Null };
            [Message { role: "user".into(), content: parts.iter().map(part).collect() }, reply]
        };
        let prompt = Prompt::of(turns.iter().flat_map(turn).collect()).unwrap();
        (prompt.labels.join("|"), prompt.question)
    }

    #[test]
    fn labels_and_the_question_are_found_however_a_client_orders_them() {
        let cases: [(&[&[&str]], _, _); 8] = [
            (&[&["Base:", "#", "A: ", "#", "Any mugs?"]], "Base|A", "Any mugs?"),
            (&[&["Any mugs?\r\nBase:", "#", "#"]], "Base|View 2", "Any mugs?"),
            (&[&["<image> <image>\nAny mugs?", "#", "#"]], "View 1|View 2", "Any mugs?"),
            (&[&["#", "Reference:", "#", "#", "Which?\n1. a\n2. b"]], "View 1|Reference|View 2", "Which?\n1. a\n2. b"),
            (&[&["Count the mugs:", "#", "#"]], "View 1|View 2", "Count the mugs:"),
            (&[&["A:", "#", "B:", "#"]], "A|B", ""),
            (&[&["#", "Any mugs?"], &["#", "Any cans?"]], "View 1|View 2", "Any cans?"),
            (&[&["#"]], "View 1", ""),
        ];
        for (turns, labels, question) in cases {
            assert_eq!(read(turns), (labels.into(), question.into()), "{turns:?}");
        }
    }
}
