//! Pages of HTML that need nothing but themselves: no script, font or picture comes from elsewhere.

mod gallery;

use std::path::Path;

pub use gallery::{Embedded, Gallery, Picture};
use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::Value;

use crate::files::{read_at_most, write_atomically};
use crate::output::require_replaceable;
use crate::{Error, Result};

/// What all pages share.
pub const STYLE: &str = include_str!("page.css");

/// More than any page has.
const PAGE_MEGABYTES: u64 = 256;

pub fn write_page(path: &Path, page: &str) -> Result<()> {
    require_page_replaceable(path).and_then(|()| write_atomically(path, page.as_bytes()))
}

/// A page replaces only another of ours, which its footer tells.
pub fn require_page_replaceable(path: &Path) -> Result<()> {
    let is_ours =
        |page: &str| ["<footer>worldflow ", "<footer>Made by worldflow "].iter().any(|own| page.contains(own));
    let read = |path: &Path| String::from_utf8(read_at_most(path, PAGE_MEGABYTES).ok()?).ok();
    require_replaceable(path, "page", |path| {
        read(path).is_some_and(|page| page.trim_start().starts_with("<!doctype html>") && is_ours(&page))
    })
}

/// A template whose name ends in `.html` escapes every value that it prints. Each knows the release as `version`.
pub fn render(name: &str, template: &str, page: &Value) -> Result<String> {
    let mut templates = Environment::new();
    templates.add_global("version", env!("CARGO_PKG_VERSION"));
    templates
        .add_template("page.css", STYLE)
        .and_then(|()| templates.add_template("pictures.html", include_str!("pictures.html")))
        .and_then(|()| templates.render_named_str(name, template, Serde(page)))
        .map_err(|error| Error::Data(format!("the page cannot be drawn: {error}")))
}
