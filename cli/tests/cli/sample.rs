//! `sample` and `mix`, and what all commands share: output streams, exit codes and messages.

use std::fs::File;

use crate::{ProcessOutput, TestDirectory, assert_near};

const SHORT_RUN: &str = "--chains 512 --sweeps 40 --seed 1";

#[test]
fn negative_numbers_are_values_in_every_spelling() {
    let directory = TestDirectory::new();
    directory.write("edge.txt", "-1 7\n");
    for coupling in ["-0.5", "-.5", "-5e-1"] {
        let result =
            directory.json(&format!("sample edge.txt --coupling {coupling} --field -0 --pin -1=-1 {SHORT_RUN}"));
        let magnetization = &result["estimates"]["magnetization"];
        assert_near(&magnetization["mean"], &magnetization["stderr"], (0.5f64.tanh() - 1.0) / 2.0);
        assert_eq!(result["model"]["couplings"], "antiferromagnetic");
    }
}

#[test]
fn the_table_describes_the_run_and_only_logs_go_to_standard_error() {
    let directory = TestDirectory::new();
    let quiet = directory.run(&format!("sample torus:6x6 --temperature 4 {SHORT_RUN}")).assert_exit(0, &[]);
    for substrings in ["36 vertices, 72 edges", "ferromagnetic", "seed 1", "exact", "specific_heat", " ± "] {
        assert!(quiet.out.contains(substrings), "{substrings} in {}", quiet.out);
    }
    assert_eq!(quiet.err, "");
    let logged =
        directory.run(&format!("sample torus:6x6 --temperature 4 {SHORT_RUN} -v --json")).assert_exit(0, &["load"]);
    assert_eq!(logged.json()["model"]["vertices"], 36);
}

#[test]
fn a_model_comes_from_standard_input() {
    let directory = TestDirectory::new();
    let graph = File::open(directory.write("path.txt", "a b\nb c\n").path("path.txt")).unwrap();
    let output =
        directory.build_command(&format!("sample - --coupling 0.3 --json {SHORT_RUN}")).stdin(graph).output().unwrap();
    let correlation = &ProcessOutput::from(output).assert_exit(0, &[]).json()["estimates"]["edge_correlation"];
    assert_near(&correlation["mean"], &correlation["stderr"], 0.3f64.tanh());
}

#[test]
fn bad_usage_gets_exit_code_2_and_the_cause() {
    let directory = TestDirectory::new();
    directory.write("path.txt", "1 2\n2 3\n");
    for (line, substrings) in [
        ("sample path.txt --beta 2", &["--edge-activity", "--temperature"][..]),
        ("mix path.txt --beta=2", &["--edge-activity", "--temperature"]),
        ("sample path.txt", &["--coupling", "--edge-activity", "--temperature"]),
        ("sample absent.txt --coupling 1", &["absent.txt"]),
        ("sample path.txt --coupling strong", &["strong"]),
        ("sample path.txt --coupling 1e300", &["1e60"]),
        ("sample path.txt --coupling 1 --chains 0", &["--chains"]),
        ("sample path.txt --coupling 1 --save-marginals ./path.txt", &["path.txt", "twice"]),
        ("sample path.txt --coupling 1 --save-trace out --report out", &["twice"]),
    ] {
        assert_eq!(directory.run(line).assert_exit(2, substrings).out, "", "{line}");
    }
    assert_eq!(directory.read("path.txt"), "1 2\n2 3\n");
}

#[test]
fn a_run_that_does_not_converge_exits_3_without_estimates() {
    let line = "sample complete:12 --coupling 2 --start cftp --dynamics sweep --seed 1 --json";
    let result = TestDirectory::new().run(line).assert_exit(3, &["error: "]).json();
    assert_eq!(result["convergence"]["status"], "failed");
    assert!(result.get("estimates").is_none());
}

#[test]
fn closed_pipes_are_ignored_and_files_still_written() {
    let directory = TestDirectory::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command =
        directory.build_command(&format!("sample torus:4x4 --coupling 0.1 --report r.html -v {SHORT_RUN}"));
    assert_eq!(command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().code(), Some(0));
    assert!(directory.read("r.html").ends_with("</html>"));
}

#[test]
#[cfg(target_os = "linux")]
fn failed_writes_exit_1_and_keep_the_estimates() {
    let directory = TestDirectory::new();
    let line = format!("sample torus:4x4 --coupling 0.1 {SHORT_RUN}");
    let full = File::options().write(true).open("/dev/full").unwrap();
    ProcessOutput::from(directory.build_command(&line).stdout(full).output().unwrap())
        .assert_exit(1, &["standard output"]);
    assert!(directory.run(&format!("{line} --report /dev/full")).assert_exit(1, &["/dev/full"]).out.contains("energy"));
    assert_eq!(directory.run(&format!("{line} --report absent/r.html")).assert_exit(1, &["absent/r.html"]).out, "");
}

#[test]
fn mix_brackets_the_mixing_time_of_the_petersen_graph() {
    let directory = TestDirectory::new();
    let edges = (0..5).map(|v| format!("{v} {}\n{v} {}\n{} {}\n", (v + 1) % 5, v + 5, v + 5, (v + 2) % 5 + 5));
    directory.write("petersen.txt", edges.collect::<String>());
    let line = "mix petersen.txt --edge-activity 2 --runs 500 --seed 1";
    let mixing = &directory.json(line)["mixing"];
    let [lower, upper] = ["lower_steps", "upper_steps"].map(|bound| mixing[bound].as_u64().unwrap());
    assert!((lower..=upper).contains(&55), "{lower} to {upper}");
    let table = directory.run(line).assert_exit(0, &[]).out;
    assert!(table.lines().any(|row| row.starts_with("upper") && row.contains(&upper.to_string())), "{table}");
}

#[test]
fn an_output_on_stdout_is_appended_to_a_redirected_file() {
    let directory = TestDirectory::new();
    directory.write("job.log", "earlier lines\n");
    let log = std::fs::File::options().append(true).open(directory.path("job.log")).unwrap();
    let mut command =
        directory.build_command("sample torus:4x4 --coupling 0.2 --chains 64 --save-marginals /dev/stdout");
    assert!(command.stdout(log).status().unwrap().success());
    let log = directory.read("job.log");
    assert!(log.starts_with("earlier lines\n") && log.contains("vertex,p_plus") && log.contains("energy"), "{log}");
}
