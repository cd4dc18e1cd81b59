//! The decision that the serial kernels share.
//!
//! A spin is +1 where its logit is above that of its uniform number. The number's leading bits bound the latter by two
//! entries of a table, so only one update in a thousand evaluates an exponential.

use std::sync::OnceLock;

use crate::chains::block::WORD_BYTES;
use crate::chains::level::Simd;
use crate::chains::metropolis::Metropolis;
use crate::chains::noise::{Noise, record_draws};
use crate::chains::pass::Pass;

/// The leading bits of a uniform number that are looked up.
pub const HEAD_BITS: u32 = 10;
/// The maximum number of updates whose leading bits are drawn together.
const BATCH: usize = 512;

/// A logit of 1 in fixed point.
pub const ONE: f64 = (1 << 20) as f64;

/// For each current spin and head, bounds on the logit above which a number that begins with that head gives +1.
/// `i32::MIN` and `i32::MAX` represent infinities. Each has a margin of one unit for a logit that was truncated to an
/// integer.
type HeadBounds = [[[i32; 2]; 1 << HEAD_BITS]; 2];

fn get_head_bounds(metropolis: Option<Metropolis>) -> &'static HeadBounds {
    static BY_SHIFT: [OnceLock<HeadBounds>; Metropolis::MAX_SHIFT as usize + 1] = [const { OnceLock::new() }; _];
    let critical_logit = |head: usize, spin: f64| {
        let logit = libm::log(head as f64 / ((1 << HEAD_BITS) - head) as f64);
        ONE * metropolis.map_or(logit, |rule| spin * rule.invert_flip_logit(logit))
    };
    let bounds = |head: usize, spin: f64| {
        let (first, last) = (critical_logit(head, spin), critical_logit(head + 1, spin));
        [(first.min(last) - 3.0) as i32, (first.max(last) + 3.0) as i32]
    };
    BY_SHIFT[metropolis.map_or(0, |rule| rule.shift as usize)]
        .get_or_init(|| [-1.0, 1.0].map(|spin| std::array::from_fn(|head| bounds(head, spin))))
}

/// A source of bounds on logits.
pub trait Logits {
    /// Called before each site is updated.
    fn visit(&mut self, _passes: &[Pass], _site: usize) {}

    /// A lower and an upper bound on the logit at `site` of one chain on one of the sides, in fixed point.
    fn bounds<S: Simd>(&self, simd: S, passes: &[Pass], side: usize, site: usize, chain: usize) -> [i64; 2];
}

/// `passes` may be a copy of `original` with constants in it, which stays in registers as long as nothing points to it.
#[inline(always)]
pub fn update_sites<S: Simd>(
    simd: S,
    [passes, original]: [&[Pass]; 2],
    logits: &mut impl Logits,
    sites: &[u32],
    noise: &mut Noise<S>,
) {
    let (chains, bounds) = (passes[0].chains, get_head_bounds(passes[0].metropolis));
    let spin_mask = u8::from(passes[0].metropolis.is_some());
    let mut heads = [0u16; BATCH];
    for sites in sites.chunks(BATCH / chains) {
        record_draws!(Serial, &original[0], noise, sites);
        for word in heads.chunks_exact_mut(WORD_BYTES / 2).take((sites.len() * chains).div_ceil(WORD_BYTES / 2)) {
            word.copy_from_slice(bytemuck::cast_slice(&fearless_simd::SimdBase::to_array(noise.generators[0].bits())));
        }
        let first_draw = noise.draw(sites.len());
        for (index, &site) in sites.iter().enumerate() {
            let site = site as usize;
            logits.visit(passes, site);
            for (side, pass) in passes.iter().enumerate() {
                for byte in 0..chains.div_ceil(8) {
                    let (old_spins, mut spins) = (pass.state.get::<u8>(site * pass.bytes() + byte), 0);
                    for chain in 8 * byte..chains.min(8 * byte + 8) {
                        let head = heads[(index * chains + chain) % BATCH] % (1 << HEAD_BITS);
                        let bounds = &bounds[usize::from(old_spins >> (chain % 8) & spin_mask & 1)];
                        let ([min, max], [low, high]) =
                            (logits.bounds(simd, passes, side, site, chain), bounds[usize::from(head)].map(i64::from));
                        let mut plus = min > high;
                        if plus != (max >= low) {
                            std::hint::cold_path();
                            let tail = noise.tails.bits(first_draw + index as u64, chain);
                            plus = decide_exactly(&original[side], site, chain, head, tail);
                        }
                        spins |= u8::from(plus) << (chain % 8);
                    }
                    pass.store_byte(site * pass.bytes() + byte, spins);
                }
            }
        }
    }
}

