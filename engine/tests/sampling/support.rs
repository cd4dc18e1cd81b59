//! Exact values, and comparisons with them.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use heatbath_engine::backend::Backend;
use heatbath_engine::{
    ComputeOptions, Estimates, Graph, Model, Monitor, SampleOptions, Sampled, Samples, Sampling, Status, sample,
};
use serde::Deserialize;
use serde_json::Value;
use statrs::distribution::{ChiSquared, ContinuousCDF};

/// A model of `testdata/small.json`.
#[derive(Deserialize)]
pub struct SmallModel {
    pub name: String,
    pub n: usize,
    pub edges: Vec<(u32, u32, f64)>,
    pub coupling: f64,
    pub fields: Vec<f64>,
    pub pins: Vec<(u32, i8)>,
    pub exact: Value,
    pub glauber: Value,
}

pub fn load_small_models() -> Vec<SmallModel> {
    let mut file: Value = serde_json::from_str(include_str!("../../../testdata/small.json")).unwrap();
    serde_json::from_value(file["models"].take()).unwrap()
}

pub fn load_small_model(name: &str) -> SmallModel {
    load_small_models().into_iter().find(|small| small.name == name).unwrap()
}

impl SmallModel {
    pub fn model(&self) -> Model {
        let (ends, weights): (Vec<_>, Vec<_>) = self.edges.iter().map(|&(u, v, w)| ((u, v), w)).unzip();
        let model = Model::new(Graph::from_edges(self.n, &ends, Some(&weights)).unwrap(), self.coupling).unwrap();
        model.with_fields(self.fields.clone()).unwrap().with_pins(self.pins.clone()).unwrap()
    }

    /// Enough sweeps to forget a random start.
    pub fn burn_in(&self) -> u64 {
        if ["k10_low_temperature", "torus4x4_critical"].contains(&&*self.name) { 3000 } else { 500 }
    }

    /// Whether the bounding chains coalesce within a thousand sweeps or so.
    pub fn coalesces_quickly(&self) -> bool {
        !["k10_low_temperature", "torus3x3_pm_j", "k8_gaussian"].contains(&&*self.name)
    }

    /// A list of exact values, if the file has it for this model.
    pub fn get_exact_list(&self, key: &str) -> Option<Vec<f64>> {
        serde_json::from_value(self.exact[key].clone()).ok()
    }

    /// Whether independent states pass a χ² test against the distribution of the state, or else of its number of +1 spins.
    pub fn passes_chi_squared(&self, samples: &Samples) -> bool {
        let whole = self.get_exact_list("distribution");
        let get_index = |vertex: usize| if whole.is_some() { 1 << vertex } else { 1 };
        let distribution = whole.clone().or_else(|| self.get_exact_list("plus_count_distribution")).unwrap();
        let mut observed = vec![0.0; distribution.len()];
        for state in samples.states() {
            observed[(0..self.n).filter(|&vertex| state[vertex] > 0).map(get_index).sum::<usize>()] += 1.0;
        }
        let cells = observed.into_iter().zip(distribution.iter().map(|p| p * samples.states().len() as f64));
        let (common, rare): (Vec<_>, Vec<_>) = cells.partition(|&(_, expected)| expected >= 10.0);
        let (rare_observed, rare_expected) = rare.iter().fold((0.0, 0.0), |sum, cell| (sum.0 + cell.0, sum.1 + cell.1));
        let statistic = common.iter().map(|(observed, expected)| (observed - expected).powi(2) / expected).sum();
        rare.iter().all(|&(observed, expected)| expected > 0.0 || observed == 0.0)
            && (rare_observed - rare_expected).abs() <= 5.0 * rare_expected.sqrt() + 4.0
            && ChiSquared::new(common.len() as f64).unwrap().sf(statistic) > 1e-6
    }
}

/// The square torus of this side at edge activity 1.8, with Kaufman's exact values.
pub fn build_torus(side: usize) -> (Model, Value) {
    build_torus_at(side, 1.8)
}

/// The same at any of the tabulated edge activities.
pub fn build_torus_at(side: usize, activity: f64) -> (Model, Value) {
    let has_activity = |row: &Value| (row["beta"].as_f64().unwrap() - activity).abs() < 1e-9;
    let mut lines = include_str!("../../../testdata/torus.tsv").lines().map(|line| line.split('\t'));
    let names: Vec<&str> = lines.next().unwrap().collect();
    let mut rows =
        lines.map(|cells| names.iter().copied().zip(cells.map(|cell| cell.parse::<f64>().ok())).collect::<Value>());
    let mut exact = rows.find(|row| row["L"] == side as f64 && has_activity(row)).unwrap();
    exact["magnetization"] = 0.0.into();
    (Model::generated(&format!("torus:{side}x{side}"), exact["coupling"].as_f64().unwrap()).unwrap(), exact)
}

