//! Errors that allow for states which no chain visited.

use heatbath_engine::{Dynamics, Estimate, Graph, Model, SampleOptions, Sampling, StartFrom};

use crate::slow_mixing::build_clique;
use crate::support::{compute_estimates, fixed_options, seeded_options};

#[track_caller]
fn assert_covers(actual: Estimate, expected: f64, max_error: f64) {
    let error = actual.stderr.unwrap();
    assert!((actual.mean - expected).abs() < 5.0 * error && error < max_error, "{actual:?}, not {expected}");
}

#[test]
fn the_susceptibility_allows_for_an_unseen_opposite_phase() {
    // That phase has a weight of 2·10⁻⁶, and 40% of the variance. A pinned neighbour acts as a field.
    let (clique, exact) = build_clique(100, 0.04, 0.065);
    let expected = 100.0 * (exact["m_squared"].as_f64().unwrap() - exact["magnetization"].as_f64().unwrap().powi(2));
    let get_weighted_edges = |v| (0..v).map(move |u| ((u, v), if v == 100 { 0.065 } else { 0.04 }));
    let (edges, weights): (Vec<_>, Vec<_>) = (0..=100).flat_map(get_weighted_edges).unzip();
    let pinned = Model::new(Graph::from_edges(101, &edges, Some(&weights)).unwrap(), 1.0).unwrap();
    for (model, expected) in [(clique, expected), (pinned.with_pins(vec![(100, 1)]).unwrap(), expected / 1.01)] {
        let options = SampleOptions { dynamics: Dynamics::Cluster, ..fixed_options(1024, 20, 32, 1) };
        assert_covers(compute_estimates(&model, &options).susceptibility.unwrap(), expected, expected);
    }
}

#[test]
fn the_phase_that_a_start_selects_has_its_own_errors() {
    let options = SampleOptions { start: StartFrom::Plus, ..fixed_options(512, 50, 64, 1) };
    let actual = compute_estimates(&Model::generated("torus:32x32", 0.6).unwrap(), &options).magnetization;
    // Yang's spontaneous magnetization.
    assert_covers(actual, (1.0 - 1.2_f64.sinh().powi(-4)).powf(0.125), 2e-4);
}

#[test]
fn a_value_that_never_changed_has_an_error_unless_it_is_certain() {
    // Vertex 0 is pinned, vertex 1 is −1 for certain, and vertex 2 is +1 with the probability p.
    let graph = Graph::from_edges(3, &[(0, 1), (0, 2)], None).unwrap();
    let model = Model::new(graph, 0.5).unwrap().with_fields(vec![0.0, -400.0, -7.5]).unwrap();
    let (model, p) = (model.with_pins(vec![(0, 1)]).unwrap(), 1.0 / (1.0 + 14_f64.exp()));
    let options = SampleOptions { dynamics: Dynamics::Sweep, chains: Some(512), sweeps: Some(16), ..seeded_options(1) };
    let run = Sampling::new(&model, &options).keep_marginals().keep_correlations().run().unwrap();
    let (marginals, correlations) = (run.marginals.unwrap(), run.correlations.unwrap());
    let (marginal_errors, correlation_errors) = (marginals.stderr.unwrap(), correlations.stderr.unwrap());
    assert_eq!(marginals.mean[..2], [1.0, 0.0]);
    assert!((marginals.mean[2] - p).abs() < 5.0 * marginal_errors[2] && marginal_errors[2] < 1e-5 * p);
    let counted =
        Sampling::new(&model, &fixed_options(512, 10, 16, 1)).keep_marginals().run().unwrap().marginals.unwrap();
    assert_eq!(counted.mean, [1.0, 0.0, 0.0]);
    assert_eq!([marginal_errors[0], marginal_errors[1], correlation_errors[0]], [0.0; 3]);
    for ratio in [counted.stderr.unwrap()[2] / p, correlation_errors[1] / (2.0 * p)] {
        assert!((0.5..2.0).contains(&ratio), "the error is {ratio} times the bias");
    }
    let actual = run.summary.estimates.unwrap();
    assert_covers(actual.magnetization, (2.0 * p - 1.0) / 3.0, 1e-5);
    assert_covers(actual.total_energy, -406.5 + 14.0 * p, 1e-4);
    assert_covers(actual.susceptibility.unwrap(), 4.0 * p / 3.0, 1e-5);
    assert_covers(actual.specific_heat.unwrap(), 196.0 * p / 3.0, 1e-3);
}

fn create_sweep_options(sweeps: u64) -> SampleOptions {
    SampleOptions { dynamics: Dynamics::Sweep, measure_every: Some(1), ..fixed_options(512, 8, sweeps, 1) }
}

#[test]
fn the_energy_of_a_frozen_model_has_full_precision() {
    let fields: Vec<f64> = (0..2304).map(|vertex| 30.0 + 10.0 * f64::from(vertex).sin()).collect();
    let expected = -0.6 - fields.iter().sum::<f64>() / 2304.0;
    let model = Model::generated("torus:48x48", 0.3).unwrap().with_fields(fields).unwrap();
    let actual = compute_estimates(&model, &create_sweep_options(16)).energy;
    assert!((actual.mean - expected).abs() < 1e-12, "{actual:?}, not {expected}");
}

#[test]
fn one_large_weight_does_not_round_the_small_ones() {
    let small_weight = 1.0001051e-3;
    let mut weights = vec![small_weight; 4608];
    weights[0] = 40.0;
    let model = Model::generated("torus:48x48", 1.0).unwrap().with_weights(&weights).unwrap();
    let actual = compute_estimates(&model, &create_sweep_options(16));
    // The heavy edge is always satisfied, so the energy follows from the count of satisfied edges.
    let expected = -40.0 - small_weight * (4608.0 * actual.edge_correlation.unwrap().mean - 1.0);
    assert!((actual.total_energy.mean - expected).abs() < 1e-10, "{:?}, not {expected}", actual.total_energy);
}

#[test]
fn the_energy_errors_cover_the_bias_of_reduced_precision() {
    // The fields cancel the couplings to the pinned vertex, so the energy is constant, unlike its estimated variance.
    let edges: Vec<_> = (1..3000).map(|vertex| (0, vertex)).collect();
    let fields = (0..3000).map(|vertex| if vertex == 0 { 1.0 } else { -0.3 }).collect();
    let model = Model::new(Graph::from_edges(3000, &edges, None).unwrap(), 0.3).unwrap().with_fields(fields).unwrap();
    let model = model.with_pins(vec![(0, 1)]).unwrap();
    let actual = compute_estimates(&model, &create_sweep_options(16));
    assert!((actual.total_energy.mean + 1.0).abs() > 1e-7, "the weights were not rounded");
    assert_covers(actual.total_energy, -1.0, 1e-2);
}
