//! What anchored modules read of a data set's pictures in training.

use std::num::NonZero;
use std::sync::{Arc, Mutex, PoisonError};

use glam::Vec2;
use lru::LruCache;
use rand::RngExt;
use worldflow_core::{Bounds, Result, Seed};
use worldflow_data::dataset::ImageKey;
use worldflow_data::scene::Scene;
use worldflow_geometry::plane::TABLE;
use worldflow_geometry::{Detection, Location, Registration, Thresholds, ViewPrediction};

use super::detector::CachedDetector;
use super::examples::{TrainingSet, hidden_cells, on_nominal_table};
use crate::perception::PerceptionHeads;

/// The predictions that are kept, of about 65 kB each.
const KEPT: NonZero<usize> = NonZero::new(4096).unwrap();

/// The standard deviation of a gold detection's position, in metres, and the size of its logits.
const GOLD_NOISE: f32 = 0.02;
const GOLD_LOGIT: f32 = 8.0;

/// Trained perception, as at inference. It is frozen, so what it says of a picture is remembered.
pub(super) struct Perceiver<'a> {
    detector: &'a CachedDetector<'a>,
    heads: PerceptionHeads,
    pub thresholds: Thresholds,
    /// Whether a generated scene is read from its record instead, to test the modules alone.
    reads_gold: bool,
    known: Mutex<LruCache<(std::path::PathBuf, ImageKey), Arc<ViewPrediction>>>,
}

impl<'a> Perceiver<'a> {
    pub fn new(
        detector: &'a CachedDetector<'a>,
        heads: PerceptionHeads,
        thresholds: Thresholds,
        reads_gold: bool,
    ) -> Self {
        Self { detector, heads, thresholds, reads_gold, known: LruCache::new(KEPT).into() }
    }

    /// `taken` is the picture's scene and view, if it is generated.
    pub fn read(
        &self,
        set: &TrainingSet,
        key: &ImageKey,
        taken: Option<(&Scene, usize)>,
    ) -> Result<Arc<ViewPrediction>> {
        let (name, known) = ((set.dataset.folder().to_owned(), key.clone()), || {
            self.known.lock().unwrap_or_else(PoisonError::into_inner)
        });
        if let Some(prediction) = known().get(&name) {
            return Ok(prediction.clone());
        }
        let prediction = Arc::new(match taken.filter(|_| self.reads_gold) {
            Some((scene, view)) => gold(set, scene, view, key.to_string()),
            None => self.detector.read(&self.heads, set.dataset, std::slice::from_ref(key))?.remove(0),
        });
        known().put(name, prediction.clone());
        Ok(prediction)
    }
}

fn gold(set: &TrainingSet, scene: &Scene, view: usize, fingerprint: String) -> ViewPrediction {
    let (rng, logit) =
        (&mut Seed::new(0).child(&fingerprint).rng(), |holds| if holds { GOLD_LOGIT } else { -GOLD_LOGIT });
    let detection = |object: usize| {
        let category = set.in_run(scene.objects[object].category).0;
        let noise = Vec2::from([(); 2].map(|()| rng.random_range(-1.0..1.0))) * GOLD_NOISE * 3_f32.sqrt();
        let position = on_nominal_table(scene, object) + noise;
        Detection {
            bounds: Bounds::around([position.x / TABLE.x + 0.5, 0.5 - position.y / TABLE.y, 0.05, 0.05]),
            log_odds: (0..set.categories()).map(|own| logit(own == category)).collect(),
            location: Some(Location { position, spread: GOLD_NOISE }),
            colour: Default::default(),
        }
    };
    let (cells, rows) = (hidden_cells(set, scene, view), set.categories() + 1);
    let logits = (0..rows).flat_map(|row| cells.iter().skip(row).step_by(rows)).map(|cell| logit(*cell != Some(false)));
    ViewPrediction {
        detections: (0..scene.objects.len()).filter(|&object| scene.confirms(view, object)).map(detection).collect(),
        registration: Some(Registration::new(0.0, &Vec::from_iter(logits)).into()),
        categories: set.categories(),
        in_distribution: true,
        fingerprint,
        ..ViewPrediction::default()
    }
}
