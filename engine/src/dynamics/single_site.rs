//! Single-site updates by the heat-bath or the Metropolis rule, in colour order or at random sites.

use std::ops::Range;
use std::sync::Arc;

use rayon::ThreadPool;

use super::transition::{BatchState, Footprint, Transition};
use crate::backend::{Batch, Executor, SweepSpec};
use crate::chains::{Scan, Sweeper, UpdateRule};
use crate::error::Result;
use crate::key::Key;

/// The cost of a sweep that does not depend on the model, in the units of [`Sweeper::sweep_cost`]. It includes a share
/// of a measurement.
const SWEEP_OVERHEAD: f64 = 3e4;

pub struct SingleSite {
    pub executor: Arc<dyn Executor>,
    pub spec: SweepSpec,
}

impl Transition for SingleSite {
    fn executor(&self) -> &dyn Executor {
        &*self.executor
    }

    fn step(&self, state: &mut BatchState, time: u64, key: Key) -> Result<()> {
        self.executor.sweep(&mut state.batch, self.spec, key.at(time))
    }

    fn estimate_step_cost(&self, chain_count: usize) -> f64 {
        estimate_sweep_cost(self.sweeper(), chain_count)
    }

    fn estimate_footprint(&self, chain_count: usize) -> Footprint {
        let shared = self.sweeper().estimate_rule_bytes(self.spec.rule) as u128;
        Footprint { shared, per_block: self.sweeper().block_bytes(chain_count), per_running_block: 0 }
    }

    fn build_tables(&self, times: Range<u64>, pool: &ThreadPool) -> Result<u64> {
        // The heat bath's are built with the sweeper.
        if self.spec.rule != UpdateRule::HeatBath {
            pool.install(|| self.sweeper().build_rule_tables(self.spec.rule));
        }
        Ok(times.end)
    }

    fn count_correlated_chains(&self) -> usize {
        if self.spec.scan == Scan::Sweep { 1 } else { self.sweeper().max_chains() }
    }
}

pub(super) fn estimate_sweep_cost(sweeper: &Sweeper, chain_count: usize) -> f64 {
    sweeper.sweep_cost(chain_count) + SWEEP_OVERHEAD
}

/// Makes a heat-bath sweep in colour order with each child of `key` in `indices`, as part of a compound step.
pub fn run_sweeps(
    executor: &dyn Executor,
    batch: &mut Batch,
    indices: impl IntoIterator<Item = u64>,
    key: Key,
) -> Result<()> {
    indices.into_iter().try_for_each(|index| executor.sweep(batch, SweepSpec::HEAT_BATH, key.at(index)))
}
