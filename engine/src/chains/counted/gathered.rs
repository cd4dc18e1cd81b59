//! The counting rule for few chains: a word holds several vertices of one class and one degree contiguously, and their
//! neighbours' spins are gathered into words to match.

use std::ops::Range;

use fearless_simd::{prelude::*, u8x64};

use super::rule::{ANY, Rule};
use super::scratch::{GATHERED_WORDS, Scratch};
use super::thresholds::Thresholds;
use super::ties::{BATCH, Batch};
use crate::chains::block::{WORD_BYTES, Word};
use crate::chains::level::{Simd, vectorized};
use crate::chains::noise::{Noise, record_draws};
use crate::chains::packed_spins::PackedSpins;
use crate::chains::pass::Pass;
use crate::chains::raw::{Spins, prefetch};

/// The distance, in edge ends, at which each pass over a tile prefetches the neighbour list.
const STREAM_PREFETCH_DISTANCE: usize = 1024;

/// Its 64 bytes from 64 − n on are a mask of the first n.
const FIRST_BYTES: [[u8; WORD_BYTES]; 2] = [[!0; WORD_BYTES], [0; WORD_BYTES]];

/// Consecutive positions whose neighbours are gathered together: neighbour j's from word `j * words` on. The
/// Metropolis rule has the positions' own spins after the last neighbour's.
struct Tile {
    positions: Range<usize>,
    degree: usize,
    words: usize,
    /// The bytes of a vertex that hold chains.
    stride: usize,
}

/// Updates `positions`, which share a colour class, a degree and their thresholds.
pub fn update_gathered<S: Simd>(
    simd: S,
    pass: &Pass,
    thresholds: &Thresholds,
    positions: Range<usize>,
    noise: &mut Noise<S>,
    scratch: &mut Scratch,
) {
    let update = match pass.bytes() {
        1 => update_slots::<S, 1>,
        2 => update_slots::<S, 2>,
        4 => update_slots::<S, 4>,
        8 => update_slots::<S, 8>,
        16 => update_slots::<S, 16>,
        32 => update_slots::<S, 32>,
        _ => update_slots::<S, 64>,
    };
    let (degree, stride) = (pass.ends(positions.start).len(), pass.chains.div_ceil(8));
    let words = ((GATHERED_WORDS - 1) / (degree + usize::from(pass.metropolis.is_some())).max(1)).min(BATCH);
    let size = words * WORD_BYTES / stride;
    for first in positions.clone().step_by(size) {
        let tile = Tile { positions: first..positions.end.min(first + size), degree, words, stride };
        update(simd, pass, thresholds, &tile, noise, scratch);
    }
}

/// Updates a tile of a block that has `BYTES` for each vertex.
#[inline(never)]
fn update_slots<S: Simd, const BYTES: usize>(
    simd: S,
    pass: &Pass,
    thresholds: &Thresholds,
    tile: &Tile,
    noise: &mut Noise<S>,
    scratch: &mut Scratch,
) where
    [u8; BYTES]: bytemuck::Pod,
{
    let update = match thresholds.indexing.count_quads(tile.degree) {
        1 => update_words::<S, 2, 1>,
        2 => update_words::<S, 3, 2>,
        ..=16 => update_words::<S, 6, ANY>,
        _ => update_words::<S, 7, ANY>,
    };
    vectorized!(simd, {
        let gathered = bytemuck::cast_slice_mut(&mut scratch.gathered);
        if pass.is_signed() {
            gather::<BYTES, true>(pass, tile, gathered)
        } else {
            gather::<BYTES, false>(pass, tile, gathered)
        }
        if pass.metropolis.is_some() {
            let old_spins = &mut gathered[tile.degree * tile.words * WORD_BYTES..];
            if tile.stride == BYTES {
                pass.state.read(tile.positions.start * BYTES, &mut old_spins[..tile.positions.len() * BYTES]);
            } else {
                for (vertex, position) in tile.positions.clone().enumerate() {
                    old_spins[vertex * tile.stride..][..BYTES]
                        .copy_from_slice(&pass.state.get::<[u8; BYTES]>(position));
                }
            }
        }
        update(simd, pass, thresholds, tile, noise, scratch);

        let spins: &[u8] = bytemuck::cast_slice(&scratch.gathered);
        if tile.stride == BYTES {
            return pass.state.write(tile.positions.start * BYTES, &spins[..tile.positions.len() * BYTES]);
        }
        let chains = &FIRST_BYTES.as_flattened()[WORD_BYTES - tile.stride..][..BYTES];
        for (vertex, position) in tile.positions.clone().enumerate() {
            let slot = &spins[vertex * tile.stride..][..BYTES];
            pass.state.set::<[u8; BYTES]>(position, std::array::from_fn(|byte| slot[byte] & chains[byte]));
        }
    });
}

