//! Runs that end at a precision, at a time or on request, and runs that are refused.

use heatbath_engine::{Dynamics, Ending, ErrorKind, Graph, Model, SampleOptions, Sampling, Status, sample};

use crate::slow_mixing::build_clique;
use crate::support::{Countdown, assert_agrees, build_torus, fixed_options, run_recording, seeded_options};

#[test]
fn a_precision_is_reached_with_little_excess() {
    let (model, exact) = build_torus(16);
    for (chains, precision) in [(1, 4e-3), (1024, 5e-4)] {
        let mut options = SampleOptions { chains: Some(chains), precision: Some(precision), ..seeded_options(1) };
        let summary = sample(&model, &options).unwrap();
        let actual = summary.estimates.unwrap();
        let error = actual.magnetization.stderr.unwrap().max(actual.energy.stderr.unwrap());
        assert!(summary.run.ended == Ending::Precision && (precision / 2.0..=precision).contains(&error), "{error}");
        assert_agrees(&actual, &exact, "to a precision");
        options.compute.threads = Some(1);
        assert_eq!(sample(&model, &options).unwrap().estimates, Some(actual));
    }
}

#[test]
fn one_chain_that_stays_in_a_mode_has_not_reached_a_precision() {
    // The bounding chains coalesce, but a chain reverses only once in very many sweeps.
    let model = Model::generated("complete:10", 0.35).unwrap();
    let options = SampleOptions { chains: Some(1), sweeps: Some(20_000), precision: Some(0.01), ..seeded_options(1) };
    let options = SampleOptions { dynamics: Dynamics::Sweep, ..options };
    let summary = sample(&model, &options).unwrap();
    let actual = summary.estimates.unwrap().magnetization;
    assert!(summary.convergence.status == Status::Exact && actual.mean.abs() > 0.9 && actual.stderr.unwrap() > 0.5);
    assert_eq!(summary.run.ended, Ending::Finished);
    assert!(summary.convergence.warnings.join(" ").contains("too short"));
}

#[test]
fn a_precision_is_not_reached_before_a_light_mode_is_seen() {
    // 2% of the clique's weight is in its opposite phase. The field at one more vertex hides that from the error floor.
    let expected = (10.0 * build_clique(10, 0.25, 0.2).1["magnetization"].as_f64().unwrap() + 1.0) / 11.0;
    let edges: Vec<_> = (0..10).flat_map(|v| (0..v).map(move |u| (u, v))).collect();
    let model = Model::new(Graph::from_edges(11, &edges, None).unwrap(), 0.25).unwrap();
    let model = model.with_fields([0.2; 10].into_iter().chain([50.0]).collect()).unwrap();
    for (chains, seed) in [16, 32, 100].into_iter().flat_map(|chains| (0..5).map(move |seed| (chains, seed))) {
        let options = SampleOptions { chains: Some(chains), precision: Some(0.03), ..seeded_options(seed) };
        let actual =
            sample(&model, &SampleOptions { dynamics: Dynamics::Sweep, ..options }).unwrap().estimates.unwrap();
        let actual = actual.magnetization;
        assert!((actual.mean - expected).abs() < 5.0 * actual.stderr.unwrap(), "{chains} chains: {actual:?}");
    }
}

#[test]
fn sweeps_cap_a_precision_with_a_warning() {
    let summary =
        sample(&build_torus(16).0, &SampleOptions { precision: Some(1e-6), ..fixed_options(512, 100, 50, 2) }).unwrap();
    assert_eq!((summary.run.sweeps, summary.run.ended), (50, Ending::Finished));
    assert!(summary.convergence.warnings[0].contains("before it reached"));
}

