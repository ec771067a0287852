//! Renders a layout, and measures what each view confirms and what it leaves hidden.

use glam::Vec2;
use rayon::prelude::*;
use worldflow_core::bits::Bits;

use super::RenderedScene;
use super::assets::{Catalogue, Kind};
use super::camera::Camera;
use super::config::SceneConfig;
use super::footprint::Footprint;
use super::layout::{Layout, Prop};
use super::probe::{Probe, Sightlines};
use super::record::{Grid, Pose, Scene, Sighting, View};
use super::render::{Frame, World, outline_pixels, render};
use super::stage::Stage;

/// A site is in the frame if it is, and so is the point this far above it.
const CELL_HEADROOM: f32 = 0.04;
/// The share of the sites that must be in the frame for a picture to show where the regions are.
const FRAMED_FOR_REGIONS: f32 = 0.85;

/// A stage, with the settings under which layouts in it are rendered and measured.
#[derive(Clone, Copy)]
pub(super) struct Studio<'a> {
    pub catalogue: &'a Catalogue,
    pub config: &'a SceneConfig,
    pub stage: &'a Stage<'a>,
}

/// One category's placements on one table.
struct Placements<'a> {
    probe: &'a Probe,
    grid_cells: &'a [Vec2],
    /// One for each orientation, at the origin.
    footprints: Vec<Footprint>,
    /// Those that are on the table and clear of the occluders.
    legal: Bits,
}

impl<'a> Studio<'a> {
    pub fn world(self, layout: &'a Layout) -> World<'a> {
        let props = layout.everything().map(|prop| prop.body.as_ref()).collect();
        World { room: self.stage.room(), props, objects: layout.objects.len(), light: self.stage.light }
    }

    pub fn frame(self, layout: &Layout, camera: &Camera) -> Frame {
        render(&self.world(layout), camera, self.config.supersampling)
    }

    pub fn shoot(self, layout: &Layout, cameras: &[Camera]) -> RenderedScene {
        self.measure(layout, cameras, cameras.par_iter().map(|camera| self.frame(layout, camera)).collect())
    }

    /// Measures the frames that `cameras` took of a layout.
    pub fn measure(self, layout: &Layout, cameras: &[Camera], frames: Vec<Frame>) -> RenderedScene {
        let grid = Grid { columns: self.config.grid_cells[0], rows: self.config.grid_cells[1] };
        let grid_cells: Vec<Vec2> =
            (0..grid.grid_cells()).map(|grid_cell| grid.position(grid_cell, layout.table)).collect();
        let categories: Vec<Placements> = self
            .catalogue
            .categories()
            .iter()
            .map(|kind| Placements::new(kind, self.config, layout, &grid_cells))
            .collect();
        let mut legal_cells = Bits::zeros(grid_cells.len());
        categories.iter().for_each(|placements| legal_cells |= &placements.legal.folded(grid_cells.len()));

        let view = |(&camera, frame): (&Camera, &Frame)| {
            let sightings = self.sightings(layout, &camera, frame);
            let objects = layout.objects.iter().zip(&sightings).filter(|(_, seen)| seen.confirmed);
            // A distractor that is out of sight rules out no placement, since no picture could tell that it does.
            let distractors = layout.distractors.iter().filter(|prop| {
                let (outline, visible) = outline_pixels(&prop.body, &camera.lens(), frame);
                self.sighting(visible, outline).confirmed
            });
            let confirmed: Vec<&Prop> = objects.map(|((_, prop), _)| prop).chain(distractors).collect();
            let sightlines = Sightlines::new(self.config, &camera, frame, &grid_cells);
            let hidden = categories.iter().map(|placements| placements.hidden(&sightlines, &confirmed)).collect();
            let framed: Bits = grid_cells.iter().map(|&grid_cell| is_framed(&camera, grid_cell)).collect();
            View { camera, shows_front: self.shows_front(&camera, &framed), framed, sightings, hidden }
        };
        let records = |props: &[Prop]| props.iter().map(Prop::record).collect();
        let scene = Scene {
            structure: self.stage.structure.name.clone(),
            style: self.stage.style,
            table: layout.table,
            freestanding: self.stage.is_freestanding(),
            light: self.stage.light,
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

    pub fn sightings(self, layout: &Layout, camera: &Camera, frame: &Frame) -> Vec<Sighting> {
        let lens = camera.lens();
        let sighting = |(instance, (_, prop)): (u8, &(_, Prop))| {
            let visible = frame.mask.iter().filter(|&&pixel| pixel == instance).count() as u32;
            let (outline, _) = outline_pixels(&prop.body, &lens, frame);
            self.sighting(visible, outline.max(visible))
        };
        (1..).zip(&layout.objects).map(sighting).collect()
    }

    pub fn sighting(self, visible: u32, outline: u32) -> Sighting {
        Sighting { visible, outline, confirmed: visible as f32 >= self.config.pixels_to_confirm(outline as f32) }
    }

    /// Whether the wall shows behind the table, and so does nearly all of the table.
    fn shows_front(self, camera: &Camera, framed: &Bits) -> bool {
        !self.stage.is_freestanding()
            && is_framed(camera, Vec2::Y * self.stage.structure.table.half().y)
            && framed.count_ones() as f32 >= FRAMED_FOR_REGIONS * framed.len() as f32
    }
}

impl<'a> Placements<'a> {
    fn new(kind: &'a Kind, config: &SceneConfig, layout: &Layout, grid_cells: &'a [Vec2]) -> Self {
        let probe = kind.probe();
        let turned = |yaw| Footprint::new(&probe.asset, Pose { position: Vec2::ZERO, yaw });
        let footprints: Vec<Footprint> = probe.yaws(config).into_iter().map(turned).collect();
        let legal = (footprints.iter())
            .flat_map(|footprint| grid_cells.iter().map(|&grid_cell| footprint.at(grid_cell)))
            .map(|footprint| footprint.is_on(layout.table) && is_clear(footprint, &layout.occluders))
            .collect();
        Self { probe, grid_cells, footprints, legal }
    }

    fn hidden(&self, sightlines: &Sightlines, confirmed: &[&Prop]) -> Bits {
        sightlines.unconfirmed(self.probe, &self.legal).retained(|placement| {
            let (orientation, grid_cell) = (placement / self.grid_cells.len(), placement % self.grid_cells.len());
            is_clear(self.footprints[orientation].at(self.grid_cells[grid_cell]), confirmed.iter().copied())
        })
    }
}

fn is_framed(camera: &Camera, grid_cell: Vec2) -> bool {
    let lens = camera.lens();
    [0.0, CELL_HEADROOM].into_iter().all(|height| lens.framed(lens.local(grid_cell.extend(height).into())).is_some())
}

fn is_clear<'a>(footprint: Footprint, props: impl IntoIterator<Item = &'a Prop<'a>>) -> bool {
    props.into_iter().all(|prop| !footprint.touches(&prop.footprint, 0.0))
}
