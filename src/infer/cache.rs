//! What was worked out for the last few images, for questions that show them again.

use std::num::NonZero;
use std::sync::{Mutex, PoisonError};

use image::RgbImage;
use lru::LruCache;
use worldflow_core::files::checksum;

const IMAGES: NonZero<usize> = NonZero::new(16).unwrap();

pub(super) struct ImageCache<T>(Mutex<LruCache<(String, u32), T>>);

impl<T> Default for ImageCache<T> {
    fn default() -> Self {
        Self(LruCache::new(IMAGES).into())
    }
}

impl<T: Clone> ImageCache<T> {
    /// Other threads do not wait for `work`.
    pub fn try_get<E>(&self, image: &RgbImage, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let key = (checksum(image), image.width());
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = entries().get(&key).cloned();
        known.map_or_else(|| work().inspect(|result| drop(entries().put(key, result.clone()))), Ok)
    }
}
