//! A table that depth has measured, or whose area was given: its objects, and each category's open space.

use std::collections::BTreeSet;

use glam::{Affine3A, Vec2};
use rayon::prelude::*;
use worldflow_core::Bits;
use worldflow_reason::evidence::{Category, CountInterval, Region, ViewSet};

use super::free_space::{Cause, OpenSpace, Survey};
use super::grid::Grid;
use super::layer::Layer;
use super::next_view::{NextPose, next_pose};
use super::objects::{Things, regions_near};
use super::plain::TablePicture;
use super::relief::Relief;
use super::shapes::{Rectangle, encloses, span};
use super::support::Support;
use super::{Frame, FrameSet, SizeRange, Tabletop, registration};
use crate::{Projection, Thresholds};

/// How far the grid reaches beyond what is seen of the surface, in metres.
const MARGIN: f32 = 0.35;
/// The metres around a point of the support within which a view is fitted to the surface.
const NEAR: f32 = 0.05;
/// What is higher than this is drawn as a thing.
const TALL: f32 = 0.03;

pub struct Measured {
    pub table: Tabletop,
    /// Each keyframe's place in the caller's list, and its pose in the table's frame.
    pub cameras: Vec<(ViewSet, Affine3A)>,
    pub(super) things: Things,
    survey: Survey,
    /// For each trained category.
    open: Vec<OpenSpace>,
    /// The latest view's, which is taken to be the next view's too.
    lens: Projection,
}

impl Measured {
    /// `sizes` has the `trained` categories first. `None` if the views show none of the surface.
    pub(super) fn new(
        support: &Support,
        frames: &[Frame],
        sizes: &[SizeRange],
        trained: usize,
        thresholds: &Thresholds,
    ) -> Option<Self> {
        let (low, high) = span(support.points.iter().copied());
        let grid = Grid::new(low - MARGIN, high + MARGIN);
        let near = match support.area {
            Some(area) => grid.testing(|cell| encloses(&area, grid.position(cell))),
            None => grid.flood(
                support.points.iter().filter_map(|&point| grid.cell_at(point)),
                (NEAR / grid.cell) as usize,
                |_| true,
            ),
        };
        let mut layers: Vec<Layer> =
            frames.par_iter().map(|frame| Layer::new(frame.view, &support.to_world, &grid, &near)).collect();
        registration::align(&mut layers, &grid);
        let first =
            frames.iter().enumerate().min_by_key(|(_, frame)| frame.given.iter().next().unwrap_or(usize::MAX))?.0;
        let lens = frames.iter().max_by_key(|frame| frame.given)?.view.projection;
        let table = Tabletop::new(support, grid, frames, &layers, first)?;
        let read = |(frame, layer): (&Frame, &mut Layer)| {
            let picture = TablePicture::new(frame.picture?, layer, &table);
            picture.fill_rim(layer, &table);
            Some(picture.plain_cells(&table))
        };
        let plain: Vec<Bits> = frames.par_iter().zip(&mut layers).filter_map(read).collect();
        let plain = grid.testing(|cell| plain.iter().any(|cells| cells.get(cell)));
        let (things, relief) =
            rayon::join(|| Things::new(&table, frames, &layers, sizes, thresholds), || Relief::new(&table, &layers));
        let (survey, is_exact) = (
            Survey::new(&table, &layers, relief, plain, &things),
            frames.iter().all(|frame| frame.prediction.is_render),
        );
        let open = |category| survey.open_space(&table, &things, Category(category), &sizes[category], is_exact);
        let open = (0..trained).into_par_iter().map(open).collect();
        let cameras = frames.iter().zip(&layers).map(|(frame, layer)| (frame.given, layer.to_table)).collect();
        Some(Self { table, cameras, things, survey, open, lens })
    }

    /// The frames of some keyframes, or every frame for `None`.
    fn frames(&self, views: Option<ViewSet>) -> FrameSet {
        let is_in = |given: ViewSet| views.is_none_or(|views| !given.intersection(views).is_empty());
        (0..).zip(&self.cameras).fold(0, |set, (frame, camera)| set | FrameSet::from(is_in(camera.0)) << frame)
    }

    /// How many of the category's objects the views show.
    pub(super) fn confirmed(&self, views: Option<ViewSet>, category: Category) -> usize {
        let (frames, confirmed) = (self.frames(views), self.things.confirmed.iter());
        confirmed.filter(|one| one.object.category == category && one.shown_by & frames != 0).count()
    }

