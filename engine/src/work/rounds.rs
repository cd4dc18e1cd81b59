//! Runs a job to its end, from outside the rayon pool. Stop rules, the time limit and checkpoints act between rounds.

use std::ops::ControlFlow::{self, Break, Continue};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use super::checkpointer::Checkpointer;
use super::clock::Clock;
use super::distributed::DistributedScheduler;
use super::job::{Job, RoundTarget};
use super::local::RoundResult;
use super::progress::TimedProgress;
use crate::checkpoint::StoredAccumulator;
use crate::error::Result;
use crate::monitor::{Monitor, Phase, Progress};
use crate::run::{Ending, RoundState, RunLength};

/// Under a time limit a round may take the remaining time divided by this, or [`SHORT_ROUND`]. Rounds of one short length
/// would be inefficient: a GPU can take as long to transfer its spins.
const ROUNDS_IN_REMAINING_TIME: u32 = 4;
const SHORT_ROUND: Duration = Duration::from_millis(250);
/// The rounds in the time between two checkpoints.
const ROUNDS_PER_CHECKPOINT: u32 = 4;
/// The cost of the first round before a checkpoint, in the units of `Sweeper::sweep_cost`: about 30 ms.
const FIRST_ROUND_COST: f64 = 1e9;
/// A job that has run for less is too short to show progress, and its length is not predicted.
const MIN_PREDICTED_TIME: Duration = Duration::from_millis(20);

/// Decides when a job ends.
pub trait StopRule<S> {
    fn get_length(&self) -> RunLength;

    /// Given the `sums` at `step_count` steps after the burn-in: the step count at which to evaluate the rule again,
    /// or why the job ends. It is called only if the length is not fixed.
    fn evaluate(&self, _sums: &S, _step_count: u64) -> Result<ControlFlow<Ending, u64>> {
        Ok(Break(Ending::Finished))
    }

    /// For the progress alone: the step count at which the job will probably end, given the `sums` at `step_count`
    /// steps if there are any. `None` if only the time limit ends it.
    fn predict_step_count(&self, _sums: Option<&S>, _step_count: u64) -> Option<u64> {
        self.get_length().fixed
    }
}

impl<S> StopRule<S> for RunLength {
    fn get_length(&self) -> RunLength {
        *self
    }
}

/// Runs the scheduler's job until `stop_rule` or `clock` ends it, and returns the sums of all its blocks.
pub fn run_job<J: Job<Accumulator: StoredAccumulator, Sums: DeserializeOwned>>(
    scheduler: DistributedScheduler<J>,
    stop_rule: &dyn StopRule<J::Sums>,
    clock: &Clock,
    checkpointer: Option<&mut Checkpointer>,
) -> Result<(J::Sums, Ending)> {
    let (job, length) = (scheduler.local.job, stop_rule.get_length());
    let block_count = job.get_shape().block_count;
    let _span = tracing::info_span!("sampling", blocks = block_count).entered();
    if let Some(step_count) =
        length.fixed.filter(|_| checkpointer.is_none() && !job.transition().has_time_dependent_tables())
    {
        let time = length.burn_in + step_count;
        let report_progress =
            || scheduler.local.runtime.monitor.progress(scheduler.local.get_progress(Phase::Sampling, time));
        let result = scheduler.run_to_end(time, &report_progress)?;
        return Ok((
            result.sums,
            if result.completed_blocks == block_count { Ending::Finished } else { Ending::Interrupted },
        ));
    }
    scheduler.allocate()?;
    let mut rounds = Rounds {
        scheduler: &scheduler,
        length,
        clock,
        checkpointer,
        state: RoundState::default(),
        predicted_step_count: None,
        timed_progress: TimedProgress::new(clock),
    };
    rounds.set_checkpoint_pending(true);
    let outcome = rounds.run_until_end(stop_rule);
    rounds.set_checkpoint_pending(false);
    clock.set_stops_at_limit(false);
    let result = outcome.and_then(|outcome| match outcome {
        Break(partial_sums) => Ok((partial_sums, Ending::Interrupted)),
        Continue((ending, block_count)) => {
            // What only the end of the job writes is not stored, so that the job can be extended.
            rounds.checkpointer.iter().for_each(|checkpointer| checkpointer.close_journal());
            let result = rounds.run_round(true, block_count)?;
            Ok((result.sums, ending))
        }
    });
    clock.set_stops_at_limit(true);
    result
}

/// A job whose blocks are resident.
struct Rounds<'a, J: Job> {
    scheduler: &'a DistributedScheduler<'a, J>,
    length: RunLength,
    clock: &'a Clock<'a>,
    checkpointer: Option<&'a mut Checkpointer>,
    state: RoundState,
    /// From [`StopRule::predict_step_count`].
    predicted_step_count: Option<u64>,
    timed_progress: TimedProgress<'a>,
}

