//! The evidence answerer: it parses a question, and runs the executor of the gold answers on predicted evidence.

use std::sync::Arc;

use glam::Vec2;

use super::surveying::Surveying;
use super::{Answer, Answerer, Count, Counts, Grounds, Hiding, NextView, Node, Object, OpenBecause, Sighting, Status};
use super::{Value, View, Warning};
use crate::bits::Bits;
use crate::evidence::{self, Arrangement, Category, Lattice, Presence, Program, Quantity, Query, Region, ViewSet};
use crate::language::{Names, Noun, QUESTION_FORMS, Refusal, region_name};
use crate::surface::plane::SITES;
use crate::surface::{Clash, Merged, Reading, Seen, Thresholds, can_compare, clash, consensus, next_view};

/// All that follows from the views of one table, whatever is asked.
pub(crate) struct Survey<'a> {
    pub nouns: &'a [Noun],
    pub merged: Merged,
    pub subsets: Vec<ViewSet>,
    /// How many of the categories were trained. No further view can close the count of another.
    trained: usize,
    labels: Vec<String>,
    arrangement: Arrangement,
    lattice: Vec<Node>,
    objects: [Vec<Object>; 2],
    warnings: Vec<Warning>,
}

impl<'a> Survey<'a> {
    pub(super) fn new<'v>(surveying: &'a Surveying, views: impl Iterator<Item = (&'v View, &'v Arc<Reading>)>) -> Self {
        let (views, readings): (Vec<&View>, Vec<&Reading>) = views.map(|(view, reading)| (view, &**reading)).unzip();
        let mut survey = Self::of(&surveying.nouns, &readings, &surveying.thresholds, &views);
        survey.warnings.splice(0..0, surveying.warnings.clone());
        survey
    }

    pub(super) fn of(nouns: &'a [Noun], readings: &[&Reading], thresholds: &Thresholds, views: &[&View]) -> Self {
        let merged = Merged::new(readings.iter().copied(), thresholds);
        let arrangement = consensus(readings, thresholds);
        let subsets = ViewSet::nodes(views.len());
        let labels = views.iter().map(|view| view.label.clone()).collect();
        let mut survey = Self {
            nouns,
            merged,
            subsets,
            trained: nouns.len() - readings.first().map_or(0, |reading| reading.untrained),
            labels,
            arrangement,
            lattice: vec![],
            objects: Default::default(),
            warnings: vec![],
        };
        let node = |&subset: &ViewSet| Node {
            views: subset.iter().map(|view| view + 1).collect(),
            counts: survey.counts(subset),
        };
        survey.lattice = survey.subsets.iter().map(node).collect();
        survey.objects = survey.objects(views);
        let are_compared = can_compare(readings, thresholds);
        let (clash, rises) = (clash(readings, thresholds), survey.rises());
        // Where views can be compared and do not clash, a count that rises was closed in error.
        let contradict = clash.is_some() || !are_compared && !rises.is_empty();
        survey.arrangement.is_consistent = (contradict || are_compared).then_some(!contradict);
        survey.warnings = [survey.warnings(), survey.disagreements(&rises, clash, contradict)].concat();
        survey
    }

    pub fn lattice(&self) -> Lattice<'_> {
        let mut lattice = self.merged.lattice();
        lattice.arrangement = Some(&self.arrangement);
        lattice
    }

    pub fn all(&self) -> ViewSet {
        ViewSet::all(self.labels.len())
    }

    pub fn categories(&self) -> impl Iterator<Item = Category> + use<> {
        (0..self.nouns.len()).map(Category)
    }

    pub(super) fn parse(&self, question: &str) -> Result<Program, Warning> {
        self.names().parse_question(question).map_err(|refusal| {
            let (code, message) = match refusal {
                Refusal::UnknownCategory(name) => ("unknown_category", format!("knows no category {name:?}")),
                Refusal::Unparsed => ("unparsed_question", "cannot parse this question".into()),
                Refusal::Ambiguous => ("unparsed_question", "can read this question in more than one way".into()),
                Refusal::TooInvolved => ("unparsed_question", "takes no question so long or involved".into()),
            };
            Warning { code, message: format!("the evidence answerer {message}") }
        })
    }

    /// What it does know, for someone whose question it refuses.
    pub(super) fn abilities(&self) -> String {
        let names: Vec<&str> = self.nouns.iter().map(|noun| noun.singular.as_str()).collect();
        format!("It takes questions such as {:?}, about these categories: {}", &QUESTION_FORMS[..3], names.join(", "))
    }

    pub(super) fn answer(&self, program: &Program) -> Answer {
        let result = program.run(&self.lattice());
        let mut categories: Vec<Category> = program.quantities().iter().map(|quantity| quantity.category).collect();
        categories.dedup();
        self.with_grounds(self.names().answer(program, &result), self.value(program, result), &categories)
    }

    /// The counts of all that is confirmed.
    pub(super) fn describe(&self) -> Answer {
        let confirmed: Vec<Category> =
            self.categories().filter(|&category| self.count(self.all(), category).lower > 0).collect();
        let phrase = |&category: &Category| {
            let (count, noun) = (self.count(self.all(), category), &self.nouns[category.0]);
            format!("{count} {}", noun.counted(count.lower))
        };
        let text = confirmed.iter().map(phrase).reduce(|all, next| format!("{all}, {next}"));
        let everything = self.names().everything();
        let value = self.value(&everything, everything.run(&self.lattice()));
        self.with_grounds(text.unwrap_or_else(|| "nothing is confirmed".into()), value, &confirmed)
    }

    /// The sites at which any of `categories` could still be. With no category, any of them all.
    pub fn open_sites(&self, views: ViewSet, categories: &[Category]) -> Bits {
        let mut sites = Bits::zeros(SITES);
        let asked = self.categories().filter(|category| categories.is_empty() || categories.contains(category));
        let open =
            asked.filter(|&category| category.0 < self.trained && !self.merged.count(views, category).is_exact());
        open.for_each(|category| sites |= &self.merged.open_sites(views, category));
        sites
    }

    pub fn next_view(&self, categories: &[Category]) -> Option<NextView> {
        self.merged.views.iter().find(|view| view.is_placed())?;
        let (azimuth, share) = next_view(&self.open_sites(self.all(), categories), &self.merged.occluders())?;
        let side = if azimuth < 0.0 { "left" } else { "right" };
        let direction = match azimuth.abs() {
            ..20.0 => "front".to_owned(),
            ..60.0 => format!("front {side}"),
            _ => side.to_owned(),
        };
        Some(NextView { direction, azimuth, share })
    }

    pub fn count(&self, views: ViewSet, category: Category) -> Count {
        self.quantity(views, category.into())
    }

    fn quantity(&self, views: ViewSet, quantity: Quantity) -> Count {
        let count = match quantity.region {
            Some(_) => self.lattice().count(views, quantity),
            None => self.merged.count(views, quantity.category),
        };
        let is_hidden = || quantity.category.0 < self.trained && self.merged.is_hidden(views, quantity);
        let because = || if is_hidden() { OpenBecause::Hidden } else { OpenBecause::Unsure };
        Count { lower: count.lower, upper: count.upper, open_because: count.upper.is_none().then(because) }
    }

    fn counts(&self, views: ViewSet) -> Counts {
        self.categories().map(|category| (self.name(category), self.count(views, category))).collect()
    }

    fn with_grounds(&self, answer: String, value: Value, categories: &[Category]) -> Answer {
        let hiding = |&category: &Category| {
            let census = self.merged.census(self.all(), category);
            let open = Region::ALL.into_iter().filter(|&region| !census.regions[region as usize].is_exact());
            let share = self.merged.open_sites(self.all(), category).count_ones() as f32 / SITES as f32;
            let hiding = Hiding { category: self.name(category), regions: open.map(region_name).collect(), share };
            (!hiding.regions.is_empty()).then_some(hiding)
        };
        let is_unsure = |category: &&Category| {
            category.0 < self.trained && self.count(self.all(), **category).open_because == Some(OpenBecause::Unsure)
        };
        let unsure: Vec<&str> =
            categories.iter().filter(is_unsure).map(|category| &*self.nouns[category.0].plural).collect();
        let ([objects, unmatched], lattice) = (self.objects.clone(), self.lattice.clone());
        let grounds = Grounds {
            value,
            counts: lattice.last().map(|node| node.counts.clone()).unwrap_or_default(),
            lattice,
            objects,
            unmatched,
            labels: self.labels.clone(),
            categories: categories.iter().map(|&category| self.name(category)).collect(),
            hiding: categories.iter().filter_map(hiding).collect(),
            next_view: self.next_view(categories),
        };
        let warnings =
            self.warnings.iter().cloned().chain((!unsure.is_empty()).then(|| Warning::unsure(&unsure))).collect();
        Answer { answer, answerer: Answerer::Evidence, warnings, generation: None, grounds: Some(grounds) }
    }

    fn value(&self, program: &Program, result: evidence::Answer) -> Value {
        use evidence::Answer::*;
        fn presence<T: Ord + Copy>(presence: &Presence<T>, name: impl Fn(T) -> String) -> Value {
            let [confirmed, possible, excluded] =
                presence.parts().map(|part| part.iter().copied().map(&name).collect());
            Value::Presence { confirmed, possible, excluded }
        }
        match (result, program) {
            (Count(_), Program::MaximalAnswer(Query::Count(quantity))) => {
                Value::Count(self.quantity(self.all(), *quantity))
            }
            (Count(_), _) => unreachable!("only a count's query gives a count"),
            (Status(status), _) => {
                Value::Status([self::Status::True, self::Status::False, self::Status::Undetermined][status as usize])
            }
            (Options(options) | OneOption(options), _) => {
                Value::Options(options.iter().map(|option| option + 1).collect())
            }
            (Views(views) | OneView(views), _) => Value::Views(self.labelled(views)),
            (Necessity { necessary, redundant }, _) => {
                Value::Necessity { necessary: self.labelled(necessary), redundant: self.labelled(redundant) }
            }
            (Number(number), _) => Value::Number(number),
            (Category(category), _) => Value::Category(category.map(|category| self.name(category))),
            (Inventory(found), _) => presence(&found, |category| self.name(category)),
            (Regions(found), _) => presence(&found, region_name),
        }
    }

    /// The objects, and the unmatched sightings.
    fn objects(&self, views: &[&View]) -> [Vec<Object>; 2] {
        let object = |sightings: &[Seen]| {
            let sighting = |&(view, one): &Seen| {
                let size = Vec2::new(views[view].image.width() as f32, views[view].image.height() as f32);
                let [low, high] =
                    [one.bounds.low, one.bounds.high].map(|share| (share.clamp(Vec2::ZERO, Vec2::ONE) * size).round());
                Sighting { view: view + 1, bounds: [low.x, low.y, high.x, high.y] }
            };
            Object {
                category: self.name(sightings[0].1.category),
                confidence: sightings.iter().map(|(_, one)| one.confidence).fold(0.0, f32::max),
                region: sightings.iter().find_map(|(_, one)| one.region).map(region_name),
                boxes: sightings.iter().map(sighting).collect(),
            }
        };
        let mut all = [Vec::new(), Vec::new()];
        for (objects, unmatched) in self.categories().map(|category| self.merged.objects(category)) {
            all[0].extend(objects.iter().map(|one| object(&one.0)));
            all[1].extend(unmatched.chunks(1).map(object));
        }
        all
    }

    fn warnings(&self) -> Vec<Warning> {
        let views = |test: fn(&crate::surface::Findings) -> bool| {
            Some(self.labelled(self.all().iter().filter(|&view| test(&self.merged.views[view])).collect()))
                .filter(|all| !all.is_empty())
        };
        let of_views = [
            views(|view| !view.is_familiar).map(|labels| Warning::unfamiliar_view(&labels)),
            views(|view| !view.is_placed()).map(|labels| Warning::view_not_placed(&labels)),
        ];
        of_views.into_iter().flatten().collect()
    }

    /// Each category whose count rises after some views closed it, with those views.
    fn rises(&self) -> Vec<(Category, ViewSet)> {
        let rise = |category| Some((category, self.merged.contradiction(&self.subsets, self.all(), category)?));
        self.categories().filter_map(rise).collect()
    }

    fn disagreements(&self, rises: &[(Category, ViewSet)], clash: Option<Clash>, contradict: bool) -> Vec<Warning> {
        let rising = rises.iter().map(|&(category, closing)| {
            let counts = [closing, self.all()].map(|views| self.count(views, category).lower);
            Warning::count_rose(&self.labelled(closing), &self.nouns[category.0].plural, counts, contradict)
        });
        let clash = clash.filter(|clash| rises.iter().all(|rise| rise.0 != clash.category));
        let clash = clash
            .map(|clash| Warning::views_clash(clash.views.map(|view| &self.labels[view]), &self.name(clash.category)));
        rising.chain(clash).collect()
    }

    fn names(&self) -> Names<'_> {
        Names { nouns: self.nouns, labels: &self.labels }
    }

    fn name(&self, category: Category) -> String {
        self.nouns[category.0].singular.clone()
    }

    pub fn labelled(&self, views: ViewSet) -> Vec<String> {
        views.iter().map(|view| self.labels[view].clone()).collect()
    }
}
