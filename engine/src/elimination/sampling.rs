//! Independent exact samples for a block: each spin is drawn given its scope, from the roots down.
//!
//! Both methods decide most lanes by the leading bits of their uniform numbers, and leave the others to [`is_plus`].

use std::sync::LazyLock;

use fearless_simd::{prelude::*, u64x8};

use super::log_weight::fill_subset_sums;
use super::logistic::{compute_odds, compute_probabilities};
use super::partition::Conditionals;
use super::tree::Bucket;
use crate::chains::level::{Simd, vectorized, with_simd};
use crate::chains::{Block, LANES, Lanes, Noise, Sweeper, is_plus, set_bits};
use crate::key::Key;

/// The leading bits of a lane's uniform number. With the 64 of its tail it has 76.
const HEAD_BITS: usize = 12;
/// A table is compared by bit planes if there are this many chains for each of its entries.
const MIN_CHAINS_PER_ENTRY: usize = 16;
const MAX_PLANE_ENTRIES: usize = LANES / MIN_CHAINS_PER_ENTRY;
/// Costs in the units of [`Sweeper::sweep_cost`]: of a bucket, of an entry that is compared by bit planes, and
/// otherwise of a chain.
const BUCKET_COST: f64 = 1500.0;
const PLANE_ENTRY_COST: f64 = 300.0;
const LANE_COST: f64 = 40.0;

/// For each leading byte, bounds on the logit of every uniform number that begins with it, with a margin for rounding.
static LOGIT_BOUNDS: LazyLock<[[f64; 256]; 2]> = LazyLock::new(|| {
    let to_logit = |byte: usize| libm::log(byte as f64 / (256 - byte) as f64);
    [std::array::from_fn(|byte| to_logit(byte) - 1e-9), std::array::from_fn(|byte| to_logit(byte + 1) + 1e-9)]
});

/// The sampling of one block.
struct BlockSampler<'a, S: Simd> {
    simd: S,
    conditionals: &'a Conditionals,
    sweeper: &'a Sweeper,
    block: &'a mut Block,
    noise: Noise<S>,
    /// For each state of a small scope, the lanes that are in it.
    state_lanes: [u64x8<S>; MAX_PLANE_ENTRIES],
    /// For each lane, the state of a large scope.
    lane_states: [[u32; 32]; LANES / 32],
    logits: [f64; LANES],
    partial_fields: [f64; 256],
}

impl Conditionals {
    /// Replaces the eliminated spins of every chain of `block` by a sample that depends on `key` alone.
    pub fn sample_block(&self, sweeper: &Sweeper, block: &mut Block, key: Key) {
        with_simd!(self.level, simd => vectorized!(simd, BlockSampler::new(simd, self, sweeper, block, key).run()));
    }

    /// The cost of [`Self::sample_block`], in the units of [`Sweeper::sweep_cost`].
    pub fn estimate_sample_cost(&self, chain_count: usize) -> f64 {
        let estimate_bucket_cost = |width: usize| match uses_bit_planes(width, chain_count) {
            true => PLANE_ENTRY_COST * f64::from(1 << width),
            false => LANE_COST * chain_count as f64,
        };
        let counts = self.tree.width_counts.iter().enumerate();
        counts.map(|(width, &count)| count as f64 * (BUCKET_COST + estimate_bucket_cost(width))).sum()
    }
}

fn uses_bit_planes(width: usize, chain_count: usize) -> bool {
    MIN_CHAINS_PER_ENTRY << width <= chain_count
}

impl<'a, S: Simd> BlockSampler<'a, S> {
    #[inline(always)]
    fn new(simd: S, conditionals: &'a Conditionals, sweeper: &'a Sweeper, block: &'a mut Block, key: Key) -> Self {
        let (noise, state_lanes) = (Noise::new(simd, key), [u64x8::splat(simd, 0); _]);
        let (lane_states, logits, partial_fields) = ([[0; 32]; _], [0.0; _], [0.0; _]);
        Self { simd, conditionals, sweeper, block, noise, state_lanes, lane_states, logits, partial_fields }
    }

    #[inline(always)]
    fn run(&mut self) {
        for bucket in self.conditionals.tree.buckets().rev() {
            let spins = if uses_bit_planes(bucket.scope.len(), self.block.chain_count()) {
                self.draw_by_planes(&bucket)
            } else {
                self.gather_logits(&bucket);
                self.draw_by_lanes()
            };
            self.sweeper.set_lanes(self.block, bucket.vertex, spins);
        }
    }

