//! GML: nested lists of keys and values, as in `graph [ node [ id 1 ] edge [ source 1 target 2 ] ]`.

use std::borrow::Cow;

use super::declared_graph::{DeclaredGraph, is_attribute_container};
use crate::parsed_graph::ParsedGraph;
use crate::text::{ParseError, ParseResult, bail, quote, split_line};

/// Brackets, words, and strings with their quotes.
struct Tokens<'a>(&'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let mut text = self.0.trim_start();
        while text.starts_with('#') {
            text = split_line(text).1.trim_start();
        }
        let length = match text.bytes().next()? {
            b'[' | b']' => Some(1),
            b'"' => find_closing_quote(&text[1..]).map(|inside| inside + 2),
            _ => text.find(|c: char| c.is_whitespace() || c == '[' || c == ']'),
        };
        let (token, rest) = text.split_at(length.unwrap_or(text.len()));
        self.0 = rest;
        Some(token)
    }
}

/// Where a string ends. GML has no `\"`, but some programs write it; others end a string with a backslash.
fn find_closing_quote(text: &str) -> Option<usize> {
    let mut quotes = text.match_indices('"').map(|(at, _)| at);
    let first = quotes.clone().next()?;
    let is_bare = |&at: &usize| text[..at].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 0;
    let ends_value = |&at: &usize| {
        !text[first..at].contains(['\n', '\r']) && text[at + 1..].starts_with(|c: char| c.is_whitespace() || c == ']')
    };
    quotes.find(is_bare).filter(ends_value).or(Some(first))
}

pub(super) fn has_signature(text: &str) -> bool {
    let tokens: Vec<_> = Tokens(text).take(40).collect();
    tokens.windows(2).any(|pair| pair[0].eq_ignore_ascii_case("graph") && pair[1] == "[")
}

pub(super) fn read(text: &str, weighted: bool) -> ParseResult<ParsedGraph> {
    let is = |key: &str, name: &str| key.eq_ignore_ascii_case(name);
    let (mut tokens, mut graph, mut graphs) = (Tokens(text), DeclaredGraph::default(), 0);
    // The keys of the open lists, and the plain values in the open node or edge.
    let (mut open, mut values) = (Vec::<&str>::new(), Vec::<(&str, &str)>::new());
    let mut nested_values = Vec::new();

    while let Some(key) = tokens.next() {
        if key == "]" {
            let closed = open.pop().ok_or_else(|| ParseError::at(key, "this `]` closes nothing"))?;
            if !matches!(open[..], [outer] if is(outer, "graph")) {
                continue;
            }
            let value = |name| values.iter().find(|(key, _)| is(key, name)).map(|&(_, value)| value);
            let required =
                |name| value(name).ok_or_else(|| ParseError::at(closed, format!("this {closed} has no {name}")));
            if is(closed, "node") {
                let name = value("label").or_else(|| value("name"));
                graph.declare(unescape_string(required("id")?), name.map(unescape_string), closed)?;
            } else if is(closed, "edge") {
                let ends = [required("source")?, required("target")?].map(unescape_string);
                let others = values.iter().filter(|(key, _)| !is(key, "source") && !is(key, "target"));
                let (others, nested) = (others.map(unquote_value), nested_values.iter().map(unquote_value));
                graph.add_edge(ends, others, nested, closed);
            }
            values.clear();
            nested_values.clear();
            continue;
        }
        if !key.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            return Err(ParseError::expected("a key", key));
        }
        match tokens.next() {
            Some("[") => {
                graphs += usize::from(open.is_empty() && is(key, "graph"));
                if graphs > 1 {
                    bail!(key, "a second graph starts here; keep one per file");
                }
                open.push(key);
            }
            Some("]") | None => bail!(key, "the key {} has no value", quote(key)),
            Some(value) if open.len() == 2 && is(open[0], "graph") => values.push((key, value)),
            Some(value) if open.len() == 3 && is(open[1], "edge") && is_attribute_container(open[2]) => {
                nested_values.push((key, value));
            }
            Some(_) => {}
        }
    }
    if let Some(key) = open.last() {
        bail!(key, "the file is truncated: the list {} is never closed", quote(key));
    }
    graph.finish(weighted)
}

fn unquote_value<'a>(&(key, value): &(&'a str, &'a str)) -> (&'a str, &'a str) {
    (key, value.trim_matches('"'))
}

/// A value without its quotes. Strings escape characters as HTML does, and a lone `&` is literal.
fn unescape_string(token: &str) -> Cow<'_, str> {
    let inside = token.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(token).trim();
    let text = html_escape::decode_html_entities(inside);
    if inside.contains('"') { text.replace("\\\"", "\"").into() } else { text }
}
