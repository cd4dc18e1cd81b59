//! Observables of a block: sums over vertices and edges for each chain, and counts over chains for each vertex or edge.

mod conditional;
mod cost;
mod counter;
mod edge_list;
mod edges;
mod lookup;
mod readings;
mod rounding_error;
mod sums;
mod tally;
mod terms;
#[cfg(test)]
mod tests;

pub use conditional::{ConditionalTally, Reference};
pub(super) use edge_list::EdgeList;
pub use readings::{ChainSums, Readings};
pub use sums::EnergyPrecision;
pub use tally::Tally;
