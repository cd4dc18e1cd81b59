//! The convergence status that every command reports.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How far the estimates of a run can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The values are from variable elimination, or from chains that began at exact samples.
    Exact,
    /// Chains from dispersed initial states agree. That is evidence, not proof.
    Diagnosed,
    /// The user chose the burn-in or the initial states.
    Unchecked,
    /// The chains have not mixed, so there are no estimates.
    Failed,
    /// The run was stopped before it had any estimate.
    Interrupted,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
