//! Tests on the spins themselves, which detect the glassy modes that energy and magnetization miss.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::get_positive_mean_z;
use crate::chains::{Block, LANES, Lanes, Sweeper};
use crate::estimate::Moments;
use crate::key::Key;

/// The most vertices in a snapshot, so that it takes little memory beside a block.
const MAX_SNAPSHOT_VERTICES: usize = 2048;
/// With fewer chains in a block, no difference between its groups at one vertex could be significant.
pub const MIN_CHAINS_FOR_MARGINALS: usize = 128;

/// The vertices of a snapshot: all, or a random one from each of equal ranges, which no lattice period aliases.
pub fn select_snapshot_vertices(vertices: usize) -> Vec<u32> {
    let (count, key) = (vertices.min(MAX_SNAPSHOT_VERTICES) as u64, Key::new(0).named("watched"));
    let bound = |range: u64| range * vertices as u64 / count;
    (0..count).map(|range| (bound(range) + key.bits(range) % (bound(range + 1) - bound(range))) as u32).collect()
}

/// A count of at most 255 for each lane. Byte c / 8 of element c % 8 counts lane c.
#[derive(Clone, Default)]
pub(super) struct ByteCounts([[u64; 8]; 8]);

impl ByteCounts {
    /// Counts the lanes in which two vertices or states differ.
    pub fn add_differences(&mut self, first: Lanes, second: Lanes) {
        for (bit, counts) in self.0.iter_mut().enumerate() {
            for part in 0..8 {
                counts[part] += (first[part] ^ second[part]) >> bit & 0x0101_0101_0101_0101;
            }
        }
    }

    pub fn get(&self, lane: usize) -> u8 {
        bytemuck::cast_ref::<_, [u8; LANES]>(&self.0)[lane % 8 * 64 + lane / 8]
    }
}

/// A block's spins at the selected vertices.
pub struct Snapshot(pub(crate) Vec<Lanes>);

impl Snapshot {
    pub fn new(sweeper: &Sweeper, block: &Block, vertices: &[u32]) -> Self {
        Self(vertices.iter().map(|&vertex| sweeper.lanes(block, vertex)).collect())
    }

    /// For each lane, the overlap of this snapshot with `other` after `shuffle` has moved its lanes.
    fn compute_overlaps(&self, other: &Self, shuffle: impl Fn(Lanes) -> Lanes) -> [f64; LANES] {
        let mut differences = [0_u32; LANES];
        for (own, other) in self.0.chunks(255).zip(other.0.chunks(255)) {
            let mut counts = ByteCounts::default();
            own.iter().zip(other).for_each(|(own, &other)| counts.add_differences(*own, shuffle(other)));
            for (lane, count) in differences.iter_mut().enumerate() {
                *count += u32::from(counts.get(lane));
            }
        }
        differences.map(|count| 1.0 - 2.0 * f64::from(count) / self.0.len() as f64)
    }
}

/// How much more chains overlap with their own past than with another chain's. It vanishes once they have decorrelated.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct SelfOverlap {
    pub(crate) signed: Moments,
    /// The same for the squared overlap, which a global flip does not hide.
    pub(crate) squared: Moments,
}

