//! Influences by variable elimination under both pins.

use crate::elimination::{BucketTree, Conditionals, PassContext, Purpose};
use crate::error::Result;
use crate::estimate::{Estimate, ItemEstimates};
use crate::model::Model;

/// The row of `vertex`, which `models` pin to +1 and −1, and its absolute sum; `None` unless `max_entries` allows
/// eliminating every spin, or if the monitor stops it. Errors are bounds on rounding.
pub fn compute_exact_row(
    models: &[Model; 2],
    vertex: u32,
    max_entries: u64,
    context: PassContext,
) -> Result<Option<(ItemEstimates, Estimate)>> {
    let (mut mean, mut error) = (Vec::new(), 0.0);
    for (model, sign) in models.iter().zip([1.0, -1.0]) {
        let tree = BucketTree::select_affordable(model, max_entries, Purpose::Distribution)?;
        let Some(tree) = tree.filter(BucketTree::is_complete) else { return Ok(None) };
        let Some(conditionals) = Conditionals::new(tree, context)? else { return Ok(None) };
        let Some(marginals) = conditionals.compute_marginals(context)? else { return Ok(None) };
        mean.resize(model.vertex_count(), 0.0);
        mean.iter_mut().zip(marginals.plus_probabilities).for_each(|(mean, probability)| *mean += sign * probability);
        error += marginals.error;
    }
    mean[vertex as usize] = 0.0;
    let (abs_sum, mut stderr) = (mean.iter().map(|mean| mean.abs()).sum(), vec![error; mean.len()]);
    models[0].pins().iter().for_each(|pin| stderr[pin.0 as usize] = 0.0);
    let abs_sum = Estimate { mean: abs_sum, stderr: Some(error * mean.len() as f64), ess: None };
    Ok(Some((ItemEstimates { mean, stderr: Some(stderr) }, abs_sum)))
}
