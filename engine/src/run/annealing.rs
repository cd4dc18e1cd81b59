//! The plan and the state of annealed importance sampling (AIS).

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::elimination::EliminationPlan;
use crate::key::Key;

/// How slowly chains are annealed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct AisSchedule {
    /// The number of temperature steps.
    pub step_count: usize,
    /// The sweeps in each.
    pub sweeps_per_step: u64,
}

impl fmt::Display for AisSchedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.sweeps_per_step == 1 { "" } else { "s" };
        write!(f, "{} temperatures with {} sweep{plural} each", self.step_count, self.sweeps_per_step)
    }
}

/// Blocks that are annealed together, and share the tables of each temperature.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AisPlan {
    pub key: Key,
    /// Beta ratios from 0 to 1, a unit of thermodynamic length apart.
    pub path: Vec<f64>,
    pub schedule: AisSchedule,
    /// The number of blocks that are cooled from independent spins.
    pub cooled_blocks: usize,
    /// Whether a further block is heated from dispersed states.
    pub has_heated_block: bool,
    /// The components that are eliminated, and pinned in the annealed model.
    pub elimination: Option<EliminationPlan>,
}

/// The state of `log-z` after its pilots.
#[derive(Clone)]
pub struct AisProgress {
    /// The batch in progress. Between batches it has no blocks.
    pub plan: AisPlan,
    /// The number of finished batches.
    pub batch_count: u64,
    /// The weights of the finished batches.
    pub weights: ImportanceWeights,
    /// Their relative ESS, or the last pilot's before there are any.
    pub relative_ess: f64,
    /// The logarithm of the largest weight of a group of heated chains in the last pilot.
    pub max_heated_log_weight: f64,
    /// The cost of the pilots and the finished batches, subtracted from the budget.
    pub remaining_budget: f64,
}

/// Sums of importance weights, as multiples of the largest.
#[derive(Clone, Copy, Debug)]
pub struct ImportanceWeights {
    pub count: usize,
    pub max_log_weight: f64,
    pub sum: f64,
    pub squares: f64,
}

impl ImportanceWeights {
    pub const EMPTY: Self = Self { count: 0, max_log_weight: f64::NEG_INFINITY, sum: 0.0, squares: 0.0 };

    pub fn add(&mut self, log_weights: &[f64]) {
        let max = log_weights.iter().copied().fold(self.max_log_weight, f64::max);
        let scale = libm::exp(self.max_log_weight - max);
        (self.max_log_weight, self.sum, self.squares) = (max, self.sum * scale, self.squares * scale * scale);
        for weight in log_weights.iter().map(|log_weight| libm::exp(log_weight - max)) {
            self.sum += weight;
            self.squares += weight * weight;
        }
        self.count += log_weights.len();
    }

    /// The logarithm of the mean weight.
    pub fn log_mean(&self) -> f64 {
        self.max_log_weight + libm::log(self.sum / self.count as f64)
    }

    /// Kish's effective sample size.
    pub fn ess(&self) -> f64 {
        self.sum * self.sum / self.squares
    }

    /// The effective sample size over the count: 1 if all weights are equal.
    pub fn relative_ess(&self) -> f64 {
        self.ess() / self.count as f64
    }

    /// The largest weight over the sum.
    pub fn max_fraction(&self) -> f64 {
        1.0 / self.sum
    }

    /// The standard error of [`Self::log_mean`].
    pub fn stderr(&self) -> f64 {
        ((1.0 / self.relative_ess() - 1.0).max(0.0) / (self.count - 1) as f64).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn huge_weights_in_batches_give_the_plain_mean_and_error() {
        let mut weights = ImportanceWeights::EMPTY;
        for batch in [[1.0_f64, 2.0], [6.0, 3.0]] {
            weights.add(&batch.map(|weight| weight.ln() + 1e4));
        }
        let stderr = (14.0_f64 / 3.0 / 4.0).sqrt() / 3.0;
        assert!((weights.log_mean() - 1e4 - 3.0_f64.ln()).abs() < 1e-9 && (weights.stderr() - stderr).abs() < 1e-9);
        assert!((weights.max_fraction() - 0.5).abs() < 1e-9);
    }
}
