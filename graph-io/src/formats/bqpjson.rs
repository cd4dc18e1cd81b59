//! bqpjson: the energy is `scale` times the sum of `offset` and the terms.

use foldhash::HashMap;
use serde::Deserialize;

use super::json;
use crate::Vartype;
use crate::label_order::order_integers;
use crate::parsed_graph::{Pairs, ParsedGraph, Sense};
use crate::text::{ParseResult, bail, quote};

#[derive(Deserialize)]
struct Document {
    variable_ids: Vec<i64>,
    variable_domain: String,
    scale: f64,
    offset: f64,
    linear_terms: Vec<LinearTerm>,
    quadratic_terms: Vec<QuadraticTerm>,
}

#[derive(Deserialize)]
struct LinearTerm {
    id: i64,
    coeff: f64,
}

#[derive(Deserialize)]
struct QuadraticTerm {
    id_tail: i64,
    id_head: i64,
    coeff: f64,
}

pub(super) fn read(text: &str) -> ParseResult<ParsedGraph> {
    let document: Document = json::parse(text.as_bytes(), "bqpjson")?;
    let vartype = match document.variable_domain.as_str() {
        "spin" => Vartype::Spin,
        "boolean" => Vartype::Binary,
        other => bail!("variable_domain is {}, not `spin` or `boolean`", quote(other)),
    };
    if let Some(term) = document.quadratic_terms.iter().find(|term| term.id_tail == term.id_head) {
        bail!("a quadratic term joins variable {} to itself", term.id_tail);
    }
    let (labels, indices) = order_integers(document.variable_ids.iter().copied())?;
    let indices: HashMap<_, _> = document.variable_ids.into_iter().zip(indices).collect();
    let linear = document.linear_terms.iter().map(|term| (term.id, term.id, term.coeff));
    let mut pairs = Pairs::default();
    for (u, v, coefficient) in linear.chain(document.quadratic_terms.iter().map(|t| (t.id_tail, t.id_head, t.coeff))) {
        let (Some(&u), Some(&v)) = (indices.get(&u), indices.get(&v)) else {
            bail!("the term ({u}, {v}) has a variable that is not in variable_ids");
        };
        pairs.push(u, v, Some(document.scale * coefficient));
    }
    let parsed = ParsedGraph { offset: document.scale * document.offset, ..ParsedGraph::new(labels, vec![pairs]) };
    Ok(parsed.with_objective(Sense::Minimize, vartype))
}
