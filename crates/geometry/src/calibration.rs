//! Chooses thresholds on scenes that the network was not trained on: the most accurate, and a ladder of safer ones.

use serde::{Deserialize, Serialize};

use super::{Case, Metrics, Thresholds, Validation};

/// A share of view sets that confirm an absent category, beyond which accuracy is not worth more of them.
const TOLERATED_ABSENT: f64 = 0.05;
/// The share of pairs that may be said to contradict each other.
const FALSE_ALARMS: f64 = 0.03;
const CLASHES: std::ops::Range<f32> = 1.5..3.5;
const MOST_RUNGS: usize = 48;

type Knob = fn(&mut Thresholds) -> &mut f32;

/// What is tuned for accuracy: each threshold with its least value, its step and its number of steps. The bar for
/// a doubt stays below even odds, or else a count would close on a thing that is likelier than not to be there.
const TUNED: [(Knob, f32, f32, u8); 5] = [
    (|all| &mut all.confirm, -1.0, 0.25, 16),
    (|all| &mut all.hidden, -5.0, 0.25, 24),
    (|all| &mut all.least_cells, 1.0, 1.0, 9),
    (|all| &mut all.tolerance, 0.0, 0.03, 4),
    (|all| &mut all.doubt, -3.0, 0.5, 5),
];

/// The steps towards safety.
const SAFER: [fn(&mut Thresholds); 4] = [
    |all| (all.confirm, all.confirm_unfamiliar) = (all.confirm + 0.5, all.confirm_unfamiliar + 0.125),
    |all| all.doubt -= 0.5,
    |all| all.caution += 0.25,
    |all| all.tolerance += 0.03,
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// How many scenes it was made on.
    pub scenes: usize,
    /// For answers that are given no risk.
    pub thresholds: Thresholds,
    /// By falling risk.
    ladder: Vec<Rung>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rung {
    risk: f64,
    thresholds: Thresholds,
}

impl Calibration {
    /// With no cases, it has the default thresholds and supports no risk.
    pub fn on(cases: &[Case]) -> Self {
        if cases.is_empty() {
            return Self::default();
        }
        let validation = Validation::new(cases, &Thresholds::default());
        let start = Thresholds { clash: least_clash(&validation).unwrap_or(CLASHES.end), ..Thresholds::default() };
        let thresholds = most_accurate(&validation, start);
        Self { scenes: cases.len(), thresholds, ladder: ladder(&validation, cases.len(), thresholds) }
    }

    /// For a network that has changed since. The thresholds are still the best guess, but no risk is vouched for.
    pub fn without_risks(self) -> Self {
        Self { ladder: Vec::new(), ..self }
    }

    /// The boldest thresholds that keep to `risk`, if the scenes were enough to show that any do.
    pub fn at_risk(&self, risk: f64) -> Option<Thresholds> {
        self.ladder.iter().find(|rung| rung.risk <= risk).map(|rung| rung.thresholds)
    }

    pub fn least_risk(&self) -> Option<f64> {
        self.ladder.last().map(|rung| rung.risk)
    }
}

/// One threshold at a time, twice over.
fn most_accurate(validation: &Validation, start: Thresholds) -> Thresholds {
    let merit = |thresholds: &Thresholds| {
        let marks = validation.marks(thresholds);
        let excess = (marks.absent.share() - TOLERATED_ABSENT).max(0.0);
        let right = marks.confirmed.share() + marks.balanced() + marks.exact.share() / 2.0;
        right - 2.0 * (marks.all_outside().share() + excess)
    };
    let mut best = (merit(&start), start);
    for &(knob, least, step, steps) in TUNED.iter().chain(&TUNED) {
        for taken in 0..=steps {
            let mut tried = best.1;
            *knob(&mut tried) = least + step * f32::from(taken);
            best = Some((merit(&tried), tried)).filter(|tried| tried.0 > best.0).unwrap_or(best);
        }
    }
    best.1
}

fn least_clash(validation: &Validation) -> Option<f32> {
    let mut alarms = validation.alarms();
    alarms.sort_by(|one, other| other.total_cmp(one));
    let least = alarms.get((FALSE_ALARMS * alarms.len() as f64) as usize).copied();
    least.map(|least| least.clamp(CLASHES.start, CLASHES.end))
}

/// From `thresholds` on, takes each time the step that removes the most errors for the exact counts that it costs.
fn ladder(validation: &Validation, scenes: usize, mut thresholds: Thresholds) -> Vec<Rung> {
    let (mut marks, mut rungs) = (validation.marks(&thresholds), Vec::<Rung>::new());
    for _ in 0..MOST_RUNGS {
        // Conformal risk control (arXiv 2208.02814): count a further scene, on which everything is wrong.
        let (worst, scenes) = (marks.outside.iter().map(|rate| rate.share()).fold(0.0, f64::max), scenes as f64);
        let risk = (scenes * worst + 1.0) / (scenes + 1.0);
        if rungs.last().is_none_or(|last| risk < last.risk) {
            rungs.push(Rung { risk, thresholds });
        }
        if worst == 0.0 {
            break;
        }
        let after = |steps: &[fn(&mut Thresholds)]| {
            let mut safer = thresholds;
            steps.iter().for_each(|step| step(&mut safer));
            (safer, validation.marks(&safer))
        };
        let worth = |(_, safer): &(Thresholds, Metrics)| {
            let cost = marks.exact.share() - safer.exact.share() + marks.confirmed.share() - safer.confirmed.share();
            (marks.all_outside().share() - safer.all_outside().share()) / (cost.max(0.0) + 0.005)
        };
        let best = SAFER.chunks(1).map(after).max_by(|one, other| worth(one).total_cmp(&worth(other)));
        (thresholds, marks) = best.filter(|best| worth(best) > 0.0).unwrap_or_else(|| after(&SAFER));
    }
    rungs
}
