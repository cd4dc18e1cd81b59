//! Tunes the ladder of tempering, on chains and random numbers of its own. The run's ladder is then fixed, so tuning
//! causes no bias.
//!
//! The hottest rung is the coldest at which bounding chains coalesce within two steps, so that a replica which reaches
//! it becomes independent of its past. Annealing from there gives the first rungs, and steps of replica exchange then
//! move them until all pairs have equal acceptance rates.

use std::sync::Arc;

use heatbath_graph_io::memory;

use super::coupling_pilot::with_bounding_chains;
use super::descent::run_descent;
use super::request::{PlanRequest, get_pilot_key};
use crate::backend::{CpuExecutor, Executor};
use crate::chains::{Block, Sweeper};
use crate::dynamics::{
    BlockState, HOTTEST_SWEEPS, Ladder, ReplicaExchange, Replicas, Transition, interpolate, load_rung,
};
use crate::error::Result;
use crate::jobs::ContinuationJob;
use crate::key::Key;
use crate::monitor::{Phase, Stage};
use crate::work::Runtime;

/// The thermodynamic length between rungs, at which a third of the swaps are accepted. A shorter one adds more rungs
/// than it saves rejections.
const SPACING: f64 = 1.4;
const TUNING_CHAINS: usize = 64;
/// The steps of each stage of tuning, unless they cost more than [`STAGE_BUDGET`].
const STAGE_STEPS: [u64; 3] = [16, 32, 64];
const STAGE_BUDGET: f64 = 3e10;
const MIN_STAGE_STEPS: u64 = 4;

pub struct LadderTuner {
    target: Arc<dyn Executor>,
    beta_ratios: Vec<f64>,
    /// The chains of each rung.
    blocks: Vec<Block>,
    key: Key,
    /// The cost of its steps of replica exchange so far.
    pub spent_cost: f64,
}

impl LadderTuner {
    /// A tuned ladder; `None` if it would have more than `max_rungs`, or if the monitor stops the first descent.
    pub fn tune(request: &PlanRequest, max_rungs: usize) -> Result<Option<Self>> {
        request.model.require_precise_energies("tempering")?;
        let _span = tracing::info_span!("ladder").entered();
        let Some(mut tuner) = request.runtime.pool.install(|| Self::from_descent(request, max_rungs))? else {
            return Ok(None);
        };
        let (mut done, total) = (0.0, STAGE_STEPS.iter().sum::<u64>() as f64 * STAGE_BUDGET);
        for step_count in STAGE_STEPS {
            let work = done..done + step_count as f64 * STAGE_BUDGET;
            done = work.end;
            let (sweeper, chain_count) = (tuner.target.sweeper(), tuner.blocks[0].chain_count());
            let step_cost = tuner.to_ladder(sweeper, chain_count).estimate_step_cost(sweeper, chain_count);
            let step_count = step_count.min((STAGE_BUDGET / step_cost) as u64).max(MIN_STAGE_STEPS);
            let stage = Stage { phase: Phase::Ladder, work, total };
            request.runtime.run_stage(stage, |runtime| tuner.refine(runtime, step_count))?;
        }
        Ok(Some(tuner))
    }

    fn from_descent(request: &PlanRequest, max_rungs: usize) -> Result<Option<Self>> {
        let sweeper = Arc::new(Sweeper::new(request.model, TUNING_CHAINS, true, request.options.compute.simd)?);
        let (chain_count, key) = (TUNING_CHAINS.min(sweeper.max_chains()), get_pilot_key("ladder"));
        let (block_bytes, target) = (sweeper.block_bytes(chain_count), Arc::new(CpuExecutor(sweeper)));
        let hottest = find_hottest_rung(request.runtime, &*target, chain_count, key.named("hottest"))?;
        let (mut beta_ratios, mut blocks) = (Vec::new(), Vec::new());
        let is_complete =
            run_descent(&*target, chain_count, (hottest, SPACING), key.named("descent"), |beta_ratio, block| {
                // The number of rungs is not known in advance.
                memory::require(block_bytes as u128, "a further temperature of the ladder")?;
                beta_ratios.push(beta_ratio);
                blocks.push(block.clone());
                Ok(beta_ratios.len() <= max_rungs && !request.runtime.monitor.should_stop())
            })?;
        beta_ratios.reverse();
        blocks.reverse();
        Ok(is_complete.then_some(Self { target, beta_ratios, blocks, key, spent_cost: 0.0 }))
    }

