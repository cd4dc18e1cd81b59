//! The Markov transitions. The layers above know a dynamics only as a [`Transition`].

mod annealing;
mod cluster;
mod field;
mod ladder;
mod replicas;
mod resampling;
mod single_site;
mod tempering;
mod transition;

use std::sync::Arc;

pub use self::annealing::{anneal_random_groups, seed_random_groups};
pub use self::field::DEFAULT_THETA;
pub use self::ladder::{HOTTEST_SWEEPS, Ladder, interpolate, load_rung, measure_actions};
pub use self::replicas::{ExchangeStatistics, ReplicaFlags, Replicas, RungHistory};
pub use self::resampling::Resampling;
pub use self::single_site::{SingleSite, run_sweeps};
pub use self::tempering::ReplicaExchange;
pub use self::transition::{BatchState, BlockState, ExactStart, Footprint, Transition};
use crate::backend::{Executor, Features, SweepSpec};
use crate::chains::{Scan, UpdateRule};
use crate::options::Dynamics;

/// What is known about a dynamics before its transition is built.
pub struct DynamicsProfile {
    /// What the back end must offer.
    pub requirements: Features,
    /// Whether every single-site update is an unmasked sweep, so that blocks may be narrow and a torus may be folded.
    pub only_sweeps: bool,
    /// The default number of steps between measurements, which then take a tenth of the run or less.
    pub measure_every: u64,
    /// What messages call its steps.
    pub steps_name: &'static str,
}

impl Dynamics {
    pub(crate) fn get_profile(self) -> DynamicsProfile {
        let (random_scan, host_operations, only_sweeps, measure_every, steps_name) = match self {
            Self::Auto | Self::Sweep => (false, false, true, 8, "plain sweeps"),
            Self::Metropolis => (false, false, true, 8, "Metropolis sweeps"),
            Self::Glauber => (true, false, false, 8, "sweeps of random scan"),
            Self::Field => (false, true, false, 8, "rounds of the field dynamics"),
            Self::Elimination => (false, true, true, 8, "rounds of elimination"),
            Self::Cluster => (false, true, true, 1, "rounds of the cluster dynamics"),
            Self::Tempering => (false, true, true, 1, "rounds of tempering"),
        };
        let requirements =
            Features { random_scan, metropolis: self == Self::Metropolis, host_operations, folded_tori: false };
        DynamicsProfile { requirements, only_sweeps, measure_every, steps_name }
    }

    /// Creates the transition, which builds no tables yet. The field dynamics needs `theta`, and tempering `ladder`.
    /// That of elimination is to be wrapped in [`Resampling`].
    pub(crate) fn create_transition(
        self,
        executor: Arc<dyn Executor>,
        theta: Option<f64>,
        ladder: Option<&Ladder>,
    ) -> Box<dyn Transition> {
        let steps = executor.sweeper().model().vertex_count() as u64;
        let create_single_site =
            |executor, rule, scan| Box::new(SingleSite { executor, spec: SweepSpec { rule, scan } });
        match self {
            Self::Auto | Self::Sweep | Self::Elimination => {
                create_single_site(executor, UpdateRule::HeatBath, Scan::Sweep)
            }
            Self::Metropolis => create_single_site(executor, UpdateRule::Metropolis, Scan::Sweep),
            Self::Glauber => create_single_site(executor, UpdateRule::HeatBath, Scan::Random { steps }),
            Self::Field => Box::new(field::FieldDynamics::new(executor, theta.unwrap_or(DEFAULT_THETA))),
            Self::Cluster => Box::new(cluster::ClusterDynamics::new(executor)),
            Self::Tempering => Box::new(ReplicaExchange::new(executor, ladder.expect("the plan has a ladder").clone())),
        }
    }
}
