//! `log-z`: the partition function, by annealed importance sampling (Neal, Statistics and Computing 11, 2001).
//!
//! Chains are cooled from independent spins, and their mean weight is an unbiased estimate of Z under any schedule. Its
//! error bar holds only if no unsampled path weighs much more than the sampled ones. So pilots slow the schedule until
//! the weights have a high relative ESS, and until chains that are heated from dispersed states find no such path.

mod builder;
mod convergence;
mod job;
mod options;
mod planner;
mod summary;

pub use builder::{LogZEstimation, log_z};
pub use options::{LogZMethod, LogZOptions};
pub use summary::{LogZConvergence, LogZDiagnostics, LogZEstimates, LogZRun, LogZSummary};
