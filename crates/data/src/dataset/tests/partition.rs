//! Which two of the five held-out structures go to dev, and which three to test (section 3.6).
//!
//! The choice is made here once, on seed 0, and kept as the default of `data.dev_structures`. Making it in `generate`
//! would need every held-out room rendered before any one split.

use std::collections::{BTreeMap, BTreeSet};

use worldflow_reason::evidence::Task;

use super::*;

const ROOMS: usize = 5;

type Counts = BTreeMap<(Task, String), f64>;

/// The Jensen-Shannon divergence, in bits, of the distributions that two tables of counts give.
fn divergence(one: &Counts, other: &Counts) -> f64 {
    let share = |counts: &Counts, key| counts.get(key).unwrap_or(&0.0) / counts.values().sum::<f64>();
    let term = |own: f64, theirs: f64| if own > 0.0 { own * (2.0 * own / (own + theirs)).log2() } else { 0.0 };
    let keys: BTreeSet<_> = one.keys().chain(other.keys()).collect();
    let shares = keys.into_iter().map(|key| (share(one, key), share(other, key)));
    shares.map(|(own, theirs)| f64::midpoint(term(own, theirs), term(theirs, own))).sum()
}

#[test]
fn the_divergence_is_0_for_equal_shares_and_1_for_disjoint_ones() {
    let counts =
        |yes: f64, no: f64| [("yes", yes), ("no", no)].map(|(key, n)| ((Task::ClaimStatus, key.into()), n)).into();
    assert_eq!(divergence(&counts(1.0, 3.0), &counts(2.0, 6.0)), 0.0);
    assert_eq!(divergence(&counts(1.0, 0.0), &counts(0.0, 5.0)), 1.0);
    assert!((divergence(&counts(1.0, 0.0), &counts(1.0, 1.0)) - 0.3113).abs() < 1e-4);
}

#[test]
#[ignore = "renders 30 scenes; run it after a change to scenes or sampling"]
fn the_default_partition_has_the_least_divergence() {
    let (default, folder) = (DataConfig::default(), tempfile::tempdir().unwrap());
    // Two layouts of each density in each room, as in the paper.
    let config = DataConfig {
        dev_structures: (0..ROOMS).collect(),
        test_structures: vec![ROOMS],
        dev_seen_scenes: 0,
        dev_unseen_scenes: 6 * ROOMS,
        dev_unseen_questions: 0,
        dev_counterworlds: 0,
        ..default.clone()
    };
    generate(&config, 0, folder.path(), &[Split::Dev], &|_| ()).unwrap();
    let dataset = Dataset::open(folder.path()).unwrap();

    // Groups with no quota to fill, so that a room's mix of tasks shows what it can supply.
    let rng = &mut Seed::new(0).rng();
    let mut rooms: [Vec<Question>; ROOMS] = Default::default();
    for (index, record) in scenes(&dataset, Split::Dev).iter().enumerate() {
        let groups = (0..100).filter_map(|_| dataset.draw_group(record, 8, rng));
        rooms[index % ROOMS].extend(groups.flat_map(|group| group.questions));
    }
    let combined = |dev: &[usize; 2]| {
        let table = |is_dev: bool, answer: fn(&Question) -> String| {
            let mut counts = Counts::new();
            for question in (0..ROOMS).filter(|room| dev.contains(room) == is_dev).flat_map(|room| &rooms[room]) {
                *counts.entry((question.task, answer(question))).or_default() += 1.0;
            }
            counts
        };
        let over = |answer| divergence(&table(true, answer), &table(false, answer));
        // An inventory's text is nearly always new, so its categories are left out.
        over(|_| String::new())
            + over(|question| match &question.gold {
                Answer::Inventory(presence) => format!("{:?}", presence.parts().map(BTreeSet::len)),
                _ => question.answer.clone(),
            })
    };
    let choices = (0..ROOMS).flat_map(|second| (0..second).map(move |first| [first, second]));
    let mut ranking: Vec<_> = choices.map(|dev| (combined(&dev), dev)).collect();
    ranking.sort_by(|one, other| one.0.total_cmp(&other.0));
    assert_eq!(default.dev_structures, ranking[0].1, "{ranking:.4?}");
}
