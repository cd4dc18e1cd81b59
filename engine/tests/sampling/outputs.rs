//! Saved files against what is kept in memory, and both against each other.

use std::fs;
use std::path::Path;

use heatbath_engine::{ErrorKind, Graph, Model, SampleOptions, Sampling, StartFrom, sample};
use heatbath_graph_io::{Labels, read_states};

use crate::support::{fixed_options, run_recording};

fn read_rows(path: &Path) -> Vec<Vec<String>> {
    let reader = csv::ReaderBuilder::new().has_headers(false).from_path(path);
    reader.unwrap().into_deserialize().map(Result::unwrap).collect()
}

#[test]
fn every_draw_is_the_state_that_was_measured() {
    // Many draws held back together, draws cut by chains, and draws cut by vertices too.
    for (graph, chains, sweeps) in [("ba:n=300,m=2", 700, 64), ("torus:100x101", 520, 4), ("tree:n=70001,d=3", 70, 4)] {
        let model = Model::generated(graph, 0.1).unwrap();
        let run = run_recording(
            &model,
            &SampleOptions { thin: Some(2), measure_every: Some(2), ..fixed_options(chains, 3, sweeps, 1) },
        );
        let (samples, trace, vertices) = (run.samples.unwrap(), run.trace.unwrap(), model.vertex_count());
        assert_eq!(samples.shape, [chains, sweeps as usize / 2, vertices]);
        assert!(trace.sweeps.iter().copied().eq((2..=sweeps).step_by(2)));
        for chain in 0..chains {
            for (draw, m) in trace.series("magnetization", chain).unwrap().enumerate() {
                let sum: i32 = samples.state(chain, draw).iter().map(|&spin| i32::from(spin)).sum();
                assert!((f64::from(sum) / vertices as f64 - m).abs() < 1e-12, "{graph}: chain {chain}, draw {draw}");
            }
        }
        let share = |holds: &dyn Fn(&[i8]) -> bool| {
            samples.states().filter(|state| holds(state)).count() as f64 / samples.states().len() as f64
        };
        assert_eq!(run.marginals.unwrap().mean[vertices - 1], share(&|state| state[vertices - 1] > 0));
        let (u, v, _) = model.graph().unwrap().edge_list().nth(17).unwrap();
        assert_eq!(
            run.correlations.unwrap().mean[17],
            2.0 * share(&|state| state[u as usize] == state[v as usize]) - 1.0
        );
        assert_eq!(samples.bits(1, 1)[5], samples.state(1, 1)[5] > 0);
    }
}

#[test]
fn each_format_holds_the_samples_and_can_start_a_run() {
    let directory = tempfile::tempdir().unwrap();
    for (graph, chains) in [("ba:n=21,m=2", 600), ("tree:n=70001,d=3", 65)] {
        let model = Model::generated(graph, 0.1).unwrap();
        for name in ["s.npy", "s.bits.npy", "S.CSV"] {
            let path = directory.path().join(name);
            let options =
                SampleOptions { thin: Some(2), save_samples: Some(path.clone()), ..fixed_options(chains, 3, 5, 2) };
            let samples = Sampling::new(&model, &options).keep_samples(usize::MAX).run().unwrap().samples.unwrap();
            let last: Vec<&[i8]> = (0..chains).map(|chain| samples.state(chain, 1)).collect();
            assert!(read_states(&path, model.labels()).unwrap() == last, "{name}");
            if name == "s.npy" {
                assert!(fs::read(&path).unwrap().ends_with(bytemuck::cast_slice(&samples.spins)));
            }
            let again = SampleOptions { start: StartFrom::File(path), chains: None, ..fixed_options(1, 0, 0, 3) };
            let begun = Sampling::new(&model, &again).keep_samples(usize::MAX).run().unwrap().samples.unwrap();
            assert!(begun.states().eq(last), "{name}");
        }
    }
    assert_eq!(directory.path().read_dir().unwrap().count(), 3);
}

