//! Exact samples by coupling from the past, with bounding chains (Huber, 1998).
//!
//! Bounding chains are an upper and a lower state that enclose every chain driven by the same random numbers. A spin
//! on which they differ is *undecided*, and a lane without such a spin has *coalesced*. `spin_bounds` bounds
//! the spins of any model, and `random_cluster` the bonds of an unfrustrated one.

mod coupling_times;
mod from_the_past;
mod horizon;
mod random_cluster;
mod spin_bounds;

pub use coupling_times::{CouplingPilot, CouplingTimes};
pub(crate) use horizon::{BOUNDING_COST, CouplingTail, get_next_check_time};
pub(crate) use random_cluster::{BondPilot, RandomClusterGraph};
pub use spin_bounds::sample_exactly;
