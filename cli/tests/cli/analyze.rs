//! `heatbath analyze`, and the configs of the paper's experiments.

use crate::{TestDirectory, assert_near};

#[test]
fn a_graph_needs_no_coupling() {
    let directory = TestDirectory::new();
    directory.write("g.txt", "a b\nb c\nc a\nc d\ne f\n");
    let out = directory.run("analyze g.txt").assert_exit(0, &[]).out;
    assert!(out.contains("2 components") && out.contains("β = 0.333333 and 3") && !out.contains("Theorem"), "{out}");
}

#[test]
fn the_overview_qualifies_its_guarantee_and_a_missing_estimate() {
    let directory = TestDirectory::new();
    let out = directory.run("analyze regular:n=100,d=3").assert_exit(0, &[]).out;
    assert!(out.contains("only asymptotic"), "{out}");
    directory.write("g.txt", "a b 1\nb c 1\nc d 1\nd a 1\na c 0\n");
    let out = directory.run("analyze g.txt").assert_exit(0, &[]).out;
    assert!(out.contains("none: without pinned vertices and zero weights") && !out.contains("asymptotic"), "{out}");
}

#[test]
fn an_absent_bound_has_a_reason() {
    let directory = TestDirectory::new();
    let bounds = &directory.json("analyze regular:n=100,d=3 --edge-activity 2.5")["bounds"];
    assert!((bounds["spectral_independence"]["eta"].as_f64().unwrap() - 14.0).abs() < 1e-9);
    assert!(bounds.get("path_coupling").is_none() && bounds["absent"]["path_coupling"].is_string());
    let out = directory.run("analyze regular:n=100,d=3 --edge-activity 2.999").assert_exit(0, &[]).out;
    assert!(out.contains("≤ 10^480") && out.contains("absent: "), "{out}");
}

/// A hub with 100 leaves, beside a complete graph on 4 vertices. The spectral radius is 10, and r is 2.
fn write_hub_graph(directory: &TestDirectory) {
    let spokes: String = (0..100).map(|leaf| format!("hub v{leaf}\n")).collect();
    directory.write("g.txt", spokes + "a b\na c\na d\nb c\nb d\nc d\n");
}

#[test]
fn spectral_results_are_in_the_json_the_table_and_the_report() {
    let directory = TestDirectory::new();
    write_hub_graph(&directory);
    let result = directory.json("analyze g.txt --coupling 0.09 --report page.html");
    assert_eq!(result["bounds"]["best"]["theorem"], "hayes");
    assert_eq!(result["bounds"]["best"]["steps"], result["bounds"]["hayes"]["steps"]);
    assert!((result["transition"]["critical_coupling_estimate"].as_f64().unwrap() - 0.5_f64.atanh()).abs() < 1e-5);
    let table = directory.run("analyze g.txt --coupling 0.09").assert_exit(0, &[]).out;
    for output in [table, directory.read("page.html")] {
        for expected in ["|K| ≤ 0.1003 ", "|K| ≈ 0.5493 (an estimate", "steps (Hayes)"] {
            assert!(output.contains(expected), "{expected} in {output}");
        }
    }
    assert_eq!(directory.json("analyze g.txt --coupling 0.11")["bounds"].get("best"), Some(&serde_json::Value::Null));
}

#[test]
fn a_scan_has_columns_for_the_spectral_results() {
    let directory = TestDirectory::new();
    write_hub_graph(&directory);
    directory.write("scan.toml", "command = 'analyze'\nmodel = 'g.txt'\ncoupling = [0.11, 0.09]\n");
    let rows = &directory.json("run scan.toml")["rows"];
    assert!(rows[0]["best_steps"].is_null() && rows[1]["best_theorem"] == "hayes", "{rows}");
    assert!((rows[0]["guarantee_max_coupling"].as_f64().unwrap() - 0.1_f64.atanh()).abs() < 1e-5);
    let table = directory.run("run scan.toml").assert_exit(0, &[]).out;
    assert!(table.contains("best_steps") && table.contains("0.5493"), "{table}");
}

