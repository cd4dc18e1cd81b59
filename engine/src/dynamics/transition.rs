//! The interface of a Markov transition, and the state that it acts on.

use std::ops::Range;
use std::sync::OnceLock;

use rayon::ThreadPool;

use super::replicas::Replicas;
use crate::backend::{Batch, Executor};
use crate::chains::{Block, Sweeper};
use crate::error::Result;
use crate::key::Key;

/// The state of one block's chains between rounds, on the host.
pub struct BlockState {
    /// The chains that are measured; of bounding chains, the upper bound.
    pub block: Block,
    /// The lower bound of bounding chains.
    pub lower_block: Option<Block>,
    /// The same chains at the higher temperatures of replica exchange.
    pub replicas: Option<Replicas<Block>>,
}

impl From<Block> for BlockState {
    fn from(block: Block) -> Self {
        Self { block, lower_block: None, replicas: None }
    }
}

/// The state of a batch's chains during a round. A batch with replicas has one block.
pub struct BatchState {
    pub batch: Batch,
    pub replicas: Option<Replicas<Batch>>,
}

impl From<Batch> for BatchState {
    fn from(batch: Batch) -> Self {
        Self { batch, replicas: None }
    }
}

impl BatchState {
    /// Moves the blocks' states into an empty batch.
    pub fn gather(batch: Batch, states: impl Iterator<Item = BlockState>) -> Self {
        let (parallel, mut state) = (batch.parallel, Self::from(batch));
        for BlockState { block, lower_block, replicas } in states {
            state.batch.blocks.push(block);
            state.batch.is_bounding = lower_block.is_some();
            state.batch.lower_blocks.extend(lower_block);
            state.replicas = replicas.map(|replicas| replicas.map(|block| Batch::from_block(block, parallel)));
        }
        state
    }

    /// The inverse of [`Self::gather`].
    pub fn scatter(self) -> impl Iterator<Item = BlockState> {
        let mut replicas = self.replicas.map(|replicas| replicas.map(Batch::into_block));
        let mut lower_blocks = self.batch.lower_blocks.into_iter();
        let to_state = move |block| BlockState { block, lower_block: lower_blocks.next(), replicas: replicas.take() };
        self.batch.blocks.into_iter().map(to_state)
    }
}

/// Memory in bytes that is still to be allocated.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    /// What all blocks share: tables, and results that are kept in memory.
    pub shared: u128,
    /// What a block holds between rounds.
    pub per_block: usize,
    /// What a block takes in addition while it is being advanced.
    pub per_running_block: usize,
}

/// How the chains at the model's own temperature were sampled exactly.
pub struct ExactStart<'a> {
    pub horizon: u64,
    /// The key for further exact samples.
    pub key: Key,
    pub should_stop: &'a dyn Fn() -> bool,
}

/// A Markov transition. One *step* is a sweep, or one cycle of a dynamics that has several kinds of update.
pub trait Transition: Sync {
    /// The executor of the model itself, which also measures the chains.
    fn executor(&self) -> &dyn Executor;

    fn sweeper(&self) -> &Sweeper {
        self.executor().sweeper()
    }

    /// Makes the step from `time` to `time + 1`. `key` is that of all the batch's steps.
    fn step(&self, state: &mut BatchState, time: u64, key: Key) -> Result<()>;

    /// Completes the state at `time` before it is observed. Repeating the call changes nothing.
    fn prepare_observation(&self, _batch: &mut Batch, _time: u64, _key: Key) {}

    /// The cost of a step of `chain_count` chains, in the units of [`Sweeper::sweep_cost`].
    fn estimate_step_cost(&self, chain_count: usize) -> f64;

    /// The cost of the steps at `times`, in multiples of [`Self::estimate_step_cost`].
    fn weigh_steps(&self, times: Range<u64>) -> f64 {
        (times.end - times.start) as f64
    }

    /// The memory of its tables, and of blocks of `chain_count` chains.
    fn estimate_footprint(&self, chain_count: usize) -> Footprint {
        Footprint { per_block: self.sweeper().block_bytes(chain_count), ..Footprint::default() }
    }

    /// Builds the tables for the steps at `times`, or for the first of those, and returns the time that they reach.
    /// The driver calls it after its memory check and while no block is being advanced.
    fn build_tables(&self, times: Range<u64>, _pool: &ThreadPool) -> Result<u64> {
        Ok(times.end)
    }

    /// Whether [`Self::build_tables`] may cover only some steps, so that all blocks must advance together.
    fn has_time_dependent_tables(&self) -> bool {
        false
    }

    /// The state of chains that begin as `batch`; `None` if an exact start was stopped.
    fn initialize(&self, batch: Batch, _exact_start: Option<ExactStart>) -> Result<Option<BatchState>> {
        Ok(Some(batch.into()))
    }

    /// How often a step of `chain_count` chains updates each spin, summed over all temperatures.
    fn count_passes(&self, _chain_count: usize) -> u64 {
        1
    }

    /// Whether it flips whole states or clusters at once.
    fn has_collective_flips(&self) -> bool {
        false
    }

    /// The number of consecutive chains that share their sites, and so are independent only in equilibrium.
    fn count_correlated_chains(&self) -> usize {
        1
    }
}

/// Tables that are built once, by [`Transition::build_tables`].
pub(super) struct LazyTables<T>(OnceLock<T>);

impl<T: Send + Sync> LazyTables<T> {
    pub fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn build(&self, pool: &ThreadPool, build: impl FnOnce() -> Result<T> + Send) -> Result<()> {
        if self.0.get().is_none() {
            let tables = pool.install(build)?;
            self.0.get_or_init(|| tables);
        }
        Ok(())
    }

    pub fn get(&self) -> &T {
        self.0.get().expect("the driver builds the tables before the first step")
    }
}
