//! The text of the progress display, which the command line and Python draw.

use std::time::Duration;

use heatbath_engine::{Phase, Progress, RunningEstimate};
use heatbath_plot::format_significant;

use crate::table::format_estimate;

const BAR_WIDTH: usize = 24;
/// Until a phase has run this long, its rate and its predicted total are too uncertain to show.
const MIN_PHASE_TIME: Duration = Duration::from_millis(500);

/// What a run is doing.
#[derive(Clone, Copy, Default, PartialEq)]
enum Activity {
    #[default]
    Loading,
    Run(Phase),
    Scanning,
}

/// The work done at a time.
#[derive(Clone, Copy, Default)]
struct Sample {
    time: Duration,
    done: u64,
}

/// What earlier frames have shown of the current activity.
#[derive(Default)]
struct History {
    activity: Activity,
    start_time: Duration,
    /// The rate is taken since the first. The second replaces it when the activity's age has doubled.
    rate_origins: [Sample; 2],
    /// The last change of the work done.
    latest: Sample,
    fraction: f64,
}

/// The latest reports of a run. Setters only store them, so that a monitor may call them at any rate.
#[derive(Default)]
pub struct ProgressDisplay {
    activity: Activity,
    done: u64,
    total: Option<u64>,
    undecided: Option<f64>,
    plan: String,
    estimates: Vec<RunningEstimate>,
    history: History,
}

impl ProgressDisplay {
    /// Stores the argument of [`Monitor::progress`](heatbath_engine::Monitor::progress).
    pub fn set_progress(&mut self, Progress { phase, done, total, undecided }: Progress) {
        (self.activity, self.done, self.total, self.undecided) = (Activity::Run(phase), done, total, undecided);
    }

    /// Stores the arguments of [`ScanMonitor::report_points`](crate::ScanMonitor::report_points).
    pub fn set_points(&mut self, finished_count: usize, point_count: usize) {
        (self.activity, self.undecided) = (Activity::Scanning, None);
        (self.done, self.total) = (finished_count as u64, Some(point_count as u64));
    }

    /// Stores a new plan. The bar may then fall to the fraction that its work leaves.
    pub fn set_plan(&mut self, description: &str) {
        description.clone_into(&mut self.plan);
        self.history.fraction = 0.0;
    }

    /// Stores the running estimates.
    pub fn set_estimates(&mut self, estimates: &[RunningEstimate]) {
        estimates.clone_into(&mut self.estimates);
    }

    /// The name of the phase, the work done, its total and the undecided fraction; `None` before the first report.
    pub fn get_progress(&self) -> Option<(String, u64, Option<u64>, Option<f64>)> {
        (self.activity != Activity::Loading).then(|| (self.get_label(), self.done, self.total, self.undecided))
    }

    /// The lines to show when the run has taken `elapsed`: the bar, and the plan and the estimates if there are any.
    pub fn render_lines(&mut self, elapsed: Duration) -> Vec<String> {
        self.update_history(elapsed);
        let mut status = self.get_label();
        if self.total.is_some() {
            let fraction = self.history.fraction;
            let bar = "=".repeat((fraction * BAR_WIDTH as f64) as usize);
            status += &format!(" [{bar:BAR_WIDTH$}] {:3}%", (100.0 * fraction) as u32);
        }
        status += &format!(" {}", format_seconds(elapsed.as_secs()));
        if let Some(seconds) = self.estimate_remaining_seconds(elapsed) {
            // A pilot's total is its budget.
            let is_bound = matches!(self.activity, Activity::Run(Phase::Coupling | Phase::Ladder | Phase::Tuning));
            let qualifier = if is_bound { "at most " } else { "" };
            status += &format!(", {qualifier}{} left", format_seconds(seconds.ceil() as u64));
        }
        let note = match (self.activity, self.undecided) {
            (Activity::Scanning, _) => format!("{} of {} points", self.done, self.total.unwrap_or(0)),
            (_, Some(fraction)) => format!("{}% of spins undecided", format_significant(100.0 * fraction, 2)),
            _ => String::new(),
        };
        let format_named =
            |&RunningEstimate { name, mean, stderr }| format!("{name} {}", format_estimate(mean, stderr));
        let estimates = Vec::from_iter(self.estimates.iter().map(format_named)).join(", ");
        [status, note, self.plan.clone(), estimates].into_iter().filter(|line| !line.is_empty()).collect()
    }

    fn get_label(&self) -> String {
        match self.activity {
            Activity::Loading => "loading".into(),
            Activity::Run(phase) => phase.to_string(),
            Activity::Scanning => "scanning".into(),
        }
    }

