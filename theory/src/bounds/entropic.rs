//! The bound from the width of the spectrum of J, which exploits cancellation between couplings of both signs.
//!
//! Anari, Jain, Koehler, Pham and Vuong, "Entropic Independence I", arXiv:2106.04105: for weights exp(½ sᵀJs + hᵀs)
//! with 0 ⪯ J ⪯ w I and w < 1, the modified log-Sobolev constant is at least (1 − w)/n. Adding a multiple of I to J
//! changes no probability, so w may be λmax − λmin.

use std::f64::consts::LN_2;

use heatbath_engine::{Model, Monitor, Result};
use serde::Serialize;

use super::{BoundResult, GUARANTEE_MARGIN, LogSobolevBound};
use crate::regime::ROUNDOFF;
use crate::spectral::matrix::{CouplingMatrix, MAX_DENSE_VERTICES};
use crate::spectral::width::bound_width;

/// Up to this many rows, the width is certified even where it cannot improve on the other bounds.
const MAX_ALWAYS_CERTIFIED_VERTICES: usize = 64;

/// The mixing time by entropic independence.
#[derive(Clone, Debug, Serialize)]
pub struct EntropicIndependence {
    /// A certified upper bound w on λmax − λmin of J between unpinned vertices.
    pub spectral_width: f64,
    /// ρ^GD ≥ (1−w)/n, and the mixing time that follows.
    #[serde(flatten)]
    pub log_sobolev: LogSobolevBound,
}

/// What the other bounds achieve. The costly certificate is computed only if it may improve on either figure.
pub(super) struct Baseline {
    /// log₁₀ of their least mixing time, or infinity.
    pub log10_steps: f64,
    pub max_coupling: f64,
}

/// Returns the bound at the model's K, and the largest |K| that is certified.
pub(super) fn apply_entropic_bound(
    model: &Model,
    matrix: Option<&CouplingMatrix>,
    epsilon: f64,
    baseline: &Baseline,
    monitor: &dyn Monitor,
) -> Result<(BoundResult<EntropicIndependence>, f64)> {
    let Some(matrix) = matrix.filter(|matrix| matrix.vertex_count() <= MAX_DENSE_VERTICES) else {
        return Ok((Err(format!("λmax − λmin is certified for at most {MAX_DENSE_VERTICES} coupled vertices")), 0.0));
    };
    let to_scale = |coupling: f64| coupling.abs() * matrix.max_weight() / model.temperature();
    let (scale, field_sum) = (to_scale(model.coupling()), sum_absolute_fields(model)?);
    let unpinned_count = (model.vertex_count() - model.pins().len()) as f64;
    let build_bound = |width: f64| {
        // Over the states of k unpinned spins, ½ sᵀJs varies by at most w k / 2, and hᵀs by 2 Σ |h|.
        let neg_log_min_probability = unpinned_count * (LN_2 + width / 2.0) + 2.0 * field_sum;
        let log10_log_sobolev = libm::log10((1.0 - width) / model.vertex_count() as f64);
        LogSobolevBound::new(log10_log_sobolev, neg_log_min_probability, epsilon)
    };
    let max_useful_width = if matrix.vertex_count() <= MAX_ALWAYS_CERTIFIED_VERTICES {
        f64::INFINITY
    } else {
        // The mixing time grows at least as 1/(1 − w).
        let break_even_width = 1.0 - libm::exp10(build_bound(0.0).log10_steps - baseline.log10_steps);
        (break_even_width / scale).max(1.0 / to_scale(baseline.max_coupling))
    };
    let width = bound_width(matrix, max_useful_width, monitor)?;
    let bound = match width.upper.map(|upper| scale * upper) {
        Some(upper) if upper < 1.0 - ROUNDOFF => {
            Ok(EntropicIndependence { spectral_width: upper, log_sobolev: build_bound(upper) })
        }
        _ if scale * width.lower >= 1.0 - ROUNDOFF => Err("λmax − λmin of J is not less than 1".into()),
        None if width.lower > max_useful_width => Err("skipped, since it cannot improve on the best bound".into()),
        _ => Err("λmax − λmin of J could not be certified to be less than 1".into()),
    };
    let max_scale = width.upper.map(|upper| (1.0 - GUARANTEE_MARGIN) / upper);
    Ok((bound, max_scale.map_or(0.0, |max_scale| max_scale * model.temperature() / matrix.max_weight())))
}

/// An upper bound on Σ |h_v| / T over the unpinned vertices, where h_v includes the couplings to pinned neighbours.
fn sum_absolute_fields(model: &Model) -> Result<f64> {
    let graph = model.graph()?;
    let is_unpinned = |vertex: &u32| model.pins().binary_search_by_key(vertex, |pin| pin.0).is_err();
    let own_fields = (0..model.vertex_count() as u32).filter(is_unpinned).map(|vertex| model.field(vertex));
    let pinned_ends = model.pins().iter().flat_map(|&(vertex, _)| graph.row(vertex));
    let pin_fields = pinned_ends
        .filter(|&end| is_unpinned(&graph.ends()[end]))
        .map(|end| model.coupling() * model.weights().map_or(1.0, |weights| weights[end]));
    Ok(own_fields.chain(pin_fields).map(f64::abs).sum::<f64>() / model.temperature())
}
