//! Which words of a question may name a thing that is not one of the categories.

use super::Noun;
use super::category_names::CategoryNames;
use super::inflection::{self, is_plural, singular};
use super::pattern::QuestionWords;
use super::wording::WORDING;

/// The most words in a name.
const LONGEST: usize = 3;

/// The candidates, shortest first. None has a known name in it: "red mugs" is no new category, but another question.
pub(super) fn nouns(sentence: &QuestionWords, known: &CategoryNames) -> Vec<Noun> {
    let words = &sentence.words[..];
    let spans =
        (1..=LONGEST.min(words.len())).flat_map(|length| (length..=words.len()).map(move |end| end - length..end));
    let mut nouns = Vec::new();
    for span in spans {
        let (before, run) = (&words[..span.start], &words[span.clone()]);
        let is_whole = !sentence.after_comma.iter().any(|&word| span.start < word && word < span.end);
        let is_new = (0..run.len()).all(|start| known.starting(&run[start..]).next().is_none());
        let name = run.join(" ");
        if !(is_whole && is_new && Noun::is_name(&name)) {
            continue;
        }
        let noun = inflection::noun(&name);
        let is_thing =
            WORDING.unknown.compounds.contains(&noun.singular) || (is_thing(run) && stands_alone(before, run));
        nouns.extend((is_thing && !nouns.contains(&noun)).then_some(noun));
    }
    nouns
}

fn is_thing(run: &[String]) -> bool {
    let unknown = &WORDING.unknown;
    let is_generic = |word: &str| unknown.generic.has(&singular(word));
    match run {
        [measure, of, what] if of == "of" => [measure, what].iter().all(|word| is_noun(word) && !is_generic(word)),
        // A plural ends a name, so what follows it in "people wear hats" is no part of one.
        [modifiers @ .., head] => {
            run.iter().all(|word| is_noun(word))
                && !modifiers.iter().any(|word| is_plural(word))
                && !is_generic(head)
                && (!modifiers.is_empty() || !unknown.measures.has(&singular(head)))
        }
        [] => false,
    }
}

pub(super) fn is_noun(word: &str) -> bool {
    let unknown = &WORDING.unknown;
    let is_participle = (word.ends_with("ing") || word.ends_with("ed")) && !unknown.not_participles.has(word);
    let is_number = WORDING.replies.numbers.iter().any(|number| number == word);
    word.len() > 1 && !is_participle && !is_number && !unknown.grammatical.has(word) && !unknown.adjectives.has(word)
}

/// Whether `run` can only be one name, after the words `before` it.
fn stands_alone(before: &[String], run: &[String]) -> bool {
    let [_, .., last] = run else { return true };
    match before {
        // "Apple and cherry pies" are all pies.
        [.., other, joint] if ["and", "or"].contains(&joint.as_str()) => is_plural(other),
        // "Is the dog sleepy in this picture" says something of a dog.
        [.., word] if ["the", "is", "are"].contains(&word.as_str()) => is_plural(last) || run[1] == "of",
        _ => true,
    }
}
