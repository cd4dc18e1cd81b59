//! Elimination and random clusters as parts of `sample` and `log-z`: their samples, and the choice between them.

use std::sync::atomic::AtomicI64;

use heatbath_engine::backend::CpuBackend;
use heatbath_engine::chains::SimdLevel;
use heatbath_engine::{
    Dynamics, Ending, Graph, LogZMethod, LogZOptions, Model, SampleOptions, Sampling, StartFrom, Status, log_z,
    measure_width, sample,
};

use crate::support::{
    Countdown, assert_agrees, assert_distribution_on, build_torus_at, load_small_model, load_small_models,
    run_recording, seeded_options,
};

fn start_options(start: StartFrom, dynamics: Dynamics) -> SampleOptions {
    SampleOptions { start, dynamics, chains: Some(50_000), sweeps: Some(0), ..seeded_options(1) }
}

/// The models side by side, at K = T = 1.
fn join_models(models: &[Model]) -> Model {
    let (mut ends, mut weights, mut fields) = (Vec::new(), Vec::new(), Vec::new());
    for model in models {
        let first = fields.len() as u32;
        ends.extend(model.graph().unwrap().edge_list().map(|(u, v, _)| (first + u, first + v)));
        weights.extend(model.edge_weights().unwrap().iter().map(|weight| model.coupling() * weight));
        fields.extend(model.fields());
    }
    Model::new(Graph::from_edges(fields.len(), &ends, Some(&weights)).unwrap(), 1.0)
        .unwrap()
        .with_fields(fields)
        .unwrap()
}

/// A frustrated model that no dynamics mixes.
fn build_frozen_model() -> Model {
    let model = Model::generated("complete:12,weights=pm", 400.0).unwrap();
    model.with_fields((0..12).map(|vertex| 0.1 * f64::from(vertex) - 0.5).collect()).unwrap()
}

#[test]
fn samples_by_elimination_follow_the_distribution() {
    for small in load_small_models() {
        for dynamics in [Dynamics::Auto, Dynamics::Sweep] {
            let options = start_options(StartFrom::Elimination, dynamics);
            assert_eq!(assert_distribution_on(&CpuBackend, &small, &options), Status::Exact);
        }
    }
}

#[test]
fn samples_by_random_clusters_follow_the_distribution() {
    for name in ["k10_low_temperature", "torus4x4_critical", "petersen_ferro"] {
        let options = start_options(StartFrom::RandomCluster, Dynamics::Auto);
        assert_eq!(assert_distribution_on(&CpuBackend, &load_small_model(name), &options), Status::Exact);
    }
}

#[test]
fn samples_of_wide_tables_have_the_exact_correlations() {
    let pairs = (0..18).flat_map(|hidden| (18..50).map(move |visible| (hidden, visible)));
    let (ends, weights): (Vec<_>, Vec<_>) = pairs.map(|(u, v)| ((u, v), 0.4 * f64::from(u * v + v).sin())).unzip();
    let model =
        Model::new(Graph::from_edges(50, &ends, Some(&weights)).unwrap(), 1.0).unwrap().with_field(0.1).unwrap();
    let get_correlations = |dynamics| {
        let options = SampleOptions { chains: Some(20_001), ..start_options(StartFrom::Elimination, dynamics) };
        Sampling::new(&model, &options).keep_correlations().run().unwrap().correlations.unwrap()
    };
    let (exact, sampled) = (get_correlations(Dynamics::Auto), get_correlations(Dynamics::Sweep));
    for ((mean, error), expected) in sampled.mean.iter().zip(sampled.stderr.unwrap()).zip(exact.mean) {
        assert!((mean - expected).abs() < 5.5 * error, "{mean} ± {error}, not {expected}");
    }
}

#[test]
fn the_draws_of_one_frozen_chain_are_independent_and_keep_small_probabilities() {
    let model = Model::generated("complete:2", 50.0).unwrap();
    let options = SampleOptions { chains: Some(1), sweeps: Some(10_000), thin: Some(1), ..seeded_options(2) };
    let spins = run_recording(&model, &options).samples.unwrap().spins;
    let flip_count = spins.chunks(2).zip(spins[2..].chunks(2)).filter(|(before, after)| before != after).count();
    assert!((4750..5250).contains(&flip_count), "{flip_count}");

    // Each spin is −1 with a probability of 10⁻⁵.
    let model = Model::generated("grid:100", 0.0).unwrap().with_field(0.5 * 1e5_f64.ln()).unwrap();
    let options = SampleOptions { chains: Some(200_000), sweeps: Some(0), ..seeded_options(2) };
    let minus_count = run_recording(&model, &options).samples.unwrap().spins.iter().filter(|&&spin| spin < 0).count();
    assert!((130..270).contains(&minus_count), "{minus_count}");
}

