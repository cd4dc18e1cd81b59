//! The interface between the driver and a command.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crossbeam::utils::CachePadded;
use rayon::ThreadPool;
use serde::{Deserialize, Serialize};

use crate::backend::{Backend, Batch, Counts, Items, Observation, ObservationRequest};
use crate::chains::Block;
use crate::dynamics::{BatchState, Footprint, Transition};
use crate::error::Result;
use crate::key::Key;
use crate::monitor::{MappedMonitor, Monitor, Stage};
use crate::output::StreamEntry;
use crate::run::BlockRun;

/// The resources of a run.
#[derive(Clone, Copy)]
pub struct Runtime<'a> {
    pub pool: &'a ThreadPool,
    pub backend: &'a dyn Backend,
    pub monitor: &'a dyn Monitor,
}

impl Runtime<'_> {
    /// Runs `work`, whose progress is reported as that of `stage`.
    pub fn run_stage<T>(self, stage: Stage, work: impl FnOnce(Runtime) -> T) -> T {
        work(Runtime { monitor: &MappedMonitor(self.monitor, |progress| stage.map_progress(progress)), ..self })
    }
}

/// The end of a round, which every block reaches before the next round is planned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RoundTarget {
    pub time: u64,
    /// Whether the job ends there too. Its final spins are then current only where an observation requests them.
    pub is_last: bool,
}

/// The size of a job.
#[derive(Clone, Copy, Debug, Default)]
pub struct JobShape<'a> {
    /// What a memory error calls the job, if not "the run".
    pub description: Option<&'static str>,
    pub block_count: usize,
    /// The number of chains in the largest block.
    pub chain_count: usize,
    /// The number of steps that the initialisation of a block counts for, in costs and in progress.
    pub start_steps: u64,
    /// The blocks that [`Job::take_started_block`] still holds.
    pub started_block_count: usize,
    /// The time that all blocks have reached before the job.
    pub start_time: u64,
    /// Whether the blocks are bounding chains at some time.
    pub has_bounds: bool,
    /// Whether [`Job::start`] and the transition accept a batch of several blocks.
    pub is_batchable: bool,
    /// What its observations count.
    pub items: &'a [Items],
}

/// The result of consecutive blocks.
pub trait Sums: Default + Send {
    /// Adds the sums of the next blocks. Floating-point sums depend on the order, so the driver fixes it.
    fn merge(&mut self, later: Self);
}

impl<T: Send> Sums for Vec<T> {
    fn merge(&mut self, mut later: Self) {
        self.append(&mut later);
    }
}

/// Blocks of chains that advance by one transition, and what is measured on them.
pub trait Job: Sync {
    /// A block's running sums.
    type Accumulator: Send;
    type Sums: Sums;

    fn transition(&self) -> &dyn Transition;

    fn get_shape(&self) -> JobShape<'_>;

    /// Its memory besides that of the transition.
    fn estimate_footprint(&self) -> Footprint;

    /// The accumulator of a block that has not begun. It should hold little memory.
    fn create_accumulator(&self, block_index: usize) -> Self::Accumulator;

    /// The block with this index, if it has been advanced before the job. It is asked for once.
    fn take_started_block(&self, _block_index: usize) -> Option<BlockRun<Self::Accumulator>> {
        None
    }

    /// Fills the empty `batch` with the initial states of `runs`; `None` if `control` stops it.
    fn start(
        &self,
        batch: Batch,
        runs: &mut [BlockRun<Self::Accumulator>],
        control: &JobControl,
    ) -> Result<Option<BatchState>>;

    /// The key of all steps of the batch that begins with `first_block`.
    fn get_step_key(&self, first_block: usize) -> Key;

    /// What to measure at `time`, in a round that ends at `target`.
    fn get_request(&self, _time: u64, _target: RoundTarget) -> ObservationRequest<'_> {
        ObservationRequest::default()
    }

    /// Adds the readings or spins that [`Self::get_request`] asked for.
    fn record(&self, _run: &mut BlockRun<Self::Accumulator>, _observation: Observation, _target: RoundTarget) {}

    /// Adds the counts that [`Self::get_request`] asked for.
    fn add_counts(&self, _accumulator: &mut Self::Accumulator, _items_index: usize, _block: &Block, _counts: Counts) {}

    /// The most measurements that one call of [`Self::add_counts`] may cover.
    fn max_counted_measurements(&self, _accumulator: &Self::Accumulator) -> u64 {
        1
    }

    /// Receives, at every poll, the sums of the blocks that have ended the current round.
    fn report_partial_sums(&self, _sums: &Self::Sums) {}

    /// Writes what another rank has streamed.
    fn write_entry(&self, _entry: StreamEntry) {}

    /// The sums over a block's whole past, at the end of a round. The block may have been stopped before `target`.
    fn summarize(&self, run: &mut BlockRun<Self::Accumulator>, target: RoundTarget, parallel: bool) -> Self::Sums;
}

/// The cancellation flag and the progress counter that a job's tasks share.
pub struct JobControl<'a> {
    monitor: &'a dyn Monitor,
    has_failed: AtomicBool,
    completed_steps: CachePadded<AtomicU64>,
}

impl<'a> JobControl<'a> {
    /// The work between two updates of the progress counter, in the units of `Sweeper::sweep_cost`: about a
    /// millisecond. With more frequent updates the threads would contend for it.
    pub const PROGRESS_COST: f64 = 3e7;

    pub(super) fn new(monitor: &'a dyn Monitor) -> Self {
        Self { monitor, has_failed: AtomicBool::new(false), completed_steps: CachePadded::default() }
    }

    /// Whether tasks should return before their next step.
    pub fn should_stop(&self) -> bool {
        self.has_failed.load(Relaxed) || self.monitor.should_stop()
    }

    /// Stops the other tasks after one has failed.
    pub(super) fn cancel(&self) {
        self.has_failed.store(true, Relaxed);
    }

    /// Counts steps, summed over blocks.
    pub fn add_progress(&self, step_count: u64) {
        self.completed_steps.fetch_add(step_count, Relaxed);
    }

    pub(super) fn completed_steps(&self) -> u64 {
        self.completed_steps.load(Relaxed)
    }
}
