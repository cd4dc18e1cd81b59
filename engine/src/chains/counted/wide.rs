//! The counting rule on a full-width block, where a word is one vertex in 512 chains.

use fearless_simd::{prelude::*, u64x8};

use super::rule::{ANY, Rule};
use super::scratch::Scratch;
use super::thresholds::{MAX_DEGREE, Thresholds};
use super::ties::{BATCH, Batch};
use crate::chains::adder::{count_in_lane, count_to_255};
use crate::chains::block::WORD_BYTES;
use crate::chains::level::{Simd, inlined, vectorized};
use crate::chains::logistic::{Buffers, sample_word};
use crate::chains::noise::{Noise, record_draws};
use crate::chains::pass::Pass;

/// Updates a non-empty prefix of the sites, and returns its length.
pub type WideUpdate<S> = fn(S, &Pass, &Thresholds, &[u32], &mut Noise<S>, &mut Scratch) -> usize;

/// Updates a batch of the sites that have the first one's degree, and returns their number.
#[inline(never)]
pub fn update_equal_degree<S: Simd, const SIGNED: bool, const BITS: usize, const QUADS: usize, const DEGREE: usize>(
    simd: S,
    pass: &Pass,
    thresholds: &Thresholds,
    sites: &[u32],
    noise: &mut Noise<S>,
    scratch: &mut Scratch,
) -> usize {
    vectorized!(simd, {
        let pass = pass.with_bytes(WORD_BYTES);
        let degree = if DEGREE == ANY { pass.ends(sites[0] as usize).len() } else { DEGREE };
        let quads = thresholds.quads_for_degree(degree);
        let mut rule = Rule {
            simd,
            indexing: thresholds.indexing,
            noise: *noise,
            functions: &mut scratch.functions,
            ties: &mut scratch.ties,
        };
        let (mut updated, mut independent) = (0, scratch.conflicts.begin_set());
        for &position in sites.iter().take(BATCH) {
            let (position, ends) = (position as usize, pass.ends(position as usize));
            if ends.end.wrapping_sub(ends.start) != degree {
                break;
            }
            let neighbours = pass.neighbours::<SIGNED>(ends.start, degree);
            if pass.in_order {
                pass.prefetch_ahead_of(position, ends.start, degree);
            } else if independent.try_insert(position, neighbours.positions()) {
                pass.prefetch_later_sites(&sites[updated..], degree);
            } else {
                // No site may read one whose ties are unresolved.
                break;
            }
            let spins = rule.spins::<BITS, QUADS>(
                (updated, degree),
                quads(position, ends.start),
                pass.active_lanes(simd, position),
                #[inline(always)]
                || pass.load(simd, position),
                #[inline(always)]
                |j| neighbours.counted(simd, j),
            );
            pass.store(simd, position, spins);
            updated += 1;
        }
        record_draws!(Counted { planes: BITS, degree: DEGREE }, &pass, noise, &sites[..updated]);
        *noise = rule.noise;
        let (spins, locate) = (pass.state, |word: usize| (sites[word] as usize, sites[word] as usize));
        let batch =
            Batch { words: updated, degree, spins, locate, first_draw: noise.draw(updated), tails: noise.tails };
        scratch.ties.resolve::<S, BITS>(simd, &pass, thresholds, batch);
        updated
    })
}

/// Updates sites for as long as they have a table of bytes, and returns their number.
#[inline(never)]
pub fn update_by_bytes<S: Simd, const SIGNED: bool>(
    simd: S,
    pass: &Pass,
    thresholds: &Thresholds,
    sites: &[u32],
    noise: &mut Noise<S>,
    _: &mut Scratch,
) -> usize {
    vectorized!(simd, {
        let pass = pass.with_bytes(WORD_BYTES);
        for (updated, &position) in sites.iter().enumerate() {
            let (position, ends) = (position as usize, pass.ends(position as usize));
            let degree = ends.len();
            if !thresholds.has_bytes(degree) {
                return updated;
            }
            pass.prefetch_ahead_of(position, ends.start, degree);
            let logit = |count| pass.tables.logit_of_count(position, degree, count);
            let table = thresholds.bytes(degree, logit, pass.metropolis);
            let planes = count_to_255(
                simd,
                degree,
                #[inline(always)]
                |first, len| {
                    let neighbours = pass.neighbours::<SIGNED>(ends.start + first, len);
                    inlined(
                        #[inline(always)]
                        move |j| neighbours.counted(simd, j),
                    )
                },
            );
            record_draws!(ByteTable, &pass, noise, position..position + 1);
            pass.store(simd, position, table.spins(simd, (&pass, position), (degree, &planes), noise));
        }
        sites.len()
    })
}

/// Updates sites for as long as they are hubs, and returns their number. A hub has too many counts for a table, so the
/// planes of its count are the terms of a quantised logit.
#[inline(never)]
pub fn update_hubs<S: Simd, const SIGNED: bool>(
    simd: S,
    pass: &Pass,
    thresholds: &Thresholds,
    sites: &[u32],
    noise: &mut Noise<S>,
    Scratch { hub: counter, .. }: &mut Scratch,
) -> usize {
    vectorized!(simd, {
        let (pass, mut buffers) = (pass.with_bytes(WORD_BYTES), Buffers::EMPTY);
        for (updated, &position) in sites.iter().enumerate() {
            let (position, ends) = (position as usize, pass.ends(position as usize));
            let degree = ends.len();
            if degree <= MAX_DEGREE || thresholds.has_bytes(degree) {
                return updated;
            }
            pass.prefetch_ahead_of(position, ends.start, degree);
            let (hub, neighbours) = (thresholds.hub(ends.start), pass.neighbours::<SIGNED>(ends.start, degree));
            counter.clear();
            counter.add(
                simd,
                degree,
                #[inline(always)]
                |j| neighbours.counted(simd, j),
            );
            let (planes, complement) =
                (counter.planes(), u64x8::splat(simd, u64::from(hub.is_decreasing).wrapping_neg()));
            record_draws!(Hub, &pass, noise, position..position + 1);
            let spins = sample_word(
                simd,
                (&pass, position),
                (&hub.scale, &hub.weights[..planes.len()]),
                noise,
                &mut buffers,
                #[inline(always)]
                |plane| planes[plane].load(simd) ^ complement,
                #[inline(always)]
                |lane| pass.tables.logit_of_count(position, degree, count_in_lane(planes, lane)),
            );
            pass.store(simd, position, spins);
        }
        sites.len()
    })
}
