//! Whether chains from different starts agree. Each test catches failures that the others miss.
//!
//! Blocks accumulate [`Evidence`] as they run; [`Diagnostics`] are the statistics computed from it and compared with [`Thresholds`].

mod edge_memory;
mod r_hat;
mod snapshot;

use serde::{Deserialize, Serialize};

pub use self::edge_memory::{EDGE_WINDOW_STATES, EdgeWindow, select_window_edges};
pub use self::r_hat::VarianceComponents;
pub use self::snapshot::{MIN_CHAINS_FOR_MARGINALS, Outlier, SelfOverlap, Snapshot, select_snapshot_vertices};
use crate::dynamics::ExchangeStatistics;
use crate::estimate::{Moments, Table, series};
use crate::model::Model;

/// The observables whose [`VarianceComponents`] is kept.
pub const OBSERVABLE_NAMES: [&str; 4] =
    ["magnetization", "energy", "staggered magnetization", "absolute magnetization"];

/// The fraction of chains whose replica may never have visited the hottest rung, unless the start is exact.
pub const MAX_STALE_FRACTION: f64 = 0.01;

/// The convergence statistics of some blocks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub variances: [VarianceComponents; 4],
    pub self_overlap: SelfOverlap,
    pub outlier: Outlier,
    pub exchange: ExchangeStatistics,
}

impl Evidence {
    /// Adds the evidence of later chains.
    pub fn merge(&mut self, other: &Self) {
        for (variance, added) in self.variances.iter_mut().zip(&other.variances) {
            variance.merge(added);
        }
        self.self_overlap.merge(&other.self_overlap);
        self.outlier.merge(&other.outlier);
        self.exchange.merge(&other.exchange);
    }
}

/// The values beyond which a check fails.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    /// The largest normal score that is attributed to chance.
    pub max_z: f64,
    /// The largest R-hat, if the chains are long enough that each should have sampled the whole distribution.
    pub max_r_hat: Option<f64>,
    /// Whether the errors of part of the run are reliable enough to test for a drift.
    pub checks_drift: bool,
    /// The largest fraction of chains whose replica may never have visited the hottest rung.
    pub max_stale_fraction: f64,
}

impl Thresholds {
    /// Those of a run. Chance exceeds their normal score once in 10⁷ tests or less.
    pub const RUN: Self = Self { max_z: 5.5, max_r_hat: Some(1.2), ..Self::TRIAL };
    /// A trial's false alarm costs only a longer burn-in, so its thresholds are strict.
    pub const TRIAL: Self =
        Self { max_z: 3.5, max_r_hat: Some(1.1), checks_drift: true, max_stale_fraction: MAX_STALE_FRACTION };
}

/// How well the chains of a run agree. A statistic is `None` where the run has too few chains or measurements for it.
///
/// A `z` is a normal score: under 3 or so in equilibrium, and large otherwise.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Diagnostics {
    /// The largest R-hat of the observables. It nears 1 once every chain has sampled the whole distribution.
    pub r_hat: Option<f64>,
    /// The largest nested R-hat, which nears 1 once groups of chains no longer depend on their initial states, even in short runs.
    pub nested_r_hat: Option<f64>,
    /// How far the groups' observables differ beyond what their chains' spread explains.
    pub groups_z: Option<f64>,
    /// How far the groups' marginals differ at the worst vertex, allowing for the number of vertices.
    pub marginals_z: Option<f64>,
    /// How much more a chain overlaps with its own past than with another chain's, in the mean or the mean square.
    pub memory_z: Option<f64>,
    /// How far the early measurements differ from the later ones.
    pub drift_z: Option<f64>,
    /// How well tempering moved its replicas, if that was the dynamics.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tempering: Option<TemperingDiagnostics>,
    /// A description of each failed check; empty if the chains agree.
    pub complaints: Vec<String>,
}

/// How replicas travelled along the ladder of temperatures, burn-in included.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TemperingDiagnostics {
    /// The trips from the target temperature to the hottest and back, for each chain.
    pub round_trips: f64,
    /// The fraction of chains whose last state has never visited the hottest temperature.
    pub stale_share: f64,
    /// The fraction of proposed swaps that were accepted, for each pair of temperatures from the target on.
    pub swap_rates: Vec<f64>,
}

impl TemperingDiagnostics {
    fn new(exchange: &ExchangeStatistics) -> Option<Self> {
        let fraction = |part: u64, whole: u64| part as f64 / whole.max(1) as f64;
        (exchange.chain_count > 0).then(|| Self {
            round_trips: fraction(exchange.round_trip_count, exchange.chain_count),
            stale_share: fraction(exchange.stale_count, exchange.chain_count),
            swap_rates: exchange.swap_counts.iter().map(|&[proposed, accepted]| fraction(accepted, proposed)).collect(),
        })
    }
}

