//! The linear-time analysis: graph statistics, bounds and failed hypotheses.

use heatbath_engine::Model;
use heatbath_graph_io::Graph;
use heatbath_theory::{
    AnalyzeOptions, BoundSide, Bounds, Distribution, GraphStatistics, Phase, analyze, dobrushin_matrix,
};

use crate::models::{ReferenceModel, assert_close, seeded_cases};

fn list_absent_bounds(model: &Model) -> Vec<&'static str> {
    Bounds::new(model, 0.25).unwrap().absent.into_keys().collect()
}

#[test]
fn petersen_graph_bounds_match_closed_forms() {
    let analysis = analyze(&ReferenceModel::load_model("petersen_ferro"), &AnalyzeOptions::default()).unwrap();
    let (regime, bounds) = (analysis.regime, analysis.bounds);
    assert_eq!(regime.phase, Phase::Uniqueness);
    assert_eq!((regime.lower_threshold, regime.upper_threshold), (Some(1.0 / 3.0), Some(3.0)));
    assert_close(regime.edge_activity.unwrap(), 2.0, 1e-14);
    assert_close(regime.coupling_threshold.unwrap(), 3f64.ln() / 2.0, 1e-14);
    let theorem = 1e67 * (10f64.ln() + 14000f64.ln().ln() + 8f64.ln());
    assert_close(bounds.theorem_1_1.unwrap().log10_steps, theorem.log10(), 1e-13);
    assert_close(bounds.spectral_independence.unwrap().eta, 6.0, 1e-14);
    // Each of three neighbours changes a spin's probability from 1/3 to 2/3, so the norm is 1 and gives no bound.
    assert_close(bounds.dobrushin.one_norm, 1.0, 1e-14);
    assert_close(bounds.dobrushin.log10_least_marginal, -(9f64.log10()), 1e-14);
    assert_eq!(
        bounds.absent.into_keys().collect::<Vec<_>>(),
        ["entropic_independence", "hayes", "lemma_8_5", "path_coupling"]
    );
}

#[test]
fn analyzes_a_billion_spin_torus_without_building_edges() {
    let model = Model::generated("torus:40000x40000", 0.25).unwrap().with_pins(vec![(7, 1)]).unwrap();
    let analysis = analyze(&model, &AnalyzeOptions::default()).unwrap();
    assert!(analysis.graph.bipartite && analysis.graph.components == 1);
    // The three other neighbours cannot cancel, so the smallest |x| is K.
    let (n, norm) = (1.6e9_f64, 2.0 * 0.5_f64.tanh());
    assert_close(analysis.bounds.path_coupling.unwrap().steps, (n * (4.0 * n).ln() / (1.0 - norm)).ceil(), 1e-12);
}

#[test]
fn implicit_torus_matches_explicit_graph() {
    for (sides, pins) in [("6x8", vec![(3, 1)]), ("5x4x2", vec![]), ("1x7", vec![]), ("3x3", vec![(0, 1), (4, 1)])] {
        let torus = Model::generated(&format!("torus:{sides}"), -0.2).unwrap();
        let pairs: Vec<_> = torus.graph().unwrap().edge_list().map(|(u, v, _)| (u, v)).collect();
        let explicit = Model::new(Graph::from_edges(torus.vertex_count(), &pairs, None).unwrap(), -0.2).unwrap();
        assert_eq!(GraphStatistics::new(&torus).unwrap(), GraphStatistics::new(&explicit).unwrap());
        let [implicit, explicit] = [torus, explicit].map(|model| {
            Bounds::new(&model.with_field(0.3).unwrap().with_pins(pins.clone()).unwrap(), 0.25).unwrap().dobrushin
        });
        assert_close(implicit.one_norm, explicit.one_norm, 1e-14);
        assert_close(implicit.inf_norm, explicit.inf_norm, 1e-14);
    }
}

#[test]
fn graph_statistics_count_components() {
    let statistics = GraphStatistics::new(&ReferenceModel::load_model("disconnected")).unwrap();
    assert_eq!((statistics.components, statistics.largest_component, statistics.isolated_vertices), (5, 3, 2));
    assert_eq!((statistics.min_degree, statistics.mean_degree, statistics.bipartite), (0, 1.2, false));
    assert!(GraphStatistics::new(&ReferenceModel::load_model("star15")).unwrap().bipartite);
}

#[test]
fn bound_is_absent_if_its_hypotheses_fail() {
    let generated = |name: &str, coupling: f64| Model::generated(name, coupling).unwrap();
    let paper = ["spectral_independence", "theorem_1_1"];
    assert!(list_absent_bounds(&generated("complete:5", 0.1)).is_empty());
    assert_eq!(list_absent_bounds(&generated("torus:1x9", 0.1)), paper);
    assert_eq!(list_absent_bounds(&generated("complete:9,weights=pm", 0.01)), paper);
    assert_eq!(list_absent_bounds(&generated("complete:9,weights=normal", 0.01)), paper);
    assert_eq!(list_absent_bounds(&generated("complete:5", 0.1).with_field(4.0).unwrap()), ["theorem_1_1"]);
    for (coupling, phase) in [(3f64.ln() / 2.0, Phase::Critical), (-3e9, Phase::NonUniqueness)] {
        let analysis = analyze(&generated("complete:4", coupling), &AnalyzeOptions::default()).unwrap();
        assert_eq!((analysis.regime.phase, analysis.bounds.absent.len()), (phase, 6));
    }
    assert!(Bounds::new(&generated("complete:4", 0.1), 1.0).is_err());
}

#[test]
fn dobrushin_matrix_matches_definition() {
    for mut rng in seeded_cases(30) {
        let model = rng.draw_spin_glass(6);
        let model = rng.add_pins(model);
        let (dist, matrix) = (Distribution::gibbs(&model).unwrap().probabilities(), dobrushin_matrix(&model).unwrap());
        for (u, v) in (0..6).flat_map(|u| (0..6).map(move |v| (u, v))).filter(|(u, v)| u != v) {
            let plus = |state: usize| dist[state | 1 << v] / (dist[state | 1 << v] + dist[state & !(1 << v)]);
            // A state that violates a pin gives NaN, which `max` ignores.
            let largest = (0..64).map(|state| (plus(state) - plus(state ^ 1 << u)).abs()).fold(0.0, f64::max);
            assert_close(matrix[(u, v)], largest, 1e-12);
        }
    }
}

#[test]
fn every_bound_holds_for_the_exact_value() {
    let mut covered = std::collections::BTreeSet::new();
    for mut rng in seeded_cases(120) {
        let n = rng.draw_integer(4, 6);
        let model = if rng.draw_integer(0, 1) == 0 { rng.draw_uniqueness_model(n) } else { rng.draw_spin_glass(n) };
        let options = AnalyzeOptions { exact: true, epsilon: rng.draw_real(0.001, 0.9) };
        let analysis = analyze(&rng.add_pins(model), &options).unwrap();
        for row in analysis.comparison.unwrap() {
            let (bound, value) =
                (row.bound.unwrap_or_else(|| 10f64.powf(row.log10_bound.unwrap())), row.value.unwrap());
            assert!(if row.side == BoundSide::Upper { value <= bound + 1e-12 } else { value >= bound }, "{row:?}");
            if analysis.bounds.dobrushin.exact && ["dobrushin_one_norm", "dobrushin_inf_norm"].contains(&row.quantity) {
                assert_close(bound, value, 1e-12);
            }
            covered.insert((row.quantity, row.source));
        }
    }
    assert_eq!(covered.len(), 12);
}
