//! Tables of `vertex value` rows.

use std::fmt::Display;

use bitvec::bitvec;

use super::vertex_index::VertexIndex;
use crate::Labels;
use crate::table::{MAX_HEADER_ROWS, Separator, find_column, is_default_header, is_horizontal_rule};
use crate::text::{ParseError, ParseResult, bail, parse_chunks, quote, split_chunks};

const VERTEX_NAMES: &[&str] =
    &["vertex", "vertexid", "node", "nodeid", "id", "variable", "name", "label", "site", "v", "i"];

pub(super) struct VertexTable<'a> {
    index: &'a VertexIndex<'a>,
    body: &'a str,
    /// None if the rows are unlabelled values, in the order of the vertices.
    vertex_column: Option<usize>,
    value_column: usize,
    width: usize,
}

impl<'a> VertexTable<'a> {
    /// Locates the data. `is_value` recognises a value, and `value_names` are the header names of its column.
    /// `is_complete` means that the table must list every vertex.
    pub fn find(
        index: &'a VertexIndex<'a>,
        value_names: &[&str],
        is_value: fn(&str) -> bool,
        is_complete: bool,
    ) -> ParseResult<Self> {
        let (table, is_vertex) = (&index.table, |cell: &str| index.get(cell).is_some());
        let top = &table.sample[..table.sample.len().min(MAX_HEADER_ROWS)];
        let width = table.modal_width(0);
        // A header has no value in it, and starts with no vertex; pandas heads a series with `,0`.
        let is_header = |row: &Vec<&str>| {
            let words = !is_vertex(row[0])
                && !is_value(row[0])
                && !is_vertex(&row[..row.len() - 1].join(" "))
                && (row.len() != width || !row.iter().any(|cell| is_value(cell)));
            words || (row[0].is_empty() && row.len() == 2)
        };
        let is_data = |row: &Vec<&str>| row.iter().any(|cell| is_vertex(cell)) && row.iter().any(|cell| is_value(cell));
        let above_data =
            top.iter().position(|row| !is_header(row) && (is_data(row) || width == 1)).unwrap_or(top.len());
        let start = match top.first() {
            Some(row) if width == 2 && is_default_header(row) && is_header_of_pairs(index, is_complete)? => 1,
            _ => top[..above_data].iter().rposition(is_header).map_or(0, |last| last + 1),
        };
        if start == table.sample.len() {
            let Some(row) = top.last() else { bail!("found no rows of a vertex and a value") };
            bail!(row[0], "found no rows of a vertex and a value; write `7 1` or `7,1`, not {}", quote(&row.join(" ")));
        }

        let width = table.modal_width(start);
        let header = top[..start].iter().rfind(|row| !is_horizontal_rule(row));
        let mut names = header.filter(|names| names.len() + 1 >= width).cloned().unwrap_or_default();
        if names.len() + 1 == width {
            // R leaves the column of row names out of the header.
            names.insert(0, "");
        }
        let body = table.skip_rows(start);
        let mut this = Self { index, body, vertex_column: Some(0), value_column: 1, width: 2 };
        if width == 1 && table.column(start, 0).all(is_value) {
            return Ok(Self { vertex_column: None, value_column: 0, width, ..this });
        }
        if names.len() >= 2 {
            let named_value = find_column(&names, value_names, &[]);
            let taken = Vec::from_iter(named_value);
            let holds_vertices =
                |column: &usize| !taken.contains(column) && table.column(start, *column).all(is_vertex);
            let named_vertex = find_column(&names, VERTEX_NAMES, &taken);
            let holds_labels =
                |&column: &usize| !names[column].is_empty() && !table.column(start, column).all(is_value);
            let vertex = (named_vertex.filter(holds_vertices))
                .or_else(|| (0..names.len()).filter(holds_labels).find(holds_vertices))
                .or(named_vertex)
                .unwrap_or(usize::from(named_value == Some(0)));
            let holds_values = |&column: &usize| {
                column != vertex && !names[column].is_empty() && table.column(start, column).any(is_value)
            };
            this.value_column = match (named_value, &(0..names.len()).filter(holds_values).collect::<Vec<_>>()[..]) {
                (Some(column), _) | (None, &[column]) => column,
                (None, []) => usize::from(vertex == 0),
                (None, &[a, b, ..]) => {
                    let message = format!("the values may be in the column {} or {}", quote(names[a]), quote(names[b]));
                    return Err(ParseError::at(names[a], message).with_hint(&format!("name one `{}`", value_names[0])));
                }
            };
            (this.vertex_column, this.width) = (Some(vertex), names.len());
        }
        Ok(this)
    }

