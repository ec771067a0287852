//! Seeded mutations of good input, for the tests of everything that parses. `WORLDFLOW_FUZZ_SECONDS` makes a test go on
//! for that long.

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::{Rng, Seed};

/// Checks the first `cases` that `draw` gives, and reports every one that panics.
pub fn run<T: Debug>(cases: usize, mut draw: impl FnMut(&mut Rng) -> T, mut check: impl FnMut(&T)) {
    const MOST_REPORTED: usize = 12;
    let seconds = std::env::var("WORLDFLOW_FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().expect("whole seconds"));
    let (end, mut slowest, mut failures) = (Instant::now() + Duration::from_secs(seconds), (Duration::ZERO, 0), vec![]);
    let mut number = 0;
    while (number < cases || Instant::now() < end) && failures.len() < MOST_REPORTED {
        let (case, start) = (draw(&mut Seed::new(0).child("fuzz").at(number).rng()), Instant::now());
        if catch_unwind(AssertUnwindSafe(|| check(&case))).is_err() {
            failures.push(format!("case {number}: {case:?}"));
        }
        (slowest, number) = (slowest.max((start.elapsed(), number)), number + 1);
    }
    println!("{number} cases, of which number {} was the slowest at {:.2?}", slowest.1, slowest.0);
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// One of `samples` after a few changes, which also bring in pieces of the others.
pub fn mutated<T: Clone>(samples: &[Vec<T>], oddities: &[T], rng: &mut Rng) -> Vec<T> {
    let piece = |all: &[T], rng: &mut Rng| {
        let start = rng.random_range(0..=all.len());
        start..all.len().min(start + rng.random_range(1..=6))
    };
    let mut own = samples.choose(rng).expect("there are samples").clone();
    for _ in 0..rng.random_range(1..=3) {
        let (span, other) = (piece(&own, rng), samples.choose(rng).expect("there are samples"));
        let times = if rng.random_bool(0.1) { rng.random_range(2..200) } else { 2 };
        let put: Vec<T> = match rng.random_range(0..5) {
            0 => Vec::new(),
            1 => std::iter::repeat_n(&own[span.clone()], times).flatten().cloned().collect(),
            2 => other[piece(other, rng)].to_vec(),
            3 => [&other[piece(other, rng)], &own[span.clone()]].concat(),
            _ => oddities.choose(rng).into_iter().chain(own[span.clone()].iter().skip(1)).cloned().collect(),
        };
        own.splice(span, put);
    }
    own
}
