//! Carry-save addition: counting, for every lane at once, how many words have its bit set.
//!
//! A count is held as *planes*: plane b has bit b of every lane's count.

use fearless_simd::{prelude::*, u64x8};

use super::block::Word;
use super::instructions::logic;
use super::level::{Simd, inlined, step};

/// Adds `a` and `b` to a plane, and returns the carry.
#[inline(always)]
fn add_two<S: Simd>(plane: &mut u64x8<S>, a: u64x8<S>, b: u64x8<S>) -> u64x8<S> {
    let sum = *plane;
    let sum = logic!(|sum, a, b| sum ^ a ^ b);
    *plane = sum;
    // From the new sum and not the old, so that neither instruction needs a copy of an input.
    logic!(|a, b, sum| (a & b) | (!sum & (a ^ b)))
}

/// Adds four words from `first` on to the lowest two planes, and returns the carry.
#[inline(always)]
fn add_four<S: Simd>(planes: &mut [u64x8<S>], first: usize, word: &impl Fn(usize) -> u64x8<S>) -> u64x8<S> {
    step!(S, {
        // Three are added among themselves first, which halves the chain of instructions that wait for plane 0.
        let mut sum = word(first);
        let a = add_two(&mut sum, word(first + 1), word(first + 2));
        let b = add_two(&mut planes[0], sum, word(first + 3));
        add_two(&mut planes[1], a, b)
    })
}

/// Adds sixteen words from `first` on to a count that has room for them.
#[inline(always)]
pub fn add_sixteen<S: Simd, const PLANES: usize>(
    planes: &mut [u64x8<S>; PLANES],
    first: usize,
    word: &impl Fn(usize) -> u64x8<S>,
) {
    let fours = [add_four(planes, first, word), add_four(planes, first + 4, word)];
    let eights = add_two(&mut planes[2], fours[0], fours[1]);
    let fours = [add_four(planes, first + 8, word), add_four(planes, first + 12, word)];
    let more_eights = add_two(&mut planes[2], fours[0], fours[1]);
    let sixteens = add_two(&mut planes[3], eights, more_eights);
    add_with_ripple_carry(&mut planes[4..], sixteens);
}

/// Adds one word to a count, and returns the carry.
#[inline(always)]
fn add_with_ripple_carry<S: Simd>(planes: &mut [u64x8<S>], mut carry: u64x8<S>) -> u64x8<S> {
    for plane in planes {
        step!(S, (*plane, carry) = (*plane ^ carry, *plane & carry));
    }
    carry
}

/// Adds the words from `next` up to `end` to a count that has room for them.
#[inline(always)]
fn add_few<S: Simd, const PLANES: usize>(
    planes: &mut [u64x8<S>; PLANES],
    mut next: usize,
    end: usize,
    word: &impl Fn(usize) -> u64x8<S>,
) {
    while PLANES > 2 && next + 4 <= end {
        let carry = add_four(planes, next, word);
        add_with_ripple_carry(&mut planes[2..], carry);
        next += 4;
    }
    if next + 2 <= end {
        let carry = add_two(&mut planes[0], word(next), word(next + 1));
        add_with_ripple_carry(&mut planes[1..], carry);
        next += 2;
    }
    if next < end {
        add_with_ripple_carry(planes, word(next));
    }
}

/// The count of fewer than 2^`PLANES` words.
#[inline(always)]
pub fn count<S: Simd, const PLANES: usize>(
    simd: S,
    words: usize,
    word: &impl Fn(usize) -> u64x8<S>,
) -> [u64x8<S>; PLANES] {
    let mut planes = [u64x8::splat(simd, 0); PLANES];
    if PLANES > 2 || words == 3 {
        planes[0] = word(0);
        planes[1] = add_two(&mut planes[0], word(1), word(2));
        add_few(&mut planes, 3, if PLANES > 2 { words } else { 3 }, word);
    } else {
        add_few(&mut planes, 0, words, word);
    }
    planes
}

/// The count of at most 255 words. `part(first, len)` returns a reader of that range, with one bounds check.
#[inline(always)]
pub fn count_to_255<S: Simd, W: Fn(usize) -> u64x8<S>>(
    simd: S,
    words: usize,
    part: impl Fn(usize, usize) -> W,
) -> [Word; 8] {
    let mut planes = [u64x8::splat(simd, 0); 8];
    for sixteen in 0..words / 16 {
        add_sixteen(&mut planes, 0, &part(16 * sixteen, 16));
    }
    add_few(&mut planes, 0, words % 16, &part(words / 16 * 16, words % 16));
    let mut stored = [Word::ZERO; 8];
    for (stored, &plane) in stored.iter_mut().zip(&planes) {
        *stored = Word::from_vector(plane);
    }
    stored
}

/// A count of any size below 2^32.
pub struct Counter {
    planes: [Word; 32],
    words: usize,
}

impl Counter {
    pub const EMPTY: Self = Self { planes: [Word::ZERO; 32], words: 0 };

    /// The planes that the count may have reached.
    #[inline(always)]
    pub fn planes(&self) -> &[Word] {
        &self.planes[..planes_for(self.words)]
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        // A fixed number is cleared inline, and a hub seldom has more.
        self.planes[..8].fill(Word::ZERO);
        if planes_for(self.words) > 8 {
            self.planes.fill(Word::ZERO);
        }
        self.words = 0;
    }

    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, words: usize, word: impl Fn(usize) -> u64x8<S>) {
        let word = &word;
        self.words += words;
        let (low, high) = self.planes[..planes_for(self.words).max(8)].split_at_mut(8);
        let zero = u64x8::splat(simd, 0);
        // The last plane is the carry into those that stay in memory.
        let mut planes = [zero; 9];
        for (plane, stored) in planes.iter_mut().zip(&*low) {
            *plane = stored.load(simd);
        }
        for first in (0..words).step_by(16) {
            planes[8] = zero;
            if first + 16 <= words {
                add_sixteen(&mut planes, first, word);
            } else {
                // Padded with zeros, since branches on how many are left would be mispredicted.
                let padded = inlined(
                    #[inline(always)]
                    |index: usize| word(index.min(words - 1)) & u64::from(index < words).wrapping_neg(),
                );
                add_sixteen(&mut planes, first, &padded);
            }
            let mut carry = planes[8];
            for plane in &mut *high {
                let mut loaded = [plane.load(simd)];
                carry = add_with_ripple_carry(&mut loaded, carry);
                *plane = Word::from_vector(loaded[0]);
            }
        }
        for (plane, &value) in low.iter_mut().zip(&planes) {
            *plane = Word::from_vector(value);
        }
    }
}

/// The planes that a count of up to `words` needs.
#[inline(always)]
pub fn planes_for(words: usize) -> usize {
    (usize::BITS - words.leading_zeros()) as usize
}

/// One lane's count.
#[inline(always)]
pub fn count_in_lane(planes: &[Word], lane: usize) -> usize {
    planes.iter().rev().fold(0, |count, plane| 2 * count + usize::from(plane.lane(lane)))
}
