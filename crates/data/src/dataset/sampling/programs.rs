//! Proposing programs on the views of one group, and keeping those whose contrast is well defined (section 3.4).

use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom, SliceRandom};
use worldflow_core::Rng;
use worldflow_reason::evidence::{
    Answer, Category, Claim, Family, Lattice, Program, Query, Region, Status, Task, ViewSet,
};

use super::balancer::Candidate;
use super::claims::{self, Subjects};
use super::selection::ViewSelection;
use super::strata;
use super::tally_cache::TallyCache;
use crate::dataset::records::scene_views;
use crate::scene::{HiddenSpace, Scene};

/// The most claims, orders or sets that a question offers.
const OPTIONS: usize = 4;
/// Categories drawn from the whole catalogue for one group to ask about, beside those on its table.
const OTHER_CATEGORIES: usize = 6;
/// The share of `necessity` questions that are kept when no view is necessary, which is the easy case to find.
const ALL_REDUNDANT_SHARE: f64 = 0.03;
/// The penalties on a question that any guess gets right, and on one that is open only out of frame.
const GUESS_PENALTY: f64 = 3.0;
const OUT_OF_FRAME_PENALTY: f64 = 0.6;

/// A program with its gold answer, not yet put into words.
pub(super) struct SolvedProgram {
    pub program: Program,
    pub family: Family,
    pub answer: Answer,
}

pub(super) struct Proposer<'a> {
    scene: &'a Scene,
    selection: &'a ViewSelection,
    gold: Lattice<'a>,
    /// The evidence without slivers of hidden space and the poses of real, unconfirmed objects.
    grid: Lattice<'a>,
    /// The objects that some of the views confirm and others, or the base, do not.
    contested: Vec<usize>,
    others: Vec<Category>,
}

impl<'a> Proposer<'a> {
    pub fn new(cache: &'a TallyCache, selection: &'a ViewSelection, rng: &mut Rng) -> Self {
        let (scene, views) = (&cache.record.scene, &selection.views);
        let baseline = if selection.base.is_empty() { selection.candidates() } else { selection.base };
        let is_contested = |&object: &usize| {
            baseline.iter().any(|place| !scene.confirms(views[place], object))
                && views.iter().any(|&view| scene.confirms(view, object))
        };
        Self {
            scene,
            selection,
            gold: cache.lattice(views, HiddenSpace::RealPoseOnly),
            grid: cache.lattice(views, HiddenSpace::Placement),
            contested: (0..scene.objects.len()).filter(is_contested).collect(),
            others: (0..cache.record.categories()).map(Category).sample(rng, OTHER_CATEGORIES),
        }
    }

    /// One try at a question of `task`.
    pub fn propose(&self, task: Task, rng: &mut Rng) -> Option<Candidate<SolvedProgram>> {
        let frequency = |&family: &Family| match (claims::is_regional(family), self.selection.regional) {
            (true, true) => 3.0 * claims::share(family),
            (true, false) => 0.0,
            (false, _) => claims::share(family),
        };
        let family = *claims::families(task).choose_weighted(rng, frequency).ok()?;
        let program = self.program(task, family, rng)?;
        let answer = program.run(&self.gold);
        // Where the two lattices differ, the answer turns on what nobody could tell from the pictures.
        if !self.has_contrast(&program, &answer, rng) || program.run(&self.grid) != answer {
            return None;
        }
        Some(Candidate {
            strata: strata::of(&program, family, &answer, &self.gold),
            penalty: GUESS_PENALTY * strata::guess_rate(&program, &answer)
                + OUT_OF_FRAME_PENALTY * self.out_of_frame_share(&program),
            item: SolvedProgram { program, family, answer },
        })
    }

