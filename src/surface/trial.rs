//! Marks thresholds on scenes whose truth is known.

use std::ops::AddAssign;

use rayon::prelude::*;

use super::{Merged, Reading, Thresholds, can_compare, clash};
use crate::evidence::{Category, CountInterval, Evidence, ViewSet};

/// The largest set of views that is marked.
pub(crate) const LARGEST_SET: usize = 5;

/// A scene as the network reads it, with what is true of it.
pub(crate) struct Case {
    pub readings: Vec<Reading>,
    /// The true count of each category.
    pub truth: Vec<usize>,
    /// Sets of one to five views, each with its gold evidence.
    pub sets: Vec<(ViewSet, Evidence)>,
}

/// How often something held.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rate {
    pub hits: usize,
    pub cases: usize,
}

/// Each is over sets of views and the categories that are present in the scene, unless it says otherwise.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Marks {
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
    /// Two views confirm more of some category than one of them closes it at.
    pub rising: Rate,
    /// For each size of set, the true count is outside the interval of a category that is present or reported.
    pub outside: [Rate; LARGEST_SET],
}

impl Case {
    fn pairs(&self) -> impl Iterator<Item = [usize; 2]> {
        (0..self.readings.len()).flat_map(|one| (0..one).map(move |other| [other, one]))
    }

    fn rises(&self, merged: &Merged, pair: [usize; 2]) -> bool {
        let (singles, both) = (pair.map(ViewSet::single), ViewSet::from_iter(pair));
        (0..self.truth.len()).any(|category| merged.contradiction(&singles, both, Category(category)).is_some())
    }
}

/// For every pair of views of one scene, the highest `clash` threshold at which it is said to contradict itself.
pub(super) fn alarms(cases: &[Case], thresholds: &Thresholds) -> Vec<f32> {
    let of_case = |case: &Case| {
        let merged = Merged::new(&case.readings, thresholds);
        let alarm = |pair: [usize; 2]| {
            let readings = pair.map(|view| &case.readings[view]);
            match case.rises(&merged, pair) && !can_compare(&readings, thresholds) {
                true => f32::INFINITY,
                false => clash::strongest(&readings, thresholds).map_or(0.0, |clash| clash.strength),
            }
        };
        case.pairs().map(alarm).collect::<Vec<_>>()
    };
    cases.par_iter().flat_map_iter(of_case).collect()
}

/// How often two views of one unchanged scene are said to contradict each other.
pub(crate) fn warned(cases: &[Case], thresholds: &Thresholds) -> Rate {
    let alarms = alarms(cases, thresholds);
    Rate { hits: alarms.iter().filter(|&&alarm| alarm > thresholds.clash).count(), cases: alarms.len() }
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

impl Marks {
    pub fn of(cases: &[Case], thresholds: &Thresholds) -> Self {
        cases.par_iter().map(|case| Self::of_one(case, thresholds)).reduce(Self::default, Self::join)
    }

    /// Open or closed is right, with the two counting alike.
    pub fn balanced(&self) -> f64 {
        self.open.share().midpoint(self.closed.share())
    }

    /// How often the commonest lower bound is gold's.
    pub fn commonest(&self) -> f64 {
        Rate { hits: self.gold.into_iter().fold(0, usize::max), ..self.confirmed }.share()
    }

    /// Over sets of every size.
    pub fn all_outside(&self) -> Rate {
        let mut all = Rate::default();
        self.outside.iter().for_each(|&rate| all += rate);
        all
    }

    fn of_one(case: &Case, thresholds: &Thresholds) -> Self {
        let (merged, mut marks) = (Merged::new(&case.readings, thresholds), Self::default());
        for (views, gold) in &case.sets {
            let reported: Vec<Category> =
                views.iter().flat_map(|view| &merged.views[view].sightings).map(|one| one.category).collect();
            marks.absent.note(reported.iter().any(|category| case.truth[category.0] == 0));
            for (category, &truth) in (0..).map(Category).zip(&case.truth) {
                if truth > 0 || reported.contains(&category) {
                    marks.note(views.len(), merged.count(*views, category), gold.count(category), truth);
                }
            }
        }
        case.pairs().for_each(|pair| marks.rising.note(case.rises(&merged, pair)));
        marks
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
        self.rising += other.rising;
        self.outside.iter_mut().zip(other.outside).for_each(|(own, theirs)| *own += theirs);
        self
    }
}
