//! The options of `sample`, shared by the command line, TOML files and Python.

use std::convert::Infallible;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::seconds::Seconds;
use super::validation::{require_checkpoint_path, require_in_range, require_positive, require_probability};
use crate::compute::ComputeOptions;
use crate::error::{Error, Result};

/// The most chains in a run.
const MAX_CHAINS: u64 = 1 << 40;
/// The most sweeps in a run, a burn-in or an interval.
pub const MAX_SWEEPS: u64 = 1 << 48;

/// The Markov chain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Dynamics {
    /// Chosen by pilot runs
    #[default]
    Auto,
    /// Heat-bath updates of every vertex in a fixed colour order
    Sweep,
    /// Heat-bath updates of uniformly random vertices
    Glauber,
    /// Swendsen–Wang cluster updates, for ferromagnets at or below their transition
    Cluster,
    /// Replica exchange over a ladder of temperatures, for frustrated models and unequal phases
    Tempering,
    /// The field dynamics: free a random set of spins, and update it under stronger fields
    Field,
    /// A new exact sample for every measurement, by variable elimination
    Elimination,
    /// Metropolis updates of every vertex in a fixed colour order
    Metropolis,
}

impl fmt::Display for Dynamics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The hardware that runs the sweeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Device {
    /// The processor's cores
    #[default]
    Cpu,
    /// A GPU, through CUDA or wgpu; needs a build with the cargo feature `gpu`
    Gpu,
}

/// The initial states of the chains.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum StartFrom {
    /// Exact samples where a method is affordable, and otherwise a diagnosed burn-in.
    #[default]
    Auto,
    /// Exact samples by any method, or no result.
    Exact,
    /// Exact samples by coupling from the past on spins, or no result.
    Cftp,
    /// Exact samples by variable elimination, or no result.
    Elimination,
    /// Exact samples by coupling from the past on the bonds of an unfrustrated model, or no result.
    RandomCluster,
    /// Independent uniform spins.
    Random,
    /// All spins +1.
    Plus,
    /// All spins −1.
    Minus,
    /// The states in a file, which the chains take in turn.
    File(PathBuf),
}

impl From<String> for StartFrom {
    fn from(text: String) -> Self {
        match text.to_ascii_lowercase().as_str() {
            "auto" => Self::Auto,
            "exact" => Self::Exact,
            "cftp" => Self::Cftp,
            "elimination" => Self::Elimination,
            "random-cluster" | "random_cluster" => Self::RandomCluster,
            "random" => Self::Random,
            "plus" => Self::Plus,
            "minus" => Self::Minus,
            _ => Self::File(text.into()),
        }
    }
}

impl FromStr for StartFrom {
    type Err = Infallible;

    fn from_str(text: &str) -> std::result::Result<Self, Infallible> {
        Ok(text.to_owned().into())
    }
}

