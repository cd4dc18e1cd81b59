//! The input and the result of a sum of weights.

use crate::chains::block::LANES;

/// A number for each lane.
pub type LaneSums = [f64; LANES];

/// Weights, each with an equal share of `lanes`. A weight counts in the lanes that are set.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub lanes: &'a [u8],
    /// XORed with the lanes: no bit or every bit.
    pub inversion: u64,
    pub weights: &'a [f64],
    /// ±1, which multiplies the weights.
    pub factor: f64,
}