    /// The current ladder, for blocks of `chain_count` chains on `sweeper`.
    pub fn to_ladder(&self, sweeper: &Sweeper, chain_count: usize) -> Ladder {
        Ladder::new(self.beta_ratios.clone(), sweeper, chain_count)
    }

    /// Makes at least two steps of replica exchange, and spaces the rungs evenly by their acceptance rates.
    pub fn refine(&mut self, runtime: Runtime, step_count: u64) -> Result<()> {
        self.key = self.key.named("next");
        let (key, chain_count) = (self.key, self.blocks[0].chain_count());
        let transition = &ReplicaExchange::new(self.target.clone(), self.to_ladder(self.target.sweeper(), chain_count));
        let replicas = Some(Replicas::new(self.blocks.split_off(1)));
        let mut states = vec![BlockState { replicas, ..self.blocks.remove(0).into() }];
        let step_count = step_count.max(2);
        self.spent_cost += step_count as f64 * transition.estimate_step_cost(chain_count);
        let job =
            ContinuationJob { transition, get_step_key: &|_| key, block_count: 1, chain_count, step_count, items: &[] };
        job.run(runtime, &mut states, Phase::Ladder, false)?;
        let BlockState { block, replicas, .. } = states.remove(0);
        let replicas = replicas.expect("the transition keeps the replicas");

        let mut lengths = vec![0.0];
        for [proposed, accepted] in replicas.get_statistics().swap_counts {
            lengths.push(lengths[lengths.len() - 1] + to_length((accepted as f64 + 0.5) / (proposed as f64 + 1.0)));
        }
        let blocks: Vec<_> = [block].into_iter().chain(replicas.hotter).collect();
        let total_length = lengths[lengths.len() - 1];
        let gap_count = (total_length / SPACING).ceil();
        let new_lengths = (0..=gap_count as usize).map(|gap| total_length * (gap as f64 / gap_count));
        self.beta_ratios = new_lengths.clone().map(|length| interpolate(&lengths, &self.beta_ratios, length)).collect();
        self.blocks = new_lengths.map(|length| blocks[lengths.partition_point(|&old| old < length)].clone()).collect();
        tracing::debug!(step_count, rungs = self.beta_ratios.len(), total_length, "spaced a ladder");
        Ok(())
    }
}

/// The thermodynamic length d across which swaps have this acceptance rate. For a normal action the rate is erfc(d/2),
/// which is within 1% of exp(−0.55 d − 0.19 d²) where it matters.
fn to_length(acceptance_rate: f64) -> f64 {
    const LINEAR: f64 = 0.55;
    const SQUARE: f64 = 0.19;
    ((LINEAR * LINEAR - 4.0 * SQUARE * libm::log(acceptance_rate)).sqrt() - LINEAR) / (2.0 * SQUARE)
}

/// The beta ratio of the hottest rung, which is below 1.
fn find_hottest_rung(runtime: Runtime, target: &dyn Executor, chain_count: usize, key: Key) -> Result<f64> {
    let coalesces = |beta_ratio: f64| {
        with_bounding_chains(runtime, load_rung(target, beta_ratio)?.sweeper(), chain_count, key, |advance_to| {
            let undecided = advance_to(2 * HOTTEST_SWEEPS)?.unwrap_or_default();
            Ok(undecided.iter().filter(|&&count| count == 0).count() as f64 / chain_count as f64 >= 0.9)
        })
    };
    // Strong fields can make bounding chains coalesce at a low temperature and not at a higher one. The ladder then
    // correctly ends at the low one.
    let (mut hot, mut cold) = (0.5, 1.0);
    while !coalesces(hot)? && !runtime.monitor.should_stop() {
        (hot, cold) = (hot / 2.0, hot);
    }
    for _ in 0..4 {
        let middle = (hot + cold) / 2.0;
        *(if coalesces(middle)? { &mut hot } else { &mut cold }) = middle;
    }
    Ok(hot)
}
