//! Estimates for each vertex or edge, and the sums over cells of chains and measurements from which they follow.

use serde::{Deserialize, Serialize};

use crate::backend::Items;

/// An estimate for each vertex, or for each edge in the order of `Graph::edge_list`.
#[derive(Clone, Debug, PartialEq)]
pub struct ItemEstimates {
    /// The estimates.
    pub mean: Vec<f64>,
    /// Their standard errors; `None` if the run is too short to estimate them.
    pub stderr: Option<Vec<f64>>,
}

/// Sums over cells, in each of which an item's w values add up to c + w × origin. A *counted* item has the values 0
/// and 1 and the origin 0. Those of any other are conditional probabilities, and its origin is one of them, so that
/// neither a small variance nor a probability near 1 is lost to cancellation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ItemSums {
    pub items: Items,
    /// Σ w.
    pub(crate) trials: f64,
    /// Σ w².
    pub(crate) squared_trials: f64,
    /// Σ c, Σ c² and Σ c w, for each item.
    pub(crate) sums: Vec<[f64; 3]>,
    /// Without them, every item is counted.
    pub(crate) conditionals: Option<ConditionalSums>,
    /// Overrides the errors that follow from the sums. It is set only after a run has ended.
    #[serde(skip)]
    pub(crate) errors: Option<Option<Vec<f64>>>,
}

/// The further sums of conditional probabilities, whose variance does not follow from their mean.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConditionalSums {
    /// The number of terms in each of `squares`.
    pub(crate) term_count: f64,
    pub(crate) origins: Vec<f64>,
    /// Σ c² / w for each item, over single measurements of groups.
    pub(crate) squares: Vec<f64>,
}

impl ItemSums {
    pub(super) fn new(items: Items) -> Self {
        Self { items, trials: 0.0, squared_trials: 0.0, sums: Vec::new(), conditionals: None, errors: None }
    }

    /// Adds the sums of other chains.
    pub fn merge(&mut self, other: &Self) {
        for (item, &sums) in other.sums.iter().enumerate() {
            let shift = other.get_origin(item) - self.get_origin(item);
            let shifted = shift_sums(sums, shift, other.trials, other.squared_trials);
            self.sums[item].iter_mut().zip(shifted).for_each(|(sum, added)| *sum += added);
            if let Some((own, added)) = self.conditionals.as_mut().zip(other.conditionals.as_ref()) {
                own.squares[item] += added.squares[item] + shift * (sums[0] + shifted[0]);
            }
        }
        if let Some((own, added)) = self.conditionals.as_mut().zip(other.conditionals.as_ref()) {
            own.term_count += added.term_count;
        }
        self.trials += other.trials;
        self.squared_trials += other.squared_trials;
    }

    /// Makes all cells one, for chains that are not independent of each other.
    pub fn merge_cells(&mut self) {
        self.squared_trials = self.trials * self.trials;
        self.sums.iter_mut().for_each(|sums| *sums = [sums[0], sums[0] * sums[0], sums[0] * self.trials]);
    }

    /// As [`Estimates::widen`](super::Estimates::widen).
    pub fn widen(&mut self, other: &Self, combine_errors: &dyn Fn(f64, f64) -> f64) {
        if let Some((own, other)) = self.get_errors().zip(other.get_errors()) {
            self.errors =
                Some(Some(own.into_iter().zip(other).map(|(own, other)| combine_errors(own, other)).collect()));
        }
    }

    /// Keeps the means and drops their errors.
    pub fn withhold_errors(&mut self) {
        self.errors = Some(None);
    }

    /// P(s_v = +1) for each vertex, or ⟨s_u s_v⟩ for each edge.
    pub fn to_estimates(&self) -> ItemEstimates {
        let scale = self.get_scale();
        let mean = (0..self.sums.len()).map(|item| scale * self.get_probability(item) + (1.0 - scale)).collect();
        ItemEstimates { mean, stderr: self.get_errors() }
    }

    pub(super) fn get_errors(&self) -> Option<Vec<f64>> {
        self.errors.clone().unwrap_or_else(|| self.compute_errors())
    }

    /// The range of an item's estimate.
    pub(super) fn get_scale(&self) -> f64 {
        if self.items == Items::Edges { 2.0 } else { 1.0 }
    }

    fn get_origin(&self, item: usize) -> f64 {
        self.conditionals.as_ref().map_or(0.0, |conditionals| conditionals.origins[item])
    }

    pub(super) fn is_counted(&self, item: usize) -> bool {
        self.get_origin(item) == 0.0
    }

    /// The mean of an item's values.
    pub(super) fn get_probability(&self, item: usize) -> f64 {
        (self.get_origin(item) + self.sums[item][0] / self.trials).clamp(0.0, 1.0)
    }

    /// How often an item had its rarer spin or product of spins; unless it is counted, the expectation of that.
    pub(super) fn get_rarer_count(&self, item: usize) -> f64 {
        let count = self.get_origin(item) * self.trials + self.sums[item][0];
        count.min(self.trials - count)
    }
}

/// An item's sums about an origin that is lower by `shift`.
fn shift_sums([sum, squares, cross]: [f64; 3], shift: f64, trials: f64, squared_trials: f64) -> [f64; 3] {
    let shifted_cross = cross + shift * squared_trials;
    [sum + shift * trials, squares + shift * (cross + shifted_cross), shifted_cross]
}
