//! Checks the error bars of a run against *validation chains* that follow the same plan.
//!
//! A few short chains may all stay in one mode, and their own measurements do not show the others. The variance between
//! many such chains does. Validation chains enter no mean, and errors that they confirm stay unchanged.
//! Likewise a few blocks of a random scan do not show the variance between site sequences, and many blocks do.

use super::convergence::compute_diagnostics;
use super::sample_size::{MIN_RELIABLE_SAMPLES, count_decorrelated_samples, get_sample_size};
use crate::cftp::CouplingPilot;
use crate::error::Result;
use crate::estimate::{Estimates, ItemSums, ItemTally, MANY_BLOCKS};
use crate::jobs::{SampleInputs, SampleSums, SamplingJob};
use crate::monitor::Phase;
use crate::run::{Ending, Origin, RunPlan};
use crate::tuning::PlanRequest;
use crate::work::LocalScheduler;

/// A run with fewer independent samples is validated. On a small or dense model they cost little more than one chain.
const VALIDATION_CHAINS: usize = 64;
/// What they may always cost, in the units of `Sweeper::sweep_cost`: about 30 ms.
const MIN_BUDGET: f64 = 1e9;
/// After a pilot they may also cost this many times the run's own start, up to a few seconds in all.
const START_COST_FACTOR: f64 = 4.0;
const MAX_BUDGET: f64 = 2e11;
/// What validation blocks may cost after a burn-in of less than [`SHORT_BURN_IN`] sweeps: under a second.
const TRANSIENT_BUDGET: f64 = 2e10;
const SHORT_BURN_IN: u64 = 32;
/// The ratio of two standard errors that their noise does not explain.
const MAX_NOISE_RATIO: f64 = 1.5;
/// Without validation chains, a run states no errors from fewer independent values of its slowest observable.
const MIN_INDEPENDENT_VALUES: f64 = 4.0;

/// The basis of a run's error bars.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorSource {
    /// The run's own chains.
    OwnChains,
    /// Validation chains confirmed or widened them.
    Validated,
    /// There are none: the run is too short, and validation chains would cost too much.
    Withheld,
}

/// Widens or withholds those errors of `estimates` and of `sums.items` that a run's few chains understate.
pub fn validate_errors(
    request: &PlanRequest,
    job: &SamplingJob,
    pilot: Option<&CouplingPilot>,
    sums: &mut SampleSums,
    estimates: &mut Estimates,
) -> Result<ErrorSource> {
    if count_decorrelated_samples(job, sums) >= VALIDATION_CHAINS as f64 || estimates.energy.stderr.is_none() {
        return Ok(ErrorSource::OwnChains);
    }
    if let Some(validation) = run_validation(request, job, plan_validation_chains(job, sums.get_sweep_count()))? {
        let scale = (validation.sums.count_measurements() / sums.count_measurements()).sqrt();
        let select_error =
            |own: f64, other: f64| if scale * other > MAX_NOISE_RATIO * own { scale * other } else { own };
        validation.widen_errors(sums, estimates, &select_error);
        return Ok(ErrorSource::Validated);
    }
    let origin = job.plan.origin;
    let autocorrelation_time = match origin {
        Origin::Exact { .. } => pilot.map(|pilot| 2.0 * pilot.mean_undecided_time()),
        _ if origin.is_exact() => job.plan.decorrelation_sweeps().map(|sweeps| sweeps as f64 / 4.0),
        // A trial's R-hat passes only if the autocorrelation time is under a fifth of its length.
        Origin::Dispersed { equilibration_sweeps } => Some(equilibration_sweeps as f64 / 5.0),
        _ => None,
    };
    // Where nothing shows that the dynamics mixes, each chain may be frozen at its exact sample.
    let may_be_frozen =
        origin.is_exact() && autocorrelation_time.is_none() && (sums.chain_count as f64) < MIN_RELIABLE_SAMPLES;
    if may_be_frozen
        || autocorrelation_time
            .is_some_and(|time| sums.measured_sweeps < (MIN_INDEPENDENT_VALUES - sums.chain_count as f64) * time)
    {
        estimates.withhold_errors();
        sums.items.0.iter_mut().for_each(ItemSums::withhold_errors);
        return Ok(ErrorSource::Withheld);
    }
    // The errors of items assume independent batches, which chains that have not mixed do not have.
    if !sums.items.0.is_empty()
        && ItemTally::is_batched(sums.chain_count)
        && !compute_diagnostics(job, sums).complaints.is_empty()
    {
        sums.items.0.iter_mut().for_each(ItemSums::withhold_errors);
    }
    Ok(ErrorSource::OwnChains)
}

