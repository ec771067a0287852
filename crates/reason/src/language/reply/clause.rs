//! A reply as clauses, each with what the words around it make of it.

use super::lexicon::{Lexicon, Token};
use super::sentence::{Pause, Sentence, sentences};
use super::term::{AnswerForm, Cue, Term};
use crate::evidence::Relation;

/// How a clause is joined to the one before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Link {
    Sentence,
    Pause(Pause),
    Word(Cue),
}

#[derive(Clone, Debug)]
pub(super) struct Clause {
    pub link: Link,
    /// Without filler.
    pub terms: Vec<Term>,
    /// Whether it withdraws all that came before, as "Final answer:" and "Wait" do.
    pub restarts: bool,
    /// Whether it is a guess, a condition or a question.
    pub is_hedged: bool,
    /// Whether it follows "so".
    pub concludes: bool,
    /// Whether it follows "because".
    pub explains: bool,
    /// Whether it is the heading of the next line.
    pub is_heading: bool,
}

impl Clause {
    pub fn has(&self, cue: Cue) -> bool {
        self.terms.contains(&Term::Cue(cue))
    }

    pub fn answer_terms(&self) -> Vec<Term> {
        self.terms.iter().copied().filter(|term| term.is_answer()).collect()
    }

    pub fn is_understood(&self) -> bool {
        !self.terms.iter().any(|term| term.is_unknown())
    }

    /// Whether it is an answer with no sentence around it.
    pub fn is_bare(&self) -> bool {
        self.terms.iter().all(|term| term.is_answer() || *term == Term::Noun)
    }

    /// Whether it doubts the reply as a whole, as "I am not sure" and a lone "maybe" do.
    pub fn is_unsure(&self) -> bool {
        let is_empty = |term: &Term| matches!(term, Term::Cue(Cue::Hedge | Cue::Context | Cue::Not | Cue::Or));
        self.has(Cue::Unsure) || (self.has(Cue::Hedge) && self.terms.iter().all(is_empty))
    }
}

impl Lexicon {
    pub fn clauses(&self, text: &str) -> Vec<Clause> {
        let mut clauses: Vec<Clause> = Vec::new();
        for sentence in sentences(text) {
            // "So:" and "Probably:" reach into the next line.
            let heading = clauses.last().filter(|last| last.is_heading);
            let (is_hedged, concludes) = heading.map_or((false, false), |last| (last.is_unsure(), last.concludes));
            clauses.extend(self.split(&sentence, is_hedged, concludes));
        }
        clauses
    }

    fn split(&self, sentence: &Sentence, is_hedged: bool, concludes: bool) -> Vec<Clause> {
        let mut tokens = self.tokens(sentence);
        self.settle(&mut tokens, sentence.ends_in_colon);
        let is_hedged = is_hedged || sentence.is_question;
        let (link, terms) = (Link::Sentence, Vec::new());
        let mut clause =
            Clause { link, terms, restarts: false, is_hedged, concludes, explains: false, is_heading: false };
        let (mut clauses, mut is_marked, mut is_past_box, mut last) = (Vec::new(), false, false, None);
        // How many of the clause's terms come before its answer marker.
        let mut lead = 0;
        for (at, token) in tokens.iter().enumerate() {
            if let Some(link) = self.link(&clause, token, last).filter(|_| at > 0) {
                let terms = std::mem::take(&mut clause.terms);
                let is_empty = terms.is_empty();
                clauses.push(Clause { terms, ..clause.clone() });
                // A reason that opens a sentence ends at its comma.
                clause.explains &= tokens[0].term != Term::Cue(Cue::Because);
                let is_lead_in = is_empty && matches!(link, Link::Pause(_)) && clause.link != Link::Sentence;
                clause.link = if is_lead_in { clause.link } else { link };
                (clause.restarts, is_past_box, lead) = (false, false, 0);
            }
            match token.term {
                Term::Cue(cue @ (Cue::So | Cue::But | Cue::Correction)) => {
                    (clause.is_hedged, clause.explains, clause.concludes) = (is_hedged, false, cue == Cue::So);
                    clause.restarts |= cue == Cue::Correction;
                    is_marked = false;
                }
                Term::Cue(Cue::Because) => clause.explains = true,
                Term::Marker => {
                    // The words that lead up to it matter only if they bound, place, deny or hedge it.
                    let mut since = clause.terms.split_off(lead);
                    since.retain(|term| {
                        term.is_answer()
                            || matches!(term, Term::Place | Term::Cue(Cue::Not | Cue::Hedge | Cue::Or | Cue::Unsure))
                    });
                    clause.terms.extend(since);
                    // Two boxes in one sentence are one answer.
                    clause.restarts |= !std::mem::replace(&mut is_marked, true) && !sentence.is_question;
                    (clause.explains, is_past_box, lead) = (false, false, clause.terms.len());
                }
                Term::BoxEnd => is_past_box = true,
                Term::Cue(Cue::Filler | Cue::And) => {}
                Term::Cue(Cue::Picture) if self.form != AnswerForm::Count => {}
                Term::Cue(Cue::Context | Cue::Verb) | Term::Unknown(_) if is_past_box => {}
                term => {
                    clause.is_hedged |= matches!(term, Term::Cue(Cue::Hedge | Cue::Or | Cue::Unsure));
                    clause.terms.push(term);
                }
            }
            last = Some(token.term).filter(|&term| term != Term::Cue(Cue::Filler)).or(last);
        }
        clauses.push(Clause { is_heading: sentence.ends_in_colon, ..clause });
        clauses
    }

    /// How `token` joins a new clause to `clause`, if it begins one. `last` is the term before it.
    fn link(&self, clause: &Clause, token: &Token, last: Option<Term>) -> Option<Link> {
        use Term::{Between, Bound, Number, OrFewer, OrMore};
        let is_range = matches!(clause.terms[..], [.., Between | Bound(Relation::AtLeast), Number(_)]);
        match (token.term, token.pause) {
            (Term::Cue(cue @ (Cue::So | Cue::But | Cue::Because | Cue::Correction)), _) => Some(Link::Word(cue)),
            (Term::Cue(Cue::And), _) if self.form == AnswerForm::Count => (!is_range).then_some(Link::Word(Cue::And)),
            (_, Pause::None) | (OrMore | OrFewer, _) => None,
            (Bound(Relation::AtMost), _) if is_range => None,
            // "Mugs: 2" is one clause, and "2 mugs: one red" is two.
            (_, Pause::Colon) if last == Some(Term::Marker) => None,
            (Number(_) | Bound(_), Pause::Colon)
                if !clause.terms.iter().rev().take(16).any(|term| term.is_answer()) =>
            {
                None
            }
            (_, pause) => Some(Link::Pause(pause)),
        }
    }
}
