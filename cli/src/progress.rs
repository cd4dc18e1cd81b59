//! The progress display on standard error. It is drawn only on a terminal, and cleared when dropped. As a monitor it
//! also forwards signals.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use heatbath_commands::{ProgressDisplay, ScanMonitor};
use heatbath_engine::{Monitor, Progress, RunningEstimate};
use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle};

use crate::messages::print_message;
use crate::signals;

const FRAME_INTERVAL: Duration = Duration::from_millis(100);

pub struct ProgressMonitor {
    /// Renders `display` on a thread of its own.
    bar: ProgressBar,
    display: Arc<Mutex<ProgressDisplay>>,
}

impl ProgressMonitor {
    pub fn new(is_visible: bool) -> Self {
        let display = Arc::<Mutex<ProgressDisplay>>::default();
        let rendered = display.clone();
        let render = move |state: &ProgressState, output: &mut dyn fmt::Write| {
            _ = output.write_str(&lock_display(&rendered).render_lines(state.elapsed()).join("\n  "));
        };
        let style = ProgressStyle::with_template("{spinner} {lines}").expect("the template is well formed");
        let bar = if is_visible { ProgressBar::no_length() } else { ProgressBar::hidden() };
        let bar = bar.with_style(style.with_key("lines", render)).with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(FRAME_INTERVAL);
        }
        Self { bar, display }
    }
}

fn lock_display(display: &Mutex<ProgressDisplay>) -> MutexGuard<'_, ProgressDisplay> {
    display.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Monitor for ProgressMonitor {
    fn progress(&self, progress: Progress) {
        lock_display(&self.display).set_progress(progress);
    }

    fn report_plan(&self, description: &str) {
        lock_display(&self.display).set_plan(description);
    }

    fn report_estimates(&self, estimates: &[RunningEstimate]) {
        lock_display(&self.display).set_estimates(estimates);
    }

    fn should_stop(&self) -> bool {
        signals::get_received_signal().is_some()
    }

    fn warn(&self, message: &str) {
        self.bar.suspend(|| print_message("warning", message));
    }

    fn set_checkpoint_pending(&self, is_pending: bool) {
        signals::set_exit_deferred(is_pending);
    }
}

impl ScanMonitor for ProgressMonitor {
    fn report_points(&self, finished_count: usize, point_count: usize) {
        lock_display(&self.display).set_points(finished_count, point_count);
    }
}