impl<J: Job<Accumulator: StoredAccumulator, Sums: DeserializeOwned>> Rounds<'_, J> {
    /// Runs every round but the last. Breaks with the partial sums if the monitor stops it, and otherwise gives the
    /// ending and the number of blocks that count.
    fn run_until_end(&mut self, stop_rule: &dyn StopRule<J::Sums>) -> Result<ControlFlow<J::Sums, (Ending, usize)>> {
        let (job, clock, RunLength { burn_in, first_check_step, fixed }) =
            (self.scheduler.local.job, self.clock, self.length);
        let (block_count, chain_count) = (job.get_shape().block_count, job.get_shape().chain_count);
        let step_cost = job.transition().estimate_step_cost(chain_count) * block_count as f64;
        let first_round_steps = ((FIRST_ROUND_COST / step_cost) as u64).max(1);
        let mut max_round_steps = if clock.limit.is_some() { 1 } else { first_round_steps };
        let mut start_time = job.get_shape().start_time;
        let restored =
            self.checkpointer.as_mut().map(|checkpointer| checkpointer.restore(self.scheduler)).transpose()?;
        if let Some(state) = restored.flatten() {
            (self.state, start_time) = (state, state.end_time);
        } else {
            self.state.set_length(self.length);
            let max_time = if self.checkpointer.is_some() { start_time + first_round_steps } else { u64::MAX };
            self.state.end_time = (burn_in + self.state.next_check_step).min(max_time);
        }
        self.predicted_step_count = stop_rule.predict_step_count(None, self.state.next_check_step);

        let job_start = Instant::now();
        loop {
            if let Some(ending) = self.state.ending {
                return Ok(Continue((ending, block_count)));
            }
            clock.set_stops_at_limit(!self.state.is_measured);
            let (round_start, end_time) = (Instant::now(), self.state.end_time);
            let RoundResult { sums, completed_blocks, .. } = self.run_round(false, block_count)?;
            let steps_per_second = (end_time - start_time).max(1) as f64 / round_start.elapsed().as_secs_f64();
            let is_past_first_check = end_time >= burn_in + first_check_step;
            self.state.is_measured |= completed_blocks == block_count && is_past_first_check;
            if clock.is_interrupted() {
                self.save_checkpoint();
                return Ok(Break(sums));
            }
            // Blocks that reach the time limit before their first measurement are left out.
            if completed_blocks < block_count {
                self.save_checkpoint();
                return Ok(Continue((Ending::TimeLimit, if is_past_first_check { completed_blocks } else { 0 })));
            }
            if end_time == burn_in + self.state.next_check_step {
                match fixed.map_or_else(
                    || stop_rule.evaluate(&sums, self.state.next_check_step),
                    |_| Ok(Break(Ending::Finished)),
                )? {
                    Continue(next_check_step) => {
                        let sums = Some(&sums).filter(|_| job_start.elapsed() >= MIN_PREDICTED_TIME);
                        self.predicted_step_count = stop_rule.predict_step_count(sums, self.state.next_check_step);
                        self.state.next_check_step = next_check_step;
                    }
                    Break(ending) => self.state.ending = Some(ending),
                }
            }
            if self.state.is_measured
                && clock.remaining().is_some_and(|time| steps_per_second * time.as_secs_f64() < 1.0)
            {
                self.state.ending.get_or_insert(Ending::TimeLimit);
            }
            if self.state.ending.is_some()
                || self.checkpointer.as_ref().is_some_and(|checkpointer| checkpointer.is_due())
            {
                self.save_checkpoint();
            }
            if self.state.ending.is_none() {
                let mut round_steps = burn_in + self.state.next_check_step - end_time;
                if let Some(duration) = self.get_max_round_duration() {
                    // A short round gives a noisy rate, so rounds grow by a factor of at most 4.
                    let step_count = (steps_per_second * duration.as_secs_f64()) as u64;
                    max_round_steps = step_count.clamp(1, max_round_steps.saturating_mul(4));
                    round_steps = round_steps.min(max_round_steps);
                }
                (start_time, self.state.end_time) = (end_time, end_time + round_steps);
            }
        }
    }

    fn get_max_round_duration(&self) -> Option<Duration> {
        let for_checkpoints =
            self.checkpointer.as_ref().map(|checkpointer| checkpointer.interval() / ROUNDS_PER_CHECKPOINT);
        let for_limit = self.clock.remaining().map(|time| time.min(SHORT_ROUND).max(time / ROUNDS_IN_REMAINING_TIME));
        for_limit.into_iter().chain(for_checkpoints).min()
    }

    fn run_round(&self, is_last: bool, block_count: usize) -> Result<RoundResult<J::Sums>> {
        let (local, check_step) = (&self.scheduler.local, self.state.next_check_step);
        let step_count = if is_last { Some(0) } else { self.predicted_step_count };
        let end_time = self.length.burn_in.saturating_add(step_count.unwrap_or(0).max(check_step));
        let report_progress = || {
            let steps = local.get_progress(Phase::Sampling, end_time);
            local
                .runtime
                .monitor
                .progress(self.timed_progress.map_progress(Progress { total: step_count.and(steps.total), ..steps }));
        };
        self.scheduler.run_round(RoundTarget { time: self.state.end_time, is_last }, block_count, &report_progress)
    }

    fn save_checkpoint(&mut self) {
        if let Some(checkpointer) = &mut self.checkpointer {
            checkpointer.save(self.state, self.clock, &|write_frame| self.scheduler.dump_blocks(write_frame));
        }
    }

    fn set_checkpoint_pending(&self, is_pending: bool) {
        self.checkpointer.iter().for_each(|_| self.clock.set_checkpoint_pending(is_pending));
    }
}
