//! The sparse symmetric matrix of the weights between unpinned vertices.

use std::borrow::Cow;
use std::ops::Range;

use heatbath_engine::{Model, Result};
use heatbath_graph_io::memory;
use rayon::prelude::*;

use crate::graph_statistics::has_vertex_far_from_pins;

/// The most rows of a matrix that is stored densely. The edges of a larger torus are not built.
pub const MAX_DENSE_VERTICES: usize = 4096;
/// The mean number of rows and entries in one parallel task.
const CHUNK_SIZE: usize = 1 << 15;

/// The weights in compressed rows, with no zero entry and no empty row. It borrows the graph if nothing is removed.
///
/// Entries are *normalised* by the largest |w|, and a *scale* is the largest |K w| / T, so no magnitude overflows.
pub struct CouplingMatrix<'a> {
    offsets: Cow<'a, [usize]>,
    ends: Cow<'a, [u32]>,
    weights: Option<Cow<'a, [f64]>>,
    min_weight: f64,
    max_weight: f64,
}

impl<'a> CouplingMatrix<'a> {
    /// The matrix of `model`, or `None` for a large torus with few pins, whose eigenvalues follow from its degree.
    pub fn new(model: &'a Model) -> Result<Option<Self>> {
        let vertex_count = model.vertex_count();
        if model.torus_sides().is_some() && vertex_count > MAX_DENSE_VERTICES && has_vertex_far_from_pins(model) {
            return Ok(None);
        }
        let graph = model.graph()?;
        let whole = Self::from_rows(graph.offsets().into(), graph.ends().into(), model.weights().map(Cow::from));
        let mut is_unpinned = vec![true; vertex_count];
        model.pins().iter().for_each(|&(vertex, _)| is_unpinned[vertex as usize] = false);
        whole.restrict_to(&is_unpinned).map(Some)
    }

    fn from_rows(offsets: Cow<'a, [usize]>, ends: Cow<'a, [u32]>, weights: Option<Cow<'a, [f64]>>) -> Self {
        let magnitudes = weights.as_deref().into_iter().flatten().map(|weight| (weight.abs(), weight.abs()));
        let (min_weight, max_weight) = magnitudes.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((1.0, 1.0));
        Self { offsets, ends, weights, min_weight, max_weight }
    }

    /// The submatrix of the nonzero entries between the vertices in `is_kept`, renumbered to have no empty row.
    fn restrict_to(self, is_kept: &[bool]) -> Result<Self> {
        let is_unchanged = |vertex: usize| is_kept[vertex] && !self.row(vertex).is_empty();
        if self.min_weight > 0.0 && (0..self.vertex_count()).all(is_unchanged) {
            return Ok(self);
        }
        let matrix = &self;
        let list_kept_ends = |vertex: usize| {
            let row = if is_kept[vertex] { matrix.row(vertex) } else { 0..0 };
            row.filter(move |&end| is_kept[matrix.ends[end] as usize] && matrix.weight(end) != 0.0)
        };
        memory::require(12 * self.vertex_count() as u128, "the coupling matrix")?;
        let (mut indices, mut offsets) = (Vec::with_capacity(self.vertex_count()), vec![0]);
        let mut end_count = 0;
        for degree in (0..self.vertex_count()).map(|vertex| list_kept_ends(vertex).count()) {
            indices.push(offsets.len() as u32 - 1);
            end_count += degree;
            offsets.extend((degree > 0).then_some(end_count));
        }
        memory::require(end_count as u128 * if self.weights.is_some() { 12 } else { 4 }, "the coupling matrix")?;
        let mut ends = Vec::with_capacity(end_count);
        let mut weights = self.weights.as_ref().map(|_| Vec::with_capacity(end_count));
        for end in (0..self.vertex_count()).flat_map(list_kept_ends) {
            ends.push(indices[self.ends[end] as usize]);
            weights.iter_mut().for_each(|weights| weights.push(self.weight(end)));
        }
        Ok(Self::from_rows(offsets.into(), ends.into(), weights.map(Cow::from)))
    }

