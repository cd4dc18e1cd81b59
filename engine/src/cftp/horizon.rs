//! The first horizon that minimises the expected cost of coupling from the past. It has no effect on the samples.

/// The cost of a sweep of bounding chains, in plain sweeps.
pub const BOUNDING_COST: f64 = 2.0;
/// The factor on the fitted time scale. A horizon that is too short costs far more than one that is as much too long.
const SAFETY_FACTOR: f64 = 1.15;

/// The time after `time` at which bounding chains are next compared. Checks are at least `min_interval` apart and then
/// 3%, so that a long run has a short record and a coupling time is rounded up by little.
pub fn get_next_check_time(time: u64, min_interval: u64) -> u64 {
    time.saturating_add((time / 32).max(min_interval).max(1))
}

/// The exponential upper tail of the coupling time τ: −ln P(τ ≤ t) = `hazard` · `survival`^(t − `anchor`).
pub struct CouplingTail {
    anchor: u64,
    hazard: f64,
    survival: f64,
}

impl CouplingTail {
    /// Fits the tail to the ascending coupling `times` of a pilot's lanes, and to its pairs of sweeps and `undecided`
    /// spins, which begin at sweep 0.
    pub fn fit(times: &[u64], undecided: &[(u64, u64)]) -> Self {
        // The last undecided spins decay at the tail's rate, and even one lane has many of them.
        let threshold = libm::pow(undecided[0].1 as f64, 2.0 / 3.0) as u64;
        let tail = &undecided[undecided.iter().rposition(|&(_, spins)| spins >= threshold).unwrap_or(0)..];
        let total_lifetime: f64 = tail.windows(2).map(|pair| (pair[1].0 - pair[0].0) as f64 * pair[0].1 as f64).sum();
        let slow_count = times.len().div_ceil(32);
        Self {
            anchor: times[times.len() - slow_count],
            hazard: -libm::log1p(-(slow_count as f64) / (times.len() + 1) as f64),
            survival: if total_lifetime > 0.0 {
                1.0 - tail[0].1 as f64 / (SAFETY_FACTOR * total_lifetime)
            } else {
                0.0
            },
        }
    }

    /// The probability that one of `chain_count` lanes has not coalesced after `horizon` sweeps.
    fn get_failure_probability(&self, chain_count: usize, horizon: u64) -> f64 {
        // Times are rounded up, so the lanes that coalesced at the anchor had not done so one sweep before it.
        let excess = horizon as f64 - (self.anchor as f64 - 0.5);
        -libm::expm1(-(chain_count as f64) * self.hazard * libm::pow(self.survival, excess))
    }

    /// The expected cost of a block in plain sweeps, without the part that does not depend on the horizon.
    pub(super) fn estimate_cost(&self, chain_count: usize, first_horizon: u64) -> f64 {
        let attempt_cost = |doublings: u32| {
            let horizon = first_horizon << doublings;
            let reached = if doublings == 0 { 1.0 } else { self.get_failure_probability(chain_count, horizon / 2) };
            horizon as f64 * (reached + (BOUNDING_COST - 1.0) * self.get_failure_probability(chain_count, horizon))
        };
        (0..24).map(attempt_cost).sum()
    }

    /// The best first horizon for a block of `chain_count` chains.
    pub fn find_best_horizon(&self, chain_count: usize) -> u64 {
        let anchor = self.anchor.max(1);
        std::iter::successors(Some(anchor), |&horizon| Some(get_next_check_time(horizon, 1)))
            .take_while(|&horizon| horizon <= 16 * anchor)
            .min_by(|&a, &b| self.estimate_cost(chain_count, a).total_cmp(&self.estimate_cost(chain_count, b)))
            .unwrap_or(anchor)
    }
}
