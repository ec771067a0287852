//! The evidence of a set of views, from the findings of each.

use super::findings::Space;
use super::plane::{self, SITES};
use super::{Findings, Reading, Sighting, Thresholds, clique};
use crate::bits::Bits;
use crate::evidence::{Category, Census, CountInterval, Lattice, Quantity, Region, ViewSet};

/// The findings of up to 16 views of one table.
#[derive(Clone, Debug)]
pub(crate) struct Merged {
    pub views: Vec<Findings>,
    least_sites: usize,
}

/// A sighting, after the number of its view.
pub(crate) type Seen<'a> = (usize, &'a Sighting);

/// One confirmed object, with at most one sighting from each view.
pub(crate) struct Object<'a>(pub Vec<Seen<'a>>);

impl Merged {
    pub fn new<'a>(readings: impl IntoIterator<Item = &'a Reading>, thresholds: &Thresholds) -> Self {
        let views = readings.into_iter().map(|reading| Findings::new(reading, thresholds)).collect();
        Self { views, least_sites: (thresholds.least_sites as usize).max(1) }
    }

    pub fn lattice(&self) -> Lattice<'_> {
        Lattice::new(self.views.len(), |views, category| self.census(views, category))
    }

    pub fn census(&self, views: ViewSet, category: Category) -> Census {
        let (seen, open) = (self.seen(views, category), self.open_regions(&self.open_sites(views, category)));
        let within = |region| seen.iter().copied().filter(|(_, one)| one.region == Some(region)).collect::<Vec<_>>();
        let count = |region: Region| CountInterval::new(distinct(&within(region)).len(), open[region as usize]);
        Census { regions: Region::ALL.map(count), confirmed: distinct(&seen).len() }
    }

    /// The interval on the whole table.
    pub fn count(&self, views: ViewSet, category: Category) -> CountInterval {
        let is_open = self.open_regions(&self.open_sites(views, category)).contains(&true);
        CountInterval::new(distinct(&self.seen(views, category)).len(), is_open)
    }

    /// Whether a count would be open even if the model were sure of all that it sees.
    pub fn is_hidden(&self, views: ViewSet, quantity: Quantity) -> bool {
        let hidden = self.open_regions(&self.hidden_sites(views, quantity.category));
        Region::ALL.into_iter().any(|region| hidden[region as usize] && quantity.covers(quantity.category, region))
    }

    /// The sites that no view rules out.
    pub fn open_sites(&self, views: ViewSet, category: Category) -> Bits {
        self.intersection(views, |space| &space.open[category.0])
    }

    /// Those of the open sites that the model takes to be out of every view's sight.
    pub fn hidden_sites(&self, views: ViewSet, category: Category) -> Bits {
        if views.iter().any(|view| self.views[view].is_unsure) {
            return Bits::zeros(SITES);
        }
        self.intersection(views, |space| &space.hidden[category.0])
    }

    /// The sites on which most of the placed views see something stand that hides others.
    pub fn occluders(&self) -> Bits {
        let spaces: Vec<&Space> = self.views.iter().filter_map(|view| view.space.as_ref()).collect();
        (0..SITES)
            .map(|site| 2 * spaces.iter().filter(|space| space.occluders.get(site)).count() > spaces.len())
            .collect()
    }

    /// The objects that all the views confirm, and the sightings that may be any of them.
    pub fn objects(&self, category: Category) -> (Vec<Object<'_>>, Vec<Seen<'_>>) {
        let mut rest = self.seen(ViewSet::all(self.views.len()), category);
        let mut objects: Vec<Object> = distinct(&rest).into_iter().map(|first| Object(vec![first])).collect();
        let is_first = |(_, one): &Seen| objects.iter().any(|object| std::ptr::eq(object.0[0].1, *one));
        rest.retain(|seen| !is_first(seen));
        // The closest pair is joined first.
        loop {
            let pairs = (0..rest.len()).flat_map(|seen| (0..objects.len()).map(move |object| (seen, object)));
            let gaps = pairs.filter_map(|(seen, object)| Some((objects[object].gap(rest[seen])?, seen, object)));
            let Some((_, seen, object)) = gaps.min_by(|one, other| one.0.total_cmp(&other.0)) else { break };
            objects[object].0.push(rest.remove(seen));
        }
        objects.iter_mut().for_each(|object| object.0.sort_by_key(|(view, _)| *view));
        (objects, rest)
    }

    /// One of `parts` that closes the count below what `whole` confirms, if there is one.
    pub fn contradiction(&self, parts: &[ViewSet], whole: ViewSet, category: Category) -> Option<ViewSet> {
        let confirmed = distinct(&self.seen(whole, category)).len();
        let is_exceeded = |&views: &ViewSet| self.count(views, category).upper.is_some_and(|upper| upper < confirmed);
        parts.iter().copied().filter(|_| confirmed > 0).find(is_exceeded)
    }

    fn seen(&self, views: ViewSet, category: Category) -> Vec<Seen<'_>> {
        let all = views.iter().flat_map(|view| self.views[view].sightings.iter().map(move |one| (view, one)));
        all.filter(|(_, one)| one.category == category).collect()
    }

    /// A view that is not placed rules nothing out.
    fn intersection<'a>(&'a self, views: ViewSet, sites: impl Fn(&'a Space) -> &'a Bits) -> Bits {
        let mut left = Bits::ones_of(SITES);
        views.iter().filter_map(|view| self.views[view].space.as_ref()).for_each(|space| left &= sites(space));
        left
    }

    fn open_regions(&self, sites: &Bits) -> [bool; 4] {
        plane::by_region(sites).map(|sites| sites >= self.least_sites)
    }
}

impl Object<'_> {
    /// How far `seen` is from the nearest of its sightings that it may be the same as, if it has none in that view.
    fn gap(&self, seen: Seen) -> Option<f32> {
        let alike = self.0.iter().filter(|&&own| !are_distinct(own, seen));
        let gaps = alike.filter_map(|(_, own)| Some(own.spot?.position.distance(seen.1.spot?.position)));
        gaps.min_by(f32::total_cmp).filter(|_| self.0.iter().all(|own| own.0 != seen.0))
    }
}

/// The most sightings of which no two can be one object.
fn distinct<'a>(seen: &[Seen<'a>]) -> Vec<Seen<'a>> {
    // Nothing outside its own view is known to differ from a sighting that is not placed.
    let (placed, loose): (Vec<Seen>, Vec<Seen>) = seen.iter().partition(|(_, one)| one.spot.is_some());
    let members = clique::largest(placed.len(), |one, other| are_distinct(placed[one], placed[other]));
    match loose.chunk_by(|one, other| one.0 == other.0).rev().max_by_key(|view| view.len()) {
        Some(view) if view.len() > members.len() => view.to_vec(),
        _ => members.into_iter().map(|member| placed[member]).collect(),
    }
}

/// Sightings in different regions are distinct, so that the regions' counts never add up to more than the total.
fn are_distinct((view, one): Seen, (other_view, other): Seen) -> bool {
    let gap = one.spot.zip(other.spot).map(|(one, other)| one.position.distance(other.position));
    view == other_view
        || gap.is_some_and(|gap| gap > one.reach + other.reach)
        || one.region.zip(other.region).is_some_and(|(one, other)| one != other)
}
