//! The rows of a file of questions: JSONL, one JSON array, or CSV.

use std::collections::HashSet;
use std::io::{self, BufRead};
use std::path::Path;

use serde_json::{Map, Value};

use crate::files::refuse_utf16;
use crate::lines::{TextLine, lines};

/// The most megabytes in a JSON array, which is read whole.
const ARRAY_MEGABYTES: u64 = 1024;

/// What LLaVA's and LLaMA-Factory's rows have in the place of each picture.
const IMAGE_TAG: &str = "<image>";

/// The values of a row, by name.
pub type Fields = Map<String, Value>;

/// A row that is not blank.
pub struct Row {
    /// Counted from 1: its line, or its place in an array.
    pub number: usize,
    /// Such as "line 3".
    pub place: String,
    /// Or why it cannot be read.
    pub fields: Result<Fields, String>,
}

type RowIter<'a> = Box<dyn Iterator<Item = io::Result<Row>> + 'a>;

/// `name` tells CSV from JSON by its ending. A line of JSONL may have so many `megabytes`, and is read only when its
/// row is asked for.
pub fn rows<'a>(name: &Path, mut file: impl BufRead + 'a, megabytes: u64) -> io::Result<RowIter<'a>> {
    let start = file.fill_buf()?;
    refuse_utf16(start)?;
    let mark = if start.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    let first = start[mark..].trim_ascii_start().first().copied();
    let is_pretty = start[mark..].split(|&byte| byte == b'\n').next().is_some_and(|line| line.trim_ascii() == b"{");
    file.consume(mark);
    if name.extension().is_some_and(|ending| ["csv", "tsv"].iter().any(|own| ending.eq_ignore_ascii_case(own))) {
        return of_csv(file);
    }
    if first == Some(b'[') || is_pretty {
        return of_document(file);
    }
    let parse = |line: Vec<u8>| {
        let fault = |error| format!("it is no JSON object: {error}").replace("line 1 column", "column");
        serde_json::from_slice(&line).map_err(fault)
    };
    let row = move |TextLine { number, content }| Row::new("line", number, content.and_then(parse));
    Ok(Box::new(lines(file, megabytes).map(move |line| line.map(row))))
}

impl Row {
    fn new(unit: &str, number: usize, fields: Result<Fields, String>) -> Self {
        Self { number, place: format!("{unit} {number}"), fields }
    }
}

/// An array of rows, or rows that each span several lines.
fn of_document<'a>(file: impl BufRead) -> io::Result<RowIter<'a>> {
    let mut file = file.take(ARRAY_MEGABYTES << 20);
    let values = serde_json::Deserializer::from_reader(&mut file).into_iter().collect::<Result<Vec<Value>, _>>();
    if file.limit() == 0 {
        return Err(io::Error::other(format!("is larger than the limit of {ARRAY_MEGABYTES} MB; save it as JSONL")));
    }
    let values = values.map_err(|error| io::Error::other(format!("is not valid JSON in UTF-8: {error}")))?;
    let items = values.into_iter().flat_map(|value| if let Value::Array(items) = value { items } else { vec![value] });
    let fields = |item| if let Value::Object(fields) = item { Ok(fields) } else { Err("it is no JSON object".into()) };
    Ok(Box::new((1..).zip(items).map(move |(number, item)| Ok(Row::new("row", number, fields(item))))))
}

fn of_csv<'a>(mut file: impl BufRead + 'a) -> io::Result<RowIter<'a>> {
    // Spreadsheets separate by semicolons wherever the comma is the decimal mark.
    let delimiter = file.fill_buf()?.iter().copied().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).flexible(true).trim(csv::Trim::All).from_reader(file);
    let (header, mut seen) = (reader.headers().map_err(csv_fault)?.clone(), HashSet::new());
    if let Some(name) = header.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
        return Err(io::Error::other(format!("has two columns named `{name}`")));
    }
    let row = move |record: csv::StringRecord| {
        // A column without a name is a data frame's index.
        let cells = header.iter().zip(&record).filter(|(name, text)| !name.is_empty() && !text.is_empty());
        let fields = match record.iter().skip(header.len()).all(str::is_empty) {
            true => Ok(cells.map(|(name, text)| (name.to_owned(), cell(text))).collect()),
            false => {
                Err("it has more cells than the first line has names; put quotes around a cell with a comma".into())
            }
        };
        Row::new("line", record.position().map_or(0, |at| at.line() as usize), fields)
    };
    let rows = reader.into_records().map(move |record| record.map(&row).map_err(csv_fault));
    Ok(Box::new(rows.filter(|row| !matches!(row, Ok(Row { fields: Ok(fields), .. }) if fields.is_empty()))))
}

