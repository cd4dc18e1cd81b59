//! A dynamics that competes in the selection: its trial, and what it is expected to cost.
//!
//! Costs are in the units of [`Sweeper::sweep_cost`].

use super::budget::Budget;
use super::defaults::{get_block_chains, has_negative_couplings};
use super::ladder::LadderTuner;
use super::request::PlanRequest;
use super::trial::{MIN_TRIAL_STEPS, Trial};
use crate::chains::{Clusters, Sweeper};
use crate::diagnostics::{EDGE_WINDOW_STATES, Thresholds};
use crate::error::Result;
use crate::options::Dynamics;
use crate::run::RunPlan;

const MAX_TRIAL_STEPS: u64 = 1 << 17;
/// Trials of single-site updates, and of a dynamics that the user named, reach this time whatever they cost.
const UNCONDITIONAL_TRIAL_STEPS: u64 = 512;
/// Cluster moves that work at all need few steps.
const MAX_CLUSTER_TRIAL_STEPS: u64 = 2048;
/// On a frustrated model they add little but the global flip. They get one round, whose windows of edges are full, and are
/// ranked as if they needed several.
const FRUSTRATED_CLUSTER_STEPS: u64 = 4 * EDGE_WINDOW_STATES;
const FRUSTRATED_CLUSTER_ROUNDS: f64 = 4.0;
/// A trial ends once its expected cost exceeds this many budgets.
const MAX_EXPECTED_BUDGETS: f64 = 16.0;
/// Up to this many vertices tempering is cheap, and has priority on a model with negative couplings: there no two
/// initial states bound all others, and only round trips show that no minimum was missed.
const SMALL_MODEL_VERTICES: usize = 256;
/// It keeps that priority while its trial costs at most this much.
const MAX_PRIORITY_COST: f64 = 2e10;
/// A trial of tempering passes after about 10 rungs² steps, and its first round takes a quarter of that.
const FIRST_STEPS_PER_SQUARED_RUNG: f64 = 2.5;
const TEMPERING_ROUNDS: f64 = 3.0;
/// The cost of a rung's step, in sweeps.
const RUNG_SWEEPS: f64 = 5.0;
/// A ladder with a lower swap rate than this is tuned again, at most [`MAX_LADDER_RESTARTS`] times.
const MIN_SWAP_RATE: f64 = 0.15;
const MAX_LADDER_RESTARTS: u32 = 2;
/// The autocorrelation time that a trial is assumed to show, over the time at which it passes.
const AUTOCORRELATION_FRACTION: f64 = 1.0 / 32.0;

pub struct Candidate {
    pub trial: Trial,
    /// The steps that its trial may make whatever they cost, and those that it never exceeds.
    min_steps: u64,
    max_steps: u64,
    is_preferred: bool,
    /// The cost of a sweep of the trial's block.
    sweep_cost: f64,
    ladder_tuner: Option<LadderTuner>,
    ladder_restart_count: u32,
}

impl Candidate {
    /// Its trial has a block of the default size, however few chains the run has. `sweeper` serves only for its costs.
    pub fn new(request: &PlanRequest, dynamics: Dynamics, sweeper: &Sweeper) -> Self {
        let (model, chain_count) = (request.model, get_block_chains(request.model, dynamics));
        let sweep_cost = sweeper.sweep_cost(chain_count.min(sweeper.max_chains()));
        let (may_be_frustrated, plan) =
            (has_negative_couplings(model), RunPlan { chain_count, ..request.build_base_plan(dynamics) });
        let cluster_cost = Clusters::estimate_cost(model, chain_count);
        let (trial, max_steps) = match dynamics {
            Dynamics::Cluster if may_be_frustrated => (
                Trial::new(plan, FRUSTRATED_CLUSTER_STEPS, cluster_cost, FRUSTRATED_CLUSTER_ROUNDS),
                FRUSTRATED_CLUSTER_STEPS,
            ),
            Dynamics::Cluster => (Trial::new(plan, MIN_TRIAL_STEPS, cluster_cost, 1.0), MAX_CLUSTER_TRIAL_STEPS),
            // An estimate until there is a ladder, whose number of rungs grows as √n.
            Dynamics::Tempering => {
                let rung_count = 2.0 + 0.5 * (model.vertex_count() as f64).sqrt();
                (create_tempering_trial(plan, rung_count, RUNG_SWEEPS * rung_count * sweep_cost), MAX_TRIAL_STEPS)
            }
            _ => (Trial::new(plan, MIN_TRIAL_STEPS, sweep_cost, 1.0), MAX_TRIAL_STEPS),
        };
        let is_named = request.options.dynamics == dynamics;
        let is_unconditional = is_named || !matches!(dynamics, Dynamics::Cluster | Dynamics::Tempering);
        Self {
            trial,
            min_steps: if is_unconditional { UNCONDITIONAL_TRIAL_STEPS } else { 0 },
            max_steps: if is_named { MAX_TRIAL_STEPS } else { max_steps },
            is_preferred: dynamics == Dynamics::Tempering
                && model.vertex_count() <= SMALL_MODEL_VERTICES
                && may_be_frustrated,
            sweep_cost,
            ladder_tuner: None,
            ladder_restart_count: 0,
        }
    }

