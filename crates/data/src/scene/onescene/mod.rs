//! Scenes for the tasks of OneScene-Bench (arXiv 2610.38926). Each supplies a hundredth of the benchmark.
//!
//! A table holds two sets of like objects and four single ones. Six views show every member of both sets, and two
//! pairs of views each show a set in complementary parts. Three more pictures are taken after an edit.

mod edits;
mod preview;

pub use edits::Change;
use edits::Edited;
pub use preview::Overlap;
use preview::{Preview, Shows, are_split_across, overlap, wall_share};
use rand::seq::{IndexedRandom, SliceRandom, index};
use worldflow_core::{Rng, Seed};
use worldflow_reason::evidence::Category;

use super::layout::TableLayout;
use super::measure::Renderer;
use super::room_setup::RoomSetup;
use super::{Catalogue, Frame, RenderedScene, SceneConfig, Structure, Style, rig};

/// The views that show every member of both sets, which come first, and all the views.
pub const WHOLE_VIEWS: usize = 6;
pub const ONESCENE_VIEWS: usize = WHOLE_VIEWS + 4;

/// The questions of each kind that a scene supplies.
const COUNTS: [(Overlap, usize); 3] = [(Overlap::Complete, 2), (Overlap::Subset, 3), (Overlap::Complementary, 2)];
const PROXIMITIES: usize = 3;
const EDITS: usize = 3;

const SINGLES: usize = 4;
/// The farther of two objects is at least this many times as far, between their middles and between their edges.
const CLEAR_RATIO: f32 = 1.3;

/// The least share of a panned view that the wall fills, with nothing on the table. It is what tells the table's back.
const LEAST_WALL: f32 = 0.15;

const WHOLE_TRIES: usize = 120;
const PARTIAL_TRIES: usize = 64;
const QUARTET_TRIES: usize = 30;
const EDIT_TRIES: usize = 24;

pub struct OneScene {
    pub rendered: RenderedScene,
    /// The categories of the two sets.
    pub sets: [Category; 2],
    /// A set to count in two views, and how its instances in them overlap.
    pub counts: Vec<(Overlap, Category, [usize; 2])>,
    /// An anchor, the nearer object and the farther, with two views of which neither shows all three.
    pub proximities: Vec<([Category; 3], [usize; 2])>,
    pub edits: Vec<Edit>,
}

/// A view taken again after a change that it shows plainly.
pub struct Edit {
    pub change: Change,
    pub view: usize,
    pub frame: Frame,
    /// An unchanged view. It either has the changed places in plain sight, or would be the same in every pixel.
    pub witness: usize,
    pub contradicts: bool,
}

struct OneSceneSearch<'a> {
    renderer: Renderer<'a>,
    layout: TableLayout<'a>,
    sets: [Category; 2],
}

impl OneScene {
    /// Gives nothing if this seed's layout is unsuitable, and another should then be tried. `turn` numbers the
    /// scene. It decides the sizes of the sets and the kinds of edit, so that a search favours none of them.
    pub fn generate(
        catalogue: &Catalogue,
        config: &SceneConfig,
        structure: &Structure,
        turn: usize,
        seed: Seed,
    ) -> Option<Self> {
        let rng = &mut seed.rng();
        let drawn = index::sample(rng, catalogue.categories.len(), 2 + SINGLES);
        let sizes = [[3, 3], [4, 2], [5, 3], [6, 2], [4, 4]][turn % 5].into_iter().chain([1; SINGLES]);
        let categories: Vec<_> = drawn.iter().zip(sizes).flat_map(|(at, size)| vec![Category(at); size]).collect();
        let layout = TableLayout::of(catalogue, structure.table, &categories, rng)?;
        let setup = RoomSetup::draw(structure, Style::Benchmark, seed.child("stage"));
        let renderer = Renderer { catalogue, config, setup: &setup };
        OneSceneSearch { renderer, layout, sets: [0, 1].map(|set| Category(drawn.index(set))) }.run(turn, rng)
    }
}

