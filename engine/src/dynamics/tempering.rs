//! Replica exchange. Each rung has a block, and chain c of every rung belongs to one ladder, so a swap is a masked
//! exchange of lanes between two blocks.
//!
//! Even and odd pairs of rungs alternate, so a replica keeps its direction until a swap is rejected (Syed,
//! Bouchard-Côté, Deligiannidis and Doucet, "Non-reversible parallel tempering", 2022).

use std::iter::once;
use std::ops::Range;
use std::sync::Arc;

use rayon::ThreadPool;
use rayon::prelude::*;

use super::ladder::{HOTTEST_SWEEPS, Ladder, load_rung, measure_actions, select_lanes};
use super::replicas::{ReplicaFlags, Replicas, RungHistory, count_lanes};
use super::single_site::run_sweeps;
use super::transition::{BatchState, ExactStart, Footprint, LazyTables, Transition};
use crate::backend::{Batch, Executor};
use crate::cftp::sample_exactly;
use crate::error::Result;
use crate::key::Key;

/// The cost of a rung's sweeps from which a pair of rungs is worth a rayon task.
const MIN_TASK_COST: f64 = 2e5;

pub struct ReplicaExchange {
    target: Arc<dyn Executor>,
    hotter: LazyTables<Vec<Arc<dyn Executor>>>,
    ladder: Ladder,
}

/// One rung's part of the state.
struct Rung<'a> {
    index: usize,
    batch: &'a mut Batch,
    history: &'a mut RungHistory,
}

impl ReplicaExchange {
    pub fn new(target: Arc<dyn Executor>, ladder: Ladder) -> Self {
        Self { target, hotter: LazyTables::new(), ladder }
    }

    fn sweep_rung(&self, rung: &mut Rung, key: Key) -> Result<()> {
        let hotter = self.hotter.get();
        let executor = rung.index.checked_sub(1).map_or(&self.target, |index| &hotter[index]);
        let sweep_count = if rung.index == hotter.len() { HOTTEST_SWEEPS } else { self.ladder.sweeps_per_swap };
        run_sweeps(&**executor, rung.batch, 0..sweep_count, key.at(rung.index as u64))
    }

    /// Sweeps one rung, or two adjacent ones and then proposes their swaps while their blocks are in the cache.
    fn update_pair(&self, rungs: &mut [Rung], key: Key) -> Result<()> {
        let [cold, hot] = rungs else { return self.sweep_rung(&mut rungs[0], key) };
        let sweep_and_measure = |rung: &mut Rung| {
            self.sweep_rung(rung, key)?;
            measure_actions(self.executor(), rung.batch)
        };
        let (cold_actions, hot_actions) = (sweep_and_measure(cold)?, sweep_and_measure(hot)?);

        let beta_difference = self.ladder.beta_ratios[cold.index] - self.ladder.beta_ratios[hot.index];
        let uniforms = key.at(cold.index as u64).named("swap");
        let accepted = select_lanes(cold_actions.len(), |chain| {
            is_below_exp(uniforms.bits(chain as u64), beta_difference * (cold_actions[chain] - hot_actions[chain]))
        });
        cold.history.swap_counts[0] += cold_actions.len() as u64;
        cold.history.swap_counts[1] += count_lanes(accepted);
        let [cold_flags, hot_flags] = [&mut cold.history.flags, &mut hot.history.flags]
            .map(|ReplicaFlags { renewed, ascending, descending }| [renewed, ascending, descending]);
        for (cold_lanes, hot_lanes) in cold_flags.into_iter().zip(hot_flags) {
            for ((a, b), accepted) in cold_lanes.iter_mut().zip(hot_lanes).zip(accepted) {
                let difference = (*a ^ *b) & accepted;
                (*a, *b) = (*a ^ difference, *b ^ difference);
            }
        }
        self.target.swap_lanes(cold.batch, hot.batch, accepted)
    }
}

impl Transition for ReplicaExchange {
    fn executor(&self) -> &dyn Executor {
        &*self.target
    }

