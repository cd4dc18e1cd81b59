//! Runs and scans that are killed, resumed and extended must give the bits of uninterrupted ones.

use serde_json::Value;

use crate::TestDirectory;
use crate::process::watch_checkpoint;

pub const SAVE_OPTIONS: &str =
    "--save-samples s.npy --save-marginals m.csv --save-correlations c.csv --save-trace t.csv";

/// Asserts that two runs with [`SAVE_OPTIONS`] gave the same results and files.
#[track_caller]
pub fn assert_same_results(
    (directory, summary): (&TestDirectory, &Value),
    (other, expected): (&TestDirectory, &Value),
) {
    assert!(expected["estimates"].is_object());
    assert_eq!((&summary["estimates"], &summary["convergence"]), (&expected["estimates"], &expected["convergence"]));
    for name in ["s.npy", "m.csv", "c.csv", "t.csv"] {
        assert!(directory.bytes(name) == other.bytes(name), "{name} differs");
    }
}

/// A scan's rows without their timings.
pub fn remove_timings(mut scan: Value) -> Value {
    for row in scan["rows"].as_array_mut().unwrap() {
        (row["seconds"], row["updates_per_ns"]) = (Value::Null, Value::Null);
    }
    scan
}

#[test]
fn every_dynamics_survives_kills() {
    for options in [
        "--dynamics sweep --sweeps 12001 --thin 3000 --measure-every 1000",
        "--dynamics glauber --sweeps 8001 --measure-every 1000 --burn-in 500",
        "--dynamics field --sweeps 2001 --thin 1000 --measure-every 500",
        "--dynamics cluster --sweeps 301 --measure-every 50",
        "--dynamics tempering --sweeps 301 --measure-every 50 --burn-in 20",
        "--precision 0.0003 --measure-every 32 --start cftp",
        "--sweeps 301 --measure-every 50 --start random-cluster",
    ] {
        let (uninterrupted, interrupted) = (TestDirectory::new(), TestDirectory::new());
        let line = format!("sample torus:12x12 --coupling 0.2 --chains 600 --seed 3 {options} {SAVE_OPTIONS}");
        let expected = uninterrupted.json(&line);
        let (mut line, mut interruption_count) = (format!("{line} --checkpoint run --checkpoint-every 1ms"), 0);
        for (signal, code, threads) in [("KILL", 137, 3), ("INT", 130, 1), ("KILL", 137, 2), ("TERM", 143, 2)] {
            let ready = watch_checkpoint(&interrupted.path("run"));
            let ended = interrupted.start(&line).wait_until(ready).terminate(signal);
            if ended.code == 0 {
                break;
            }
            ended.assert_exit(code, &[]);
            (line, interruption_count) = (format!("resume run --threads {threads}"), interruption_count + 1);
        }
        assert!(interruption_count > 0, "{options} ended before it could be killed");
        let resumed = interrupted.json("resume run --checkpoint-every 1h");
        assert_same_results((&interrupted, &resumed), (&uninterrupted, &expected));
        assert_eq!(interrupted.list_files(), ["c.csv", "m.csv", "run", "run.draws", "s.npy", "t.csv"], "{options}");
    }
}

#[test]
fn an_extended_run_is_the_longer_run() {
    for options in
        ["--thin 5", "--thin 5 --start cftp", "--burn-in 7", "--dynamics cluster --start plus --measure-every 4"]
    {
        let (uninterrupted, extended) = (TestDirectory::new(), TestDirectory::new());
        let line = format!("sample ba:n=50,m=2 --coupling 0.1 --chains 700 --seed 3 {options} {SAVE_OPTIONS}");
        let expected = uninterrupted.json(&format!("{line} --sweeps 61"));
        let short = extended.json(&format!("{line} --sweeps 13 --checkpoint run"));
        assert_ne!(short["estimates"], expected["estimates"]);
        assert_eq!(extended.json("resume run")["estimates"], short["estimates"]);
        assert_same_results((&extended, &extended.json("resume run --sweeps 61")), (&uninterrupted, &expected));
        extended.run("resume run --sweeps 20").assert_exit(2, &["come to sweep 61"]);
    }
}

