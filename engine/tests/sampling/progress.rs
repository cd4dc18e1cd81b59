//! What a monitor receives: a plan, running estimates, and progress that does not restart.

use std::sync::Mutex;

use heatbath_engine::{
    Dynamics, LogZMethod, LogZOptions, Model, Monitor, Phase, Progress, RunningEstimate, SampleOptions, Sampling,
    log_z, sample,
};

use crate::support::{build_torus, seeded_options};

#[derive(Default)]
struct RecordingMonitor {
    progress: Mutex<Vec<Progress>>,
    plans: Mutex<Vec<String>>,
    estimates: Mutex<Vec<RunningEstimate>>,
    stops_at_estimate: bool,
}

impl Monitor for RecordingMonitor {
    fn progress(&self, progress: Progress) {
        self.progress.lock().unwrap().push(progress);
    }

    fn report_plan(&self, description: &str) {
        self.plans.lock().unwrap().push(description.into());
    }

    fn report_estimates(&self, estimates: &[RunningEstimate]) {
        self.estimates.lock().unwrap().extend(estimates);
    }

    fn should_stop(&self) -> bool {
        self.stops_at_estimate && self.estimates.lock().unwrap().iter().any(|estimate| estimate.stderr.is_some())
    }
}

impl RecordingMonitor {
    /// Asserts that the reports of `phase` are consecutive, have a total and never decrease, and returns them.
    fn assert_monotone(&self, phase: Phase) -> Vec<Progress> {
        let progress = self.progress.lock().unwrap();
        let mut runs = progress.chunk_by(|a, b| a.phase == b.phase).filter(|reports| reports[0].phase == phase);
        let reports = runs.next().unwrap_or_else(|| panic!("no report of {phase}"));
        assert!(runs.next().is_none(), "{phase} began twice");
        assert!(reports.is_sorted_by_key(|report| report.done), "{reports:?}");
        assert!(reports.iter().all(|report| report.total.is_some_and(|total| report.done <= total)), "{reports:?}");
        reports.to_vec()
    }
}

#[test]
fn rounds_and_validation_chains_continue_the_progress() {
    let model = build_torus(16).0;
    let base = SampleOptions { dynamics: Dynamics::Sweep, ..seeded_options(1) };
    let to_precision = SampleOptions { chains: Some(512), precision: Some(5e-4), ..base.clone() };
    let validated = SampleOptions { chains: Some(1), sweeps: Some(64), ..base };
    for (options, ending) in [(to_precision, "until precision 0.0005"), (validated, "until sweep 64")] {
        let monitor = RecordingMonitor::default();
        let summary = Sampling::new(&model, &options).monitor(&monitor).run().unwrap().summary;
        assert!(monitor.assert_monotone(Phase::Sampling).len() > 1);
        let plans = monitor.plans.lock().unwrap();
        assert!(plans[0].starts_with("sweep dynamics") && plans[0].contains(ending), "{plans:?}");
        assert_eq!(summary.estimates, sample(&model, &options).unwrap().estimates);
    }
}

#[test]
fn the_stages_of_a_ladder_continue_the_progress() {
    let model = Model::generated("torus:6x6x6,weights=pm", 0.5).unwrap();
    let options = SampleOptions { chains: Some(64), burn_in: Some(4), sweeps: Some(4), ..seeded_options(1) };
    let (options, monitor) = (SampleOptions { dynamics: Dynamics::Tempering, ..options }, RecordingMonitor::default());
    Sampling::new(&model, &options).monitor(&monitor).run().unwrap();
    let reports = monitor.assert_monotone(Phase::Ladder);
    assert!(reports.len() >= 3 && reports.iter().all(|report| report.total == reports[0].total), "{reports:?}");
}

#[test]
fn a_fixed_run_of_one_block_has_running_estimates() {
    let (model, exact) = build_torus(16);
    let options = SampleOptions { chains: Some(512), sweeps: Some(1 << 30), ..seeded_options(1) };
    let options = SampleOptions { dynamics: Dynamics::Sweep, ..options };
    let monitor = RecordingMonitor { stops_at_estimate: true, ..RecordingMonitor::default() };
    Sampling::new(&model, &options).monitor(&monitor).run().unwrap();
    let RunningEstimate { name, mean, stderr } = monitor.estimates.lock().unwrap()[0];
    let expected = exact[name].as_f64().unwrap();
    assert!(name == "energy" && (mean - expected).abs() < 6.0 * stderr.unwrap(), "{name} {mean} ± {stderr:?}");
}

#[test]
fn the_passes_of_log_z_continue_the_progress() {
    let model = Model::generated("torus:8x8", 0.4).unwrap();
    let options = LogZOptions { method: LogZMethod::Annealing, precision: 1e-3, budget: 1.0, ..LogZOptions::default() };
    let (options, monitor) =
        (LogZOptions { compute: seeded_options(1).compute, ..options }, RecordingMonitor::default());
    let summary = log_z(&model, &options, &monitor).unwrap();
    assert!(summary.run.chains > 64 * 512, "one batch was enough");
    for phase in [Phase::Ladder, Phase::Sampling] {
        monitor.assert_monotone(phase);
    }
    let (last, expected) = (*monitor.estimates.lock().unwrap().last().unwrap(), summary.estimates.unwrap().log_z);
    assert_eq!((last.name, last.mean, last.stderr), ("ln Z", expected.mean, expected.stderr));
    assert!(monitor.plans.lock().unwrap().last().unwrap().starts_with("annealing through"));
}
