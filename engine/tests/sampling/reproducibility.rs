//! A seed fixes every bit, whatever the threads, the SIMD level and the interruptions.

use heatbath_engine::chains::SimdLevel;
use heatbath_engine::checkpoint::Checkpoint;
use heatbath_engine::{Dynamics, Ending, Model, SampleOptions, Sampled, Sampling, Seconds};

use crate::support::{Countdown, fixed_options, load_small_model, run_recording, seeded_options};

fn build_cases() -> Vec<(Model, SampleOptions)> {
    let network = Model::generated("ba:n=300,m=3", 0.04).unwrap().with_field(0.1).unwrap();
    let glass = Model::generated("gnp:n=200,p=0.05,weights=normal", 0.1).unwrap();
    vec![
        (network.clone(), SampleOptions { chains: Some(1300), sweeps: Some(30), thin: Some(7), ..seeded_options(1) }),
        (network, SampleOptions { dynamics: Dynamics::Glauber, ..fixed_options(2600, 5, 30, 1) }),
        (glass.clone(), SampleOptions { dynamics: Dynamics::Cluster, ..fixed_options(600, 3, 8, 1) }),
        (
            load_small_model("k8_gaussian").model(),
            SampleOptions { dynamics: Dynamics::Cluster, ..fixed_options(37, 3, 8, 1) },
        ),
        (
            load_small_model("k8_gaussian").model(),
            SampleOptions { dynamics: Dynamics::Tempering, ..fixed_options(600, 3, 8, 1) },
        ),
        (glass.clone(), fixed_options(3, 20, 300, 1)),
        (glass, SampleOptions { chains: Some(3), sweeps: Some(300), ..seeded_options(1) }),
    ]
}

#[track_caller]
fn assert_same(a: &Sampled, b: &Sampled) {
    assert_eq!(a.summary.estimates, b.summary.estimates);
    assert_eq!(a.summary.convergence.diagnostics, b.summary.convergence.diagnostics);
    assert!(a.samples == b.samples && a.trace == b.trace);
    assert!(a.marginals == b.marginals && a.correlations == b.correlations);
}

#[test]
fn threads_and_instruction_sets_change_no_bit() {
    for (model, mut options) in build_cases() {
        let first = run_recording(&model, &options);
        for (simd, threads) in SimdLevel::available().into_iter().cycle().zip([1, 3, 7]) {
            (options.compute.simd, options.compute.threads) = (simd, Some(threads));
            assert_same(&run_recording(&model, &options), &first);
        }
        options.compute.seed = Some(2);
        assert!(run_recording(&model, &options).samples != first.samples);
    }
}

#[test]
fn resuming_after_interruptions_changes_no_bit() {
    for (model, options) in build_cases() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("checkpoint");
        let with_checkpoint = SampleOptions { checkpoint: Some(path.clone()), ..options.clone() };
        let run = |poll_count: i64| {
            let monitor = Countdown(poll_count.into());
            let sampling =
                Sampling::new(&model, &with_checkpoint).keep_marginals().keep_correlations().monitor(&monitor);
            if path.exists() { sampling.resume(Checkpoint::read(&path).unwrap()) } else { sampling }.run().unwrap()
        };
        let (interruption_count, resumed) = (0..)
            .map(|attempt| (attempt, run(4 << attempt)))
            .find(|(_, run)| run.summary.run.ended != Ending::Interrupted)
            .unwrap();
        assert!(interruption_count >= 2);
        assert_same(&resumed, &Sampling::new(&model, &options).keep_marginals().keep_correlations().run().unwrap());
    }
}

#[test]
fn resident_blocks_give_the_bits_of_streamed_blocks() {
    for (model, options) in build_cases().into_iter().filter(|(_, options)| options.thin.is_none()) {
        let in_rounds = SampleOptions { time_limit: "1h".parse::<Seconds>().ok(), ..options.clone() };
        assert_same(&run_recording(&model, &in_rounds), &run_recording(&model, &options));
    }
}

#[test]
fn the_default_length_depends_on_neither_seed_nor_threads() {
    let model = Model::generated("regular:n=50,d=3", 0.2).unwrap();
    let length = |seed, threads| {
        let mut options = seeded_options(seed);
        options.compute.threads = Some(threads);
        let run = heatbath_engine::sample(&model, &options).unwrap().run;
        (run.chains, run.sweeps, run.measure_every)
    };
    assert_eq!(length(1, 1), length(2, 5));
}
