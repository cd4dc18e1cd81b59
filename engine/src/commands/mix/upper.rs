//! The upper bound on the mixing time, from the coupling times τ of bounding chains.
//!
//! The bounds enclose both a chain from any start and one from equilibrium, so the distance at time t is at most
//! P(τ > t). A confidence bound on a quantile of τ is therefore one on the mixing time.

use super::quantile::find_confident_rank;
use super::runs::Runs;
use crate::dynamics::Transition;
use crate::error::Result;
use crate::jobs::{StateSummaryJob, count_free_spins};
use crate::key::Key;
use crate::monitor::{Phase, Progress};

/// Pairs of a time and the number of runs that have not coupled by then, until none is left or the limit is reached.
pub fn count_uncoupled_runs(runs: &Runs, key: Key) -> Result<Vec<(u64, usize)>> {
    let (blocks, get_step_key) = (runs.plan_blocks(1), |first_chain| key.at(first_chain as u64));
    let (spin_count, mut curve) = ((runs.count * count_free_spins(runs.sweeper().model())).max(1), Vec::new());
    let is_uncoupled = |undecided: &[u64]| undecided.iter().any(|&count| count > 0);
    runs.run_checks(&StateSummaryJob::for_bounds(runs, &blocks, &get_step_key), is_uncoupled, |time, undecided| {
        let uncoupled_count = undecided.iter().flatten().filter(|&&count| count > 0).count();
        curve.push((time, uncoupled_count));
        let undecided = Some(undecided.iter().flatten().sum::<u64>() as f64 / spin_count as f64);
        runs.runtime.monitor.progress(Progress {
            phase: Phase::Coupling,
            done: time / runs.time_per_sweep(),
            total: Some(runs.get_max_time() / runs.time_per_sweep()),
            undecided,
        });
        uncoupled_count > 0
    })?;
    Ok(curve)
}

/// A time by which the distance is at most `epsilon`, except with probability `risk`; `None` if too few runs coupled.
pub fn compute_upper_bound(curve: &[(u64, usize)], runs: usize, epsilon: f64, risk: f64) -> Option<u64> {
    // The runs cannot bound a quantile beyond this. Past it, P(τ > jt) ≤ P(τ > t)^j is used.
    let ln_finest = libm::log1p(-libm::pow(risk, 1.0 / runs as f64));
    let repeats = (libm::log(epsilon) / ln_finest + 1.0) as u64;
    let rank = find_confident_rank(runs, libm::pow(epsilon, 1.0 / repeats as f64), risk)?;
    curve.iter().find(|&&(_, uncoupled)| uncoupled < rank)?.0.checked_mul(repeats)
}
