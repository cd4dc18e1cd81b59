//! Operations that are one instruction on some processors, and that `fearless_simd` lacks.

use fearless_simd::{f32x16, prelude::*, u32x16, u64x8};

use crate::chains::level::{Simd, step};

/// A bitwise function of two or three words, written as a closure over the variables that hold them. AVX-512 has an
/// instruction for any such function, which the compiler often fails to find once it has rearranged a long chain.
macro_rules! logic {
    (|$a:ident, $b:ident| $formula:expr) => {{
        let _repeated = $b;
        $crate::chains::instructions::logic!(|$a, $b, _repeated| $formula)
    }};
    (|$a:ident, $b:ident, $c:ident| $formula:expr) => {
        $crate::chains::instructions::ternary::<
            _,
            _,
            {
                let ($a, $b, $c) = (0xF0, 0xCC, 0xAA);
                ($formula) & 0xFF
            },
        >(
            [$a, $b, $c],
            #[inline(always)]
            |[$a, $b, $c]| $formula,
        )
    };
}
pub(super) use logic;

/// `formula` of three words, whose truth table is `TABLE`.
#[inline(always)]
pub fn ternary<S: Simd, V: SimdInt<S, Element = u64>, const TABLE: i32>(
    words: [V; 3],
    formula: impl FnOnce([V; 3]) -> V,
) -> V {
    #[cfg(target_arch = "x86_64")]
    if const { S::IS_AVX512 } {
        let ([a, b, c], simd) = (words, words[0].token());
        let avx512 = simd.level().as_avx512().expect("the level is AVX-512");
        return V::from_slice(simd, &x86::ternary::<TABLE>(avx512, to_array(a), to_array(b), to_array(c)));
    }
    step!(S, formula(words))
}

/// The elements of a vector whose width follows from the level.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn to_array<S: Simd, V: SimdBase<S>, const LEN: usize>(vector: V) -> [V::Element; LEN] {
    *vector.as_slice().as_array().expect("the vector is one register")
}

/// The bits of `set` where `mask` is set, and those of `clear` elsewhere.
#[inline(always)]
pub fn select<S: Simd, V: SimdInt<S, Element = u64>>(mask: V, set: V, clear: V) -> V {
    logic!(|clear, mask, set| (mask & set) | (!mask & clear))
}

/// Swaps the bits of `a` outside `low` with the bits of `b` inside it, `distance` bits lower, in every 16 bits.
#[inline(always)]
pub fn exchange_bits<S: Simd, V: SimdInt<S, Element = u64>>(a: V, b: V, distance: u32, low: u16) -> (V, V) {
    let low = V::splat(a.token(), u64::from(low) * 0x0001_0001_0001_0001);
    if const { S::IS_AVX512 } {
        return (select(low, a, b << distance), select(low, a >> distance, b));
    }
    step!(S, {
        let difference = ((a >> distance) ^ b) & low;
        (a ^ (difference << distance), b ^ difference)
    })
}

/// A 4 × 4 transposition in every nibble: nibble n of result k holds bit 4n + k of each of the four words.
#[inline(always)]
pub fn transpose_nibbles<S: Simd>([a, b, c, d]: [u64x8<S>; 4]) -> [u64x8<S>; 4] {
    let ((ab_even, ab_odd), (cd_even, cd_odd)) = (exchange_bits(a, b, 1, 0x5555), exchange_bits(c, d, 1, 0x5555));
    let (even, odd) = (exchange_bits(ab_even, cd_even, 2, 0x3333), exchange_bits(ab_odd, cd_odd, 2, 0x3333));
    [even.0, odd.0, even.1, odd.1]
}

