//! A search for states of low energy that no quench or slow cooling to the model's temperature reaches.
//!
//! Agreement between chains cannot show a mode that none of them found. So trials, and the heated chains of `log-z`,
//! also start from these states, and fail their checks if a chain stays there.

use std::sync::Arc;

use super::request::get_pilot_key;
use crate::backend::{Batch, CpuExecutor, Executor};
use crate::chains::{Block, LANES, Start, Sweeper};
use crate::compute::SimdLevel;
use crate::dynamics::{load_rung, measure_actions, run_sweeps};
use crate::error::Result;
use crate::model::{FreeSpins, Model};
use crate::work::Runtime;

/// On a larger model the search would cost as much as a trial, and one mode's energy is lost among the others'.
const MAX_VERTICES: usize = 1 << 17;
/// What the search costs, in the units of [`Sweeper::sweep_cost`], unless its shortest form costs more.
pub const MODE_SEARCH_BUDGET: f64 = 6e9;
/// There is no search if one sweep costs more than this, as on a dense graph of thousands of vertices.
const MAX_SWEEP_COST: f64 = 2e9;
const MAX_RESTARTS: u64 = 4;
/// The temperatures of one restart, and the limits on the sweeps at each.
const RUNG_COUNT: u64 = 16;
const MIN_RUNG_SWEEPS: u64 = 2;
const MAX_RUNG_SWEEPS: u64 = 64;
/// The first and the last temperature over T_g, the root of the mean of Σ (K w)² at a vertex.
const TEMPERATURE_RANGE: [f64; 2] = [1.1, 0.15];
/// The sweeps of a quench.
const QUENCH_SWEEPS: u64 = 8;

/// The state of least energy so far, with that energy over T.
struct BestState {
    spins: Vec<i8>,
    action: f64,
}

impl BestState {
    fn update(&mut self, target: &dyn Executor, batch: &mut Batch) -> Result<()> {
        for (chain, action) in measure_actions(target, batch)?.into_iter().enumerate() {
            if action < self.action {
                self.action = action;
                target.sweeper().write_spins(&batch.blocks[0], chain..chain + 1, 0..self.spins.len(), &mut self.spins);
            }
        }
        Ok(())
    }
}

/// The best state from annealing, and the best after forcing the neighbourhood of a strongly coupled vertex; and
/// the cost of the search. There are none on a very large model, and they are arbitrary if the monitor stops it.
pub fn search_modes(runtime: Runtime, model: &Model, simd: SimdLevel, budget: f64) -> Result<(Vec<Vec<i8>>, f64)> {
    if model.vertex_count() > MAX_VERTICES {
        return Ok((Vec::new(), 0.0));
    }
    let _span = tracing::info_span!("modes").entered();
    runtime.pool.install(|| {
        let (spins, target) = (FreeSpins::new(model)?, CpuExecutor(Arc::new(Sweeper::new(model, LANES, true, simd)?)));
        let (sweeper, chain_count) = (target.sweeper(), target.sweeper().max_chains());
        if sweeper.sweep_cost(chain_count) > MAX_SWEEP_COST {
            return Ok((Vec::new(), 0.0));
        }
        let list_indices = |count| (0..count).take_while(|_| !runtime.monitor.should_stop());
        let get_squared_strength =
            |vertex| spins.neighbours(vertex).map(|(_, coupling)| coupling * coupling).sum::<f64>();
        let mut strengths: Vec<_> = spins.vertices().map(|vertex| (get_squared_strength(vertex), vertex)).collect();
        // T_g / T. Far below 1 the model is easy, and the ratio only has to give valid temperatures.
        let glass_ratio =
            (strengths.iter().map(|strength| strength.0).sum::<f64>() / strengths.len() as f64).sqrt().max(0.1);
        strengths.sort_by(|a, b| b.0.total_cmp(&a.0));

        let [first_ratio, last_ratio] = TEMPERATURE_RANGE.map(|factor| 1.0 / (factor * glass_ratio));
        let quench = load_rung(&target, last_ratio.max(1.0))?;
        let affordable_sweeps = (budget / (RUNG_COUNT as f64 * sweeper.sweep_cost(chain_count))) as u64;
        let rung_sweeps = affordable_sweeps.clamp(MIN_RUNG_SWEEPS, MAX_RUNG_SWEEPS);
        let mut best = [(); 2].map(|()| BestState { spins: vec![1; model.vertex_count()], action: f64::INFINITY });
        let restart_count = (affordable_sweeps / rung_sweeps).clamp(1, MAX_RESTARTS);
        for restart in list_indices(restart_count) {
            let key = get_pilot_key("modes").at(restart);
            let mut batch = Batch::from_block(sweeper.start(chain_count, Start::Random, key.named("start")), true);
            for rung in list_indices(RUNG_COUNT) {
                let beta_ratio = first_ratio + (last_ratio - first_ratio) * rung as f64 / (RUNG_COUNT - 1) as f64;
                run_sweeps(&*load_rung(&target, beta_ratio)?, &mut batch, list_indices(rung_sweeps), key.at(rung))?;
            }
            run_sweeps(&*quench, &mut batch, list_indices(QUENCH_SWEEPS), key.named("annealed"))?;
            best[0].update(&target, &mut batch)?;
            let vertices = strengths.iter().map(|strength| strength.1).cycle().skip(restart as usize * chain_count / 2);
            force_neighbourhoods(&spins, sweeper, batch.block_mut(), vertices);
            run_sweeps(&*quench, &mut batch, list_indices(QUENCH_SWEEPS), key.named("forced"))?;
            best[1].update(&target, &mut batch)?;
        }
        let sweep_count = restart_count * (RUNG_COUNT * rung_sweeps + 2 * QUENCH_SWEEPS);
        Ok((best.map(|best| best.spins).into(), sweep_count as f64 * sweeper.sweep_cost(chain_count)))
    })
}

/// Gives each pair of chains one of `vertices`. It is set to +1 in one and to −1 in the other, and its neighbours are
/// set so that they satisfy its couplings.
fn force_neighbourhoods(spins: &FreeSpins, sweeper: &Sweeper, block: &mut Block, vertices: impl Iterator<Item = u32>) {
    for (chain, centre) in (0..block.chain_count()).zip(vertices.flat_map(|vertex| [vertex; 2])) {
        for (vertex, coupling) in spins.neighbours(centre).chain([(centre, 1.0)]) {
            let (mut lanes, is_plus) = (sweeper.lanes(block, vertex), (coupling > 0.0) == (chain % 2 == 0));
            lanes[chain / 64] = lanes[chain / 64] & !(1 << (chain % 64)) | u64::from(is_plus) << (chain % 64);
            sweeper.set_lanes(block, vertex, lanes);
        }
    }
}
