//! Independent runs of one dynamics, which advance together so that they can be compared at each check.

use std::ops::Range;

use super::options::MixDynamics;
use crate::backend::{Executor, SweepSpec};
use crate::cftp::get_next_check_time;
use crate::chains::{Scan, Sweeper};
use crate::dynamics::{BatchState, Transition};
use crate::error::Result;
use crate::jobs::StateSummaryJob;
use crate::key::Key;
use crate::work::{LocalScheduler, RoundTarget, Runtime};

/// What the two bounds share. *Time* counts the single-site steps of the Glauber dynamics, or whole sweeps.
pub struct Runs<'a> {
    pub runtime: Runtime<'a>,
    pub executor: &'a dyn Executor,
    pub dynamics: MixDynamics,
    pub count: usize,
    /// The times at which the runs are compared, from 0 to the limit.
    check_times: Vec<u64>,
}

impl<'a> Runs<'a> {
    pub fn new(
        runtime: Runtime<'a>,
        executor: &'a dyn Executor,
        dynamics: MixDynamics,
        count: usize,
        max_sweeps: u64,
    ) -> Self {
        let mut runs = Self { runtime, executor, dynamics, count, check_times: Vec::new() };
        // A check reads every spin, so it must not come every few steps.
        let (limit, min_interval) = (max_sweeps * runs.time_per_sweep(), runs.time_per_sweep() / 8);
        let get_next = |&time: &u64| (time < limit).then(|| get_next_check_time(time, min_interval).min(limit));
        runs.check_times = std::iter::successors(Some(0), get_next).collect();
        runs
    }

    /// The single-site steps in a unit of time.
    pub fn steps_per_time(&self) -> u64 {
        match self.dynamics {
            MixDynamics::Glauber => 1,
            MixDynamics::Sweep => self.sweeper().model().vertex_count() as u64,
        }
    }

    /// The time of the last check.
    pub fn get_max_time(&self) -> u64 {
        self.check_times[self.check_times.len() - 1]
    }

    pub fn time_per_sweep(&self) -> u64 {
        self.sweeper().model().vertex_count() as u64 / self.steps_per_time()
    }

    /// The chains of each block, if a run has `chains_per_run` chains.
    pub fn plan_blocks(&self, chains_per_run: usize) -> Vec<Range<usize>> {
        match self.dynamics {
            // The lanes of a block share their sites, and so are not independent out of equilibrium.
            MixDynamics::Glauber => {
                (0..self.count).map(|run| run * chains_per_run..(run + 1) * chains_per_run).collect()
            }
            MixDynamics::Sweep => pack_chains(self.sweeper(), self.count * chains_per_run),
        }
    }

    /// Advances `job`, whose transition is `self`, from check to check until the limit, a stop, or `visit` returns false.
    /// `visit` gets the time and each block's statistic. Blocks whose statistic fails `is_active` are then dropped.
    pub fn run_checks(
        &self,
        job: &StateSummaryJob,
        is_active: impl Fn(&[u64]) -> bool + Send,
        mut visit: impl FnMut(u64, &[Vec<u64>]) -> bool + Send,
    ) -> Result<()> {
        self.runtime.pool.install(move || {
            let scheduler = LocalScheduler::new(self.runtime, job);
            scheduler.allocate()?;
            for (index, &check_time) in (0..).zip(&self.check_times) {
                let time = if self.dynamics == MixDynamics::Glauber { index } else { check_time };
                let statistics = scheduler.run_round(RoundTarget { time, is_last: false }, None)?.sums;
                if self.runtime.monitor.should_stop() || !visit(check_time, &statistics) {
                    break;
                }
                let mut statistics = statistics.iter();
                scheduler.runs.borrow_mut().retain(|_| statistics.next().is_some_and(|statistic| is_active(statistic)));
            }
            Ok(())
        })
    }
}

/// A step is a sweep, or all the random sites between two checks.
impl Transition for Runs<'_> {
    fn executor(&self) -> &dyn Executor {
        self.executor
    }

    fn step(&self, state: &mut BatchState, time: u64, key: Key) -> Result<()> {
        let (scan, index) = match self.dynamics {
            MixDynamics::Glauber => {
                let [start, end] = [time, time + 1].map(|check| self.check_times[check as usize]);
                (Scan::Random { steps: end - start }, end)
            }
            MixDynamics::Sweep => (Scan::Sweep, time),
        };
        self.executor.sweep(&mut state.batch, SweepSpec { scan, ..SweepSpec::HEAT_BATH }, key.at(index))
    }

    fn estimate_step_cost(&self, chain_count: usize) -> f64 {
        self.sweeper().sweep_cost(chain_count)
    }

    fn weigh_steps(&self, times: Range<u64>) -> f64 {
        let [start, end] = [times.start, times.end]
            .map(|time| if self.dynamics == MixDynamics::Glauber { self.check_times[time as usize] } else { time });
        (end - start) as f64 / self.time_per_sweep() as f64
    }
}

/// The chains of each block in the cheapest packing of `chain_count` chains.
pub fn pack_chains(sweeper: &Sweeper, chain_count: usize) -> Vec<Range<usize>> {
    let blocks = sweeper.plan_blocks(chain_count);
    (0..blocks.block_count()).map(|index| blocks.chains(index)).collect()
}
