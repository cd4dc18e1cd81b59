//! Measurements of models that fill several batches and pieces, against sums over the unpacked spins.

use rand::RngExt;

use super::{EnergyPrecision, Readings};
use crate::chains::{SimdLevel, Start, Sweeper};
use crate::key::Key;
use crate::model::Model;

/// The largest error of a chain's total energy, which must be the same on every SIMD level and thread count.
fn compute_max_energy_error(model: &Model, chain_count: usize, precision: EnergyPrecision) -> f64 {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let sweeper = Sweeper::new(model, chain_count, false, SimdLevel::Auto).unwrap();
    let (block, vertex_count) = (sweeper.start(chain_count, Start::Random, Key::new(1)), model.vertex_count());
    let measure = |sweeper: &Sweeper, parallel| {
        let mut readings = Readings::default();
        pool.install(|| sweeper.measure_with_precision(&block, &mut readings, precision, parallel));
        readings.energy
    };
    let energies = measure(&sweeper, false);
    for simd in SimdLevel::available() {
        assert_eq!(measure(&Sweeper::new(model, chain_count, false, simd).unwrap(), true), energies, "{simd}");
    }

    let edges: Vec<_> = model.graph().unwrap().edge_list().zip(model.edge_weights().unwrap()).collect();
    let compute_error = |chain: usize| {
        let mut spins = vec![0; vertex_count];
        sweeper.write_spins(&block, chain..chain + 1, 0..vertex_count, &mut spins);
        let in_edges = edges.iter().map(|&((u, v, _), w)| w * f64::from(spins[u as usize] * spins[v as usize]));
        let in_fields = model.fields().zip(&spins).map(|(field, &spin)| field * f64::from(spin));
        let expected = -model.coupling() * in_edges.sum::<f64>() - in_fields.sum::<f64>();
        (energies[chain] * vertex_count as f64 - expected).abs()
    };
    (0..chain_count).step_by(7).map(compute_error).fold(0.0, f64::max)
}

fn create_model(generator: &str) -> Model {
    let (model, mut rng) = (Model::generated(generator, 0.2).unwrap(), Key::new(2).rng());
    let fields = (0..model.vertex_count()).map(|_| rng.random_range(-0.5..0.5)).collect();
    model.with_fields(fields).unwrap()
}

fn bound_error(model: &Model, chain_count: usize) -> Option<f64> {
    Sweeper::new(model, chain_count, false, SimdLevel::Auto).unwrap().bound_reduced_precision_error(chain_count)
}

#[test]
fn disordered_models_allow_reduced_precision_unless_they_freeze() {
    let models = [
        create_model("regular:n=10000,d=4"),
        create_model("ba:n=10000,m=4").with_coupling(0.03).unwrap(),
        create_model("regular:n=5000,d=16,weights=normal").with_coupling(0.15).unwrap(),
        Model::generated("torus:16x16x16,weights=normal", 1.0).unwrap().with_temperature(2.0).unwrap(),
    ];
    for model in &models {
        assert!(bound_error(model, 512).is_some(), "{} edges", model.edge_count());
    }
    assert_eq!(bound_error(&models[0].clone().with_temperature(0.05).unwrap(), 512), None);
}

#[test]
fn the_error_bound_is_attained_if_all_weights_round_alike() {
    let fields = (0..3000).map(|vertex| if vertex == 0 { 1.0 } else { 0.3 }).collect();
    let model = Model::generated("torus:3000", 0.0).unwrap().with_fields(fields).unwrap();
    let sweeper = Sweeper::new(&model, 512, false, SimdLevel::Auto).unwrap();
    let (block, mut readings) = (sweeper.start(512, Start::Plus, Key::new(1)), Readings::default());
    sweeper.measure_with_precision(&block, &mut readings, EnergyPrecision::Reduced, false);
    let error = (3000.0 * readings.energy[0] + model.fields().sum::<f64>()).abs();
    assert!((error / bound_error(&model, 512).unwrap() - 1.0).abs() < 1e-3, "{error}");
}

#[test]
fn energies_have_the_requested_precision() {
    for generator in ["ba:n=12001,m=5,weights=normal", "ba:n=12001,m=5,weights=pm", "ba:n=12001,m=5"] {
        let model = create_model(generator);
        for chain_count in [1, 20, 200, 512] {
            let error = compute_max_energy_error(&model, chain_count, EnergyPrecision::Full);
            assert!(error < 1e-8, "{generator}, {chain_count} chains: {error}");
        }
        let error = compute_max_energy_error(&model, 512, EnergyPrecision::Reduced);
        assert!((1e-8..2e-6).contains(&error), "{generator}: {error}");
        assert!(error <= bound_error(&model, 512).unwrap());
        assert_eq!(bound_error(&model, 20), None);
    }
}

#[test]
fn weights_far_above_the_temperature_are_not_rounded() {
    for temperature in [1e-3, 1e-6] {
        let model = create_model("regular:n=2000,d=5,weights=normal").with_temperature(temperature).unwrap();
        let error = compute_max_energy_error(&model, 512, EnergyPrecision::Reduced);
        assert!(error < 1e-10, "temperature {temperature}: {error}");
    }
}

#[test]
fn the_largest_table_entries_do_not_overflow() {
    let model = Model::generated("torus:3000", 0.0).unwrap();
    for field in [1.0 - f64::EPSILON, -1.0 + f64::EPSILON, 1.0 - 2e-8, 1.0] {
        let fields = (0..3000).map(|vertex| if vertex == 0 { 0.0 } else { field }).collect();
        let model = model.clone().with_fields(fields).unwrap();
        let error = compute_max_energy_error(&model, 512, EnergyPrecision::Reduced);
        assert!(error < 1e-5, "field {field}: {error}");
    }
}

#[test]
fn a_model_with_other_couplings_gets_its_own_edge_list() {
    let model = create_model("regular:n=200,d=3,weights=normal").with_field(0.0).unwrap();
    let sweeper = Sweeper::new(&model, 8, false, SimdLevel::Auto).unwrap();
    let block = sweeper.start(8, Start::Random, Key::new(1));
    let measure = |sweeper: &Sweeper| {
        let mut readings = Readings::default();
        sweeper.measure(&block, &mut readings, false);
        readings.energy[0]
    };
    let energy = measure(&sweeper);
    let doubled_weights: Vec<_> = model.edge_weights().unwrap().iter().map(|weight| 2.0 * weight).collect();
    let others = [
        (model.clone().with_temperature(3.0), 1.0),
        (model.clone().with_coupling(-0.2), -1.0),
        (model.clone().with_weights(&doubled_weights), 2.0),
    ];
    for (other, factor) in others {
        assert!((measure(&sweeper.with_model(&other.unwrap()).unwrap()) - factor * energy).abs() < 1e-14);
    }
}
