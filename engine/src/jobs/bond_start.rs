//! The tables of a start from random clusters.

use std::sync::Arc;

use crate::backend::Executor;
use crate::cftp::RandomClusterGraph;
use crate::error::{Error, Result};
use crate::run::Origin;

/// The tables of an origin that has bounding chains of bonds.
pub struct BondStart {
    pub graph: RandomClusterGraph,
    pub first_horizon: u64,
    /// The executor of the frustrated components, if there are any.
    pub residual_executor: Option<Arc<dyn Executor>>,
}

impl BondStart {
    pub fn new(origin: Origin, executor: &dyn Executor) -> Result<Option<Self>> {
        let Some(first_horizon) = origin.get_bond_horizon() else { return Ok(None) };
        let (model, has_spin_bounds) = (executor.sweeper().model(), origin.get_spin_horizon().is_some());
        let graph =
            RandomClusterGraph::new(model)?.filter(|graph| graph.is_complete != has_spin_bounds).ok_or_else(|| {
                Error::Invalid("the stored plan is that of a model with other frustrated components".into())
            })?;
        let load_residual = || executor.with_model(&graph.create_residual_model(model)?);
        Ok(Some(Self { residual_executor: has_spin_bounds.then(load_residual).transpose()?, graph, first_horizon }))
    }
}
