//! Which views of a scene a group shows, and in what roles (the three protocols of section 3.1).

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use worldflow_core::Rng;
use worldflow_reason::evidence::{BASE_LABEL, Task, ViewSet, numbered_labels};

use super::balancer::{Balancer, Candidate, Stratum};
use crate::dataset::SceneRecord;
use crate::scene::Scene;

/// The most views that a group shows.
const MAX_VIEWS: usize = 5;
/// A choice needs a base and two candidates.
pub const MIN_ACTIVE_VIEWS: usize = 3;
/// The share of groups that may ask about regions, where the scene allows it.
const REGIONAL_SHARE: f64 = 0.4;
/// The share of active groups whose base is chosen to miss an object.
const AIMED_SHARE: f64 = 0.8;
/// The chance that a view which also misses that object is put among the candidates first, as a hard negative.
const NEGATIVE_CHANCE: f64 = 0.85;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Protocol {
    /// A single view, or several to be taken together.
    Passive,
    /// A base view, and candidates to add to it.
    Active,
}

impl Protocol {
    /// The protocol that `task` needs, or suits best.
    pub fn of(task: Task) -> Self {
        use Task::*;
        match task {
            ResolvingView | ShortestSequence | MinimalSet | BestCountView | FirstGainView => Self::Active,
            _ => Self::Passive,
        }
    }

    /// Each number of views with its share of the groups. Few candidates are easy to guess among.
    fn sizes(self) -> &'static [(usize, f64)] {
        match self {
            Self::Passive => &[(1, 0.2), (2, 0.2), (3, 0.2), (4, 0.2), (MAX_VIEWS, 0.2)],
            Self::Active => &[(MIN_ACTIVE_VIEWS, 0.1), (4, 0.3), (MAX_VIEWS, 0.6)],
        }
    }
}

/// The views of one group.
pub(super) struct ViewSelection {
    /// The scene's views, in the order in which they are shown. That order is shuffled, the base included.
    pub views: Vec<usize>,
    /// The base's place in `views`, or nothing in the passive protocol.
    pub base: ViewSet,
    /// Whether regions may be asked about.
    pub regional: bool,
}

impl ViewSelection {
    /// Gives nothing if the scene has too few views for the protocol.
    pub fn draw(record: &SceneRecord, protocol: Protocol, balancer: &mut Balancer, rng: &mut Rng) -> Option<Self> {
        let scene = &record.scene;
        let mut sizes = protocol.sizes().to_vec();
        sizes.retain(|&(size, _)| size <= scene.views.len());
        sizes.shuffle(rng);
        // Chance stands in for the balancer while that is still empty.
        let first = *sizes.choose_weighted(rng, |(_, share)| *share).ok()?;
        let size = balancer.choose(sizes.into_iter().map(|(size, share)| Candidate {
            item: size,
            strata: vec![Stratum::new(protocol, size, 1.0 / share)],
            penalty: if size == first.0 { -1.0 } else { 0.0 },
        }))?;

        let legible = (0..scene.views.len()).filter(|&view| scene.views[view].shows_front);
        let regional = record.reference.is_some() && legible.clone().count() >= size && rng.random_bool(REGIONAL_SHARE);
        let mut views: Vec<_> = if regional { legible.collect() } else { (0..scene.views.len()).collect() };
        views.shuffle(rng);
        if protocol == Protocol::Active && rng.random_bool(AIMED_SHARE) {
            aim(&mut views, scene, rng);
        }
        views.truncate(size);
        let base = (protocol == Protocol::Active).then(|| views[0]);
        views.shuffle(rng);
        Some(Self { base: (0..size).filter(|&place| Some(views[place]) == base).collect(), views, regional })
    }

    pub fn allows(&self, task: Task) -> bool {
        match task {
            Task::Necessity => self.base.is_empty() && self.views.len() > 1,
            _ => Protocol::of(task) == Protocol::Passive || !self.base.is_empty(),
        }
    }

    /// Every view but the base.
    pub fn candidates(&self) -> ViewSet {
        self.base.iter().fold(ViewSet::all(self.views.len()), ViewSet::without)
    }

    /// One for each view. Letters are dealt at random, and this is called only once the answers are fixed.
    pub fn draw_labels(&self, rng: &mut Rng) -> Vec<String> {
        let Some(base) = self.base.iter().next() else {
            return numbered_labels(self.views.len());
        };
        let mut labels: Vec<_> = ('A'..).take(self.views.len() - 1).map(String::from).collect();
        labels.shuffle(rng);
        labels.insert(base, BASE_LABEL.to_owned());
        labels
    }
}

/// Brings to the front a view that misses some object, then one that confirms it, then mostly others that miss it.
fn aim(views: &mut [usize], scene: &Scene, rng: &mut Rng) {
    let misses = |object| views.iter().filter(|&&view| !scene.confirms(view, object)).count();
    let objects: Vec<_> = (0..scene.objects.len()).filter(|&object| misses(object) < views.len()).collect();
    let Ok(&object) = objects.choose_weighted(rng, |&object| misses(object).pow(2)) else { return };
    let first = |confirms| views.iter().copied().find(|&view| scene.confirms(view, object) == confirms);
    let (base, reveal) = (first(false), first(true));
    let rank = |view: usize, rng: &mut Rng| match Some(view) {
        view if view == base => 0,
        view if view == reveal => 1,
        _ if !scene.confirms(view, object) && rng.random_bool(NEGATIVE_CHANCE) => 2,
        _ => 3,
    };
    let ranks: Vec<_> = (0..scene.views.len()).map(|view| rank(view, rng)).collect();
    views.sort_by_key(|&view| ranks[view]);
}
