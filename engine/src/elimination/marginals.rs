//! The downward pass: the distribution of each scope, and from it the marginals and the edge correlations.

use rayon::prelude::*;

use super::logistic::{compute_odds, compute_probabilities};
use super::partition::Conditionals;
use super::tree::Bucket;
use super::upward::{PassContext, ROW_LENGTH, TASK_LENGTH, TablePool, extract_bits, fill_row_indices};
use crate::chains::level::{vectorized, with_simd};
use crate::error::Result;

/// Exact values for each vertex and edge. Those that elimination does not give are NaN.
pub struct Marginals {
    /// P(s_v = +1).
    pub plus_probabilities: Vec<f64>,
    /// ⟨s_u s_v⟩, in the order of `Graph::edge_list`.
    pub correlations: Vec<f64>,
    /// A bound on the rounding error of these values, and of a mean over them.
    pub error: f64,
}

/// A sum whose order does not depend on the vector width.
#[inline(always)]
fn sum_entries(entries: &[f64]) -> f64 {
    let ((chunks, rest), mut sums) = (entries.as_chunks::<16>(), [0.0; 16]);
    for chunk in chunks {
        sums.iter_mut().zip(chunk).for_each(|(sum, entry)| *sum += entry);
    }
    rest.iter().chain(if chunks.is_empty() { &[][..] } else { &sums }).sum()
}

/// Sums `joint` over the bits that `mask` lacks.
#[inline(always)]
fn project_joint(joint: &[f64], mask: u64, projected: &mut [f64], indices: &mut [u8; ROW_LENGTH]) {
    let length = joint.len().min(ROW_LENGTH);
    let indices = &mut indices[..length];
    fill_row_indices(mask, indices);
    projected.fill(0.0);
    for (row, first_state) in joint.chunks(length).zip((0..).step_by(length)) {
        let sums = &mut projected[extract_bits(first_state, mask)..];
        match mask as usize & (length - 1) {
            0 => sums[0] += sum_entries(row),
            bits if bits == length - 1 => sums.iter_mut().zip(row).for_each(|(sum, entry)| *sum += entry),
            _ => indices.iter().zip(row).for_each(|(&index, entry)| sums[index as usize] += entry),
        }
    }
}

/// From the distribution of a bucket's scope and spin, which it overwrites, writes the spin's correlation with each
/// vertex of the scope, and returns the probability of +1.
#[inline(always)]
fn summarize_joint(joint: &mut [f64], correlations: &mut [f64]) -> f64 {
    let (minus, mut signed) = joint.split_at_mut(joint.len() / 2);
    let [minus_sum, plus_sum] = [sum_entries(minus), sum_entries(signed)];
    signed.iter_mut().zip(minus).for_each(|(plus, minus)| *plus -= *minus);
    for correlation in correlations.iter_mut().rev() {
        let (minus, plus) = signed.split_at_mut(signed.len() / 2);
        *correlation = ((sum_entries(plus) - sum_entries(minus)) / (minus_sum + plus_sum)).clamp(-1.0, 1.0);
        minus.iter_mut().zip(plus).for_each(|(minus, plus)| *minus += *plus);
        signed = minus;
    }
    plus_sum / (minus_sum + plus_sum)
}

impl Conditionals {
    /// Multiplies the probabilities of the scope's states from `first_state` on by those of each spin.
    #[inline(always)]
    fn fill_joint(
        &self,
        bucket: &Bucket,
        first_state: usize,
        belief: &[f64],
        [minus, plus]: [&mut [f64]; 2],
        buffer: &mut [f64; ROW_LENGTH],
    ) {
        let length = belief.len().min(ROW_LENGTH);
        let rows = belief.chunks(length).zip(minus.chunks_mut(length).zip(plus.chunks_mut(length)));
        for ((belief, (minus, plus)), first_state) in rows.zip((first_state..).step_by(length)) {
            let logits = self.get_logits(bucket, first_state, &mut buffer[..length]);
            for (((minus, plus), &logit), belief) in minus.iter_mut().zip(plus).zip(logits).zip(belief) {
                let [q, p] = compute_probabilities(logit, compute_odds(logit));
                (*minus, *plus) = (belief * q, belief * p);
            }
        }
    }

