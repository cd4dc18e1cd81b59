//! Signals, full disks and unwritable paths.

use std::process::Command;

use crate::TestDirectory;
use crate::process::{ChildProcess, send_signal, watch_checkpoint};

const UNBOUNDED_RUN: &str = "sample torus:8x8 --coupling 0.2 --chains 512 --sweeps 1000000000";

/// Whether a command has created an output file, which it does after installing its signal handlers.
fn has_temporary_file(directory: &TestDirectory) -> bool {
    directory.list_files().iter().any(|name| name.ends_with(".part"))
}

#[test]
fn a_signal_gives_partial_estimates_and_replaces_no_file() {
    for (signal, code) in [("INT", 130), ("TERM", 143), ("USR1", 128 + libc::SIGUSR1), ("XCPU", 128 + libc::SIGXCPU)] {
        let directory = TestDirectory::new();
        directory.write("s.npy", "old").write("r.html", "old");
        let line = format!(
            "{UNBOUNDED_RUN} --save-samples s.npy --report r.html --checkpoint c --checkpoint-every 10ms --json"
        );
        let ready = watch_checkpoint(&directory.path("c"));
        let summary = directory.start(&line).wait_until(ready).terminate(signal).assert_exit(code, &["partial"]).json();
        assert_eq!((&summary["partial"], &summary["run"]["ended"]), (&true.into(), &"interrupted".into()));
        assert!(summary["estimates"]["energy"]["mean"].is_f64());
        assert_eq!([directory.read("s.npy"), directory.read("r.html")], ["old", "old"]);
        assert!(!has_temporary_file(&directory));
    }
}

#[test]
fn every_command_stops_and_leaves_no_file() {
    // Standard input stays open and empty, so those that read it cannot end by themselves.
    for line in [
        "mix torus:64x64 --coupling 1 --max-sweeps 100000000",
        "log-z torus:64x64 --coupling 0.4 --precision 0.0001",
        "analyze -",
        "convert - out.txt",
        UNBOUNDED_RUN,
    ] {
        let directory = TestDirectory::new();
        directory
            .start(&format!("{line} --report r.html"))
            .wait_until(|| has_temporary_file(&directory))
            .terminate("TERM")
            .assert_exit(143, &["interrupted"]);
        assert!(directory.list_files().is_empty(), "{line}");
    }
}

/// Simulates a full disk with a file size limit of 64 blocks.
fn run_with_file_size_limit(directory: &TestDirectory, line: &str) -> crate::ProcessOutput {
    start_after(directory, "ulimit -f 64", line).wait()
}

/// Starts `heatbath` from a shell that has run `setup`.
fn start_after(directory: &TestDirectory, setup: &str, line: &str) -> ChildProcess {
    let (mut shell, script) = (Command::new("sh"), format!("{setup} && exec \"$0\" {line} --json"));
    shell.current_dir(directory.path("")).args(["-c", &script, env!("CARGO_BIN_EXE_heatbath")]);
    ChildProcess::start(shell)
}

#[test]
fn an_ignored_hangup_stays_ignored() {
    let (directory, line) = (TestDirectory::new(), format!("{UNBOUNDED_RUN} --checkpoint c --checkpoint-every 10ms"));
    let process = start_after(&directory, "trap '' HUP", &line).wait_until(watch_checkpoint(&directory.path("c")));
    send_signal("HUP", process.0.id());
    let process = (0..3).fold(process, |process, _| process.wait_until(watch_checkpoint(&directory.path("c"))));
    process.terminate("TERM").assert_exit(143, &[]);
}

#[test]
fn a_failed_write_gives_one_warning_during_the_run() {
    for (options, warning) in [
        ("--checkpoint c --checkpoint-every 1ms", "the checkpoint"),
        ("--checkpoint c --checkpoint-every 1h --save-trace t.csv", "the checkpoint"),
        ("--save-trace t.csv", "cannot write"),
    ] {
        let (directory, warning) = (TestDirectory::new(), format!("warning: {warning}"));
        directory.write("log", "");
        let process = start_after(&directory, "ulimit -f 64", &format!("{UNBOUNDED_RUN} {options} 2> log"));
        process.wait_until(|| directory.read("log").contains(&warning)).terminate("TERM").assert_exit(143, &[]);
        assert_eq!(directory.read("log").matches(&warning).count(), 1);
    }
}

