//! Progress reports and cancellation.

mod stages;

use std::fmt;

pub(crate) use self::stages::{CumulativeProgress, MappedMonitor, Stage};

/// The phase of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Colouring and ordering the graph, and building tables.
    Preparing,
    /// Summing spins out by variable elimination.
    Eliminating,
    /// Running bounding chains, to measure whether and when they coalesce.
    Coupling,
    /// Choosing the temperatures of tempering or annealing.
    Ladder,
    /// Running chains from dispersed starts, to find a burn-in.
    Tuning,
    /// Starting, advancing and measuring the chains that give the result.
    Sampling,
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Preparing => "preparing",
            Self::Eliminating => "eliminating",
            Self::Coupling => "coupling",
            Self::Ladder => "choosing temperatures",
            Self::Tuning => "finding a burn-in",
            Self::Sampling => "sampling",
        })
    }
}

/// The progress of a phase.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    /// The phase.
    pub phase: Phase,
    /// The work done, in the phase's own unit. It does not decrease within a phase.
    pub done: u64,
    /// The work at which the phase is predicted to end, if that is known: for a pilot, its budget. It may be revised.
    pub total: Option<u64>,
    /// The fraction of spins on which bounding chains still differ, while they run.
    pub undecided: Option<f64>,
}

impl Progress {
    pub(crate) const PREPARING: Self = Self { phase: Phase::Preparing, done: 0, total: None, undecided: None };
}

/// An estimate from the part of a run that is done. No diagnostic has checked it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RunningEstimate {
    /// The quantity: `energy`, `magnetization` or `ln Z`.
    pub name: &'static str,
    /// The estimate.
    pub mean: f64,
    /// Its standard error, if there are enough values for one.
    pub stderr: Option<f64>,
}

/// Receives progress and cancels a run. `()` is the monitor that does neither.
pub trait Monitor: Sync {
    /// Receives progress, possibly thousands of times a second.
    fn progress(&self, _progress: Progress) {}

    /// Receives a line that describes the dynamics and the length of what runs next, whenever they are chosen.
    fn report_plan(&self, _description: &str) {}

    /// Receives the current estimates of `sample` or `log-z`, up to a few times a second and from any thread.
    fn report_estimates(&self, _estimates: &[RunningEstimate]) {}

    /// Whether to stop early. Every worker polls it between sweeps, so it must be as cheap as reading an atomic flag,
    /// and once it has returned true it must always do so.
    fn should_stop(&self) -> bool {
        false
    }

    /// Receives a failure that the run survives, such as a failed write, when it first occurs. The result lists those
    /// that persist.
    fn warn(&self, message: &str) {
        tracing::warn!("{message}");
    }

    /// Receives `true` when a run would write a checkpoint on being stopped, and `false` when it no longer would. In
    /// between, a caller that exits the process after a stop loses work.
    fn set_checkpoint_pending(&self, _is_pending: bool) {}
}

impl Monitor for () {}
