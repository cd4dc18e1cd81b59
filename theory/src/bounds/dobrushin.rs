//! Dobrushin's influence matrix A (Lemma 8.5): its norms in linear time, and the whole matrix of a small model.
//!
//! A(u, v) is the largest change in P(s_v = +1) from flipping u. With coupling J between them and a field x on v from
//! all other terms, the change is (tanh(x + J) − tanh(x − J)) / 2, which is largest at the smallest |x|.

use heatbath_engine::{Model, Result};
use heatbath_graph_io::memory;
use nalgebra::DMatrix;
use rayon::prelude::*;
use serde::Serialize;

use crate::graph_statistics::has_vertex_far_from_pins;
use crate::small_model::SmallModel;

/// The norms of A, and the marginal bound α of Lemma 8.5. Pinned vertices act as fields.
#[derive(Clone, Debug, Serialize)]
pub struct Dobrushin {
    /// ‖A‖₁: the largest total influence on one vertex.
    pub one_norm: f64,
    /// ‖A‖∞: the largest total influence of one vertex.
    pub inf_norm: f64,
    /// √(‖A‖₁ ‖A‖∞), which is at least ‖A‖₂.
    pub two_norm: f64,
    /// Whether ‖A‖₁ and ‖A‖∞ are exact. With unequal |J|, minimising |x| is a subset-sum problem, so x is relaxed to
    /// the interval between its extremes and both norms are upper bounds.
    pub exact: bool,
    /// log₁₀ α, where α is the smallest conditional probability of a spin given all the others.
    pub log10_least_marginal: f64,
}

/// The terms of an unpinned vertex's local field, divided by T.
#[derive(Clone, Copy, Default)]
struct LocalField {
    /// |h|, including the contribution of pinned neighbours.
    field: f64,
    /// Σ |J| over its unpinned neighbours.
    coupling_sum: f64,
}

impl LocalField {
    /// The smallest |x| for an edge with |J| = `magnitude`. If all edges have that magnitude, x has spacing 2|J|.
    fn min_abs_field(self, magnitude: f64, uniform_magnitude: bool) -> f64 {
        let excess = (self.coupling_sum - magnitude).max(0.0) - self.field;
        if excess <= 0.0 {
            -excess
        } else if uniform_magnitude {
            libm::remainder(excess, 2.0 * magnitude).abs()
        } else {
            0.0
        }
    }
}

/// sinh 2J / (cosh 2x + cosh 2J), in a form that cannot overflow to ∞/∞.
fn edge_influence(magnitude: f64, min_field: f64) -> f64 {
    if min_field == 0.0 {
        return libm::tanh(magnitude);
    }
    let numerator = -libm::expm1(-4.0 * magnitude);
    let [growing, decaying] = [min_field - magnitude, -min_field - magnitude].map(|x| libm::exp(2.0 * x));
    numerator / (2.0 - numerator + growing + decaying)
}

impl Dobrushin {
    /// Computes the norms. The edges of a torus in a uniform field are not built unless its pins are dense.
    pub fn new(model: &Model) -> Result<Self> {
        let scale = model.coupling() / model.temperature();
        let uniform_magnitude = model.weight_magnitude().map(|magnitude| scale.abs() * magnitude);
        let [one_norm, inf_norm, max_field] = match (model.torus_sides(), model.uniform_field()) {
            // Pins only lower the entries of A, so a vertex far from them attains both norms.
            (Some(_), Some(field)) if has_vertex_far_from_pins(model) => {
                let (degree, magnitude) = (model.max_degree() as f64, scale.abs());
                let local = LocalField { field: field.abs() / model.temperature(), coupling_sum: degree * magnitude };
                let norm = degree * edge_influence(magnitude, local.min_abs_field(magnitude, true));
                [norm, norm, local.field + local.coupling_sum]
            }
            _ => compute_norms(model, uniform_magnitude)?,
        };
        let log_min_marginal = -2.0 * max_field - libm::log1p(libm::exp(-2.0 * max_field));
        Ok(Self {
            one_norm,
            inf_norm,
            two_norm: (one_norm * inf_norm).sqrt(),
            exact: uniform_magnitude.is_some(),
            log10_least_marginal: log_min_marginal / std::f64::consts::LN_10,
        })
    }
}

