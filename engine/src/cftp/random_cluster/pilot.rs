//! The pilot: a few lanes of bounding chains run forwards, to measure the cost of an exact sample.

use super::bounds::BondBounds;
use super::cost::SPIN_COST;
use super::graph::RandomClusterGraph;
use crate::cftp::from_the_past::BoundingChains;
use crate::cftp::horizon::{BOUNDING_COST, CouplingTail};
use crate::key::Key;

/// The lanes on a large model, whose coupling times vary little.
const MIN_LANES: usize = 3;
/// The lanes on a small model.
const MAX_LANES: usize = 16;
/// The total cost up to which the pilot runs more than [`MIN_LANES`] lanes: about a millisecond.
const NEGLIGIBLE_COST: f64 = 3e7;

/// What a pilot of random-cluster bounding chains has measured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BondPilot {
    /// The first horizon, in sweeps, that minimises `sample_cost`.
    pub first_horizon: u64,
    /// The expected cost of one exact sample, in the units of
    /// [`Sweeper::sweep_cost`](crate::chains::Sweeper::sweep_cost).
    pub sample_cost: f64,
}

impl RandomClusterGraph {
    /// Returns `None` if `should_stop` returns true, or if a sample would cost more than `max_sample_cost`. The pilot
    /// runs on one thread, and spends at most `max_sample_cost` for each lane that it starts.
    pub fn run_pilot(
        &self,
        max_sample_cost: f64,
        key: Key,
        should_stop: &(dyn Fn() -> bool + Sync),
    ) -> Option<BondPilot> {
        let spin_cost = SPIN_COST * self.vertex_count() as f64;
        if spin_cost > max_sample_cost {
            return None;
        }
        let mut bounds = BondBounds::new(self, should_stop);
        // `undecided` has the sum over the lanes after each number of sweeps.
        let (mut times, mut undecided) = (Vec::new(), vec![(0, 0)]);
        while times.len() < MIN_LANES || (times.len() < MAX_LANES && bounds.meter.total < NEGLIGIBLE_COST) {
            // A sample costs at least as much as the run to coalescence, which has the same law forwards.
            bounds.meter.limit = (times.len() + 1) as f64 * (max_sample_cost - spin_cost);
            times.push(run_to_coalescence(&mut bounds, key.at(times.len() as u64), &mut undecided)?);
        }
        // The first sweep decides most bonds whatever the state, which tells nothing about the later decay.
        undecided[0].1 = undecided[1].1;
        times.sort_unstable();

        let (tail, total_time) = (CouplingTail::fit(&times, &undecided), times.iter().sum::<u64>() as f64);
        let first_horizon = tail.find_best_horizon(1);
        let mean_time = total_time / times.len() as f64;
        let sweep_count = tail.estimate_cost(1, first_horizon) + (BOUNDING_COST - 1.0) * mean_time;
        let sample_cost = sweep_count * bounds.meter.total / (BOUNDING_COST * total_time) + spin_cost;
        (sample_cost <= max_sample_cost).then_some(BondPilot { first_horizon, sample_cost })
    }
}

/// Returns one lane's coupling time, and adds its undecided bonds to the pairs of sweeps and `undecided` bonds.
fn run_to_coalescence(bounds: &mut BondBounds, key: Key, undecided: &mut Vec<(u64, u64)>) -> Option<u64> {
    bounds.reset_bounds().ok()?;
    let mut time = 0;
    loop {
        time += 1;
        bounds.sweep(0, key.at(time)).ok()?;
        if undecided.len() as u64 == time {
            undecided.push((time, 0));
        }
        undecided[time as usize].1 += bounds.undecided_count();
        if bounds.undecided_count() == 0 {
            return Some(time);
        }
    }
}
