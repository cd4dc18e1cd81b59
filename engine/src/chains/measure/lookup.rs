//! Sums of weights over words of lanes, with one table lookup for four terms.
//!
//! The weights are rounded to 30-bit integers, and a second *pass* may add their rounding errors in the same way. A
//! lane's bits in four words index a table of the 16 sums of their weights, which a byte shuffle looks up one byte, or
//! *digit*, at a time. The additions are exact, so the result is the same on every SIMD level.

use fearless_simd::{prelude::*, u8x16, u8x64, u16x32, u32x16};

use super::terms::{LaneSums, Terms};
use crate::chains::block::{WORD_BYTES, Word};
use crate::chains::instructions::transpose_nibbles;
use crate::chains::level::{Simd, step, vectorized};

const DIGITS: usize = 4;
pub const MAX_PASSES: usize = 2;
/// Added to every table entry, so that none is negative.
const BIAS: u32 = 1 << 31;
/// Every rounded weight is smaller than this. It is also the ratio between the quanta of consecutive passes.
const WEIGHT_LIMIT: f64 = (BIAS / 4) as f64;
/// The groups of four terms whose indices and tables stay in the L1 cache.
const BATCH_GROUPS: usize = 32;
/// The groups whose digits 16 bits can sum.
const MAX_GROUPS: usize = 256;
/// Adding this to a number below 2^51 rounds it to an integer, and leaves that in the low bits.
const ROUNDING_OFFSET: f64 = (3u64 << 51) as f64;

/// The rounding of weights.
#[derive(Clone, Copy)]
pub struct Rounding {
    /// The power of two to whose multiples the first pass rounds.
    quantum: f64,
    pass_count: usize,
}

impl Rounding {
    /// The error of a weight is at most 2^(−29 × `pass_count`) × `max_weight`. `None` if the quanta would underflow.
    pub fn new(max_weight: f64, pass_count: usize) -> Option<Self> {
        // The margin keeps a weight just below a power of two from being rounded up to it.
        let quantum = libm::scalbn(1.0, libm::frexp(max_weight * (1.0 + 1e-8)).1) / WEIGHT_LIMIT;
        (quantum / WEIGHT_LIMIT).is_normal().then_some(Self { quantum, pass_count })
    }

    pub fn is_single_pass(self) -> bool {
        self.pass_count == 1
    }

    /// The value of `weight` in the first pass, less `weight`.
    pub fn compute_first_pass_error(self, weight: f64) -> f64 {
        let mut remainder = [weight / self.quantum];
        round_weights(&mut remainder);
        -remainder[0] * (self.quantum / WEIGHT_LIMIT)
    }
}

/// For each digit, wrapping sums over 16-bit pairs of bytes, and over the pairs' high bytes alone.
type DigitSums = [[Word; 2]; DIGITS];

/// Running sums of rounded weights. Byte j of *column* k belongs to lane 8j + k.
pub struct LookupSums {
    /// By pass and column.
    digit_sums: [[DigitSums; 8]; MAX_PASSES],
    group_count: usize,
    /// Terms that do not fill their groups. The rest of a group has no weight, or belongs to no chain.
    padded_words: [[Word; 4]; BATCH_GROUPS],
    /// By group and column.
    indices: [[Word; 8]; BATCH_GROUPS],
    /// For each group, a row of 16 entries for each digit.
    tables: [Word; BATCH_GROUPS],
}

impl LookupSums {
    pub const EMPTY: Self = Self {
        digit_sums: [[[[Word::ZERO; _]; _]; _]; _],
        group_count: 0,
        padded_words: [[Word::ZERO; _]; _],
        indices: [[Word::ZERO; _]; _],
        tables: [Word::ZERO; _],
    };