fn csv_fault(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Utf8 { .. } => io::Error::other("is not UTF-8; save it as \"CSV UTF-8\""),
        _ => error.into(),
    }
}

/// A list or an object stands in a cell as JSON, or with single quotes as pandas writes it.
fn cell(text: &str) -> Value {
    let json = if text.contains('"') { text.to_owned() } else { text.replace('\'', "\"") };
    text.starts_with(['[', '{']).then(|| serde_json::from_str(&json).ok()).flatten().unwrap_or_else(|| text.into())
}

/// A question less the tags before or after it, since the pictures always come first.
pub fn without_image_tags(mut question: &str) -> &str {
    while let Some(rest) = question.trim().strip_prefix(IMAGE_TAG).or(question.trim().strip_suffix(IMAGE_TAG)) {
        question = rest.trim();
    }
    question
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(name: &str, content: impl AsRef<[u8]>) -> Result<Vec<Value>, String> {
        let rows = rows(name.as_ref(), content.as_ref(), 1).and_then(Iterator::collect::<io::Result<Vec<Row>>>);
        let value = |Row { place, fields, .. }| fields.map(Value::Object).map_err(|fault| format!("{place}: {fault}"));
        rows.map_err(|error| error.to_string())?.into_iter().map(value).collect()
    }

    #[test]
    fn every_way_of_saving_the_rows_gives_the_same() {
        let clean = [json!({"images": ["a.png", "b.png"], "question": "Mugs, or cafés?"}), json!({"images": "c.png"})];
        let saved = [
            ("q.jsonl", format!("{}\n{}", clean[0], clean[1])),
            ("q.json", format!("\u{feff}{}\r\n\r\n{}\r\n", clean[0], clean[1])),
            ("q.jsonl", format!("{:#}\n{:#}", clean[0], clean[1])),
            ("q.jsonl", format!("\u{feff} {}", json!(clean))),
            ("q.json", format!("{:#}", json!(clean))),
            ("q.csv", "images,question\n\"[\"\"a.png\"\", \"\"b.png\"\"]\",\"Mugs, or cafés?\"\nc.png".into()),
            ("q.csv", ",images,question\n0,\"['a.png', 'b.png']\",\"Mugs, or cafés?\"\n1,c.png,\n".into()),
            ("q.CSV", "\u{feff}images; question;\r\n['a.png','b.png'];Mugs, or cafés? ;\r\n;;\r\nc.png;;\r\n".into()),
            ("q.tsv", "images\tquestion\n['a.png', 'b.png']\tMugs, or cafés?\nc.png\t\n".into()),
        ];
        for (name, content) in saved {
            assert_eq!(read(name, &content).as_deref(), Ok(&clean[..]), "{content}");
        }
    }

    #[test]
    fn what_cannot_be_read_is_refused_with_its_cause() {
        let cases: [(&str, &[u8], &str); 10] = [
            ("q.jsonl", b"\xff\xfe{\0}\0", "is UTF-16"),
            ("q.csv", b"i\0d\0", "is UTF-16"),
            ("q.jsonl", b"{}\n{\"question\": \"caf\xe9\"}", "line 2: it is not UTF-8"),
            ("q.csv", b"question\ncaf\xe9", "is not UTF-8"),
            ("q.jsonl", b"{}\n{'id': 1}", "line 2: it is no JSON object"),
            ("q.jsonl", b"{}\n{\"id\": 1,}", "line 2: it is no JSON object: trailing comma at column 10"),
            ("q.json", b"[{}, 7]", "row 2: it is no JSON object"),
            ("q.json", b"[{},\n]", "trailing comma at line 2"),
            ("q.csv", b"id,id\n1,2", "two columns named `id`"),
            ("q.csv", b"id,question\n1,Mugs, or cans?", "line 2: it has more cells"),
        ];
        for (name, content, cause) in cases {
            let fault = read(name, content).unwrap_err();
            assert!(fault.contains(cause), "{fault}");
        }
    }

    #[test]
    fn tags_around_a_question_are_dropped() {
        let tagged = ["<image>\nMugs?", " <image> <image>Mugs?", "Mugs?\n<image>", "Mugs?"];
        assert_eq!(tagged.map(without_image_tags), ["Mugs?"; 4]);
    }
}
