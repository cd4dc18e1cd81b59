//! The partition function against exact values, and the convergence status on it.

use heatbath_engine::chains::SimdLevel;
use heatbath_engine::checkpoint::Checkpoint;
use heatbath_engine::{Ending, Estimate, Graph, LogZEstimation, LogZMethod, LogZOptions, Model, Status, log_z};
use serde_json::Value;

use crate::slow_mixing::{build_asymmetric_clique, build_hidden_mode, build_pinned_mode};
use crate::support::{Countdown, build_torus_at, load_small_model, load_small_models, rms, seeded_options};

/// A small budget keeps the runs short.
fn create_options(seed: u64) -> LogZOptions {
    LogZOptions {
        method: LogZMethod::Annealing,
        budget: 0.05,
        compute: seeded_options(seed).compute,
        ..LogZOptions::default()
    }
}

fn estimate(model: &Model, options: &LogZOptions) -> Estimate {
    let summary = log_z(model, options, &()).unwrap();
    summary.estimates.unwrap_or_else(|| panic!("{:?}", summary.convergence)).log_z
}

fn score(estimate: Estimate, exact: &Value) -> f64 {
    (estimate.mean - exact.as_f64().unwrap()) / (estimate.stderr.unwrap() + 1e-9)
}

#[test]
fn both_partition_functions_of_every_small_model_are_correct() {
    for (small, seed) in load_small_models().iter().zip(0..) {
        let actual = log_z(&small.model(), &create_options(seed), &()).unwrap().estimates.unwrap();
        let scores =
            [score(actual.log_z, &small.exact["log_z"]), score(actual.log_z_activity, &small.exact["log_z_activity"])];
        assert!(
            scores.iter().all(|z| z.abs() < 5.0) && actual.log_z.stderr.unwrap() < 0.05,
            "{}: {actual:?}",
            small.name
        );
    }
}

#[test]
fn it_crosses_transitions() {
    for (model, exact) in [build_torus_at(16, 3.0), build_asymmetric_clique(), build_hidden_mode(0)] {
        let actual = estimate(&model, &LogZOptions { budget: 1.0, ..create_options(1) });
        assert!(score(actual, &exact["log_z"]).abs() < 5.0, "{model:?}: {actual:?}, not {}", exact["log_z"]);
    }
}

#[test]
fn the_errors_are_calibrated_and_expose_a_wrong_coupling() {
    let small = load_small_model("k8_gaussian");
    let score = |model: &Model, seed| {
        score(estimate(model, &LogZOptions { budget: 0.01, ..create_options(seed) }), &small.exact["log_z"])
    };
    let spread = rms((0..60).map(|seed| score(&small.model(), seed)));
    assert!((0.7..1.35).contains(&spread), "errors are {spread} times the stated ones");
    assert!(score(&small.model().with_coupling(1.05 * small.coupling).unwrap(), 0) > 5.0);
}

#[test]
fn the_temperature_the_offset_and_huge_weights_count() {
    let pairs = Graph::from_edges(4, &[(0, 1), (2, 3)], Some(&[3e9, -1.0])).unwrap();
    let model = Model::new(pairs, 1.0).unwrap().with_offset(-3e9).unwrap().with_temperature(2.0).unwrap();
    let actual = estimate(&model, &LogZOptions { budget: 1.0, ..create_options(2) });
    assert!(score(actual, &(8.0 * 0.5_f64.cosh()).ln().into()).abs() < 5.0, "{actual:?}");
}

#[test]
fn threads_and_instruction_sets_change_no_bit() {
    let (model, mut options) =
        (load_small_model("k8_gaussian").model(), LogZOptions { budget: 0.01, ..create_options(3) });
    let first = estimate(&model, &options);
    for (simd, threads) in SimdLevel::available().into_iter().cycle().zip([1, 3, 7]) {
        (options.compute.simd, options.compute.threads) = (simd, Some(threads));
        assert_eq!(estimate(&model, &options), first);
    }
}

#[test]
fn a_run_that_cannot_be_trusted_gives_no_estimate() {
    let expect_failure = |model: &Model, budget| {
        let summary = log_z(model, &LogZOptions { budget, ..create_options(4) }, &()).unwrap();
        assert!(summary.convergence.status == Status::Failed && summary.estimates.is_none(), "{summary:?}");
        summary.convergence.message
    };
    assert!(expect_failure(&build_torus_at(128, 3.0).0, 0.1).contains("too small"));
    let glass = Model::generated("torus:6x6x6,weights=normal", 10.0).unwrap();
    assert!(expect_failure(&glass, 2.0).contains("ESS is"));
}

#[test]
fn a_phase_that_cooling_misses_is_refused_although_the_weights_are_even() {
    // The budget ends before the schedule is slow enough for cluster updates.
    for model in [build_hidden_mode(0).0, build_pinned_mode()] {
        let summary = log_z(&model, &LogZOptions { budget: 0.02, ..create_options(6) }, &()).unwrap();
        assert!(summary.estimates.is_none() && summary.convergence.diagnostics.unwrap().evenness > 0.3, "{summary:?}");
        assert!(summary.convergence.message.contains("misses a phase"));
    }
}

#[test]
fn a_monitor_stops_it() {
    let summary = log_z(&build_asymmetric_clique().0, &create_options(5), &Countdown(0.into())).unwrap();
    assert!(summary.run.ended == Ending::Interrupted && summary.estimates.is_none());
}

#[test]
fn resuming_after_interruptions_changes_no_bit() {
    let (model, directory) = (build_torus_at(16, 3.0).0, tempfile::tempdir().unwrap());
    let (path, plain) = (directory.path().join("checkpoint"), LogZOptions { budget: 0.3, ..create_options(7) });
    let options = LogZOptions { checkpoint: Some(path.clone()), ..plain.clone() };
    let run = |poll_count: i64| {
        let monitor = Countdown(poll_count.into());
        let estimation = LogZEstimation::new(&model, &options).monitor(&monitor);
        if path.exists() { estimation.resume(Checkpoint::open(&path).unwrap()) } else { estimation }.run().unwrap()
    };
    let mut runs = (0..).map(|attempt| (attempt, run((50.0 * 1.5_f64.powi(attempt)) as i64)));
    let (interruption_count, resumed) = runs.find(|(_, summary)| summary.run.ended != Ending::Interrupted).unwrap();
    assert!(interruption_count >= 2);
    let expected = estimate(&model, &plain);
    assert_eq!(resumed.estimates.unwrap().log_z, expected);
    // The final checkpoint holds the result.
    assert_eq!(run(i64::MAX).estimates.unwrap().log_z, expected);
}
