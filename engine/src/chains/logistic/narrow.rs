//! The quantised logistic for few chains. Each 16-bit element of a word is up to 16 chains of one vertex, and the
//! neighbours' spins, the weights and the scales are gathered into rows to match.

use std::ops::Range;

use bytemuck::Pod;
use fearless_simd::{prelude::*, u16x32};

use super::flip::FlipRule;
use super::quantise::{BATCH, NEGATIVE, Quantised, Scale};
use super::rule::{Rule, Scales, Totals, decode_head};
use crate::chains::block::{Word, low_bits, set_bits};
use crate::chains::level::{Simd, step, vectorized};
use crate::chains::noise::{Noise, record_draws};
use crate::chains::pass::Pass;

/// The maximum number of elements in a tile.
const ELEMENTS: usize = 128;

/// An element for each piece of each site. A slot is copied whole and the next overwrites the excess, so a row has
/// one slot of padding.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Row([u16; ELEMENTS + 32]);

impl Row {
    const ZERO: Self = Self([0; _]);

    #[inline(always)]
    fn put<const N: usize>(&mut self, element: usize, values: [u16; N]) {
        self.0[element % ELEMENTS..][..N].copy_from_slice(&values);
    }

    #[inline(always)]
    fn word<S: Simd>(&self, simd: S, word: usize) -> u16x32<S> {
        u16x32::from_slice(simd, &self.0[word * 32 % ELEMENTS..][..32])
    }

    #[inline(always)]
    fn part<S: Simd>(&self, simd: S, word: usize, part: usize) -> S::u16s {
        S::u16s::from_slice(simd, &self.0[Self::locate_part::<S>(word, part)])
    }

    /// The elements of one of a word's [`Simd::PARTS`].
    #[inline(always)]
    fn locate_part<S: Simd>(word: usize, part: usize) -> Range<usize> {
        let first = (word * 32 + part * S::u16s::LEN) % ELEMENTS;
        first..first + S::u16s::LEN
    }
}

pub struct Scratch {
    /// The neighbours' spins, with no sign applied.
    spins_of: [Row; BATCH],
    weights: [Row; BATCH],
    scales: [Row; Scale::FIELDS],
    /// The new spins. For the Metropolis rule they replace the current ones.
    spins: Row,
}

impl Scratch {
    pub const EMPTY: Self =
        Self { spins_of: [Row::ZERO; _], weights: [Row::ZERO; _], scales: [Row::ZERO; _], spins: Row::ZERO };
}

/// Sites that are updated together. If one has more than [`BATCH`] neighbours, they fill no more than one word.
struct Tile<'a> {
    pass: &'a Pass<'a>,
    quantised: &'a Quantised,
    sites: &'a [u32],
    /// The elements of each site.
    pieces: usize,
    max_degree: usize,
}

type Gather = fn(&Tile, Range<usize>, &mut Scratch) -> bool;

/// Updates `sites`, which must all differ, with no two of them neighbours.
pub fn update_narrow<S: Simd, const SIGNED: bool>(
    simd: S,
    pass: &Pass,
    quantised: &Quantised,
    mut sites: &[u32],
    noise: &mut Noise<S>,
    scratch: &mut Scratch,
) {
    let (gather, store) = if SIGNED && pass.is_bounding() {
        select_by_width::<true>(pass.bytes())
    } else {
        select_by_width::<false>(pass.bytes())
    };
    let pieces = pass.chains.div_ceil(16);
    let degree = |&site: &u32| pass.ends(site as usize).len();
    while !sites.is_empty() {
        let mut prefix = &sites[..sites.len().min(ELEMENTS / pieces)];
        // A colour class is sorted by degree.
        let largest = |prefix: &[u32]| {
            prefix[if pass.in_order { prefix.len() - 1 } else { 0 }..].iter().map(degree).fold(0, usize::max)
        };
        let mut max_degree = largest(prefix);
        if max_degree > BATCH {
            prefix = &prefix[..prefix.len().min(32 / pieces)];
            max_degree = largest(prefix);
        }
        let tile = Tile { pass, quantised, sites: prefix, pieces, max_degree };
        record_draws!(Narrow, pass, noise, prefix);
        update_tile::<S, SIGNED>(simd, &tile, gather, noise, scratch);
        store(&tile, &scratch.spins);
        sites = &sites[prefix.len()..];
    }
}

