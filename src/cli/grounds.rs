//! The grounds of an answer, as the terminal shows them.

use worldflow::{Grounds, OpenBecause};

/// For each category that was asked about, which views confirm how many, and where another could be.
pub fn lines(grounds: &Grounds) -> Vec<String> {
    let mut lines = Vec::new();
    for category in &grounds.categories {
        let singles =
            grounds.lattice.iter().zip(&grounds.labels).map(|(node, label)| (node.counts[category].lower, label));
        let seen: Vec<String> =
            singles.filter(|(lower, _)| *lower > 0).map(|(lower, label)| format!("{lower} in {label}")).collect();
        let count = grounds.counts[category];
        lines.push(format!(
            "{category}: {count} ({})",
            if seen.is_empty() { "no view confirms one".into() } else { seen.join(", ") }
        ));
        let Some(hiding) = grounds.hiding.iter().find(|hiding| hiding.category == *category) else { continue };
        let place = match hiding.share {
            1.0.. => "anywhere on the table".to_owned(),
            share => format!("in {}% of the table: {}", (100.0 * share).ceil(), hiding.regions.join(", ")),
        };
        lines.push(match count.open_because {
            Some(OpenBecause::Hidden) => format!("  another could hide {place}"),
            _ => format!("  the model is unsure whether there is another {place}"),
        });
    }
    let advice = grounds.next_view.iter().map(|next| {
        format!(
            "one more photograph from the {} would show about {:.0}% of what is still open",
            next.direction,
            100.0 * next.share
        )
    });
    lines.extend(advice);
    lines
}
