//! Every edge once, in the order in which a measurement reads them.

use std::ops::Range;

use crate::chains::chunks::Chunks;
use crate::chains::raw::{Gathered, Indices};
use crate::chains::tables::{Shape, Tables, Values};

/// *Stars*, each of `K` edges with a common end.
pub struct Stars<const K: usize> {
    /// For each star, the position of the common end and then those of the others.
    pub positions: Indices,
    /// |K w| for each edge; empty if that is the same on every edge.
    pub strengths: Vec<f64>,
}

impl<const K: usize> Stars<K> {
    pub fn count(&self) -> usize {
        self.positions.len() / (K + 1)
    }

    /// The `spins` at the positions of `stars`.
    #[inline(always)]
    pub fn gather<'a, T>(&'a self, stars: Range<usize>, spins: &'a [T]) -> Gathered<'a, T> {
        self.positions.gather(stars.start * (K + 1)..stars.end * (K + 1), spins)
    }
}

#[derive(Default)]
struct StarsBuilder<const K: usize> {
    positions: Vec<u32>,
    strengths: Vec<f64>,
}

impl<const K: usize> StarsBuilder<K> {
    /// Adds stars of as many of the edge `ends` at `position` as fill them, and returns the others.
    fn extend<'a>(&mut self, tables: &Tables, position: u32, ends: &'a [usize]) -> &'a [usize] {
        let (stars, rest) = ends.as_chunks::<K>();
        for ends in stars {
            self.positions.push(position);
            self.positions.extend(ends.map(|end| tables.layout.neighbours()[end]));
        }
        if let Values::Each(strengths) = &tables.strengths {
            self.strengths.extend(stars.as_flattened().iter().map(|&end| strengths[end]));
        }
        rest
    }

    fn build(mut self) -> Stars<K> {
        self.strengths.shrink_to_fit();
        Stars { positions: Indices::new(self.positions), strengths: self.strengths }
    }
}

/// The edges of one sign. A star of four needs fewer indices and loads than four single edges.
pub struct Edges {
    pub four_edge_stars: Stars<4>,
    pub single_edges: Stars<1>,
}

/// Consecutive positions, with their edges to earlier colour classes. On a bipartite graph those are the rows of the
/// second class.
pub struct Piece {
    pub classes: ClassRanges,
    /// The positive edges and the negative ones. If all couplings are equal, all count as positive.
    pub edges: [Edges; 2],
}

impl Piece {
    fn new(tables: &Tables, classes: ClassRanges) -> Self {
        let (layout, has_signs) = (&tables.layout, tables.coupling().is_none());
        let (mut builders, mut ends) = (<[(StarsBuilder<4>, StarsBuilder<1>); 2]>::default(), [Vec::new(), Vec::new()]);
        for (class, positions) in classes.iter().filter(|(class, _)| *class > 0) {
            let class_start = layout.classes()[*class].start;
            for position in positions.clone() {
                for end in tables.ends(position).filter(|&end| layout.neighbours()[end] < class_start) {
                    ends[usize::from(has_signs && tables.signs.at(end) != 0)].push(end);
                }
                for ((four_edge_stars, single_edges), ends) in builders.iter_mut().zip(&mut ends) {
                    single_edges.extend(tables, position as u32, four_edge_stars.extend(tables, position as u32, ends));
                    ends.clear();
                }
            }
        }
        Self {
            classes,
            edges: builders.map(|(four_edge_stars, single_edges)| Edges {
                four_edge_stars: four_edge_stars.build(),
                single_edges: single_edges.build(),
            }),
        }
    }

    pub fn count_negative_edges(&self) -> usize {
        4 * self.edges[1].four_edge_stars.count() + self.edges[1].single_edges.count()
    }
}

/// The pieces of a layout. They depend on it alone, and each can be summed by another thread.
pub struct EdgeList(pub(super) Vec<Piece>);

impl EdgeList {
    pub(super) fn new(tables: &Tables, chunks: &Chunks) -> Self {
        Self(split_positions(chunks).map(|classes| Piece::new(tables, classes)).collect())
    }

    /// An upper bound on the size of the list.
    pub fn estimate_bytes(shape: &Shape) -> usize {
        let (edge_count, sign_count) = (shape.end_count / 2, 1 + usize::from(shape.sign.is_none()));
        let single_count = edge_count.min(3 * sign_count * shape.position_count);
        (2 * single_count + 5 * (edge_count - single_count) / 4) * size_of::<u32>()
            + edge_count * size_of::<f64>() * usize::from(!shape.has_one_strength)
    }
}

/// Colour classes, each with some of its positions.
pub type ClassRanges = Vec<(usize, Range<usize>)>;

/// The positions of each piece.
pub fn split_positions(chunks: &Chunks) -> impl Iterator<Item = ClassRanges> {
    chunks.split_runs(24, 512).into_iter().map(|runs| {
        let classes = runs.chunk_by(|a, b| a.class == b.class);
        classes.map(|runs| (runs[0].class, runs[0].positions.start..runs[runs.len() - 1].positions.end)).collect()
    })
}
