//! The singular and the plural of a name that no category has.

use super::Noun;
use super::wording::WORDING;

/// The noun of which `name` is the singular or the plural.
pub(super) fn noun(name: &str) -> Noun {
    let (before, head, after) = parts(name);
    if WORDING.unknown.pairs.has(head) {
        return Noun { singular: name.into(), plural: format!("pairs of {name}") };
    }
    if is_plural(head) {
        return Noun { singular: format!("{before}{}{after}", singular(head)), plural: name.into() };
    }
    Noun { singular: name.into(), plural: irregular_plural(name).unwrap_or_else(|| Noun::regular(name).plural) }
}

pub(super) fn irregular_plural(name: &str) -> Option<String> {
    let (before, head, after) = parts(name);
    WORDING.unknown.plurals.get(head).map(|plural| format!("{before}{plural}{after}"))
}

pub(super) fn is_plural(word: &str) -> bool {
    let plurals = &WORDING.unknown.plurals;
    let looks_plural =
        word.len() > 2 && word.ends_with('s') && !["ss", "us", "is"].iter().any(|end| word.ends_with(end));
    plurals.values().any(|plural| plural == word) || (looks_plural && !plurals.contains_key(word))
}

/// `word` may be singular or plural.
pub(super) fn singular(word: &str) -> String {
    if let Some((singular, _)) = WORDING.unknown.plurals.iter().find(|(_, plural)| *plural == word) {
        return singular.clone();
    }
    let Some(stem) = word.strip_suffix('s').filter(|_| is_plural(word)) else { return word.into() };
    match stem.strip_suffix("ie") {
        Some(stem) => format!("{stem}y"),
        None if ["sse", "xe", "che", "she"].iter().any(|end| stem.ends_with(end)) => stem[..stem.len() - 1].into(),
        None => stem.into(),
    }
}

/// The word that takes the ending, with what comes before and after it.
fn parts(name: &str) -> (&str, &str, &str) {
    let (front, after) = name.split_at(name.find(" of ").unwrap_or(name.len()));
    let (before, head) = front.split_at(front.rfind(' ').map_or(0, |space| space + 1));
    (before, head, after)
}
