//! Stabilises variances that have few degrees of freedom, by pooling them over vertices or edges.
//!
//! With 8 degrees of freedom, one variance in a thousand is a ninth of its true value. Where the items' variances differ
//! by little more than such noise, their common value is the better estimate (Smyth, "Linear models and empirical Bayes
//! methods", 2004).

use super::Moments;

/// Below this, the logarithm of a variance is too noisy to pool.
const MIN_DEGREES_OF_FREEDOM: f64 = 4.0;
/// The minimum number of ratios whose spread is estimated.
const MIN_RATIO_COUNT: f64 = 8.0;
/// The number of ratios from which their common value is known well enough to show anticorrelation.
const MIN_ANTICORRELATED_COUNT: f64 = 256.0;

/// A linear map of an item's *variance ratio*: its estimated variance over that of independent measurements.
pub struct Shrinkage {
    slope: f64,
    intercept: f64,
    min_ratio: f64,
}

impl Shrinkage {
    /// Fits the map to positive `ratios`, each of which has `degrees_of_freedom`.
    pub fn fit(ratios: impl Iterator<Item = f64>, degrees_of_freedom: f64) -> Self {
        if degrees_of_freedom < MIN_DEGREES_OF_FREEDOM {
            return Self { slope: 1.0, intercept: 0.0, min_ratio: 1.0 };
        }
        let logarithms = Moments::from_values(ratios.map(libm::log).collect::<Vec<_>>().into_iter());
        // With ν degrees of freedom, ln(χ²/ν) has a mean of about −1/ν and a variance of about 2/(ν − 1).
        let pooled_ratio = libm::exp(logarithms.mean + 1.0 / degrees_of_freedom);
        let noise_fraction = 2.0 / (degrees_of_freedom - 1.0) / logarithms.variance();
        let own_weight = if logarithms.count < MIN_RATIO_COUNT { 1.0 } else { (1.0 - noise_fraction).max(0.0) };
        // The variance of Student's t with the ν / `own_weight` degrees of freedom of the pooled estimate.
        let scale = degrees_of_freedom / (degrees_of_freedom - 2.0 * own_weight);
        // Autocorrelation increases the variance, unless the items together show otherwise.
        let min_ratio = if logarithms.count < MIN_ANTICORRELATED_COUNT { 1.0 } else { pooled_ratio.min(1.0) };
        Self { slope: scale * own_weight, intercept: scale * (1.0 - own_weight) * pooled_ratio, min_ratio }
    }

    /// The ratio to report. It is never reduced, since one slow spin among many fast ones is no outlier by chance.
    pub fn apply(&self, ratio: f64) -> f64 {
        ratio.max(self.slope * ratio + self.intercept).max(self.min_ratio)
    }
}