    /// Writes the marginal of each eliminated vertex, and calls `visit` with each bucket and its correlations.
    fn sum_downward(
        &self,
        context: PassContext,
        probabilities: &mut [f64],
        mut visit: impl FnMut(&Bucket, &[f64]),
    ) -> Option<()> {
        let (mut stack, mut pool) = (Vec::<Vec<f64>>::new(), TablePool::default());
        let (mut joint, mut correlations) = (vec![0.0; 2 << self.tree.get_width()], vec![0.0; self.tree.get_width()]);
        let (mut buffer, mut indices) = ([0.0; ROW_LENGTH], [0; ROW_LENGTH]);
        let mut finish_bucket = context.track_progress(&self.tree);
        for bucket in self.tree.buckets().rev() {
            let belief = if bucket.scope.is_empty() { &[1.0][..] } else { &stack[stack.len() - 1] };
            let (joint, correlations) = (&mut joint[..2 * belief.len()], &mut correlations[..bucket.scope.len()]);
            let (minus, plus) = joint.split_at_mut(belief.len());
            let fill = |first_state, belief: &[f64], halves: [&mut [f64]; 2], buffer: &mut _| {
                with_simd!(self.level, simd => vectorized!(simd, self.fill_joint(&bucket, first_state, belief, halves, buffer)));
            };
            if belief.len() <= TASK_LENGTH {
                fill(0, belief, [minus, plus], &mut buffer);
            } else {
                let halves = minus.par_chunks_mut(TASK_LENGTH).zip(plus.par_chunks_mut(TASK_LENGTH));
                belief.par_chunks(TASK_LENGTH).zip(halves).enumerate().for_each(|(task, (belief, (minus, plus)))| {
                    fill(task * TASK_LENGTH, belief, [minus, plus], &mut [0.0; ROW_LENGTH]);
                });
            }
            if !bucket.scope.is_empty() && !bucket.is_merged {
                pool.release(stack.pop()?);
            }
            probabilities[bucket.vertex as usize] = with_simd!(self.level, simd => vectorized!(simd, {
                for &mask in bucket.input_masks {
                    let mut belief = pool.take(2 << mask.count_ones());
                    project_joint(joint, mask | 1 << bucket.scope.len(), &mut belief, &mut indices);
                    stack.push(belief);
                }
                summarize_joint(joint, correlations)
            }));
            visit(&bucket, correlations);
            finish_bucket(&bucket)?;
        }
        Some(())
    }

    /// `None` if the monitor stops it.
    pub fn compute_marginals(&self, context: PassContext) -> Result<Option<Marginals>> {
        let (_span, model) = (tracing::info_span!("marginals").entered(), self.tree.model());
        let graph = model.graph()?;
        let mut probabilities = vec![f64::NAN; model.vertex_count()];
        model.pins().iter().for_each(|&(vertex, spin)| probabilities[vertex as usize] = f64::from(spin.max(0)));
        // For each vertex, a label that it shares only with the vertices that it depends on.
        let mut component_labels: Vec<u32> = (0..model.vertex_count() as u32).collect();
        // The correlation of each edge, at its end in the row of its lower vertex.
        let mut end_correlations = vec![f64::NAN; graph.ends().len()];
        let visit = |bucket: &Bucket, correlations: &[f64]| {
            for (&other, &correlation) in bucket.scope.iter().zip(correlations) {
                component_labels[bucket.vertex as usize] = component_labels[other as usize];
                if let Some(end) = graph.find_end(bucket.vertex.min(other), bucket.vertex.max(other)) {
                    end_correlations[end] = correlation;
                }
            }
        };
        if self.sum_downward(context, &mut probabilities, visit).is_none() {
            return Ok(None);
        }
        let get_mean = |vertex: u32| 2.0 * probabilities[vertex as usize] - 1.0;
        let mut correlations = Vec::with_capacity(model.edge_count());
        for u in 0..model.vertex_count() as u32 {
            let ends = graph.row(u).map(|end| (graph.ends()[end], end)).filter(|&(v, _)| v > u);
            correlations.extend(ends.map(|(v, end)| {
                let is_independent = component_labels[u as usize] != component_labels[v as usize];
                if is_independent { get_mean(u) * get_mean(v) } else { end_correlations[end] }
            }));
        }
        // A sum of m terms has up to m roundings.
        let term_count = model.vertex_count() + model.edge_count() + (1 << self.tree.get_width()) / 16;
        let error = 2.0 * self.tree.rounding_error + 4.0 * f64::EPSILON * term_count as f64;
        Ok(Some(Marginals { plus_probabilities: probabilities, correlations, error }))
    }
}
