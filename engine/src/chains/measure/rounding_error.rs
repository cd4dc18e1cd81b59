//! The bias of energies that are measured with rounded weights, and whether it is negligible.

use super::lookup::Rounding;
use super::sums::{EnergyPrecision, Summation};
use crate::chains::sweeper::Sweeper;
use crate::chains::tables::{Tables, Values};

/// The largest rounding error of a total energy, over its standard deviation.
const MAX_RELATIVE_ERROR: f64 = 1e-5;

impl Sweeper {
    /// A bound on the error of a total energy with [`EnergyPrecision::Reduced`]. `None` if that precision is no faster
    /// in blocks of `chain_count` chains, or if the bound is not negligible.
    pub(crate) fn bound_reduced_precision_error(&self, chain_count: usize) -> Option<f64> {
        match self.choose_summation(self.packing.width(chain_count) / 8, chain_count, EnergyPrecision::Reduced) {
            Summation::Lookup(rounding) if rounding.is_single_pass() => Some(bound_error(&self.tables, rounding))
                .filter(|&error| error <= MAX_RELATIVE_ERROR * estimate_min_variance(&self.tables).sqrt()),
            _ => None,
        }
    }
}

/// An energy has twice the sum of some of the terms, so their errors δ change it by at most |Σ δ| + Σ |δ|.
fn bound_error(tables: &Tables, rounding: Rounding) -> f64 {
    let (mut sum, mut abs_sum) = (0.0, 0.0);
    // An edge has two ends, and a field is subtracted.
    for (values, factor) in [(&tables.strengths, 0.5), (&tables.fields, -1.0)] {
        let Values::Each(weights) = values else { continue };
        for error in weights.iter().map(|&weight| factor * rounding.compute_first_pass_error(weight)) {
            sum += error;
            abs_sum += error.abs();
        }
    }
    f64::abs(sum) + abs_sum
}

/// A low estimate of the variance of the total energy. A spin in the local field x contributes x² / cosh²(x / T). The
/// numerator is taken for independent neighbours and the denominator at the largest |x|, and two spins share an edge.
fn estimate_min_variance(tables: &Tables) -> f64 {
    let estimate_spin_variance = |position| {
        let strengths = tables.ends(position).map(|end| tables.strengths.at(end));
        let (sum, squares) = strengths.fold((0.0, 0.0), |(sum, squares), w| (sum + w, squares + w * w));
        let max_logit = tables.free_logits.at(position).abs() + sum * tables.logit_per_field;
        let field = tables.fields.at(position);
        (field * field + squares) / (1.0 + libm::cosh(max_logit))
    };
    (0..tables.layout.position_count()).map(estimate_spin_variance).sum()
}
