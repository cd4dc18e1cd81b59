//! Counts over many words, for each chain.

use fearless_simd::{mask8x64, prelude::*, u8x64, u64x8};

use crate::chains::adder::{Counter, add_sixteen};
use crate::chains::block::{LANES, WORD_BYTES, Word, low_bits};
use crate::chains::level::{Simd, inlined, step, vectorized};

/// The words that are counted together.
pub const GROUP: usize = 16;
const GROUP_BYTES: usize = GROUP * WORD_BYTES;

/// A count for each chain.
pub type ChainCounts = [u32; LANES];

/// The lanes of a word that hold spins: the first `chain_count` of each of `count` slots.
#[derive(Clone, Copy)]
pub struct Slots {
    pub width: usize,
    pub count: usize,
    pub chain_count: usize,
}

/// A count below 2^32 in each lane. Only its four lowest planes are in the inner loop, so that they fit in the
/// registers of AVX2. Their carries are collected and counted as words of their own.
pub struct LaneCounter {
    low: [Word; 4],
    carries: [Word; GROUP],
    carry_count: usize,
    high: Counter,
}

impl LaneCounter {
    pub const EMPTY: Self =
        Self { low: [Word::ZERO; _], carries: [Word::ZERO; _], carry_count: 0, high: Counter::EMPTY };

    /// Counts `group_count` groups. `get_group` returns a reader of the [`GROUP`] words of one.
    #[inline(always)]
    pub fn add_groups<S: Simd, W: Fn(usize) -> u64x8<S>>(
        &mut self,
        simd: S,
        group_count: usize,
        get_group: impl Fn(usize) -> W,
    ) {
        let mut next = 0;
        while next < group_count {
            let zero = u64x8::splat(simd, 0);
            let mut planes = [zero; 5];
            for (plane, stored) in planes.iter_mut().zip(&self.low) {
                *plane = stored.load(simd);
            }
            let len = (GROUP - self.carry_count).min(group_count - next);
            for (group, carry) in (next..).zip(&mut self.carries[self.carry_count..][..len]) {
                planes[4] = zero;
                add_sixteen(&mut planes, 0, &get_group(group));
                *carry = Word::from_vector(planes[4]);
            }
            for (stored, &plane) in self.low.iter_mut().zip(&planes) {
                *stored = Word::from_vector(plane);
            }
            (next, self.carry_count) = (next + len, self.carry_count + len);
            if self.carry_count == GROUP {
                self.count_carries(simd);
            }
        }
    }

    #[inline(never)]
    fn count_carries<S: Simd>(&mut self, simd: S) {
        let Self { carries, carry_count, high, .. } = self;
        vectorized!(
            simd,
            high.add(
                simd,
                std::mem::take(carry_count),
                #[inline(always)]
                |index| carries[index % GROUP].load(simd),
            )
        );
    }

    /// Counts the set bits of `bytes`.
    pub fn add_bytes<S: Simd>(&mut self, simd: S, bytes: &[u8]) {
        self.add_combined(
            simd,
            [bytes; 2],
            #[inline(always)]
            |a, _| a,
        );
    }

