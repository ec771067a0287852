//! The typed form of `crates/reason/data/wording.toml`, which describes each key.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::Deserialize;

use super::reply::Cue;
use crate::evidence::{Region, Relation, Status, Task};

pub(super) static WORDING: LazyLock<Wording> =
    LazyLock::new(|| toml::from_str(include_str!("../../data/wording.toml")).expect("the built-in wording is valid"));

/// Ways to say the same thing.
pub(super) type Phrases = Vec<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Wording {
    /// Every task of WorldScope but `maximal_answer`, which has a table for each query.
    pub tasks: BTreeMap<Task, Questions>,
    pub count: Questions,
    pub inventory: Questions,
    pub regions: Questions,
    pub distinct: Questions,
    pub consistency: Questions,
    pub closer: Questions,
    pub claims: Claims,
    pub places: Places,
    pub replies: ReplyWording,
    pub typed: Typed,
    pub unknown: Unknown,
    pub spelling: Spelling,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Typed {
    pub openers: Phrases,
    pub closers: Phrases,
    pub statement: Phrases,
    pub count: Phrases,
    pub seen: Phrases,
    pub regions: Phrases,
    pub inventory: Phrases,
    pub contents: Phrases,
    pub claim: Phrases,
    pub presence: Phrases,
    pub some: Phrases,
    pub exactly: Phrases,
    pub either: Phrases,
    pub distinct: Phrases,
    pub distinct_by_form: Phrases,
    pub consistency: Phrases,
    pub closer: Phrases,
    pub table: Phrases,
    pub region: Phrases,
    pub articles: Phrases,
    pub and: Phrases,
    pub or: Phrases,
    pub verbs: Phrases,
    pub phrases: BTreeMap<String, Phrases>,
    pub count_claims: BTreeMap<Relation, Phrases>,
    pub compare: BTreeMap<Relation, Phrases>,
    pub synonyms: BTreeMap<String, Phrases>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Unknown {
    pub grammatical: WordSet,
    pub adjectives: WordSet,
    pub not_participles: WordSet,
    pub compounds: Phrases,
    pub generic: WordSet,
    pub measures: WordSet,
    pub pairs: WordSet,
    pub plurals: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Spelling {
    pub keyboard: Vec<String>,
    pub alike: Vec<String>,
    pub real_words: WordSet,
    pub typos: BTreeMap<String, String>,
}

/// Written as one string, with spaces between the words.
#[derive(Deserialize)]
#[serde(from = "String")]
pub(super) struct WordSet(BTreeSet<String>);

impl From<String> for WordSet {
    fn from(words: String) -> Self {
        Self(words.split_whitespace().map(str::to_owned).collect())
    }
}

impl WordSet {
    pub fn has(&self, word: &str) -> bool {
        self.0.contains(word)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Questions {
    pub asks: Phrases,
    pub forms: Phrases,
    #[serde(default)]
    pub plain: Phrases,
    #[serde(default)]
    pub plain_anywhere: Phrases,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Claims {
    pub some: Phrases,
    pub none: Phrases,
    pub not: Phrases,
    pub and: String,
    pub or: String,
    pub openers: Phrases,
    pub statuses: BTreeMap<Status, String>,
    pub count: BTreeMap<Relation, Phrases>,
    pub compare: BTreeMap<Relation, Phrases>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Places {
    pub table: String,
    pub region: String,
    pub regions: BTreeMap<Region, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReplyWording {
    pub nothing: Phrases,
    pub confirmed: Phrases,
    pub possible: Phrases,
    pub excluded: Phrases,
    pub necessary: Phrases,
    pub redundant: Phrases,
    pub between: Phrases,
    pub or_more: Phrases,
    pub or_fewer: Phrases,
    pub numbers: Phrases,
    pub tens: Phrases,
    pub other_numbers: BTreeMap<String, usize>,
    pub ordinals: Phrases,
    pub pronouns: Phrases,
    pub options: Phrases,
    pub consistent: Phrases,
    pub inconsistent: Phrases,
    pub viewpoints: Phrases,
    pub counting: Phrases,
    pub cues: BTreeMap<Cue, Phrases>,
    pub picks: BTreeMap<Task, Phrases>,
    pub status: BTreeMap<Status, Phrases>,
    pub bounds: BTreeMap<Relation, Phrases>,
    pub markup: ReplyMarkup,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReplyMarkup {
    pub thinking: Vec<[String; 2]>,
    pub answers: Phrases,
    pub explanations: Phrases,
    pub commands: BTreeMap<String, String>,
}

impl ReplyWording {
    /// In the order of [`Presence::parts`](crate::evidence::Presence::parts).
    pub fn presence_headings(&self) -> [&Phrases; 3] {
        [&self.confirmed, &self.possible, &self.excluded]
    }
}