    /// Each listed vertex once, with its value, in file order.
    pub fn read<T: Copy + PartialEq + Display + Send>(
        &self,
        value: impl Fn(&str) -> ParseResult<T> + Sync,
    ) -> ParseResult<Vec<(u32, T)>> {
        let pieces = if self.body.contains('"') { vec![self.body] } else { split_chunks(self.body) };
        let parts = parse_chunks(&pieces, |chunk| {
            let (mut rows, mut values) = (self.index.table.dialect.rows(chunk), Vec::new());
            while let Some(row) = rows.next()? {
                if row.len() > self.width || row.len() <= self.value_column.max(self.vertex_column.unwrap_or(0)) {
                    let what = if self.vertex_column.is_some() { "a vertex and its value" } else { "one value" };
                    bail!(row[0], "expected {what}, found {}", quote(&row.join(" ")));
                }
                let name = self.vertex_column.map(|column| row[column]);
                let of_vertex = |error: ParseError| match name {
                    Some(name) => error.with_hint(&format!("the vertex is {}", quote(name))),
                    None => error,
                };
                let value = value(row[self.value_column]).map_err(of_vertex)?;
                values.push((name.map_or(Ok(0), |name| self.index.find(name))?, value));
            }
            Ok(values)
        })?;
        let mut values = parts.concat();
        if self.vertex_column.is_some() {
            return deduplicate(values, self.index.labels);
        }
        if values.len() != self.index.labels.len() {
            let hint = "give one for each, or write rows of a vertex and its value";
            bail!("the file has {} unlabelled values for {} vertices; {hint}", values.len(), self.index.labels.len());
        }
        values.iter_mut().zip(0..).for_each(|((vertex, _), index)| *vertex = index);
        Ok(values)
    }
}

/// Whether the first row, `0,1`, is pandas' default header. Fails if it may also give vertex 0 the value 1.
fn is_header_of_pairs(index: &VertexIndex, is_complete: bool) -> ParseResult<bool> {
    let (table, zero) = (&index.table, index.labels.index("0"));
    if table.dialect.separator == Separator::Blanks || table.sample.len() == 1 {
        return Ok(false);
    }
    let lists_zero = table.dialect.rows(table.skip_rows(1)).any(|row| index.get(row[0]) == zero);
    if zero.is_some() && !lists_zero && !is_complete {
        bail!(
            table.sample[0][0],
            "the first row may be pandas' header or vertex 0; delete it, or write its value as `+1`"
        );
    }
    Ok(zero.is_none() || lists_zero)
}

/// Drops the rows that repeat an earlier one, and fails on those that contradict it.
pub(super) fn deduplicate<T: Copy + PartialEq + Display>(
    mut values: Vec<(u32, T)>,
    labels: &Labels,
) -> ParseResult<Vec<(u32, T)>> {
    let mut seen = bitvec![0; labels.len()];
    if !values.iter().any(|&(vertex, _)| seen.replace(vertex as usize, true)) {
        return Ok(values);
    }
    let mut first = foldhash::HashMap::default();
    for &(vertex, value) in &values {
        let earlier = *first.entry(vertex).or_insert(value);
        if earlier != value {
            let vertex = quote(&labels.label(vertex).to_string());
            bail!("vertex {vertex} is listed with both {earlier} and {value}; keep one");
        }
    }
    values.retain(|(vertex, _)| first.remove(vertex).is_some());
    Ok(values)
}
