//! Estimates and samples against enumeration and Kaufman's formula.

use heatbath_engine::backend::CpuBackend;
use heatbath_engine::{Dynamics, Graph, Model, SampleOptions, Sampling, StartFrom, Status};
use serde_json::json;

use crate::support::{
    SmallModel, assert_agrees, assert_distribution_on, assert_rejects_wrong_coupling, build_torus, compute_estimates,
    fixed_options, load_small_model, load_small_models, seeded_options,
};

pub fn assert_distribution(small: &SmallModel, options: &SampleOptions) -> Status {
    assert_distribution_on(&CpuBackend, small, options)
}

#[test]
fn single_site_dynamics_sample_every_small_model() {
    for (small, seed) in load_small_models().iter().zip(0..) {
        for dynamics in [Dynamics::Sweep, Dynamics::Glauber, Dynamics::Metropolis] {
            let status = assert_distribution(
                small,
                &SampleOptions { dynamics, ..fixed_options(10_001, small.burn_in(), 40, seed) },
            );
            assert_eq!(status, Status::Unchecked);
        }
    }
}

#[test]
fn cluster_moves_and_tempering_sample_every_small_model() {
    for (small, seed) in load_small_models().iter().zip(0..) {
        for dynamics in [Dynamics::Cluster, Dynamics::Tempering] {
            assert_distribution(small, &SampleOptions { dynamics, ..fixed_options(6001, 30, 10, seed) });
        }
    }
}

#[test]
fn exact_starts_sample_the_small_models() {
    for (small, seed) in load_small_models().iter().filter(|small| small.coalesces_quickly()).zip(0..) {
        let options =
            SampleOptions { chains: Some(30_000), sweeps: Some(0), start: StartFrom::Cftp, ..seeded_options(seed) };
        assert_eq!(assert_distribution(small, &options), Status::Exact);
    }
}

#[test]
fn the_comparisons_reject_a_slightly_wrong_coupling() {
    assert_rejects_wrong_coupling(&CpuBackend);
}

#[test]
fn tori_have_kaufmans_values_with_any_number_of_chains() {
    for (side, chains, sweeps) in [(16, 1, 40_000), (16, 5, 8000), (16, 100, 800), (128, 3, 2000), (128, 512, 64)] {
        let (model, exact) = build_torus(side);
        for dynamics in [Dynamics::Sweep, Dynamics::Glauber, Dynamics::Metropolis] {
            let actual =
                compute_estimates(&model, &SampleOptions { dynamics, ..fixed_options(chains, 200, sweeps, 2) });
            assert_agrees(&actual, &exact, &format!("{chains} chains on side {side} by {dynamics}"));
            assert!(actual.energy.stderr.unwrap() < 1e-3);
        }
    }
}

#[test]
fn temperature_scales_the_estimates_as_documented() {
    let small = load_small_model("petersen_antiferro");
    let model = small.model().with_coupling(2.0 * small.coupling).unwrap().with_field(2.0 * small.fields[0]).unwrap();
    let mut exact = small.exact.clone();
    exact["energy"] = json!(2.0 * small.exact["energy"].as_f64().unwrap());
    exact["susceptibility"] = json!(small.exact["susceptibility"].as_f64().unwrap() / 2.0);
    assert_agrees(
        &compute_estimates(&model.with_temperature(2.0).unwrap(), &fixed_options(8192, 100, 64, 3)),
        &exact,
        "T = 2",
    );
}

#[test]
fn one_edge_has_its_overlaps_and_staggered_magnetization() {
    let t = (-0.4_f64).tanh();
    let (agree, same_kind) = ((1.0 + t) / 2.0, (1.0 + t * t) / 2.0);
    let exact = json!({
        "staggered_magnetization": 1.0 - agree,
        "abs_susceptibility": 2.0 * agree * (1.0 - agree),
        "overlap_squared": same_kind,
        "overlap_fourth": same_kind,
    });
    let model = Model::new(Graph::from_edges(2, &[(0, 1)], None).unwrap(), -0.4).unwrap();
    assert_agrees(&compute_estimates(&model, &fixed_options(5001, 20, 200, 4)), &exact, "one edge");
}

