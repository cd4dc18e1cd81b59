//! Checkpoints that release 0.1.0 wrote. Later releases may draw other random numbers, so only stored data is compared
//! bit for bit, and an extended run is compared with exact values.

use std::path::Path;

use serde_json::Value;

use crate::{TestDirectory, assert_near};

const TREE_RUNS: [&str; 7] = ["sweep", "glauber", "field", "cluster", "tempering", "one-chain", "two-blocks"];
const OUTPUTS: [&str; 5] = ["samples.csv", "marginals.csv", "correlations.csv", "trace.csv", "one-chain.csv"];

fn copy_fixtures() -> TestDirectory {
    let (directory, fixtures) =
        (TestDirectory::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/checkpoint-1"));
    for entry in fixtures.read_dir().unwrap().map(Result::unwrap) {
        directory.write(entry.file_name().to_str().unwrap(), std::fs::read(entry.path()).unwrap());
    }
    directory
}

/// On a tree, neighbours have the correlation tanh K.
fn assert_tree_correlation(mean: &Value, stderr: &Value) {
    assert_near(mean, stderr, 0.4_f64.tanh());
}

/// Later releases may add estimates, and raise their errors.
#[track_caller]
fn assert_same_estimates(actual: &Value, expected: &Value) {
    for (name, expected) in expected.as_object().unwrap() {
        assert_eq!(actual[name]["mean"], expected["mean"], "{name}");
        let [actual, expected] = [&actual[name], expected].map(|estimate| estimate["stderr"].as_f64().unwrap_or(0.0));
        assert!((expected..=3.0 * expected).contains(&actual), "{name} has the error {actual}, and had {expected}");
    }
}

/// The lines of an output file, without the column `stderr`.
fn read_values(directory: &TestDirectory, name: &str) -> Vec<String> {
    let text = directory.read(name);
    let has_errors = text.lines().next().unwrap().ends_with(",stderr");
    text.lines().map(|line| if has_errors { line.rsplit_once(',').unwrap().0 } else { line }.to_owned()).collect()
}

#[test]
fn finished_runs_reproduce_their_results() {
    let directory = copy_fixtures();
    let expected_outputs = OUTPUTS.map(|name| read_values(&directory, name));
    OUTPUTS.iter().for_each(|name| std::fs::remove_file(directory.path(name)).unwrap());
    for name in TREE_RUNS.into_iter().chain(["folded-torus", "bit-activity"]) {
        let expected: Value = serde_json::from_str(&directory.read(&format!("{name}.json"))).unwrap();
        let actual = directory.json(&format!("resume {name}.checkpoint"));
        assert_same_estimates(&actual["estimates"], &expected["estimates"]);
        for key in ["status", "coupling", "diagnostics"] {
            assert_eq!(actual["convergence"][key], expected["convergence"][key], "{name}");
        }
    }
    assert!(OUTPUTS.map(|name| read_values(&directory, name)) == expected_outputs);
}

#[test]
fn extended_runs_match_exact_values() {
    let directory = copy_fixtures();
    for name in TREE_RUNS {
        // The second extension reads the checkpoint that the first one wrote in the current version.
        directory.json(&format!("resume {name}.checkpoint --sweeps 100"));
        let correlation =
            &directory.json(&format!("resume {name}.checkpoint --sweeps 4000"))["estimates"]["edge_correlation"];
        assert_tree_correlation(&correlation["mean"], &correlation["stderr"]);
    }
    let stored_samples = copy_fixtures().read("samples.csv");
    let extended_samples = directory.read("samples.csv");
    assert!(stored_samples.lines().all(|line| extended_samples.lines().any(|extended| extended == line)));
}

#[test]
fn scans_keep_their_rows_and_finish_their_points() {
    let directory = copy_fixtures();
    let expected: Value = serde_json::from_str(&directory.read("scan.json")).unwrap();
    assert_eq!(directory.json("resume scan.checkpoint"), expected);
    // The stored point fails unless its model is unchanged.
    let row = &directory.json("resume bit-activity-scan.checkpoint")["rows"][1];
    assert_near(&row["magnetization"], &row["magnetization_stderr"], (2.0 - 1.0) / (2.0 + 1.0));
    let row = &directory.json("resume interrupted-scan.checkpoint")["rows"][1];
    assert_tree_correlation(&row["edge_correlation"], &row["edge_correlation_stderr"]);
}
