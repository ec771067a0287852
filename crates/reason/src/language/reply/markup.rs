//! Takes a reply out of its wrapping: thinking, JSON, tags, LaTeX and numbered lists.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Map, Value};
use unicode_normalization_alignments::UnicodeNormalization;

use crate::language::wording::WORDING;

/// What plain text has around an answer that was in a box.
pub(super) const BOX: [&str; 2] = ["⟦", "⟧"];

pub(super) fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the built-in patterns are valid")
}

/// Without the thinking that a reasoning model writes first. Its opening may have been in the prompt, and if it never
/// ends there is no conclusion.
pub fn conclusion(reply: &str) -> &str {
    let thinking = &WORDING.replies.markup.thinking;
    let ends = thinking.iter().filter_map(|[_, end]| Some(reply.rfind(end)? + end.len()));
    let rest = &reply[ends.max().unwrap_or(0)..];
    if thinking.iter().any(|[opening, _]| rest.contains(opening)) { "" } else { rest }
}

/// The conclusion, with `Answer:` before what a tag or a key gave as the answer.
pub(super) fn plain(reply: &str) -> String {
    let text: String = conclusion(reply).nfkc().map(|(character, _)| character).collect();
    without_numbering(&without_latex(&without_tags(&without_json(text))))
}

fn without_json(text: String) -> String {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| regex(r#"\{\s*""#));
    let (mut plain, mut rest) = (String::new(), &text[..]);
    while let Some(opening) = OPENING.find(rest) {
        let mut objects = serde_json::Deserializer::from_str(&rest[opening.start()..]).into_iter();
        let Some(Ok(object)) = objects.next() else { break };
        plain.extend([&rest[..opening.start()], &fields(&object)]);
        rest = &rest[opening.start() + objects.byte_offset()..];
    }
    plain + rest
}

/// The answer, and then a line for each other field, since one may qualify it.
fn fields(object: &Map<String, Value>) -> String {
    let markup = &WORDING.replies.markup;
    let mut fields: Vec<_> = object.iter().map(|(key, value)| (key.to_lowercase().replace(' ', "_"), value)).collect();
    fields.retain(|(key, _)| !markup.explanations.contains(key));
    if let Some(place) = markup.answers.iter().find_map(|name| fields.iter().position(|(key, _)| key == name)) {
        fields[place].0 = "Answer".into();
        fields.swap(0, place);
    }
    fields.iter().map(|(key, value)| format!("{key}: {}\n", spelt(value))).collect()
}

fn spelt(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) if items.is_empty() => WORDING.replies.nothing[0].clone(),
        Value::Array(items) => items.iter().map(spelt).collect::<Vec<_>>().join(", "),
        Value::Object(object) => fields(object),
        _ => value.to_string(),
    }
}

fn without_tags(text: &str) -> String {
    static TAG: LazyLock<Regex> =
        LazyLock::new(|| regex(r"<(/?)\|?([A-Za-z][\w:]*)(?:\s[^<>]*=[^<>]*)?[|/]?>|```\w*\n"));
    let replaced = TAG.replace_all(text, |tag: &Captures| {
        let name = tag.get(2).map_or_else(String::new, |name| name.as_str().to_lowercase());
        match &name[..] {
            "begin_of_box" => BOX[0],
            "end_of_box" => BOX[1],
            "br" | "li" | "p" => "\n",
            _ if !WORDING.replies.markup.answers.contains(&name) => " ",
            _ if tag[1].is_empty() => " Answer: ",
            _ => "\n",
        }
    });
    replaced.into_owned()
}

fn without_latex(text: &str) -> String {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| regex(r"\\(boxed|fbox)\s*\{|\\([A-Za-z]+)|\\[^{}]|[{}]"));
    let mut are_boxes = Vec::new();
    let replaced = PIECE.replace_all(text, |piece: &Captures| {
        let is_box = piece.get(1).is_some();
        let meaning = match &piece[0] {
            opening if is_box || opening == "{" => {
                are_boxes.push(is_box);
                is_box.then_some(BOX[0])
            }
            "}" => are_boxes.pop().and_then(|is_box| is_box.then_some(BOX[1])),
            _ => piece.get(2).and_then(|name| WORDING.replies.markup.commands.get(name.as_str())).map(String::as_str),
        };
        format!(" {} ", meaning.unwrap_or_default())
    });
    replaced.into_owned()
}

/// Without the 1, 2, 3 of a list or the working of a sum. A lone "2." before an explanation stays.
fn without_numbering(text: &str) -> String {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^[ \t*#]*([0-9]+)[.)]\**[ \t]+(\S)"));
    static SUM: LazyLock<Regex> = LazyLock::new(|| regex(r"[0-9]+(?: *[-+−] *[0-9]+){1,8} *="));
    let numbers: Vec<usize> = NUMBER.captures_iter(text).map(|line| line[1].parse().unwrap_or(0)).collect();
    let mut place = 0;
    let text = NUMBER.replace_all(text, |line: &Captures| {
        let counts_up =
            |first: usize| numbers.get(first + 1).is_some_and(|next| next.checked_sub(numbers[first]) == Some(1));
        let is_listed = counts_up(place) || place.checked_sub(1).is_some_and(counts_up);
        place += 1;
        line[if is_listed { 2 } else { 0 }].to_owned()
    });
    SUM.replace_all(&text, "").into_owned()
}