    /// The 2-core, which remains when vertices of degree 1 are removed repeatedly, without its components that are cycles.
    pub fn into_multicyclic_core(self) -> Result<Self> {
        memory::require(9 * self.vertex_count() as u128, "finding the 2-core")?;
        let mut degrees: Vec<u32> = (0..self.vertex_count()).map(|vertex| self.row(vertex).len() as u32).collect();
        let mut leaves: Vec<u32> = (0..degrees.len() as u32).filter(|&vertex| degrees[vertex as usize] == 1).collect();
        while let Some(leaf) = leaves.pop() {
            for &neighbour in &self.ends[self.row(leaf as usize)] {
                degrees[neighbour as usize] -= 1;
                leaves.extend((degrees[neighbour as usize] == 1).then_some(neighbour));
            }
        }
        // A vertex of degree 2 is kept if a path of such vertices leads to one of higher degree.
        let (mut is_kept, mut stack): (Vec<_>, _) = (degrees.iter().map(|&degree| degree > 2).collect(), leaves);
        for root in (0..degrees.len()).filter(|&vertex| degrees[vertex] == 2) {
            if self.ends[self.row(root)].iter().any(|&neighbour| degrees[neighbour as usize] > 2) {
                stack.push(root as u32);
            }
            while let Some(vertex) = stack.pop().map(|vertex| vertex as usize) {
                if !std::mem::replace(&mut is_kept[vertex], true) {
                    stack.extend(self.ends[self.row(vertex)].iter().filter(|&&end| degrees[end as usize] == 2));
                }
            }
        }
        self.restrict_to(&is_kept)
    }

    pub fn vertex_count(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn find_max_degree(&self) -> usize {
        (0..self.vertex_count()).map(|vertex| self.row(vertex).len()).max().unwrap_or(0)
    }

    /// The indices in [`Self::ends`] of a vertex's entries.
    #[inline]
    pub fn row(&self, vertex: usize) -> Range<usize> {
        self.offsets[vertex]..self.offsets[vertex + 1]
    }

    /// The column of each entry.
    pub fn ends(&self) -> &[u32] {
        &self.ends
    }

    /// The weight of an entry, not normalised.
    #[inline]
    pub fn weight(&self, end: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[end])
    }

    /// The largest |w|.
    pub fn max_weight(&self) -> f64 {
        self.max_weight
    }

    /// The smallest |w|, normalised.
    pub fn min_normalized_weight(&self) -> f64 {
        self.min_weight / self.max_weight
    }

    pub fn has_uniform_magnitude(&self) -> bool {
        self.min_weight == self.max_weight
    }

    /// The number of consecutive rows in one parallel task.
    pub fn rows_per_chunk(&self) -> usize {
        (CHUNK_SIZE / (1 + self.ends.len() / self.vertex_count().max(1))).max(1)
    }

    /// A vector of `get_value` for each vertex, in huge pages, since a product reads it in random order.
    pub fn create_vector(&self, get_value: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut vector = memory::advise_huge_pages(Vec::with_capacity(self.vertex_count()));
        vector.extend((0..self.vertex_count()).map(get_value));
        vector
    }

    /// `transform` of each normalised weight.
    pub fn map_entries(&self, transform: impl Fn(f64) -> f64 + Sync) -> Result<Vec<f64>> {
        memory::require(8 * self.ends.len() as u128, "the coupling matrix")?;
        let indices = (0..self.ends.len()).into_par_iter().with_min_len(CHUNK_SIZE);
        Ok(indices.map(|end| transform(self.weight(end) / self.max_weight)).collect())
    }

    /// tanh(|K w| / T) to the power `exponent` for each entry, at `scale`.
    pub fn compute_influences(&self, scale: f64, exponent: i32) -> Result<Vec<f64>> {
        self.map_entries(|weight| libm::tanh(scale * weight.abs()).powi(exponent))
    }

    /// Sets `product` to this matrix times `vector`, with `entries` in place of the weights, or 1 if it is `None`.
    pub fn multiply_vector(&self, entries: Option<&[f64]>, vector: &[f64], product: &mut [f64]) {
        let row_count = self.rows_per_chunk();
        product.par_chunks_mut(row_count).enumerate().for_each(|(chunk, sums)| {
            for (vertex, sum) in (chunk * row_count..).zip(sums) {
                let values = self.ends[self.row(vertex)].iter().map(|&neighbour| vector[neighbour as usize]);
                *sum = match entries {
                    Some(entries) => values.zip(&entries[self.row(vertex)]).map(|(value, entry)| value * entry).sum(),
                    None => values.sum(),
                };
            }
        });
    }
}
