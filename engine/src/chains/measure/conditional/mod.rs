//! Sums of P(s_v = +1 | neighbours) over chains and measurements: the Rao–Blackwell estimator of the marginals.
//!
//! In equilibrium it has the mean of the spin's indicator, and at weak coupling about Σ (K w / T)² times its variance.

mod bytes;
mod deviation;
mod task;
mod words;

use rayon::prelude::*;

pub use self::deviation::Reference;
use self::task::{GroupSums, Task};
use crate::chains::block::{Block, LANES, group_size};
use crate::chains::level::with_simd;
use crate::chains::sweeper::{Sweeper, UNIT_CYCLES};

/// The positions that one task measures.
const TASK: usize = 1 << 10;
/// The interval between measurements, in sweeps, at which the two estimators' costs are compared.
const COMPARED_INTERVAL: f64 = 8.0;

/// Conditional probabilities for each vertex and group of a block, added up over measurements.
#[derive(Clone, Debug)]
pub struct ConditionalTally {
    pub(crate) groups: usize,
    /// By position. The first measurement sets them.
    pub(crate) references: Vec<Reference>,
    /// The sums of the deviations, by slot and group.
    pub(crate) sums: Vec<f64>,
    /// Σ c² / w for each slot, where c is the sum of the deviations in one measurement of a group of w chains.
    pub(crate) squares: Vec<f64>,
}

/// One vertex of a [`ConditionalTally`].
pub struct ConditionalCells<'a> {
    /// A deviation D stands for the probability `origin` + `scale` × D. The origin is 0 only if spins are counted.
    pub origin: f64,
    pub scale: f64,
    /// The sum of the deviations for each of [`Block::groups`].
    pub sums: &'a [f64],
    pub squares: f64,
}

impl ConditionalTally {
    /// The rounding error of the mean `probability` at a vertex whose Σ |2 K w / T| is `term_sum`. It allows several
    /// roundings of the largest sum, and not the worst case of every addition.
    pub fn bound_rounding_error(probability: f64, term_sum: f64) -> f64 {
        let logit_error = 3.0 * f64::from(f32::EPSILON) * (term_sum + f64::from(f32::EPSILON));
        probability * ((1.0 - probability) * logit_error + f64::EPSILON) + deviation::MIN_RESOLVED_PROBABILITY
    }

    /// Sets every sum to zero, and keeps the references.
    pub fn clear(&mut self) {
        self.sums.fill(0.0);
        self.squares.fill(0.0);
    }
}

impl Sweeper {
    /// An empty tally for blocks like `block`.
    pub(crate) fn create_conditional_tally(&self, block: &Block) -> ConditionalTally {
        let (groups, slot_count) =
            (block.groups().len(), self.tables.layout.position_count() * self.count_word_slots());
        let (sums, squares) = (vec![0.0; slot_count * groups], vec![0.0; slot_count]);
        ConditionalTally { groups, references: Vec::new(), sums, squares }
    }

    /// The memory of such a tally.
    pub(crate) fn estimate_conditional_bytes(&self, chains: usize) -> usize {
        let per_slot = (chains.div_ceil(group_size(chains)) + 1) * size_of::<f64>();
        self.tables.layout.position_count() * (size_of::<Reference>() + self.count_word_slots() * per_slot)
    }

    /// Adds the block's current state to a tally.
    pub(crate) fn add_conditionals(&self, block: &Block, tally: &mut ConditionalTally, parallel: bool) {
        let (position_bytes, slots) = (self.bytes_per_position(block), TASK * self.count_word_slots());
        if tally.references.is_empty() {
            let is_plus = |position: usize| block.bytes()[position * position_bytes] & 1 == 1;
            let create_reference = |position| Reference::new(&self.tables, position, is_plus);
            let positions = 0..self.tables.layout.position_count();
            tally.references = if parallel {
                positions.into_par_iter().with_min_len(TASK).map(create_reference).collect()
            } else {
                positions.map(create_reference).collect()
            };
        }
        let [word_cycles, byte_cycles] = self.estimate_kernel_cycles(block.chains);
        let measure = |(index, (sums, squares))| {
            let references = &tally.references[index * TASK..tally.references.len().min((index + 1) * TASK)];
            let task = Task { tables: &self.tables, block, position_bytes, first_position: index * TASK, references };
            let sums = GroupSums::new(block.chains, sums, squares);
            if word_cycles < byte_cycles {
                with_simd!(self.level, simd => words::add_deviations(simd, task, sums));
            } else {
                with_simd!(self.level, simd => bytes::add_deviations(simd, task, sums));
            }
        };
        let (sums, squares) = (&mut tally.sums, &mut tally.squares);
        if parallel {
            sums.par_chunks_mut(slots * tally.groups).zip(squares.par_chunks_mut(slots)).enumerate().for_each(measure);
        } else {
            sums.chunks_mut(slots * tally.groups).zip(squares.chunks_mut(slots)).enumerate().for_each(measure);
        }
    }

    /// The sums of one vertex, in a tally that has had a measurement.
    pub(crate) fn get_conditional_cells<'a>(&self, tally: &'a ConditionalTally, vertex: usize) -> ConditionalCells<'a> {
        let slot = self.slot(vertex);
        let [origin, scale] = tally.references[slot >> self.count_word_slots().ilog2()].get_origin_and_scale();
        ConditionalCells {
            origin,
            scale,
            sums: &tally.sums[slot * tally.groups..][..tally.groups],
            squares: tally.squares[slot],
        }
    }

    /// The estimated cost of [`Self::add_conditionals`], in the units of [`Self::sweep_cost`].
    pub(crate) fn estimate_conditional_cost(&self, chains: usize) -> f64 {
        let [word_cycles, byte_cycles] = self.estimate_kernel_cycles(chains);
        self.tables.layout.position_count() as f64 * word_cycles.min(byte_cycles) / UNIT_CYCLES * LANES as f64
    }

    /// Whether conditional probabilities are expected to reduce the variance of the marginals by a larger factor than
    /// they increase the cost of a block of `chains`.
    pub(crate) fn gains_from_conditionals(&self, chains: usize) -> bool {
        if self.model.pins().len() == self.model.vertex_count() {
            return false;
        }
        let (tables, position_count) = (&self.tables, self.tables.layout.position_count());
        // The variance of a conditional probability over that of the spin, for independent neighbours.
        let estimate_variance_ratio = |position| {
            let squares: f64 = tables.ends(position).map(|end| (tables.logit_term(end) / 2.0).powi(2)).sum();
            1.0 - 1.0 / (1.0 + squares)
        };
        let variance_factor = position_count as f64 / (0..position_count).map(estimate_variance_ratio).sum::<f64>();
        let sweep_cost = COMPARED_INTERVAL * self.sweep_cost(chains);
        let count_cost = self.estimate_tally_cost(chains, false);
        sweep_cost + self.estimate_conditional_cost(chains) < variance_factor * (sweep_cost + count_cost)
    }

    /// The slots of one position: more than one on a folded torus.
    fn count_word_slots(&self) -> usize {
        self.fold.as_ref().map_or(1, |fold| LANES / fold.tiling.width)
    }

    /// The cycles for each position, a word at a time and a byte at a time.
    fn estimate_kernel_cycles(&self, chains: usize) -> [f64; 2] {
        let layout = &self.tables.layout;
        let degree = layout.neighbours().len() as f64 / layout.position_count() as f64;
        let word_cycles = words::estimate_cycles(&self.tables, degree, chains, self.count_word_slots());
        [word_cycles, if self.fold.is_some() { f64::INFINITY } else { bytes::estimate_cycles(degree, chains) }]
    }
}
