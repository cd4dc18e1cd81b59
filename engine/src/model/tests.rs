use std::path::PathBuf;

use tempfile::TempDir;

use super::*;

fn build_options(model: &str) -> ModelOptions {
    ModelOptions { model: model.into(), coupling: Some(0.5), ..Default::default() }
}

fn write_file(directory: &TempDir, name: &str, text: &str) -> PathBuf {
    let path = directory.path().join(name);
    std::fs::write(&path, text).unwrap();
    path
}

fn load_error(options: ModelOptions) -> String {
    options.load().unwrap_err().to_string()
}

fn build_triangle() -> Model {
    Model::new(Graph::from_edges(3, &[(0, 1), (0, 2), (1, 2)], None).unwrap(), 1.0).unwrap()
}

/// ln weight of the state whose set bits are +1.
fn log_weight(model: &Model, state: u32) -> f64 {
    let spin = |v: u32| f64::from(state >> v & 1) * 2.0 - 1.0;
    let pairs: f64 = model.graph().unwrap().edge_list().map(|(u, v, w)| w * spin(u) * spin(v)).sum();
    let singles: f64 = (0..model.vertex_count() as u32).map(|v| model.field(v) * spin(v)).sum();
    (model.coupling() * pairs + singles + model.offset()) / model.temperature()
}

#[test]
fn a_lazy_torus_has_the_counts_of_a_built_one() {
    for generator in ["torus:4x6", "torus:3x3x3", "torus:7"] {
        let model = Model::generated(generator, 1.0).unwrap();
        let graph = model.graph().unwrap();
        let built = (graph.vertex_count(), graph.edge_count(), graph.max_degree());
        assert_eq!((model.vertex_count(), model.edge_count(), model.max_degree()), built, "{generator}");
    }
}

#[test]
fn a_torus_of_a_billion_spins_loads_without_its_edges() {
    let given =
        ModelOptions { field: Some(0.1), pin: vec!["999999999=-1".into()], ..build_options("torus:1000x1000x1000") };
    let model = given.load().unwrap();
    assert_eq!((model.summary().edges, model.uniform_field()), (3_000_000_000, Some(0.1)));
    assert_eq!(model.pins(), [(999_999_999, -1)]);
}

#[test]
fn models_from_one_source_share_its_layout() {
    let source = build_options("regular:n=20,d=3").read().unwrap();
    let [a, b] = [1.0, 2.0].map(|t| ModelOptions { temperature: Some(t), ..build_options("") }.apply(&source).unwrap());
    assert!(Arc::ptr_eq(a.layout().unwrap(), b.layout().unwrap()));
    assert_eq!((a.temperature(), b.temperature()), (1.0, 2.0));
}

#[test]
fn fields_from_several_sources_add() {
    let directory = TempDir::new().unwrap();
    let given = ModelOptions {
        vertex_activity: Some(1f64.exp()),
        fields: Some(write_file(&directory, "h.txt", "a 1\nb -2\n")),
        vertex_activities: Some(write_file(&directory, "l.txt", &format!("b {}\n", 6f64.exp()))),
        model: write_file(&directory, "path.txt", "a b\nb c\n"),
        ..build_options("")
    };
    let model = given.load().unwrap();
    for (vertex, field) in [(0, 1.5), (1, 1.5), (2, 0.5)] {
        assert!((model.field(vertex) - field).abs() < 1e-12);
    }
}

#[test]
fn random_fields_follow_their_distribution_and_seed() {
    let draw_fields = |text: &str| text.parse::<RandomFields>().unwrap().draw_fields().take(20_000).collect::<Vec<_>>();
    for (text, variance) in [("uniform:3", 3.0), ("Normal:2,seed=5", 4.0)] {
        let fields = draw_fields(text);
        assert!(fields.iter().sum::<f64>().abs() / 20_000.0 < 0.06);
        assert!((fields.iter().map(|h| h * h).sum::<f64>() / 20_000.0 / variance - 1.0).abs() < 0.04);
    }
    assert_eq!(draw_fields("uniform:1"), draw_fields("uniform:1,seed=0"));
    assert_ne!(draw_fields("uniform:1"), draw_fields("uniform:1,seed=1"));
    for text in ["uniform", "uniform:-1", "normal:nan", "cauchy:1", "normal:0,5", "normal:1,speed=2"] {
        assert!(text.parse::<RandomFields>().is_err(), "{text}");
    }
}

#[test]
fn binary_vartype_matches_the_formula_in_bits() {
    let directory = TempDir::new().unwrap();
    let weighted = write_file(&directory, "weighted.txt", "0 1 2\n1 2 -3\n0 2 0.5\n");
    let plain = write_file(&directory, "plain.txt", "0 1\n1 2\n0 2\n");
    let sources = [(weighted, [2.0, -3.0, 0.5]), (plain, [1.0; 3]), ("complete:3".into(), [1.0; 3])];
    for (model, w) in sources.into_iter().chain([("torus:3".into(), [1.0; 3])]) {
        let given = ModelOptions {
            model,
            field: Some(0.25),
            fields: Some(write_file(&directory, "h.txt", "1 -1.5\n")),
            temperature: Some(2.0),
            vartype: Some(heatbath_graph_io::Vartype::Binary),
            ..build_options("")
        };
        let model = given.load().unwrap();
        for state in 0..8 {
            let [a, b, c] = [0, 1, 2].map(|v| f64::from(state >> v & 1));
            let sum = 0.5 * (w[0] * a * b + w[1] * b * c + w[2] * a * c) + 0.25 * (a + b + c) - 1.5 * b;
            assert!((log_weight(&model, state) - sum / 2.0).abs() < 1e-12, "{:?}", given.model);
        }
    }
}

