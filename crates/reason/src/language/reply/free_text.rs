//! Replies to a question that has no program.

use std::sync::LazyLock;

use regex::Regex;

use super::lexicon::Lexicon;
use super::markup::{plain, regex};
use super::sentence::words;
use super::statement::AnswerValue;
use super::term::{AnswerForm, Term};
use crate::language::wording::WORDING;
use crate::language::{Noun, inflection};

/// What is counted: `name` if there is one, or else what `question` asks how many there are of. It may be empty.
pub fn counted_noun(question: &str, name: Option<&str>) -> Noun {
    let question = words(question);
    let asked = WORDING.replies.counting.iter().map(|phrase| words(phrase)).find_map(|phrase| {
        let rest = &question[question.windows(phrase.len()).position(|run| run == phrase)? + phrase.len()..];
        let name = rest.split(|word| WORDING.unknown.grammatical.has(word) && word != "of").next()?;
        let end = name.iter().position(|word| inflection::is_plural(word));
        let end = end.filter(|&end| name.get(end + 1).is_none_or(|next| next != "of"));
        Some(name[..end.map_or(name.len(), |end| end + 1)].join(" "))
    });
    inflection::noun(&name.map(str::to_lowercase).or(asked).unwrap_or_default())
}

/// Whether `reply` commits to one of `answers`, in their own words.
pub fn says_text(question: &str, answers: &[String], reply: &str) -> bool {
    let content_words = |text: &str| words(&plain(text)).into_iter().filter(|word| word != "the").collect::<Vec<_>>();
    let said = content_words(reply);
    if !said.is_empty() && answers.iter().any(|answer| content_words(answer) == said) {
        return true;
    }
    let options = lettered(question);
    if !options.is_empty() {
        let mut lexicon = Lexicon::empty(AnswerForm::One);
        for (option, (letter, text)) in options.into_iter().enumerate() {
            [text, letter].into_iter().for_each(|phrase| lexicon.own.add(phrase, Term::Item(option)));
        }
        let golds: Vec<_> = answers.iter().filter_map(|answer| lexicon.read(answer)).collect();
        if !golds.is_empty() {
            return lexicon.read(reply).is_some_and(|said| golds.contains(&said));
        }
    }
    let mut lexicon = Lexicon::empty(AnswerForm::Text);
    let golds: Vec<_> = answers.iter().map(|answer| content_words(answer)).collect();
    // The part of a question that offers the right answer also offers its rivals.
    let offers =
        |part: &Vec<String>| part.iter().any(|word| word == "or" || golds.iter().any(|gold| gold.contains(word)));
    lexicon.asked = question.split([',', ':', '?', '\n']).map(words).filter(|part| !offers(part)).flatten().collect();
    for (answer, gold) in answers.iter().zip(&golds) {
        [answer, &gold.join(" ")].into_iter().for_each(|phrase| lexicon.own.add(phrase, Term::Item(0)));
    }
    lexicon.read(reply) == Some(AnswerValue::Items([0].into()))
}

/// The letter and the text of each option of a multiple-choice question.
fn lettered(question: &str) -> Vec<(&str, &str)> {
    static LETTER: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:^|\s)\(?([A-Z])[.):]\s"));
    let letters = LETTER.captures_iter(question).filter_map(|found| Some(found.get(1)?.as_str()));
    let texts = LETTER.split(question).skip(1).map(|text| text.lines().next().unwrap_or_default());
    let options: Vec<_> = letters.zip(texts).collect();
    let is_in_order = options.iter().zip('A'..).all(|((letter, _), due)| letter.starts_with(due));
    if is_in_order && options.len() > 1 { options } else { Vec::new() }
}
