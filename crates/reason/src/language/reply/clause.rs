//! A reply as clauses, each with what the words around it make of it.

use super::lexicon::{Lexicon, Token};
use super::sentence::{Pause, Sentence, sentences};
use super::term::{Form, Role, Term};
use crate::evidence::Relation;

/// How a clause is joined to the one before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Link {
    Sentence,
    Pause(Pause),
    Word(Role),
}

#[derive(Clone, Debug)]
pub(super) struct Clause {
    pub link: Link,
    /// Without filler.
    pub terms: Vec<Term>,
    /// Whether it withdraws all that came before, as "Final answer:" and "Wait" do.
    pub starts_afresh: bool,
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
    pub fn has(&self, role: Role) -> bool {
        self.terms.contains(&Term::Role(role))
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
        let is_empty = |term: &Term| matches!(term, Term::Role(Role::Hedge | Role::Context | Role::Not | Role::Or));
        self.has(Role::Unsure) || (self.has(Role::Hedge) && self.terms.iter().all(is_empty))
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
            Clause { link, terms, starts_afresh: false, is_hedged, concludes, explains: false, is_heading: false };
        let (mut clauses, mut is_marked, mut is_past_box, mut last) = (Vec::new(), false, false, None);
        // How many of the clause's terms come before its mark.
        let mut lead = 0;
        for (at, token) in tokens.iter().enumerate() {
            if let Some(link) = self.link(&clause, token, last).filter(|_| at > 0) {
                let terms = std::mem::take(&mut clause.terms);
                let is_empty = terms.is_empty();
                clauses.push(Clause { terms, ..clause.clone() });
                // A reason that opens a sentence ends at its comma.
                clause.explains &= tokens[0].term != Term::Role(Role::Because);
                let is_lead_in = is_empty && matches!(link, Link::Pause(_)) && clause.link != Link::Sentence;
                clause.link = if is_lead_in { clause.link } else { link };
                (clause.starts_afresh, is_past_box, lead) = (false, false, 0);
            }
            match token.term {
                Term::Role(role @ (Role::So | Role::But | Role::Correction)) => {
                    (clause.is_hedged, clause.explains, clause.concludes) = (is_hedged, false, role == Role::So);
                    clause.starts_afresh |= role == Role::Correction;
                    is_marked = false;
                }
                Term::Role(Role::Because) => clause.explains = true,
                Term::Mark => {
                    // The words that lead up to it matter only if they bound, place, deny or hedge it.
                    let mut since = clause.terms.split_off(lead);
                    since.retain(|term| {
                        term.is_answer()
                            || matches!(
                                term,
                                Term::Place | Term::Role(Role::Not | Role::Hedge | Role::Or | Role::Unsure)
                            )
                    });
                    clause.terms.extend(since);
                    // Two boxes in one sentence are one answer.
                    clause.starts_afresh |= !std::mem::replace(&mut is_marked, true) && !sentence.is_question;
                    (clause.explains, is_past_box, lead) = (false, false, clause.terms.len());
                }
                Term::BoxEnd => is_past_box = true,
                Term::Role(Role::Filler | Role::And) => {}
                Term::Role(Role::Picture) if self.form != Form::Count => {}
                Term::Role(Role::Context | Role::Verb) | Term::Unknown(_) if is_past_box => {}
                term => {
                    clause.is_hedged |= matches!(term, Term::Role(Role::Hedge | Role::Or | Role::Unsure));
                    clause.terms.push(term);
                }
            }
            last = Some(token.term).filter(|&term| term != Term::Role(Role::Filler)).or(last);
        }
        clauses.push(Clause { is_heading: sentence.ends_in_colon, ..clause });
        clauses
    }

    /// How `token` joins a new clause to `clause`, if it begins one. `last` is the term before it.
    fn link(&self, clause: &Clause, token: &Token, last: Option<Term>) -> Option<Link> {
        use Term::{Between, Bound, Number, OrFewer, OrMore};
        let is_range = matches!(clause.terms[..], [.., Between | Bound(Relation::AtLeast), Number(_)]);
        match (token.term, token.pause) {
            (Term::Role(role @ (Role::So | Role::But | Role::Because | Role::Correction)), _) => Some(Link::Word(role)),
            (Term::Role(Role::And), _) if self.form == Form::Count => (!is_range).then_some(Link::Word(Role::And)),
            (_, Pause::None) | (OrMore | OrFewer, _) => None,
            (Bound(Relation::AtMost), _) if is_range => None,
            // "Mugs: 2" is one clause, and "2 mugs: one red" is two.
            (_, Pause::Colon) if last == Some(Term::Mark) => None,
            (Number(_) | Bound(_), Pause::Colon)
                if !clause.terms.iter().rev().take(16).any(|term| term.is_answer()) =>
            {
                None
            }
            (_, pause) => Some(Link::Pause(pause)),
        }
    }
}
