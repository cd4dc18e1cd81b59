//! The spectral gap, by the Lanczos method on the symmetric form of I − P.

use nalgebra::DVector;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::Glauber;
use crate::lanczos::Lanczos;

/// The absolute rounding error of an eigenvalue.
const EIGENVALUE_ERROR: f64 = 1e-15;
/// A smaller gap would have fewer than three significant digits.
const MIN_GAP: f64 = 1e-13;
const MAX_ITERATIONS: usize = 512;

/// The slowest mode: the gap's eigenvector of the symmetric form, which is √μ times the eigenfunction.
pub(super) struct SlowestMode {
    pub vector: DVector<f64>,
    /// Its Rayleigh quotient, which is never below the gap.
    pub rate: f64,
    converged: bool,
}

impl Glauber {
    /// One minus the second largest eigenvalue. It is `None` if the support has one state, if the gap is below 10⁻¹³,
    /// or if Lanczos does not converge in 512 iterations, as among hundreds of nearly equal eigenvalues.
    pub fn spectral_gap(&self) -> Option<f64> {
        self.find_slowest_mode().filter(|mode| mode.converged && mode.rate >= MIN_GAP).map(|mode| mode.rate)
    }

    pub(super) fn find_slowest_mode(&self) -> Option<SlowestMode> {
        let dimension = (0..self.state_count()).filter(|&state| self.is_in_support(state)).count() - 1;
        if dimension == 0 {
            return None;
        }
        let mut rng = Pcg64::seed_from_u64(0);
        let start = |state, _| if self.is_in_support(state) { rng.random_range(-1.0..1.0) } else { 0.0 };
        let stationary_mode = DVector::from_vec(self.stationary()).map(f64::sqrt);
        let mut lanczos = Lanczos::new(DVector::from_fn(self.state_count(), start), vec![stationary_mode]);
        loop {
            let next_norm = lanczos.extend_basis(|vector| self.apply_laplacian(vector));
            let size = lanczos.step_count();
            let exhausted = size == dimension || next_norm < EIGENVALUE_ERROR;
            if !(exhausted || size >= 32 && size.is_power_of_two()) {
                continue;
            }
            let [lowest, _] = lanczos.find_extreme_pairs();
            let converged = exhausted || lowest.residual <= 1e-8 * lowest.value + EIGENVALUE_ERROR;
            if converged || size == MAX_ITERATIONS {
                let vector = lanczos.build_vector(&lowest);
                return Some(SlowestMode { rate: self.rayleigh_quotient(&vector), vector, converged });
            }
        }
    }

    /// √P(x,y) v(x) − √P(y,x) v(y), where x is `state` and y is x with `bit` flipped.
    fn edge_gradient(&self, vector: &DVector<f64>, state: usize, bit: usize) -> f64 {
        let term = |x: usize| self.flip_probability(x, bit).sqrt() * vector[x];
        term(state) - term(state ^ 1 << bit)
    }

    /// (I − S) v, where S(x,y) = √(P(x,y) P(y,x)) is symmetric and similar to P.
    fn apply_laplacian(&self, vector: &DVector<f64>) -> DVector<f64> {
        let term = |state, bit| self.flip_probability(state, bit).sqrt() * self.edge_gradient(vector, state, bit);
        DVector::from_fn(self.state_count(), |state, _| (0..self.bit_count).map(|bit| term(state, bit)).sum())
    }

    /// Computed as a sum of squares, which avoids cancellation when the gap is small.
    fn rayleigh_quotient(&self, vector: &DVector<f64>) -> f64 {
        let steps = (0..self.state_count()).flat_map(|state| (0..self.bit_count).map(move |bit| (state, bit)));
        steps.map(|(x, bit)| self.edge_gradient(vector, x, bit).powi(2)).sum::<f64>() / (2.0 * vector.norm_squared())
    }
}
