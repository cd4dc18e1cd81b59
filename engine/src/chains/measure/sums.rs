//! Sums of weights over many terms, for each chain.

use fearless_simd::{f64x8, prelude::*, u64x8};

use super::lookup::{LookupSums, MAX_PASSES, Rounding};
use super::terms::{LaneSums, Terms};
use crate::chains::block::WORD_BYTES;
use crate::chains::level::{Simd, inlined, step, vectorized};
use crate::chains::tables::Tables;

/// The largest weight over T, and the fewest terms, for lookups with one pass and with two. With fewer terms the fixed
/// costs dominate.
const LOOKUP_LIMITS: [(f64, usize); MAX_PASSES] = [(64.0, 2048), (1024.0, 128)];

/// The precision of a measured energy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EnergyPrecision {
    /// That of f64, as acceptance probabilities and importance weights need.
    #[default]
    Full,
    /// Strengths and fields that vary may be rounded by 2^-29 of the largest, if that is at most 64 T. That biases a
    /// mean, so the caller must bound the error and include it in the standard error.
    Reduced,
}

/// How the strengths and the fields that vary are summed.
#[derive(Clone, Copy)]
pub enum Summation {
    /// By table lookups.
    Lookup(Rounding),
    /// In f64, with a vector for the lanes of a term.
    Lanes,
    /// In f64, with a vector for eight terms of a single chain.
    OneChain,
}

impl Summation {
    /// The fastest method for `term_count` terms of `term_bytes` each.
    pub fn choose(
        tables: &Tables,
        term_count: usize,
        term_bytes: usize,
        chain_count: usize,
        precision: EnergyPrecision,
    ) -> Self {
        let max_weight = tables.max_varying_weight;
        let is_usable = |pass_count: &usize| {
            let (weight_limit, min_terms) = LOOKUP_LIMITS[pass_count - 1];
            max_weight * tables.logit_per_field / 2.0 <= weight_limit && term_count >= min_terms
        };
        let min_passes = if precision == EnergyPrecision::Full { MAX_PASSES } else { 1 };
        let rounding = (min_passes..=MAX_PASSES).find(is_usable).and_then(|count| Rounding::new(max_weight, count));
        match (term_bytes, rounding) {
            (_, Some(rounding)) if term_bytes >= WORD_BYTES / 2 => Self::Lookup(rounding),
            (1, _) if chain_count == 1 => Self::OneChain,
            _ => Self::Lanes,
        }
    }
}

/// For each lane, the sum of the weights of the terms in which it is set. It is the same on every SIMD level.
pub struct WeightedSums {
    lanes: LaneSums,
    lookup: LookupSums,
}

impl WeightedSums {
    pub const EMPTY: Self = Self { lanes: [0.0; _], lookup: LookupSums::EMPTY };

    #[inline(never)]
    pub fn add<S: Simd>(&mut self, simd: S, summation: Summation, terms: Terms) {
        let sums = &mut self.lanes;
        match summation {
            Summation::Lookup(rounding) => self.lookup.add(simd, terms, rounding, sums),
            Summation::OneChain => sums[0] += vectorized!(simd, sum_first_lanes(simd, terms)),
            Summation::Lanes => vectorized!(simd, {
                match terms.lanes.len().checked_div(terms.weights.len()) {
                    None => {}
                    Some(1) => add_to_parts::<S, 1>(simd, terms, sums),
                    Some(2) => add_to_parts::<S, 2>(simd, terms, sums),
                    Some(4) => add_to_parts::<S, 4>(simd, terms, sums),
                    Some(_) => add_to_parts::<S, 8>(simd, terms, sums),
                }
            }),
        }
    }

    /// The sums, to which the caller may add terms of its own.
    pub fn get_lanes(&mut self) -> &mut LaneSums {
        &mut self.lanes
    }

    /// Adds each chain's sum to `totals`, and clears the sums. Only a block that is not folded has weights, and the
    /// terms of a narrow one are all added to its first slot.
    pub fn move_to<S: Simd>(&mut self, simd: S, summation: Summation, width: usize, totals: &mut [f64]) {
        if let Summation::Lookup(rounding) = summation {
            self.lookup.flush(simd, rounding, &mut self.lanes);
            self.lanes[width..].fill(0.0);
        }
        totals.iter_mut().zip(&self.lanes).for_each(|(total, sum)| *total += sum);
        self.lanes[..width].fill(0.0);
    }
}

