//! The evidence of every set of some views: each set gets the objects that it shows, and the space that it rules out.

use std::borrow::Borrow;

use worldflow_core::Bits;
use worldflow_reason::evidence::{Category, Census, CountInterval, Lattice, Quantity, Region, ViewSet};

use super::association::Association;
use super::objects::{UnregisteredDetections, regions_near};
use super::plane::{COLUMNS, GRID_CELLS};
use super::space::Space;
use super::{Contradiction, FusedObject, Location, Thresholds, ViewDetection, ViewPrediction};

/// If contradictions exceed their threshold by this much in all, the views are taken to be of different scenes.
const OTHER_SCENE: f32 = 2.0;

/// What up to 16 views of one table establish.
#[derive(Clone, Debug)]
pub struct Merged {
    /// By category.
    pub objects: Vec<FusedObject>,
    /// Confirmed detections with no position, each of which may be any of the objects.
    pub unmatched: Vec<ViewDetection>,
    pub doubtful: Vec<ViewDetection>,
    /// The strongest, if any is strong enough.
    pub contradiction: Option<Contradiction>,
    /// The categories that some views would close, were it not that a view that cannot be compared shows more.
    pub exceeded: Vec<Category>,
    /// For each view, what it rules out, if it is registered.
    spaces: Vec<Option<Space>>,
    /// For each view, whether only the model's uncertainty keeps it from being registered.
    is_unsure: Vec<bool>,
    /// For each category, how many each view with no position shows.
    unregistered: Vec<Vec<(ViewSet, usize)>>,
    /// What is likely to be a further object, but is not confirmed as one.
    uncertain: Vec<(Category, Location)>,
    /// The categories whose counts nothing closes.
    disputed: Vec<Category>,
    least_cells: usize,
}

