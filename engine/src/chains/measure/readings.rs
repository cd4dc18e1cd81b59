//! One measurement of every chain in a block.

use std::cell::RefCell;
use std::ops::Range;

use rayon::prelude::*;

use super::counter::{ChainCounts, LaneCounter, Slots};
use super::edge_list::{EdgeList, Piece, split_positions};
use super::edges::{self, EdgeSums};
use super::sums::{EnergyPrecision, Summation, WeightedSums};
use super::terms::{LaneSums, Terms};
use crate::chains::block::{Block, LANES};
use crate::chains::level::{Simd, vectorized, with_simd};
use crate::chains::sweeper::Sweeper;
use crate::chains::tables::Values;

/// The bytes of spins that stay in the L1 cache from one sum over them to the next.
const BATCH_BYTES: usize = 1 << 14;
/// Up to this many spins, comparing each chain directly is faster than setting up the counters of all lanes.
const MAX_DIRECT_SPINS: usize = 1 << 13;

/// One measurement of a block: a value for each chain.
#[derive(Clone, Debug, Default)]
pub struct Readings {
    /// The mean spin.
    pub magnetization: Vec<f64>,
    /// −(Σ K w s_u s_v + Σ h_v s_v) / n: not divided by T, and without the offset.
    pub energy: Vec<f64>,
    /// The unweighted mean of s_u s_v; empty if there are no edges.
    pub edge_correlation: Vec<f64>,
    /// The signed staggered magnetization; empty unless the graph is bipartite.
    pub staggered: Vec<f64>,
    /// Entry i is the mean of s_v s'_v between chains 2i and 2i + 1, so there are `chains / 2`.
    pub overlap: Vec<f64>,
}

/// The sums behind the readings, in order: of +1 spins on the first side of a bipartite graph, of other +1 spins, of
/// spins that differ from the next lane's, of edges whose spins disagree, and the *energy sum*: the strengths of unsatisfied
/// edges less the fields at +1 spins, where those vary.
pub type ChainSums = [LaneSums; 5];

struct Scratch {
    /// For the first three of [`ChainSums`].
    counters: [LaneCounter; 3],
    counts: [ChainCounts; 2],
    edges: edges::Scratch,
    energy_sum: WeightedSums,
}

thread_local! {
    static SCRATCH: RefCell<Box<Scratch>> = RefCell::new(Box::new(Scratch {
        counters: [LaneCounter::EMPTY; _],
        counts: [[0; _]; _],
        edges: edges::Scratch::EMPTY,
        energy_sum: WeightedSums::EMPTY,
    }));
}

impl Sweeper {
    /// Measures every chain.
    pub fn measure(&self, block: &Block, readings: &mut Readings, parallel: bool) {
        self.measure_with_precision(block, readings, EnergyPrecision::Full, parallel);
    }

    /// Measures every chain, and its energy with at least `precision`.
    pub fn measure_with_precision(
        &self,
        block: &Block,
        readings: &mut Readings,
        precision: EnergyPrecision,
        parallel: bool,
    ) {
        let summation = self.choose_summation(self.bytes_per_position(block), block.chains, precision);
        let mut sums = [[0.0; LANES]; _];
        let EdgeList(pieces) = self.edge_list.get_or_init(|| EdgeList::new(&self.tables, &self.chunks));
        sum_over_pieces(pieces, parallel, &mut sums, |piece, scratch, sums| {
            with_simd!(self.level, simd => self.measure_piece(simd, block, piece, summation, scratch, sums));
        });
        self.read_sums(&sums, block.chains, readings);
    }

    /// Runs `work`, and all that is inlined into it, with the instructions of the sweeper's SIMD level.
    #[inline(always)]
    pub(crate) fn vectorize(&self, work: impl FnOnce()) {
        with_simd!(self.level, simd => vectorized!(simd, work()));
    }

    /// The readings that follow from the sums of `chains` chains.
    pub fn read_sums(&self, sums: &ChainSums, chains: usize, readings: &mut Readings) {
        with_simd!(self.level, simd => vectorized!(simd, self.read(sums, chains, readings)));
    }

