//! Renders a layout, and measures what each view confirms and what it leaves hidden.

use glam::Vec2;
use rayon::prelude::*;
use worldflow_core::Bits;

use super::RenderedScene;
use super::assets::{AssetKind, Catalogue};
use super::camera::Camera;
use super::config::SceneConfig;
use super::footprint::Footprint;
use super::layout::{Prop, TableLayout};
use super::probe::{DepthTest, Probe};
use super::record::{PlacementGrid, Pose, Scene, SceneView, Visibility};
use super::render::{Frame, RayScene, outline_pixels, render};
use super::room_setup::RoomSetup;

/// A grid cell is in the frame if it is, and so is the point this far above it.
const CELL_HEADROOM: f32 = 0.04;
/// The share of the grid cells that must be in the frame for a picture to show where the regions are.
const FRAMED_FOR_REGIONS: f32 = 0.85;

/// Renders and measures layouts in one room.
#[derive(Clone, Copy)]
pub(super) struct Renderer<'a> {
    pub catalogue: &'a Catalogue,
    pub config: &'a SceneConfig,
    pub setup: &'a RoomSetup<'a>,
}

/// One category's placements on one table.
struct Placements<'a> {
    probe: &'a Probe,
    cells: &'a [Vec2],
    /// One for each orientation, at the origin.
    footprints: Vec<Footprint>,
    /// Those that are on the table and clear of the occluders.
    legal: Bits,
}

impl<'a> Renderer<'a> {
    pub fn world(self, layout: &'a TableLayout) -> RayScene<'a> {
        let props = layout.everything().map(|prop| prop.body.as_ref()).collect();
        RayScene { room: self.setup.room(), props, objects: layout.objects.len(), light: self.setup.light }
    }

    pub fn frame(self, layout: &TableLayout, camera: &Camera) -> Frame {
        render(&self.world(layout), camera, self.config.supersampling)
    }

    pub fn render_and_measure(self, layout: &TableLayout, cameras: &[Camera]) -> RenderedScene {
        self.measure(layout, cameras, cameras.par_iter().map(|camera| self.frame(layout, camera)).collect())
    }

    /// Measures the frames that `cameras` took of a layout.
    pub fn measure(self, layout: &TableLayout, cameras: &[Camera], frames: Vec<Frame>) -> RenderedScene {
        let grid = PlacementGrid { columns: self.config.grid_cells[0], rows: self.config.grid_cells[1] };
        let cells: Vec<Vec2> = (0..grid.cell_count()).map(|cell| grid.position(cell, layout.table)).collect();
        let categories: Vec<Placements> =
            self.catalogue.categories.iter().map(|kind| Placements::new(kind, self.config, layout, &cells)).collect();
        let mut legal_cells = Bits::zeros(cells.len());
        categories.iter().for_each(|placements| legal_cells |= &placements.legal.folded(cells.len()));

        let view = |(&camera, frame): (&Camera, &Frame)| {
            let visibilities = self.visibilities(layout, &camera, frame);
            let objects = layout.objects.iter().zip(&visibilities).filter(|(_, seen)| seen.confirmed);
            // A distractor that is out of sight rules out no placement, since no picture could tell that it does.
            let distractors = layout.distractors.iter().filter(|prop| {
                let (outline, visible) = outline_pixels(&prop.body, &camera.projector(), frame);
                self.visibility(visible, outline).confirmed
            });
            let confirmed: Vec<&Prop> = objects.map(|((_, prop), _)| prop).chain(distractors).collect();
            let depth_test = DepthTest::new(self.config, &camera, frame, &cells);
            let hidden = categories.iter().map(|placements| placements.hidden(&depth_test, &confirmed)).collect();
            let framed: Bits = cells.iter().map(|&cell| is_framed(&camera, cell)).collect();
            SceneView { camera, shows_front: self.shows_front(&camera, &framed), framed, visibilities, hidden }
        };
        let records = |props: &[Prop]| props.iter().map(Prop::record).collect();
        let scene = Scene {
            structure: self.setup.structure.name.clone(),
            style: self.setup.style,
            table: layout.table,
            freestanding: self.setup.is_freestanding(),
            light: self.setup.light,
            objects: layout.object_records(),
            occluders: records(&layout.occluders),
            distractors: records(&layout.distractors),
            bystanders: records(&layout.bystanders),
            grid,
            legal_cells,
            views: cameras.par_iter().zip(&frames).map(view).collect(),
        };
        RenderedScene { scene, frames }
    }

    pub fn visibilities(self, layout: &TableLayout, camera: &Camera, frame: &Frame) -> Vec<Visibility> {
        let projector = camera.projector();
        let visibility = |(instance, (_, prop)): (u8, &(_, Prop))| {
            let visible = frame.mask.iter().filter(|&&pixel| pixel == instance).count() as u32;
            let (outline, _) = outline_pixels(&prop.body, &projector, frame);
            self.visibility(visible, outline.max(visible))
        };
        (1..).zip(&layout.objects).map(visibility).collect()
    }

    pub fn visibility(self, visible: u32, outline: u32) -> Visibility {
        Visibility { visible, outline, confirmed: visible as f32 >= self.config.pixels_to_confirm(outline as f32) }
    }

    /// Whether the wall shows behind the table, and so does nearly all of the table.
    fn shows_front(self, camera: &Camera, framed: &Bits) -> bool {
        !self.setup.is_freestanding()
            && is_framed(camera, Vec2::Y * self.setup.structure.table.half().y)
            && framed.count_ones() as f32 >= FRAMED_FOR_REGIONS * framed.len() as f32
    }
}

impl<'a> Placements<'a> {
    fn new(kind: &'a AssetKind, config: &SceneConfig, layout: &TableLayout, cells: &'a [Vec2]) -> Self {
        let probe = kind.probe();
        let turned = |yaw| Footprint::new(&probe.asset, Pose { position: Vec2::ZERO, yaw });
        let footprints: Vec<Footprint> = probe.yaws(config).into_iter().map(turned).collect();
        let legal = (footprints.iter())
            .flat_map(|footprint| cells.iter().map(|&cell| footprint.at(cell)))
            .map(|footprint| footprint.is_on(layout.table) && is_clear(footprint, &layout.occluders))
            .collect();
        Self { probe, cells, footprints, legal }
    }

    fn hidden(&self, depth_test: &DepthTest, confirmed: &[&Prop]) -> Bits {
        depth_test.unconfirmed(self.probe, &self.legal).retained(|placement| {
            let (orientation, cell) = (placement / self.cells.len(), placement % self.cells.len());
            is_clear(self.footprints[orientation].at(self.cells[cell]), confirmed.iter().copied())
        })
    }
}

fn is_framed(camera: &Camera, cell: Vec2) -> bool {
    let projector = camera.projector();
    let is_framed = |height: f32| projector.framed(projector.local(cell.extend(height).into())).is_some();
    is_framed(0.0) && is_framed(CELL_HEADROOM)
}

fn is_clear<'a>(footprint: Footprint, props: impl IntoIterator<Item = &'a Prop<'a>>) -> bool {
    props.into_iter().all(|prop| !footprint.touches(&prop.footprint, 0.0))
}
