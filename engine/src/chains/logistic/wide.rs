//! The quantised logistic on a full-width block.

use fearless_simd::{prelude::*, u64x8};

use super::flip::FlipRule;
use super::quantise::{Quantised, Scale};
use super::rule::{Rule, Scales, Totals, decode_head};
use super::terms::{EMPTY_GROUPS, Groups, sum_terms};
use crate::chains::block::{WORD_BYTES, Word, set_bits};
use crate::chains::level::{Simd, vectorized};
use crate::chains::noise::{Generator, Noise, record_draws};
use crate::chains::pass::Pass;

/// Working memory for [`sample_word`], which would take a tenth of its time to clear for each word.
pub struct Buffers {
    groups: Groups,
    totals: Totals,
    uniforms: [Word; 16],
}

impl Buffers {
    pub const EMPTY: Self = Self { groups: EMPTY_GROUPS, totals: Totals::EMPTY, uniforms: [Word::ZERO; 16] };
}

/// Updates `sites` in turn.
#[inline(never)]
pub fn update_wide<S: Simd, const SIGNED: bool>(
    simd: S,
    pass: &Pass,
    quantised: &Quantised,
    sites: &[u32],
    noise: &mut Noise<S>,
) {
    vectorized!(simd, {
        let (pass, mut buffers) = (pass.with_bytes(WORD_BYTES), Buffers::EMPTY);
        for &position in sites {
            let (position, ends) = (position as usize, pass.ends(position as usize));
            pass.prefetch_ahead_of(position, ends.start, ends.len());
            let neighbours = pass.neighbours::<SIGNED>(ends.start, ends.len());
            record_draws!(Logistic, &pass, noise, position..position + 1);
            let spins = sample_word(
                simd,
                (&pass, position),
                (&quantised.scales[position], &quantised.weights[ends]),
                noise,
                &mut buffers,
                #[inline(always)]
                |j| neighbours.ups(simd, j),
                #[inline(always)]
                |lane| pass.logit::<SIGNED>(position, lane),
            );
            pass.store(simd, position, spins);
        }
    });
}

/// New spins at `position` for a logit whose term j has `weights[j]` in the lanes of `ups(j)`, and is
/// `exact_logit` in f64.
#[inline(always)]
pub fn sample_word<S: Simd>(
    simd: S,
    (pass, position): (&Pass, usize),
    (scale, weights): (&Scale, &[u16]),
    noise: &mut Noise<S>,
    buffers: &mut Buffers,
    ups: impl Fn(usize) -> u64x8<S>,
    exact_logit: impl Fn(usize) -> f64,
) -> u64x8<S> {
    buffers.totals.sum(
        simd,
        weights.len(),
        #[inline(always)]
        |terms, sums| sum_terms(simd, (terms, weights), &ups, &mut buffers.groups, sums),
    );

    let draw = noise.draw(1);
    let (spins, undecided) = match scale.is_coarse {
        true => decide_word::<S, true>(simd, (pass, position), scale, &mut noise.generators, buffers),
        false => decide_word::<S, false>(simd, (pass, position), scale, &mut noise.generators, buffers),
    };
    let parts = undecided.simd_ne(0).to_bitmask();
    if parts == 0 {
        return spins;
    }
    let (mut spins, undecided) = (Word::from_vector(spins & !undecided), Word::from_vector(undecided));
    for part in set_bits(parts) {
        for bit in set_bits(undecided.0[part % 8]) {
            let lane = part % 8 * 64 + bit;
            let plus = pass.decide_exactly(
                (position, lane),
                exact_logit(lane),
                decode_head(bytemuck::cast_slice(&buffers.uniforms[lane % 16].0)[lane / 16]),
                16,
                noise.tails.bits(draw, lane),
            );
            spins.0[part % 8] |= u64::from(plus) << bit;
        }
    }
    spins.load(simd)
}

/// Draws the uniform numbers, and returns the lanes that become +1 and those that are undecided.
#[inline(always)]
fn decide_word<S: Simd, const COARSE: bool>(
    simd: S,
    (pass, position): (&Pass, usize),
    scale: &Scale,
    generators: &mut [Generator<S>; 2],
    buffers: &mut Buffers,
) -> (u64x8<S>, u64x8<S>) {
    let (scales, mut spins, mut undecided) = (Scales::splat(simd, scale), Word::ZERO, Word::ZERO);
    for part in 0..S::PARTS {
        let flags = if let Some(metropolis) = pass.metropolis {
            let old_spins = Word::from_vector(pass.load(simd, position)).load_part(simd, part);
            let rule = FlipRule::new(simd, metropolis, &scales, COARSE, old_spins);
            decide_part::<S, COARSE>(simd, part, (&rule, &scales), generators, buffers)
        } else {
            decide_part::<S, COARSE>(simd, part, (&scales, &scales), generators, buffers)
        };
        spins.store_part::<S, _>(part, flags[0]);
        undecided.store_part::<S, _>(part, flags[1]);
    }
    (spins.load(simd), undecided.load(simd))
}

/// One part of [`decide_word`].
#[inline(always)]
fn decide_part<S: Simd, const COARSE: bool>(
    simd: S,
    part: usize,
    (rule, scales): (&impl Rule<S>, &Scales<S>),
    [first, second]: &mut [Generator<S>; 2],
    Buffers { totals, uniforms, .. }: &mut Buffers,
) -> [S::u16s; 2] {
    let (mut spins, mut undecided) = (S::u16s::splat(simd, 0), S::u16s::splat(simd, 0));
    let (mut even_streams, mut odd_streams) = (first.load_part(part), second.load_part(part));
    for (pair, stored) in uniforms.as_chunks_mut::<2>().0.iter_mut().enumerate() {
        let uniforms: [S::i16s; 2] = [even_streams.bits().bitcast(), odd_streams.bits().bitcast()];
        stored[0].store_part::<S, _>(part, uniforms[0]);
        stored[1].store_part::<S, _>(part, uniforms[1]);
        let logits = [totals.logit(simd, scales, 2 * pair, part), totals.logit(simd, scales, 2 * pair + 1, part)];
        let even = rule.decide::<COARSE>(simd, 2 * pair, logits[0], uniforms[0]);
        let odd = rule.decide::<COARSE>(simd, 2 * pair + 1, logits[1], uniforms[1]);
        even.shift_into(&mut spins, &mut undecided);
        odd.shift_into(&mut spins, &mut undecided);
    }
    first.store_part(part, even_streams);
    second.store_part(part, odd_streams);
    [spins, undecided]
}
