//! Runs a job's blocks on this process's threads, a bounded number at a time, and reports them in block order.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::iter::from_fn;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

use crossbeam::channel::bounded;
use heatbath_graph_io::memory::{self, Size};
use rayon::prelude::*;

use super::advance::{BlockResult, Task};
use super::job::{Job, JobControl, JobShape, RoundTarget, Runtime, Sums};
use crate::backend::{BatchDemand, BatchLimits};
use crate::error::Result;
use crate::monitor::{Phase, Progress};
use crate::run::BlockRun;

/// The longest wait between two progress reports.
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The cost of beginning and summarising a block, in steps.
const BLOCK_OVERHEAD_STEPS: u64 = 16;

/// The merged results of a round.
#[derive(Default)]
pub struct RoundResult<S> {
    pub sums: S,
    /// The number of blocks, counted from the first, that reached the target.
    pub completed_blocks: usize,
    has_gap: bool,
}

impl<S: Sums> RoundResult<S> {
    /// Adds the next block; `None` if it was stopped before it began.
    pub(super) fn add(&mut self, result: Option<BlockResult<S>>) {
        self.has_gap |= !result.as_ref().is_some_and(|result| result.has_reached_target);
        self.completed_blocks += usize::from(!self.has_gap);
        if let Some(result) = result {
            self.sums.merge(result.sums);
        }
    }
}

/// Called on the scheduler's own thread.
pub(super) struct Callbacks<'a, S> {
    /// Receives each block's result, in block order.
    pub on_result: &'a dyn Fn(BlockResult<S>),
    /// Called at least every [`POLL_INTERVAL`] while tasks run on other threads.
    pub on_poll: &'a dyn Fn(),
}

/// Schedules the blocks of a job that belong to one rank.
pub struct LocalScheduler<'a, J: Job> {
    pub job: &'a J,
    pub control: JobControl<'a>,
    pub(super) runtime: Runtime<'a>,
    /// This rank has the blocks whose index is `rank` modulo `rank_count`.
    rank: usize,
    rank_count: usize,
    /// Whether the calling thread runs tasks itself, and does not poll.
    is_inline: bool,
    /// The number of tasks whose memory is available at once.
    max_tasks: Cell<usize>,
    /// The blocks that are kept between rounds.
    pub runs: RefCell<Vec<BlockRun<J::Accumulator>>>,
}

impl<'a, J: Job> LocalScheduler<'a, J> {
    /// A scheduler for all blocks. If it is created on a thread of the pool, that thread takes part in the work and
    /// reports no progress, which saves a short round the latency of a dispatch.
    pub fn new(runtime: Runtime<'a>, job: &'a J) -> Self {
        let (control, is_inline) = (JobControl::new(runtime.monitor), runtime.pool.current_thread_index().is_some());
        Self {
            job,
            control,
            runtime,
            rank: 0,
            rank_count: 1,
            is_inline,
            max_tasks: usize::MAX.into(),
            runs: RefCell::default(),
        }
    }

    pub(super) fn with_rank(self, rank: usize, rank_count: usize) -> Self {
        Self { rank, rank_count, ..self }
    }

    /// With `is_inline` the calling thread runs the blocks without the pool, for work too short to share.
    pub fn with_inline(self, is_inline: bool) -> Self {
        Self { is_inline, ..self }
    }

    /// The progress of this rank's blocks towards `time`.
    pub fn get_progress(&self, phase: Phase, time: u64) -> Progress {
        let total = (self.job.get_shape().start_steps + time).saturating_mul(self.block_indices().len() as u64);
        Progress { phase, done: self.control.completed_steps(), total: Some(total), undecided: None }
    }

    /// Runs every block from its initial state to `time` and drops it, so that memory does not grow with the chains.
    pub fn run_to_end(&self, time: u64, phase: Phase) -> Result<RoundResult<J::Sums>> {
        self.merge_results(Some((phase, time)), |callbacks| self.stream_blocks(time, callbacks))
    }

    /// Takes the resident blocks to `target`, and reports the `progress` of a phase towards a time.
    pub fn run_round(&self, target: RoundTarget, progress: Option<(Phase, u64)>) -> Result<RoundResult<J::Sums>> {
        self.merge_results(progress, |callbacks| self.advance_resident(target, callbacks))
    }

    /// Makes the blocks resident, with the states in `runs` if it has any, and otherwise uninitialised.
    pub fn allocate(&self) -> Result<()> {
        let mut runs = self.runs.borrow_mut();
        let allocated_count = runs.len() + self.job.get_shape().started_block_count;
        self.require_memory(self.block_indices().len().saturating_sub(allocated_count), None)?;
        if runs.is_empty() {
            runs.extend(self.block_indices().map(|index| self.create_run(index)));
        }
        Ok(())
    }

