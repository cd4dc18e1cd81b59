//! One row of the influence matrix, Ψ(u, v) = P(v is +1 | u is +1) − P(v is +1 | u is −1), on a graph of any size.
//!
//! A narrow model is eliminated under both pins. Otherwise chains with u pinned to +1 and chains with u pinned to −1
//! run on the same random numbers. Far from u they then agree, so the noise of the row's sum does not grow with the graph.

mod estimate;
mod exact;
mod job;

use std::sync::Arc;
use std::time::Instant;

use heatbath_graph_io::OutputFile;
use serde::{Deserialize, Serialize};

use self::exact::compute_exact_row;
use self::job::{Equilibration, MEASURE_EVERY, PinnedJob};
use super::ordered_state::find_ordered_state;
use super::sample::Sampling;
use super::status::Status;
use crate::backend::{CpuBackend, CpuExecutor, Executor};
use crate::chains::{LANES, Sweeper};
use crate::compute::ComputeOptions;
use crate::elimination::{LARGE_ENTRIES, PassContext, get_cheap_entries};
use crate::error::{Error, Result};
use crate::estimate::{Estimate, ItemEstimates};
use crate::key::Key;
use crate::model::Model;
use crate::monitor::{CumulativeProgress, MappedMonitor, Monitor, Phase, Progress, Stage};
use crate::options::{Dynamics, SampleOptions, require_in_range};
use crate::output::write_by_vertex;
use crate::run::Ending;
use crate::tuning::{PilotBudget, run_coupling_pilot};
use crate::work::{LocalScheduler, Runtime};

/// What the chains of one pin should cost, in the updates of [`Sweeper::sweep_cost`]: a second or so of one core.
const BUDGET: f64 = 3e10;
/// The sweeps of each chain, unless the options say otherwise.
const DEFAULT_SWEEPS: u64 = 256;
/// The most sweeps, so that the counts of all blocks fit in one tally.
const MAX_SWEEPS: u64 = 1 << 21;
const MAX_BLOCKS: usize = 32;
/// Past this many vertices a block has 64 chains, to save memory.
const FULL_BLOCK_VERTICES: usize = 1 << 22;

/// How long to estimate influences for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct InfluenceOptions {
    /// Sweeps of each chain that estimates influences [default: 256]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub sweeps: Option<u64>,
    /// The seed, threads and instruction set.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub compute: ComputeOptions,
}

impl InfluenceOptions {
    /// Validates what does not depend on the model. [`influence`] does so too.
    pub fn validate(&self) -> Result<()> {
        require_in_range("sweeps", self.sweeps, 0..=MAX_SWEEPS)?;
        self.compute.thread_count().map(drop)
    }
}

/// The result of [`influence`]. There are no estimates if the chains did not mix, or were interrupted.
#[derive(Clone, Debug, Serialize)]
pub struct InfluenceRow {
    /// How far the estimates can be trusted. It is never [`Status::Unchecked`].
    pub status: Status,
    /// The settings.
    pub run: InfluenceRun,
    /// Σ_v |Ψ(u, v)|. Its error also covers the bias from entries whose sign is uncertain.
    pub abs_sum: Option<Estimate>,
    /// Ψ(u, v) for each v. It is 0 at u and at every pin.
    #[serde(skip)]
    pub row: Option<ItemEstimates>,
}

/// The settings that [`influence`] used.
#[derive(Clone, Debug, Serialize)]
pub struct InfluenceRun {
    /// The seed, which repeats the run.
    pub seed: u64,
    /// The pairs of coupled chains; 0 if the row is from elimination.
    pub chains: usize,
    /// The sweeps of each after its start.
    pub sweeps: u64,
    /// The time taken, with set-up and pilots.
    pub seconds: f64,
    /// Why the run ended.
    pub ended: Ending,
}

impl InfluenceRow {
    /// The message for when the row of the vertex with this label has [`Status::Failed`].
    pub fn describe_failure(label: impl std::fmt::Display) -> String {
        format!("the chains with vertex {label} pinned do not mix; try a higher temperature")
    }

    /// Writes the row, if there is one, as CSV with the columns `vertex,influence,stderr`.
    pub fn save(&self, mut file: OutputFile, model: &Model) -> Result<()> {
        let Some(row) = &self.row else { return Ok(()) };
        write_by_vertex(&mut file, model, "influence", row).map_err(|cause| file.error(cause))?;
        Ok(file.commit()?)
    }
}

