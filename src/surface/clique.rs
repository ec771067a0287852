//! The largest set of pairwise distinct things: an exact maximum clique.

/// Its members, of `0..count`. `are_distinct` must be symmetric.
pub(super) fn largest(count: usize, are_distinct: impl Fn(usize, usize) -> bool) -> Vec<usize> {
    let (mut rest, mut members): (Vec<usize>, _) = ((0..count).collect(), Vec::new());
    while let Some(first) = rest.pop() {
        // What no chain of possible sameness joins to this cluster is distinct from all of it, whatever is chosen.
        let (mut cluster, mut done) = (vec![first], 0);
        while let Some(&one) = cluster.get(done) {
            cluster.extend(rest.extract_if(.., |&mut other| !are_distinct(one, other)));
            done += 1;
        }
        cluster.sort_unstable();
        let mut best = Vec::new();
        extend(&mut Vec::new(), &cluster, &mut best, &are_distinct);
        members.extend(best);
    }
    members
}

/// Branch and bound. The candidates are sorted into groups that may each be one thing, and each gives one at most.
fn extend(
    chosen: &mut Vec<usize>,
    candidates: &[usize],
    best: &mut Vec<usize>,
    are_distinct: &impl Fn(usize, usize) -> bool,
) {
    if chosen.len() > best.len() {
        best.clone_from(chosen);
    }
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for &one in candidates {
        match groups.iter_mut().find(|group| group.iter().all(|&other| !are_distinct(one, other))) {
            Some(group) => group.push(one),
            None => groups.push(vec![one]),
        }
    }
    while let Some(group) = groups.pop() {
        for one in group {
            if chosen.len() + groups.len() < best.len() {
                return;
            }
            let rest: Vec<usize> = groups.iter().flatten().copied().filter(|&other| are_distinct(one, other)).collect();
            chosen.push(one);
            extend(chosen, &rest, best, are_distinct);
            chosen.pop();
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use crate::random::Seed;

    #[test]
    fn the_clique_is_as_large_as_any_that_brute_force_finds() {
        let mut rng = Seed::new(0).rng();
        for round in 0..400 {
            let (count, density) = (round % 11, rng.random_range(0.1..0.95));
            let edges: Vec<bool> = (0..count * count).map(|_| rng.random_bool(density)).collect();
            let joined = |one: usize, other: usize| one != other && edges[one.min(other) * count + one.max(other)];
            let is_clique =
                |set: &[usize]| (0..set.len()).all(|end| set[..end].iter().all(|&one| joined(one, set[end])));
            let sets = (0..1 << count).map(|bits| (0..count).filter(|one| bits >> one & 1 == 1).collect::<Vec<_>>());
            let found = super::largest(count, joined);
            assert!(is_clique(&found));
            assert_eq!(Some(found.len()), sets.filter(|set| is_clique(set)).map(|set| set.len()).max());
        }
    }
}
