//! The typed form of `data/wording.toml`, which describes each key.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::evidence::{Region, Relation, Status};

pub(super) static WORDING: LazyLock<Wording> =
    LazyLock::new(|| toml::from_str(include_str!("../../data/wording.toml")).expect("the built-in wording is valid"));

/// Ways to say the same thing.
pub(super) type Phrases = Vec<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Wording {
    pub claim_status: Questions,
    pub resolving_view: Questions,
    pub count: Questions,
    pub inventory: Questions,
    pub claims: Claims,
    pub places: Places,
    pub replies: Replies,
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
    pub count: BTreeMap<Relation, Phrases>,
    pub compare: BTreeMap<Relation, Phrases>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Places {
    pub table: String,
    pub regions: BTreeMap<Region, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Replies {
    pub nothing: Phrases,
    pub confirmed: Phrases,
    pub possible: Phrases,
    pub excluded: Phrases,
    pub between: Phrases,
    pub or_more: Phrases,
    pub or_fewer: Phrases,
    pub numbers: Phrases,
    pub filler: Phrases,
    pub reasons: Phrases,
    pub hedges: Phrases,
    pub status: BTreeMap<Status, Phrases>,
    pub bounds: BTreeMap<Relation, Phrases>,
}
