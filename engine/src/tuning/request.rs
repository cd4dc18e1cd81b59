//! The input of the planner, and the plan that follows from it without any pilot.

use std::sync::Arc;

use super::defaults::get_block_chains;
use crate::backend::Items;
use crate::chains::Sweeper;
use crate::dynamics::DEFAULT_THETA;
use crate::elimination::{BucketTree, Conditionals, PassContext};
use crate::error::Result;
use crate::jobs::SampleInputs;
use crate::key::Key;
use crate::model::Model;
use crate::options::{Dynamics, SampleOptions};
use crate::run::{Origin, RunPlan};
use crate::work::Runtime;

pub struct PlanRequest<'a> {
    pub runtime: Runtime<'a>,
    pub model: &'a Model,
    pub options: &'a SampleOptions,
    pub seed: u64,
    /// The number of initial states that the caller gave.
    pub state_count: usize,
    /// What the run counts for each vertex or edge.
    pub items: &'a [Items],
    /// Whether the caller has added observables.
    pub has_observables: bool,
    /// The dynamics that passed their trials and then failed a run.
    pub failed_dynamics: Vec<Dynamics>,
    /// The part of the budget that their trials and runs have taken.
    pub spent_cost: f64,
}

impl<'a> PlanRequest<'a> {
    /// The first request of a run.
    pub fn new(
        runtime: Runtime<'a>,
        model: &'a Model,
        options: &'a SampleOptions,
        seed: u64,
        inputs: SampleInputs<'a>,
    ) -> Self {
        let (state_count, items, has_observables) = (inputs.states.len(), inputs.items, !inputs.observables.is_empty());
        Self {
            runtime,
            model,
            options,
            seed,
            state_count,
            items,
            has_observables,
            failed_dynamics: Vec::new(),
            spent_cost: 0.0,
        }
    }

    pub(super) fn with_runtime<'b>(&'b self, runtime: Runtime<'b>) -> PlanRequest<'b> {
        PlanRequest { runtime, ..self.with_model(self.model) }
    }

    /// The same request for the residual `model`.
    pub fn with_model<'b>(&'b self, model: &'b Model) -> PlanRequest<'b> {
        PlanRequest { model, failed_dynamics: self.failed_dynamics.clone(), ..*self }
    }

    /// Sums the tables of `tree`; `None` if the monitor stops it.
    pub fn eliminate(&self, tree: BucketTree) -> Result<Option<Arc<Conditionals>>> {
        let context = PassContext::new(self.options.compute.simd, self.runtime.monitor)?;
        Ok(self.runtime.pool.install(|| Conditionals::new(tree, context))?.map(Arc::new))
    }

    /// The number of chains, if the caller fixed it.
    pub(super) fn chain_count(&self) -> Option<usize> {
        self.options.chains.or((self.state_count > 1).then_some(self.state_count))
    }

    /// A plan with `dynamics` and the values of the options, from random initial states.
    pub(super) fn build_base_plan(&self, dynamics: Dynamics) -> RunPlan {
        let options = self.options;
        RunPlan {
            key: Key::new(self.seed).named("chains"),
            dynamics,
            reason: None,
            ladder: None,
            theta: (dynamics == Dynamics::Field).then(|| options.theta.unwrap_or(DEFAULT_THETA)),
            only_sweeps: dynamics.get_profile().only_sweeps && self.runtime.backend.features().folded_tori,
            chain_count: self.chain_count().unwrap_or_else(|| get_block_chains(self.model, dynamics)),
            origin: Origin::Random,
            elimination: None,
            burn_in: options.burn_in.unwrap_or(0),
            sweeps: options.sweeps,
            measure_every: options.measure_every.unwrap_or(dynamics.get_profile().measure_every),
            count_every: None,
            thin: options.thin,
            precision: options.precision,
            snapshot_times: None,
            spent_cost: 0.0,
            allows_fast_estimators: true,
        }
    }

    pub fn create_sweeper(&self, plan: &RunPlan) -> Result<Arc<Sweeper>> {
        let span = tracing::info_span!("preparing", vertices = self.model.vertex_count());
        let create = || plan.create_sweeper(self.model, self.options.compute.simd).map(Arc::new);
        self.runtime.pool.install(|| span.in_scope(create))
    }
}

pub fn get_pilot_key(purpose: &str) -> Key {
    Key::new(0).named("pilot").named(purpose)
}
