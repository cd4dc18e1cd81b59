//! Models on which plain sweeps fail: cluster moves, tempering, and the choice between them.

use heatbath_engine::chains::{Clusters, Readings, SimdLevel, Start, Sweeper};
use heatbath_engine::{Dynamics, Graph, Key, Model, SampleOptions, Sampled, Sampling, StartFrom, Status, sample};
use serde_json::{Value, json};

use crate::support::{
    assert_agrees, build_torus_at, fixed_options, list_mismatches, load_small_model, seeded_options, widen,
};

const CRITICAL: f64 = 1.0 + std::f64::consts::SQRT_2;

/// ln Z, ⟨m⟩ and ⟨m²⟩ of a model whose states have these logarithms of weight and magnetizations.
fn sum_states(states: impl Iterator<Item = (f64, f64)> + Clone) -> Value {
    let largest = states.clone().map(|(log, _)| log).fold(f64::MIN, f64::max);
    let sum = |of: fn(f64) -> f64| states.clone().map(|(log, m)| (log - largest).exp() * of(m)).sum::<f64>();
    json!({"log_z": largest + sum(|_| 1.0).ln(), "magnetization": sum(|m| m) / sum(|_| 1.0), "m_squared": sum(|m| m * m) / sum(|_| 1.0)})
}

/// A complete graph with two phases of unequal weight.
pub fn build_asymmetric_clique() -> (Model, Value) {
    build_clique(80, 0.025, 0.006)
}

/// The complete graph on `n` vertices, with its exact values.
pub fn build_clique(n: u64, coupling: f64, field: f64) -> (Model, Value) {
    let state = |plus: u64| {
        let sum = 2.0 * plus as f64 - n as f64;
        let ways = statrs::function::factorial::ln_binomial(n, plus);
        (ways + coupling * (sum * sum - n as f64) / 2.0 + field * sum, sum / n as f64)
    };
    (
        Model::generated(&format!("complete:{n}"), coupling).unwrap().with_field(field).unwrap(),
        sum_states((0..=n).map(state)),
    )
}

/// A hub whose field holds it at +1 against any random leaves, although 6% of its weight is at −1, where every leaf
/// follows its own field. No quench from all-plus, all-minus or random spins gets there. `free` spins go with it.
pub fn build_hidden_mode(free: usize) -> (Model, Value) {
    let (leaves, coupling, leaf_field, hub_field) = (30, 6.0, 5.0, 149.5);
    let sign = |leaf: u32| if leaf.is_multiple_of(2) { 1.0 } else { -1.0 };
    let (edges, weights): (Vec<_>, Vec<_>) = (1..=leaves).map(|leaf| ((0, leaf), sign(leaf))).unzip();
    let vertices = leaves as usize + 1 + free;
    let mut fields: Vec<f64> =
        [hub_field].into_iter().chain((1..=leaves).map(|leaf| -leaf_field * sign(leaf))).collect();
    fields.resize(vertices, 0.0);
    let model = Model::new(Graph::from_edges(vertices, &edges, Some(&weights)).unwrap(), coupling).unwrap();
    // The leaves' magnetizations cancel in pairs.
    let state = |hub: f64| {
        let of_leaf = (2.0 * (coupling * hub - leaf_field).cosh()).ln();
        (hub_field * hub + f64::from(leaves) * of_leaf + free as f64 * 2.0_f64.ln(), hub / vertices as f64)
    };
    (model.with_fields(fields).unwrap(), sum_states([1.0, -1.0].into_iter().map(state)))
}

/// The same mode, with a pinned vertex in place of the fields.
pub fn build_pinned_mode() -> Model {
    let (model, _) = build_hidden_mode(0);
    let pin = model.vertex_count() as u32;
    let own = model.graph().unwrap().edge_list().zip(model.edge_weights().unwrap());
    let own = own.map(|((u, v, _), weight)| ((u, v), model.coupling() * weight));
    let (edges, weights): (Vec<_>, Vec<_>) = own.chain((0..pin).map(|v| ((v, pin), model.field(v)))).unzip();
    let graph = Graph::from_edges(model.vertex_count() + 1, &edges, Some(&weights)).unwrap();
    Model::new(graph, 1.0).unwrap().with_pins(vec![(pin, 1)]).unwrap()
}

fn with_dynamics(dynamics: Dynamics, options: SampleOptions) -> SampleOptions {
    SampleOptions { dynamics, ..options }
}

