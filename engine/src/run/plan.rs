//! The plan of a `sample` run. With the model it fixes every bit of the result.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::round_state::RunLength;
use crate::backend::Executor;
use crate::cftp::CouplingPilot;
use crate::chains::{LANES, Sweeper};
use crate::compute::SimdLevel;
use crate::dynamics::{Ladder, Resampling, Transition};
use crate::elimination::{Conditionals, EliminationPlan};
use crate::error::Result;
use crate::key::Key;
use crate::model::Model;
use crate::options::{Dynamics, MAX_SWEEPS};
use crate::output::StreamShape;

/// The most sweeps after the burn-in before the stop rule is first evaluated.
const MAX_FIRST_CHECK_STEP: u64 = 8;
/// Under the Metropolis rule a nearly free spin alternates for about this many sweeps, which no heat-bath horizon shows.
const MIN_METROPOLIS_SWEEPS: u64 = 16;

/// The initial states of a run's chains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// Exact samples, by coupling from the past on spins.
    Exact {
        /// The horizon in sweeps at which a sample is first tried.
        first_horizon: u64,
    },
    /// Exact samples, by coupling from the past on bonds.
    RandomCluster {
        /// The horizon in sweeps of the bonds at which a sample is first tried.
        first_horizon: u64,
    },
    /// Exact samples, by coupling from the past on the spins of frustrated components and on the bonds of the others.
    Combined {
        /// The first horizons of the spins and of the bonds.
        first_horizons: [u64; 2],
    },
    /// Exact samples, by elimination of the whole model.
    Eliminated,
    /// Groups that begin at all-plus, all-minus and random states, and must converge to the same distribution.
    Dispersed {
        /// The sweeps within which each chain of a trial sampled the whole distribution.
        equilibration_sweeps: u64,
    },
    /// Independent uniform spins.
    Random,
    /// All spins +1.
    Plus,
    /// All spins −1.
    Minus,
    /// The caller's own states.
    Given,
}

impl Origin {
    pub fn is_exact(self) -> bool {
        self == Self::Eliminated || self.get_max_horizon().is_some()
    }

    /// The first horizon of the bounding chains of spins, if they run.
    pub fn get_spin_horizon(self) -> Option<u64> {
        match self {
            Self::Exact { first_horizon } | Self::Combined { first_horizons: [first_horizon, _] } => {
                Some(first_horizon)
            }
            _ => None,
        }
    }

    /// The same for those of bonds.
    pub fn get_bond_horizon(self) -> Option<u64> {
        match self {
            Self::RandomCluster { first_horizon } | Self::Combined { first_horizons: [_, first_horizon] } => {
                Some(first_horizon)
            }
            _ => None,
        }
    }

    /// The longer of the two.
    pub fn get_max_horizon(self) -> Option<u64> {
        self.get_spin_horizon().max(self.get_bond_horizon())
    }

    /// Whether the user chose the start or the burn-in, so that the chains need not be in equilibrium.
    pub fn is_unchecked(self) -> bool {
        !self.is_exact() && !self.is_dispersed()
    }

    /// Whether the start chooses the phase of an ordered model.
    pub fn selects_phase(self) -> bool {
        matches!(self, Self::Plus | Self::Minus | Self::Given)
    }

    pub fn is_dispersed(self) -> bool {
        matches!(self, Self::Dispersed { .. })
    }
}

/// Everything that is decided before a run begins.
///
/// A block's *time* counts its steps from its initial state, so measuring begins after time `burn_in`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunPlan {
    /// The root of the chains' random numbers.
    pub key: Key,
    /// Never [`Dynamics::Auto`].
    pub dynamics: Dynamics,
    /// Why that dynamics was chosen, if the options left it open.
    pub reason: Option<String>,
    /// The temperatures of tempering.
    pub ladder: Option<Ladder>,
    /// The θ of the field dynamics.
    pub theta: Option<f64>,
    /// Whether every update is a plain sweep on the processor, so that blocks may be narrow and a torus may be folded.
    pub only_sweeps: bool,
    pub chain_count: usize,
    pub origin: Origin,
    /// The components that are eliminated, if any are. The origin and the dynamics apply to the others.
    pub elimination: Option<EliminationPlan>,
    /// The unmeasured sweeps.
    pub burn_in: u64,
    /// The sweeps after the burn-in, unless only a stop rule ends the run.
    pub sweeps: Option<u64>,
    /// The sweeps between measurements.
    pub measure_every: u64,
    /// The sweeps between counts of each vertex or edge, a multiple of those; without it every measurement counts them.
    pub count_every: Option<u64>,
    /// The sweeps between saved draws; without it the last state is the only draw.
    pub thin: Option<u64>,
    /// The standard error of magnetization and energy at which to stop.
    pub precision: Option<f64>,
    /// The two times whose spins the diagnostics compare.
    pub snapshot_times: Option<[u64; 2]>,
    /// The part of the budget that was spent on anything but this plan's own chains, which limits its retries.
    pub spent_cost: f64,
    /// Whether marginals may average conditional probabilities, and energies may have reduced precision. It is false in
    /// a run that continues a checkpoint of version 1.
    pub allows_fast_estimators: bool,
}

