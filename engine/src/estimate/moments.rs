//! Means and variances that keep their precision when the mean is 10⁹ times the spread.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The count, mean and spread of some values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    pub count: f64,
    pub mean: f64,
    /// The sum of squared deviations from the mean.
    pub squares: f64,
}

impl Moments {
    /// The moments of `values`, in two passes. Equal values give exactly no spread.
    pub fn from_values(values: impl Iterator<Item = f64> + Clone) -> Self {
        let Some(origin) = values.clone().next() else { return Self::default() };
        let (count, sum) = values.clone().fold((0.0, 0.0), |(count, sum), x| (count + 1.0, sum + (x - origin)));
        let mean = origin + sum / count;
        Self { count, mean, squares: values.map(|x| (x - mean) * (x - mean)).sum() }
    }

    /// Adds other values, by the update of Chan, Golub and LeVeque.
    pub fn merge(&mut self, other: &Self) {
        if other.count > 0.0 {
            let (count, step) = (self.count + other.count, other.mean - self.mean);
            let share = other.count / count;
            self.squares += other.squares + step * (step * self.count * share);
            self.mean += step * share;
            self.count = count;
        }
    }

    /// The moments of the values without `part`, which must be a proper subset.
    pub fn subtract(&self, part: &Self) -> Self {
        let (count, step) = (self.count - part.count, self.mean - part.mean);
        let share = part.count / count;
        let squares = self.squares - part.squares - step * (step * self.count * share);
        Self { count, mean: self.mean + step * share, squares }
    }

    /// The mean squared deviation.
    pub fn variance(&self) -> f64 {
        self.squares / self.count
    }
}

/// Sums over time for each lane, taken about the lane's first value so that squares do not cancel.
#[derive(Clone, Debug, Default)]
pub struct LaneSums {
    pub(crate) count: f64,
    pub(crate) origin: Vec<f64>,
    pub(crate) sum: Vec<f64>,
    pub(crate) squares: Vec<f64>,
}

impl LaneSums {
    /// Adds `map` of one value for each lane.
    #[inline(always)]
    pub fn add(&mut self, values: &[f64], map: impl Fn(f64) -> f64) {
        if self.count == 0.0 {
            self.origin.extend(values.iter().map(|&x| map(x)));
            self.sum.resize(values.len(), 0.0);
            self.squares.resize(values.len(), 0.0);
        } else {
            for (((&x, origin), sum), squares) in
                values.iter().zip(&self.origin).zip(&mut self.sum).zip(&mut self.squares)
            {
                let step = map(x) - origin;
                *sum += step;
                *squares += step * step;
            }
        }
        self.count += 1.0;
    }

    pub fn clear(&mut self) {
        self.count = 0.0;
        self.origin.clear();
        self.sum.clear();
        self.squares.clear();
    }

    /// The number of values in each lane.
    pub fn count(&self) -> f64 {
        self.count
    }

    /// The moments of the lanes' means, and the sum of their squared deviations about those means.
    /// Lanes past the last one count as absent.
    pub fn split_variance(&self, lanes: Range<usize>) -> (Moments, f64) {
        let lanes = lanes.start.min(self.origin.len())..lanes.end.min(self.origin.len());
        let (sums, inverse) = (&self.sum[lanes.clone()], 1.0 / self.count);
        let means = self.origin[lanes.clone()].iter().zip(sums).map(|(origin, sum)| origin + sum * inverse);
        let within = self.squares[lanes].iter().zip(sums).map(|(squares, sum)| squares - sum * sum * inverse);
        (Moments::from_values(means), within.sum::<f64>().max(0.0))
    }

    /// The moments of all values in these lanes.
    pub fn pool_lanes(&self, lanes: Range<usize>) -> Moments {
        let (means, within) = self.split_variance(lanes);
        Moments { count: means.count * self.count, mean: means.mean, squares: means.squares * self.count + within }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_mean_leaves_the_variance_intact() {
        let value = |time: usize, lane: usize| ((time * 7 + lane * 3) % 5) as f64;
        let mut sums = LaneSums::default();
        for time in 0..1000 {
            sums.add(&[0, 1, 2].map(|lane| value(time, lane)), |x| x + 1e9);
        }
        let mut all = sums.pool_lanes(0..1);
        all.merge(&sums.pool_lanes(1..9));
        assert_eq!(all.count, 3000.0);
        assert!((all.mean - 1e9 - 2.0).abs() < 1e-6 && (all.variance() - 2.0).abs() < 1e-6, "{all:?}");
    }

    #[test]
    fn subtraction_undoes_a_merge() {
        let (left, right) =
            (Moments::from_values([1.0, 2.0, 6.0].into_iter()), Moments::from_values([-4.0, 9.0].into_iter()));
        let mut both = left;
        both.merge(&right);
        let back = both.subtract(&right);
        assert!((back.mean - 3.0).abs() < 1e-12 && (back.squares - 14.0).abs() < 1e-12, "{back:?}");
    }
}