    /// Replaces a resident block by one from a checkpoint.
    pub(super) fn restore(&self, run: BlockRun<J::Accumulator>) {
        self.control.add_progress(run.time + if run.state.is_some() { self.job.get_shape().start_steps } else { 0 });
        let slot = run.index / self.rank_count;
        self.runs.borrow_mut()[slot] = run;
    }

    fn block_indices(&self) -> impl ExactSizeIterator<Item = usize> + use<J> {
        (self.rank..self.job.get_shape().block_count).step_by(self.rank_count)
    }

    fn create_run(&self, index: usize) -> BlockRun<J::Accumulator> {
        let started = self.job.take_started_block(index).inspect(|run| self.control.add_progress(run.time));
        started.unwrap_or_else(|| BlockRun {
            index,
            time: 0,
            state: None,
            accumulator: self.job.create_accumulator(index),
        })
    }

    fn merge_results(
        &self,
        progress: Option<(Phase, u64)>,
        run: impl FnOnce(&Callbacks<J::Sums>) -> Result<()>,
    ) -> Result<RoundResult<J::Sums>> {
        let total = RefCell::new(RoundResult::default());
        let on_poll = &|| {
            progress.into_iter().for_each(|(phase, time)| self.runtime.monitor.progress(self.get_progress(phase, time)))
        };
        run(&Callbacks { on_result: &|result| total.borrow_mut().add(Some(result)), on_poll })?;
        Ok(total.into_inner())
    }

    /// The division of `block_count` blocks that make `start_steps` and then the steps at `times`.
    fn get_batch_limits(&self, block_count: usize, start_steps: u64, times: Range<u64>) -> Result<BatchLimits> {
        let (JobShape { chain_count, has_bounds, items, .. }, transition) =
            (self.job.get_shape(), self.job.transition());
        let step_count = (start_steps + BLOCK_OVERHEAD_STEPS) as f64 + transition.weigh_steps(times);
        let (block_count, block_cost) = (block_count.max(1), transition.estimate_step_cost(chain_count) * step_count);
        let thread_count = self.runtime.pool.current_num_threads();
        let demand = BatchDemand { block_count, chain_count, block_cost, has_bounds, items, thread_count };
        transition.executor().get_batch_limits(&demand)
    }

    /// Checks the job's whole memory before any of it is allocated: its tables and kept results, `resident_count`
    /// blocks, and one task, whose blocks are not resident if `streamed` gives its limits. Fewer concurrent tasks give
    /// the same bits, so their number is then limited to what fits.
    fn require_memory(&self, resident_count: usize, streamed: Option<BatchLimits>) -> Result<()> {
        let (shape, transition) = (self.job.get_shape(), self.job.transition());
        let (own, other) = (self.job.estimate_footprint(), transition.estimate_footprint(shape.chain_count));
        let limits = streamed.map_or_else(|| self.get_batch_limits(shape.block_count, 0, 0..0), Ok)?;
        let task_blocks = limits.blocks_per_task.min(self.block_indices().len()) as u128;
        let running_blocks = if transition.executor().is_batched() { task_blocks } else { 1 };

        let (shared, per_block) = (own.shared + other.shared, (own.per_block + other.per_block) as u128);
        let fixed = shared + resident_count as u128 * per_block;
        let per_task = running_blocks
            * (own.per_running_block + other.per_running_block + limits.transfer_bytes) as u128
            + if streamed.is_some() { task_blocks * per_block } else { 0 };
        let task_count = limits.concurrent_tasks.min(self.block_indices().len()) as u128;
        if memory::require(fixed + task_count * per_task, "").is_err() {
            let (blocks, shared) = (Size(fixed + per_task - shared), Size(shared));
            let chains = if streamed.is_some() { "chains" } else { "chains that are kept until it stops" };
            let name = shape.description.unwrap_or("the run");
            memory::require(
                fixed + per_task,
                &format!("{name} with {blocks} of {chains} and {shared} of tables and results,"),
            )?;
            let fitting = u128::from(memory::get_available_bytes()).saturating_sub(fixed) / per_task.max(1);
            self.max_tasks.set(fitting.clamp(1, task_count) as usize);
        }
        Ok(())
    }

    /// Creates, advances and drops the blocks as the threads become free.
    pub(super) fn stream_blocks(&self, time: u64, callbacks: &Callbacks<J::Sums>) -> Result<()> {
        let JobShape { block_count, start_steps, .. } = self.job.get_shape();
        let limits = self.get_batch_limits(block_count, start_steps, 0..time)?;
        self.require_memory(0, Some(limits))?;
        let end_time = self.job.transition().build_tables(0..time, self.runtime.pool)?;
        assert_eq!(end_time, time, "blocks with time-dependent tables must be resident");
        let runs = self.block_indices().take_while(|_| !self.control.should_stop()).map(|index| self.create_run(index));
        self.dispatch(runs, self.block_indices().len(), RoundTarget { time, is_last: true }, limits, None, callbacks)
    }

