//! Turns options into a plan: exact starts where a method is affordable, and otherwise the dynamics and the
//! burn-in that pass their trials.

use std::sync::Arc;

use super::budget::Budget;
use super::defaults::{UNKNOWN_START_SWEEPS, get_block_chains, get_block_count, get_sweep_count};
use super::efficiency_pilot::tune_sweeps;
use super::exact_start::ExactSearch;
use super::ladder::LadderTuner;
use super::mode_search::{MODE_SEARCH_BUDGET, search_modes};
use super::request::PlanRequest;
use super::selector::{DynamicsSelector, Rejection, Selection};
use super::trial::Trial;
use crate::backend::CpuExecutor;
use crate::cftp::CouplingPilot;
use crate::chains::{LANES, Sweeper};
use crate::elimination::{BucketTree, Conditionals};
use crate::error::Result;
use crate::options::{Dynamics, StartFrom};
use crate::run::{BlockRun, Origin, RunPlan, SampleAccumulator};

/// The most temperatures in a ladder that no trial has to pass.
const MAX_RUNGS: usize = 4096;
/// A default run costs at least this many times its tuning, whose fixed cost would otherwise dominate an effective sample.
const MIN_RUN_TO_TUNING_RATIO: f64 = 3.0;
/// The longest burn-in of a retry, in equilibration times.
const MAX_RETRY_BURN_IN: u64 = 64;
/// The R-hat past which there is no retry, since the autocorrelation time exceeds that longest burn-in.
const MAX_RETRY_R_HAT: f64 = 10.0;

/// What the pilots decided.
pub struct PlanChoice {
    pub plan: RunPlan,
    /// The sweeper of the residual model.
    pub sweeper: Arc<Sweeper>,
    /// The distribution of the components that the plan eliminates.
    pub conditionals: Option<Arc<Conditionals>>,
    pub coupling_pilot: Option<CouplingPilot>,
    /// Why the plan should not be run.
    pub rejection: Option<Rejection>,
    /// The states of the mode search, if the origin is dispersed.
    pub modes: Vec<Vec<i8>>,
    /// The run's first blocks, if a trial has advanced them.
    pub trial_blocks: Vec<BlockRun<SampleAccumulator>>,
}

impl PlanChoice {
    /// The tables of a `plan` that another process chose. It lacks its conditionals if the monitor stops it.
    pub fn restore(request: &PlanRequest, plan: RunPlan) -> Result<Self> {
        let tree = plan.elimination.map(|elimination| elimination.build_tree(request.model)).transpose()?;
        let model = tree.as_ref().map_or_else(|| Ok(request.model.clone()), BucketTree::create_residual_model)?;
        let sweeper = request.with_model(&model).create_sweeper(&plan)?;
        let conditionals = tree.map(|tree| request.eliminate(tree)).transpose()?.flatten();
        let (modes, trial_blocks) = Default::default();
        Ok(Self { plan, sweeper, conditionals, coupling_pilot: None, rejection: None, modes, trial_blocks })
    }

    /// Repeats the mode search of a restored plan, whose first block may not have begun.
    pub fn restore_modes(&mut self, request: &PlanRequest) -> Result<()> {
        if self.plan.origin.is_dispersed() {
            let simd = request.options.compute.simd;
            (self.modes, _) = search_modes(request.runtime, self.sweeper.model(), simd, MODE_SEARCH_BUDGET)?;
        }
        Ok(())
    }

    /// The part of the budget that is spent once `plan` has run. Chains and sweeps that the user asked for do not count.
    pub fn estimate_spent_cost(&self, request: &PlanRequest, plan: &RunPlan) -> f64 {
        let sweeps = plan.sweeps.filter(|_| request.options.sweeps.is_none()).unwrap_or(plan.burn_in / 2);
        let block_count =
            if request.chain_count().is_some() { 1 } else { self.sweeper.plan_blocks(plan.chain_count).block_count() };
        plan.spent_cost + ((plan.burn_in + sweeps) * block_count as u64) as f64 * self.estimate_block_step_cost(plan)
    }

    /// The plan to try after a run whose own diagnostics failed: with more chains they are more sensitive than a trial's.
    pub fn plan_retry(&self, request: &PlanRequest, r_hat: Option<f64>) -> Option<RunPlan> {
        let failed = &self.plan;
        let Origin::Dispersed { equilibration_sweeps } = failed.origin else { return None };
        let (burn_in, spent_cost) = (4 * failed.burn_in, self.estimate_spent_cost(request, failed));
        let sweeps = request.options.sweeps.or(failed.sweeps.map(|sweeps| sweeps.max(burn_in / 2)));
        let mut plan = RunPlan { key: failed.key.named("again"), sweeps, spent_cost, ..failed.clone() };
        plan.set_dispersed_origin(equilibration_sweeps, burn_in);
        let is_affordable = self.estimate_spent_cost(request, &plan) <= Budget::new(request).total;
        (is_affordable && burn_in <= MAX_RETRY_BURN_IN * equilibration_sweeps && r_hat <= Some(MAX_RETRY_R_HAT))
            .then_some(plan)
            .inspect(|_| tracing::info!(burn_in, "the diagnostics failed; retrying"))
    }