    fn update_history(&mut self, time: Duration) {
        let (history, sample) = (&mut self.history, Sample { time, done: self.done });
        if history.activity != self.activity || self.done < history.latest.done {
            let (activity, rate_origins) = (self.activity, [sample; 2]);
            *history = History { activity, start_time: time, rate_origins, latest: sample, fraction: 0.0 };
        }
        let previous_done = history.latest.done;
        if self.done > previous_done {
            history.latest = sample;
            if time - history.start_time >= 2 * (history.rate_origins[1].time - history.start_time) {
                history.rate_origins = [history.rate_origins[1], sample];
            }
        }
        let Some(total) = self.total.map(|total| total.max(self.done).max(1)) else { return };
        let fraction = self.done as f64 / total as f64;
        // If the predicted total has grown, the rest of the bar stands for the rest of the work.
        let share_of_rest = (self.done - previous_done) as f64 / (total - previous_done).max(1) as f64;
        let continued = history.fraction + (1.0 - history.fraction) * share_of_rest;
        history.fraction = if time - history.start_time < MIN_PHASE_TIME { fraction } else { fraction.max(continued) };
    }

    fn estimate_remaining_seconds(&self, time: Duration) -> Option<f64> {
        let History { start_time, rate_origins: [origin, _], latest, .. } = self.history;
        if time - start_time < MIN_PHASE_TIME || latest.done == origin.done {
            return None;
        }
        let seconds_per_unit = (latest.time - origin.time).as_secs_f64() / (latest.done - origin.done) as f64;
        let seconds = self.total?.saturating_sub(latest.done) as f64 * seconds_per_unit;
        Some(seconds - (time - latest.time).as_secs_f64()).filter(|&seconds| seconds > 0.0)
    }
}

/// A duration in its two largest units.
fn format_seconds(seconds: u64) -> String {
    match seconds {
        0..60 => format!("{seconds}s"),
        60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        3600..86400 => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
        _ => format!("{}d {:02}h", seconds / 86400, seconds / 3600 % 24),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render_status(display: &mut ProgressDisplay, seconds: u64, phase: Phase, done: u64, total: u64) -> String {
        display.set_progress(Progress { phase, done, total: Some(total), undecided: None });
        display.render_lines(Duration::from_secs(seconds)).remove(0)
    }

    #[test]
    fn the_bar_continues_when_the_total_grows() {
        let display = &mut ProgressDisplay::default();
        assert_eq!(display.render_lines(Duration::ZERO), ["loading 0s"]);
        assert!(render_status(display, 1, Phase::Sampling, 0, 100).ends_with("]   0% 1s"));
        assert!(render_status(display, 6, Phase::Sampling, 50, 100).ends_with("]  50% 6s, 5s left"));
        assert!(render_status(display, 6, Phase::Sampling, 50, 1650).ends_with("]  50% 6s, 2m 40s left"));
        let status = render_status(display, 86, Phase::Sampling, 850, 1650);
        assert_eq!(status, "sampling [==================      ]  75% 1m 26s, 1m 20s left");
    }

    #[test]
    fn a_budget_gives_a_bound_and_a_resumed_run_counts_only_new_work() {
        let display = &mut ProgressDisplay::default();
        render_status(display, 0, Phase::Tuning, 0, 4000);
        assert!(render_status(display, 1, Phase::Tuning, 1, 4000).ends_with("1s, at most 1h 06m left"));
        render_status(display, 2, Phase::Sampling, 900, 1000);
        assert!(render_status(display, 3, Phase::Sampling, 910, 1000).ends_with("3s, 9s left"));
    }

    #[test]
    fn a_scan_counts_down_between_points() {
        let mut display = ProgressDisplay::default();
        for (seconds, finished_count) in [(0, 0), (10, 1)] {
            display.set_points(finished_count, 4);
            display.render_lines(Duration::from_secs(seconds));
        }
        let lines = display.render_lines(Duration::from_secs(14));
        assert!(lines[0].ends_with("25% 14s, 26s left") && lines[1] == "1 of 4 points", "{lines:?}");
    }

    #[test]
    fn the_plan_and_the_estimates_follow_the_bar() {
        let mut display = ProgressDisplay::default();
        display.set_plan("cluster dynamics");
        display.set_estimates(&[RunningEstimate { name: "energy", mean: -1.23456, stderr: Some(0.0021) }]);
        assert_eq!(display.render_lines(Duration::ZERO)[1..], ["cluster dynamics", "energy -1.2346 ± 0.0021"]);
    }
}
