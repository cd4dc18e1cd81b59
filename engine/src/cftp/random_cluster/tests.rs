//! The sampler against enumeration, and its invariants.

use std::sync::atomic::{AtomicUsize, Ordering};

use rand::RngExt;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::RandomClusterGraph;
use super::bounds::BondBounds;
use super::forests::Forests;
use crate::cftp::from_the_past::couple_from_the_past;
use crate::chains::{LANES, SimdLevel, Start, Sweeper};
use crate::key::Key;
use crate::model::Model;

/// The level of each chi-squared test.
const SIGNIFICANCE: f64 = 1e-4;

fn generate_model(generator: &str, coupling: f64) -> Model {
    Model::generated(generator, coupling).unwrap()
}

fn build_graph(model: &Model) -> RandomClusterGraph {
    RandomClusterGraph::new(model).unwrap().expect("the model is unfrustrated")
}

/// Each edge's ends and weight, in the order of [`Model::with_weights`].
fn list_edges(model: &Model) -> Vec<(usize, usize, f64)> {
    let graph = model.graph().unwrap();
    let ends = (0..model.vertex_count()).flat_map(|u| graph.neighbours(u as u32).iter().map(move |&v| (u, v as usize)));
    ends.filter(|(u, v)| u < v).zip(model.edge_weights().unwrap()).map(|((u, v), weight)| (u, v, weight)).collect()
}

/// Repeats `weights` over the edges.
fn cycle_weights(model: Model, weights: &[f64]) -> Model {
    let weights: Vec<_> = weights.iter().copied().cycle().take(model.edge_count()).collect();
    model.with_weights(&weights).unwrap()
}

/// The same model in terms of the opposite spin at every third vertex.
fn flip_gauge(model: Model) -> Model {
    let get_sign = |vertex: usize| if vertex.is_multiple_of(3) { -1.0 } else { 1.0 };
    let weights: Vec<_> = list_edges(&model).iter().map(|&(u, v, w)| get_sign(u) * get_sign(v) * w).collect();
    let fields = model.fields().enumerate().map(|(vertex, field)| get_sign(vertex) * field).collect();
    model.with_weights(&weights).unwrap().with_fields(fields).unwrap()
}

/// ±1 for each chain and vertex of one block, and its longest horizon.
fn sample_spins(
    graph: &RandomClusterGraph,
    sweeper: &Sweeper,
    chain_count: usize,
    horizon: u64,
    seed: u64,
) -> (Vec<i8>, u64) {
    let mut block = sweeper.start(chain_count, Start::Plus, Key::new(0));
    let max_horizon = graph.sample_block(sweeper, &mut block, horizon, Key::new(seed), &|| false).unwrap();
    let vertex_count = sweeper.model().vertex_count();
    let mut spins = vec![0; chain_count * vertex_count];
    sweeper.write_spins(&block, 0..chain_count, 0..vertex_count, &mut spins);
    (spins, max_horizon)
}

fn create_sweeper(model: &Model, chain_count: usize) -> Sweeper {
    Sweeper::new(model, chain_count, true, SimdLevel::Auto).unwrap()
}

/// The states of `block_count` full blocks, in which bit v is set if spin v is +1. The first horizon is 1, so that
/// most lanes restart.
fn sample_states(model: &Model, block_count: u64) -> Vec<usize> {
    let (graph, sweeper) = (build_graph(model), create_sweeper(model, LANES));
    let spins: Vec<_> = (0..block_count).flat_map(|seed| sample_spins(&graph, &sweeper, LANES, 1, seed).0).collect();
    let to_state = |spins: &[i8]| spins.iter().rev().fold(0, |state, &spin| state << 1 | usize::from(spin > 0));
    spins.chunks(model.vertex_count()).map(to_state).collect()
}

