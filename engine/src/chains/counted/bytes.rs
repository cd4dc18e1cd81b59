//! The counting rule for intermediate degrees in a uniform field. The counts are turned into bytes, each of which looks
//! up 16 bits of its threshold.

use fearless_simd::{prelude::*, u64x8};

use crate::chains::adder::count_in_lane;
use crate::chains::block::{Word, set_bits};
use crate::chains::instructions::{exchange_bits, look_up_bytes};
use crate::chains::level::{Simd, prevent_unrolling, step};
use crate::chains::metropolis::Metropolis;
use crate::chains::noise::Noise;
use crate::chains::pass::Pass;
use crate::chains::probability::threshold;

/// The degrees that take this rule.
pub const DEGREES: std::ops::RangeInclusive<usize> = 28..=255;

/// The high and the low byte of the threshold for each count: for a spin of −1, and for +1 if the rule depends on it.
#[repr(align(64))]
pub struct ByteTable([[[u8; 256]; 2]; 2]);

impl ByteTable {
    pub fn new(degree: usize, logit: impl Fn(usize) -> f64, metropolis: Option<Metropolis>) -> Self {
        Self([false, true].map(|is_plus| {
            let [mut high, mut low] = [[0; 256]; 2];
            let counts = if is_plus && metropolis.is_none() { 0..0 } else { 0..degree + 1 };
            for (count, (high, low)) in counts.zip(high.iter_mut().zip(&mut low)) {
                let logit = metropolis.map_or(logit(count), |rule| rule.compute_flip_logit(logit(count), is_plus));
                [*high, *low] = (threshold(logit, 16) as u16).to_be_bytes();
            }
            [high, low]
        }))
    }

    /// New spins at `position` for counts of at most `degree`, given as planes.
    #[inline(always)]
    pub fn spins<S: Simd>(
        &self,
        simd: S,
        (pass, position): (&Pass, usize),
        (degree, planes): (usize, &[Word; 8]),
        noise: &mut Noise<S>,
    ) -> u64x8<S> {
        let (draw, mut spins) = (noise.draw(1), Word::ZERO);
        for part in 0..S::PARTS {
            // An 8 × 8 transposition in every byte: byte e of `counts[k]` is the count of lane 8e + k.
            let mut counts = [S::u64s::splat(simd, 0); 8];
            for (count, plane) in counts.iter_mut().zip(planes) {
                *count = plane.load_part(simd, part);
            }
            for (distance, low) in [(1, 0x5555), (2, 0x3333), (4, 0x0F0F)] {
                for index in 0..8 {
                    if index & distance == 0 {
                        (counts[index], counts[index + distance]) =
                            exchange_bits(counts[index], counts[index + distance], distance as u32, low);
                    }
                }
            }
            let mut thresholds = look_up_bytes(simd, &self.0[0], degree, counts);
            // The result for a number above the threshold.
            let mut unchanged = S::u8s::splat(simd, 0);
            if pass.metropolis.is_some() {
                unchanged = Word::from_vector(pass.load(simd, position)).load_part(simd, part);
                let plus_thresholds = look_up_bytes(simd, &self.0[1], degree, counts);
                for (bit, ([high, low], &[plus_high, plus_low])) in
                    thresholds.iter_mut().zip(&plus_thresholds).enumerate()
                {
                    step!(S, {
                        let is_minus = (unchanged & (1u8 << bit)).simd_eq(0);
                        (*high, *low) = (is_minus.select(*high, plus_high), is_minus.select(*low, plus_low));
                    });
                }
            }

            let zero = S::u8s::splat(simd, 0);
            let (mut first, mut second) = (noise.generators[0].load_part(part), noise.generators[1].load_part(part));
            let (mut below, mut min_difference, mut differences) = (zero, !zero, [zero; 8]);
            for bit in prevent_unrolling::<S>(0..8) {
                let [uniform_high, uniform_low]: [S::u8s; 2] = [first.bits().bitcast(), second.bits().bitcast()];
                let [high, low] = thresholds[bit];
                step!(S, {
                    let is_below = uniform_high.simd_lt(high) | uniform_high.simd_eq(high) & uniform_low.simd_lt(low);
                    below = is_below.select(below | (1u8 << bit), below);
                    differences[bit] = (uniform_high ^ high) | (uniform_low ^ low);
                    min_difference = min_difference.min(differences[bit]);
                });
            }
            noise.generators[0].store_part(part, first);
            noise.generators[1].store_part(part, second);
            spins.store_part::<S, _>(part, below ^ unchanged);

            for byte in set_bits(min_difference.simd_eq(0).to_bitmask()) {
                std::hint::cold_path();
                for bit in (0..8).filter(|&bit| differences[bit][byte] == 0) {
                    let lane = 8 * (part * S::u8s::LEN + byte) + bit;
                    let logit = pass.tables.logit_of_count(position, degree, count_in_lane(planes, lane));
                    let head = u16::from_be_bytes(thresholds[bit].map(|bytes| bytes[byte]));
                    let plus =
                        pass.decide_exactly((position, lane), logit, head.into(), 16, noise.tails.bits(draw, lane));
                    spins.0[lane / 64] ^= u64::from(plus != spins.lane(lane)) << (lane % 64);
                }
            }
        }
        spins.load(simd)
    }
}