    fn program(&self, task: Task, family: Family, rng: &mut Rng) -> Option<Program> {
        let (base, candidates) = (self.selection.base, self.selection.candidates());
        let gains = matches!(task, Task::BestCountView | Task::FirstGainView);
        let subjects = self.subjects(if gains { 1.0 } else { 0.3 }, rng)?;
        let quantity = subjects.subject(family);
        Some(match task {
            Task::ClaimStatus => Program::ClaimStatus(claims::any(family, subjects, rng)),
            Task::ClaimSelection => {
                let is_long = family == Family::Composition || claims::is_regional(family);
                let mut claims = Vec::new();
                for _ in usize::from(is_long)..OPTIONS {
                    let claim = claims::simple(family, self.subjects(0.3, rng)?, rng);
                    claims.extend((!claims.contains(&claim)).then_some(claim));
                }
                (claims.len() > 2).then_some(Program::ClaimSelection { claims, status: *Status::ALL.choose(rng)? })?
            }
            Task::StrongestClaim => Program::StrongestClaim(claims::rivals(family, subjects, rng)),
            Task::ResolvingView => {
                Program::ResolvingView { claim: self.pivotal_claim(family, subjects, rng)?, base, candidates }
            }
            Task::Necessity => {
                Program::Necessity { claim: self.pivotal_claim(family, subjects, rng)?, base, candidates }
            }
            Task::ShortestSequence => {
                let claim = self.pivotal_claim(family, subjects, rng)?;
                let mut orders = Vec::new();
                for order in (0..3 * OPTIONS).map(|_| shuffled(candidates, rng)) {
                    orders.extend((orders.len() < OPTIONS && !orders.contains(&order)).then_some(order));
                }
                Program::ShortestSequence { claim, base, orders }
            }
            Task::MinimalSet => {
                let claim = self.pivotal_claim(family, subjects, rng)?;
                let sets = candidates.proper_subsets().chain([candidates]).filter(|set| (1..=3).contains(&set.len()));
                let mut sets = sets.sample(rng, OPTIONS);
                sets.shuffle(rng);
                Program::MinimalSet { claim, base, sets }
            }
            Task::BestCountView => {
                // To leave a candidate out can break a tie.
                let mut offered = shuffled(candidates, rng);
                offered.truncate(rng.random_range(2..=candidates.len() + 1));
                Program::BestCountView { quantity, base, candidates: offered.into_iter().collect() }
            }
            Task::FirstGainView => Program::FirstGainView { quantity, base, order: shuffled(candidates, rng) },
            Task::MaximalAnswer => Program::MaximalAnswer(match family {
                Family::Inventory => {
                    let mut categories = subjects.categories[..rng.random_range(2..=3)].to_vec();
                    categories.shuffle(rng);
                    Query::Inventory(categories)
                }
                Family::RegionalDistribution => Query::Regions(quantity.category),
                _ => Query::Count(quantity),
            }),
            _ => return None,
        })
    }

    /// A claim that the base leaves open and all the views decide, in both lattices.
    fn pivotal_claim(&self, family: Family, subjects: Subjects, rng: &mut Rng) -> Option<Claim> {
        let claim = claims::any(family, subjects, rng);
        let is_open = self.selection.base.is_empty() || !self.grid.status(self.selection.base, &claim).is_decided();
        (is_open && self.gold.status(self.gold.top(), &claim).is_decided()).then_some(claim)
    }

    /// Whether some options are right and some are wrong, so that no fixed rule gives the answer.
    fn has_contrast(&self, program: &Program, answer: &Answer, rng: &mut Rng) -> bool {
        let right = answer.members().len();
        match program {
            Program::ClaimStatus(_) | Program::MaximalAnswer(_) => true,
            Program::StrongestClaim(claims) => {
                let is_supported = |claim: &&Claim| self.gold.status(self.gold.top(), claim) == Status::True;
                right == 1 && (2..claims.len()).contains(&claims.iter().filter(is_supported).count())
            }
            Program::Necessity { .. } => right > 0 || rng.random_bool(ALL_REDUNDANT_SHARE),
            Program::BestCountView { .. } | Program::FirstGainView { .. } => right == 1,
            Program::ResolvingView { candidates, .. } => (1..candidates.len()).contains(&right),
            _ => (1..program.options()).contains(&right),
        }
    }

    /// How much of the space that keeps the question's first category open is merely out of the pictures.
    fn out_of_frame_share(&self, program: &Program) -> f64 {
        let (base, _) = program.views();
        let views = if base.is_empty() { self.gold.top() } else { base };
        let open = program.quantities().into_iter().find(|&quantity| !self.gold.count(views, quantity).is_exact());
        let views = scene_views(&self.selection.views, views);
        open.map_or(0.0, |quantity| self.scene.out_of_frame_share(views, quantity.category).into())
    }

    /// Most categories are absent from any one scene, so most draws are made among the objects that it has. With the
    /// chance `contested`, the subject is an object that the views disagree on.
    fn subjects(&self, contested: f64, rng: &mut Rng) -> Option<Subjects> {
        let objects = &self.scene.objects;
        let on_table = |rng: &mut Rng| objects.choose(rng).filter(|_| rng.random_bool(0.6));
        let subject = self.contested.choose(rng).filter(|_| rng.random_bool(contested)).map(|&one| &objects[one]);
        let subject = subject.or_else(|| on_table(rng));

        let mut categories = Vec::from_iter(subject.map(|object| object.category));
        while categories.len() < self.others.len().min(3) {
            let present = on_table(rng).filter(|_| !categories.is_empty()).map(|object| object.category);
            let category = present.or_else(|| self.others.choose(rng).copied())?;
            categories.extend((!categories.contains(&category)).then_some(category));
        }
        let mut regions = Region::ALL;
        regions.shuffle(rng);
        if let Some(object) = subject.filter(|_| rng.random_bool(contested.max(0.7))) {
            regions.sort_by_key(|&region| region != object.region);
        }
        Some(Subjects { categories: categories.try_into().ok()?, regions: [regions[0], regions[1]] })
    }
}

fn shuffled(views: ViewSet, rng: &mut Rng) -> Vec<usize> {
    let mut order = Vec::from(views);
    order.shuffle(rng);
    order
}
