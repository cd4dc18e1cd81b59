//! A block of exact spin samples, from exact samples of the bonds.

use rayon::prelude::*;

use super::bounds::BondBounds;
use super::forests::Forests;
use super::graph::{GHOST, RandomClusterGraph};
use crate::cftp::from_the_past::couple_from_the_past;
use crate::chains::{Block, Lanes, Sweeper};
use crate::key::Key;

impl RandomClusterGraph {
    /// Replaces this graph's spins in `block` by independent exact samples. Returns the longest horizon that a lane
    /// needed, or `None` if `should_stop` returns true. The lanes run on the current rayon pool.
    ///
    /// A lane's sample depends only on `key` and its index. Nothing but `should_stop` bounds the time, since
    /// discarding slow lanes would bias the rest: call [`Self::run_pilot`] with another key first.
    pub fn sample_block(
        &self,
        sweeper: &Sweeper,
        block: &mut Block,
        first_horizon: u64,
        key: Key,
        should_stop: &(dyn Fn() -> bool + Sync),
    ) -> Option<u64> {
        let chain_count = block.chain_count();
        let (bond_key, spin_key, row_length) = (key.named("bonds"), key.named("spins"), self.get_row_length());
        let mut rows = vec![0; chain_count * row_length];
        let sample_lane = |bounds: &mut BondBounds, (lane, row): (usize, &mut [u64])| {
            let horizon = couple_from_the_past(bounds, first_horizon, bond_key.at(lane as u64)).ok()?;
            assign_spins(bounds.forests(), spin_key.at(lane as u64), row);
            Some(horizon)
        };
        let max_horizon = (rows.par_chunks_mut(row_length).enumerate())
            .map_init(|| BondBounds::new(self, should_stop), sample_lane)
            .try_reduce(|| 0, |a, b| Some(a.max(b)))?;

        let mut words = vec![0; chain_count];
        for word_index in 0..row_length {
            if word_index % POLL_INTERVAL_WORDS == POLL_INTERVAL_WORDS - 1 && should_stop() {
                return None;
            }
            words.iter_mut().zip(rows.chunks(row_length)).for_each(|(word, row)| *word = row[word_index]);
            for index in (64 * word_index).max(1)..self.vertex_count().min(64 * word_index + 64) {
                let free = self.free_vertices[index - 1];
                let lanes = extract_lanes(&words, index % 64).map(|lanes| if free.is_flipped { !lanes } else { lanes });
                sweeper.set_lanes(block, free.vertex, lanes);
            }
        }
        Some(max_horizon)
    }

    /// The memory that [`Self::sample_block`] takes on the current rayon pool.
    pub fn estimate_bytes(&self, chain_count: usize) -> usize {
        let thread_bytes = self.vertex_count() * Forests::VERTEX_BYTES + BondBounds::BUFFER_BYTES;
        chain_count * (self.get_row_length() + 1) * size_of::<u64>()
            + chain_count.min(rayon::current_num_threads()) * thread_bytes
    }

    /// The words in a row, which has one lane's spin at each vertex.
    fn get_row_length(&self) -> usize {
        self.vertex_count().div_ceil(64)
    }
}

/// The words of each row that are transposed between two calls of `should_stop`.
const POLL_INTERVAL_WORDS: usize = 32;

/// Sets the bits of `row` to +1 in the ghost's cluster, and to a fair spin for each other cluster.
fn assign_spins(clusters: &Forests, key: Key, row: &mut [u64]) {
    (0..).zip(&mut *row).for_each(|(index, word)| *word = key.bits(index));
    row[0] |= 1 << GHOST;
    for (vertex, parent) in clusters.iter_parents().enumerate() {
        let source = parent.map_or(vertex, |parent| parent as usize);
        let difference = (row[source / 64] >> (source % 64) ^ row[vertex / 64] >> (vertex % 64)) & 1;
        row[vertex / 64] ^= difference << (vertex % 64);
    }
}

/// Bit `bit` of each lane's word.
fn extract_lanes(words: &[u64], bit: usize) -> Lanes {
    let mut lanes = Lanes::default();
    for (part, words) in lanes.iter_mut().zip(words.chunks(64)) {
        *part = words.iter().rev().fold(0, |part, word| part << 1 | word >> bit & 1);
    }
    lanes
}
