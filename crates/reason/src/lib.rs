//! Part of `worldflow`, which is the crate to use: count intervals, claims, the lattice, the executor, and English.

pub mod evidence;
pub mod language;
