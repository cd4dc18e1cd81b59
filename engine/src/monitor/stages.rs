//! Joins the progress of several jobs into that of one phase.

use std::ops::Range;

use parking_lot::Mutex;

use super::{Monitor, Phase, Progress, RunningEstimate};

/// Forwards everything to a monitor, and progress through a function.
pub struct MappedMonitor<'a, F>(pub &'a dyn Monitor, pub F);

impl<F: Fn(Progress) -> Progress + Sync> Monitor for MappedMonitor<'_, F> {
    fn progress(&self, progress: Progress) {
        self.0.progress(self.1(progress));
    }

    fn report_plan(&self, description: &str) {
        self.0.report_plan(description);
    }

    fn report_estimates(&self, estimates: &[RunningEstimate]) {
        self.0.report_estimates(estimates);
    }

    fn should_stop(&self) -> bool {
        self.0.should_stop()
    }

    fn warn(&self, message: &str) {
        self.0.warn(message);
    }

    fn set_checkpoint_pending(&self, is_pending: bool) {
        self.0.set_checkpoint_pending(is_pending);
    }
}

/// One job's known part of a phase.
pub struct Stage {
    pub phase: Phase,
    /// The phase's work at the start and at the end of the job.
    pub work: Range<f64>,
    /// The work of the whole phase.
    pub total: f64,
}

impl Stage {
    /// The progress of the phase, given that of the job.
    pub fn map_progress(&self, progress: Progress) -> Progress {
        let fraction = progress.total.map_or(0.0, |total| (progress.done as f64 / total.max(1) as f64).min(1.0));
        let done = self.work.start + fraction * (self.work.end - self.work.start);
        Progress { phase: self.phase, done: done as u64, total: Some(self.total.max(self.work.end) as u64), ..progress }
    }
}

/// Continues the progress of a phase across jobs that were not known in advance, such as a retry.
#[derive(Default)]
pub struct CumulativeProgress {
    /// The last report, and the work of the earlier jobs of its phase.
    state: Mutex<Option<(Progress, u64)>>,
}

impl CumulativeProgress {
    /// Adds the work of earlier jobs, which is the sum of all decreases of the work done.
    pub fn map_progress(&self, progress: Progress) -> Progress {
        let mut state = self.state.lock();
        let earlier_work = match *state {
            Some((last, earlier_work)) if last.phase == progress.phase => {
                earlier_work.saturating_add(last.done.saturating_sub(progress.done))
            }
            _ => 0,
        };
        *state = Some((progress, earlier_work));
        let add_earlier = |work: u64| work.saturating_add(earlier_work);
        let total = progress.total.map(|total| add_earlier(total.max(progress.done)));
        Progress { done: add_earlier(progress.done), total, ..progress }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_job_continues_its_phase_and_a_rounding_error_adds_no_work() {
        let cumulative = CumulativeProgress::default();
        let map = |phase, done, total| {
            let progress = cumulative.map_progress(Progress { phase, done, total: Some(total), undecided: None });
            (progress.done, progress.total.unwrap())
        };
        assert_eq!(map(Phase::Tuning, 300, 1000), (300, 1000));
        assert_eq!(map(Phase::Tuning, 299, 1000), (300, 1001));
        assert_eq!(map(Phase::Sampling, 80, 80), (80, 80));
        assert_eq!(map(Phase::Sampling, 0, 40), (80, 120));
        assert_eq!(map(Phase::Sampling, 10, 40), (90, 120));
    }
}