/// Estimates the influence of `vertex` on every other.
///
/// ```
/// use heatbath_engine::{InfluenceOptions, Model, influence};
///
/// // Along a path, influence falls by a factor tanh K at each edge.
/// let path = Model::generated("grid:50", 0.5)?;
/// let mut options = InfluenceOptions { sweeps: Some(16), ..Default::default() };
/// options.compute.seed = Some(1);
/// let row = influence(&path, 0, &options, &())?.row.unwrap();
/// assert!((row.mean[2] - 0.5_f64.tanh().powi(2)).abs() < 0.01);
/// # Ok::<(), heatbath_engine::Error>(())
/// ```
pub fn influence(
    model: &Model,
    vertex: u32,
    options: &InfluenceOptions,
    monitor: &dyn Monitor,
) -> Result<InfluenceRow> {
    options.validate()?;
    let (start, seed, pool) = (Instant::now(), options.compute.get_or_draw_seed(), &options.compute.create_pool()?);
    let (key, sweeps) = (Key::new(seed).named("influence"), options.sweeps.unwrap_or(DEFAULT_SWEEPS));
    let cumulative = CumulativeProgress::default();
    let monitor = &MappedMonitor(monitor, |progress| cumulative.map_progress(progress));
    let runtime = Runtime { pool, backend: &CpuBackend, monitor };
    let chain_count = if model.vertex_count() <= FULL_BLOCK_VERTICES { LANES } else { 64 };

    let run = InfluenceRun { seed, chains: 0, sweeps, seconds: 0.0, ended: Ending::Finished };
    let context = PassContext::new(options.compute.simd, monitor)?;
    let models = [pin_vertex(model, vertex, 1)?, pin_vertex(model, vertex, -1)?];
    let try_elimination = |max_entries| -> Result<Option<InfluenceRow>> {
        let exact = pool.install(|| compute_exact_row(&models, vertex, max_entries, context))?;
        let run = InfluenceRun { sweeps: 0, seconds: start.elapsed().as_secs_f64(), ..run.clone() };
        Ok(exact.map(|(row, abs_sum)| InfluenceRow {
            status: Status::Exact,
            run,
            abs_sum: Some(abs_sum),
            row: Some(row),
        }))
    };

    monitor.progress(Progress::PREPARING);
    if let Some(result) = try_elimination(get_cheap_entries(model))? {
        return Ok(result);
    }
    let sweeper = pool.install(|| Sweeper::new(&models[0], chain_count, false, options.compute.simd))?;
    let plus = CpuExecutor(Arc::new(sweeper));
    let minus = pool.install(|| plus.with_model(&models[1]))?;

    let run_pilot = |sweeper| run_coupling_pilot(runtime, sweeper, chain_count, PilotBudget::SHORT, key.named("pilot"));
    let horizons = [run_pilot(plus.sweeper())?.first_horizon, run_pilot(minus.sweeper())?.first_horizon];
    if horizons.contains(&None)
        && let Some(result) = try_elimination(LARGE_ENTRIES)?
    {
        return Ok(result);
    }
    let find_equilibration = |index: usize| match horizons[index] {
        Some(sweeps) => Ok(Some(Equilibration { is_exact: true, sweeps })),
        None => diagnose_burn_in(&models[index], ComputeOptions { seed: Some(seed), ..options.compute }, monitor),
    };
    let mut result = InfluenceRow { status: Status::Failed, run, abs_sum: None, row: None };
    if let Some(for_plus) = find_equilibration(0)?
        && let Some(for_minus) = find_equilibration(1)?
    {
        let block_cost =
            plus.0.sweep_cost(chain_count) * (DEFAULT_SWEEPS + 2 * for_plus.sweeps.max(for_minus.sweeps)) as f64;
        let block_count = ((BUDGET / block_cost) as usize).clamp(1, MAX_BLOCKS);
        let count_spins = |executor, equilibration, half: f64| {
            let job = PinnedJob { executor, equilibration, block_count, chain_count, sweeps, key };
            let work = half * block_cost..(half + 1.0) * block_cost;
            let result = runtime
                .run_stage(Stage { phase: Phase::Sampling, work, total: 2.0 * block_cost }, |runtime| {
                    LocalScheduler::new(runtime, &job).run_to_end(job.end_time(), Phase::Sampling)
                });
            result.map(|result| result.sums.filter(|_| result.completed_blocks == block_count))
        };
        if let Some((plus_counts, minus_counts)) =
            count_spins(&plus, for_plus, 0.0)?.zip(count_spins(&*minus, for_minus, 1.0)?)
        {
            let signs = pool.install(|| find_ordered_state(model, vertex))?;
            let trials = (chain_count * block_count) as f64 * (sweeps / MEASURE_EVERY + 1) as f64;
            let (row, abs_sum) = estimate::estimate_row_and_sum(&plus.0, [&plus_counts, &minus_counts], trials, &signs);
            result.status = if for_plus.is_exact && for_minus.is_exact { Status::Exact } else { Status::Diagnosed };
            (result.run.chains, result.row, result.abs_sum) = (chain_count * block_count, Some(row), Some(abs_sum));
        }
    }
    if result.row.is_none() && monitor.should_stop() {
        (result.status, result.run.ended) = (Status::Interrupted, Ending::Interrupted);
    }
    result.run.seconds = start.elapsed().as_secs_f64();
    Ok(result)
}

fn pin_vertex(model: &Model, vertex: u32, spin: i8) -> Result<Model> {
    if model.pins().iter().any(|pin| pin.0 == vertex) {
        let label = model.labels().label(vertex);
        return Err(Error::Invalid(format!("vertex {label} is pinned, so it has no influence; remove its pin")));
    }
    model.clone().with_pins([model.pins(), &[(vertex, spin)]].concat())
}

/// The start with which an ordinary run of `model` passes its diagnostics, if there is one.
fn diagnose_burn_in(model: &Model, compute: ComputeOptions, monitor: &dyn Monitor) -> Result<Option<Equilibration>> {
    let options = SampleOptions { dynamics: Dynamics::Sweep, compute, ..Default::default() };
    let summary = Sampling::new(model, &options).monitor(monitor).run()?.summary;
    Ok(match (summary.convergence.status, summary.convergence.coupling.and_then(|coupling| coupling.horizon)) {
        (Status::Exact, Some(sweeps)) => Some(Equilibration { is_exact: true, sweeps }),
        (Status::Diagnosed, _) => Some(Equilibration { is_exact: false, sweeps: summary.run.burn_in }),
        _ => None,
    })
}
