//! A part of a model that is loaded when it is first needed.

use std::sync::{Mutex, OnceLock, PoisonError};

use worldflow_core::{Error, Result};

pub(super) struct Lazy<T> {
    loading: Mutex<()>,
    loaded: OnceLock<T>,
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self { loading: Mutex::default(), loaded: OnceLock::new() }
    }
}

impl<T: Send> Lazy<T> {
    pub fn get(&self) -> Option<&T> {
        self.loaded.get()
    }

    /// After a failure, the next call tries again.
    pub fn get_or_load(&self, load: impl FnOnce() -> Result<T> + Send) -> Result<&T> {
        if let Some(loaded) = self.get() {
            return Ok(loaded);
        }
        let _alone = self.loading.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(loaded) = self.get() {
            return Ok(loaded);
        }
        // On threads of its own: one of the caller's that waited here could take up work that needs this very lock.
        let pool = rayon::ThreadPoolBuilder::new()
            .build()
            .map_err(|error| Error::Model(format!("cannot start threads: {error}")))?;
        let loaded = std::thread::scope(|threads| threads.spawn(|| pool.install(load)).join());
        let loaded = loaded.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(self.loaded.get_or_init(|| loaded))
    }
}
