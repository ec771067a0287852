//! Perception's detections as the networks' inputs: numbers for each, for each pair, and for each in each view.

use glam::Vec2;
use worldflow_geometry::plane::TABLE;
use worldflow_geometry::{Detection, Location, Named, ViewPrediction, shift_between, sigmoid};
use worldflow_nn::tensors::argmax;
use worldflow_reason::evidence::{Category, ViewSet};

pub(super) const OF_ANCHOR: usize = 18;
pub(super) const OF_PAIR: usize = 14;
pub(super) const IN_VIEW: usize = 6;
pub(super) const OF_SEED: usize = 4;

/// A fainter detection is no anchor, and no category gets a lower vote.
const LEAST_LOG_ODDS: f32 = -5.0;
/// The detectors of photographs are this much surer than the trained heads of what is equally likely.
const DETECTOR_EXCESS: f32 = 2.4;
/// The gap between two detections of one object, besides their spreads, in metres.
const LEAST_GAP: f32 = 0.03;

struct Anchor {
    detection: Detection,
    category: Category,
    /// The log-odds that it is of any category.
    presence: f32,
    /// The probability of each category, given that it is an object.
    classes: Vec<f32>,
}

/// Each view has `each` places, of which the first hold its likeliest detections.
pub(super) struct Anchors<'a> {
    pub views: &'a [&'a ViewPrediction],
    pub each: usize,
    pub categories: usize,
    places: Vec<Option<Anchor>>,
    /// For each pair of views, how well their objects can be aligned, and by what shift.
    shifts: Vec<(f32, Vec2)>,
}

impl Anchor {
    fn new(mut detection: Detection, categories: usize) -> Self {
        detection.log_odds.resize(categories, f32::MIN);
        detection.log_odds.iter_mut().for_each(|log_odds| *log_odds = log_odds.clamp(-12.0, 8.0));
        detection.location = detection.location.filter(|at| at.position.length() < 1.0 && at.spread < 1.0);
        let softened = Vec::from_iter(detection.log_odds.iter().map(|log_odds| sigmoid(log_odds / 1.5)));
        let (total, any) = (softened.iter().sum::<f32>(), detection.log_odds.iter().copied().map(sigmoid).sum::<f32>());
        Self {
            category: Category(argmax(&detection.log_odds)),
            presence: (any.min(0.999) / (1.0 - any.min(0.999))).ln(),
            classes: softened.into_iter().map(|own| own / total).collect(),
            detection,
        }
    }

    fn of_view(view: &ViewPrediction, most: usize, categories: usize) -> Vec<Self> {
        let named = view.named.iter().filter(|one| one.category.0 < categories).map(|one| {
            let Named { category, log_odds, bounds, colour } = *one;
            let own = |other: usize| if other == category.0 { log_odds - DETECTOR_EXCESS } else { f32::MIN };
            Detection { bounds, log_odds: (0..categories).map(own).collect(), location: None, colour }
        });
        let mut all =
            Vec::from_iter(view.detections.iter().cloned().chain(named).map(|one| Self::new(one, categories)));
        all.retain(|anchor| anchor.presence > LEAST_LOG_ODDS);
        all.sort_by(|one, other| other.presence.total_cmp(&one.presence));
        all.truncate(most);
        all
    }
}

