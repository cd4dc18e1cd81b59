//! The upward pass: each bucket adds up its children's tables for both values of its spin, and reduces the two sums to
//! its own table.

use fearless_simd::Level;
use heatbath_graph_io::memory::advise_huge_pages;
use rayon::prelude::*;

use super::log_weight::{Entry, fill_subset_sums, sum_pairwise};
use super::tree::{Bucket, BucketTree};
use crate::chains::level::{vectorized, with_simd};
use crate::compute::SimdLevel;
use crate::error::Result;
use crate::monitor::{Monitor, Phase, Progress};

/// Tables are processed in *rows* of this many consecutive entries, which stay in the first-level cache.
pub const ROW_LENGTH: usize = 256;
/// The entries of a rayon task, and between two polls of the monitor.
pub const TASK_LENGTH: usize = 1 << 14;

/// What a pass needs besides its tree. It runs on the current rayon pool.
#[derive(Clone, Copy)]
pub struct PassContext<'a> {
    pub(super) level: Level,
    pub(super) monitor: &'a dyn Monitor,
}

impl<'a> PassContext<'a> {
    pub fn new(simd: SimdLevel, monitor: &'a dyn Monitor) -> Result<Self> {
        Ok(Self { level: simd.resolve()?.token().expect("a resolved level is available"), monitor })
    }

    /// A function that counts a bucket of a pass over `tree` as done, and returns `None` if the monitor stops the pass.
    pub(super) fn track_progress(self, tree: &BucketTree) -> impl FnMut(&Bucket) -> Option<()> + use<'a> {
        let (total, mut done, mut reported) = (Some(tree.count_entries()), 0, 0);
        move |bucket| {
            done += bucket.entry_count() as u64;
            if done - reported < TASK_LENGTH as u64 {
                return Some(());
            }
            reported = done;
            self.monitor.progress(Progress { phase: Phase::Eliminating, done, total, undecided: None });
            (!self.monitor.should_stop()).then_some(())
        }
    }
}

/// The bits of `state` that `mask` selects, moved together.
#[inline(always)]
pub fn extract_bits(state: usize, mut mask: u64) -> usize {
    let (mut extracted, mut bit) = (0, 0);
    while mask != 0 {
        extracted |= (state >> mask.trailing_zeros() & 1) << bit;
        (mask, bit) = (mask & (mask - 1), bit + 1);
    }
    extracted
}

/// Writes [`extract_bits`] of each index of a row.
#[inline(always)]
pub fn fill_row_indices(mask: u64, indices: &mut [u8]) {
    indices[0] = 0;
    fill_subset_sums(indices, |bit| ((mask >> bit & 1) << (mask & ((1 << bit) - 1)).count_ones()) as u8);
}

/// One row of a bucket, with the sums of the children's tables where its spin is −1 and +1.
pub struct Row<'a, T> {
    pub bucket: &'a Bucket<'a>,
    pub first_state: usize,
    /// A reduction writes its result here.
    pub minus: &'a mut [T],
    pub plus: &'a mut [T],
    /// The row's stored logits, if the pass writes any.
    pub stored_logits: &'a mut [f64],
    pub scratch: &'a mut RowScratch<T>,
}

/// Buffers for a reduction's own use.
pub struct RowScratch<T> {
    pub entries: [T; ROW_LENGTH],
    pub logits: [f64; ROW_LENGTH],
    pub values: [[f64; ROW_LENGTH]; 3],
}

/// What a pass computes. Adding a constant to both sums of a row must add it to the result.
pub trait Reduction: Sync {
    type Entry: Entry;

    fn reduce(&self, row: Row<Self::Entry>);
}

struct Scratch<T> {
    sums: [[T; ROW_LENGTH]; 2],
    indices: [u8; ROW_LENGTH],
    row: RowScratch<T>,
}

impl<T: Entry> Scratch<T> {
    fn new() -> Box<Self> {
        let entries = [T::default(); ROW_LENGTH];
        let row = RowScratch { entries, logits: [0.0; ROW_LENGTH], values: [[0.0; ROW_LENGTH]; 3] };
        Box::new(Self { sums: [entries; 2], indices: [0; ROW_LENGTH], row })
    }
}

/// The computation of one bucket's table.
struct Step<'a, R: Reduction> {
    reduction: &'a R,
    bucket: Bucket<'a>,
    inputs: &'a [Vec<R::Entry>],
    /// What is taken out of every entry, so that rounding errors do not grow with the size of the subtree.
    offset: R::Entry,
}