/// Each slot is copied whole, and the next overwrites its unused bytes.
#[inline(always)]
fn gather<const BYTES: usize, const SIGNED: bool>(pass: &Pass, tile: &Tile, out: &mut [u8])
where
    [u8; BYTES]: bytemuck::Pod,
{
    let (pass, &Tile { ref positions, degree, words, stride }) = (pass.with_bytes(BYTES), tile);
    let stride = if BYTES <= 2 { BYTES } else { stride };
    let neighbours = pass.neighbours::<SIGNED>(pass.ends(positions.start).start, positions.len() * degree);
    let packed = pass.packed.filter(|_| BYTES == 1).map(PackedSpins::slots);
    if BYTES <= 2 && !SIGNED && packed.is_none() {
        // With slots that do not overlap, the inner loop needs no bounds check.
        for (j, out) in out.chunks_exact_mut(words * WORD_BYTES).enumerate().take(degree) {
            let rows = pass.list_rows::<false>(pass.ends(positions.start).start, degree, positions.len());
            out.as_chunks_mut::<BYTES>().0.iter_mut().zip(rows).for_each(|(slot, row)| *slot = row.spins(j, 0));
        }
        return;
    }
    for j in 0..degree {
        let (mut end, mut byte) = (j, j * words * WORD_BYTES);
        while end < neighbours.positions().len() {
            let mut slot = match packed {
                Some(packed) => {
                    // Only the first pass over a tile would otherwise keep the edge ends streaming in from memory.
                    prefetch(neighbours.positions().as_ptr().wrapping_add(end + (j + 1) * STREAM_PREFETCH_DISTANCE));
                    [packed(neighbours.positions()[end]); BYTES]
                }
                None => neighbours.spins::<[u8; BYTES]>(end, 0),
            };
            if SIGNED {
                slot.iter_mut().for_each(|lanes| *lanes ^= neighbours.sign(end) as u8);
            }
            // The remainder changes nothing, and eliminates a bounds check.
            out[byte % ((GATHERED_WORDS - 1) * WORD_BYTES)..][..BYTES].copy_from_slice(&slot);
            (end, byte) = (end + degree, byte + stride);
        }
    }
}

/// Replaces the first neighbours' words with the new spins.
#[inline(never)]
fn update_words<S: Simd, const BITS: usize, const QUADS: usize>(
    simd: S,
    pass: &Pass,
    thresholds: &Thresholds,
    tile @ &Tile { degree, .. }: &Tile,
    noise: &mut Noise<S>,
    scratch: &mut Scratch,
) {
    vectorized!(simd, {
        let (quads, bytes) = (thresholds.quads_for_degree(degree)(0, 0), tile.positions.len() * tile.stride);
        record_draws!(Gathered { planes: BITS }, pass, noise, tile.positions.clone());
        let mut rule = Rule {
            simd,
            indexing: thresholds.indexing,
            noise: *noise,
            functions: &mut scratch.functions,
            ties: &mut scratch.ties,
        };
        let words = bytes.div_ceil(WORD_BYTES);
        for word in 0..words {
            let len = WORD_BYTES.min(bytes - word * WORD_BYTES);
            let active = u8x64::from_slice(simd, &FIRST_BYTES.as_flattened()[WORD_BYTES - len..][..WORD_BYTES]);
            scratch.gathered[word] = Word::from_vector(rule.spins::<BITS, QUADS>(
                (word, degree),
                quads,
                active.bitcast(),
                #[inline(always)]
                || scratch.gathered[degree * tile.words + word].load(simd),
                #[inline(always)]
                |j| scratch.gathered[j * tile.words + word].load(simd),
            ));
        }
        *noise = rule.noise;
        // All positions share their thresholds, so the first represents them.
        let (spins, locate) = (Spins::new(&mut scratch.gathered), |word| (tile.positions.start, word));
        let batch = Batch { words, degree, spins, locate, first_draw: noise.draw(words), tails: noise.tails };
        scratch.ties.resolve::<S, BITS>(simd, pass, thresholds, batch);
    });
}
