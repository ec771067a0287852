//! The likeliest objects on the table, from every view's detections at once.
//!
//! This is an estimate, and obeys none of the laws of [`super::Merged`]. Views vote here, so a further view can also
//! take an object away, and that keeps a count from drifting up with the number of views.

use glam::Vec2;

use super::reading::{PlacedView, chance};
use super::{Detection, Reading, Spot, Thresholds};
use crate::evidence::Category;

/// Detections with lower log-odds take no part.
const LEAST_ODDS: f32 = -3.0;
/// The chance that a view misses an object that is in its sight, and how far around a spot it may be hidden instead.
const MISSED: f32 = 0.05;
const HIDING_REACH: f32 = 0.02;

/// The gap between two sightings of one object has a heavy-tailed density. Its scale joins these metres with this many
/// of their spreads, and it is set against other objects' standing one to this many square metres.
const LEAST_GAP: f32 = 0.03;
const SPREADS: f32 = 1.5;
const TAIL: f32 = 2.5;
const AREA: f32 = 0.01;
/// The chance that two sightings of one object share no name.
const MISNAMED: f32 = 0.01;

/// What a detection adds to its log-odds as a further vote, since those already hold the rarity of objects.
const PRIOR: f32 = 2.0;
/// No one view counts for more than this against a category.
const LOWEST_VOTE: f32 = -5.0;
/// The log-odds from which an object is taken to be there.
const ACCEPTED: f32 = 0.0;

struct Vote<'a> {
    view: usize,
    detection: &'a Detection,
    spot: Spot,
    /// The chance of each category, if it is any.
    names: Vec<f32>,
    /// For each view, the logarithm of the chance that it would not show this.
    unseen: Vec<f32>,
}

/// Each object, with its place if a view that is placed shows it.
pub(crate) fn likeliest_objects(readings: &[&Reading], thresholds: &Thresholds) -> Vec<(Category, Option<Vec2>)> {
    let views: Vec<PlacedView> = readings.iter().filter_map(|reading| reading.placed(thresholds.misfit)).collect();
    let detections = views.iter().enumerate().flat_map(|(view, own)| own.detections.iter().map(move |one| (view, one)));
    let votes: Vec<Vote> = (detections.filter(|(_, (detection, _))| detection.best().1 > LEAST_ODDS))
        .map(|(view, &(detection, spot))| Vote::new(view, detection, spot, &views))
        .collect();
    let mut objects: Vec<_> = clusters(&votes).iter().filter_map(|cluster| object(cluster)).collect();

    // A view that is not placed only shows that there are at least as many as it has.
    for reading in readings.iter().filter(|reading| reading.placed(thresholds.misfit).is_none()) {
        let own =
            reading.detections.iter().map(Detection::best).filter(|best| best.1 >= thresholds.to_confirm(reading));
        let mut unclaimed: Vec<Category> = objects.iter().map(|object| object.0).collect();
        for (category, _) in own {
            match unclaimed.iter().position(|other| *other == category) {
                Some(same) => drop(unclaimed.swap_remove(same)),
                None => objects.push((category, None)),
            }
        }
    }
    objects
}

impl<'a> Vote<'a> {
    fn new(view: usize, detection: &'a Detection, spot: Spot, views: &[PlacedView]) -> Self {
        let unseen = |other: &PlacedView| {
            let hidden = other.placement.chance_hidden(detection.best().0, spot.position, HIDING_REACH + spot.spread);
            (hidden + (1.0 - hidden) * MISSED).ln()
        };
        // Halving the odds softens a network that is too sure of its names.
        let chances = || detection.odds.iter().map(|odds| chance(odds / 2.0));
        let total: f32 = chances().sum();
        let names = chances().map(|chance| chance / total).collect();
        Self { view, detection, spot, names, unseen: views.iter().map(unseen).collect() }
    }

    /// The log-odds that the two are one object, against their being two that the other's view does not show.
    fn affinity(&self, other: &Self) -> f32 {
        if self.view == other.view {
            return f32::NEG_INFINITY;
        }
        let variance = LEAST_GAP.powi(2) + (SPREADS * self.spot.spread.hypot(other.spot.spread)).powi(2);
        let gap = self.spot.position.distance_squared(other.spot.position) / variance;
        let alike: f32 = self.names.iter().zip(&other.names).map(|(own, theirs)| own * theirs).sum();
        (AREA / variance * (alike + MISNAMED)).ln()
            - TAIL * gap.ln_1p()
            - self.unseen[other.view]
            - other.unseen[self.view]
    }
}

/// Joins the two clusters of the highest mean affinity, for as long as that is above even.
fn clusters<'a>(votes: &'a [Vote<'a>]) -> Vec<Vec<&'a Vote<'a>>> {
    let mut clusters: Vec<Vec<&Vote>> = votes.iter().map(|vote| vec![vote]).collect();
    let mut sums: Vec<Vec<f32>> =
        votes.iter().map(|one| votes.iter().map(|other| one.affinity(other)).collect()).collect();
    loop {
        let pairs = (0..clusters.len()).flat_map(|one| (0..one).map(move |other| (other, one)));
        let mean =
            |(one, other): (usize, usize)| sums[one][other] / (clusters[one].len() * clusters[other].len()) as f32;
        let best = pairs.filter(|&pair| mean(pair) > 0.0).max_by(|&one, &other| mean(one).total_cmp(&mean(other)));
        let Some((kept, gone)) = best else { return clusters };
        let (members, row) = (clusters.swap_remove(gone), sums.swap_remove(gone));
        clusters[kept].extend(members);
        sums[kept].iter_mut().zip(row).for_each(|(sum, more)| *sum += more);
        for row in &mut sums {
            row[kept] += row.swap_remove(gone);
        }
    }
}

/// Each view either votes with its detection, or votes against as far as it should have seen the place.
fn object(cluster: &[&Vote]) -> Option<(Category, Option<Vec2>)> {
    let total = |term: &dyn Fn(&Vote) -> f32| cluster.iter().map(|vote| term(vote)).sum::<f32>();
    let support = |category: usize| total(&|vote| vote.detection.odds[category].max(LOWEST_VOTE) + PRIOR) - PRIOR;
    let category = (0..cluster[0].names.len()).max_by(|&one, &other| support(one).total_cmp(&support(other)))?;
    let silent = (0..cluster[0].unseen.len()).filter(|&view| cluster.iter().all(|vote| vote.view != view));
    let against = silent.map(|view| total(&|vote| vote.unseen[view])).sum::<f32>() / cluster.len() as f32;

    let weight = |vote: &Vote| vote.spot.spread.max(1e-4).powi(-2);
    let position = cluster.iter().map(|vote| vote.spot.position * weight(vote)).sum::<Vec2>() / total(&weight);
    (support(category) + against > ACCEPTED).then_some((Category(category), Some(position)))
}
