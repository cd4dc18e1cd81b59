//! One word of spins from its neighbours' words and noise.

use fearless_simd::{prelude::*, u64x8};

use super::indexing::Indexing;
use super::thresholds::{PLANES, Quad};
use super::ties::Ties;
use crate::chains::block::{Word, set_bits};
use crate::chains::instructions::logic;
use crate::chains::level::{Simd, inlined, prevent_unrolling, step};
use crate::chains::noise::{Generator, Noise};

/// The value of a constant parameter for a number that is known only at run time.
pub const ANY: usize = usize::MAX;

/// All 16 Boolean functions of an index's two low bits, by truth table, for one part of a word. A plane of
/// thresholds is then one load. The words past those are never used, and let any byte be an index with no check.
pub struct Functions([Word; 33]);

impl Functions {
    pub const EMPTY: Self = {
        let mut words = [Word::ZERO; 33];
        words[15] = Word([!0; 8]);
        Self(words)
    };

    #[inline(always)]
    fn set<S: Simd>(&mut self, ones: S::u64s, twos: S::u64s) {
        step!(S, {
            let zero = logic!(|ones, twos| !ones & !twos);
            let one = logic!(|ones, twos| ones & !twos);
            let two = logic!(|ones, twos| !ones & twos);
            let first_seven = [zero, one, !twos, two, !ones, ones ^ twos, logic!(|ones, twos| !(ones & twos))];
            let their_complements = [
                ones | twos,
                logic!(|ones, twos| !ones | twos),
                twos,
                logic!(|ones, twos| ones | !twos),
                ones,
                logic!(|ones, twos| !(ones ^ twos)),
                ones & twos,
            ];
            for index in 0..7 {
                self.0[1 + index].store_part::<S, _>(0, first_seven[index]);
                self.0[14 - index].store_part::<S, _>(0, their_complements[index]);
            }
        });
    }

    /// The function whose truth table is an eighth of `offset`.
    #[inline(always)]
    fn get<S: Simd>(&self, simd: S, offset: u8) -> S::u64s {
        S::u64s::from_slice(simd, &bytemuck::cast_slice::<_, u64>(&self.0)[usize::from(offset)..][..S::u64s::LEN])
    }
}

/// The rule, with the state that it carries from one word to the next.
pub struct Rule<'a, S: Simd> {
    pub simd: S,
    pub indexing: Indexing,
    pub noise: Noise<S>,
    pub functions: &'a mut Functions,
    pub ties: &'a mut Ties,
}

impl<S: Simd> Rule<'_, S> {
    /// The new spins of one word of a batch, from its `old_spins` and the `degree` words that are `counted`. An `active`
    /// lane that ties with its threshold counts as above it until the ties are resolved.
    #[inline(always)]
    pub fn spins<const BITS: usize, const QUADS: usize>(
        &mut self,
        (word, degree): (usize, usize),
        quads: &[Quad],
        active: u64x8<S>,
        old_spins: impl Fn() -> u64x8<S>,
        counted: impl Fn(usize) -> u64x8<S>,
    ) -> u64x8<S> {
        let simd = self.simd;
        self.ties.record(word, active, self.indexing.compute_planes::<S, BITS>(simd, degree, &old_spins, &counted));
        let mut below = Word::ZERO;
        for part in 0..S::PARTS {
            below.store_part::<S, _>(part, self.compare_part::<BITS, QUADS>((word, part), quads));
        }
        if self.indexing.decides_flips() { below.load(simd) ^ old_spins() } else { below.load(simd) }
    }

    /// Returns the lanes whose number is below its threshold, and reduces the word's recorded lanes to those that tie.
    #[inline(always)]
    fn compare_part<const BITS: usize, const QUADS: usize>(
        &mut self,
        (word, part): (usize, usize),
        quads: &[Quad],
    ) -> S::u64s {
        let (simd, record) = (self.simd, self.ties.get_record::<BITS>(word));
        let mut index = [S::u64s::splat(simd, 0); BITS];
        for (plane, recorded) in index.iter_mut().zip(&*record) {
            *plane = recorded.load_part(simd, part);
        }
        let active = record[BITS].load_part(simd, part);
        self.functions.set::<S>(index[0], index[1]);
        let (functions, quads) = (&*self.functions, if QUADS == ANY { quads } else { &quads[..QUADS] });
        // Adds a quad's term to a plane of thresholds, in the lanes whose index's high bits include those of the quad's.
        let add_term = inlined(
            #[inline(always)]
            |threshold: S::u64s, chosen: S::u64s, offset: u8| {
                let term = functions.get(simd, offset);
                logic!(|threshold, chosen, term| threshold ^ (chosen & term))
            },
        );

        // With many quads, the thresholds are assembled in advance, a quad at a time.
        let mut thresholds = [S::u64s::splat(simd, 0); PLANES];
        if QUADS == ANY {
            for (threshold, &offset) in thresholds.iter_mut().zip(&quads[0].planes) {
                *threshold = functions.get(simd, offset);
            }
            for (number, quad) in quads.iter().enumerate().skip(1) {
                let mut chosen = S::u64s::splat(simd, !0);
                for bit in set_bits(number as u64) {
                    chosen &= record[2 + bit].load_part::<S, S::u64s>(simd, part);
                }
                for (threshold, &offset) in thresholds.iter_mut().zip(&quad.planes) {
                    *threshold = add_term(*threshold, chosen, offset);
                }
            }
        }

        let (mut below, mut tied) = (S::u64s::splat(simd, 0), active);
        // Written out twice, so that only one generator at a time needs registers.
        let [first, second] = &mut self.noise.generators;
        let threshold = inlined(
            #[inline(always)]
            |plane: usize| {
                let offset = |quad: usize| quads[quad].planes[plane];
                if QUADS == ANY {
                    return thresholds[plane];
                }
                let mut threshold = functions.get(simd, offset(0));
                if QUADS > 1 {
                    threshold = add_term(threshold, index[2 % BITS], offset(1));
                }
                if QUADS > 2 {
                    let mut term = functions.get(simd, offset(2));
                    if QUADS > 3 {
                        term = add_term(term, index[2 % BITS], offset(3));
                    }
                    let chosen = index[BITS - 1];
                    threshold = logic!(|threshold, chosen, term| threshold ^ (chosen & term));
                }
                threshold
            },
        );
        compare(first, part, 0..PLANES / 2, &threshold, &mut below, &mut tied);
        compare(second, part, PLANES / 2..PLANES, &threshold, &mut below, &mut tied);
        record[BITS].store_part::<S, _>(part, tied);
        below
    }
}

/// Carries the comparison of each lane's number with its threshold through more significant `planes`.
#[inline(always)]
fn compare<S: Simd>(
    generator: &mut Generator<S>,
    part: usize,
    planes: std::ops::Range<usize>,
    threshold: &impl Fn(usize) -> S::u64s,
    below: &mut S::u64s,
    tied: &mut S::u64s,
) {
    let (mut streams, mut is_below, mut is_tied) = (generator.load_part(part), *below, *tied);
    for plane in prevent_unrolling::<S>(planes) {
        let (uniform, threshold) = (streams.bits(), threshold(plane));
        is_below = logic!(|is_below, uniform, threshold| (threshold & !uniform) | (is_below & !(uniform ^ threshold)));
        is_tied = logic!(|is_tied, uniform, threshold| is_tied & !(uniform ^ threshold));
    }
    generator.store_part(part, streams);
    (*below, *tied) = (is_below, is_tied);
}
