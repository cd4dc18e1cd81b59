//! The job of a [`RunPlan`]: it is run by `sample`, by its trials and by its validation chains.

use std::borrow::Cow;
use std::sync::Arc;

use parking_lot::Mutex;

use super::bond_start::BondStart;
use super::running_estimates::RunningEstimator;
use super::sample_sums::{ItemSumsList, SampleSums};
use crate::backend::{Batch, Counts, Items, Observation, ObservationRequest, SpinSelection};
use crate::chains::{Block, BlockPlan, EnergyPrecision, Lanes, Readings, Sweeper};
use crate::diagnostics::{Evidence, Outlier, SelfOverlap, Snapshot, VarianceComponents, select_snapshot_vertices};
use crate::dynamics::{BatchState, BlockState, ExactStart, Footprint, Replicas, Transition};
use crate::elimination::Conditionals;
use crate::error::Result;
use crate::estimate::{Binning, Chains, ItemSums, ItemTally, Observable, Record, UNPACKED_CHAINS};
use crate::key::Key;
use crate::monitor::Monitor;
use crate::output::{MAX_BUFFERED_SPINS, StreamEntry, Streams};
use crate::run::{BlockRun, RunPlan, SampleAccumulator};
use crate::work::{Job, JobControl, JobShape, RoundTarget, Runtime};

/// The [`JobShape::description`] of bounding chains in `sample`.
pub const EXACT_START: &str = "an exact start, which `--burn-in` replaces,";
/// A measurement takes about a microsecond even if its steps cost nothing.
const MAX_POLL_INTERVAL: u64 = 1024;

/// What a run reads and writes besides its plan and its estimates.
#[derive(Clone, Copy, Default)]
pub struct SampleInputs<'a> {
    /// The states of [`Origin::Given`](crate::run::Origin::Given), or the modes that dispersed chains also start from.
    pub states: &'a [Vec<i8>],
    pub observables: &'a [Observable<'a>],
    pub items: &'a [Items],
    pub streams: Option<&'a Streams>,
    /// The distribution of the components that the plan eliminates.
    pub conditionals: Option<&'a Arc<Conditionals>>,
    /// Whether the chains only check another run, so that the monitor gets no estimates from them.
    pub is_validation: bool,
}

pub struct SamplingJob<'a> {
    pub plan: &'a RunPlan,
    pub inputs: SampleInputs<'a>,
    pub blocks: BlockPlan,
    pub binning: Binning,
    /// The number of consecutive chains that need not be independent, because they share their sites.
    pub correlated_chains: usize,
    /// Whether the marginals are means of conditional probabilities, and not of spins.
    pub has_conditional_marginals: bool,
    /// A bound on the error of a total energy, if energies are measured with [`EnergyPrecision::Reduced`].
    pub energy_error_bound: Option<f64>,
    transition: Box<dyn Transition>,
    pub(super) bond_start: Option<BondStart>,
    monitor: &'a dyn Monitor,
    snapshot_vertices: Vec<u32>,
    running_estimator: RunningEstimator<'a>,
    /// The measurements of a block between two calls of [`RunningEstimator::report_if_due`].
    poll_interval: u64,
    /// The blocks that a trial has advanced, until the scheduler takes them.
    started_blocks: Mutex<Vec<BlockRun<SampleAccumulator>>>,
    /// The time that all blocks have reached in that trial.
    start_time: u64,
}

impl<'a> SamplingJob<'a> {
    /// Loads `sweeper`, which is from [`RunPlan::create_sweeper`], into the runtime's back end.
    pub fn new(
        runtime: Runtime<'a>,
        plan: &'a RunPlan,
        sweeper: Arc<Sweeper>,
        inputs: SampleInputs<'a>,
    ) -> Result<Self> {
        let (blocks, vertex_count) = (sweeper.plan_blocks(plan.chain_count), sweeper.model().vertex_count());
        // They need the spins on the host.
        let has_fast_estimators = plan.allows_fast_estimators && runtime.backend.features().host_operations;
        let energy_error_bound =
            has_fast_estimators.then(|| sweeper.bound_reduced_precision_error(blocks.chains(0).len())).flatten();
        // Conditional probabilities have the mean of the spins only in equilibrium.
        let has_conditional_marginals = has_fast_estimators
            && !plan.origin.is_unchecked()
            && inputs.items.iter().any(|items| items.averages_conditionals(&sweeper, blocks.chains(0).len()));
        let executor = runtime.pool.install(|| runtime.backend.load_model(sweeper))?;
        let bond_start = runtime.pool.install(|| BondStart::new(plan.origin, &*executor))?;
        let transition = plan.create_transition(executor, inputs.conditionals);
        let correlated_chains = if plan.origin.is_exact() { 1 } else { transition.count_correlated_chains() };
        let snapshot_vertices = plan.snapshot_times.map(|_| select_snapshot_vertices(vertex_count)).unwrap_or_default();
        let binning = Binning::new(plan.chain_count, correlated_chains);
        let measurement_cost = plan.measure_every as f64 * transition.estimate_step_cost(blocks.chains(0).len());
        Ok(Self {
            plan,
            inputs,
            blocks,
            binning,
            correlated_chains,
            has_conditional_marginals,
            energy_error_bound,
            transition,
            bond_start,
            monitor: runtime.monitor,
            snapshot_vertices,
            running_estimator: RunningEstimator::new(runtime.monitor, binning.has_few_chains),
            poll_interval: ((JobControl::PROGRESS_COST / measurement_cost) as u64).clamp(1, MAX_POLL_INTERVAL),
            started_blocks: Mutex::default(),
            start_time: 0,
        })
    }

