//! Stated errors against the true ones.

use heatbath_engine::{Dynamics, Graph, Model, SampleOptions, Sampling, StartFrom, sample};

use crate::support::{build_torus, compute_estimates, fixed_options, rms, seeded_options};

#[track_caller]
fn assert_calibrated(ratio: f64, context: &str) {
    assert!((0.75..1.3).contains(&ratio), "{context}: the true error is {ratio:.2} times the stated one");
}

#[test]
fn errors_hold_for_many_chains_and_for_one() {
    let (model, exact) = build_torus(16);
    for (chains, sweeps) in [(512, 30), (20, 300), (1, 4000)] {
        // Measuring every sweep leaves the magnetization strongly correlated in time.
        let options = |seed| SampleOptions { measure_every: Some(1), ..fixed_options(chains, 60, sweeps, seed) };
        let runs: Vec<_> = (0..200).map(|seed| compute_estimates(&model, &options(seed))).collect();
        for name in ["magnetization", "energy", "specific_heat"] {
            let scores = runs.iter().map(|run| run.get(name).unwrap());
            let ratio =
                rms(scores.map(|actual| (actual.mean - exact[name].as_f64().unwrap()) / actual.stderr.unwrap()));
            assert_calibrated(ratio, &format!("{name} from {chains} chains"));
        }
        // Errors that took the measurements as independent would have failed.
        assert!(runs.iter().all(|run| run.magnetization.ess.unwrap() < chains as f64 * sweeps as f64 / 3.0));
    }
}

#[test]
fn independent_measurements_count_in_full() {
    let free = Model::generated("torus:4x4", 0.0).unwrap();
    for (chains, sweeps) in [(1, 80_000), (10_000, 8), (1000, 80)] {
        let options = SampleOptions { measure_every: Some(8), ..fixed_options(chains, 0, sweeps, 1) };
        let ess = compute_estimates(&free, &options).magnetization.ess.unwrap();
        assert!((7000.0..14_000.0).contains(&ess), "{chains} chains: {ess} effective samples of 10,000");
    }
}

#[test]
fn marginals_and_correlations_have_calibrated_errors() {
    let (vertices, coupling) = (2000, 0.6_f64);
    let edges: Vec<_> = (1..vertices).map(|vertex| (vertex - 1, vertex)).collect();
    let path = Model::new(Graph::from_edges(vertices as usize, &edges, None).unwrap(), coupling).unwrap();
    for (chains, sweeps) in [(1, 4000), (5, 2000), (40, 100), (1500, 10)] {
        let options = SampleOptions { measure_every: Some(1), ..fixed_options(chains, 60, sweeps, 2) };
        let run = Sampling::new(&path, &options).keep_marginals().keep_correlations().run().unwrap();
        for (actual, exact) in [(run.marginals.unwrap(), 0.5), (run.correlations.unwrap(), coupling.tanh())] {
            let scores = actual.mean.iter().zip(actual.stderr.unwrap()).map(|(mean, error)| (mean - exact) / error);
            assert_calibrated(rms(scores), &format!("{exact} from {chains} chains"));
        }
    }
}

#[test]
fn marginal_errors_have_no_heavy_tail_with_few_groups() {
    // 33 and 129 chains make nine groups, of which the last has one chain.
    let model = Model::generated("torus:10000", 0.6).unwrap();
    for (chains, measure_every) in [(16, 1), (33, 1), (33, 8), (129, 1), (512, 1)] {
        let options = SampleOptions { measure_every: Some(measure_every), ..fixed_options(chains, 60, 100, 3) };
        let actual = Sampling::new(&model, &options).keep_marginals().run().unwrap().marginals.unwrap();
        let scores: Vec<_> =
            actual.mean.iter().zip(actual.stderr.unwrap()).map(|(p, error)| (p - 0.5) / error).collect();
        let max_score = scores.iter().fold(0.0, |max, score| score.abs().max(max));
        assert!(max_score < 5.5, "{chains} chains: a marginal is {max_score} errors off");
        assert_calibrated(rms(scores), &format!("{chains} chains"));
    }
}

