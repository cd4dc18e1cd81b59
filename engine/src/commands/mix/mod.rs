//! Measured bounds on the mixing time, which hold at a stated confidence for the worst start.

mod lower;
mod options;
mod quantile;
mod runs;
mod upper;

use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;

pub use self::options::{MixDynamics, MixOptions};
use self::runs::Runs;
use crate::backend::{CpuBackend, CpuExecutor};
use crate::cftp::CouplingPilot;
use crate::chains::{LANES, Sweeper};
use crate::compute::SimdLevel;
use crate::error::Result;
use crate::key::Key;
use crate::model::{Model, ModelSummary};
use crate::monitor::{CumulativeProgress, MappedMonitor, Monitor, Progress};
use crate::run::Ending;
use crate::tuning::{PilotBudget, run_coupling_pilot};
use crate::work::Runtime;

/// What the runs should cost in all, in the updates of [`Sweeper::sweep_cost`]: a few seconds of one core.
const BUDGET: f64 = 1e11;
/// The minimum number of runs that can distinguish two starts without exact samples.
const MIN_RUNS_WITHOUT_EXACT: usize = 32;
/// The most runs by default, unless a small ε calls for more.
const DEFAULT_MAX_RUNS: usize = 2048;
/// The most runs that a small ε gets by default.
const MAX_RUNS: usize = 1 << 15;
/// The minimum number of sweeps after which runs are abandoned.
const MIN_SWEEPS: u64 = 32;

/// The result of [`mix`]. Serialised, it is the `--json` output.
#[derive(Clone, Debug, Serialize)]
pub struct MixSummary {
    /// The model.
    pub model: ModelSummary,
    /// The settings.
    pub run: MixRun,
    /// The bounds.
    pub mixing: Mixing,
}

/// The settings that [`mix`] used.
#[derive(Clone, Debug, Serialize)]
pub struct MixRun {
    /// The seed, which repeats the measurement.
    pub seed: u64,
    /// The number of independent runs.
    pub runs: usize,
    /// The sweeps after which a run would be abandoned.
    pub max_sweeps: u64,
    /// The chain that was measured.
    pub dynamics: MixDynamics,
    /// The worker threads.
    pub threads: usize,
    /// The instruction set that ran.
    pub simd: SimdLevel,
    /// The time taken, with set-up.
    pub seconds: f64,
    /// Why it ended. The bounds of an interrupted measurement still hold, but may be loose or absent.
    pub ended: Ending,
}

/// Bounds on T_mix(ε), in single-site steps. A sweep is n steps.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Mixing {
    /// The total variation distance that counts as mixed.
    pub epsilon: f64,
    /// The probability that both bounds hold.
    pub confidence: f64,
    /// The chain has mixed after this many steps, from any start. `None` if too few runs coupled.
    pub upper_steps: Option<u64>,
    /// From some start it takes at least this many. `None` if the runs could not distinguish any start from equilibrium.
    pub lower_steps: Option<u64>,
    /// Pairs of steps and the fraction of runs that have not coupled by then.
    pub uncoupled: Vec<(u64, f64)>,
}