/// `CROSSED` says that the state to read depends on each edge's sign.
fn select_by_width<const CROSSED: bool>(bytes: usize) -> (Gather, fn(&Tile, &Row)) {
    match bytes {
        1 => (gather::<u8, 1, CROSSED>, store::<u8, 1>),
        2 => (gather::<u16, 1, CROSSED>, store::<u16, 1>),
        4 => (gather::<u16, 2, CROSSED>, store::<u16, 2>),
        8 => (gather::<u16, 4, CROSSED>, store::<u16, 4>),
        16 => (gather::<u16, 8, CROSSED>, store::<u16, 8>),
        32 => (gather::<u16, 16, CROSSED>, store::<u16, 16>),
        _ => (gather::<u16, 32, CROSSED>, store::<u16, 32>),
    }
}

/// Fills a row for each of `terms`, where a slot is `N` of `Piece`. A site that lacks a term gets no weight for it.
/// With the last terms come the scales and the sites' own spins. Returns whether any scale is coarse.
#[inline(never)]
fn gather<Piece: Pod + Into<u16>, const N: usize, const CROSSED: bool>(
    tile: &Tile,
    terms: Range<usize>,
    rows: &mut Scratch,
) -> bool
where
    [Piece; N]: Pod,
{
    let (pass, weights) = (tile.pass.with_bytes(size_of::<[Piece; N]>()), &tile.quantised.weights[..]);
    let pieces = if N <= 2 { N } else { tile.pieces };
    let widen = |slot: [Piece; N]| slot.map(Into::into);
    let first = pass.ends(tile.sites[0] as usize);
    if pass.in_order && first.len() == tile.max_degree {
        // The sites have one degree and their rows follow each other, which avoids all per-site work.
        let (degree, ends) = (tile.max_degree, tile.sites.len() * tile.max_degree);
        let (neighbours, weights) = (pass.neighbours::<CROSSED>(first.start, ends), &weights[first.start..][..ends]);
        for j in terms.clone() {
            let (spins_row, weights_row) = (&mut rows.spins_of[j % BATCH], &mut rows.weights[j % BATCH]);
            let (mut end, mut element) = (j, 0);
            while end < ends {
                spins_row.put(element, widen(neighbours.spins(end, 0)));
                weights_row.put(element, [weights[end]; N]);
                (end, element) = (end + degree, element + pieces);
            }
        }
    } else {
        rows.weights[..terms.len()].iter_mut().for_each(|row| row.0[..ELEMENTS].fill(0));
        for (index, &site) in tile.sites.iter().enumerate() {
            let ends = pass.ends(site as usize);
            let (first, len) = (ends.start + terms.start, ends.len().min(terms.end).saturating_sub(terms.start));
            if len > 0 {
                let (neighbours, weights) = (pass.neighbours::<CROSSED>(first, len), &weights[first..][..len]);
                for (j, &weight) in weights.iter().enumerate().take(BATCH) {
                    rows.spins_of[j].put(index * pieces, widen(neighbours.spins(j, 0)));
                    rows.weights[j].0[index * pieces % ELEMENTS..][..pieces].fill(weight);
                }
            }
        }
    }
    if terms.end < tile.max_degree {
        return false;
    }
    if pass.metropolis.is_some() {
        for (index, &site) in tile.sites.iter().enumerate() {
            rows.spins.put(index * pieces, widen(pass.state.get(site as usize)));
        }
    }
    let scales = || tile.sites.iter().map(|&site| &tile.quantised.scales[site as usize]).enumerate();
    let mut any_coarse = false;
    for (index, scale) in scales() {
        (0..Scale::PLAIN_FIELDS).for_each(|field| rows.scales[field].put(index * pieces, [scale.fields()[field]; N]));
        any_coarse |= scale.is_coarse;
    }
    if any_coarse || tile.max_degree > BATCH {
        for (index, scale) in scales() {
            (Scale::PLAIN_FIELDS..Scale::FIELDS)
                .for_each(|field| rows.scales[field].put(index * pieces, [scale.fields()[field]; N]));
        }
    }
    any_coarse
}

