//! The likeliest objects on the table, from every view's detections at once.
//!
//! This is an estimate, and obeys none of the laws of [`super::Merged`]. Views vote here, so a further view can also
//! take an object away, and that keeps a count from drifting up with the number of views.

use glam::Vec2;

use super::alignment::{comparable, shifts};
use super::reading::{LEAST_ODDS, PlacedView, chance};
use super::{Detection, Reading, Spot, Thresholds};
use crate::evidence::{Arrangement, Category};

/// The chance that a view misses an object that is in its sight, and how far around a spot it may be hidden instead.
const MISSED: f32 = 0.05;
const HIDING_REACH: f32 = 0.035;

/// The gap between two sightings of one object has a heavy-tailed density. Its scale joins these metres with this many
/// of their spreads, and it is set against other objects' standing one to this many square metres.
const LEAST_GAP: f32 = 0.03;
const SPREADS: f32 = 1.5;
const TAIL: f32 = 2.5;
const AREA: f32 = 0.012;
/// The chance that two sightings of one object share no name.
const MISNAMED: f32 = 0.01;

/// What a detection adds to its log-odds as a further vote, since those already hold the rarity of objects.
const PRIOR: f32 = 2.0;
/// No one view counts for more than this against a category.
const LOWEST_VOTE: f32 = -5.0;
/// What a view's silence counts for, since the place at which it is asked is itself uncertain.
const SILENCE: f32 = 0.7;
/// Like objects look alike. So the log-odds from which one is taken to be there are half of those by which the clearest
/// sighting of its category exceeds the usual, within this range.
const USUAL_CLEAREST: f32 = 6.0;
const BARS: [f32; 2] = [-2.0, 1.0];

struct Vote<'a> {
    view: usize,
    detection: &'a Detection,
    /// In the frame on which the views agree.
    spot: Spot,
    /// The chance of each category, if it is any.
    names: Vec<f32>,
    /// For each view, the logarithm of the chance that it would not show this.
    unseen: Vec<f32>,
}

/// A cluster of votes.
struct Candidate {
    position: Vec2,
    /// For each category, the log-odds that one stands here.
    odds: Vec<f32>,
}

/// It does not say whether the views are consistent.
pub(crate) fn consensus(readings: &[&Reading], thresholds: &Thresholds) -> Arrangement {
    let placed = comparable(readings, thresholds);
    let views: Vec<PlacedView> = placed.iter().flatten().cloned().collect();
    let shifts = shifts(&views);
    let detections = views.iter().enumerate().flat_map(|(view, own)| own.candidates().map(move |one| (view, one)));
    let votes: Vec<Vote> =
        detections.map(|(view, (detection, spot))| Vote::new(view, detection, spot, &views, &shifts)).collect();
    let candidates: Vec<Candidate> = clusters(&votes).iter().map(|cluster| Candidate::of(cluster)).collect();

    let mut suspects: Vec<(f32, Category, usize)> = (candidates.iter().enumerate())
        .flat_map(|(place, one)| (0..).zip(&one.odds).map(move |(category, &odds)| (odds, Category(category), place)))
        .filter(|suspect| suspect.0 > LEAST_ODDS)
        .collect();
    suspects.sort_by(|one, other| other.0.total_cmp(&one.0));
    let best = |place: usize| {
        suspects.iter().find(|suspect| suspect.2 == place).filter(|suspect| suspect.0 > bar(suspect.1, &votes))
    };
    let object = |&(_, category, place): &(f32, Category, usize)| (category, Some(candidates[place].position));
    let mut objects: Vec<_> = (0..candidates.len()).filter_map(best).map(object).collect();

    // A view that is not placed only shows that there are at least as many as it has.
    for (reading, _) in readings.iter().zip(placed).filter(|(_, placed)| placed.is_none()) {
        let own = reading
            .detections
            .iter()
            .filter(|one| one.best().1 >= thresholds.to_confirm(reading, one))
            .map(Detection::best);
        let mut unclaimed: Vec<Category> = objects.iter().map(|object| object.0).collect();
        for (category, _) in own {
            match unclaimed.iter().position(|other| *other == category) {
                Some(same) => drop(unclaimed.swap_remove(same)),
                None => objects.push((category, None)),
            }
        }
    }
    Arrangement { objects, suspected: suspects.iter().map(object).collect(), is_consistent: None }
}

fn bar(category: Category, votes: &[Vote]) -> f32 {
    let ([least, most], odds) = (BARS, votes.iter().map(|vote| vote.detection.odds[category.0]));
    let clearest = odds.filter(|&odds| odds > most).reduce(f32::max);
    clearest.map_or(most, |clearest| ((clearest - USUAL_CLEAREST) / 2.0).clamp(least, most))
}

impl<'a> Vote<'a> {
    fn new(view: usize, detection: &'a Detection, spot: Spot, views: &[PlacedView], shifts: &[Vec2]) -> Self {
        let spot = Spot { position: spot.position + shifts[view], ..spot };
        let unseen = |(other, shift): (&PlacedView, &Vec2)| {
            let hidden =
                other.placement.chance_hidden(detection.best().0, spot.position - shift, HIDING_REACH + spot.spread);
            (hidden + (1.0 - hidden) * MISSED).ln()
        };
        // Halving the odds softens a network that is too sure of its names.
        let chances = || detection.odds.iter().map(|odds| chance(odds / 2.0));
        let total: f32 = chances().sum();
        let names = chances().map(|chance| chance / total).collect();
        Self { view, detection, spot, names, unseen: views.iter().zip(shifts).map(unseen).collect() }
    }

    /// The log-odds that the two are one object, against their being two that the other's view does not show.
    fn affinity(&self, other: &Self) -> f32 {
        if self.view == other.view {
            return f32::NEG_INFINITY;
        }
        let variance = LEAST_GAP.powi(2) + (SPREADS * self.spot.spread.hypot(other.spot.spread)).powi(2);
        let gap = self.spot.position.distance_squared(other.spot.position) / variance;
        let alike: f32 = self.names.iter().zip(&other.names).map(|(own, theirs)| own * theirs).sum();
        (AREA / variance * (alike + MISNAMED) * self.detection.tint.likeness(other.detection.tint)).ln()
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

impl Candidate {
    /// Each view either votes with its detection, or votes against as far as it should have seen the place.
    fn of(cluster: &[&Vote]) -> Self {
        let total = |term: &dyn Fn(&Vote) -> f32| cluster.iter().map(|vote| term(vote)).sum::<f32>();
        let support = |category: usize| total(&|vote| vote.detection.odds[category].max(LOWEST_VOTE) + PRIOR) - PRIOR;
        let silent = (0..cluster[0].unseen.len()).filter(|&view| cluster.iter().all(|vote| vote.view != view));
        let against = silent.map(|view| total(&|vote| vote.unseen[view])).sum::<f32>() / cluster.len() as f32;
        let weight = |vote: &Vote| vote.spot.spread.max(1e-4).powi(-2);
        Self {
            position: cluster.iter().map(|vote| vote.spot.position * weight(vote)).sum::<Vec2>() / total(&weight),
            odds: (0..cluster[0].names.len()).map(|category| support(category) + SILENCE * against).collect(),
        }
    }
}