/// The entry of both `tables` for every byte of `indices`, none of which is above `max_index`.
#[inline(always)]
pub fn look_up_bytes<S: Simd>(
    simd: S,
    tables: &[[u8; 256]; 2],
    max_index: usize,
    indices: [S::u64s; 8],
) -> [[S::u8s; 2]; 8] {
    let mut results = [[S::u8s::splat(simd, 0); 2]; 8];
    if const { S::IS_AVX512 } {
        for (results, indices) in results.iter_mut().zip(&indices) {
            let indices: S::u8s = indices.bitcast();
            for (results, table) in results.iter_mut().zip(tables) {
                let half = |first: usize| {
                    let [a, b] = [&table[64 * first..][..64], &table[64 * first + 64..][..64]];
                    S::u8s::from_slice(simd, a).concat_swizzle_dyn(S::u8s::from_slice(simd, b), indices)
                };
                // The instruction ignores an index's top bit.
                *results =
                    if max_index < 128 { half(0) } else { indices.cast_signed().simd_lt(0).select(half(2), half(0)) };
            }
        }
        return results;
    }
    // Sixteen entries at a time, and only those that some byte may index: counts have a narrow range.
    let (mut min, mut max) = (S::u8s::splat(simd, max_index as u8), S::u8s::splat(simd, 0));
    for indices in &indices {
        step!(S, (min, max) = (min.min(indices.bitcast::<S::u8s>()), max.max(indices.bitcast::<S::u8s>())));
    }
    let pieces = usize::from(min.reduce_min() / 16)..usize::from(max.reduce_max() / 16) + 1;
    for (results, indices) in results.as_chunks_mut::<4>().0.iter_mut().zip(indices.as_chunks::<4>().0) {
        let mut four = *results;
        for piece in pieces.clone() {
            let [high, low] = [tables[0].as_chunks().0[piece], tables[1].as_chunks().0[piece]];
            let entries = [S::u8s::block_splat(high.simd_into(simd)), S::u8s::block_splat(low.simd_into(simd))];
            for (results, indices) in four.iter_mut().zip(indices) {
                // An index of another piece gets its top bit set.
                let within = step!(S, (indices.bitcast::<S::u8s>() - 16 * piece as u8).saturating_add(0x70));
                for (results, &entries) in results.iter_mut().zip(&entries) {
                    *results |= look_up_or_zero(simd, entries, within);
                }
            }
        }
        *results = four;
    }
    results
}

/// The entry of `table`, which holds eight numbers twice, for the low three bits of each index.
#[inline(always)]
pub fn look_up_floats<S: Simd>(simd: S, table: &[f32; 16], indices: u32x16<S>) -> f32x16<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return x86::permute_floats_512(avx512, *table, indices.to_array()).simd_into(simd);
    } else if let Some(avx2) = simd.level().as_avx2() {
        return x86::permute_floats_256(avx2, *table, indices.to_array()).simd_into(simd);
    }
    if S::IS_SCALAR {
        return indices.to_array().map(|index| table[index as usize % 8]).simd_into(simd);
    }
    f32x16::load_array_ref(simd, table).swizzle_dyn(((indices & 7) * 0x0404_0404 + 0x0302_0100).to_bytes())
}

/// a · b / 2^15, rounded to the nearest.
#[inline(always)]
pub fn multiply_fractions<S: Simd>(simd: S, a: S::i16s, b: S::i16s) -> S::i16s {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return S::i16s::from_slice(simd, &x86::multiply_512(avx512, to_array(a), to_array(b)));
    } else if let Some(avx2) = simd.level().as_avx2() {
        return S::i16s::from_slice(simd, &x86::multiply_256(avx2, to_array(a), to_array(b)));
    }
    step!(S, {
        let (low, high) = a.widening_mul(b);
        ((low + (1 << 14)) >> 15).narrow((high + (1 << 14)) >> 15)
    })
}

/// Shifts the sign bit of each element of `flags` into the top of that element of `bits`, whose lowest bit is clear.
#[inline(always)]
pub fn shift_in_signs<S: Simd>(simd: S, bits: S::u16s, flags: S::i16s) -> S::u16s {
    #[cfg(target_arch = "x86_64")]
    if const { S::IS_AVX512 } {
        let sign_bit: S::u64s = S::u16s::splat(simd, 0x8000).bitcast();
        return select(sign_bit, flags.bitcast(), bits.bitcast::<S::u64s>() >> 1).bitcast();
    } else if let Some(avx2) = simd.level().as_avx2() {
        let masks = (flags >> 15).cast_unsigned();
        return S::u16s::from_slice(simd, &x86::average_256(avx2, to_array(bits), to_array(masks)));
    }
    step!(S, bits >> 1 | flags.cast_unsigned() & 0x8000)
}

/// Sixteen 16-bit entries.
#[derive(Clone, Copy)]
pub struct Table<S: Simd> {
    entries: S::u16s,
    low_bytes: S::u8s,
    high_bytes: S::u8s,
    has_high_bytes: bool,
}

