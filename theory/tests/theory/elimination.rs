//! The engine's variable elimination against enumeration.

use heatbath_engine::{
    ComputeOptions, Estimate, InfluenceOptions, LogZOptions, Model, SampleOptions, Sampling, Status, influence, log_z,
};
use heatbath_theory::Enumeration;

use crate::models::{CaseGenerator, build_weighted_model, seeded_cases};

/// The values that lie outside their stated rounding errors, or whose error exceeds `max_error` of their size.
fn list_mismatches(model: &Model, expected: &Enumeration, max_error: f64) -> Vec<String> {
    let compute = ComputeOptions { seed: Some(1), threads: Some(2), ..ComputeOptions::default() };
    let options = SampleOptions { chains: Some(2), sweeps: Some(8), compute: compute.clone(), ..Default::default() };
    let run = Sampling::new(model, &options).keep_marginals().keep_correlations().run().unwrap();
    let partition = log_z(model, &LogZOptions { compute, ..LogZOptions::default() }, &()).unwrap();
    assert_eq!([run.summary.convergence.status, partition.convergence.status], [Status::Exact; 2]);

    let mut mismatches = Vec::new();
    let mut compare = |name: &str, mean: f64, error: f64, expected: f64, scale: f64| {
        let scale = scale.max(expected.abs());
        // The second term allows for the rounding of enumeration.
        if !((mean - expected).abs() <= error + 1e-12 * scale && error > 0.0 && error <= max_error * scale) {
            mismatches.push(format!("{name} is {mean} ± {error:e}, not {expected}"));
        }
    };
    let energy_scale = model.edge_weights().unwrap().iter().map(|weight| weight.abs()).sum::<f64>().max(1.0);
    let (estimates, observables) = (run.summary.estimates.unwrap(), &expected.observables);
    for (name, Estimate { mean, stderr, .. }, expected, scale) in [
        ("log Z", partition.estimates.unwrap().log_z, expected.log_z, energy_scale),
        ("magnetization", estimates.magnetization, observables.magnetization, 1.0),
        ("energy", estimates.energy, observables.energy, energy_scale),
        ("total energy", estimates.total_energy, observables.total_energy, energy_scale),
        ("susceptibility", estimates.susceptibility.unwrap(), observables.susceptibility, 1.0),
        ("specific heat", estimates.specific_heat.unwrap(), observables.specific_heat, 1.0),
    ] {
        compare(name, mean, stderr.unwrap(), expected, scale);
    }
    for (name, items, expected) in [
        ("a marginal", run.marginals.unwrap(), expected.influence.marginals()),
        ("a correlation", run.correlations.unwrap(), &expected.edge_correlations[..]),
    ] {
        for ((&mean, error), &expected) in items.mean.iter().zip(items.stderr.unwrap()).zip(expected) {
            compare(name, mean, error, expected, 1.0);
        }
    }
    mismatches
}

#[track_caller]
fn assert_solved(model: &Model, max_error: f64) {
    assert_eq!(list_mismatches(model, &Enumeration::new(model).unwrap(), max_error), [""; 0]);
}

fn draw_model(cases: &mut CaseGenerator, min_vertices: usize, max_vertices: usize) -> Model {
    let vertex_count = cases.draw_integer(min_vertices, max_vertices);
    let model = cases.draw_spin_glass(vertex_count).with_offset(cases.draw_real(-9.0, 9.0)).unwrap();
    cases.add_pins(model)
}

#[test]
fn random_models_with_pins_and_components_are_solved() {
    seeded_cases(150).for_each(|mut cases| assert_solved(&draw_model(&mut cases, 1, 14), 1e-10));
}

#[test]
fn tables_of_many_rows_and_tasks_are_solved() {
    for (graph, coupling) in
        [("complete:18,weights=normal", 0.4), ("torus:4x5,weights=pm", 1.5), ("regular:n=20,d=9", -0.7)]
    {
        assert_solved(&Model::generated(graph, coupling).unwrap().with_field(0.1).unwrap(), 1e-9);
    }
}

#[test]
fn many_spins_on_one_separator_are_solved() {
    for mut cases in seeded_cases(3) {
        let pairs = (0..9).flat_map(|hidden| (9..21).map(move |visible| (hidden, visible)));
        let edges: Vec<_> = pairs.map(|(hidden, visible)| (hidden, visible, cases.draw_real(-3.0, 3.0))).collect();
        assert_solved(&build_weighted_model(21, &edges).with_field(-0.3).unwrap(), 1e-9);
    }
}

#[test]
fn small_terms_count_beside_huge_frustrated_ones() {
    for mut cases in seeded_cases(100) {
        let model = draw_model(&mut cases, 3, 12).with_temperature(1.0).unwrap();
        let huge = [40.0, 400.0, 1e6, 1e9, 3e9, 1e15][cases.draw_integer(0, 5)];
        // Equal sizes give ties between states, which only the small terms break.
        let enlarge = |weight: f64| if weight.abs() > 0.4 { huge * weight.signum() } else { weight };
        let weights: Vec<_> = model.edge_weights().unwrap().into_iter().map(enlarge).collect();
        assert_solved(&model.with_weights(&weights).unwrap(), 1e-7);
    }
}

#[test]
fn infinite_temperature_and_zero_weights_are_solved() {
    let model = build_weighted_model(4, &[(0, 1, 0.5), (1, 2, 0.0), (2, 3, -2.0)]).with_field(0.3).unwrap();
    assert_solved(&model, 1e-10);
    assert_solved(&model.with_coupling(0.0).unwrap(), 1e-10);
    let model = Model::generated("complete:5", 1.0).unwrap().with_temperature(f64::INFINITY).unwrap();
    assert_solved(&model, 1e-10);
}

#[test]
fn the_comparison_rejects_a_coupling_that_is_off_by_a_millionth() {
    let model = Model::generated("torus:3x4", 0.4).unwrap();
    let expected = Enumeration::new(&model).unwrap();
    assert!(!list_mismatches(&model.with_coupling(0.400_000_4).unwrap(), &expected, 1e-10).is_empty());
}

#[test]
fn influences_are_exact() {
    for mut cases in seeded_cases(30) {
        let model = draw_model(&mut cases, 2, 12);
        let (result, expected) =
            (influence(&model, 0, &InfluenceOptions::default(), &()).unwrap(), Enumeration::new(&model).unwrap());
        assert_eq!(result.status, Status::Exact);
        for (vertex, mean) in result.row.unwrap().mean.into_iter().enumerate() {
            assert!((mean - expected.influence.matrix()[(0, vertex)]).abs() < 1e-12, "vertex {vertex}");
        }
    }
}
