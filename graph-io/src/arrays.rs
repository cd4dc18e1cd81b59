//! Graphs and models from arrays. Loops, duplicate edges and signs are handled as in a file.

use crate::assemble::{Batch, assemble};
use crate::conventions::build_model;
use crate::parsed_graph::{Pairs, ParsedGraph, Sense, Storage};
use crate::text::{ParseResult, bail};
use crate::{Duplicates, Error, Format, Graph, Labels, Loaded, ReadOptions, Vartype, thread_pool};

/// What the pairs of [`Arrays`] are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Terms {
    /// The rows of an edge list.
    Edges,
    /// The nonzero entries of a dense matrix.
    Matrix,
    /// The terms of an energy E, whose model has the weight exp(-E). Loops are its linear terms, and repeats add.
    Energy {
        /// The variables that the terms multiply.
        vartype: Vartype,
        /// The constant term.
        offset: f64,
    },
}

/// Pairs of vertex indices with their numbers.
#[derive(Clone, Debug)]
pub struct Arrays {
    /// One label for each vertex.
    pub labels: Labels,
    /// The pairs, in any order.
    pub pairs: Vec<(u32, u32)>,
    /// A number for each pair. An edge list or a Boolean matrix may have none.
    pub values: Option<Vec<f64>>,
    /// The meaning of the values.
    pub terms: Terms,
}

impl Arrays {
    /// Builds the model that [`read`](crate::read()) returns for a file with this content.
    ///
    /// Fails if `options.columns` is set, since there are no columns to select.
    pub fn read(self, options: &ReadOptions) -> Result<Loaded, Error> {
        if options.columns.is_some() {
            return Err(Error::Invalid(
                "`--columns` applies only to a table of edges, and this model is not one".into(),
            ));
        }
        let Self { labels, pairs, values, terms } = self;
        validate_pairs(&labels, &pairs, values.as_deref().or(matches!(terms, Terms::Energy { .. }).then_some(&[])))?;
        let parsed = ParsedGraph::new(labels, vec![Pairs { pairs, weights: values.unwrap_or_default() }]);
        let (format, parsed) = match terms {
            Terms::Edges => (Format::EdgeList, parsed),
            Terms::Matrix => (Format::Matrix, parsed.with_storage(Storage::Matrix)),
            Terms::Energy { vartype, offset } => {
                (Format::Bqm, ParsedGraph { offset, ..parsed }.with_objective(Sense::Minimize, vartype))
            }
        };
        thread_pool::install(parsed.len(), || Ok(build_model(parsed, format, options)?))
    }
}

impl Graph {
    /// A graph labelled from 0. Loops are dropped, and a pair repeated with one weight is one edge.
    ///
    /// Fails on an index out of range, a weight that is not finite, or a pair repeated with different weights.
    pub fn from_edges(vertices: usize, edges: &[(u32, u32)], weights: Option<&[f64]>) -> Result<Self, Error> {
        let labels = Labels::counting(0, vertices);
        validate_pairs(&labels, edges, weights)?;
        thread_pool::install(edges.len(), || assemble(labels, &[Batch { pairs: edges, weights }], Duplicates::Error))
    }
}

fn validate_pairs(labels: &Labels, pairs: &[(u32, u32)], weights: Option<&[f64]>) -> ParseResult<()> {
    if let Some((u, v)) = pairs.iter().find(|&&(u, v)| u.max(v) as usize >= labels.len()) {
        bail!("the pair ({u}, {v}) does not fit a graph of {} vertices", labels.len());
    }
    let Some(weights) = weights else { return Ok(()) };
    if weights.len() != pairs.len() {
        bail!("{} weights were given for {} edges", weights.len(), pairs.len());
    }
    if let Some((&(u, v), weight)) = pairs.iter().zip(weights).find(|(_, weight)| !weight.is_finite()) {
        bail!("the pair `{}` `{}` has weight {weight}; give a finite number", labels.label(u), labels.label(v));
    }
    Ok(())
}