    /// A region stays open while it has open space, or may hold an object that these views do not show in it.
    pub(super) fn regions(&self, views: Option<ViewSet>, category: Category) -> [CountInterval; 4] {
        let (frames, mut counts, mut open) = (self.frames(views), [0; 4], self.hidden_regions(views, category));
        let mut doubts = Vec::new();
        for one in self.things.confirmed.iter().filter(|one| one.object.category == category) {
            match one.object.region {
                Some(region) if one.shown_by & frames != 0 => counts[region as usize] += 1,
                _ => doubts.push(one.thing.footprint.centre),
            }
        }
        for (_, cells) in self.open.get(category.0).into_iter().flat_map(|space| &space.unclear) {
            doubts.extend(cells.iter().step_by(cells.len() / 16 + 1).map(|&cell| self.table.grid.position(cell)));
        }
        doubts
            .into_iter()
            .flat_map(|point| regions_near(&self.table, point))
            .for_each(|region| open[region as usize] = true);
        Region::ALL.map(|region| CountInterval::new(counts[region as usize], open[region as usize]))
    }

    /// Whether the views show every object of the category that is confirmed, and leave no room for another.
    pub(super) fn is_closed(&self, views: Option<ViewSet>, category: Category) -> bool {
        let (frames, confirmed) = (self.frames(views), self.things.confirmed.iter());
        confirmed.filter(|one| one.object.category == category).all(|one| one.shown_by & frames != 0)
            && self.open.get(category.0).is_some_and(|space| space.unclear.is_empty())
            && self.hidden_regions(views, category) == [false; 4]
    }

    /// The regions in which one could stand unseen. A table that has an unseen edge has at least one.
    pub fn hidden_regions(&self, views: Option<ViewSet>, category: Category) -> [bool; 4] {
        let placements =
            self.open.get(category.0).map_or([1; 4], |space| space.placements.hidden_by_region(self.frames(views)));
        placements.map(|count| count > 0 || !self.table.is_bounded && placements == [0; 4])
    }

    /// The cells at which one could be: the middles of hidden placements, and then things that may be one.
    fn open_cells(&self, views: Option<ViewSet>, categories: &[Category]) -> [BTreeSet<usize>; 2] {
        let spaces = || categories.iter().filter_map(|category| self.open.get(category.0));
        let unclear = spaces().flat_map(|space| &space.unclear).flat_map(|(_, cells)| cells.iter().copied());
        [spaces().flat_map(|space| space.placements.hidden(self.frames(views))).collect(), unclear.collect()]
    }

    /// Why all the views together leave the count open, and the share of the table where another could be.
    pub fn causes(&self, category: Category) -> (Vec<Cause>, f32) {
        let [hidden, unclear] = self.open_cells(None, &[category]);
        let things = self.open.get(category.0).into_iter().flat_map(|space| &space.unclear).map(|one| one.0);
        let edge = (!self.table.is_bounded).then_some(Cause::UnseenEdge);
        let causes: BTreeSet<Cause> =
            hidden.iter().map(|&cell| self.survey.cause(cell)).chain(things).chain(edge).collect();
        let is_known = |cell: &&usize| self.table.known.get(**cell);
        let cells = 4 * hidden.iter().filter(is_known).count() + unclear.iter().filter(is_known).count();
        (causes.into_iter().collect(), (cells as f32 / self.table.known.count_ones().max(1) as f32).min(1.0))
    }

    /// Looks for hidden objects first. With none, a closer look may name an unclear thing.
    pub fn next_pose(&self, categories: &[Category]) -> Option<NextPose> {
        let cells = self.open_cells(None, categories).into_iter().find(|cells| !cells.is_empty())?;
        next_pose(&self.table, self.survey.heights(), &Vec::from_iter(cells), &self.lens)
    }

    /// For drawing: the middles of the squares that are hidden, unclear or under something tall, each after their side.
    pub fn squares(&self, views: Option<ViewSet>, categories: &[Category]) -> [(f32, Vec<Vec2>); 3] {
        let (grid, [hidden, unclear]) = (&self.table.grid, self.open_cells(views, categories));
        let tall = self.table.known.ones().filter(|&cell| self.survey.heights()[cell] > TALL).collect();
        [(2.0, hidden), (1.0, unclear), (1.0, tall)]
            .map(|(side, cells)| (side * grid.cell, cells.iter().map(|&cell| grid.position(cell)).collect()))
    }

    /// An object that one keyframe shows, where another plainly sees bare table.
    pub fn contradiction(&self) -> Option<(Category, [ViewSet; 2])> {
        self.things.contradiction.map(|(category, frames)| (category, frames.map(|frame| self.cameras[frame].0)))
    }

    /// Of the confirmed objects, in their order.
    pub fn footprints(&self) -> impl Iterator<Item = Rectangle> {
        self.things.confirmed.iter().map(|one| one.thing.footprint)
    }
}
