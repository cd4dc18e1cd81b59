//! Initial states that are annealed from a high temperature down to the model's own.

use super::ladder::select_lanes;
use super::single_site::run_sweeps;
use crate::backend::{Batch, Executor};
use crate::chains::Start;
use crate::error::Result;
use crate::key::Key;
use crate::model::{Couplings, Model};

/// The ratio of consecutive temperatures, if the sweeps suffice for that many.
const COOLING_RATIO: f64 = 1.3;
const MIN_SWEEPS: u64 = 32;
const MAX_SWEEPS: u64 = 1 << 14;

/// Starts one random group of a dispersed one-block batch at each of up to two `states`.
pub fn seed_random_groups(executor: &dyn Executor, batch: &mut Batch, states: &[Vec<i8>]) -> Result<()> {
    let (chain_count, group_size) = (batch.blocks[0].chain_count(), batch.blocks[0].groups()[0].len());
    for (states, group) in states.chunks(1).zip([14, 6]) {
        let block = executor.sweeper().start(chain_count, Start::States { states, first: 0 }, Key::new(0));
        let lanes = select_lanes(chain_count, |chain| chain / group_size == group);
        executor.swap_lanes(batch, &mut Batch::from_block(block, false), lanes)?;
    }
    Ok(())
}

/// Replaces most random groups of a dispersed one-block batch by chains that were annealed in about `sweep_count`
/// sweeps. The result is invalid if `should_stop` returns true.
///
/// Two groups find deep minima that no quench reaches. Four are annealed without fields and pins, and so satisfy the
/// couplings in every orientation: for any signs they are what all-plus and all-minus are to a ferromagnet.
pub fn anneal_random_groups(
    executor: &dyn Executor,
    batch: &mut Batch,
    sweep_count: u64,
    key: Key,
    should_stop: &dyn Fn() -> bool,
) -> Result<()> {
    let (model, chain_count) = (executor.sweeper().model(), batch.blocks[0].chain_count());
    let (group_size, sweep_count) = (batch.blocks[0].groups()[0].len(), sweep_count.clamp(MIN_SWEEPS, MAX_SWEEPS));
    let mut replace_groups = |model: &Model, groups: &[usize], key: Key| {
        let block = executor.sweeper().start(chain_count, Start::Random, key.named("start"));
        let mut annealed = Batch::from_block(block, batch.parallel);
        let log_range = get_log_temperature_range(model);
        let step_count = (1 + (log_range / libm::log(COOLING_RATIO)) as u64).min(sweep_count);
        for step in (1..=step_count).take_while(|_| !should_stop()) {
            let temperature = model.temperature() * libm::exp(log_range * (1.0 - step as f64 / step_count as f64));
            let rung = executor.with_model(&model.clone().with_temperature(temperature)?)?;
            let sweeps = (0..sweep_count / step_count).take_while(|_| !should_stop());
            run_sweeps(&*rung, &mut annealed, sweeps, key.at(step))?;
        }
        let lanes = select_lanes(chain_count, |chain| groups.contains(&(chain / group_size)));
        executor.swap_lanes(batch, &mut annealed, lanes)
    };
    if model.is_symmetric() {
        return replace_groups(model, &[3, 7, 10, 11, 14, 15], key);
    }
    replace_groups(model, &[10, 14], key.at(0))?;
    replace_groups(&remove_fields_and_pins(model)?, &[3, 7, 11, 15], key.at(1))
}

/// `model` without fields, and with the edges of its pins removed, since they act on their neighbours as fields do.
fn remove_fields_and_pins(model: &Model) -> Result<Model> {
    let without_fields = model.clone().with_field(0.0)?;
    // A ferromagnet has all-plus and all-minus for this purpose, and keeps the faster kernel of equal weights.
    if model.pins().is_empty() || model.couplings() == Couplings::Ferromagnetic {
        return Ok(without_fields);
    }
    let mut is_free = vec![true; model.vertex_count()];
    model.pins().iter().for_each(|&(vertex, _)| is_free[vertex as usize] = false);
    let edges = model.graph()?.edge_list().zip(model.edge_weights()?);
    let weights = edges.map(|((u, v, _), w)| if is_free[u as usize] && is_free[v as usize] { w } else { 0.0 });
    without_fields.with_weights(&weights.collect::<Vec<_>>())
}

/// ln(T₀ / T), where T₀ bounds every local field, so that the spins are nearly independent at that temperature.
fn get_log_temperature_range(model: &Model) -> f64 {
    let max_abs = |values: &mut dyn Iterator<Item = f64>| values.map(f64::abs).fold(0.0, f64::max);
    let weight =
        model.weight_magnitude().unwrap_or_else(|| max_abs(&mut model.weights().into_iter().flatten().copied()));
    let fields = &mut (0..model.vertex_count() as u32).map(|vertex| model.field(vertex));
    let field = model.uniform_field().unwrap_or_else(|| max_abs(fields));
    let max_local_field = (model.coupling() * weight).abs() * model.max_degree() as f64 + field.abs();
    libm::log(max_local_field / model.temperature()).max(0.0)
}