impl Merged {
    pub fn new<'a>(predictions: impl IntoIterator<Item = &'a ViewPrediction>, thresholds: &Thresholds) -> Self {
        Self::of(&Association::new(&Vec::from_iter(predictions), thresholds), thresholds)
    }

    pub fn of(association: &Association, thresholds: &Thresholds) -> Self {
        let (views, all, least) = (&association.views, &association.contradictions, thresholds.contradiction);
        let contradictions = &all[..all.partition_point(|one| one.strength > least)];
        let is_one_scene = contradictions.iter().map(|one| one.strength - least).sum::<f32>() < OTHER_SCENE;
        let is_disputed =
            |category: &Category| !is_one_scene || contradictions.iter().any(|one| one.category == *category);
        let (objects, tracks): (Vec<_>, Vec<_>) =
            association.registered_objects(thresholds).into_iter().filter(|_| is_one_scene).unzip();

        let given = views.iter().map(|view| view.given.len()).sum();
        let mut merged = Self {
            objects,
            unmatched: Vec::new(),
            doubtful: Vec::new(),
            contradiction: contradictions.first().copied(),
            exceeded: Vec::new(),
            spaces: vec![None; given],
            is_unsure: vec![false; given],
            unregistered: association.categories().map(|_| Vec::new()).collect(),
            uncertain: Vec::new(),
            disputed: association.categories().filter(is_disputed).collect(),
            least_cells: (thresholds.least_cells as usize).max(1),
        };
        for (number, view) in views.iter().enumerate() {
            let (space, doubtful) = Space::new(association, number, &tracks, thresholds).unzip();
            merged.doubtful.extend(doubtful.into_iter().flatten().filter(|_| is_one_scene));
            for given in view.given.iter() {
                merged.is_unsure[given] =
                    !view.is_registered && (!view.prediction.in_distribution || view.prediction.registration.is_some());
                merged.spaces[given].clone_from(&space);
            }
        }
        for &category in &association.mentioned {
            let (registered, is_apart) =
                (merged.registered(category).count(), |view: usize| !is_one_scene || !views[view].is_registered);
            let likely = association.likely(category, 0);
            if likely.len() > registered {
                let further = likely.iter().filter(|one| tracks.iter().all(|track| track.nodes != one.nodes));
                merged.uncertain.extend(further.map(|track| (category, track.location)));
            }
            merged.add(category, association.unregistered(category, registered, is_apart, thresholds));
        }
        if !merged.exceeded.is_empty() {
            merged.disputed = association.categories().collect();
        }
        merged.objects.sort_by_key(|object| object.category);
        merged
    }

    /// Adds what the unregistered views show. The one that shows the most may raise the count: its likeliest detections
    /// stand for the registered objects, and the rest become further ones.
    fn add(&mut self, category: Category, found: UnregisteredDetections) {
        let UnregisteredDetections { mut confirmed, doubtful, has_dissent } = found;
        confirmed.retain(|view| !view.is_empty());
        confirmed.sort_by_key(|view| view.len());
        let registered = self.registered(category).count();
        let exceeds =
            confirmed.last().is_some_and(|most| most.len() > registered) && self.count(self.all(), category).is_exact();
        self.unregistered[category.0].extend(confirmed.iter().map(|view| (view[0].views, view.len())));
        let further = confirmed.last_mut().map_or(Vec::new(), |most| most.split_off(registered.min(most.len())));
        self.exceeded.extend(exceeds.then_some(category));
        self.disputed.extend(has_dissent.then_some(category));
        let object = |one| FusedObject { category, location: None, region: None, extent: None, sightings: vec![one] };
        self.objects.extend(further.into_iter().map(object));
        self.unmatched.extend(confirmed.concat());
        self.doubtful.extend(doubtful);
    }

    pub fn all(&self) -> ViewSet {
        ViewSet::all(self.spaces.len())
    }

    pub fn is_registered(&self, view: usize) -> bool {
        self.spaces[view].is_some()
    }

    pub fn lattice(&self) -> Lattice<'_> {
        Lattice::new(self.spaces.len(), |views, category| self.census(views, category))
    }

    /// A region stays open while it has open space, or may hold an object that these views do not show in it.
    pub fn census(&self, views: ViewSet, category: Category) -> Census {
        let is_shown = |shows: ViewSet| !shows.intersection(views).is_empty();
        let mut open = self.open_regions(&self.open_cells(views, category));
        let (mut counts, mut registered) = ([0; 4], 0);
        let mut doubts: Vec<Location> =
            self.uncertain.iter().filter(|one| one.0 == category).map(|one| one.1).collect();
        for object in self.registered(category) {
            registered += usize::from(is_shown(object.views()));
            match object.region {
                Some(region) if is_shown(object.views()) => counts[region as usize] += 1,
                _ => doubts.extend(object.location),
            }
        }
        doubts.into_iter().flat_map(regions_near).for_each(|region| open[region as usize] = true);
        let unregistered = self.unregistered[category.0].iter().filter(|view| is_shown(view.0)).map(|view| view.1);
        Census {
            regions: [0, 1, 2, 3].map(|region| CountInterval::new(counts[region], open[region])),
            confirmed: unregistered.fold(registered, usize::max),
            is_closed: false,
        }
    }

    /// The interval on the whole table.
    pub fn count(&self, views: ViewSet, category: Category) -> CountInterval {
        self.census(views, category).total()
    }

    /// Whether a count would be open even if the model were sure of all that it sees.
    pub fn is_hidden(&self, views: ViewSet, quantity: Quantity) -> bool {
        let hidden = self.open_regions(&self.hidden_cells(views, quantity.category));
        Region::ALL.into_iter().any(|region| hidden[region as usize] && quantity.covers(quantity.category, region))
    }

    /// The grid cells that no view rules out.
    pub fn open_cells(&self, views: ViewSet, category: Category) -> Bits {
        let views = if self.disputed.contains(&category) { ViewSet::default() } else { views };
        self.intersection(views, |space| space.open(category))
    }

    /// The open cells that the model takes to be hidden from every view.
    pub fn hidden_cells(&self, views: ViewSet, category: Category) -> Bits {
        if views.iter().any(|view| self.is_unsure[view]) {
            return Bits::zeros(GRID_CELLS);
        }
        self.intersection(views, |space| space.hidden(category))
    }

    /// The grid cells on which most of the registered views see an occluder.
    pub fn occluders(&self) -> Bits {
        let spaces: Vec<&Space> = self.spaces.iter().flatten().collect();
        let votes = |cell| spaces.iter().filter(|space| space.registration.occluders.get(cell)).count();
        (0..GRID_CELLS).map(|cell| 2 * votes(cell) > spaces.len()).collect()
    }

    fn registered(&self, category: Category) -> impl Iterator<Item = &FusedObject> {
        self.objects.iter().filter(move |object| object.category == category && object.location.is_some())
    }

    /// An unregistered view rules nothing out, and no view does for a category that is known by its name alone.
    fn intersection<'a, B: Borrow<Bits>>(&'a self, views: ViewSet, cells: impl Fn(&'a Space) -> Option<B>) -> Bits {
        let mut left = Bits::ones_of(GRID_CELLS);
        views.iter().filter_map(|view| cells(self.spaces[view].as_ref()?)).for_each(|cells| left &= cells.borrow());
        left
    }

    fn open_regions(&self, cells: &Bits) -> [bool; 4] {
        cells.count_quarters(COLUMNS).map(|cells| cells >= self.least_cells)
    }
}