/// Bounds the mixing time of `model` from above and below.
///
/// ```
/// use heatbath_engine::{MixOptions, Model, mix};
///
/// let model = Model::generated("torus:8x8", 0.2)?;
/// let bounds = mix(&model, &MixOptions { runs: Some(100), ..Default::default() }, &())?.mixing;
/// assert!(bounds.lower_steps < bounds.upper_steps);
/// # Ok::<(), heatbath_engine::Error>(())
/// ```
pub fn mix(model: &Model, options: &MixOptions, monitor: &dyn Monitor) -> Result<MixSummary> {
    options.validate()?;
    let (start, seed, pool) = (Instant::now(), options.compute.get_or_draw_seed(), &options.compute.create_pool()?);
    let cumulative = CumulativeProgress::default();
    let monitor = &MappedMonitor(monitor, |progress| cumulative.map_progress(progress));
    let (key, runtime) = (Key::new(seed).named("mix"), Runtime { pool, backend: &CpuBackend, monitor });
    monitor.progress(Progress::PREPARING);
    let sweeper =
        Arc::new(pool.install(|| Sweeper::new(model, lower::MIN_EXACT_SAMPLES, false, options.compute.simd))?);

    let min_sweep_limit = options.max_sweeps.unwrap_or(u64::MAX).min(PilotBudget::LONG.min_sweep_limit);
    let budget = PilotBudget { min_sweep_limit, ..PilotBudget::LONG };
    let pilot = run_coupling_pilot(runtime, &sweeper, lower::MIN_EXACT_SAMPLES, budget, key.named("pilot"))?;
    let ((count, max_sweeps), executor) = (choose_run_size(&sweeper, options, &pilot), CpuExecutor(sweeper.clone()));
    let runs = Runs::new(runtime, &executor, options.dynamics, count, max_sweeps);

    let (epsilon, risk) = (options.epsilon, options.risk());
    let curve = upper::count_uncoupled_runs(&runs, key.named("upper"))?;
    let upper = upper::compute_upper_bound(&curve, count, epsilon, risk);
    let reached = curve.last().map_or(0, |&(time, _)| time);
    let lower = lower::compute_lower_bound(&runs, pilot.first_horizon, reached, (epsilon, risk), key.named("lower"))?;

    let steps = |time: u64| time.saturating_mul(runs.steps_per_time());
    Ok(MixSummary {
        model: model.summary(),
        run: MixRun {
            seed,
            runs: count,
            max_sweeps,
            dynamics: options.dynamics,
            threads: pool.current_num_threads(),
            simd: sweeper.simd(),
            seconds: start.elapsed().as_secs_f64(),
            ended: if monitor.should_stop() { Ending::Interrupted } else { Ending::Finished },
        },
        mixing: Mixing {
            epsilon,
            confidence: options.confidence,
            upper_steps: upper.map(steps),
            lower_steps: lower.map(steps),
            uncoupled: curve.iter().map(|&(time, uncoupled)| (steps(time), uncoupled as f64 / count as f64)).collect(),
        },
    })
}

/// The number of runs, and the sweeps after which they are abandoned.
fn choose_run_size(sweeper: &Sweeper, options: &MixOptions, pilot: &CouplingPilot) -> (usize, u64) {
    let model = sweeper.model();
    // One run's cost for each sweep, and how many of its sweeps do the work of one of the pilot's.
    let (cost, sweep_ratio) = match options.dynamics {
        MixDynamics::Glauber => (150.0 * (model.vertex_count() + model.edge_count()) as f64, 3.0),
        MixDynamics::Sweep => (3.0 * sweeper.sweep_cost(LANES) / LANES as f64, 1.0),
    };
    let expected = pilot.coupling_times.map_or(pilot.sweeps as f64, |times| sweep_ratio * times.mean).max(1.0);
    // As many as an upper bound needs at ε = 1/4, which a smaller ε then builds on.
    let min_runs = quantile::get_min_samples(0.25, options.risk().min(0.005));
    let min_runs = if pilot.met { min_runs } else { min_runs.max(MIN_RUNS_WITHOUT_EXACT) };
    let max_runs = quantile::get_min_samples(options.epsilon, options.risk()).saturating_mul(4);
    let affordable = (BUDGET / (cost * expected)) as usize;
    let runs = options.runs.unwrap_or(affordable.min(max_runs.clamp(DEFAULT_MAX_RUNS, MAX_RUNS)).max(min_runs));
    let sweeps = match pilot.coupling_times {
        // Far more than runs need: it only bounds the time.
        Some(times) => 64 * times.max + MIN_SWEEPS,
        None => ((BUDGET / (cost * runs as f64)) as u64).min(pilot.sweeps).max(MIN_SWEEPS),
    };
    (runs, options.max_sweeps.unwrap_or(sweeps))
}
