//! A model at a ladder of temperatures.
//!
//! A *rung* is identified by its *beta ratio* b, the model's temperature over the rung's: 1 at the target and 0 for
//! independent spins. The *action* of a state is minus the logarithm of its weight at the target. Distances along a
//! ladder are thermodynamic lengths, ∫ σ db, where σ is the standard deviation of the action.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::backend::{Batch, Executor, Observation, ObservationRequest, Observer};
use crate::chains::{Lanes, Sweeper};
use crate::error::Result;

/// The cost of a rung's step besides its sweeps and its measurement, in the units of [`Sweeper::sweep_cost`].
const RUNG_OVERHEAD: f64 = 1.2e5;
/// The sweeps of the hottest rung in a step, which also limits those of the other rungs.
pub const HOTTEST_SWEEPS: u64 = 16;

/// The temperatures of replica exchange.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ladder {
    /// At least two beta ratios, which descend from 1.
    pub beta_ratios: Vec<f64>,
    /// The sweeps of a rung between two swap proposals.
    pub sweeps_per_swap: u64,
}

impl Ladder {
    /// A ladder for blocks of `chain_count` chains. A swap's measurement costs about a sweep, so it follows at least 4.
    pub fn new(beta_ratios: Vec<f64>, sweeper: &Sweeper, chain_count: usize) -> Self {
        let sweep_count = 4 + (3.0 * RUNG_OVERHEAD / sweeper.sweep_cost(chain_count)) as u64;
        Self { beta_ratios, sweeps_per_swap: sweep_count.min(HOTTEST_SWEEPS) }
    }

    /// The sweeps of all rungs in a step.
    pub fn count_sweeps(&self) -> u64 {
        self.sweeps_per_swap * (self.beta_ratios.len() as u64 - 1) + HOTTEST_SWEEPS
    }

    /// The cost of a step of `chain_count` chains on each rung, in the units of [`Sweeper::sweep_cost`].
    pub fn estimate_step_cost(&self, sweeper: &Sweeper, chain_count: usize) -> f64 {
        let rung_count = self.beta_ratios.len() as f64;
        (self.count_sweeps() as f64 + rung_count) * sweeper.sweep_cost(chain_count) + rung_count * RUNG_OVERHEAD
    }
}

/// An executor for `target`'s model at a positive beta ratio.
pub fn load_rung(target: &dyn Executor, beta_ratio: f64) -> Result<Arc<dyn Executor>> {
    let model = target.sweeper().model();
    target.with_model(&model.clone().with_temperature(model.temperature() / beta_ratio)?)
}

/// The action of each chain of a one-block batch under `target`'s model, without the model's offset.
pub fn measure_actions(target: &dyn Executor, batch: &mut Batch) -> Result<Vec<f64>> {
    struct Energies(Vec<f64>);
    impl Observer for Energies {
        fn record(&mut self, observation: Observation) {
            observation.readings.inspect(|readings| self.0.clone_from(&readings.energy));
        }
    }

    let (mut energies, model) = (Energies(Vec::new()), target.sweeper().model());
    target.observe(batch, 0, ObservationRequest { readings: true, ..Default::default() }, &mut [&mut energies])?;
    target.flush(batch, &mut [&mut energies])?;
    let scale = model.vertex_count() as f64 / model.temperature();
    Ok(energies.0.into_iter().map(|energy| energy * scale).collect())
}

/// The lanes of the chains that satisfy `predicate`.
pub(super) fn select_lanes(chain_count: usize, predicate: impl Fn(usize) -> bool) -> Lanes {
    let to_bit = |chain: usize| u64::from(predicate(chain)) << (chain % 64);
    std::array::from_fn(|index| (64 * index..chain_count.min(64 * index + 64)).map(to_bit).sum())
}

/// The value at `x` of the piecewise linear function through the ascending `xs` and their `ys`.
pub fn interpolate(xs: &[f64], ys: &[f64], x: f64) -> f64 {
    let next = xs.partition_point(|&other| other < x).clamp(1, xs.len() - 1);
    let fraction = (x - xs[next - 1]) / (xs[next] - xs[next - 1]);
    ys[next - 1] + fraction.clamp(0.0, 1.0) * (ys[next] - ys[next - 1])
}
