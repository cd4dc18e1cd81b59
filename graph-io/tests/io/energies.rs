//! Energies, QUBO matrices and the formats of instance libraries.

use heatbath_graph_io::{Arrays, Labels, Terms};

use crate::models::{COO, QBSOLV, UAI};
use crate::{assert_energy, assert_outcomes, build_npy, load, load_with, parse_options};

pub const BQPJSON: &str = r#"{"version": "1.0.0", "id": 7, "metadata": {}, "variable_ids": [9, 4, 6],
"variable_domain": "boolean", "scale": 2.0, "offset": 3.5, "linear_terms": [{"id": 4, "coeff": 0.25},
{"id": 9, "coeff": -0.5}], "quadratic_terms": [{"id_tail": 4, "id_head": 6, "coeff": 0.125},
{"id_tail": 9, "id_head": 6, "coeff": -1}]}"#;

pub fn compute_energy(x: &[f64]) -> f64 {
    0.5 * x[0] - x[2] + 0.25 * x[0] * x[1] - 2.0 * x[1] * x[2]
}

#[test]
fn rows_and_matrices_give_the_same_energy() {
    let rows = "0 0 0.5\n2 2 -1\n0 1 0.125\n1 0 0.125\n1 2 -2\n";
    for text in [
        rows,
        &format!("3\n{rows}"),
        &format!("3 5\n{rows}"),
        &format!("3 3\n{rows}"),
        "3 4\n1 1 0.5\n3 3 -1\n1 2 0.25\n2 3 -2\n",
        "u,v,bias\na,a,0.5\na,b,0.25\nb,c,-2\nc,c,-1\n",
        "0.5 0.25 0\n0 0 -2\n0 0 -1\n",
        "3\n0.5 0.125 0\n0.125 0 -1\n0 -1 -1\n",
        ",a,b,c\na,0.5,0.25,0\nb,,0,-2\nc,,,-1\n",
        "%%MatrixMarket matrix coordinate real symmetric\n3 3 4\n1 1 0.5\n2 1 0.125\n3 2 -1\n3 3 -1\n",
        "%%MatrixMarket matrix coordinate real general\n3 3 5\n1 1 0.5\n1 2 1\n2 1 -0.75\n3 2 -2\n3 3 -1\n",
        "%%MatrixMarket matrix array real symmetric\n3 3\n0.5\n0.125\n0\n0\n-1\n-1\n",
    ] {
        for (options, low) in [("--energy", -1.0), ("--energy --vartype binary", 0.0)] {
            let loaded = load_with(text, parse_options(options)).unwrap_or_else(|error| panic!("{text}: {error}"));
            assert_eq!((loaded.graph.vertex_count(), loaded.is_model), (3, true));
            assert_energy(&loaded, low, compute_energy);
        }
    }
}

#[test]
fn instance_libraries_count_both_triangles() {
    let triangle = "3 4\n1 1 0.5\n1 2 0.125\n2 3 -1\n3 3 -1\n";
    let both = "3 6\n1 1 0.5\n1 2 0.125\n2 1 0.125\n2 3 -1\n3 2 -1\n3 3 -1\n";
    for text in [triangle, both, "3\n0.5 0.125 0\n0.125 0 -1\n0 -1 -1\n"] {
        let loaded = load_with(text, parse_options("--format biq-mac")).unwrap();
        assert_eq!(loaded.graph.labels(), &Labels::counting(1, 3));
        assert_energy(&loaded, 0.0, compute_energy);
    }
    let loaded = load_with(format!("1\n{triangle}"), parse_options("--format or-library")).unwrap();
    assert_energy(&loaded, 0.0, |x| -compute_energy(x));
}

#[test]
fn bqpjson_scales_its_terms_and_its_offset() {
    assert_energy(&load(BQPJSON), 0.0, |x| compute_energy(x) + 7.0);
    assert_energy(&load(&BQPJSON.replace("boolean", "spin")), -1.0, |x| compute_energy(x) + 7.0);
    assert_outcomes(&[(&BQPJSON.replace("[9, 4", "[8, 4"), "", "error: not in variable_ids")]);
}

