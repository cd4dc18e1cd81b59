//! The job of an [`AisPlan`]: chains move along a path of temperatures, and accumulate their importance weights.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::RwLock;
use rayon::ThreadPool;
use rayon::prelude::*;

use crate::backend::{Batch, Executor, Observation, ObservationRequest};
use crate::chains::{Clusters, Start, Sweeper};
use crate::dynamics::{
    BatchState, Footprint, Transition, anneal_random_groups, interpolate, load_rung, run_sweeps, seed_random_groups,
};
use crate::error::Result;
use crate::key::Key;
use crate::run::{AisPlan, AisSchedule, BlockRun};
use crate::work::{Job, JobControl, JobShape, RoundTarget};

/// The vertices and edges of all the tables that are held at once for one direction.
const MAX_TABLE_ENTRIES: usize = 1 << 18;
/// The most steps whose tables are held at once.
const MAX_WINDOW_STEPS: usize = 256;
/// The cost of a step that does not depend on the model, in the units of [`Sweeper::sweep_cost`].
pub const STEP_OVERHEAD: f64 = 6e4;
/// The largest cost of the cluster updates relative to that of the sweeps.
const CLUSTER_COST_RATIO: f64 = 0.5;

/// The steps between cluster updates, which carry chains over barriers that no number of sweeps would. A schedule of
/// one sweep for each step has none: it is used only where chains stay in equilibrium.
fn get_cluster_interval(sweeper: &Sweeper, chain_count: usize, schedule: AisSchedule) -> Option<usize> {
    let budget = CLUSTER_COST_RATIO * schedule.sweeps_per_step as f64 * sweeper.sweep_cost(chain_count);
    (schedule.sweeps_per_step > 1)
        .then(|| (Clusters::estimate_cost(sweeper.model(), chain_count) / budget).ceil() as usize)
}

/// The mean cost of one block's step, without the tables.
pub fn estimate_step_cost(sweeper: &Sweeper, chain_count: usize, schedule: AisSchedule) -> f64 {
    let interval = get_cluster_interval(sweeper, chain_count, schedule);
    let cluster_cost =
        interval.map_or(0.0, |interval| Clusters::estimate_cost(sweeper.model(), chain_count) / interval as f64);
    (schedule.sweeps_per_step + 1) as f64 * sweeper.sweep_cost(chain_count) + STEP_OVERHEAD + cluster_cost
}

/// The tables of one step in one direction.
struct Rung {
    executor: Arc<dyn Executor>,
    clusters: Option<Clusters>,
}

/// The tables of consecutive steps.
#[derive(Default)]
struct Window {
    first_step: usize,
    /// For the cooled blocks, and for the heated one.
    rungs: [Vec<Rung>; 2],
}

pub struct AisJob<'a> {
    target: &'a dyn Executor,
    chain_count: usize,
    plan: &'a AisPlan,
    /// States of low energy from which heated chains also start.
    pub modes: &'a [Vec<i8>],
    /// The thermodynamic length up to each entry of the plan's path.
    lengths: Vec<f64>,
    window: RwLock<Window>,
}

impl<'a> AisJob<'a> {
    pub fn new(target: &'a dyn Executor, chain_count: usize, plan: &'a AisPlan) -> Self {
        let lengths = (0..plan.path.len()).map(|index| index as f64).collect();
        Self { target, chain_count, plan, modes: &[], lengths, window: RwLock::default() }
    }

    fn is_heated(&self, block_index: usize) -> bool {
        block_index == self.plan.cooled_blocks
    }

    /// The beta ratio at which the chains are swept in `step`.
    fn get_beta_ratio(&self, step: usize, is_heated: bool) -> f64 {
        let step_count = self.plan.schedule.step_count;
        let step = if is_heated { step_count - step } else { step };
        interpolate(&self.lengths, &self.plan.path, (step * (self.plan.path.len() - 1)) as f64 / step_count as f64)
    }

    fn count_window_steps(&self) -> usize {
        let model = self.sweeper().model();
        (MAX_TABLE_ENTRIES / (model.vertex_count() + model.edge_count())).clamp(1, MAX_WINDOW_STEPS)
    }

    fn load_rungs(&self, steps: Range<usize>, is_heated: bool) -> Result<Vec<Rung>> {
        let interval = get_cluster_interval(self.sweeper(), self.chain_count, self.plan.schedule);
        let load = |step: usize| {
            let executor = load_rung(self.target, self.get_beta_ratio(step, is_heated))?;
            let has_clusters = interval.is_some_and(|interval| step.is_multiple_of(interval));
            Ok(Rung { clusters: has_clusters.then(|| Clusters::new(executor.sweeper())).transpose()?, executor })
        };
        steps.into_par_iter().filter(|_| !is_heated || self.plan.has_heated_block).map(load).collect()
    }
}

