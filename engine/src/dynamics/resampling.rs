//! Draws the eliminated spins anew for every observation, while another dynamics advances the rest.
//!
//! That dynamics runs on the residual model, where those spins are pinned. They interact with no other free spin, so
//! their values between two observations do not matter.

use std::ops::Range;
use std::sync::Arc;

use rayon::ThreadPool;

use super::transition::{BatchState, ExactStart, Footprint, Transition};
use crate::backend::{Batch, Executor};
use crate::elimination::Conditionals;
use crate::error::Result;
use crate::key::Key;

pub struct Resampling {
    /// It makes no step if every spin is eliminated.
    pub inner: Box<dyn Transition>,
    pub conditionals: Arc<Conditionals>,
    /// The usual number of steps between observations, for costs.
    pub interval: u64,
}

impl Resampling {
    fn get_active_inner(&self) -> Option<&dyn Transition> {
        (!self.conditionals.tree.is_complete()).then_some(&*self.inner)
    }
}

impl Transition for Resampling {
    fn executor(&self) -> &dyn Executor {
        self.inner.executor()
    }

    fn step(&self, state: &mut BatchState, time: u64, key: Key) -> Result<()> {
        self.get_active_inner().map_or(Ok(()), |inner| inner.step(state, time, key))
    }

    fn prepare_observation(&self, batch: &mut Batch, time: u64, key: Key) {
        self.conditionals.sample_block(self.sweeper(), batch.block_mut(), key.named("elimination").at(time));
    }

    fn estimate_step_cost(&self, chain_count: usize) -> f64 {
        // Measuring costs about as much as a sweep.
        let inner_cost = self.inner.estimate_step_cost(chain_count);
        let observation_cost = self.conditionals.estimate_sample_cost(chain_count) + inner_cost;
        self.get_active_inner().map_or(0.0, |_| inner_cost) + observation_cost / self.interval as f64
    }

    fn estimate_footprint(&self, chain_count: usize) -> Footprint {
        self.inner.estimate_footprint(chain_count)
    }

    fn build_tables(&self, times: Range<u64>, pool: &ThreadPool) -> Result<u64> {
        self.inner.build_tables(times, pool)
    }

    fn initialize(&self, batch: Batch, exact_start: Option<ExactStart>) -> Result<Option<BatchState>> {
        self.inner.initialize(batch, exact_start)
    }

    fn count_passes(&self, chain_count: usize) -> u64 {
        self.get_active_inner().map_or(0, |inner| inner.count_passes(chain_count))
    }

    fn has_collective_flips(&self) -> bool {
        self.inner.has_collective_flips()
    }

    fn count_correlated_chains(&self) -> usize {
        self.inner.count_correlated_chains()
    }
}
