//! The first frame of a run's checkpoint, in the form that the engine works with.

use serde_json::Value;

use super::fingerprint::Packing;
use crate::run::{AisProgress, RoundState, SampleProgress};

pub struct Head {
    /// The command's options under their documented names, with the seed filled in.
    pub options: Value,
    /// The caller's own data.
    pub note: Value,
    /// Whether the run is one of many, and writes no checkpoint at its start or its end.
    pub is_transient: bool,
    /// The checksum of the model and the run's other inputs, once they have been read.
    pub fingerprint: Option<u32>,
    /// The time that the run has taken.
    pub seconds: f64,
    /// The job whose blocks follow, once the pilots have ended.
    pub job: Option<JobRecord>,
}

pub struct JobRecord {
    pub progress: CommandProgress,
    pub rounds: RoundState,
    /// How the blocks' spins are arranged. Version 1 does not record it.
    pub packing: Option<Packing>,
    pub journal: JournalRange,
    /// The time that the job has taken.
    pub seconds: f64,
}

/// What a command needs to recreate its job, and to continue after it.
#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "a run has one value")]
pub enum CommandProgress {
    Sample { progress: SampleProgress },
    LogZ { progress: AisProgress },
}

/// The bytes of the journal that belong to a job, with their CRC-32.
#[derive(Clone, Copy, Debug, Default)]
pub struct JournalRange {
    pub start: u64,
    pub end: u64,
    pub checksum: u32,
}
