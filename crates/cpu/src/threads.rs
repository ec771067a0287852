//! Keeps the pool awake through work whose parallel steps are short.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A thread that has found no task for this long goes back to the pool. It may be holding up the work that it waits for.
const PATIENCE: Duration = Duration::from_micros(500);

/// Runs `work` while the pool's other threads look for its tasks. Left alone, they would fall asleep between two
/// products of one token, and take longer to wake than a product takes.
pub fn with_threads_awake<R>(work: impl FnOnce() -> R) -> R {
    let (is_done, own) = (Arc::new(AtomicBool::new(false)), rayon::current_thread_index());
    let has_ended = is_done.clone();
    rayon::spawn_broadcast(move |thread| {
        let mut last_task = Instant::now();
        while Some(thread.index()) != own && !has_ended.load(Ordering::Relaxed) && last_task.elapsed() < PATIENCE {
            if rayon::yield_now() == Some(rayon::Yield::Executed) {
                last_task = Instant::now();
            }
        }
    });
    let result = work();
    is_done.store(true, Ordering::Relaxed);
    result
}

#[test]
fn work_that_nests_in_other_such_work_ends() {
    use rayon::prelude::*;

    let sum = |last: u64| with_threads_awake(|| (0..=last).into_par_iter().sum::<u64>());
    assert_eq!(with_threads_awake(|| (1..=100).into_par_iter().map(sum).sum::<u64>()), 171_700);
}
