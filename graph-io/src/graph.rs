//! The graph, in compressed sparse rows.

use std::ops::Range;

use rayon::prelude::*;

use crate::memory::advise_huge_pages;
use crate::{Error, Labels, memory};

/// The most vertices that a graph can have. Only memory limits the number of edges.
pub const MAX_VERTICES: usize = u32::MAX as usize;

/// An immutable simple undirected graph with labelled vertices, and perhaps weighted edges.
///
/// Vertices have the indices `0..vertex_count()`, in the order in which outputs list them. Each edge has two *ends*, one
/// in the row of each of its vertices, and each row is ascending.
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    offsets: Vec<usize>,
    ends: Vec<u32>,
    weights: Option<Vec<f64>>,
    labels: Labels,
    max_degree: usize,
}

impl Graph {
    /// The same graph with other labels, one for each vertex.
    pub fn with_labels(self, labels: Labels) -> Result<Self, Error> {
        if labels.len() != self.vertex_count() {
            let vertices = self.vertex_count();
            return Err(Error::Invalid(format!("{} labels were given for {vertices} vertices", labels.len())));
        }
        Ok(Self { labels, ..self })
    }

    /// The same graph with every weight 1.
    pub fn unweighted(self) -> Self {
        Self { weights: None, ..self }
    }

    /// The vertices' labels.
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// The number of vertices.
    #[inline]
    pub fn vertex_count(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of edges.
    #[inline]
    pub fn edge_count(&self) -> usize {
        self.ends.len() / 2
    }

    /// The largest degree.
    #[inline]
    pub fn max_degree(&self) -> usize {
        self.max_degree
    }

    /// The number of neighbours of `vertex`.
    #[inline]
    pub fn degree(&self, vertex: u32) -> usize {
        self.row(vertex).len()
    }

    /// The neighbours of `vertex`, ascending.
    #[inline]
    pub fn neighbours(&self, vertex: u32) -> &[u32] {
        &self.ends[self.row(vertex)]
    }

    /// Where the row of `vertex` lies in [`ends`](Self::ends) and [`weights`](Self::weights).
    #[inline]
    pub fn row(&self, vertex: u32) -> Range<usize> {
        self.offsets[vertex as usize]..self.offsets[vertex as usize + 1]
    }

    /// The index in [`Self::ends`] of `other` among the neighbours of `vertex`, if they are adjacent.
    pub fn find_end(&self, vertex: u32, other: u32) -> Option<usize> {
        self.neighbours(vertex).binary_search(&other).ok().map(|index| self.row(vertex).start + index)
    }

    /// Where each row starts in [`ends`](Self::ends), and then where the last one stops.
    #[inline]
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// All rows of neighbours, one after another.
    #[inline]
    pub fn ends(&self) -> &[u32] {
        &self.ends
    }

    /// The weight at each of [`ends`](Self::ends), or `None` if all are 1.
    #[inline]
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// Each edge as `(u, v, weight)` with `u < v`, ascending. Every output lists edges in this order.
    pub fn edge_list(&self) -> impl Iterator<Item = (u32, u32, f64)> {
        (0..self.vertex_count() as u32).flat_map(move |u| {
            let upper_ends = self.row(u).filter(move |&end| self.ends[end] > u);
            upper_ends.map(move |end| (u, self.ends[end], self.weights().map_or(1.0, |weights| weights[end])))
        })
    }

    /// A graph from rows that are already ascending, symmetric and free of loops.
    pub(crate) fn from_csr(offsets: Vec<usize>, ends: Vec<u32>, weights: Option<Vec<f64>>, labels: Labels) -> Self {
        let max_degree = offsets.windows(2).map(|row| row[1] - row[0]).max().unwrap_or(0);
        let weights = weights.filter(|weights| weights.iter().any(|&weight| weight != 1.0));
        Self { offsets, ends, weights, labels, max_degree }
    }

    /// A graph labelled from 0, whose rows `fill` writes in parallel.
    pub(crate) fn from_rows(degrees: impl Iterator<Item = usize>, fill: impl Fn(u32, &mut [u32]) + Sync) -> Self {
        let mut offsets = advise_huge_pages(Vec::with_capacity(degrees.size_hint().0 + 1));
        let mut total = 0;
        offsets.push(0);
        offsets.extend(degrees.map(|degree| {
            total += degree;
            total
        }));
        let mut ends = advise_huge_pages(vec![0; total]);
        for_each_row(&offsets, &mut ends, fill);
        let labels = Labels::counting(0, offsets.len() - 1);
        Self::from_csr(offsets, ends, None, labels)
    }

    /// The same graph with `weight(u, v)` on each edge, where `u < v`.
    pub(crate) fn weighted_by(self, weight: impl Fn(u32, u32) -> f64 + Sync) -> Self {
        let mut weights = advise_huge_pages(vec![0.0; self.ends.len()]);
        for_each_row(&self.offsets, &mut weights, |u, row| {
            for (slot, &v) in row.iter_mut().zip(self.neighbours(u)) {
                *slot = weight(u.min(v), u.max(v));
            }
        });
        Self::from_csr(self.offsets, self.ends, Some(weights), self.labels)
    }
}

/// The memory that a [`Graph`] takes, without its labels.
pub(crate) fn estimate_graph_bytes(vertices: u128, edges: u128, weighted: bool) -> u128 {
    8 * vertices + edges * if weighted { 24 } else { 8 }
}

/// Fails unless memory is available for a graph of this size and `scratch` temporary bytes per edge.
pub(crate) fn require_graph_memory(vertices: u128, edges: u128, weighted: bool, scratch: u128) -> Result<(), Error> {
    if vertices > MAX_VERTICES as u128 {
        return Err(Error::Invalid(format!("{vertices} vertices are more than the limit of {MAX_VERTICES}")));
    }
    let bytes = estimate_graph_bytes(vertices, edges, weighted) + edges * scratch;
    memory::require(bytes, &format!("a graph of {vertices} vertices and {edges} edges"))
}

/// Splits the vertices into at most `count` ranges with about equal sums of vertices and edge ends.
fn partition_vertices(offsets: &[usize], count: usize) -> Vec<Range<usize>> {
    const MIN_WORK: usize = 1 << 14;
    let vertices = offsets.len() - 1;
    let target_work = (offsets[vertices] + vertices).div_ceil(count).max(MIN_WORK);
    let (mut ranges, mut start) = (Vec::new(), 0);
    for vertex in 1..=vertices {
        if vertex == vertices || offsets[vertex] - offsets[start] + vertex - start >= target_work {
            ranges.push(start..vertex);
            start = vertex;
        }
    }
    ranges
}

/// Visits each vertex's row of `values` in parallel.
pub(crate) fn for_each_row<T: Send>(offsets: &[usize], mut values: &mut [T], visit: impl Fn(u32, &mut [T]) + Sync) {
    let parts: Vec<_> = partition_vertices(offsets, 8 * rayon::current_num_threads())
        .into_iter()
        .map(|range| (split_prefix(&mut values, offsets[range.end] - offsets[range.start]), range))
        .collect();
    parts.into_par_iter().for_each(|(mut part, range)| {
        for vertex in range {
            visit(vertex as u32, split_prefix(&mut part, offsets[vertex + 1] - offsets[vertex]));
        }
    });
}

/// Splits the first `count` values off `values`.
pub(crate) fn split_prefix<'a, T>(values: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    values.split_off_mut(..count).expect("the rows add up to the length of the array")
}
