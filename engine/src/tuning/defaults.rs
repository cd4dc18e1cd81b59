//! The chains and sweeps of a run whose options leave them open. They depend on the model and never on the machine.
//!
//! Costs are in the units of `Sweeper::sweep_cost`, of which a core does about 3·10¹⁰ a second.

use crate::chains::LANES;
use crate::diagnostics::MIN_CHAINS_FOR_MARGINALS;
use crate::model::{Couplings, Model};
use crate::options::Dynamics;
use crate::run::Origin;

/// The default number of sweeps is a multiple of this, so that it ends on a regular measurement.
const SWEEP_MULTIPLE: u64 = 8;
/// The assumed cost in sweeps of a start that the user chose.
pub const UNKNOWN_START_SWEEPS: u64 = 128;
/// The most blocks: one for each core of a large server.
const MAX_BLOCKS: usize = 128;
/// The cost of a run, unless a single block costs more.
const BUDGET: f64 = 6e10;
/// The effective samples that a run aims for.
const TARGET_ESS: u64 = 1 << 15;
/// The fewest chains of the cluster dynamics.
pub const MIN_CLUSTER_CHAINS: usize = 32;
/// The sweeps of a run that has enough samples sooner.
const SHORT_RUN_SWEEPS: u64 = 64;

/// The chains of one block: 512, and fewer once their memory and the cost of a start grow large.
pub fn get_block_chains(model: &Model, dynamics: Dynamics) -> usize {
    let fit_chains = |spins: u64, min_chains: u64| {
        1 << (spins / model.vertex_count() as u64).clamp(min_chains, LANES as u64).ilog2()
    };
    // Fewer chains cost less in proportion on a torus, and by much less on other graphs.
    let spins = if model.torus_sides().is_some() { 1_u64 << 29 } else { 1 << 31 };
    fit_chains(spins, 4).min(match dynamics {
        // These cost much more for each chain, and their runs are long.
        Dynamics::Cluster if !may_freeze_clusters(model) => fit_chains(1 << 22, MIN_CLUSTER_CHAINS as u64),
        Dynamics::Cluster => fit_chains(1 << 22, MIN_CHAINS_FOR_MARGINALS as u64),
        Dynamics::Tempering => fit_chains(1 << 19, MIN_CHAINS_FOR_MARGINALS as u64),
        _ => LANES,
    })
}

/// Whether couplings, fields or pins can oppose each other. Cluster moves may then leave a small part of the model
/// frozen, which only the test of each vertex and edge would show.
fn may_freeze_clusters(model: &Model) -> bool {
    let is_unopposed = model.is_symmetric()
        || (model.uniform_field().is_some()
            && model.pins().is_empty()
            && model.couplings() == Couplings::Ferromagnetic);
    !is_unopposed || has_negative_couplings(model)
}

/// The number of blocks, if a step of one costs `step_cost` and its start as much as `start_sweeps` steps.
/// A run with a stop rule takes fewer, so that it reaches its first measurement sooner. So does one from exact samples
/// that are costly or independent at every step, which reaches its effective samples with few.
pub fn get_block_count(origin: Origin, step_cost: f64, start_sweeps: u64, has_stop_rule: bool) -> usize {
    let is_short = origin == Origin::Eliminated || origin.get_bond_horizon().is_some();
    let budget = if has_stop_rule || is_short { BUDGET / 8.0 } else { BUDGET };
    let max_blocks = if is_short && !has_stop_rule { MAX_BLOCKS / 8 } else { MAX_BLOCKS };
    ((budget / (step_cost * (start_sweeps + SHORT_RUN_SWEEPS) as f64)) as usize).clamp(1, max_blocks)
}

/// The number of sweeps for `chain_count` chains, if a step of all costs `step_cost`.
pub fn get_sweep_count(
    model: &Model,
    dynamics: Dynamics,
    chain_count: usize,
    step_cost: f64,
    autocorrelation_time: u64,
) -> u64 {
    let sample_interval = autocorrelation_time.max(dynamics.get_profile().measure_every);
    let required = TARGET_ESS.div_ceil(chain_count as u64) * sample_interval;
    // Up to 10⁵ vertices or so, one block gets 10,000 samples whatever they cost, unless they are far apart.
    let min_sweeps = if model.vertex_count() <= 1 << 17 { 32 * sample_interval.min(8) } else { SHORT_RUN_SWEEPS / 2 };
    let affordable = ((BUDGET / step_cost) as u64).max(min_sweeps);
    required.max(SHORT_RUN_SWEEPS).min(affordable).next_multiple_of(SWEEP_MULTIPLE)
}

/// Whether some couplings are negative, other than in an antiferromagnet that is a ferromagnet with one side flipped.
pub fn has_negative_couplings(model: &Model) -> bool {
    match model.couplings() {
        Couplings::Ferromagnetic | Couplings::Zero => false,
        Couplings::Mixed => true,
        Couplings::Antiferromagnetic => match model.torus_sides() {
            Some(sides) => sides.iter().any(|side| side % 2 == 1),
            None => !model.layout().is_ok_and(|layout| layout.is_bipartite()),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cluster_moves_keep_enough_chains_to_test_each_vertex_where_terms_oppose() {
        let torus = Model::generated("torus:512x512", 0.5).unwrap();
        let chains = |model: &Model| get_block_chains(model, Dynamics::Cluster);
        assert_eq!([chains(&torus), chains(&torus.clone().with_field(0.1).unwrap())], [32, 32]);
        assert_eq!(chains(&torus.clone().with_pins(vec![(0, 1), (9, -1)]).unwrap()), MIN_CHAINS_FOR_MARGINALS);
        assert_eq!(chains(&torus.with_coupling(-0.5).unwrap().with_field(0.1).unwrap()), MIN_CHAINS_FOR_MARGINALS);
    }

    #[test]
    fn a_dynamics_that_is_measured_every_round_needs_fewer_rounds() {
        let model = Model::generated("torus:8x8", 0.5).unwrap();
        let length = |dynamics| get_sweep_count(&model, dynamics, LANES, 1e5, 2);
        assert_eq!([length(Dynamics::Sweep), length(Dynamics::Cluster)], [512, 128]);
    }
}