fn enumerate_probabilities(model: &Model) -> Vec<f64> {
    let edges = list_edges(model);
    let get_log_weight = |state: usize| {
        let get_spin = |vertex: usize| if state >> vertex & 1 == 1 { 1.0 } else { -1.0 };
        if model.pins().iter().any(|&(vertex, spin)| get_spin(vertex as usize) != f64::from(spin)) {
            return f64::NEG_INFINITY;
        }
        let edge_sum: f64 = edges.iter().map(|&(u, v, weight)| weight * get_spin(u) * get_spin(v)).sum();
        let field_sum: f64 = model.fields().enumerate().map(|(vertex, field)| field * get_spin(vertex)).sum();
        (model.coupling() * edge_sum + field_sum) / model.temperature()
    };
    let log_weights: Vec<_> = (0..1 << model.vertex_count()).map(get_log_weight).collect();
    let max = log_weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let total: f64 = log_weights.iter().map(|log_weight| (log_weight - max).exp()).sum();
    log_weights.iter().map(|log_weight| (log_weight - max).exp() / total).collect()
}

/// The p-value of Pearson's test, with the states that are expected fewer than 10 times in one bin; 0 if a state has
/// probability 0.
fn compute_p_value(states: &[usize], probabilities: &[f64]) -> f64 {
    if states.iter().any(|&state| probabilities[state] == 0.0) {
        return 0.0;
    }
    let mut bins: Vec<_> = probabilities.iter().map(|probability| (0.0, probability * states.len() as f64)).collect();
    states.iter().for_each(|&state| bins[state].0 += 1.0);
    let (mut common, rare): (Vec<_>, Vec<_>) = bins.into_iter().partition(|&(_, expected)| expected >= 10.0);
    common.push(rare.iter().fold((0.0, 0.0), |sum, bin| (sum.0 + bin.0, sum.1 + bin.1)));
    let statistic = common.iter().map(|(count, expected)| (count - expected).powi(2) / expected.max(10.0)).sum();
    ChiSquared::new((common.len() - 1) as f64).unwrap().sf(statistic)
}

#[test]
fn samples_follow_the_model_and_not_a_slightly_wrong_one() {
    // Zero weights leave the components {0, 1, 2}, {3, 4} and {5}.
    let components = generate_model("torus:6", 0.6).with_weights(&[1.0, 0.0, -1.0, 0.0, 1.0, 0.0]).unwrap();
    let extreme = generate_model("torus:7", 1.0).with_weights(&[3e9, 1e-12, 0.7, 0.5, 20.0, 0.6, 0.9]).unwrap();
    let models = [
        ("torus", generate_model("torus:3x3", 0.3)),
        ("antiferromagnet", generate_model("grid:2x3", -0.5)),
        ("gauge and field", flip_gauge(generate_model("complete:5", 0.25).with_field(-0.15).unwrap())),
        ("temperature", generate_model("grid:2x3", 1.5).with_field(0.3).unwrap().with_temperature(3.0).unwrap()),
        ("pins", generate_model("torus:3x3", 0.3).with_pins(vec![(0, -1), (4, 1), (8, -1)]).unwrap()),
        ("components", components.with_fields(vec![0.3, 0.0, -0.2, -0.4, 0.0, 0.5]).unwrap()),
        ("weak bonds", flip_gauge(cycle_weights(generate_model("complete:6", 1.0), &[0.03, 0.6, 0.02, 0.012, 0.4]))),
        ("extreme terms", flip_gauge(extreme.with_fields(vec![0.0, 0.1, 0.0, 1e-12, 0.0, 0.0, 400.0]).unwrap())),
    ];
    for (name, model) in models {
        let states = sample_states(&model, 150);
        let p_value = compute_p_value(&states, &enumerate_probabilities(&model));
        assert!(p_value > SIGNIFICANCE, "{name}: p = {p_value}");
        let wrong_model = model.clone().with_coupling(1.06 * model.coupling()).unwrap();
        let p_value = compute_p_value(&states, &enumerate_probabilities(&wrong_model));
        assert!(p_value < SIGNIFICANCE, "{name} with a wrong coupling: p = {p_value}");
    }
}

#[test]
fn models_without_bonds_have_uniform_free_spins() {
    let hot = generate_model("complete:4", -1.0).with_field(2.0).unwrap().with_temperature(f64::INFINITY).unwrap();
    for pins in [vec![], vec![(1, -1)], vec![(0, 1), (1, -1), (2, -1), (3, 1)]] {
        let model = hot.clone().with_pins(pins).unwrap();
        assert!(compute_p_value(&sample_states(&model, 10), &enumerate_probabilities(&model)) > SIGNIFICANCE);
        let pilot = build_graph(&model).run_pilot(1e9, Key::new(1), &|| false).unwrap();
        assert_eq!(pilot.first_horizon, 1);
    }
}

