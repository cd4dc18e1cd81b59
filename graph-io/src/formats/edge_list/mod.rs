//! Edge lists: SNAP, KONECT, NetworkX, Gephi, and any CSV or TSV with two columns of vertices.

mod columns;
mod header;
mod label_validation;
mod marked_rows;
mod names;

pub(super) use self::columns::{COLUMNS_HINT, are_timestamps};
use self::header::Header;
pub(super) use self::names::WEIGHT_NAMES;
use super::comment_headers::{Konect, apply_heatbath_settings, check_snap_header, is_written_by_heatbath};
use super::labelled_rows::{Columns, Weight, read_rows};
use crate::parsed_graph::{ParsedGraph, parse_vertex_count};
use crate::table::Table;
use crate::text::{Decimal, ParseResult, bail, is_number, leading_comments, parse_count, quote};
use crate::{ColumnSelection, Label, Labels, ReadOptions};

/// Whether a leading comment declares that the rows are edges, whatever shape they have.
pub(super) fn has_signature(text: &str) -> bool {
    is_written_by_heatbath(text) || Konect::find(text).is_some()
}

/// Whether a header has known names for the vertex columns.
pub(super) fn has_known_header(table: &Table) -> bool {
    Header::with_known_names(table).is_some()
}

/// The rows of a table below its titles and header.
pub(super) struct DataRows<'a> {
    pub table: Table<'a>,
    /// Whether a row or a comment names the columns.
    pub has_column_names: bool,
}

impl<'a> DataRows<'a> {
    pub fn find(table: &Table<'a>) -> Self {
        let Header { names, start } = Header::find(table, [0, 1]);
        Self { table: Table::with_dialect(table.skip_rows(start), table.dialect), has_column_names: !names.is_empty() }
    }
}

/// Reads the rows of `whole`, and the leading comments of `text`, which contains it.
pub(super) fn read(text: &str, whole: &Table, options: &ReadOptions) -> ParseResult<ParsedGraph> {
    let (konect, (counts, mut table), mut notes) = (Konect::find(text), whole.split_counts(), Vec::new());
    let find_header = |table: &_| match &options.columns {
        Some(selection) => columns::select(table, selection).map(|(header, columns)| (header, Some(columns))),
        None => Ok((Header::find(table, [0, 1]), None)),
    };
    table = marked_rows::include(&table, &find_header(&table)?.0, &mut notes)?.unwrap_or(table);
    let (header, selected) = find_header(&table)?;
    let is_named = names::find_endpoint_columns(&header.names).is_some()
        || options.columns.as_ref().is_some_and(ColumnSelection::has_names);
    notes.extend(table.describe_skipped(header.start).filter(|_| header.start > 1 || !is_named));
    let is_known = is_named || selected.is_some();
    let columns = match (selected, &konect) {
        (Some(columns), _) if options.unweighted => Columns { weight: Weight::None, ..columns },
        (Some(columns), _) => columns,
        (None, Some(konect)) => konect.get_columns(table.modal_width(header.start), options),
        (None, None) => columns::detect(&table, &header, options, &mut notes)?,
    };
    if let Weight::Column(column @ 0..2) = columns.weight {
        table.dialect.decimal = Decimal::detect(table.column(header.start, column), false);
    }
    let body = table.skip_rows(header.start);
    let mut parsed = ParsedGraph { notes, ..read_rows(body, table.dialect, &columns)? };
    // Files that `convert` wrote may have any labels.
    if !is_written_by_heatbath(text) {
        label_validation::validate(&table, &header, &columns, is_known, &mut parsed)?;
    }
    apply_counts(&counts, options.energy, &mut parsed)?;
    match konect {
        Some(konect) => konect.apply(&mut parsed)?,
        None => check_snap_header(text, &mut parsed)?,
    }
    apply_heatbath_settings(leading_comments(text).chain(header.names), &mut parsed)?;
    let size = table.sample.len();
    let is_square = table.sample.iter().all(|row| row.len() == size && row.iter().all(|cell| is_number(cell)));
    if is_square && size > 2 && options.format.is_none() && !is_known {
        parsed.alternative =
            Some(format!("the rows were read as edges, and `--format matrix` reads a {size}×{size} matrix"));
        parsed.notes.extend(parsed.alternative.clone());
    }
    Ok(parsed)
}

/// Checks the counts above the rows. One may be of vertices or of edges; for an energy, it declares the variables.
fn apply_counts(counts: &[&str], is_energy: bool, parsed: &mut ParsedGraph) -> ParseResult<()> {
    let (vertices, edges) = (parsed.labels.len(), parsed.len());
    let to_number = |label| if let Label::Integer(number) = label { u32::try_from(number).ok() } else { None };
    let numbers = || parsed.labels.iter().map(to_number).collect::<Option<Vec<_>>>();
    let what = match counts.iter().map(|word| parse_count(word, "a count")).collect::<ParseResult<Vec<_>>>()?[..] {
        [] => return Ok(()),
        [n] if n == vertices => "vertices",
        [n, m] if (n, m) == (vertices, edges) => "vertices and edges",
        [n] | [n, _]
            if is_energy
                && counts.get(1).is_none_or(|m| m.parse() == Ok(edges))
                && let Some(numbers) = numbers()
                && let first = u32::from(numbers.first() != Some(&0))
                && numbers.iter().all(|&number| ((number - first) as usize) < n) =>
        {
            parsed.labels = Labels::counting(first.into(), parse_vertex_count(counts[0])?);
            parsed.map_pairs(|u, v| (numbers[u as usize] - first, numbers[v as usize] - first));
            "variables"
        }
        [m] if m == edges => "edges",
        _ => {
            let found = quote(&counts.join(" "));
            let hint = "unless the file is truncated, delete it or write `VERTICES EDGES` on one row";
            bail!(counts[0], "the count {found} does not match the {vertices} vertices and {edges} edges; {hint}");
        }
    };
    parsed.notes.push(format!("the count above the rows is that of the {what}"));
    Ok(())
}
