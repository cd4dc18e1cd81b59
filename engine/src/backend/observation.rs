//! What the driver asks an executor to measure, and how the results come back.

use serde::{Deserialize, Serialize};

use crate::chains::{Block, EnergyPrecision, Readings, Sweeper, Tally};

/// What is counted over chains and measurements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Items {
    /// The +1 spins at each vertex.
    Vertices,
    /// The equal spins on each edge.
    Edges,
}

impl Items {
    /// The number of vertices or edges.
    pub fn count(self, sweeper: &Sweeper) -> usize {
        match self {
            Self::Vertices => sweeper.model().vertex_count(),
            Self::Edges => sweeper.model().edge_count(),
        }
    }

    /// Whether, in equilibrium, blocks of `chain_count` chains average conditional probabilities in place of counting.
    pub fn averages_conditionals(self, sweeper: &Sweeper, chain_count: usize) -> bool {
        self == Self::Vertices && sweeper.gains_from_conditionals(chain_count)
    }

    /// The estimated cost of one measurement of a block of `chain_count` chains on the processor, in the units of
    /// [`Sweeper::sweep_cost`]. `is_equilibrated` says that the run may average conditional probabilities.
    pub fn estimate_cost(self, sweeper: &Sweeper, chain_count: usize, is_equilibrated: bool) -> f64 {
        if is_equilibrated && self.averages_conditionals(sweeper, chain_count) {
            sweeper.estimate_conditional_cost(chain_count)
        } else {
            sweeper.estimate_tally_cost(chain_count, self == Self::Edges)
        }
    }
}

/// The vertices whose spins an observer reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SpinSelection<'a> {
    /// No vertex.
    #[default]
    None,
    /// These vertices, of which there is at least one.
    Vertices(&'a [u32]),
    /// Every vertex.
    All,
}

/// What to measure at one time step. The default is nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ObservationRequest<'a> {
    /// Whether to compute each chain's [`Readings`].
    pub readings: bool,
    /// The precision that their energies need.
    pub energy_precision: EnergyPrecision,
    /// What to count. Every request of a job that counts has the same list.
    pub counts: &'a [Items],
    /// The spins that must be current in the observation's block.
    pub spins: SpinSelection<'a>,
}

impl ObservationRequest<'_> {
    /// Whether [`Observer::record`] is called for it.
    pub fn is_recorded(&self) -> bool {
        self.readings || self.spins != SpinSelection::None
    }
}

/// The answer to a request, for one block.
#[derive(Clone, Copy)]
pub struct Observation<'a> {
    /// The time step of the request.
    pub time: u64,
    /// The readings, if they were requested.
    pub readings: Option<&'a Readings>,
    /// The block, in which only the requested spins are current.
    pub block: &'a Block,
}

/// Counts of one kind of [`Items`] in one block.
#[derive(Clone, Copy)]
pub enum Counts<'a> {
    /// One measurement, to be counted from the block's spins, which are current.
    FromSpins {
        /// As [`Batch::parallel`](super::Batch::parallel).
        parallel: bool,
    },
    /// Counts that a device has accumulated.
    Rows {
        /// A row for each position or edge, which begins with the counts of the block's groups.
        rows: &'a [u32],
        /// The length of a row.
        stride: usize,
        /// The number of measurements.
        measurement_count: u64,
    },
}

impl Counts<'_> {
    /// Adds these counts to `tally`, and returns their number of measurements.
    pub fn add_to(self, tally: &mut Tally, sweeper: &Sweeper, block: &Block) -> u64 {
        match self {
            Self::FromSpins { parallel } => {
                sweeper.add_to_tally(block, tally, parallel);
                1
            }
            Self::Rows { rows, stride, measurement_count } => {
                tally.add(rows, stride);
                measurement_count
            }
        }
    }
}

/// Receives the observations of one block, in order of time.
pub trait Observer: Send {
    /// Receives the readings or spins of one time step.
    fn record(&mut self, observation: Observation);

    /// Receives counts for entry `items_index` of [`ObservationRequest::counts`].
    fn add_counts(&mut self, _items_index: usize, _block: &Block, _counts: Counts) {}

    /// The most measurements that one call of [`Self::add_counts`] may cover.
    fn max_counted_measurements(&self) -> u64 {
        1
    }
}