#[test]
fn a_weight_of_a_billion_leaves_the_specific_heat_its_digits() {
    // Vertex 1 follows the pin, and vertex 2 is then a lone spin in a field of 1/2.
    let graph = Graph::from_edges(3, &[(0, 1), (1, 2)], Some(&[3e9, 0.5])).unwrap();
    let model = Model::new(graph, 1.0).unwrap().with_pins(vec![(0, 1)]).unwrap();
    let exact = 0.25 * (1.0 - 0.5_f64.tanh().powi(2)) / 3.0;
    for chains in [1, 700] {
        let heat =
            compute_estimates(&model, &fixed_options(chains, 10, 700_000 / chains as u64, 5)).specific_heat.unwrap();
        let error = heat.stderr.unwrap();
        assert!((heat.mean - exact).abs() < 5.0 * error && error < 0.01 * exact, "{heat:?}, not {exact}");
    }
}

#[test]
fn what_is_undefined_is_absent() {
    let lone = Model::new(Graph::from_edges(1, &[], None).unwrap(), 1.0).unwrap();
    let once = compute_estimates(&lone, &fixed_options(1, 1, 0, 6));
    assert_eq!((once.magnetization.mean.abs(), once.magnetization.stderr, once.magnetization.ess), (1.0, None, None));
    assert_eq!((once.edge_correlation, once.specific_heat, once.overlap_squared), (None, None, None));

    let frozen = compute_estimates(
        &Model::generated("complete:3", 0.1).unwrap().with_field(400.0).unwrap(),
        &fixed_options(300, 1, 20, 6),
    );
    assert_eq!((frozen.magnetization.mean, frozen.energy.stderr, frozen.energy.ess), (1.0, Some(0.0), None));
    assert_eq!(frozen.staggered_magnetization, None);
}

#[test]
fn observables_see_the_spins_that_are_measured() {
    let (model, options) = (Model::generated("ba:n=70,m=2", 0.1).unwrap(), fixed_options(700, 5, 20, 7));
    let run = Sampling::new(&model, &options)
        .observe("mean_spin", |spins| spins.iter().map(|&spin| f64::from(spin)).sum::<f64>() / 70.0)
        .observe_chains("ninth", |chains, values| {
            values.iter_mut().zip(chains.spins(9)).for_each(|(value, spin)| *value = spin.into())
        })
        .keep_marginals()
        .run()
        .unwrap();
    let actual = run.summary.estimates.unwrap();
    let (own, usual) = (actual.get("mean_spin").unwrap(), actual.magnetization);
    assert!((own.mean - usual.mean).abs() < 1e-12 && (own.stderr.unwrap() - usual.stderr.unwrap()).abs() < 1e-12);
    assert!((actual.get("ninth").unwrap().mean - (2.0 * run.marginals.unwrap().mean[9] - 1.0)).abs() < 1e-12);

    let clash = Sampling::new(&model, &options).observe("energy", |_| 0.0).run().unwrap_err();
    assert!(clash.to_string().contains("`energy`"), "{clash}");
}

#[test]
fn the_total_energy_includes_the_offset() {
    let model =
        Model::generated("tree:n=10,d=3", 0.5).unwrap().with_offset(2.0).unwrap().with_temperature(2.0).unwrap();
    let actual = compute_estimates(&model, &fixed_options(4096, 20, 80, 8));
    assert_agrees(&actual, &json!({"total_energy": -9.0 * 0.5 * 0.25_f64.tanh() - 2.0}), "the tree");
    assert!(actual.total_energy.stderr.unwrap() < 0.01);
}

#[test]
fn energies_that_rounding_dominates_give_no_specific_heat() {
    let graph = Graph::from_edges(3, &[(0, 1), (1, 2)], Some(&[1e16, 0.5])).unwrap();
    let model = Model::new(graph, 1.0).unwrap().with_pins(vec![(0, 1)]).unwrap().with_offset(-1e16).unwrap();
    let summary = heatbath_engine::sample(&model, &fixed_options(4096, 20, 80, 9)).unwrap();
    let (actual, correlation) = (summary.estimates.unwrap(), 0.5_f64.tanh());
    assert!(actual.specific_heat.is_none() && summary.convergence.warnings.join(" ").contains("rounding"));
    assert_agrees(
        &actual,
        &json!({"total_energy": -0.5 * correlation, "magnetization": (2.0 + correlation) / 3.0}),
        "the path",
    );
}
