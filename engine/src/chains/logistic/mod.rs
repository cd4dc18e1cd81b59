//! The rule for any couplings: a quantised logistic.
//!
//! Each lane's logit is summed in 16-bit integers, and an approximate threshold is compared with the leading 16 bits
//! of its uniform number. The lanes that fall within a proven margin of error, about one in 3,000, are decided
//! again in f64. Quantisation affects the speed, never a spin.

mod columns;
mod flip;
mod narrow;
mod quantise;
mod rule;
mod terms;
mod wide;

pub use columns::{Columns, update_columns};
pub use narrow::{Scratch, update_narrow};
pub use quantise::{Quantised, Scale, quantise};
pub use wide::{Buffers, sample_word, update_wide};
