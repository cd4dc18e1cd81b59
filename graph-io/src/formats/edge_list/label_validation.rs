//! Checks for text that is not a vertex but would be accepted as a label.

use unicode_normalization::UnicodeNormalization;

use super::header::Header;
use super::names::find_endpoint_columns;
use crate::Labels;
use crate::formats::labelled_rows::{Columns, Weight};
use crate::parsed_graph::ParsedGraph;
use crate::table::{MAX_HEADER_ROWS, Separator, Table, is_default_header, normalize_column_name};
use crate::text::{
    AMBIGUOUS_MARKERS, MISSING_MARKERS, ParseError, ParseResult, bail, find_word, is_number, parse_integer_label, quote,
};

/// Fails on a label that is certainly not a vertex, and notes a suspicious one. `is_known` marks named columns.
pub(super) fn validate(
    table: &Table,
    header: &Header,
    columns: &Columns,
    is_known: bool,
    parsed: &mut ParsedGraph,
) -> ParseResult<()> {
    let (body, labels) = (table.skip_rows(header.start), &parsed.labels);
    reject_totals(table, body)?;
    reject_rounded_ids(table.column(0, columns.source).chain(table.column(0, columns.target)))?;
    reject_repeated_header(table, parsed)?;
    reject_missing_values(body, labels)?;
    let is_edge = |row: &&Vec<&str>| {
        let is_vertex = |column: usize| row.get(column).is_some_and(|cell| labels.index(cell).is_some());
        let has_weight = matches!(columns.weight, Weight::Column(c) if row.get(c).is_some_and(|cell| is_number(cell)));
        row.len() == header.names.len() && (is_vertex(columns.source) || (has_weight && is_vertex(columns.target)))
    };
    if let Some(row) = table.sample[..header.start.saturating_sub(1)].iter().find(is_edge) {
        bail!(row[0], "the edge {} is above the header; move the header to the top", quote(&row.join(" ")));
    }
    if !is_known {
        reject_unsplit_cells(body, labels)?;
        if let Some(sign) = labels.index("=").and_then(|_| find_word(body, "=")) {
            bail!(
                sign,
                "these rows are assignments, in which `=` is no vertex; write one edge per row as `u v weight`"
            );
        }
    }
    // Without a header, the first of the delimited rows may have been meant as one.
    let has_no_header = header.names.is_empty() && table.dialect.separator != Separator::Blanks;
    let is_isolated = |row: &[&str]| row.iter().take(2).all(|cell| find_word(table.skip_rows(1), cell).is_none());
    let has_shared_vertices = header.start == 0 && columns.weight == Weight::None && labels.len() < 2 * parsed.len();
    let note = table.sample.get(header.start).filter(|_| has_no_header).and_then(|row| {
        let note = format!("the first row, {}, is read as an edge", quote(&row.join(" ")));
        match row.len() > 2 && is_default_header(row) {
            true => Some(note + " and not as pandas' header"),
            false => (has_shared_vertices && is_isolated(row)).then_some(note),
        }
    });
    parsed.notes.extend(report_similar_labels(labels).or_else(|| report_non_numeric_labels(labels)));
    parsed.notes.extend(note);
    Ok(())
}

/// A spreadsheet's last row of sums would otherwise be an edge.
fn reject_totals(table: &Table, body: &str) -> ParseResult<()> {
    let (above, last) = body.trim_end().rsplit_once(['\n', '\r']).unwrap_or(("", ""));
    let is_total = |cell| ["total", "totals", "grandtotal", "sum"].contains(&normalize_column_name(cell).as_str());
    match table.dialect.rows(last).next() {
        Ok(Some(&[first, second, ..])) if is_total(first) && is_number(second) && !above.contains(first) => {
            bail!(first, "the last row, {}, looks like a row of sums; delete it", quote(last))
        }
        _ => Ok(()),
    }
}

/// A spreadsheet saves ids of twelve digits or more as `1.23457E+11`, which makes many of them one.
fn reject_rounded_ids<'a>(mut ends: impl Iterator<Item = &'a str>) -> ParseResult<()> {
    let is_rounded = |cell: &&str| {
        let parts = cell.split_once("E+").filter(|(digits, _)| digits.len() == 7 && is_number(digits));
        parts.is_some_and(|(_, exponent)| exponent.parse().is_ok_and(|exponent: u8| exponent >= 11))
    };
    let Some(id) = ends.find(is_rounded) else { return Ok(()) };
    bail!(id, "a spreadsheet has rounded the vertex {}; format the column as text and save it again", quote(id))
}

