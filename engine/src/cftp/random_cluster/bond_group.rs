//! The random part of a sweep, which does not depend on the state: the bonds that can open.

use std::f64::consts::LN_2;

use rand::Rng;

use super::cost::{DRAW_COST, SKIP_COST};
use crate::chains::{tail_threshold, threshold};

/// The leading bits of a uniform number, which decide all but one comparison in 65,536.
const HEAD_BITS: u32 = 16;
/// Couplings below 2^this are so rarely open that it is faster to skip to the next one than to draw for each.
const MAX_SKIPPED_EXPONENT: i32 = -4;
/// Couplings below 2^this share a group, and its rate is at least as large. A skip resolves probabilities of 2⁻⁶⁴, so
/// smaller ones keep their relative precision by thinning.
const MIN_EXPONENT: i32 = -16;
/// The proposals that are drawn at a time, so that their candidates stay in the L1 cache.
const BUFFER_LENGTH: usize = 256;
/// The number of values of [`get_group_index`].
pub const GROUP_COUNT: usize = (MAX_SKIPPED_EXPONENT - MIN_EXPONENT) as usize + 2;

/// Group 0 has the strong couplings, and each further group those of one binary exponent.
pub fn get_group_index(coupling: f64) -> usize {
    (MAX_SKIPPED_EXPONENT - libm::ilogb(coupling).clamp(MIN_EXPONENT - 1, MAX_SKIPPED_EXPONENT)) as usize
}

/// A bond whose uniform number is below p. Every other bond closes.
#[derive(Clone, Copy, Default)]
pub struct Candidate {
    pub ends: [u32; 2],
    /// The bond's position in the sweep, counted from 1.
    pub time: u32,
    /// Whether the number is also below tanh K, so that the bond opens even if its ends are not connected.
    pub is_unconditional: bool,
}

#[derive(Clone, Copy, Default)]
struct Bond {
    ends: [u32; 2],
    /// The leading bits of the probabilities that [`BondGroup::get_logits`] gives.
    thresholds: [u16; 2],
}

/// The working memory of [`BondGroup::draw_candidates`].
pub struct DrawBuffer {
    /// Each bond with its index in the group.
    proposals: Vec<(usize, Bond)>,
    candidates: Vec<Candidate>,
}

impl DrawBuffer {
    pub const BYTES: usize = BUFFER_LENGTH * (size_of::<(usize, Bond)>() + size_of::<Candidate>());

    pub fn new() -> Self {
        Self { proposals: Vec::with_capacity(BUFFER_LENGTH), candidates: vec![Candidate::default(); BUFFER_LENGTH] }
    }
}

/// Bonds that are consecutive in a sweep. Each is *proposed* with the group's `rate`, and then draws a uniform number.
pub struct BondGroup {
    bonds: Vec<Bond>,
    couplings: Vec<f64>,
    first_time: u32,
    /// 1 in group 0, and otherwise at least the largest p.
    rate: f64,
    /// −ln(1 − `rate`).
    hazard: f64,
}

impl BondGroup {
    /// The memory for each bond.
    pub const BOND_BYTES: usize = size_of::<Bond>() + size_of::<f64>();

    /// An empty group for `bond_count` couplings that have the same [`get_group_index`] as `max_coupling`.
    pub fn new(first_time: u32, bond_count: usize, max_coupling: f64) -> Self {
        let hazard = match get_group_index(max_coupling) {
            0 => f64::INFINITY,
            _ => 2.0 * max_coupling.max(libm::scalbn(1.0, MIN_EXPONENT)),
        };
        let (bonds, couplings) = (Vec::with_capacity(bond_count), Vec::with_capacity(bond_count));
        Self { bonds, couplings, first_time, rate: -libm::expm1(-hazard), hazard }
    }

    /// Appends a bond with a positive `coupling`.
    pub fn push_bond(&mut self, ends: [u32; 2], coupling: f64) {
        let thresholds = match self.bonds.last() {
            Some(previous) if self.couplings.last() == Some(&coupling) => previous.thresholds,
            _ => self.get_logits(coupling).map(|logit| threshold(logit, HEAD_BITS) as u16),
        };
        self.bonds.push(Bond { ends, thresholds });
        self.couplings.push(coupling);
    }

    pub fn bond_count(&self) -> usize {
        self.bonds.len()
    }

    /// The expected cost of drawing the candidates of one sweep.
    pub fn estimate_draw_cost(&self) -> f64 {
        let bond_count = self.bonds.len() as f64;
        if self.rate == 1.0 { bond_count * DRAW_COST } else { (bond_count * self.rate + 1.0) * SKIP_COST }
    }

    /// The logits of p / `rate` and of tanh K / `rate`, from which both tails keep their relative precision.
    fn get_logits(&self, coupling: f64) -> [f64; 2] {
        if self.rate == 1.0 {
            let logit = libm::log(libm::expm1(2.0 * coupling));
            return [logit, logit - LN_2];
        }
        [-libm::expm1(-2.0 * coupling), libm::tanh(coupling)]
            .map(|probability| libm::log(probability / (self.rate - probability).max(0.0)))
    }