#[test]
fn a_scan_with_a_failed_write_exits_1() {
    let directory = TestDirectory::new();
    directory.write(
        "scan.toml",
        "model = 'torus:32x32'\ncoupling = 0.1\nchains = [1, 512]\nsweeps = 8\nsave-samples = '{chains}.npy'",
    );
    run_with_file_size_limit(&directory, "run scan.toml").assert_exit(1, &["cannot write 512.npy"]);
}

#[test]
fn an_interrupted_scan_saves_its_rows_and_replaces_no_earlier_ones() {
    for (attempt, path) in ["rows.csv", "rows.partial-1.csv"].into_iter().enumerate() {
        let directory = TestDirectory::new();
        directory.write("scan.toml", "model = 'torus:8x8'\ncoupling = 0.1\nchains = 8\nsweeps = [8, 1000000000000]");
        (attempt > 0).then(|| directory.write("rows.csv", "old"));
        let is_saved = watch_checkpoint(&directory.path("c.point-1"));
        let line = "run scan.toml --threads 1 --save-rows rows.csv --checkpoint c --checkpoint-every 10ms";
        directory.start(line).wait_until(is_saved).terminate("INT").assert_exit(130, &[]);
        let rows: Vec<_> = directory.read(path).lines().map(str::to_owned).collect();
        assert!(rows[1].contains("exact") && rows[2].contains("interrupted"), "{rows:?}");
        assert_eq!(directory.read("rows.csv") == "old", attempt > 0);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_graph_that_fits_is_rejected_if_its_layout_does_not() {
    // The graph takes 64 MB, and its layout as much again.
    let line = "sample complete:4000 --coupling 1e-4 --chains 1 --burn-in 0 --sweeps 0 --threads 1";
    let is_rejected = |megabytes: usize| {
        let script = format!("ulimit -v {} && exec \"$0\" {line}", megabytes << 10);
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_heatbath")]).env("MALLOC_ARENA_MAX", "1");
        let output = shell.env("RAYON_NUM_THREADS", "1").output().unwrap();
        output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("ordering the graph")
    };
    assert!((64..512).step_by(32).any(is_rejected));
}

#[test]
fn a_full_disk_preserves_the_estimates_and_an_earlier_file() {
    let (directory, line) = (TestDirectory::new(), "sample torus:32x32 --coupling 0.2 --chains 512 --seed 1");
    let expected = directory.json(&format!("{line} --sweeps 24"));
    directory.write("s.npy", "old");
    let saving = format!("{line} --sweeps 24 --save-samples s.npy");
    assert_eq!(
        run_with_file_size_limit(&directory, &saving).assert_exit(1, &["cannot write s.npy"]).json()["estimates"],
        expected["estimates"]
    );
    assert_eq!((directory.read("s.npy"), directory.list_files().len()), ("old".into(), 1));

    directory.json(&format!("{line} --sweeps 8 --checkpoint run"));
    let before = directory.bytes("run");
    let extended =
        run_with_file_size_limit(&directory, "resume run --sweeps 24").assert_exit(1, &["checkpoint is out of date"]);
    assert_eq!(extended.json()["estimates"], expected["estimates"]);
    assert!(directory.bytes("run") == before && !has_temporary_file(&directory));
}

#[test]
fn an_unwritable_path_is_detected_before_the_run() {
    for option in ["--checkpoint", "--save-samples", "--save-marginals", "--save-trace", "--report"] {
        TestDirectory::new()
            .start(&format!("{UNBOUNDED_RUN} {option} nowhere/f.csv"))
            .wait()
            .assert_exit(1, &["cannot write nowhere/f.csv"]);
    }
}

#[test]
fn ranks_without_mpi_are_warned() {
    let directory = TestDirectory::new();
    for variable in ["OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"] {
        let is_warned = |ranks| {
            let output = directory.build_command("analyze complete:2").env(variable, ranks).output().unwrap();
            crate::ProcessOutput::from(output).assert_exit(0, &[]).err.contains("does all the work")
        };
        assert_eq!([is_warned("1"), is_warned("3")], [false, true]);
    }
}
