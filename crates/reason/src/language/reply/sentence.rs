//! Plain text as sentences of words.

use std::sync::LazyLock;

use regex::Regex;

use super::markup::regex;

/// The punctuation before a word.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Pause {
    None,
    Comma,
    Colon,
    /// An opening bracket or a dash.
    Aside,
}

#[derive(Default)]
pub(super) struct Sentence {
    /// In lower case, with contractions spelt out.
    pub words: Vec<String>,
    /// One for each word.
    pub pauses: Vec<Pause>,
    pub is_question: bool,
    pub ends_in_colon: bool,
}

pub(super) fn sentences(text: &str) -> Vec<Sentence> {
    // A decimal or a negative number is one word, so that its digits are not taken for a count.
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let word = r"[0-9]+\.[0-9]+|(?-u:\B)-[0-9]+|−[0-9]+|[\p{Alphabetic}\p{N}]+";
        regex(&format!(r"{word}|[ \t]-+[ \t]|[-=]>|[+<>=≤≥≈~%⟦⟧.!?;。\n,:()—–|]"))
    });
    let mut text = text.to_lowercase().replace('’', "'").replace('≠', " not ");
    for (short, long) in CONTRACTIONS {
        text = text.replace(short, long);
    }
    let (mut sentences, mut sentence, mut pause) = (Vec::new(), Sentence::default(), Pause::None);
    for token in TOKEN.find_iter(&text).map(|token| token.as_str()).chain(["\n"]) {
        match token {
            "." | "!" | "?" | ";" | "。" | "\n" => {
                (sentence.is_question, sentence.ends_in_colon) = (token == "?", pause == Pause::Colon);
                sentences.extend(Some(std::mem::take(&mut sentence)).filter(|sentence| !sentence.words.is_empty()));
                pause = Pause::None;
            }
            ":" | "|" => pause = Pause::Colon,
            _ if pause == Pause::Colon && ["(", ")"].contains(&token) => {}
            "," | ")" | "->" | "=>" => pause = Pause::Comma,
            _ if token.starts_with(['(', '—', '–', ' ', '\t']) => pause = Pause::Aside,
            word => {
                sentence.words.push(word.to_owned());
                sentence.pauses.push(std::mem::replace(&mut pause, Pause::None));
            }
        }
    }
    sentences
}

const CONTRACTIONS: [(&str, &str); 8] = [
    ("can't", "cannot"),
    ("can not", "cannot"),
    ("n't", " not"),
    ("'s ", " is "),
    ("'re ", " are "),
    ("'m ", " am "),
    ("'d ", " would "),
    ("'ve ", " have "),
];

/// Lower-case words and mathematical signs, without punctuation.
pub fn words(text: &str) -> Vec<String> {
    sentences(text).into_iter().flat_map(|sentence| sentence.words).collect()
}
