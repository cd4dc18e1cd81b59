//! Chooses the temperatures, the schedule and the number of chains. Costs are in the units of [`Sweeper::sweep_cost`].

use std::sync::Arc;

use super::convergence::{MAX_HEATED_EXCESS, MIN_ESS, MIN_RELATIVE_ESS, has_reached_precision};
use super::job::{AisJob, STEP_OVERHEAD, estimate_step_cost};
use super::options::LogZOptions;
use crate::backend::Executor;
use crate::chains::{LANES, Sweeper};
use crate::elimination::{BucketTree, EliminationPlan};
use crate::error::Result;
use crate::model::Model;
use crate::monitor::{Phase, Progress, Stage};
use crate::run::{AisPlan, AisProgress, AisSchedule, ImportanceWeights};
use crate::tuning::{MODE_SEARCH_BUDGET, get_pilot_key, run_descent, search_modes};
use crate::work::{LocalScheduler, RoundTarget, Runtime};

/// What a typical core does in a second.
const COST_PER_SECOND: f64 = 3e10;
/// The cost of a rung's tables for each vertex and edge.
const TABLE_COST: f64 = 300.0;
/// The largest fraction of the budget that one pilot may take.
const MAX_PILOT_FRACTION: f64 = 0.2;
/// The work that is done even if less would reach the precision, since more chains sample rarer paths.
const MIN_COST: f64 = 2e10;
const MAX_BATCH_BLOCKS: usize = 64;
/// The relative ESS that a pilot must reach while it costs less than [`MIN_COST`], and afterwards.
const TARGET_RELATIVE_ESS: [f64; 2] = [0.5, 0.1];

/// A model that is loaded for annealing.
pub struct AisModel {
    pub executor: Arc<dyn Executor>,
    /// The number of chains in each block.
    pub chain_count: usize,
    /// The components that are pinned, because they are eliminated.
    pub elimination: Option<EliminationPlan>,
}

impl AisModel {
    /// Loads what `tree` leaves of `model`.
    pub fn load(runtime: Runtime, model: &Model, tree: Option<&BucketTree>, options: &LogZOptions) -> Result<Self> {
        model.require_precise_energies("annealing")?;
        let model = &tree.map_or_else(|| Ok(model.clone()), BucketTree::create_residual_model)?;
        // The schedule grows with the model, so a large one can afford few chains.
        let chain_count = 1 << ((1_usize << 23) / model.vertex_count()).clamp(32, LANES).ilog2();
        let load =
            || runtime.backend.load_model(Arc::new(Sweeper::new(model, chain_count, true, options.compute.simd)?));
        let executor = runtime.pool.install(load)?;
        Ok(Self {
            chain_count: chain_count.min(executor.sweeper().max_chains()),
            executor,
            elimination: tree.map(BucketTree::get_plan),
        })
    }

    /// The cost of a job, with its tables.
    pub fn estimate_cost(&self, schedule: AisSchedule, cooled_blocks: usize, has_heated_block: bool) -> f64 {
        let sweeper = self.executor.sweeper();
        let block_cost = estimate_step_cost(sweeper, self.chain_count, schedule);
        let table_cost =
            TABLE_COST * (sweeper.model().vertex_count() + sweeper.model().edge_count()) as f64 + STEP_OVERHEAD;
        let heated_cost = if has_heated_block { block_cost + table_cost } else { 0.0 };
        schedule.step_count as f64 * (cooled_blocks as f64 * block_cost + table_cost + heated_cost)
    }
}