#[test]
fn a_time_limit_ends_every_chain_at_one_measured_sweep() {
    let model = Model::generated("torus:32x32", 0.2).unwrap();
    let open = SampleOptions {
        sweeps: None,
        measure_every: Some(500),
        time_limit: "1s".parse().ok(),
        ..fixed_options(600, 1, 0, 3)
    };
    let timed = run_recording(&model, &open);
    assert_eq!(timed.summary.run.ended, Ending::TimeLimit);
    let same =
        run_recording(&model, &SampleOptions { sweeps: Some(timed.summary.run.sweeps), time_limit: None, ..open });
    assert_eq!(timed.summary.estimates, same.summary.estimates);
    assert!(timed.samples == same.samples && timed.trace == same.trace);
}

#[test]
fn an_interrupted_run_gives_what_it_has_and_saves_nothing() {
    let (model, exact) = build_torus(16);
    let directory = tempfile::tempdir().unwrap();
    let stop_after = |poll_count: i64, chains: usize, sweeps: u64| {
        let save_samples = Some(directory.path().join("samples.npy"));
        let options = SampleOptions { chains: Some(chains), sweeps: Some(sweeps), save_samples, ..seeded_options(4) };
        let summary = Sampling::new(&model, &options).monitor(&Countdown(poll_count.into())).run().unwrap().summary;
        assert_eq!((summary.run.ended, directory.path().read_dir().unwrap().count()), (Ending::Interrupted, 0));
        summary
    };
    let none_began = stop_after(3, 512, 100);
    assert!(none_began.estimates.is_none() && none_began.convergence.status == Status::Interrupted);

    let all_began = stop_after(3000, 512, 1 << 40);
    assert_eq!(all_began.convergence.status, Status::Exact);
    assert_agrees(&all_began.estimates.unwrap(), &exact, "a partial run");

    let some_began = stop_after(3000, 1 << 30, 0);
    assert!(some_began.estimates.is_some() && some_began.run.chains < 1 << 20);
    assert_eq!(some_began.convergence.status, Status::Unchecked);
}

#[test]
fn impossible_requests_are_refused() {
    let model = Model::generated("torus:16x16", 0.1).unwrap();
    let base = fixed_options(512, 1, 1, 5);
    for (options, cause) in [
        (SampleOptions { chains: Some(0), ..base.clone() }, "--chains"),
        (SampleOptions { measure_every: Some(0), ..base.clone() }, "--measure-every"),
        (SampleOptions { precision: Some(f64::NAN), ..base.clone() }, "--precision"),
        (SampleOptions { precision: Some(1e-13), sweeps: None, ..base.clone() }, "increase it"),
        (SampleOptions { thin: Some(2), ..base.clone() }, "no draw"),
        (SampleOptions { thin: Some(2), sweeps: None, ..base.clone() }, "`--sweeps`"),
        (SampleOptions { start: "plsu".parse().unwrap(), ..base.clone() }, "no file `plsu`"),
        (SampleOptions { chains: Some(1 << 40), precision: Some(0.1), ..base.clone() }, "of memory"),
    ] {
        let error = sample(&model, &options).unwrap_err();
        assert!(error.kind() == ErrorKind::BadInput && error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_trial_that_is_stopped_has_not_passed() {
    // Plain sweeps never cross between this model's phases.
    let model = Model::generated("torus:8x8", 2.0).unwrap().with_field(0.01).unwrap();
    let options = SampleOptions { dynamics: Dynamics::Sweep, ..seeded_options(4) };
    for poll_count in (6..18).map(|doublings| 1 << doublings) {
        let summary = Sampling::new(&model, &options).monitor(&Countdown(poll_count.into())).run().unwrap().summary;
        let expected = if summary.run.ended == Ending::Interrupted { Status::Interrupted } else { Status::Failed };
        assert_eq!((summary.convergence.status, summary.run.burn_in), (expected, 0), "{poll_count}");
    }
}

#[test]
fn frozen_chains_end_a_run_that_has_only_a_precision() {
    let model = Model::generated("complete:8", 2.0).unwrap();
    let options = SampleOptions { burn_in: Some(10), chains: Some(8), precision: Some(1e-4), ..seeded_options(1) };
    let warnings = sample(&model, &options).unwrap().convergence.warnings.join(" ");
    assert!(warnings.contains("have not mixed") && warnings.contains("ended before"), "{warnings}");
}