impl RunPlan {
    /// Builds the layout and tables of `model` for this plan's blocks, on the current rayon pool.
    pub fn create_sweeper(&self, model: &Model, simd: SimdLevel) -> Result<Sweeper> {
        Sweeper::new(model, self.chain_count.min(LANES), self.only_sweeps, simd)
    }

    /// The dynamics, on an executor for a sweeper from [`Self::create_sweeper`]. `conditionals` are those of
    /// [`Self::elimination`].
    pub fn create_transition(
        &self,
        executor: Arc<dyn Executor>,
        conditionals: Option<&Arc<Conditionals>>,
    ) -> Box<dyn Transition> {
        let inner = self.dynamics.create_transition(executor, self.theta, self.ladder.as_ref());
        match conditionals.filter(|_| !self.starts_by_elimination()).cloned() {
            Some(conditionals) => {
                let interval = self.measure_every.min(self.thin.unwrap_or(u64::MAX));
                Box::new(Resampling { inner, conditionals, interval })
            }
            None => inner,
        }
    }

    /// Whether elimination gives only the initial states, which another dynamics advances.
    pub fn starts_by_elimination(&self) -> bool {
        self.origin == Origin::Eliminated && self.dynamics != Dynamics::Elimination
    }

    /// The steps after which a chain is independent of its earlier state, if that is known.
    pub fn decorrelation_sweeps(&self) -> Option<u64> {
        match (self.origin, self.dynamics) {
            (Origin::Exact { first_horizon }, Dynamics::Metropolis) => Some(first_horizon.max(MIN_METROPOLIS_SWEEPS)),
            (Origin::Exact { first_horizon }, _) => Some(first_horizon),
            // A cluster update mixes at least as fast as a sweep of the bonds, up to a logarithm (Ullrich, 2014).
            (Origin::RandomCluster { .. } | Origin::Combined { .. }, Dynamics::Cluster) => {
                self.origin.get_max_horizon()
            }
            (Origin::Dispersed { equilibration_sweeps }, _) => Some(equilibration_sweeps),
            (_, Dynamics::Elimination) => Some(1),
            _ => None,
        }
    }

    /// The sweeps between counts of each vertex or edge.
    pub fn get_count_interval(&self) -> u64 {
        self.count_every.unwrap_or(self.measure_every)
    }

    pub fn get_length(&self, has_time_limit: bool) -> RunLength {
        RunLength {
            burn_in: self.burn_in,
            first_check_step: MAX_FIRST_CHECK_STEP.min(self.measure_every).min(self.sweeps.unwrap_or(MAX_SWEEPS)),
            fixed: self.sweeps.filter(|_| self.precision.is_none() && !has_time_limit),
        }
    }

    pub fn get_stream_shape(&self) -> StreamShape {
        StreamShape {
            chain_count: self.chain_count,
            draw_count: self.thin.zip(self.sweeps).map_or(1, |(thin, sweeps)| sweeps / thin),
            measurement_count: self.sweeps.map_or(1, |sweeps| sweeps / self.measure_every + 1),
        }
    }

    /// Starts the chains from dispersed states, with snapshots in the middle and at the end of the burn-in.
    pub fn set_dispersed_origin(&mut self, equilibration_sweeps: u64, burn_in: u64) {
        (self.origin, self.burn_in) = (Origin::Dispersed { equilibration_sweeps }, burn_in);
        self.snapshot_times = Some([burn_in / 2, burn_in]);
    }
}

/// The plan that `sample` is executing, and the results that led to it.
#[derive(Clone)]
pub struct SampleProgress {
    pub plan: RunPlan,
    pub coupling_pilot: Option<CouplingPilot>,
    /// The dynamics that passed their trials and then failed a run.
    pub failed_dynamics: Vec<Dynamics>,
}
