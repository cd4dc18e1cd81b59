//! The commands of the heatbath Ising sampler, with their configs, scans, checkpoints and output.
//!
//! [`run`] executes a config, which is one command or a scan over its options:
//!
//! ```
//! use heatbath_commands::{Config, RunOptions, run};
//!
//! let keys = serde_json::json!({"model": "tree:n=50,d=3", "coupling": [0.2, 0.4], "chains": 512, "seed": 1});
//! let outcome = run(Config::from_value(&keys)?, RunOptions::default(), &())?;
//! assert!(outcome.failures.is_empty());
//!
//! // On a tree, neighbours have the correlation tanh K.
//! for row in outcome.rows.unwrap().iter() {
//!     let error = row.number("edge_correlation").unwrap() - row.number("coupling").unwrap().tanh();
//!     assert!(error.abs() < 5.0 * row.stderr("edge_correlation").unwrap());
//! }
//! # Ok::<(), heatbath_commands::Failure>(())
//! ```
//!
//! A [`Plan`] also executes a [`Command`] or resumes a checkpoint, and distributes the work over a network whose other
//! ranks call [`serve_requests`].

#![warn(missing_docs)]

mod checkpoint;
mod command;
mod config;
mod failure;
mod job;
mod options;
mod outcome;
mod plan;
mod progress;
mod ranks;
mod resumable;
mod resume;
mod rows;
mod scan;
mod spec;
mod table;
mod worker;

pub use command::{Analyze, Command, Convert, Influence, LogZ, Mix, Sample};
pub use config::Config;
pub use failure::{Failure, Result};
pub use job::ScanMonitor;
pub use options::{ResumeOptions, RunOptions};
pub use outcome::{Outcome, spell_summary};
pub use plan::Plan;
pub use progress::ProgressDisplay;
pub use resume::open_checkpoint;
pub use rows::{Row, Rows};
pub use table::escape_control_characters;
pub use worker::serve_requests;

/// Executes the command or the scan of a config, as `heatbath run` does. It never changes the working directory.
///
/// It returns an error only if there is no result. Later failures are in [`Outcome::failures`].
pub fn run(config: Config, options: RunOptions, monitor: &dyn ScanMonitor) -> Result<Outcome> {
    let resume = options.resume;
    let mut plan = Plan::from_config(config, options)?;
    resume::apply_resume_option(&mut plan, resume)?;
    plan.execute(monitor, None)
}

/// Compiles the examples of the manual as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/configs.md")]
struct Manual;
