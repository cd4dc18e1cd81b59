//! Runs work on another thread, while the calling one reports progress and checks for signals without holding the GIL.
//!
//! All native work goes through [`run_in_background`] or [`run_inline`], which keep it out of rayon's global pool. That
//! pool ignores `threads`, and its threads do not exist in a forked child, where a task would wait forever.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use heatbath_commands::{Failure, ProgressDisplay, ScanMonitor};
use heatbath_engine::{ComputeOptions, Monitor, Progress, RunningEstimate};
use parking_lot::Mutex;
use pyo3::prelude::*;
use rayon::ThreadPoolBuilder;

use crate::messages::{issue_warning, to_exception};

/// The interval between checks for signals and progress.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How long cancelled work may take to return, unless it is writing a checkpoint. Reading a file and enumeration cannot
/// be cancelled; their thread is detached.
const GRACE_PERIOD: Duration = Duration::from_millis(500);
const SHOW_LINES: &str = "_show_lines";

/// A function of the phase, the work done, the total and the undecided fraction; or an object whose
/// [`SHOW_LINES`] method takes the lines of a [`ProgressDisplay`].
pub type Callback<'a, 'py> = Option<&'a Bound<'py, PyAny>>;

#[derive(Default)]
struct SharedMonitor {
    display: Mutex<ProgressDisplay>,
    warnings: Mutex<Vec<String>>,
    is_cancelled: AtomicBool,
    pending_checkpoint_count: AtomicIsize,
}

impl Monitor for SharedMonitor {
    fn progress(&self, progress: Progress) {
        self.display.lock().set_progress(progress);
    }

    fn report_plan(&self, description: &str) {
        self.display.lock().set_plan(description);
    }

    fn report_estimates(&self, estimates: &[RunningEstimate]) {
        self.display.lock().set_estimates(estimates);
    }

    fn should_stop(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }

    fn warn(&self, message: &str) {
        self.warnings.lock().push(message.into());
    }

    fn set_checkpoint_pending(&self, is_pending: bool) {
        self.pending_checkpoint_count.fetch_add(if is_pending { 1 } else { -1 }, Relaxed);
    }
}

impl ScanMonitor for SharedMonitor {
    fn report_points(&self, finished_count: usize, point_count: usize) {
        self.display.lock().set_points(finished_count, point_count);
    }
}

/// Calls `work` on this thread, without the GIL. Parallel iterators outside a pool of the engine run serially.
pub fn run_inline<T: Send, E: Into<Failure> + Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, E> + Send,
) -> PyResult<T> {
    if rayon::current_thread_index().is_none() {
        // The thread remains the only worker of this pool, also after a fork. Rayon never frees its few kilobytes.
        let pool = ThreadPoolBuilder::new().num_threads(1).use_current_thread().build();
        std::mem::forget(pool.expect("the thread is in no pool, and none is spawned"));
    }
    py.detach(work).map_err(to_exception)
}

/// Returns the result of `work`, which runs in a new pool of `threads` threads. An exception from a signal handler or
/// from `callback` cancels the work, and is raised.
pub fn run_in_background<T: Send + 'static>(
    py: Python<'_>,
    threads: Option<usize>,
    callback: Callback,
    work: impl FnOnce(&dyn ScanMonitor) -> heatbath_commands::Result<T> + Send + 'static,
) -> PyResult<T> {
    let (shared, (sender, mut receiver)) = (Arc::new(SharedMonitor::default()), mpsc::channel());
    let (monitor, start) = (shared.clone(), Instant::now());
    let pool = ComputeOptions { threads, ..ComputeOptions::default() }.create_pool().map_err(to_exception)?;
    // Sending fails only once the caller has returned.
    pool.spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(|| work(&*monitor))))));
    let mut wait = |timeout| {
        let receiver = &mut receiver;
        py.detach(move || receiver.recv_timeout(timeout))
    };
    loop {
        if let Ok(outcome) = wait(POLL_INTERVAL) {
            return outcome.unwrap_or_else(|panic| resume_unwind(panic)).map_err(to_exception);
        }
        // The lock is released before Python is called.
        let report_progress = |()| match callback {
            Some(callback) if callback.hasattr(SHOW_LINES)? => {
                let lines = shared.display.lock().render_lines(start.elapsed());
                callback.call_method1(SHOW_LINES, (lines,)).map(drop)
            }
            Some(callback) => {
                let progress = shared.display.lock().get_progress();
                progress.map_or(Ok(()), |progress| callback.call1(progress).map(drop))
            }
            None => Ok(()),
        };
        let issue_warnings = |()| {
            let messages = std::mem::take(&mut *shared.warnings.lock());
            messages.iter().try_for_each(|message| issue_warning(py, message))
        };
        if let Err(exception) = py.check_signals().and_then(issue_warnings).and_then(report_progress) {
            shared.is_cancelled.store(true, Relaxed);
            while matches!(wait(GRACE_PERIOD), Err(RecvTimeoutError::Timeout))
                && shared.pending_checkpoint_count.load(Relaxed) > 0
            {
                py.check_signals()?;
            }
            return Err(exception);
        }
    }
}
