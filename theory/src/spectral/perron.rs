//! Certified upper bounds on the spectral radius of a nonnegative symmetric matrix A.
//!
//! By Collatz–Wielandt, ρ(A) ≤ max (Ax)_v / x_v for every positive x. Power iteration only makes x a good choice.

use heatbath_engine::Result;
use heatbath_graph_io::memory;

use super::limits::IterationLimits;
use super::matrix::CouplingMatrix;

/// The smallest entry of x. It keeps x positive on the components that decay relative to the dominant one.
const MIN_ENTRY: f64 = 1e-100;
/// The iteration multiplies by A + `SHIFT` ρ I, so that it converges on a bipartite graph, where −ρ is an eigenvalue.
pub(super) const SHIFT: f64 = 1.0 / 3.0;

/// An interval that contains a spectral radius.
#[derive(Clone, Copy)]
pub struct RadiusInterval {
    /// ‖Ax‖ / ‖x‖, with no allowance for rounding.
    pub lower: f64,
    /// The certified bound.
    pub upper: f64,
}

/// A positive vector that power iteration moves towards the Perron vector.
pub struct PerronIteration<'a> {
    matrix: &'a CouplingMatrix<'a>,
    vector: Vec<f64>,
    product: Vec<f64>,
}

impl<'a> PerronIteration<'a> {
    /// Starts from x = 1, whose bound is the largest row sum. `matrix` must not be empty.
    pub fn new(matrix: &'a CouplingMatrix<'a>) -> Result<Self> {
        let vertex_count = matrix.vertex_count();
        memory::require(16 * vertex_count as u128, "the spectral radius")?;
        Ok(Self { matrix, vector: matrix.create_vector(|_| 1.0), product: vec![0.0; vertex_count] })
    }

    /// Bounds the radius of the matrix with `entries` (1 if `None`). Stops early once it exceeds `max_radius`.
    pub fn bound_radius(
        &mut self,
        entries: Option<&[f64]>,
        max_radius: f64,
        limits: IterationLimits,
    ) -> RadiusInterval {
        let mut radius = RadiusInterval { lower: 0.0, upper: f64::INFINITY };
        for _ in limits.iterations() {
            self.matrix.multiply_vector(entries, &self.vector, &mut self.product);
            let (mut max_ratio, mut vector_square, mut product_square) = (0.0_f64, 0.0, 0.0);
            for (x, y) in self.vector.iter().zip(&self.product) {
                max_ratio = max_ratio.max(y / x);
                vector_square += x * x;
                product_square += y * y;
            }
            radius.upper = radius.upper.min(max_ratio);
            radius.lower = radius.lower.max((product_square / vector_square).sqrt());
            let has_converged = radius.upper - radius.lower <= limits.tolerance * radius.upper;
            if has_converged || radius.lower == 0.0 || radius.lower > max_radius {
                break;
            }
            let (shift, factor) = (SHIFT * radius.lower, 1.0 / (radius.lower * vector_square.sqrt()));
            for (x, y) in self.vector.iter_mut().zip(&self.product) {
                *x = ((y + shift * *x) * factor).max(MIN_ENTRY);
            }
        }
        RadiusInterval { upper: add_rounding_bound(radius.upper, self.matrix.find_max_degree()), ..radius }
    }
}

/// Raises a computed ratio above the true one. A sum of `degree` nonnegative terms has a relative error below
/// `degree` ε; 16 ε covers each entry, its product and the division; and the last term covers underflow.
pub fn add_rounding_bound(ratio: f64, degree: usize) -> f64 {
    ratio * (1.0 + (degree + 16) as f64 * f64::EPSILON) + degree as f64 * f64::MIN_POSITIVE / MIN_ENTRY
}
