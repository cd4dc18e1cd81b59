//! Exact inference by variable elimination (Dechter, 1999).
//!
//! Summing over one spin leaves a *table* over its *scope*: the spins that it interacts with, directly or through
//! spins that were summed before. The largest scope is the *induced width* of the order, and time and memory are
//! exponential in it alone. Tables hold logarithms, so no coupling overflows them.
//!
//! `order` finds an order for each component, and `tree` lists each spin's scope. `partition` sums upwards for ln Z
//! and each spin's conditional distribution, from which `moments`, `marginals` and `sampling` work.

mod log_weight;
mod logistic;
mod marginals;
mod min_fill;
mod moments;
mod order;
mod partition;
mod reservation;
mod sampling;
mod selection;
mod subgraph;
mod tree;
mod upward;

pub use log_weight::{LogWeight, fill_subset_sums};
pub(crate) use marginals::Marginals;
pub(crate) use moments::SubtreeMoments;
pub use order::{EliminationWidth, measure_width};
pub(crate) use partition::{Conditionals, ExactLogZ, compute_log_z};
pub use selection::EliminationSummary;
pub(crate) use selection::{EliminationPlan, LARGE_ENTRIES, MODERATE_ENTRIES, get_cheap_entries};
pub(crate) use tree::{BucketTree, Purpose};
pub(crate) use upward::PassContext;
