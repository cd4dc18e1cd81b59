//! Iteration counts and tolerances, as functions of a matrix's size and never of the clock.

use heatbath_engine::Monitor;

use super::matrix::CouplingMatrix;

/// The rows and entries that one power iteration visits in total, within the limits on its iteration count.
const VISIT_BUDGET: usize = 100_000_000;
const MIN_ITERATIONS: usize = 4;
const MAX_ITERATIONS: usize = 1000;

/// The stop conditions of a power iteration.
#[derive(Clone, Copy)]
pub struct IterationLimits<'a> {
    pub max_iterations: usize,
    /// The relative distance between the upper bound and the estimate at which the iteration has converged.
    pub tolerance: f64,
    pub monitor: &'a dyn Monitor,
}

impl<'a> IterationLimits<'a> {
    pub fn new(matrix: &CouplingMatrix, monitor: &'a dyn Monitor) -> Self {
        let size = (matrix.vertex_count() + matrix.ends().len()).max(1);
        Self {
            max_iterations: (VISIT_BUDGET / size).clamp(MIN_ITERATIONS, MAX_ITERATIONS),
            tolerance: (size as f64 * 1e-10).clamp(1e-6, 1e-3),
            monitor,
        }
    }

    /// The limits of one evaluation in a root search, which starts from the vector of the previous evaluation.
    pub fn for_warm_start(self) -> Self {
        Self { max_iterations: (self.max_iterations / 8).max(MIN_ITERATIONS), ..self }
    }

    /// The iteration indices. They end when the monitor cancels, but always include 0.
    pub fn iterations(self) -> impl Iterator<Item = usize> {
        (0..self.max_iterations).take_while(move |&index| index == 0 || !self.monitor.should_stop())
    }
}
