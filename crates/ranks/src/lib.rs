//! The processes that share one job, and what they tell each other.

use serde::Serialize;
use serde::de::DeserializeOwned;
use worldflow_core::{Device, Error, Event, Progress, Result};

/// Each holds the number of processes that Open MPI, MPICH or Slurm has started.
const LAUNCHERS: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

/// This process's place among those that `mpirun` or `srun` has started. The default is a process on its own.
///
/// Every rank must make the same calls in the same order, on folders that all of them see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ranks {
    #[doc(hidden)]
    pub index: usize,
    #[doc(hidden)]
    pub count: usize,
    /// Its number among the ranks on its own machine.
    local: usize,
    /// The launcher has started others, which MPI cannot reach.
    is_stranded: bool,
}

impl Default for Ranks {
    fn default() -> Self {
        Self { index: 0, count: 1, local: 0, is_stranded: false }
    }
}

impl Ranks {
    /// Does `work` as one of the launcher's ranks, once in a process, or alone without a launcher or the crate's `mpi`
    /// feature. After an error, exit with a failure: that is what makes the launcher end the other ranks.
    pub fn join<T, E>(progress: Progress, work: impl FnOnce(Self) -> Result<T, E>) -> Result<T, E> {
        if LAUNCHERS.iter().any(|name| std::env::var(name).is_ok_and(|count| count != "1")) {
            #[cfg(feature = "mpi")]
            if let Some((universe, ranks)) = collectives::connect() {
                // To finalise would wait for ranks that are waiting for this one.
                let universe = std::mem::ManuallyDrop::new(universe);
                return work(ranks).inspect(|_| drop(std::mem::ManuallyDrop::into_inner(universe)));
            }
            let advice = "to divide it, build with `--features mpi` and join the ranks once";
            progress(Event::Notice(format!("each of the launcher's processes does the whole job; {advice}")));
        }
        work(Self::default())
    }

    /// Without PMI, MPI tells each of a launcher's processes that it is the only one.
    #[doc(hidden)]
    pub fn require_joined(self) -> Result<()> {
        let fault = "the launcher has started several processes, and MPI cannot join them, so each would do the whole \
            job; use `srun --mpi=pmix` or `--mpi=pmi2`, or the `mpirun` of the MPI that worldflow was built with";
        if self.is_stranded { Err(Error::Config(fault.into())) } else { Ok(()) }
    }

    /// Whether this is the rank that writes, and whose results are complete.
    pub fn is_first(self) -> bool {
        self.index == 0
    }

    /// This rank's GPU, where the first rank of each machine takes `first`.
    pub fn device(self, first: Device) -> Device {
        match first {
            Device::Wgpu(number) => Device::Wgpu(number.saturating_add(self.local)),
            _ => first,
        }
    }

    /// This rank's part of `all`: a run of neighbours, within one of as long as any other rank's.
    #[doc(hidden)]
    pub fn share<T>(self, all: &[T]) -> &[T] {
        &all[(all.len() * self.index).div_ceil(self.count)..(all.len() * (self.index + 1)).div_ceil(self.count)]
    }

    /// Every rank's value, in their order.
    #[doc(hidden)]
    pub fn gather<T: Serialize + DeserializeOwned>(self, own: T) -> Vec<T> {
        #[cfg(feature = "mpi")]
        if self.count > 1 {
            return collectives::gather(&own);
        }
        vec![own]
    }

    /// Replaces each number with its sum over the ranks.
    #[doc(hidden)]
    pub fn sum(self, #[allow(unused_variables)] numbers: &mut [f32]) {
        #[cfg(feature = "mpi")]
        if self.count > 1 {
            collectives::sum(numbers);
        }
    }

    /// Returns once every rank has come here.
    #[doc(hidden)]
    pub fn wait(self) {
        self.gather(());
    }
}

#[cfg(feature = "mpi")]
mod collectives {
    use mpi::collective::SystemOperation;
    use mpi::datatype::PartitionMut;
    use mpi::environment::Universe;
    use mpi::topology::SimpleCommunicator;
    use mpi::traits::{Communicator, CommunicatorCollectives};

    use super::{DeserializeOwned, Ranks, Serialize};

    /// The numbers in one message, which MPI counts in 32 bits.
    const BUCKET: usize = 1 << 24;

    pub fn connect() -> Option<(Universe, Ranks)> {
        let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Serialized)?;
        let world = universe.world();
        let [index, count, local] = [world.rank(), world.size(), world.split_shared(0).rank()].map(|one| one as usize);
        Some((universe, Ranks { index, count, local, is_stranded: count == 1 }))
    }

    pub fn gather<T: Serialize + DeserializeOwned>(own: &T) -> Vec<T> {
        let (world, own) = (SimpleCommunicator::world(), serde_json::to_vec(own).expect("messages are plain data"));
        let mut lengths = vec![0; world.size() as usize];
        world.all_gather_into(&i32::try_from(own.len()).expect("messages are small"), &mut lengths[..]);
        let starts: Vec<i32> = (0..lengths.len()).map(|rank| lengths[..rank].iter().sum()).collect();
        let mut all = vec![0_u8; lengths.iter().sum::<i32>() as usize];
        world.all_gather_varcount_into(&own[..], &mut PartitionMut::new(&mut all[..], &lengths[..], &starts[..]));
        let parts = starts.iter().zip(&lengths).map(|(&start, &length)| &all[start as usize..][..length as usize]);
        parts.map(|part| serde_json::from_slice(part).expect("all ranks must be given the same command")).collect()
    }

    pub fn sum(numbers: &mut [f32]) {
        for bucket in numbers.chunks_mut(BUCKET) {
            let own = bucket.to_vec();
            SimpleCommunicator::world().all_reduce_into(&own[..], bucket, SystemOperation::sum());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_cover_everything_once_and_evenly_and_each_rank_has_its_own_gpu() {
        for (count, length) in [(1, 4), (2, 3), (3, 2), (8, 126), (5, 0)] {
            let all: Vec<usize> = (0..length).collect();
            let shares: Vec<_> =
                (0..count).map(|index| Ranks { index, count, ..Ranks::default() }.share(&all)).collect();
            assert_eq!(shares.concat(), all);
            assert!(shares.iter().all(|share| share.len() <= length.div_ceil(count)));
        }
        let third = Ranks { index: 10, count: 16, local: 2, ..Ranks::default() };
        assert_eq!([Device::Cpu, Device::Wgpu(1)].map(|first| third.device(first)), [Device::Cpu, Device::Wgpu(3)]);
    }
}
