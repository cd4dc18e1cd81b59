//! NetworkX's `node_link_data`, which D3 and graphology also use. Directions are ignored.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::declared_graph::{DeclaredGraph, is_attribute_container};
use super::json::{self, format_label};
use crate::memory;
use crate::parsed_graph::ParsedGraph;
use crate::text::ParseResult;

#[derive(Deserialize)]
struct Document {
    nodes: Vec<Node>,
    /// NetworkX wrote `links` before version 3.6.
    #[serde(alias = "links")]
    edges: Vec<Edge>,
}

/// Without an id, edges refer to a node by its index, and its name is its label.
#[derive(Deserialize)]
struct Node {
    id: Option<Value>,
    /// graphology's name for the id.
    key: Option<Value>,
    name: Option<Value>,
}

#[derive(Deserialize)]
struct Edge {
    source: Value,
    target: Value,
    #[serde(flatten)]
    attributes: Map<String, Value>,
}

pub(super) fn read(text: &str, weighted: bool) -> ParseResult<ParsedGraph> {
    memory::require(12 * text.len() as u128, "parsing the JSON")?;
    let Document { mut nodes, edges } = json::parse(text.as_bytes(), "NetworkX's node-link JSON")?;
    if edges.iter().all(|edge| edge.source.is_string()) {
        nodes.iter_mut().for_each(|node| node.id = node.id.take().or(node.key.take()));
    }
    let mut graph = DeclaredGraph::default();
    for (index, Node { id, name, .. }) in nodes.iter().enumerate() {
        let name = name.as_ref().filter(|_| id.is_none()).map(|name| format_label(name).into());
        graph.declare(id.as_ref().map_or(index.to_string(), format_label).into(), name, "")?;
    }
    for Edge { source, target, attributes } in edges {
        let containers = attributes.iter().filter(|(name, value)| value.is_object() && is_attribute_container(name));
        let nested = containers.filter_map(|(_, value)| value.as_object()).flatten();
        let values: Vec<_> = attributes.iter().chain(nested).map(|(name, value)| (name, format_label(value))).collect();
        let values = values.iter().map(|(name, value)| (&name[..], &value[..]));
        let ends = [source, target].map(|id| format_label(&id).into());
        graph.add_edge(ends, values.clone().take(attributes.len()), values.skip(attributes.len()), "");
    }
    let mut parsed = graph.finish(weighted)?;
    if let Some(ids) = nodes.into_iter().map(|node| node.id).collect::<Option<Vec<_>>>().filter(|ids| !ids.is_empty()) {
        parsed.labels = json::order_typed_labels(ids)?.0;
    }
    Ok(parsed)
}