    /// The cost of a step of the largest block of `plan`.
    fn estimate_block_step_cost(&self, plan: &RunPlan) -> f64 {
        let transition =
            plan.create_transition(Arc::new(CpuExecutor(self.sweeper.clone())), self.conditionals.as_ref());
        transition.estimate_step_cost(self.sweeper.plan_blocks(plan.chain_count).chains(0).len())
    }

    fn estimate_step_cost(&self) -> f64 {
        self.estimate_block_step_cost(&self.plan) * self.sweeper.plan_blocks(self.plan.chain_count).block_count() as f64
    }

    /// Keeps the blocks of a passed `trial`, if they are the first of the run too.
    fn keep_trial_blocks(&mut self, trial: Trial) {
        let blocks = self.sweeper.plan_blocks(self.plan.chain_count);
        let has_same_chains = |run: &BlockRun<_>| {
            run.state.as_ref().is_some_and(|state| state.block.chain_count() == blocks.chains(run.index).len())
        };
        if self.plan.chain_count.min(LANES) == trial.plan.chain_count && trial.blocks.iter().all(has_same_chains) {
            self.trial_blocks = trial.blocks;
        }
    }
}

/// Chooses the dynamics, the initial states and the length of a run. If the monitor stops it, the choice is invalid.
pub fn choose_plan(request: &PlanRequest) -> Result<PlanChoice> {
    let options = request.options;
    let dynamics = if options.dynamics == Dynamics::Auto { Dynamics::Sweep } else { options.dynamics };
    let mut search = ExactSearch::new(request, request.build_base_plan(dynamics));
    let given_origin = match &options.start {
        _ if dynamics == Dynamics::Elimination => None,
        _ if request.state_count > 0 => Some(Origin::Given),
        StartFrom::Plus => Some(Origin::Plus),
        StartFrom::Minus => Some(Origin::Minus),
        StartFrom::Random | StartFrom::File(_) => Some(Origin::Random),
        StartFrom::Auto => options.burn_in.map(|_| Origin::Random),
        StartFrom::Exact | StartFrom::Cftp | StartFrom::Elimination | StartFrom::RandomCluster => None,
    };
    let is_start_automatic = given_origin.is_none() && options.start == StartFrom::Auto;
    let mut rejection = None;
    if dynamics == Dynamics::Tempering && !is_start_automatic {
        let sweeper = search.get_sweeper()?;
        let chain_count = sweeper.plan_blocks(search.plan.chain_count).chains(0).len();
        search.plan.ladder = LadderTuner::tune(request, MAX_RUNGS)?.map(|tuner| tuner.to_ladder(&sweeper, chain_count));
        rejection = search.plan.ladder.is_none().then_some(Rejection::LadderTooLong);
    }
    match given_origin {
        _ if rejection.is_some() => {}
        Some(origin) => {
            let reason = "The start or the burn-in was given, so no exact method or trial was tried.";
            (search.plan.origin, search.plan.reason) =
                (origin, (options.dynamics == Dynamics::Auto).then(|| reason.into()));
        }
        // Exact starts at every temperature of a ladder are costly, and are made only on request.
        None if dynamics == Dynamics::Tempering && is_start_automatic => {}
        None => rejection = search.run()?,
    }
    let mut sweeper = search.get_sweeper()?;
    let ExactSearch { mut plan, tree, model, coupling_pilot, bond_sample_cost, sweeper: cached_sweeper, .. } = search;
    let (request, mut passed_trial, mut modes) = (&request.with_model(&model), None, Vec::new());
    // A user who gives the start may be studying the heat bath's relaxation from it.
    let is_tunable =
        rejection.is_none() && (given_origin.is_none() || options.start == StartFrom::Auto && request.state_count == 0);
    if is_tunable {
        tune_sweeps(request, &mut plan, &sweeper)?;
    }
    if given_origin.is_none() && rejection.is_none() && !plan.origin.is_exact() {
        let selector = DynamicsSelector::new(request, plan.dynamics, &sweeper);
        // The trials have sweepers of their own, and two at once might not fit in memory.
        drop((sweeper, cached_sweeper));
        match selector.select(request)? {
            Ok(Selection { trial, modes: found_modes }) => {
                let RunPlan { dynamics, reason, ladder, spent_cost, .. } = trial.plan.clone();
                if dynamics != plan.dynamics {
                    plan = RunPlan { elimination: plan.elimination, ..request.build_base_plan(dynamics) };
                }
                plan = RunPlan { reason, ladder, spent_cost, ..plan };
                plan.set_dispersed_origin(trial.time / 2, trial.time);
                (passed_trial, modes) = (Some(trial), found_modes);
            }
            Err(reason) => rejection = Some(reason),
        }
        sweeper = request.create_sweeper(&plan)?;
    }
    let conditionals = tree.filter(|_| rejection.is_none()).map(|tree| request.eliminate(tree)).transpose()?.flatten();
    // Beside another exact method, a pilot that failed would only mislead.
    let coupling_pilot = coupling_pilot.filter(|_| !plan.origin.is_exact() || plan.origin.get_spin_horizon().is_some());
    let mut choice =
        PlanChoice { plan, sweeper, conditionals, coupling_pilot, rejection, modes, trial_blocks: Vec::new() };
    if choice.rejection.is_none() {
        let report = passed_trial.as_ref().and_then(|trial| trial.report.as_ref());
        apply_defaults(request, &mut choice, bond_sample_cost, report.map(|report| report.autocorrelation_time));
        passed_trial.into_iter().for_each(|trial| choice.keep_trial_blocks(trial));
    }
    let plan = &choice.plan;
    tracing::info!(?plan.dynamics, ?plan.origin, plan.chain_count, plan.burn_in, plan.sweeps, "chose a plan");
    Ok(choice)
}

