//! Coupling from the past on the spins of a whole batch, on any back end.

use super::from_the_past::{BoundingChains, couple_from_the_past};
use crate::backend::{Batch, Executor, SweepSpec};
use crate::error::{Error, Result};
use crate::key::Key;

/// Fills `batch` with independent exact samples, a block for each of `chain_counts`. Returns the horizon in sweeps at
/// which each block coalesced, or `None` if `should_stop`, which is called before every sweep, returns true.
///
/// A lane's sample depends neither on `first_horizon` nor on the other lanes, which affect only the cost. Nothing but
/// `should_stop` bounds the time, since discarding slow lanes would bias the rest: run a pilot on another key first.
pub fn sample_exactly(
    executor: &dyn Executor,
    batch: &mut Batch,
    chain_counts: &[usize],
    first_horizon: u64,
    key: Key,
    should_stop: &dyn Fn() -> bool,
) -> Result<Option<Vec<u64>>> {
    let (is_coalesced, horizons) = (vec![false; chain_counts.len()], vec![None; chain_counts.len()]);
    let mut bounds = SpinBounds { executor, batch, chain_counts, should_stop, is_coalesced, horizons };
    match couple_from_the_past(&mut bounds, first_horizon, key) {
        Ok(_) => Ok(bounds.horizons.into_iter().collect()),
        Err(Interruption::Stopped) => Ok(None),
        Err(Interruption::Failed(error)) => Err(error),
    }
}

struct SpinBounds<'a> {
    executor: &'a dyn Executor,
    batch: &'a mut Batch,
    chain_counts: &'a [usize],
    should_stop: &'a dyn Fn() -> bool,
    /// For each block, whether it has coalesced in the current attempt.
    is_coalesced: Vec<bool>,
    /// For each block, the first horizon at which it coalesced.
    horizons: Vec<Option<u64>>,
}

enum Interruption {
    Stopped,
    Failed(Error),
}

impl From<Error> for Interruption {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl BoundingChains for SpinBounds<'_> {
    type Interruption = Interruption;

    fn reset_bounds(&mut self) -> std::result::Result<(), Interruption> {
        self.is_coalesced.fill(false);
        Ok(self.executor.reset_bounds(self.batch, self.chain_counts)?)
    }

    fn sweep(&mut self, remaining_sweeps: u64, key: Key) -> std::result::Result<(), Interruption> {
        if (self.should_stop)() {
            return Err(Interruption::Stopped);
        }
        self.executor.sweep(self.batch, SweepSpec::HEAT_BATH, key)?;
        if self.batch.is_bounding {
            self.executor.flag_coalesced(self.batch, remaining_sweeps, &mut self.is_coalesced)?;
            if !self.is_coalesced.contains(&false) {
                self.batch.drop_lower_bound();
            }
        }
        Ok(())
    }

    fn finish_attempt(&mut self, horizon: u64) -> bool {
        for (block_horizon, is_coalesced) in self.horizons.iter_mut().zip(&self.is_coalesced) {
            *block_horizon = block_horizon.or(is_coalesced.then_some(horizon));
        }
        !self.batch.is_bounding
    }
}
