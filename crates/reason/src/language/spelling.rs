//! Corrects typos, and leaves alone what may be another word.

use std::collections::BTreeSet;

use super::category_names::CategoryNames;
use super::grammar::GRAMMAR;
use super::pattern::{QuestionWords, tokens};
use super::wording::WORDING;

/// The fewest letters of a word in which two may be swapped, or one doubled or undoubled.
const SHORTEST_SWAPPED: usize = 3;
/// The same for a letter that is added, dropped or replaced. In a shorter word that mostly gives another word.
const SHORTEST_CHANGED: usize = 5;
/// With more ways than this to correct a question, none is tried.
const MOST_WAYS: usize = 12;

/// Every way to correct all the typos of `sentence`. There is none if it has no typo.
pub(super) fn corrected(sentence: &QuestionWords, known: &CategoryNames, labels: &[String]) -> Vec<QuestionWords> {
    let targets: BTreeSet<&String> = known.words().chain(&GRAMMAR.typed_words).collect();
    let labels: Vec<String> = labels.iter().flat_map(|label| tokens(label)).collect();
    let mut ways = vec![Vec::new()];
    for word in &without_listed_typos(&sentence.words, &labels) {
        let is_word = targets.contains(word) || labels.contains(word) || is_real(word);
        let mut meant: Vec<_> = targets.iter().copied().filter(|meant| !is_word && is_typo(word, meant)).collect();
        meant.extend(meant.is_empty().then_some(word));
        if ways.len() * meant.len() > MOST_WAYS {
            return Vec::new();
        }
        let longer = |way: &Vec<String>, word: &String| [&way[..], std::slice::from_ref(word)].concat();
        ways = ways.iter().flat_map(|way| meant.iter().map(move |word| longer(way, word))).collect();
    }
    ways.retain(|words| *words != sentence.words);
    ways.into_iter().map(|words| QuestionWords { words, after_comma: sentence.after_comma.clone() }).collect()
}

fn without_listed_typos(words: &[String], labels: &[String]) -> Vec<String> {
    let mut words = words.to_vec();
    for (typo, meant) in WORDING.spelling.typos.iter().filter(|(typo, _)| !labels.contains(typo)) {
        let typo = tokens(typo);
        for start in 0..words.len() {
            if words[start..].starts_with(&typo) {
                words.iter_mut().skip(start).zip(tokens(meant)).for_each(|(word, meant)| *word = meant);
            }
        }
    }
    words
}

fn is_real(word: &str) -> bool {
    GRAMMAR.words.contains(word) || WORDING.spelling.real_words.has(word)
}

/// Whether `typed` is one edit from `meant`, of a kind that fingers or a poor speller make.
fn is_typo(typed: &str, meant: &str) -> bool {
    let is_letters = |word: &str| word.len() >= SHORTEST_SWAPPED && word.bytes().all(|byte| byte.is_ascii_lowercase());
    let are_alike = typed.len().abs_diff(meant.len()) <= 1 && is_letters(typed) && is_letters(meant);
    if !are_alike || strsim::osa_distance(typed, meant) != 1 {
        return false;
    }
    let (typed, meant) = (typed.as_bytes(), meant.as_bytes());
    let at = typed.iter().zip(meant).take_while(|(one, other)| one == other).count();
    // The first letter is seldom wrong, and it is all that tells "handles" from "candles".
    let may_change = at > 0 && meant.len() >= SHORTEST_CHANGED;
    if typed.len() == meant.len() {
        let is_swap = typed[at + 1..] != meant[at + 1..];
        return is_swap || (may_change && are_confused(typed[at], meant[at]));
    }
    let longer = if typed.len() > meant.len() { typed } else { meant };
    let is_doubled = at > 0 && longer[at] == longer[at - 1];
    let is_ending = at == meant.len() && b"dsry".contains(&typed[at]);
    is_doubled || (may_change && !is_ending)
}

/// Two vowels, two letters for one sound, or neighbours in a row of keys.
fn are_confused(one: u8, other: u8) -> bool {
    let has_both = |letters: &[u8]| letters.contains(&one) && letters.contains(&other);
    let neighbours = WORDING.spelling.keyboard.iter().flat_map(|row| row.as_bytes().windows(2));
    WORDING.spelling.alike.iter().map(String::as_bytes).chain(neighbours).any(has_both)
}
