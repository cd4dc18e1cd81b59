//! Counts over chains and measurements, for each vertex or each edge.

use fearless_simd::{prelude::*, u32x16};
use rayon::prelude::*;

use crate::chains::block::{Block, GROUPS, LANES, group_size, low_bits};
use crate::chains::level::{Simd, vectorized, with_simd};
use crate::chains::sweeper::{Sweeper, UNIT_CYCLES};
use crate::error::Result;

/// The vertices or edges that one task counts.
const TASK: usize = 1 << 13;

/// Counts for each group of a block, added up over measurements: of +1 spins at each vertex, or of agreements on each
/// edge. A measurement adds at most 32 to a count.
#[derive(Clone, Debug)]
pub struct Tally {
    pub(crate) of_edges: bool,
    pub(crate) groups: usize,
    /// By edge, or by slot.
    pub(crate) counts: Vec<u32>,
}

impl Tally {
    /// Sets every count to zero.
    pub fn clear(&mut self) {
        self.counts.fill(0);
    }

    /// Adds counts that were made elsewhere. Each item has a row of `stride`, which begins with its groups'.
    pub fn add(&mut self, rows: &[u32], stride: usize) {
        for (counts, row) in self.counts.chunks_mut(self.groups).zip(rows.chunks(stride)) {
            counts.iter_mut().zip(row).for_each(|(count, added)| *count += added);
        }
    }
}

impl Sweeper {
    /// An empty tally for the vertices (or with `edges`, the edges) of blocks like `block`.
    pub fn create_tally(&self, block: &Block, edges: bool) -> Result<Tally> {
        if edges {
            self.edge_slots()?;
        }
        let counts = vec![0; self.tally_bytes(block.chains, edges) / size_of::<u32>()];
        Ok(Tally { of_edges: edges, groups: block.groups().len(), counts })
    }

    /// The memory of such a tally.
    pub fn tally_bytes(&self, chains: usize, edges: bool) -> usize {
        let items =
            if edges { self.model.edge_count() } else { self.block_bytes(chains) * 8 / self.packing.width(chains) };
        items * chains.div_ceil(group_size(chains)) * size_of::<u32>()
    }

    /// The estimated cost of [`Self::add_to_tally`], in the units of [`Self::sweep_cost`].
    pub(crate) fn estimate_tally_cost(&self, chains: usize, edges: bool) -> f64 {
        let item_count = if edges { self.model.edge_count() } else { self.model.vertex_count() };
        let cycles = if chains == LANES { 15.0 } else { 6.0 + 2.0 * chains.div_ceil(group_size(chains)) as f64 };
        item_count as f64 * cycles / UNIT_CYCLES * LANES as f64
    }

    /// Adds the block's current state to a tally.
    pub fn add_to_tally(&self, block: &Block, tally: &mut Tally, parallel: bool) {
        let groups = tally.groups;
        let edges = tally.of_edges.then(|| self.edge_slots().expect("`create_tally` built the edge slots"));
        let count = |(task, counts): (usize, &mut [u32])| {
            let edges = edges.map(|edges| &edges[task * TASK..]);
            with_simd!(self.level, simd => count_items(simd, block, task * TASK, edges, counts, groups));
        };
        if parallel {
            tally.counts.par_chunks_mut(TASK * groups).enumerate().for_each(count);
        } else {
            tally.counts.chunks_mut(TASK * groups).enumerate().for_each(count);
        }
    }

    /// The counts of one vertex, or of one edge by its index in `Graph::edge_list`: one for each of [`Block::groups`].
    pub fn counts<'a>(&self, tally: &'a Tally, item: usize) -> &'a [u32] {
        let index = if tally.of_edges { item } else { self.slot(item) };
        &tally.counts[index * tally.groups..][..tally.groups]
    }

    /// The slots at the ends of each edge, in the order of `Graph::edge_list`. Without a fold, a slot is a position.
    pub fn edge_slots(&self) -> Result<&[[usize; 2]]> {
        let graph = self.model.graph()?;
        let slots = || graph.edge_list().map(|(u, v, _)| [u, v].map(|end| self.slot(end as usize))).collect();
        Ok(self.edge_slots.get_or_init(slots))
    }
}

/// Counts for the slots from `first` on, or for `edges`.
#[inline(never)]
fn count_items<S: Simd>(
    simd: S,
    block: &Block,
    first: usize,
    edges: Option<&[[usize; 2]]>,
    counts: &mut [u32],
    groups: usize,
) {
    let size = group_size(block.chains);
    vectorized!(simd, {
        if block.chains == LANES {
            for (item, counts) in counts.as_chunks_mut::<GROUPS>().0.iter_mut().enumerate() {
                let lanes = match edges.map(|edges| edges[item]) {
                    Some([a, b]) => !(block.words[a].load(simd) ^ block.words[b].load(simd)),
                    None => block.words[first + item].load(simd),
                };
                *counts = (u32x16::load_array_ref(simd, counts) + lanes.bitcast::<u32x16<S>>().count_ones()).to_array();
            }
            return;
        }
        for (item, counts) in counts.chunks_exact_mut(groups).enumerate() {
            for (part, counts) in counts.chunks_mut(64 >> size.ilog2()).enumerate() {
                let lanes = match edges.map(|edges| edges[item]) {
                    Some([a, b]) => !(block.part(a, part) ^ block.part(b, part)),
                    None => block.part(first + item, part),
                } & low_bits(block.chains - part * 64);
                for (group, count) in counts.iter_mut().enumerate() {
                    *count += (lanes >> (group * size) & low_bits(size)).count_ones();
                }
            }
        }
    });
}