    /// Continues `runs`, the first blocks of a job with the same key, origin and transition, in place of repeating their
    /// steps. They must not be past the burn-in.
    pub fn adopt_blocks(&mut self, mut runs: Vec<BlockRun<SampleAccumulator>>) -> Result<()> {
        for BlockRun { index, time, state, accumulator } in &mut runs {
            let block = &state.as_ref().expect("the trial has started its blocks").block;
            let is_snapshot_due = self.plan.snapshot_times.is_some_and(|[first_time, _]| first_time == *time);
            *accumulator = SampleAccumulator {
                tallies: self.create_tallies(block)?,
                first_snapshot: is_snapshot_due.then(|| Snapshot::new(self.sweeper(), block, &self.snapshot_vertices)),
                self_overlap: accumulator.self_overlap,
                outlier: accumulator.outlier,
                ..self.create_accumulator(*index)
            };
        }
        self.start_time = runs.get(self.blocks.block_count() - 1).map_or(0, |run| run.time);
        self.started_blocks = runs.into();
        Ok(())
    }

    fn create_tallies(&self, block: &Block) -> Result<Vec<ItemTally>> {
        let create_tally = |&items| {
            ItemTally::new(items, self.is_conditional(items), self.sweeper(), block, self.blocks.block_count())
        };
        self.inputs.items.iter().map(create_tally).collect()
    }

    pub fn sweeper(&self) -> &Sweeper {
        self.transition.sweeper()
    }

    /// The cost of a step of the largest block.
    pub fn estimate_step_cost(&self) -> f64 {
        self.transition.estimate_step_cost(self.blocks.chains(0).len())
    }

    /// The same for all blocks, as if each were the largest.
    pub fn estimate_total_step_cost(&self) -> f64 {
        self.estimate_step_cost() * self.blocks.block_count() as f64
    }

    /// Whether a block's chains share their sites, and the blocks are enough for errors to be taken between them.
    pub fn has_block_errors(&self) -> bool {
        self.correlated_chains > 1 && self.binning.width.is_multiple_of(self.correlated_chains)
    }

    fn is_conditional(&self, items: Items) -> bool {
        self.has_conditional_marginals && items == Items::Vertices
    }

    /// The index of the draw that is saved at `time`.
    fn get_draw_index(&self, time: u64, target: RoundTarget) -> Option<u64> {
        match self.plan.thin {
            _ if !self.inputs.streams.is_some_and(Streams::has_draws) => None,
            Some(thin) => self.is_on_interval(time, thin).then(|| (time - self.plan.burn_in) / thin - 1),
            None => (target.is_last && time == target.time).then_some(0),
        }
    }

    fn is_on_interval(&self, time: u64, interval: u64) -> bool {
        time > self.plan.burn_in && (time - self.plan.burn_in).is_multiple_of(interval)
    }

    fn add_measurement(&self, run: &mut BlockRun<SampleAccumulator>, time: u64, readings: &Readings, view: Chains) {
        let (accumulator, chains) = (&mut run.accumulator, self.blocks.chains(run.index));
        let mut custom = vec![0.0; self.inputs.observables.len() * chains.len()];
        for (observable, values) in self.inputs.observables.iter().zip(custom.chunks_mut(chains.len())) {
            (observable.measure)(view, values);
        }
        self.sweeper().vectorize(
            #[inline(always)]
            || {
                accumulator.record.add(readings, &custom);
                let [magnetization, energy, staggered, abs_magnetization] = &mut accumulator.chain_sums;
                magnetization.add(&readings.magnetization, |m| m);
                energy.add(&readings.energy, |e| e);
                staggered.add(&readings.staggered, |m| m);
                abs_magnetization.add(&readings.magnetization, f64::abs);
            },
        );
        if let Some(streams) = self.inputs.streams {
            streams.write_trace(
                chains.start,
                accumulator.measurement_count,
                time - self.plan.burn_in,
                readings,
                &custom,
            );
        }
        accumulator.measurement_count += 1;
        accumulator.last_measured_time = Some(time);
        if accumulator.measurement_count.is_multiple_of(self.poll_interval) && !self.inputs.is_validation {
            let measured_sweeps = chains.len() as f64 * (time - self.plan.burn_in) as f64;
            self.running_estimator.report_if_due(measured_sweeps, || Cow::Owned(accumulator.record.to_table()));
        }
    }
}