#[test]
fn both_dynamics_weigh_unequal_phases_which_plain_sweeps_do_not() {
    let (model, exact) = build_asymmetric_clique();
    let missed = |dynamics| {
        list_mismatches(
            &sample(&model, &with_dynamics(dynamics, fixed_options(1024, 150, 50, 1))).unwrap().estimates.unwrap(),
            &exact,
        )
    };
    assert_eq!((missed(Dynamics::Cluster), missed(Dynamics::Tempering)), (vec![], vec![]));
    assert!(!missed(Dynamics::Sweep).is_empty());
}

#[test]
fn cluster_moves_are_correct_on_the_critical_torus_in_blocks_of_every_width() {
    let (model, exact) = build_torus_at(64, CRITICAL);
    for (chains, sweeps) in [(1, 3000), (5, 1000), (40, 200), (530, 16)] {
        let summary = sample(&model, &with_dynamics(Dynamics::Cluster, fixed_options(chains, 40, sweeps, 2))).unwrap();
        assert_agrees(&summary.estimates.unwrap(), &exact, &format!("{chains} chains"));
    }
}

#[test]
fn a_bond_that_is_rarely_missing_has_its_exact_probability() {
    // The probability is below 2^−16, so that only the bits past the compared ones can separate a pair.
    let (pairs, missing): (Vec<_>, f64) = ((0..4000).map(|pair| (2 * pair, 2 * pair + 1)).collect(), 7e-6);
    let model = Model::new(Graph::from_edges(8000, &pairs, None).unwrap(), -missing.ln() / 2.0).unwrap();
    let sweeper = Sweeper::new(&model, 512, true, SimdLevel::Auto).unwrap();
    let (clusters, mut readings) = (Clusters::new(&sweeper).unwrap(), Readings::default());
    let separated = (0..40).map(Key::new).map(|key| {
        let mut block = sweeper.start(512, Start::Plus, key);
        clusters.update(&sweeper, &mut block, key, false);
        sweeper.measure(&block, &mut readings, false);
        readings.edge_correlation.iter().map(|mean| (1.0 - mean) * 2000.0).sum::<f64>()
    });
    let (separated, expected) = (separated.sum::<f64>(), 40.0 * 512.0 * 4000.0 * missing / 2.0);
    assert!((separated - expected).abs() < 5.0 * expected.sqrt(), "{separated} pairs separated, not {expected}");
}

#[test]
fn auto_takes_cluster_moves_in_the_ordered_phase_and_gives_the_reason() {
    let (model, exact) = build_torus_at(16, 3.0);
    // Fields of both signs rule out the random-cluster method.
    let model = model.with_fields((0..256).map(|vertex| if vertex == 0 { 1e-30 } else { -1e-30 }).collect()).unwrap();
    let summary = sample(&model, &SampleOptions { chains: Some(256), ..seeded_options(3) }).unwrap();
    assert_eq!((summary.convergence.status, summary.run.dynamics), (Status::Diagnosed, Dynamics::Cluster));
    // Their constant scores soon show that plain sweeps are not worth a longer trial.
    let reason = summary.run.reason.unwrap();
    let tried: u64 = reason.rsplit(' ').nth(2).unwrap().parse().unwrap();
    assert!(tried < 300, "{reason}");
    assert_agrees(&summary.estimates.unwrap(), &exact, "the ordered torus");
}

#[test]
fn auto_finds_a_mode_that_no_quench_falls_into() {
    // The free spins make the model too large for tempering to go first.
    for free in [0, 250] {
        let (model, exact) = build_hidden_mode(free);
        let options = SampleOptions { chains: Some(512), ..seeded_options(4) };
        let Sampled { summary, marginals, .. } =
            Sampling::new(&widen(&model), &options).keep_marginals().run().unwrap();
        let (marginals, hub) =
            (marginals.unwrap(), exact["magnetization"].as_f64().unwrap() * model.vertex_count() as f64);
        let (actual, error) = (marginals.mean[0], marginals.stderr.unwrap()[0]);
        assert!(
            (actual - (1.0 + hub) / 2.0).abs() < 5.0 * error && error < 0.02,
            "{actual} ± {error}: {:?}",
            summary.run
        );
    }
}

#[test]
fn a_mode_that_pins_hide_is_seen() {
    let summary = sample(&build_pinned_mode(), &with_dynamics(Dynamics::Sweep, seeded_options(4))).unwrap();
    assert!(summary.convergence.message.contains("vertex 0 depends on the initial state"), "{:?}", summary.convergence);
}