    /// Compares each lane's number with the threshold of its state, one bit of all lanes at a time.
    #[inline(always)]
    fn draw_by_planes(&mut self, bucket: &Bucket) -> Lanes {
        let (simd, state_lanes) = (self.simd, &mut self.state_lanes[..bucket.entry_count()]);
        state_lanes[0] = u64x8::splat(simd, !0);
        for (bit, &vertex) in bucket.scope.iter().enumerate() {
            let spins = u64x8::load_array_ref(simd, &self.sweeper.lanes(self.block, vertex));
            let (minus, plus) = state_lanes.split_at_mut(1 << bit);
            for (minus, plus) in minus.iter_mut().zip(plus) {
                (*minus, *plus) = (*minus & !spins, *minus & spins);
            }
        }
        let logits = self.conditionals.get_logits(bucket, 0, &mut self.logits[..bucket.entry_count()]);
        let mut thresholds = [0_u64; MAX_PLANE_ENTRIES];
        for (threshold, &logit) in thresholds.iter_mut().zip(logits) {
            let [_, probability] = compute_probabilities(logit, compute_odds(logit));
            *threshold = ((probability * f64::from(1 << HEAD_BITS)) as u32).min((1 << HEAD_BITS) - 1).into();
        }

        let (mut is_below, mut is_tied) = (u64x8::splat(simd, 0), u64x8::splat(simd, !0));
        for bit in (0..HEAD_BITS).rev() {
            let mut plane = u64x8::splat(simd, 0);
            for (&lanes, threshold) in state_lanes.iter().zip(&thresholds) {
                plane |= lanes & u64x8::splat(simd, (threshold >> bit & 1).wrapping_neg());
            }
            let differences = plane ^ self.noise.generators[0].bits();
            is_below |= is_tied & differences & plane;
            is_tied &= !differences;
        }

        let (mut spins, draw) = (is_below.to_array(), self.noise.draw(1));
        if is_tied.to_array() != [0; 8] {
            for ((&lanes, &threshold), &logit) in state_lanes.iter().zip(&thresholds).zip(logits) {
                for (part, ties) in (lanes & is_tied).to_array().into_iter().enumerate() {
                    for bit in set_bits(ties) {
                        let tail = self.noise.tails.bits(draw, 64 * part + bit);
                        spins[part] |= u64::from(is_plus(logit, threshold as u32, HEAD_BITS as u32, tail)) << bit;
                    }
                }
            }
        }
        spins
    }

    /// Writes each chain's logit of the bucket's spin.
    #[inline(always)]
    fn gather_logits(&mut self, bucket: &Bucket) {
        let states = &mut self.lane_states[..self.block.chain_count().div_ceil(32)];
        states.fill([0; 32]);
        for &vertex in bucket.scope.iter().rev() {
            let lanes: [u32; LANES / 32] = bytemuck::cast(self.sweeper.lanes(self.block, vertex));
            for (states, spins) in states.iter_mut().zip(lanes) {
                for (lane, state) in states.iter_mut().enumerate() {
                    *state = *state << 1 | spins >> lane & 1;
                }
            }
        }
        let (states, logits) = (states.as_flattened(), &mut self.logits[..self.block.chain_count()]);
        if let Some(offset) = bucket.logit_offset {
            let table = &self.conditionals.logits[offset..];
            logits.iter_mut().zip(states).for_each(|(logit, &state)| *logit = table[state as usize]);
            return;
        }
        // The local field is a sum over the bytes of the state.
        logits.fill(2.0 * bucket.field.value());
        for (byte, couplings) in bucket.couplings.chunks(8).enumerate() {
            let fields = &mut self.partial_fields;
            fields[0] = -couplings.iter().sum::<f64>();
            fill_subset_sums(&mut fields[..1 << couplings.len()], |bit| 2.0 * couplings[bit]);
            for (logit, state) in logits.iter_mut().zip(states) {
                *logit += 2.0 * fields[(state >> (8 * byte)) as u8 as usize];
            }
        }
    }

    /// Compares each chain's logit with the bounds of its number's leading byte.
    #[inline(always)]
    fn draw_by_lanes(&mut self) -> Lanes {
        let ([lower_bounds, upper_bounds], draw, mut spins) = (&*LOGIT_BOUNDS, self.noise.draw(2), [0; 8]);
        for (part, logits) in self.logits[..self.block.chain_count()].chunks(64).enumerate() {
            let bytes: [u8; 64] = bytemuck::cast(self.noise.generators[0].bits().to_array());
            let (mut certain, mut possible) = (0_u64, 0_u64);
            for (&logit, &byte) in logits.iter().zip(&bytes).rev() {
                certain = 2 * certain + u64::from(logit > upper_bounds[byte as usize]);
                possible = 2 * possible + u64::from(logit > lower_bounds[byte as usize]);
            }
            spins[part] = certain;
            for bit in set_bits(possible ^ certain) {
                let [middle, tail] = [draw, draw + 1].map(|draw| self.noise.tails.bits(draw, 64 * part + bit));
                let head = u32::from(bytes[bit]) << (HEAD_BITS - 8) | (middle >> (72 - HEAD_BITS)) as u32;
                spins[part] |= u64::from(is_plus(logits[bit], head, HEAD_BITS as u32, tail)) << bit;
            }
        }
        spins
    }
}
