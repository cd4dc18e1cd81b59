//! `sample`: estimates of equilibrium observables with error bars, and samples.
//!
//! [`Sampling`] takes the request, `attempts` runs the plans that the pilots choose, `stop_rule` ends each, and
//! `convergence` and `validation` assess the result.

mod attempts;
mod builder;
mod convergence;
mod exact_values;
mod initial_states;
mod plan_description;
mod sample_size;
mod stop_rule;
mod summary;
mod validation;

pub use builder::{Sampled, Sampling, sample};
pub use summary::{Convergence, CouplingSummary, RunSummary, Summary};