    /// For each chain, the number of vertices at which two blocks of one size differ.
    pub fn count_differences(&self, a: &Block, b: &Block, parallel: bool) -> Vec<u64> {
        assert_eq!(a.width, b.width);
        let positions = 0..self.tables.layout.position_count();
        if self.bytes_per_position(a) == 1 && positions.len() * a.chains <= MAX_DIRECT_SPINS {
            let pairs = self.spins_at(a, &positions).iter().zip(self.spins_at(b, &positions));
            let count =
                |chain| pairs.clone().fold(0_u16, |sum, (a, b)| sum.wrapping_add(u16::from((a ^ b) >> chain & 1)));
            return (0..a.chains).map(|chain| count(chain).into()).collect();
        }
        let mut sums = [[0.0; LANES]];
        let pieces: Vec<_> = split_positions(&self.chunks).collect();
        sum_over_pieces(&pieces, parallel, &mut sums, |piece, scratch, [sums]| {
            let Scratch { counters: [counter, ..], counts: [counts, _], .. } = scratch;
            with_simd!(self.level, simd => {
                for (_, positions) in piece {
                    let spins = [a, b].map(|block| self.spins_at(block, positions));
                    counter.add_combined(simd, spins, #[inline(always)] |a, b| a ^ b);
                }
                add_counts(simd, counter.take_counts(simd, self.get_slots(a), counts), sums);
            });
        });
        sums[0][..a.chains].iter().map(|&sum| sum as u64).collect()
    }

    fn get_slots(&self, block: &Block) -> Slots {
        let count = if self.fold.is_some() { self.tile_count() } else { LANES / block.width };
        Slots { width: block.width, count, chain_count: block.chains }
    }

    /// The number of strengths and fields that vary.
    pub(super) fn count_weighted_terms(&self) -> usize {
        let shape = &self.selector.shape;
        usize::from(!shape.has_one_strength) * shape.end_count / 2
            + usize::from(self.tables.fields.same().is_none()) * shape.position_count
    }

    pub(super) fn choose_summation(
        &self,
        term_bytes: usize,
        chain_count: usize,
        precision: EnergyPrecision,
    ) -> Summation {
        Summation::choose(&self.tables, self.count_weighted_terms(), term_bytes, chain_count, precision)
    }

    fn spins_at<'a>(&self, block: &'a Block, positions: &Range<usize>) -> &'a [u8] {
        let bytes = self.bytes_per_position(block);
        &block.bytes()[positions.start * bytes..positions.end * bytes]
    }

    fn measure_piece<S: Simd>(
        &self,
        simd: S,
        block: &Block,
        piece: &Piece,
        summation: Summation,
        scratch: &mut Scratch,
        sums: &mut ChainSums,
    ) {
        let (tables, bytes, slots) = (&self.tables, self.bytes_per_position(block), self.get_slots(block));
        let Scratch { counters, counts, edges, energy_sum } = scratch;
        let [first_side, other_plus, differing_from_next] = counters;
        for (class, positions) in &piece.classes {
            let plus = if *class == 0 && tables.layout.is_bipartite() { &mut *first_side } else { &mut *other_plus };
            for first in positions.clone().step_by(BATCH_BYTES / bytes) {
                let positions = first..positions.end.min(first + BATCH_BYTES / bytes);
                let spins = self.spins_at(block, &positions);
                plus.add_bytes(simd, spins);
                if block.chains > 1 {
                    differing_from_next.add_combined(
                        simd,
                        [spins; 2],
                        #[inline(always)]
                        |a, _| a ^ (a >> 1),
                    );
                }
                if let Values::Each(fields) = &tables.fields {
                    let weights = &fields[positions];
                    energy_sum.add(simd, summation, Terms { lanes: spins, inversion: 0, weights, factor: -1.0 });
                }
            }
        }
        for (counter, sums) in counters.iter_mut().zip(&mut *sums) {
            add_counts(simd, counter.take_counts(simd, slots, &mut counts[0]), sums);
        }

        EdgeSums { simd, block, bytes, scratch: edges, summation, unsatisfied_strength: energy_sum }.add(piece);
        let [.., disagreeing, total_energy_sum] = sums;
        let ([positive, negative], [positive_counts, negative_counts]) = (&mut edges.disagreeing, counts);
        let positive = positive.take_counts(simd, slots, positive_counts);
        add_counts(simd, positive, disagreeing);
        if tables.coupling().is_none() {
            let negative = negative.take_counts(simd, slots, negative_counts);
            add_counts(simd, negative, disagreeing);
            if let Some(strength) = tables.strengths.same() {
                let negative_edge_count = piece.count_negative_edges() as f64;
                for ((energy_sum, &positive), &negative) in
                    energy_sum.get_lanes().iter_mut().zip(positive).zip(negative)
                {
                    *energy_sum += strength * (f64::from(positive) + negative_edge_count - f64::from(negative));
                }
            }
        }
        if tables.coupling().is_none() || tables.fields.same().is_none() {
            energy_sum.move_to(simd, summation, block.width, &mut total_energy_sum[..block.chains]);
        }
    }

    #[inline(always)]
    fn read(
        &self,
        [first_side, other_plus, differing_from_next, disagreeing, energy_sum]: &ChainSums,
        chains: usize,
        readings: &mut Readings,
    ) {
        #[inline(always)]
        fn fill(values: &mut Vec<f64>, len: usize, value: impl Fn(usize) -> f64) {
            values.resize(len, 0.0);
            for (chain, entry) in values[..len.min(LANES)].iter_mut().enumerate() {
                *entry = value(chain);
            }
        }

        let tables = &self.tables;
        let (vertices, edges) = (self.model.vertex_count() as f64, self.model.edge_count() as f64);
        let spins = |chain: usize| 2.0 * (first_side[chain] + other_plus[chain]) - vertices;
        let products = |chain: usize| edges - 2.0 * disagreeing[chain];
        fill(&mut readings.magnetization, chains, |chain| spins(chain) / vertices);
        fill(&mut readings.edge_correlation, if edges > 0.0 { chains } else { 0 }, |chain| products(chain) / edges);
        fill(&mut readings.overlap, chains / 2, |pair| {
            (vertices - 2.0 * differing_from_next[2 * pair % LANES]) / vertices
        });
        let imbalance = vertices - 2.0 * (tables.layout.classes()[0].len() * self.tile_count()) as f64;
        fill(&mut readings.staggered, if tables.layout.is_bipartite() { chains } else { 0 }, |chain| {
            (2.0 * (first_side[chain] - other_plus[chain]) + imbalance) / vertices
        });

        // A uniform coupling or field is not in the energy sum; its energy follows from the counts.
        let (coupling, field) = (tables.coupling().unwrap_or(0.0), tables.fields.same().unwrap_or(0.0));
        let energy_offset =
            tables.total_vertex_field - if tables.coupling().is_some() { 0.0 } else { tables.total_strength };
        fill(&mut readings.energy, chains, |chain| {
            (energy_offset + 2.0 * energy_sum[chain] - coupling * products(chain) - field * spins(chain)) / vertices
        });
    }
}

/// Sums the results of `add` over `pieces`, in their order. `add` may add only once to an entry that is not an integer,
/// so that threads change no bit.
fn sum_over_pieces<P: Sync, const N: usize>(
    pieces: &[P],
    parallel: bool,
    sums: &mut [LaneSums; N],
    add: impl Fn(&P, &mut Scratch, &mut [LaneSums; N]) + Sync,
) {
    if !parallel || pieces.len() < 2 {
        return SCRATCH.with_borrow_mut(|scratch| pieces.iter().for_each(|piece| add(piece, scratch, sums)));
    }
    let sum_piece = |piece| {
        let mut sums = Box::new([[0.0; LANES]; N]);
        SCRATCH.with_borrow_mut(|scratch| add(piece, scratch, &mut sums));
        sums
    };
    for piece in pieces.par_iter().with_max_len(1).map(sum_piece).collect::<Vec<_>>() {
        sums.as_flattened_mut().iter_mut().zip(piece.as_flattened()).for_each(|(total, sum)| *total += sum);
    }
}

fn add_counts<S: Simd>(simd: S, counts: &[u32], sums: &mut LaneSums) {
    vectorized!(simd, sums.iter_mut().zip(counts).for_each(|(sum, &count)| *sum += f64::from(count)));
}
