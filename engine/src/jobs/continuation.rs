//! A job that continues chains which already exist.

use super::sample_sums::ItemSumsList;
use crate::backend::{Batch, Counts, Items, ObservationRequest};
use crate::chains::Block;
use crate::dynamics::{BatchState, BlockState, Footprint, Transition};
use crate::error::Result;
use crate::estimate::ItemTally;
use crate::key::Key;
use crate::monitor::Phase;
use crate::run::BlockRun;
use crate::work::{Job, JobControl, JobShape, LocalScheduler, RoundTarget, Runtime};

/// Advances given states by `step_count` steps, and counts `items` after each; with no steps, in the given states.
pub struct ContinuationJob<'a> {
    pub transition: &'a dyn Transition,
    /// The key of a block's steps, from its index.
    pub get_step_key: &'a (dyn Fn(usize) -> Key + Sync),
    pub block_count: usize,
    /// The number of chains in the largest block.
    pub chain_count: usize,
    pub step_count: u64,
    pub items: &'a [Items],
}

impl ContinuationJob<'_> {
    /// Advances `states` in place until the job ends or is stopped. With `is_inline` the calling thread does the work.
    pub fn run(
        &self,
        runtime: Runtime,
        states: &mut Vec<BlockState>,
        phase: Phase,
        is_inline: bool,
    ) -> Result<ItemSumsList> {
        if self.items.contains(&Items::Edges) {
            self.transition.sweeper().edge_slots()?;
        }
        let scheduler = LocalScheduler::new(runtime, self).with_inline(is_inline);
        let to_run = |(index, state)| BlockRun { index, time: 0, state: Some(state), accumulator: Vec::new() };
        scheduler.runs.borrow_mut().extend(states.drain(..).enumerate().map(to_run));
        // Only a last round observes the time at which it begins.
        let target = RoundTarget { time: self.step_count, is_last: self.step_count == 0 };
        let result = scheduler.allocate().and_then(|()| scheduler.run_round(target, Some((phase, self.step_count))));
        states.extend(scheduler.runs.into_inner().into_iter().filter_map(|run| run.state));
        Ok(result?.sums)
    }
}

impl Job for ContinuationJob<'_> {
    /// Allocated by a block's first measurement and freed at its end, so that only running blocks have one.
    type Accumulator = Vec<ItemTally>;
    type Sums = ItemSumsList;

    fn transition(&self) -> &dyn Transition {
        self.transition
    }

    fn get_shape(&self) -> JobShape<'_> {
        let Self { block_count, chain_count, items, .. } = *self;
        JobShape { block_count, chain_count, items, ..JobShape::default() }
    }

    fn estimate_footprint(&self) -> Footprint {
        let estimate_bytes =
            |&items| ItemTally::estimate_bytes(items, false, self.transition.sweeper(), self.chain_count);
        Footprint { per_running_block: self.items.iter().map(estimate_bytes).sum(), ..Footprint::default() }
    }

    fn create_accumulator(&self, _block_index: usize) -> Vec<ItemTally> {
        Vec::new()
    }

    fn start(&self, _: Batch, _: &mut [BlockRun<Vec<ItemTally>>], _: &JobControl) -> Result<Option<BatchState>> {
        unreachable!("`run` gives every block its state")
    }

    fn get_step_key(&self, first_block: usize) -> Key {
        (self.get_step_key)(first_block)
    }

    fn get_request(&self, time: u64, target: RoundTarget) -> ObservationRequest<'_> {
        let counts = if time > 0 || target.is_last { self.items } else { &[] };
        ObservationRequest { counts, ..ObservationRequest::default() }
    }

    fn add_counts(&self, tallies: &mut Vec<ItemTally>, items_index: usize, block: &Block, counts: Counts) {
        let sweeper = self.transition.sweeper();
        if items_index == tallies.len() {
            let tally = ItemTally::new(self.items[items_index], false, sweeper, block, self.block_count);
            tallies.push(tally.expect("`run` has built the edge list"));
        }
        tallies[items_index].add(sweeper, block, counts);
    }

    fn summarize(&self, run: &mut BlockRun<Vec<ItemTally>>, _target: RoundTarget, parallel: bool) -> ItemSumsList {
        let tallies = std::mem::take(&mut run.accumulator).into_iter().zip(run.state.iter().cycle());
        ItemSumsList(
            tallies.map(|(tally, state)| tally.summarize(self.transition.sweeper(), &state.block, parallel)).collect(),
        )
    }
}
