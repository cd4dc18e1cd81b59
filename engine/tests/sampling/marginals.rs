//! Marginals that are means of conditional probabilities: their gain, their precision and their errors.

use heatbath_engine::{Dynamics, Graph, ItemEstimates, Model, SampleOptions, Sampling, StartFrom};

use crate::support::{rms, seeded_options};

/// Sweeps from exact starts, so that elimination replaces no estimate.
fn sweep_options(chains: usize, sweeps: u64) -> SampleOptions {
    let (dynamics, start, measure_every) = (Dynamics::Sweep, StartFrom::Exact, Some(2));
    SampleOptions { dynamics, start, chains: Some(chains), sweeps: Some(sweeps), measure_every, ..seeded_options(1) }
}

fn estimate_marginals(model: &Model, options: &SampleOptions) -> ItemEstimates {
    Sampling::new(model, options).keep_marginals().run().unwrap().marginals.unwrap()
}

/// The deviations from the exact marginals, in standard errors.
fn compute_scores(actual: &ItemEstimates, expected: &[f64]) -> Vec<f64> {
    let errors = actual.stderr.as_ref().unwrap();
    actual.mean.iter().zip(expected).zip(errors).map(|((mean, expected), error)| (mean - expected) / error).collect()
}

/// Disjoint edges with `coupling`, whose ends have `fields`.
/// As many isolated vertices follow, so that conditional probabilities are worth their cost at any coupling.
fn build_pairs(pair_count: u32, coupling: f64, fields: [f64; 2]) -> Model {
    let edges: Vec<_> = (0..pair_count).map(|pair| (2 * pair, 2 * pair + 1)).collect();
    let graph = Graph::from_edges(4 * pair_count as usize, &edges, None).unwrap();
    Model::new(graph, coupling).unwrap().with_fields(fields.repeat(2 * pair_count as usize)).unwrap()
}

/// The exact marginals of the pairs of [`build_pairs`].
fn solve_pairs(pair_count: usize, coupling: f64, [first, second]: [f64; 2]) -> Vec<f64> {
    let get_marginal =
        |own: f64, other: f64| 1.0 / (1.0 + (-2.0 * own).exp() * (other - coupling).cosh() / (other + coupling).cosh());
    [get_marginal(first, second), get_marginal(second, first)].repeat(pair_count)
}

#[test]
fn weak_couplings_gain_with_calibrated_errors() {
    for (generator, coupling) in [("torus:3000", 0.1), ("tree:n=3000,d=5,weights=normal", 0.1), ("torus:3000", 1e-6)] {
        let model = Model::generated(generator, coupling).unwrap();
        let model = model.with_fields((0..3000).map(|vertex| 0.5 * f64::from(vertex).sin()).collect()).unwrap();
        let options = SampleOptions { chains: Some(2), sweeps: Some(1), ..seeded_options(1) };
        let exact = estimate_marginals(&model, &options).mean;
        for (chains, sweeps) in [(1, 2000), (7, 400), (33, 100), (512, 20), (1300, 4)] {
            let actual = estimate_marginals(&model, &sweep_options(chains, sweeps));
            let (scores, name) =
                (compute_scores(&actual, &exact), format!("{generator}, K = {coupling}, {chains} chains"));
            let max_score = scores.iter().fold(0.0, |max, score| score.abs().max(max));
            assert!(max_score < 5.5, "{name}: a marginal is {max_score} errors off");
            let ratio = rms(scores);
            assert!((0.75..1.1).contains(&ratio), "{name}: the true error is {ratio:.2} times the stated one");
            let counting_error = 0.5 / (chains as f64 * sweeps as f64 / 2.0).sqrt();
            assert!(rms(actual.stderr.unwrap()) < 2.0 * coupling * counting_error, "{name}");
        }
    }
}

#[test]
fn a_folded_torus_gains_with_calibrated_errors() {
    let model = Model::generated("torus:128x128", 0.05).unwrap();
    for chains in [1, 7, 33] {
        let actual = estimate_marginals(&model, &sweep_options(chains, 400));
        let ratio = rms(compute_scores(&actual, &vec![0.5; model.vertex_count()]));
        assert!((0.75..1.1).contains(&ratio), "{chains} chains: the true error is {ratio:.2} times the stated one");
        assert!(rms(actual.stderr.unwrap()) < 0.15 * 0.5 / (200.0 * chains as f64).sqrt(), "{chains} chains");
    }
}

#[test]
fn the_floor_hides_no_gain_beside_a_hub_or_at_a_high_degree() {
    for generator in ["ba:n=2000,m=2", "gnp:n=2000,p=0.05"] {
        let actual = estimate_marginals(&Model::generated(generator, 0.002).unwrap(), &sweep_options(1, 800));
        let ratio = rms(compute_scores(&actual, &[0.5; 2000]));
        assert!((0.7..1.1).contains(&ratio), "{generator}: the true error is {ratio:.2} times the stated one");
    }
}

#[test]
fn marginals_near_0_and_1_keep_their_precision() {
    // The small probability comes from the vertex's own field, or from a neighbour that its field fixes.
    for (coupling, fields) in [(0.2, [13.8, 0.1]), (13.8, [0.0, 30.0])] {
        for (sign, chains) in [(1.0, 3), (1.0, 1024), (-1.0, 3), (-1.0, 1024)] {
            let fields = fields.map(|field| sign * field);
            let actual = estimate_marginals(&build_pairs(1, coupling, fields), &sweep_options(chains, 10_000));
            let (expected, error) = (solve_pairs(1, coupling, fields)[0], actual.stderr.unwrap()[0]);
            let is_accurate = (actual.mean[0] - expected).abs() < 5.0 * error && error < 2e-14;
            assert!(is_accurate, "{fields:?}, {chains} chains: {} ± {error}, not {expected}", actual.mean[0]);
        }
    }
}

#[test]
fn errors_cover_a_rare_neighbour_that_carries_the_marginal() {
    // The second spin is +1 in about 0.03 to 30 of the measurements, and then raises the first's odds by e^12.
    for field in [-3.5, -2.0, -1.0, -0.3] {
        let fields = [-4.0, field];
        let actual = estimate_marginals(&build_pairs(1000, 3.0, fields), &sweep_options(64, 400));
        assert!((12_800.0 * actual.mean[0]).fract() != 0.0, "the spins were counted");
        let scores = compute_scores(&actual, &solve_pairs(1000, 3.0, fields));
        let max_score = scores.iter().fold(0.0, |max, score| score.abs().max(max));
        assert!(max_score < 5.5, "field {field}: a marginal is {max_score} errors off");
        assert!(rms(actual.stderr.unwrap()) < 1e-3, "field {field}");
    }
}

#[test]
fn a_given_start_or_burn_in_counts_the_spins() {
    let model = build_pairs(1, 0.1, [0.0; 2]);
    let unmoved = SampleOptions { start: StartFrom::Plus, ..sweep_options(64, 0) };
    assert_eq!(estimate_marginals(&model, &unmoved).mean, [1.0; 4]);
    let with_burn_in = SampleOptions { start: StartFrom::Auto, burn_in: Some(100), ..sweep_options(64, 2) };
    assert_eq!((64.0 * estimate_marginals(&model, &with_burn_in).mean[0]).fract(), 0.0);
}
