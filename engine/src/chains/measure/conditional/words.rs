//! Conditional probabilities of 512 lanes at a time.
//!
//! Element e of row b of [`Rows`] belongs to lane 32e + b, so the rows of a full block add up to its groups' sums.

use fearless_simd::{f32x16, prelude::*, u32x16, u64x8};

use super::deviation::{Reference, compute_deviation};
use super::task::{GroupSums, MAX_TERMS, Task};
use crate::chains::adder::{Counter, count};
use crate::chains::block::{GROUPS, LANES, WORD_BYTES, Word};
use crate::chains::instructions::{look_up_floats, transpose_nibbles};
use crate::chains::level::{Simd, inlined, step, vectorized};
use crate::chains::tables::Tables;

/// The terms of one lookup, in a table of their sums for all 2³ spins.
const TABLE_TERMS: usize = 3;
/// The degrees at which a full block with couplings of one magnitude counts its lanes by their number of up neighbours.
const HISTOGRAM_DEGREES: std::ops::Range<usize> = 3..16;

/// A value for each lane.
#[repr(align(64))]
struct Rows([[f32; GROUPS]; LANES / GROUPS]);

/// [`TABLE_TERMS`] terms.
#[derive(Clone, Copy)]
struct Lookup {
    /// Nibble n of each element of word k is the table index for row 4n + k.
    indices: [Word; 4],
    /// The eight sums, twice.
    table: [f32; 16],
}

/// The cycles for one position of `degree`, with `slot_count` slots.
pub fn estimate_cycles(tables: &Tables, degree: f64, chains: usize, slot_count: usize) -> f64 {
    let is_counted = tables.strengths.same().is_some();
    if is_counted && chains == LANES && degree < HISTOGRAM_DEGREES.end as f64 {
        return 30.0 + 9.0 * degree;
    }
    let (count_cycles, terms) =
        if is_counted { (40.0 + 3.0 * degree, libm::log2(degree + 1.0)) } else { (0.0, degree) };
    let lane_cycles = if terms > TABLE_TERMS as f64 { 170.0 + 14.0 * terms } else { 80.0 };
    count_cycles + lane_cycles + 1.5 * (slot_count * chains.min(GROUPS)) as f64
}

#[inline(never)]
pub fn add_deviations<S: Simd>(simd: S, task: Task, mut sums: GroupSums) {
    let (mut rows, mut counter, mut terms) = (Rows([[0.0; GROUPS]; LANES / GROUPS]), Counter::EMPTY, [0.0; MAX_TERMS]);
    let mut lookups = [Lookup { indices: [Word::ZERO; 4], table: [0.0; 16] }; MAX_TERMS / TABLE_TERMS];
    let tables = task.tables;
    vectorized!(simd, {
        for (index, &reference) in task.references.iter().enumerate() {
            let position = task.first_position + index;
            let (ends, neighbours) = (tables.ends(position), tables.layout.row(position as u32));
            let load_ups = inlined(
                #[inline(always)]
                |j: usize| load_word(simd, &task, neighbours[j]) ^ i64::from(tables.signs.at(ends.start + j)) as u64,
            );
            let strength = tables.strengths.same().filter(|_| !reference.is_counted());
            let term =
                strength.map(|strength| (strength * tables.logit_per_field * reference.get_term_factor()) as f32);
            match term {
                Some(term) if task.block.chains == LANES && HISTOGRAM_DEGREES.contains(&ends.len()) => {
                    let planes = count::<S, 4>(simd, ends.len(), &load_ups);
                    sums.add_all_groups(index, sum_by_histogram(simd, planes, ends.len(), term, reference));
                    continue;
                }
                Some(term) if ends.len() > TABLE_TERMS => {
                    counter.clear();
                    counter.add(simd, ends.len(), load_ups);
                    // The count's planes become terms. They add up to 2 × count − (2^planes − 1).
                    let planes = counter.planes();
                    let terms = &mut terms[..planes.len()];
                    terms.iter_mut().enumerate().for_each(|(plane, value)| *value = term * (1_u32 << plane) as f32);
                    let offset = reference.offset + term * ((1_usize << planes.len()) - 1 - ends.len()) as f32;
                    let lookups = build_lookups(simd, terms, &mut lookups, |plane| planes[plane].load(simd));
                    let is_finished = lookups.len() == 1;
                    rows.add_terms(simd, lookups, Some(offset), is_finished.then_some(reference));
                    if !is_finished {
                        rows.convert_to_deviations(simd, reference);
                    }
                }
                _ => {
                    let is_finished = reference.is_counted() || (1..=TABLE_TERMS).contains(&ends.len());
                    let mut offset = Some(reference.offset);
                    task.for_each_terms(
                        position,
                        &mut terms,
                        #[inline(always)]
                        |positions, terms| {
                            let lookups =
                                build_lookups(simd, terms, &mut lookups, |j| load_word(simd, &task, positions[j]));
                            rows.add_terms(simd, lookups, offset.take(), is_finished.then_some(reference));
                        },
                    );
                    // An isolated vertex has no terms.
                    offset.inspect(|&offset| rows.0.as_flattened_mut().fill(offset));
                    if !is_finished {
                        rows.convert_to_deviations(simd, reference);
                    }
                }
            }
            rows.add_to_sums(simd, &task, index, &mut sums);
        }
    });
}

