//! Chooses thresholds on held-out scenes: the most accurate ones, and safer operating points, each with a conformal
//! bound on its risk.

use serde::{Deserialize, Serialize};

use super::{Case, Thresholds, Validation, ValidationMetrics};

/// The share of view sets that may confirm an absent category without a penalty.
const TOLERATED_ABSENT: f64 = 0.05;
/// The share of pairs of consistent views that may be reported to contradict each other.
const FALSE_ALARMS: f64 = 0.03;
const CONTRADICTION_RANGE: std::ops::Range<f32> = 1.5..3.5;
const MOST_OPERATING_POINTS: usize = 48;

type ThresholdField = fn(&mut Thresholds) -> &mut f32;

/// What is tuned for accuracy: each threshold with its least value, its step and its number of steps. `doubt` stays
/// below a log-odds of zero, or else a count could close despite an object that is likelier than not to be there.
const TUNED: [(ThresholdField, f32, f32, u8); 5] = [
    (|all| &mut all.confirm, -1.0, 0.25, 16),
    (|all| &mut all.hidden, -5.0, 0.25, 24),
    (|all| &mut all.least_cells, 1.0, 1.0, 9),
    (|all| &mut all.tolerance, 0.0, 0.03, 4),
    (|all| &mut all.doubt, -3.0, 0.5, 5),
];

/// The steps towards safety.
const SAFER: [fn(&mut Thresholds); 4] = [
    |all| (all.confirm, all.confirm_ood) = (all.confirm + 0.5, all.confirm_ood + 0.125),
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
    #[serde(rename = "ladder")]
    operating_points: Vec<OperatingPoint>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct OperatingPoint {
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
        let contradiction = contradiction_threshold(&validation);
        let thresholds = most_accurate(&validation, Thresholds { contradiction, ..Thresholds::default() });
        let operating_points = operating_points(&validation, cases.len(), thresholds);
        Self { scenes: cases.len(), thresholds, operating_points }
    }

    /// For a network that has changed since. The thresholds are still the best guess, but no risk is vouched for.
    pub fn without_risks(self) -> Self {
        Self { operating_points: Vec::new(), ..self }
    }

    /// The least conservative thresholds that keep to `risk`, if the scenes were enough to show that any do.
    pub fn at_risk(&self, risk: f64) -> Option<Thresholds> {
        self.operating_points.iter().find(|point| point.risk <= risk).map(|point| point.thresholds)
    }

    pub fn least_risk(&self) -> Option<f64> {
        self.operating_points.last().map(|point| point.risk)
    }
}

/// Coordinate ascent on a grid, in two sweeps.
fn most_accurate(validation: &Validation, start: Thresholds) -> Thresholds {
    let score = |thresholds: &Thresholds| {
        let metrics = validation.metrics(thresholds);
        let excess = (metrics.absent.share() - TOLERATED_ABSENT).max(0.0);
        let right = metrics.confirmed.share() + metrics.balanced() + metrics.exact.share() / 2.0;
        right - 2.0 * (metrics.all_outside().share() + excess)
    };
    let mut best = (score(&start), start);
    for &(field, least, step, steps) in TUNED.iter().chain(&TUNED) {
        for taken in 0..=steps {
            let mut tried = best.1;
            *field(&mut tried) = least + step * f32::from(taken);
            best = Some((score(&tried), tried)).filter(|tried| tried.0 > best.0).unwrap_or(best);
        }
    }
    best.1
}

fn contradiction_threshold(validation: &Validation) -> f32 {
    let mut false_alarms = validation.false_alarms();
    false_alarms.sort_by(|one, other| other.total_cmp(one));
    let least = false_alarms.get((FALSE_ALARMS * false_alarms.len() as f64) as usize).copied();
    least.map_or(CONTRADICTION_RANGE.end, |least| least.clamp(CONTRADICTION_RANGE.start, CONTRADICTION_RANGE.end))
}

/// From `thresholds` on, takes each time the step that removes the most errors for the exact counts that it costs.
fn operating_points(validation: &Validation, scenes: usize, mut thresholds: Thresholds) -> Vec<OperatingPoint> {
    let (mut metrics, mut points) = (validation.metrics(&thresholds), Vec::<OperatingPoint>::new());
    for _ in 0..MOST_OPERATING_POINTS {
        // Conformal risk control (arXiv 2208.02814): count a further scene, on which everything is wrong.
        let (worst, scenes) = (metrics.outside.iter().map(|rate| rate.share()).fold(0.0, f64::max), scenes as f64);
        let risk = (scenes * worst + 1.0) / (scenes + 1.0);
        if points.last().is_none_or(|last| risk < last.risk) {
            points.push(OperatingPoint { risk, thresholds });
        }
        if worst == 0.0 {
            break;
        }
        let after = |steps: &[fn(&mut Thresholds)]| {
            let mut safer = thresholds;
            steps.iter().for_each(|step| step(&mut safer));
            (safer, validation.metrics(&safer))
        };
        let worth = |(_, safer): &(Thresholds, ValidationMetrics)| {
            let cost =
                metrics.exact.share() - safer.exact.share() + metrics.confirmed.share() - safer.confirmed.share();
            (metrics.all_outside().share() - safer.all_outside().share()) / (cost.max(0.0) + 0.005)
        };
        let best = SAFER.chunks(1).map(after).max_by(|one, other| worth(one).total_cmp(&worth(other)));
        (thresholds, metrics) = best.filter(|best| worth(best) > 0.0).unwrap_or_else(|| after(&SAFER));
    }
    points
}
