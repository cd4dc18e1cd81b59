//! The summary tables, which compare heatbath with the best peer.

use heatbath_engine::Dynamics;
use heatbath_graph_io::memory::Size;
use heatbath_plot::format_significant;

use super::table::{Table, escape_markdown, format_optional};
use crate::measurement::Measurement;
use crate::peers::PEERS;
use crate::results::{GPU, HEATBATH, ONE_CHAIN, Results, Row, WorkloadInfo};

type Metric = fn(&Row) -> Option<Measurement>;

impl Results {
    /// heatbath's row on the fewest threads.
    fn heatbath_row(&self, workload: &str) -> Option<&Row> {
        self.workload_rows(workload).find(|row| row.sampler == HEATBATH)
    }

    /// The workloads of plain sweeps that have no baseline, each with heatbath's row.
    fn sweep_workloads(&self) -> impl Iterator<Item = (&WorkloadInfo, &Row)> {
        let workloads =
            self.workloads.iter().filter(|info| info.dynamics == Dynamics::Sweep && info.baseline.is_none());
        workloads.filter_map(|workload| Some((workload, self.heatbath_row(&workload.name)?)))
    }
}

fn valid_rate(row: &Row) -> Option<Measurement> {
    row.rate.filter(|_| row.is_valid())
}

fn valid_ess(row: &Row) -> Option<Measurement> {
    row.effective_samples_per_s.filter(|_| row.is_valid())
}

fn format_median(metric: Option<Measurement>) -> String {
    format_optional(metric.map(|metric| format_significant(metric.median, 3)))
}

fn find_best<'a>(rows: impl Iterator<Item = &'a Row>, metric: Metric) -> Option<&'a Row> {
    rows.filter_map(|row| Some((row, metric(row)?.median))).max_by(|a, b| a.1.total_cmp(&b.1)).map(|(row, _)| row)
}

/// heatbath's value, the best peer's value and name, and their ratio if the thread counts are equal.
fn compare_rows(heatbath: Option<&Row>, peer: Option<&Row>, metric: Metric) -> [String; 3] {
    let comparable = heatbath.zip(peer).filter(|(heatbath, peer)| heatbath.threads == peer.threads);
    let ratio = comparable.and_then(|(heatbath, peer)| Some(metric(heatbath)?.median / metric(peer)?.median));
    [
        format_median(heatbath.and_then(metric)),
        format_optional(peer.map(|peer| format!("{} ({})", format_median(metric(peer)), peer.sampler))),
        format_optional(ratio.map(|ratio| format!("{}×", format_significant(ratio, 2)))),
    ]
}

pub fn render_machine(results: &Results) -> String {
    let machine = &results.machine;
    let mut versions = vec![format!("heatbath {}", machine.heatbath)];
    versions[0].extend(machine.commit.as_ref().map(|commit| format!(" at {commit}")));
    versions.extend(machine.rustc.clone());
    let version = |name| results.rows.iter().filter(|row| row.sampler == name).find_map(|row| row.version.as_ref());
    versions.extend(PEERS.iter().filter_map(|peer| Some(format!("{} {}", peer.name, version(peer.name)?))));
    let (memory, load) = (Size(machine.memory_bytes.into()), format_optional(machine.load));
    let mut lines = vec![
        format!(
            "Machine: {}, {} cores, {}, {memory} free, {}",
            machine.processor, machine.cores, machine.simd, machine.system
        ),
        format!("Versions: {}", versions.join(", ")),
        format!("Command: {}", results.command),
        format!("Started {} at a load average of {load}, and took {:.0} s", machine.date, results.seconds),
    ];
    lines.extend((!machine.release_build).then(|| "This is a development build, slower than a release".into()));
    lines.extend((!results.complete).then(|| "The run did not finish, and rows are missing".into()));
    lines.iter().map(|line| format!("- {}\n", escape_markdown(line))).collect()
}

/// The peer with the highest ESS. If the fastest peer has none, a slower one must not be reported as the best.
fn find_best_ess<'a>(peers: impl Iterator<Item = &'a Row> + Clone) -> Option<&'a Row> {
    find_best(peers.clone(), valid_rate).and_then(valid_ess).and(find_best(peers, valid_ess))
}

/// For each workload of plain sweeps, its title and `compare` of heatbath's row and the peers' rows: with many chains,
/// and then with one.
fn compare_chain_counts(
    results: &Results,
    mut table: Table,
    compare: fn(Option<&Row>, &[&Row]) -> Vec<String>,
) -> String {
    for (workload, heatbath) in results.sweep_workloads() {
        let rows = || results.workload_rows(&workload.name);
        let list_peers =
            |max_chains| rows().filter(|row| row.is_peer() && row.chains <= max_chains).collect::<Vec<_>>();
        let (many, one) = match heatbath.chains {
            1 => (compare(None, &[]), Some(heatbath)),
            _ => (compare(Some(heatbath), &list_peers(usize::MAX)), rows().find(|row| row.sampler == ONE_CHAIN)),
        };
        table.push([format_title(workload)].into_iter().chain(many).chain(compare(one, &list_peers(1))));
    }
    table.to_string()
}

