//! A block: the spins of up to 512 chains, and nothing else.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{prelude::*, u64x8};
use heatbath_graph_io::memory::advise_huge_pages;

use super::level::Simd;

/// The maximum number of chains in a block.
pub const LANES: usize = 512;
/// The maximum number of groups in a block: see [`Block::groups`].
pub const GROUPS: usize = 16;
pub(super) const WORD_BYTES: usize = LANES / 8;

/// One bit for each chain of a block: chain c is bit c % 64 of element c / 64, and a set bit is +1.
pub type Lanes = [u64; 8];

// Words are also read as bytes and as narrower integers, whose lanes must come in the same order.
const _: () = assert!(cfg!(target_endian = "little"));

/// 512 lanes: a cache line, and one AVX-512 register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Word(pub Lanes);

impl Word {
    pub(super) const ZERO: Self = Self([0; 8]);

    /// The word whose set lanes are those for which `is_set` holds.
    pub(super) fn from_lanes(is_set: impl Fn(usize) -> bool) -> Self {
        Self(std::array::from_fn(|part| (0..64).fold(0, |bits, bit| bits | u64::from(is_set(part * 64 + bit)) << bit)))
    }

    #[inline(always)]
    pub(super) fn load<S: Simd>(&self, simd: S) -> u64x8<S> {
        u64x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub(super) fn from_vector<S: Simd>(vector: u64x8<S>) -> Self {
        Self(vector.to_array())
    }

    /// One of the word's [`Simd::PARTS`].
    #[inline(always)]
    pub(super) fn load_part<S: Simd, V: SimdBase<S, Element: Pod>>(&self, simd: S, part: usize) -> V {
        V::from_slice(simd, &bytemuck::cast_slice(&self.0)[part % S::PARTS * V::LEN..][..V::LEN])
    }

    #[inline(always)]
    pub(super) fn store_part<S: Simd, V: SimdBase<S, Element: Pod>>(&mut self, part: usize, vector: V) {
        vector.store_slice(&mut bytemuck::cast_slice_mut(&mut self.0)[part % S::PARTS * V::LEN..][..V::LEN]);
    }

    #[inline(always)]
    pub(super) fn lane(&self, lane: usize) -> bool {
        self.0[lane / 64 % 8] >> (lane % 64) & 1 == 1
    }
}

/// The indices of the set bits, from the lowest.
#[inline(always)]
pub fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// The state of up to [`LANES`] chains.
///
/// Each vertex has a *slot* of `width` consecutive bits, of which the first `chains` are its spins. The unused lanes
/// hold arbitrary values, which no result depends on.
#[derive(Debug, PartialEq)]
pub struct Block {
    pub(crate) chains: usize,
    /// A power of two.
    pub(crate) width: usize,
    pub(crate) words: Vec<Word>,
}

impl Block {
    /// The number of chains.
    pub fn chain_count(&self) -> usize {
        self.chains
    }

    /// At most [`GROUPS`] non-empty runs of consecutive chains that cover the block; equal in size but for the last.
    pub fn groups(&self) -> Vec<Range<usize>> {
        let size = group_size(self.chains);
        (0..self.chains).step_by(size).map(|first| first..self.chains.min(first + size)).collect()
    }

    #[inline(always)]
    pub(super) fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }

    /// The lanes of `slot` from 64 × `part` on, unused ones included.
    #[inline(always)]
    pub(super) fn part(&self, slot: usize, part: usize) -> u64 {
        let bit = slot * self.width + part * 64;
        bytemuck::cast_slice::<_, u64>(&self.words)[bit / 64] >> (bit % 64) & low_bits(self.width)
    }

    pub(super) fn set_part(&mut self, slot: usize, part: usize, lanes: u64) {
        let bit = slot * self.width + part * 64;
        let bits = &mut bytemuck::cast_slice_mut::<_, u64>(&mut self.words)[bit / 64];
        *bits ^= (*bits ^ lanes << (bit % 64)) & low_bits(self.width) << (bit % 64);
    }

    /// A word that has `chosen` in each of its slots.
    pub(super) fn broadcast_to_slots(&self, chosen: Lanes) -> Word {
        let first_lanes = u64::MAX / low_bits(self.width);
        let parts = self.width.div_ceil(64);
        Word(std::array::from_fn(|part| (chosen[part % parts] & low_bits(self.width)) * first_lanes))
    }
}

impl Clone for Block {
    fn clone(&self) -> Self {
        let mut words = advise_huge_pages(Vec::with_capacity(self.words.len()));
        words.extend_from_slice(&self.words);
        Self { words, ..*self }
    }
}

/// A power of two, so that no group straddles two elements of a word.
pub(super) fn group_size(chains: usize) -> usize {
    chains.div_ceil(GROUPS).next_power_of_two()
}

/// A mask of the lowest `count` bits, or of all 64.
#[inline(always)]
pub(super) fn low_bits(count: usize) -> u64 {
    if count < 64 { (1 << count) - 1 } else { u64::MAX }
}
