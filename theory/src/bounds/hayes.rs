//! Hayes' bound, from the spectral radius of the matrix tanh |J_uv|, which dominates Dobrushin's under any fields.
//!
//! T. P. Hayes, "A simple condition implying rapid mixing of single-site dynamics on spin systems", FOCS 2006. Under
//! the optimal coupling, one step multiplies the vector of disagreement probabilities by at most I − (I − A)/n. That
//! matrix is symmetric, so after t steps their sum is at most n (1 − (1 − ρ)/n)^t.

use heatbath_engine::{Model, Monitor, Result};
use serde::Serialize;

use super::{BoundResult, GUARANTEE_MARGIN, compute_contraction_steps};
use crate::regime::ROUNDOFF;
use crate::spectral::limits::IterationLimits;
use crate::spectral::matrix::CouplingMatrix;
use crate::spectral::perron::{PerronIteration, RadiusInterval, add_rounding_bound};
use crate::spectral::threshold::find_threshold;

/// The mixing time by Hayes' condition.
#[derive(Clone, Debug, Serialize)]
pub struct Hayes {
    /// A certified upper bound s on the spectral radius of tanh |J_uv| between unpinned vertices.
    pub spectral_radius: f64,
    /// ⌈n ln(n/ε) / (1−s)⌉, which is at least T_mix(ε) in single-site steps.
    pub steps: f64,
}

/// Returns the bound at the model's K, and the largest |K| that is certified. `matrix` is `None` for a large torus.
pub(super) fn apply_hayes_bound(
    model: &Model,
    matrix: Option<&CouplingMatrix>,
    epsilon: f64,
    monitor: &dyn Monitor,
) -> Result<(BoundResult<Hayes>, f64)> {
    let max_weight = matrix.map_or(1.0, CouplingMatrix::max_weight);
    let scale = model.coupling().abs() * max_weight / model.temperature();
    let (radius, max_scale) = match matrix {
        None => {
            let degree = model.max_degree();
            scale_adjacency_radius(RadiusInterval { lower: 0.0, upper: add_rounding_bound(degree as f64, 0) }, scale)
        }
        Some(matrix) if matrix.vertex_count() == 0 => (RadiusInterval { lower: 0.0, upper: 0.0 }, f64::INFINITY),
        Some(matrix) if matrix.has_uniform_magnitude() => {
            let limits = IterationLimits::new(matrix, monitor);
            scale_adjacency_radius(PerronIteration::new(matrix)?.bound_radius(None, f64::INFINITY, limits), scale)
        }
        Some(matrix) => bound_weighted_radius(matrix, scale, IterationLimits::new(matrix, monitor))?,
    };
    let bound = if radius.upper < 1.0 - ROUNDOFF {
        Ok(Hayes { spectral_radius: radius.upper, steps: compute_contraction_steps(model, radius.upper, epsilon) })
    } else if radius.lower >= 1.0 - ROUNDOFF {
        Err("the spectral radius of tanh |J| is not less than 1".into())
    } else {
        Err("the certified bound on the spectral radius of tanh |J| is not less than 1".into())
    };
    Ok((bound, max_scale * model.temperature() / max_weight))
}

/// The radius at `scale` and the largest certified scale, if every entry is the same multiple of the adjacency matrix.
fn scale_adjacency_radius(adjacency: RadiusInterval, scale: f64) -> (RadiusInterval, f64) {
    let influence = libm::tanh(scale);
    let radius = RadiusInterval { lower: influence * adjacency.lower, upper: influence * adjacency.upper };
    (radius, libm::atanh((1.0 - GUARANTEE_MARGIN) / adjacency.upper))
}

/// The radius at `scale` and the largest certified scale, for weights that differ in magnitude.
fn bound_weighted_radius(
    matrix: &CouplingMatrix,
    scale: f64,
    limits: IterationLimits,
) -> Result<(RadiusInterval, f64)> {
    let mut radius =
        PerronIteration::new(matrix)?.bound_radius(Some(&matrix.compute_influences(scale, 1)?), 1.0, limits);
    let mut iteration = PerronIteration::new(matrix)?;
    let threshold = find_threshold(matrix, 1, limits, |entries, limits| {
        iteration.bound_radius(Some(entries), f64::INFINITY, limits).upper * (1.0 + GUARANTEE_MARGIN)
    })?;
    // The radius grows with the scale, so a certificate holds for all smaller ones.
    if scale <= threshold.scale {
        radius.upper = radius.upper.min(threshold.radius * (1.0 - GUARANTEE_MARGIN / 2.0));
    }
    // The margin keeps the conversion to K and back from rounding to a larger scale.
    Ok((radius, threshold.scale * (1.0 - GUARANTEE_MARGIN)))
}
