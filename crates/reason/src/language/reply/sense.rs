//! Settles the words whose meaning depends on their neighbours, such as the 2 of "image 2" and of "2 plates".

use super::lexicon::{Lexicon, Token};
use super::sentence::Pause;
use super::term::Cue::*;
use super::term::Term::{
    self, Between, Bound, Cue, Instance, Item, Marker, Nothing, Noun, Number, Place, Status, Unknown,
};
use super::term::{AnswerForm, WordClass};
use crate::language::inflection::is_plural;
use crate::language::wording::WORDING;

/// The most words between a number and its noun.
const MODIFIERS: usize = 4;

impl Lexicon {
    pub fn settle(&self, tokens: &mut [Token], ends_in_colon: bool) {
        for at in 0..tokens.len() {
            if let [one, next, ..] = &mut tokens[at..]
                && next.pause == Pause::None
                && let Some(term) = self.pair(one, next)
            {
                (one.term, next.term) = (term, Cue(Filler));
            }
        }
        // From the end, so that each word sees what those after it have come to mean.
        for at in (0..tokens.len()).rev() {
            tokens[at].term = self.sense(tokens, at, ends_in_colon);
        }
    }

    /// What two words mean together.
    fn pair(&self, one: &Token, next: &Token) -> Option<Term> {
        let view = if self.has_views { Place } else { Cue(Context) };
        let is_label = match next.word.as_bytes() {
            [b'a'] => !is_plural(one.word),
            [letter] => letter.is_ascii_alphanumeric() && *letter != b'i',
            _ => false,
        };
        match (one.term, next.term) {
            (Cue(Picture), Item(_)) if !self.has_views => None,
            (Cue(Picture), _) if is_label => Some(view),
            (Cue(Picture), Number(_)) if !is_plural(one.word) => Some(view),
            (Cue(Which | Further) | Number(1), Cue(Picture)) => Some(view),
            (_, Cue(Picture)) if one.word == "each" => Some(view),
            (_, Cue(Picture)) if one.word == "two" || matches!(one.term, Number(_)) => Some(Cue(Context)),
            (Noun, Number(_)) if is_label && !is_plural(one.word) => Some(Instance),
            (Cue(Label), Cue(Verb)) => Some(Marker),
            _ => None,
        }
    }

    fn sense(&self, tokens: &[Token], at: usize, ends_in_colon: bool) -> Term {
        let (Token { term, word, pause }, rest) = (tokens[at], &tokens[at + 1..]);
        let before = tokens[..at].last().filter(|_| pause == Pause::None);
        let opens = at == 0 || pause != Pause::None;
        let near = rest.iter().take(MODIFIERS + 1).take_while(|token| token.pause == Pause::None);
        let (after, near) = (near.clone().next(), near.map(|token| token.term));
        let (adjacent, next) = (near.clone().next(), near.clone().find(|term| !matches!(term, Cue(Filler) | Marker)));
        let (is_count, other) = (self.form == AnswerForm::Count, Unknown(WordClass::Modifier));
        let counts_another = || {
            let is_generic = after.is_some_and(|after| after.term == Cue(Context) && is_plural(after.word));
            is_count && (names_another(near.clone()) || (is_generic && self.has_noun))
        };
        match term {
            Cue(Label) => {
                let is_heading = rest.first().map_or(ends_in_colon || at <= 1, |next| next.pause == Pause::Colon);
                if is_heading { Marker } else { Cue(Filler) }
            }
            Cue(Context) if word == "actually" && opens => Cue(Correction),
            Cue(Correction) if !opens => Unknown(WordClass::Grammatical),
            Cue(Roughly) => Cue(if matches!(next, Some(Number(_) | Bound(_))) { Hedge } else { Context }),
            Cue(Or) if !opens && !near.clone().any(|term| term.is_answer() || matches!(term, Cue(Not | Hedge))) => {
                other
            }
            Cue(Further) if !is_count && self.asked.contains(word) => Cue(Context),
            Cue(Further) if !is_count => other,
            Cue(Which) => other,
            Cue(Further) | Number(_) if counts_another() => other,
            // "Two of the mugs" are not all of them.
            Cue(Filler) if word == "of" && before.is_some_and(|before| matches!(before.term, Number(1..))) => {
                Unknown(WordClass::Grammatical)
            }
            Cue(Filler) if is_count && ["a", "an"].contains(&word) && names_noun(near.clone()) => Instance,
            // "The red one".
            Number(1) if before.is_some_and(|before| before.term == other) && !names_noun(near.clone()) => Instance,
            Between | Bound(_) if !matches!(next, Some(Number(_)) | None) => Cue(Context),
            // "Mug handles".
            Noun if is_count && !is_plural(word) && adjacent == Some(Unknown(WordClass::Plural)) => other,
            Status(_) | Nothing
                if word == "no" && adjacent.is_some_and(|term| !term.is_answer() && self.is_negated(term)) =>
            {
                Cue(Not)
            }
            Item(_) if self.form != AnswerForm::Lists && after.is_some_and(|after| is_counting(word, after)) => other,
            // "You said that there are" only reports it.
            Unknown(_) if is_count && before.is_some_and(leads_report) && is_there(rest) => Cue(Hedge),
            // "The red apple".
            Unknown(WordClass::Modifier)
                if self.form == AnswerForm::One && after.is_some_and(|after| describes(word, after)) =>
            {
                Cue(Context)
            }
            _ => term,
        }
    }

    /// Whether a "no" before `term` goes with it, and so is no answer.
    fn is_negated(&self, term: Term) -> bool {
        !matches!(self.form, AnswerForm::Several | AnswerForm::Lists) && !matches!(term, Cue(Because) | Term::BoxEnd)
    }
}

/// Whether `word` is the article of "a mug" or the count of "2 mugs", and so no label.
fn is_counting(word: &str, next: &Token) -> bool {
    let is_counted = matches!(next.term, Noun | Unknown(WordClass::Modifier | WordClass::Singular));
    (word == "a" || word.parse::<u8>().is_ok()) && (is_counted || (next.term == Cue(Picture) && is_plural(next.word)))
}

fn describes(word: &str, next: &Token) -> bool {
    matches!(next.term, Item(_) | Noun) && next.word.len() > 2 && WORDING.unknown.adjectives.has(word)
}

fn leads_report(token: &Token) -> bool {
    token.term == Cue(Verb) || ["i", "we", "you", "they"].contains(&token.word)
}

/// Whether they begin with "there are", or "that there are".
fn is_there(tokens: &[Token]) -> bool {
    let verb = tokens.iter().take(2).find(|token| token.word != "that");
    verb.is_some_and(|verb| verb.pause == Pause::None && ["is", "are"].contains(&verb.word))
}

fn is_modifier(term: &Term) -> bool {
    matches!(term, Unknown(WordClass::Modifier | WordClass::Singular) | Cue(Total | Further | Hidden) | Term::BoxEnd)
}

/// Whether these words name the things that are asked about, as "white ceramic mugs" does.
pub(super) fn names_noun(mut words: impl Iterator<Item = Term>) -> bool {
    words.find(|term| !is_modifier(term)) == Some(Noun)
}

/// Whether they name other things.
fn names_another(words: impl Iterator<Item = Term> + Clone) -> bool {
    let mut name = words.clone().take_while(|term| is_modifier(term) || *term == Unknown(WordClass::Plural));
    !names_noun(words) && name.any(|term| matches!(term, Unknown(WordClass::Singular | WordClass::Plural)))
}
