//! The back end of the SIMD kernels. A batch is one block, and its spins never leave the host.

use std::sync::Arc;

use super::batch::Batch;
use super::executor::{Backend, BatchDemand, BatchLimits, Executor, Features, SweepSpec};
use super::observation::{Counts, Observation, ObservationRequest, Observer};
use crate::chains::{Start, Sweeper, UpdateRule};
use crate::error::Result;
use crate::key::Key;
use crate::model::Model;

/// The preferred cost of a task, in the units of [`Sweeper::sweep_cost`]: about a millisecond.
const TASK_COST: f64 = 3e7;
/// The cost below which dispatching a task would take a noticeable share of its time.
const MIN_TASK_COST: f64 = 3e6;
/// The number of tasks for each thread that keeps the load balanced when small blocks are bundled.
const TASKS_PER_THREAD: usize = 8;

/// The processor's cores.
#[derive(Clone, Copy, Debug, Default)]
pub struct CpuBackend;

impl Backend for CpuBackend {
    fn features(&self) -> Features {
        Features { random_scan: true, metropolis: true, host_operations: true, folded_tori: true }
    }

    fn gpu_name(&self) -> Option<&str> {
        None
    }

    fn load_model(&self, sweeper: Arc<Sweeper>) -> Result<Arc<dyn Executor>> {
        Ok(Arc::new(CpuExecutor(sweeper)))
    }
}

/// The executor of [`CpuBackend`].
pub struct CpuExecutor(pub Arc<Sweeper>);

impl Executor for CpuExecutor {
    fn sweeper(&self) -> &Arc<Sweeper> {
        &self.0
    }

    fn with_model(&self, model: &Model) -> Result<Arc<dyn Executor>> {
        CpuBackend.load_model(Arc::new(self.0.with_model(model)?))
    }

    fn get_batch_limits(&self, demand: &BatchDemand) -> Result<BatchLimits> {
        let [minimum, preferred] = [MIN_TASK_COST, TASK_COST].map(|cost| (cost / demand.block_cost) as usize);
        let balanced = demand.block_count / (demand.thread_count * TASKS_PER_THREAD);
        let blocks_per_task = preferred.min(balanced).max(minimum).max(1);
        Ok(BatchLimits { concurrent_tasks: demand.thread_count, blocks_per_task, transfer_bytes: 0 })
    }

    fn is_batched(&self) -> bool {
        false
    }

    fn derive_key(&self, root: Key, purpose: &str, first_block: usize) -> Key {
        root.named(purpose).at(first_block as u64)
    }

    fn sweep(&self, batch: &mut Batch, SweepSpec { rule, scan }: SweepSpec, key: Key) -> Result<()> {
        match &mut batch.lower_blocks[..] {
            [lower] => {
                assert_eq!(rule, UpdateRule::HeatBath, "bounding chains need a monotone rule");
                self.0.update_bounds(&mut batch.blocks[0], lower, scan, key, batch.parallel);
            }
            _ => self.0.update_by_rule(&mut batch.blocks[0], rule, scan, key, batch.parallel),
        }
        Ok(())
    }

    fn reset_bounds(&self, batch: &mut Batch, chain_counts: &[usize]) -> Result<()> {
        for (blocks, start) in [(&mut batch.blocks, Start::Plus), (&mut batch.lower_blocks, Start::Minus)] {
            blocks.clear();
            // Neither start reads the key.
            blocks.push(self.0.start(chain_counts[0], start, Key::new(0)));
        }
        batch.is_bounding = true;
        Ok(())
    }

    fn flag_coalesced(&self, batch: &mut Batch, remaining_sweeps: u64, flags: &mut [bool]) -> Result<()> {
        let (upper, lower) = (&batch.blocks[0], &batch.lower_blocks[0]);
        let has_no_difference = || self.0.count_differences(upper, lower, batch.parallel).iter().all(|&n| n == 0);
        // `==` returns at the first difference and so is nearly free, but it also compares the unused lanes.
        flags[0] = upper == lower || (remaining_sweeps == 0 && has_no_difference());
        Ok(())
    }

    fn observe(
        &self,
        Batch { blocks, readings, parallel, .. }: &mut Batch,
        time: u64,
        request: ObservationRequest,
        observers: &mut [&mut dyn Observer],
    ) -> Result<()> {
        let (block, observer) = (&blocks[0], &mut observers[0]);
        if request.readings {
            self.0.measure_with_precision(block, readings, request.energy_precision, *parallel);
        }
        for items_index in 0..request.counts.len() {
            observer.add_counts(items_index, block, Counts::FromSpins { parallel: *parallel });
        }
        if request.is_recorded() {
            observer.record(Observation { time, readings: request.readings.then_some(readings), block });
        }
        Ok(())
    }

    fn flush(&self, _: &mut Batch, _: &mut [&mut dyn Observer]) -> Result<()> {
        Ok(())
    }

    fn download(&self, _: &mut Batch) -> Result<()> {
        Ok(())
    }
}