impl Job for SamplingJob<'_> {
    type Accumulator = SampleAccumulator;
    type Sums = SampleSums;

    fn transition(&self) -> &dyn Transition {
        &*self.transition
    }

    fn get_shape(&self) -> JobShape<'_> {
        let horizons = [self.plan.origin.get_spin_horizon(), self.plan.origin.get_bond_horizon()];
        let start_steps = horizons.into_iter().flatten().sum();
        JobShape {
            description: (start_steps > 0).then_some(EXACT_START),
            block_count: self.blocks.block_count(),
            chain_count: self.blocks.chains(0).len(),
            start_steps,
            start_time: self.start_time,
            started_block_count: self.started_blocks.lock().len(),
            has_bounds: horizons[0].is_some(),
            is_batchable: !self.plan.dynamics.get_profile().requirements.host_operations,
            items: self.inputs.items,
        }
    }

    fn estimate_footprint(&self) -> Footprint {
        let (sweeper, chain_count, inputs) = (self.sweeper(), self.blocks.chains(0).len(), &self.inputs);
        let tallies = inputs
            .items
            .iter()
            .map(|&items| ItemTally::estimate_bytes(items, self.is_conditional(items), sweeper, chain_count));
        let has_second_block = self.plan.origin.get_spin_horizon().is_some() || self.plan.origin.is_dispersed();
        let unpacked_spins = chain_count.min(UNPACKED_CHAINS) * sweeper.model().vertex_count();
        Footprint {
            shared: inputs.streams.map_or(0, |streams| streams.kept_bytes),
            per_block: 2 * Record::estimate_bytes(self.binning, chain_count, inputs.observables.len())
                + size_of::<Lanes>() * self.snapshot_vertices.len()
                + tallies.sum::<usize>(),
            per_running_block: usize::from(has_second_block) * sweeper.block_bytes(chain_count)
                + self.bond_start.as_ref().map_or(0, |start| start.graph.estimate_bytes(chain_count))
                + usize::from(!inputs.observables.is_empty()) * unpacked_spins
                + usize::from(inputs.streams.is_some_and(Streams::has_draws)) * 3 * MAX_BUFFERED_SPINS,
        }
    }

    fn create_accumulator(&self, block_index: usize) -> SampleAccumulator {
        SampleAccumulator {
            horizon: None,
            measurement_count: 0,
            last_measured_time: None,
            record: Record::new(self.binning, self.blocks.chains(block_index), self.inputs.observables.len()),
            tallies: Vec::new(),
            chain_sums: Default::default(),
            first_snapshot: None,
            self_overlap: SelfOverlap::default(),
            outlier: Outlier::default(),
            draws: Default::default(),
        }
    }

    fn take_started_block(&self, block_index: usize) -> Option<BlockRun<SampleAccumulator>> {
        self.started_blocks.lock().extract_if(.., |run| run.index == block_index).next()
    }

    fn start(
        &self,
        mut batch: Batch,
        runs: &mut [BlockRun<SampleAccumulator>],
        control: &JobControl,
    ) -> Result<Option<BatchState>> {
        if control.should_stop() || !self.fill_initial_states(&mut batch, runs, control)? {
            return Ok(None);
        }
        for (run, block) in runs.iter_mut().zip(&batch.blocks) {
            run.accumulator.tallies = self.create_tallies(block)?;
        }
        let (key, should_stop) = (self.get_origin_key(batch.first_block).named("mover"), &|| control.should_stop());
        self.transition
            .initialize(batch, runs[0].accumulator.horizon.map(|horizon| ExactStart { horizon, key, should_stop }))
    }

    fn get_step_key(&self, first_block: usize) -> Key {
        self.transition.executor().derive_key(self.plan.key, "sweeps", first_block)
    }

    fn get_request(&self, time: u64, target: RoundTarget) -> ObservationRequest<'_> {
        let is_due = |interval| (target.is_last && time == target.time) || self.is_on_interval(time, interval);
        let readings = is_due(self.plan.measure_every);
        let has_counts = is_due(self.plan.get_count_interval());
        let snapshot = self.plan.snapshot_times.and_then(|times| times.iter().rposition(|&other| other == time));
        let reads_all_spins = self.get_draw_index(time, target).is_some()
            || (readings && !self.inputs.observables.is_empty())
            || (snapshot == Some(1) && self.plan.origin.is_dispersed());
        let spins = match snapshot {
            _ if reads_all_spins => SpinSelection::All,
            Some(_) => SpinSelection::Vertices(&self.snapshot_vertices),
            None => SpinSelection::None,
        };
        let counts = if has_counts { self.inputs.items } else { &[] };
        let energy_precision = self.energy_error_bound.map_or(EnergyPrecision::Full, |_| EnergyPrecision::Reduced);
        ObservationRequest { readings, energy_precision, counts, spins }
    }

    fn record(
        &self,
        run: &mut BlockRun<SampleAccumulator>,
        Observation { time, readings, block }: Observation,
        target: RoundTarget,
    ) {
        let (sweeper, view) = (self.sweeper(), Chains { sweeper: self.sweeper(), block });
        if let Some(readings) = readings {
            self.add_measurement(run, time, readings, view);
        }
        let accumulator = &mut run.accumulator;
        if let Some((draw, streams)) = self.get_draw_index(time, target).zip(self.inputs.streams) {
            accumulator.draws.add(streams, view, self.blocks.chains(run.index).start, draw as usize);
        }
        self.inputs.streams.inspect(|streams| streams.report_failures(self.monitor));
        let Some([first_time, second_time]) = self.plan.snapshot_times else { return };
        let take_snapshot = || Snapshot::new(sweeper, block, &self.snapshot_vertices);
        if time == first_time {
            accumulator.first_snapshot = Some(take_snapshot());
        } else if let Some(first) = accumulator.first_snapshot.as_ref().filter(|_| time == second_time) {
            accumulator.self_overlap =
                SelfOverlap::new(first, &take_snapshot(), block.chain_count(), self.inputs.states.len());
            if self.plan.origin.is_dispersed() {
                accumulator.outlier = Outlier::new(sweeper, block, self.transition.has_collective_flips());
                accumulator.first_snapshot = None;
            }
        }
    }

    fn add_counts(&self, accumulator: &mut SampleAccumulator, items_index: usize, block: &Block, counts: Counts) {
        accumulator.tallies[items_index].add(self.sweeper(), block, counts);
    }

    fn max_counted_measurements(&self, accumulator: &SampleAccumulator) -> u64 {
        accumulator.tallies.iter().map(ItemTally::max_added_measurements).min().unwrap_or(u64::MAX)
    }

    fn report_partial_sums(&self, sums: &SampleSums) {
        self.running_estimator.report_if_due(sums.measured_sweeps, || Cow::Borrowed(&sums.table));
    }

    fn write_entry(&self, entry: StreamEntry) {
        if let Some(streams) = self.inputs.streams {
            streams.write_entry(entry);
        }
    }

    fn summarize(&self, run: &mut BlockRun<SampleAccumulator>, target: RoundTarget, parallel: bool) -> SampleSums {
        let BlockRun { time, state: Some(BlockState { block, replicas, .. }), accumulator, .. } = run else {
            return SampleSums::default();
        };
        if let Some(streams) = self.inputs.streams {
            std::mem::take(&mut accumulator.draws).flush(streams);
        }
        let (chain_count, groups) = (block.chain_count(), block.groups());
        let measured_sweeps = accumulator.last_measured_time.map_or(0, |time| time - self.plan.burn_in);
        let passes = match self.transition.count_passes(chain_count) {
            // The spins are drawn only to be measured.
            0 => accumulator.measurement_count as f64,
            passes => *time as f64 * passes as f64,
        };
        let is_final = target.is_last && accumulator.last_measured_time == Some(target.time);
        let tallies = accumulator.tallies.iter().filter(|_| is_final);
        let mut items: Vec<_> = tallies.map(|tally| tally.summarize(self.sweeper(), block, parallel)).collect();
        if self.has_block_errors() {
            items.iter_mut().for_each(ItemSums::merge_cells);
        }
        SampleSums {
            chain_count: if accumulator.measurement_count > 0 { chain_count } else { 0 },
            measured_sweeps: chain_count as f64 * measured_sweeps as f64,
            total_sweeps: chain_count as f64 * (passes + accumulator.horizon.unwrap_or(0) as f64),
            horizon: accumulator.horizon,
            table: accumulator.record.to_table(),
            evidence: Evidence {
                variances: accumulator.chain_sums.each_ref().map(|sums| VarianceComponents::new(sums, &groups)),
                self_overlap: accumulator.self_overlap,
                outlier: accumulator.outlier,
                exchange: replicas.as_ref().map(Replicas::get_statistics).unwrap_or_default(),
            },
            items: ItemSumsList(items),
        }
    }
}
