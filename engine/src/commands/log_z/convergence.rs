//! The checks on the importance weights.

use super::options::LogZOptions;
use super::summary::{LogZConvergence, LogZDiagnostics};
use crate::commands::status::Status;
use crate::run::{AisProgress, Ending, ImportanceWeights};

/// The weights are degenerate below this relative ESS, or below this ESS.
pub const MIN_RELATIVE_ESS: f64 = 0.03;
pub const MIN_ESS: f64 = 50.0;
/// The largest logarithm of the weight of a heated group over that of the heaviest cooled chain. A kind of path that no
/// cooled chain took, and that weighs no more than this, would move the estimate by about its error at most.
pub const MAX_HEATED_EXCESS: f64 = 1.0;

pub fn has_reached_precision(weights: &ImportanceWeights, options: &LogZOptions) -> bool {
    weights.ess() >= 2.0 * MIN_ESS && weights.stderr() < options.precision
}

impl LogZConvergence {
    /// For a run that annealed no chain.
    pub(super) fn from_status(status: Status, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), warnings: Vec::new(), diagnostics: None }
    }
}

/// `progress` is `None` if no chain has been annealed.
pub fn assess_convergence(progress: Option<&AisProgress>, ending: Ending, options: &LogZOptions) -> LogZConvergence {
    const ADVICE: &str = "Raise `--budget`, or try a higher temperature.";
    let to_failure = |message: String, diagnostics| LogZConvergence {
        diagnostics,
        ..LogZConvergence::from_status(Status::Failed, message)
    };
    let Some(AisProgress { weights, max_heated_log_weight, .. }) = progress else {
        if ending == Ending::Interrupted {
            return LogZConvergence::from_status(Status::Interrupted, "The run was stopped before it had an estimate.");
        }
        let budget = options.budget;
        let message =
            format!("A budget of {budget} s is too small to cool a model of this size slowly enough. {ADVICE}");
        return to_failure(message, None);
    };
    let (count, ess, heated_excess) = (weights.count, weights.ess(), max_heated_log_weight - weights.max_log_weight);
    let diagnostics = Some(LogZDiagnostics {
        evenness: weights.relative_ess(),
        largest_weight: weights.max_fraction(),
        heated_excess,
    });
    let min_ess = MIN_ESS.min(count as f64 / 2.0);
    if weights.relative_ess() < MIN_RELATIVE_ESS || ess < min_ess {
        let limit = min_ess.max(MIN_RELATIVE_ESS * count as f64);
        let message = format!("The importance-weight ESS is {ess:.0} of {count}; the minimum is {limit:.0}. {ADVICE}");
        return to_failure(message, diagnostics);
    }
    if heated_excess > MAX_HEATED_EXCESS {
        let message = format!(
            "Cooling misses a phase: chains that were heated from it weigh e^{heated_excess:.1} times the heaviest cooled one. {ADVICE}"
        );
        return to_failure(message, diagnostics);
    }
    let warning =
        format!("The run ended before it reached a standard error of {}. Raise `--budget`.", options.precision);
    LogZConvergence {
        status: Status::Diagnosed,
        message: format!(
            "The importance-weight ESS is {ess:.0} of {count}. Chains heated from dispersed starts found no heavier path."
        ),
        warnings: (weights.stderr() >= options.precision).then_some(warning).into_iter().collect(),
        diagnostics,
    }
}