#[test]
fn threads_and_the_simd_level_change_no_bit() {
    for graph in ["complete:17,weights=normal", "torus:24x24"] {
        let model = Model::generated(graph, 0.6).unwrap().with_field(0.01).unwrap();
        let run = |threads, simd| {
            let mut options = SampleOptions { chains: Some(100), sweeps: Some(8), ..seeded_options(3) };
            (options.compute.threads, options.compute.simd) = (Some(threads), simd);
            let run = run_recording(&model, &options);
            assert_eq!(run.summary.convergence.status, Status::Exact);
            (run.summary.estimates, run.marginals, run.correlations, run.samples.unwrap().spins)
        };
        let expected = run(1, SimdLevel::Scalar);
        SimdLevel::available().into_iter().for_each(|simd| assert!(run(3, simd) == expected, "{graph} on {simd}"));
    }
}

#[test]
fn a_frozen_component_is_eliminated_beside_each_kind_of_wide_one() {
    let (frozen, options) = (build_frozen_model(), SampleOptions { chains: Some(512), ..seeded_options(4) });
    let alone = run_recording(&frozen, &options);
    let frozen_energy = alone.summary.estimates.unwrap().total_energy.mean;
    let (warm, warm_exact) = build_torus_at(64, 1.8);
    let (cold, cold_exact) = build_torus_at(64, 3.0);
    for (wide, exact, dynamics) in [(warm, warm_exact, Dynamics::Sweep), (cold, cold_exact, Dynamics::Cluster)] {
        let options = SampleOptions { sweeps: Some(16), ..options.clone() };
        let run = run_recording(&join_models(&[frozen.clone(), wide]), &options);
        assert_eq!((run.summary.convergence.status, run.summary.run.dynamics), (Status::Exact, dynamics));
        assert_eq!(run.summary.run.elimination.unwrap().vertices, 12);
        assert_eq!(run.marginals.unwrap().mean[..12], alone.marginals.as_ref().unwrap().mean[..]);
        let (energy, expected) =
            (run.summary.estimates.unwrap().total_energy, 4096.0 * exact["energy"].as_f64().unwrap());
        assert!((energy.mean - frozen_energy - expected).abs() < 5.0 * energy.stderr.unwrap(), "{energy:?}");
        assert!(energy.stderr.unwrap() < 2.0);
    }
}

#[test]
fn a_cold_ferromagnet_beside_a_warm_glass_is_exact() {
    let ((cold, exact), glass) = (build_torus_at(16, 3.0), Model::generated("complete:40,weights=pm", 0.02).unwrap());
    let options = SampleOptions { chains: Some(4096), sweeps: Some(0), ..seeded_options(5) };
    let [joined, glass] = [join_models(&[glass.clone(), cold]), glass].map(|model| sample(&model, &options).unwrap());
    assert_eq!((joined.convergence.status, joined.run.dynamics), (Status::Exact, Dynamics::Cluster));
    let [joined, glass] = [joined, glass].map(|summary| summary.estimates.unwrap());
    let error = joined.total_energy.mean - glass.total_energy.mean - 256.0 * exact["energy"].as_f64().unwrap();
    assert!(error.abs() < 6.0 * joined.total_energy.stderr.unwrap(), "{error}");
    assert!(joined.magnetization.mean.abs() < 5.0 * joined.magnetization.stderr.unwrap());
}

#[test]
fn a_few_chains_that_may_be_frozen_at_their_exact_samples_state_no_errors() {
    let options =
        SampleOptions { chains: Some(4), sweeps: Some(400_000), ..start_options(StartFrom::Exact, Dynamics::Sweep) };
    let summary = sample(&Model::generated("torus:6x6", 2.0).unwrap(), &options).unwrap();
    let magnetization = summary.estimates.unwrap().magnetization;
    assert!(magnetization.stderr.is_none_or(|error| error > 0.3), "{magnetization:?}");
}

#[test]
fn a_precision_that_frozen_chains_might_never_reach_is_rejected() {
    let options = SampleOptions {
        sweeps: None,
        precision: Some(0.01),
        ..start_options(StartFrom::RandomCluster, Dynamics::Sweep)
    };
    let message = sample(&Model::generated("torus:6x6", 2.0).unwrap(), &options).unwrap_err().to_string();
    assert!(message.contains("might never be reached"), "{message}");
}

#[test]
fn a_weak_component_does_not_take_the_budget_of_a_strong_one() {
    let [weak, strong] = [0.001, 3.0].map(|coupling| Model::generated("complete:18,weights=pm", coupling).unwrap());
    // The budget has room for the tables of one of them.
    let options = LogZOptions { budget: 0.01, ..LogZOptions::default() };
    let summary = log_z(&join_models(&[weak, strong]), &options, &()).unwrap();
    assert_eq!(summary.run.elimination.unwrap().vertices, 18);
}

