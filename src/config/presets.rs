//! From a preset's name or a file to one table of settings, as they were meant at the file's version.

use std::path::Path;

use serde::Deserialize;
use toml::{Table, Value};
use worldflow_core::files::read_text;
use worldflow_core::{Error, InFile, Result};

const VERSION: i64 = 6;

/// The preset that sets every key, and on which a file builds unless it names another `base`.
const ROOT: &str = "paper";

/// The longest chain of files that build on one another, which also ends one that is a circle.
const MOST_FILES: usize = 8;

const PRESETS: [(&str, &str); 9] = [
    ("tiny", include_str!("../../configs/tiny.toml")),
    ("quick", include_str!("../../configs/quick.toml")),
    ("cpu", include_str!("../../configs/cpu.toml")),
    ("builtin", include_str!("../../configs/builtin.toml")),
    ("small", include_str!("../../configs/small.toml")),
    ("varied", include_str!("../../configs/varied.toml")),
    ("tune", include_str!("../../configs/tune.toml")),
    ("onescene", include_str!("../../configs/onescene.toml")),
    (ROOT, include_str!("../../configs/paper.toml")),
];

/// `migrations.toml`.
#[derive(Deserialize)]
struct Migrations {
    presets: Vec<Migration>,
}

/// The settings that preset `name` had up to version `until`.
#[derive(Deserialize)]
struct Migration {
    name: String,
    until: i64,
    /// The preset of that version that it changed, if it has been written anew since.
    base: Option<String>,
    was: Table,
}

pub(super) fn read(source: &Path) -> Result<Table> {
    let text = match source.to_str().filter(|name| preset(name).is_some()) {
        Some(name) => format!("base = '{name}'"),
        None if source.exists() => read_text(source).in_file(source)?,
        None => return Err(Error::file(source, format!("is neither a file nor a preset ({})", preset_names()))),
    };
    resolve(&text, VERSION, &[source]).in_file(source)
}

fn preset(name: &str) -> Option<&'static str> {
    PRESETS.into_iter().find(|(preset, _)| *preset == name).map(|(_, text)| text)
}

fn preset_names() -> String {
    PRESETS.map(|(name, _)| name).join(", ")
}

/// The settings of `text` laid over those of its base, as that was at the text's own version or else at `version`.
/// `files` are those that have led here.
fn resolve(text: &str, version: i64, files: &[&Path]) -> Result<Table, String> {
    let mut own: Table = text.parse().map_err(|error: toml::de::Error| error.to_string())?;
    let version = own.remove("version").unwrap_or(version.into());
    let version = version.as_integer().ok_or("its `version` must be a whole number, without quotes")?;
    if !(1..=VERSION).contains(&version) {
        return Err(format!("has format version {version}, and this release reads up to {VERSION}"));
    }
    if Some(text) == preset(ROOT) {
        return Ok(own);
    }
    let base = own.remove("base").unwrap_or_else(|| ROOT.into());
    let name = base.as_str().unwrap_or_default();
    let Migrations { presets } = toml::from_str(include_str!("migrations.toml")).expect("the migrations are valid");
    let former = Vec::from_iter(presets.into_iter().filter(|row| row.name == name && row.until >= version));
    let former_text = former.iter().find_map(|row| row.base.as_ref()).map(|base| format!("base = '{base}'"));
    let mut table = match former_text.as_deref().or(preset(name)) {
        Some(text) => resolve(text, version, files)?,
        None if !name.ends_with(".toml") => {
            return Err(format!("base {base} is neither a preset ({}) nor a .toml file", preset_names()));
        }
        None if files.len() == MOST_FILES => return Err(format!("its bases go more than {MOST_FILES} files deep")),
        None => {
            let path = files[files.len() - 1].with_file_name(name);
            let text = read_text(&path).map_err(|error| error.to_string());
            let table = text.and_then(|text| resolve(&text, version, &[files, &[&path]].concat()));
            table.map_err(|reason| format!("base {base}: {reason}"))?
        }
    };
    former.into_iter().map(|row| row.was).chain([own]).for_each(|changes| merge(&mut table, changes));
    Ok(table)
}

pub(super) fn merge(table: &mut Table, changes: Table) {
    for (key, change) in changes {
        match (table.get_mut(&key), change) {
            (Some(Value::Table(inner)), Value::Table(changes)) => merge(inner, changes),
            (_, change) => drop(table.insert(key, change)),
        }
    }
}
