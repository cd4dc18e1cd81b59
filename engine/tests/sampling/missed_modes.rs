//! A model whose heaviest mode no dispersed or annealed chain finds.

use heatbath_engine::{Dynamics, Graph, Key, LogZMethod, LogZOptions, Model, SampleOptions, Status, log_z, sample};

use crate::support::seeded_options;

/// Four hidden bits that each detect one pattern of 100 visible bits. The first pattern has most of the weight, and a
/// tiny basin of attraction.
fn build_detectors() -> Model {
    let (mut ends, mut couplings, mut fields) = (Vec::new(), Vec::new(), vec![0.0; 104]);
    for hidden in 0..4 {
        fields[hidden as usize] = if hidden == 0 { 2.0 } else { -2.0 };
        for visible in 4..104 {
            let weight: f64 = if Key::new(hidden.into()).bits(visible.into()) & 1 == 1 { 4.0 } else { -4.0 };
            ends.push((hidden, visible));
            couplings.push(weight / 4.0);
            fields[hidden as usize] += (2_f64.ln() - weight.exp().ln_1p()) / 2.0 + weight / 4.0;
            fields[visible as usize] += weight / 4.0;
        }
    }
    Model::new(Graph::from_edges(104, &ends, Some(&couplings)).unwrap(), 1.0).unwrap().with_fields(fields).unwrap()
}

#[test]
fn sweeps_that_miss_the_mode_fail_their_trials() {
    let summary =
        sample(&build_detectors(), &SampleOptions { dynamics: Dynamics::Sweep, ..seeded_options(1) }).unwrap();
    assert_eq!(summary.convergence.status, Status::Failed);
}

#[test]
fn annealing_that_misses_the_mode_gives_no_estimate() {
    let options = LogZOptions {
        method: LogZMethod::Annealing,
        budget: 1.0,
        compute: seeded_options(1).compute,
        ..Default::default()
    };
    let summary = log_z(&build_detectors(), &options, &()).unwrap();
    assert!(summary.estimates.is_none() && summary.convergence.message.contains("misses a phase"), "{summary:?}");
}

#[test]
fn a_given_burn_in_gets_a_warning_only_where_a_mode_is_missed() {
    let options = SampleOptions { burn_in: Some(200), sweeps: Some(2000), chains: Some(512), ..seeded_options(1) };
    let get_warnings = |model: &Model| sample(model, &options).unwrap().convergence.warnings.join(" ");
    assert!(get_warnings(&build_detectors()).contains("from dispersed starts"));
    assert_eq!(get_warnings(&build_detectors().with_temperature(50.0).unwrap()), "");
}
