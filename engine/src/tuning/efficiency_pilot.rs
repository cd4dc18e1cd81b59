//! Chooses the update rule of plain sweeps and the intervals between measurements, for the least cost of an effective
//! sample. Costs are in the units of [`Sweeper::sweep_cost`].
//!
//! The rule and the interval of readings depend neither on the run's length nor on its outputs, so that neither changes its chains.

use std::sync::Arc;

use super::request::{PlanRequest, get_pilot_key};
use crate::backend::CpuExecutor;
use crate::chains::{Readings, Sweeper, UpdateRule};
use crate::error::{Result, skip_if_out_of_memory};
use crate::estimate::Moments;
use crate::jobs::SeriesJob;
use crate::monitor::Phase;
use crate::options::Dynamics;
use crate::run::RunPlan;
use crate::work::LocalScheduler;

/// The sweeps of each rule before and during its measurements. Means are removed at each sweep, so the chains need
/// only be near equilibrium.
const BURN_IN: u64 = 12;
const MEASURED_SWEEPS: u64 = 20;
/// The pilot's chains, unless a full block costs less than twice as much.
const MIN_CHAINS: usize = 128;
/// The pilot may cost this much, or half as much as one block's start.
const BUDGET: f64 = 6e9;
/// The intervals to choose from. The last is the longest lag that the pilot measures.
const INTERVALS: [u64; 4] = [1, 2, 4, MAX_LAG as u64];
const MAX_LAG: usize = 8;
/// The pilot's noise hides a smaller autocorrelation.
const MIN_AUTOCORRELATION: f64 = 0.02;
const MAX_AUTOCORRELATION: f64 = 0.999;
/// The autocorrelation at a lag of one sweep that is assumed without a pilot.
const DEFAULT_AUTOCORRELATION: f64 = 0.7;

/// An observable's autocorrelations at lags of 1 to [`MAX_LAG`] sweeps.
#[derive(Clone, Copy, Debug)]
struct Autocorrelations([f64; MAX_LAG]);

impl Autocorrelations {
    /// `rows` has each chain's value at consecutive sweeps. Lags from the first two insignificant ones on count as 0.
    fn new(mut rows: Vec<Vec<f64>>) -> Self {
        for row in &mut rows {
            let mean = Moments::from_values(row.iter().copied()).mean;
            row.iter_mut().for_each(|value| *value -= mean);
        }
        let sum_products = |first: &[Vec<f64>], second: &[Vec<f64>]| {
            first.iter().flatten().zip(second.iter().flatten()).map(|(a, b)| a * b).sum::<f64>()
        };
        let mut values: [f64; MAX_LAG] = std::array::from_fn(|index| {
            let (early, late) = (&rows[..rows.len() - index - 1], &rows[index + 1..]);
            let value = sum_products(early, late) / (sum_products(early, early) * sum_products(late, late)).sqrt();
            // A constant observable gives NaN.
            if value.is_nan() { 0.0 } else { value.min(MAX_AUTOCORRELATION) }
        });
        // Metropolis can correlate the even lags alone.
        let is_insignificant = |pair: &[f64]| pair.iter().all(|&value| value < MIN_AUTOCORRELATION);
        let lag_count = values.windows(2).position(is_insignificant).unwrap_or(MAX_LAG);
        values[lag_count..].fill(0.0);
        values[MAX_LAG - 1] = f64::max(values[MAX_LAG - 1], 0.0);
        Self(values)
    }

    /// The measurements for each effective sample, if they are `interval` sweeps apart. Past the last lag the
    /// autocorrelation is assumed to decay as it did from the middle one.
    fn compute_integrated_time(&self, interval: u64) -> f64 {
        let (interval, [.., last]) = (interval as usize, self.0);
        let measured: f64 = self.0.iter().skip(interval - 1).step_by(interval).sum();
        let half_decay = (last / self.0[MAX_LAG / 2 - 1].max(MIN_AUTOCORRELATION)).min(last.sqrt().sqrt());
        let decay = libm::pow(half_decay, (2 * interval) as f64 / MAX_LAG as f64);
        1.0 + 2.0 * (measured + last * decay / (1.0 - decay))
    }
}

/// What is known about one update rule.
#[derive(Debug)]
struct RuleProfile {
    dynamics: Dynamics,
    observables: Vec<Autocorrelations>,
}

impl RuleProfile {
    /// The interval among `intervals` with the least cost of an effective sample of the slowest observable, and that cost.
    fn find_best_interval(&self, intervals: &[u64], sweep_cost: f64, measure_cost: f64) -> (u64, f64) {
        let get_cost = |&interval: &u64| {
            let times = self.observables.iter().map(|observable| observable.compute_integrated_time(interval));
            (interval, times.fold(1.0, f64::max) * (interval as f64 * sweep_cost + measure_cost))
        };
        intervals.iter().map(get_cost).min_by(|a, b| a.1.total_cmp(&b.1)).expect("there is an interval")
    }
}