#[test]
fn huge_terms_cancel_at_any_temperature_and_a_hub_keeps_its_precision() {
    let graph = Graph::from_edges(3, &[(0, 1), (0, 2)], Some(&[1e14, 2e14])).unwrap();
    let model =
        Model::new(graph, 1.0).unwrap().with_fields(vec![-3e14, 9e14, 0.0]).unwrap().with_pins(vec![(2, 1)]).unwrap();
    let marginals = run_recording(&model.with_temperature(0.9).unwrap(), &seeded_options(1)).marginals.unwrap();
    assert!((marginals.mean[0] - 0.5).abs() < 1e-12, "{marginals:?}");

    let leaves: Vec<_> = (1..=100_000).map(|leaf| (0, leaf)).collect();
    let star = Model::new(Graph::from_edges(100_001, &leaves, None).unwrap(), 1.1).unwrap();
    let actual = log_z(&star, &LogZOptions::default(), &()).unwrap().estimates.unwrap().log_z;
    let expected = 2_f64.ln() + 1e5 * (2.0 * 1.1_f64.cosh()).ln();
    assert!((actual.mean - expected).abs() < actual.stderr.unwrap() && actual.stderr.unwrap() < 1e-8, "{actual:?}");
}

#[test]
fn only_the_wide_component_is_diagnosed_or_annealed() {
    let (frozen, wide) = (build_frozen_model(), Model::generated("complete:100,weights=pm", 0.04).unwrap());
    let (joined, options) =
        (join_models(&[wide.clone(), frozen.clone()]), SampleOptions { chains: Some(512), ..seeded_options(5) });
    let summaries = [&joined, &wide, &frozen].map(|model| sample(model, &options).unwrap());
    assert_eq!(
        summaries.each_ref().map(|summary| summary.convergence.status),
        [Status::Diagnosed, Status::Diagnosed, Status::Exact]
    );
    let options = LogZOptions { compute: options.compute, ..LogZOptions::default() };
    let energies = summaries.map(|summary| summary.estimates.unwrap().total_energy);
    let log_zs = [&joined, &wide, &frozen].map(|model| log_z(model, &options, &()).unwrap().estimates.unwrap().log_z);
    for [joined, wide, frozen] in [energies, log_zs] {
        let error = joined.stderr.unwrap().hypot(wide.stderr.unwrap());
        assert!((joined.mean - wide.mean - frozen.mean).abs() < 5.0 * error && error < 0.1, "{joined:?}");
    }
}

#[test]
fn an_ordered_torus_is_exact_by_default() {
    let (model, exact) = build_torus_at(64, 3.0);
    let summary = sample(&model, &seeded_options(6)).unwrap();
    assert_eq!((summary.convergence.status, summary.run.dynamics), (Status::Exact, Dynamics::Cluster));
    assert_agrees(&summary.estimates.unwrap(), &exact, "the ordered torus");
}

#[test]
fn a_precision_needs_no_long_run_where_the_means_are_exact() {
    let options = SampleOptions { precision: Some(1e-7), ..seeded_options(6) };
    let summary = sample(&Model::generated("tree:n=100,d=3", 2.0).unwrap(), &options).unwrap();
    assert!(summary.run.ended == Ending::Precision && summary.convergence.warnings.is_empty());
    assert!((summary.estimates.unwrap().edge_correlation.unwrap().mean - 2_f64.tanh()).abs() < 1e-12);
}

#[test]
fn a_method_that_does_not_apply_fails_with_the_cause() {
    let get_message = |graph, start| {
        let summary = sample(&Model::generated(graph, 0.3).unwrap(), &start_options(start, Dynamics::Auto)).unwrap();
        assert!(summary.convergence.status == Status::Failed && summary.estimates.is_none());
        summary.convergence.message
    };
    assert!(get_message("complete:60", StartFrom::Elimination).contains("width of 59, and its tables need 2^62 bytes"));
    assert!(get_message("torus:6x6,weights=pm", StartFrom::RandomCluster).contains("frustrated"));
    let options = LogZOptions { method: LogZMethod::Elimination, ..LogZOptions::default() };
    let summary = log_z(&Model::generated("torus:64x64", 0.3).unwrap(), &options, &()).unwrap();
    assert!(summary.convergence.status == Status::Failed && summary.convergence.message.contains("width of 128"));
}

#[test]
fn a_stop_at_any_point_gives_exact_values_or_none() {
    let (model, options) =
        (Model::generated("complete:17", 0.1).unwrap(), SampleOptions { chains: Some(64), ..seeded_options(7) });
    let expected = sample(&model, &options).unwrap().estimates.unwrap().energy;
    let mut stopped_count = 0;
    for polls in 0..80 {
        let summary = Sampling::new(&model, &options).monitor(&Countdown(AtomicI64::new(polls))).run().unwrap().summary;
        stopped_count += usize::from(summary.run.ended == Ending::Interrupted);
        match summary.estimates {
            Some(estimates) => assert_eq!(estimates.energy, expected),
            None => assert_eq!(summary.convergence.status, Status::Interrupted),
        }
    }
    assert!(stopped_count > 10);
}

#[test]
fn the_width_is_that_of_the_best_known_order() {
    let get_width = |graph| measure_width(&Model::generated(graph, 1.0).unwrap()).unwrap().width;
    let graphs = ["tree:n=5000,d=3", "torus:5000", "grid:20x20", "grid:9x3000", "complete:30", "grid:90x90"];
    assert_eq!(graphs.map(get_width), [1, 2, 20, 9, 29, 90]);
}