#[test]
fn a_run_extends_to_a_precision_or_a_time() {
    let directory = TestDirectory::new();
    let error = |summary: Value| summary["estimates"]["magnetization"]["stderr"].as_f64().unwrap();
    assert!(
        error(directory.json("sample torus:8x8 --coupling 0.2 --chains 512 --sweeps 8 --start cftp --checkpoint run"))
            > 0.002
    );
    assert!(error(directory.json("resume run --precision 0.002")) <= 0.002);
    let timed = directory.json("resume run --time-limit 1s");
    assert_eq!(timed["run"]["ended"], "time_limit");
    assert_eq!(directory.json("resume run")["estimates"], timed["estimates"]);
}

#[test]
fn corrupt_files_and_changed_models_are_rejected() {
    let directory = TestDirectory::new();
    directory.write("g.txt", "a b\nb c\nc d\n");
    directory.json("sample g.txt --coupling 0.3 --chains 8 --sweeps 16 --save-trace t.csv --checkpoint run");
    let (original, draws) = (directory.bytes("run"), directory.bytes("run.draws"));
    for offset in [0, 21, 24, 25, 30, original.len() / 2, original.len() - 1] {
        let mut flipped = original.clone();
        flipped[offset] ^= 1;
        directory.write("run", flipped).run("resume run").assert_exit(2, &["damaged"]);
        directory.write("run", &original[..offset]).run("resume run").assert_exit(2, &["damaged"]);
    }
    directory
        .write("run", original)
        .write("run.draws", &draws[1..])
        .run("resume run")
        .assert_exit(2, &["run.draws is damaged"]);
    directory
        .write("run.draws", draws)
        .write("g.txt", "a b\nb c\nb d\n")
        .run("resume run")
        .assert_exit(2, &["has changed"]);
    directory.write("g.txt", "# the same graph\na,b\nb,c\nc,d\n").json("resume run");
}

#[test]
fn unfinished_work_is_not_replaced_and_a_rejected_run_leaves_no_file() {
    let directory = TestDirectory::new();
    directory.run("sample missing.txt --coupling 1 --checkpoint run").assert_exit(2, &["missing.txt"]);
    assert!(directory.list_files().is_empty());
    let line = "sample torus:8x8 --coupling 0.2 --sweeps 1000000000 --checkpoint run --checkpoint-every 10ms";
    let ready = watch_checkpoint(&directory.path("run"));
    directory.start(line).wait_until(ready).terminate("KILL");
    let before = directory.bytes("run");
    directory.run(line).assert_exit(2, &["heatbath resume run"]);
    assert!(directory.bytes("run") == before);
}

#[test]
fn one_process_owns_a_checkpoint() {
    let unbounded = "torus:8x8 --coupling 0.2 --chains 8 --sweeps 1000000000000";
    for (line, saved_file) in [(&*format!("sample {unbounded}"), "run"), ("run scan.toml --threads 1", "run.point-0")] {
        let directory = TestDirectory::new();
        directory.write("scan.toml", "model = 'torus:8x8'\ncoupling = [0.1, 0.2]\nchains = 8\nsweeps = 1000000000000");
        let is_saved = watch_checkpoint(&directory.path(saved_file));
        let first = directory.start(&format!("{line} --checkpoint run --checkpoint-every 10ms")).wait_until(is_saved);
        let second = directory.start("resume ./run").wait();
        first.terminate("KILL").assert_exit(137, &[]);
        second.assert_exit(2, &["another run is still writing"]);
        let is_saved = watch_checkpoint(&directory.path(saved_file));
        directory.start("resume run").wait_until(is_saved).terminate("TERM").assert_exit(143, &[]);
        assert!(!directory.list_files().iter().any(|name| name.contains("lock")));
    }
}

#[test]
fn no_unrelated_file_is_replaced() {
    let (directory, line) =
        (TestDirectory::new(), "sample complete:3 --coupling 0.1 --chains 8 --sweeps 8 --save-trace t.csv");
    let names = ["a", "b.draws", "c.point-1", "c.point-0.draws"];
    names.iter().for_each(|name| _ = directory.write(name, "user data of some length"));
    directory.run(&format!("{line} --checkpoint a")).assert_exit(2, &["a exists"]);
    directory.run(&format!("{line} --checkpoint b")).assert_exit(2, &["b.draws"]);
    directory.write("scan.toml", "model = 'complete:3'\ncoupling = [0.1, 0.2]\nchains = 8");
    directory.run("run scan.toml --checkpoint c").assert_exit(3, &["c.point-1"]);
    assert!(names.iter().all(|name| directory.read(name) == "user data of some length"));
    // A finished run's own files are replaced.
    (0..2).for_each(|_| _ = directory.json(&format!("{line} --checkpoint d")));
}