/// The sum for the first lane of terms of one byte.
#[inline(always)]
fn sum_first_lanes<S: Simd>(simd: S, Terms { lanes, inversion, weights, factor }: Terms) -> f64 {
    let bits = u64x8::from_fn(simd, |term| 1 << (8 * term));
    let zero = f64x8::splat(simd, 0.0);
    let ((lanes, last_lanes), (weights, last_weights)) = (lanes.as_chunks::<32>(), weights.as_chunks::<32>());
    let mut sums = [zero; 4];
    for (lanes, weights) in lanes.iter().zip(weights) {
        for ((sum, lanes), weights) in sums.iter_mut().zip(lanes.as_chunks().0).zip(weights.as_chunks().0) {
            step!(S, {
                let is_set = (u64x8::splat(simd, u64::from_le_bytes(*lanes)) & bits).simd_ne(bits & inversion);
                *sum += is_set.select(f64x8::load_array_ref(simd, weights), zero);
            });
        }
    }
    let partial_sums = ((sums[0] + sums[1]) + (sums[2] + sums[3])).to_array();
    let rest = last_lanes.iter().zip(last_weights).map(|(lanes, w)| f64::from((lanes ^ inversion as u8) & 1) * w);
    factor * partial_sums.into_iter().chain(rest).sum::<f64>()
}

/// Takes `BYTES` × 8 lanes at a time, whose sums fit in registers. Where that is under 64, several terms are
/// interleaved, so that no addition waits for the one before.
#[inline(always)]
fn add_to_parts<S: Simd, const BYTES: usize>(simd: S, terms: Terms, sums: &mut LaneSums) {
    let Terms { lanes: terms, inversion, weights, factor } = terms;
    let parts = terms.len() / BYTES / weights.len();
    // Few enough terms to stay in the L1 cache from one part to the next.
    let (batch, terms_per_vector) = (1024 / BYTES, 8 / BYTES);
    let bits = u64x8::from_fn(simd, |lane| 1 << lane);
    for (terms, weights) in terms.chunks(batch * BYTES * parts).zip(weights.chunks(batch)) {
        let ((eights, rest), last_weights) =
            (terms.as_chunks::<8>(), weights.chunks_exact(terms_per_vector).remainder());
        for (part, stored) in sums.as_chunks_mut::<8>().0.chunks_exact_mut(BYTES).take(parts).enumerate() {
            let mut sums = [f64x8::splat(simd, 0.0); 8];
            let mut accumulate = inlined(
                #[inline(always)]
                |first_byte: usize, byte_count: usize| {
                    let mut add = inlined(
                        #[inline(always)]
                        |lanes: [u8; 8], weights: &[f64]| {
                            let lanes = u64x8::splat(simd, u64::from_le_bytes(lanes) ^ inversion);
                            for byte in first_byte..first_byte + byte_count {
                                let (sum, weight) = (sums[byte], weights[byte / BYTES]);
                                sums[byte] = step!(
                                    S,
                                    (lanes & (bits << (8 * byte as u32))).simd_ne(0).select(sum + weight, sum)
                                );
                            }
                        },
                    );
                    for (index, weights) in weights.chunks_exact(terms_per_vector).enumerate() {
                        add(eights[index * parts + part], weights);
                    }
                    if BYTES < 8 && !rest.is_empty() {
                        let (mut lanes, mut weights) = ([0; 8], [0.0; 8]);
                        lanes[..rest.len()].copy_from_slice(rest);
                        weights[..last_weights.len()].copy_from_slice(last_weights);
                        add(lanes, &weights);
                    }
                },
            );
            // Eight sums would take all 16 registers of AVX2, and spills can make the loop several times slower.
            if size_of::<S::u8s>() == 32 {
                accumulate(0, 4);
                accumulate(4, 4);
            } else {
                accumulate(0, 8);
            }
            for (byte, sum) in sums.into_iter().enumerate() {
                let stored = &mut stored[byte % BYTES];
                *stored = step!(S, (f64x8::load_array_ref(simd, stored) + sum * factor).to_array());
            }
        }
    }
}
