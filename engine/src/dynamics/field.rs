//! The field dynamics of Chen, Feng, Yin and Zhang: free a random set of spins, and update those under stronger fields.
//!
//! The paper first flips each vertex so that its field favours −1. Here no spin is flipped: "−1" reads "along the
//! field", which is +1 where h_v ≥ 0. Given the free set, the state has exactly the distribution of the model with its
//! activities scaled by θ, so any fixed number of heat-bath sweeps from the current state preserves the distribution.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::ThreadPool;

use super::single_site::estimate_sweep_cost;
use super::transition::{BatchState, Footprint, LazyTables, Transition};
use crate::backend::Executor;
use crate::chains::{Block, Scan, Start, Sweeper};
use crate::error::Result;
use crate::key::Key;
use crate::model::Model;

/// The default probability that a spin against its field is freed.
pub const DEFAULT_THETA: f64 = 0.9;
/// The sweeps of the free set in a step.
const INNER_SWEEPS: u64 = 2;

pub struct FieldDynamics {
    executor: Arc<dyn Executor>,
    theta: f64,
    tables: LazyTables<FieldTables>,
    /// The blocks that held earlier free sets, so that a step allocates nothing. Their content is never read.
    mask_pool: Mutex<Vec<Block>>,
}

struct FieldTables {
    /// Independent spins that are +1 with probability θ: a sweep draws a Bernoulli variable for each lane and vertex.
    bernoulli: Sweeper,
    magnetized: Sweeper,
}

impl FieldDynamics {
    /// `theta` lies strictly between 0 and 1, and the executor's layout is not folded.
    pub fn new(executor: Arc<dyn Executor>, theta: f64) -> Self {
        Self { executor, theta, tables: LazyTables::new(), mask_pool: Mutex::default() }
    }

    fn create_tables(&self) -> Result<FieldTables> {
        let (sweeper, theta) = (self.sweeper(), self.theta);
        let free = sweeper.model().clone().with_pins(Vec::new())?.with_coupling(0.0)?.with_field(0.0)?;
        let bernoulli = free.with_temperature(1.0)?.with_field(libm::log(theta / (1.0 - theta)) / 2.0)?;
        let magnetized = sweeper.with_model(&build_magnetized_model(sweeper.model(), theta)?)?;
        Ok(FieldTables { bernoulli: sweeper.with_model(&bernoulli)?, magnetized })
    }
}

/// `model` with a factor `theta` on every spin against its field.
fn build_magnetized_model(model: &Model, theta: f64) -> Result<Model> {
    // The factor is a field of T ln θ / 2, and T may be infinite.
    let (scale, temperature) = (model.temperature().max(1.0), model.temperature().min(1.0));
    let increment = -temperature * libm::log(theta) / 2.0;
    let strengthen = |field: f64| field / scale + if field >= 0.0 { increment } else { -increment };
    let scaled = model.clone().with_coupling(model.coupling() / scale)?.with_temperature(temperature)?;
    match model.uniform_field() {
        Some(field) => scaled.with_field(strengthen(field)),
        None => scaled.with_fields((0..model.vertex_count() as u32).map(|v| strengthen(model.field(v))).collect()),
    }
}

impl Transition for FieldDynamics {
    fn executor(&self) -> &dyn Executor {
        &*self.executor
    }

    fn step(&self, BatchState { batch, .. }: &mut BatchState, time: u64, key: Key) -> Result<()> {
        let (FieldTables { bernoulli, magnetized }, key) = (self.tables.get(), key.at(time));
        let (parallel, block) = (batch.parallel, batch.block_mut());
        let reused = self.mask_pool.lock().pop().filter(|mask| mask.chain_count() == block.chain_count());
        let mut free_set = reused.unwrap_or_else(|| bernoulli.start(block.chain_count(), Start::Minus, key));
        bernoulli.update(&mut free_set, Scan::Sweep, key.at(0), parallel);
        self.sweeper().mark_along_fields(block, &mut free_set, parallel);
        for sweep in 1..=INNER_SWEEPS {
            magnetized.update_masked(block, &free_set, Scan::Sweep, key.at(sweep), parallel);
        }
        self.mask_pool.lock().push(free_set);
        Ok(())
    }

    fn estimate_step_cost(&self, chain_count: usize) -> f64 {
        (INNER_SWEEPS + 1) as f64 * estimate_sweep_cost(self.sweeper(), chain_count)
    }

    fn estimate_footprint(&self, chain_count: usize) -> Footprint {
        let block_bytes = self.sweeper().block_bytes(chain_count);
        Footprint {
            shared: self.sweeper().table_bytes() as u128,
            per_block: block_bytes,
            per_running_block: block_bytes,
        }
    }

    fn build_tables(&self, times: Range<u64>, pool: &ThreadPool) -> Result<u64> {
        self.tables.build(pool, || self.create_tables()).map(|()| times.end)
    }
}