    /// Makes up to [`BUFFER_LENGTH`] proposals from the bond `*next_index` on, advances that index, and returns the
    /// candidates among them.
    pub fn draw_candidates<'a>(
        &self,
        next_index: &mut usize,
        rng: &mut impl Rng,
        DrawBuffer { proposals, candidates }: &'a mut DrawBuffer,
    ) -> &'a [Candidate] {
        if self.rate == 1.0 {
            let indices = *next_index..self.bonds.len().min(*next_index + BUFFER_LENGTH);
            *next_index = indices.end;
            return self.select_candidates(indices.clone().zip(self.bonds[indices].iter().copied()), rng, candidates);
        }
        proposals.clear();
        while proposals.len() < BUFFER_LENGTH {
            let index = next_index.saturating_add(self.draw_skip(rng));
            *next_index = index.saturating_add(1);
            if index >= self.bonds.len() {
                break;
            }
            proposals.push((index, Bond::default()));
        }
        // These loads miss the cache, and in a loop of their own the misses overlap.
        proposals.iter_mut().for_each(|(index, bond)| *bond = self.bonds[*index]);
        self.select_candidates(proposals.iter().copied(), rng, candidates)
    }

    /// Draws the uniform number of each of `proposals`, and writes the candidates to the start of `buffer`.
    #[inline(always)]
    fn select_candidates<'a>(
        &self,
        proposals: impl Iterator<Item = (usize, Bond)>,
        rng: &mut impl Rng,
        buffer: &'a mut [Candidate],
    ) -> &'a [Candidate] {
        let mut candidate_count = 0;
        for (index, Bond { ends, thresholds }) in proposals {
            let head = (rng.next_u64() >> (64 - HEAD_BITS)) as u16;
            let [is_candidate, is_unconditional] = if head == thresholds[0] || head == thresholds[1] {
                self.resolve_tie(index, head, rng.next_u64())
            } else {
                thresholds.map(|threshold| head < threshold)
            };
            buffer[candidate_count] = Candidate { ends, time: self.first_time + index as u32, is_unconditional };
            candidate_count += usize::from(is_candidate);
        }
        &buffer[..candidate_count]
    }

    /// The geometric number of bonds before the next proposal.
    #[inline]
    fn draw_skip(&self, rng: &mut impl Rng) -> usize {
        let uniform = rng.next_u64() as f64 / u64::MAX as f64;
        (-libm::log1p(-uniform) / self.hazard) as usize
    }

    /// Compares the number whose bits are `head` and then `tail` with both probabilities of the bond `index`.
    #[cold]
    fn resolve_tie(&self, index: usize, head: u16, tail: u64) -> [bool; 2] {
        self.get_logits(self.couplings[index])
            .map(|logit| (u32::from(head), tail >> 1) < (threshold(logit, HEAD_BITS), tail_threshold(logit, HEAD_BITS)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::key::Key;

    fn create_group(couplings: &[f64]) -> BondGroup {
        let mut group = BondGroup::new(1, couplings.len(), couplings.iter().copied().fold(0.0, f64::max));
        couplings.iter().for_each(|&coupling| group.push_bond([0, 1], coupling));
        group
    }

    #[test]
    fn probabilities_of_1e_minus_15_keep_their_relative_precision() {
        let to_tail = |probability: f64| (probability * libm::scalbn(1.0, 64 + HEAD_BITS as i32)) as u64;
        let strong = create_group(&[-libm::log(1e-15) / 2.0]);
        let resolve_from_top = |distance: f64| strong.resolve_tie(0, u16::MAX, !to_tail(distance));
        assert_eq!([0.999_999e-15, 1.000_001e-15].map(resolve_from_top), [[false, false], [true, false]]);
        assert_eq!([1.999_999e-15, 2.000_001e-15].map(resolve_from_top), [[true, false], [true, true]]);
        let weak = create_group(&[1e-15]);
        let resolve_from_bottom = |uniform: f64| weak.resolve_tie(0, 0, to_tail(uniform / weak.rate));
        assert_eq!([0.999_999e-15, 1.000_001e-15].map(resolve_from_bottom), [[true, true], [true, false]]);
        assert_eq!([1.999_999e-15, 2.000_001e-15].map(resolve_from_bottom), [[true, false], [false, false]]);
    }

    #[test]
    fn each_bond_is_a_candidate_with_probability_p_and_unconditional_with_tanh_k() {
        const SWEEP_COUNT: u32 = 400_000;
        let (mut rng, mut buffer) = (Key::new(1).rng(), DrawBuffer::new());
        for couplings in [[0.07, 3e9, 0.5, 3.0], [0.016, 0.03, 0.03, 0.02], [1e-12, 1.5e-5, 1e-5, 1e-300]] {
            let (group, mut counts) = (create_group(&couplings), [[0.0; 2]; 4]);
            for _ in 0..SWEEP_COUNT {
                let mut next_index = 0;
                while next_index < group.bond_count() {
                    for candidate in group.draw_candidates(&mut next_index, &mut rng, &mut buffer) {
                        counts[candidate.time as usize - 1][0] += 1.0;
                        counts[candidate.time as usize - 1][1] += f64::from(candidate.is_unconditional);
                    }
                }
            }
            for (coupling, counts) in couplings.into_iter().zip(counts) {
                for (probability, count) in [-(-2.0 * coupling).exp_m1(), coupling.tanh()].into_iter().zip(counts) {
                    let expected = probability * f64::from(SWEEP_COUNT);
                    let tolerance = 4.5 * (expected * (1.0 - probability)).sqrt();
                    assert!((count - expected).abs() <= tolerance, "K = {coupling}: {count}, expected {expected}");
                }
            }
        }
    }
}