impl Diagnostics {
    pub(crate) fn new(
        evidence: &Evidence,
        table: &Table,
        has_few_chains: bool,
        model: &Model,
        thresholds: Thresholds,
    ) -> Self {
        let by_observable = |statistic: fn(&VarianceComponents) -> Option<f64>| {
            find_largest(evidence.variances.iter().map(statistic).zip(OBSERVABLE_NAMES))
        };
        let (r_hat, groups) = (by_observable(VarianceComponents::r_hat), by_observable(VarianceComponents::groups_z));
        let (marginals, self_overlap, drift) =
            (evidence.outlier.z(), evidence.self_overlap.z(), test_drift(table, has_few_chains));

        let mut failed_checks = Vec::new();
        if let Some((z, name)) = groups.filter(|&(z, _)| z > thresholds.max_z) {
            failed_checks.push(format!("the {name} depends on the initial state (z = {z:.1})"));
        }
        if let Some(z) = marginals.filter(|&z| z > thresholds.max_z) {
            let label = model.labels().label(evidence.outlier.vertex);
            failed_checks.push(format!("the spin at vertex {label} depends on the initial state (z = {z:.1})"));
        }
        if let Some(z) = self_overlap.filter(|&z| z > thresholds.max_z) {
            failed_checks.push(format!("chains overlap with their own past states (z = {z:.1})"));
        }
        if let Some((r_hat, name)) = r_hat.filter(|&(r_hat, _)| thresholds.max_r_hat.is_some_and(|max| r_hat > max)) {
            failed_checks.push(format!("the chain means of the {name} differ (R-hat = {r_hat:.2})"));
        }
        if let Some((z, name)) = drift.filter(|&(z, _)| thresholds.checks_drift && z > thresholds.max_z) {
            failed_checks.push(format!("the {name} is still drifting (z = {z:.1})"));
        }
        let tempering = TemperingDiagnostics::new(&evidence.exchange);
        if let Some(stale) = tempering
            .as_ref()
            .map(|tempering| tempering.stale_share)
            .filter(|&stale| stale > thresholds.max_stale_fraction)
        {
            failed_checks
                .push(format!("{:.0}% of the chains have never visited the hottest temperature", 100.0 * stale));
        }
        Self {
            tempering,
            r_hat: r_hat.map(|(r_hat, _)| r_hat),
            nested_r_hat: by_observable(VarianceComponents::nested_r_hat).map(|(r_hat, _)| r_hat),
            groups_z: groups.map(|(z, _)| z),
            marginals_z: marginals,
            memory_z: self_overlap,
            drift_z: drift.map(|(z, _)| z),
            complaints: failed_checks,
        }
    }

    /// Adds the score of [`EdgeWindow::compute_memory_z`].
    pub(crate) fn add_edge_memory(&mut self, z: Option<f64>, thresholds: Thresholds) {
        self.memory_z = self.memory_z.into_iter().chain(z).reduce(f64::max);
        if let Some(z) = z.filter(|&z| z > thresholds.max_z) {
            self.complaints.push(format!("chains retain their own past edge products (z = {z:.1})"));
        }
    }
}

fn find_largest<T>(statistics: impl IntoIterator<Item = (Option<f64>, T)>) -> Option<(f64, T)> {
    statistics.into_iter().filter_map(|(statistic, name)| Some((statistic?, name))).max_by(|a, b| a.0.total_cmp(&b.0))
}

/// Geweke's comparison of the early measurements with the rest, whose error no transient inflates.
fn test_drift(table: &Table, has_few_chains: bool) -> Option<(f64, &'static str)> {
    let [early, late] = table.split_early_and_late()?.map(|part| part.jackknife(has_few_chains));
    let z = |series: usize| {
        let (first, rest) = (early.total(series)?, late.total(series)?);
        let mut all = first;
        all.merge(&rest);
        // A rare event among the early measurements alone is no drift, so allow at least the spread of all.
        let mut spread = (late.mean(series)?.stderr?.powi(2) * rest.count).max(all.variance());
        // Nor is one that lasts for several measurements. Among many chains a transient adds little to their spread.
        let early_spread = early.mean(series)?.stderr.map_or(0.0, |error| error * error * first.count);
        if !has_few_chains && early_spread > 2.0 * spread {
            spread = early_spread;
        }
        let z = (first.mean - rest.mean).abs() / (spread / first.count + spread / rest.count).sqrt();
        z.is_finite().then_some(z)
    };
    find_largest([(z(series::MAGNETIZATION), "magnetization"), (z(series::ENERGY), "energy")])
}

/// Stands for a ratio whose denominator is zero, since JSON has no infinity.
const HUGE_RATIO: f64 = 1e12;

/// A ratio of two variances, unless it is 0/0.
fn divide_variances(numerator: f64, denominator: f64) -> Option<f64> {
    Some(numerator / denominator).filter(|ratio| !ratio.is_nan()).map(|ratio| ratio.min(HUGE_RATIO))
}

/// The normal score of an F ratio with these degrees of degrees_of_freedom, by Paulson's approximation.
fn f_to_z(ratio: f64, numerator: f64, denominator: f64) -> f64 {
    let (root, a, b) = (libm::cbrt(ratio), 2.0 / (9.0 * numerator), 2.0 / (9.0 * denominator));
    ((1.0 - b) * root - (1.0 - a)) / (a + b * root * root).sqrt()
}

/// The normal score of the claim that independent values have a positive mean.
fn get_positive_mean_z(values: &Moments) -> Option<f64> {
    let degrees_of_freedom = Some(values.count - 1.0).filter(|&degrees_of_freedom| degrees_of_freedom > 0.0)?;
    let excess = values.mean.max(0.0);
    Some(
        f_to_z(divide_variances(excess * excess * degrees_of_freedom, values.variance())?, 1.0, degrees_of_freedom)
            .max(0.0),
    )
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{ContinuousCDF, FisherSnedecor, Normal};

    #[test]
    fn normal_scores_follow_the_f_distribution() {
        for (ratio, numerator, denominator) in [(3.0, 15.0, 496.0), (1.2, 2047.0, 63488.0), (16.0, 1.0, 511.0)] {
            let exact = Normal::standard().inverse_cdf(FisherSnedecor::new(numerator, denominator).unwrap().cdf(ratio));
            let z = super::f_to_z(ratio, numerator, denominator);
            assert!((z - exact).abs() < 0.2, "F({numerator}, {denominator}) = {ratio}: {z}, not {exact}");
        }
    }
}
