//! The choice of the update rule and of the interval between measurements.

use heatbath_engine::{Dynamics, Model, SampleOptions, Sampling, StartFrom, sample};

use crate::support::{assert_agrees, build_torus, seeded_options};

fn create_options(sweeps: u64) -> SampleOptions {
    SampleOptions { chains: Some(512), sweeps: Some(sweeps), ..seeded_options(1) }
}

#[test]
fn the_pilot_chooses_metropolis_where_it_gives_more_effective_samples() {
    let (model, exact) = build_torus(64);
    let run = |dynamics| sample(&model, &SampleOptions { dynamics, ..create_options(200) }).unwrap();
    let [chosen, heat_bath] = [Dynamics::Auto, Dynamics::Sweep].map(run);
    assert_eq!([chosen.run.dynamics, heat_bath.run.dynamics], [Dynamics::Metropolis, Dynamics::Sweep]);
    let [chosen, heat_bath] = [chosen, heat_bath].map(|summary| summary.estimates.unwrap());
    assert_agrees(&chosen, &exact, "the torus");
    assert!(chosen.abs_magnetization.ess > heat_bath.abs_magnetization.ess);
}

#[test]
fn weak_couplings_are_measured_at_every_sweep_unless_the_start_is_given() {
    let model = Model::generated("regular:n=2000,d=4", 0.02).unwrap();
    let run = |start| sample(&model, &SampleOptions { start, ..create_options(16) }).unwrap().run;
    let [automatic, given] = [StartFrom::Auto, StartFrom::Plus].map(run);
    assert_eq!((automatic.measure_every, given.measure_every, given.dynamics), (1, 8, Dynamics::Sweep));
}

#[test]
fn outputs_change_no_estimate() {
    let (model, options) = (Model::generated("regular:n=2000,d=4", 0.15).unwrap(), create_options(21));
    let with_outputs = Sampling::new(&model, &options).keep_correlations().keep_trace(1, 1).run().unwrap();
    assert_eq!(with_outputs.summary.estimates, sample(&model, &options).unwrap().estimates);
}

#[test]
fn items_with_their_own_interval_are_counted_alike_in_rounds() {
    let model = Model::generated("gnp:n=300,p=0.3", 0.002).unwrap();
    let run = |options| Sampling::new(&model, &options).keep_correlations().run().unwrap().correlations.unwrap();
    // A precision that is never reached makes the run advance in rounds.
    assert_eq!(run(create_options(21)), run(SampleOptions { precision: Some(1e-9), ..create_options(21) }));
}
