//! Eigenvalues of a model's coupling matrix: certified upper bounds, and the non-backtracking estimate.
//!
//! Every iteration is bounded by [`limits::IterationLimits`], and adds its partial sums in a fixed order, so that the
//! thread count changes no bit. A cancelled iteration returns early, with a result that is valid but less tight.

mod cholesky;
pub mod limits;
pub mod matrix;
pub mod non_backtracking;
pub mod perron;
pub mod threshold;
pub mod width;
