//! The quantised logistic for a sweep of one chain. Each 16-bit element of a word is a vertex, and the tables are
//! transposed to match, so that only the neighbours' spins are gathered.
//!
//! It takes the same numbers as the [rows](crate::chains::serial::Rows), which update the same chain's bounds.

use std::ops::Range;

use fearless_simd::{prelude::*, u8x32, u16x32};
use heatbath_graph_io::memory::advise_huge_pages;

use super::flip::FlipRule;
use super::quantise::{BATCH, NEGATIVE, Quantised, Scale};
use super::rule::{Rule, Scales, Totals};
use crate::chains::block::{Word, low_bits, set_bits};
use crate::chains::chunks::{Chunks, Run};
use crate::chains::level::{Simd, step, vectorized};
use crate::chains::noise::{Noise, record_draws};
use crate::chains::pass::Pass;
use crate::chains::raw::load_scalar;
use crate::chains::serial::{HEAD_BITS, decide_exactly};
use crate::chains::tables::{Shape, Tables};

/// The maximum number of vertices in a tile: the elements of a word.
const TILE: usize = 32;
/// The spins that one iteration of the gathering loop copies.
const UNROLL: usize = 8;
/// The maximum distance between a number's leading 16 bits and the centre of those that share its [`HEAD_BITS`].
const HEAD_ERROR: u16 = 1 << (15 - HEAD_BITS);

/// The tables by tile. A tile's edge ends keep their range, within which they are ordered by term and then by vertex.
/// `weights` and `scales` end with padding for a whole word.
pub struct Columns {
    neighbours: Vec<u32>,
    /// As in [`Quantised`], with [`NEGATIVE`] inverted: the XOR with a spin's bit there clears it if the spin is up.
    weights: Vec<u16>,
    /// Each of [`Scale::fields`] by position.
    scales: [Vec<u16>; Scale::FIELDS],
}

/// The positions of each tile of a run.
#[inline(always)]
fn split_into_tiles(run: &Run) -> impl Iterator<Item = Range<usize>> {
    run.positions.clone().step_by(TILE).map(|first| first..run.positions.end.min(first + TILE))
}

impl Columns {
    /// It includes the tables from which these are built.
    pub fn estimate_bytes(shape: &Shape) -> usize {
        2 * Quantised::estimate_bytes(shape) + shape.end_count * size_of::<u32>()
    }

    pub fn count_tiles(run: &Run) -> usize {
        split_into_tiles(run).count()
    }

    pub fn new(tables: &Tables, chunks: &Chunks) -> Self {
        let (quantised, rows) = (Quantised::new(tables), tables.layout.neighbours());
        let mut neighbours = advise_huge_pages(vec![0; rows.len()]);
        let mut weights = advise_huge_pages(vec![0; rows.len() + TILE]);
        for run in chunks.all_runs() {
            for tile in split_into_tiles(run) {
                let first_end = tables.ends(tile.start).start;
                for (vertex, position) in tile.clone().enumerate() {
                    for (term, end) in tables.ends(position).enumerate() {
                        let index = first_end + term * tile.len() + vertex;
                        (neighbours[index], weights[index]) = (rows[end], quantised.weights[end] ^ NEGATIVE);
                    }
                }
            }
        }
        let list_field =
            |field: usize| quantised.scales.iter().map(|scale| scale.fields()[field]).chain([0; TILE]).collect();
        Self { neighbours, weights, scales: std::array::from_fn(list_field) }
    }
}

/// Updates consecutive `runs` of a block of one chain.
#[inline(never)]
pub fn update_columns<S: Simd>(simd: S, original: &Pass, columns: &Columns, runs: &[Run], noise: &mut Noise<S>) {
    vectorized!(simd, {
        let (pass, positions) =
            (original.specialise_for_one_chain(), runs[0].positions.start..runs[runs.len() - 1].positions.end);
        record_draws!(Serial, original, noise, positions.clone());
        let first_draw = noise.draw(positions.len());
        // The generator's last two words and padding. The last `unused_count` elements of the two are still to be used.
        let (mut window, mut unused_count) = ([[0; TILE]; 3], 0);
        let (mut totals, mut gathered) = (Totals::<1>::EMPTY, [0; (BATCH + 1) * TILE]);
        for run in runs {
            for tile in split_into_tiles(run) {
                if unused_count < tile.len() {
                    window[0] = window[1];
                    window[1] = noise.generators[0].bits().bitcast::<u16x32<S>>().to_array();
                    unused_count += TILE;
                }
                let heads = &window.as_flattened()[2 * TILE - unused_count..][..TILE];
                unused_count -= tile.len();

                let first_end = pass.ends(tile.start).start;
                totals.sum(
                    simd,
                    run.degree,
                    #[inline(always)]
                    |terms, [sums]| {
                        let ends = first_end + terms.start * tile.len()..first_end + terms.end * tile.len();
                        gather(&pass, &columns.neighbours[ends.clone()], &mut gathered);
                        *sums = sum_columns(simd, &gathered, &columns.weights[ends.start..], terms.len(), tile.len());
                    },
                );
                let (mut spins, undecided) = decide_tile(simd, &pass, columns, &totals, &tile, heads);
                for vertex in set_bits(undecided & low_bits(tile.len())) {
                    let (position, head) = (tile.start + vertex, heads[vertex] % (1 << HEAD_BITS));
                    let tail = noise.tails.bits(first_draw + (position - positions.start) as u64, 0);
                    spins[vertex] = decide_exactly(original, position, 0, head, tail).into();
                }
                if tile.len() == TILE {
                    pass.state.write(tile.start, &spins);
                } else {
                    pass.state.write(tile.start, &spins[..tile.len()]);
                }
            }
        }
    });
}

