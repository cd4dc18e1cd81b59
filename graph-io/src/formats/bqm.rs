//! dimod's `BinaryQuadraticModel.to_serializable()` as JSON, schemas 2 and 3.

use serde::Deserialize;
use serde_json::Value;

use super::json;
use crate::Vartype;
use crate::parsed_graph::{Pairs, ParsedGraph, Sense};
use crate::text::{ParseResult, bail};

#[derive(Deserialize)]
struct Document {
    variable_labels: Vec<Value>,
    variable_type: Vartype,
    offset: f64,
    linear_biases: Vec<f64>,
    quadratic_biases: Vec<f64>,
    quadratic_head: Vec<u32>,
    quadratic_tail: Vec<u32>,
}

pub(super) fn read(text: &str) -> ParseResult<ParsedGraph> {
    let document: Document = json::parse(text.as_bytes(), "the JSON of dimod's `bqm.to_serializable()`")?;
    let Document { variable_labels, linear_biases, quadratic_biases, quadratic_head, quadratic_tail, .. } = &document;
    let variables = variable_labels.len();
    if linear_biases.len() != variables {
        bail!("there are {} linear biases for {variables} variables", linear_biases.len());
    }
    if quadratic_head.len() != quadratic_biases.len() || quadratic_tail.len() != quadratic_biases.len() {
        bail!("quadratic_head, quadratic_tail and quadratic_biases differ in length");
    }
    let mut pairs = Pairs::default();
    (0..).zip(linear_biases).for_each(|(variable, &bias)| pairs.push(variable, variable, Some(bias)));
    for ((&u, &v), &bias) in quadratic_head.iter().zip(quadratic_tail).zip(quadratic_biases) {
        if u == v || u.max(v) as usize >= variables {
            bail!("the interaction ({u}, {v}) does not join two of {variables} variables");
        }
        pairs.push(u, v, Some(bias));
    }
    let parsed = ParsedGraph::with_label_order(json::order_typed_labels(document.variable_labels)?, vec![pairs]);
    Ok(ParsedGraph { offset: document.offset, ..parsed }.with_objective(Sense::Minimize, document.variable_type))
}