/// The state before the first batch; `None` if the budget or the monitor allows no pilot. It has weights, those of the
/// last pilot, only if that shows that no batch could succeed.
pub fn run_pilots(
    runtime: Runtime,
    loaded: &AisModel,
    options: &LogZOptions,
    report_weights: &dyn Fn(ImportanceWeights),
) -> Result<Option<AisProgress>> {
    let (budget, key) = (options.budget * COST_PER_SECOND, get_pilot_key("log-z"));
    let estimate_pilot_cost = |schedule| loaded.estimate_cost(schedule, 1, true);
    // Chains in equilibrium have a variance of length² / steps in the logarithms of their weights.
    let max_length = (2.0 * MAX_PILOT_FRACTION * budget
        / estimate_pilot_cost(AisSchedule { step_count: 1, sweeps_per_step: 1 }))
    .sqrt();
    // Each pilot costs at least about twice the one before.
    let total = 2.0 * MAX_PILOT_FRACTION * budget;
    let mut path = Vec::new();
    let add_rung = |beta_ratio, _: &_| {
        path.push(beta_ratio);
        runtime.monitor.progress(Progress {
            phase: Phase::Ladder,
            done: 0,
            total: Some(total as u64),
            undecided: None,
        });
        Ok((path.len() - 1) as f64 <= max_length && !runtime.monitor.should_stop())
    };
    if !runtime
        .pool
        .install(|| run_descent(&*loaded.executor, loaded.chain_count, (0.0, 1.0), key.named("path"), add_rung))?
    {
        return Ok(None);
    }

    let (modes, _) =
        search_modes(runtime, loaded.executor.sweeper().model(), options.compute.simd, MODE_SEARCH_BUDGET)?;
    let squared_length = (path.len() - 1).pow(2);
    let schedule = AisSchedule { step_count: (squared_length / 2).max(64), sweeps_per_step: 1 };
    let (mut plan, mut remaining_budget) = (
        AisPlan { key, path, schedule, cooled_blocks: 1, has_heated_block: true, elimination: loaded.elimination },
        budget,
    );
    loop {
        let schedule @ AisSchedule { step_count, sweeps_per_step } = plan.schedule;
        plan.key = key.at(step_count as u64).at(sweeps_per_step);
        let mut job = AisJob::new(&*loaded.executor, loaded.chain_count, &plan);
        job.modes = &modes;
        runtime.monitor.report_plan(&format!("trying {schedule}"));
        let (spent, time) = (budget - remaining_budget, step_count as u64);
        let stage = Stage { phase: Phase::Ladder, work: spent..spent + estimate_pilot_cost(schedule), total };
        let result = runtime.run_stage(stage, |runtime| {
            let scheduler = LocalScheduler::new(runtime, &job);
            scheduler.allocate()?;
            scheduler.run_round(RoundTarget { time, is_last: true }, Some((Phase::Ladder, time)))
        })?;
        let ([cooled, heated], 2) = (&result.sums[..], result.completed_blocks) else { return Ok(None) };
        let (mut weights, max_heated_log_weight) =
            (ImportanceWeights::EMPTY, heated.iter().copied().fold(f64::MIN, f64::max));
        weights.add(cooled);
        report_weights(weights);
        let (relative_ess, heated_excess) = (weights.relative_ess(), max_heated_log_weight - weights.max_log_weight);
        tracing::debug!(?schedule, relative_ess, heated_excess, "ran a pilot");
        remaining_budget -= estimate_pilot_cost(schedule);

        // Past this many steps the variance comes from chains out of equilibrium, and sweeps are cheaper than steps.
        let slower = if step_count < 2 * squared_length {
            AisSchedule { step_count: 2 * step_count, ..schedule }
        } else {
            AisSchedule { sweeps_per_step: 2 * sweeps_per_step + 1, ..schedule }
        };
        let target = TARGET_RELATIVE_ESS[usize::from(estimate_pilot_cost(schedule) >= MIN_COST)];
        let has_passed = relative_ess >= target && heated_excess <= MAX_HEATED_EXCESS / 2.0;
        if has_passed || estimate_pilot_cost(slower) > MAX_PILOT_FRACTION * budget {
            let has_failed = relative_ess < MIN_RELATIVE_ESS || heated_excess > 4.0 * MAX_HEATED_EXCESS;
            let weights = if has_failed { weights } else { ImportanceWeights::EMPTY };
            let plan = AisPlan { cooled_blocks: 0, has_heated_block: false, ..plan.clone() };
            return Ok(Some(AisProgress {
                plan,
                batch_count: 0,
                weights,
                relative_ess,
                max_heated_log_weight,
                remaining_budget,
            }));
        }
        drop(job);
        plan.schedule = slower;
    }
}

/// The number of blocks in the next batch; 0 if the precision is reached or the budget is spent.
pub fn count_batch_blocks(loaded: &AisModel, progress: &AisProgress, options: &LogZOptions) -> usize {
    count_remaining_blocks(loaded, progress, options).min(MAX_BATCH_BLOCKS)
}

/// The number of blocks that the precision needs and the budget allows, besides those of the finished batches.
pub fn count_remaining_blocks(loaded: &AisModel, progress: &AisProgress, options: &LogZOptions) -> usize {
    let AisProgress { ref plan, batch_count, weights, relative_ess, remaining_budget, .. } = *progress;
    if batch_count > 0 && has_reached_precision(&weights, options) {
        return 0;
    }
    let estimate_cost = |block_count| loaded.estimate_cost(plan.schedule, block_count, false);
    let block_cost = estimate_cost(2) - estimate_cost(1);
    let required_chains =
        ((1.0 / relative_ess - 1.0) / (options.precision * options.precision)).max(2.0 * MIN_ESS / relative_ess);
    let block_count = ((1.3 * required_chains - weights.count as f64) / loaded.chain_count as f64).ceil().max(2.0);
    let block_count = if batch_count == 0 { block_count.max(MIN_COST / block_cost) } else { block_count };
    block_count.min((remaining_budget - estimate_cost(0)) / block_cost) as usize
}