/// The spins at `position`, followed by arbitrary lanes if it has fewer than a word.
#[inline(always)]
fn load_word<S: Simd>(simd: S, task: &Task, position: u32) -> u64x8<S> {
    #[cold]
    fn pad_to_word(bytes: &[u8]) -> Word {
        let mut word = Word::ZERO;
        bytemuck::bytes_of_mut(&mut word)[..bytes.len()].copy_from_slice(bytes);
        word
    }
    let bytes = &task.block.bytes()[position as usize * task.position_bytes..];
    match bytes.first_chunk::<WORD_BYTES>() {
        Some(bytes) => u64x8::load_array(simd, bytemuck::cast(*bytes)),
        None => pad_to_word(bytes).load(simd),
    }
}

/// The sum of the deviations in each group of a full block, from its number of lanes with each count in `planes`.
#[inline(always)]
fn sum_by_histogram<S: Simd>(
    simd: S,
    planes: [u64x8<S>; 4],
    degree: usize,
    term: f32,
    reference: Reference,
) -> f32x16<S> {
    let mut deviations = [0.0; HISTOGRAM_DEGREES.end];
    for (count, deviation) in deviations.iter_mut().enumerate() {
        let x = reference.offset + term * ((2 * count) as f32 - degree as f32);
        *deviation = compute_deviation(x, reference.probability.abs());
    }
    let decode = inlined(
        #[inline(always)]
        |low: u64x8<S>, high: u64x8<S>| step!(S, [!low & !high, low & !high, !low & high, low & high]),
    );
    let (low_digits, high_digits) = (decode(planes[0], planes[1]), decode(planes[2], planes[3]));
    let mut sums = f32x16::splat(simd, 0.0);
    for (high, deviations) in high_digits.iter().zip(deviations[..=degree].chunks(4)) {
        for (digit, low) in low_digits.iter().enumerate() {
            let Some(&deviation) = deviations.get(digit) else { break };
            step!(S, {
                let lanes: u32x16<S> = (*low & *high).bitcast();
                sums += lanes.count_ones().cast_signed().to_float::<f32x16<S>>() * deviation;
            });
        }
    }
    sums
}

