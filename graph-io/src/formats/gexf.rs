//! GEXF, as Gephi and NetworkX write it. Hierarchies are flattened, and directions and times are ignored.

use indexmap::IndexMap;

use super::declared_graph::{DeclaredGraph, rank_weight_name};
use super::xml::{self, Tag, Visitor};
use crate::parsed_graph::ParsedGraph;
use crate::text::{ParseResult, bail};

/// An open XML element.
enum Element {
    EdgeAttributes,
    /// The declaration of the edge attribute with this title.
    Attribute(String),
    /// The default value of the edge attribute with this title.
    Default(String),
    /// The ids of an edge's vertices, and the values of its attributes by title.
    Edge([String; 2], IndexMap<String, String>),
    Other,
}

#[derive(Default)]
struct Document<'a> {
    graph: DeclaredGraph<'a>,
    weighted: bool,
    /// The title of each edge attribute by id.
    titles: IndexMap<String, String>,
    defaults: IndexMap<String, String>,
}

pub(super) fn read(text: &str, weighted: bool) -> ParseResult<ParsedGraph> {
    let mut document = Document { weighted, ..Default::default() };
    xml::visit(text, "gexf", &mut document)?;
    document.graph.finish(weighted)
}

impl<'a> Visitor<'a> for Document<'a> {
    type Element = Element;

    fn open(&mut self, tag: &Tag<'a>, open: &mut [Element]) -> ParseResult<Element> {
        match (tag.name(), open) {
            ("attributes", _) if tag.get("class")?.is_some_and(|class| class == "edge") => {
                return Ok(Element::EdgeAttributes);
            }
            ("attribute", [.., Element::EdgeAttributes]) => {
                self.titles.insert(tag.require("id")?, tag.require("title")?);
                return Ok(Element::Attribute(tag.require("title")?));
            }
            ("default", [.., Element::Attribute(title)]) => return Ok(Element::Default(title.clone())),
            ("node", _) => {
                self.graph.declare(tag.require("id")?.into(), tag.get("label")?.map(Into::into), tag.position)?
            }
            ("edge", _) => {
                let values = tag.get("weight")?.map(|weight| ("weight".into(), weight)).into_iter().collect();
                return Ok(Element::Edge([tag.require("source")?, tag.require("target")?], values));
            }
            ("attvalue", [.., Element::Edge(_, values), _]) if self.weighted => {
                // Version 1.0 calls the reference `id`.
                let id = tag.get("for")?.map_or_else(|| tag.require("id"), Ok)?;
                let (title, value) = (self.titles.get(&id).unwrap_or(&id), tag.require("value")?);
                if values.insert(title.clone(), value.clone()).is_some_and(|old| old != value)
                    && rank_weight_name(title).is_some()
                {
                    bail!(tag.position, "this edge has several weights; export one time slice, or give `--unweighted`");
                }
            }
            _ => {}
        }
        Ok(Element::Other)
    }

    fn close(&mut self, element: Element, _: &mut [Element], content: &str, position: &'a str) -> ParseResult<()> {
        match element {
            Element::Default(title) => drop(self.defaults.insert(title, content.into())),
            Element::Edge(ends, values) => {
                let all = values.iter().chain(self.defaults.iter().filter(|(title, _)| !values.contains_key(*title)));
                let attributes = all.map(|(title, value)| (&title[..], &value[..]));
                self.graph.add_edge(ends.map(Into::into), attributes, std::iter::empty(), position);
            }
            _ => {}
        }
        Ok(())
    }
}
