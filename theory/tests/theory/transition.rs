//! The estimates of the critical coupling, against closed forms and the dense non-backtracking matrix.

use heatbath_engine::Model;
use heatbath_theory::{CriticalCouplingEstimates, DMatrix};

use crate::models::{assert_close, build_weighted_model, seeded_cases};

fn estimate_transition(model: &Model) -> CriticalCouplingEstimates {
    CriticalCouplingEstimates::new(model, &()).unwrap()
}

/// The radius of the non-backtracking matrix with entries tanh(`coupling` |w| / T)^`exponent`, by repeated squaring.
fn compute_dense_radius(model: &Model, coupling: f64, exponent: i32) -> f64 {
    let edges = model.graph().unwrap().edge_list().flat_map(|(u, v, weight)| [(u, v, weight), (v, u, weight)]);
    let edges: Vec<_> = edges.collect();
    let mut power = DMatrix::from_fn(edges.len(), edges.len(), |i, j| {
        let is_continuation = edges[j].1 == edges[i].0 && edges[j].0 != edges[i].1;
        f64::from(is_continuation) * (coupling * edges[i].2.abs() / model.temperature()).tanh().powi(exponent)
    });
    let mut radius = 1.0;
    for squaring_count in 0..40 {
        let norm = power.norm();
        radius *= norm.powf(0.5_f64.powi(squaring_count));
        power = (&power / norm) * (&power / norm);
    }
    radius
}

#[test]
fn a_regular_graph_has_the_threshold_of_its_tree() {
    for (generator, coupling, radius, is_frustrated) in [
        ("regular:n=200,d=3", 1.0, 2.0_f64, false),
        ("complete:6", -1.0, 4.0, true),
        ("torus:6x8", -1.0, 3.0, false),
        ("torus:8x8,weights=pm", 1.0, 3.0, true),
        ("torus:40000x40000", -1.0, 3.0, false),
        ("torus:40000x40001", -1.0, 3.0, true),
    ] {
        let transition =
            estimate_transition(&Model::generated(generator, coupling).unwrap().with_temperature(2.0).unwrap());
        assert_close(transition.non_backtracking_radius.unwrap(), radius, 1e-9);
        assert_close(transition.critical_coupling_estimate.unwrap(), 2.0 * radius.recip().atanh(), 1e-9);
        let expected = if is_frustrated { 2.0 * radius.sqrt().recip().atanh() } else { 0.0 };
        assert_close(transition.spin_glass_coupling_estimate.unwrap_or(0.0), expected, 1e-9);
    }
}

#[test]
fn trees_and_single_cycles_have_no_estimate() {
    let generate = |generator| Model::generated(generator, 0.5).unwrap();
    let cycle_with_chord_of_weight_zero =
        [(0, 1, 1.0), (1, 2, 2.0), (2, 3, 1.0), (3, 0, 1.0), (0, 2, 0.0), (3, 4, 1.0)];
    for model in [
        generate("tree:n=100,d=3"),
        generate("complete:1"),
        generate("torus:1x9000"),
        generate("complete:4").with_pins(vec![(0, 1)]).unwrap(),
        build_weighted_model(6, &cycle_with_chord_of_weight_zero),
    ] {
        assert_eq!(estimate_transition(&model), CriticalCouplingEstimates::default());
    }
}

#[test]
fn iteration_converges_on_a_periodic_disconnected_graph() {
    // K(3,5), whose r is √8, beside K(4), whose r is 2, and a pendant edge.
    let bipartite = (0..3).flat_map(|u| (3..8).map(move |v| (u, v)));
    let pairs = bipartite.chain((8..12).flat_map(|v| (8..v).map(move |u| (u, v)))).chain([(0, 12)]);
    let transition =
        estimate_transition(&build_weighted_model(14, &pairs.map(|(u, v)| (u, v, 1e9)).collect::<Vec<_>>()));
    assert_close(transition.non_backtracking_radius.unwrap(), 8_f64.sqrt(), 1e-5);
    assert_close(transition.critical_coupling_estimate.unwrap() * 1e9, 8_f64.sqrt().recip().atanh(), 1e-5);
}

#[test]
fn a_component_with_one_cycle_does_not_change_the_estimate() {
    let complete = (0..4).flat_map(|v| (0..v).map(move |u| (u, v, 1.0)));
    let edges: Vec<_> = complete.chain([(4, 5, 50.0), (5, 6, 50.0), (4, 6, -50.0), (6, 7, 50.0)]).collect();
    let transition = estimate_transition(&build_weighted_model(8, &edges));
    assert_close(transition.critical_coupling_estimate.unwrap(), 0.5_f64.atanh(), 1e-6);
    assert_eq!(transition.spin_glass_coupling_estimate, None);

    // Three paths of four edges between two vertices have r⁴ = 2.
    let paths =
        [2, 5, 8].into_iter().flat_map(|v| [(0, v, 1.0), (v, v + 1, 1.0), (v + 1, v + 2, 1.0), (1, v + 2, 1.0)]);
    let transition = estimate_transition(&build_weighted_model(11, &paths.collect::<Vec<_>>()));
    assert_close(transition.non_backtracking_radius.unwrap(), 2_f64.powf(0.25), 1e-4);
}

#[test]
fn weighted_radius_is_one_at_the_estimate() {
    let mut models: Vec<Model> = seeded_cases(30).map(|mut rng| rng.draw_spin_glass(8)).collect();
    let weights = [(0, 1, 1e9), (0, 2, 1.0), (0, 3, -2.0), (1, 2, 1.0), (1, 3, 0.5), (2, 3, 1.0)];
    models.push(build_weighted_model(4, &weights));
    let mut estimate_count = 0;
    for model in models {
        let transition = estimate_transition(&model);
        for (exponent, estimate) in
            [(1, transition.critical_coupling_estimate), (2, transition.spin_glass_coupling_estimate)]
        {
            if let Some(coupling) = estimate {
                assert_close(compute_dense_radius(&model, coupling, exponent), 1.0, 1e-3);
                estimate_count += 1;
            }
        }
    }
    assert!(estimate_count >= 30, "{estimate_count}");
}
