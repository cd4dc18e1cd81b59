//! A test for conserved quantities that cluster flips hide, such as the winding sector of a frustrated lattice.
//!
//! Such a quantity shifts the mean of s_u s_v on many edges by far less than its noise in one state. So each chain's
//! products are summed over a window of states, and the sums of two distant windows are tested for correlation.

use super::snapshot::ByteCounts;
use crate::chains::{Block, Sweeper};
use crate::error::Result;
use crate::key::Key;
use crate::model::Model;

/// The most states in a window. Their sums fit in a byte.
pub const EDGE_WINDOW_STATES: u64 = 64;
const MAX_EDGES: usize = 4096;
/// The squared product of two counts that are each a quarter of a window.
const MIN_VARIANCE: f64 = (EDGE_WINDOW_STATES / 4).pow(4) as f64;
/// The most vertices of a model that is tested. The edges of a larger torus are never stored.
const MAX_VERTICES: usize = 1 << 20;

/// All edges, or about [`MAX_EDGES`] random ones.
pub fn select_window_edges(model: &Model) -> Result<Vec<[u32; 2]>> {
    if model.vertex_count() > MAX_VERTICES {
        return Ok(Vec::new());
    }
    let (key, edge_count) = (Key::new(0).named("edges"), model.edge_count() as u64);
    let edges = (0..).zip(model.graph()?.edge_list());
    Ok(edges
        .filter(|&(index, _)| key.bits(index) % edge_count < MAX_EDGES as u64)
        .map(|(_, (u, v, _))| [u, v])
        .collect())
}

/// For each selected edge and each chain of a block, the number of states in which the edge's spins differ.
pub struct EdgeWindow {
    counts: Vec<ByteCounts>,
    chain_count: usize,
}

impl EdgeWindow {
    pub fn new(edge_count: usize) -> Self {
        Self { counts: vec![ByteCounts::default(); edge_count], chain_count: 0 }
    }

    pub fn add(&mut self, sweeper: &Sweeper, block: &Block, edges: &[[u32; 2]]) {
        self.chain_count = block.chain_count();
        for (counts, ends) in self.counts.iter_mut().zip(edges) {
            let [first, second] = ends.map(|end| sweeper.lanes(block, end));
            counts.add_differences(first, second);
        }
    }

    /// The normal score of the claim that a chain's counts are correlated with its own `earlier` ones.
    ///
    /// It takes the differences within disjoint pairs of chains, in which each edge's mean cancels. Their products with
    /// the next pair's give the variance, so that a few chains with a strong correlation are significant too.
    pub fn compute_memory_z(&self, earlier: &Self) -> Option<f64> {
        let pair_count = self.chain_count / 2;
        let subtract_pairs = |counts: &ByteCounts| {
            let subtract = |chain| i32::from(counts.get(chain)) - i32::from(counts.get(self.chain_count - 1 - chain));
            (0..pair_count).map(subtract).collect::<Vec<_>>()
        };
        let (mut own_sum, mut cross_products) = (0, vec![0; pair_count]);
        for (counts, earlier_counts) in self.counts.iter().zip(&earlier.counts) {
            let (differences, mut earlier_differences) = (subtract_pairs(counts), subtract_pairs(earlier_counts));
            own_sum += i64::from(differences.iter().zip(&earlier_differences).map(|(a, b)| a * b).sum::<i32>());
            earlier_differences.rotate_left(pair_count.min(1));
            for (product, (a, b)) in cross_products.iter_mut().zip(differences.iter().zip(&earlier_differences)) {
                *product += a * b;
            }
        }
        let variance: f64 = cross_products.into_iter().map(|product| f64::from(product).powi(2)).sum();
        // Where changes are so rare that the variance is unknown, one coincidence must not be significant.
        (pair_count > 1).then(|| (own_sum as f64 / (variance + MIN_VARIANCE).sqrt()).max(0.0))
    }
}