#[test]
fn paths_follow_a_moved_directory_and_not_a_checkpoint_moved_alone() {
    let directory = TestDirectory::new();
    directory.write("old/g.txt", "a b\n").write("old/kept/other", "").write("m.csv", "unrelated");
    let mut command =
        directory.build_command("sample g.txt --coupling 0.3 --chains 8 --save-marginals m.csv --checkpoint kept/run");
    assert!(command.current_dir(directory.path("old")).output().unwrap().status.success());
    directory.write("copy/run", directory.bytes("old/kept/run")).json("resume copy/run");
    std::fs::rename(directory.path("old"), directory.path("new")).unwrap();
    std::fs::remove_file(directory.path("new/m.csv")).unwrap();
    directory.json("resume new/kept/run");
    assert!(directory.read("new/m.csv").starts_with("vertex") && directory.read("m.csv") == "unrelated");
}

#[test]
fn only_samples_may_replace_the_initial_states() {
    let (directory, line) = (TestDirectory::new(), "sample complete:3 --coupling 0.1 --chains 8 --sweeps 8");
    directory.json(&format!("{line} --save-samples s.npy"));
    directory.run(&format!("{line} --start s.npy --save-trace s.npy")).assert_exit(2, &["named twice"]);
    directory.json(&format!("{line} --start s.npy --save-samples ./s.npy"));
}

pub const SCAN: &str =
    "model = 'g.txt'\ncoupling = [0.1, 0.2, 0.3, 0.4, 0.5]\nchains = 600\nsweeps = 20000\nstart = 'cftp'\n";

#[test]
fn a_scan_survives_kills() {
    let directory = TestDirectory::new();
    directory.write("g.txt", "a b\nb c\nc d\n").write("scan.toml", SCAN);
    let mut line = "run scan.toml --save-rows rows.csv --checkpoint scan --checkpoint-every 1ms --threads 1";
    for (signal, point) in [("KILL", 0), ("INT", 1), ("KILL", 3)] {
        let ready = watch_checkpoint(&directory.path(&format!("scan.point-{point}")));
        assert_ne!(directory.start(line).wait_until(ready).terminate(signal).code, 0);
        assert_eq!(directory.path("rows.csv").exists(), point > 0);
        line = "resume scan --threads 1";
    }
    directory.write("g.txt", "a b\n").run("resume scan").assert_exit(2, &["g.txt has changed"]);
    directory.write("g.txt", "a b\nb c\nc d\n");
    let resumed = directory.json("resume scan --checkpoint-every 1h");
    let expected = directory.json(&format!("run scan.toml --seed {}", resumed["scan"]["seed"]));
    assert_eq!(remove_timings(resumed), remove_timings(expected));
    assert_eq!(directory.read("rows.csv").lines().count(), 6);
    assert!(!directory.list_files().iter().any(|name| name.contains("point")));
}

#[test]
fn a_rejected_point_keeps_its_work_and_is_retried() {
    let (directory, line) =
        (TestDirectory::new(), "run scan.toml --checkpoint scan --checkpoint-every 1ms --threads 1");
    directory.write("g.txt", "a b\nb c\nc d\n").write("scan.toml", SCAN);
    let ready = watch_checkpoint(&directory.path("scan.point-0"));
    directory.start(line).wait_until(ready).terminate("KILL");
    let original = directory.bytes("scan.point-0");
    directory
        .write("scan.point-0", &original[1..])
        .run("resume scan --checkpoint-every 1h")
        .assert_exit(3, &["damaged"]);
    directory.run(line).assert_exit(2, &["unfinished work"]);
    assert_eq!(directory.write("scan.point-0", original).json("resume scan")["scan"]["failed"], 0);

    // With no unfinished work, a corrected config may reuse the checkpoint path.
    directory.write("scan.toml", "model = ['complete:2', 'complet:3']\ncoupling = 0.1\nchains = 8");
    directory.run(line).assert_exit(3, &["complet:3"]);
    directory.write("scan.toml", "model = ['complete:2', 'complete:3']\ncoupling = 0.1\nchains = 8").json(line);
}
