//! The values that elimination gives, which replace their sampled estimates.

use crate::backend::Items;
use crate::elimination::{Conditionals, Marginals, PassContext, SubtreeMoments};
use crate::error::Result;
use crate::estimate::{Estimate, Estimates, ItemEstimates};
use crate::model::Model;

pub struct ExactValues {
    marginals: Marginals,
    /// Present if every spin is eliminated.
    moments: Option<SubtreeMoments>,
}

impl ExactValues {
    /// `None` if the monitor stops it.
    pub fn new(conditionals: &Conditionals, context: PassContext) -> Result<Option<Self>> {
        let Some(marginals) = conditionals.compute_marginals(context)? else { return Ok(None) };
        if !conditionals.tree.is_complete() {
            return Ok(Some(Self { marginals, moments: None }));
        }
        Ok(conditionals.compute_moments(context).map(|moments| Self { marginals, moments: Some(moments) }))
    }

    /// Replaces the means of sums over vertices and edges, and their variances, if every spin is eliminated.
    pub fn replace_estimates(&self, model: &Model, estimates: &mut Estimates) -> Result<()> {
        let Some(moments) = self.moments else { return Ok(()) };
        let Marginals { plus_probabilities, correlations, error } = &self.marginals;
        let (vertex_count, temperature) = (model.vertex_count() as f64, model.temperature());
        let to_estimate =
            |mean, range: f64| Estimate { mean, stderr: Some((error * range).max(f64::MIN_POSITIVE)), ess: None };
        let mean_spins = || plus_probabilities.iter().map(|probability| 2.0 * probability - 1.0);

        // An edge without a coupling may have no exact correlation, and adds nothing to the energy.
        let edge_terms = model
            .edge_weights()?
            .into_iter()
            .zip(correlations)
            .map(|(weight, mean)| (model.coupling() * weight, *mean));
        let terms = edge_terms.chain(model.fields().zip(mean_spins())).filter(|&(coefficient, _)| coefficient != 0.0);
        let energy = 0.0 - terms.map(|(coefficient, mean)| coefficient * mean).sum::<f64>();
        estimates.energy = to_estimate(energy / vertex_count, model.abs_sum() / vertex_count);
        estimates.total_energy = to_estimate(energy - model.offset(), model.abs_sum() + model.offset().abs());
        estimates.magnetization = to_estimate(mean_spins().sum::<f64>() / vertex_count, 1.0);
        let edge_correlation = correlations.iter().sum::<f64>() / correlations.len() as f64;
        if !edge_correlation.is_nan() {
            estimates.edge_correlation = Some(to_estimate(edge_correlation, 1.0));
        }
        let [spin_variance, specific_heat] =
            [moments.spin_variance, moments.log_variance].map(|sum| sum.max(0.0) / vertex_count);
        let to_range = |variance: f64| variance + 1.0;
        estimates.susceptibility =
            Some(to_estimate(spin_variance / temperature, to_range(spin_variance) / temperature));
        estimates.specific_heat = Some(to_estimate(specific_heat, to_range(specific_heat)));
        Ok(())
    }

    /// Replaces the estimates of the vertices or edges that have an exact value.
    pub fn replace_items(&self, items: Items, estimates: &mut ItemEstimates) {
        let values =
            if items == Items::Edges { &self.marginals.correlations } else { &self.marginals.plus_probabilities };
        if estimates.stderr.is_none() && !values.iter().any(|value| value.is_nan()) {
            estimates.stderr = Some(vec![0.0; values.len()]);
        }
        for (item, &value) in values.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
            estimates.mean[item] = value;
            estimates.stderr.iter_mut().for_each(|errors| errors[item] = self.marginals.error);
        }
    }
}
