//! Runs the chosen plan, and further ones while the diagnostics fail, and summarises the last.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::convergence::assess_convergence;
use super::exact_values::ExactValues;
use super::plan_description::describe_plan;
use super::sample_size::get_sample_size;
use super::stop_rule::PrecisionRule;
use super::summary::{Convergence, CouplingSummary, RunSummary, Summary};
use super::validation::{ErrorSource, add_site_variance, get_error_warnings, validate_errors};
use crate::backend::Items;
use crate::checkpoint::{CommandProgress, JobRecord, Packing};
use crate::commands::status::Status;
use crate::elimination::PassContext;
use crate::error::{Error, Result};
use crate::estimate::{ErrorFloor, Estimates, ItemEstimates};
use crate::jobs::{SampleInputs, SampleSums, SamplingJob};
use crate::options::{Dynamics, SampleOptions};
use crate::output::{Outputs, StreamLimits, Streams};
use crate::run::{BlockRun, Ending, Origin, RoundState, RunPlan, SampleAccumulator, SampleProgress};
use crate::tuning::{PlanChoice, PlanRequest, choose_plan};
use crate::work::{Checkpointer, Clock, DistributedScheduler, Job, Network, run_job};

/// What another rank needs to create the same [`SamplingJob`].
#[derive(Serialize, Deserialize)]
pub struct JobSpec {
    pub plan: RunPlan,
    pub states: Vec<Vec<i8>>,
    pub items: Vec<Items>,
    pub stream_limits: StreamLimits,
}

/// What all the attempts of a run share.
pub struct Attempts<'a> {
    pub request: PlanRequest<'a>,
    pub clock: &'a Clock<'a>,
    pub outputs: &'a Outputs,
    /// Each attempt adds its own streams.
    pub inputs: SampleInputs<'a>,
    pub network: Option<&'a dyn Network>,
    pub checkpointer: Option<Checkpointer>,
}

pub struct RunOutcome {
    pub summary: Summary,
    pub items: Vec<(Items, ItemEstimates)>,
    /// Present only if they are complete and the run has estimates.
    pub streams: Option<Streams>,
}

/// The result of one plan.
struct Attempt {
    sums: SampleSums,
    ending: Ending,
    seconds: f64,
    passes: u64,
    convergence: Convergence,
    estimates: Option<Estimates>,
    streams: Option<Streams>,
}

impl Attempt {
    fn from_skipped_run(ending: Ending, convergence: Convergence) -> Self {
        Self {
            sums: SampleSums::default(),
            ending,
            seconds: 0.0,
            passes: 1,
            convergence,
            estimates: None,
            streams: None,
        }
    }
}

