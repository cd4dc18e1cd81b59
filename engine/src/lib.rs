//! A fast Ising-model sampler for any graph, with error bars that can be trusted.
//!
//! Build a [`Model`] and call [`sample`]. With default options the chains begin at exact samples where that can be
//! done, and a run that has not mixed gives no estimates:
//!
//! ```
//! use heatbath_engine::{Model, SampleOptions, Status, sample};
//!
//! // On a tree, neighbours have the correlation tanh K.
//! let model = Model::generated("tree:n=100,d=3", 0.3)?;
//! let mut options = SampleOptions { chains: Some(2048), ..SampleOptions::default() };
//! options.compute.seed = Some(1);
//!
//! let summary = sample(&model, &options)?;
//! assert_eq!(summary.convergence.status, Status::Exact);
//! let correlation = summary.estimates.unwrap().edge_correlation.unwrap();
//! assert!((correlation.mean - 0.3_f64.tanh()).abs() < 5.0 * correlation.stderr.unwrap());
//! # Ok::<(), heatbath_engine::Error>(())
//! ```
//!
//! [`Sampling`] makes the same run with your own observables, a [`Monitor`], or results kept in memory:
//!
//! ```
//! use heatbath_engine::{Graph, Model, SampleOptions, Sampling};
//!
//! // A path of three spins whose first is pinned to +1.
//! let path = Graph::from_edges(3, &[(0, 1), (1, 2)], None)?;
//! let model = Model::new(path, 0.5)?.with_pins(vec![(0, 1)])?;
//! let mut options = SampleOptions { chains: Some(10_000), sweeps: Some(0), ..SampleOptions::default() };
//! options.compute.seed = Some(1);
//!
//! let run = Sampling::new(&model, &options)
//!     .observe("ends", |spins| f64::from(spins[0] * spins[2]))
//!     .keep_marginals()
//!     .keep_samples(usize::MAX)
//!     .run()?;
//! let ends = run.summary.estimates.unwrap().get("ends").unwrap();
//! assert!((ends.mean - 0.5_f64.tanh().powi(2)).abs() < 5.0 * ends.stderr.unwrap());
//! assert_eq!(run.marginals.unwrap().mean[0], 1.0);
//! assert_eq!(run.samples.unwrap().shape, [10_000, 1, 3]);
//! # Ok::<(), heatbath_engine::Error>(())
//! ```
//!
//! [`mix()`] bounds the mixing time, and [`log_z()`] estimates the partition function.
//! Below these lie [`chains`], the kernels that advance a block of up to 512 chains, [`cftp`], which makes exact samples
//! of them, and [`backend`], the interface for other hardware.

// The modules in layers: each imports only those above it.
mod error;

mod compute;
mod key;
mod monitor;

pub mod layout;

mod model;
mod options;

#[doc(hidden)]
pub mod reference;

pub mod chains;

pub mod backend;

pub mod cftp;
mod elimination;

mod dynamics;
mod estimate;

mod diagnostics;
mod output;

mod run;

pub mod checkpoint;

pub mod work;

mod jobs;

mod tuning;

mod commands;

pub use commands::influence::{InfluenceOptions, InfluenceRow, InfluenceRun, influence};
pub use commands::log_z::{
    LogZConvergence, LogZDiagnostics, LogZEstimates, LogZEstimation, LogZMethod, LogZOptions, LogZRun, LogZSummary,
    log_z,
};
pub use commands::mix::{MixDynamics, MixOptions, MixRun, MixSummary, Mixing, mix};
pub use commands::persistent::{Measured, Persistent};
pub use commands::sample::{Convergence, CouplingSummary, RunSummary, Sampled, Sampling, Summary, sample};
pub use commands::status::Status;
pub use compute::ComputeOptions;
pub use diagnostics::{Diagnostics, TemperingDiagnostics};
pub use elimination::{EliminationSummary, EliminationWidth, measure_width};
#[doc(hidden)]
pub use elimination::{LogWeight, fill_subset_sums};
pub use error::{Error, ErrorKind, Result, spell_options};
pub use estimate::{Chains, Estimate, Estimates, ItemEstimates};
pub use heatbath_graph_io::Graph;
pub use key::Key;
pub use model::{Couplings, GivenValues, Model, ModelOptions, ModelSummary, RandomFields};
pub use monitor::{Monitor, Phase, Progress, RunningEstimate};
pub use options::{Device, Dynamics, SampleOptions, Seconds, StartFrom};
pub use output::{Samples, Trace, is_replaceable, require_distinct_paths};
pub use run::Ending;

/// Runs the examples of the manual as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/library.md")]
struct Manual;
