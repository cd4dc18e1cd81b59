//! The entry points: [`log_z`], and the builder behind it.

use std::sync::Arc;

use super::convergence::{assess_convergence, has_reached_precision};
use super::job::AisJob;
use super::options::{LogZMethod, LogZOptions};
use super::planner::{AisModel, count_batch_blocks, count_remaining_blocks, run_pilots};
use super::summary::{LogZConvergence, LogZEstimates, LogZRun, LogZSummary};
use crate::backend::CpuBackend;
use crate::checkpoint::{Checkpoint, CommandProgress, JobRecord, Packing, compute_fingerprint};
use crate::commands::status::Status;
use crate::elimination::{BucketTree, ExactLogZ, PassContext, Purpose, compute_log_z};
use crate::error::Result;
use crate::estimate::Estimate;
use crate::key::Key;
use crate::model::Model;
use crate::monitor::{Monitor, Phase, Progress, RunningEstimate, Stage};
use crate::run::{AisPlan, AisProgress, Ending, ImportanceWeights, RunLength};
use crate::work::{Checkpointer, Clock, DistributedScheduler, Network, Runtime, Worker, run_job, serve_jobs};

/// Computes ln Z where the model is narrow, and estimates it elsewhere. Degenerate weights are not an error:
/// the summary then has [`Status::Failed`] and no estimates.
///
/// ```
/// use heatbath_engine::{LogZOptions, Model, log_z};
///
/// // A tree on n vertices has Z = 2 (2 cosh K)^(n − 1).
/// let model = Model::generated("tree:n=50,d=3", 0.7)?;
/// let mut options = LogZOptions::default();
/// options.compute.seed = Some(1);
///
/// let estimate = log_z(&model, &options, &())?.estimates.unwrap().log_z;
/// let exact = 2.0_f64.ln() + 49.0 * (2.0 * 0.7_f64.cosh()).ln();
/// assert!((estimate.mean - exact).abs() < 5.0 * estimate.stderr.unwrap());
/// # Ok::<(), heatbath_engine::Error>(())
/// ```
pub fn log_z(model: &Model, options: &LogZOptions, monitor: &dyn Monitor) -> Result<LogZSummary> {
    LogZEstimation::new(model, options).monitor(monitor).run()
}

/// A run of [`log_z`] that resumes a checkpoint, or is shared among ranks.
#[must_use]
pub struct LogZEstimation<'a> {
    model: &'a Model,
    options: &'a LogZOptions,
    monitor: &'a dyn Monitor,
    checkpoint: Option<Checkpoint<LogZOptions>>,
    network: Option<Arc<dyn Network>>,
}

impl<'a> LogZEstimation<'a> {
    /// A run of `model` with these options.
    pub fn new(model: &'a Model, options: &'a LogZOptions) -> Self {
        Self { model, options, monitor: &(), checkpoint: None, network: None }
    }

    /// Reports progress to `monitor`, and lets it stop the run.
    pub fn monitor(self, monitor: &'a dyn Monitor) -> Self {
        Self { monitor, ..self }
    }

    /// As [`Sampling::resume`](crate::Sampling::resume). A smaller `precision` extends the run within its budget.
    pub fn resume(self, checkpoint: Checkpoint<LogZOptions>) -> Self {
        Self { checkpoint: Some(checkpoint), ..self }
    }

    /// As [`Sampling::network`](crate::Sampling::network).
    pub fn network(self, network: Arc<dyn Network>) -> Self {
        Self { network: Some(network), ..self }
    }

