//! Gset and rudy: a header `n m`, and then m edges between vertices numbered from 1.

use super::rule_outcome::{RuleOutcome, ambiguous};
use crate::parsed_graph::{Pairs, ParsedGraph, parse_vertex, parse_vertex_count, require_pair_memory};
use crate::table::{Dialect, MAX_HEADER_ROWS, Table};
use crate::text::{
    ParseError, ParseResult, bail, is_number, parse_chunks, parse_count, parse_integer, quote, split_chunks,
};
use crate::{Labels, ReadOptions};

const TRIANGLE_HINT: &str = "for one triangle of a symmetric Q, give `--format biq-mac` to minimise x'Qx or \
    `--format or-library` to maximise it";

/// The sampled row that would be the header: the first that starts with a number, after any count of problems.
fn find_header_row(table: &Table) -> usize {
    if find_problem_count(table).is_some() {
        return 1;
    }
    table.sample.iter().take(MAX_HEADER_ROWS).position(|row| is_number(row[0])).unwrap_or(0)
}

/// OR-Library's files open with the number of problems in them.
pub(super) fn find_problem_count<'a>(table: &Table<'a>) -> Option<&'a str> {
    let shaped = table.sample.iter().take(3).map(Vec::len).eq([1, 2, 3]);
    shaped.then(|| table.sample[0][0]).filter(|word| parse_count(word, "").is_ok())
}

/// Whether the first row is a header.
pub(super) fn detect(table: &Table, options: &ReadOptions) -> RuleOutcome {
    /// With more edges than this, a first row does not match their count by chance.
    const MAX_AMBIGUOUS_EDGES: usize = 7;
    let at = find_header_row(table);
    let Some(&[n, m]) = table.sample.get(at).map(Vec::as_slice) else { return RuleOutcome::No };
    let (Ok(vertices), Ok(edges)) = (parse_count(n, ""), parse_count(m, "")) else { return RuleOutcome::No };
    if let Some(problems) = find_problem_count(table).filter(|_| options.energy) {
        let hint = "give `--format or-library` in place of `--energy`, or delete the count if each row is one term";
        return ambiguous!(problems, "a count of problems starts an OR-Library file, which maximises x'Qx; {hint}");
    }
    if table.sample.len() > at + 1 && table.modal_width(at + 1) != 2 {
        let numbered = table.column(at + 1, 0).all(is_number) && table.column(at + 1, 2).any(is_number);
        return (table.modal_width(at + 1) == 3 && numbered).into();
    }
    // As an edge, the row would be the only one to name a vertex above n.
    let is_out_of_range = edges > vertices && edges <= vertices.saturating_mul(vertices);
    match count_rows_in_range(table, at + 1, vertices, if is_out_of_range { usize::MAX } else { edges }) {
        _ if options.columns.is_some() => RuleOutcome::No,
        Some(rows) if rows == edges && (is_out_of_range || edges > MAX_AMBIGUOUS_EDGES) => RuleOutcome::Certain,
        Some(rows) if rows == edges && edges > 1 => {
            ambiguous!(n, "`{n} {m}` may be an edge or a header; give `--format edge-list` or `--format gset`")
        }
        Some(rows) => (is_out_of_range && rows > MAX_AMBIGUOUS_EDGES && edges - vertices > vertices / 8).into(),
        None => RuleOutcome::No,
    }
}

/// The number of rows from `start` on, if it is at most `limit` and no vertex exceeds `vertices`.
pub(super) fn count_rows_in_range(table: &Table, start: usize, vertices: usize, limit: usize) -> Option<usize> {
    let in_range = |cell: &&str| parse_integer(cell).is_some_and(|vertex| (0..=vertices as i64).contains(&vertex));
    let (mut rows, mut found) = (table.dialect.rows(table.skip_rows(start)), 0);
    while let Some(row) = rows.next().ok()? {
        found += 1;
        if found > limit || !row.iter().take(2).all(in_range) {
            return None;
        }
    }
    Some(found)
}

/// With `is_energy`, the header's count may leave out the linear terms.
pub(super) fn read(table: &Table, is_energy: bool) -> ParseResult<ParsedGraph> {
    if let Some(problems) = find_problem_count(table).filter(|&problems| problems != "1") {
        let hint = "save one problem (its row `n m` and the m rows below, without this line) as a file of its own, \
            and read that with `--format or-library`";
        bail!(problems, "this OR-Library file holds {problems} problems, and a model is one; {hint}");
    }
    let at = find_header_row(table);
    let Some(&[n, m]) = table.sample.get(at).map(Vec::as_slice) else {
        let found = table.sample.get(at).map_or("", |row| row[0]);
        bail!(found, "expected a header with the numbers of vertices and edges");
    };
    let (vertices, edges) = (parse_vertex_count(n)?, parse_count(m, "the number of edges")?);
    let weighted = table.column(at + 1, 2).next().is_some();
    let read = |first| {
        let rows = NumberedRows { first, vertices, weighted, width: 2 + usize::from(weighted) };
        let parts = rows.read(table.skip_rows(at + 1), table.dialect)?;
        Ok(ParsedGraph::new(Labels::counting(first as i64, vertices), parts))
    };
    let mut parsed = read_with_either_base(read)?;
    let counts_couplings = || is_energy && parsed.pairs().filter(|(u, v)| u != v).count() == edges;
    if parsed.len() != edges && parsed.len() != 2 * edges && !counts_couplings() {
        return Err(ParseError::count_mismatch(m, "edges", edges, parsed.len()));
    }
    parsed.notes.extend(table.describe_skipped(at).filter(|_| find_problem_count(table).is_none()));
    parsed.alternative = Some(TRIANGLE_HINT.into());
    Ok(parsed)
}

/// Reads with vertices from 1, or else from 0, as some programs write the same layouts.
pub(super) fn read_with_either_base<T>(read: impl Fn(usize) -> ParseResult<T>) -> ParseResult<T> {
    read(1).or_else(|error| read(0).map_err(|_| error))
}

/// Rows of two vertex numbers and perhaps a weight.
pub(super) struct NumberedRows {
    pub first: usize,
    pub vertices: usize,
    pub weighted: bool,
    /// The maximum cell count of a row.
    pub width: usize,
}

impl NumberedRows {
    pub fn read(&self, body: &str, dialect: Dialect) -> ParseResult<Vec<Pairs>> {
        require_pair_memory(body, self.weighted)?;
        parse_chunks(&split_chunks(body), |chunk| {
            let (mut rows, mut pairs) = (dialect.rows(chunk), Pairs::with_capacity_for(chunk, self.weighted));
            while let Some(row) = rows.next()? {
                self.push(row, dialect, &mut pairs)?;
            }
            Ok(pairs)
        })
    }

    /// Adds the pair in `row`, which is not empty.
    #[inline]
    pub fn push(&self, row: &[&str], dialect: Dialect, pairs: &mut Pairs) -> ParseResult<()> {
        if !(2 + usize::from(self.weighted)..=self.width).contains(&row.len()) {
            let what = if self.weighted { "two vertices and a weight" } else { "two vertices" };
            bail!(row[0], "expected {what}, found {}", quote(&row.join(" ")));
        }
        let vertex = |cell| parse_vertex(cell, self.first, self.vertices);
        let weight = self.weighted.then(|| dialect.decimal.parse(row[2], "weight")).transpose()?;
        pairs.push(vertex(row[0])?, vertex(row[1])?, weight);
        Ok(())
    }
}
