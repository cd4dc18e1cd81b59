//! The Lanczos method with full reorthogonalisation, for the extreme eigenvalues of a symmetric operator.

use nalgebra::{DMatrix, DVector};

/// An orthonormal basis of a Krylov space, and the tridiagonal matrix of the operator in it.
pub(crate) struct Lanczos {
    /// The deflated vectors, then the basis.
    vectors: Vec<DVector<f64>>,
    next: DVector<f64>,
    diagonal: Vec<f64>,
    off_diagonal: Vec<f64>,
}

/// An approximate eigenpair. Its value lies between the operator's extreme eigenvalues.
pub(crate) struct RitzPair {
    pub value: f64,
    /// The operator has an eigenvalue within this distance of `value`.
    pub residual: f64,
    coordinates: DVector<f64>,
}

impl Lanczos {
    /// Starts from `start`, in the orthogonal complement of the orthonormal vectors `deflated`.
    pub fn new(mut start: DVector<f64>, deflated: Vec<DVector<f64>>) -> Self {
        orthogonalize(&mut start, &deflated);
        Self { vectors: deflated, next: start, diagonal: Vec::new(), off_diagonal: Vec::new() }
    }

    pub fn step_count(&self) -> usize {
        self.diagonal.len()
    }

    /// Adds a basis vector. Returns the norm of its image outside the basis; near 0, no further step is possible.
    pub fn extend_basis(&mut self, operator: impl Fn(&DVector<f64>) -> DVector<f64>) -> f64 {
        let vector = self.next.normalize();
        self.next = operator(&vector);
        self.diagonal.push(self.next.dot(&vector));
        self.vectors.push(vector);
        orthogonalize(&mut self.next, &self.vectors);
        let norm = self.next.norm();
        self.off_diagonal.push(norm);
        norm
    }

    /// The lowest and the highest Ritz pair, after at least one step.
    pub fn find_extreme_pairs(&self) -> [RitzPair; 2] {
        let size = self.step_count();
        let tridiagonal = DMatrix::from_fn(size, size, |i, j| match i.abs_diff(j) {
            0 => self.diagonal[i],
            1 => self.off_diagonal[i.min(j)],
            _ => 0.0,
        });
        let eigen = tridiagonal.symmetric_eigen();
        [eigen.eigenvalues.argmin(), eigen.eigenvalues.argmax()].map(|(index, value)| {
            let coordinates = eigen.eigenvectors.column(index).into_owned();
            RitzPair { value, residual: (self.off_diagonal[size - 1] * coordinates[size - 1]).abs(), coordinates }
        })
    }

    /// The approximate eigenvector of `pair`.
    pub fn build_vector(&self, pair: &RitzPair) -> DVector<f64> {
        let basis = &self.vectors[self.vectors.len() - self.step_count()..];
        basis.iter().zip(&pair.coordinates).map(|(direction, &coordinate)| direction * coordinate).sum()
    }
}

/// Gram–Schmidt, applied twice: one pass leaves rounding errors that are large relative to a small residual.
fn orthogonalize(vector: &mut DVector<f64>, basis: &[DVector<f64>]) {
    for direction in basis.iter().chain(basis) {
        let overlap = vector.dot(direction);
        vector.axpy(-overlap, direction, 1.0);
    }
}
