//! The views that a table holds. Past 16, it keeps those whose cameras differ most, so that its work stays level.

use std::sync::{Arc, OnceLock};

use worldflow_geometry::posed::{Input, MOST_FRAMES, PosedView, Spacing};
use worldflow_geometry::{Projection, ViewPrediction};
use worldflow_nn::backbone::ViewFeatures;
use worldflow_reason::evidence::ViewSet;

use super::View;
use super::perception::PerceivedView;

/// The most views with cameras that one table takes.
pub(super) const MOST_STREAMED: usize = 100_000;

/// What is kept of a view besides its pixels.
#[derive(Clone)]
pub(super) struct Frame {
    pub perceived: Arc<PerceivedView>,
    pub posed: Option<Arc<PosedView>>,
    /// Its camera, or that of the first view whose place it took. If this followed, a slow camera would keep only one view.
    pub anchor: Option<Projection>,
}

#[derive(Clone, Default)]
pub(super) struct Stream {
    /// The keyframes, and any Reference picture.
    pub views: Vec<View>,
    /// The vision tower's, for each of those, once the language model needs them.
    pub features: Vec<OnceLock<ViewFeatures>>,
    /// One for each of `views` that is evidence, and then those whose pixels are gone. None without perception.
    pub frames: Vec<Frame>,
    /// How many views were ever added.
    pub length: usize,
}

impl Stream {
    pub fn push(&mut self, view: View, frame: Option<Frame>) {
        self.length += 1;
        match frame {
            Some(frame) if self.frames.len() >= ViewSet::CAPACITY => self.push_further(view, frame),
            frame => {
                self.frames.extend(frame);
                self.views.push(view);
                self.features.push(OnceLock::new());
            }
        }
    }

    pub fn posed(&self) -> Vec<&PosedView> {
        self.frames.iter().filter_map(|frame| frame.posed.as_deref()).collect()
    }

    /// There is a prediction for each frame.
    pub fn inputs<'a>(&'a self, predictions: impl IntoIterator<Item = &'a ViewPrediction>) -> Vec<Input<'a>> {
        let mut pictures = self.views.iter().filter(|view| view.is_evidence()).map(|view| &*view.image);
        let input = |(frame, prediction): (&'a Frame, _)| Input {
            prediction,
            view: frame.posed.as_deref(),
            picture: pictures.next(),
        };
        self.frames.iter().zip(predictions).map(input).collect()
    }

    /// Every frame has a camera.
    fn push_further(&mut self, view: View, frame: Frame) {
        let anchors = |frames: &[Frame]| Vec::from_iter(frames.iter().filter_map(|frame| frame.anchor));
        self.frames.push(frame);
        let (all, last) = (anchors(&self.frames), self.frames.len() - 1);
        let spacing = Spacing::of(&all);
        let (nearest, _) = spacing.nearest(&all[last], &all[..last]);
        // The newer of two equal views shows the table as it is now.
        if spacing.is_nearly_equal(&all[last], &all[nearest]) {
            self.frames.swap_remove(nearest);
            self.frames[nearest].anchor = Some(all[nearest]);
            return self.replace_view(nearest, view);
        }
        // Otherwise it becomes a keyframe if it differs more from them than one of them does from those before it.
        let keyframes = &all[..ViewSet::CAPACITY];
        let (crowded, gap) = spacing.most_crowded(keyframes, 1);
        if spacing.nearest(&all[last], keyframes).1 > gap {
            self.frames.swap(crowded, last);
            self.replace_view(crowded, view);
        }
        if self.frames.len() > MOST_FRAMES {
            self.frames.remove(spacing.most_crowded(&anchors(&self.frames), ViewSet::CAPACITY).0);
        }
    }

    fn replace_view(&mut self, frame: usize, view: View) {
        if let Some(place) = (0..self.views.len()).filter(|&place| self.views[place].is_evidence()).nth(frame) {
            (self.views[place], self.features[place]) = (view, OnceLock::new());
        }
    }
}