#[test]
fn keys_in_metadata_do_not_select_the_json_schema() {
    let text = BQPJSON.replace("{},", r#"{"variable_labels": ["a", "b", "c"], "nodes": 3},"#);
    assert_energy(&load(&text), 0.0, |x| compute_energy(x) + 7.0);
    let graph = r#"{"graph": {"variable_ids": [], "variable_labels": []}, "nodes": [{"id": 5}], "edges": []}"#;
    assert_outcomes(&[(graph, "", "5")]);
}

#[test]
fn options_apply_to_an_energy_or_contradict_it() {
    assert_outcomes(&[
        ("5\n1 2 3\n2 2 1\n", "--energy", "1-2:-3 3 4 5"),
        ("1 2 1082040961\n", "--energy", "1-2:-1082040961"),
        ("1 2\n3 4\n", "--energy", "0-1:-5"),
        ("1 2 3\n2 1 3\n", "--energy --duplicates first", "1-2:-3"),
        ("1 2 8\n2 1 4\n", "--energy --duplicates max --vartype binary", "1-2:-2"),
        ("0 0 1\n1 1 0.5\n0 1 -1\n", "--energy", "0-1"),
        (COO, "--energy", "0-1:-0.25 1-2:2"),
        ("1 2\n2 3\n3 4\n", "--energy", "error: needs coefficients"),
        ("1 2 3\n", "--energy --unweighted", "error: give only one"),
        ("4 5 0.5\n0 1 2 0.5\n1 2 3 1\n", "--energy", "error: follows two vertices and a number"),
        ("3 3 3\n1 2 1\n2 3 1\n1 3 -1\n", "--energy", "error: the size of a matrix or a linear term"),
        ("1\n2 1\n1 2 5\n", "--energy", "error: `--format or-library`"),
        ("1\n2 1\n1 2 5\n", "--energy --format or-library", "error: contradict `--energy`"),
        ("2\n2 1\n1 2 5\n2 1\n1 2 6\n", "--format or-library", "error: 2 problems, and a model is one; save one"),
        (UAI, "--energy", "error: contradict `--energy`"),
        (QBSOLV, "--vartype spin", "error: contradicts `--vartype spin`"),
        ("1 1 0.5\n1 2 -1\n", "", "error: loop of weight 0.5; give `--energy`"),
        ("-1 2 0\n0 -1 2\n0 0 -1\n", "", "error: diagonal entry of -1; give `--energy`"),
        ("2 2\n1 1 0.5\n1 2 -1\n", "", "error: `--format biq-mac`"),
    ]);
    assert_eq!(load_with(COO, parse_options("--self-loops drop")).unwrap().fields, None);
}

#[test]
fn weights_of_one_are_weights() {
    for (text, expected) in [
        ("a b 1.0\nb c 1.0\n", true),
        ("0 1 0\n1 0 1\n0 1 0\n", true),
        ("a b {'weight': 1}\n", true),
        ("a b\n", false),
        ("a b {}\nb c {}\n", false),
        ("% sym positive\n1 2\n2 3 1\n", false),
        ("False True\nTrue False\n", false),
    ] {
        assert_eq!(load(text).has_weights, expected, "{text}");
    }
    let options = parse_options("--format matrix --self-loops field");
    let (labels, pairs) = (Labels::counting(0, 2), vec![(0, 0), (0, 1), (1, 0)]);
    for loaded in [
        load_with("1 1\n1 0\n", options.clone()),
        load_with(build_npy("|u1", false, "(2, 2)", &[1, 1, 1, 0]), options.clone()),
        Arrays { labels, pairs, values: Some(vec![1.0; 3]), terms: Terms::Matrix }.read(&options),
    ] {
        assert_eq!(loaded.unwrap().fields, Some(vec![1.0, 0.0]));
    }
}
