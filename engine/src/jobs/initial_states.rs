//! The initial states of a [`SamplingJob`], for each [`Origin`].

use std::cell::Cell;

use rayon::prelude::*;

use super::bond_start::BondStart;
use super::sampling::SamplingJob;
use crate::backend::{Batch, CpuExecutor};
use crate::cftp::sample_exactly;
use crate::chains::{Block, Start};
use crate::dynamics::{anneal_random_groups, seed_random_groups};
use crate::error::Result;
use crate::key::Key;
use crate::run::{BlockRun, Origin, SampleAccumulator};
use crate::work::{Job, JobControl};

/// The cost of the annealed groups of a dispersed start, in the units of `Sweeper::sweep_cost`, and their most sweeps.
const ANNEALING_COST: f64 = 5e8;
const MAX_ANNEALING_SWEEPS: u64 = 1024;

impl SamplingJob<'_> {
    pub(super) fn get_origin_key(&self, block_index: usize) -> Key {
        self.plan.key.named("origin").at(block_index as u64)
    }

    /// Fills the empty `batch`, and records the horizons of exact starts. Returns `false` if `control` stops it.
    pub(super) fn fill_initial_states(
        &self,
        batch: &mut Batch,
        runs: &mut [BlockRun<SampleAccumulator>],
        control: &JobControl,
    ) -> Result<bool> {
        if let Some(first_horizon) = self.plan.origin.get_spin_horizon() {
            let chain_counts: Vec<_> = runs.iter().map(|run| self.blocks.chains(run.index).len()).collect();
            let Some(horizons) = self.couple_spins(batch, &chain_counts, first_horizon, control)? else {
                return Ok(false);
            };
            runs.iter_mut().zip(horizons).for_each(|(run, horizon)| run.accumulator.horizon = Some(horizon));
        } else {
            let parallel = batch.parallel;
            batch.blocks = runs
                .par_iter_mut()
                .map(|run| self.create_block(run.index, parallel, control))
                .collect::<Result<_>>()?;
            if control.should_stop() {
                return Ok(false);
            }
        }
        let Some(BondStart { graph, first_horizon, .. }) = &self.bond_start else { return Ok(true) };
        Ok(runs.par_iter_mut().zip(&mut batch.blocks).all(|(run, block)| {
            let key = self.get_origin_key(run.index);
            let horizon = graph.sample_block(self.sweeper(), block, *first_horizon, key, &|| control.should_stop());
            run.accumulator.horizon = run.accumulator.horizon.max(horizon);
            control.add_progress(*first_horizon);
            horizon.is_some()
        }))
    }

    /// A block that bounding chains of spins do not fill.
    fn create_block(&self, block_index: usize, parallel: bool, control: &JobControl) -> Result<Block> {
        let (chains, key) = (self.blocks.chains(block_index), self.get_origin_key(block_index));
        let start = match self.plan.origin {
            Origin::Dispersed { .. } => Start::Dispersed,
            Origin::Random => Start::Random,
            Origin::Minus => Start::Minus,
            Origin::Given => Start::States { states: self.inputs.states, first: chains.start },
            // Exact samples replace the free spins of the other origins.
            _ => Start::Plus,
        };
        let mut batch = Batch::from_block(self.sweeper().start(chains.len(), start, key), parallel);
        if let Some(conditionals) = self.inputs.conditionals.filter(|_| self.plan.starts_by_elimination()) {
            conditionals.sample_block(self.sweeper(), batch.block_mut(), key);
        }
        if block_index == 0 && self.plan.origin.is_dispersed() {
            // Independent of the burn-in, which a trial does not know yet.
            let sweep_count =
                ((ANNEALING_COST / self.sweeper().sweep_cost(chains.len())) as u64).min(MAX_ANNEALING_SWEEPS);
            let host = CpuExecutor(self.transition().executor().sweeper().clone());
            anneal_random_groups(&host, &mut batch, sweep_count, key.named("annealed"), &|| control.should_stop())?;
            seed_random_groups(&host, &mut batch, self.inputs.states)?;
        }
        Ok(batch.into_block())
    }

    /// Fills `batch` by coupling from the past on spins, and returns each block's horizon; `None` if `control` stops it.
    fn couple_spins(
        &self,
        batch: &mut Batch,
        chain_counts: &[usize],
        first_horizon: u64,
        control: &JobControl,
    ) -> Result<Option<Vec<u64>>> {
        let residual_executor = self.bond_start.as_ref().and_then(|start| start.residual_executor.as_deref());
        let (executor, block_count) =
            (residual_executor.unwrap_or(self.transition().executor()), chain_counts.len() as u64);
        let unreported_sweeps = Cell::new(first_horizon);
        let reports_each_sweep = self.estimate_step_cost() * block_count as f64 > JobControl::PROGRESS_COST;
        let should_stop = || {
            if reports_each_sweep && unreported_sweeps.get() > 0 {
                unreported_sweeps.update(|count| count - 1);
                control.add_progress(block_count);
            }
            control.should_stop()
        };
        // The pilot's horizon is optimal for one block, but one slow lane makes its whole batch start again.
        let is_shared = executor.is_batched() && self.blocks.block_count() > 1;
        let horizon = if is_shared { first_horizon * 3 / 2 } else { first_horizon };
        let key = executor.derive_key(self.plan.key, "origin", batch.first_block);
        let horizons = sample_exactly(executor, batch, chain_counts, horizon, key, &should_stop)?;
        control.add_progress(unreported_sweeps.get() * block_count);
        Ok(horizons)
    }
}
