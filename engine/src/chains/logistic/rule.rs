//! From integer sums and 16 random bits to spins, a register at a time.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::quantise::{APPROXIMATION_ERROR, BATCH, Scale, TAIL_ERROR};
use crate::chains::block::Word;
use crate::chains::instructions::{Table, multiply_fractions, shift_in_signs};
use crate::chains::level::{Simd, step};

/// For each sixteenth of the range, the parabola through 2^15 tanh(|logit| / 2) at its three Chebyshev nodes: the
/// coefficients of 1, x and −x², where x runs from −1 to 1.
const PARABOLAS: [[i16; 16]; 3] = [
    [4075, 11743, 18173, 23066, 26519, 28830, 30322, 31262, 31846, 32206, 32426, 32560, 32642, 32691, 32721, 32740],
    [4018, 3561, 2835, 2070, 1419, 930, 592, 370, 229, 140, 86, 52, 32, 19, 12, 7],
    [62, 159, 196, 181, 143, 102, 68, 44, 28, 17, 11, 6, 4, 2, 1, 1],
];

/// A [`Scale`] for each 16-bit element.
pub struct Scales<S: Simd> {
    bias: [S::u16s; 2],
    right: S::u16s,
    max_sum: S::u16s,
    factor: S::u16s,
    pub bound: S::u16s,
    pub saturation: S::u16s,
}

impl<S: Simd> Scales<S> {
    /// From each of [`Scale::fields`] by its index.
    #[inline(always)]
    pub fn new(field: impl Fn(usize) -> S::u16s) -> Self {
        Self {
            bias: [field(0), field(2)],
            bound: field(1),
            right: field(3),
            max_sum: field(4),
            factor: field(5),
            saturation: field(6),
        }
    }

    #[inline(always)]
    pub fn splat(simd: S, scale: &Scale) -> Self {
        let fields = scale.fields();
        Self::new(
            #[inline(always)]
            |field| S::u16s::splat(simd, fields[field]),
        )
    }

    /// |logit| with `FRACTION_BITS`, limited to the range, for an integer logit of magnitude `size`.
    #[inline(always)]
    pub fn clamp<const COARSE: bool>(&self, size: S::u16s) -> S::u16s {
        if COARSE { (self.max_sum.saturating_sub(size) * self.factor) ^ 0x7FFF } else { size }
    }
}

/// The sums of a word's terms. Element e of vector b belongs to lane 16e + b, so that a word's 16-bit elements turn
/// into sums without crossing lanes.
pub struct Totals<const VECTORS: usize = 16> {
    last_batch: [Word; VECTORS],
    /// The sums of the batches before, if any, for the even and the odd elements.
    earlier: Option<[[Word; 2]; VECTORS]>,
}

/// The even and the odd elements.
#[inline(always)]
fn deinterleave<S: Simd>(elements: S::u16s) -> [S::i32s; 2] {
    let pairs: S::u32s = elements.bitcast();
    step!(S, [(pairs & 0xFFFF).cast_signed(), (pairs >> 16).cast_signed()])
}

impl<const VECTORS: usize> Totals<VECTORS> {
    pub const EMPTY: Self = Self { last_batch: [Word::ZERO; _], earlier: None };

    /// Sums `terms` terms afresh. `batch` sums the weights of a range of them in the lanes where they are up.
    #[inline(always)]
    pub fn sum<S: Simd>(&mut self, simd: S, terms: usize, mut batch: impl FnMut(Range<usize>, &mut [Word; VECTORS])) {
        self.earlier = None;
        for first in (0..terms.max(1)).step_by(BATCH) {
            if first > 0 {
                let earlier = self.earlier.get_or_insert([[Word::ZERO; 2]; _]);
                for (totals, sum) in earlier.iter_mut().zip(&self.last_batch) {
                    for part in 0..S::PARTS {
                        for (total, &sum) in totals.iter_mut().zip(&deinterleave::<S>(sum.load_part(simd, part))) {
                            total.store_part::<S, _>(part, sum + total.load_part::<S, S::i32s>(simd, part));
                        }
                    }
                }
            }
            batch(first..terms.min(first + BATCH), &mut self.last_batch);
        }
    }