impl<R: Reduction> Step<'_, R> {
    /// Computes the entries from `first_state` on. `logits` is as long as `table`, or empty.
    #[inline(always)]
    fn fill_rows(
        &self,
        first_state: usize,
        table: &mut [R::Entry],
        logits: &mut [f64],
        scratch: &mut Scratch<R::Entry>,
    ) {
        let length = table.len().min(ROW_LENGTH);
        let mut logit_rows = logits.chunks_mut(length);
        for (row, first_state) in table.chunks_mut(length).zip((first_state..).step_by(length)) {
            let [minus, plus] = &mut scratch.sums;
            let (minus, plus) = (&mut minus[..length], &mut plus[..length]);
            minus.fill(R::Entry::default() - self.offset);
            plus.copy_from_slice(minus);
            for (input, &mask) in self.inputs.iter().zip(self.bucket.input_masks) {
                let (first, half) = (extract_bits(first_state, mask), 1 << mask.count_ones());
                let (indices, row_mask) = (&mut scratch.indices[..length], mask as usize & (length - 1));
                let halves = [&input[first..], &input[half + first..]];
                if row_mask == length - 1 {
                    for (sums, terms) in [(&mut *minus, halves[0]), (&mut *plus, halves[1])] {
                        sums.iter_mut().zip(terms).for_each(|(sum, &term)| *sum = *sum + term);
                    }
                    continue;
                }
                fill_row_indices(mask, indices);
                let halves = [&halves[0][..1 << row_mask.count_ones()], &halves[1][..1 << row_mask.count_ones()]];
                for ((minus, plus), &index) in minus.iter_mut().zip(&mut *plus).zip(&*indices) {
                    (*minus, *plus) = (*minus + halves[0][index as usize], *plus + halves[1][index as usize]);
                }
            }
            let (bucket, stored_logits) = (&self.bucket, logit_rows.next().unwrap_or_default());
            self.reduction.reduce(Row { bucket, first_state, minus, plus, stored_logits, scratch: &mut scratch.row });
            if bucket.is_merged {
                row.iter_mut().zip(&*minus).for_each(|(sum, &term)| *sum = *sum + term);
            } else {
                row.copy_from_slice(minus);
            }
        }
    }
}

/// Reuses freed tables, since mapping a large one anew costs as much as filling it.
#[derive(Default)]
pub struct TablePool<T>(Vec<T>);

impl<T: Entry> TablePool<T> {
    /// A table of arbitrary entries.
    pub fn take(&mut self, length: usize) -> Vec<T> {
        let is_fitting = (length..=2 * length).contains(&self.0.capacity());
        let mut table =
            if is_fitting { std::mem::take(&mut self.0) } else { advise_huge_pages(Vec::with_capacity(length)) };
        table.resize(length, T::default());
        table
    }

    pub fn release(&mut self, table: Vec<T>) {
        if 2 * table.capacity() > self.0.capacity() || self.0.capacity() <= ROW_LENGTH {
            self.0 = table;
        }
    }
}

/// The sum over all components of their roots' results; `None` if the monitor stops it. `logits` is empty, or has room
/// for the tree's stored logits.
pub fn sum_upward<R: Reduction>(
    reduction: &R,
    tree: &BucketTree,
    logits: &mut [f64],
    context: PassContext,
) -> Option<R::Entry> {
    let (mut stack, mut pool, mut offsets) = (Vec::<Vec<R::Entry>>::new(), TablePool::default(), Vec::new());
    let (mut scratch, mut finish_bucket) = (Scratch::new(), context.track_progress(tree));
    for bucket in tree.buckets() {
        let (first_input, length) = (stack.len() - bucket.input_masks.len(), bucket.entry_count());
        let mut table = if bucket.is_merged { stack.remove(first_input - 1) } else { pool.take(length) };
        let inputs = &stack[first_input - usize::from(bucket.is_merged)..];
        let offset = inputs.iter().fold(R::Entry::default(), |sum, input| sum + input[0]);
        let step = Step { reduction, bucket, inputs, offset };
        let fill = |first_state, table: &mut [_], logits: &mut [_], scratch: &mut Scratch<_>| {
            with_simd!(context.level, simd => vectorized!(simd, step.fill_rows(first_state, table, logits, scratch)));
        };
        let logits = bucket.logit_offset.and_then(|first| logits.get_mut(first..first + length)).unwrap_or_default();
        if length <= TASK_LENGTH {
            fill(0, &mut table, logits, &mut scratch);
        } else {
            let mut logit_chunks = logits.chunks_mut(TASK_LENGTH);
            let tasks = table.chunks_mut(TASK_LENGTH).map(|table| (table, logit_chunks.next().unwrap_or_default()));
            let tasks = tasks.collect::<Vec<_>>().into_par_iter().enumerate();
            tasks.try_for_each_init(Scratch::new, |scratch, (task, (table, logits))| {
                (!context.monitor.should_stop()).then(|| fill(task * TASK_LENGTH, table, logits, scratch))
            })?;
        }
        stack.drain(stack.len() - bucket.input_masks.len()..).for_each(|input| pool.release(input));
        if bucket.scope.is_empty() {
            offsets.push(offset + table[0]);
            pool.release(table);
        } else {
            offsets.push(offset);
            stack.push(table);
        }
        finish_bucket(&bucket)?;
    }
    Some(sum_pairwise(&offsets))
}
