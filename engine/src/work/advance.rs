//! The loop over time steps: it takes the blocks of one task to the end of a round.

use rayon::prelude::*;

use super::job::{Job, JobControl, RoundTarget};
use crate::backend::{Batch, Counts, Observation, Observer};
use crate::chains::Block;
use crate::dynamics::BatchState;
use crate::error::Result;
use crate::run::BlockRun;

/// What a block reports at the end of a round.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct BlockResult<S> {
    pub sums: S,
    pub has_reached_target: bool,
}

/// One task's share of a round.
pub struct Task<'a, J> {
    pub job: &'a J,
    pub control: &'a JobControl<'a>,
    pub target: RoundTarget,
    /// Whether the pool has idle threads to share the work with.
    pub parallel: bool,
}

struct BlockObserver<'a, J: Job> {
    job: &'a J,
    run: &'a mut BlockRun<J::Accumulator>,
    target: RoundTarget,
}

impl<J: Job> Observer for BlockObserver<'_, J> {
    fn record(&mut self, observation: Observation) {
        self.job.record(self.run, observation, self.target);
    }

    fn add_counts(&mut self, items_index: usize, block: &Block, counts: Counts) {
        self.job.add_counts(&mut self.run.accumulator, items_index, block, counts);
    }

    fn max_counted_measurements(&self) -> u64 {
        self.job.max_counted_measurements(&self.run.accumulator)
    }
}

impl<J: Job> Task<'_, J> {
    /// Advances `runs`, which are in block order, until they reach the target or the job is stopped.
    pub fn run(&self, runs: &mut [BlockRun<J::Accumulator>]) -> Result<Vec<BlockResult<J::Sums>>> {
        let is_batched = self.job.transition().executor().is_batched() && self.job.get_shape().is_batchable;
        let stride = runs.get(1).map_or(1, |second| second.index - runs[0].index);
        // After an interruption some blocks may be behind the others.
        let share_batch = |a: &BlockRun<_>, b: &BlockRun<_>| {
            is_batched && (a.index + stride, a.time, a.state.is_some()) == (b.index, b.time, b.state.is_some())
        };
        let mut results = Vec::with_capacity(runs.len());
        for runs in runs.chunk_by_mut(share_batch) {
            self.advance_batch(Batch::empty(runs[0].index, stride, self.parallel), runs)?;
            let parallel = self.parallel && !is_batched;
            let summarize = |run: &mut BlockRun<_>| BlockResult {
                has_reached_target: run.state.is_some() && run.time >= self.target.time,
                sums: self.job.summarize(run, self.target, parallel),
            };
            match runs {
                [run] => results.push(summarize(run)),
                runs => results.par_extend(runs.par_iter_mut().map(summarize)),
            }
        }
        Ok(results)
    }

    fn advance_batch(&self, batch: Batch, runs: &mut [BlockRun<J::Accumulator>]) -> Result<()> {
        let Self { job, control, target, .. } = *self;
        let transition = job.transition();
        let (executor, key, block_count) = (transition.executor(), job.get_step_key(batch.first_block), runs.len());
        let _device_lock = executor.lock_device();
        let mut time = runs[0].time;
        let mut request = job.get_request(time, target);
        let mut state = if runs[0].state.is_none() {
            let Some(state) = job.start(batch, runs, control)? else { return Ok(()) };
            state
        } else {
            // The previous round has observed this time, but could not know whether the job would end here.
            if !(target.is_last && time == target.time) {
                request = Default::default();
            } else {
                let observed = job.get_request(time, RoundTarget { is_last: false, ..target });
                request.readings &= !observed.readings;
                request.counts = &request.counts[observed.counts.len()..];
            }
            BatchState::gather(batch, runs.iter_mut().filter_map(|run| run.state.take()))
        };

        let mut observers: Vec<_> = runs.iter_mut().map(|run| BlockObserver { job, run, target }).collect();
        let mut observers: Vec<_> = observers.iter_mut().map(|observer| observer as &mut dyn Observer).collect();
        let step_cost = block_count as f64 * transition.estimate_step_cost(state.batch.blocks[0].chain_count());
        let (progress_interval, mut reported_time) = ((JobControl::PROGRESS_COST / step_cost) as u64, time);
        loop {
            if request.is_recorded() || !request.counts.is_empty() {
                transition.prepare_observation(&mut state.batch, time, key);
                executor.observe(&mut state.batch, time, request, &mut observers)?;
            }
            let is_done = time >= target.time || control.should_stop();
            if is_done || time - reported_time > progress_interval {
                control.add_progress((time - reported_time) * block_count as u64);
                reported_time = time;
            }
            if is_done {
                break;
            }
            transition.step(&mut state, time, key)?;
            time += 1;
            request = job.get_request(time, target);
        }
        executor.flush(&mut state.batch, &mut observers)?;
        if !(target.is_last && time == target.time) {
            executor.download(&mut state.batch)?;
        }
        for (run, state) in runs.iter_mut().zip(state.scatter()) {
            (run.time, run.state) = (time, Some(state));
        }
        Ok(())
    }
}
