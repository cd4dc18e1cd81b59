//! Coupling from the past against enumerated distributions and its two classic errors; and its first horizon.

use std::cell::Cell;
use std::sync::Arc;

use heatbath_engine::backend::{Batch, CpuExecutor};
use heatbath_engine::cftp::{CouplingPilot, sample_exactly};
use heatbath_engine::chains::{Block, Scan, SimdLevel, Start, Sweeper};
use heatbath_engine::{Key, Model, SampleOptions, Samples, StartFrom, sample};

use crate::support::{SmallModel, load_small_model, seeded_options};

fn create_sweeper(model: &Model, chain_count: usize) -> Arc<Sweeper> {
    Sweeper::new(model, chain_count, true, SimdLevel::Auto).unwrap().into()
}

/// A block of exact samples and its horizon; `None` if it is stopped after `max_sweeps`.
fn sample_block(
    sweeper: &Arc<Sweeper>,
    chain_count: usize,
    first_horizon: u64,
    key: Key,
    max_sweeps: u64,
) -> Option<(Block, u64)> {
    let (executor, sweep_count) = (CpuExecutor(sweeper.clone()), Cell::new(0));
    let mut batch = Batch::empty(0, 1, chain_count > 1 && first_horizon > 1);
    let should_stop = || sweep_count.replace(sweep_count.get() + 1) >= max_sweeps;
    let horizons = sample_exactly(&executor, &mut batch, &[chain_count], first_horizon, key, &should_stop).unwrap()?;
    Some((batch.into_block(), horizons[0]))
}

/// Whether blocks of one chain follow the distribution. A full block restarts until its slowest lane has coalesced,
/// and a long first horizon never restarts: either would hide the errors.
fn follows_distribution(small: &SmallModel, draw: impl Fn(&Arc<Sweeper>, Key) -> Block) -> bool {
    const SAMPLES: usize = 20_000;
    let (sweeper, mut spins) = (create_sweeper(&small.model(), 1), vec![0; SAMPLES * small.n]);
    for (index, state) in (0..).zip(spins.chunks_mut(small.n)) {
        sweeper.write_spins(&draw(&sweeper, Key::new(1).at(index)), 0..1, 0..small.n, state);
    }
    small.passes_chi_squared(&Samples { shape: [SAMPLES, 1, small.n], spins })
}

/// The textbook algorithm, with a switch for each error.
fn sample_naively(sweeper: &Sweeper, key: Key, uses_fresh_numbers: bool, stops_at_coalescence: bool) -> Block {
    let attempt = |horizon: u64| {
        let key = if uses_fresh_numbers { key.named("again").at(horizon) } else { key };
        let [mut upper, mut lower] = [Start::Plus, Start::Minus].map(|start| sweeper.start(1, start, key));
        let mut is_coalesced = false;
        for remaining in (0..horizon).rev() {
            sweeper.update_bounds(&mut upper, &mut lower, Scan::Sweep, key.at(remaining), false);
            is_coalesced = sweeper.count_differences(&upper, &lower, false) == [0];
            if is_coalesced && stops_at_coalescence {
                break;
            }
        }
        is_coalesced.then_some(upper)
    };
    (0..).find_map(|doublings| attempt(1 << doublings)).unwrap()
}

#[test]
fn samples_from_a_first_horizon_of_one_sweep_follow_the_distribution() {
    for name in ["single_edge", "k4_antiferro", "petersen_mixed_fields", "grid3x3_pinned", "grid4x5_gaussian_pinned"] {
        let draw = |sweeper: &_, key| sample_block(sweeper, 1, 1, key, u64::MAX).unwrap().0;
        assert!(follows_distribution(&load_small_model(name), draw), "{name}");
    }
}

#[test]
fn the_same_test_rejects_fresh_numbers_and_stopping_at_coalescence() {
    let small = load_small_model("single_edge");
    let passes = |fresh, early| follows_distribution(&small, |sweeper, key| sample_naively(sweeper, key, fresh, early));
    assert_eq!([passes(false, false), passes(true, false), passes(false, true)], [true, false, false]);
}

#[test]
fn every_initial_state_leads_to_the_sample_whatever_the_first_horizon() {
    for (graph, coupling) in
        [("torus:32x32", -0.3), ("ba:n=300,m=2,weights=pm", 0.1), ("torus:7x9,weights=normal", 0.3)]
    {
        for chains in [1, 40, 512] {
            let sweeper = create_sweeper(&Model::generated(graph, coupling).unwrap(), chains);
            let (chains, key) = (chains.min(sweeper.max_chains()), Key::new(2));
            let (sample, horizon) = sample_block(&sweeper, chains, 1, key, u64::MAX).unwrap();
            let (longer, _) = sample_block(&sweeper, chains, 3 * horizon + 1, key, u64::MAX).unwrap();
            let mut forward = sweeper.start(chains, Start::Random, Key::new(3));
            (0..horizon)
                .rev()
                .for_each(|remaining| sweeper.update(&mut forward, Scan::Sweep, key.at(remaining), false));
            for other in [longer, forward] {
                assert_eq!(sweeper.count_differences(&sample, &other, false), vec![0; chains], "{graph}");
            }
        }
    }
}

#[test]
fn a_block_that_is_stopped_at_any_sweep_gives_no_sample() {
    let sweeper = create_sweeper(&load_small_model("petersen_ferro").model(), 512);
    let has_sample = |max_sweeps| sample_block(&sweeper, 512, 200, Key::new(4), max_sweeps).is_some();
    assert_eq!([0, 5, 199, 200].map(has_sample), [false, false, false, true]);
}

fn run_pilot(model: &Model) -> CouplingPilot {
    let options = SampleOptions { chains: Some(512), sweeps: Some(0), start: StartFrom::Cftp, ..seeded_options(5) };
    sample(model, &options).unwrap().convergence.coupling.unwrap().pilot
}

#[test]
fn the_first_horizon_is_usually_sufficient_and_half_of_it_is_not() {
    for (graph, coupling) in [("regular:n=1000,d=3", 0.35), ("complete:6", 0.3), ("grid:2", 0.5)] {
        let model = Model::generated(graph, coupling).unwrap();
        let (sweeper, pilot) = (create_sweeper(&model, 512), run_pilot(&model));
        let count_restarts = |horizon: u64| {
            (0..50)
                .filter(|&block| sample_block(&sweeper, 512, horizon, Key::new(6).at(block), horizon).is_none())
                .count()
        };
        let horizon = pilot.first_horizon.unwrap();
        assert!(count_restarts(horizon) <= 10 && count_restarts(horizon / 2) >= 20, "{graph}: {pilot:?}");
    }
}

#[test]
fn a_model_with_every_spin_pinned_coalesces_at_once() {
    let pilot = run_pilot(&Model::generated("complete:2", 9.0).unwrap().with_pins(vec![(0, 1), (1, -1)]).unwrap());
    assert_eq!((pilot.first_horizon, pilot.last_undecided()), (Some(1), 0.0));
}