    /// Sweeps every rung, and proposes swaps between every other pair.
    fn step(&self, BatchState { batch, replicas }: &mut BatchState, time: u64, key: Key) -> Result<()> {
        let replicas = replicas.as_mut().expect("`initialize` made the replicas");
        let (key, chain_count) = (key.at(time), batch.blocks[0].chain_count());
        let rung_cost = self.ladder.sweeps_per_swap as f64 * self.sweeper().sweep_cost(chain_count);
        let parallel = batch.parallel && rung_cost > MIN_TASK_COST;

        let states = once(&mut *batch).chain(&mut replicas.hotter).zip(&mut replicas.histories).enumerate();
        let mut rungs: Vec<_> = states.map(|(index, (batch, history))| Rung { index, batch, history }).collect();
        let (unpaired, paired) = rungs.split_at_mut((replicas.step_count % 2) as usize);
        let mut pairs = unpaired.chunks_mut(1).chain(paired.chunks_mut(2));
        if parallel {
            pairs.collect::<Vec<_>>().into_par_iter().try_for_each(|pair| self.update_pair(pair, key))?;
        } else {
            pairs.try_for_each(|pair| self.update_pair(pair, key))?;
        }
        if self.has_collective_flips() {
            let flips = key.named("flip");
            self.sweeper().flip_lanes(batch.block_mut(), std::array::from_fn(|part| flips.bits(part as u64)));
        }

        let all_lanes = select_lanes(chain_count, |_| true);
        let hottest = &mut replicas.histories[replicas.hotter.len()].flags;
        let descending = std::array::from_fn(|part| hottest.descending[part] | hottest.ascending[part]);
        *hottest = ReplicaFlags { renewed: all_lanes, ascending: [0; 8], descending };
        let coldest = &mut replicas.histories[0].flags;
        replicas.round_trip_count += count_lanes(std::mem::take(&mut coldest.descending));
        coldest.ascending = all_lanes;
        replicas.step_count += 1;
        Ok(())
    }

    fn estimate_step_cost(&self, chain_count: usize) -> f64 {
        self.ladder.estimate_step_cost(self.sweeper(), chain_count)
    }

    fn estimate_footprint(&self, chain_count: usize) -> Footprint {
        let rung_count = self.ladder.beta_ratios.len();
        Footprint {
            shared: rung_count as u128 * self.sweeper().table_bytes() as u128,
            per_block: rung_count * self.sweeper().block_bytes(chain_count),
            per_running_block: 0,
        }
    }

    fn build_tables(&self, times: Range<u64>, pool: &ThreadPool) -> Result<u64> {
        let load = |&beta_ratio| load_rung(self.executor(), beta_ratio);
        self.hotter.build(pool, || self.ladder.beta_ratios[1..].iter().map(load).collect()).map(|()| times.end)
    }

    /// Without an exact start every rung copies `batch`, so that the diagnostics see a ladder that has not mixed.
    fn initialize(&self, batch: Batch, exact_start: Option<ExactStart>) -> Result<Option<BatchState>> {
        let mut hotter = Vec::new();
        for (index, executor) in (0..).zip(self.hotter.get()) {
            let mut rung = Batch::from_block(batch.blocks[0].clone(), batch.parallel);
            if let Some(ExactStart { horizon, key, should_stop }) = exact_start {
                let chain_counts = [batch.blocks[0].chain_count()];
                if sample_exactly(&**executor, &mut rung, &chain_counts, horizon, key.at(index), should_stop)?.is_none()
                {
                    return Ok(None);
                }
            }
            hotter.push(rung);
        }
        Ok(Some(BatchState { batch, replicas: Some(Replicas::new(hotter)) }))
    }

    fn count_passes(&self, _chain_count: usize) -> u64 {
        self.ladder.count_sweeps()
    }

    fn has_collective_flips(&self) -> bool {
        self.sweeper().model().is_symmetric()
    }
}

/// Whether the uniform number with these bits is below e^x: the Metropolis decision.
#[inline]
fn is_below_exp(bits: u64, x: f64) -> bool {
    let uniform = (bits as f64 + 0.5) / u64::MAX as f64;
    // 1 + x ≤ e^x, and for x ≤ 0 the truncated series of e^−x is a lower bound. These decide most cases branch-free.
    let (certainly, possibly) = (uniform < 1.0 + x, uniform * (1.0 - x * (1.0 - x * (0.5 - x * (1.0 / 6.0)))) < 1.0);
    if possibly & !certainly { uniform < libm::exp(x) } else { certainly }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bounds_decide_as_the_exponential_does() {
        let key = Key::new(1);
        for index in 0..100_000 {
            let (bits, x) = (key.bits(index), f64::from(index as u32 % 1000) / 100.0 - 8.0);
            assert_eq!(is_below_exp(bits, x), bits as f64 / (u64::MAX as f64) < libm::exp(x), "{bits} against {x}");
        }
    }
}