/// ‖A‖₁, ‖A‖∞, and the largest absolute local field over all vertices and states.
fn compute_norms(model: &Model, uniform_magnitude: Option<f64>) -> Result<[f64; 3]> {
    let (graph, weights, scale) = (model.graph()?, model.weights(), model.coupling() / model.temperature());
    memory::require((graph.vertex_count() * (size_of::<LocalField>() + 9)) as u128, "the Dobrushin norms")?;
    let mut pins = vec![0; if model.pins().is_empty() { 0 } else { graph.vertex_count() }];
    model.pins().iter().for_each(|&(vertex, spin)| pins[vertex as usize] = spin);
    let pin = |vertex: usize| pins.get(vertex).copied().unwrap_or(0);
    let edges = |vertex: usize| {
        let ends = graph.offsets()[vertex]..graph.offsets()[vertex + 1];
        ends.map(|end| (graph.ends()[end] as usize, scale * weights.map_or(1.0, |weights| weights[end])))
    };
    let local_field = |vertex: usize| {
        let (mut field, mut coupling_sum) = (model.field(vertex as u32) / model.temperature(), 0.0);
        for (neighbour, coupling) in edges(vertex) {
            match pin(neighbour) {
                0 => coupling_sum += coupling.abs(),
                spin => field += coupling * f64::from(spin),
            }
        }
        LocalField { field: field.abs(), coupling_sum }
    };
    let local_fields: Vec<LocalField> = (0..graph.vertex_count()).into_par_iter().map(local_field).collect();
    // With a uniform |J|, every neighbour has the same influence on a vertex.
    let uniform_influences: Option<Vec<f64>> = uniform_magnitude
        .map(|j| local_fields.par_iter().map(|local| edge_influence(j, local.min_abs_field(j, true))).collect());
    let sums = |vertex: usize| {
        let (mut column_sum, mut row_sum) = (0.0, 0.0);
        for (neighbour, coupling) in edges(vertex).filter(|&(neighbour, _)| pin(neighbour) == 0) {
            let [inward, outward] = match &uniform_influences {
                Some(uniform_influences) => [uniform_influences[vertex], uniform_influences[neighbour]],
                None => {
                    let magnitude = coupling.abs();
                    let [x_in, x_out] = [vertex, neighbour].map(|v| local_fields[v].min_abs_field(magnitude, false));
                    let inward = edge_influence(magnitude, x_in);
                    [inward, if x_out == x_in { inward } else { edge_influence(magnitude, x_out) }]
                }
            };
            column_sum += inward;
            row_sum += outward;
        }
        [column_sum, row_sum, local_fields[vertex].field + local_fields[vertex].coupling_sum]
    };
    let unpinned = (0..graph.vertex_count()).into_par_iter().filter(|&vertex| pin(vertex) == 0);
    Ok(unpinned.map(sums).reduce(|| [0.0; 3], |a, b| std::array::from_fn(|i| a[i].max(b[i]))))
}

/// The exact A of a model small enough to enumerate, with the influence of u on v in row u and column v.
pub fn dobrushin_matrix(model: &Model) -> Result<DMatrix<f64>> {
    let small = SmallModel::new(model)?;
    let mut matrix = DMatrix::zeros(model.vertex_count(), model.vertex_count());
    for (to, &v) in small.unpinned.iter().enumerate() {
        let neighbours: Vec<usize> = (0..small.bit_count()).filter(|&from| small.coupling(from, to) != 0.0).collect();
        for &from in &neighbours {
            let others = neighbours.iter().filter(|&&other| other != from).map(|&other| small.coupling(other, to));
            let min_field = min_abs_signed_sum(small.field(to), &others.collect::<Vec<_>>());
            matrix[(small.unpinned[from], v)] = edge_influence(small.coupling(from, to).abs(), min_field);
        }
    }
    Ok(matrix)
}

/// The minimum of |field ± c₁ ± c₂ …|, by a meet-in-the-middle search.
fn min_abs_signed_sum(field: f64, couplings: &[f64]) -> f64 {
    let signed_sums = |start: f64, terms: &[f64]| -> Vec<f64> {
        terms.iter().fold(vec![start], |sums, term| sums.iter().flat_map(|sum| [sum - term, sum + term]).collect())
    };
    let (first, second) = couplings.split_at(couplings.len() / 2);
    let mut sorted = signed_sums(field, first);
    sorted.sort_by(f64::total_cmp);
    let bracketing_sums = |sum: f64| {
        let above = sorted.partition_point(|&other| other < -sum);
        [above.saturating_sub(1), above.min(sorted.len() - 1)].map(|index| (sorted[index] + sum).abs())
    };
    signed_sums(0.0, second).into_iter().flat_map(bracketing_sums).fold(f64::INFINITY, f64::min)
}
