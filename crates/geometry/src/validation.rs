//! The metrics of a choice of thresholds, on scenes whose truth is known.

use std::ops::AddAssign;

use rayon::prelude::*;
use worldflow_reason::evidence::{Category, CountInterval, Evidence, ViewSet};

use super::{Association, Merged, Thresholds, ViewPrediction};

/// The largest set of views that is validated.
pub const LARGEST_SET: usize = 5;

/// The predictions for a scene's views, with its ground truth.
pub struct Case {
    pub predictions: Vec<ViewPrediction>,
    /// The true count of each category.
    pub truth: Vec<usize>,
    /// Sets of one to five views, each with its gold evidence.
    pub sets: Vec<(ViewSet, Evidence)>,
}

/// How often something held.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rate {
    pub hits: usize,
    pub cases: usize,
}

/// Each is over sets of views and the categories that are present in the scene, unless it says otherwise.
#[derive(Clone, Copy, Debug, Default)]
pub struct ValidationMetrics {
    /// The lower bound is gold's.
    pub confirmed: Rate,
    /// How often gold confirms none, one, two and three.
    gold: [usize; 4],
    /// A count that gold leaves open is open, and one that it closes is closed.
    pub open: Rate,
    pub closed: Rate,
    /// A count that gold closes is closed at the true count.
    pub exact: Rate,
    /// A set of views confirms a category that the scene lacks.
    pub absent: Rate,
    /// Two views are said to contradict each other.
    pub warned: Rate,
    /// For each size of set, the true count is outside the interval of a category that is present or reported.
    pub outside: [Rate; LARGEST_SET],
}

/// The association of each set of some cases, on which any number of thresholds are then tried.
pub struct Validation<'a>(Vec<ValidationSet<'a>>);

struct ValidationSet<'a> {
    association: Association<'a>,
    size: usize,
    gold: &'a Evidence,
    truth: &'a [usize],
}

impl<'a> Validation<'a> {
    pub fn new(cases: &'a [Case], thresholds: &Thresholds) -> Self {
        let sets = |case: &'a Case| {
            case.sets.iter().map(|(views, gold)| {
                let predictions: Vec<&ViewPrediction> = views.iter().map(|view| &case.predictions[view]).collect();
                let association = Association::new(&predictions, thresholds);
                ValidationSet { association, size: views.len(), gold, truth: &case.truth }
            })
        };
        Self(cases.par_iter().flat_map_iter(sets).collect())
    }

    pub fn metrics(&self, thresholds: &Thresholds) -> ValidationMetrics {
        let each = self.0.par_iter().map(|set| ValidationMetrics::of(set, thresholds));
        each.reduce(ValidationMetrics::default, ValidationMetrics::join)
    }

    /// For each pair of views of one scene, the strength of its strongest contradiction, which is a false alarm.
    pub(super) fn false_alarms(&self) -> Vec<f32> {
        let strongest = |set: &ValidationSet| set.association.contradictions.first().map_or(0.0, |one| one.strength);
        self.0.iter().filter(|set| set.size == 2).map(strongest).collect()
    }
}

impl Rate {
    pub fn share(self) -> f64 {
        self.hits as f64 / self.cases.max(1) as f64
    }

    fn note(&mut self, holds: bool) {
        *self += Self { hits: holds.into(), cases: 1 };
    }
}

impl AddAssign for Rate {
    fn add_assign(&mut self, other: Self) {
        *self = Self { hits: self.hits + other.hits, cases: self.cases + other.cases };
    }
}

impl ValidationMetrics {
    /// Open or closed is right, with the two counting alike.
    pub fn balanced(&self) -> f64 {
        self.open.share().midpoint(self.closed.share())
    }

    /// The majority baseline: the accuracy of always giving gold's most frequent lower bound.
    pub fn majority_baseline(&self) -> f64 {
        Rate { hits: self.gold.into_iter().fold(0, usize::max), ..self.confirmed }.share()
    }

    /// Over sets of every size.
    pub fn all_outside(&self) -> Rate {
        let mut all = Rate::default();
        self.outside.iter().for_each(|&rate| all += rate);
        all
    }

    fn of(ValidationSet { association, size, gold, truth }: &ValidationSet, thresholds: &Thresholds) -> Self {
        let (merged, mut metrics) = (Merged::of(association, thresholds), Self::default());
        metrics.absent.note(merged.objects.iter().any(|object| truth[object.category.0] == 0));
        if *size == 2 {
            metrics.warned.note(merged.contradiction.is_some() || !merged.exceeded.is_empty());
        }
        for (category, &truth) in (0..).map(Category).zip(*truth) {
            if truth > 0 || merged.objects.iter().any(|object| object.category == category) {
                metrics.note(*size, merged.count(merged.all(), category), gold.count(category), truth);
            }
        }
        metrics
    }

    fn note(&mut self, size: usize, count: CountInterval, gold: CountInterval, truth: usize) {
        self.outside[size - 1].note(truth < count.lower || count.upper.is_some_and(|upper| truth > upper));
        if truth == 0 {
            return;
        }
        self.gold.get_mut(gold.lower).into_iter().for_each(|times| *times += 1);
        self.confirmed.note(count.lower == gold.lower);
        if gold.is_exact() {
            self.closed.note(count.is_exact());
            self.exact.note(count == gold);
        } else {
            self.open.note(!count.is_exact());
        }
    }

    fn join(mut self, other: Self) -> Self {
        self.confirmed += other.confirmed;
        self.gold.iter_mut().zip(other.gold).for_each(|(own, theirs)| *own += theirs);
        self.open += other.open;
        self.closed += other.closed;
        self.exact += other.exact;
        self.absent += other.absent;
        self.warned += other.warned;
        self.outside.iter_mut().zip(other.outside).for_each(|(own, theirs)| *own += theirs);
        self
    }
}
