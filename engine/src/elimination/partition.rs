//! The partition function, and each spin's distribution given its scope.

use std::marker::PhantomData;

use fearless_simd::Level;
use heatbath_graph_io::memory::advise_huge_pages;

use super::log_weight::{LogEntry, LogWeight, sum_pairwise};
use super::logistic::{compute_log_sum, compute_odds};
use super::reservation::Reservation;
use super::tree::{Bucket, BucketTree, Purpose};
use super::upward::{PassContext, Reduction, Row, RowScratch, sum_upward};
use crate::error::Result;
use crate::model::FreeSpins;

/// Sums a spin out of the weights, in logarithms.
struct LogSum<T> {
    temperature: f64,
    unit: f64,
    entry: PhantomData<T>,
}

impl<T: LogEntry> Reduction for LogSum<T> {
    type Entry = T;

    #[inline(always)]
    fn reduce(&self, Row { bucket, first_state, minus, plus, stored_logits, scratch }: Row<T>) {
        let (RowScratch { entries, logits, values: [odds, ..] }, length) = (scratch, minus.len());
        let (fields, odds, plus) = (&mut entries[..length], &mut odds[..length], &plus[..length]);
        let logits = if stored_logits.is_empty() { &mut logits[..length] } else { &mut stored_logits[..length] };
        let (temperature, inverse_temperature, unit) = (self.temperature, self.temperature.recip(), self.unit);
        bucket.fill_fields(first_state, fields);
        // Separate loops keep each chain of dependencies short enough for the processor to overlap several.
        for state in 0..length {
            let (minus_sum, plus_sum) = (minus[state] - fields[state], plus[state] + fields[state]);
            logits[state] = (plus_sum - minus_sum).to_f64() * inverse_temperature;
            minus[state] = if logits[state] >= 0.0 { plus_sum } else { minus_sum };
        }
        for state in 0..length {
            odds[state] = compute_odds(logits[state]);
        }
        for state in 0..length {
            minus[state] = minus[state] + T::from_term(compute_log_sum(odds[state]) * temperature, unit);
        }
    }
}

/// The logarithm of the eliminated components' partition function, times the tree's temperature.
fn sum_weights(tree: &BucketTree, logits: &mut [f64], context: PassContext) -> Option<LogWeight> {
    let _span = tracing::info_span!("eliminating", width = tree.get_width(), entries = tree.count_entries()).entered();
    let (temperature, unit) = (tree.temperature, tree.unit);
    if tree.has_huge_terms {
        return sum_upward(&LogSum::<LogWeight> { temperature, unit, entry: PhantomData }, tree, logits, context);
    }
    sum_upward(&LogSum::<f64> { temperature, unit, entry: PhantomData }, tree, logits, context)
        .map(|sum| LogWeight::split(sum, tree.unit))
}

/// A logarithm of a partition function, or a difference of two.
#[derive(Clone, Copy, Default)]
pub struct ExactLogZ {
    pub value: f64,
    pub rounding_error: f64,
}

/// ln Z of the model if the tree is complete, and otherwise what it exceeds that of the residual model by. `None` if
/// the monitor stops it.
pub fn compute_log_z(tree: &BucketTree, context: PassContext) -> Result<Option<ExactLogZ>> {
    let _reservation = Reservation::new(tree, Purpose::LogZ)?;
    let (model, split) = (&tree.term_model, |term| LogWeight::split(term, tree.unit));
    let constant = if tree.is_complete() {
        let spins = FreeSpins::new(model)?;
        // An edge between two pins is in the field of both.
        let to_term = |&(vertex, spin): &(u32, i8)| {
            let terms = spins.field_terms(vertex).chain([model.field(vertex) / model.temperature()]);
            terms.map(split).sum::<LogWeight>().scale_by(0.5 * f64::from(spin))
        };
        sum_pairwise(&model.pins().iter().map(to_term).collect::<Vec<_>>())
            + split(model.offset() / model.temperature())
    } else {
        -tree.sum_plus_terms()
    };
    // Multiplying by K rounds each term.
    let term_error = 2.0 * f64::EPSILON * (1.0 + (model.abs_sum() + model.offset().abs()) / tree.model().temperature());
    let rounding_error = tree.rounding_error + term_error;
    Ok(sum_weights(tree, &mut [], context)
        .map(|sum| ExactLogZ { value: (sum + constant).value() / tree.temperature, rounding_error }))
}

/// The distribution of the eliminated spins, as a product over the buckets of P(spin | scope).
pub struct Conditionals {
    pub tree: BucketTree,
    /// ln P(+1 | scope) − ln P(−1 | scope), for the buckets that have a [`Bucket::logit_offset`].
    pub(super) logits: Vec<f64>,
    pub(super) level: Level,
    _reservation: Reservation,
}

impl Conditionals {
    /// `None` if the monitor stops it.
    pub fn new(tree: BucketTree, context: PassContext) -> Result<Option<Self>> {
        let _reservation = Reservation::new(&tree, Purpose::Distribution)?;
        let mut logits = advise_huge_pages(vec![0.0; tree.logit_count]);
        Ok(sum_weights(&tree, &mut logits, context).map(|_| Self { tree, logits, level: context.level, _reservation }))
    }

    /// The logits of the row from `first_state` that is as long as `buffer`.
    #[inline(always)]
    pub(super) fn get_logits<'a>(&'a self, bucket: &Bucket, first_state: usize, buffer: &'a mut [f64]) -> &'a [f64] {
        if let Some(offset) = bucket.logit_offset {
            return &self.logits[offset + first_state..][..buffer.len()];
        }
        bucket.fill_fields(first_state, buffer);
        buffer.iter_mut().for_each(|field| *field *= 2.0);
        buffer
    }
}