/// The model with further spins, whose negligible couplings to each other and to vertex 0 make that component too wide for
/// elimination, and frustrated. They are +1 for certain, and change no probability of the others.
pub fn widen(model: &Model) -> Model {
    let (first, graph) = (model.vertex_count() as u32, model.graph().unwrap());
    let weights = model.edge_weights().unwrap().into_iter().map(|weight| model.coupling() * weight);
    let added =
        (first..first + 40).flat_map(|v| (first..v).chain((v == first).then_some(0)).map(move |u| ((u, v), -1e-30)));
    let (ends, weights): (Vec<_>, Vec<_>) = graph.edge_list().map(|(u, v, _)| (u, v)).zip(weights).chain(added).unzip();
    let wide = Model::new(Graph::from_edges(first as usize + 40, &ends, Some(&weights)).unwrap(), 1.0).unwrap();
    wide.with_fields(model.fields().chain([50.0; 40]).collect()).unwrap().with_pins(model.pins().to_vec()).unwrap()
}

/// Default options but for the seed.
pub fn seeded_options(seed: u64) -> SampleOptions {
    let compute = ComputeOptions { seed: Some(seed), threads: Some(2), ..ComputeOptions::default() };
    SampleOptions { compute, ..SampleOptions::default() }
}

/// A run of a given length from random spins.
pub fn fixed_options(chains: usize, burn_in: u64, sweeps: u64, seed: u64) -> SampleOptions {
    SampleOptions { chains: Some(chains), burn_in: Some(burn_in), sweeps: Some(sweeps), ..seeded_options(seed) }
}

pub fn compute_estimates(model: &Model, options: &SampleOptions) -> Estimates {
    sample(model, options).unwrap().estimates.unwrap()
}

/// A run that keeps everything.
pub fn build_recording_run<'a>(model: &'a Model, options: &'a SampleOptions) -> Sampling<'a> {
    let sampling = Sampling::new(model, options).keep_marginals().keep_correlations();
    sampling.keep_samples(usize::MAX).keep_trace(usize::MAX, usize::MAX)
}

pub fn run_recording(model: &Model, options: &SampleOptions) -> Sampled {
    build_recording_run(model, options).run().unwrap()
}

/// The estimates that lie more than five standard errors from their exact values, in words.
pub fn list_mismatches(estimates: &Estimates, exact: &Value) -> Vec<String> {
    let describe = |name: &str| {
        let (value, estimate) = (exact[name].as_f64()?, estimates.get(name).unwrap());
        // A state too rare to have been seen leaves no trace in the error.
        let close = (estimate.mean - value).abs() <= 5.0 * estimate.stderr.unwrap() + 1e-5 * value.abs().max(1.0);
        (!close).then(|| format!("{name} is {estimate:?}, not {value}"))
    };
    Estimates::NAMES.into_iter().filter_map(describe).collect()
}

#[track_caller]
pub fn assert_agrees(estimates: &Estimates, exact: &Value, context: &str) {
    let mismatches = list_mismatches(estimates, exact);
    assert!(mismatches.is_empty(), "{context}: {mismatches:#?}");
}

/// Compares a run's estimates, last states and marginals with enumeration.
pub fn assert_distribution_on(backend: &dyn Backend, small: &SmallModel, options: &SampleOptions) -> Status {
    let (model, context) = (small.model(), format!("{} by {}", small.name, options.dynamics));
    let run = Sampling::new(&model, options).backend(backend).keep_marginals().keep_samples(usize::MAX).run().unwrap();
    assert_agrees(&run.summary.estimates.unwrap(), &small.exact, &context);
    assert!(small.passes_chi_squared(&run.samples.unwrap()), "{context}: the states do not follow the distribution");
    let marginals = run.marginals.unwrap();
    for ((p, error), exact) in
        marginals.mean.iter().zip(marginals.stderr.unwrap()).zip(small.get_exact_list("marginals").unwrap())
    {
        assert!((p - exact).abs() <= 5.0 * error + 1e-4, "{context}: a marginal is {p} ± {error}, not {exact}");
    }
    run.summary.convergence.status
}

/// The same comparisons reject a coupling that is off by a tenth.
pub fn assert_rejects_wrong_coupling(backend: &dyn Backend) {
    let (small, options) = (load_small_model("petersen_antiferro"), fixed_options(60_000, 100, 16, 1));
    let model = small.model().with_coupling(1.1 * small.coupling).unwrap();
    let run = build_recording_run(&model, &options).backend(backend).run().unwrap();
    assert!(!list_mismatches(&run.summary.estimates.unwrap(), &small.exact).is_empty());
    assert!(!small.passes_chi_squared(&run.samples.unwrap()));
}

/// The root mean square of some scores.
pub fn rms(scores: impl IntoIterator<Item = f64>) -> f64 {
    let (count, sum) = scores.into_iter().fold((0.0, 0.0), |(count, sum), z| (count + 1.0, sum + z * z));
    (sum / count).sqrt()
}

/// Requests a stop after the given number of polls.
pub struct Countdown(pub AtomicI64);

impl Monitor for Countdown {
    fn should_stop(&self) -> bool {
        self.0.fetch_sub(1, Relaxed) <= 0
    }
}