/// Copies the slots of `neighbours`. It must load no other slot, since another thread may be writing it.
#[inline(always)]
fn gather(pass: &Pass, neighbours: &[u32], slots: &mut [u16]) {
    let (groups, remainder) = neighbours.as_chunks::<UNROLL>();
    let (slot_groups, remaining_slots) = slots[..neighbours.len()].as_chunks_mut::<UNROLL>();
    for (slots, group) in slot_groups.iter_mut().zip(groups) {
        gather_group(pass, group, slots);
    }
    gather_group(pass, remainder, remaining_slots);
}

#[inline(always)]
fn gather_group(pass: &Pass, neighbours: &[u32], slots: &mut [u16]) {
    for (slot, neighbour) in slots.iter_mut().zip(neighbours) {
        *slot = pass.state.get::<u8>(load_scalar(neighbour) as usize).into();
    }
}

/// The sums of the weights of the neighbours that are up, over `terms` columns that begin `stride` elements apart.
#[inline(always)]
fn sum_columns<S: Simd>(simd: S, slots: &[u16], weights: &[u16], terms: usize, stride: usize) -> Word {
    let mut sums = u16x32::splat(simd, 0);
    for first in (0..terms).map(|term| term * stride) {
        let (slots, weights) =
            (u16x32::from_slice(simd, &slots[first..][..TILE]), u16x32::from_slice(simd, &weights[first..][..TILE]));
        step!(S, sums += (weights ^ (slots << 15)).cast_signed().max(0).cast_unsigned());
    }
    Word::from_vector::<S>(sums.bitcast())
}

/// The new slots of a tile, and a mask of those that are undecided.
#[inline(always)]
fn decide_tile<S: Simd>(
    simd: S,
    pass: &Pass,
    columns: &Columns,
    totals: &Totals<1>,
    tile: &Range<usize>,
    heads: &[u16],
) -> ([u8; TILE], u64) {
    let mut old_slots = [0; TILE];
    if pass.metropolis.is_some() && tile.len() == TILE {
        pass.state.read(tile.start, &mut old_slots);
    } else if pass.metropolis.is_some() {
        pass.state.read(tile.start, &mut old_slots[..tile.len()]);
    }
    let (low, high) = u8x32::load_array(simd, old_slots).widen();
    let old_slots = Word::from_vector::<S>(low.combine(high).bitcast());
    let (mut slots, mut undecided) = (Word::ZERO, 0);
    for part in 0..S::PARTS {
        let first = part * S::u16s::LEN;
        let scales = Scales::new(
            #[inline(always)]
            |field| S::u16s::from_slice(simd, &columns.scales[field][tile.start + first..][..S::u16s::LEN]),
        );
        let heads = S::u16s::from_slice(simd, &heads[first..][..S::u16s::LEN]);
        let uniform = ((heads << (16 - HEAD_BITS)) ^ (0x8000 | HEAD_ERROR)).cast_signed();
        let logit = totals.logit(simd, &scales, 0, part);
        let decision = match pass.metropolis {
            None => scales.decide::<true>(simd, 0, logit, uniform),
            Some(metropolis) => FlipRule::new(simd, metropolis, &scales, true, old_slots.load_part(simd, part))
                .decide::<true>(simd, 0, logit, uniform),
        };
        slots.store_part::<S, _>(part, decision.plus.cast_unsigned() >> 15);
        undecided |= decision.undecided.simd_lt(HEAD_ERROR as i16).to_bitmask() << first;
    }
    let (low, high) = slots.load(simd).bitcast::<u16x32<S>>().split();
    (low.narrow(high).to_array(), undecided)
}