#[test]
fn a_binary_file_s_own_field_multiplies_a_bit() {
    let directory = TempDir::new().unwrap();
    let given = ModelOptions {
        model: write_file(&directory, "loop.txt", "0 1 2\n1 1 -3\n"),
        self_loops: Some(heatbath_graph_io::SelfLoops::Field),
        vartype: Some(heatbath_graph_io::Vartype::Binary),
        ..build_options("")
    };
    let model = given.load().unwrap();
    assert_eq!([0, 1, 2, 3].map(|state| log_weight(&model, state)), [0.0, 0.0, -3.0, -2.0]);
}

#[test]
fn redundant_options_do_not_change_the_fields_of_a_binary_model_file() {
    let directory = TempDir::new().unwrap();
    for text in ["p qubo 0 2 1 1\n0 0 1\n0 1 -2\n", "# vartype=BINARY\n0 0 1\n0 1 -2\n"] {
        let model = write_file(&directory, "model.txt", text);
        let options = ModelOptions { model, field: Some(0.25), ..Default::default() };
        let vartype = Some(heatbath_graph_io::Vartype::Binary);
        for (energy, vartype) in [(false, None), (false, vartype), (true, None), (true, vartype)] {
            let model = ModelOptions { energy, vartype, ..options.clone() }.load().unwrap();
            assert_eq!([0, 1, 2, 3].map(|state| log_weight(&model, state)), [-0.5, -1.0, 0.0, 1.5], "{text}");
        }
    }
}

#[test]
fn conversion_to_spins_equals_loading_with_the_binary_vartype() {
    let options = ModelOptions { field: Some(0.25), temperature: Some(2.0), ..build_options("complete:3") };
    let vartype = heatbath_graph_io::Vartype::Binary;
    let converted = options.load().unwrap().to_spins(vartype).unwrap();
    let expected = ModelOptions { vartype: Some(vartype), ..options }.load().unwrap();
    assert!((0..8).all(|state| log_weight(&converted, state) == log_weight(&expected, state)));
}

#[test]
fn new_weights_reach_both_ends_and_the_summary() {
    let model = build_triangle().with_weights(&[1.0, -2.0, 3.0]).unwrap();
    assert_eq!(model.weights().unwrap(), [1.0, -2.0, 1.0, 3.0, -2.0, 3.0]);
    assert_eq!((model.couplings(), model.weight_magnitude()), (Couplings::Mixed, None));
    assert!(model.with_weights(&[1.0; 3]).unwrap().weights().is_none());
    assert!(
        build_triangle().with_weights(&[1.0]).is_err() && build_triangle().with_weights(&[1.0, f64::NAN, 1.0]).is_err()
    );
    assert_eq!(build_triangle().with_coupling(-1.0).unwrap().couplings(), Couplings::Antiferromagnetic);
}

#[test]
fn delta_needs_degree_three_and_uniform_magnitude() {
    let delta = |generator| Model::generated(generator, 0.5 * 3f64.ln()).unwrap().delta();
    assert!((delta("torus:4x4").unwrap() + 0.5).abs() < 1e-12);
    assert_eq!(delta("torus:4x4,weights=pm"), delta("torus:4x4"));
    assert_eq!((delta("torus:8"), delta("torus:4x4,weights=normal")), (None, None));
}

#[test]
fn sums_that_could_overflow_are_rejected() {
    assert!(build_triangle().with_coupling(3e9).unwrap().with_field(-400.0).unwrap().with_temperature(1e-9).is_ok());
    assert!(build_triangle().with_coupling(1e308).unwrap_err().to_string().contains("1e60"));
    assert!(build_triangle().with_field(1e40).unwrap().with_temperature(1e-30).is_err());
    assert!(build_triangle().with_fields(vec![1e308, -1e308, 0.0]).is_err());
    assert!(build_triangle().with_temperature(f64::INFINITY).is_ok());
}

#[test]
fn conflicting_options_are_named() {
    let torus = || build_options("torus:4x4");
    let pinned = |pins: &[&str]| ModelOptions { pin: pins.iter().map(|&pin| pin.into()).collect(), ..torus() };
    for (given, expected) in [
        (ModelOptions { coupling: None, ..torus() }, "--edge-activity"),
        (ModelOptions { edge_activity: Some(2.0), ..torus() }, "only one"),
        (ModelOptions { vertex_activity: Some(2.0), temperature: Some(2.0), ..torus() }, "--temperature"),
        (ModelOptions { vertex_activity: Some(0.0), ..torus() }, "above 0"),
        (ModelOptions { temperature: Some(0.0), ..torus() }, "above 0"),
        (ModelOptions { field: Some(f64::NAN), ..torus() }, "--field"),
        (pinned(&["16=+1"]), "no vertex 16"),
        (pinned(&["3=0"]), "VERTEX=+1"),
        (pinned(&["3=+1", "3=-1"]), "vertex 3 is pinned to both"),
    ] {
        let message = load_error(given);
        assert!(message.contains(expected), "{message}");
    }
}
