//! The cluster dynamics: a Swendsen–Wang update, followed by heat-bath sweeps that cost a quarter as much.

use std::ops::Range;
use std::sync::Arc;

use rayon::ThreadPool;

use super::single_site::run_sweeps;
use super::transition::{BatchState, Footprint, LazyTables, Transition};
use crate::backend::Executor;
use crate::chains::Clusters;
use crate::error::Result;
use crate::key::Key;

/// The cost of a step's sweeps relative to its cluster update.
const SWEEP_COST_RATIO: f64 = 0.25;
const MAX_SWEEPS_PER_STEP: u64 = 16;

pub struct ClusterDynamics {
    executor: Arc<dyn Executor>,
    clusters: LazyTables<Clusters>,
}

impl ClusterDynamics {
    pub fn new(executor: Arc<dyn Executor>) -> Self {
        Self { executor, clusters: LazyTables::new() }
    }

    /// The sweeps in a step. They equilibrate small clusters far more cheaply, and move spins whose bonds are strong.
    fn count_sweeps(&self, chain_count: usize) -> u64 {
        let budget = SWEEP_COST_RATIO * Clusters::estimate_cost(self.sweeper().model(), chain_count);
        ((budget / self.sweeper().sweep_cost(chain_count)) as u64).clamp(1, MAX_SWEEPS_PER_STEP)
    }
}

impl Transition for ClusterDynamics {
    fn executor(&self) -> &dyn Executor {
        &*self.executor
    }

    fn step(&self, BatchState { batch, .. }: &mut BatchState, time: u64, key: Key) -> Result<()> {
        let (key, parallel, chain_count) = (key.at(time), batch.parallel, batch.blocks[0].chain_count());
        self.clusters.get().update(self.sweeper(), batch.block_mut(), key.at(0), parallel);
        run_sweeps(self.executor(), batch, 0..self.count_sweeps(chain_count), key.at(1))
    }

    fn estimate_step_cost(&self, chain_count: usize) -> f64 {
        (1.0 + SWEEP_COST_RATIO) * Clusters::estimate_cost(self.sweeper().model(), chain_count)
    }

    fn estimate_footprint(&self, chain_count: usize) -> Footprint {
        Footprint {
            shared: Clusters::table_bytes(self.sweeper().model()) as u128,
            per_block: self.sweeper().block_bytes(chain_count),
            per_running_block: Clusters::working_bytes(self.sweeper().model(), chain_count),
        }
    }

    fn build_tables(&self, times: Range<u64>, pool: &ThreadPool) -> Result<u64> {
        self.clusters.build(pool, || Clusters::new(self.sweeper())).map(|()| times.end)
    }

    fn count_passes(&self, chain_count: usize) -> u64 {
        1 + self.count_sweeps(chain_count)
    }

    fn has_collective_flips(&self) -> bool {
        true
    }
}
