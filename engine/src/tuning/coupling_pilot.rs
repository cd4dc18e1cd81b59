//! The coupling pilot: bounding chains run forwards, to measure whether and when they coalesce.

use std::sync::Arc;

use crate::backend::{CpuExecutor, SweepSpec};
use crate::cftp::{BOUNDING_COST, CouplingPilot, CouplingTail, CouplingTimes, get_next_check_time};
use crate::chains::Sweeper;
use crate::dynamics::SingleSite;
use crate::error::Result;
use crate::jobs::{EXACT_START, StateSummaryJob, count_free_spins};
use crate::key::Key;
use crate::monitor::{Phase, Progress};
use crate::work::{LocalScheduler, RoundTarget, Runtime};

/// The cost of a sweep up to which the pilot takes a full block. Costs are those of [`Sweeper::sweep_cost`].
const FULL_BLOCK_COST: f64 = 1e7;
/// The lanes of a pilot on a larger model.
const LARGE_MODEL_LANES: usize = 64;
/// The longest pilot. A sweep of a tiny model costs more than its updates, so a budget in updates does not bound it.
const MAX_SWEEPS: u64 = 1 << 20;
/// The sweeps before the first test for a stall.
const MIN_SWEEPS: u64 = 32;
/// The undecided fraction has stalled if doubling the sweeps reduces it by less than this factor.
const MIN_RELATIVE_DECREASE: f64 = 0.003;

/// How long a pilot may run. Costs are those of [`Sweeper::sweep_cost`], so that the clock affects no result.
#[derive(Clone, Copy, Debug)]
pub struct PilotBudget {
    /// The cost up to which it runs without a test for a stall: on a small model noise hides a slow decrease.
    pub unconditional_cost: f64,
    /// The cost up to which it runs while the undecided fraction decreases.
    pub max_cost: f64,
    /// The sweeps that it may make under that condition, whatever they cost.
    pub min_sweep_limit: u64,
    /// The sweeps after which it ends even if most lanes have coalesced.
    pub max_sweeps: u64,
}

impl PilotBudget {
    /// For a caller that has another way to start.
    pub const SHORT: Self =
        Self { unconditional_cost: 1e9, max_cost: 2e9, min_sweep_limit: 1024, max_sweeps: u64::MAX };
    /// For a caller that has none.
    pub const LONG: Self =
        Self { unconditional_cost: 3e10, max_cost: 3e11, min_sweep_limit: 4096, max_sweeps: u64::MAX };
}

/// Runs one block of bounding chains on the host. `control` gets a function that advances them to a number of sweeps
/// and returns each lane's undecided spins, or `None` if the monitor stops them.
pub(super) fn with_bounding_chains<T: Send>(
    runtime: Runtime,
    sweeper: &Arc<Sweeper>,
    lane_count: usize,
    key: Key,
    control: impl FnOnce(&dyn Fn(u64) -> Result<Option<Vec<u64>>>) -> Result<T> + Send,
) -> Result<T> {
    runtime.pool.install(|| {
        let transition = SingleSite { executor: Arc::new(CpuExecutor(sweeper.clone())), spec: SweepSpec::HEAT_BATH };
        let (chains, get_step_key) = (0..lane_count, |_| key);
        let mut job = StateSummaryJob::for_bounds(&transition, std::slice::from_ref(&chains), &get_step_key);
        job.description = Some(EXACT_START);
        let scheduler = LocalScheduler::new(runtime, &job);
        scheduler.allocate()?;
        control(&|time| {
            let mut result = scheduler.run_round(RoundTarget { time, is_last: false }, None)?;
            Ok(result.sums.pop().filter(|_| result.completed_blocks == 1))
        })
    })
}

