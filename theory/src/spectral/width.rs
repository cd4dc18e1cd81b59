//! A certified upper bound on λmax − λmin of the normalised weights W.
//!
//! Lanczos underestimates the width. Cholesky factorisations of a I − W and b I + W prove that it is at most a + b.

use heatbath_engine::{Monitor, Result};
use heatbath_graph_io::memory;
use nalgebra::{DMatrix, DVector};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::cholesky::{bound_backward_error, has_cholesky_factor};
use super::matrix::CouplingMatrix;
use crate::lanczos::{Lanczos, RitzPair};

const MAX_LANCZOS_STEPS: usize = 128;
const STEPS_PER_CHECK: usize = 16;
/// The residual, relative to the width, at which Lanczos stops.
const TOLERANCE: f64 = 1e-4;
/// Below this norm of the next vector, the Krylov space is invariant.
const MIN_NEXT_NORM: f64 = 1e-9;
/// The margins of successive factorisations beyond a Ritz value and its residual, relative to the width.
const MARGINS: [f64; 4] = [1e-7, 1e-3, 1e-2, 1e-1];

/// What is known about the width.
#[derive(Clone, Copy)]
pub struct SpectralWidth {
    /// The Lanczos estimate.
    pub lower: f64,
    /// The certified bound, unless it was skipped or cancelled, or every factorisation failed.
    pub upper: Option<f64>,
}

/// Bounds the width. The factorisations are skipped if the estimate exceeds `max_useful_width`.
pub fn bound_width(matrix: &CouplingMatrix, max_useful_width: f64, monitor: &dyn Monitor) -> Result<SpectralWidth> {
    let size = matrix.vertex_count();
    if size == 0 {
        return Ok(SpectralWidth { lower: 0.0, upper: Some(0.0) });
    }
    let entries = matrix.map_entries(|weight| weight)?;
    let [lowest, highest] = estimate_extremes(matrix, &entries, max_useful_width, monitor);
    let lower = highest.value - lowest.value;
    if lower > max_useful_width {
        return Ok(SpectralWidth { lower, upper: None });
    }
    memory::require(8 * (size * size) as u128, "a Cholesky factorisation")?;
    // An upper bound on the eigenvalues of `sign` W.
    let certify_extreme = |sign: f64, pair: &RitzPair| {
        let is_upper_bound = |&diagonal: &f64| {
            let mut shifted = DMatrix::from_diagonal_element(size, size, diagonal);
            for vertex in 0..size {
                matrix
                    .row(vertex)
                    .for_each(|end| shifted[(matrix.ends()[end] as usize, vertex)] = -sign * entries[end]);
            }
            has_cholesky_factor(shifted, monitor)
        };
        let candidates = MARGINS.map(|margin| sign * pair.value + pair.residual + margin * lower);
        candidates.into_iter().find(is_upper_bound).map(|diagonal| diagonal + bound_backward_error(size, diagonal))
    };
    let upper = certify_extreme(1.0, &highest).and_then(|above| Some(above + certify_extreme(-1.0, &lowest)?));
    Ok(SpectralWidth { lower, upper })
}

fn estimate_extremes(matrix: &CouplingMatrix, entries: &[f64], max_width: f64, monitor: &dyn Monitor) -> [RitzPair; 2] {
    let (size, mut rng) = (matrix.vertex_count(), Pcg64::seed_from_u64(0));
    let mut lanczos = Lanczos::new(DVector::from_fn(size, |_, _| rng.random_range(-1.0..1.0)), Vec::new());
    loop {
        let next_norm = lanczos.extend_basis(|vector| {
            let mut product = DVector::zeros(size);
            matrix.multiply_vector(Some(entries), vector.as_slice(), product.as_mut_slice());
            product
        });
        let step_count = lanczos.step_count();
        let is_last = next_norm < MIN_NEXT_NORM || step_count == size.min(MAX_LANCZOS_STEPS) || monitor.should_stop();
        if is_last || step_count.is_multiple_of(STEPS_PER_CHECK) {
            let [lowest, highest] = lanczos.find_extreme_pairs();
            let width = highest.value - lowest.value;
            if is_last || width > max_width || lowest.residual.max(highest.residual) <= TOLERANCE * width {
                return [lowest, highest];
            }
        }
    }
}
