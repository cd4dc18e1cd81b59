//! The least bound on the mixing time, and the largest coupling that has one.

use serde::Serialize;

use super::LogSobolevBound;

/// An upper bound on T_mix(ε), with its source.
#[derive(Clone, Debug, Serialize)]
pub struct MixingBound {
    /// The name of the bound in [`Bounds`](super::Bounds).
    pub theorem: &'static str,
    /// The bound in single-site steps, if it is within the range of an f64.
    pub steps: Option<f64>,
    /// Its log₁₀.
    pub log10_steps: f64,
}

impl MixingBound {
    pub(super) fn from_steps(theorem: &'static str, steps: f64) -> Self {
        Self { theorem, steps: Some(steps), log10_steps: libm::log10(steps) }
    }

    pub(super) fn from_log_sobolev(theorem: &'static str, bound: &LogSobolevBound) -> Self {
        let steps = Some(libm::exp10(bound.log10_steps).round()).filter(|steps| steps.is_finite());
        Self { theorem, steps, log10_steps: bound.log10_steps }
    }

    /// The least of `bounds`, and the first of several that are equal.
    pub(super) fn find_least(bounds: Vec<Self>) -> Option<Self> {
        bounds.into_iter().min_by(|a, b| a.log10_steps.total_cmp(&b.log10_steps))
    }
}

/// The range of K in which the mixing time has a proved bound for any fields, at the model's weights, pins and T.
#[derive(Clone, Debug, Serialize)]
pub struct Guarantee {
    /// Every |K| up to this has a bound. It is infinite, and `null` in JSON, if no two unpinned spins are coupled.
    pub max_coupling: f64,
    /// The name of the bound in [`Bounds`](super::Bounds) that reaches it.
    pub theorem: &'static str,
}

impl Guarantee {
    /// Replaces this guarantee if `theorem` reaches further.
    pub(super) fn extend_range(&mut self, theorem: &'static str, max_coupling: f64) {
        if max_coupling > self.max_coupling {
            *self = Self { max_coupling, theorem };
        }
    }
}
