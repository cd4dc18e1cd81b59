//! Exact samples of an unfrustrated model at any temperature, by coupling from the past on its random-cluster
//! representation (Fortuin and Kasteleyn, 1972; Propp and Wilson, 1996, section 4.2).
//!
//! In a gauge in which no coupling or field is negative, each edge is a *bond*, and each field is a bond to a *ghost*
//! vertex whose spin is +1. The heat-bath update of a bond with coupling K opens it with probability
//! p = 1 − exp(−2K) if other open bonds connect its ends, and otherwise with probability p / (2 − p) = tanh K. The
//! update is monotone, so the chains that start with all bonds open and all bonds closed enclose every other. A fair
//! spin for each cluster but the ghost's turns exact bonds into exact spins (Edwards and Sokal, 1988).
//!
//! Lanes have different clusters and horizons, so each runs alone on its own key.

mod bond_group;
mod bounds;
mod cost;
mod forests;
mod gauge;
mod graph;
mod pilot;
mod sampling;
#[cfg(test)]
mod tests;

pub use graph::RandomClusterGraph;
pub use pilot::BondPilot;
