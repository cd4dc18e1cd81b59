//! Finds the cheapest exact method for a model: elimination, bounding chains of spins, or those of bonds.
//!
//! Narrow components are eliminated first, and the other methods see only the *residual* model.

use std::sync::Arc;

use super::coupling_pilot::{PilotBudget, run_coupling_pilot};
use super::defaults::{MIN_CLUSTER_CHAINS, get_block_chains};
use super::request::{PlanRequest, get_pilot_key};
use super::selector::Rejection;
use crate::backend::CpuExecutor;
use crate::cftp::{BOUNDING_COST, BondPilot, CouplingPilot, RandomClusterGraph};
use crate::chains::{Clusters, Sweeper};
use crate::dynamics::load_rung;
use crate::elimination::{BucketTree, LARGE_ENTRIES, MODERATE_ENTRIES, Purpose, get_cheap_entries};
use crate::error::{Result, skip_if_out_of_memory};
use crate::model::{FreeSpins, Model};
use crate::options::{Dynamics, StartFrom};
use crate::run::{Origin, RunPlan};

/// The table entries up to which elimination comes first in a run that only draws its initial states.
const SAMPLES_ONLY_ENTRIES: u64 = 1 << 20;
/// Up to this horizon the bounding chains of spins are faster than those of bonds.
const MAX_FAST_HORIZON: u64 = 512;
/// A run of plain sweeps costs about this many of its starts, and so must save that much more on each.
const HORIZONS_PER_RUN: f64 = 4.0;
/// Up to this many vertices the pilot of the bonds may precede that of the spins.
const MAX_BONDS_FIRST_VERTICES: usize = 1 << 15;
/// About how many edges the estimate of the branching ratio reads.
const MAX_SAMPLED_EDGES: usize = 1 << 15;
/// What exact samples of bonds cost for all chains by default, in the units of [`Sweeper::sweep_cost`]; and the most
/// that they may cost.
const DEFAULT_BOND_COST: f64 = 3e10;
const MAX_BOND_COST: f64 = 2e11;
/// The factor on that limit where the user requires an exact start.
const REQUIRED_COST_FACTOR: f64 = 30.0;
/// One such sample may also cost this many cluster updates, which a diagnosed start with its trials would take.
const DIAGNOSED_START_STEPS: f64 = 256.0;

/// The state of the search, and its result.
pub struct ExactSearch<'a> {
    request: &'a PlanRequest<'a>,
    /// Its origin is exact if a method was found.
    pub plan: RunPlan,
    /// The components that are eliminated.
    pub tree: Option<BucketTree>,
    /// The model that the dynamics sees.
    pub model: Model,
    /// The sweeper of that model and the plan, if a pilot needed it.
    pub sweeper: Option<Arc<Sweeper>>,
    pub coupling_pilot: Option<CouplingPilot>,
    /// The cost of one chain's sample of bonds, if that is the method.
    pub bond_sample_cost: f64,
}

impl<'a> ExactSearch<'a> {
    pub fn new(request: &'a PlanRequest<'a>, plan: RunPlan) -> Self {
        Self {
            request,
            plan,
            tree: None,
            model: request.model.clone(),
            sweeper: None,
            coupling_pilot: None,
            bond_sample_cost: 0.0,
        }
    }

    /// Tries the methods that the options allow. Returns a rejection if they require one and there is none.
    pub fn run(&mut self) -> Result<Option<Rejection>> {
        let options = self.request.options;
        if options.start == StartFrom::Elimination || options.dynamics == Dynamics::Elimination {
            return match BucketTree::select_complete(self.request.model, Purpose::Distribution)? {
                Ok(tree) => self.set_tree(tree).map(|_| None),
                Err(cause) => Ok(Some(Rejection::NoElimination(cause))),
            };
        }
        if options.start == StartFrom::RandomCluster {
            let Some(graph) = RandomClusterGraph::new(&self.model)?.filter(|graph| graph.is_complete) else {
                return Ok(Some(Rejection::Frustrated));
            };
            let max_sample_cost = REQUIRED_COST_FACTOR * self.get_max_bond_cost(MIN_CLUSTER_CHAINS);
            return Ok((!self.try_bond_graph(&graph, max_sample_cost, None)?).then_some(Rejection::NoBondCoalescence));
        }
        // A dynamics that the user named, or that runs on a device, may be frozen where only the other methods are exact.
        // It must then fail its diagnostics, unless the user required an exact start for a run of fixed length.
        let is_required = options.start != StartFrom::Auto;
        let allows_frozen_dynamics =
            is_required && options.precision.is_none() && options.dynamics != Dynamics::Tempering;
        let is_found = if options.start != StartFrom::Cftp && (self.is_dynamics_automatic() || allows_frozen_dynamics) {
            self.try_all_methods(is_required)?
        } else {
            self.try_spin_cftp(if is_required { PilotBudget::LONG } else { PilotBudget::SHORT })?
        };
        Ok((is_required && !is_found).then_some(Rejection::NoCoalescence))
    }

