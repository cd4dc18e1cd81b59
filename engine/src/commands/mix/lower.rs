//! The lower bound on the mixing time, from a statistic that distinguishes the extreme starts from equilibrium.
//!
//! The starts are an *ordered* state and its reverse, and the statistic is the number of spins that differ from the
//! ordered state: in effect the magnetization of a ferromagnet, and the staggered one of an antiferromagnet.
//! While chains from a start fall below some threshold more often than exact samples do, by a margin over ε, they
//! have not mixed. Without exact samples the other start serves, with a margin of 2ε.
//!
//! The distance never grows, so testing each time in turn until the first failure has no larger error probability than one test.

use std::collections::BTreeMap;
use std::ops::Range;

use super::quantile::find_confident_rank;
use super::runs::{Runs, pack_chains};
use crate::cftp::sample_exactly;
use crate::chains::Start;
use crate::commands::ordered_state::find_ordered_state;
use crate::dynamics::{BlockState, Transition};
use crate::error::Result;
use crate::jobs::StateSummaryJob;
use crate::key::Key;
use crate::monitor::{Phase, Progress};
use crate::work::LocalScheduler;

/// The minimum number of exact samples to compare with. They share blocks, so they cost far less than runs.
pub const MIN_EXACT_SAMPLES: usize = 64;

/// A time before which the distance exceeds `epsilon`, except with probability `risk`; `None` if the runs show none.
///
/// The runs end at the time `limit`. Exact samples are used if there is a `first_horizon` for them.
pub fn compute_lower_bound(
    runs: &Runs,
    first_horizon: Option<u64>,
    limit: u64,
    (epsilon, risk): (f64, f64),
    key: Key,
) -> Result<Option<u64>> {
    let (sweeper, runtime) = (runs.sweeper(), runs.runtime);
    let ordered = runtime.pool.install(|| find_ordered_state(sweeper.model(), 0))?;
    let reversed = ordered.iter().map(|spin| -spin).collect();
    let states = [ordered, reversed];
    let (blocks, exact_blocks) = (runs.plan_blocks(2), pack_chains(sweeper, runs.count.max(MIN_EXACT_SAMPLES)));
    let mut ordered_blocks = BTreeMap::new();
    for chain_count in blocks.iter().chain(&exact_blocks).map(Range::len) {
        let start = Start::States { states: &states[..1], first: 0 };
        ordered_blocks.entry(chain_count).or_insert_with(|| sweeper.start(chain_count, start, key));
    }
    let get_distances = |BlockState { block, .. }: &BlockState, parallel| {
        sweeper.count_differences(block, &ordered_blocks[&block.chain_count()], parallel)
    };
    let job = StateSummaryJob {
        transition: runs,
        blocks: &blocks,
        get_step_key: &|first_chain| key.at(first_chain as u64),
        start_block: Box::new(|batch, chains, _| {
            batch.blocks.push(sweeper.start(chains.len(), Start::States { states: &states, first: chains.start }, key));
            Ok(true)
        }),
        description: None,
        start_steps: 0,
        has_bounds: false,
        statistic: Box::new(get_distances),
    };

    let sample_equilibrium = |horizon| {
        let exact_job = StateSummaryJob {
            blocks: &exact_blocks,
            start_block: Box::new(|batch, chains, control| {
                let (key, should_stop) = (key.named("exact").at(chains.start as u64), || control.should_stop());
                let horizons = sample_exactly(runs.executor, batch, &[chains.len()], horizon, key, &should_stop)?;
                control.add_progress(horizon);
                Ok(horizons.is_some())
            }),
            start_steps: horizon,
            has_bounds: true,
            statistic: Box::new(get_distances),
            ..job
        };
        LocalScheduler::new(runtime, &exact_job)
            .run_to_end(0, Phase::Coupling)
            .map(|result| sort_values(result.sums.iter().flatten()))
    };
    let equilibrium = first_horizon.map(sample_equilibrium).transpose()?;
    let test = match &equilibrium {
        Some(exact) => SeparationTest::new(runs.count, exact.len(), epsilon, risk / 2.0),
        None => SeparationTest::new(runs.count, runs.count, 2.0 * epsilon, risk),
    };

    let mut bound = None;
    runs.run_checks(
        &job,
        |_| true,
        |time, distances| {
            let [near, far] = [0, 1].map(|state| sort_values(distances.iter().flatten().skip(state).step_by(2)));
            let is_unmixed = match &equilibrium {
                Some(exact) => test.is_below(&near, exact) || test.is_above(&far, exact),
                None => test.is_below(&near, &far),
            };
            bound = is_unmixed.then_some(time + 1).or(bound);
            let [done, total] = [time, limit].map(|time| time / runs.time_per_sweep());
            runtime.monitor.progress(Progress { phase: Phase::Sampling, done, total: Some(total), undecided: None });
            is_unmixed && time < limit
        },
    )?;
    Ok(bound)
}

fn sort_values<'a>(values: impl Iterator<Item = &'a u64>) -> Vec<u64> {
    let mut values: Vec<u64> = values.copied().collect();
    values.sort_unstable();
    values
}

/// A test that two distributions differ on some half-line by more than a margin. The samples may depend on each other.
struct SeparationTest {
    /// For each threshold, the ranks that must not overlap, counted from the side that faces the other sample.
    ranks: Vec<(usize, usize)>,
}

impl SeparationTest {
    fn new(samples: usize, references: usize, margin: f64, risk: f64) -> Self {
        // The thresholds are quantiles about as far apart as the samples can resolve. Each takes two risks.
        let thresholds = (samples.isqrt() / 2) | 1;
        let (range, risk) = (1.0 - margin, risk / (2 * thresholds) as f64);
        let ranks = |threshold: usize| {
            let fraction = range * threshold as f64 / (thresholds + 1) as f64;
            Some((
                find_confident_rank(samples, range - fraction, risk)?,
                find_confident_rank(references, fraction, risk)?,
            ))
        };
        Self { ranks: (1..=thresholds).filter(|_| range > 0.0).filter_map(ranks).collect() }
    }

    /// Whether `sample` lies below `reference`. Both are ascending.
    fn is_below(&self, sample: &[u64], reference: &[u64]) -> bool {
        self.ranks.iter().any(|&(own, other)| sample[sample.len() - own] < reference[other - 1])
    }

    /// Whether `sample` lies above `reference`.
    fn is_above(&self, sample: &[u64], reference: &[u64]) -> bool {
        self.ranks.iter().any(|&(own, other)| sample[own - 1] > reference[reference.len() - other])
    }
}
