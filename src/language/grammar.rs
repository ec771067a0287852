//! The patterns by which questions are read: every wording that is generated, and those that people type.

use std::sync::LazyLock;

use super::pattern::{Pattern, pattern};
use super::wording::{Phrases, Questions, WORDING};
use crate::evidence::{Relation, Task};

pub(super) static GRAMMAR: LazyLock<Grammar> = LazyLock::new(Grammar::new);

/// What a whole question asks.
#[derive(Clone, Copy, Debug)]
pub(super) enum Form {
    Task(Task),
    Count,
    Inventory,
    Everything,
    Regions,
    /// Whether this holds.
    Clause(Clause),
    /// Whether there is any of two things.
    Either,
    Distinct,
    Consistency,
    Closer,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Clause {
    /// Against the given number, or else the one that is read.
    Count(Relation, Option<usize>),
    Compare(Relation),
}

pub(super) struct Grammar {
    pub questions: Vec<(Form, Pattern)>,
    pub clauses: Vec<(Clause, Pattern)>,
    pub not: Pattern,
    pub table: Pattern,
    pub region: Pattern,
}

const SOME: Clause = Clause::Count(Relation::AtLeast, Some(1));

impl Grammar {
    fn new() -> Self {
        let (claims, typed) = (&WORDING.claims, &WORDING.typed);
        let generated = |questions: &Questions| {
            let plain = [&questions.asks[..], &questions.plain, &questions.plain_anywhere].concat();
            format!("{} [{}|]", any(&plain), any(&questions.forms))
        };
        let joint = |asks: &Phrases, questions: &Questions| {
            format!("{} [{}|]", any(asks).replace("{images}", &any(&typed.images)), any(&questions.forms))
        };
        let mut questions: Vec<_> =
            WORDING.tasks.iter().map(|(&task, all)| (Form::Task(task), generated(all))).collect();
        questions.extend([
            (Form::Count, generated(&WORDING.count)),
            (Form::Inventory, generated(&WORDING.inventory)),
            (Form::Regions, generated(&WORDING.regions)),
            (Form::Count, any(&typed.count)),
            (Form::Inventory, any(&typed.inventory)),
            (Form::Everything, any(&typed.everything)),
            (Form::Regions, any(&typed.regions)),
            (Form::Task(Task::ClaimStatus), any(&typed.claim)),
            (Form::Clause(SOME), any(&typed.some)),
            (Form::Clause(Clause::Count(Relation::Exactly, None)), any(&typed.exactly)),
            (Form::Either, any(&typed.either)),
            (Form::Distinct, generated(&WORDING.distinct)),
            (Form::Consistency, generated(&WORDING.consistency)),
            (Form::Closer, generated(&WORDING.closer)),
            (Form::Distinct, joint(&typed.distinct, &WORDING.distinct)),
            (Form::Consistency, joint(&typed.consistency, &WORDING.consistency)),
            (Form::Closer, joint(&typed.closer, &WORDING.closer)),
        ]);

        let counts =
            claims.count.iter().chain(&typed.count_claims).map(|(&relation, all)| (Clause::Count(relation, None), all));
        let comparisons =
            claims.compare.iter().chain(&typed.compare).map(|(&relation, all)| (Clause::Compare(relation), all));
        let presence = [(SOME, &claims.some), (Clause::Count(Relation::Exactly, Some(0)), &claims.none)];
        // Any clause may drop its opening words, as it does in a list.
        let clause = |(clause, wordings): (Clause, &Phrases)| {
            let terse = |wording: &String| {
                claims.openers.iter().fold(wording.replace("there {is} ", ""), |text, opener| text.replace(opener, ""))
            };
            (
                clause,
                pattern(&format!(
                    "[{}|there's|] {}",
                    any(&claims.openers),
                    any(&wordings.iter().map(terse).collect::<Vec<_>>())
                )),
            )
        };
        let opened = |(form, wording)| (form, pattern(&format!("{} {wording} [please|]", any(&typed.openers))));
        Self {
            questions: questions.into_iter().map(opened).collect(),
            clauses: presence.into_iter().chain(counts).chain(comparisons).map(clause).collect(),
            not: pattern(&any(&claims.not).replace("{claim}", "{operand}")),
            table: pattern(&format!("[{}|{}]", WORDING.places.table, any(&typed.table))),
            region: pattern(&format!("[{}|{}]", WORDING.places.region, any(&typed.region))),
        }
    }
}

fn any(wordings: &[String]) -> String {
    format!("[{}]", wordings.join("|"))
}
