//! The options of `log-z`, shared by the command line, TOML files and Python.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::checkpoint::{CheckpointOptions, CheckpointSettings, Kind};
use crate::compute::ComputeOptions;
use crate::error::Result;
use crate::options::{Seconds, require_checkpoint_path, require_positive};

/// How ln Z is computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum LogZMethod {
    /// Elimination of the components that are narrow enough, and annealing of the others
    #[default]
    Auto,
    /// Variable elimination, which is exact, or no result
    Elimination,
    /// Annealed importance sampling
    Annealing,
}

/// The method, the target error of the estimate, and the limit on its cost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Partition function"))]
pub struct LogZOptions {
    /// The method
    #[cfg_attr(feature = "clap", arg(long, value_enum, default_value_t, value_name = "M"))]
    pub method: LogZMethod,
    /// Continue until ln Z has a standard error below this
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().precision, value_name = "E"))]
    pub precision: f64,
    /// The most work, in seconds of a typical core. It is estimated from the model, so a seed still fixes the result
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().budget, value_name = "SECONDS"))]
    pub budget: f64,
    /// Keep the run's state in this file, from which `heatbath resume` continues or extends it
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub checkpoint: Option<PathBuf>,
    /// The time between checkpoints [default: 60s, or longer if writing one takes over 1% of that]
    #[cfg_attr(feature = "clap", arg(long, value_name = "TIME"))]
    pub checkpoint_every: Option<Seconds>,
    /// The seed, threads and instruction set.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub compute: ComputeOptions,
}

impl Default for LogZOptions {
    fn default() -> Self {
        Self {
            method: LogZMethod::Auto,
            precision: 0.05,
            budget: 120.0,
            checkpoint: None,
            checkpoint_every: None,
            compute: ComputeOptions::default(),
        }
    }
}

impl LogZOptions {
    /// Validates what does not depend on the model. `log_z` does so too; call it to fail before a large file is read.
    pub fn validate(&self) -> Result<()> {
        require_positive("precision", Some(self.precision))?;
        require_positive("budget", Some(self.budget))?;
        require_checkpoint_path(&self.checkpoint, self.checkpoint_every)?;
        self.compute.thread_count().map(drop)
    }
}

impl CheckpointOptions for LogZOptions {
    const KIND: Kind = Kind::LogZ;
    const LENGTH_OPTIONS: &[&str] = &["precision"];

    fn settings_mut(&mut self) -> CheckpointSettings<'_> {
        CheckpointSettings {
            path: &mut self.checkpoint,
            interval: &mut self.checkpoint_every,
            compute: &mut self.compute,
        }
    }
}
