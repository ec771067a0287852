//! From a measure's cases to its figure, its interval and the best constant's figure.

use std::collections::BTreeMap;

use rand::seq::IndexedRandom;
use serde::Serialize;
use worldflow_core::Seed;

const RESAMPLES: usize = 1000;

/// One figure of a training head on held-out scenes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Measure {
    /// What was measured. `coverage_brier` is a mean squared error, `surface_absent`, `surface_warned` and
    /// `risk_outside` are shares of errors, and the others are accuracies from 0 to 1.
    pub name: &'static str,
    /// The model's figure.
    pub model: f64,
    /// The figure of the one guess that does best on these very cases.
    pub constant: f64,
    /// How many cases there were.
    pub n: usize,
    /// A 95% interval of the model's figure, from resampling scenes. Perception's measures have none.
    pub interval: Option<[f64; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Score {
    Accuracy,
    /// The mean of the accuracies on ones and on zeros.
    Balanced,
    Brier,
}

/// For each measure of one example, its pairs of a prediction and the truth.
pub(super) type Cases = Vec<(&'static str, Score, Vec<(f32, f32)>)>;

/// The cases and the sum of their scores. A balanced score keeps the ones in the second pair.
type Sums = [[f64; 2]; 2];

#[derive(Default)]
pub(super) struct Scoreboard(BTreeMap<(&'static str, Score), Tally>);

#[derive(Default)]
struct Tally {
    scenes: BTreeMap<String, Sums>,
    /// How often each truth occurs, by its bits.
    truths: BTreeMap<u32, f64>,
}

impl Scoreboard {
    pub fn add(&mut self, scene: &str, cases: Cases) {
        for (name, score, cases) in cases.into_iter().filter(|(.., cases)| !cases.is_empty()) {
            let Tally { scenes, truths } = self.0.entry((name, score)).or_default();
            let sums = scenes.entry(scene.to_owned()).or_default();
            for (predicted, truth) in cases {
                let [count, sum] = &mut sums[usize::from(score == Score::Balanced && truth == 1.0)];
                *count += 1.0;
                *sum += f64::from(if score == Score::Brier {
                    (predicted - truth).powi(2)
                } else {
                    (predicted == truth).into()
                });
                *truths.entry(truth.to_bits()).or_default() += 1.0;
            }
        }
    }

    pub fn measures(&self) -> Vec<Measure> {
        self.0.iter().map(|(&(name, score), tally)| tally.measure(name, score)).collect()
    }
}

impl Tally {
    fn measure(&self, name: &'static str, score: Score) -> Measure {
        let (scenes, n) = (Vec::from_iter(self.scenes.values()), self.truths.values().sum::<f64>());
        let mean = |power| {
            self.truths
                .iter()
                .map(|(&bits, times)| f64::from(f32::from_bits(bits)).powi(power) * times / n)
                .sum::<f64>()
        };
        let constant = match score {
            Score::Accuracy => self.truths.values().copied().fold(0.0, f64::max) / n,
            Score::Balanced => 1.0 / self.truths.len() as f64,
            Score::Brier => mean(2) - mean(1).powi(2),
        };
        let rng = &mut Seed::new(0).rng();
        let mut figures =
            Vec::from_iter((0..RESAMPLES).map(|_| figure(scenes.iter().filter_map(|_| scenes.choose(rng).copied()))));
        figures.sort_by(f64::total_cmp);
        let interval =
            (scenes.len() > 1).then(|| [RESAMPLES / 40, RESAMPLES - 1 - RESAMPLES / 40].map(|at| figures[at]));
        Measure { name, model: figure(scenes.into_iter()), constant, n: n as usize, interval }
    }
}

fn figure<'a>(scenes: impl Iterator<Item = &'a Sums>) -> f64 {
    let total =
        scenes.fold(Sums::default(), |all, one| [0, 1].map(|side| [0, 1].map(|at| all[side][at] + one[side][at])));
    let rates = Vec::from_iter(total.into_iter().filter(|[count, _]| *count > 0.0).map(|[count, sum]| sum / count));
    rates.iter().sum::<f64>() / rates.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_score_has_its_own_best_constant() {
        let cases = vec![(1.0, 1.0), (1.0, 1.0), (0.0, 1.0), (0.0, 0.0)];
        let figures = |score| {
            let mut board = Scoreboard::default();
            ["one", "other"].into_iter().for_each(|scene| board.add(scene, vec![("name", score, cases.clone())]));
            let Measure { model, constant, n, interval, .. } = board.measures()[0];
            assert_eq!((n, interval), (8, Some([model; 2])));
            (model, constant)
        };
        assert_eq!(figures(Score::Accuracy), (0.75, 0.75));
        assert_eq!(figures(Score::Balanced), ((1.0 + 2.0 / 3.0) / 2.0, 0.5));
        assert_eq!(figures(Score::Brier), (0.25, 0.1875));
    }
}