#[test]
fn the_documented_hard_core_commands_match_the_independence_polynomial() {
    // The numbers of independent sets of the 4×4 torus, by size.
    let counts = [1.0, 16.0, 88.0, 208.0, 228.0, 128.0, 56.0, 16.0, 2.0];
    let weights = (0..).zip(counts).map(|(size, count)| (f64::from(size), count * 1.5_f64.powi(size)));
    let (z, size_sum) = weights.fold((0.0, 0.0), |(z, sum), (size, weight)| (z + weight, sum + size * weight));
    let find_command = |name: &str| {
        let lines = include_str!("../../../docs/paper.md").lines().filter_map(|line| line.strip_prefix("heatbath "));
        lines.into_iter().find(|line| line.starts_with(name) && line.contains("--vartype binary")).unwrap()
    };
    let directory = TestDirectory::new();
    let log_z = directory.json(find_command("analyze"))["exact"]["log_z"].as_f64().unwrap();
    assert!((log_z - z.ln()).abs() < 1e-10, "{log_z}");

    let result = directory.json(&format!("{} --seed 1", find_command("sample")));
    let magnetization = &result["estimates"]["magnetization"];
    assert_near(&magnetization["mean"], &magnetization["stderr"], 2.0 * size_sum / z / 16.0 - 1.0);
}

#[test]
fn exact_values_come_with_labels_and_plots() {
    let directory = TestDirectory::new();
    directory.write("pair.txt", "left <b> 0.5\n");
    let result = directory.json("analyze pair.txt --exact --report page.html");
    assert_eq!(result["exact"]["labels"][1], "<b>");
    assert!((result["exact"]["influence_matrix"][0][1].as_f64().unwrap() - 0.5_f64.tanh()).abs() < 1e-12);
    let page = directory.read("page.html");
    assert!(page.contains("Distance from the worst start") && !page.contains("<b>"));
    directory.run("analyze torus:6x6 --exact").assert_exit(2, &["26 unpinned"]);
}

#[test]
fn the_papers_configs_draw_their_plots() {
    for name in ["size", "degree", "gap", "fields"] {
        let config = std::fs::read_to_string(format!("{}/../configs/paper/{name}.toml", env!("CARGO_MANIFEST_DIR")));
        // The same scan on a tiny graph, which takes the variables as its seed so that they stay in use.
        let tiny = |line: &str| match line.split_once(" = ") {
            Some(("model", _)) if name == "size" => "model = \"tree:n=8,d=3,seed={n}\"".into(),
            Some(("model", _)) if name == "degree" => "model = \"tree:n=8,d=3,seed={degree}\"".into(),
            Some(("model", _)) => "model = \"tree:n=8,d=3\"".into(),
            _ => line.to_owned(),
        };
        let directory = TestDirectory::new();
        directory.write("scan.toml", config.unwrap().lines().map(tiny).collect::<Vec<String>>().join("\n"));
        directory.run("run scan.toml --save-plots plots").assert_exit(0, &[]);
        assert!(directory.read(&format!("plots/{name}.svg")).contains("upper_over_n_ln_n"));
    }
}

#[test]
fn enumeration_keeps_weak_terms_beside_huge_ones_or_rejects_the_model() {
    let (directory, line) = (TestDirectory::new(), "analyze g.txt --field 0.2 --exact");
    let exact = &directory.write("g.txt", "a b 1e16\nb c 0.5\n").json(line)["exact"];
    let plus = 0.4_f64.exp() * 0.7_f64.cosh();
    let expected = plus / (plus + (-0.4_f64).exp() * 0.3_f64.cosh());
    assert!((exact["marginals"][0].as_f64().unwrap() - expected).abs() < 1e-12);
    directory.write("g.txt", "a b 1e30\nb c 0.5\n").run(line).assert_exit(2, &["round"]);
    assert_eq!(directory.json("analyze complete:4 --coupling 1e45 --exact")["exact"]["marginals"][0], 0.5);
}

#[test]
fn the_activity_of_a_bit_is_its_weight_when_set() {
    let directory = TestDirectory::new();
    directory.write("l.txt", "0 9\n1 9\n").write("q.txt", "0 1 0\n");
    for model in ["complete:2 --coupling 0", "q.txt --format coo"] {
        for option in ["--vertex-activity 9", "--vertex-activities l.txt"] {
            let exact = &directory.json(&format!("analyze {model} --vartype binary {option} --exact"))["exact"];
            let [log_z, energy] = ["log_z", "total_energy"].map(|key| exact[key].as_f64().unwrap());
            assert!((log_z - 100_f64.ln()).abs() < 1e-12 && (energy + 1.8 * 9_f64.ln()).abs() < 1e-12, "{exact}");
        }
    }
}
