//! What `sample` reports. Serialised, it is the `--json` output.

use serde::Serialize;

use crate::cftp::CouplingPilot;
use crate::commands::status::Status;
use crate::compute::SimdLevel;
use crate::diagnostics::Diagnostics;
use crate::elimination::EliminationSummary;
use crate::estimate::Estimates;
use crate::model::ModelSummary;
use crate::options::Dynamics;
use crate::run::Ending;

/// The result of a run.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The model.
    pub model: ModelSummary,
    /// The settings and the speed.
    pub run: RunSummary,
    /// How far the estimates can be trusted.
    pub convergence: Convergence,
    /// The estimates. There are none if the run failed, or was interrupted before its first measurement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimates: Option<Estimates>,
    /// Output files that could not be written, each with the cause. The estimates are not affected.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub write_errors: Vec<String>,
}

/// The settings that a run used, and its speed.
#[derive(Clone, Debug, Serialize)]
pub struct RunSummary {
    /// The seed, which repeats the run.
    pub seed: u64,
    /// The number of chains.
    pub chains: usize,
    /// The sweeps that each chain made after its start.
    pub sweeps: u64,
    /// The unmeasured sweeps before those.
    pub burn_in: u64,
    /// The sweeps between measurements.
    pub measure_every: u64,
    /// The dynamics that ran.
    pub dynamics: Dynamics,
    /// Why it was chosen, if the options left it open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The temperatures of tempering, from the model's own upwards.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperatures: Option<Vec<f64>>,
    /// The θ of the field dynamics, if that ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub theta: Option<f64>,
    /// How often a sweep updates each spin of a chain, at all temperatures together; 0 under elimination.
    pub passes: u64,
    /// What variable elimination solved, if anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elimination: Option<EliminationSummary>,
    /// The worker threads of each process.
    pub threads: usize,
    /// The processes that shared the chains.
    pub ranks: usize,
    /// The instruction set that ran.
    pub simd: SimdLevel,
    /// The GPU that advanced the chains, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu: Option<String>,
    /// Single-site updates for each nanosecond of sampling, measuring included.
    pub updates_per_ns: f64,
    /// The time taken, with set-up and pilots.
    pub seconds: f64,
    /// Why the run ended.
    pub ended: Ending,
}

/// The convergence status of a run, with its evidence.
#[derive(Clone, Debug, Serialize)]
pub struct Convergence {
    /// The status.
    pub status: Status,
    /// Its explanation; after a failure, also what to try.
    pub message: String,
    /// Reasons to doubt the estimates.
    pub warnings: Vec<String>,
    /// The results of the bounding chains, if they were run.
    pub coupling: Option<CouplingSummary>,
    /// How well the chains agree with each other.
    pub diagnostics: Option<Diagnostics>,
}

/// The results of the bounding chains.
#[derive(Clone, Debug, Serialize)]
pub struct CouplingSummary {
    /// The longest horizon, in sweeps, that any chain's exact start needed.
    pub horizon: Option<u64>,
    /// The pilot's coupling times, and its undecided fraction over time.
    #[serde(flatten)]
    pub pilot: CouplingPilot,
}
