//! The kernels for too few chains to fill a word. They update one site and one chain at a time, in any order.

mod matrix;
mod rows;
mod rule;

pub use matrix::{Bits, Matrix, update_dense};
pub use rows::{Rows, update_sparse};
pub use rule::{HEAD_BITS, decide_exactly};