/// The new spin for the number that has `head` as its leading [`HEAD_BITS`], and then `tail`.
#[inline(never)]
pub fn decide_exactly(pass: &Pass, site: usize, chain: usize, head: u16, tail: u64) -> bool {
    let logit = if pass.is_signed() { pass.logit::<true>(site, chain) } else { pass.logit::<false>(site, chain) };
    pass.decide_exactly((site, chain), logit, head.into(), HEAD_BITS, tail)
}

#[cfg(test)]
pub mod tests {
    use fearless_simd::Fallback;
    use rand::RngExt;

    use super::*;
    use crate::chains::probability::is_plus;
    use crate::chains::raw::Spins;
    use crate::chains::tables::Shape;
    use crate::chains::{SimdLevel, Start, Sweeper};
    use crate::key::Key;
    use crate::model::Model;

    type Bounds<'a> = &'a dyn Fn(Fallback, usize, usize, usize) -> [i64; 2];

    /// Checks the bounds that `with_bounds` gives for each side, site and chain, with weights of every magnitude.
    pub fn assert_encloses(graph: &str, chains: usize, with_bounds: impl Fn(&[Pass], &Shape, &dyn Fn(Bounds))) {
        let mut rng = Key::new(1).rng();
        for (min, max) in [(-2.0, -1.0), (-8.0, 0.0), (-8.0, 3.5), (-8.0, 40.0)] {
            let model = Model::generated(graph, 1.0).unwrap();
            let mut draw = |_| 10f64.powf(rng.random_range(min..max)) * if rng.random() { 1.0 } else { -1.0 };
            let weights: Vec<_> = (0..model.edge_count()).map(&mut draw).collect();
            let fields = (0..model.vertex_count()).map(|vertex| 30.0 * draw(vertex)).collect();
            let model = model.with_weights(&weights).unwrap().with_fields(fields).unwrap();
            let sweeper =
                Sweeper::new(&model.with_pins(vec![(3, 1), (4, -1)]).unwrap(), chains, true, SimdLevel::Auto).unwrap();
            let [mut upper, mut lower] = [1, 2].map(|seed| sweeper.start(chains, Start::Random, Key::new(seed)));
            let size = (sweeper.bytes_per_position(&upper), chains);
            let (upper, lower) = (Spins::new(&mut upper.words), Spins::new(&mut lower.words));
            let passes = [[upper, lower], [lower, upper]]
                .map(|states| Pass::new::<Fallback>(&sweeper.tables, states, None, size, true));
            with_bounds(&passes, &sweeper.selector.shape, &|bounds| {
                for (side, site) in
                    (0..2).flat_map(|side| (0..sweeper.model.vertex_count()).map(move |site| (side, site)))
                {
                    for chain in 0..chains {
                        // The table cannot distinguish logits beyond its last finite entries.
                        let clamp = |logit: f64| logit.clamp(-8.0 * ONE, 8.0 * ONE);
                        let [low, high] = bounds(Fallback::new(), side, site, chain).map(|bound| clamp(bound as f64));
                        let logit = clamp(ONE * passes[side].logit::<true>(site, chain));
                        assert!(low - 1.0 <= logit && logit <= high + 1.0, "{low}, {logit}, {high}");
                        assert!(max > 0.0 || high - low < 0.01 * ONE, "{low}, {high}");
                    }
                }
            });
        }
    }

    #[test]
    fn outside_its_bounds_a_head_decides_for_any_tail() {
        for (head, bounds) in (0..).zip(&get_head_bounds(None)[0]) {
            let [low, high] = bounds.map(|bound| f64::from(bound) / ONE);
            assert!(!is_plus(low, head, HEAD_BITS, 0) && is_plus(high, head, HEAD_BITS, u64::MAX), "{head}");
            assert!(head == 0 || is_plus(low + 5.0 / ONE, head, HEAD_BITS, 0), "{head}");
        }
    }

    #[test]
    fn outside_its_bounds_a_head_decides_a_flip_for_any_tail() {
        for rule in (1..=Metropolis::MAX_SHIFT).map(|shift| Metropolis { shift }) {
            for (was_plus, bounds) in [false, true].into_iter().zip(get_head_bounds(Some(rule))) {
                for ((head, bounds), tail) in (0..).zip(bounds).flat_map(|entry| [(entry, 0), (entry, u64::MAX)]) {
                    for (&bound, expected) in bounds.iter().zip([false, true]) {
                        let flip_logit = rule.compute_flip_logit(f64::from(bound) / ONE, was_plus);
                        assert_eq!(
                            was_plus != is_plus(flip_logit, head, HEAD_BITS, tail),
                            expected,
                            "{rule:?}, {head}"
                        );
                    }
                }
            }
        }
    }
}
