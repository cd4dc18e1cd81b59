//! What GML, GraphML, GEXF and node-link JSON share: vertices declared by id, and edges that carry named attributes.

use std::borrow::Cow;

use indexmap::IndexMap;

use super::edge_list::WEIGHT_NAMES;
use crate::label_order::{order_labels, order_names};
use crate::parsed_graph::{Pairs, ParsedGraph};
use crate::table::normalize_column_name;
use crate::text::{ParseResult, bail, is_number, parse_number, quote};

/// The priority of an attribute name as the weight, where 0 is the highest.
pub(super) fn rank_weight_name(name: &str) -> Option<usize> {
    let key = normalize_column_name(name);
    // Drawing programs use the single letters for geometry.
    WEIGHT_NAMES.iter().position(|name| *name == key && *name != "w")
}

/// Whether an edge's attribute of this name holds further attributes of the edge, as opposed to those of its drawing.
pub(super) fn is_attribute_container(name: &str) -> bool {
    ["attributes", "attrs", "attr", "attrdict", "data", "properties", "props"].contains(&&*normalize_column_name(name))
}

/// A graph whose edges may come before their vertices.
#[derive(Default)]
pub(super) struct DeclaredGraph<'a> {
    vertices: IndexMap<Cow<'a, str>, Vertex<'a>, foldhash::fast::RandomState>,
    pub pairs: Pairs,
    /// For each edge of [`Self::add_edge`], the priority and value of its attribute that is most likely a weight.
    weights: Vec<Option<(WeightPriority, ParseResult<f64>)>>,
    /// The first numeric edge attribute that is not a weight.
    pub ignored_key: Option<String>,
}

/// The least is the weight, so a top-level attribute precedes every nested one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct WeightPriority {
    is_nested: bool,
    /// The result of [`rank_weight_name`].
    rank: usize,
}

struct Vertex<'a> {
    /// The first occurrence of the id in the text.
    position: &'a str,
    declared: bool,
    name: Option<Cow<'a, str>>,
}

impl<'a> DeclaredGraph<'a> {
    /// The index of the vertex with this id, in order of first appearance.
    pub fn intern(&mut self, id: Cow<'a, str>, position: &'a str) -> u32 {
        let entry = self.vertices.entry(id);
        let index = entry.index() as u32;
        entry.or_insert(Vertex { position, declared: false, name: None });
        index
    }

    pub fn declare(&mut self, id: Cow<'a, str>, name: Option<Cow<'a, str>>, position: &'a str) -> ParseResult<()> {
        let index = self.intern(id.clone(), position) as usize;
        if std::mem::replace(&mut self.vertices[index], Vertex { position, declared: true, name }).declared {
            bail!(position, "a second vertex has the id {}", quote(&id));
        }
        Ok(())
    }

    /// Adds an edge between two ids. Its own `attributes` and the `nested` ones in its containers are names and values.
    pub fn add_edge<'b>(
        &mut self,
        ends: [Cow<'a, str>; 2],
        attributes: impl Iterator<Item = (&'b str, &'b str)> + Clone,
        nested: impl Iterator<Item = (&'b str, &'b str)> + Clone,
        position: &'a str,
    ) {
        let [u, v] = ends.map(|id| self.intern(id, position));
        self.pairs.push(u, v, None);
        let is_quantity = |&(name, value): &(&str, &str)| is_number(value) && !["id", "key"].contains(&name);
        if self.ignored_key.is_none() {
            self.ignored_key = attributes.clone().chain(nested.clone()).find(is_quantity).map(|(name, _)| name.into());
        }
        let prioritize =
            |is_nested| move |(name, value)| Some((WeightPriority { is_nested, rank: rank_weight_name(name)? }, value));
        let candidates = attributes.filter_map(prioritize(false)).chain(nested.filter_map(prioritize(true)));
        let weight = candidates.min_by_key(|&(priority, _)| priority);
        let parse = |value| parse_number(value, "weight").map_err(|error| error.with_position(position));
        self.weights.push(weight.map(|(priority, value)| (priority, parse(value))));
    }

    /// Labels the vertices by their names if each has its own, and otherwise by their ids.
    pub fn finish(mut self, weighted: bool) -> ParseResult<ParsedGraph> {
        if let Some((id, vertex)) = self.vertices.iter().find(|(_, vertex)| !vertex.declared)
            && self.vertices.values().any(|vertex| vertex.declared)
        {
            bail!(vertex.position, "an edge names the vertex {}, which is not declared", quote(id));
        }
        // One attribute is the weight throughout the file.
        if let Some(best) = self.weights.iter().flatten().map(|&(priority, _)| priority).min().filter(|_| weighted) {
            for (&(u, v), weight) in self.pairs.pairs.iter().zip(self.weights) {
                let weight = weight.filter(|(priority, _)| priority.rank == best.rank);
                self.pairs.weights.push(weight.map_or(Ok(f64::from(u != v)), |(_, value)| value)?);
            }
        }
        let ignored = self.ignored_key.filter(|_| weighted && self.pairs.weights.is_empty());
        let ignored = ignored.map(|key| format!("ignored the edge attribute {}: it is not `weight`", quote(&key)));
        let (ids, names): (Vec<_>, Vec<_>) = self.vertices.into_iter().map(|(id, vertex)| (id, vertex.name)).unzip();
        let by_name = order_names(&names);
        let note = (by_name.is_none() && names.iter().any(Option::is_some)).then(|| UNUSABLE_NAMES_NOTE.into());
        let ordered = by_name.map_or_else(|| order_labels(&ids), Ok)?;
        if ordered.0.len() < ids.len() {
            bail!("two vertices have ids that differ only in spelling, such as `1` and `1.0`");
        }
        let mut parsed = ParsedGraph::with_label_order(ordered, vec![self.pairs]);
        parsed.notes.extend(note.into_iter().chain(ignored));
        Ok(parsed)
    }
}

pub(super) const UNUSABLE_NAMES_NOTE: &str =
    "vertices are labelled by id, since some names are missing, repeated or not UTF-8";