    pub fn has_priority(&self) -> bool {
        let trial = &self.trial;
        self.is_preferred && (trial.has_passed() || trial.time as f64 * trial.step_cost <= MAX_PRIORITY_COST)
    }

    /// The expected cost of the rest of its trial, and of a run that has at least `required_ess` effective samples.
    pub fn estimate_remaining_cost(&self, required_ess: f64) -> f64 {
        let (trial, end_time) = (&self.trial, self.trial.predict_end_time());
        let measured_time =
            trial.report.as_ref().filter(|_| trial.has_passed()).map(|report| report.autocorrelation_time);
        let autocorrelation_time = measured_time.unwrap_or(AUTOCORRELATION_FRACTION * end_time);
        let sampling_steps = (required_ess / trial.plan.chain_count as f64 * autocorrelation_time).max(end_time / 2.0);
        (end_time - trial.time as f64 + sampling_steps) * trial.step_cost
    }

    /// Whether `budget` allows its next round, and the shortest run after that.
    pub fn can_continue(&self, budget: &Budget) -> bool {
        let trial = &self.trial;
        let is_affordable = || {
            trial.estimate_round_cost() + (trial.next_time / 2) as f64 * trial.step_cost <= budget.get_remaining()
                && self.estimate_remaining_cost(0.0) <= MAX_EXPECTED_BUDGETS * budget.total
        };
        trial.next_time <= self.min_steps
            || (self.max_steps > 0 && self.needs_ladder(budget))
            || (trial.next_time <= self.max_steps && is_affordable())
    }

    /// Tunes a ladder if it needs one, and otherwise runs the next round of its trial.
    pub fn advance(&mut self, request: &PlanRequest, modes: &[Vec<i8>], budget: &mut Budget) -> Result<()> {
        if self.needs_ladder(budget) {
            request.runtime.monitor.report_plan("choosing the temperatures of tempering");
            let max_rungs = libm::cbrt(budget.get_remaining() / (8.0 * RUNG_SWEEPS * self.sweep_cost)) as usize;
            budget.spent += request.runtime.run_stage(budget.to_stage(0.0..0.0), |runtime| {
                self.tune_ladder(&request.with_runtime(runtime), max_rungs)
            })?;
            return Ok(());
        }
        let (start_time, trial) = (self.trial.time, &mut self.trial);
        request
            .runtime
            .monitor
            .report_plan(&format!("trial of {}, until step {}", trial.plan.dynamics, trial.next_time));
        let costs = -(start_time as f64) * trial.step_cost..trial.estimate_round_cost();
        request.runtime.run_stage(budget.to_stage(costs), |runtime| {
            trial.run_round(&request.with_runtime(runtime), modes, Thresholds::TRIAL)
        })?;
        budget.spent += (trial.time - start_time) as f64 * trial.step_cost;
        Ok(())
    }

    /// A ladder is replaced only if `budget` allows its tuning, and a new trial that is longer than the failed one.
    fn needs_ladder(&self, budget: &Budget) -> bool {
        let Trial { plan, report, time, step_cost, .. } = &self.trial;
        let exchange = report.as_ref().and_then(|report| report.diagnostics.tempering.as_ref());
        let has_bottleneck =
            exchange.is_some_and(|exchange| exchange.swap_rates.iter().any(|&rate| rate < MIN_SWAP_RATE));
        (plan.dynamics == Dynamics::Tempering && plan.ladder.is_none())
            || (has_bottleneck
                && self.ladder_restart_count < MAX_LADDER_RESTARTS
                && 4.0 * *time as f64 * step_cost <= budget.get_remaining())
    }

    /// Builds or refines the ladder, and begins a new trial on it. Returns the cost.
    fn tune_ladder(&mut self, request: &PlanRequest, max_rungs: usize) -> Result<f64> {
        let previous_cost = self.ladder_tuner.as_ref().map_or(0.0, |tuner| tuner.spent_cost);
        if let Some(tuner) = &mut self.ladder_tuner {
            self.ladder_restart_count += 1;
            tuner.refine(request.runtime, self.trial.time / 2)?;
        } else {
            self.ladder_tuner = LadderTuner::tune(request, max_rungs)?;
        }
        let Some(tuner) = &self.ladder_tuner else {
            (self.min_steps, self.max_steps) = (0, 0);
            return Ok(0.0);
        };
        let sweeper = request.create_sweeper(&self.trial.plan)?;
        let blocks = sweeper.plan_blocks(self.trial.plan.chain_count);
        let ladder = tuner.to_ladder(&sweeper, blocks.chains(0).len());
        let step_cost = ladder.estimate_step_cost(&sweeper, blocks.chains(0).len()) * blocks.block_count() as f64;
        let rung_count = ladder.beta_ratios.len() as f64;
        let plan = RunPlan { ladder: Some(ladder), ..self.trial.plan.clone() };
        self.trial = create_tempering_trial(plan, rung_count, step_cost);
        Ok(tuner.spent_cost - previous_cost)
    }
}

fn create_tempering_trial(plan: RunPlan, rung_count: f64, step_cost: f64) -> Trial {
    Trial::new(plan, (FIRST_STEPS_PER_SQUARED_RUNG * rung_count * rung_count) as u64, step_cost, TEMPERING_ROUNDS)
}
