//! The kernels against plain arithmetic on unpacked spins, lane by lane and on every SIMD level.

mod conditionals;
mod invariants;
pub mod recorder;
mod replay;
mod statistics;

use rand::RngExt;

use super::{Block, Scan, SimdLevel, Start, Sweeper, UpdateRule};
use crate::key::Key;
use crate::model::Model;

/// Sizes on either side of each width.
const CHAINS: [usize; 13] = [1, 2, 8, 9, 17, 33, 64, 65, 129, 256, 257, 500, 512];

fn generate_model(generator: &str, coupling: f64) -> Model {
    Model::generated(generator, coupling).unwrap()
}

fn add_random_fields(model: Model) -> Model {
    let mut rng = Key::new(7).rng();
    let fields = (0..model.vertex_count()).map(|_| rng.random_range(-0.7..0.7)).collect();
    model.with_fields(fields).unwrap()
}

/// A model for each kernel, and for each way in which a kernel branches.
fn create_models() -> Vec<(&'static str, Model)> {
    let wide_range = generate_model("gnp:n=150,p=0.04", 1.0);
    let mut rng = Key::new(8).rng();
    let mut weight = || 10f64.powf(rng.random_range(-8.0..9.0)) * if rng.random() { 1.0 } else { -1.0 };
    let weights: Vec<_> = (0..wide_range.edge_count()).map(|_| weight()).collect();
    vec![
        ("sparse", generate_model("gnp:n=300,p=0.01", 0.3).with_field(0.2).unwrap()),
        ("every degree", generate_model("ba:n=700,m=5", -0.06).with_temperature(0.8).unwrap()),
        (
            "fields and pins",
            add_random_fields(generate_model("ba:n=500,m=6", 0.05)).with_pins(vec![(0, -1), (90, 1)]).unwrap(),
        ),
        ("plus or minus", generate_model("ba:n=500,m=6,weights=pm", 0.1).with_field(-0.1).unwrap()),
        ("dense", generate_model("gnp:n=130,p=0.5", 0.01)),
        ("dense and negative", generate_model("gnp:n=530,p=0.065", -0.03).with_field(0.1).unwrap()),
        ("dense, plus or minus", generate_model("complete:135,weights=pm", 0.008)),
        (
            "dense and real",
            add_random_fields(generate_model("complete:131,weights=normal", 0.01)).with_pins(vec![(5, -1)]).unwrap(),
        ),
        (
            "real weights",
            add_random_fields(generate_model("ba:n=300,m=3,weights=normal", 0.3)).with_pins(vec![(7, 1)]).unwrap(),
        ),
        ("seventeen decades", add_random_fields(wide_range.with_weights(&weights).unwrap())),
        ("even torus", generate_model("torus:24x16", -0.3).with_field(0.3).unwrap()),
        ("odd torus", generate_model("torus:9x10x6", 0.15)),
        ("ring", generate_model("torus:405", 0.5)),
    ]
}

/// Calls `check` for every model and number of chains, with a block that has been swept once.
fn for_each_block(mut check: impl FnMut(&str, &Sweeper, Block)) {
    for (name, model) in create_models() {
        for chains in CHAINS {
            let sweeper = Sweeper::new(&model, chains, true, SimdLevel::Auto).unwrap();
            let mut block = sweeper.start(sweeper.plan_blocks(chains).chains(0).len(), Start::Random, Key::new(1));
            sweeper.update(&mut block, Scan::Sweep, Key::new(2), false);
            check(&format!("{name}, {chains} chains"), &sweeper, block);
        }
    }
}

/// ±1 for each chain and vertex.
fn unpack_spins(sweeper: &Sweeper, block: &Block) -> Vec<Vec<i8>> {
    let vertices = sweeper.model().vertex_count();
    let mut spins = vec![0; block.chain_count() * vertices];
    sweeper.write_spins(block, 0..block.chain_count(), 0..vertices, &mut spins);
    spins.chunks(vertices).map(<[i8]>::to_vec).collect()
}

/// Each edge with its K w.
fn list_couplings(model: &Model) -> Vec<(usize, usize, f64)> {
    let graph = model.graph().unwrap();
    let ends =
        (0..graph.vertex_count()).flat_map(|u| (graph.offsets()[u]..graph.offsets()[u + 1]).map(move |end| (u, end)));
    let edges =
        ends.map(|(u, end)| (u, graph.ends()[end] as usize, model.weights().map_or(1.0, |weights| weights[end])));
    edges.filter(|(u, v, _)| u < v).map(|(u, v, weight)| (u, v, weight * model.coupling())).collect()
}