    /// Adds `terms` of a word or half a word each. Part of the result reaches `sums` only with [`Self::flush`].
    #[inline(never)]
    pub fn add<S: Simd>(&mut self, simd: S, terms: Terms, rounding: Rounding, sums: &mut LaneSums) {
        let Some(term_bytes) = terms.lanes.len().checked_div(terms.weights.len()) else { return };
        let (batches, scale) = (terms.lanes.chunks(4 * BATCH_GROUPS * term_bytes), terms.factor / rounding.quantum);
        for (lanes, weights) in batches.zip(terms.weights.chunks(4 * BATCH_GROUPS)) {
            let group_count = weights.len().div_ceil(4);
            if self.group_count + group_count > MAX_GROUPS {
                self.flush(simd, rounding, sums);
            }
            self.group_count += group_count;
            if term_bytes == WORD_BYTES && weights.len().is_multiple_of(4) {
                fill_indices(simd, bytemuck::cast_slice(lanes), terms.inversion, &mut self.indices);
            } else {
                let words = self.padded_words.as_flattened_mut();
                vectorized!(simd, pad_terms(lanes, term_bytes, words));
                fill_indices(simd, &self.padded_words[..group_count], terms.inversion, &mut self.indices);
            }
            vectorized!(simd, {
                let mut remainders = [0.0; 4 * BATCH_GROUPS];
                remainders.iter_mut().zip(weights).for_each(|(remainder, weight)| *remainder = weight * scale);
                for digit_sums in &mut self.digit_sums[..rounding.pass_count] {
                    let rounded = round_weights(&mut remainders);
                    for (table, weights) in self.tables[..group_count].iter_mut().zip(rounded.as_chunks().0) {
                        *table = step!(S, build_table(simd, weights));
                    }
                    for (column, digit_sums) in digit_sums.iter_mut().enumerate() {
                        look_up_column(simd, &self.indices[..group_count], column, &self.tables, digit_sums);
                    }
                }
            });
        }
    }

    /// Moves the running sums to `sums`.
    #[inline(never)]
    pub fn flush<S: Simd>(&mut self, simd: S, Rounding { mut quantum, pass_count }: Rounding, sums: &mut LaneSums) {
        let bias = std::mem::take(&mut self.group_count) as f64 * f64::from(BIAS);
        vectorized!(simd, {
            for digit_sums in &mut self.digit_sums[..pass_count] {
                for (column, digit_sums) in digit_sums.iter_mut().enumerate() {
                    let digits: &[[[u16; 32]; 2]; DIGITS] = bytemuck::cast_ref(digit_sums);
                    let low = combine_digits(|digit, at| digits[digit][0][at].wrapping_sub(digits[digit][1][at] << 8));
                    let high = combine_digits(|digit, at| digits[digit][1][at]);
                    for ((lanes, low), high) in sums.as_chunks_mut::<16>().0.iter_mut().zip(low).zip(high) {
                        lanes[column] += (low - bias) * quantum;
                        lanes[column + 8] += (high - bias) * quantum;
                    }
                    *digit_sums = [[Word::ZERO; _]; _];
                }
                quantum /= WEIGHT_LIMIT;
            }
        });
    }
}

/// Copies each term to the start of a word.
#[inline(always)]
fn pad_terms(lanes: &[u8], term_bytes: usize, words: &mut [Word]) {
    const HALF: usize = WORD_BYTES / 2;
    let halves = bytemuck::cast_slice_mut::<_, [u8; HALF]>(words).iter_mut().step_by(WORD_BYTES / term_bytes);
    halves.zip(lanes.as_chunks().0).for_each(|(half, lanes)| *half = *lanes);
}

