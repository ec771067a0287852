//! What was worked out for the last few images, for questions that show them again.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Mutex, PoisonError};

use image::RgbImage;
use worldflow_core::files::checksum;

const IMAGES: usize = 16;

pub(super) struct ImageCache<T>(Mutex<VecDeque<(String, T)>>);

impl<T> Default for ImageCache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> ImageCache<T> {
    pub fn get(&self, image: &RgbImage, work: impl FnOnce() -> T) -> T {
        let Ok(result) = self.try_get(image, || Ok::<_, Infallible>(work()));
        result
    }

    /// Other threads do not wait for `work`.
    pub fn try_get<E>(&self, image: &RgbImage, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let key = format!("{} {}", checksum(image), image.width());
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = entries().iter().find(|(known, _)| *known == key).map(|(_, result)| result.clone());
        let result = known.map_or_else(work, Ok)?;
        let mut entries = entries();
        entries.retain(|(known, _)| *known != key);
        entries.truncate(IMAGES - 1);
        entries.push_front((key, result.clone()));
        Ok(result)
    }
}