    /// Tries the methods in the order of their cost, and returns whether one has succeeded.
    fn try_all_methods(&mut self, is_required: bool) -> Result<bool> {
        let is_automatic = self.is_dynamics_automatic();
        let cheap_entries =
            if self.request.options.sweeps == Some(0) { SAMPLES_ONLY_ENTRIES } else { get_cheap_entries(&self.model) };
        if is_automatic && self.try_elimination(cheap_entries)? {
            return Ok(true);
        }
        let chain_count = self.request.chain_count().unwrap_or(0).max(MIN_CLUSTER_CHAINS);
        let max_bond_cost = self.get_max_bond_cost(chain_count);
        let max_sweeps = if is_automatic { self.find_competitive_horizon(max_bond_cost)? } else { u64::MAX };
        if self.try_spin_cftp(PilotBudget { max_sweeps, ..PilotBudget::SHORT })? {
            if let Some(cost) = self.get_slow_sample_cost().filter(|_| is_automatic) {
                self.try_bond_cftp(cost.min(max_bond_cost), None)?;
            }
            return Ok(true);
        }
        let mut has_tried_bonds = false;
        for max_entries in [MODERATE_ENTRIES, LARGE_ENTRIES] {
            let previous_plan = self.plan.elimination;
            if self.try_elimination(max_entries)? {
                return Ok(true);
            }
            let has_new_residual = self.plan.elimination != previous_plan;
            if (has_new_residual && self.try_spin_cftp(PilotBudget::SHORT)?)
                || ((has_new_residual || !has_tried_bonds)
                    && self.try_bond_cftp(max_bond_cost, Some(PilotBudget::SHORT))?)
            {
                return Ok(true);
            }
            has_tried_bonds = true;
        }
        Ok(is_required
            && (self.try_bond_cftp(REQUIRED_COST_FACTOR * max_bond_cost, Some(PilotBudget::LONG))?
                || self.try_spin_cftp(PilotBudget::LONG)?))
    }

    /// The sweeper of the model and the plan as they are now.
    pub fn get_sweeper(&mut self) -> Result<Arc<Sweeper>> {
        let sweeper =
            self.sweeper.take().map_or_else(|| self.request.with_model(&self.model).create_sweeper(&self.plan), Ok)?;
        Ok(self.sweeper.insert(sweeper).clone())
    }

    /// Whether a method may replace the plain sweeps by the dynamics that suits it.
    fn is_dynamics_automatic(&self) -> bool {
        self.request.options.dynamics == Dynamics::Auto && self.has_host_operations()
    }

    fn has_host_operations(&self) -> bool {
        self.request.runtime.backend.features().host_operations
    }

    fn switch_dynamics(&mut self, dynamics: Dynamics, reason: &str) {
        if self.is_dynamics_automatic() {
            let (elimination, reason) = (self.plan.elimination, Some(reason.into()));
            self.plan = RunPlan { elimination, reason, ..self.request.build_base_plan(dynamics) };
            self.sweeper = None;
        }
    }

    /// Returns whether the whole model is eliminated.
    fn set_tree(&mut self, tree: BucketTree) -> Result<bool> {
        let is_complete = tree.is_complete();
        (self.plan.elimination, self.model, self.sweeper) =
            (Some(tree.get_plan()), tree.create_residual_model()?, None);
        if is_complete {
            self.switch_dynamics(Dynamics::Elimination, "The model is narrow enough for variable elimination.");
            self.plan.origin = Origin::Eliminated;
        }
        self.tree = Some(tree);
        Ok(is_complete)
    }

