//! Lanes whose uniform number matches the threshold in every plane, as one in 2^`PLANES` does.
//!
//! Every word's ties are recorded, and a batch is resolved together: a branch on each word would be mispredicted for
//! one in five, and only at the end of that word's long chain of dependent instructions.

use fearless_simd::{prelude::*, u8x64, u64x8};

use super::thresholds::{MAX_DEGREE, PLANES, TAIL_BITS, Thresholds};
use crate::chains::adder::count_in_lane;
use crate::chains::block::{WORD_BYTES, Word, set_bits};
use crate::chains::level::Simd;
use crate::chains::noise::Tails;
use crate::chains::pass::Pass;
use crate::chains::probability::{is_plus, threshold};
use crate::chains::raw::Spins;

/// The maximum number of words in a batch.
pub const BATCH: usize = 64;
const INDEX_BITS: usize = MAX_DEGREE.ilog2() as usize + 2;

/// For each word of a batch, the planes of its index and then its tied lanes.
pub struct Ties([Word; BATCH * (INDEX_BITS + 1)]);

/// Words of one degree that are resolved together.
pub struct Batch<'a, F> {
    pub words: usize,
    pub degree: usize,
    pub spins: Spins<'a>,
    /// The position of each word's vertex, and the word's index in `spins`.
    pub locate: F,
    /// The draw of the first word. The others follow.
    pub first_draw: u64,
    pub tails: Tails,
}

impl Ties {
    pub const EMPTY: Self = Self([Word::ZERO; _]);

    #[inline(always)]
    pub fn get_record<const BITS: usize>(&mut self, word: usize) -> &mut [Word] {
        &mut self.0[word % BATCH * (BITS + 1)..][..BITS + 1]
    }

    #[inline(always)]
    pub fn record<S: Simd, const BITS: usize>(&mut self, word: usize, lanes: u64x8<S>, index: [u64x8<S>; BITS]) {
        let record = self.get_record::<BITS>(word);
        for (stored, &plane) in record.iter_mut().zip(&index) {
            *stored = Word::from_vector(plane);
        }
        record[BITS] = Word::from_vector(lanes);
    }

    /// Inverts the tied lanes whose numbers are below the threshold in their further bits.
    #[inline(always)]
    pub fn resolve<S: Simd, const BITS: usize>(
        &self,
        simd: S,
        pass: &Pass,
        thresholds: &Thresholds,
        batch: Batch<impl Fn(usize) -> (usize, usize)>,
    ) {
        let record = |word: usize| self.0[word % BATCH * (BITS + 1)..][..BITS + 1].split_at(BITS);
        // Bit p of entry w says that part p of word w has a tie.
        let mut parts = [0u8; BATCH];
        for (word, parts) in parts.iter_mut().enumerate().take(batch.words) {
            *parts = record(word).1[0].load(simd).simd_ne(0).to_bitmask() as u8;
        }
        let quads = thresholds.quads_for_degree(batch.degree);
        for word in set_bits(u8x64::load_array(simd, parts).simd_ne(0).to_bitmask()) {
            let ((planes, tied), (position, spins_index)) = (record(word), (batch.locate)(word));
            let quads = quads(position, pass.ends(position).start);
            for part in set_bits(parts[word % BATCH].into()) {
                for bit in set_bits(tied[0].0[part % 8]) {
                    let lane = part * 64 + bit;
                    let (index, tail) =
                        (count_in_lane(planes, lane), batch.tails.bits(batch.first_draw + word as u64, lane));
                    let (leading, stored) = ((tail >> (64 - TAIL_BITS)) as u16, quads[index / 4].tails[index % 4]);
                    let is_below = if leading == stored {
                        resolve_second_tie(
                            thresholds.indexing.compute_logit(pass.tables, position, batch.degree, index),
                            tail,
                        )
                    } else {
                        leading < stored
                    };
                    let byte = spins_index * WORD_BYTES + lane / 8;
                    batch.spins.set(byte, batch.spins.get::<u8>(byte) ^ u8::from(is_below) << (lane % 8));
                }
            }
        }
    }
}

#[cold]
fn resolve_second_tie(logit: f64, tail: u64) -> bool {
    is_plus(logit, threshold(logit, PLANES as u32), PLANES as u32, tail)
}
