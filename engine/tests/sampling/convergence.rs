//! The automatic start, and the convergence status on runs that have and have not mixed.

use heatbath_engine::{Dynamics, Graph, Model, SampleOptions, Sampling, StartFrom, Status, Summary, sample};

use crate::slow_mixing::build_asymmetric_clique;
use crate::support::{assert_agrees, build_torus, fixed_options, load_small_model, seeded_options};

fn expect_failure(model: &Model, options: &SampleOptions) -> Summary {
    let summary = sample(model, options).unwrap();
    assert_eq!(summary.convergence.status, Status::Failed, "{:?}", summary.convergence);
    assert!(summary.estimates.is_none());
    summary
}

#[test]
fn a_default_run_is_exact_and_has_enough_samples() {
    let (model, exact) = build_torus(16);
    let summary = sample(&model, &seeded_options(1)).unwrap();
    let (coupling, actual) = (summary.convergence.coupling.unwrap(), summary.estimates.unwrap());
    assert_eq!(summary.convergence.status, Status::Exact);
    assert!(coupling.horizon >= coupling.pilot.first_horizon && coupling.pilot.met);
    assert!(actual.magnetization.ess.unwrap() > 10_000.0 && summary.convergence.warnings.is_empty());
    assert_agrees(&actual, &exact, "defaults");
}

#[test]
fn a_model_that_mixes_without_coupling_is_diagnosed() {
    // Bounding chains add up the sizes of the couplings, whose signs cancel.
    let model = Model::generated("complete:60,weights=pm", 0.06).unwrap();
    let reference = sample(&model, &fixed_options(2048, 300, 200, 2)).unwrap().estimates.unwrap().energy;
    for chains in [1, 2048] {
        let summary =
            sample(&model, &SampleOptions { chains: Some(chains), sweeps: Some(400), ..seeded_options(3) }).unwrap();
        assert_eq!(summary.convergence.status, Status::Diagnosed, "{:?}", summary.convergence);
        let energy = summary.estimates.unwrap().energy;
        assert!((energy.mean - reference.mean).abs() < 5.0 * energy.stderr.unwrap().hypot(reference.stderr.unwrap()));
    }
}

#[test]
fn a_slow_small_model_is_correct_by_default() {
    for name in ["k8_gaussian", "torus3x3_pm_j"] {
        let small = load_small_model(name);
        let summary = sample(&small.model(), &SampleOptions { chains: Some(4096), ..seeded_options(4) }).unwrap();
        assert_agrees(&summary.estimates.unwrap(), &small.exact, name);
    }
}

#[test]
fn one_frozen_pair_among_many_free_spins_fails_the_run_and_saves_nothing() {
    // Neither the energy nor the overlaps can see it, and the magnetization of an opposed pair is zero.
    let model = Model::new(Graph::from_edges(40, &[(17, 18)], None).unwrap(), -30.0).unwrap();
    let directory = tempfile::tempdir().unwrap();
    let save_samples = Some(directory.path().join("samples.npy"));
    let options = SampleOptions { chains: Some(1), dynamics: Dynamics::Sweep, save_samples, ..seeded_options(5) };
    let message = expect_failure(&model, &options).convergence.message;
    assert!(message.contains("vertex 17") && message.contains("--burn-in"), "{message}");
    assert_eq!(directory.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_required_exact_start_never_falls_back() {
    let glass = Model::generated("complete:60,weights=pm", 0.06).unwrap();
    for (model, start) in [(glass, StartFrom::Exact), (build_asymmetric_clique().0, StartFrom::Cftp)] {
        let summary = expect_failure(&model, &SampleOptions { start, ..seeded_options(6) });
        assert!(!summary.convergence.coupling.unwrap().pilot.met && summary.convergence.diagnostics.is_none());
    }
}

#[test]
fn a_given_burn_in_warns_where_it_is_too_short_and_only_there() {
    let warnings = |model: &Model, options: &SampleOptions| {
        let convergence = sample(model, options).unwrap().convergence;
        assert_eq!(convergence.status, Status::Unchecked);
        convergence.warnings.join(" ")
    };
    assert!(
        warnings(&build_asymmetric_clique().0, &fixed_options(512, 100, 200, 7))
            .contains("chain means of the magnetization differ")
    );
    let glass = Model::generated("complete:40,weights=normal", 2.0).unwrap();
    assert!(warnings(&glass, &fixed_options(512, 100, 0, 7)).contains("own past"));
    let (model, _) = build_torus(16);
    let from_plus = SampleOptions { start: StartFrom::Plus, measure_every: Some(1), ..fixed_options(512, 1, 60, 7) };
    assert!(warnings(&model, &from_plus).contains("drifting"));
    assert!(warnings(&model, &fixed_options(1, 100, 100, 7)).contains("too short"));
    for seed in 0..20 {
        assert_eq!(warnings(&model, &fixed_options(700, 100, 130, seed)), "");
    }
}

#[test]
fn frozen_initial_states_get_a_warning() {
    let (plus, minus) = (vec![1; 3], vec![-1; 3]);
    for (states, field, chains, expected) in [
        (vec![plus.clone(), minus.clone()], -1.0, 1024, "own past"),
        (vec![plus.clone(), minus.clone()], -1.0, 64, "own past"),
        (vec![plus], -1.0, 1024, "opposes the field"),
        (vec![minus], 0.0, 1024, "never changed"),
    ] {
        let model = Model::generated("complete:3", 10.0).unwrap().with_field(field).unwrap();
        let run = Sampling::new(&model, &fixed_options(chains, 100, 100, 1)).start_from(states).run().unwrap();
        let warnings = run.summary.convergence.warnings.join(" ");
        assert!(warnings.contains(expected), "`{warnings}` lacks `{expected}`");
    }
}

#[test]
fn given_states_are_checked_and_assigned_cyclically() {
    let model = Model::generated("complete:3", 0.2).unwrap().with_pins(vec![(2, -1)]).unwrap();
    let options = SampleOptions { chains: Some(515), sweeps: Some(0), ..seeded_options(8) };
    let run = |states: &[Vec<i8>]| Sampling::new(&model, &options).start_from(states.to_vec()).keep_samples(515).run();
    let states = [vec![1, 1, -1], vec![-1, 1, -1], vec![1, -1, -1]];
    assert!(run(&states).unwrap().samples.unwrap().states().eq(states.iter().cycle().take(515)));
    for (state, cause) in
        [(vec![1, 1, 1], "vertex 2, which is pinned"), (vec![1, 0, -1], "0 at vertex 1"), (vec![1], "1 spins")]
    {
        let message = run(&[states[0].clone(), state]).unwrap_err().to_string();
        assert!(message.contains("state 2") && message.contains(cause), "{message}");
    }
}
