//! All that follows from the views of one table, whatever is asked.

use glam::{Vec2, Vec3};
use worldflow_geometry::posed::Input;
use worldflow_geometry::{Extent, Thresholds, ViewDetection};
use worldflow_reason::evidence::{Arrangement, Category, Census, CountInterval, Lattice, Quantity, Region, ViewSet};
use worldflow_reason::language::{Noun, Scope, region_name};

use super::perception::Perception;
use super::{Count, Counts, Fusion, NextView, Node, Object, OpenBecause, Sighting, Table, View, Warning};
use crate::model::AnchoredModules;

const ASSUMPTION: &str = "objects of usual sizes stand on the table, and not in, on or under one another";

pub(crate) struct TableEvidence {
    pub nouns: Vec<Noun>,
    pub fusion: Fusion,
    pub subsets: Vec<ViewSet>,
    /// How many of the categories were trained. No further view can close the count of another.
    pub(super) trained: usize,
    pub(super) labels: Vec<String>,
    arrangement: Arrangement,
    pub(super) lattice: Vec<Node>,
    pub(super) objects: [Vec<Object>; 2],
    pub(super) warnings: Vec<Warning>,
}

impl TableEvidence {
    /// There is an input for each of `views` that is evidence. `area` is the corners of the table, if they were given.
    pub(super) fn new(
        perception: &Perception,
        nouns: Vec<Noun>,
        inputs: &[Input],
        area: Option<[Vec3; 4]>,
        views: &[View],
    ) -> Result<Self, String> {
        let views: Vec<&View> = views.iter().filter(|view| view.is_evidence()).collect();
        let mut table = Self::of(
            nouns,
            perception.trained,
            (inputs, area),
            (&perception.thresholds, perception.modules.as_ref()),
            &views,
        )?;
        let is_uncovered = |input: &Input| !input.prediction.in_distribution || input.view.is_some();
        let risk = (perception.has_risk && inputs.iter().any(is_uncovered)).then(Warning::risk_not_covered);
        table.warnings.splice(0..0, perception.warnings.iter().cloned().chain(risk));
        Ok(table)
    }

    pub(super) fn of(
        nouns: Vec<Noun>,
        trained: usize,
        (inputs, area): (&[Input], Option<[Vec3; 4]>),
        rules: (&Thresholds, Option<&AnchoredModules>),
        views: &[&View],
    ) -> Result<Self, String> {
        let (fusion, arrangement) = Fusion::new(inputs, area, (&nouns, trained), rules)?;
        let mut table = Self {
            nouns,
            arrangement,
            fusion,
            subsets: ViewSet::nodes(views.len()),
            trained,
            labels: views.iter().map(|view| view.label.clone()).collect(),
            lattice: vec![],
            objects: Default::default(),
            warnings: vec![],
        };
        let numbers = |subset: ViewSet| subset.iter().map(|view| view + 1).collect();
        let node = |&subset: &ViewSet| Node { views: numbers(subset), counts: table.counts(subset) };
        table.lattice = table.subsets.iter().map(node).collect();
        table.objects = table.objects(views);
        table.warnings = table.warnings(inputs);
        Ok(table)
    }

