//! Works on several examples at once, and hands over their results in order.
//!
//! Whole examples keep the cores busier than the small operations inside one do. Taking the results in order keeps
//! float sums the same for any number of workers.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use rayon::{ThreadPool, ThreadPoolBuilder};
use worldflow_core::{Error, Result};

/// Each worker has a pool of its own, so that no thread starts a second example while it waits inside a first.
pub(super) struct Workers(Vec<ThreadPool>);

impl Workers {
    /// Shares the available threads among at most `workers`.
    pub fn new(workers: usize) -> Result<Self> {
        let threads = rayon::current_num_threads();
        let workers = workers.min(threads);
        let pools = (0..workers).map(|_| ThreadPoolBuilder::new().num_threads(threads / workers).build());
        let pools: Result<_, _> = pools.collect();
        pools.map(Self).map_err(|error| Error::Training(format!("cannot start threads: {error}")))
    }

    /// Stops at the first error.
    pub fn run<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<R> + Sync,
        mut take: impl FnMut(R),
    ) -> Result<()> {
        let (next, work) = (&AtomicUsize::new(0), &work);
        std::thread::scope(|threads| {
            let (sender, results) = mpsc::channel();
            for (pool, sender) in self.0.iter().zip(std::iter::repeat_n(sender, self.0.len())) {
                threads.spawn(move || {
                    let places = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                    (places.take_while(|&place| place < items.len()))
                        .try_for_each(|place| sender.send((place, pool.install(|| work(&items[place])))).ok())
                });
            }
            let (mut waiting, mut taken) = (BTreeMap::new(), 0);
            for (place, result) in results {
                waiting.insert(place, result);
                while let Some(result) = waiting.remove(&taken) {
                    take(result?);
                    taken += 1;
                }
            }
            Ok(())
        })
    }
}