/// Transposes each group of four words into an index for each lane.
#[inline(never)]
fn fill_indices<S: Simd>(simd: S, groups: &[[Word; 4]], inversion: u64, indices: &mut [[Word; 8]]) {
    const LOW_NIBBLES: u64 = 0x0F0F_0F0F_0F0F_0F0F;
    vectorized!(simd, {
        for (indices, [a, b, c, d]) in indices.iter_mut().zip(groups) {
            let (a, b, c, d) = (a.load(simd), b.load(simd), c.load(simd), d.load(simd));
            let transposed = transpose_nibbles([a ^ inversion, b ^ inversion, c ^ inversion, d ^ inversion]);
            for (column, &nibbles) in transposed.iter().enumerate() {
                indices[column] = Word::from_vector(nibbles & LOW_NIBBLES);
                indices[column + 4] = Word::from_vector((nibbles >> 4) & LOW_NIBBLES);
            }
        }
    });
}

/// The nearest integers in two's complement. `weights` become their remainders, in the quantum of the next pass.
#[inline(always)]
fn round_weights<const N: usize>(weights: &mut [f64; N]) -> [u32; N] {
    let mut rounded = [0; N];
    for (rounded, weight) in rounded.iter_mut().zip(weights) {
        let shifted = *weight + ROUNDING_OFFSET;
        *rounded = shifted.to_bits() as u32;
        *weight = (*weight - (shifted - ROUNDING_OFFSET)) * WEIGHT_LIMIT;
    }
    rounded
}

/// The biased sums of the 16 subsets of `weights`, as a row for each digit.
#[inline(always)]
fn build_table<S: Simd>(simd: S, weights: &[u32; 4]) -> Word {
    const TRANSPOSITION: [u8; 16] = [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15];
    let mut entries = u32x16::splat(simd, BIAS);
    for (bit, &weight) in weights.iter().enumerate() {
        entries += u32x16::from_fn(simd, |entry| (entry as u32 >> bit & 1).wrapping_neg()) & weight;
    }
    // The digits are sorted within each four entries, and two perfect shuffles then transpose those fours.
    let by_digit = entries.swizzle_dyn_within_blocks(u8x64::block_splat(u8x16::load_array(simd, TRANSPOSITION)));
    let (low, high) = by_digit.split();
    let (low, high) = low.interleave(high);
    let (low, high) = low.interleave(high);
    Word::from_vector::<S>(low.combine(high).bitcast())
}

#[inline(always)]
fn look_up_column<S: Simd>(simd: S, indices: &[[Word; 8]], column: usize, tables: &[Word], stored: &mut DigitSums) {
    // The sums of two digits take half of the registers of AVX2.
    for (pair, stored) in stored.as_flattened_mut().as_chunks_mut::<4>().0.iter_mut().enumerate() {
        let mut sums = [u16x32::splat(simd, 0); 4];
        for (sum, stored) in sums.iter_mut().zip(&*stored) {
            *sum = stored.load(simd).bitcast();
        }
        for (indices, table) in indices.iter().zip(tables) {
            let rows: &[[u8; 16]; DIGITS] = bytemuck::cast_ref(table);
            for digit in 0..2 {
                step!(S, {
                    let row = u8x64::block_splat(u8x16::load_array_ref(simd, &rows[2 * pair + digit]));
                    let entries: u16x32<S> =
                        row.swizzle_dyn_within_blocks(indices[column].load(simd).to_bytes()).bitcast();
                    sums[2 * digit] += entries;
                    sums[2 * digit + 1] += entries >> 8;
                });
            }
        }
        for (stored, sum) in stored.iter_mut().zip(&sums) {
            *stored = Word::from_vector::<S>(sum.bitcast());
        }
    }
}

/// The numbers whose digits have the sums `get_sum(digit, index)`. They are below 2^41, and so exact.
#[inline(always)]
fn combine_digits(get_sum: impl Fn(usize, usize) -> u16) -> [f64; 32] {
    let mut numbers = [0.0; 32];
    for (index, number) in numbers.iter_mut().enumerate() {
        let combine_pair =
            |digit| f64::from(i32::from(get_sum(digit, index)) + (i32::from(get_sum(digit + 1, index)) << 8));
        *number = combine_pair(0) + combine_pair(2) * 65536.0;
    }
    numbers
}