#[test]
fn lanes_and_blocks_are_independent() {
    let model = generate_model("complete:3", 0.4).with_field(0.1).unwrap();
    let (states, single) = (sample_states(&model, 100), enumerate_probabilities(&model));
    let product: Vec<_> = single.iter().flat_map(|a| single.iter().map(move |b| a * b)).collect();
    let compute_pair_p_value = |distance: usize| {
        let first_lanes = (0..states.len()).filter(|lane| lane & distance == 0);
        let pairs: Vec<_> = first_lanes.map(|lane| states[lane] * single.len() + states[lane + distance]).collect();
        compute_p_value(&pairs, &product)
    };
    for distance in [1, 2, 64, 256, LANES] {
        assert!(compute_pair_p_value(distance) > SIGNIFICANCE, "lanes {distance} apart");
    }
    assert!(compute_pair_p_value(0) < SIGNIFICANCE);
}

#[test]
fn only_unfrustrated_free_spins_have_a_bond_graph() {
    let has_graph = |model: Model| RandomClusterGraph::new(&model).unwrap().is_some();
    let (odd_ring, path) = (generate_model("torus:5", -0.5), generate_model("grid:3", 0.5));
    assert!(!has_graph(odd_ring.clone()));
    assert!(!has_graph(generate_model("torus:8x8,weights=pm", 0.5)));
    assert!(!has_graph(generate_model("torus:4", -0.5).with_field(1e-12).unwrap()));
    assert!(!has_graph(path.clone().with_fields(vec![0.1, 0.0, -0.1]).unwrap()));
    assert!(!has_graph(odd_ring.clone().with_pins(vec![(0, 1)]).unwrap()));
    assert!(has_graph(cycle_weights(odd_ring, &[1.0, 1.0, 0.0, 1.0, 1.0])));
    assert!(has_graph(path.with_fields(vec![0.9, 0.0, -0.9]).unwrap().with_pins(vec![(1, 1)]).unwrap()));
}

#[test]
fn a_sample_depends_only_on_its_key_and_lane() {
    let model = generate_model("torus:24x16", 0.44);
    let graph = build_graph(&model);
    let sample = |thread_count: usize, chain_count: usize, first_horizon: u64, seed: u64| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
        pool.install(|| sample_spins(&graph, &create_sweeper(&model, chain_count), chain_count, first_horizon, seed))
    };
    let (expected, max_horizon) = sample(1, 70, 1, 1);
    assert!(max_horizon > 4 && max_horizon.is_power_of_two());
    assert_eq!(sample(3, 70, 1, 1), (expected.clone(), max_horizon));
    assert_eq!(sample(2, 70, 7, 1).0, expected);
    assert_eq!(sample(1, 70, max_horizon + 1, 1), (expected.clone(), max_horizon + 1));
    assert_eq!(sample(2, 1, 3, 1).0, expected[..model.vertex_count()]);
    assert_ne!(sample(1, 70, 1, 2).0, expected);
}

#[test]
fn a_long_ring_has_the_exact_correlation() {
    // The couplings are drawn bond by bond and by skipping, and both fill the buffer several times in a sweep.
    for coupling in [0.8, 0.03] {
        let model = generate_model("torus:20000", coupling);
        let (spins, _) = sample_spins(&build_graph(&model), &create_sweeper(&model, LANES), 40, 4, 1);
        let sum: f64 = spins.windows(2).map(|pair| f64::from(pair[0] * pair[1])).sum();
        let (mean, tolerance) = (sum / spins.len() as f64, 4.5 / (spins.len() as f64).sqrt());
        assert!((mean - coupling.tanh()).abs() < tolerance, "K = {coupling}: {mean}");
    }
}

