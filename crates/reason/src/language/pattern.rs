//! Questions as words, and wordings as patterns over them.

use std::collections::BTreeSet;
use std::str::Chars;

/// The words of a question.
#[derive(Clone, Debug)]
pub(super) struct QuestionWords {
    pub words: Vec<String>,
    /// The words that follow a comma, which tells "orange, mugs and pens" from "orange mugs and pens".
    pub after_comma: Vec<usize>,
}

impl QuestionWords {
    pub fn new(text: &str) -> Self {
        let (mut words, mut after_comma, mut start) = (Vec::new(), Vec::new(), 0);
        for (comma, _) in text.match_indices(',').filter(|(at, _)| !text[at + 1..].starts_with(char::is_numeric)) {
            words.extend(tokens(&text[start..=comma]));
            after_comma.push(words.len());
            start = comma + 1;
        }
        words.extend(tokens(&text[start..]));
        Self { words, after_comma }
    }
}

/// Lower-case words and signs. Punctuation is dropped, except where it is part of a number.
pub(super) fn tokens(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    let spaced = |(place, &character): (usize, &char)| {
        let [before, after] =
            [place.wrapping_sub(1), place + 1].map(|place| characters.get(place).copied().unwrap_or(' '));
        match character {
            '.' | ',' if after.is_numeric() && (before.is_numeric() || before == ' ') => format!(" {character} "),
            '-' if after.is_numeric() && !before.is_alphabetic() => " - ".to_owned(),
            '.' | ',' | ';' | ':' | '?' | '!' | '-' | '…' => " ".to_owned(),
            '"' | '\'' | '‘' | '’' | '`' | '´' | '“' | '”' => " ".to_owned(),
            _ if character.is_alphanumeric() => character.to_lowercase().collect(),
            _ => format!(" {character} "),
        }
    };
    characters.iter().enumerate().map(spaced).collect::<String>().split_whitespace().map(str::to_owned).collect()
}

pub(super) type WordPattern = Vec<Piece>;

#[derive(Clone, Debug)]
pub(super) enum Piece {
    Word(String),
    /// `{name}`.
    Slot(String),
    /// `<name>`.
    Phrase(String),
    /// `[one|another|]`.
    Choice(Vec<WordPattern>),
}

/// Parses a wording from `crates/reason/data/wording.toml`.
pub(super) fn pattern(wording: &str) -> WordPattern {
    alternatives(&mut wording.chars()).swap_remove(0)
}

/// Any one of `wordings`.
pub(super) fn any(wordings: &[String]) -> String {
    format!("[{}]", wordings.join("|"))
}

/// Adds every word that `pattern` spells out to `words`.
pub(super) fn gather_words(pattern: &[Piece], words: &mut BTreeSet<String>) {
    for piece in pattern {
        match piece {
            Piece::Word(word) => words.extend((!words.contains(word)).then(|| word.clone())),
            Piece::Choice(all) => all.iter().for_each(|pattern| gather_words(pattern, words)),
            Piece::Phrase(_) | Piece::Slot(_) => {}
        }
    }
}

/// Up to the closing bracket, or the end.
fn alternatives(rest: &mut Chars) -> Vec<WordPattern> {
    let (mut all, mut current, mut text) = (Vec::new(), WordPattern::new(), String::new());
    loop {
        let character = rest.next().unwrap_or(']');
        if !"{<[|]".contains(character) {
            text.push(character);
            continue;
        }
        current.extend(tokens(&std::mem::take(&mut text)).into_iter().map(Piece::Word));
        match character {
            '{' => current.push(Piece::Slot(rest.take_while(|&character| character != '}').collect())),
            '<' => current.push(Piece::Phrase(rest.take_while(|&character| character != '>').collect())),
            '[' => current.push(Piece::Choice(alternatives(rest))),
            _ => all.push(std::mem::take(&mut current)),
        }
        if character == ']' {
            return all;
        }
    }
}
