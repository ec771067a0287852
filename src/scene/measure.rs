//! Renders a layout, and measures what each view confirms and what it leaves hidden.

use glam::Vec2;
use rayon::prelude::*;

use super::RenderedScene;
use super::assets::{Catalogue, Kind};
use super::bits::Bits;
use super::camera::Camera;
use super::config::SceneConfig;
use super::footprint::Footprint;
use super::layout::{Layout, Prop};
use super::probe::{Probe, Sightlines};
use super::record::{Grid, Pose, Scene, Sighting, View};
use super::render::{Frame, World, outline_pixels, render};
use super::structure::Structure;

/// A structure, with the settings under which layouts in it are rendered and measured.
#[derive(Clone, Copy)]
pub(super) struct Studio<'a> {
    pub catalogue: &'a Catalogue,
    pub config: &'a SceneConfig,
    pub structure: &'a Structure,
}

/// One category's placements on one table.
struct Placements<'a> {
    probe: &'a Probe,
    sites: &'a [Vec2],
    /// One for each orientation, at the origin.
    footprints: Vec<Footprint>,
    /// Those that are on the table and clear of the occluders.
    legal: Bits,
}

impl<'a> Studio<'a> {
    pub fn world(self, layout: &'a Layout) -> World<'a> {
        let props = layout.props().map(|prop| prop.body.as_ref()).collect();
        World { room: &self.structure.room, props, objects: layout.objects.len(), light: self.structure.light }
    }

    pub fn frame(self, layout: &Layout, camera: &Camera) -> Frame {
        render(&self.world(layout), camera, self.config.supersampling)
    }

    pub fn shoot(self, layout: &Layout, cameras: &[Camera]) -> RenderedScene {
        self.measure(layout, cameras, cameras.par_iter().map(|camera| self.frame(layout, camera)).collect())
    }

    /// Measures the frames that `cameras` took of a layout.
    pub fn measure(self, layout: &Layout, cameras: &[Camera], frames: Vec<Frame>) -> RenderedScene {
        let grid = Grid { columns: self.config.sites[0], rows: self.config.sites[1] };
        let sites: Vec<Vec2> = (0..grid.sites()).map(|site| grid.position(site, layout.table)).collect();
        let categories: Vec<Placements> =
            self.catalogue.categories().iter().map(|kind| Placements::new(kind, self.config, layout, &sites)).collect();
        let mut legal_sites = Bits::zeros(sites.len());
        categories.iter().for_each(|placements| legal_sites |= &placements.legal.folded(sites.len()));

        let view = |(&camera, frame): (&Camera, &Frame)| {
            let sightings = self.sightings(layout, &camera, frame);
            let objects = layout.objects.iter().zip(&sightings);
            let confirmed: Vec<&Prop> = objects.filter(|(_, seen)| seen.confirmed).map(|((_, prop), _)| prop).collect();
            let sightlines = Sightlines::new(self.config, &camera, frame, &sites);
            let hidden = categories.iter().map(|placements| placements.hidden(&sightlines, &confirmed)).collect();
            View { camera, sightings, hidden }
        };
        let scene = Scene {
            structure: self.structure.name.clone(),
            table: layout.table,
            objects: layout.object_records(),
            occluders: layout.occluder_records(),
            grid,
            legal_sites,
            views: cameras.par_iter().zip(&frames).map(view).collect(),
        };
        RenderedScene { scene, frames }
    }

    pub fn sightings(self, layout: &Layout, camera: &Camera, frame: &Frame) -> Vec<Sighting> {
        let lens = camera.lens();
        let sighting = |(instance, (_, prop)): (u8, &(_, Prop))| {
            let visible = frame.mask.iter().filter(|&&pixel| pixel == instance).count() as u32;
            let outline = outline_pixels(&prop.body, &lens);
            Sighting { visible, outline, confirmed: visible as f32 >= self.config.pixels_to_confirm(outline as f32) }
        };
        (1..).zip(&layout.objects).map(sighting).collect()
    }
}

impl<'a> Placements<'a> {
    fn new(kind: &'a Kind, config: &SceneConfig, layout: &Layout, sites: &'a [Vec2]) -> Self {
        let probe = kind.probe();
        let turned = |yaw| Footprint::new(&probe.asset, Pose { position: Vec2::ZERO, yaw });
        let footprints: Vec<Footprint> = probe.yaws(config).into_iter().map(turned).collect();
        let legal = (footprints.iter())
            .flat_map(|footprint| sites.iter().map(|&site| footprint.at(site)))
            .map(|footprint| footprint.is_on(layout.table) && is_clear(footprint, &layout.occluders))
            .collect();
        Self { probe, sites, footprints, legal }
    }

    fn hidden(&self, sightlines: &Sightlines, confirmed: &[&Prop]) -> Bits {
        sightlines.unconfirmed(self.probe, &self.legal).retained(|placement| {
            let (orientation, site) = (placement / self.sites.len(), placement % self.sites.len());
            is_clear(self.footprints[orientation].at(self.sites[site]), confirmed.iter().copied())
        })
    }
}

fn is_clear<'a>(footprint: Footprint, props: impl IntoIterator<Item = &'a Prop<'a>>) -> bool {
    props.into_iter().all(|prop| !footprint.touches(&prop.footprint, 0.0))
}