impl SelfOverlap {
    /// Compares two snapshots of a block of `chains` chains, which cycle through `state_count` given initial states.
    pub fn new(past: &Snapshot, current: &Snapshot, chains: usize, state_count: usize) -> Self {
        if chains < 2 {
            return Self::default();
        }
        // Rotating by a word, or by half of the only one, pairs each chain with one from another group.
        let (words, half) = (chains / 64, chains / 2);
        let distance = if words > 1 { 64 } else { half.min(32) };
        // Two chains that are frozen in the same initial state would overlap as much as each does with itself.
        let offset = usize::from(state_count > 1 && distance.is_multiple_of(state_count));
        let rotate = |mut lanes: Lanes| {
            if words > 1 {
                lanes[..words].rotate_left(1);
                lanes = lanes.map(|word| word.rotate_left(offset as u32));
            } else {
                let mask = u64::MAX >> (64 - 2 * distance);
                lanes[0] = ((lanes[0] & mask) >> (distance + offset) | lanes[0] << (distance - offset)) & mask;
            }
            lanes
        };
        let paired = if words > 0 { 64 * words } else { 2 * half };
        let (own, other) = (current.compute_overlaps(past, |lanes| lanes), current.compute_overlaps(past, rotate));
        let pairs = own.iter().zip(&other).take(paired);
        Self {
            signed: Moments::from_values(pairs.clone().map(|(own, other)| own - other)),
            squared: Moments::from_values(pairs.map(|(own, other)| own * own - other * other)),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.signed.merge(&other.signed);
        self.squared.merge(&other.squared);
    }

    pub fn z(&self) -> Option<f64> {
        [&self.signed, &self.squared].into_iter().filter_map(get_positive_mean_z).max_by(f64::total_cmp)
    }
}

/// The vertex at which the groups of some block disagree most about the spin.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Outlier {
    pub vertex: u32,
    /// Minus the logarithm of a bound on the probability of that much disagreement at a given vertex.
    pub(crate) neg_log_p: f64,
    /// The number of vertices tested, counted again for each block.
    pub(crate) test_count: f64,
}

impl Outlier {
    /// Tests every vertex by the likelihood ratio, which unlike Pearson's χ² is not inflated where a spin is rare.
    ///
    /// A dynamics that `flips` whole clusters can make the spins of a frozen cluster look uniform, so each edge's
    /// product is tested too.
    pub fn new(sweeper: &Sweeper, block: &Block, flips: bool) -> Self {
        let (chains, groups) = (block.chain_count(), block.groups());
        if chains < MIN_CHAINS_FOR_MARGINALS {
            return Self::default();
        }
        let x_ln_x: Vec<f64> = (0..=chains).map(|x| x as f64 * libm::log(x.max(1) as f64)).collect();
        let likelihood = |plus: usize, all: usize| x_ln_x[plus] + x_ln_x[all - plus] - x_ln_x[all];
        let (mut max_statistic, mut vertex, mut test_count) = (0.0, 0, 0.0);
        let mut test = |candidate: u32, lanes: Lanes| {
            test_count += 1.0;
            let (plus, separate) = groups.iter().fold((0, 0.0), |(plus, separate), group| {
                let count = count_ones(&lanes, group);
                (plus + count, separate + likelihood(count, group.len()))
            });
            let statistic = 2.0 * (separate - likelihood(plus, chains));
            if statistic > max_statistic {
                (max_statistic, vertex) = (statistic, candidate);
            }
        };
        (0..sweeper.model().vertex_count() as u32).for_each(|v| test(v, sweeper.lanes(block, v)));
        if flips && let Ok(graph) = sweeper.model().graph() {
            graph.edge_list().for_each(|(u, v, _)| {
                let [a, b] = [u, v].map(|end| sweeper.lanes(block, end));
                test(u, std::array::from_fn(|part| a[part] ^ b[part]));
            });
        }
        // Laurent and Massart: χ² with k degrees of degrees_of_freedom exceeds k + 2√(kx) + 2x with a probability under exp(−x).
        let degrees_of_freedom = (groups.len() - 1) as f64;
        let root = ((2.0 * max_statistic - degrees_of_freedom).max(degrees_of_freedom).sqrt()
            - degrees_of_freedom.sqrt())
            / 2.0;
        Self { vertex, neg_log_p: root * root, test_count }
    }

    pub fn merge(&mut self, other: &Self) {
        let test_count = self.test_count + other.test_count;
        *self = Self { test_count, ..if other.neg_log_p > self.neg_log_p { *other } else { *self } };
    }

    pub fn z(&self) -> Option<f64> {
        (self.test_count > 0.0).then(|| (2.0 * (self.neg_log_p - libm::log(self.test_count)).max(0.0)).sqrt())
    }
}

/// The set bits of a group, which has at most 32 lanes and lies within one element.
fn count_ones(lanes: &Lanes, group: &Range<usize>) -> usize {
    (lanes[group.start / 64] >> (group.start % 64) & ((1 << group.len()) - 1)).count_ones() as usize
}