    /// Takes the resident blocks to `target`, in as many segments as the transition's tables require.
    pub(super) fn advance_resident(&self, target: RoundTarget, callbacks: &Callbacks<J::Sums>) -> Result<()> {
        let (runs, start_steps) = (&mut *self.runs.borrow_mut(), self.job.get_shape().start_steps);
        loop {
            let Some(start_time) = runs.iter().map(|run| run.time).min() else { return Ok(()) };
            let time = self.job.transition().build_tables(start_time..target.time, self.runtime.pool)?;
            let start_steps = if runs.iter().any(|run| run.state.is_none()) { start_steps } else { 0 };
            let (limits, pending) = (
                self.get_batch_limits(runs.len(), start_steps, start_time..time.max(start_time))?,
                std::mem::take(runs),
            );
            let (block_count, pending) = (pending.len(), pending.into_iter());
            // After a stop no block makes another step, and the last segment only summarises them.
            if time == target.time || self.control.should_stop() {
                return self.dispatch(pending, block_count, target, limits, Some(runs), callbacks);
            }
            let (segment_end, silent) =
                (RoundTarget { time, is_last: false }, Callbacks { on_result: &drop, ..*callbacks });
            self.dispatch(pending, block_count, segment_end, limits, Some(runs), &silent)?;
        }
    }

    /// Advances `block_count` blocks in tasks. They are moved to `finished`, or dropped if there is none.
    fn dispatch(
        &self,
        mut pending: impl Iterator<Item = BlockRun<J::Accumulator>>,
        block_count: usize,
        target: RoundTarget,
        limits: BatchLimits,
        mut finished: Option<&mut Vec<BlockRun<J::Accumulator>>>,
        Callbacks { on_result, on_poll }: &Callbacks<J::Sums>,
    ) -> Result<()> {
        let (job, control, pool, keeps_runs) = (self.job, &self.control, self.runtime.pool, finished.is_some());
        let mut take_task =
            || Some(pending.by_ref().take(limits.blocks_per_task).collect::<Vec<_>>()).filter(|runs| !runs.is_empty());
        let mut finish_task = |runs: Vec<_>, results: Vec<_>| {
            results.into_iter().for_each(on_result);
            if let Some(finished) = &mut finished {
                finished.extend(runs);
            }
        };
        if self.is_inline {
            let thread_count = pool.current_thread_index().map_or(1, |_| pool.current_num_threads());
            let window = if keeps_runs && thread_count > 1 { self.max_tasks.get() } else { 1 };
            while let tasks @ [_, ..] = &mut from_fn(&mut take_task).take(window).collect::<Vec<_>>()[..] {
                let task = Task { job, control, target, parallel: tasks.len() < thread_count };
                let results = match tasks {
                    [runs] => vec![task.run(runs)?],
                    _ => tasks.par_iter_mut().map(|runs| task.run(runs)).collect::<Result<_>>()?,
                };
                tasks.iter_mut().zip(results).for_each(|(runs, results)| finish_task(std::mem::take(runs), results));
            }
            return Ok(());
        }

        let (thread_count, task_count) = (pool.current_num_threads(), block_count.div_ceil(limits.blocks_per_task));
        let concurrent_tasks = limits.concurrent_tasks.min(self.max_tasks.get());
        // With a task for every thread, as many again wait in the pool's queue, where they hold no memory.
        let is_saturated = concurrent_tasks >= thread_count;
        let window = if is_saturated { 2 * thread_count } else { concurrent_tasks };
        // A thread that waits inside a parallel task may steal another task, so only the last few are parallel.
        let first_parallel_task = if is_saturated { task_count - task_count % thread_count } else { 0 };
        let (sender, receiver) = bounded(window);
        let (mut out_of_order, mut spawned_count, mut finished_count) = (BTreeMap::new(), 0, 0);

        pool.in_place_scope_fifo(|scope| {
            loop {
                while spawned_count < finished_count + window
                    && let Some(mut runs) = take_task()
                {
                    let (index, sender) = (spawned_count, sender.clone());
                    scope.spawn_fifo(move |_| {
                        let task = Task { job, control, target, parallel: index >= first_parallel_task };
                        // A panic is sent like a result, or the scheduler would wait indefinitely.
                        let outcome = catch_unwind(AssertUnwindSafe(|| task.run(&mut runs)));
                        if !keeps_runs {
                            runs.clear();
                        }
                        sender.send((index, runs, outcome)).expect("the receiver outlives the scope");
                    });
                    spawned_count += 1;
                }
                if finished_count == spawned_count {
                    return Ok(());
                }
                if let Ok((index, runs, outcome)) = receiver.recv_timeout(POLL_INTERVAL) {
                    if !matches!(outcome, Ok(Ok(_))) {
                        control.cancel();
                    }
                    out_of_order.insert(index, (runs, outcome.unwrap_or_else(|panic| resume_unwind(panic))?));
                }
                while let Some((runs, results)) = out_of_order.remove(&finished_count) {
                    finish_task(runs, results);
                    finished_count += 1;
                }
                on_poll();
            }
        })
    }
}
