//! Chains that persist between calls while their model changes, as training a Boltzmann machine needs.

use std::sync::Arc;

use heatbath_graph_io::memory;
use rayon::ThreadPool;

use super::sample::{Sampling, Summary};
use crate::backend::{CpuBackend, CpuExecutor, Items, SweepSpec};
use crate::chains::{BlockPlan, Start, Sweeper};
use crate::compute::ComputeOptions;
use crate::dynamics::{BlockState, SingleSite, Transition};
use crate::error::Result;
use crate::estimate::{ItemEstimates, ItemSums};
use crate::jobs::ContinuationJob;
use crate::key::Key;
use crate::model::Model;
use crate::monitor::{Monitor, Phase};
use crate::options::{Dynamics, SampleOptions};
use crate::output::Samples;
use crate::tuning::get_block_chains;
use crate::work::Runtime;

/// Work up to this cost, about a millisecond, stays on the calling thread. The unit is that of `Sweeper::sweep_cost`.
const MAX_INLINE_COST: f64 = 3e7;
/// The cost of a sweep of a block that does not depend on the model.
const SWEEP_OVERHEAD: f64 = 3e3;
/// What [`Persistent::measure`] counts.
const ITEMS: [Items; 2] = [Items::Vertices, Items::Edges];

/// The means over all chains and measurements of one call. Errors are right only for chains in equilibrium.
#[derive(Clone, Debug, PartialEq)]
pub struct Measured {
    /// P(s_v = +1) for each vertex.
    pub marginals: ItemEstimates,
    /// ⟨s_u s_v⟩ for each edge.
    pub correlations: ItemEstimates,
}

/// A sampler that keeps its layout and its chains. Only [`Self::restart`] checks that the chains have mixed.
///
/// ```
/// use heatbath_engine::{Model, Persistent, SampleOptions};
///
/// let mut options = SampleOptions { chains: Some(4096), ..SampleOptions::default() };
/// options.compute.seed = Some(1);
/// let mut chains = Persistent::new(&Model::generated("complete:2", 1.0)?, &options)?;
/// for weight in [0.5, -1.0] {
///     chains.set_model(&chains.model().clone().with_weights(&[weight])?)?;
///     chains.advance(10, &())?;
///     let measured = chains.measure(10, &())?.unwrap().correlations;
///     assert!((measured.mean[0] - f64::tanh(weight)).abs() < 5.0 * measured.stderr.unwrap()[0]);
/// }
/// # Ok::<(), heatbath_engine::Error>(())
/// ```
pub struct Persistent {
    transition: SingleSite,
    blocks: BlockPlan,
    states: Vec<BlockState>,
    compute: ComputeOptions,
    seed: u64,
    /// The number of calls that drew random numbers. Each has a key of its own, finished or not.
    call_count: u64,
    pool: ThreadPool,
    /// The process whose threads the pool has.
    process_id: u32,
}

impl Persistent {
    /// Chains of independent uniform spins. Of the options, only `chains` and `compute` count here.
    pub fn new(model: &Model, options: &SampleOptions) -> Result<Self> {
        options.validate()?;
        let (compute, seed) = (options.compute.clone(), options.compute.get_or_draw_seed());
        let chains = options.chains.unwrap_or_else(|| get_block_chains(model, Dynamics::Sweep));
        let pool = compute.create_pool()?;
        // Without the promise of plain sweeps, the packing suits any weights and fields that may follow.
        let sweeper = pool.install(|| Sweeper::new(model, chains, false, compute.simd))?;
        let blocks = sweeper.plan_blocks(chains);
        let bytes = sweeper.block_bytes(blocks.chains(0).len()) + size_of::<BlockState>();
        memory::require(blocks.block_count() as u128 * bytes as u128, "keeping the chains")?;
        let key = Key::new(seed).named("origin");
        let start = |index| sweeper.start(blocks.chains(index).len(), Start::Random, key.at(index as u64)).into();
        let (states, transition) = ((0..blocks.block_count()).map(start).collect(), create_transition(sweeper));
        Ok(Self { transition, blocks, states, compute, seed, call_count: 0, pool, process_id: std::process::id() })
    }

    /// The current model.
    pub fn model(&self) -> &Model {
        self.transition.sweeper().model()
    }

    /// The number of chains.
    pub fn chain_count(&self) -> usize {
        self.blocks.chains(self.states.len() - 1).end
    }