/// In concatenated files, a repeated header would become an isolated edge.
fn reject_repeated_header(table: &Table, parsed: &ParsedGraph) -> ParseResult<()> {
    let mut top = table.sample.iter().enumerate().take(MAX_HEADER_ROWS);
    let Some((at, names)) = top.find_map(|(at, row)| Some((at, find_endpoint_columns(row)?.map(|column| row[column]))))
    else {
        return Ok(());
    };
    let [Some(u), Some(v)] = names.map(|name| parsed.labels.index(name)) else { return Ok(()) };
    let is_isolated =
        || parsed.pairs().all(|(a, b)| (a, b) == (u, v) || ![a, b].iter().any(|end| [u, v].contains(end)));
    let is_header = names[0].len() > 1 && !table.sample[at].iter().any(|cell| is_number(cell)) && is_isolated();
    let Some(repeat) = find_word(table.skip_rows(at + 1), names[0]).filter(|_| is_header) else { return Ok(()) };
    bail!(repeat, "the header is repeated here, as in concatenated files; delete it")
}

/// An edge to a missing value would join unrelated vertices through one hub.
fn reject_missing_values(body: &str, labels: &Labels) -> ParseResult<()> {
    let is_label = |mark: &&str| labels.index(mark).is_some();
    let among_numbers = || {
        let is_integer = |name| parse_integer_label(name).is_some();
        labels.iter_text().all(|name| is_integer(name) || AMBIGUOUS_MARKERS.contains(&name))
            && labels.iter_text().any(is_integer)
    };
    // R quotes all text but its missing value.
    let is_quoted = |name: &str| body.contains(&format!("\"{name}\""));
    let unquoted = || !is_quoted("NA") && labels.iter_text().filter(|&name| name != "NA").take(3).all(is_quoted);
    let missing = (MISSING_MARKERS.into_iter().find(is_label))
        .or_else(|| AMBIGUOUS_MARKERS.into_iter().find(is_label).filter(|_| among_numbers()))
        .or_else(|| Some("NA").filter(|mark| is_label(mark) && unquoted()));
    missing.map_or(Ok(()), |mark| Err(build_missing_value_error(find_word(body, mark).unwrap_or(body), mark)))
}

pub(super) fn build_missing_value_error(position: &str, mark: &str) -> ParseError {
    ParseError::at(position, format!("`{mark}` is a missing value; delete such rows, or fill in the vertex"))
}

/// Among integers, a label such as `2:`, `2:0.5` or `2 0.5` comes from a second kind of separator.
fn reject_unsplit_cells(body: &str, labels: &Labels) -> ParseResult<()> {
    let is_unsplit = |name: &&str| {
        let rest = name.trim_start_matches(|c: char| c.is_ascii_digit());
        let mut words = rest.strip_prefix([':', ';', ',']).unwrap_or(rest).split(' ');
        !rest.is_empty()
            && rest.len() < name.len()
            && (rest.starts_with(':') || words.next() == Some(""))
            && words.all(|word| word.is_empty() || is_number(word))
    };
    let has_integers = |_: &&str| labels.iter_text().any(|name| parse_integer_label(name).is_some());
    let Some(name) = labels.iter_text().find(is_unsplit).filter(has_integers) else { return Ok(()) };
    let hint = "use one separator throughout, or if it is a vertex put the header `source target` above the rows";
    bail!(find_word(body, name).unwrap_or(body), "expected a vertex, found {}; {hint}", quote(name))
}

/// A note on a few words among many integer labels, which suggests a typo or an unmarked comment.
fn report_non_numeric_labels(labels: &Labels) -> Option<String> {
    const MAX_WORDS: usize = 4;
    let words: Vec<_> = labels.iter_text().filter(|name| !is_number(name)).take(MAX_WORDS + 1).collect();
    let word = words.first().filter(|_| words.len() <= MAX_WORDS && 2 * words.len() < labels.len())?;
    Some(format!("{} is a vertex, though most labels are numbers", quote(word)))
}

/// A note on the first two labels that differ only in letter case, character width, outer spaces or a final period.
fn report_similar_labels(labels: &Labels) -> Option<String> {
    let plain = |name: &str| match name.trim().trim_end_matches('.') {
        name if name.is_ascii() => name.to_ascii_lowercase(),
        name => name.nfkc().flat_map(char::to_lowercase).collect(),
    };
    let mut seen = foldhash::HashMap::default();
    let (a, b) = labels.iter_text().take(100_000).find_map(|name| Some((seen.insert(plain(name), name)?, name)))?;
    Some(format!("{} and {} are different vertices", quote(a), quote(b)))
}
