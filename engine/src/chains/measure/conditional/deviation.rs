//! A conditional probability as its deviation from a reference, in f32.
//!
//! With a reference probability r ≤ 1/2 and odds that are 2^x times r's, the probability is r + r (1 − r) D, where
//! D = (2^x − 1) / (1 + r (2^x − 1)). D keeps its relative precision for small x, so weak couplings are resolved, and
//! r is a probability that the run measured, so one of 10⁻¹² is resolved too.

use std::f32::consts::LN_2;
use std::f64::consts::LOG2_E;

use crate::chains::tables::Tables;

/// The smallest reference is 2^−this. A vertex whose rarer spin is always less likely has its spins counted.
const MAX_LOG_ODDS: f64 = 60.0;
/// The rounding error of a probability far below the smallest reference.
pub const MIN_RESOLVED_PROBABILITY: f64 = 1e-23;
/// Past this |x| the probability is within 2^−50 of its limit, and every intermediate value is still finite.
const MAX_EXPONENT: f32 = 110.0;
/// The largest Σ |2 K w / T| at a vertex for which f32 sums are precise enough. Past it the spins are counted.
const MAX_TERM_SUM: f64 = 256.0;
/// Adding this rounds an f32 to an integer, and leaves that integer plus the exponent's bias in the low bits.
const ROUNDING_SHIFT: f32 = ((3 << 22) + 127) as f32;

/// The probability from which the deviations of one position are taken.
#[derive(Clone, Copy, Debug)]
pub struct Reference {
    /// r for the spin +1, or −r for the spin −1. It is 0 if the position's spins are counted.
    pub(crate) probability: f32,
    /// The x of a vertex whose neighbours' terms cancel.
    pub(crate) offset: f32,
}

impl Reference {
    /// With the position's own spin as the only term, ±`offset`, D is 1 for a spin of +1 and 0 otherwise.
    const COUNTED: Self = Self { probability: 0.0, offset: 0.5 };

    /// The reference at `position` for the state in which `is_plus` gives the spin at each position.
    pub(super) fn new(tables: &Tables, position: usize, is_plus: impl Fn(usize) -> bool) -> Self {
        let (free_logit, mut sum, mut abs_sum) = (tables.free_logits.at(position), 0.0, 0.0);
        for (end, &neighbour) in tables.ends(position).zip(tables.layout.row(position as u32)) {
            let term = tables.logit_term(end);
            sum += f64::from(2 * i8::from(is_plus(neighbour as usize)) - 1) * term;
            abs_sum += term.abs();
        }
        // This includes every pin, and so the spins that elimination draws.
        if abs_sum > MAX_TERM_SUM || (free_logit.abs() - abs_sum) * LOG2_E > MAX_LOG_ODDS {
            return Self::COUNTED;
        }
        let logit = free_logit + sum;
        let direction = if logit > 0.0 { -1.0 } else { 1.0 };
        let rounded = f64::from((1.0 / (1.0 + libm::exp(logit.abs().min(MAX_LOG_ODDS / LOG2_E)))) as f32);
        let offset = (direction * free_logit - libm::log(rounded / (1.0 - rounded))) * LOG2_E;
        Self { probability: (direction * rounded) as f32, offset: offset as f32 }
    }

    #[inline(always)]
    pub(super) fn is_counted(self) -> bool {
        self.probability == 0.0
    }

    /// The factor that turns a logit term of the spin +1 into a term of x.
    #[inline(always)]
    pub(super) fn get_term_factor(self) -> f64 {
        LOG2_E.copysign(self.probability.into())
    }

    /// The origin and the scale for which P(+1) = origin + scale × D. The origin is 0 only if spins are counted.
    pub fn get_origin_and_scale(self) -> [f64; 2] {
        match f64::from(self.probability) {
            0.0 => [0.0, 1.0],
            signed => [signed + f64::from(signed < 0.0), signed * (1.0 - signed.abs())],
        }
    }
}

/// D, for the reference `probability` r. It has no branch or call, so that loops vectorise, and no fused multiply-add,
/// so that every SIMD level gives the same bits.
#[inline(always)]
pub fn compute_deviation(x: f32, probability: f32) -> f32 {
    let x = if x < MAX_EXPONENT { x } else { MAX_EXPONENT };
    let x = if x > -MAX_EXPONENT { x } else { -MAX_EXPONENT };
    let shifted = x + ROUNDING_SHIFT;
    let (power, fraction) = (f32::from_bits(shifted.to_bits() << 23), x - (shifted - ROUNDING_SHIFT));
    // The Padé approximant of order (3, 3): 2^fraction = (even + odd) / (even − odd), within 10⁻⁸.
    let square = fraction * fraction;
    let (even, odd) = (10.0 / (LN_2 * LN_2) + square, fraction * (5.0 / LN_2 + LN_2 / 12.0 * square));
    let denominator = even - odd;
    let numerator = (power - 1.0) * denominator + power * (odd + odd);
    numerator / (denominator + probability * numerator)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deviations_keep_their_relative_precision() {
        for probability in [0.5, 0.1, 1e-12, 1e-18] {
            for step in -20_000..20_000 {
                let x = 100.0 * (step as f32 / 20_000.0).powi(5);
                let excess = libm::expm1(f64::from(x) / LOG2_E);
                let expected = excess / (1.0 + f64::from(probability) * excess);
                let error = (f64::from(compute_deviation(x, probability)) - expected).abs();
                assert!(error <= 5e-7 * expected.abs(), "x = {x}, r = {probability}: {error} of {expected}");
            }
        }
        assert_eq!([-1e9, 1e9].map(|x| compute_deviation(x, 0.5)), [-2.0, 2.0]);
        assert_eq!([0.0, 1.0].map(|x| compute_deviation(x, 0.0)), [0.0, 1.0]);
    }
}
