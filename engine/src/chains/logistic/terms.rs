//! The sums of a vertex's weights in all lanes of a word, four terms to a table lookup.

use std::ops::Range;

use fearless_simd::{prelude::*, u16x16, u64x8};

use super::quantise::{BATCH, NEGATIVE};
use crate::chains::block::Word;
use crate::chains::instructions::transpose_nibbles;
use crate::chains::level::{Simd, step};

/// Four terms.
#[derive(Clone, Copy)]
pub struct Group {
    /// Nibble n of word k holds the terms' bit 4n + k.
    subsets: [Word; 4],
    /// The low and the high byte of the sum of each subset.
    bytes: [[u8; 16]; 2],
}

/// The working memory of [`sum_terms`].
pub type Groups = [Group; BATCH / 4];

pub const EMPTY_GROUPS: Groups = [Group { subsets: [Word::ZERO; 4], bytes: [[0; 16]; 2] }; _];

/// Sets `sums`, in the order of [`Totals`](super::rule::Totals), to the sum of `weights[j]` in the lanes of `ups(j)`
/// over at most [`BATCH`] `terms`.
#[inline(always)]
pub fn sum_terms<S: Simd>(
    simd: S,
    (terms, weights): (Range<usize>, &[u16]),
    ups: &impl Fn(usize) -> u64x8<S>,
    groups: &mut Groups,
    sums: &mut [Word; 16],
) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        use fearless_simd::u16x32;
        let mut totals = [u16x32::splat(simd, 0); 16];
        for first in terms.clone().step_by(4) {
            let (subsets, table) = load_group(simd, first..terms.end, weights, ups);
            for (bit, total) in totals.iter_mut().enumerate() {
                let indices = subsets[bit % 4].bitcast::<u16x32<S>>() >> (bit as u32 & 12);
                *total += crate::chains::instructions::permute(avx512, table.combine(table), indices);
            }
        }
        for (sum, total) in sums.iter_mut().zip(&totals) {
            *sum = Word::from_vector::<S>(total.bitcast());
        }
        return;
    }

    let groups = &mut groups[..terms.len().div_ceil(4)];
    for (index, group) in groups.iter_mut().enumerate() {
        let (subsets, table) = load_group(simd, terms.start + 4 * index..terms.end, weights, ups);
        for (stored, &subset) in group.subsets.iter_mut().zip(&subsets) {
            *stored = Word::from_vector(subset);
        }
        group.bytes = step!(S, bytemuck::cast(table.narrow(table >> 8).to_array()));
    }
    for part in 0..S::PARTS {
        for bit in 0..4 {
            // For the low and the high nibbles.
            let mut totals = [ByteSums::new(simd); 2];
            for group in &*groups {
                let subsets: S::u16s = group.subsets[bit].load_part(simd, part);
                totals[0].add(&group.bytes, subsets & 0x0F0F);
                totals[1].add(&group.bytes, subsets >> 4 & 0x0F0F);
            }
            for (nibble, totals) in totals.iter().enumerate() {
                for (byte, &sum) in totals.finish().iter().enumerate() {
                    sums[8 * byte + 4 * nibble + bit].store_part::<S, _>(part, sum);
                }
            }
        }
    }
}

/// The [`Group::subsets`] of the first four of `terms`, and the sum of each subset.
#[inline(always)]
fn load_group<S: Simd>(
    simd: S,
    terms: Range<usize>,
    weights: &[u16],
    ups: &impl Fn(usize) -> u64x8<S>,
) -> ([u64x8<S>; 4], u16x16<S>) {
    const HAS_TERM: [[u16; 16]; 4] = {
        let (mut masks, mut index) = ([[0; 16]; 4], 0);
        while index < 64 {
            masks[index / 16][index % 16] = (index as u16 >> (index / 16) & 1).wrapping_neg() & !NEGATIVE;
            index += 1;
        }
        masks
    };
    let (mut words, mut table) = ([u64x8::splat(simd, 0); 4], u16x16::splat(simd, 0));
    for (i, mask) in HAS_TERM.iter().enumerate() {
        if terms.start + i < terms.end {
            words[i] = ups(terms.start + i);
            step!(S, table += u16x16::load_array_ref(simd, mask) & weights[terms.start + i]);
        }
    }
    (transpose_nibbles(words), table)
}

/// A 16-bit sum for each byte of a register, where a shuffle can look up only bytes.
#[derive(Clone, Copy)]
struct ByteSums<S: Simd> {
    /// The terms' low bytes, added in pairs as 16-bit numbers.
    low_pairs: S::u16s,
    /// The low bytes of the terms of odd bytes.
    odd_low: S::u16s,
    /// The terms' high bytes, which never carry, since a sum has 16 bits.
    high_pairs: S::u16s,
}

impl<S: Simd> ByteSums<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let zero = S::u16s::splat(simd, 0);
        Self { low_pairs: zero, odd_low: zero, high_pairs: zero }
    }

    /// Adds the entry at each byte of `indices`.
    #[inline(always)]
    fn add(&mut self, [low_bytes, high_bytes]: &[[u8; 16]; 2], indices: S::u16s) {
        step!(S, {
            let (simd, indices): (S, S::u8s) = (indices.token(), indices.bitcast());
            let low: S::u16s =
                S::u8s::block_splat((*low_bytes).simd_into(simd)).swizzle_dyn_within_blocks(indices).bitcast();
            let high: S::u16s =
                S::u8s::block_splat((*high_bytes).simd_into(simd)).swizzle_dyn_within_blocks(indices).bitcast();
            self.low_pairs += low;
            self.odd_low += low >> 8;
            self.high_pairs += high;
        });
    }

    /// The sums of the even and of the odd bytes.
    #[inline(always)]
    fn finish(self) -> [S::u16s; 2] {
        step!(S, [self.low_pairs + ((self.high_pairs - self.odd_low) << 8), self.odd_low + (self.high_pairs & 0xFF00)])
    }
}