impl<'a> OneSceneSearch<'a> {
    fn run(&self, turn: usize, rng: &mut Rng) -> Option<OneScene> {
        let Self { renderer, layout, sets } = self;
        let whole = self.whole_views(rng)?;
        let partial = rig::panned(renderer.config, layout.table, PARTIAL_TRIES, rng);
        let partial = partial.into_iter().filter(|camera| wall_share(camera, layout.table) >= LEAST_WALL);
        let partial: Vec<Preview> = partial.map(|camera| renderer.preview(layout, camera)).collect();
        let (previews, counts, proximities) = (0..QUARTET_TRIES).find_map(|_| {
            let previews = [whole.clone(), self.complementary_pairs(&partial, rng)?].concat();
            let (counts, proximities) = (self.counts(&previews, rng)?, self.proximities(&previews, rng)?);
            Some((previews, counts, proximities))
        })?;
        // Each kind of change is made twice: first as a contradiction, then as none.
        let edit = |number: usize| self.edit(&previews, Change::ALL[number / 2 % 4], number.is_multiple_of(2), rng);
        let edits = (EDITS * turn..EDITS * (turn + 1)).map(edit).collect::<Option<_>>()?;

        let rendered =
            renderer.render_and_measure(layout, &previews.iter().map(|preview| preview.camera).collect::<Vec<_>>());
        let is_sound =
            previews.iter().zip(&rendered.scene.views).all(|(preview, view)| preview.agrees_with(&view.visibilities));
        is_sound.then_some(OneScene { rendered, sets: *sets, counts, proximities, edits })
    }

    fn whole_views(&self, rng: &mut Rng) -> Option<Vec<Preview>> {
        let Self { renderer, layout, sets } = self;
        let members = || (0..layout.objects.len()).filter(|&object| sets.contains(&layout.objects[object].0));
        let cameras = rig::frontal(WHOLE_TRIES, rng).into_iter().map(|one| one.camera(renderer.config, layout.table));
        let plain = cameras.filter(|camera| members().all(|one| renderer.shows(layout, one, camera) == Shows::Plainly));
        let previews: Vec<Preview> = plain.take(WHOLE_VIEWS).map(|camera| renderer.preview(layout, camera)).collect();
        (previews.len() == WHOLE_VIEWS).then_some(previews)
    }

    fn complementary_pairs(&self, previews: &[Preview], rng: &mut Rng) -> Option<Vec<Preview>> {
        let is_complementary = |pair: &[usize; 2]| {
            let overlap = |&set| overlap(&self.layout, set, pair.map(|view| &previews[view]));
            self.sets.iter().any(|set| overlap(set) == Some(Overlap::Complementary))
        };
        let mut found = pairs(previews.len(), rng).into_iter().filter(is_complementary);
        let first = found.next()?;
        let second = found.find(|pair| pair.iter().all(|view| !first.contains(view)))?;
        Some(first.iter().chain(&second).map(|&view| previews[view].clone()).collect())
    }

    fn counts(&self, previews: &[Preview], rng: &mut Rng) -> Option<Vec<(Overlap, Category, [usize; 2])>> {
        // Counting over two to six views begins with the first two.
        let offered = pairs(previews.len(), rng).into_iter().filter(|pair| pair[0].max(pair[1]) > 1);
        let found: Vec<_> = (offered.flat_map(|pair| self.sets.map(|set| (set, pair))))
            .filter_map(|(set, pair)| Some((overlap(&self.layout, set, pair.map(|view| &previews[view]))?, set, pair)))
            .collect();
        let mut counts = Vec::new();
        for (kind, wanted) in COUNTS {
            let own: Vec<_> = found.iter().filter(|one| one.0 == kind).collect();
            counts.extend((own.len() >= wanted).then(|| own.sample(rng, wanted))?.map(|&&one| one));
        }
        Some(counts)
    }

