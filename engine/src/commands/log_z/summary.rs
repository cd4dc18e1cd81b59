//! What `log-z` reports. Serialised, it is the `--json` output.

use serde::Serialize;

use crate::commands::status::Status;
use crate::compute::SimdLevel;
use crate::elimination::EliminationSummary;
use crate::estimate::Estimate;
use crate::model::ModelSummary;
use crate::run::Ending;

/// The result of a run.
#[derive(Clone, Debug, Serialize)]
pub struct LogZSummary {
    /// The model.
    pub model: ModelSummary,
    /// The settings.
    pub run: LogZRun,
    /// How far the estimates can be trusted.
    pub convergence: LogZConvergence,
    /// The estimates. There are none if the weights degenerated, or the run was interrupted too early.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimates: Option<LogZEstimates>,
    /// Why the last checkpoint could not be written. The estimates are not affected.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub write_errors: Vec<String>,
}

/// The settings that a run used.
#[derive(Clone, Debug, Serialize)]
pub struct LogZRun {
    /// The seed, which repeats the run.
    pub seed: u64,
    /// The chains that were cooled.
    pub chains: usize,
    /// The temperatures that each passed through.
    pub temperatures: usize,
    /// The sweeps that each made.
    pub sweeps: u64,
    /// What variable elimination solved, if anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elimination: Option<EliminationSummary>,
    /// The worker threads of each process.
    pub threads: usize,
    /// The processes that shared the chains.
    pub ranks: usize,
    /// The instruction set that ran.
    pub simd: SimdLevel,
    /// The time taken, with set-up and pilots.
    pub seconds: f64,
    /// Why the run ended: [`Ending::Finished`] if it spent its budget.
    pub ended: Ending,
}

/// The convergence status of an estimate of ln Z, with its evidence.
#[derive(Clone, Debug, Serialize)]
pub struct LogZConvergence {
    /// [`Status::Exact`] where no chain was needed. It is never [`Status::Unchecked`].
    pub status: Status,
    /// Its explanation; after a failure, also what to try.
    pub message: String,
    /// Reasons to doubt the estimates.
    pub warnings: Vec<String>,
    /// The statistics behind the status, if any chain reached the end.
    pub diagnostics: Option<LogZDiagnostics>,
}

/// The quality of the importance weights.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct LogZDiagnostics {
    /// The relative ESS, or effective samples for each chain: 1 if all weights are equal.
    pub evenness: f64,
    /// The largest weight over the sum.
    pub largest_weight: f64,
    /// The logarithm of the largest weight of a group of heated chains over that of a cooled chain.
    pub heated_excess: f64,
}

/// Natural logarithms of the partition function. Their `ess` is the effective sample size of the weights.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct LogZEstimates {
    /// ln Σ_s exp[(Σ K w s_u s_v + Σ h_v s_v + offset) / T], over the states that keep the pins.
    pub log_z: Estimate,
    /// The paper's Z, in which an agreeing edge weighs β^w and a +1 spin λ_v.
    pub log_z_activity: Estimate,
}
