//! A sampler for each task. Each draws the kind of answer first and the question second, so that guessing does badly.

use std::collections::BTreeMap;

use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom, SliceRandom};

use super::claims::{Cast, Form};
use crate::evidence::{Answer, Category, Lattice, Program, Query, Status, Task, ViewSet};
use crate::random::Rng;

/// Forms that are tried for one claim.
const FORMS: usize = 5;
/// Casts that are tried in one form.
const CASTS: usize = 10;
/// The share of maximal answers that are inventories.
const INVENTORY_SHARE: f64 = 0.2;
/// The share of count draws that are kept to confirmed categories. Absent ones abound, and would make 0 a good guess.
const CONFIRMED_SHARE: f64 = 0.6;

/// Draws programs on the views of one group. In the active protocol, view 0 is the base.
pub(super) struct Sampler<'a> {
    pub lattice: &'a Lattice<'a>,
    pub views: usize,
    pub categories: usize,
    /// The category of each object in the scene.
    pub present: Vec<Category>,
}

impl Sampler<'_> {
    /// A program of `task`, or `None` if this draw found no well-defined one.
    pub fn draw(&self, task: Task, rng: &mut Rng) -> Option<Program> {
        match task {
            Task::ClaimStatus => self.claim_status(rng),
            Task::ResolvingView => self.resolving_view(rng),
            Task::MaximalAnswer if rng.random_bool(INVENTORY_SHARE) => self.inventory(rng),
            Task::MaximalAnswer => self.count(rng),
            _ => None,
        }
    }

    /// Prefers a form that takes other statuses with other categories, since its words then give nothing away.
    fn claim_status(&self, rng: &mut Rng) -> Option<Program> {
        // Views that close every count allow no undetermined claim, so the other views must give more of them.
        let wanted = Status::ALL.choose_weighted(rng, |status| if status.is_decided() { 2 } else { 3 }).ok()?;
        let evidence = self.lattice.top();
        let forms = (0..FORMS).map(|_| {
            let form = Form::draw(rng);
            let claims = (0..CASTS).filter_map(|_| Some(form.about(self.cast(rng)?)));
            strata(claims, |claim| Some(claim.status(&evidence)))
        });
        let statuses = forms.filter(|statuses| statuses.contains_key(wanted)).max_by_key(BTreeMap::len)?;
        statuses[wanted].choose(rng).cloned().map(Program::ClaimStatus)
    }

    /// Each set of candidates that resolves some claim is as likely as any other.
    fn resolving_view(&self, rng: &mut Rng) -> Option<Program> {
        let (base, candidates) = (ViewSet::single(0), (1..self.views).collect());
        let claims = (0..FORMS * CASTS).filter_map(|_| Some(Form::draw(rng).about(self.cast(rng)?)));
        let programs = claims.map(|claim| Program::ResolvingView { claim, base, candidates });
        let answers = strata(programs, |program| match program.run(self.lattice) {
            Answer::Views(views) if !views.is_empty() => Some(views),
            _ => None,
        });
        answers.values().choose(rng)?.choose(rng).cloned()
    }

    /// Open and closed counts are drawn equally often, and then each confirmed count that occurs.
    fn count(&self, rng: &mut Rng) -> Option<Program> {
        let exact = rng.random_bool(0.5);
        let least = usize::from(rng.random_bool(CONFIRMED_SHARE));
        let evidence = self.lattice.top();
        let counts = strata((0..self.categories).map(Category), |&category| {
            let count = evidence.count(category);
            (count.is_exact() == exact && count.lower >= least).then_some(count.lower)
        });
        let &category = counts.values().choose(rng)?.choose(rng)?;
        Some(Program::MaximalAnswer(Query::Count(category.into())))
    }

    /// Each category that is offered is as likely to be confirmed as possible or excluded, where all three occur.
    fn inventory(&self, rng: &mut Rng) -> Option<Program> {
        let evidence = self.lattice.top();
        let mut parts = strata((0..self.categories).map(Category), |&category| {
            let count = evidence.count(category);
            Some((count.lower > 0, count.upper == Some(0)))
        });
        let mut offered = Vec::new();
        for _ in 0..rng.random_range(2..=4) {
            let part = parts.values_mut().filter(|part| !part.is_empty()).choose(rng)?;
            offered.push(part.swap_remove(rng.random_range(0..part.len())));
        }
        offered.shuffle(rng);
        Some(Program::MaximalAnswer(Query::Inventory(offered)))
    }

    /// Most categories are absent from any one scene, so half the draws are made among the objects that it has.
    fn cast(&self, rng: &mut Rng) -> Option<Cast> {
        let mut cast = Vec::new();
        while cast.len() < self.categories.min(3) {
            let present = self.present.choose(rng).copied().filter(|_| rng.random_bool(0.5));
            let category = present.unwrap_or_else(|| Category(rng.random_range(0..self.categories)));
            if !cast.contains(&category) {
                cast.push(category);
            }
        }
        cast.try_into().ok()
    }
}

/// Sorts `items` by their stratum, and drops those that have none.
fn strata<T, K: Ord>(items: impl Iterator<Item = T>, stratum: impl Fn(&T) -> Option<K>) -> BTreeMap<K, Vec<T>> {
    let mut strata = BTreeMap::<K, Vec<T>>::new();
    for item in items {
        if let Some(key) = stratum(&item) {
            strata.entry(key).or_default().push(item);
        }
    }
    strata
}
