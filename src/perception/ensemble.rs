//! Names what is in a picture by the detectors alone. OWL-ViT looks for whatever no other detector knows, and checks
//! the finer distinctions.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use image::RgbImage;
use serde::Deserialize;
use worldflow_core::{Bounds, Result};
use worldflow_geometry::Named;
use worldflow_nn::detector::{Boxes, Detector};
use worldflow_reason::evidence::Category;

/// OWL-ViT is as often right at this logit as DETR at log-odds of `OPEN_ODDS`, and a step of its counts for this many.
const OPEN_LOGIT: f32 = -0.3;
const OPEN_ODDS: f32 = 4.0;
const OPEN_STEP: f32 = 2.0;

/// What each step of OWL-ViT's logit for the same name adds to another detector's log-odds. It usually gives a true
/// name the first of these logits, and counts as giving no less than the second.
const AGREEMENT: f32 = 0.3;
const USUAL_LOGIT: f32 = -2.0;
const LOWEST_LOGIT: f32 = -3.5;

/// Small boxes are more often wrong. One that is longer or shorter than this share of the picture gains or loses up to
/// so much in log-odds.
const USUAL_LENGTH: f32 = 0.1;
const LENGTH_ODDS: f32 = 0.5;

/// Boxes with lower log-odds than these are dropped.
const LEAST_ODDS: f32 = 0.0;

/// Boxes that overlap by more than this are on one thing.
const SAME_THING: f32 = 0.5;
/// A box is inside one that holds this much of it.
const INSIDE: f32 = 0.85;
/// A box inside one whose log-odds are so much higher is a part of that thing.
const PART_ODDS: f32 = 3.0;

/// `data/detector.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    pub photographs: Vec<String>,
    pub others: Vec<String>,
    classes: BTreeMap<String, Class>,
    parts: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Class {
    name: String,
    #[serde(default)]
    wider: bool,
}

pub(crate) static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    toml::from_str(include_str!("../../data/detector.toml")).expect("the built-in settings are valid")
});

/// OWL-ViT's boxes, each with a logit for each name that is sought, and then for each thing that it may be instead.
pub(crate) struct OpenScores {
    pub bounds: Vec<Bounds>,
    pub logits: Vec<Vec<f32>>,
}

/// Detectors that each know a list of classes.
#[derive(Default)]
pub(crate) struct Ensemble(pub Vec<Box<dyn Detector>>);

impl Ensemble {
    pub fn propose(&self, image: &RgbImage) -> Vec<Boxes> {
        self.0.iter().map(|detector| detector.propose(image)).collect()
    }

    /// One box for each thing of these `names`, with its place among them as its category. `proposed` are the
    /// detectors' own boxes; with none, OWL-ViT looks for every name.
    pub fn name(&self, names: &[String], proposed: &[Boxes], open: &OpenScores) -> Result<Vec<Named>> {
        let (mut found, mut left): (_, Vec<usize>) = (Vec::new(), (0..names.len()).collect());
        for (detector, boxes) in self.0.iter().zip(proposed) {
            let class = |&place: &usize| {
                let (name, class) = (names[place].as_str(), SETTINGS.classes.get(&names[place]));
                let own = [(name, false)].into_iter().chain(class.map(|class| (class.name.as_str(), class.wider)));
                own.map(|(name, is_wider)| (place, name, is_wider)).find(|class| detector.knows(class.1))
            };
            let classes: Vec<_> = left.iter().filter_map(class).collect();
            left.retain(|place| classes.iter().all(|class| class.0 != *place));
            let log_odds = detector.log_odds(boxes, &Vec::from_iter(classes.iter().map(|class| class.1)))?;
            for (&bounds, log_odds) in boxes.bounds.iter().zip(log_odds) {
                let likely = classes.iter().zip(log_odds).filter(|(_, log_odds)| *log_odds >= LEAST_ODDS);
                found.extend(likely.map(|(&(place, _, is_wider), log_odds)| {
                    let length = LENGTH_ODDS * (bounds.size().max_element() / USUAL_LENGTH).ln().clamp(-1.0, 1.0);
                    let log_odds = log_odds + length + open.opinion(place, is_wider, bounds);
                    Named { category: Category(place), log_odds, bounds, colour: Default::default() }
                }));
            }
        }
        found.extend(open.named().filter(|one| left.contains(&one.category.0)));
        found.retain(|one| one.log_odds >= LEAST_ODDS);
        Ok(one_for_each_thing(found, names))
    }
}

impl OpenScores {
    /// Each box under its likeliest name.
    fn named(&self) -> impl Iterator<Item = Named> {
        self.bounds.iter().zip(&self.logits).map(|(&bounds, logits)| {
            let best = worldflow_nn::tensors::argmax(logits);
            Named {
                category: Category(best),
                log_odds: OPEN_ODDS + OPEN_STEP * (logits[best] - OPEN_LOGIT),
                bounds,
                colour: Default::default(),
            }
        })
    }

    /// The boxes that some other name suits better than any of the first `categories`, each with that name's lead over
    /// them and over a weak logit.
    pub fn others(&self, categories: usize) -> Vec<(Bounds, f32)> {
        let best = |logits: &[f32]| logits.iter().copied().fold(f32::MIN, f32::max);
        let lead = |logits: &Vec<f32>| best(&logits[categories..]) - best(&logits[..categories]).max(USUAL_LOGIT - 1.0);
        self.bounds.iter().copied().zip(self.logits.iter().map(lead)).filter(|other| other.1 > 0.0).collect()
    }

