//! The grounds of an answer, as the terminal shows them.

use worldflow::{Cause, Grounds, OpenBecause};

/// For each category that was asked about, which views confirm how many, and where another could be.
pub fn lines(grounds: &Grounds) -> Vec<String> {
    let mut lines = Vec::from_iter(grounds.estimate.then(|| "this is an estimate, and no proof".to_owned()));
    for category in &grounds.categories {
        let singles =
            grounds.lattice.iter().zip(&grounds.labels).map(|(node, label)| (node.counts[category].lower, label));
        let seen: Vec<String> =
            singles.filter(|(lower, _)| *lower > 0).map(|(lower, label)| format!("{lower} in {label}")).collect();
        let count = grounds.counts[category];
        let seen = if seen.is_empty() { "no view confirms one".into() } else { seen.join(", ") };
        lines.push(format!("{category}: {count} ({seen})"));
        let Some(hiding) = grounds.hiding.iter().find(|hiding| hiding.category == *category) else { continue };
        let (share, regions) = ((100.0 * hiding.share).ceil(), hiding.regions.join(", "));
        lines.extend(match (count.open_because, hiding.share) {
            _ if grounds.table.is_some() && !hiding.causes.is_empty() => {
                let causes = Vec::from_iter(hiding.causes.iter().map(|&one| cause(one))).join("; ");
                Some(format!("  another could be in {share}% of the table ({regions}): {causes}"))
            }
            // Nothing is ruled out, and a warning says why.
            (_, 1.0..) => None,
            (Some(OpenBecause::Hidden), _) => Some(format!("  another could hide in {share}% of the table: {regions}")),
            _ => Some(format!("  the model is unsure whether there is another: {regions}")),
        });
    }
    if let Some(table) = grounds.table.as_ref().filter(|_| grounds.hiding.len() < grounds.categories.len()) {
        lines.push(format!("an exact count assumes that {}", table.assumption));
    }
    if let Some(next) = &grounds.next_view {
        let (side, share) = (&next.direction, 100.0 * next.share);
        lines.push(format!("one more photograph from the {side} would show about {share:.0}% of what is still open"));
    }
    lines
}

fn cause(cause: Cause) -> &'static str {
    match cause {
        Cause::Occluded => "something hides it",
        Cause::OutOfView => "no view takes it in",
        Cause::MissingDepth => "depth is missing",
        Cause::UnseenEdge => "an edge of the table is unseen",
        Cause::UnnamedThing => "a thing is too unclear to name",
        _ => "depth would not show one",
    }
}