impl Attempts<'_> {
    /// Under `auto`, a dynamics whose runs fail is replaced by the best of the others.
    pub fn run(&mut self) -> Result<RunOutcome> {
        let mut outcome = match self.load_stored_choice()? {
            Some(choice) => self.run_choice(choice, true)?,
            None => self.run_choice(choose_plan(&self.request)?, false)?,
        };
        loop {
            let Summary { run, convergence, .. } = &outcome.summary;
            let was_selected = run.reason.is_some() && !self.request.failed_dynamics.contains(&run.dynamics);
            if convergence.status != Status::Failed || !was_selected || self.clock.get_ending().is_some() {
                return Ok(outcome);
            }
            self.request.failed_dynamics.push(run.dynamics);
            let choice = choose_plan(&self.request)?;
            if choice.rejection.is_some() && self.clock.get_ending().is_none() {
                return Ok(outcome);
            }
            outcome = self.run_choice(choice, false)?;
        }
    }

    /// The plan in the checkpoint, with the length that the options give now.
    fn load_stored_choice(&mut self) -> Result<Option<PlanChoice>> {
        let Some(checkpointer) = &mut self.checkpointer else { return Ok(None) };
        let has_new_length = checkpointer.has_new_length;
        let Some(JobRecord { progress: CommandProgress::Sample { progress }, rounds, .. }) = checkpointer.stored_job()
        else {
            return Ok(None);
        };
        if has_new_length {
            extend_plan(&mut progress.plan, rounds, self.request.options)?;
        }
        let SampleProgress { plan, coupling_pilot, failed_dynamics } = progress.clone();
        self.request.failed_dynamics = failed_dynamics;
        // Stored blocks give estimates even if no time is left, and need their tables for that.
        self.clock.set_stops_at_limit(false);
        let mut choice = PlanChoice { coupling_pilot, ..PlanChoice::restore(&self.request, plan)? };
        choice.restore_modes(&self.request)?;
        Ok(Some(choice))
    }

    /// The values that replace sampled ones, unless the user asked for a dynamics or a burn-in.
    fn compute_exact_values(&self, choice: &PlanChoice) -> Result<Option<ExactValues>> {
        let PlanRequest { options, runtime, .. } = self.request;
        let is_default =
            matches!(options.dynamics, Dynamics::Auto | Dynamics::Elimination) && options.burn_in.is_none();
        match &choice.conditionals {
            Some(conditionals) if is_default && (conditionals.tree.is_complete() || !self.inputs.items.is_empty()) => {
                let context = PassContext::new(options.compute.simd, runtime.monitor)?;
                runtime.pool.install(|| ExactValues::new(conditionals, context))
            }
            _ => Ok(None),
        }
    }

    fn run_choice(&mut self, mut choice: PlanChoice, is_resumed: bool) -> Result<RunOutcome> {
        let exact_values = self.compute_exact_values(&choice)?;
        // An interruption may have left a resumed run without its tables.
        let can_resume = is_resumed && choice.conditionals.is_some() == choice.plan.elimination.is_some();
        let attempt = match (self.clock.get_ending().filter(|_| !can_resume), choice.rejection.take()) {
            (Some(ending), _) => Attempt::from_skipped_run(ending, Convergence::from_early_stop(ending)),
            (None, Some(rejection)) => Attempt::from_skipped_run(
                Ending::Finished,
                Convergence::from_rejection(rejection, choice.coupling_pilot.as_ref()),
            ),
            (None, None) => loop {
                let trial_blocks = std::mem::take(&mut choice.trial_blocks);
                let attempt = self.run_plan(&choice, trial_blocks, exact_values.as_ref())?;
                self.request.spent_cost = choice.estimate_spent_cost(&self.request, &choice.plan);
                let should_retry = attempt.convergence.status == Status::Failed && self.clock.get_ending().is_none();
                let r_hat = attempt.convergence.diagnostics.as_ref().and_then(|diagnostics| diagnostics.r_hat);
                match should_retry.then(|| choice.plan_retry(&self.request, r_hat)).flatten() {
                    Some(retry) => choice.plan = retry,
                    None => break attempt,
                }
            },
        };
        let Attempt { sums, ending, seconds, passes, mut convergence, estimates, streams } = attempt;
        let PlanRequest { runtime, model, seed, .. } = self.request;
        let PlanChoice { plan, sweeper, conditionals, coupling_pilot, .. } = choice;
        if convergence.status == Status::Failed
            && convergence.diagnostics.is_some()
            && !runtime.backend.features().host_operations
        {
            convergence.message.push_str(" Those dynamics need `--device cpu`, where the default tries them too.");
        }
        convergence.coupling = coupling_pilot.map(|pilot| CouplingSummary { horizon: sums.horizon, pilot });

        let run = RunSummary {
            seed,
            chains: if sums.chain_count > 0 { sums.chain_count } else { plan.chain_count },
            sweeps: (sums.measured_sweeps / sums.chain_count.max(1) as f64).round() as u64,
            burn_in: plan.burn_in,
            measure_every: plan.measure_every,
            dynamics: plan.dynamics,
            reason: plan.reason,
            temperatures: plan
                .ladder
                .map(|ladder| ladder.beta_ratios.iter().map(|ratio| model.temperature() / ratio).collect()),
            theta: plan.theta,
            passes,
            elimination: conditionals.map(|conditionals| conditionals.tree.summarize()),
            threads: runtime.pool.current_num_threads(),
            ranks: self.network.map_or(1, Network::ranks),
            simd: sweeper.simd(),
            gpu: runtime.backend.gpu_name().map(str::to_owned),
            updates_per_ns: sums.total_sweeps * model.vertex_count() as f64 / (seconds * 1e9).max(1.0),
            seconds: self.clock.elapsed().as_secs_f64(),
            ended: ending,
        };
        let summary = Summary { model: model.summary(), run, convergence, estimates, write_errors: Vec::new() };
        let mut items: Vec<_> = sums.items.0.into_iter().map(|sums| (sums.items, sums.to_estimates())).collect();
        if let Some(values) = exact_values {
            items.iter_mut().for_each(|(items, estimates)| values.replace_items(*items, estimates));
        }
        Ok(RunOutcome { summary, items, streams })
    }

    fn run_plan(
        &mut self,
        choice: &PlanChoice,
        trial_blocks: Vec<BlockRun<SampleAccumulator>>,
        exact_values: Option<&ExactValues>,
    ) -> Result<Attempt> {
        let (PlanChoice { plan, sweeper, .. }, pilot) = (choice, choice.coupling_pilot.as_ref());
        let states = if plan.origin.is_dispersed() { &choice.modes } else { self.inputs.states };
        let (request, inputs) =
            (&self.request, SampleInputs { states, conditionals: choice.conditionals.as_ref(), ..self.inputs });
        let names: Vec<&str> = inputs.observables.iter().map(|observable| observable.name.as_str()).collect();
        let mut streams = self.outputs.create_streams(request.model, plan.get_stream_shape(), &names)?;
        if let Some(checkpointer) = &mut self.checkpointer {
            let failed_dynamics = request.failed_dynamics.clone();
            let progress = SampleProgress { plan: plan.clone(), coupling_pilot: pilot.cloned(), failed_dynamics };
            checkpointer.begin_job(
                CommandProgress::Sample { progress },
                Packing::new(sweeper, plan.chain_count),
                true,
            )?;
            // Without thinning, the only draw follows from the stored spins.
            let is_journaled = streams.limits().trace_extent[0] > 0 || (streams.has_draws() && plan.thin.is_some());
            checkpointer.attach_streams(&mut streams, is_journaled)?;
        }
        let mut job = SamplingJob::new(
            request.runtime,
            plan,
            sweeper.clone(),
            SampleInputs { streams: Some(&streams), ..inputs },
        )?;
        let passes = job.transition().count_passes(job.get_shape().chain_count);
        let count_sweeps = |run: &BlockRun<_>| (run.time * passes) as f64 * job.blocks.chains(run.index).len() as f64;
        let trial_sweeps: f64 = trial_blocks.iter().map(count_sweeps).sum();
        job.adopt_blocks(trial_blocks)?;
        let start = Instant::now();
        let create_spec = || JobSpec {
            plan: plan.clone(),
            states: inputs.states.to_vec(),
            items: inputs.items.to_vec(),
            stream_limits: streams.limits(),
        };
        let has_exact_means = exact_values.is_some() && plan.origin == Origin::Eliminated;
        let floor = ErrorFloor::new(request.model, !plan.origin.selects_phase())?;
        let stop_rule =
            PrecisionRule { job: &job, floor: &floor, has_time_limit: self.clock.limit.is_some(), has_exact_means };
        request.runtime.monitor.report_plan(&describe_plan(plan, self.clock.limit));
        let scheduler = DistributedScheduler::new(request.runtime, &job, request.model, self.network, create_spec)?;
        let (mut sums, mut ending) = run_job(scheduler, &stop_rule, self.clock, self.checkpointer.as_mut())?;
        let seconds = self.checkpointer.as_ref().map_or(start.elapsed().as_secs_f64(), Checkpointer::get_job_seconds);

        let mut convergence = if sums.chain_count > 0 {
            assess_convergence(request, &job, &sums, ending)?
        } else {
            Convergence::from_early_stop(ending)
        };
        let mut estimates = Estimates::new(&sums.table, job.binning.has_few_chains, request.model, names.into_iter())
            .filter(|_| convergence.status != Status::Failed);
        if let Some(estimates) = &mut estimates {
            let source = validate_errors(request, &job, pilot, &mut sums, estimates)?;
            convergence.warnings.extend(add_site_variance(request, &job, &mut sums, estimates)?);
            let sample_size = get_sample_size(&job, &sums);
            floor.apply(estimates, &mut sums.items.0, sample_size)?;
            // More sweeps do not reduce this error, so the stop rule ignores it.
            if let Some(bound) = job.energy_error_bound {
                estimates.raise_energy_errors(request.model, bound);
            }
            // The errors are unchecked if the validation chains were stopped.
            if source != ErrorSource::Validated && self.clock.get_ending() == Some(Ending::Interrupted) {
                ending = Ending::Interrupted;
            }
            exact_values.map_or(Ok(()), |values| values.replace_estimates(request.model, estimates))?;
            convergence.warnings.extend(get_error_warnings(&job, &sums, ending, source, estimates));
        }
        // The trial's steps took none of the job's time.
        sums.total_sweeps = (sums.total_sweeps - trial_sweeps).max(0.0);
        drop(job);
        let streams = (estimates.is_some() && ending != Ending::Interrupted).then_some(streams);
        Ok(Attempt { sums, ending, seconds, passes, convergence, estimates, streams })
    }
}

/// Gives a stored plan the length that `options` request.
fn extend_plan(plan: &mut RunPlan, rounds: &mut RoundState, options: &SampleOptions) -> Result<()> {
    let completed = rounds.end_time.saturating_sub(plan.burn_in);
    if options.sweeps.is_some_and(|sweeps| sweeps < completed) {
        let requirement =
            format!("counts from the start of the run, which has come to sweep {completed}; give at least that");
        return Err(Error::InvalidOption { name: "sweeps", requirement });
    }
    if options.sweeps.is_none() && options.precision.is_none() && options.time_limit.is_none() {
        return Err(Error::Invalid("to extend a run, give `--sweeps`, `--precision` or `--time-limit`".into()));
    }
    (plan.sweeps, plan.precision) = (options.sweeps, options.precision);
    // Unless the sampler chose the burn-in, the second snapshot is of the last sweep.
    if let Some(([_, second_time], sweeps)) = plan.snapshot_times.as_mut().zip(options.sweeps)
        && !plan.origin.is_dispersed()
    {
        *second_time = plan.burn_in + sweeps;
    }
    rounds.set_length(plan.get_length(options.time_limit.is_some()));
    Ok(())
}