#[test]
fn tables_carry_labels_as_text_and_numbers_in_full() {
    let labels = Labels::names(["=1+1", "a,b", "c"]).unwrap();
    let triangle = Graph::from_edges(3, &[(0, 1), (0, 2), (1, 2)], None).unwrap().with_labels(labels).unwrap();
    let directory = tempfile::tempdir().unwrap();
    let [save_marginals, save_correlations, save_trace] = ["m", "c", "t"].map(|name| Some(directory.path().join(name)));
    let options = SampleOptions {
        save_marginals,
        save_correlations,
        save_trace,
        measure_every: Some(8),
        ..fixed_options(514, 5, 10, 4)
    };
    let run = run_recording(&Model::new(triangle, 0.3).unwrap(), &options);
    let [marginals, correlations, trace] = ["m", "c", "t"].map(|name| read_rows(&directory.path().join(name)));
    let number = |cell: &String| cell.parse::<f64>().unwrap();

    let actual = run.marginals.unwrap();
    assert_eq!(marginals[0], ["vertex", "p_plus", "stderr"]);
    assert_eq!([&marginals[1][0], &marginals[2][0]], ["'=1+1", "a,b"]);
    assert_eq!([number(&marginals[3][1]), number(&marginals[3][2])], [actual.mean[2], actual.stderr.unwrap()[2]]);

    assert_eq!(correlations[0], ["source", "target", "correlation", "stderr"]);
    assert_eq!(correlations[3][..2], ["a,b", "c"]);
    assert_eq!(number(&correlations[3][2]), run.correlations.unwrap().mean[2]);

    assert_eq!(trace[0], ["chain", "sweep", "magnetization", "abs_magnetization", "energy", "edge_correlation"]);
    assert_eq!(
        (trace.len(), &trace[1][..2], &trace[1028][..2]),
        (1029, &["0", "8"].map(String::from)[..], &["513", "10"].map(String::from)[..])
    );
    let energy = trace[1..].iter().map(|row| number(&row[4])).sum::<f64>() / 1028.0;
    assert!((energy - run.summary.estimates.unwrap().energy.mean).abs() < 1e-12);
}

#[test]
fn output_paths_are_validated_before_the_run() {
    let (model, directory) = (Model::generated("torus:4x4", 0.1).unwrap(), tempfile::tempdir().unwrap());
    let path = |name: &str| Some(directory.path().join(name));
    let unbounded = fixed_options(512, 1 << 40, 1, 5);
    for (options, kind, cause) in [
        (
            SampleOptions { save_trace: path("absent/t.csv"), save_marginals: path("m.csv"), ..unbounded.clone() },
            ErrorKind::System,
            "absent",
        ),
        (SampleOptions { save_samples: path("s.txt"), ..unbounded.clone() }, ErrorKind::BadInput, ".npy"),
        (
            SampleOptions { save_trace: path("./a.csv"), save_marginals: path("a.csv"), ..unbounded.clone() },
            ErrorKind::BadInput,
            "named twice",
        ),
    ] {
        let error = sample(&model, &options).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(cause), "{error}");
    }
    assert_eq!(directory.path().read_dir().unwrap().count(), 0);
}

#[cfg(unix)]
#[test]
fn a_failed_write_loses_neither_the_estimates_nor_other_files() {
    let (removed, retained) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (samples, marginals) = (removed.path().join("s.npy"), retained.path().join("m.csv"));
    let options = SampleOptions {
        save_samples: Some(samples),
        save_marginals: Some(marginals.clone()),
        ..fixed_options(9, 5, 0, 6)
    };
    let model = Model::generated("torus:4x4", 0.1).unwrap();
    let sampling =
        Sampling::new(&model, &options).observe_chains("mid_run", |_, _| fs::remove_dir_all(removed.path()).unwrap());
    let summary = sampling.run().unwrap().summary;
    assert!(summary.estimates.is_some() && read_rows(&marginals).len() == 17);
    assert!(matches!(&summary.write_errors[..], [error] if error.contains("s.npy")));
}