/// The lookups for `terms`, of which term j is added in the lanes of `load_spins(j)` and subtracted in the others.
#[inline(always)]
fn build_lookups<'a, S: Simd>(
    simd: S,
    terms: &[f32],
    lookups: &'a mut [Lookup],
    load_spins: impl Fn(usize) -> u64x8<S>,
) -> &'a mut [Lookup] {
    const SPINS: [[f32; 16]; TABLE_TERMS] = {
        let (mut spins, mut index) = ([[0.0; 16]; TABLE_TERMS], 0);
        while index < 16 * TABLE_TERMS {
            spins[index / 16][index % 16] = 2.0 * (index >> (index / 16) & 1) as f32 - 1.0;
            index += 1;
        }
        spins
    };
    for (index, (lookup, terms)) in lookups.iter_mut().zip(terms.chunks(TABLE_TERMS)).enumerate() {
        let zero = u64x8::splat(simd, 0);
        let (mut words, mut table) = ([zero; TABLE_TERMS], f32x16::splat(simd, 0.0));
        for j in 0..TABLE_TERMS {
            if let Some(&term) = terms.get(j) {
                words[j] = load_spins(TABLE_TERMS * index + j);
                step!(S, table += f32x16::load_array_ref(simd, &SPINS[j]) * term);
            }
        }
        for (stored, indices) in lookup.indices.iter_mut().zip(transpose_nibbles([words[0], words[1], words[2], zero]))
        {
            *stored = Word::from_vector(indices);
        }
        lookup.table = table.to_array();
    }
    &mut lookups[..terms.len().div_ceil(TABLE_TERMS)]
}

impl Rows {
    /// Adds the terms of `lookups` to `offset`, or to the current values. With a `reference`, the one lookup has all
    /// terms, and the result is the deviations: they are then computed for the table and not for each lane.
    #[inline(never)]
    fn add_terms<S: Simd>(
        &mut self,
        simd: S,
        lookups: &mut [Lookup],
        offset: Option<f32>,
        reference: Option<Reference>,
    ) {
        vectorized!(simd, {
            if let Some(offset) = offset {
                lookups[0].table.iter_mut().for_each(|x| *x += offset);
            }
            if let Some(reference) = reference {
                lookups[0].table.iter_mut().for_each(|x| *x = compute_deviation(*x, reference.probability.abs()));
            }
            for part in 0..8 {
                let (word, half) = (part % 4, part / 4);
                let mut sums = [f32x16::splat(simd, 0.0); 4];
                for lookup in &*lookups {
                    let mut indices = lookup.indices[word].load(simd).bitcast::<u32x16<S>>() >> (16 * half as u32);
                    for sum in &mut sums {
                        step!(S, (*sum, indices) = (*sum + look_up_floats(simd, &lookup.table, indices), indices >> 4));
                    }
                }
                for (nibble, sum) in sums.into_iter().enumerate() {
                    let row = &mut self.0[16 * half + 4 * nibble + word];
                    *row = if offset.is_some() { sum } else { sum + f32x16::load_array_ref(simd, row) }.to_array();
                }
            }
        });
    }

    #[inline(never)]
    fn convert_to_deviations<S: Simd>(&mut self, simd: S, reference: Reference) {
        let (values, probability) = (self.0.as_flattened_mut(), reference.probability.abs());
        vectorized!(simd, values.iter_mut().for_each(|x| *x = compute_deviation(*x, probability)));
    }

    /// Adds the deviations to the sums of the task's position `index`.
    #[inline(always)]
    fn add_to_sums<S: Simd>(&mut self, simd: S, task: &Task, index: usize, sums: &mut GroupSums) {
        let (rows, size, width) = (&mut self.0, sums.group_size, task.block.width);
        let slot_count = (8 * task.position_bytes) >> width.ilog2();
        // The lanes that the last group lacks.
        for chain in task.block.chains..size * sums.group_count {
            (0..slot_count).map(|slot| slot * width + chain).for_each(|lane| rows[lane % 32][lane / 32] = 0.0);
        }
        for rows in rows.chunks_exact_mut(size).filter(|_| size > 1) {
            let mut totals = [f32x16::splat(simd, 0.0); 2];
            for pair in rows.as_chunks::<2>().0 {
                totals[0] += f32x16::load_array_ref(simd, &pair[0]);
                totals[1] += f32x16::load_array_ref(simd, &pair[1]);
            }
            rows[0] = (totals[0] + totals[1]).to_array();
        }
        if size * sums.group_count == LANES {
            return sums.add_all_groups(index, f32x16::load_array_ref(simd, &rows[0]));
        }
        sums.add(index * slot_count..(index + 1) * slot_count, |slot, group| {
            let lane = slot * width + group * size;
            rows[lane % 32][lane / 32 % GROUPS]
        });
    }
}