impl<'a> Anchors<'a> {
    pub fn new(views: &'a [&'a ViewPrediction], most: usize, categories: usize) -> Self {
        let found = Vec::from_iter(views.iter().map(|view| Anchor::of_view(view, most, categories)));
        let each = found.iter().map(Vec::len).fold(1, usize::max);
        let padded = |own: Vec<Anchor>| own.into_iter().map(Some).chain(std::iter::repeat_with(|| None)).take(each);
        let mut shifts = vec![(0.0, Vec2::ZERO); views.len().pow(2)];
        for (one, other) in (0..views.len()).flat_map(|one| (0..one).map(move |other| (one, other))) {
            // In the order of their fingerprints, since aligning is not quite symmetric.
            let (one, other) =
                if views[one].fingerprint < views[other].fingerprint { (one, other) } else { (other, one) };
            let (score, shift) = shift_between(views[one], views[other]);
            (shifts[one * views.len() + other], shifts[other * views.len() + one]) = ((score, shift), (score, -shift));
        }
        Self { views, each, categories, places: found.into_iter().flat_map(padded).collect(), shifts }
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn detection(&self, place: usize) -> Option<&Detection> {
        self.places[place].as_ref().map(|anchor| &anchor.detection)
    }

    pub fn are_filled(&self) -> impl Iterator<Item = bool> {
        self.places.iter().map(Option::is_some)
    }

    /// `[places, OF_ANCHOR]`.
    pub fn features(&self) -> Vec<f32> {
        self.rows(OF_ANCHOR, |place, Anchor { detection, category, presence, classes }| {
            let (view, bounds) = (self.views[place / self.each], detection.bounds);
            let Location { position, spread } =
                detection.location.unwrap_or(Location { position: Vec2::ZERO, spread: 0.1 });
            let (share, size) = (position / TABLE * 2.0, bounds.size().max(Vec2::splat(0.01)) * 8.0);
            let misfit = view.registration.as_ref().or(view.guess.as_ref()).map_or(1.0, |fit| fit.misfit.min(1.0));
            vec![
                presence / 3.0,
                sigmoid(*presence) * 2.0 - 1.0,
                detection.log_odds[category.0] / 3.0,
                classes[category.0] * 2.0 - 1.0,
                f32::from(detection.location.is_some()),
                f32::from(detection.location.is_some_and(|at| !at.is_on_table())),
                f32::from(view.registration.is_some()),
                f32::from(view.in_distribution),
                (misfit + 0.01).ln() + 3.0,
                share.x.abs(),
                share.y,
                (share.abs().max_element() - 0.8).clamp(0.0, 0.5) * 5.0,
                (spread + 0.003).ln() + 4.0,
                size.x.ln(),
                size.y.ln(),
                bounds.middle().y * 4.0 - 2.0,
                (bounds.low.min(1.0 - bounds.high).min_element() * 20.0).clamp(0.0, 1.0),
                self.hidden(place, place / self.each, 0.01),
            ]
        })
    }

    /// `[places, categories]`: how many of each category a detection is, in expectation.
    pub fn class_counts(&self) -> Vec<f32> {
        self.rows(self.categories, |_, anchor| anchor.detection.log_odds.iter().copied().map(sigmoid).collect())
    }

    /// `[places, categories + 3]`: its vote for each category, and its position and one, each times its precision.
    pub fn votes(&self) -> Vec<f32> {
        self.rows(self.categories + 3, |place, Anchor { detection, .. }| {
            let trust = if self.views[place / self.each].registration.is_some() { 1.0 } else { 0.2 };
            let weighted = |at: Location| at.position.extend(1.0) * trust / (1.0 + (at.spread / 0.015).powi(2));
            let votes = detection.log_odds.iter().map(|log_odds| log_odds.max(LEAST_LOG_ODDS - 2.0) + 2.0);
            votes.chain(detection.location.map(weighted).unwrap_or_default().to_array()).collect()
        })
    }

    /// `[places, views, IN_VIEW]`: whether each view should have seen it.
    pub fn in_views(&self) -> Vec<f32> {
        self.rows(self.views.len() * IN_VIEW, |place, anchor| {
            let in_view = |(view, own): (usize, &&ViewPrediction)| {
                let [near, wide] = [0.01, 0.05].map(|reach| self.hidden(place, view, reach));
                let has_place = anchor.detection.location.is_some();
                let flags = [own.registration.is_some(), own.guess.is_some(), view == place / self.each, has_place];
                [near, wide].into_iter().chain(flags.map(f32::from)).map(|value| 2.0 * value - 1.0)
            };
            self.views.iter().enumerate().flat_map(in_view).collect()
        })
    }

    /// `[places, places, OF_PAIR]`, and for each pair a rough likeness from 0 to 1.
    pub fn pairs(&self) -> (Vec<f32>, Vec<f32>) {
        let all = (0..self.len()).flat_map(|one| (0..self.len()).map(move |other| (one, other)));
        let (features, likeness): (Vec<_>, _) = all.map(|pair| self.pair(pair).unwrap_or_default()).unzip();
        (features.into_flattened(), likeness)
    }

    /// The places from which a subset's `slots` start, with [`OF_SEED`] numbers each. Each is the likeliest detection
    /// that is unlike the earlier ones, so that many sightings of one object do not crowd out another.
    pub fn seeds(&self, subset: ViewSet, slots: usize, likeness: &[f32]) -> Vec<(usize, [f32; OF_SEED])> {
        let places = subset.iter().flat_map(|view| view * self.each..(view + 1) * self.each);
        let mut left = Vec::from_iter(places.filter_map(|at| Some((at, self.places[at].as_ref()?.presence, 1.0_f32))));
        let mut seeds = Vec::new();
        while seeds.len() < slots {
            let priority = |&(_, presence, novelty): &(usize, f32, f32)| sigmoid(presence / 2.0) * novelty;
            // Ties go by the pictures, so that the order of views changes nothing.
            let name = |at: usize| (&self.views[left[at].0 / self.each].fingerprint, left[at].0 % self.each);
            let order = |&one: &usize, &other: &usize| {
                priority(&left[one]).total_cmp(&priority(&left[other])).then_with(|| name(one).cmp(&name(other)))
            };
            let Some(best) = (0..left.len()).max_by(order) else { break };
            let (place, _, novelty) = left.swap_remove(best);
            left.iter_mut().for_each(|other| other.2 *= 1.0 - 0.99 * likeness[place * self.len() + other.0]);
            let rank = seeds.len() as f32 / slots as f32;
            seeds.push((place, [4.0 * novelty - 2.0, novelty.ln().max(-9.0) / 3.0, rank, (subset.len() as f32).ln()]));
        }
        seeds
    }

    fn pair(&self, (one, other): (usize, usize)) -> Option<([f32; OF_PAIR], f32)> {
        let (own, theirs) = (self.places[one].as_ref()?, self.places[other].as_ref()?);
        let ([view, other_view], [a, b]) = ([one / self.each, other / self.each], [&own.detection, &theirs.detection]);
        let (score, shift) = self.shifts[view * self.views.len() + other_view];
        let gaps = a.location.zip(b.location).map(|(a, b)| {
            let variance = LEAST_GAP.powi(2) + 2.0 * (a.spread.powi(2) + b.spread.powi(2));
            let gap = a.position - b.position;
            [gap.length_squared() / variance, gap.distance_squared(shift) / variance, gap.distance(shift)]
        });
        let alike: f32 = own.classes.iter().zip(&theirs.classes).map(|(own, theirs)| own * theirs).sum();
        let (is_same_view, colour) = (f32::from(view == other_view), a.colour.likelihood_ratio(b.colour));
        let within = is_same_view * a.bounds.containment(b.bounds).max(b.bounds.containment(a.bounds));
        let near = gaps.map_or(0.6, |[_, aligned, _]| 1.0 / (1.0 + (aligned / 4.0).powi(2)));
        let likeness = if view == other_view { 0.7 * within * alike.sqrt() } else { near * (0.2 + 0.8 * alike.sqrt()) };
        let [raw, aligned, metres] = gaps.unwrap_or([4.0, 4.0, 0.1]);
        let features = [
            f32::from(one == other),
            is_same_view,
            f32::from(gaps.is_some()),
            raw.ln_1p() - 2.0,
            aligned.ln_1p() - 2.0,
            2.0 * (-metres / 0.06).exp(),
            score.clamp(0.0, 30.0) / 10.0,
            2.0 * alike.sqrt(),
            f32::from(own.category == theirs.category),
            colour.ln(),
            2.0 * within,
            2.0 * is_same_view * a.bounds.overlap(b.bounds),
            (theirs.presence - own.presence).tanh(),
            2.0 * likeness,
        ];
        let finite = |value: f32| if value.is_finite() { value } else { 0.0 };
        Some((features.map(finite), if one == other { 1.0 } else { finite(likeness) }))
    }

    /// The probability that `view` cannot see where the anchor stands.
    fn hidden(&self, place: usize, view: usize, reach: f32) -> f32 {
        let (fit, shift) = (self.views[view], self.shifts[place / self.each * self.views.len() + view].1);
        let hidden = |anchor: &Anchor| {
            let fit = fit.registration.as_ref().or(fit.guess.as_ref())?;
            Some(fit.probability_hidden(anchor.category, anchor.detection.location?.position - shift, reach))
        };
        self.places[place].as_ref().and_then(hidden).unwrap_or(1.0)
    }

    /// A row of this `width` for each place. An empty place has zeros.
    fn rows(&self, width: usize, row: impl Fn(usize, &Anchor) -> Vec<f32>) -> Vec<f32> {
        let of_place = |(place, anchor): (usize, &Option<Anchor>)| {
            anchor.as_ref().map_or_else(|| vec![0.0; width], |anchor| row(place, anchor))
        };
        self.places.iter().enumerate().flat_map(of_place).collect()
    }
}
