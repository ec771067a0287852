//! The patterns by which questions are read: every wording that is generated, and those that people type.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::pattern::{WordPattern, any, gather_words, pattern, tokens};
use super::wording::{Phrases, Questions, WORDING};
use crate::evidence::{Relation, Task};

pub(super) static GRAMMAR: LazyLock<Grammar> = LazyLock::new(Grammar::new);

/// What a whole question asks.
#[derive(Clone, Copy, Debug)]
pub(super) enum Intent {
    Task(Task),
    /// Of one category or several.
    Count,
    /// How many are seen.
    Seen,
    Inventory,
    Contents,
    Regions,
    /// Whether this holds.
    Clause(ClauseKind),
    /// Whether there is each, or any, of some things.
    Presence,
    /// Whether there is any of two things.
    Either,
    Distinct,
    Consistency,
    Closer,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum ClauseKind {
    /// Against the given number, or else the one that is read.
    Count(Relation, Option<usize>),
    Compare(Relation),
}

pub(super) struct Grammar {
    pub questions: Vec<(Intent, WordPattern)>,
    pub clauses: Vec<(ClauseKind, WordPattern)>,
    pub not: WordPattern,
    pub table: WordPattern,
    pub region: WordPattern,
    pub articles: WordPattern,
    pub and: WordPattern,
    pub or: WordPattern,
    pub verbs: WordPattern,
    pub phrases: BTreeMap<&'static str, WordPattern>,
    /// Every word of every pattern.
    pub words: BTreeSet<String>,
    /// Those of the wordings that people type, and so misspell.
    pub typed_words: BTreeSet<String>,
}

const SOME: ClauseKind = ClauseKind::Count(Relation::AtLeast, Some(1));

impl Grammar {
    fn new() -> Self {
        let (claims, typed) = (&WORDING.claims, &WORDING.typed);
        let generated = |questions: &Questions| {
            let plain = [&questions.asks[..], &questions.plain, &questions.plain_anywhere].concat();
            format!("{} [{}|]", any(&plain), any(&questions.forms))
        };
        let joint = |asks: &Phrases, questions: &Questions| format!("{} [{}|]", any(asks), any(&questions.forms));
        let tasks = WORDING.tasks.iter().map(|(&task, all)| (Intent::Task(task), generated(all)));
        let written = tasks.chain([
            (Intent::Count, generated(&WORDING.count)),
            (Intent::Inventory, generated(&WORDING.inventory)),
            (Intent::Regions, generated(&WORDING.regions)),
            (Intent::Distinct, generated(&WORDING.distinct)),
            (Intent::Consistency, generated(&WORDING.consistency)),
            (Intent::Closer, generated(&WORDING.closer)),
            (Intent::Distinct, format!("{} {}", any(&typed.distinct_by_form), any(&WORDING.distinct.forms))),
            (Intent::Distinct, joint(&typed.distinct, &WORDING.distinct)),
            (Intent::Consistency, joint(&typed.consistency, &WORDING.consistency)),
            (Intent::Closer, joint(&typed.closer, &WORDING.closer)),
        ]);
        let everyday = [
            (Intent::Count, any(&typed.count)),
            (Intent::Seen, any(&typed.seen)),
            (Intent::Inventory, any(&typed.inventory)),
            (Intent::Contents, any(&typed.contents)),
            (Intent::Regions, any(&typed.regions)),
            (Intent::Task(Task::ClaimStatus), any(&typed.claim)),
            (Intent::Presence, any(&typed.presence)),
            (Intent::Clause(SOME), any(&typed.some)),
            (Intent::Clause(ClauseKind::Count(Relation::Exactly, None)), any(&typed.exactly)),
            (Intent::Either, any(&typed.either)),
        ];

        let counts = claims.count.iter().chain(&typed.count_claims);
        let counts = counts.map(|(&relation, all)| (ClauseKind::Count(relation, None), all));
        let comparisons =
            claims.compare.iter().chain(&typed.compare).map(|(&relation, all)| (ClauseKind::Compare(relation), all));
        let presence = [(SOME, &claims.some), (ClauseKind::Count(Relation::Exactly, Some(0)), &claims.none)];
        // Any clause may drop its opening words, as it does in a list.
        let clause = |(clause, wordings): (ClauseKind, &Phrases)| {
            let terse = |wording: &String| {
                claims.openers.iter().fold(wording.replace("there {is} ", ""), |text, opener| text.replace(opener, ""))
            };
            let (openers, bodies) = (any(&claims.openers), any(&Vec::from_iter(wordings.iter().map(terse))));
            (clause, pattern(&format!("[{openers}|there's|] {bodies}")))
        };
        let opened = |(intent, wording)| (intent, pattern(&format!("<opener> {wording} <closer>")));
        let statement = (Intent::Task(Task::ClaimStatus), pattern(&format!("{} <closer>", any(&typed.statement))));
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