/// Sets the rule and the intervals of `plan`, whose tables are `sweeper`, if it has plain sweeps and they are open.
pub fn tune_sweeps(request: &PlanRequest, plan: &mut RunPlan, sweeper: &Arc<Sweeper>) -> Result<()> {
    let options = request.options;
    let is_open = options.measure_every.is_none()
        && matches!(plan.dynamics, Dynamics::Sweep | Dynamics::Metropolis)
        && request.runtime.backend.features().host_operations
        // Drawing eliminated spins and the caller's observables make a measurement far more costly.
        && plan.elimination.is_none()
        && !request.has_observables;
    if !is_open {
        return Ok(());
    }
    let chain_count = sweeper.plan_blocks(plan.chain_count).chains(0).len();
    let (sweep_cost, measure_cost) = (sweeper.sweep_cost(chain_count), sweeper.measure_cost(chain_count));
    let start_cost = 2.0 * plan.origin.get_spin_horizon().unwrap_or(0) as f64 * sweep_cost;
    let all_dynamics: &[_] =
        if options.dynamics == Dynamics::Auto { &[Dynamics::Sweep, Dynamics::Metropolis] } else { &[options.dynamics] };
    let assumed = Autocorrelations(std::array::from_fn(|index| libm::pow(DEFAULT_AUTOCORRELATION, (index + 1) as f64)));
    let profiles = skip_if_out_of_memory(run_pilot(request, sweeper, all_dynamics, BUDGET.max(start_cost / 2.0)))?
        .unwrap_or_else(|| vec![RuleProfile { dynamics: plan.dynamics, observables: vec![assumed] }]);
    let get_sweep_cost = |profile: &RuleProfile| {
        let rule = if profile.dynamics == Dynamics::Metropolis { UpdateRule::Metropolis } else { UpdateRule::HeatBath };
        sweep_cost * sweeper.estimate_rule_cost_factor(rule, chain_count)
    };
    let choices = profiles
        .iter()
        .map(|profile| (profile, profile.find_best_interval(&INTERVALS, get_sweep_cost(profile), measure_cost)));
    let (profile, (interval, _)) = choices.min_by(|a, b| a.1.1.total_cmp(&b.1.1)).expect("there is a rule");

    let is_equilibrated = plan.origin.is_exact() || options.burn_in.is_none();
    let count_cost = request.items.iter().map(|items| items.estimate_cost(sweeper, chain_count, is_equilibrated)).sum();
    let multiples = &INTERVALS[interval.ilog2() as usize..];
    let (count_interval, _) =
        profile.find_best_interval(multiples, get_sweep_cost(profile) + measure_cost / interval as f64, count_cost);
    (plan.dynamics, plan.measure_every, plan.count_every) = (profile.dynamics, interval, Some(count_interval));
    tracing::debug!(?profiles, interval, count_interval, "chose the rule and the intervals");
    Ok(())
}

/// `None` if it would cost more than `budget`, or if the monitor stops it.
fn run_pilot(
    request: &PlanRequest,
    run_sweeper: &Arc<Sweeper>,
    all_dynamics: &[Dynamics],
    budget: f64,
) -> Result<Option<Vec<RuleProfile>>> {
    let (runtime, sweep_count) = (request.runtime, (all_dynamics.len() as u64 * (BURN_IN + MEASURED_SWEEPS)) as f64);
    // An update costs at least one unit. This bound saves a large model from building the tables.
    if sweep_count * (MIN_CHAINS * request.model.vertex_count()) as f64 > budget {
        return Ok(None);
    }
    let _span = tracing::info_span!("efficiency").entered();
    // A fold that was made for few chains has too few lanes.
    let sweeper = match run_sweeper.max_chains() {
        MIN_CHAINS.. => run_sweeper.clone(),
        _ => request.create_sweeper(&RunPlan { only_sweeps: false, ..request.build_base_plan(Dynamics::Sweep) })?,
    };
    let is_full_block_cheap = sweeper.sweep_cost(sweeper.max_chains()) < 2.0 * sweeper.sweep_cost(MIN_CHAINS);
    let chain_count = if is_full_block_cheap { sweeper.max_chains() } else { MIN_CHAINS };
    if sweep_count * sweeper.sweep_cost(chain_count) > budget {
        return Ok(None);
    }
    let run_rule = |&dynamics: &Dynamics| {
        let transition = &*dynamics.create_transition(Arc::new(CpuExecutor(sweeper.clone())), None, None);
        let job = SeriesJob { transition, chain_count, burn_in: BURN_IN, key: get_pilot_key("efficiency") };
        let result = LocalScheduler::new(runtime, &job).run_to_end(BURN_IN + MEASURED_SWEEPS, Phase::Preparing)?;
        let get_series =
            |get_values: fn(&Readings) -> Vec<f64>| Autocorrelations::new(result.sums.iter().map(get_values).collect());
        Ok((result.completed_blocks == 1).then(|| {
            let energy = get_series(|readings| readings.energy.clone());
            let abs_magnetization = get_series(|readings| readings.magnetization.iter().map(|m| m.abs()).collect());
            RuleProfile { dynamics, observables: vec![energy, abs_magnetization] }
        }))
    };
    all_dynamics.iter().map(run_rule).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_profile(decay: f64) -> RuleProfile {
        let observable = Autocorrelations(std::array::from_fn(|index| decay.powi(index as i32 + 1)));
        RuleProfile { dynamics: Dynamics::Sweep, observables: vec![observable] }
    }

    #[test]
    fn the_integrated_time_of_a_geometric_decay_is_exact() {
        for interval in INTERVALS {
            let (actual, decay) =
                (create_profile(0.9).observables[0].compute_integrated_time(interval), 0.9_f64.powi(interval as i32));
            assert!((actual - (1.0 + decay) / (1.0 - decay)).abs() < 1e-9, "interval {interval}: {actual}");
        }
    }

    #[test]
    fn slow_chains_and_costly_measurements_get_longer_intervals() {
        let get_interval =
            |decay, measure_cost| create_profile(decay).find_best_interval(&INTERVALS, 1.0, measure_cost).0;
        assert_eq!([get_interval(0.3, 0.1), get_interval(0.3, 10.0), get_interval(0.99, 0.1)], [1, 4, 8]);
    }
}