/// Sets the chains, sweeps and snapshots that are still open, now that the cost of the start is known.
/// `bond_sample_cost` is that of one chain under [`Origin::RandomCluster`].
fn apply_defaults(request: &PlanRequest, choice: &mut PlanChoice, bond_sample_cost: f64, measured_time: Option<f64>) {
    let (origin, step_cost) = (choice.plan.origin, choice.estimate_step_cost());
    let (start_sweeps, autocorrelation_time) = match origin {
        Origin::Exact { first_horizon } => (2 * first_horizon, first_horizon / 4),
        Origin::RandomCluster { .. } | Origin::Combined { .. } => {
            let start_sweeps = (bond_sample_cost * choice.plan.chain_count as f64 / step_cost) as u64;
            (start_sweeps, origin.get_max_horizon().unwrap_or(0) / 8)
        }
        Origin::Eliminated => (0, 0),
        Origin::Dispersed { equilibration_sweeps } => {
            (5 * equilibration_sweeps, measured_time.map_or(0, |time| time.ceil() as u64))
        }
        _ => (UNKNOWN_START_SWEEPS, 0),
    };
    let has_stop_rule = request.options.precision.is_some() || request.options.time_limit.is_some();
    if request.chain_count().is_none() && choice.plan.chain_count == LANES {
        choice.plan.chain_count *= get_block_count(origin, step_cost, start_sweeps, has_stop_rule);
    }
    let (step_cost, plan) = (choice.estimate_step_cost(), &mut choice.plan);
    let mut sweep_limits = [0, u64::MAX];
    if let Origin::Dispersed { equilibration_sweeps } = origin {
        // More chains than the trial's resolve a smaller bias.
        if plan.chain_count > 2 * get_block_chains(request.model, plan.dynamics) {
            plan.set_dispersed_origin(equilibration_sweeps, 4 * equilibration_sweeps);
        }
        let to_sweeps = |cost: f64| ((cost / step_cost) as u64).saturating_sub(plan.burn_in);
        let max_sweeps = to_sweeps(Budget::new(request).total - plan.spent_cost);
        let amortising_sweeps = to_sweeps(MIN_RUN_TO_TUNING_RATIO * plan.spent_cost).min(max_sweeps);
        // R-hat needs chains as long as the trial's last round.
        sweep_limits = [equilibration_sweeps.max(amortising_sweeps), max_sweeps];
    }
    if plan.sweeps.is_none() && !has_stop_rule {
        let sweeps = get_sweep_count(request.model, plan.dynamics, plan.chain_count, step_cost, autocorrelation_time);
        plan.sweeps = Some(sweeps.min(sweep_limits[1]).max(sweep_limits[0]));
    }
    if plan.decorrelation_sweeps().is_none() {
        let end_time = plan.burn_in + plan.sweeps.unwrap_or(plan.burn_in.max(UNKNOWN_START_SWEEPS));
        plan.snapshot_times = (end_time > 0).then_some([plan.burn_in / 2, end_time]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::CpuBackend;
    use crate::model::Model;
    use crate::options::SampleOptions;
    use crate::work::Runtime;

    #[test]
    fn slow_chains_are_retried_and_frozen_ones_are_not() {
        let (model, options) = (&Model::generated("torus:8x8", 0.5).unwrap(), &SampleOptions::default());
        let runtime = Runtime { pool: &options.compute.create_pool().unwrap(), backend: &CpuBackend, monitor: &() };
        let request = PlanRequest::new(runtime, model, options, 1, Default::default());
        let mut failed = request.build_base_plan(Dynamics::Sweep);
        failed.set_dispersed_origin(32, 64);
        let mut choice = PlanChoice::restore(&request, failed).unwrap();
        let get_burn_in = |r_hat| choice.plan_retry(&request, r_hat).map(|retry| retry.burn_in);
        assert_eq!([None, Some(1.5), Some(1e6)].map(get_burn_in), [Some(256), Some(256), None]);
        choice.plan.spent_cost = Budget::new(&request).total;
        assert_eq!(choice.plan_retry(&request, None), None);
    }
}
