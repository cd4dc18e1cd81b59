//! Lower limits on the standard errors of vertices and edges, for states that a run did not observe.

use super::floor::bound_missed_weight;
use super::item_errors::PSEUDO_COUNT;
use super::items::ItemSums;
use crate::backend::Items;
use crate::chains::ConditionalTally;
use crate::error::Result;
use crate::model::{LocalTerms, Model};

/// The change in the logit that rare states of the neighbours may cause, in units of √Σ (2 K w / T)². It is the whole
/// range for up to nine equal couplings.
const MAX_RARE_DEVIATIONS: f64 = 6.0;

/// The states of a vertex's neighbours, as far as they affect its conditional probability.
struct Neighbourhood {
    /// The lowest and the highest conditional probability.
    extremes: [f64; 2],
    /// A bound on the probability that some neighbour opposes its field.
    flip_probability: f64,
    /// The same for those among the vertex and its neighbours that are constant in the run.
    unobserved_probability: f64,
    /// Σ |K w| / T, with pinned neighbours.
    coupling_sum: f64,
    /// Σ (K w / T)² over the same neighbours, at least.
    squared_coupling_sum: f64,
}

impl ItemSums {
    /// Raises the errors of items that never changed in `independent_count` independent samples, unless `model` fixes
    /// them; those of marginals that an opposite phase of `phase_weight` would change; and those of conditional
    /// probabilities, for their rounding and for the states of the neighbours that were never observed.
    pub fn apply_floor(&mut self, model: &Model, independent_count: f64, phase_weight: f64) -> Result<()> {
        let phase_weight = if self.items == Items::Vertices { phase_weight } else { 0.0 };
        let has_constant_item = || (0..self.sums.len()).any(|item| self.is_constant(item));
        if phase_weight == 0.0 && self.conditionals.is_none() && !has_constant_item() {
            return Ok(());
        }
        let Some(mut errors) = self.get_errors() else { return Ok(()) };
        let terms =
            if self.conditionals.is_some() { LocalTerms::with_own_degrees(model) } else { LocalTerms::new(model) }?;
        let flip_probabilities: Vec<f64> = (0..model.vertex_count() as u32)
            .map(|vertex| terms.get(vertex).map_or(0.0, |terms| terms.bound_flip_probability()))
            .collect();
        let get_phase_shift = |item| phase_weight * (2.0 * self.get_probability(item) - 1.0).abs();
        let raise_count_error = |item: usize, error: f64, probability: f64| {
            let own_weight =
                if self.is_constant(item) { bound_missed_weight(probability, independent_count) } else { 0.0 };
            error.max(self.get_scale() * own_weight.max(probability.min(get_phase_shift(item))))
        };
        let raise_conditional_error = |vertex: usize, error: f64, neighbourhood: Neighbourhood| {
            let Neighbourhood { extremes, flip_probability, unobserved_probability, coupling_sum, .. } = neighbourhood;
            let marginal = self.get_probability(vertex);
            let max_shift = (marginal - extremes[0]).max(extremes[1] - marginal).max(0.0);
            // A state that occurs a few times or never has a skewed count, as a rare spin has.
            let rare_weight = flip_probability.min(PSEUDO_COUNT.sqrt() / self.trials);
            let odds_excess = libm::expm1(2.0 * MAX_RARE_DEVIATIONS * neighbourhood.squared_coupling_sum.sqrt());
            let rarer = marginal.min(1.0 - marginal).max(f64::EPSILON * marginal);
            let rare_shift = max_shift.min(rarer * (1.0 - rarer) / (1.0 / odds_excess + rarer));
            let missed_weight = bound_missed_weight(unobserved_probability.min(flip_probability), independent_count);
            libm::hypot(error, rare_weight * rare_shift)
                .max(missed_weight * max_shift)
                .max(get_phase_shift(vertex).min(phase_weight * max_shift))
                .max(ConditionalTally::bound_rounding_error(marginal, 2.0 * coupling_sum))
        };
        match self.items {
            Items::Vertices => {
                for (vertex, error) in errors.iter_mut().enumerate() {
                    *error = match self.get_neighbourhood(vertex, &terms, &flip_probabilities) {
                        Some(neighbourhood) => raise_conditional_error(vertex, *error, neighbourhood),
                        None => raise_count_error(vertex, *error, flip_probabilities[vertex]),
                    };
                }
            }
            Items::Edges => {
                for (item, ((u, v, _), error)) in model.graph()?.edge_list().zip(&mut errors).enumerate() {
                    let probability = flip_probabilities[u as usize] + flip_probabilities[v as usize];
                    *error = raise_count_error(item, *error, probability);
                }
            }
        }
        self.errors = Some(Some(errors));
        Ok(())
    }

    fn is_constant(&self, item: usize) -> bool {
        self.get_rarer_count(item) < 1.0
    }

    /// `None` if the spins of `vertex` are counted.
    fn get_neighbourhood(
        &self,
        vertex: usize,
        terms: &LocalTerms,
        flip_probabilities: &[f64],
    ) -> Option<Neighbourhood> {
        let own_terms = if self.is_counted(vertex) { None } else { terms.get(vertex as u32) }?;
        let get_unobserved_probability =
            |vertex| if self.is_constant(vertex) { flip_probabilities[vertex] } else { 0.0 };
        let mut neighbourhood = Neighbourhood {
            extremes: own_terms.bound_plus_probability(),
            flip_probability: 0.0,
            unobserved_probability: get_unobserved_probability(vertex),
            coupling_sum: 0.0,
            squared_coupling_sum: 0.0,
        };
        let LocalTerms::PerVertex(spins) = terms else {
            // On a uniform torus the vertex stands for its neighbours, which have the same terms.
            neighbourhood.squared_coupling_sum = own_terms.coupling_sum.powi(2);
            return Some(Neighbourhood {
                flip_probability: 1.0,
                coupling_sum: own_terms.coupling_sum,
                ..neighbourhood
            });
        };
        for (other, coupling) in spins.couplings(vertex as u32).filter(|&(_, coupling)| coupling != 0.0) {
            neighbourhood.flip_probability += flip_probabilities[other as usize];
            neighbourhood.unobserved_probability += get_unobserved_probability(other as usize);
            neighbourhood.coupling_sum += coupling.abs();
            neighbourhood.squared_coupling_sum += coupling * coupling;
        }
        Some(neighbourhood)
    }
}
