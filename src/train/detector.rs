//! The frozen detector of a run, with its cache of features.

use std::path::PathBuf;

use image::RgbImage;
use worldflow_core::Result;
use worldflow_data::dataset::{Dataset, ImageKey, Split};
use worldflow_geometry::ViewPrediction;
use worldflow_nn::detector::{DetectorInput, OwlVit, Proposals};
use worldflow_nn::weights::{Precision, Weight, Weights};

use super::examples::TrainingSet;
use super::sources::take_turns;
use crate::perception::{Ensemble, FeatureStatistics, PerceptionHeads, RenderTest, Shape};

/// The fewest and the most training views on which the feature statistics are measured.
const STATISTICS_VIEWS: [usize; 2] = [8, 256];

pub(super) struct CachedDetector<'a> {
    pub detector: &'a OwlVit,
    pub input: DetectorInput,
    pub folder: PathBuf,
    /// The names of the run's categories.
    pub categories: Vec<String>,
    /// The names of things that are not counted.
    pub others: Vec<String>,
}

impl CachedDetector<'_> {
    pub fn shape(&self) -> Shape {
        Shape { detector: self.detector.dimensions(), categories: self.categories.len(), others: self.others.len() }
    }

    /// Perception's tensors that are never trained: the embeddings of the names, and the statistics of as many training
    /// views as will be `drawn`. They are rounded now, so that an export in 16 bits holds just these.
    pub fn constants(&self, sets: &[TrainingSet], drawn: usize) -> Result<Weights> {
        let view = |number: usize| {
            let (set, number) = take_turns(sets, |set| set.dataset.picture_count(Split::Train) > 0, number);
            let dataset = sets[set].dataset;
            Ok(self.look(dataset, &dataset.picture(Split::Train, number)?)?.1)
        };
        let statistics =
            FeatureStatistics::measure((0..drawn.clamp(STATISTICS_VIEWS[0], STATISTICS_VIEWS[1])).map(view))?;
        let names = self.detector.embed_names(&[self.categories.clone(), self.others.clone()].concat())?;
        let names = Weights::from_iter([("correction.names".to_owned(), Weight::new(names))]);
        Ok(names.with("usual", statistics).rounded(Precision::F16))
    }

    pub fn look(&self, dataset: &Dataset, key: &ImageKey) -> Result<(RgbImage, Proposals)> {
        let image = dataset.image(key)?;
        self.detector.propose_cached(&image, self.input, &self.folder).map(|proposals| (image, proposals))
    }

    /// As at inference, except that OWL-ViT reads photographs with no other detector.
    pub fn read(&self, heads: &PerceptionHeads, dataset: &Dataset, keys: &[ImageKey]) -> Result<Vec<ViewPrediction>> {
        let read = |key| {
            let (image, proposals) = self.look(dataset, key)?;
            let mut prediction = heads.read(&image, proposals.clone(), RenderTest::of(self.detector, self.input));
            if !prediction.in_distribution {
                prediction.named = Ensemble::default().name(&self.categories, &[], &heads.open_scores(proposals))?;
            }
            Ok(prediction)
        };
        keys.iter().map(read).collect()
    }
}