/// Adds the variance between site sequences to the errors of a random scan that need not be in equilibrium. Returns a
/// warning if that would cost too much and the burn-in is short.
pub fn add_site_variance(
    request: &PlanRequest,
    job: &SamplingJob,
    sums: &mut SampleSums,
    estimates: &mut Estimates,
) -> Result<Option<String>> {
    let (block_size, is_transient) = (job.correlated_chains, job.plan.burn_in < SHORT_BURN_IN);
    let needs_validation = block_size.min(sums.chain_count) > 1 && !job.has_block_errors();
    if !needs_validation || !job.plan.origin.is_unchecked() || estimates.energy.stderr.is_none() {
        return Ok(None);
    }
    let chain_count = MANY_BLOCKS * block_size;
    let budget = if is_transient { TRANSIENT_BUDGET } else { MIN_BUDGET };
    let plan = ValidationPlan { chain_count, sweeps: sums.get_sweep_count(), start_sweeps: job.plan.burn_in, budget };
    let Some(validation) = run_validation(request, job, plan)? else {
        return Ok(is_transient.then(|| {
            format!(
                "The chains of a block share their sites, so the errors of a transient are too small. Raise `--chains` \
                 to {chain_count}, or `--burn-in`."
            )
        }));
    };
    // The mean of a full block has the variance of its sites, plus that of a chain over the block size.
    let block_count = sums.chain_count as f64 / block_size as f64;
    let squared_shares = (block_count.floor() + block_count.fract().powi(2)) / block_count.powi(2);
    validation.widen_errors(sums, estimates, &|own, other| {
        let site_variance = MANY_BLOCKS as f64 * other * other - block_count * own * own;
        (own * own + squared_shares * site_variance.max(0.0)).sqrt()
    });
    Ok(None)
}

/// The size of a validation run.
struct ValidationPlan {
    chain_count: usize,
    sweeps: u64,
    /// The cost of the start, in sweeps.
    start_sweeps: u64,
    budget: f64,
}

/// The results of a validation run.
struct Validation {
    sums: SampleSums,
    estimates: Estimates,
}

impl Validation {
    fn widen_errors(&self, sums: &mut SampleSums, estimates: &mut Estimates, combine_errors: &dyn Fn(f64, f64) -> f64) {
        estimates.widen(&self.estimates, combine_errors);
        sums.items.0.iter_mut().zip(&self.sums.items.0).for_each(|(own, other)| own.widen(other, combine_errors));
    }
}

/// The validation of a `run` of `sweeps` sweeps that has few independent samples.
fn plan_validation_chains(run: &SamplingJob, sweeps: u64) -> ValidationPlan {
    // After the decorrelation time errors fall as the root of the length, so validation chains can stop there.
    let (sweeps, start_sweeps, budget) = match run.plan.decorrelation_sweeps() {
        Some(decorrelation) => {
            let budget = MIN_BUDGET + START_COST_FACTOR * (3 * decorrelation) as f64 * run.estimate_step_cost();
            (
                sweeps.min(decorrelation.next_multiple_of(run.plan.get_count_interval())),
                2 * decorrelation,
                budget.min(MAX_BUDGET),
            )
        }
        None => (sweeps, run.plan.burn_in, MIN_BUDGET),
    };
    ValidationPlan { chain_count: VALIDATION_CHAINS, sweeps, start_sweeps, budget }
}

/// `None` if it would cost more than its budget, or if the monitor stops it.
fn run_validation(request: &PlanRequest, run: &SamplingJob, plan: ValidationPlan) -> Result<Option<Validation>> {
    let ValidationPlan { chain_count, sweeps, start_sweeps, budget } = plan;
    let is_affordable = |step_cost: f64| (start_sweeps + sweeps).max(1) as f64 * step_cost <= budget;
    // An update costs at least one unit. This bound saves a large model from building the tables.
    if !is_affordable((chain_count * request.model.vertex_count()) as f64) || request.runtime.monitor.should_stop() {
        return Ok(None);
    }
    let plan = RunPlan {
        key: run.plan.key.named("witnesses"),
        chain_count,
        sweeps: Some(sweeps),
        thin: None,
        precision: None,
        snapshot_times: None,
        ..run.plan.clone()
    };
    // The caller's observables see only the caller's chains.
    let inputs = SampleInputs { streams: None, observables: &[], is_validation: true, ..run.inputs };
    let mut job = SamplingJob::new(
        request.runtime,
        &plan,
        request.with_model(run.sweeper().model()).create_sweeper(&plan)?,
        inputs,
    )?;
    job.has_conditional_marginals = run.has_conditional_marginals;
    if !is_affordable(job.estimate_total_step_cost()) {
        return Ok(None);
    }
    let _span = tracing::info_span!("validation").entered();
    let result = LocalScheduler::new(request.runtime, &job).run_to_end(plan.burn_in + sweeps, Phase::Sampling)?;
    let estimates = Estimates::new(&result.sums.table, job.binning.has_few_chains, request.model, [].into_iter());
    let is_complete = result.completed_blocks == job.blocks.block_count();
    Ok(estimates.filter(|_| is_complete).map(|estimates| Validation { sums: result.sums, estimates }))
}

/// The warnings about a run's error bars.
pub fn get_error_warnings(
    job: &SamplingJob,
    sums: &SampleSums,
    ending: Ending,
    source: ErrorSource,
    estimates: &Estimates,
) -> Vec<String> {
    let errors = [estimates.magnetization, estimates.energy].map(|estimate| estimate.stderr.unwrap_or(f64::INFINITY));
    let missed =
        job.plan.precision.filter(|&precision| ending != Ending::Precision || errors[0].max(errors[1]) > precision);
    let consequence = match source {
        ErrorSource::Withheld => Some("so it has no errors"),
        _ if get_sample_size(job, sums).independent_count >= MIN_RELIABLE_SAMPLES => None,
        ErrorSource::Validated => Some("so its errors also use the variance between validation chains"),
        ErrorSource::OwnChains => Some("and its errors may be too small"),
    };
    let on_precision =
        missed.map(|precision| format!("The run ended before it reached a standard error of {precision:e}."));
    let on_length = consequence
        .map(|text| format!("The run is too short for so few chains, {text}. Raise `--sweeps` or `--chains`."));
    on_precision.into_iter().chain(on_length).collect()
}
