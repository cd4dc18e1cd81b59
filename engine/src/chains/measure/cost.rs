//! The cost model of a measurement, in the cycles that [`Packing`](crate::chains::plan::Packing) counts.

use super::sums::{EnergyPrecision, Summation};
use crate::chains::block::{LANES, WORD_BYTES};
use crate::chains::sweeper::{Sweeper, UNIT_CYCLES};

/// The fixed cost of measuring and recording a block, and that for each of its chains.
const BLOCK_CYCLES: f64 = 1000.0;
const CHAIN_CYCLES: f64 = 10.0;
/// Counting the lanes of one word.
const COUNT_CYCLES: f64 = 2.0;
/// Reading the two ends of one edge in a narrow block.
const GATHER_CYCLES: f64 = 1.0;
/// Adding a weight by each [`Summation`]: the first two for a word of lanes.
const LOOKUP_CYCLES: f64 = 14.0;
const LANES_CYCLES: f64 = 80.0;
const ONE_CHAIN_CYCLES: f64 = 0.3;

impl Sweeper {
    /// The estimated cost of measuring a block of `chain_count` chains and recording the readings, in the units of
    /// [`Self::sweep_cost`]. It depends on the model alone.
    pub fn measure_cost(&self, chain_count: usize) -> f64 {
        if chain_count == 0 {
            return 0.0;
        }
        let shape = &self.selector.shape;
        let (positions, edges) = (shape.position_count as f64, shape.end_count as f64 / 2.0);
        let words = (self.packing.block_bytes(shape, chain_count) / WORD_BYTES) as f64 / positions;
        let gather_cycles = if words < 1.0 { GATHER_CYCLES } else { 0.0 };
        let term_bytes = if words < 1.0 { self.packing.width(chain_count) / 8 } else { WORD_BYTES };
        let weight_cycles = match self.choose_summation(term_bytes, chain_count, EnergyPrecision::Full) {
            Summation::Lookup(_) => LOOKUP_CYCLES,
            Summation::Lanes => LANES_CYCLES * words,
            Summation::OneChain => ONE_CHAIN_CYCLES,
        };
        let cycles = BLOCK_CYCLES
            + CHAIN_CYCLES * chain_count as f64
            + COUNT_CYCLES * words * (2.0 * positions + edges)
            + gather_cycles * edges
            + weight_cycles * self.count_weighted_terms() as f64;
        cycles / UNIT_CYCLES * LANES as f64
    }
}