    /// The seed, which repeats the same sequence of calls.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Replaces the chains by the initial states of a [`Sampling`] run with the `start`, `burn_in` and `dynamics` of
    /// `options`, or from `states`. If that run fails or is stopped, they stay as they are.
    pub fn restart(
        &mut self,
        options: &SampleOptions,
        states: Option<Vec<Vec<i8>>>,
        monitor: &dyn Monitor,
    ) -> Result<Summary> {
        let key = self.take_key();
        let compute = ComputeOptions { seed: Some(key.bits(0) >> 11), ..self.compute.clone() };
        let options = SampleOptions { chains: Some(self.chain_count()), sweeps: Some(0), compute, ..options.clone() };
        let mut sampling = Sampling::new(self.model(), &options).monitor(monitor).keep_samples(usize::MAX);
        if let Some(states) = states {
            sampling = sampling.start_from(states);
        }
        let sampled = sampling.run()?;
        if let Some(samples) = sampled.samples {
            for (index, BlockState { block, .. }) in self.states.iter_mut().enumerate() {
                let states: Vec<_> = self.blocks.chains(index).map(|chain| samples.state(chain, 0).to_vec()).collect();
                *block =
                    self.transition.sweeper().start(states.len(), Start::States { states: &states, first: 0 }, key);
            }
        }
        Ok(sampled.summary)
    }

    /// Continues under `model`, which must be derived from the current one so that it shares its graph.
    /// Newly pinned spins take their values at once.
    pub fn set_model(&mut self, model: &Model) -> Result<()> {
        self.replace_forked_pool()?;
        self.transition.executor = self.pool.install(|| self.transition.executor.with_model(model))?;
        for BlockState { block, .. } in &mut self.states {
            for &(vertex, spin) in model.pins() {
                self.transition.sweeper().set_lanes(block, vertex, [if spin > 0 { !0 } else { 0 }; 8]);
            }
        }
        Ok(())
    }

    /// Whether this many sweeps are too little work to share among threads, or to report progress on.
    pub fn runs_inline(&self, sweeps: u64) -> bool {
        let sweep = self.transition.sweeper().sweep_cost(self.blocks.chains(0).len()) + SWEEP_OVERHEAD;
        sweep * self.states.len() as f64 * sweeps.max(1) as f64 <= MAX_INLINE_COST
    }

    /// Makes `sweeps` sweeps of every chain, or fewer if the monitor stops them.
    pub fn advance(&mut self, sweeps: u64, monitor: &dyn Monitor) -> Result<()> {
        self.run_sweeps(sweeps, &[], monitor).map(drop)
    }

    /// Makes `sweeps` sweeps and measures after each; with 0, measures the current states. `None` if it was stopped.
    pub fn measure(&mut self, sweeps: u64, monitor: &dyn Monitor) -> Result<Option<Measured>> {
        let mut sums = self.run_sweeps(sweeps, &ITEMS, monitor)?;
        if monitor.should_stop() {
            return Ok(None);
        }
        sums.iter_mut().try_for_each(|sums| sums.apply_floor(self.model(), sums.trials, 0.0))?;
        Ok(Some(Measured { marginals: sums[0].to_estimates(), correlations: sums[1].to_estimates() }))
    }

    /// The current spins, as one draw of each chain.
    pub fn states(&self) -> Result<Samples> {
        let (chains, vertices) = (self.chain_count(), self.model().vertex_count());
        memory::require(chains as u128 * vertices as u128, "a byte for each spin")?;
        let mut spins = vec![0; chains * vertices];
        for (index, BlockState { block, .. }) in self.states.iter().enumerate() {
            let rows = &mut spins[self.blocks.chains(index).start * vertices..][..block.chain_count() * vertices];
            self.transition.sweeper().write_spins(block, 0..block.chain_count(), 0..vertices, rows);
        }
        Ok(Samples { shape: [chains, 1, vertices], spins })
    }

    fn take_key(&mut self) -> Key {
        self.call_count += 1;
        Key::new(self.seed).named("calls").at(self.call_count)
    }

    /// Replaces a pool whose threads do not exist in this process, after a fork such as multiprocessing's.
    fn replace_forked_pool(&mut self) -> Result<()> {
        if self.process_id != std::process::id() {
            // Dropping it would take locks that those threads may hold.
            std::mem::forget(std::mem::replace(&mut self.pool, self.compute.create_pool()?));
            self.process_id = std::process::id();
        }
        Ok(())
    }

    /// Advances the blocks, and returns the sums for each of `items`.
    fn run_sweeps(&mut self, sweeps: u64, items: &[Items], monitor: &dyn Monitor) -> Result<Vec<ItemSums>> {
        let (key, is_inline) = (self.take_key(), self.runs_inline(sweeps));
        if !is_inline {
            self.replace_forked_pool()?;
        }
        let job = ContinuationJob {
            transition: &self.transition,
            get_step_key: &|block_index| key.at(block_index as u64),
            block_count: self.states.len(),
            chain_count: self.blocks.chains(0).len(),
            step_count: sweeps,
            items,
        };
        let runtime = Runtime { pool: &self.pool, backend: &CpuBackend, monitor };
        Ok(job.run(runtime, &mut self.states, Phase::Sampling, is_inline)?.0)
    }
}

fn create_transition(sweeper: Sweeper) -> SingleSite {
    SingleSite { executor: Arc::new(CpuExecutor(Arc::new(sweeper))), spec: SweepSpec::HEAT_BATH }
}
