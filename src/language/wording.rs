//! The typed form of `data/wording.toml`, which describes each key.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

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
    pub replies: Replies,
    pub typed: Typed,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Typed {
    pub openers: Phrases,
    pub count: Phrases,
    pub regions: Phrases,
    pub inventory: Phrases,
    pub everything: Phrases,
    pub claim: Phrases,
    pub some: Phrases,
    pub exactly: Phrases,
    pub either: Phrases,
    pub distinct: Phrases,
    pub consistency: Phrases,
    pub closer: Phrases,
    pub images: Phrases,
    pub table: Phrases,
    pub region: Phrases,
    pub count_claims: BTreeMap<Relation, Phrases>,
    pub compare: BTreeMap<Relation, Phrases>,
    pub synonyms: BTreeMap<String, Phrases>,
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
pub(super) struct Replies {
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
    pub filler: Phrases,
    pub joint_filler: Phrases,
    pub consistent: Phrases,
    pub inconsistent: Phrases,
    pub reasons: Phrases,
    pub hedges: Phrases,
    pub status: BTreeMap<Status, Phrases>,
    pub bounds: BTreeMap<Relation, Phrases>,
}

impl Replies {
    /// In the order of [`Presence::parts`](crate::evidence::Presence::parts).
    pub fn presence_headings(&self) -> [&Phrases; 3] {
        [&self.confirmed, &self.possible, &self.excluded]
    }
}
