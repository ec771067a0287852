//! All that follows from the views of one table, whatever is asked.

use glam::Vec2;
use worldflow_core::Bits;
use worldflow_geometry::plane::GRID_CELLS;
use worldflow_geometry::{Association, Merged, Thresholds, ViewDetection, ViewPrediction, next_view};
use worldflow_reason::evidence::{Arrangement, Category, Census, CountInterval, Lattice, Quantity, Region, ViewSet};
use worldflow_reason::language::{Noun, Scope, region_name};

use super::perception::Perception;
use super::{Count, Counts, NextView, Node, Object, OpenBecause, Sighting, View, Warning};

pub(crate) struct TableEvidence {
    pub nouns: Vec<Noun>,
    pub merged: Merged,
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
    /// There is a prediction for each of `views` that is evidence.
    pub(super) fn new(
        perception: &Perception,
        nouns: Vec<Noun>,
        predictions: &[&ViewPrediction],
        views: &[View],
    ) -> Self {
        let views: Vec<&View> = views.iter().filter(|view| view.is_evidence()).collect();
        let mut table = Self::of(nouns, perception.trained, predictions, &perception.thresholds, &views);
        let is_uncovered = perception.has_risk && predictions.iter().any(|prediction| !prediction.in_distribution);
        let first = perception.warnings.iter().cloned().chain(is_uncovered.then(Warning::risk_not_covered));
        table.warnings.splice(0..0, first);
        table
    }

    pub(super) fn of(
        nouns: Vec<Noun>,
        trained: usize,
        predictions: &[&ViewPrediction],
        thresholds: &Thresholds,
        views: &[&View],
    ) -> Self {
        let association = Association::new(predictions, thresholds);
        let merged = Merged::of(&association, thresholds);
        let mut table = Self {
            nouns,
            arrangement: association.arrangement(&merged),
            merged,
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
        table.warnings = table.warnings(predictions);
        table
    }

    pub fn lattice(&self) -> Lattice<'_> {
        self.lattice_within(Scope::Table)
    }

    /// What is off the table is never ruled out, so no count of what is in the picture closes.
    pub(super) fn lattice_within(&self, scope: Scope) -> Lattice<'_> {
        let mut lattice = Lattice::new(self.labels.len(), move |views, category| {
            let census = self.merged.census(views, category);
            let open = census.regions.map(|count| CountInterval::at_least(count.lower));
            if scope == Scope::Table { census } else { Census { regions: open, ..census } }
        });
        lattice.arrangement = Some(&self.arrangement);
        lattice
    }

    pub fn all(&self) -> ViewSet {
        self.merged.all()
    }

    pub fn categories(&self) -> impl Iterator<Item = Category> + use<> {
        (0..self.nouns.len()).map(Category)
    }

    /// The grid cells at which any of `categories` could still be. With no category, any of them all.
    pub fn open_cells(&self, views: ViewSet, categories: &[Category]) -> Bits {
        let mut grid_cells = Bits::zeros(GRID_CELLS);
        let asked = self.categories().filter(|category| categories.is_empty() || categories.contains(category));
        let open =
            asked.filter(|&category| category.0 < self.trained && !self.merged.count(views, category).is_exact());
        open.for_each(|category| grid_cells |= &self.merged.open_cells(views, category));
        grid_cells
    }

    pub fn next_view(&self, categories: &[Category]) -> Option<NextView> {
        self.all().iter().find(|&view| self.merged.is_registered(view))?;
        let (azimuth, share) = next_view(&self.open_cells(self.all(), categories), &self.merged.occluders())?;
        let side = if azimuth < 0.0 { "left" } else { "right" };
        let direction = match azimuth.abs() {
            ..20.0 => "front".to_owned(),
            ..60.0 => format!("front {side}"),
            _ => side.to_owned(),
        };
        Some(NextView { direction, azimuth, share })
    }

    pub fn count(&self, views: ViewSet, category: Category) -> Count {
        self.explained(views, category.into(), self.merged.count(views, category))
    }

    /// `count`, with the reason if it is open.
    pub(super) fn explained(&self, views: ViewSet, quantity: Quantity, count: CountInterval) -> Count {
        let is_hidden = || quantity.category.0 < self.trained && self.merged.is_hidden(views, quantity);
        let because = || if is_hidden() { OpenBecause::Hidden } else { OpenBecause::Unsure };
        Count { lower: count.lower, upper: count.upper, open_because: count.upper.is_none().then(because) }
    }

    fn counts(&self, views: ViewSet) -> Counts {
        self.categories().map(|category| (self.name(category), self.count(views, category))).collect()
    }

    /// The objects, and the unmatched sightings.
    fn objects(&self, views: &[&View]) -> [Vec<Object>; 2] {
        let object = |sightings: &[ViewDetection], region: Option<Region>| {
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
                boxes,
            }
        };
        [
            self.merged.objects.iter().map(|one| object(&one.sightings, one.region)).collect(),
            self.merged.unmatched.chunks(1).map(|one| object(one, None)).collect(),
        ]
    }

    fn warnings(&self, predictions: &[&ViewPrediction]) -> Vec<Warning> {
        let views = |test: &dyn Fn(usize) -> bool| {
            Some(self.labelled(self.all().iter().filter(|&view| test(view)).collect())).filter(|all| !all.is_empty())
        };
        let photographs = views(&|view| !predictions[view].in_distribution);
        let unregistered = views(&|view| predictions[view].in_distribution && !self.merged.is_registered(view));
        let contradiction = |one: worldflow_geometry::Contradiction| {
            Warning::views_contradict(one.views.map(|view| &self.labels[view]), &self.name(one.category))
        };
        let exceeded =
            self.merged.exceeded.first().map(|category| Warning::count_exceeded(&self.nouns[category.0].plural));
        let all = [
            photographs.map(|labels| Warning::photographs((labels.len() < predictions.len()).then_some(&labels))),
            unregistered.map(|labels| Warning::view_not_placed(&labels)),
            self.merged.contradiction.map(contradiction).or(exceeded),
        ];
        all.into_iter().flatten().collect()
    }

    pub(super) fn name(&self, category: Category) -> String {
        self.nouns[category.0].singular.clone()
    }

    pub fn labelled(&self, views: ViewSet) -> Vec<String> {
        views.iter().map(|view| self.labels[view].clone()).collect()
    }
}
