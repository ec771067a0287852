//! Confidence intervals from resampling scenes. Questions on one scene rise and fall together, so resampling
//! questions would make the intervals too narrow.

use std::collections::BTreeMap;

use rand::seq::IndexedRandom;
use serde::Serialize;
use worldflow_core::Seed;

const RESAMPLES: usize = 2000;
/// The resamples that fall outside each end of a 95% interval.
const TAIL: usize = RESAMPLES / 40;

/// The low and the high end of a 95% interval, or `None` for questions on fewer than two scenes.
pub type Interval = Option<[f64; 2]>;

/// An [`Interval`] for each of the [`Accuracies`](super::Accuracies), under the same name.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Intervals {
    /// Over all questions.
    pub overall: Interval,
    /// In rooms that training has.
    pub seen: Interval,
    /// In the split's own rooms.
    pub unseen: Interval,
    /// By task.
    pub tasks: BTreeMap<String, Interval>,
    /// By task, in rooms that training has.
    pub tasks_seen: BTreeMap<String, Interval>,
    /// By task, in the split's own rooms.
    pub tasks_unseen: BTreeMap<String, Interval>,
}

/// The percentile bootstrap of an accuracy, from each question's scene and whether it was answered rightly.
pub(super) fn interval<'a>(outcomes: impl IntoIterator<Item = (&'a str, bool)>, seed: Seed) -> Interval {
    let mut scenes = BTreeMap::<&str, (u32, u32)>::new();
    for (scene, is_right) in outcomes {
        let (right, asked) = scenes.entry(scene).or_default();
        (*right, *asked) = (*right + u32::from(is_right), *asked + 1);
    }
    let scenes: Vec<(u32, u32)> = scenes.into_values().collect();
    if scenes.len() < 2 {
        return None;
    }
    let rng = &mut seed.rng();
    let resample = |_| {
        let drawn = scenes.iter().filter_map(|_| scenes.choose(rng));
        let (right, asked) = drawn.fold((0, 0), |sum, scene| (sum.0 + scene.0, sum.1 + scene.1));
        f64::from(right) / f64::from(asked)
    };
    let mut accuracies: Vec<f64> = (0..RESAMPLES).map(resample).collect();
    accuracies.sort_by(f64::total_cmp);
    Some([accuracies[TAIL], accuracies[RESAMPLES - 1 - TAIL]])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of scenes with these numbers of right and of wrong answers.
    fn interval_of(scenes: &[(usize, usize)]) -> Interval {
        let names: Vec<String> = (0..scenes.len()).map(|scene| scene.to_string()).collect();
        let outcomes = names.iter().zip(scenes).flat_map(|(name, &(right, wrong))| {
            (0..right + wrong).map(move |question| (name.as_str(), question < right))
        });
        interval(outcomes, Seed::new(0))
    }

    #[test]
    fn the_interval_is_that_of_the_scenes_however_many_questions_each_has() {
        // The right scenes of a resample are Binomial(8, 1/2): 0.4% of the mass is at 0, and 3.5% at 1 or below.
        for questions in [1, 50] {
            assert_eq!(interval_of(&[(questions, 0), (0, questions)].repeat(4)), Some([1.0 / 8.0, 7.0 / 8.0]));
        }
    }

    #[test]
    fn many_scenes_give_the_normal_approximation() {
        let [low, high] = interval_of(&[(1, 0), (0, 1)].repeat(200)).unwrap();
        let margin = 1.96 * (0.25_f64 / 400.0).sqrt();
        assert!((low - (0.5 - margin)).abs() < 0.006 && (high - (0.5 + margin)).abs() < 0.006, "{low} {high}");
    }

    #[test]
    fn scenes_that_score_alike_leave_no_doubt_and_one_scene_gives_no_interval() {
        assert_eq!(interval_of(&[(1, 3), (2, 6), (5, 15)]), Some([0.25, 0.25]));
        assert_eq!(interval_of(&[(10, 10)]), None);
    }
}