#[test]
fn the_forests_agree_with_a_search_of_the_unexpired_bonds() {
    const VERTEX_COUNT: u32 = 40;
    const BOND_COUNT: u32 = 70;
    let search_bonds = |bonds: &[u64], [first, second]: [u32; 2]| {
        let grow = |cluster: u64, &bond: &u64| if cluster & bond == 0 { cluster } else { cluster | bond };
        (0..VERTEX_COUNT).fold(1 << first, |cluster, _| bonds.iter().fold(cluster, grow)) >> second & 1 == 1
    };
    let (mut rng, mut forests) = (Key::new(1).rng(), Forests::new(VERTEX_COUNT as usize));
    // For each chain and bond, the bit set of its ends, or 0 if it is closed.
    let (mut bonds, mut connected_count) = ([[0; BOND_COUNT as usize]; 2], 0);
    for _ in 0..100 {
        for time in 1..=BOND_COUNT {
            let first = rng.random_range(0..VERTEX_COUNT);
            let ends = [first, (first + rng.random_range(1..VERTEX_COUNT)) % VERTEX_COUNT];
            let are_open = [rng.random_bool(0.4), rng.random_bool(0.7)];
            let are_connected = forests.are_connected::<2>(ends, time, &mut 0);
            for (chain, bonds) in bonds.iter_mut().enumerate() {
                bonds[time as usize - 1] = 0;
                assert_eq!(are_connected[chain], search_bonds(bonds, ends));
                connected_count += u32::from(are_connected[chain]);
                bonds[time as usize - 1] = u64::from(are_open[chain]) * (1 << ends[0] | 1 << ends[1]);
            }
            forests.insert_bond(ends, time, are_open.map(|is_open| u32::from(is_open) * (time + BOND_COUNT)), &mut 0);
        }
        forests.shift_time(BOND_COUNT);
    }
    assert!((3000..11_000).contains(&connected_count), "{connected_count}");
}

#[test]
fn the_pilot_predicts_the_cost_of_a_nearly_optimal_horizon() {
    for (generator, coupling) in [("torus:24x24", 0.44), ("complete:200", 0.006), ("torus:3x4", 0.5)] {
        let graph = build_graph(&generate_model(generator, coupling));
        let measure_cost = |first_horizon: u64| {
            let mut bounds = BondBounds::new(&graph, &|| false);
            for seed in 0..100 {
                couple_from_the_past(&mut bounds, first_horizon, Key::new(seed)).unwrap();
            }
            bounds.meter.total / 100.0
        };
        let pilot = graph.run_pilot(f64::INFINITY, Key::new(1).named("pilot"), &|| false).unwrap();
        let cost = measure_cost(pilot.first_horizon);
        assert!((0.7..1.4).contains(&(pilot.sample_cost / cost)), "{generator}: {pilot:?}, measured {cost}");
        assert!(cost < measure_cost(pilot.first_horizon / 3) && cost < measure_cost(pilot.first_horizon * 2));
    }
}

#[test]
fn the_pilot_refuses_a_costly_model_early() {
    let graph = build_graph(&generate_model("torus:128x128", 0.44));
    // Polls are at regular costs, so their number measures the work.
    let run_pilot = |max_sample_cost: f64| {
        let poll_count = AtomicUsize::new(0);
        let count_poll = || poll_count.fetch_add(1, Ordering::Relaxed) == usize::MAX;
        (graph.run_pilot(max_sample_cost, Key::new(1), &count_poll), poll_count.into_inner())
    };
    let (pilot, full_poll_count) = run_pilot(f64::INFINITY);
    let sample_cost = pilot.unwrap().sample_cost;
    assert_eq!(run_pilot(1.2 * sample_cost).0, pilot);
    assert_eq!(run_pilot(0.99 * sample_cost).0, None);
    let (pilot, poll_count) = run_pilot(0.1 * sample_cost);
    assert!(pilot.is_none() && 10 * poll_count < full_poll_count, "{poll_count} of {full_poll_count}");
    assert_eq!(run_pilot(0.0), (None, 0));
}

#[test]
fn a_stop_request_ends_the_pilot_and_the_sampler() {
    let model = generate_model("torus:64x64", 0.44);
    let (graph, poll_count) = (build_graph(&model), AtomicUsize::new(0));
    assert_eq!(graph.run_pilot(f64::INFINITY, Key::new(1), &|| true), None);
    let should_stop = || poll_count.fetch_add(1, Ordering::Relaxed) >= 3;
    let sweeper = create_sweeper(&model, LANES);
    let mut block = sweeper.start(LANES, Start::Plus, Key::new(0));
    assert_eq!(graph.sample_block(&sweeper, &mut block, 1 << 40, Key::new(1), &should_stop), None);
}