/// Leaves the new spins in `rows.spins`.
#[inline(never)]
fn update_tile<S: Simd, const SIGNED: bool>(
    simd: S,
    tile: &Tile,
    gather: Gather,
    noise: &mut Noise<S>,
    rows: &mut Scratch,
) {
    vectorized!(simd, {
        let (bits, elements) = (tile.pass.chains.min(16), tile.sites.len() * tile.pieces);
        let (first_draw, mut uniforms) = (noise.draw(tile.sites.len()), [Word::ZERO; 16]);
        let (mut totals, mut any_coarse) = (<Totals>::EMPTY, false);
        for word in 0..elements.div_ceil(32) {
            totals.sum(
                simd,
                tile.max_degree,
                #[inline(always)]
                |terms, sums| {
                    if word == 0 {
                        any_coarse = gather(tile, terms.clone(), rows);
                    }
                    for (first, sums) in (0..bits).step_by(4).zip(sums.as_chunks_mut::<4>().0) {
                        let mut four = [u16x32::splat(simd, 0); 4];
                        for (spins, weights) in rows.spins_of.iter().zip(&rows.weights).take(terms.len()) {
                            let weights = weights.word(simd, word);
                            let ups = step!(
                                S,
                                (spins.word(simd, word) ^ (weights.cast_signed() >> 15).cast_unsigned())
                                    >> first as u32
                            );
                            for (bit, sum) in four.iter_mut().enumerate() {
                                *sum =
                                    step!(S, (ups & (1 << bit)).simd_ne(0).select(*sum + (weights & !NEGATIVE), *sum));
                            }
                        }
                        for (sum, total) in sums.iter_mut().zip(&four) {
                            *sum = Word::from_vector::<S>(total.bitcast());
                        }
                    }
                },
            );
            let mut undecided = Word::ZERO;
            for part in 0..S::PARTS {
                let scales = Scales::new(
                    #[inline(always)]
                    |field| rows.scales[field].part(simd, word, part),
                );
                let old_spins = rows.spins.part(simd, word, part);
                #[allow(clippy::manual_map, reason = "a closure is compiled without the level's instructions")]
                let flip_rule = match tile.pass.metropolis {
                    Some(metropolis) => Some(FlipRule::new(simd, metropolis, &scales, any_coarse, old_spins)),
                    None => None,
                };
                let (mut spins, mut open) = (S::u16s::splat(simd, 0), S::u16s::splat(simd, 0));
                let mut generator = noise.generators[0].load_part(part);
                for (bit, stored) in uniforms.iter_mut().enumerate().take(bits) {
                    let (uniform, logit) = (generator.bits().bitcast(), totals.logit(simd, &scales, bit, part));
                    stored.store_part::<S, S::i16s>(part, uniform);
                    let decision = match (&flip_rule, any_coarse) {
                        (None, true) => scales.decide::<true>(simd, bit, logit, uniform),
                        (None, false) => scales.decide::<false>(simd, bit, logit, uniform),
                        (Some(rule), true) => rule.decide::<true>(simd, bit, logit, uniform),
                        (Some(rule), false) => rule.decide::<false>(simd, bit, logit, uniform),
                    };
                    decision.shift_into(&mut spins, &mut open);
                }
                noise.generators[0].store_part(part, generator);
                (spins >> (16 - bits as u32)).store_slice(&mut rows.spins.0[Row::locate_part::<S>(word, part)]);
                undecided.store_part::<S, _>(part, open >> (16 - bits as u32));
            }

            for part in set_bits(undecided.load(simd).simd_ne(0).to_bitmask()) {
                for lane in set_bits(undecided.0[part % 8]) {
                    let (element, bit) = (word * 32 + part * 4 + lane / 16, lane % 16);
                    let (index, chain) = (element / tile.pieces, element % tile.pieces * 16 + bit);
                    let Some(&site) = tile.sites.get(index) else { break };
                    let logit = tile.pass.logit::<SIGNED>(site as usize, chain);
                    let tail = noise.tails.bits(first_draw + index as u64, chain);
                    let head = decode_head(bytemuck::cast_slice(&uniforms[bit].0)[element % 32]);
                    let plus = tile.pass.decide_exactly((site as usize, chain), logit, head, 16, tail);
                    rows.spins.0[element] = rows.spins.0[element] & !(1 << bit) | u16::from(plus) << bit;
                }
            }
        }
    });
}

#[inline(never)]
fn store<Piece: Pod + Into<u16>, const N: usize>(tile: &Tile, spins: &Row)
where
    [Piece; N]: Pod,
{
    let (state, pieces) = (tile.pass.state, tile.pieces);
    let chains: [u16; N] = std::array::from_fn(|piece| low_bits(tile.pass.chains.saturating_sub(16 * piece)) as u16);
    let masks = tile.pass.mask.map(bytemuck::cast_slice::<_, [Piece; N]>);
    for (index, &site) in tile.sites.iter().enumerate() {
        let decided = &spins.0[index * pieces % ELEMENTS..][..N];
        let mut slot: [u16; N] = std::array::from_fn(|piece| decided[piece] & chains[piece]);
        if let Some(masks) = masks {
            let (active, old) = (masks[site as usize], state.get::<[Piece; N]>(site as usize));
            slot = std::array::from_fn(|piece| {
                slot[piece] & active[piece].into() | old[piece].into() & !active[piece].into()
            });
        }
        let bytes = &bytemuck::cast_slice(&slot)[..size_of::<[Piece; N]>()];
        state.set::<[Piece; N]>(site as usize, bytemuck::pod_read_unaligned(bytes));
    }
}
