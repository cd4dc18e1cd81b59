//! The Metropolis rule in full precision, which every kernel reproduces bit for bit.
//!
//! A spin flips when its lane's uniform number is below min(1, r) / (1 + α min(r, 1 / r)), where r = exp(−ΔE / T).
//! That satisfies detailed balance for any *damping* α. With α = 0 it is the textbook rule, which in a fixed order is
//! periodic at weak coupling and not ergodic on a ring. With α = 1 it has the transition probabilities of the heat bath.

use super::tables::Tables;

/// How a site's new spin follows from its neighbours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum UpdateRule {
    /// The spin is drawn from its conditional distribution.
    #[default]
    HeatBath,
    /// The spin flips with probability min(1, r) / (1 + α min(r, 1 / r)), where r = exp(−ΔE / T). α is from 1/2 at
    /// weak coupling to 1/16, and depends on the model alone.
    Metropolis,
}

/// The Metropolis rule of one model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Metropolis {
    /// −log₂ α, from 1 to [`Self::MAX_SHIFT`].
    pub shift: u32,
}

impl Metropolis {
    pub const MAX_SHIFT: u32 = 4;
    /// The mean squared local field over T² for which α is halved, by measured autocorrelation times of the energy and
    /// |m|. Both rise with α where fields are strong. On free spins they are 1.25 sweeps at α = 1/2, and 5 at 1/16.
    const SQUARED_FIELD_PER_SHIFT: f64 = 0.1;

    /// Chooses α from the local fields that independent fair spins would give the vertices. A vertex with
    /// |h| > T / 2 is weighted in proportion to its flip rate exp(−2|h| / T), so a frozen or pinned one has no effect.
    pub fn new(tables: &Tables) -> Self {
        let (mut shift_sum, mut weight_sum) = (0.0, 0.0);
        for position in tables.layout.classes().iter().cloned().flatten().map(|position| position as usize) {
            let free_logit = tables.free_logits.at(position);
            let weight = libm::exp((1.0 - free_logit.abs()).min(0.0));
            let terms = tables.ends(position).map(|end| tables.logit_term(end));
            let squares = terms.chain([free_logit]).map(|logit| logit * logit / 4.0);
            // The limit keeps a few strongly coupled vertices from deciding for many free ones.
            shift_sum += weight * (squares.sum::<f64>() / Self::SQUARED_FIELD_PER_SHIFT).min(Self::MAX_SHIFT.into());
            weight_sum += weight;
        }
        Self { shift: Self::MAX_SHIFT.min(1 + (shift_sum / f64::max(weight_sum, f64::MIN_POSITIVE)) as u32) }
    }

    /// α.
    pub fn damping(self) -> f64 {
        1.0 / f64::from(1u32 << self.shift)
    }

    /// The log-odds of a flip, for the heat-bath `logit` and the current spin. The functions of
    /// [`probability`](super::probability) turn them into a decision, with +1 for a flip.
    #[inline]
    pub fn compute_flip_logit(self, logit: f64, is_plus: bool) -> f64 {
        let energy_change = if is_plus { logit } else { -logit };
        if energy_change > 0.0 {
            -energy_change - libm::log1p((self.damping() - 1.0) * libm::exp(-energy_change))
        } else {
            -energy_change + f64::from(self.shift) * std::f64::consts::LN_2
        }
    }

    /// The ΔE / T at which a flip has the log-odds `flip_logit`.
    pub fn invert_flip_logit(self, flip_logit: f64) -> f64 {
        let downhill = f64::from(self.shift) * std::f64::consts::LN_2 - flip_logit;
        if downhill <= 0.0 { downhill } else { libm::log(libm::exp(-flip_logit) + 1.0 - self.damping()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chains::{SimdLevel, Sweeper};
    use crate::model::Model;

    #[test]
    fn small_probabilities_satisfy_detailed_balance() {
        for rule in (1..=Metropolis::MAX_SHIFT).map(|shift| Metropolis { shift }) {
            for logit in [0.0, 1e-9, 0.3, 5.0, 35.0, 600.0] {
                let flip_logits = [true, false].map(|is_plus| rule.compute_flip_logit(logit, is_plus));
                let [uphill, downhill] = flip_logits.map(|flip_logit| 1.0 / (1.0 + libm::exp(-flip_logit)));
                assert!((uphill / downhill * libm::exp(logit) - 1.0).abs() < 1e-14, "{rule:?}, {logit}");
                let [positive, negative] = flip_logits.map(|flip_logit| rule.invert_flip_logit(flip_logit));
                assert!((positive - logit).abs() < 1e-12 && (negative + logit).abs() < 1e-12, "{rule:?}, {logit}");
            }
        }
    }

    #[test]
    fn damping_falls_as_the_coupling_grows() {
        for (coupling, expected) in [(0.0, 0.5), (0.1, 0.5), (0.2, 0.25), (-0.25, 0.125), (0.3, 0.0625), (1e9, 0.0625)]
        {
            for chains in [1, 512] {
                let model = Model::generated("torus:64x64", coupling).unwrap();
                let sweeper = Sweeper::new(&model, chains, true, SimdLevel::Auto).unwrap();
                assert_eq!(Metropolis::new(&sweeper.tables).damping(), expected, "{coupling}");
            }
        }
    }

    #[test]
    fn frozen_vertices_do_not_change_the_damping() {
        for (coupling, expected) in [(0.001, 0.5), (0.3, 0.0625)] {
            let model = Model::generated("torus:20x20", coupling).unwrap();
            let pins = (0..320).map(|vertex| (vertex, 1)).collect();
            let fields = |field| (0..400).map(|vertex| if vertex < 320 { field } else { 0.0 }).collect();
            let with_fields = [2.0, -12.0, 1e6].map(|field| model.clone().with_fields(fields(field)));
            for model in with_fields.into_iter().chain([model.with_pins(pins)]) {
                let sweeper = Sweeper::new(&model.unwrap(), 512, true, SimdLevel::Auto).unwrap();
                assert_eq!(Metropolis::new(&sweeper.tables).damping(), expected, "{coupling}");
            }
        }
    }
}
