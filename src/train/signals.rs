//! Holds off Ctrl-C and SIGTERM while there are updates that have not been saved.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// Signals belong to the process, so all its runs share these.
static SIGNALS: OnceLock<Signals> = OnceLock::new();

pub(super) struct Signals {
    /// With nothing to save, either signal ends the process as it always does.
    is_idle: Arc<AtomicBool>,
    is_raised: Arc<AtomicBool>,
}

/// Signals are held off until this is dropped.
pub(super) struct Held<'a>(&'a Signals);

impl Signals {
    pub fn watch() -> &'static Self {
        SIGNALS.get_or_init(|| {
            let (is_idle, is_raised) = (Arc::new(AtomicBool::new(true)), Arc::<AtomicBool>::default());
            // In this order, so that only a second Ctrl-C does not wait. Schedulers repeat SIGTERM without meaning that.
            let handlers = [
                flag::register_conditional_default(SIGINT, is_idle.clone()),
                flag::register_conditional_default(SIGTERM, is_idle.clone()),
                flag::register_conditional_default(SIGINT, is_raised.clone()),
                flag::register(SIGINT, is_raised.clone()),
                flag::register(SIGTERM, is_raised.clone()),
            ];
            assert!(handlers.iter().all(Result::is_ok), "these two signals can always be handled");
            Self { is_idle, is_raised }
        })
    }

    pub fn hold(&self) -> Held<'_> {
        self.is_idle.store(false, SeqCst);
        Held(self)
    }

    pub fn is_raised(&self) -> bool {
        self.is_raised.load(SeqCst)
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.0.is_idle.store(true, SeqCst);
    }
}