/// Runs a pilot for a run whose largest block has `chain_count` chains. A stopped pilot reports no coalescence.
pub fn run_coupling_pilot(
    runtime: Runtime,
    sweeper: &Arc<Sweeper>,
    chain_count: usize,
    budget: PilotBudget,
    key: Key,
) -> Result<CouplingPilot> {
    let (full, reduced) = (sweeper.max_chains(), chain_count.min(LARGE_MODEL_LANES));
    let lanes =
        if sweeper.sweep_cost(full) <= FULL_BLOCK_COST.max(sweeper.sweep_cost(reduced)) { full } else { reduced };
    let to_sweeps = |cost: f64| ((cost / (BOUNDING_COST * sweeper.sweep_cost(lanes))) as u64).min(MAX_SWEEPS);
    let sweep_limit = to_sweeps(budget.max_cost).max(budget.min_sweep_limit);
    let spin_count = (lanes * count_free_spins(sweeper.model())) as u64;
    let to_fraction = |undecided: u64| undecided as f64 / spin_count.max(1) as f64;

    let (mut checks, mut times) = (vec![(0, spin_count)], Vec::with_capacity(lanes));
    let (mut sweeps, mut stall_test_time) = (0, to_sweeps(budget.unconditional_cost).max(MIN_SWEEPS));
    with_bounding_chains(runtime, sweeper, lanes, key, |advance_to| {
        while times.len() < lanes
            && sweeps < budget.max_sweeps
            && let Some(by_lane) = advance_to(get_next_check_time(sweeps, 1))?
        {
            sweeps = get_next_check_time(sweeps, 1);
            times.resize(by_lane.iter().filter(|&&undecided| undecided == 0).count(), sweeps);
            let undecided = by_lane.iter().sum();
            checks.push((sweeps, undecided));
            let undecided = Some(to_fraction(undecided));
            runtime.monitor.progress(Progress {
                phase: Phase::Coupling,
                done: sweeps,
                total: Some(sweep_limit),
                undecided,
            });
            // Once half the lanes have coalesced the rest soon will, as P(τ > s + t) ≤ P(τ > s) P(τ > t).
            if 2 * times.len() >= lanes {
                continue;
            }
            if sweeps >= sweep_limit || (sweeps >= stall_test_time && has_stalled(&checks)) {
                break;
            }
            if sweeps >= stall_test_time {
                stall_test_time = 2 * sweeps;
            }
        }
        Ok(())
    })?;

    let met = times.len() == lanes;
    Ok(CouplingPilot {
        met,
        lanes,
        sweeps,
        first_horizon: met.then(|| CouplingTail::fit(&times, &checks).find_best_horizon(chain_count)),
        coupling_times: met.then(|| CouplingTimes {
            min: times[0],
            median: times[lanes / 2],
            mean: times.iter().sum::<u64>() as f64 / lanes as f64,
            max: times[lanes - 1],
        }),
        undecided: checks.into_iter().map(|(sweeps, undecided)| (sweeps, to_fraction(undecided))).collect(),
    })
}

/// Whether the undecided spins in the last half of the time are about as many as in the quarter before.
fn has_stalled(checks: &[(u64, u64)]) -> bool {
    let now = checks[checks.len() - 1].0;
    let mean_between = |start: u64, end: u64| {
        let window = checks.iter().filter(|&&(sweeps, _)| start < sweeps && sweeps <= end);
        window.clone().map(|&(_, undecided)| undecided as f64).sum::<f64>() / window.count() as f64
    };
    mean_between(now / 2, now) > (1.0 - MIN_RELATIVE_DECREASE) * mean_between(now / 4, now / 2)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::CpuBackend;
    use crate::compute::ComputeOptions;
    use crate::model::Model;

    #[test]
    fn the_pilot_stops_at_a_stall_and_continues_during_a_decrease() {
        let (compute, no_cost) =
            (ComputeOptions::default(), PilotBudget { unconditional_cost: 0.0, max_cost: 0.0, ..PilotBudget::SHORT });
        let runtime = Runtime { pool: &compute.create_pool().unwrap(), backend: &CpuBackend, monitor: &() };
        let run = |graph, coupling, budget| {
            let sweeper = Sweeper::new(&Model::generated(graph, coupling).unwrap(), 512, true, compute.simd).unwrap();
            run_coupling_pilot(runtime, &sweeper.into(), 512, budget, Key::new(5)).unwrap()
        };
        let ordered = run("torus:32x32", 0.6, no_cost);
        assert!(!ordered.met && ordered.sweeps < 100 && ordered.last_undecided() > 0.9, "{ordered:?}");
        let slow = run("regular:n=2000,d=3", 0.5, no_cost);
        assert!(slow.met && slow.sweeps > 100, "{slow:?}");
        let tiny = run("complete:10", 0.25, PilotBudget::LONG);
        assert!(tiny.met && tiny.sweeps > 1024, "{tiny:?}");
    }
}