    pub fn lattice(&self) -> Lattice<'_> {
        self.lattice_within(Scope::Table)
    }

    /// What is off the table is never ruled out, so no count of what is in the picture closes.
    pub(super) fn lattice_within(&self, scope: Scope) -> Lattice<'_> {
        let mut lattice = Lattice::new(self.labels.len(), move |views, category| {
            let census = self.fusion.census(views, category);
            let open = census.regions.map(|count| CountInterval::at_least(count.lower));
            if scope == Scope::Table { census } else { Census { regions: open, is_closed: false, ..census } }
        });
        lattice.arrangement = Some(&self.arrangement);
        lattice
    }

    pub fn all(&self) -> ViewSet {
        ViewSet::all(self.labels.len())
    }

    pub fn categories(&self) -> impl Iterator<Item = Category> + use<> {
        (0..self.nouns.len()).map(Category)
    }

    /// Those of `categories` whose counts a further view could close. With no category, any of them all.
    pub fn open_categories(&self, views: ViewSet, categories: &[Category]) -> Vec<Category> {
        let asked = self.categories().filter(|category| categories.is_empty() || categories.contains(category));
        asked
            .filter(|&category| category.0 < self.trained && !self.fusion.census(views, category).total().is_exact())
            .collect()
    }

    pub fn next_view(&self, categories: &[Category]) -> Option<NextView> {
        self.fusion.next_view(&self.open_categories(self.all(), categories))
    }

    pub(super) fn outline(&self) -> Option<Table> {
        let table = &self.fusion.measured()?.table;
        let outline = table.outline.iter().map(|point| table.in_world(point.extend(0.0).into()).into()).collect();
        Some(Table { outline, bounded: table.is_bounded, front: table.front, assumption: ASSUMPTION })
    }

    pub fn count(&self, views: ViewSet, category: Category) -> Count {
        self.explained(views, category.into(), self.fusion.census(views, category).total())
    }

    /// `count`, with the reason if it is open.
    pub(super) fn explained(&self, views: ViewSet, quantity: Quantity, count: CountInterval) -> Count {
        let is_hidden = || quantity.category.0 < self.trained && self.fusion.is_hidden(views, quantity);
        let because = || if is_hidden() { OpenBecause::Hidden } else { OpenBecause::Unsure };
        Count { lower: count.lower, upper: count.upper, open_because: count.upper.is_none().then(because) }
    }

    fn counts(&self, views: ViewSet) -> Counts {
        self.categories().map(|category| (self.name(category), self.count(views, category))).collect()
    }

    /// The objects, and the unmatched sightings.
    fn objects(&self, views: &[&View]) -> [Vec<Object>; 2] {
        let object = |sightings: &[ViewDetection], region: Option<Region>, extent: Option<Extent>| {
            let in_view = |view: usize, one: &ViewDetection| {
                let size = Vec2::new(views[view].image.width() as f32, views[view].image.height() as f32);
                let [low, high] =
                    [one.bounds.low, one.bounds.high].map(|share| (share.clamp(Vec2::ZERO, Vec2::ONE) * size).round());
                Sighting { view: view + 1, bounds: [low.x, low.y, high.x, high.y] }
            };
            let mut boxes: Vec<Sighting> =
                sightings.iter().flat_map(|one| one.views.iter().map(move |view| in_view(view, one))).collect();
            boxes.sort_by_key(|one| one.view);
            Object {
                category: self.name(sightings[0].category),
                confidence: sightings.iter().map(|one| one.confidence).fold(0.0, f32::max),
                region: region.map(region_name),
                position: extent.map(|extent| extent.centre.into()),
                size: extent.and_then(|extent| extent.size.map(Vec3::into)),
                boxes,
            }
        };
        let (objects, unmatched, _) = self.fusion.found();
        [
            objects.iter().map(|one| object(&one.sightings, one.region, one.extent)).collect(),
            unmatched.chunks(1).map(|one| object(one, None, None)).collect(),
        ]
    }

    fn warnings(&self, inputs: &[Input]) -> Vec<Warning> {
        let views = |test: &dyn Fn(usize) -> bool| {
            Some(self.labelled(self.all().iter().filter(|&view| test(view)).collect())).filter(|all| !all.is_empty())
        };
        let contradiction = |category, views: [usize; 2]| {
            let label = |view: usize| self.labels.get(view).map_or("an earlier frame", String::as_str);
            Warning::views_contradict(views.map(label), &self.name(category))
        };
        let all = match &self.fusion {
            Fusion::Pictures(merged, slots) => {
                let has_guess = |view: usize| slots.is_some() && inputs[view].prediction.guess.is_some();
                let is_render = |view: usize| inputs[view].prediction.in_distribution;
                let exceeded =
                    merged.exceeded.first().map(|category| Warning::count_exceeded(&self.nouns[category.0].plural));
                [
                    views(&|view| !is_render(view))
                        .map(|labels| Warning::photographs((labels.len() < inputs.len()).then_some(&labels))),
                    views(&|view| is_render(view) && !merged.is_registered(view) && !has_guess(view))
                        .map(|labels| Warning::view_not_placed(&labels)),
                    merged.contradiction.map(|one| contradiction(one.category, one.views)).or(exceeded),
                ]
            }
            Fusion::Posed(posed) => {
                let has_depth = inputs.iter().any(|input| input.view.is_some_and(|view| view.has_depth()));
                let first = |views: ViewSet| views.iter().next().unwrap_or(usize::MAX);
                let denial = posed.measured.as_ref().and_then(|measured| measured.contradiction());
                [
                    if has_depth {
                        posed.measured.is_none().then(Warning::no_surface)
                    } else {
                        Some(Warning::no_depth())
                    },
                    views(&|view| inputs[view].view.is_none()).map(|labels| Warning::no_camera(&labels)),
                    denial.map(|(category, views)| contradiction(category, views.map(first))),
                ]
            }
        };
        all.into_iter().flatten().collect()
    }

    pub(super) fn name(&self, category: Category) -> String {
        self.nouns[category.0].singular.clone()
    }

    pub fn labelled(&self, views: ViewSet) -> Vec<String> {
        views.iter().map(|view| self.labels[view].clone()).collect()
    }
}