impl fmt::Display for StartFrom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Exact => f.write_str("exact"),
            Self::Cftp => f.write_str("cftp"),
            Self::Elimination => f.write_str("elimination"),
            Self::RandomCluster => f.write_str("random-cluster"),
            Self::Random => f.write_str("random"),
            Self::Plus => f.write_str("plus"),
            Self::Minus => f.write_str("minus"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

impl From<StartFrom> for String {
    fn from(start: StartFrom) -> Self {
        start.to_string()
    }
}

/// How long to sample, how to start, and what to save. An absent option is chosen from the model alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Sampling"))]
pub struct SampleOptions {
    /// Independent chains [default: from the size of the model]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub chains: Option<usize>,
    /// Sweeps after the start; 0 measures the starting states once [default: from the model]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub sweeps: Option<u64>,
    /// Sweeps between measurements; the last sweep is always measured [default: from the model, at most 8]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub measure_every: Option<u64>,
    /// Stop once magnetization and energy have this standard error
    #[cfg_attr(feature = "clap", arg(long, value_name = "E"))]
    pub precision: Option<f64>,
    /// Stop after this long, such as 30s or 2h
    #[cfg_attr(feature = "clap", arg(long, value_name = "TIME"))]
    pub time_limit: Option<Seconds>,
    /// The Markov chain
    #[cfg_attr(feature = "clap", arg(long, value_enum, default_value_t, value_name = "D"))]
    pub dynamics: Dynamics,
    /// The probability that the field dynamics frees a spin that is against its field [default: 0.9]
    #[cfg_attr(feature = "clap", arg(long, value_name = "THETA"))]
    pub theta: Option<f64>,
    /// The initial states: auto, exact, one exact method (cftp, elimination or random-cluster), random, plus, minus, or
    /// a file of states
    #[cfg_attr(feature = "clap", arg(long, default_value_t, value_name = "S"))]
    pub start: StartFrom,
    /// Exactly N unmeasured sweeps, from random spins unless --start says otherwise, in place of the automatic start
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub burn_in: Option<u64>,
    /// Write each chain's last state to a .npy (int8: chains, draws, vertices), .csv or .bits.npy (bit-packed) file
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub save_samples: Option<PathBuf>,
    /// Save the state after every Nth sweep, in place of the last one alone; needs --sweeps
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub thin: Option<u64>,
    /// Write each vertex's probability of +1, with its error, to a CSV file
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub save_marginals: Option<PathBuf>,
    /// Write each edge's correlation, with its error, to a CSV file
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub save_correlations: Option<PathBuf>,
    /// Write the observables to a CSV file, a row for each chain and measurement
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub save_trace: Option<PathBuf>,
    /// Keep the run's state in this file, from which `heatbath resume` continues or extends it
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub checkpoint: Option<PathBuf>,
    /// The time between checkpoints [default: 60s, or longer if writing one takes over 1% of that]
    #[cfg_attr(feature = "clap", arg(long, value_name = "TIME"))]
    pub checkpoint_every: Option<Seconds>,
    /// The hardware that runs the sweeps
    #[cfg_attr(feature = "clap", arg(long, value_enum, default_value_t, help_heading = "Computing"))]
    pub device: Device,
    /// The seed, threads and instruction set.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub compute: ComputeOptions,
}

impl SampleOptions {
    /// Validates what does not depend on the model. A run does so too; call it to fail before a large file is read.
    pub fn validate(&self) -> Result<()> {
        require_in_range("chains", self.chains.map(|chains| chains as u64), 1..=MAX_CHAINS)?;
        require_in_range("sweeps", self.sweeps, 0..=MAX_SWEEPS)?;
        require_in_range("burn-in", self.burn_in, 0..=MAX_SWEEPS)?;
        require_in_range("measure-every", self.measure_every, 1..=MAX_SWEEPS)?;
        require_in_range("thin", self.thin, 1..=MAX_SWEEPS)?;
        require_positive("precision", self.precision)?;
        require_probability("theta", self.theta)?;
        require_checkpoint_path(&self.checkpoint, self.checkpoint_every)?;
        if self.theta.is_some() && self.dynamics != Dynamics::Field {
            return Err(Error::Invalid("`--theta` belongs to the field dynamics; add `--dynamics field`".into()));
        }
        let Self { dynamics, start, .. } = self;
        let is_compatible = match dynamics {
            Dynamics::Elimination => matches!(start, StartFrom::Auto | StartFrom::Exact | StartFrom::Elimination),
            Dynamics::Tempering => !matches!(start, StartFrom::Elimination | StartFrom::RandomCluster),
            _ => true,
        };
        if !is_compatible {
            return Err(Error::Invalid(format!(
                "`--dynamics {dynamics}` cannot begin with `--start {start}`; leave one of them out"
            )));
        }
        let is_automatic = *dynamics == Dynamics::Auto && self.device == Device::Cpu;
        let may_be_frozen = match start {
            StartFrom::Elimination => !is_automatic && *dynamics != Dynamics::Elimination,
            StartFrom::RandomCluster => !is_automatic && *dynamics != Dynamics::Cluster,
            _ => false,
        };
        if may_be_frozen && self.precision.is_some() && self.sweeps.is_none() && self.time_limit.is_none() {
            return Err(Error::Invalid(format!(
                "`--start {start}` does not show that this dynamics mixes, so `--precision` might never be reached; add \
                 `--sweeps` or `--time-limit`"
            )));
        }
        match (self.thin, self.sweeps) {
            (Some(_), None) => return Err(Error::Invalid("`--thin` needs `--sweeps`, which fixes the draws".into())),
            (Some(thin), Some(sweeps)) if thin > sweeps => {
                return Err(Error::Invalid(format!(
                    "`--thin {thin}` leaves no draw in {sweeps} sweeps; raise `--sweeps`"
                )));
            }
            (Some(_), _) if self.precision.is_some() || self.time_limit.is_some() => {
                return Err(Error::Invalid(
                    "`--thin` needs a fixed number of sweeps; leave out `--precision` and `--time-limit`".into(),
                ));
            }
            _ => {}
        }
        self.compute.thread_count().map(drop)
    }

    /// The files that a run writes.
    pub fn outputs(&self) -> impl Iterator<Item = &Path> {
        [&self.save_samples, &self.save_marginals, &self.save_correlations, &self.save_trace, &self.checkpoint]
            .into_iter()
            .filter_map(Option::as_deref)
    }
}