    /// Counts the set bits of `combine(a, b)`, where both are read as words from their first byte on, and are padded
    /// with zeros.
    #[inline(never)]
    pub fn add_combined<S: Simd>(
        &mut self,
        simd: S,
        [a, b]: [&[u8]; 2],
        combine: impl Fn(u64x8<S>, u64x8<S>) -> u64x8<S>,
    ) {
        let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<GROUP_BYTES>(), b.as_chunks::<GROUP_BYTES>());
        let load = inlined(
            #[inline(always)]
            |group: &[u8; GROUP_BYTES], index: usize| {
                u8x64::load_array_ref(simd, &group.as_chunks().0[index]).bitcast()
            },
        );
        let get_group = inlined(
            #[inline(always)]
            |group: usize| {
                let (a, b, combine) = (&a[group], &b[group], &combine);
                inlined(
                    #[inline(always)]
                    move |index: usize| combine(load(a, index), load(b, index)),
                )
            },
        );
        vectorized!(simd, self.add_groups(simd, a.len(), get_group));
        if !a_rest.is_empty() {
            let mut last = [[0; GROUP_BYTES]; 2];
            last[0][..a_rest.len()].copy_from_slice(a_rest);
            last[1][..b_rest.len()].copy_from_slice(b_rest);
            self.add_combined(simd, [&last[0], &last[1]], combine);
        }
    }

    /// Writes each chain's count over all `slots` to the start of `counts`, and clears the counter.
    #[inline(never)]
    pub fn take_counts<'a, S: Simd>(&mut self, simd: S, slots: Slots, counts: &'a mut ChainCounts) -> &'a [u32] {
        if self.carry_count > 0 {
            self.count_carries(simd);
        }
        let high = self.high.planes();
        let plane_count = if high.is_empty() { 0 } else { self.low.len() + high.len() };
        let get_plane = |index: usize| self.low.get(index).unwrap_or_else(|| &high[index - self.low.len()]);
        vectorized!(simd, {
            if plane_count == 0 {
                counts[..slots.chain_count].fill(0);
            } else if slots.chain_count == 1 {
                counts[0] = count_first_chain(slots, plane_count, get_plane);
            } else {
                expand_planes(simd, plane_count, get_plane, counts);
                merge_slots(slots, counts);
            }
        });
        self.low = [Word::ZERO; _];
        self.high.clear();
        &counts[..slots.chain_count]
    }
}

/// The sum of the counts in the first lanes of all `slots`.
#[inline(always)]
fn count_first_chain<'a>(slots: Slots, plane_count: usize, get_plane: impl Fn(usize) -> &'a Word) -> u32 {
    let (first_lanes, mut count) = (u64::MAX / low_bits(slots.width), 0);
    let masks: [u64; 8] = std::array::from_fn(|part| {
        let has_first_lanes = (64 * part) & (slots.width - 1) < 64;
        first_lanes & low_bits((slots.width * slots.count).saturating_sub(64 * part) * usize::from(has_first_lanes))
    });
    for plane in (0..plane_count).rev() {
        count *= 2;
        for (lanes, mask) in get_plane(plane).0.iter().zip(masks) {
            count += (lanes & mask).count_ones();
        }
    }
    count
}

/// Turns planes into a number for each lane, eight planes at a time.
#[inline(always)]
fn expand_planes<'a, S: Simd>(
    simd: S,
    plane_count: usize,
    get_plane: impl Fn(usize) -> &'a Word,
    counts: &mut ChainCounts,
) {
    counts.fill(0);
    for first in (0..plane_count).step_by(8) {
        let mut planes = [Word::ZERO; 8];
        let planes = &mut planes[..(plane_count - first).min(8)];
        planes.iter_mut().zip(first..).for_each(|(plane, index)| *plane = *get_plane(index));
        for (part, counts) in counts.as_chunks_mut::<64>().0.iter_mut().enumerate() {
            let mut bytes = u8x64::splat(simd, 0);
            for plane in planes.iter().rev() {
                bytes = step!(S, {
                    let is_set = mask8x64::from_bitmask(simd, plane.0[part]);
                    bytes + bytes - is_set.select(u8x64::splat(simd, u8::MAX), u8x64::splat(simd, 0))
                });
            }
            for (count, &byte) in counts.iter_mut().zip(&bytes.to_array()) {
                *count |= u32::from(byte) << first;
            }
        }
    }
}

/// Adds the counts of all `slots` to those of the first.
#[inline(always)]
fn merge_slots(slots: Slots, counts: &mut ChainCounts) {
    let mut len = slots.width * slots.count.next_power_of_two();
    counts[slots.width * slots.count..len].fill(0);
    while len > slots.width {
        len /= 2;
        let (low, high) = counts.split_at_mut(len);
        low.iter_mut().zip(&*high).for_each(|(low, high)| *low += high);
    }
}
