//! Scans: their points, rows, files and failures.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::{TestDirectory, assert_near};

const SHORT_RUN: &str = "chains = 256\nsweeps = 40\nseed = 1\n";

fn get_column(scan: &Value, name: &str) -> Vec<Value> {
    scan["rows"].as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

#[test]
fn every_combination_gets_a_row_with_its_own_estimates_on_any_number_of_threads() {
    let directory = TestDirectory::new();
    let axes = "coupling = { from = -0.4, to = 0.4, step = 0.4 }\nn = [5, 9]\nmodel = 'grid:{n}'\n";
    let scan = directory.write("scan.toml", format!("{SHORT_RUN}{axes}")).json("run scan.toml --threads 1");
    assert_eq!(json!(get_column(&scan, "coupling")), json!([-0.4, -0.4, 0, 0, 0.4, 0.4]));
    assert_eq!(json!(get_column(&scan, "vertices")), json!([5, 9, 5, 9, 5, 9]));
    for row in scan["rows"].as_array().unwrap() {
        assert_near(
            &row["edge_correlation"],
            &row["edge_correlation_stderr"],
            row["coupling"].as_f64().unwrap().tanh(),
        );
    }
    assert_eq!(get_column(&scan, "run_seed").iter().collect::<HashSet<_>>().len(), 6);
    assert_eq!(get_column(&directory.json("run scan.toml --threads 4"), "energy"), get_column(&scan, "energy"));

    let last = &scan["rows"][5];
    let single =
        directory.json(&format!("sample grid:9 --coupling 0.4 --chains 256 --sweeps 40 --seed {}", last["run_seed"]));
    assert_eq!(single["estimates"]["energy"]["mean"], last["energy"]);
}

#[test]
fn a_point_that_fails_gets_a_row_and_the_others_continue() {
    let directory = TestDirectory::new();
    let config = "model = 'complete:12'\ntemperature = [0, 0.5, 30]\nstart = 'cftp'\ndynamics = 'sweep'\n";
    directory.write("scan.toml", format!("{SHORT_RUN}{config}"));
    let scan =
        directory.run("run scan.toml --json --save-rows rows.json").assert_exit(3, &["2 of 3 points failed"]).json();
    assert_eq!(get_column(&scan, "status"), ["failed", "failed", "exact"]);
    assert_eq!(get_column(&scan, "energy").iter().map(Value::is_number).collect::<Vec<_>>(), [false, false, true]);
    assert!(scan["rows"][0]["message"].as_str().unwrap().contains("temperature"));
    assert_eq!(serde_json::from_str::<Value>(&directory.read("rows.json")).unwrap(), scan);

    directory
        .write("scan.toml", "model = 'absent.txt'\ncoupling = [1, 2]")
        .run("run scan.toml")
        .assert_exit(2, &["absent.txt"]);
}

#[test]
fn cases_set_keys_together_and_csv_keeps_labels_as_text() {
    let directory = TestDirectory::new();
    let cases = "model = 'grid:4'\ncoupling = -0.1\n[[case]]\nlabel = '=1+1'\n\
        [[case]]\nlabel = 'b, \"c\"'\nmodel = 'grid:6'\ncoupling = [0.2, 0.3]\n";
    directory.write("scan.toml", format!("{SHORT_RUN}{cases}"));
    let printed = directory.run("run scan.toml --csv --save-rows rows.csv").assert_exit(0, &[]).out;
    assert_eq!(printed, directory.read("rows.csv"));
    let starts = [
        "point,label,model,coupling,status,vertices,",
        "0,'=1+1,grid:4,-0.1,exact,4,",
        "1,\"b, \"\"c\"\"\",grid:6,0.2,exact,6,",
        "2,\"b, \"\"c\"\"\",grid:6,0.3,exact,6,",
    ];
    assert_eq!(printed.lines().count(), starts.len());
    assert!(printed.lines().zip(starts).all(|(line, start)| line.starts_with(start)), "{printed}");
}

#[test]
fn points_never_share_an_output_file() {
    let directory = TestDirectory::new();
    let config = "n = [3, 4]\nmodel = 'grid:{n}'\ncoupling = [0.1, 0.2]\n\
        save-marginals = 'm{n}.csv'\nsave-correlations = 'c{n}-{coupling}.csv'\n";
    directory.write("in/scan.toml", format!("{SHORT_RUN}{config}")).json("run in/scan.toml");
    for (name, lines) in [("m3-0", 4), ("m3-1", 4), ("m4-2", 5), ("m4-3", 5), ("c3-0.1", 3), ("c4-0.2", 4)] {
        assert_eq!(directory.read(&format!("in/{name}.csv")).lines().count(), lines, "{name}");
    }
}

#[test]
fn a_scan_of_mix_scales_its_bounds_by_n_ln_n() {
    let config = "command = 'mix'\nmodel = ['torus:4x4', 'torus:6x6']\ncoupling = 0.1\nruns = 200\nseed = 1\n";
    let scan = TestDirectory::new().write("scan.toml", config).json("run scan.toml");
    let [steps, scaled] = ["upper_steps", "upper_over_n_ln_n"].map(|name| scan["rows"][1][name].as_f64().unwrap());
    assert!((steps / scaled - 36.0 * 36f64.ln()).abs() < 1e-9);
}

#[test]
fn warnings_stay_with_their_rows_and_are_reported_once() {
    let config = "model = 'complete:12'\ncoupling = [0.01, 1, 2]\nburn-in = 20\n";
    let finished = TestDirectory::new().write("scan.toml", format!("{SHORT_RUN}{config}")).run("run scan.toml --json");
    let finished = finished.assert_exit(0, &["warnings at 2 of 3 points"]);
    assert_eq!(finished.err.lines().count(), 1);
    assert_eq!(
        get_column(&finished.json(), "message").iter().map(Value::is_string).collect::<Vec<_>>(),
        [false, true, true]
    );
}