impl Transition for AisJob<'_> {
    fn executor(&self) -> &dyn Executor {
        self.target
    }

    fn step(&self, BatchState { batch, .. }: &mut BatchState, time: u64, key: Key) -> Result<()> {
        let (window, step, is_heated) = (self.window.read(), time as usize, self.is_heated(batch.first_block));
        let (Rung { executor, clusters }, parallel) =
            (&window.rungs[usize::from(is_heated)][step - window.first_step], batch.parallel);
        if let Some(clusters) = clusters {
            executor.download(batch)?;
            clusters.update(executor.sweeper(), batch.block_mut(), key.at(time).named("clusters"), parallel);
        }
        // Heated chains first relax into the minimum that is nearest to their initial state.
        let factor = if self.get_beta_ratio(step, is_heated) == 1.0 { 32 } else { 1 };
        run_sweeps(&**executor, batch, 0..factor * self.plan.schedule.sweeps_per_step, key.at(time))
    }

    fn estimate_step_cost(&self, chain_count: usize) -> f64 {
        estimate_step_cost(self.sweeper(), chain_count, self.plan.schedule)
    }

    fn build_tables(&self, times: Range<u64>, pool: &ThreadPool) -> Result<u64> {
        let first_step = times.start as usize;
        let steps = first_step..(times.end as usize).min(first_step + self.count_window_steps());
        let window = &mut *self.window.write();
        pool.install(|| {
            *window = Window::default();
            let (cooled, heated) =
                rayon::join(|| self.load_rungs(steps.clone(), false), || self.load_rungs(steps.clone(), true));
            *window = Window { first_step, rungs: [cooled?, heated?] };
            Ok(steps.end as u64)
        })
    }

    fn has_time_dependent_tables(&self) -> bool {
        true
    }
}

impl Job for AisJob<'_> {
    /// The logarithm of each chain's weight. At the end it estimates ln Z − ln Z₀, where Z₀ is the number of states.
    type Accumulator = Vec<f64>;
    /// After the last round: for a cooled block its accumulator, and for the heated one the upper quartile in each
    /// group of the logarithms of the weights that the reversed paths would have.
    type Sums = Vec<Vec<f64>>;

    fn transition(&self) -> &dyn Transition {
        self
    }

    fn get_shape(&self) -> JobShape<'_> {
        let block_count = self.plan.cooled_blocks + usize::from(self.plan.has_heated_block);
        JobShape { block_count, chain_count: self.chain_count, ..JobShape::default() }
    }

    fn estimate_footprint(&self) -> Footprint {
        let rung_count = self.count_window_steps() << usize::from(self.plan.has_heated_block);
        let per_running_block = usize::from(self.plan.has_heated_block) * self.sweeper().block_bytes(self.chain_count);
        Footprint { shared: (rung_count * self.sweeper().table_bytes()) as u128, per_block: 0, per_running_block }
    }

    fn create_accumulator(&self, _block_index: usize) -> Vec<f64> {
        vec![0.0; self.chain_count]
    }

    fn start(
        &self,
        mut batch: Batch,
        _: &mut [BlockRun<Vec<f64>>],
        control: &JobControl,
    ) -> Result<Option<BatchState>> {
        let (key, is_heated) = (self.get_step_key(batch.first_block), self.is_heated(batch.first_block));
        let start = if is_heated { Start::Dispersed } else { Start::Random };
        batch.blocks.push(self.sweeper().start(self.chain_count, start, key.named("start")));
        if is_heated {
            let sweep_count = self.plan.schedule.step_count as u64 * self.plan.schedule.sweeps_per_step / 8;
            // The cooled blocks finish their first window long before this ends, which leaves their threads idle.
            let (parallel, should_stop) = (std::mem::replace(&mut batch.parallel, true), || control.should_stop());
            anneal_random_groups(self.target, &mut batch, sweep_count, key.named("annealed"), &should_stop)?;
            seed_random_groups(self.target, &mut batch, self.modes)?;
            batch.parallel = parallel;
        }
        Ok((!control.should_stop()).then(|| batch.into()))
    }

    fn get_step_key(&self, first_block: usize) -> Key {
        if self.is_heated(first_block) { self.plan.key.named("heated") } else { self.plan.key.at(first_block as u64) }
    }

    fn get_request(&self, time: u64, _target: RoundTarget) -> ObservationRequest<'_> {
        ObservationRequest { readings: time > 0, ..ObservationRequest::default() }
    }

    /// Weights each chain for the change from the temperature of the last step to that of the next.
    fn record(&self, run: &mut BlockRun<Vec<f64>>, observation: Observation, _target: RoundTarget) {
        let (model, step, is_heated) = (self.sweeper().model(), observation.time as usize, self.is_heated(run.index));
        let change = self.get_beta_ratio(step, is_heated) - self.get_beta_ratio(step - 1, is_heated);
        let action_per_energy = model.vertex_count() as f64 / model.temperature();
        let energies = observation.readings.map_or(&[][..], |readings| &readings.energy);
        run.accumulator
            .iter_mut()
            .zip(energies)
            .for_each(|(sum, energy)| *sum -= change * (energy * action_per_energy));
    }

    fn summarize(&self, run: &mut BlockRun<Vec<f64>>, target: RoundTarget, _parallel: bool) -> Vec<Vec<f64>> {
        let Some(state) = run.state.as_ref().filter(|_| target.is_last) else { return Vec::new() };
        let mut log_weights = std::mem::take(&mut run.accumulator);
        if !self.is_heated(run.index) {
            return vec![log_weights];
        }
        let get_quartile = |group: Range<usize>| {
            -*log_weights[group.clone()].select_nth_unstable_by(group.len() / 4, f64::total_cmp).1
        };
        vec![state.block.groups().into_iter().map(get_quartile).collect()]
    }
}