    /// Executes the run. It blocks the calling thread, and works on a pool of its own.
    pub fn run(mut self) -> Result<LogZSummary> {
        let Self { model, options, .. } = self;
        options.validate()?;
        let network = self.network.as_deref();
        if let Some(network) = network.filter(|network| network.rank() > 0) {
            let serve_job = |plan: AisPlan, worker: &Worker| {
                let tree = plan.elimination.map(|elimination| elimination.build_tree(model)).transpose()?;
                let AisModel { executor, chain_count, .. } =
                    AisModel::load(worker.runtime, model, tree.as_ref(), options)?;
                worker.serve(&AisJob::new(&*executor, chain_count, &plan))
            };
            match serve_jobs(network, model, &options.compute, &CpuBackend, serve_job)? {}
        }
        let mut clock = Clock::new(self.monitor, None);
        let (mut checkpointer, seed) =
            Checkpointer::create(self.checkpoint.take(), options, &mut clock, || compute_fingerprint(model))?;
        let pool = &options.compute.create_pool()?;
        let runtime = Runtime { pool, backend: &CpuBackend, monitor: &clock };

        clock.progress(Progress::PREPARING);
        let stored = match checkpointer.as_mut().and_then(Checkpointer::stored_job) {
            Some(JobRecord { progress: CommandProgress::LogZ { progress }, .. }) => Some(progress.clone()),
            _ => None,
        };
        let selection = match &stored {
            Some(progress) => {
                Ok(progress.plan.elimination.map(|elimination| elimination.build_tree(model)).transpose()?)
            }
            None => select_tree(model, options)?,
        };
        let tree = selection.as_ref().ok().and_then(Option::as_ref);
        let context = PassContext::new(options.compute.simd, &clock)?;
        let eliminated =
            tree.map_or(Ok(Some(ExactLogZ::default())), |tree| pool.install(|| compute_log_z(tree, context)))?;

        let (mut progress, is_exact) = (None, tree.is_some_and(BucketTree::is_complete));
        let eliminated_count = tree.map_or(0, |tree| tree.vertices().len());
        if let Some(eliminated) = eliminated.filter(|_| selection.is_ok() && !is_exact) {
            let report_weights = &|weights| {
                let Estimate { mean, stderr, .. } =
                    to_estimates(model, eliminated, Some((weights, eliminated_count))).log_z;
                clock.report_estimates(&[RunningEstimate { name: "ln Z", mean, stderr }]);
            };
            let loaded = &AisModel::load(runtime, model, tree, options)?;
            progress = if stored.is_some() { stored } else { run_pilots(runtime, loaded, options, report_weights)? };
            // A pilot that has failed keeps its weights, which the diagnostics report.
            if let Some(progress) =
                progress.as_mut().filter(|progress| progress.batch_count > 0 || progress.weights.count == 0)
            {
                let key = Key::new(seed).named("log-z");
                Batches { runtime, model, loaded, options, key, clock: &clock, network, report_weights }
                    .run(progress, checkpointer.as_mut())?;
            }
        }

        let (progress, is_exact) =
            (progress.filter(|progress| progress.weights.count > 0), is_exact && eliminated.is_some());
        if is_exact {
            checkpointer.iter_mut().for_each(|checkpointer| checkpointer.save_result(&clock));
        }
        let ended = match &progress {
            _ if is_exact => Ending::Precision,
            _ if clock.should_stop() => Ending::Interrupted,
            Some(progress) if has_reached_precision(&progress.weights, options) => Ending::Precision,
            _ => Ending::Finished,
        };
        let schedule = progress.as_ref().map(|progress| progress.plan.schedule);
        let run = LogZRun {
            seed,
            chains: progress.as_ref().map_or(0, |progress| progress.weights.count),
            temperatures: schedule.map_or(0, |schedule| schedule.step_count),
            sweeps: schedule.map_or(0, |schedule| schedule.step_count as u64 * schedule.sweeps_per_step),
            elimination: tree.map(BucketTree::summarize),
            threads: pool.current_num_threads(),
            ranks: network.map_or(1, Network::ranks),
            simd: options.compute.simd.resolve()?,
            seconds: clock.elapsed().as_secs_f64(),
            ended,
        };
        let convergence = match &selection {
            _ if is_exact => LogZConvergence::from_status(Status::Exact, "Variable elimination summed all states."),
            Ok(_) => assess_convergence(progress.as_ref(), ended, options),
            Err(cause) => {
                LogZConvergence::from_status(Status::Failed, format!("{cause} Use `--method auto` for an estimate."))
            }
        };
        let estimates =
            eliminated.filter(|_| matches!(convergence.status, Status::Exact | Status::Diagnosed)).map(|eliminated| {
                let annealed = progress.map(|progress| (progress.weights, eliminated_count));
                to_estimates(model, eliminated, annealed)
            });
        let write_errors = checkpointer.and_then(|checkpointer| checkpointer.write_error).into_iter().collect();
        Ok(LogZSummary { model: model.summary(), run, convergence, estimates, write_errors })
    }
}

