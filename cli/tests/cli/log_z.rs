//! `heatbath log-z`, and the dynamics that `sample` reports.

use crate::process::watch_checkpoint;
use crate::{TestDirectory, assert_near};

#[test]
fn log_z_gives_both_partition_functions_alone_and_in_a_scan() {
    let directory = TestDirectory::new();
    // A ring of 8 has Z = (2 cosh K)^8 + (2 sinh K)^8.
    let exact = |k: f64| ((2.0 * k.cosh()).powi(8) + (2.0 * k.sinh()).powi(8)).ln();
    let actual = &directory.json("log-z torus:8 --coupling 0.5 --budget 0.1 --seed 1")["estimates"];
    assert_near(&actual["log_z"]["mean"], &actual["log_z"]["stderr"], exact(0.5));
    assert_near(&actual["log_z_activity"]["mean"], &actual["log_z_activity"]["stderr"], exact(0.5) + 4.0);

    directory.write("scan.toml", "command = 'log-z'\nmodel = 'torus:8'\ncoupling = [0.2, -1]\nbudget = 0.1\nseed = 1");
    let rows = &directory.json("run scan.toml")["rows"];
    for (point, coupling) in [0.2, -1.0].into_iter().enumerate() {
        assert_near(&rows[point]["log_z"], &rows[point]["log_z_stderr"], exact(coupling));
    }
}

#[test]
fn log_z_exits_3_without_estimates_if_it_does_not_converge() {
    let directory = TestDirectory::new();
    let failed =
        directory.run("log-z torus:64x64 --coupling 1 --budget 0.01 --json").assert_exit(3, &["--budget"]).json();
    assert!(failed["convergence"]["status"] == "failed" && failed.get("estimates").is_none());
    directory.run("log-z torus:8 --coupling 1 --precision 0").assert_exit(2, &["--precision"]);
}

#[test]
fn a_killed_log_z_resumes_to_the_same_result_and_can_be_extended() {
    let (directory, line) =
        (TestDirectory::new(), "log-z torus:12x12 --coupling 0.4 --seed 1 --precision 0.003 --method annealing");
    let is_saved = watch_checkpoint(&directory.path("run"));
    directory.start(&format!("{line} --checkpoint run --checkpoint-every 1ms")).wait_until(is_saved).terminate("KILL");
    let expected = directory.json(line)["estimates"].take();
    assert_eq!(directory.json("resume run --checkpoint-every 1h --threads 1")["estimates"], expected);
    let extended = &directory.json("resume run --precision 0.001")["estimates"]["log_z"];
    assert!(extended["stderr"].as_f64().unwrap() <= 0.001);
    assert_near(&extended["mean"], &expected["log_z"]["stderr"], expected["log_z"]["mean"].as_f64().unwrap());
    directory.run("resume run --sweeps 10").assert_exit(2, &["--precision"]);
}

#[test]
fn sample_reports_the_selected_dynamics_and_the_reason() {
    let out =
        TestDirectory::new().run("sample complete:36,weights=pm --coupling 0.4 --chains 64 --sweeps 64 --seed 1").out;
    assert!(
        ["tempering: The bounding chains did not coalesce", "round trips"]
            .iter()
            .all(|substring| out.contains(substring)),
        "{out}"
    );
}

#[test]
fn an_exact_log_z_names_the_width_and_is_repeated_from_its_checkpoint() {
    let (directory, line) = (TestDirectory::new(), "log-z tree:n=50,d=3 --coupling 0.7");
    assert!(directory.run(line).out.contains("50 vertices, induced width 1"));
    let summary = directory.json(&format!("{line} --checkpoint run"));
    let log_z = &summary["estimates"]["log_z"];
    assert_eq!(summary["convergence"]["status"], "exact");
    assert_near(&log_z["mean"], &log_z["stderr"], 2_f64.ln() + 49.0 * (2.0 * 0.7_f64.cosh()).ln());
    assert_eq!(directory.json("resume run")["estimates"], summary["estimates"]);
    assert_eq!(directory.json("analyze complete:8")["elimination"]["width"], 7);
}
