//! A run's convergence status, with its explanation and warnings.

use super::summary::Convergence;
use crate::cftp::CouplingPilot;
use crate::commands::status::Status;
use crate::diagnostics::{Diagnostics, Thresholds};
use crate::error::Result;
use crate::estimate::series;
use crate::jobs::{SampleSums, SamplingJob};
use crate::options::Dynamics;
use crate::run::{Ending, Origin};
use crate::tuning::{PlanRequest, Rejection, check_burn_in};

/// With fewer chains than this, R-hat and the test for a drift rely on long chains.
const MANY_CHAINS: usize = 16;
/// The minimum number of measurements of a chain on which R-hat is checked.
const MIN_MEASUREMENTS: f64 = 16.0;

const ADVICE: &str = "Try a higher temperature; or `--dynamics tempering` or `--dynamics cluster`, which then get larger \
    budgets; or set `--burn-in` yourself, and check the result with care.";

/// A run's diagnostics so far.
pub fn compute_diagnostics(job: &SamplingJob, sums: &SampleSums) -> Diagnostics {
    let (sweeps, has_many_chains) = (sums.measured_sweeps / sums.chain_count as f64, sums.chain_count >= MANY_CHAINS);
    // A short interval gives more measurements, but no longer chains.
    let measure_every = job.plan.measure_every.max(job.plan.dynamics.get_profile().measure_every) as f64;
    let to_thresholds = |checks_r_hat: bool, checks_drift| Thresholds {
        max_r_hat: Thresholds::RUN.max_r_hat.filter(|_| checks_r_hat),
        checks_drift,
        ..Thresholds::RUN
    };
    let thresholds = match job.plan.origin {
        origin if origin.is_exact() => {
            Thresholds { max_z: f64::INFINITY, max_stale_fraction: 1.0, ..to_thresholds(false, false) }
        }
        Origin::Dispersed { equilibration_sweeps } => {
            let is_long = sweeps >= equilibration_sweeps as f64 && sweeps >= 4.0 * measure_every;
            to_thresholds(has_many_chains && is_long, has_many_chains)
        }
        _ => {
            let is_long = sweeps >= MIN_MEASUREMENTS * measure_every;
            to_thresholds(is_long, has_many_chains || is_long)
        }
    };
    Diagnostics::new(&sums.evidence, &sums.table, job.binning.has_few_chains, job.sweeper().model(), thresholds)
}

impl Convergence {
    fn from_failure(message: String, diagnostics: Option<Diagnostics>) -> Self {
        Self { status: Status::Failed, message, warnings: Vec::new(), coupling: None, diagnostics }
    }

    fn from_failed_checks(effort: &str, diagnostics: Diagnostics) -> Self {
        let message = format!("The chains have not mixed in {effort}: {}. {ADVICE}", diagnostics.complaints.join("; "));
        Self::from_failure(message, Some(diagnostics))
    }

    /// For a run that was stopped before any chain was measured.
    pub(super) fn from_early_stop(ending: Ending) -> Self {
        let (status, message) = match ending {
            Ending::TimeLimit => (
                Status::Failed,
                "The time limit passed before the first measurement. Raise `--time-limit`, or lower `--chains`.",
            ),
            _ => (Status::Interrupted, "The run was stopped before its first measurement."),
        };
        Self { status, ..Self::from_failure(message.into(), None) }
    }

    /// For a run that the pilots rejected.
    pub(super) fn from_rejection(rejection: Rejection, pilot: Option<&CouplingPilot>) -> Self {
        let message = match rejection {
            Rejection::NoConvergence { trials, diagnostics } => {
                return Self::from_failed_checks(&trials.join(", or in "), *diagnostics);
            }
            Rejection::LadderTooLong => format!("Tempering needs too many temperatures on this model. {ADVICE}"),
            Rejection::NoElimination(cause) => {
                format!("{cause} Without `--start elimination` and `--dynamics elimination`, other methods are tried.")
            }
            Rejection::Frustrated => {
                "The random-cluster method needs couplings and fields that one state satisfies all together, and this \
                model is frustrated. Use `--start exact` for the other exact methods."
                    .into()
            }
            Rejection::NoBondCoalescence => {
                "The bounding chains of the bonds did not coalesce within their budget. Use `--start exact` for the \
                other exact methods, or leave it out for a diagnosed burn-in."
                    .into()
            }
            Rejection::NoCoalescence => {
                let (sweeps, percentage) =
                    pilot.map_or((0, 100.0), |pilot| (pilot.sweeps, 100.0 * pilot.last_undecided()));
                format!(
                    "The bounding chains still differed on {percentage:.2}% of the spins after {sweeps} sweeps, so there is no \
                     exact start. Leave out `--start` for a diagnosed burn-in, or try a higher temperature."
                )
            }
        };
        Self::from_failure(message, None)
    }
}

