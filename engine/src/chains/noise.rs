//! Each lane's own uniform numbers.
//!
//! The leading bits of a number come from xoshiro256++ streams, 512 at a time. Its further bits, which few lanes
//! need, are a function of the key, the draw and the lane. Neither depends on the spins, so a copy replays the same
//! numbers for any state, as bounding chains and coupling from the past require.

use fearless_simd::{prelude::*, u64x8};

use super::block::{LANES, Word};
use super::instructions::logic;
use super::level::{Simd, step, vectorized};
use crate::key::Key;

/// Reports to the replay tests that a kernel variant takes its next numbers from `$noise` for `$sites`. Other builds
/// compile it to nothing.
macro_rules! record_draws {
    ($variant:expr, $pass:expr, $noise:expr, $sites:expr) => {
        #[cfg(test)]
        {
            use $crate::chains::tests::recorder::{Variant::*, record};
            record($variant, $pass, $noise, $sites);
        }
    };
}
pub(super) use record_draws;

/// The random numbers of one chunk of sites.
#[derive(Clone, Copy)]
pub struct Noise<S: Simd> {
    /// Two, so that the latency of one can hide behind the other.
    pub generators: [Generator<S>; 2],
    pub tails: Tails,
    draws: u64,
}

/// The 64 bits that follow the leading ones.
#[derive(Clone, Copy)]
pub struct Tails(Key);

impl Tails {
    #[inline(always)]
    pub fn bits(self, draw: u64, lane: usize) -> u64 {
        self.0.bits(draw * LANES as u64 + lane as u64)
    }
}

impl<S: Simd> Noise<S> {
    #[inline(always)]
    pub fn new(simd: S, key: Key) -> Self {
        let seeds = key.at(0);
        let mut states = [[Word::ZERO.load(simd); 4]; 2];
        vectorized!(simd, {
            for (index, part) in states.as_flattened_mut().iter_mut().enumerate() {
                *part = Word(std::array::from_fn(|stream| seeds.bits((8 * index + stream) as u64))).load(simd);
            }
        });
        Self { generators: states.map(Generator), tails: Tails(key.at(1)), draws: 0 }
    }

    /// Begins `count` new numbers in every lane, and returns the index of the first for [`Tails::bits`].
    #[inline(always)]
    pub fn draw(&mut self, count: usize) -> u64 {
        self.draws += count as u64;
        self.draws - count as u64
    }
}

/// Eight xoshiro256++ streams side by side.
#[derive(Clone, Copy)]
pub struct Generator<S: Simd>([u64x8<S>; 4]);

impl<S: Simd> Generator<S> {
    /// 512 fair bits.
    #[inline(always)]
    pub fn bits(&mut self) -> u64x8<S> {
        advance_streams(&mut self.0)
    }

    /// The streams of one of a word's [`Simd::PARTS`].
    #[inline(always)]
    pub fn load_part(&self, part: usize) -> PartGenerator<S> {
        let (simd, first) = (self.0[0].simd, part % S::PARTS * S::u64s::LEN);
        let mut generator = PartGenerator([S::u64s::splat(simd, 0); 4]);
        for (state, whole) in generator.0.iter_mut().zip(&self.0) {
            *state = S::u64s::from_slice(simd, &whole.as_slice()[first..][..S::u64s::LEN]);
        }
        generator
    }

    #[inline(always)]
    pub fn store_part(&mut self, part: usize, generator: PartGenerator<S>) {
        for (state, whole) in generator.0.iter().zip(&mut self.0) {
            state.store_slice(&mut whole.as_mut_slice()[part % S::PARTS * S::u64s::LEN..][..S::u64s::LEN]);
        }
    }
}

/// The streams of a [`Generator`] that fill one register.
pub struct PartGenerator<S: Simd>([S::u64s; 4]);

impl<S: Simd> PartGenerator<S> {
    /// A part of [`Generator::bits`].
    #[inline(always)]
    pub fn bits(&mut self) -> S::u64s {
        advance_streams::<S, _>(&mut self.0)
    }
}

#[inline(always)]
fn advance_streams<S: Simd, V: SimdInt<S, Element = u64>>(state: &mut [V; 4]) -> V {
    step!(S, {
        let [a, b, c, d] = *state;
        let (shifted, mixed) = (b << 17, d ^ b);
        *state = [a ^ mixed, logic!(|b, c, a| b ^ c ^ a), logic!(|c, a, shifted| c ^ a ^ shifted), rotate(mixed, 45)];
        rotate(a + d, 23) + a
    })
}

#[inline(always)]
fn rotate<S: Simd, V: SimdInt<S, Element = u64>>(x: V, bits: u32) -> V {
    (x << bits) | (x >> (64 - bits))
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn every_stream_is_xoshiro256_plus_plus() {
        let mut noise = Noise::new(Fallback::new(), Key::new(1));
        let seed = |stream: usize| bytemuck::cast(noise.generators[1].0.map(|part| part.to_array()[stream]));
        let mut streams: [_; 8] = std::array::from_fn(|stream| Xoshiro256PlusPlus::from_seed(seed(stream)));
        for _ in 0..100 {
            assert_eq!(noise.generators[1].bits().to_array(), streams.each_mut().map(|stream| stream.next_u64()));
        }
    }
}