    /// The integer logits of one part of vector `index`.
    #[inline(always)]
    pub fn logit<S: Simd>(&self, simd: S, scales: &Scales<S>, index: usize, part: usize) -> S::i16s {
        let sum: S::u16s = self.last_batch[index % VECTORS].load_part(simd, part);
        // A single batch may wrap on the way, and ends within an i16.
        let Some(earlier) = &self.earlier else { return (sum + scales.bias[0]).cast_signed() };
        step!(S, {
            let (sum, low, high, right) = (
                deinterleave::<S>(sum),
                deinterleave::<S>(scales.bias[0]),
                deinterleave::<S>(scales.bias[1]),
                deinterleave::<S>(scales.right),
            );
            let [even, odd] = &earlier[index % VECTORS];
            let mut halves: [S::i32s; 2] = [even.load_part(simd, part), odd.load_part(simd, part)];
            for (parity, half) in halves.iter_mut().enumerate() {
                let total = *half + sum[parity] + (low[parity] | high[parity] << 16);
                *half = (total >> right[parity]).max(-0x7FFF).min(0x7FFF);
            }
            (halves[0] & 0xFFFF | halves[1] << 16).bitcast()
        })
    }
}

/// About 2^15 tanh(|logit| / 2), for a `size` of |logit| with `FRACTION_BITS` that is within the range.
#[inline(always)]
fn half_tanh<S: Simd>(simd: S, size: S::u16s) -> S::i16s {
    let (piece, x) = (size >> 11, ((size << 5) ^ 0x8000).cast_signed());
    let curvature = multiply_fractions(simd, Table::new(simd, &PARABOLAS[2]).get(simd, piece), x);
    let slope = Table::new(simd, &PARABOLAS[1]).get(simd, piece) - curvature;
    multiply_fractions(simd, slope, x) + Table::new(simd, &PARABOLAS[0]).get(simd, piece)
}

/// Two flags for each lane, in the sign bits.
#[derive(Clone, Copy)]
pub struct Decision<S: Simd> {
    /// The spin is +1, unless the lane is undecided.
    pub plus: S::i16s,
    /// The number is within the error margin of the threshold. The value is their distance less the margin, and changes
    /// by at most 1 for each unit of the number.
    pub undecided: S::i16s,
}

impl<S: Simd> Decision<S> {
    /// Shifts each flag in at the top bit of its element, so that after 16 calls each is at its lane's index.
    #[inline(always)]
    pub fn shift_into(self, spins: &mut S::u16s, undecided: &mut S::u16s) {
        *spins = shift_in_signs(spins.token(), *spins, self.plus);
        *undecided = shift_in_signs(spins.token(), *undecided, self.undecided);
    }
}

/// An update rule on integer logits.
pub trait Rule<S: Simd> {
    /// Compares each lane's threshold with `uniform`: the leading 16 bits of its number, less 2^15. The lanes are those
    /// of vector `index` of the [`Totals`]. `COARSE` must be true if any of the scales is coarse, and costs a few more
    /// instructions.
    fn decide<const COARSE: bool>(&self, simd: S, index: usize, logit: S::i16s, uniform: S::i16s) -> Decision<S>;
}

/// The heat bath.
impl<S: Simd> Rule<S> for Scales<S> {
    #[inline(always)]
    fn decide<const COARSE: bool>(&self, simd: S, _: usize, logit: S::i16s, uniform: S::i16s) -> Decision<S> {
        step!(S, {
            let size = logit.unsigned_abs();
            // The logistic is symmetric, so a negative logit mirrors the number and the result.
            let excess = (uniform ^ (logit >> 15)).saturating_sub(half_tanh(simd, self.clamp::<COARSE>(size)));
            let undecided = if COARSE {
                let saturated_bound = S::u16s::splat(simd, APPROXIMATION_ERROR + TAIL_ERROR + 1);
                let bound = size.simd_gt(self.saturation).select(saturated_bound, self.bound);
                excess.saturating_abs() - bound.cast_signed()
            } else {
                excess.abs() - self.bound.cast_signed()
            };
            Decision { plus: excess ^ logit, undecided }
        })
    }
}

