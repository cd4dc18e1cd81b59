//! A run's elapsed time and its time limit.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::monitor::{CumulativeProgress, Monitor, Progress, RunningEstimate};
use crate::run::Ending;

/// Wraps the caller's monitor, and also stops the run at the time limit until every chain has been measured. From
/// then on the limit acts between rounds, so that all chains end at the same step.
pub struct Clock<'a> {
    monitor: &'a dyn Monitor,
    start: Instant,
    /// The time that earlier processes have spent on the run.
    pub previous_time: Duration,
    pub limit: Option<Duration>,
    stops_at_limit: AtomicBool,
    cumulative_progress: CumulativeProgress,
}

impl<'a> Clock<'a> {
    pub fn new(monitor: &'a dyn Monitor, limit: Option<Duration>) -> Self {
        Self {
            monitor,
            start: Instant::now(),
            previous_time: Duration::ZERO,
            limit,
            stops_at_limit: true.into(),
            cumulative_progress: CumulativeProgress::default(),
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.previous_time + self.start.elapsed()
    }

    pub(super) fn remaining(&self) -> Option<Duration> {
        self.limit.map(|limit| limit.saturating_sub(self.elapsed()))
    }

    pub fn set_stops_at_limit(&self, stops_at_limit: bool) {
        self.stops_at_limit.store(stops_at_limit, Relaxed);
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.monitor.should_stop()
    }

    /// Why the run must end now, if it must.
    pub fn get_ending(&self) -> Option<Ending> {
        let time_limit = || self.remaining().is_some_and(|time| time.is_zero()).then_some(Ending::TimeLimit);
        self.is_interrupted().then_some(Ending::Interrupted).or_else(time_limit)
    }
}

impl Monitor for Clock<'_> {
    fn progress(&self, progress: Progress) {
        self.monitor.progress(self.cumulative_progress.map_progress(progress));
    }

    fn report_plan(&self, description: &str) {
        self.monitor.report_plan(description);
    }

    fn report_estimates(&self, estimates: &[RunningEstimate]) {
        self.monitor.report_estimates(estimates);
    }

    fn should_stop(&self) -> bool {
        if self.stops_at_limit.load(Relaxed) { self.get_ending().is_some() } else { self.is_interrupted() }
    }

    fn warn(&self, message: &str) {
        self.monitor.warn(message);
    }

    fn set_checkpoint_pending(&self, is_pending: bool) {
        self.monitor.set_checkpoint_pending(is_pending);
    }
}