/// The components to eliminate, or a sentence that says why the requested elimination is not possible.
fn select_tree(model: &Model, options: &LogZOptions) -> Result<std::result::Result<Option<BucketTree>, String>> {
    let max_entries = Purpose::LogZ.get_max_entries(options.budget);
    match options.method {
        LogZMethod::Auto => BucketTree::select_affordable(model, max_entries, Purpose::LogZ).map(Ok),
        LogZMethod::Elimination => Ok(BucketTree::select_complete(model, Purpose::LogZ)?.map(Some)),
        LogZMethod::Annealing => Ok(Ok(None)),
    }
}

/// The batches of cooled chains that follow the pilots.
struct Batches<'a> {
    runtime: Runtime<'a>,
    model: &'a Model,
    loaded: &'a AisModel,
    options: &'a LogZOptions,
    key: Key,
    clock: &'a Clock<'a>,
    network: Option<&'a dyn Network>,
    /// Gives the monitor the estimate that follows from some weights.
    report_weights: &'a dyn Fn(ImportanceWeights),
}

impl Batches<'_> {
    /// Adds batches to `progress` until it reaches the precision or the budget, or is interrupted.
    fn run(&self, progress: &mut AisProgress, mut checkpointer: Option<&mut Checkpointer>) -> Result<()> {
        let AisModel { executor, chain_count, .. } = self.loaded;
        let (schedule, initial_budget) = (progress.plan.schedule, progress.remaining_budget);
        self.clock.report_plan(&format!("annealing through {schedule}, until precision {}", self.options.precision));
        loop {
            if progress.weights.count > 0 {
                (self.report_weights)(progress.weights);
            }
            if progress.plan.cooled_blocks == 0 {
                checkpointer.iter_mut().for_each(|checkpointer| checkpointer.discard_stored_job());
                progress.plan.key = self.key.at(progress.batch_count);
                progress.plan.cooled_blocks = count_batch_blocks(self.loaded, progress, self.options);
            }
            let is_finished = progress.plan.cooled_blocks == 0;
            if let Some(checkpointer) = &mut checkpointer {
                let (progress, packing) = (progress.clone(), Packing::new(executor.sweeper(), *chain_count));
                checkpointer.begin_job(CommandProgress::LogZ { progress }, packing, is_finished)?;
            }
            if is_finished {
                checkpointer.iter_mut().for_each(|checkpointer| checkpointer.save_result(self.clock));
                return Ok(());
            }
            let (plan, step_count) = (&progress.plan, progress.plan.schedule.step_count as u64);
            let job = AisJob::new(&**executor, *chain_count, plan);
            let length = RunLength { burn_in: 0, first_check_step: step_count, fixed: Some(step_count) };
            let (spent, cost) = (
                initial_budget - progress.remaining_budget,
                self.loaded.estimate_cost(schedule, plan.cooled_blocks, false),
            );
            let batch_count =
                count_remaining_blocks(self.loaded, progress, self.options) as f64 / plan.cooled_blocks as f64;
            let stage = Stage { phase: Phase::Sampling, work: spent..spent + cost, total: spent + batch_count * cost };
            let result = self.runtime.run_stage(stage, |runtime| {
                let scheduler = DistributedScheduler::new(runtime, &job, self.model, self.network, || plan)?;
                run_job(scheduler, &length, self.clock, checkpointer.as_deref_mut())
            })?;
            let (log_weights, Ending::Finished) = result else { return Ok(()) };
            progress.remaining_budget -= cost;
            progress.weights.add(&log_weights.concat());
            (progress.relative_ess, progress.plan.cooled_blocks) = (progress.weights.relative_ess(), 0);
            progress.batch_count += 1;
        }
    }
}

/// `annealed` has the weights of the residual model, if there is one, and the
/// number of vertices that it pins besides the model's own.
fn to_estimates(
    model: &Model,
    ExactLogZ { value: eliminated, rounding_error }: ExactLogZ,
    annealed: Option<(ImportanceWeights, usize)>,
) -> LogZEstimates {
    let mut log_z = Estimate { mean: eliminated, stderr: Some(rounding_error), ess: None };
    if let Some((weights, eliminated_count)) = annealed {
        let log_state_count =
            (model.vertex_count() - model.pins().len() - eliminated_count) as f64 * std::f64::consts::LN_2;
        let mean = weights.log_mean() + log_state_count + model.offset() / model.temperature() + eliminated;
        log_z = Estimate { mean, stderr: Some(weights.stderr() + rounding_error), ess: Some(weights.ess()) };
    }
    LogZEstimates { log_z, log_z_activity: Estimate { mean: log_z.mean + model.log_activity_factor(), ..log_z } }
}