    /// What to add to the log-odds that the thing in `bounds` has name number `place`. If they are of a wider class,
    /// a name that suits it better counts against it.
    fn opinion(&self, place: usize, is_wider: bool, bounds: Bounds) -> f32 {
        let same = self.bounds.iter().zip(&self.logits).filter(|(own, _)| own.overlap(bounds) > SAME_THING);
        let best = |(own, any): (f32, f32), (_, logits): (_, &Vec<f32>)| {
            (own.max(logits[place]), logits.iter().copied().fold(any, f32::max))
        };
        let (own, any) = same.fold((f32::MIN, f32::MIN), best);
        AGREEMENT * (own.max(LOWEST_LOGIT) - USUAL_LOGIT) - if is_wider { OPEN_STEP * (any - own) } else { 0.0 }
    }
}

/// Drops second boxes on a thing, and boxes on its parts.
fn one_for_each_thing(mut found: Vec<Named>, names: &[String]) -> Vec<Named> {
    let is_inside = |one: &Named, other: &Named| {
        one.bounds.area() < other.bounds.area() && one.bounds.containment(other.bounds) > INSIDE
    };
    let repeats = |one: &Named, likelier: &Named| {
        one.bounds.overlap(likelier.bounds) > SAME_THING
            || one.category == likelier.category && one.bounds.containment(likelier.bounds) > INSIDE
            || is_inside(one, likelier) && likelier.log_odds - one.log_odds > PART_ODDS
    };
    let is_part = |one: &Named, whole: &Named| {
        SETTINGS.parts.get(&names[one.category.0]) == Some(&names[whole.category.0]) && is_inside(one, whole)
    };
    found.sort_by(|one, other| other.log_odds.total_cmp(&one.log_odds));
    let mut kept: Vec<Named> = Vec::new();
    for one in &found {
        if !kept.iter().any(|likelier| repeats(one, likelier)) && !found.iter().any(|whole| is_part(one, whole)) {
            kept.push(*one);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use burn::tensor::Device;
    use worldflow_nn::tensors::{floats, values};

    use super::*;

    const CLASSES: [&str; 3] = ["cup", "keyboard", "laptop"];

    /// Its boxes' features are their log-odds of each class.
    struct Told;

    impl Detector for Told {
        fn knows(&self, name: &str) -> bool {
            CLASSES.contains(&name)
        }

        fn propose(&self, _: &RgbImage) -> Boxes {
            unreachable!("the test makes the boxes")
        }

        fn log_odds(&self, boxes: &Boxes, names: &[&str]) -> Result<Vec<Vec<f32>>> {
            let column = |name: &&str| CLASSES.iter().position(|class| class == name).unwrap();
            Ok(values(&boxes.features)
                .chunks(3)
                .map(|row| names.iter().map(|name| row[column(name)]).collect())
                .collect())
        }
    }

    /// OWL-ViT's logits are of a mug, a keyboard, a laptop, a pen, and a jug, which is not sought.
    fn named(closed: &[([f32; 4], [f32; 3])], open: &[([f32; 4], [f32; 5])]) -> Vec<(&'static str, f32)> {
        let names = ["mug", "keyboard", "laptop", "pen"];
        let features = floats(closed.iter().flat_map(|one| one.1).collect(), [closed.len(), 3], &Device::flex());
        let boxes = Boxes { bounds: closed.iter().map(|one| Bounds::around(one.0)).collect(), features };
        let (bounds, logits) = open.iter().map(|one| (Bounds::around(one.0), one.1.to_vec())).unzip();
        let found =
            Ensemble(vec![Box::new(Told)]).name(&names.map(String::from), &[boxes], &OpenScores { bounds, logits });
        found.unwrap().iter().map(|one| (names[one.category.0], one.log_odds.round())).collect()
    }

    const LEFT: [f32; 4] = [0.2, 0.5, 0.3, 0.3];
    const RIGHT: [f32; 4] = [0.8, 0.5, 0.3, 0.3];

    #[test]
    fn owlvit_names_only_what_the_other_does_not_know_and_tells_a_mug_from_another_cup() {
        let cup = [(LEFT, [6.0, -9.0, -9.0])];
        let (mug, jug, pen) =
            ([0.0, -9.0, -9.0, -9.0, -1.0], [-2.0, -9.0, -9.0, -9.0, 0.0], [-9.0, -9.0, -9.0, -0.3, -9.0]);
        assert_eq!(named(&cup, &[(LEFT, mug), (RIGHT, mug)]), [("mug", 7.0)]);
        assert_eq!(named(&cup, &[(LEFT, jug), (RIGHT, pen)]), [("pen", 4.0), ("mug", 3.0)]);
    }

    #[test]
    fn a_second_box_on_a_thing_and_a_part_of_it_are_no_further_things() {
        let (cup, keyboard, laptop) = (|log_odds| [log_odds, -9.0, -9.0], [-9.0, 7.0, -9.0], [-9.0, -9.0, 5.0]);
        let (shifted, within) = ([0.22, 0.5, 0.3, 0.3], [0.2, 0.55, 0.2, 0.1]);
        assert_eq!(named(&[(LEFT, cup(6.0)), (shifted, cup(5.0)), (within, cup(5.0))], &[]), [("mug", 6.0)]);
        assert_eq!(
            named(&[(LEFT, laptop), (within, keyboard), (RIGHT, keyboard)], &[]),
            [("keyboard", 7.0), ("laptop", 5.0)]
        );
        let before = |log_odds| named(&[(LEFT, laptop), (within, cup(log_odds))], &[]).len();
        assert_eq!([before(4.0), before(1.0)], [2, 1]);
    }
}
