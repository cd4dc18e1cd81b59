//! The one budget of a run without an exact start. It covers the mode search, the trials, the run and its retries.
//!
//! Costs are in the units of `Sweeper::sweep_cost`, so the clock affects no choice.

use std::ops::Range;

use super::request::PlanRequest;
use crate::monitor::{Phase, Stage};
use crate::options::Dynamics;

/// The budget of a model of up to [`BASE_VERTICES`]: 40 s of one core.
const BASE_COST: f64 = 1.2e12;
/// Above this size the budget grows as the root of the vertex count, by at most [`MAX_SIZE_FACTOR`].
const BASE_VERTICES: f64 = 1e4;
const MAX_SIZE_FACTOR: f64 = 8.0;
/// The factor on the budget if the user named cluster moves or tempering.
const NAMED_FACTOR: f64 = 16.0;

pub struct Budget {
    pub total: f64,
    pub spent: f64,
}

impl Budget {
    pub fn new(request: &PlanRequest) -> Self {
        let size_factor = (request.model.vertex_count() as f64 / BASE_VERTICES).sqrt().clamp(1.0, MAX_SIZE_FACTOR);
        let is_named = matches!(request.options.dynamics, Dynamics::Cluster | Dynamics::Tempering);
        Self { total: BASE_COST * size_factor * if is_named { NAMED_FACTOR } else { 1.0 }, spent: request.spent_cost }
    }

    pub fn get_remaining(&self) -> f64 {
        self.total - self.spent
    }

    /// The stage whose progress runs from `costs.start` to `costs.end` past what is spent.
    pub fn to_stage(&self, costs: Range<f64>) -> Stage {
        Stage { phase: Phase::Tuning, work: self.spent + costs.start..self.spent + costs.end, total: self.total }
    }
}
