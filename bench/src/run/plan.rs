//! Plans the rows of a run.

use heatbath_engine::chains::LANES;
use heatbath_engine::{Device, Dynamics};
use heatbath_graph_io::Generator;

use super::budget::BudgetRequest;
use super::timing::ExtraMetric;
use crate::peers::Peer;
use crate::results::{GPU, HEATBATH, ONE_CHAIN, Row};
use crate::workload::{ScalingAxis, Workload};

/// The total spins over all chains that saturate the largest GPUs, and the maximum chain count of a GPU row.
const GPU_SPINS: usize = 1 << 31;
const GPU_CHAINS: usize = 1 << 17;

/// A row to be measured.
pub struct Task {
    /// The workload, with this row's chains and threads.
    pub workload: Workload,
    /// The row's identifying fields, without metrics.
    pub row: Row,
    pub peer: Option<&'static Peer>,
    pub extra: ExtraMetric,
    pub request: BudgetRequest,
}

impl Task {
    fn for_heatbath(workload: Workload, sampler: &str, extra: ExtraMetric, weight: f64) -> Self {
        let row = Row {
            workload: workload.name.clone(),
            sampler: sampler.into(),
            configuration: workload.sample.dynamics.to_string(),
            threads: workload.sample.compute.threads.unwrap_or(1),
            chains: workload.chain_count(),
            ..Row::default()
        };
        // The peers' rows need these as references, so they may exceed their share by a large factor.
        Self { workload, row, peer: None, extra, request: BudgetRequest { weight, max_shares: 12.0 } }
    }
}

/// The dynamics that a workload runs. With a given burn-in, `auto` means plain sweeps of either rule.
pub fn resolve_dynamics(workload: &Workload) -> Dynamics {
    if workload.sample.dynamics == Dynamics::Auto { Dynamics::Sweep } else { workload.sample.dynamics }
}

/// heatbath's rows for a workload, one per thread count. A variation uses only the first thread count.
pub fn plan_heatbath_tasks(workload: &Workload, threads: &[usize]) -> Vec<Task> {
    if workload.sample.device == Device::Gpu {
        return plan_gpu_task(workload, threads).into_iter().collect();
    }
    if let Some(scaling) = &workload.scaling {
        let max_threads = threads.iter().copied().max().unwrap_or(1);
        let doubling = (0..).map(|power| 1 << power).take_while(|&threads| threads < max_threads).chain([max_threads]);
        let values = if scaling.values.is_empty() { doubling.collect() } else { scaling.values.clone() };
        let threaded = matches!(scaling.over, ScalingAxis::ThreadsStrong | ScalingAxis::ThreadsWeak);
        let build_task = |value| {
            let weight = if threaded { 1.0 } else { 0.4 };
            let point = workload.scaling_point(scaling.over, value);
            let mut task = Task::for_heatbath(point, HEATBATH, ExtraMetric::None, weight);
            task.row.value = Some(value);
            task
        };
        return values.into_iter().map(build_task).collect();
    }
    let is_plain_sweep = workload.baseline.is_none() && resolve_dynamics(workload) == Dynamics::Sweep;
    let task = |(index, &threads)| {
        let extra = if is_plain_sweep && index == 0 { ExtraMetric::ExactSamples } else { ExtraMetric::None };
        Task::for_heatbath(workload.with_threads(threads), HEATBATH, extra, if index == 0 { 1.5 } else { 1.0 })
    };
    let row_count = if workload.baseline.is_some() { 1 } else { threads.len() };
    let mut tasks: Vec<Task> = threads.iter().take(row_count).enumerate().map(task).collect();
    if is_plain_sweep && workload.chain_count() > 1 {
        tasks.push(Task::for_heatbath(workload.with_chains_and_threads(1, 1), ONE_CHAIN, ExtraMetric::None, 0.5));
    }
    tasks
}

/// The GPU row, for a workload of plain sweeps with more than one chain. A model file's size is unknown until the
/// worker reads it, so it uses the workload's chain count.
fn plan_gpu_task(workload: &Workload, threads: &[usize]) -> Option<Task> {
    if workload.scaling.is_some() || workload.chain_count() == 1 || resolve_dynamics(workload) != Dynamics::Sweep {
        return None;
    }
    let generator = workload.model.generator().and_then(|text| text.parse::<Generator>().ok());
    let saturating = generator.map(|g| 1 << (GPU_SPINS / g.vertex_count().max(1)).clamp(LANES, GPU_CHAINS).ilog2());
    let chains = workload.sample.chains.or(saturating).unwrap_or(LANES);
    Some(Task::for_heatbath(workload.with_chains_and_threads(chains, *threads.last()?), GPU, ExtraMetric::None, 1.0))
}

/// A peer's rows for a workload: one per configuration with comparable dynamics.
pub fn plan_peer_tasks(workload: &Workload, peer: &'static Peer) -> Vec<Task> {
    // On a cluster workload the autocorrelation is the result, and needs a long trace.
    let (configurations, extra, weight) = match resolve_dynamics(workload) {
        _ if workload.sample.device == Device::Gpu => return Vec::new(),
        _ if workload.baseline.is_some() || workload.scaling.is_some() => return Vec::new(),
        Dynamics::Sweep => (peer.single_site, ExtraMetric::Trace(0.2), 1.0),
        Dynamics::Cluster => (peer.cluster, ExtraMetric::Trace(0.7), 2.5),
        _ => return Vec::new(),
    };
    let mut eligible: Vec<_> =
        configurations.iter().copied().filter(|&(_, chains)| chains <= workload.chain_count()).collect();
    if eligible.is_empty() {
        eligible.extend(configurations.first().map(|&(name, _)| (name, workload.chain_count())));
    }
    let task = |(configuration, chains): (&str, usize)| Task {
        workload: workload.clone(),
        row: Row {
            workload: workload.name.clone(),
            sampler: peer.name.into(),
            configuration: configuration.into(),
            threads: 1,
            chains,
            ..Row::default()
        },
        peer: Some(peer),
        extra,
        request: BudgetRequest { weight, max_shares: 4.0 },
    };
    eligible.into_iter().map(task).collect()
}
