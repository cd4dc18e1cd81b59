//! The entry points: [`sample`], and the builder behind it.

use std::sync::Arc;

use super::attempts::{Attempts, JobSpec, RunOutcome};
use super::initial_states::load_initial_states;
use super::summary::Summary;
use crate::backend::{Backend, CpuBackend};
use crate::checkpoint::{Checkpoint, compute_fingerprint};
use crate::error::{Error, Result};
use crate::estimate::{Chains, Estimates, ItemEstimates, Observable};
use crate::jobs::{SampleInputs, SamplingJob};
use crate::model::Model;
use crate::monitor::{Monitor, Progress};
use crate::options::{Device, SampleOptions};
use crate::output::{FinishedOutputs, KeepOptions, Outputs, Samples, Streams, Trace};
use crate::tuning::{PlanChoice, PlanRequest};
use crate::work::{Checkpointer, Clock, Network, Request, Runtime, Worker, serve_jobs};

/// Samples a model, writes the files that the options name, and returns the estimates.
///
/// A run that does not converge is not an error: its summary has [`Status::Failed`](crate::Status::Failed) and no estimates.
pub fn sample(model: &Model, options: &SampleOptions) -> Result<Summary> {
    Ok(Sampling::new(model, options).run()?.summary)
}

/// A run's summary, with the results that were kept in memory. A failed or interrupted run keeps none.
#[derive(Clone, Debug)]
pub struct Sampled {
    /// The estimates, and how they were made.
    pub summary: Summary,
    /// P(s_v = +1) for each vertex.
    pub marginals: Option<ItemEstimates>,
    /// ⟨s_u s_v⟩ for each edge.
    pub correlations: Option<ItemEstimates>,
    /// The spins.
    pub samples: Option<Samples>,
    /// The observables at each measurement.
    pub trace: Option<Trace>,
}

/// A run of [`sample`] with more than options: a monitor, observables, or results in memory.
#[must_use]
pub struct Sampling<'a> {
    model: &'a Model,
    options: &'a SampleOptions,
    monitor: &'a dyn Monitor,
    backend: &'a dyn Backend,
    observables: Vec<Observable<'a>>,
    states: Option<Vec<Vec<i8>>>,
    keep: KeepOptions,
    checkpoint: Option<Checkpoint>,
    network: Option<Arc<dyn Network>>,
}

impl<'a> Sampling<'a> {
    /// A run of `model` with these options.
    pub fn new(model: &'a Model, options: &'a SampleOptions) -> Self {
        Self {
            model,
            options,
            monitor: &(),
            backend: &CpuBackend,
            observables: Vec::new(),
            states: None,
            keep: KeepOptions::default(),
            checkpoint: None,
            network: None,
        }
    }

    /// Reports progress to `monitor`, and lets it stop the run.
    pub fn monitor(self, monitor: &'a dyn Monitor) -> Self {
        Self { monitor, ..self }
    }

    /// Runs the sweeps on `backend` instead of this machine's threads.
    pub fn backend(self, backend: &'a dyn Backend) -> Self {
        Self { backend, ..self }
    }

    /// Continues from a checkpoint, and keeps it up to date. The model and the options must be those of its run, except for
    /// the threads, the instruction set, the time between checkpoints, and `sweeps`, `precision` and `time_limit`,
    /// which extend the run. What is kept in memory is complete only if every earlier part of the run kept it too.
    pub fn resume(self, checkpoint: Checkpoint) -> Self {
        Self { checkpoint: Some(checkpoint), ..self }
    }

    /// Shares the chains among the ranks of `network`, which changes no bit. Rank 0 alone writes files and gets a
    /// result. On every other rank [`Self::run`] works for rank 0 until the process ends, and returns only an error.
    pub fn network(self, network: Arc<dyn Network>) -> Self {
        Self { network: Some(network), ..self }
    }

    /// Starts the chains from these states, each ±1 for every vertex, as a file of states would.
    pub fn start_from(self, states: Vec<Vec<i8>>) -> Self {
        Self { states: Some(states), ..self }
    }

    /// Also estimates the mean of a function of one chain's spins, which are ±1 in vertex order.
    pub fn observe(self, name: &str, function: impl Fn(&[i8]) -> f64 + Sync + 'a) -> Self {
        self.observe_chains(name, move |chains, values| {
            chains.for_each_state(|chain, spins| values[chain] = function(spins))
        })
    }

