//! An estimate of the spectral radius of the weighted non-backtracking matrix B, by power iteration.
//!
//! B acts on messages along directed edges: (Bm)(u→v) is t_uv times the sum of m(x→u) over all x other than v.

use heatbath_engine::Result;
use heatbath_graph_io::memory;
use rayon::prelude::*;

use super::limits::IterationLimits;
use super::matrix::CouplingMatrix;
use super::perron::SHIFT;

/// The smallest message, where the mean is about 1. It keeps messages positive and normal.
const MIN_MESSAGE: f64 = 1e-30;

/// The messages of a power iteration on a 2-core.
pub struct NonBacktrackingIteration<'a> {
    core: &'a CouplingMatrix<'a>,
    /// For each entry, the incoming and the outgoing message. Both ends of an edge compute both messages, so that no
    /// row reads another's entries.
    messages: Vec<[f32; 2]>,
    /// The sum of each vertex's incoming messages.
    sums: Vec<f64>,
    next_sums: Vec<f64>,
}

impl<'a> NonBacktrackingIteration<'a> {
    /// Starts with all messages at 1. `core` must not be empty.
    pub fn new(core: &'a CouplingMatrix<'a>) -> Result<Self> {
        let (vertex_count, end_count) = (core.vertex_count(), core.ends().len());
        memory::require(8 * end_count as u128 + 16 * vertex_count as u128, "the non-backtracking radius")?;
        let mut messages = memory::advise_huge_pages(Vec::with_capacity(end_count));
        messages.resize(end_count, [1.0; 2]);
        let sums = core.create_vector(|vertex| core.row(vertex).len() as f64);
        Ok(Self { core, messages, sums, next_sums: core.create_vector(|_| 0.0) })
    }

    /// Estimates the radius of B for the t_uv in `entries`, or 1 if it is `None`.
    pub fn estimate_radius(&mut self, entries: Option<&[f64]>, limits: IterationLimits) -> f64 {
        let mut radius = 0.0;
        for _ in limits.iterations() {
            let [estimate, max_ratio] = self.multiply_messages(entries, SHIFT * radius);
            // The change in the estimate if all iterations continued at this rate.
            let drift = (estimate - radius).abs() * limits.max_iterations as f64;
            radius = estimate;
            if drift.min(max_ratio - radius) <= limits.tolerance * radius {
                break;
            }
        }
        radius
    }

    /// Replaces m by a multiple of (B + `shift`) m. Returns Σ Bm / Σ m, and the largest ratio for one message.
    fn multiply_messages(&mut self, entries: Option<&[f64]>, shift: f64) -> [f64; 2] {
        let (core, sums, row_count) = (self.core, &self.sums, self.core.rows_per_chunk());
        let total: f64 = sums.iter().sum();
        let factor = core.ends().len() as f64 / total;
        let multiply_chunk = |(first_vertex, next_sums, messages): (usize, &mut [f64], &mut [[f32; 2]])| {
            let (mut product_sum, mut max_ratio) = (0.0, 0.0);
            let first_end = core.row(first_vertex).start;
            // A separate pass keeps many cache misses in flight.
            let neighbours = &core.ends()[first_end..][..messages.len()];
            let neighbour_sums: Vec<f64> = neighbours.iter().map(|&neighbour| sums[neighbour as usize]).collect();
            for (vertex, next_sum) in (first_vertex..).zip(next_sums) {
                let (row, own_sum, mut sum) = (core.row(vertex), sums[vertex], 0.0);
                let local_row = row.start - first_end..row.end - first_end;
                let pairs = messages[local_row.clone()].iter_mut().zip(&neighbour_sums[local_row]);
                for (end, (pair, neighbour_sum)) in row.zip(pairs) {
                    let (entry, [incoming, outgoing]) =
                        (entries.map_or(1.0, |entries| entries[end]), pair.map(f64::from));
                    let (inward, outward) = (entry * (neighbour_sum - outgoing), entry * (own_sum - incoming));
                    let combine = |product: f64, old: f64| ((product + shift * old) * factor + MIN_MESSAGE) as f32;
                    *pair = [combine(inward, incoming), combine(outward, outgoing)];
                    sum += f64::from(pair[0]);
                    product_sum += inward;
                    if inward > max_ratio * incoming {
                        max_ratio = inward / incoming;
                    }
                }
                *next_sum = sum;
            }
            [product_sum, max_ratio]
        };
        let mut remaining_messages = self.messages.as_mut_slice();
        let split_chunk = |(first_vertex, next_sums): (usize, _)| {
            let last_vertex = (first_vertex + row_count).min(core.vertex_count()) - 1;
            let end_count = core.row(last_vertex).end - core.row(first_vertex).start;
            (first_vertex, next_sums, remaining_messages.split_off_mut(..end_count).unwrap_or_default())
        };
        let chunks: Vec<_> =
            (0..).step_by(row_count).zip(self.next_sums.chunks_mut(row_count)).map(split_chunk).collect();
        let partials: Vec<[f64; 2]> = chunks.into_par_iter().map(multiply_chunk).collect();
        std::mem::swap(&mut self.sums, &mut self.next_sums);
        let [product_sum, max_ratio] = partials.iter().fold([0.0, 0.0_f64], |a, b| [a[0] + b[0], a[1].max(b[1])]);
        [product_sum / total, max_ratio]
    }
}
