//! One lane's bounding chains on the bonds.

use super::bond_group::{Candidate, DrawBuffer};
use super::cost::{Cancelled, CostMeter, STEP_COSTS, SWEEP_VERTEX_COST, UPDATE_COST};
use super::forests::{Forests, LOWER, UPPER};
use super::graph::RandomClusterGraph;
use crate::cftp::from_the_past::BoundingChains;
use crate::key::Key;

/// What is known about the upper bound.
#[derive(Clone, Copy, PartialEq)]
enum UpperBound {
    /// Every bond is open. The next sweep opens every candidate, which bounds its exact update from above, and saves
    /// inserting all bonds of a dense graph.
    AllOpen,
    /// Its forest is current.
    Distinct,
    /// It equals the lower bound, and its forest is not updated.
    Coalesced,
}

/// A sweep never reads a bond's previous state, so the chains store only their clusters.
pub struct BondBounds<'a> {
    graph: &'a RandomClusterGraph,
    forests: Forests,
    upper_bound: UpperBound,
    undecided_count: u64,
    buffer: DrawBuffer,
    pub meter: CostMeter<'a>,
}

impl<'a> BondBounds<'a> {
    /// The memory that does not depend on the graph.
    pub const BUFFER_BYTES: usize = DrawBuffer::BYTES;

    pub fn new(graph: &'a RandomClusterGraph, should_stop: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self {
            graph,
            forests: Forests::new(graph.vertex_count()),
            upper_bound: UpperBound::AllOpen,
            undecided_count: 0,
            buffer: DrawBuffer::new(),
            meter: CostMeter::new(should_stop),
        }
    }

    pub fn forests(&self) -> &Forests {
        &self.forests
    }

    /// The number of bonds that the last sweep left open in the upper bound alone.
    pub fn undecided_count(&self) -> u64 {
        self.undecided_count
    }
}

impl BoundingChains for BondBounds<'_> {
    type Interruption = Cancelled;

    fn reset_bounds(&mut self) -> Result<(), Cancelled> {
        self.forests.clear();
        self.upper_bound = UpperBound::AllOpen;
        self.meter.add_cost(SWEEP_VERTEX_COST * self.graph.vertex_count() as f64)
    }

    fn sweep(&mut self, _remaining_sweeps: u64, key: Key) -> Result<(), Cancelled> {
        let (bond_count, mut rng) = (self.graph.bond_count, key.rng());
        self.undecided_count = 0;
        for group in &self.graph.groups {
            self.meter.add_cost(group.estimate_draw_cost())?;
            let mut next_index = 0;
            while next_index < group.bond_count() {
                let candidates = group.draw_candidates(&mut next_index, &mut rng, &mut self.buffer);
                let (forests, meter) = (&mut self.forests, &mut self.meter);
                if self.upper_bound == UpperBound::Coalesced {
                    update_chains(forests, candidates, bond_count, [false], meter)?;
                } else {
                    let opens_all = [false, self.upper_bound == UpperBound::AllOpen];
                    let open_counts = update_chains(forests, candidates, bond_count, opens_all, meter)?;
                    self.undecided_count += open_counts[UPPER] - open_counts[LOWER];
                }
            }
        }
        self.forests.shift_time(bond_count);
        // The upper bound's bonds include the lower bound's, so equal counts mean equal states.
        self.upper_bound = if self.undecided_count == 0 { UpperBound::Coalesced } else { UpperBound::Distinct };
        self.meter.add_cost(SWEEP_VERTEX_COST * self.graph.vertex_count() as f64)
    }

    fn finish_attempt(&mut self, _horizon: u64) -> bool {
        self.upper_bound == UpperBound::Coalesced
    }
}

/// Applies the heat-bath update to `candidates` in each chain, or opens them all. Returns the number of conditional
/// candidates that open in each.
fn update_chains<const CHAINS: usize>(
    forests: &mut Forests,
    candidates: &[Candidate],
    bond_count: u32,
    opens_all: [bool; CHAINS],
    meter: &mut CostMeter,
) -> Result<[u64; CHAINS], Cancelled> {
    let (mut open_counts, mut step_count) = ([0; CHAINS], 0);
    for &Candidate { ends, time, is_unconditional } in candidates {
        let mut expiries = [time + bond_count; CHAINS];
        if !is_unconditional {
            // The bond's previous state expires at `time`, so the query sees only the other bonds.
            let are_connected = forests.are_connected::<CHAINS>(ends, time, &mut step_count);
            for chain in 0..CHAINS {
                let is_open = are_connected[chain] | opens_all[chain];
                expiries[chain] *= u32::from(is_open);
                open_counts[chain] += u64::from(is_open);
            }
            // The last chain is an upper bound on the others.
            if expiries[CHAINS - 1] == 0 {
                continue;
            }
        }
        forests.insert_bond(ends, time, expiries, &mut step_count);
    }
    meter.add_cost(UPDATE_COST * candidates.len() as f64 + STEP_COSTS[CHAINS - 1] * step_count as f64)?;
    Ok(open_counts)
}