    /// Eliminates the components that `max_entries` allows, and returns whether that is all of them.
    fn try_elimination(&mut self, max_entries: u64) -> Result<bool> {
        let PlanRequest { model, options, runtime, .. } = *self.request;
        if runtime.monitor.should_stop() {
            return Ok(false);
        }
        let time_entries =
            options.time_limit.map_or(u64::MAX, |limit| Purpose::Distribution.get_max_entries(limit.0.as_secs_f64()));
        let eliminated_count = self.plan.elimination.map_or(0, |plan| plan.vertex_count);
        match BucketTree::select_affordable(model, max_entries.min(time_entries), Purpose::Distribution)? {
            Some(tree)
                if tree.is_complete() || (self.has_host_operations() && tree.vertices().len() > eliminated_count) =>
            {
                self.set_tree(tree)
            }
            _ => Ok(false),
        }
    }

    /// Runs the pilot of the model, after those of the plan's ladder until one does not coalesce.
    fn try_spin_cftp(&mut self, budget: PilotBudget) -> Result<bool> {
        let (sweeper, runtime) = (self.get_sweeper()?, self.request.runtime);
        let (_span, chain_count) =
            (tracing::info_span!("coupling").entered(), sweeper.plan_blocks(self.plan.chain_count).chains(0).len());
        let run_pilot = |sweeper: &Arc<Sweeper>| {
            run_coupling_pilot(runtime, sweeper, chain_count, budget, get_pilot_key("coupling"))
        };
        for &beta_ratio in self.plan.ladder.iter().flat_map(|ladder| &ladder.beta_ratios[1..]) {
            let rung = runtime.pool.install(|| load_rung(&CpuExecutor(sweeper.clone()), beta_ratio))?;
            if !self.coupling_pilot.insert(run_pilot(rung.sweeper())?).met {
                return Ok(false);
            }
        }
        let Some(first_horizon) = self.coupling_pilot.insert(run_pilot(&sweeper)?).first_horizon else {
            return Ok(false);
        };
        self.plan.origin = Origin::Exact { first_horizon };
        if self.request.options.dynamics == Dynamics::Auto {
            self.plan.reason = Some("The bounding chains coalesced, so plain sweeps mix fast.".into());
        }
        Ok(true)
    }

    /// The cost of one sample by the bounding chains of spins, if their horizon is long.
    fn get_slow_sample_cost(&self) -> Option<f64> {
        let (sweeper, horizon) = (self.sweeper.as_ref()?, self.coupling_pilot.as_ref()?.first_horizon?);
        (horizon > MAX_FAST_HORIZON).then(|| horizon as f64 * estimate_bounding_cost(sweeper, &self.plan))
    }

    /// The horizon up to which the bounding chains of spins are worth a pilot. Past the estimated transition it is long,
    /// and on a small model the pilot of the bonds then shows much sooner that they are cheaper.
    fn find_competitive_horizon(&mut self, max_bond_cost: f64) -> Result<u64> {
        if self.model.vertex_count() > MAX_BONDS_FIRST_VERTICES || estimate_branching_ratio(&self.model)? <= 1.0 {
            return Ok(u64::MAX);
        }
        let graph = RandomClusterGraph::new(&self.model)?.filter(|graph| graph.is_complete);
        let Some(pilot) = graph.and_then(|graph| self.run_bond_pilot(&graph, max_bond_cost)) else {
            return Ok(u64::MAX);
        };
        let sweep_cost = estimate_bounding_cost(&*self.get_sweeper()?, &self.plan);
        Ok(MAX_FAST_HORIZON.max((pilot.sample_cost / (HORIZONS_PER_RUN * sweep_cost)) as u64))
    }

    fn run_bond_pilot(&self, graph: &RandomClusterGraph, max_sample_cost: f64) -> Option<BondPilot> {
        let (_span, runtime) = (tracing::info_span!("bonds").entered(), self.request.runtime);
        runtime
            .pool
            .install(|| graph.run_pilot(max_sample_cost, get_pilot_key("bonds"), &|| runtime.monitor.should_stop()))
    }

