//! Conditional probabilities of a block with few chains, eight lanes at a time.

use fearless_simd::{f32x8, prelude::*, u32x8};

use super::deviation::compute_deviation;
use super::task::{GroupSums, MAX_TERMS, Task};
use crate::chains::block::LANES;
use crate::chains::level::{Simd, vectorized};

/// For each byte of spins, the sign bits of eight f32.
static SIGN_BITS: [[u32; 8]; 256] = {
    let (mut signs, mut index) = ([[0; 8]; 256], 0);
    while index < 256 * 8 {
        signs[index / 8][index % 8] = (!(index as u32 / 8) >> (index % 8)) << 31;
        index += 1;
    }
    signs
};

/// The cycles for one vertex of `degree`.
pub fn estimate_cycles(degree: f64, chains: usize) -> f64 {
    12.0 + 1.2 * degree + chains.div_ceil(8) as f64 * (2.5 + 1.2 * degree) + 1.5 * chains as f64
}

/// The lanes of as many vertices as fit in a buffer are laid end to end, so that their deviations take one loop.
#[inline(never)]
pub fn add_deviations<S: Simd>(simd: S, task: Task, mut sums: GroupSums) {
    let (chains, spins, group_size) = (task.block.chains, task.block.bytes(), sums.group_size);
    // A vertex's last vector may extend past its lanes, into those that the next vertex then overwrites.
    let (mut values, mut probabilities, mut terms) = ([0.0; LANES + 8], [0.0; LANES + 8], [0.0; MAX_TERMS]);
    vectorized!(simd, {
        for (first, references) in (0..).step_by(LANES / chains).zip(task.references.chunks(LANES / chains)) {
            for (index, reference) in references.iter().enumerate() {
                let lanes = index * chains..index * chains + chains.next_multiple_of(8);
                let values = values[lanes.clone()].as_chunks_mut::<8>().0;
                values.fill([reference.offset; 8]);
                probabilities[lanes].as_chunks_mut::<8>().0.fill([reference.probability.abs(); 8]);
                task.for_each_terms(
                    task.first_position + first + index,
                    &mut terms,
                    #[inline(always)]
                    |positions, terms| {
                        for (byte, values) in values.iter_mut().enumerate() {
                            let mut sum = f32x8::splat(simd, 0.0);
                            for (&position, term) in positions.iter().zip(terms) {
                                let signs =
                                    &SIGN_BITS[usize::from(spins[position as usize * task.position_bytes + byte])];
                                sum += (u32x8::load_array_ref(simd, signs) ^ term.to_bits()).bitcast::<f32x8<S>>();
                            }
                            *values = (f32x8::load_array_ref(simd, values) + sum).to_array();
                        }
                    },
                );
            }
            for (value, &probability) in values[..references.len() * chains].iter_mut().zip(&probabilities) {
                *value = compute_deviation(*value, probability);
            }
            let slots = first..first + references.len();
            if group_size == 1 {
                sums.add(slots, |index, chain| values[index * chains + chain]);
            } else {
                sums.add(slots, |index, group| {
                    values[index * chains..][group * group_size..chains.min((group + 1) * group_size)].iter().sum()
                });
            }
        }
    });
}