/// A sign that all chains are trapped in the same mode, which no comparison between them shows.
fn describe_trapped_chains(job: &SamplingJob, sums: &SampleSums) -> Option<&'static str> {
    let (model, cells) = (job.sweeper().model(), sums.table.jackknife(job.binning.has_few_chains));
    let magnetization = cells.mean(series::MAGNETIZATION)?;
    let (error, has_free_spins) = (magnetization.stderr?, model.pins().len() < model.vertex_count());
    let is_constant = |series| cells.total(series).is_some_and(|total| total.squares == 0.0);
    // Flipping every spin shows that ⟨m⟩ has the sign of a uniform field, whatever the couplings.
    let field = model.uniform_field().filter(|_| model.pins().is_empty()).unwrap_or(0.0);
    if field * magnetization.mean < -Thresholds::RUN.max_z * field.abs() * error {
        return Some("The magnetization opposes the field");
    }
    // Random starts that all reach one energy have more likely found the only mode.
    (job.plan.origin.selects_phase()
        && has_free_spins
        && is_constant(series::MAGNETIZATION)
        && is_constant(series::ENERGY))
    .then_some("The magnetization and the energy never changed")
}

/// The convergence of a run that has measurements.
pub fn assess_convergence(
    request: &PlanRequest,
    job: &SamplingJob,
    sums: &SampleSums,
    ending: Ending,
) -> Result<Convergence> {
    let (plan, mut diagnostics, mut warnings) = (job.plan, compute_diagnostics(job, sums), Vec::new());
    if plan.origin == Origin::Random && plan.burn_in > 0 && diagnostics.complaints.is_empty() {
        let step_count = (plan.burn_in + sums.get_sweep_count()) as f64;
        let run_cost = step_count * job.estimate_total_step_cost();
        let complaints = check_burn_in(request, job, run_cost)?.into_iter();
        diagnostics.complaints.extend(complaints.map(|complaint| format!("from dispersed starts, {complaint}")));
    }
    let (status, message) = match plan.origin {
        Origin::Eliminated if plan.dynamics == Dynamics::Elimination => (
            Status::Exact,
            "Variable elimination solved the model, and every draw is an independent exact sample.".into(),
        ),
        Origin::Eliminated => (Status::Exact, "Every chain began at an exact sample, by variable elimination.".into()),
        Origin::Exact { .. } | Origin::Combined { .. } if sums.chain_count == plan.chain_count => {
            (Status::Exact, "Every chain began at an exact sample, by coupling from the past.".into())
        }
        Origin::RandomCluster { .. } if sums.chain_count == plan.chain_count => {
            (Status::Exact, "Every chain began at an exact sample, by random-cluster coupling from the past.".into())
        }
        Origin::Exact { .. } | Origin::RandomCluster { .. } | Origin::Combined { .. } => (
            Status::Unchecked,
            "The run ended early, and the exact starts that finish first are a biased sample.".into(),
        ),
        Origin::Dispersed { .. } if !diagnostics.complaints.is_empty() => {
            return Ok(Convergence::from_failed_checks(&format!("{} sweeps", plan.burn_in), diagnostics));
        }
        Origin::Dispersed { .. } => (
            Status::Diagnosed,
            format!("There is no exact start. Chains from dispersed starts agree after {} sweeps.", plan.burn_in),
        ),
        _ => {
            if !diagnostics.complaints.is_empty() {
                warnings.push(format!(
                    "The chains have not mixed, so the estimates may be wrong: {}. Raise `--burn-in`, or leave the start to \
                     the sampler.",
                    diagnostics.complaints.join("; ")
                ));
            } else if plan.burn_in == 0 {
                warnings.push(
                    "There was no burn-in, so the estimates are right only if the initial states were in equilibrium."
                        .into(),
                );
            } else if let Some(symptom) = describe_trapped_chains(job, sums) {
                warnings.push(format!(
                    "{symptom}, so the chains may be trapped near their initial states. Leave the start to the sampler."
                ));
            }
            (Status::Unchecked, "The start or the burn-in was given, and nothing shows that it is sufficient.".into())
        }
    };
    if let Some(error) =
        job.sweeper().model().get_energy_rounding_error().filter(|_| plan.dynamics != Dynamics::Elimination)
    {
        warnings.push(format!(
            "Some couplings or fields are so large that a total energy has a rounding error of {error:.1e}, so there is no \
             specific heat. The samples and the other estimates are valid."
        ));
    }
    if ending == Ending::Interrupted {
        warnings.push("The run was interrupted, so the estimates are partial.".into());
    }
    if sums.chain_count < plan.chain_count {
        warnings.push(format!("Only {} of {} chains were measured.", sums.chain_count, plan.chain_count));
    }
    Ok(Convergence { status, message, warnings, coupling: None, diagnostics: Some(diagnostics) })
}
