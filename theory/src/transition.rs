//! Estimates of the critical coupling from the non-backtracking matrix. They prove nothing.
//!
//! With no field, the paramagnetic fixed point of belief propagation loses stability where the non-backtracking matrix
//! with entries tanh |J_uv| has radius 1. Under random signs the entries are tanh² J_uv.

use heatbath_engine::{Model, Monitor, Result};
use heatbath_graph_io::memory;
use serde::Serialize;

use crate::graph_statistics::GraphStatistics;
use crate::spectral::limits::IterationLimits;
use crate::spectral::matrix::CouplingMatrix;
use crate::spectral::non_backtracking::NonBacktrackingIteration;
use crate::spectral::threshold::find_threshold;

/// The `transition` object of `analyze`. Couplings are values of |K| at the model's weights and T, with no field and
/// the pinned vertices removed. All are `None` if no component then has two independent cycles of nonzero weights.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct CriticalCouplingEstimates {
    /// The estimated spectral radius r of the non-backtracking matrix, if all weights have one magnitude.
    pub non_backtracking_radius: Option<f64>,
    /// The estimated critical coupling of the ferromagnet with weights |w|: atanh(1/r) for unit weights at T = 1.
    pub critical_coupling_estimate: Option<f64>,
    /// If the model is frustrated, the estimate for random signs: atanh(1/√r) for unit weights at T = 1.
    pub spin_glass_coupling_estimate: Option<f64>,
}

impl CriticalCouplingEstimates {
    /// Computes the estimates in a bounded number of passes over the edges. All are `None` if `monitor` cancels.
    pub fn new(model: &Model, monitor: &dyn Monitor) -> Result<Self> {
        let estimates = Self::compute_estimates(model, monitor)?;
        Ok(if monitor.should_stop() { Self::default() } else { estimates })
    }

    fn compute_estimates(model: &Model, monitor: &dyn Monitor) -> Result<Self> {
        let Some(matrix) = CouplingMatrix::new(model)? else {
            let is_frustrated = model.coupling() < 0.0 && !GraphStatistics::new(model)?.bipartite;
            return Ok(Self::from_radius(model.max_degree() as f64 - 1.0, model.temperature(), is_frustrated));
        };
        // A single cycle has no transition, but its radius approaches 1 as its entries saturate.
        let core = matrix.into_multicyclic_core()?;
        if core.vertex_count() == 0 {
            return Ok(Self::default());
        }
        let is_frustrated = has_frustrated_cycle(&core, model.coupling() < 0.0)?;
        let (limits, unit_coupling) = (IterationLimits::new(&core, monitor), model.temperature() / core.max_weight());
        let mut iteration = NonBacktrackingIteration::new(&core)?;
        if core.has_uniform_magnitude() {
            return Ok(Self::from_radius(iteration.estimate_radius(None, limits), unit_coupling, is_frustrated));
        }
        let mut estimate_coupling = |exponent| {
            find_threshold(&core, exponent, limits, |entries, limits| iteration.estimate_radius(Some(entries), limits))
                .map(|threshold| threshold.scale * unit_coupling)
        };
        Ok(Self {
            non_backtracking_radius: None,
            critical_coupling_estimate: Some(estimate_coupling(1)?),
            spin_glass_coupling_estimate: is_frustrated.then(|| estimate_coupling(2)).transpose()?,
        })
    }

    /// The estimates for weights of one magnitude. `unit_coupling` is the K at which |K w| / T is 1.
    fn from_radius(radius: f64, unit_coupling: f64, is_frustrated: bool) -> Self {
        if radius <= 1.0 {
            return Self::default();
        }
        let to_coupling = |radius: f64| unit_coupling * libm::atanh(1.0 / radius);
        Self {
            non_backtracking_radius: Some(radius),
            critical_coupling_estimate: Some(to_coupling(radius)),
            spin_glass_coupling_estimate: is_frustrated.then(|| to_coupling(radius.sqrt())),
        }
    }
}

/// Whether some cycle has an odd number of negative couplings. `is_negated` reverses the sign of every weight.
fn has_frustrated_cycle(matrix: &CouplingMatrix, is_negated: bool) -> Result<bool> {
    const UNVISITED: i8 = 0;
    let get_sign = |end: usize| if (matrix.weight(end) < 0.0) == is_negated { 1 } else { -1 };
    if (0..matrix.ends().len()).all(|end| get_sign(end) == 1) {
        return Ok(false);
    }
    memory::require(5 * matrix.vertex_count() as u128, "finding a frustrated cycle")?;
    let (mut spins, mut stack) = (vec![UNVISITED; matrix.vertex_count()], Vec::new());
    for root in 0..matrix.vertex_count() {
        if spins[root] == UNVISITED {
            spins[root] = 1;
            stack.push(root as u32);
        }
        while let Some(vertex) = stack.pop() {
            for end in matrix.row(vertex as usize) {
                let (neighbour, expected) = (matrix.ends()[end], spins[vertex as usize] * get_sign(end));
                match std::mem::replace(&mut spins[neighbour as usize], expected) {
                    UNVISITED => stack.push(neighbour),
                    spin if spin != expected => return Ok(true),
                    _ => {}
                }
            }
        }
    }
    Ok(false)
}