/// The leading 16 bits of the number that [`Rule::decide`] takes as `uniform`.
#[inline(always)]
pub fn decode_head(uniform: i16) -> u32 {
    u32::from(uniform as u16 ^ 0x8000)
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Fallback, i16x8};
    use rand::RngExt;

    use super::super::flip::FlipRule;
    use super::super::quantise::{FRACTION_BITS, quantise};
    use super::*;
    use crate::chains::metropolis::Metropolis;
    use crate::chains::probability::is_plus;
    use crate::key::Key;

    #[test]
    fn threshold_error_is_bounded_at_every_input() {
        let simd = Fallback::new();
        let error = |size: u16, logit: f64| {
            let actual = half_tanh(simd, SimdBase::splat(simd, size))[0];
            (f64::from(actual) - 32_768.0 * libm::tanh(logit / 2.0)).abs()
        };
        let errors = (0..0x8000).map(|size| error(size, f64::from(size) / f64::from(1 << FRACTION_BITS)));
        let max_error = errors.fold(error(0x7FFF, f64::INFINITY) - f64::from(TAIL_ERROR), f64::max);
        assert!(max_error <= f64::from(APPROXIMATION_ERROR), "{max_error}");
    }

    #[test]
    fn decided_lanes_agree_with_the_exact_decision() {
        let (simd, mut rng) = (Fallback::new(), Key::new(1).rng());
        for case in 0..6000 {
            let terms = [0, 1, 2, 5, 16, 17, 300][case % 7];
            let (min_exponent, decades) = (rng.random_range(-8.0..2.0), [0.0, 1.0, 9.0][case % 3]);
            let weights: Vec<_> =
                (0..terms).map(|_| 10f64.powf(min_exponent + decades * rng.random::<f64>())).collect();
            let ups: Vec<bool> = (0..terms).map(|_| rng.random()).collect();
            let sum: f64 = weights.iter().zip(&ups).map(|(weight, &up)| weight * f64::from(up)).sum();
            let min_logit = rng.random_range(-12.0..12.0) * [1.0, 1.0, 0.1, 100.0][case % 4] - sum;
            let mut integers = vec![0; terms];
            let scale = quantise(min_logit, |j| weights[j], &mut integers);
            let scales = Scales::splat(simd, &scale);
            let mut totals = Totals::<1>::EMPTY;
            totals.sum(simd, terms, |terms, sums| {
                sums[0] = bytemuck::cast([terms.filter(|&j| ups[j]).map(|j| integers[j]).sum::<u16>(); 32])
            });
            let (logit, was_plus) = (totals.logit(simd, &scales, 0, 0), rng.random::<bool>());
            let rules = (0..=Metropolis::MAX_SHIFT).map(|shift| (shift > 0).then_some(Metropolis { shift }));
            for (metropolis, offset) in rules.flat_map(|rule| [-16.0, -8.0, 0.0, 8.0].map(|offset| (rule, offset))) {
                let exact =
                    metropolis.map_or(min_logit + sum, |rule| rule.compute_flip_logit(min_logit + sum, was_plus));
                // The decision is monotone in the number, so a wrong one would show next to the true threshold.
                let threshold = 32_768.0 * libm::tanh(exact / 2.0);
                let uniform = i16x8::from_fn(simd, |lane| (threshold + lane as f64 + offset) as i16);
                let spins = SimdBase::splat(simd, u16::from(was_plus));
                let flip_rule = metropolis.map(|rule| FlipRule::new(simd, rule, &scales, scale.is_coarse, spins));
                let Decision { plus, undecided } = match (flip_rule, scale.is_coarse) {
                    (None, true) => scales.decide::<true>(simd, 0, logit, uniform),
                    (None, false) => scales.decide::<false>(simd, 0, logit, uniform),
                    (Some(rule), true) => rule.decide::<true>(simd, 0, logit, uniform),
                    (Some(rule), false) => rule.decide::<false>(simd, 0, logit, uniform),
                };
                for (lane, tail) in (0..8).filter(|&lane| undecided[lane] >= 0).flat_map(|lane| [(lane, 0), (lane, !0)])
                {
                    let expected =
                        is_plus(exact, decode_head(uniform[lane]), 16, tail) != (was_plus && metropolis.is_some());
                    assert_eq!(plus[lane] < 0, expected, "case {case}: {scale:?}, {metropolis:?}");
                }
            }
        }
    }
}
