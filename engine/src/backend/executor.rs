//! The traits that a back end implements.

use std::sync::Arc;

use parking_lot::MutexGuard;

use super::batch::Batch;
use super::observation::{Items, ObservationRequest, Observer};
use crate::chains::{Lanes, Scan, Sweeper, UpdateRule};
use crate::error::Result;
use crate::key::Key;
use crate::model::Model;

/// What a back end offers, or a dynamics requires, besides heat-bath sweeps in colour order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features {
    /// [`Scan::Random`].
    pub random_scan: bool,
    /// [`UpdateRule::Metropolis`].
    pub metropolis: bool,
    /// Operations on the host's copy of the spins at every step, at no cost for transfers.
    pub host_operations: bool,
    /// Tori that are folded into the lanes.
    pub folded_tori: bool,
}

impl Features {
    /// Whether each feature of `required` is among these.
    pub fn includes(self, required: Self) -> bool {
        self.random_scan >= required.random_scan
            && self.metropolis >= required.metropolis
            && self.host_operations >= required.host_operations
            && self.folded_tori >= required.folded_tori
    }
}

/// The updates of one call of [`Executor::sweep`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SweepSpec {
    /// How a site is updated. Bounding chains need [`UpdateRule::HeatBath`], which is monotone.
    pub rule: UpdateRule,
    /// Which sites are updated.
    pub scan: Scan,
}

impl SweepSpec {
    /// A heat-bath sweep in colour order, which every back end offers.
    pub const HEAT_BATH: Self = Self { rule: UpdateRule::HeatBath, scan: Scan::Sweep };
}

/// Hardware that runs sweeps.
pub trait Backend: Sync {
    /// What it offers.
    fn features(&self) -> Features;

    /// The name of the GPU, if it is one.
    fn gpu_name(&self) -> Option<&str>;

    /// Builds its own tables for the sweeper's model, on the current rayon pool.
    fn load_model(&self, sweeper: Arc<Sweeper>) -> Result<Arc<dyn Executor>>;
}

/// The size of a job's work, from which an executor derives its [`BatchLimits`].
#[derive(Clone, Copy, Debug)]
pub struct BatchDemand<'a> {
    /// The number of blocks to advance.
    pub block_count: usize,
    /// The number of chains in the largest block.
    pub chain_count: usize,
    /// The cost of one block's share of the round, in the units of [`Sweeper::sweep_cost`].
    pub block_cost: f64,
    /// Whether the blocks are bounding chains at some time.
    pub has_bounds: bool,
    /// What is counted.
    pub items: &'a [Items],
    /// The number of threads in the pool.
    pub thread_count: usize,
}

/// How the scheduler divides a round into tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BatchLimits {
    /// The number of tasks that may run at once, each on a thread of the pool.
    pub concurrent_tasks: usize,
    /// The most blocks in a task.
    pub blocks_per_task: usize,
    /// The host memory that transfers to and from the device take for each block of a running task.
    pub transfer_bytes: usize,
}

/// A back end's tables for one model, and its operations on batches.
///
/// An operation may be asynchronous. Operations on one batch take effect in order, and a failure may be reported by a
/// later one.
pub trait Executor: Send + Sync {
    /// The model with its layout and host tables.
    fn sweeper(&self) -> &Arc<Sweeper>;

    /// An executor for another model on the same graph, which accepts the same batches.
    fn with_model(&self, model: &Model) -> Result<Arc<dyn Executor>>;

    /// The division of a round into tasks; an error if the job exceeds a limit of the hardware.
    fn get_batch_limits(&self, demand: &BatchDemand) -> Result<BatchLimits>;

    /// Whether a batch may hold several blocks. Their random numbers then depend on their indices besides the key.
    fn is_batched(&self) -> bool;

    /// The key for one `purpose` of the batch that begins with `first_block`. The random numbers that a block gets
    /// from it must not depend on the other blocks of its batch.
    fn derive_key(&self, root: Key, purpose: &str, first_block: usize) -> Key;

    /// Waits for exclusive use of the device, if concurrent runs cannot share it.
    fn lock_device(&self) -> Option<MutexGuard<'_, ()>> {
        None
    }

    /// Updates every chain, or both bounds of bounding chains with the same random numbers.
    fn sweep(&self, batch: &mut Batch, spec: SweepSpec, key: Key) -> Result<()>;

    /// Sets the batch to bounding chains that enclose every state, with a block for each of `chain_counts`.
    fn reset_bounds(&self, batch: &mut Batch, chain_counts: &[usize]) -> Result<()>;

    /// Sets the flag of each block whose bounds are equal in every chain. To save time it may miss such a block,
    /// unless `remaining_sweeps` is 0.
    fn flag_coalesced(&self, batch: &mut Batch, remaining_sweeps: u64, flags: &mut [bool]) -> Result<()>;

    /// Measures the current spins. Each block's observer gets the result in this call, a later one or [`Self::flush`].
    fn observe(
        &self,
        batch: &mut Batch,
        time: u64,
        request: ObservationRequest,
        observers: &mut [&mut dyn Observer],
    ) -> Result<()>;

    /// Waits for all operations on the batch, and delivers its pending observations.
    fn flush(&self, batch: &mut Batch, observers: &mut [&mut dyn Observer]) -> Result<()>;

    /// Makes the host's spins current and frees the device's. The batch must have no pending observations.
    fn download(&self, batch: &mut Batch) -> Result<()>;

    /// Exchanges the chains in `lanes` between two batches of one block each.
    fn swap_lanes(&self, first: &mut Batch, second: &mut Batch, lanes: Lanes) -> Result<()> {
        self.download(first)?;
        self.download(second)?;
        self.sweeper().swap_lanes(first.block_mut(), second.block_mut(), lanes);
        Ok(())
    }
}
