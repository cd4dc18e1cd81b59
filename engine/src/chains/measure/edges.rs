//! The sums over edges in a measurement.

use std::ops::{BitXor, Range};

use bytemuck::Pod;

use super::counter::{GROUP, LaneCounter};
use super::edge_list::{Piece, Stars};
use super::sums::{Summation, WeightedSums};
use super::terms::Terms;
use crate::chains::block::{Block, WORD_BYTES, Word};
use crate::chains::level::{Simd, inlined, vectorized};
use crate::chains::raw::{CACHE_BYTES, prefetch};

/// The words of lanes in a batch of edges.
const BATCH_WORDS: usize = 128;
/// How many groups of edges ahead the spins of a large block are prefetched.
const PREFETCH_GROUPS: usize = 2;

pub struct Scratch {
    /// For each edge of a batch, the lanes in which its spins differ.
    lanes: [Word; BATCH_WORDS],
    /// The counts of positive and of negative edges whose spins differ.
    pub disagreeing: [LaneCounter; 2],
}

impl Scratch {
    pub const EMPTY: Self = Self { lanes: [Word::ZERO; _], disagreeing: [LaneCounter::EMPTY; _] };
}

/// Counts the edges whose spins disagree and, where strengths vary, adds up those of the *unsatisfied* edges, where
/// K w s_u s_v < 0. An edge that is always satisfied adds no rounding error, however strong.
pub struct EdgeSums<'a, S> {
    pub simd: S,
    pub block: &'a Block,
    /// The bytes of state at each position.
    pub bytes: usize,
    pub scratch: &'a mut Scratch,
    pub summation: Summation,
    pub unsatisfied_strength: &'a mut WeightedSums,
}

impl<S: Simd> EdgeSums<'_, S> {
    pub fn add(&mut self, piece: &Piece) {
        for (sign, edges) in piece.edges.iter().enumerate() {
            self.add_stars(&edges.four_edge_stars, sign);
            self.add_stars(&edges.single_edges, sign);
        }
    }

    /// `sign` is 1 for negative edges, and otherwise 0.
    fn add_stars<const K: usize>(&mut self, stars: &Stars<K>, sign: usize) {
        let Self { simd, block, bytes, .. } = *self;
        let (counter, is_weighted) = (&mut self.scratch.disagreeing[sign], !stars.strengths.is_empty());
        let counted =
            if bytes == WORD_BYTES && !is_weighted { count_groups(simd, counter, &block.words, stars) } else { 0 };
        let batch_size = BATCH_WORDS * WORD_BYTES / bytes / K;
        for first in (counted..stars.count()).step_by(batch_size) {
            let batch = first..stars.count().min(first + batch_size);
            let lanes = &mut bytemuck::cast_slice_mut(&mut self.scratch.lanes)[..batch.len() * K * bytes];
            xor_ends(simd, block, bytes, stars, batch.clone(), lanes);
            counter.add_bytes(simd, lanes);
            if is_weighted {
                let weights = &stars.strengths[batch.start * K..batch.end * K];
                let terms = Terms { lanes, inversion: (sign as u64).wrapping_neg(), weights, factor: 1.0 };
                self.unsatisfied_strength.add(simd, self.summation, terms);
            }
        }
    }
}

/// Counts whole groups of edges as their words are read, and returns the number of their stars.
#[inline(never)]
fn count_groups<S: Simd, const K: usize>(
    simd: S,
    counter: &mut LaneCounter,
    words: &[Word],
    stars: &Stars<K>,
) -> usize {
    let (group_count, prefetches) = (stars.count() * K / GROUP, size_of_val(words) > CACHE_BYTES / 2);
    let get_group = inlined(
        #[inline(always)]
        move |group: usize| {
            let later = group + PREFETCH_GROUPS;
            if prefetches && later < group_count {
                prefetch_ends(words, stars, later * (GROUP / K)..(later + 1) * (GROUP / K));
            }
            let ends = stars.gather(group * (GROUP / K)..(group + 1) * (GROUP / K), words);
            let common_ends: [_; GROUP] =
                std::array::from_fn(
                    |star| if star < GROUP / K && K > 1 { ends.get(star * (K + 1)) } else { &Word::ZERO },
                );
            inlined(
                #[inline(always)]
                move |edge: usize| {
                    let common = if K > 1 { common_ends[edge / K] } else { ends.get(2 * edge) };
                    common.load(simd) ^ ends.get(edge + edge / K + 1).load(simd)
                },
            )
        },
    );
    vectorized!(simd, counter.add_groups(simd, group_count, get_group));
    group_count * (GROUP / K)
}

/// The common ends ascend, so the processor prefetches those.
#[inline(always)]
fn prefetch_ends<const K: usize>(words: &[Word], stars: &Stars<K>, batch: Range<usize>) {
    for ends in stars.gather(batch, words).split_exact(K + 1) {
        (1..K + 1).for_each(|end| prefetch(ends.get(end)));
    }
}

/// Writes, for each edge of a `batch` of stars, the `bytes` of lanes in which its two spins differ.
#[inline(never)]
fn xor_ends<S: Simd, const K: usize>(
    simd: S,
    block: &Block,
    bytes: usize,
    stars: &Stars<K>,
    batch: Range<usize>,
    out: &mut [u8],
) {
    if bytes == WORD_BYTES && block.bytes().len() > CACHE_BYTES {
        prefetch_ends(&block.words, stars, batch.clone());
    }
    vectorized!(simd, {
        match bytes {
            1 => xor_slots::<u8, 1, K>(block, stars, batch, out),
            2 => xor_slots::<u16, 1, K>(block, stars, batch, out),
            4 => xor_slots::<u32, 1, K>(block, stars, batch, out),
            8 => xor_slots::<u64, 1, K>(block, stars, batch, out),
            16 => xor_slots::<u64, 2, K>(block, stars, batch, out),
            32 => xor_slots::<u64, 4, K>(block, stars, batch, out),
            _ => xor_slots::<u64, 8, K>(block, stars, batch, out),
        }
    });
}

/// [`xor_ends`] for positions of `N` elements of type `T`.
#[inline(always)]
fn xor_slots<T: Pod + BitXor<Output = T>, const N: usize, const K: usize>(
    block: &Block,
    stars: &Stars<K>,
    batch: Range<usize>,
    out: &mut [u8],
) {
    let spins = bytemuck::cast_slice::<_, T>(&block.words).as_chunks::<N>().0;
    let out = bytemuck::cast_slice_mut::<_, T>(out).as_chunks_mut::<N>().0.as_chunks_mut::<K>().0;
    for (out, ends) in out.iter_mut().zip(stars.gather(batch, spins).split_exact(K + 1)) {
        let common = *ends.get(0);
        for (edge, out) in out.iter_mut().enumerate() {
            let other = *ends.get(edge + 1);
            *out = std::array::from_fn(|index| common[index] ^ other[index]);
        }
    }
}
