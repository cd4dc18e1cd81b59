//! The state of a job between two rounds, besides that of its blocks.

use serde::{Deserialize, Serialize};

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// It did all its work.
    Finished,
    /// It reached the requested precision.
    Precision,
    /// It reached the time limit.
    TimeLimit,
    /// Its [`Monitor`](crate::monitor::Monitor) stopped it. Estimates are partial and no file is written.
    Interrupted,
}

/// The length of a job in steps, as far as it is known in advance.
#[derive(Clone, Copy, Debug)]
pub struct RunLength {
    /// The steps before the first that counts.
    pub burn_in: u64,
    /// The steps after the burn-in by which every chain has been measured.
    pub first_check_step: u64,
    /// The steps after the burn-in, unless a stop rule decides them.
    pub fixed: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct RoundState {
    /// The steps after the burn-in at which the stop rule is next evaluated. It does not depend on the clock.
    pub next_check_step: u64,
    /// The time at which the latest round ends. No block but one that a trial has advanced is past it.
    pub end_time: u64,
    /// Whether every block has reached [`RunLength::first_check_step`].
    pub is_measured: bool,
    /// Why the job ends at `end_time`, if it does. The last measurement is still to come, so that it can be extended.
    pub ending: Option<Ending>,
}

impl RoundState {
    /// Sets the next check for a job that is new, or whose length has changed.
    pub fn set_length(&mut self, length: RunLength) {
        self.next_check_step =
            length.fixed.unwrap_or(length.first_check_step.max(self.end_time.saturating_sub(length.burn_in)));
        self.ending = None;
    }
}
