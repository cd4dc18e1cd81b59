//! The input and the output that both kernels of conditional probabilities share.

use std::ops::Range;

use fearless_simd::{f32x16, f64x8, prelude::*};

use super::deviation::Reference;
use crate::chains::block::{Block, GROUPS, group_size};
use crate::chains::level::Simd;
use crate::chains::tables::{Tables, Values};

/// The terms that are summed before they are added to a total, which limits the rounding error at a hub.
pub const MAX_TERMS: usize = 48;

/// Consecutive positions of a block.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub tables: &'a Tables,
    pub block: &'a Block,
    pub position_bytes: usize,
    pub first_position: usize,
    pub references: &'a [Reference],
}

impl Task<'_> {
    /// Calls `add` with the terms of x at `position`, at most [`MAX_TERMS`] at a time: the positions whose spins they
    /// multiply, and their values.
    #[inline(always)]
    pub fn for_each_terms(&self, position: usize, buffer: &mut [f32; MAX_TERMS], mut add: impl FnMut(&[u32], &[f32])) {
        let (reference, own_position) = (self.references[position - self.first_position], [position as u32]);
        let mut ends = if reference.is_counted() { 0..1 } else { self.tables.ends(position) };
        while !ends.is_empty() {
            let terms = &mut buffer[..ends.len().min(MAX_TERMS)];
            let part = ends.start..ends.start + terms.len();
            ends.start = part.end;
            let positions = if reference.is_counted() {
                terms[0] = reference.offset;
                &own_position
            } else {
                self.fill_terms(part.clone(), reference.get_term_factor(), terms);
                &self.tables.layout.neighbours()[part]
            };
            add(positions, terms);
        }
    }

    #[inline(always)]
    fn fill_terms(&self, ends: Range<usize>, factor: f64, terms: &mut [f32]) {
        let factor = factor * self.tables.logit_per_field;
        match (&self.tables.strengths, &self.tables.signs) {
            (Values::Each(strengths), Values::Each(signs)) => {
                for (term, (strength, sign)) in terms.iter_mut().zip(strengths[ends.clone()].iter().zip(&signs[ends])) {
                    *term = (strength * factor) as f32 * f32::from(sign | 1);
                }
            }
            (strengths, signs) => {
                for (term, end) in terms.iter_mut().zip(ends) {
                    *term = (strengths.at(end) * factor) as f32 * f32::from(signs.at(end) | 1);
                }
            }
        }
    }
}

/// The sums of a task's slots.
pub struct GroupSums<'a> {
    pub group_size: usize,
    pub group_count: usize,
    inverse_sizes: [f64; GROUPS],
    sums: &'a mut [f64],
    squares: &'a mut [f64],
}

impl<'a> GroupSums<'a> {
    pub fn new(chains: usize, sums: &'a mut [f64], squares: &'a mut [f64]) -> Self {
        let size = group_size(chains);
        let inverse_sizes =
            std::array::from_fn(|group| 1.0 / chains.saturating_sub(group * size).clamp(1, size) as f64);
        Self { group_size: size, group_count: chains.div_ceil(size), inverse_sizes, sums, squares }
    }

    /// Adds one measurement of consecutive `slots`. `get_sum` gives the deviations' sum for an index in them and a group.
    #[inline(always)]
    pub fn add(&mut self, slots: Range<usize>, get_sum: impl Fn(usize, usize) -> f32) {
        let sums = &mut self.sums[slots.start * self.group_count..slots.end * self.group_count];
        let squares = self.squares[slots].iter_mut().enumerate();
        if self.group_count == 1 {
            for ((index, square), sum) in squares.zip(sums) {
                let value = f64::from(get_sum(index, 0));
                (*sum, *square) = (*sum + value, *square + value * value);
            }
            return;
        }
        for ((index, square), sums) in squares.zip(sums.chunks_exact_mut(self.group_count)) {
            let mut total = 0.0;
            for (group, (sum, inverse_size)) in sums.iter_mut().zip(&self.inverse_sizes).enumerate() {
                let value = f64::from(get_sum(index, group));
                *sum += value;
                total += value * value * inverse_size;
            }
            *square += total;
        }
    }

    /// The same for one slot of a block that has [`GROUPS`] groups.
    #[inline(always)]
    pub fn add_all_groups<S: Simd>(&mut self, slot: usize, values: f32x16<S>) {
        let (simd, (low, high)) = (values.simd, values.widen());
        let (sums, inverse_sizes) =
            (self.sums[slot * GROUPS..][..GROUPS].as_chunks_mut().0, self.inverse_sizes.as_chunks().0);
        sums[0] = (f64x8::load_array_ref(simd, &sums[0]) + low).to_array();
        sums[1] = (f64x8::load_array_ref(simd, &sums[1]) + high).to_array();
        let squares = low * low * f64x8::load_array_ref(simd, &inverse_sizes[0])
            + high * high * f64x8::load_array_ref(simd, &inverse_sizes[1]);
        // In one order on every SIMD level.
        let (low, high) = squares.split();
        let [a, b, c, d] = (low + high).to_array();
        self.squares[slot] += (a + c) + (b + d);
    }
}
