//! How each built-in thing is made.
//!
//! A recipe builds one thing in centimetres, with its front towards -y. It is then scaled to a size in the catalogue's
//! range. A recipe varies only the shorter extents, so that its least choices give the smallest asset.

mod desk;
mod distractors;
mod food;
mod household;
mod occluders;

use crate::scene::mesh::Mesh;
use crate::scene::variety::Variety;

/// Colours of paint, plastic and print.
const BRIGHT: &[u32] = &[0xC8281E, 0x1F55B5, 0x23884A, 0xE8B820, 0xE2701E, 0x6B3A9C, 0x1A9AA6, 0xD8558C];
const PALE: &[u32] = &[0xF4F1EA, 0xF0DFC0, 0xCFE3F0, 0xF3CDD3, 0xD3E8CD];
const DARK: &[u32] = &[0x2A2A2E, 0x383C44, 0x2C3448];
const METAL: &[u32] = &[0xC4C7CC, 0xAEB2B8, 0xD5D5D2];

pub type Build = fn(&mut Variety) -> Mesh;

const RECIPES: &[&[(&str, Build)]] =
    &[desk::RECIPES, distractors::RECIPES, food::RECIPES, household::RECIPES, occluders::RECIPES];

pub fn named(name: &str) -> Option<Build> {
    RECIPES.iter().copied().flatten().find(|(listed, _)| *listed == name).map(|&(_, build)| build)
}
