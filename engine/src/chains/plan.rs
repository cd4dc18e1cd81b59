//! How chains are packed into blocks: the widths, and whether a torus is folded.
//!
//! Both follow from a cost model, in processor cycles per vertex and sweep, that depends on the model alone. They are
//! part of the checkpoint format, so the cost model cannot change without a migration.

use std::ops::Range;

use super::block::{LANES, WORD_BYTES};
use super::counted::MAX_DEGREE;
use super::fold::Tiling;
use super::tables::Shape;
use crate::model::Model;

/// The minimum slot width outside a fold: threads cannot write different bits of one byte.
const MIN_WIDTH: usize = 8;
/// The vertex count from which a torus is folded even at a somewhat higher cost, so that its edges are never stored.
const LARGE_TORUS: usize = 1 << 20;
/// The fixed cost of a sweep of one block.
const BLOCK_CYCLES: f64 = 300.0;

/// How a number of chains is divided into blocks. It takes constant memory.
#[derive(Clone, Debug)]
pub struct BlockPlan {
    chains: usize,
    size: usize,
}

impl BlockPlan {
    /// The number of blocks.
    pub fn block_count(&self) -> usize {
        self.chains.div_ceil(self.size)
    }

    /// The chains of one block. The first block is the largest.
    pub fn chains(&self, block: usize) -> Range<usize> {
        let start_of = |block: usize| {
            let start = self.chains.min(block * self.size);
            // The overlap needs a pair of chains, so a last block of one takes a chain from the previous block.
            start - usize::from(start + 1 == self.chains && start > 0 && self.size > 2)
        };
        start_of(block)..start_of(block + 1)
    }
}

/// The inputs of the cost model.
#[derive(Clone, Debug)]
pub struct Packing {
    vertices: f64,
    mean_degree: f64,
    /// Whether the couplings have one magnitude.
    is_counted: bool,
    /// Whether narrow blocks gather several vertices into a word.
    gathers: bool,
    tiling: Option<Tiling>,
}

impl Packing {
    pub fn new(model: &Model, shape: &Shape, only_sweeps: bool, tiling: Option<Tiling>) -> Self {
        let mut packing = Self { is_counted: shape.has_one_strength, tiling, ..Self::uniform(model) };
        packing.gathers &= only_sweeps && shape.shares_thresholds();
        packing
    }

    /// For sweeps of a model with one coupling and one field.
    fn uniform(model: &Model) -> Self {
        let vertices = model.vertex_count() as f64;
        let mean_degree = 2.0 * model.edge_count() as f64 / vertices;
        Self { vertices, mean_degree, is_counted: true, gathers: mean_degree <= MAX_DEGREE as f64, tiling: None }
    }

    /// The fold on which `chains` chains are swept fastest, if it costs less than the unfolded layout.
    pub fn choose_tiling(model: &Model, chains: usize) -> Option<Tiling> {
        let torus = model.torus_sides().filter(|_| model.is_uniform())?;
        let plain = Self::uniform(model);
        // The overlap needs 2 chains in a block, so an odd chain count needs room for 3.
        let min_width = if chains == 1 { 1 } else { 2 << (chains % 2) };
        let widths = (0..LANES.ilog2()).rev().map(|log| 1 << log).filter(|&width| width >= min_width);
        let folds = widths.filter_map(|width| Tiling::find_best(torus, width)).map(|tiling| {
            let blocks = chains.div_ceil(tiling.width) as f64;
            (blocks * Self { tiling: Some(tiling.clone()), ..plain.clone() }.cycles(tiling.width), tiling)
        });
        let (cycles, tiling) = folds.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let plain_cycles = (chains / LANES) as f64 * plain.cycles(LANES) + plain.cycles(chains % LANES);
        (cycles < plain_cycles * if model.vertex_count() >= LARGE_TORUS { 1.25 } else { 0.9 }).then_some(tiling)
    }

    pub fn max_chains(&self) -> usize {
        self.tiling.as_ref().map_or(LANES, |tiling| tiling.width)
    }

    /// The bits that a block of `chains` gives each vertex.
    pub fn width(&self, chains: usize) -> usize {
        assert!((1..=self.max_chains()).contains(&chains), "a block cannot hold {chains} chains");
        match &self.tiling {
            Some(tiling) => tiling.width,
            None if self.is_wide(chains) => LANES,
            None => chains.next_power_of_two().max(MIN_WIDTH),
        }
    }

    /// The size of a block of `chains`.
    pub fn block_bytes(&self, shape: &Shape, chains: usize) -> usize {
        let bits = if self.tiling.is_some() { LANES } else { self.width(chains) };
        (shape.position_count * bits).div_ceil(LANES) * WORD_BYTES
    }

    /// Whether a block of `chains` has a whole word for each position, all of whose lanes are updated.
    pub fn is_wide(&self, chains: usize) -> bool {
        self.tiling.is_some() || chains == LANES || self.wide_cycles() < self.narrow_cycles(chains)
    }

    /// The cost of a sweep of one block.
    pub fn cycles(&self, chains: usize) -> f64 {
        let positions = self.tiling.as_ref().map_or(self.vertices, |tiling| tiling.word_count() as f64);
        let per_position = if self.is_wide(chains) { self.wide_cycles() } else { self.narrow_cycles(chains) };
        if chains == 0 { 0.0 } else { BLOCK_CYCLES + positions * per_position }
    }

    fn counted_cycles(&self) -> f64 {
        (38.0 + 3.0 * self.mean_degree).min(230.0 + 2.0 * self.mean_degree)
    }

    pub fn wide_cycles(&self) -> f64 {
        if self.is_counted { self.counted_cycles() } else { 180.0 + 11.0 * self.mean_degree }
    }

    pub fn narrow_cycles(&self, chains: usize) -> f64 {
        let (degree, share) = (self.mean_degree, chains as f64 / LANES as f64);
        if self.gathers {
            1.0 + degree * (1.1 + 3.5 * share) + self.counted_cycles() * share
        } else {
            6.0 + degree * (1.5 + 16.0 * share) + 230.0 * share
        }
    }

    pub fn plan_blocks(&self, chains: usize) -> BlockPlan {
        BlockPlan { chains, size: self.max_chains() }
    }
}
