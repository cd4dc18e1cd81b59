//! The scale at which a spectral radius reaches 1, for weights that differ in magnitude.

use heatbath_engine::Result;

use super::limits::IterationLimits;
use super::matrix::CouplingMatrix;

const MIN_EVALUATIONS: usize = 8;
const MAX_EVALUATIONS: usize = 40;
/// Above this argument, tanh rounds to 1.
const SATURATION: f64 = 20.0;
const MAX_SCALE: f64 = 1e300;

/// A scale, and the radius that was evaluated there.
#[derive(Clone, Copy)]
pub struct Evaluation {
    pub scale: f64,
    pub radius: f64,
}

/// Returns the evaluation with the largest scale and a radius below 1.
///
/// `evaluate` takes the entries tanh(scale |w|) to the power `exponent`, and returns a radius that is at most their
/// largest row sum. The search is the secant method on logarithms, with bisection where it leaves the bracket.
pub fn find_threshold(
    matrix: &CouplingMatrix,
    exponent: i32,
    limits: IterationLimits,
    mut evaluate: impl FnMut(&[f64], IterationLimits) -> f64,
) -> Result<Evaluation> {
    let (tolerance, max_slope) = (4.0 * limits.tolerance, f64::from(exponent));
    // No row sum exceeds 1/2 at this scale.
    let mut best = Evaluation { scale: 0.5 / matrix.find_max_degree() as f64, radius: 0.5 };
    let (mut low, mut high) =
        (libm::log(best.scale), libm::log(MAX_SCALE.min(SATURATION / matrix.min_normalized_weight())));
    let (mut log_scale, mut previous) = (low + std::f64::consts::LN_2, None);
    let max_iterations = limits.max_iterations.clamp(MIN_EVALUATIONS, MAX_EVALUATIONS);
    for _ in (IterationLimits { max_iterations, ..limits }).iterations() {
        let scale = libm::exp(log_scale);
        let radius = evaluate(&matrix.compute_influences(scale, exponent)?, limits.for_warm_start());
        let log_radius = libm::log(radius);
        if radius < 1.0 {
            (best, low) = (Evaluation { scale, radius }, log_scale);
        } else {
            high = log_scale;
        }
        let secant = previous.map(|(x, y): (f64, f64)| (log_radius - y) / (log_scale - x));
        // An unconverged evaluation can give any slope. `max_slope` never steps past the root, since tanh is concave.
        let slope = secant.filter(|&slope| slope > 0.0 || radius >= 1.0).map_or(max_slope, |s| s.min(max_slope));
        if (-tolerance..0.0).contains(&log_radius) || high - low <= tolerance {
            break;
        }
        previous = Some((log_scale, log_radius));
        let next = log_scale - (log_radius + tolerance / 2.0) / slope;
        log_scale = if low < next && next < high { next } else { (low + high) / 2.0 };
    }
    Ok(best)
}
