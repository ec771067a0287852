//! Perceived views of a scene: the example of evidence grounding for anchored modules.

use std::sync::Arc;

use glam::Vec2;
use worldflow_core::Result;
use worldflow_data::dataset::ImageKey;
use worldflow_data::scene::Scene;
use worldflow_geometry::ViewPrediction;
use worldflow_geometry::plane::TABLE;
use worldflow_reason::evidence::ViewSet;

use super::EncodedSet;
use crate::model::{AnchoredFeatures, AnchoredModules, CELLS, Census, Facts, ModelConfig, Part};
use crate::train::losses::Losses;
use crate::train::losses::anchored::{self, Confirmed};

pub struct AnchoredExample<'a> {
    set: &'a EncodedSet<'a>,
    scene: &'a Scene,
    /// The scene's, in the order in which they are shown.
    views: &'a [usize],
    pub predictions: Vec<Arc<ViewPrediction>>,
}

impl<'a> AnchoredExample<'a> {
    /// `images` has one for each of `views`.
    pub fn new(set: &'a EncodedSet<'a>, scene: &'a Scene, views: &'a [usize], images: &[ImageKey]) -> Result<Self> {
        Ok(Self { set, scene, views, predictions: set.predictions(images, Some((scene, views)))? })
    }

    pub fn perceive(&self, modules: &AnchoredModules, subsets: &[ViewSet]) -> AnchoredFeatures {
        modules.perceive(&Vec::from_iter(self.predictions.iter().map(Arc::as_ref)), subsets)
    }

    pub fn losses(&self, modules: &AnchoredModules, config: &ModelConfig, subsets: &[ViewSet]) -> Losses {
        let (features, mut losses) = (self.perceive(modules, subsets), Losses::new());
        if let Some(slots) = &features.slots {
            losses
                .extend(anchored::slots(slots, &Vec::from_iter(subsets.iter().map(|&subset| self.confirmed(subset)))));
        }
        if let Some(open) = &features.open {
            losses.extend(anchored::coverage(open.clone(), self.open_cells(subsets)));
        }
        if config.has(Part::Lattice) {
            losses.extend(self.census_losses(modules.census(modules.subset_tokens(&features)), subsets));
        }
        losses
    }

    pub fn census_losses(&self, census: Census, subsets: &[ViewSet]) -> Losses {
        let gold = self.set.gold(self.scene, self.views);
        anchored::census(census, Facts::new(&gold, subsets, self.set.categories(), self.set.backbone.device()))
    }

    /// `[subsets, CELLS, categories]`: whether one could stand in the cell unconfirmed.
    pub fn open_cells(&self, subsets: &[ViewSet]) -> Vec<bool> {
        let (lookup, mut all) = (self.set.lookup(), Vec::new());
        for &subset in subsets {
            let open = Vec::from_iter(lookup.iter().map(|&own| self.scene.open_blocks(self.in_scene(subset), own)));
            all.extend((0..CELLS).flat_map(|cell| open.iter().map(move |own| own[cell])));
        }
        all
    }

    fn confirmed(&self, subset: ViewSet) -> Vec<Confirmed> {
        let (scene, views) = (self.scene, self.in_scene(subset));
        let confirmed =
            (0..scene.objects.len()).filter(|&object| views.iter().any(|view| scene.confirms(view, object)));
        let target = |object: usize| Confirmed {
            category: self.set.in_run(scene.objects[object].category),
            position: (!scene.freestanding).then(|| on_nominal_table(scene, object)),
        };
        confirmed.map(target).collect()
    }

    fn in_scene(&self, subset: ViewSet) -> ViewSet {
        subset.iter().map(|view| self.views[view]).collect()
    }
}

/// Where an object would stand if its table had the size that perception takes every table to have.
pub fn on_nominal_table(scene: &Scene, object: usize) -> Vec2 {
    scene.objects[object].pose.position / Vec2::new(scene.table.width, scene.table.depth) * TABLE
}
