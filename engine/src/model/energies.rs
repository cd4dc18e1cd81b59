//! Symmetry, normalisation and precision of a model's energies.

use super::Model;
use crate::error::{Error, Result};

/// The largest Σ |K w| + Σ |h_v|, over T, at which rounding moves a state's weight by under one part in 1,000.
const MAX_PRECISE_ABS_SUM: f64 = 1e12;

impl Model {
    /// Whether flipping every spin keeps the weight of every state.
    pub fn is_symmetric(&self) -> bool {
        self.uniform_field() == Some(0.0) && self.pins.is_empty()
    }

    /// Whether the model has one coupling, one field and no pins.
    pub(crate) fn is_uniform(&self) -> bool {
        self.weights().is_none() && self.uniform_field().is_some() && self.pins.is_empty()
    }

    /// The term that converts ln Z to that of the paper, whose weights are products of activities: (Σ K w + Σ h_v) / T.
    pub fn log_activity_factor(&self) -> f64 {
        let weights =
            self.weights().map_or(self.edge_count() as f64, |end_weights| end_weights.iter().sum::<f64>() / 2.0);
        let fields: f64 = self.fields().sum();
        (self.coupling * weights + fields) / self.temperature
    }

    /// Whether total energies are precise enough for state weights. A heat-bath update needs only local energies.
    pub(crate) fn has_precise_energies(&self) -> bool {
        self.abs_sum() / self.temperature <= MAX_PRECISE_ABS_SUM
    }

    /// The size of the rounding error of a total energy, unless it is negligible.
    pub(crate) fn get_energy_rounding_error(&self) -> Option<f64> {
        (!self.has_precise_energies()).then(|| 4.0 * f64::EPSILON * self.abs_sum())
    }

    pub(crate) fn require_precise_energies(&self, method: &str) -> Result<()> {
        if self.has_precise_energies() {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "the absolute values of all couplings and fields add up to {:.3e} times the temperature, and above \
             {MAX_PRECISE_ABS_SUM:e} rounding errors invalidate {method}; pin the spins with the largest fields, or \
             raise the temperature",
            self.abs_sum() / self.temperature
        )))
    }
}