#[test]
fn a_cluster_flips_between_opposite_pins() {
    // The path's middle is one rigid cluster, which breaks its edge to one pin or the other.
    let path = Graph::from_edges(4, &[(0, 1), (1, 2), (2, 3)], Some(&[30.0, 60.0, 29.75])).unwrap();
    let model = Model::new(path, 1.0).unwrap().with_pins(vec![(0, 1), (3, -1)]).unwrap();
    let options =
        SampleOptions { start: StartFrom::Minus, ..with_dynamics(Dynamics::Cluster, fixed_options(4096, 2, 8, 5)) };
    let actual = sample(&model, &options).unwrap().estimates.unwrap();
    assert_agrees(&actual, &json!({"magnetization": 0.25f64.tanh() / 2.0}), "the path");
}

#[test]
fn cluster_flips_do_not_hide_a_frozen_edge() {
    // A frustrated ring breaks either of its weak edges at the same energy. Cluster moves flip it as a whole and leave
    // the break where it is. The other spins have fields, so the model is not symmetric.
    let ring: Vec<_> = (0..4).map(|vertex| (vertex, (vertex + 1) % 4)).collect();
    let model = Model::new(Graph::from_edges(600, &ring, Some(&[-30.0, 60.0, 30.0, 60.0])).unwrap(), 1.0).unwrap();
    let model = model.with_fields((0..600).map(|vertex| if vertex < 4 { 0.0 } else { 0.3 }).collect()).unwrap();
    let options = SampleOptions { chains: Some(512), ..seeded_options(5) };
    let run = Sampling::new(&widen(&model), &options).keep_correlations().run().unwrap();
    assert_eq!(run.summary.run.dynamics, Dynamics::Tempering);
    let actual = run.correlations.unwrap();
    assert!(actual.mean[0].abs() < 5.0 * actual.stderr.unwrap()[0], "{:?}", actual.mean);
}

#[test]
fn a_ladder_passes_quickly_through_temperatures_at_which_all_is_frozen() {
    let model = Model::generated("complete:16,weights=normal", 1000.0).unwrap();
    let summary = sample(&model, &with_dynamics(Dynamics::Tempering, fixed_options(64, 1000, 10, 6))).unwrap();
    let rungs = summary.run.temperatures.unwrap().len();
    assert!(rungs < 20 && summary.convergence.warnings.is_empty(), "{rungs} rungs: {:?}", summary.convergence);
}

#[test]
fn tempering_reports_its_ladder_and_round_trips_and_warns_without_them() {
    let model = Model::generated("complete:30,weights=normal", 1.0).unwrap().with_temperature(0.8).unwrap();
    let run = |burn_in, sweeps| {
        sample(&model, &with_dynamics(Dynamics::Tempering, fixed_options(70, burn_in, sweeps, 5))).unwrap()
    };
    let long = run(600, 200);
    let (temperatures, exchange) =
        (long.run.temperatures.unwrap(), long.convergence.diagnostics.unwrap().tempering.unwrap());
    assert!(long.run.chains == 70 && temperatures[0] == 0.8 && temperatures.is_sorted());
    assert!(exchange.round_trips > 3.0 && exchange.stale_share == 0.0, "{exchange:?}");
    assert_eq!(exchange.swap_rates.len(), temperatures.len() - 1);
    assert!(exchange.swap_rates.iter().all(|rate| (0.2..0.6).contains(rate)), "{exchange:?}");
    assert!(run(1, 1).convergence.warnings.join(" ").contains("never visited the hottest"));
}

#[test]
fn an_exact_start_is_exact_at_every_temperature() {
    // If the hotter rungs began as copies of the target, the first swaps would bring it states that are too cold.
    let small = load_small_model("petersen_mixed_fields");
    let options = SampleOptions { chains: Some(40_000), sweeps: Some(1), start: StartFrom::Exact, ..seeded_options(6) };
    let options = with_dynamics(Dynamics::Tempering, options);
    let run = Sampling::new(&small.model(), &options).keep_samples(usize::MAX).run().unwrap();
    assert!(run.summary.convergence.status == Status::Exact && small.passes_chi_squared(&run.samples.unwrap()));
}

#[test]
fn tempering_refuses_energies_that_rounding_would_corrupt() {
    let model = Model::new(Graph::from_edges(3, &[(0, 1), (1, 2)], Some(&[1e18, 1.0])).unwrap(), 1.0).unwrap();
    let message = sample(&model, &with_dynamics(Dynamics::Tempering, seeded_options(7))).unwrap_err().to_string();
    assert!(message.contains("rounding"), "{message}");
}
