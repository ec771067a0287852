//! A stratified sample of a split, drawn from few groups so that few pictures are read.

use std::collections::{BTreeMap, BTreeSet};

use rand::seq::SliceRandom;
use worldflow_core::Seed;

use super::evaluation_set::{Group, Item};

/// A task's place among the tasks, and whether the scene is seen.
type Stratum = (usize, bool);

/// The groups to show and the questions to ask of each, both in their stored order.
pub(super) fn choose(groups: &[Group], limit: Option<usize>, seed: Seed) -> Vec<(&Group, Vec<&Item>)> {
    let tasks: BTreeSet<_> = groups.iter().flat_map(|group| &group.items).map(|item| &item.task).collect();
    let places: BTreeMap<_, _> = tasks.into_iter().zip(0..).collect();
    let strata =
        |group: &Group| group.items.iter().map(|item| (places[&item.task], group.seen == Some(true))).collect();
    let strata: Vec<Vec<Stratum>> = groups.iter().map(strata).collect();
    let places = fill(&strata, quotas(&strata, limit.unwrap_or(usize::MAX)), seed);
    let chosen = groups.iter().zip(places).filter(|(_, places)| !places.is_empty());
    chosen.map(|(group, places)| (group, places.iter().map(|&place| &group.items[place]).collect())).collect()
}

/// Deals `limit` questions out, each to the task that has the fewest, from its seen or its unseen scenes, whichever
/// have given fewer.
fn quotas(groups: &[Vec<Stratum>], limit: usize) -> BTreeMap<Stratum, usize> {
    let mut available = BTreeMap::<Stratum, usize>::new();
    for &stratum in groups.iter().flatten() {
        *available.entry(stratum).or_default() += 1;
    }
    let mut quotas: BTreeMap<Stratum, usize> = available.keys().map(|&stratum| (stratum, 0)).collect();
    let mut sides = [0; 2];
    for _ in 0..limit {
        let dealt = |stratum: Stratum| quotas.get(&stratum).copied().unwrap_or(0);
        let unspent =
            available.iter().filter(|&(&stratum, &available)| dealt(stratum) < available).map(|(&stratum, _)| stratum);
        let need = |&(task, seen): &Stratum| {
            (dealt((task, seen)) + dealt((task, !seen)), dealt((task, seen)), sides[usize::from(seen)])
        };
        let Some(stratum) = unspent.min_by_key(need) else { break };
        *quotas.entry(stratum).or_default() += 1;
        sides[usize::from(stratum.1)] += 1;
    }
    quotas
}

/// For each group, the places of the questions that meet the quotas.
///
/// Whole groups go first, at random and whatever their size, so that the sample favours no kind of group. What is then
/// left of the quotas comes from the groups that supply the most of it.
fn fill(groups: &[Vec<Stratum>], mut quotas: BTreeMap<Stratum, usize>, seed: Seed) -> Vec<Vec<usize>> {
    let mut order: Vec<usize> = (0..groups.len()).collect();
    order.shuffle(&mut seed.rng());
    let longest = groups.iter().map(Vec::len).max().unwrap_or(0);
    let mut chosen = vec![Vec::new(); groups.len()];
    for least in (1..=longest).rev() {
        for &group in &order {
            let (strata, mut left) = (&groups[group], quotas.clone());
            let mut claim = |stratum| left.get_mut(stratum).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
            let wanted: Vec<usize> = (0..strata.len()).filter(|&place| claim(&strata[place])).collect();
            if chosen[group].is_empty() && wanted.len() >= least.min(strata.len()) {
                (chosen[group], quotas) = (wanted, left);
            }
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand::seq::IndexedRandom;

    use super::*;

    const TASKS: [usize; 3] = [0, 1, 2];

    /// Groups of eight random tasks, two in five of them seen.
    fn random_groups() -> Vec<Vec<Stratum>> {
        let rng = &mut Seed::new(1).rng();
        let group = |_| {
            let seen = rng.random_bool(0.4);
            (0..8).map(|_| (*TASKS.choose(rng).unwrap(), seen)).collect()
        };
        (0..100).map(group).collect()
    }

    fn pick(groups: &[Vec<Stratum>], limit: usize, seed: u64) -> Vec<Vec<usize>> {
        fill(groups, quotas(groups, limit), Seed::new(seed))
    }

    fn strata(groups: &[Vec<Stratum>], places: &[Vec<usize>]) -> Vec<Stratum> {
        groups.iter().zip(places).flat_map(|(group, places)| places.iter().map(|&place| group[place])).collect()
    }

    #[test]
    fn every_limit_is_met_exactly_with_tasks_and_sides_within_one() {
        let groups = random_groups();
        for limit in (1..30).chain([101, 400]) {
            let strata = strata(&groups, &pick(&groups, limit, 0));
            let count = |keep: &dyn Fn(Stratum) -> bool| strata.iter().filter(|&&stratum| keep(stratum)).count();
            assert_eq!(strata.len(), limit);
            assert!(count(&|stratum| stratum.1).abs_diff(count(&|stratum| !stratum.1)) <= 1, "{limit}");
            for task in TASKS {
                let [seen, unseen] = [true, false].map(|side| count(&|stratum| stratum == (task, side)));
                assert!(seen.abs_diff(unseen) <= 1, "{limit}");
                assert!((limit / 3..=limit.div_ceil(3)).contains(&(seen + unseen)), "{limit}");
            }
        }
    }

    #[test]
    fn a_limit_takes_little_more_than_the_fewest_groups_that_could_hold_it() {
        let groups = random_groups();
        let shown = pick(&groups, 240, 0).iter().filter(|places| !places.is_empty()).count();
        assert!((30..=33).contains(&shown), "{shown}");
    }

    #[test]
    fn the_seed_alone_decides_the_choice() {
        let groups = random_groups();
        assert_eq!(pick(&groups, 60, 3), pick(&groups, 60, 3));
        assert_ne!(pick(&groups, 60, 3), pick(&groups, 60, 4));
    }

    #[test]
    fn what_a_scarce_stratum_lacks_comes_from_the_others() {
        let [status, _, maximal] = TASKS;
        let groups = [vec![(status, true), (maximal, true)], vec![(status, false); 9]];
        assert_eq!(pick(&groups, 6, 0), [vec![0, 1], vec![0, 1, 2, 3]]);
        assert_eq!(strata(&groups, &pick(&groups, usize::MAX, 0)), groups.concat());
    }
}