    /// As [`Self::observe`], for a function that writes a value for each of a block's chains into a slice of zeros.
    /// It is much faster where few vertices matter, since no other spin is unpacked.
    pub fn observe_chains(mut self, name: &str, function: impl Fn(Chains<'_>, &mut [f64]) + Sync + 'a) -> Self {
        self.observables.push(Observable { name: name.to_owned(), measure: Box::new(function) });
        self
    }

    /// Keeps each vertex's marginal.
    pub fn keep_marginals(mut self) -> Self {
        self.keep.marginals = true;
        self
    }

    /// Keeps each edge's correlation.
    pub fn keep_correlations(mut self) -> Self {
        self.keep.correlations = true;
        self
    }

    /// Keeps the draws of the first `chains` chains; `usize::MAX` keeps all.
    pub fn keep_samples(mut self, chains: usize) -> Self {
        self.keep.samples = chains;
        self
    }

    /// Keeps the observables of the first `chains` chains at their first `measurements`; `usize::MAX` keeps all.
    pub fn keep_trace(mut self, chains: usize, measurements: usize) -> Self {
        self.keep.trace = [chains, measurements];
        self
    }

    /// Executes the run. It blocks the calling thread, and works on a pool of its own.
    pub fn run(mut self) -> Result<Sampled> {
        let Self { model, options, .. } = self;
        let _span = tracing::info_span!("sample").entered();
        options.validate()?;
        self.validate_backend()?;
        if let Some(network) = self.network.as_ref().filter(|network| network.rank() > 0) {
            match serve_jobs(&**network, model, &options.compute, self.backend, |spec, worker| {
                self.serve_job(spec, worker, network)
            })? {}
        }
        let mut clock = Clock::new(self.monitor, options.time_limit.map(|limit| limit.0));
        let states = load_initial_states(model, self.states.take(), options)?;
        self.validate_observable_names()?;
        let outputs = Outputs::open(options, self.keep)?;
        let items = outputs.items();
        let inputs =
            SampleInputs { states: &states, observables: &self.observables, items: &items, ..SampleInputs::default() };
        let (checkpointer, seed) = Checkpointer::create(self.checkpoint.take(), options, &mut clock, || {
            compute_input_checksum(model, inputs)
        })?;
        let (pool, network) = (options.compute.create_pool()?, self.network.as_deref());
        let runtime = Runtime { pool: &pool, backend: self.backend, monitor: &clock };

        clock.progress(Progress::PREPARING);
        let request = PlanRequest::new(runtime, model, options, seed, inputs);
        let mut attempts = Attempts { request, clock: &clock, outputs: &outputs, inputs, network, checkpointer };
        let RunOutcome { mut summary, items, streams } = attempts.run()?;
        summary.write_errors.extend(attempts.checkpointer.and_then(|checkpointer| checkpointer.write_error));

        let finish = |streams| {
            let span = tracing::info_span!("saving");
            pool.install(|| span.in_scope(|| outputs.finish(model, streams, items, summary.run.chains)))
        };
        let FinishedOutputs { marginals, correlations, samples, trace, write_errors } =
            streams.map(finish).unwrap_or_default();
        summary.write_errors.extend(write_errors);
        summary.run.seconds = clock.elapsed().as_secs_f64();
        Ok(Sampled { summary, marginals, correlations, samples, trace })
    }

    /// Creates rank 0's job on another rank, and advances that rank's blocks.
    fn serve_job(&self, spec: JobSpec, worker: &Worker, network: &Arc<dyn Network>) -> Result<Request> {
        // Its tables must be complete, since rank 0 decides where a stopped run ends.
        let (runtime, model, options) = (Runtime { monitor: &(), ..worker.runtime }, self.model, self.options);
        let request = PlanRequest::new(runtime, model, options, 0, SampleInputs::default());
        let PlanChoice { plan, sweeper, conditionals, .. } = PlanChoice::restore(&request, spec.plan)?;
        let streams = Streams::from_sink(spec.stream_limits, Arc::new(network.clone()));
        let inputs = SampleInputs {
            states: &spec.states,
            observables: &self.observables,
            items: &spec.items,
            streams: Some(&streams),
            conditionals: conditionals.as_ref(),
            is_validation: false,
        };
        worker.serve(&SamplingJob::new(worker.runtime, &plan, sweeper, inputs)?)
    }

    fn validate_backend(&self) -> Result<()> {
        let SampleOptions { device, dynamics, .. } = *self.options;
        if device == Device::Gpu && self.backend.gpu_name().is_none() {
            return Err(Error::Invalid(
                "this build has no GPU back end; build the command line with the Cargo feature `gpu` (--features gpu), or use \
                 `--device cpu`"
                    .into(),
            ));
        }
        if !self.backend.features().includes(dynamics.get_profile().requirements) {
            return Err(Error::Invalid(format!(
                "the GPU has no `{dynamics}` dynamics; use `--dynamics sweep`, or `--device cpu`"
            )));
        }
        Ok(())
    }

    /// The observables' names must differ from each other and from those of the built-in estimates.
    fn validate_observable_names(&self) -> Result<()> {
        let mut names = Estimates::NAMES.to_vec();
        for Observable { name, .. } in &self.observables {
            if names.contains(&name.as_str()) {
                return Err(Error::Invalid(format!(
                    "there is already an estimate named `{name}`; choose another name"
                )));
            }
            names.push(name);
        }
        Ok(())
    }
}

/// The checksum of a run's inputs besides its options.
fn compute_input_checksum(model: &Model, inputs: SampleInputs) -> Result<u32> {
    let mut hasher = crc32fast::Hasher::new_with_initial(compute_fingerprint(model)?);
    inputs.states.iter().for_each(|state| hasher.update(bytemuck::cast_slice(state)));
    inputs.items.iter().for_each(|&items| hasher.update(&[items as u8]));
    inputs.observables.iter().for_each(|observable| hasher.update(observable.name.as_bytes()));
    Ok(hasher.finalize())
}
