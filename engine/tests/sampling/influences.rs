//! Influences from coupled chains, against enumeration and against products along a tree.

use heatbath_engine::{Estimate, Graph, InfluenceOptions, InfluenceRow, Model, Status, influence};

use crate::support::{load_small_model, load_small_models, rms, seeded_options, widen};

fn estimate_row(model: &Model, vertex: u32, seed: u64) -> InfluenceRow {
    influence(&widen(model), vertex, &InfluenceOptions { sweeps: Some(8), compute: seeded_options(seed).compute }, &())
        .unwrap()
}

fn score(estimate: Estimate, exact: f64) -> f64 {
    (estimate.mean - exact) / estimate.stderr.unwrap()
}

/// The largest error of a row or of its absolute sum, in standard errors.
fn compute_max_z_score(actual: &InfluenceRow, exact: &[f64]) -> f64 {
    let row = actual.row.as_ref().unwrap();
    let entries = row.mean.iter().zip(row.stderr.as_ref().unwrap()).zip(exact);
    let scores = entries.map(|((mean, error), exact)| (mean - exact).abs() / error.max(1e-12));
    scores.fold(score(actual.abs_sum.unwrap(), exact.iter().map(|entry| entry.abs()).sum()).abs(), f64::max)
}

fn load_exact_row(name: &str, vertex: usize) -> Vec<f64> {
    serde_json::from_value(load_small_model(name).exact["influence_matrix"][vertex].clone()).unwrap()
}

#[test]
fn rows_match_enumeration_and_a_wrong_coupling_does_not() {
    for (small, seed) in load_small_models().iter().zip(0..) {
        let vertex = small.n / 2;
        let score = compute_max_z_score(
            &estimate_row(&small.model(), vertex as u32, seed),
            &load_exact_row(&small.name, vertex),
        );
        // The errors have 15 degrees of freedom.
        assert!(score < 7.0, "{}: {score}", small.name);
    }
    let petersen = load_small_model("petersen_antiferro");
    let wrong = petersen.model().with_coupling(1.1 * petersen.coupling).unwrap();
    assert!(compute_max_z_score(&estimate_row(&wrong, 0, 1), &load_exact_row(&petersen.name, 0)) > 7.0);
}

#[test]
fn errors_of_the_sum_are_the_true_ones_on_a_signed_path() {
    let (path, t) = (Model::generated("grid:40,weights=pm", 0.5).unwrap(), 0.5_f64.tanh());
    let spread = rms((0..40).map(|seed| score(estimate_row(&path, 0, seed).abs_sum.unwrap(), t / (1.0 - t))));
    assert!((0.6..1.6).contains(&spread), "{spread}");
}

#[test]
fn noise_in_entries_that_cancel_is_not_reported_as_influence() {
    // Vertex 0 reaches each of the others by two paths of opposite sign, so only its two neighbours feel it.
    let (mut edges, mut weights) = (vec![(0, 1), (0, 2)], vec![1.0, 1.0]);
    for vertex in 3..200 {
        edges.extend([(1, vertex), (2, vertex)]);
        weights.extend(if vertex % 2 == 0 { [0.02, -0.02] } else { [-0.02, 0.02] });
    }
    let model = Model::new(Graph::from_edges(200, &edges, Some(&weights)).unwrap(), 0.5).unwrap();
    // Summing out the others leaves a factor cosh(0.02)^197 on states where the two neighbours differ.
    let exact = 2.0 * 1_f64.sinh() / (1_f64.cosh() + 0.02_f64.cosh().powi(197));
    let actual = estimate_row(&model, 0, 1);
    let sum = actual.abs_sum.unwrap();
    assert!(score(sum, exact).abs() < 3.0 && sum.stderr.unwrap() < 0.05, "{sum:?}, not {exact}");
}

#[test]
fn chains_that_do_not_coalesce_are_diagnosed_or_refused() {
    let glass = Model::generated("complete:40,weights=normal", 0.08).unwrap();
    assert_eq!(estimate_row(&glass, 0, 1).status, Status::Diagnosed);
    let frozen_pair = Graph::from_edges(3, &[(0, 1), (1, 2)], Some(&[0.1, 30.0])).unwrap();
    let refused = estimate_row(&Model::new(frozen_pair, 1.0).unwrap(), 0, 1);
    assert!(refused.status == Status::Failed && refused.row.is_none() && refused.abs_sum.is_none());
}

#[test]
fn a_pinned_vertex_is_named() {
    let error =
        influence(&load_small_model("grid3x3_pinned").model(), 8, &InfluenceOptions::default(), &()).unwrap_err();
    assert!(error.to_string().contains("vertex 8 is pinned"), "{error}");
}