    fn proximities(&self, previews: &[Preview], rng: &mut Rng) -> Option<Vec<([Category; 3], [usize; 2])>> {
        let objects = self.layout.object_records();
        let singles = || (0..objects.len()).filter(|&object| !self.sets.contains(&objects[object].category));
        let distances = |one: usize, other: usize| {
            let between = objects[one].pose.position.distance(objects[other].pose.position);
            [
                between,
                between - [one, other].map(|at| objects[at].size[0].max(objects[at].size[1]) / 2.0).iter().sum::<f32>(),
            ]
        };
        let is_clear = |&[anchor, near, far]: &[usize; 3]| {
            let mut both = distances(anchor, near).into_iter().zip(distances(anchor, far));
            anchor != near && both.all(|(near, far)| CLEAR_RATIO * near.max(0.0) < far)
        };
        let triples =
            singles().flat_map(|one| singles().flat_map(move |two| singles().map(move |three| [one, two, three])));
        let shown = |triple: [usize; 3]| {
            let splits = |pair: &[usize; 2]| are_split_across(triple, pair.map(|view| &previews[view]));
            let pair = pairs(previews.len(), rng).into_iter().find(splits);
            Some((triple.map(|object| objects[object].category), pair?))
        };
        let found: Vec<_> = triples.filter(is_clear).filter_map(shown).collect();
        (found.len() >= PROXIMITIES).then(|| found.sample(rng, PROXIMITIES).copied().collect())
    }

    /// Picks two views that would allow an edit of either kind, so that the cameras do not give the answer away.
    fn edit(&self, previews: &[Preview], change: Change, contradicts: bool, rng: &mut Rng) -> Option<Edit> {
        let Self { renderer, layout, .. } = self;
        let edits: Vec<Edited> =
            (0..EDIT_TRIES).filter_map(|_| change.apply(renderer.catalogue, layout, rng)).collect();
        let shows = |edited: &Edited| previews.iter().map(|preview| self.shows_edit(edited, preview)).collect();
        let shows: Vec<Vec<Shows>> = edits.iter().map(shows).collect();
        pairs(previews.len(), rng).into_iter().flat_map(|[one, other]| [[one, other], [other, one]]).find_map(
            |[view, witness]| {
                let fitting = |wanted| {
                    (0..edits.len()).find(|&at| [shows[at][view], shows[at][witness]] == [Shows::Plainly, wanted])
                };
                let (open, unseen) = fitting(Shows::Plainly).zip(fitting(Shows::Not))?;
                // A shadow may reach further than its object.
                let picture = |layout| renderer.frame(layout, &previews[witness].camera).colour;
                if picture(&edits[unseen].layout) != picture(layout) {
                    return None;
                }
                let frame =
                    renderer.frame(&edits[if contradicts { open } else { unseen }].layout, &previews[view].camera);
                Some(Edit { change, view, frame, witness, contradicts })
            },
        )
    }

    /// How the object that went showed before, and how the one that came shows after.
    fn shows_edit(&self, Edited { layout, old, new }: &Edited, preview: &Preview) -> Shows {
        let (old, new) =
            (old.map(|old| preview.objects[old]), new.map(|new| self.renderer.shows(layout, new, &preview.camera)));
        old.into_iter().chain(new).reduce(|old, new| if old == new { old } else { Shows::Partly }).unwrap_or(Shows::Not)
    }
}

/// Every pair of `0..count` once, in a random order and each a random way round.
fn pairs(count: usize, rng: &mut Rng) -> Vec<[usize; 2]> {
    let mut pairs: Vec<_> = (0..count).flat_map(|one| (0..one).map(move |other| [one, other])).collect();
    pairs.shuffle(rng);
    pairs.iter_mut().for_each(|pair| pair.shuffle(rng));
    pairs
}
