//! The progress of a job that runs in rounds, towards its predicted end.

use std::cell::Cell;
use std::time::Duration;

use super::clock::Clock;
use crate::monitor::Progress;

/// Turns progress in steps into milliseconds of a run with a time limit.
pub struct TimedProgress<'a> {
    clock: &'a Clock<'a>,
    /// The time and the steps of the first report.
    origin: Cell<Option<(Duration, u64)>>,
}

impl<'a> TimedProgress<'a> {
    pub fn new(clock: &'a Clock<'a>) -> Self {
        Self { clock, origin: Cell::new(None) }
    }

    /// `steps` itself if there is no time limit. Otherwise the total is the limit, or the time at which the steps reach
    /// their total if that is earlier.
    pub fn map_progress(&self, steps: Progress) -> Progress {
        let Some(limit) = self.clock.limit else { return steps };
        let time = self.clock.elapsed().min(limit);
        let (start_time, start_steps) = self.origin.get().unwrap_or((time, steps.done));
        self.origin.set(Some((start_time, start_steps)));
        let remaining_time = steps.total.filter(|_| steps.done > start_steps).and_then(|total| {
            let ratio = total.saturating_sub(steps.done) as f64 / (steps.done - start_steps) as f64;
            Duration::try_from_secs_f64((time - start_time).as_secs_f64() * ratio).ok()
        });
        let end_time = remaining_time.map_or(limit, |remaining| time.saturating_add(remaining).min(limit));
        Progress { done: time.as_millis() as u64, total: Some(end_time.as_millis() as u64), ..steps }
    }
}
