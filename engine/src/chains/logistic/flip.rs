//! The Metropolis rule on integer logits and 16 random bits, a register at a time.
//!
//! Let t = exp(−|logit|). A spin that has the logit's sign flips if its number u is below t (1 − αu). Any other spin
//! stays if v = 1 − u is below αt (1 − v). All fractions here are in units of 2^−15.

use fearless_simd::prelude::*;

use super::quantise::APPROXIMATION_ERROR;
use super::rule::{Decision, Rule, Scales};
use crate::chains::instructions::{Table, multiply_fractions};
use crate::chains::level::{Simd, step};
use crate::chains::metropolis::Metropolis;

/// exp(−i / 2).
const POWERS: [i16; 16] = [32767, 19875, 12055, 7312, 4435, 2690, 1631, 990, 600, 364, 221, 134, 81, 49, 30, 18];
/// The cubic through exp(−(x + 1) / 4) at its Chebyshev nodes: the coefficients of 1, x, x² and x³ for −1 ≤ x < 1.
const CUBIC: [i16; 4] = [25519, -6380, 802, -66];
/// The maximum error of a comparison for an exact logit, plus one.
const ROUNDING_ERROR: u16 = 6;
/// The maximum t beyond the logit's range.
const TAIL_ERROR: u16 = 11;
/// The largest [`Scales::bound`] for which t has a relative error of at most 9/8 of the logit's absolute error.
const MAX_SMALL_BOUND: u16 = 1024;

/// The rule's constants for one part of a word.
pub struct FlipRule<'a, S: Simd> {
    scales: &'a Scales<S>,
    /// The current spins.
    spins: S::u16s,
    shift: u32,
    /// A lane is undecided within `absolute_margin` + t × `relative_margin` of its threshold.
    absolute_margin: S::i16s,
    relative_margin: S::i16s,
}

impl<'a, S: Simd> FlipRule<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, metropolis: Metropolis, scales: &'a Scales<S>, is_coarse: bool, spins: S::u16s) -> Self {
        step!(S, {
            // `bound` counts a quarter of the logit's error in units of 2^−16.
            let half_error = scales.bound.saturating_sub(S::u16s::splat(simd, APPROXIMATION_ERROR + 1));
            let (is_large, zero) = (scales.bound.simd_gt(MAX_SMALL_BOUND), S::u16s::splat(simd, 0));
            let absolute = is_large.select(half_error.min(0x4000) << 1, zero);
            let absolute = (absolute + (ROUNDING_ERROR + u16::from(is_coarse) * TAIL_ERROR)).min(0x8000);
            let relative = is_large.select(zero, (half_error << 1) + (half_error >> 2) + 1);
            Self {
                scales,
                spins,
                shift: metropolis.shift,
                absolute_margin: absolute.cast_signed(),
                relative_margin: relative.cast_signed(),
            }
        })
    }
}

impl<S: Simd> Rule<S> for FlipRule<'_, S> {
    #[inline(always)]
    fn decide<const COARSE: bool>(&self, simd: S, index: usize, logit: S::i16s, uniform: S::i16s) -> Decision<S> {
        step!(S, {
            let size = logit.unsigned_abs();
            let decay = compute_decay(simd, self.scales.clamp::<COARSE>(size));
            let is_aligned = (logit ^ (self.spins << (15 - index as u32)).cast_signed()) >> 15;
            // 1/2 − u for an aligned spin and 1/2 − v for any other, in units of 2^−16.
            let mirrored = uniform ^ is_aligned;
            let factor = (mirrored >> (self.shift + 1)) + (0x4000i16 >> self.shift);
            let factor = factor | is_aligned & (0x7FFF - (0x7FFFi16 >> self.shift));
            let excess = multiply_fractions(simd, decay, factor) + ((mirrored >> 1) - 0x3FFF);
            let mut margin = self.absolute_margin + multiply_fractions(simd, decay, self.relative_margin);
            if COARSE {
                let saturated_margin = S::i16s::splat(simd, (ROUNDING_ERROR + TAIL_ERROR) as i16);
                margin = size.simd_gt(self.scales.saturation).select(saturated_margin, margin);
            }
            Decision { plus: excess ^ logit, undecided: excess.abs() - margin }
        })
    }
}

/// About exp(−|logit|), for a `size` of |logit| with `FRACTION_BITS` that is within the range.
#[inline(always)]
fn compute_decay<S: Simd>(simd: S, size: S::u16s) -> S::i16s {
    let (piece, x) = (size >> 11, ((size << 5) ^ 0x8000).cast_signed());
    let mut value = S::i16s::splat(simd, CUBIC[3]);
    for coefficient in [CUBIC[2], CUBIC[1], CUBIC[0]] {
        value = multiply_fractions(simd, value, x) + coefficient;
    }
    multiply_fractions(simd, value, Table::new(simd, &POWERS).get(simd, piece))
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;

    use super::super::quantise::FRACTION_BITS;
    use super::*;

    #[test]
    fn decay_error_is_bounded_at_every_input() {
        let simd = Fallback::new();
        let errors = (0..0x8000).map(|size| {
            let actual = compute_decay(simd, SimdBase::splat(simd, size))[0];
            (f64::from(actual) - 32_768.0 * libm::exp(-f64::from(size) / f64::from(1 << FRACTION_BITS))).abs()
        });
        // Truncating the number and the factor gives errors of up to 1 with opposite signs. The product is rounded by
        // 1/2, and the margin is short by less than 1.
        let max_error = errors.fold(0.0, f64::max);
        assert!(max_error + 2.5 <= f64::from(ROUNDING_ERROR), "{max_error}");
        assert!(32_768.0 * libm::exp(-f64::from(0x7FFF) / f64::from(1 << FRACTION_BITS)) <= f64::from(TAIL_ERROR));
    }
}
