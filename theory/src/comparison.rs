//! Pairs each bound with the exact value of the bounded quantity.

use heatbath_engine::{Model, Result};
use serde::Serialize;

use crate::bounds::{Bounds, dobrushin_matrix};
use crate::exact_values::{ExactValues, GlauberValues};
use crate::influence::inf_norm;

/// Whether a bound is an upper or a lower bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum BoundSide {
    /// The true value is at most the bound.
    Upper,
    /// The true value is at least the bound.
    Lower,
}

/// One row of the `comparison` of `analyze --exact`.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The name of the bounded quantity.
    pub quantity: &'static str,
    /// The name of the bound in [`Bounds`].
    pub source: &'static str,
    pub side: BoundSide,
    /// The bound, if it is within the range of an f64.
    pub bound: Option<f64>,
    /// Its log₁₀, unless it is 0.
    pub log10_bound: Option<f64>,
    /// The exact value, if it could be computed. For `log_sobolev` it is the smallest ratio found.
    pub value: Option<f64>,
}

/// A bound, and its log₁₀.
type BoundValue = (Option<f64>, Option<f64>);

fn from_linear(bound: f64) -> BoundValue {
    (Some(bound), (bound > 0.0).then(|| libm::log10(bound)))
}

fn from_log10(log10: f64) -> BoundValue {
    (Some(libm::exp10(log10)).filter(|bound| bound.is_normal()), Some(log10))
}

pub(crate) fn compare_bounds(
    model: &Model,
    bounds: &Bounds,
    exact: &ExactValues,
    glauber: Option<&GlauberValues>,
) -> Result<Vec<Comparison>> {
    let mut rows = Vec::new();
    let mut push_row = |quantity, source, side, (bound, log10_bound): BoundValue, value| {
        rows.push(Comparison { quantity, source, side, bound, log10_bound, value });
    };
    let mixing_time = glauber.and_then(|glauber| glauber.t_mix).map(|steps| steps as f64);
    let log_sobolev = glauber.and_then(|glauber| glauber.log_sobolev_ratio);
    for (source, bound) in bounds.list_log_sobolev_bounds() {
        push_row("log_sobolev", source, BoundSide::Lower, from_log10(bound.log10_log_sobolev), log_sobolev);
    }
    for bound in bounds.list_mixing_bounds() {
        push_row("mixing_time", bound.theorem, BoundSide::Upper, (bound.steps, Some(bound.log10_steps)), mixing_time);
    }
    if let Some(bound) = &bounds.spectral_independence {
        let norm = Some(exact.influence_inf_norm);
        push_row("influence_inf_norm", "spectral_independence", BoundSide::Upper, from_linear(bound.eta), norm);
    }
    let (norms, matrix) = (&bounds.dobrushin, dobrushin_matrix(model)?);
    for (quantity, bound, value) in [
        ("dobrushin_one_norm", norms.one_norm, inf_norm(&matrix.transpose())),
        ("dobrushin_inf_norm", norms.inf_norm, inf_norm(&matrix)),
        ("dobrushin_two_norm", norms.two_norm, (matrix.transpose() * &matrix).symmetric_eigenvalues().amax().sqrt()),
    ] {
        push_row(quantity, "dobrushin", BoundSide::Upper, from_linear(bound), Some(value));
    }
    Ok(rows)
}
