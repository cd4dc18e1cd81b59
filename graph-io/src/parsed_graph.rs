//! A parser's output.

use rayon::prelude::*;

use crate::graph::require_graph_memory;
use crate::text::{ParseError, ParseResult, bail, parse_count, split_chunks};
use crate::{Labels, Vartype, memory};

/// Pairs of vertex indices in file order, loops included. `weights` is empty if none of them has one.
#[derive(Default)]
pub(crate) struct Pairs {
    pub pairs: Vec<(u32, u32)>,
    pub weights: Vec<f64>,
}

impl Pairs {
    /// An empty list with capacity for one pair per line of `text`.
    pub fn with_capacity_for(text: &str, weighted: bool) -> Self {
        let rows = count_line_ends(text) + 1;
        Self { pairs: Vec::with_capacity(rows), weights: Vec::with_capacity(if weighted { rows } else { 0 }) }
    }

    /// Adds a pair. Among weighted pairs, one without a weight has weight 1, or 0 if it is a loop.
    #[inline]
    pub fn push(&mut self, u: u32, v: u32, weight: Option<f64>) {
        let implied = |&(u, v): &(u32, u32)| f64::from(u != v);
        if weight.is_some() && self.weights.is_empty() {
            self.weights.extend(self.pairs.iter().map(implied));
        }
        if weight.is_some() || !self.weights.is_empty() {
            self.weights.push(weight.unwrap_or(implied(&(u, v))));
        }
        self.pairs.push((u, v));
    }

    /// Adds an entry of a dense matrix, in which a zero is no edge.
    pub fn push_entry(&mut self, row: usize, column: usize, value: f64) {
        if value != 0.0 {
            self.push(row as u32, column as u32, Some(value));
        }
    }
}

/// What a file's numbers mean.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Semantics {
    /// Edge weights.
    Graph,
    /// Edge weights, with fields as loops.
    GraphWithFields,
    /// Terms of the log weight of spins, with linear terms as loops. Repeats add.
    LogWeight,
    /// Terms of an objective function, with linear terms as loops. Repeats add.
    Objective(Sense, Vartype),
}

/// How a file's objective function, constant included, follows from the log weight of its model.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sense {
    /// The objective is an energy: minus the log weight.
    Minimize,
    /// The objective is the log weight, as in OR-Library.
    Maximize,
}

/// How a file lists its pairs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Storage {
    List,
    /// The entries of a full matrix. Two mirrored entries are not reported as a repeated edge.
    Matrix,
    /// One triangle of a symmetric matrix. In a quadratic form, each off-diagonal entry counts twice.
    Triangle,
}

/// A parsed file. It borrows nothing, so the text can be freed before the graph is built.
pub(crate) struct ParsedGraph {
    pub labels: Labels,
    pub parts: Vec<Pairs>,
    pub semantics: Semantics,
    pub offset: f64,
    pub pins: Vec<(u32, i8)>,
    pub notes: Vec<String>,
    pub storage: Storage,
    /// Another reading of the file, which errors about loops and repeated pairs mention.
    pub alternative: Option<String>,
}

impl ParsedGraph {
    pub fn new(labels: Labels, parts: Vec<Pairs>) -> Self {
        let (semantics, storage) = (Semantics::Graph, Storage::List);
        Self { labels, parts, semantics, offset: 0.0, pins: vec![], notes: vec![], storage, alternative: None }
    }

    /// Maps each id in `parts` to the vertex `indices[id]`.
    pub fn with_label_order((labels, indices): (Labels, Vec<u32>), parts: Vec<Pairs>) -> Self {
        let mut parsed = Self::new(labels, parts);
        parsed.map_pairs(|u, v| (indices[u as usize], indices[v as usize]));
        parsed
    }

    pub fn map_pairs(&mut self, map: impl Fn(u32, u32) -> (u32, u32) + Sync) {
        self.parts.par_iter_mut().for_each(|part| part.pairs.iter_mut().for_each(|pair| *pair = map(pair.0, pair.1)));
    }

    /// The number of pairs listed.
    pub fn len(&self) -> usize {
        self.parts.iter().map(|part| part.pairs.len()).sum()
    }

    pub fn pairs(&self) -> impl Iterator<Item = (u32, u32)> {
        self.parts.iter().flat_map(|part| part.pairs.iter().copied())
    }

    /// Sets the semantics to an objective function in variables of `vartype`.
    pub fn with_objective(self, sense: Sense, vartype: Vartype) -> Self {
        Self { semantics: Semantics::Objective(sense, vartype), ..self }
    }

    pub fn with_storage(self, storage: Storage) -> Self {
        Self { storage, ..self }
    }
}

/// Parses a header's vertex count. Fails if a graph of that size exceeds the available memory.
pub(crate) fn parse_vertex_count(word: &str) -> ParseResult<usize> {
    let vertices = parse_count(word, "the number of vertices")?;
    require_graph_memory(vertices as u128, 0, false, 0).map_err(|error| ParseError::at(word, error.to_string()))?;
    Ok(vertices)
}

/// The index of the vertex numbered `word`, among `vertices` that count from `first`.
#[inline]
pub(crate) fn parse_vertex(word: &str, first: usize, vertices: usize) -> ParseResult<u32> {
    match parse_count(word, "a vertex number")?.checked_sub(first) {
        Some(index) if index < vertices => Ok(index as u32),
        _ => bail!(word, "vertex {word} is not among the {vertices} declared, which count from {first}"),
    }
}

/// Fails unless memory is available for one pair per line of `text`.
pub(crate) fn require_pair_memory(text: &str, weighted: bool) -> ParseResult<()> {
    let rows = split_chunks(text).into_par_iter().map(count_line_ends).sum::<usize>() as u128;
    Ok(memory::require(rows * if weighted { 16 } else { 8 }, &format!("reading {rows} edges"))?)
}

fn count_line_ends(text: &str) -> usize {
    let count = |byte| memchr::memchr_iter(byte, text.as_bytes()).count();
    match count(b'\n') {
        0 => count(b'\r'),
        lines => lines,
    }
}
