//! The uniqueness thresholds, and a model's position relative to them.

use heatbath_engine::{Couplings, Model};
use serde::Serialize;

/// A δ or a 1 − ‖A‖ within this of 0 may be rounding error, so no bound relies on it.
pub(crate) const ROUNDOFF: f64 = 1e-12;

/// The position of the edge activity relative to the thresholds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// Between the thresholds: δ > 0.
    Uniqueness,
    /// At a threshold.
    Critical,
    /// Beyond a threshold: δ < 0.
    NonUniqueness,
    /// The model has no δ.
    Undefined,
}

/// The `regime` object of `analyze`.
#[derive(Clone, Debug, Serialize)]
pub struct Regime {
    /// The position of the edge activity relative to the thresholds.
    pub phase: Phase,
    /// β = exp(2 K w / T), if all edges share one value and it is within the range of an f64.
    pub edge_activity: Option<f64>,
    /// β_c = (Δ−2)/Δ, for Δ of at least 3.
    pub lower_threshold: Option<f64>,
    /// Its reciprocal, Δ/(Δ−2).
    pub upper_threshold: Option<f64>,
    /// The |K w| / T of both thresholds.
    pub coupling_threshold: Option<f64>,
    /// A description of the regime for display.
    pub description: &'static str,
}

impl Regime {
    /// Classifies a model, in constant time.
    pub fn new(model: &Model) -> Self {
        let degree = Some(model.max_degree() as f64).filter(|&degree| degree >= 3.0);
        let sign = if model.couplings() == Couplings::Antiferromagnetic { -1.0 } else { 1.0 };
        let weight = model.weight_magnitude().filter(|_| model.couplings() != Couplings::Mixed);
        let coupling = weight.map(|weight| sign * model.coupling().abs() * weight / model.temperature());
        let (phase, description) = match model.delta() {
            Some(delta) if delta > ROUNDOFF => (
                Phase::Uniqueness,
                "Inside the uniqueness regime: for any fields, influence decays exponentially with distance.",
            ),
            Some(delta) if delta >= -ROUNDOFF => {
                (Phase::Critical, "At a uniqueness threshold: δ = 0, and the paper's theorem requires δ > 0.")
            }
            Some(_) => (
                Phase::NonUniqueness,
                "Outside the uniqueness regime: some graphs of this maximum degree mix slowly. This one may still mix \
                 quickly, especially if few vertices have that degree; `heatbath mix` measures it.",
            ),
            None if degree.is_none() => (
                Phase::Undefined,
                "No degree is above 2. Paths and cycles have no phase transition, so there are no thresholds.",
            ),
            None => (
                Phase::Undefined,
                "The couplings differ in magnitude, so the thresholds do not apply. The Dobrushin and spectral bounds do.",
            ),
        };
        Self {
            phase,
            edge_activity: coupling.map(|coupling| libm::exp(2.0 * coupling)).filter(|beta| beta.is_normal()),
            lower_threshold: degree.map(|degree| (degree - 2.0) / degree),
            upper_threshold: degree.map(|degree| degree / (degree - 2.0)),
            coupling_threshold: degree.map(|degree| libm::atanh(1.0 / (degree - 1.0))),
            description,
        }
    }
}
