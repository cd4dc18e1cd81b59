//! Tests a burn-in that the user gave, by the mode search and the trial that would have chosen one.
//!
//! The user's chains start from random states, and may all miss the same mode. The trial's chains enter no estimate.

use super::defaults::get_block_chains;
use super::mode_search::{MODE_SEARCH_BUDGET, search_modes};
use super::request::{PlanRequest, get_pilot_key};
use super::trial::{MIN_TRIAL_STEPS, Trial};
use crate::diagnostics::Thresholds;
use crate::error::{Result, skip_if_out_of_memory};
use crate::jobs::{SampleInputs, SamplingJob};
use crate::monitor::{MappedMonitor, Phase, Progress};
use crate::run::RunPlan;
use crate::work::{Job, Runtime};

/// What the shortest check costs besides its rounds, in sweeps: the mode search and the annealed groups.
const MIN_SEARCH_SWEEPS: f64 = 128.0;
/// The shortest check may cost this fraction of the run, and this many burn-ins of its block.
const MAX_RUN_FRACTION: f64 = 0.25;
const MAX_BURN_INS: f64 = 4.0;
/// A cost that neither limit prevents, in the units of `Sweeper::sweep_cost`, if the run itself costs more: about 10 ms.
const NEGLIGIBLE_COST: f64 = 3e8;
/// The whole check may cost this many runs.
const MAX_RUNS: f64 = 2.0;

/// The checks that dispersed chains fail after the burn-in of `run`, which has cost `run_cost`. There are none if the
/// check would cost too much, or if the monitor stops it.
pub fn check_burn_in(request: &PlanRequest, run: &SamplingJob, run_cost: f64) -> Result<Vec<String>> {
    let (model, burn_in) = (run.sweeper().model(), run.plan.burn_in);
    let (request, chain_count) = (&request.with_model(model), get_block_chains(model, run.plan.dynamics));
    let is_affordable = |step_cost: f64, sweep_cost: f64| {
        let cost = MIN_TRIAL_STEPS as f64 * step_cost + MIN_SEARCH_SWEEPS * sweep_cost;
        let max_cost = (MAX_RUN_FRACTION * run_cost).min(MAX_BURN_INS * burn_in as f64 * step_cost);
        cost <= max_cost.max(NEGLIGIBLE_COST.min(run_cost))
    };
    let plan = RunPlan { key: get_pilot_key("burn-in"), chain_count, ..run.plan.clone() };
    // The run's own costs give a bound that saves a large model from building the tables.
    let own_chains = run.get_shape().chain_count.min(chain_count);
    if !is_affordable(run.transition().estimate_step_cost(own_chains), run.sweeper().sweep_cost(own_chains)) {
        return Ok(Vec::new());
    }
    // The trial continues the progress of the run.
    let monitor = &MappedMonitor(request.runtime.monitor, |progress| Progress { phase: Phase::Sampling, ..progress });
    let request = &request.with_runtime(Runtime { monitor, ..request.runtime });
    let run_trial = || {
        let job = SamplingJob::new(request.runtime, &plan, request.create_sweeper(&plan)?, SampleInputs::default())?;
        let block_count = job.blocks.block_count() as f64;
        let step_cost = job.estimate_total_step_cost();
        if !is_affordable(step_cost, block_count * job.sweeper().sweep_cost(job.get_shape().chain_count)) {
            return Ok(Vec::new());
        }
        drop(job);
        let _span = tracing::info_span!("checking the burn-in").entered();
        request.runtime.monitor.report_plan("checking the burn-in on dispersed chains");
        let search_budget =
            (burn_in as f64 * step_cost).min(run_cost / 8.0).clamp(NEGLIGIBLE_COST / 2.0, MODE_SEARCH_BUDGET);
        let (modes, _) = search_modes(request.runtime, model, request.options.compute.simd, search_budget)?;
        // The last round then checks the steps that follow the burn-in, or slightly later ones.
        let halving_count = (2 * burn_in / MIN_TRIAL_STEPS).max(1).ilog2();
        let mut trial = Trial::new(plan.clone(), (2 * burn_in).div_ceil(1 << halving_count), step_cost, 1.0);
        while !trial.has_passed() && trial.time < 2 * burn_in {
            if request.runtime.monitor.should_stop() || trial.next_time as f64 * step_cost > MAX_RUNS * run_cost {
                return Ok(Vec::new());
            }
            let is_last = trial.next_time >= 2 * burn_in;
            trial.run_round(request, &modes, if is_last { Thresholds::RUN } else { Thresholds::TRIAL })?;
        }
        Ok(trial.report.map(|report| report.diagnostics.complaints).unwrap_or_default())
    };
    Ok(skip_if_out_of_memory(run_trial().map(Some))?.unwrap_or_default())
}