    /// The most that one sample of bonds may cost in a run of `chain_count` chains.
    fn get_max_bond_cost(&self, chain_count: usize) -> f64 {
        let update_cost = Clusters::estimate_cost(&self.model, MIN_CLUSTER_CHAINS) / MIN_CLUSTER_CHAINS as f64;
        (MAX_BOND_COST / chain_count as f64).max(DIAGNOSED_START_STEPS * update_cost)
    }

    /// As [`Self::try_bond_graph`], where other methods remain if the graph of bonds does not fit in memory.
    fn try_bond_cftp(&mut self, max_sample_cost: f64, spin_budget: Option<PilotBudget>) -> Result<bool> {
        if self.request.runtime.monitor.should_stop() {
            return Ok(false);
        }
        let spin_budget = spin_budget.filter(|_| self.has_host_operations());
        let graph = skip_if_out_of_memory(RandomClusterGraph::new(&self.model))?;
        graph.map_or(Ok(false), |graph| self.try_bond_graph(&graph, max_sample_cost, spin_budget))
    }

    /// Runs the pilot of the bonds, and that of the spins of any frustrated components, which need a `spin_budget`.
    fn try_bond_graph(
        &mut self,
        graph: &RandomClusterGraph,
        max_sample_cost: f64,
        spin_budget: Option<PilotBudget>,
    ) -> Result<bool> {
        if !graph.is_complete && spin_budget.is_none() {
            return Ok(false);
        }
        let Some(pilot) = self.run_bond_pilot(graph, max_sample_cost) else { return Ok(false) };
        let mut origin = Origin::RandomCluster { first_horizon: pilot.first_horizon };
        if let Some(budget) = spin_budget.filter(|_| !graph.is_complete) {
            let residual = graph.create_residual_model(&self.model)?;
            let request = self.request.with_model(&residual);
            let mut search = ExactSearch::new(&request, self.plan.clone());
            search.try_spin_cftp(budget)?;
            let Some(spin_horizon) = search.plan.origin.get_spin_horizon() else { return Ok(false) };
            origin = Origin::Combined { first_horizons: [spin_horizon, pilot.first_horizon] };
            self.coupling_pilot = search.coupling_pilot;
        }
        self.switch_dynamics(Dynamics::Cluster, "The bounding chains of bonds coalesced, so cluster moves mix fast.");
        (self.plan.origin, self.bond_sample_cost) = (origin, pilot.sample_cost);
        if self.request.chain_count().is_none() {
            let affordable_chains = ((DEFAULT_BOND_COST / pilot.sample_cost) as usize).max(MIN_CLUSTER_CHAINS);
            self.plan.chain_count =
                get_block_chains(&self.model, self.plan.dynamics).min(1 << affordable_chains.ilog2());
            self.sweeper = None;
        }
        Ok(true)
    }
}

/// The cost of a sweep of one chain's bounds.
fn estimate_bounding_cost(sweeper: &Sweeper, plan: &RunPlan) -> f64 {
    let chain_count = sweeper.plan_blocks(plan.chain_count).chains(0).len();
    BOUNDING_COST * sweeper.sweep_cost(chain_count) / chain_count as f64
}

/// The mean influence tanh |K w / T| that an edge passes on to the next edges. It estimates the spectral radius of the
/// non-backtracking matrix of influences, which is 1 at the transition of a sparse random graph.
fn estimate_branching_ratio(model: &Model) -> Result<f64> {
    let (spins, mut incoming, mut outgoing) = (FreeSpins::new(model)?, 0.0, 0.0);
    for vertex in spins.vertices().step_by(model.edge_count().div_ceil(MAX_SAMPLED_EDGES).max(1)) {
        let influences = spins.neighbours(vertex).map(|(_, coupling)| libm::tanh(coupling.abs()));
        let (sum, squares) = influences.fold((0.0, 0.0), |(sum, squares), x| (sum + x, squares + x * x));
        (incoming, outgoing) = (incoming + sum, outgoing + sum * sum - squares);
    }
    Ok(outgoing / incoming.max(f64::MIN_POSITIVE))
}
