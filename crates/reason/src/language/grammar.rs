//! The patterns by which questions are read: every wording that is generated, and those that people type.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::pattern::{Pattern, any, gather_words, pattern, tokens};
use super::wording::{Phrases, Questions, WORDING};
use crate::evidence::{Relation, Task};

pub(super) static GRAMMAR: LazyLock<Grammar> = LazyLock::new(Grammar::new);

/// What a whole question asks.
#[derive(Clone, Copy, Debug)]
pub(super) enum Form {
    Task(Task),
    /// Of one category or several.
    Count,
    /// How many are seen.
    Seen,
    Inventory,
    Contents,
    Regions,
    /// Whether this holds.
    Clause(Clause),
    /// Whether there is each, or any, of some things.
    Presence,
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
    pub articles: Pattern,
    pub and: Pattern,
    pub or: Pattern,
    pub verbs: Pattern,
    pub phrases: BTreeMap<&'static str, Pattern>,
    /// Every word of every pattern.
    pub words: BTreeSet<String>,
    /// Those of the wordings that people type, and so misspell.
    pub typed_words: BTreeSet<String>,
}

const SOME: Clause = Clause::Count(Relation::AtLeast, Some(1));

impl Grammar {
    fn new() -> Self {
        let (claims, typed) = (&WORDING.claims, &WORDING.typed);
        let generated = |questions: &Questions| {
            let plain = [&questions.asks[..], &questions.plain, &questions.plain_anywhere].concat();
            format!("{} [{}|]", any(&plain), any(&questions.forms))
        };
        let joint = |asks: &Phrases, questions: &Questions| format!("{} [{}|]", any(asks), any(&questions.forms));
        let tasks = WORDING.tasks.iter().map(|(&task, all)| (Form::Task(task), generated(all)));
        let written = tasks.chain([
            (Form::Count, generated(&WORDING.count)),
            (Form::Inventory, generated(&WORDING.inventory)),
            (Form::Regions, generated(&WORDING.regions)),
            (Form::Distinct, generated(&WORDING.distinct)),
            (Form::Consistency, generated(&WORDING.consistency)),
            (Form::Closer, generated(&WORDING.closer)),
            (Form::Distinct, format!("{} {}", any(&typed.distinct_by_form), any(&WORDING.distinct.forms))),
            (Form::Distinct, joint(&typed.distinct, &WORDING.distinct)),
            (Form::Consistency, joint(&typed.consistency, &WORDING.consistency)),
            (Form::Closer, joint(&typed.closer, &WORDING.closer)),
        ]);
        let everyday = [
            (Form::Count, any(&typed.count)),
            (Form::Seen, any(&typed.seen)),
            (Form::Inventory, any(&typed.inventory)),
            (Form::Contents, any(&typed.contents)),
            (Form::Regions, any(&typed.regions)),
            (Form::Task(Task::ClaimStatus), any(&typed.claim)),
            (Form::Presence, any(&typed.presence)),
            (Form::Clause(SOME), any(&typed.some)),
            (Form::Clause(Clause::Count(Relation::Exactly, None)), any(&typed.exactly)),
            (Form::Either, any(&typed.either)),
        ];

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
        let opened = |(form, wording)| (form, pattern(&format!("<opener> {wording} <closer>")));
        let statement = (Form::Task(Task::ClaimStatus), pattern(&format!("{} <closer>", any(&typed.statement))));
        let (written, everyday): (Vec<_>, Vec<_>) =
            (written.map(opened).collect(), everyday.into_iter().map(opened).chain([statement]).collect());
        let clauses: Vec<_> = presence.into_iter().chain(counts).chain(comparisons).map(clause).collect();
        let named = typed.phrases.iter().map(|(name, all)| (name.as_str(), all));
        let named = named.chain([("opener", &typed.openers), ("closer", &typed.closers)]);
        let phrases: BTreeMap<_, _> = named.map(|(name, all)| (name, pattern(&any(all)))).collect();
        let not = pattern(&any(&claims.not).replace("{claim}", "{operand}"));
        let table = pattern(&format!("[{}|{}]", WORDING.places.table, any(&typed.table)));
        let region = pattern(&format!("[{}|{}]", WORDING.places.region, any(&typed.region)));
        let [articles, and, or, verbs] =
            [&typed.articles, &typed.and, &typed.or, &typed.verbs].map(|all| pattern(&any(all)));

        let fillers = WORDING.places.regions.values().chain(&WORDING.replies.numbers);
        let mut typed_words = fillers.flat_map(|text| tokens(text)).collect();
        let patterns = everyday.iter().map(|(_, pattern)| pattern).chain(clauses.iter().map(|(_, pattern)| pattern));
        for pattern in patterns.chain(phrases.values()).chain([&not, &table, &region, &articles, &and, &or]) {
            gather_words(pattern, &mut typed_words);
        }
        let mut words = typed_words.clone();
        words.extend(claims.statuses.values().flat_map(|text| tokens(text)));
        written.iter().for_each(|(_, pattern)| gather_words(pattern, &mut words));

        let questions = [written, everyday].concat();
        Self { questions, clauses, not, table, region, articles, and, or, verbs, phrases, words, typed_words }
    }
}
