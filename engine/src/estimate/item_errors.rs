//! The standard errors of vertices and edges, from the variance between cells.

use super::items::ItemSums;
use super::shrinkage::Shrinkage;

/// The most items whose variances are pooled, and the count of its rarer value from which an item is one of them.
const MAX_POOLED_ITEMS: usize = 4096;
const MIN_POOLED_COUNT: f64 = 16.0;
/// The successes and failures that are added to a binomial variance, so that it holds for a value that was seen only a
/// few times (Agresti and Coull, 1998).
pub const PSEUDO_COUNT: f64 = 4.0;
/// The fraction of the mean square about the origin below which a variance is only rounding error.
const MIN_RELATIVE_VARIANCE: f64 = 1e-9;
/// With ν degrees of freedom, Student's t has the tail of a normal score of 4 at about 4 √(1 + this / ν).
const STUDENT_CORRECTION: f64 = 8.5;

impl ItemSums {
    /// The errors, given two cells. That of an item that never changed is 0.
    pub(super) fn compute_errors(&self) -> Option<Vec<f64>> {
        let (trials, item_count) = (self.trials, self.sums.len());
        let cross_trials = Some(trials * trials - self.squared_trials).filter(|&products| products > 0.0)?;
        let get_ratio = |item: usize, independent_variance: f64| {
            let [sum, squares, cross] = self.sums[item];
            let mean = sum / trials;
            (squares - 2.0 * mean * cross + mean * mean * self.squared_trials) / cross_trials / independent_variance
        };
        let ratios = (0..item_count)
            .step_by(item_count.div_ceil(MAX_POOLED_ITEMS).max(1))
            .filter(|&item| !self.is_counted(item) || self.get_rarer_count(item) >= MIN_POOLED_COUNT)
            .filter_map(|item| Some(get_ratio(item, self.compute_independent_variance(item)?)));
        let shrinkage = Shrinkage::fit(ratios.filter(|&ratio| ratio > 0.0), cross_trials / self.squared_trials);
        let get_error = |item: usize| {
            let Some(variance) = self.compute_independent_variance(item) else { return 0.0 };
            let conditionals = self.conditionals.as_ref().filter(|_| !self.is_counted(item));
            let factor = conditionals.map_or(1.0, |sums| 1.0 + STUDENT_CORRECTION / (sums.term_count - 1.0));
            self.get_scale() * (shrinkage.apply(get_ratio(item, variance)) * variance * factor).sqrt()
        };
        Some((0..item_count).map(get_error).collect())
    }

    /// The variance of an item's mean if all measurements were independent, unless the item never changed.
    fn compute_independent_variance(&self, item: usize) -> Option<f64> {
        let (sum, trials) = (self.sums[item][0], self.trials);
        match self.conditionals.as_ref().filter(|_| !self.is_counted(item)) {
            Some(conditionals) => {
                let squares = conditionals.squares[item];
                let centred = squares - sum * sum / trials;
                (centred > MIN_RELATIVE_VARIANCE * squares).then(|| centred / (conditionals.term_count - 1.0) / trials)
            }
            None => {
                let p = (sum + PSEUDO_COUNT) / (trials + 2.0 * PSEUDO_COUNT);
                (self.get_rarer_count(item) > 0.0).then(|| p * (1.0 - p) / trials)
            }
        }
    }
}
