//! The variances of the total spin and of the energy, by the law of total variance at each bucket.

use derive_more::{Add, Sub};

use super::logistic::{compute_log_sum, compute_odds, compute_probabilities};
use super::partition::Conditionals;
use super::upward::{PassContext, Reduction, Row, RowScratch, sum_upward};

/// The moments of two sums over the spins of a subtree, given its scope.
///
/// The second is −Σ ln P(spin | scope). Over all spins that is E / T + ln Z, and unlike the energy it has no huge terms
/// that cancel.
#[derive(Clone, Copy, Default, Add, Sub)]
#[repr(align(32))]
pub struct SubtreeMoments {
    spin_mean: f64,
    log_mean: f64,
    /// Var(Σ s).
    pub spin_variance: f64,
    /// Var(E / T).
    pub log_variance: f64,
}

impl Reduction for Conditionals {
    type Entry = SubtreeMoments;

    #[inline(always)]
    fn reduce(&self, Row { bucket, first_state, minus, plus, scratch, .. }: Row<SubtreeMoments>) {
        let (RowScratch { logits, values: [minus_probabilities, plus_probabilities, entropies], .. }, length) =
            (scratch, minus.len());
        let logits = &self.get_logits(bucket, first_state, &mut logits[..length])[..length];
        let (qs, ps) = (&mut minus_probabilities[..length], &mut plus_probabilities[..length]);
        let (entropies, plus) = (&mut entropies[..length], &plus[..length]);
        for state in 0..length {
            entropies[state] = compute_odds(logits[state]);
        }
        for state in 0..length {
            let (logit, odds) = (logits[state], entropies[state]);
            [qs[state], ps[state]] = compute_probabilities(logit, odds);
            entropies[state] = compute_log_sum(odds) + logit.abs() * odds / (1.0 + odds);
        }
        for state in 0..length {
            let (logit, q, p, entropy) = (logits[state], qs[state], ps[state], entropies[state]);
            let (low, high) = (minus[state], plus[state]);
            let (spin_step, log_step) = (high.spin_mean - low.spin_mean + 2.0, high.log_mean - low.log_mean - logit);
            minus[state] = SubtreeMoments {
                spin_mean: q * (low.spin_mean - 1.0) + p * (high.spin_mean + 1.0),
                log_mean: q * low.log_mean + p * high.log_mean + entropy,
                spin_variance: q * low.spin_variance + p * high.spin_variance + p * q * spin_step * spin_step,
                log_variance: q * low.log_variance + p * high.log_variance + p * q * log_step * log_step,
            };
        }
    }
}

impl Conditionals {
    /// The moments over all eliminated spins; `None` if the monitor stops it.
    pub fn compute_moments(&self, context: PassContext) -> Option<SubtreeMoments> {
        let _span = tracing::info_span!("moments").entered();
        sum_upward(self, &self.tree, &mut [], context)
    }
}
