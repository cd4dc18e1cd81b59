//! The job that counts the +1 spins of chains with one value of the pin.

use crate::backend::{Batch, Counts, Executor, Items, ObservationRequest, SweepSpec};
use crate::cftp::sample_exactly;
use crate::chains::{Block, Start, Tally};
use crate::dynamics::{BatchState, Footprint, Transition};
use crate::error::Result;
use crate::key::Key;
use crate::run::BlockRun;
use crate::work::{Job, JobControl, JobShape, RoundTarget, Sums};

pub const MEASURE_EVERY: u64 = 4;

/// How chains reach equilibrium.
#[derive(Clone, Copy)]
pub struct Equilibration {
    /// Whether they begin at exact samples, and not with a burn-in.
    pub is_exact: bool,
    /// The first horizon, or the burn-in.
    pub sweeps: u64,
}

pub struct PinnedJob<'a> {
    pub executor: &'a dyn Executor,
    pub equilibration: Equilibration,
    pub block_count: usize,
    /// The number of chains in each block.
    pub chain_count: usize,
    /// The sweeps after the burn-in.
    pub sweeps: u64,
    /// The same for both values of the pin, which couples their chains.
    pub key: Key,
}

impl PinnedJob<'_> {
    fn burn_in(&self) -> u64 {
        if self.equilibration.is_exact { 0 } else { self.equilibration.sweeps }
    }

    pub fn end_time(&self) -> u64 {
        self.burn_in() + self.sweeps
    }
}

impl Transition for PinnedJob<'_> {
    fn executor(&self) -> &dyn Executor {
        self.executor
    }

    fn step(&self, state: &mut BatchState, time: u64, key: Key) -> Result<()> {
        // A burn-in counts back as coupling from the past does, so the two pins stay coupled whatever their starts.
        let key = match self.burn_in().checked_sub(time + 1) {
            Some(remaining_sweeps) => key.at(1).at(remaining_sweeps),
            None => key.at(2).at(time + 1 - self.burn_in()),
        };
        self.executor.sweep(&mut state.batch, SweepSpec::HEAT_BATH, key)
    }

    fn estimate_step_cost(&self, chain_count: usize) -> f64 {
        self.sweeper().sweep_cost(chain_count)
    }
}

impl Sums for Option<Tally> {
    fn merge(&mut self, later: Self) {
        match (self.as_mut(), later) {
            (Some(tally), Some(later)) => tally.add(&later.counts, later.groups),
            (Some(_), None) => {}
            (None, later) => *self = later,
        }
    }
}

impl Job for PinnedJob<'_> {
    type Accumulator = Option<Tally>;
    type Sums = Option<Tally>;

    fn transition(&self) -> &dyn Transition {
        self
    }

    fn get_shape(&self) -> JobShape<'_> {
        let Self { block_count, chain_count, equilibration: Equilibration { is_exact, sweeps }, .. } = *self;
        let (start_steps, items) = (sweeps - self.burn_in(), &[Items::Vertices]);
        JobShape { block_count, chain_count, start_steps, has_bounds: is_exact, items, ..JobShape::default() }
    }

    fn estimate_footprint(&self) -> Footprint {
        let (sweeper, tally_bytes) = (self.sweeper(), self.sweeper().tally_bytes(self.chain_count, false));
        Footprint { shared: 0, per_block: 2 * tally_bytes, per_running_block: sweeper.block_bytes(self.chain_count) }
    }

    fn create_accumulator(&self, _block_index: usize) -> Option<Tally> {
        None
    }

    fn start(
        &self,
        mut batch: Batch,
        runs: &mut [BlockRun<Option<Tally>>],
        control: &JobControl,
    ) -> Result<Option<BatchState>> {
        let (key, Equilibration { is_exact, sweeps }) = (self.get_step_key(batch.first_block), self.equilibration);
        if !is_exact {
            batch.blocks.push(self.sweeper().start(self.chain_count, Start::Random, key.at(0)));
        } else if sample_exactly(self.executor, &mut batch, &[self.chain_count], sweeps, key.at(1), &|| {
            control.should_stop()
        })?
        .is_none()
        {
            return Ok(None);
        }
        control.add_progress(self.get_shape().start_steps);
        runs[0].accumulator = Some(self.sweeper().create_tally(&batch.blocks[0], false)?);
        Ok(Some(batch.into()))
    }

    fn get_step_key(&self, first_block: usize) -> Key {
        self.key.at(first_block as u64)
    }

    fn get_request(&self, time: u64, _target: RoundTarget) -> ObservationRequest<'_> {
        let is_measured = time >= self.burn_in() && (self.end_time() - time).is_multiple_of(MEASURE_EVERY);
        ObservationRequest {
            counts: if is_measured { &[Items::Vertices] } else { &[] },
            ..ObservationRequest::default()
        }
    }

    fn add_counts(&self, tally: &mut Option<Tally>, _items_index: usize, block: &Block, counts: Counts) {
        counts.add_to(tally.as_mut().expect("`start` created the tally"), self.sweeper(), block);
    }

    fn summarize(&self, run: &mut BlockRun<Option<Tally>>, _target: RoundTarget, _parallel: bool) -> Option<Tally> {
        run.accumulator.take()
    }
}