impl<S: Simd> Table<S> {
    #[inline(always)]
    pub fn new(simd: S, entries: &[i16; 16]) -> Self {
        step!(S, {
            // A closure for both bytes would not be inlined in every build.
            Self {
                entries: S::u16s::from_fn(simd, |index| entries[index % 16] as u16),
                low_bytes: S::u8s::from_fn(simd, |index| entries[index % 16] as u8),
                high_bytes: S::u8s::from_fn(simd, |index| (entries[index % 16] >> 8) as u8),
                has_high_bytes: entries.iter().any(|&entry| entry >> 8 != 0),
            }
        })
    }

    /// The entry for each of `indices`, which are below 16.
    #[inline(always)]
    pub fn get(&self, simd: S, indices: S::u16s) -> S::i16s {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx512) = simd.level().as_avx512() {
            return permute(avx512, self.entries, indices).cast_signed();
        }
        let low: S::i16s = look_up_or_zero(simd, self.low_bytes, (indices | 0x8000).bitcast()).bitcast();
        if !self.has_high_bytes {
            return low;
        }
        low | look_up_or_zero(simd, self.high_bytes, (indices << 8 | 0x80).bitcast()).bitcast::<S::i16s>()
    }
}

/// The byte at the low four bits of each of `indices` in its own 16 of `entries`, or zero if its top bit is set.
#[inline(always)]
fn look_up_or_zero<S: Simd>(simd: S, entries: S::u8s, indices: S::u8s) -> S::u8s {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2().filter(|_| !S::IS_AVX512) {
        return S::u8s::from_slice(simd, &x86::shuffle_256(avx2, to_array(entries), to_array(indices)));
    }
    step!(S, indices.simd_lt(0x80).select(entries.swizzle_dyn_within_blocks(indices & 15), S::u8s::splat(simd, 0)))
}

/// The element of `entries` at the low five bits of each of `indices`.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn permute<S: Simd, V: SimdBase<S, Element = u16>>(avx512: fearless_simd::Avx512, entries: V, indices: V) -> V {
    V::from_slice(entries.token(), &x86::permute(avx512, to_array(entries), to_array(indices)))
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{
        __m256, __m256i, _mm256_avg_epu16, _mm256_mulhrs_epi16, _mm256_permutevar8x32_ps, _mm256_shuffle_epi8,
        _mm512_mulhrs_epi16, _mm512_permutexvar_epi16, _mm512_permutexvar_ps, _mm512_ternarylogic_epi64,
    };

    use bytemuck::cast;

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn permute_floats_512(_avx512: Avx512, table: [f32; 16], indices: [u32; 16]) -> [f32; 16] {
            cast(_mm512_permutexvar_ps(cast(indices), cast(table)))
        }
    );

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn permute_floats_256(_avx2: Avx2, table: [f32; 16], indices: [u32; 16]) -> [f32; 16] {
            let ([table, _], [low, high]): ([__m256; 2], [__m256i; 2]) = (cast(table), cast(indices));
            cast([_mm256_permutevar8x32_ps(table, low), _mm256_permutevar8x32_ps(table, high)])
        }
    );

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn ternary<const TABLE: i32>(_avx512: Avx512, a: [u64; 8], b: [u64; 8], c: [u64; 8]) -> [u64; 8] {
            cast(_mm512_ternarylogic_epi64::<TABLE>(cast(a), cast(b), cast(c)))
        }
    );

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn multiply_512(_avx512: Avx512, a: [i16; 32], b: [i16; 32]) -> [i16; 32] {
            cast(_mm512_mulhrs_epi16(cast(a), cast(b)))
        }
    );

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn multiply_256(_avx2: Avx2, a: [i16; 16], b: [i16; 16]) -> [i16; 16] {
            cast(_mm256_mulhrs_epi16(cast(a), cast(b)))
        }
    );

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn average_256(_avx2: Avx2, a: [u16; 16], b: [u16; 16]) -> [u16; 16] {
            cast(_mm256_avg_epu16(cast(a), cast(b)))
        }
    );

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn shuffle_256(_avx2: Avx2, entries: [u8; 32], indices: [u8; 32]) -> [u8; 32] {
            cast(_mm256_shuffle_epi8(cast(entries), cast(indices)))
        }
    );

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn permute(_avx512: Avx512, entries: [u16; 32], indices: [u16; 32]) -> [u16; 32] {
            cast(_mm512_permutexvar_epi16(cast(indices), cast(entries)))
        }
    );
}
