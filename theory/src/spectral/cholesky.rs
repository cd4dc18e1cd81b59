//! A test of positive definiteness by a blocked Cholesky factorisation, which can be cancelled between panels.

use heatbath_engine::Monitor;
use nalgebra::DMatrix;

const PANEL_WIDTH: usize = 64;

/// Whether the factorisation of the symmetric `matrix` runs to completion. It reads only the lower triangle.
///
/// If so, `matrix` is within [`bound_backward_error`] of a positive definite one, for any order of summation.
pub fn has_cholesky_factor(mut matrix: DMatrix<f64>, monitor: &dyn Monitor) -> bool {
    let size = matrix.nrows();
    for start in (0..size).step_by(PANEL_WIDTH) {
        if monitor.should_stop() {
            return false;
        }
        let (width, height) = (PANEL_WIDTH.min(size - start), size - start);
        if start > 0 {
            let (factor, mut panel) = matrix.columns_range_pair_mut(..start, start..start + width);
            let transposed = factor.rows(start, width).transpose();
            panel.rows_mut(start, height).gemm(-1.0, &factor.rows(start, height), &transposed, 1.0);
        }
        for index in start..start + width {
            let (earlier, column) = matrix.as_mut_slice()[start * size..].split_at_mut((index - start) * size);
            let column = &mut column[index..size];
            for factor in earlier.chunks_exact(size).map(|factor| &factor[index..]) {
                let multiplier = factor[0];
                column.iter_mut().zip(factor).for_each(|(entry, other)| *entry -= multiplier * other);
            }
            let pivot = column[0].sqrt();
            if pivot.is_nan() || pivot == 0.0 {
                return false;
            }
            column.iter_mut().for_each(|entry| *entry /= pivot);
        }
    }
    true
}

/// A bound on the 2-norm of the backward error, for `size` rows whose diagonal entries all equal `diagonal`.
///
/// The computed factor has L Lᵀ = A + E with |E| ≤ γ |L| |Lᵀ|, where γ is about (`size` + 2) ε / 2. So ‖E‖₂ is at
/// most γ tr(A) / (1 − γ). The remaining factor of 2 covers one rounding of each entry of A.
pub fn bound_backward_error(size: usize, diagonal: f64) -> f64 {
    ((size + 2) as f64).powi(2) * f64::EPSILON * diagonal
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn factorisation_succeeds_exactly_above_the_lowest_eigenvalue() {
        for size in [2, PANEL_WIDTH - 1, PANEL_WIDTH, PANEL_WIDTH + 1, 3 * PANEL_WIDTH + 7] {
            let matrix = DMatrix::from_fn(size, size, |i, j| ((i * j + i + j) as f64).sin());
            let lowest = matrix.symmetric_eigenvalues().min();
            let is_definite =
                |margin: f64| has_cholesky_factor(&matrix + DMatrix::identity(size, size) * (margin - lowest), &());
            assert!(is_definite(1e-9) && !is_definite(-1e-9), "size {size}");
        }
    }
}