/// Effective samples per second with many chains and with one, each with heatbath's updates per nanosecond.
pub fn render_efficiency(results: &Results) -> String {
    let header = [
        "Workload",
        "Many chains",
        "Best peer",
        "Ratio",
        "Updates/ns",
        "One chain",
        "Best peer",
        "Ratio",
        "Updates/ns",
    ];
    compare_chain_counts(results, Table::new(header), |heatbath, peers| {
        let cells = compare_rows(heatbath, find_best_ess(peers.iter().copied()), valid_ess);
        cells.into_iter().chain([format_median(heatbath.and_then(valid_rate))]).collect()
    })
}

/// Updates per nanosecond with many chains and with one.
pub fn render_headline(results: &Results) -> String {
    let header = ["Workload", "Many chains", "Best peer", "Ratio", "One chain", "Best peer, one chain", "Ratio"];
    compare_chain_counts(results, Table::new(header), |heatbath, peers| {
        compare_rows(heatbath, find_best(peers.iter().copied(), valid_rate), valid_rate).into()
    })
}

/// Updates per nanosecond of every peer in its best configuration.
pub fn render_peers(results: &Results) -> String {
    let has_rows = |name: &&str| results.rows.iter().any(|row| row.sampler == *name);
    let names: Vec<&str> = PEERS.iter().map(|peer| peer.name).filter(has_rows).collect();
    let mut table = Table::new(["Workload"].iter().chain(&names));
    for (WorkloadInfo { name, .. }, _) in results.sweep_workloads().filter(|_| !names.is_empty()) {
        let best_row =
            |peer: &&str| find_best(results.workload_rows(name).filter(|row| row.sampler == *peer), valid_rate);
        let cells = names.iter().map(|peer| format_median(best_row(peer).and_then(valid_rate)));
        table.push([name.clone()].into_iter().chain(cells));
    }
    table.to_string()
}

/// Effective and exact samples per second.
pub fn render_samples(results: &Results) -> String {
    let mut table =
        Table::new(["Workload", "Dynamics", "Effective samples/s", "Best peer", "Ratio", "Exact samples/s"]);
    for WorkloadInfo { name, .. } in results.workloads.iter().filter(|workload| workload.baseline.is_none()) {
        let Some(heatbath) = results.heatbath_row(name) else { continue };
        let peers: Vec<_> = results.workload_rows(name).filter(|row| row.is_peer()).collect();
        let [ess, peer_ess, ratio] = compare_rows(Some(heatbath), find_best_ess(peers.into_iter()), valid_ess);
        let exact = format_median(heatbath.exact_samples_per_s);
        table.push([name, &heatbath.configuration, &ess, &peer_ess, &ratio, &exact]);
    }
    table.to_string()
}

/// Each variation compared with its baseline workload.
pub fn render_variations(results: &Results) -> String {
    let mut table = Table::new(["Workload", "Variation", "Updates/ns", "Baseline", "Rate / baseline"]);
    for WorkloadInfo { name, about, baseline, .. } in &results.workloads {
        let (Some(baseline), Some(heatbath)) = (baseline, results.heatbath_row(name)) else { continue };
        let rates = valid_rate(heatbath).zip(results.heatbath_row(baseline).and_then(valid_rate));
        let ratio = rates.map(|(rate, baseline)| format!("{:.0}%", 100.0 * rate.median / baseline.median));
        table.push([name, about, &format_optional(valid_rate(heatbath)), baseline, &format_optional(ratio)]);
    }
    table.to_string()
}

/// The rows on a GPU.
pub fn render_gpu(results: &Results) -> String {
    let mut table = Table::new(["Workload", "GPU", "Chains", "Updates/ns", "Effective samples/s", "Set-up, s"]);
    for workload in &results.workloads {
        for row in results.workload_rows(&workload.name).filter(|row| row.sampler == GPU) {
            let names = [format_title(workload), format_optional(row.gpu.as_ref()), row.chains.to_string()];
            let medians = [valid_ess(row), row.setup_seconds].map(format_median);
            table.push(names.into_iter().chain([format_optional(valid_rate(row))]).chain(medians));
        }
    }
    table.to_string()
}

fn format_title(workload: &WorkloadInfo) -> String {
    format!("{}: {}", workload.name, workload.about).trim_end_matches([':', ' ']).to_owned()
}