#[test]
fn a_transient_under_random_scan_allows_for_shared_sites() {
    // A free spin is still +1 for certain until its site is picked, which happens to a whole block at once.
    let (free, exact) = (Model::generated("complete:8", 0.0).unwrap(), (7.0_f64 / 8.0).powi(8));
    for chains in [40, 512, 1300, 1 << 14] {
        let (mut of_mean, mut of_marginal) = (Vec::new(), Vec::new());
        for seed in 0..60 {
            let (dynamics, start) = (Dynamics::Glauber, StartFrom::Plus);
            let options = SampleOptions { dynamics, start, ..fixed_options(chains, 1, 0, seed) };
            let run = Sampling::new(&free, &options).keep_marginals().run().unwrap();
            let (actual, marginals) = (run.summary.estimates.unwrap().magnetization, run.marginals.unwrap());
            of_mean.push((actual.mean - exact) / actual.stderr.unwrap());
            let errors = marginals.mean.iter().zip(marginals.stderr.unwrap());
            of_marginal.extend(errors.map(|(mean, error)| (mean - (1.0 + exact) / 2.0) / error));
        }
        assert_calibrated(rms(of_mean), &format!("the magnetization from {chains} chains"));
        assert_calibrated(rms(of_marginal), &format!("the marginals from {chains} chains"));
    }
}

#[test]
fn a_transient_too_large_to_validate_gets_a_warning() {
    let options = SampleOptions { dynamics: Dynamics::Glauber, start: StartFrom::Plus, ..fixed_options(64, 1, 30, 1) };
    let summary = sample(&Model::generated("torus:256x256", 0.2).unwrap(), &options).unwrap();
    assert!(summary.convergence.warnings.join(" ").contains("share their sites"), "{:?}", summary.convergence);
}

#[test]
fn a_few_chains_that_stay_in_their_modes_have_calibrated_errors() {
    // A chain reverses about once in a thousand sweeps.
    let model = Model::generated("complete:10", 0.22).unwrap();
    let long = compute_estimates(&model, &fixed_options(512, 100, 1000, 1)).susceptibility.unwrap().mean;
    for (chains, burn_in) in [(1, None), (2, None), (3, Some(20))] {
        let (mut of_mean, mut of_marginal) = (Vec::new(), Vec::new());
        for seed in 0..40 {
            let options = SampleOptions { burn_in, dynamics: Dynamics::Sweep, ..fixed_options(chains, 0, 100, seed) };
            let run = Sampling::new(&model, &options).keep_marginals().run().unwrap();
            let (actual, marginals) = (run.summary.estimates.unwrap(), run.marginals.unwrap());
            of_mean.push(actual.magnetization.mean / actual.magnetization.stderr.unwrap());
            of_marginal.push((marginals.mean[0] - 0.5) / marginals.stderr.unwrap()[0]);
            let variance = actual.susceptibility.unwrap();
            assert!((variance.mean - long).abs() < 5.0 * variance.stderr.unwrap(), "{variance:?}, not {long}");
        }
        assert_calibrated(rms(of_mean), &format!("the magnetization from {chains} chains"));
        assert_calibrated(rms(of_marginal), &format!("a marginal from {chains} chains"));
    }
}

#[test]
fn errors_that_nothing_can_check_are_withheld() {
    // Both runs are too large for further chains to be worth their cost.
    let options = SampleOptions { chains: Some(1), sweeps: Some(4), measure_every: Some(1), ..seeded_options(1) };
    let short = sample(&Model::generated("torus:1024x1024", 0.25).unwrap(), &options).unwrap();
    assert!(short.estimates.unwrap().energy.stderr.is_none() && short.convergence.warnings[0].contains("no errors"));

    let frozen = Model::generated("complete:10", 2.0).unwrap();
    let run = Sampling::new(&frozen, &fixed_options(8, 10, 50_000, 1)).keep_marginals().run().unwrap();
    assert!(run.marginals.unwrap().stderr.is_none());
    assert!(run.summary.estimates.unwrap().magnetization.stderr.unwrap() > 0.2);
}

#[test]
fn an_observable_of_the_callers_has_no_error_where_the_chains_missed_a_mode() {
    let error = |coupling: f64| {
        let (model, options) = (Model::generated("complete:10", coupling).unwrap(), fixed_options(1, 20, 2000, 1));
        let run = Sampling::new(&model, &options).observe("first", |spins| spins[0].into()).run().unwrap();
        run.summary.estimates.unwrap().get("first").unwrap().stderr
    };
    assert!(error(0.05).is_some() && error(0.4).is_none());
}
