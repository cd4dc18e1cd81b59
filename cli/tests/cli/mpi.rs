//! Real ranks on this machine, started by Open MPI's `mpirun`.

use std::process::Command;

use serde_json::Value;

use crate::TestDirectory;
use crate::checkpoints::{SAVE_OPTIONS, SCAN, assert_same_results, remove_timings};
use crate::process::{ChildProcess, send_signal, watch_checkpoint};

const UNBOUNDED_RUN: &str = "sample torus:8x8 --coupling 0.2 --chains 2048 --sweeps 1000000000";

/// Starts ranks that each write their process ID to the file `pid-RANK`, and then run `script`.
fn launch_script(directory: &TestDirectory, ranks: usize, script: &str) -> ChildProcess {
    let mut mpirun = Command::new("mpirun");
    mpirun.current_dir(directory.path("")).args(["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]);
    mpirun.args(["--mca", "pml", "ob1", "--mca", "btl", "self,vader", "-n", &ranks.to_string(), "sh", "-c"]);
    mpirun.args([&format!("echo $$ > pid-$OMPI_COMM_WORLD_RANK; {script}"), env!("CARGO_BIN_EXE_heatbath")]);
    ChildProcess::start(mpirun)
}

fn launch(directory: &TestDirectory, ranks: usize, line: &str) -> ChildProcess {
    launch_script(directory, ranks, &format!("exec \"$0\" {line} --json"))
}

fn launch_json(directory: &TestDirectory, ranks: usize, line: &str) -> Value {
    launch(directory, ranks, line).wait().assert_exit(0, &[]).json()
}

fn signal_rank(directory: &TestDirectory, rank: usize, signal: &str) {
    send_signal(signal, directory.read(&format!("pid-{rank}")).trim().parse().unwrap());
}

#[test]
fn ranks_give_the_bits_of_one_process() {
    for options in [
        "--chains 3600 --sweeps 21 --thin 5",
        "--chains 100 --sweeps 0",
        "--chains 1600 --precision 0.002 --start cftp",
        "--chains 1600 --sweeps 9 --start random-cluster",
        "--chains 1100 --dynamics tempering --burn-in 10 --sweeps 10",
    ] {
        let (single, shared) = (TestDirectory::new(), TestDirectory::new());
        let line = format!("sample ba:n=60,m=2 --coupling 0.1 --seed 3 {options} {SAVE_OPTIONS}");
        let summary = launch_json(&shared, 3, &line);
        assert_eq!(summary["run"]["ranks"], 3);
        assert_same_results((&shared, &summary), (&single, &single.json(&line)));
    }
}

#[test]
fn a_checkpoint_passes_between_any_numbers_of_ranks() {
    let (single, shared) = (TestDirectory::new(), TestDirectory::new());
    let line = format!(
        "sample torus:12x12 --coupling 0.2 --start cftp --chains 2100 --seed 3 --thin 4000 --measure-every 1000 {SAVE_OPTIONS}"
    );
    let ready = watch_checkpoint(&shared.path("run"));
    let job =
        launch(&shared, 3, &format!("{line} --sweeps 12000 --checkpoint run --checkpoint-every 1ms")).wait_until(ready);
    signal_rank(&shared, 2, "TERM");
    assert_eq!(job.wait().assert_exit(143, &[]).json()["partial"], true);
    shared.json("resume run --checkpoint-every 1h");
    let summary = launch_json(&shared, 2, "resume run --sweeps 16001");
    assert_same_results((&shared, &summary), (&single, &single.json(&format!("{line} --sweeps 16001"))));
}

#[test]
fn log_z_has_the_bits_of_one_process_with_and_without_a_checkpoint() {
    let (directory, line) =
        (TestDirectory::new(), "log-z torus:8x8 --coupling 0.4 --seed 1 --precision 0.005 --method annealing");
    let expected = directory.json(line)["estimates"].take();
    for options in ["", "--checkpoint run --checkpoint-every 1ms"] {
        let summary = launch_json(&directory, 3, &format!("{line} {options}"));
        assert_eq!((&summary["estimates"], &summary["run"]["ranks"]), (&expected, &3.into()));
    }
}

#[test]
fn ranks_and_checkpoints_eliminate_the_same_components() {
    let directory = TestDirectory::new();
    let clique = (0..40).flat_map(|u| (0..u).map(move |v| format!("{u} {v} 0.01\n")));
    directory.write("g.txt", clique.collect::<String>() + "a b 30\nb c 30\na c -30\n");
    for line in ["sample g.txt --coupling 1 --seed 1 --chains 1600 --sweeps 16", "log-z g.txt --coupling 1 --seed 1"] {
        let expected = directory.json(line);
        assert_eq!(expected["run"]["elimination"]["vertices"], 3);
        assert_eq!(launch_json(&directory, 3, &format!("{line} --checkpoint run"))["estimates"], expected["estimates"]);
        assert_eq!(directory.json("resume run")["estimates"], expected["estimates"]);
    }
}

#[test]
fn ranks_share_the_points_of_a_scan() {
    let directory = TestDirectory::new();
    directory.write("g.txt", "a b\nb c\nc d\n").write("scan.toml", SCAN);
    let shared = launch_json(&directory, 3, "run scan.toml --checkpoint scan");
    let single = directory.json(&format!("run scan.toml --seed {}", shared["scan"]["seed"]));
    assert_eq!(remove_timings(shared), remove_timings(single));
}

#[test]
fn a_failed_rank_ends_the_job() {
    let directory = TestDirectory::new();
    let ready = watch_checkpoint(&directory.path("run"));
    let job =
        launch(&directory, 3, &format!("{UNBOUNDED_RUN} --checkpoint run --checkpoint-every 10ms")).wait_until(ready);
    signal_rank(&directory, 1, "KILL");
    job.wait().assert_exit(137, &["rank 1"]);

    // Each rank finds another graph on its own descriptor 3.
    directory.write("0.txt", "a b\nb c\n").write("1.txt", "a b\na c\n");
    let script = "exec \"$0\" sample /dev/fd/3 --coupling 0.2 3< $OMPI_COMM_WORLD_RANK.txt";
    launch_script(&directory, 2, script).wait().assert_exit(2, &["rank 1: its model is not that of rank 0"]);
    launch(&directory, 2, "sample missing.txt --coupling 1").wait().assert_exit(2, &["missing.txt"]);
}
