//! The estimates that a monitor receives while chains are measured. They read copies of the sums and affect no result.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::estimate::{Table, series};
use crate::monitor::{Monitor, RunningEstimate};

/// The time before the first report, and between reports. One takes at most about a millisecond.
const INTERVAL: Duration = Duration::from_millis(250);
/// Estimates from this many times the sweeps of the last report do not wait for the interval.
const EARLY_REPORT_RATIO: f64 = 1.5;

/// Reports the estimates from the most sweeps so far: of one running block, or of the blocks that have ended a round.
pub struct RunningEstimator<'a> {
    monitor: &'a dyn Monitor,
    has_few_chains: bool,
    start: Instant,
    /// The time of the last report since `start`, and its sweeps.
    last_report: Mutex<(Duration, f64)>,
}

impl<'a> RunningEstimator<'a> {
    pub fn new(monitor: &'a dyn Monitor, has_few_chains: bool) -> Self {
        Self { monitor, has_few_chains, start: Instant::now(), last_report: Mutex::default() }
    }

    /// Reports the estimates of a table of `measured_sweeps`, summed over chains, if a report is due.
    pub fn report_if_due<'t>(&self, measured_sweeps: f64, get_table: impl FnOnce() -> Cow<'t, Table>) {
        let Some(mut last_report) = self.last_report.try_lock() else { return };
        let ((last_time, last_sweeps), time) = (*last_report, self.start.elapsed());
        let min_growth = if time >= last_time + INTERVAL { 1.0 } else { EARLY_REPORT_RATIO };
        if time < INTERVAL || measured_sweeps <= min_growth * last_sweeps {
            return;
        }
        *last_report = (time, measured_sweeps);
        let table = get_table();
        let cells = table.jackknife(self.has_few_chains);
        let names = [("energy", series::ENERGY), ("magnetization", series::MAGNETIZATION)];
        let to_estimate = |(name, series)| {
            cells.mean(series).map(|estimate| RunningEstimate { name, mean: estimate.mean, stderr: estimate.stderr })
        };
        self.monitor.report_estimates(&names.into_iter().filter_map(to_estimate).collect::<Vec<_>>());
    }
}
