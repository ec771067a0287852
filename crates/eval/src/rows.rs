//! JSONL files of replies, whether `eval --out`, `infer --batch` or another program wrote them.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use worldflow_core::lines::{LINE_MEGABYTES, TextLine, lines};
use worldflow_core::{Error, InFile, Result};

use super::cells::scalar;
use super::predictor::Replies;

/// What came of asking one question.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reply {
    Answered {
        text: String,
        answerer: String,
    },
    /// Why it could not be asked.
    Failed(String),
}

impl Reply {
    pub fn all_failed<'a>(error: &Error, questions: usize) -> Replies<'a> {
        Box::new(std::iter::repeat_n(Some(Self::Failed(error.to_string())), questions))
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Answered { text, .. } = self { Some(text) } else { None }
    }
}

/// The questions that the rows of a file may answer.
pub(super) struct QuestionIndex {
    /// Such as "the dev split".
    pub name: String,
    pub data_hash: String,
    /// Replies that record only this can be scored, though nothing says which pictures they are about.
    pub rows_hash: Option<String>,
    /// `None` allows any.
    pub ids: Option<HashSet<String>>,
}

pub(super) struct ReplyRow {
    /// Counted from 1.
    pub number: usize,
    pub id: String,
    pub reply: Reply,
    pub model_hash: Option<String>,
    pub data_hash: Option<String>,
}

/// Reads the `content` of `file`. Every row must answer a different question of the index.
pub(super) fn parse(file: &Path, content: &[u8], index: &QuestionIndex) -> Result<Vec<ReplyRow>> {
    let (mut rows, mut numbers) = (Vec::new(), HashMap::new());
    for line in lines(content, LINE_MEGABYTES) {
        let TextLine { number, content } = line.in_file(file)?;
        let at_fault = |reason| Error::file(file, format!("line {number}: {reason}"));
        let row = content.and_then(|line| ReplyRow::parse(&line, number, index)).map_err(at_fault)?;
        if let Some(first) = numbers.insert(row.id.clone(), number) {
            return Err(at_fault(format!("line {first} already answers {:?}; keep one of the two", row.id)));
        }
        rows.push(row);
    }
    Ok(rows)
}

impl ReplyRow {
    fn parse(line: &[u8], number: usize, index: &QuestionIndex) -> Result<Self, String> {
        const FORM: &str = r#"each line should be like {"id": "...", "answer": "..."}"#;
        let QuestionIndex { name, data_hash, rows_hash, ids } = index;
        let row: Value =
            serde_json::from_slice(line).map_err(|error| format!("bad JSON at column {}; {FORM}", error.column()))?;
        let id = scalar(&row["id"]).ok_or_else(|| format!("there is no `id`; {FORM}"))?;
        // Data sets of different seeds share their ids, so only the hash can tell them apart.
        let theirs = scalar(&row["data_hash"]);
        if let Some(theirs) =
            theirs.as_ref().filter(|&theirs| theirs != data_hash && Some(theirs) != rows_hash.as_ref())
        {
            let cause = "the questions or their pictures differ";
            return Err(format!("it answers other data (hash {theirs}) than {name} (hash {data_hash}): {cause}"));
        }
        if ids.as_ref().is_some_and(|ids| !ids.contains(&id)) {
            return Err(format!("{name} has no question {id:?}; check --data and --split"));
        }
        let reply = match (row.get("answer"), scalar(&row["error"])) {
            (None | Some(Value::Null), Some(reason)) => Reply::Failed(reason),
            (None, None) => return Err(format!("there is no `answer`; {FORM}")),
            (Some(answer), _) => Reply::Answered {
                text: wording(answer).ok_or("its `answer` is not text, a number, true, false or a list of them")?,
                answerer: scalar(&row["answerer"]).unwrap_or_else(|| "predictions".into()),
            },
        };
        Ok(Self { number, id, reply, model_hash: scalar(&row["model_hash"]), data_hash: theirs })
    }
}

/// An answer as a model would have written it.
fn wording(answer: &Value) -> Option<String> {
    match answer {
        Value::Null => Some(String::new()),
        Value::Array(items) if items.is_empty() => Some("none".into()),
        Value::Array(items) => Some(items.iter().map(scalar).collect::<Option<Vec<_>>>()?.join(", ")),
        _ => scalar(answer),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(content: impl AsRef<[u8]>) -> Result<Vec<(usize, String, Reply)>, String> {
        let ids = Some(["a", "b", "c", "d", "7"].map(String::from).into());
        let index = QuestionIndex { name: "the dev split".into(), data_hash: "ab".into(), rows_hash: None, ids };
        let rows = parse(Path::new("p.jsonl"), content.as_ref(), &index).map_err(|error| error.to_string())?;
        Ok(rows.into_iter().map(|row| (row.number, row.id, row.reply)).collect())
    }

    #[test]
    fn a_byte_order_mark_crlf_blank_lines_and_typed_values_are_read() {
        let lines = [
            "\u{feff}{\"id\": \"a\", \"answer\": true}",
            " ",
            r#"{"id": 7, "answer": 2.0, "other": 1}"#,
            r#"{"id": "b", "answer": ["A", "C"]}"#,
            r#"{"id": "c", "answer": null}"#,
            r#"{"id": "d", "error": "no image"}"#,
        ];
        let said = |text: &str| Reply::Answered { text: text.into(), answerer: "predictions".into() };
        let expected = [
            (1, "a".into(), said("true")),
            (3, "7".into(), said("2")),
            (4, "b".into(), said("A, C")),
            (5, "c".into(), said("")),
            (6, "d".into(), Reply::Failed("no image".into())),
        ];
        assert_eq!(read(lines.join("\r\n")).unwrap(), expected);
    }

    #[test]
    fn a_bad_repeated_or_unknown_row_is_named_with_its_line() {
        let cases: [(&[u8], _); 8] = [
            (br#"{"id": "b", "answer": "#, "bad JSON"),
            (b"{\"id\": \"b\", \"answer\": \"\xff\"}", "not UTF-8"),
            (br#"["b", "true"]"#, "no `id`"),
            (br#"{"id": "b", "prediction": "true"}"#, "no `answer`"),
            (br#"{"id": "b", "answer": {"lower": 2}}"#, "not text"),
            (br#"{"id": "a", "answer": "false"}"#, "line 1 already answers \"a\""),
            (br#"{"id": "z", "answer": "true"}"#, "no question \"z\""),
            (br#"{"id": "b", "answer": "true", "data_hash": "cd"}"#, "other data"),
        ];
        for (line, fault) in cases {
            let error = read([b"{\"id\": \"a\", \"answer\": \"true\"}\n\n", line].concat()).unwrap_err();
            assert!(error.starts_with("p.jsonl: line 3: ") && error.contains(fault), "{error}");
        }
        assert!(read(b"\xff\xfe{\0").unwrap_err().contains("UTF-16"));
    }
}
