//! Which columns of an edge list hold the vertices and the weight.

use super::header::{Header, is_row_index};
use super::names::{WEIGHT_NAMES, find_endpoint_columns, find_numbered_pair, is_attribute};
use crate::formats::labelled_rows::{Columns, Weight};
use crate::table::{MAX_HEADER_ROWS, Separator, Table, find_column, normalize_column_name};
use crate::text::{ParseError, ParseResult, bail, is_fraction, is_number, quote};
use crate::{ColumnSelection, ReadOptions};

pub(in crate::formats) const COLUMNS_HINT: &str =
    "select the columns with `--columns U,V,W`, or name them `source`, `target` and `weight` in a header";

/// The header and the columns that `selection` names.
pub(super) fn select<'a>(table: &Table<'a>, selection: &ColumnSelection) -> ParseResult<(Header<'a>, Columns<'a>)> {
    let resolve = |names: &[&str], column: &String| {
        let by_name = || names.iter().position(|name| name == column);
        let by_key = || names.iter().position(|name| name.eq_ignore_ascii_case(column));
        column.parse::<usize>().ok().map(|number| number - 1).or_else(by_name).or_else(by_key)
    };
    let resolve_all = |names: &[&str]| selection.0.iter().map(|c| resolve(names, c)).collect::<Option<Vec<_>>>();
    let is_header = |names: &[&str]| resolve_all(names).is_some();
    let in_row = || table.sample.iter().take(MAX_HEADER_ROWS).position(|row| is_header(row));
    let header = match resolve_all(&[]) {
        Some(columns) => Some(Header::find(table, [columns[0], columns[1]])),
        None => in_row().map(|index| Header::in_row(table, index)).or_else(|| Header::in_comment(table, is_header)),
    };
    let Some((columns, header)) = header.and_then(|header| Some((resolve_all(&header.names)?, header))) else {
        let first = table.sample.first().map(|row| row.join(" ")).unwrap_or_default();
        bail!("no header has the names in `--columns {selection}`; the first row is {}", quote(&first));
    };
    let width = header.names.len().max(table.modal_width(header.start));
    if columns.iter().enumerate().any(|(index, column)| *column >= width || columns[..index].contains(column)) {
        bail!("`--columns {selection}` must select different ones of the {width} columns");
    }
    let weight = columns.get(2).map_or(Weight::None, |&column| Weight::Column(column));
    Ok((header, Columns { source: columns[0], target: columns[1], weight, width }))
}

/// Detects the columns. Adds a note for each inference.
pub(super) fn detect<'a>(
    table: &Table<'a>,
    header: &Header,
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> ParseResult<Columns<'a>> {
    const ARROWS: [&str; 10] = ["-", "--", "->", "-->", "<->", "=>", "–", "—", "→", "↔"];
    let (names, start, width) = (&header.names[..], header.start, table.modal_width(header.start));
    let has_arrow = |row: &Vec<&str>| row.get(1).is_some_and(|cell| ARROWS.contains(cell));
    let [source, target] = match find_endpoint_columns(names) {
        Some(ends) => ends,
        None if width >= 3 && table.sample[start..].iter().all(has_arrow) => [0, 2],
        None if names.is_empty() => [0, 1],
        None => find_leading_endpoints(table, header)?,
    };
    if names.is_empty() || (target == source + 2 && names.len() < width) {
        if let Some(fraction) = table.column(start, 0).chain(table.column(start, target)).find(|c| is_fraction(c)) {
            return Err(ParseError::expected("a vertex", fraction).with_hint(&format!("if it is one, {COLUMNS_HINT}")));
        }
        let weight = find_unnamed_weight(table, start, target + 1, options, notes)?;
        let has_third = options.unweighted || weight != Weight::None;
        return Ok(Columns { source, target, weight, width: width.max(2 + usize::from(has_third)) });
    }
    let may_be_weight = |&column: &usize| {
        let cells = table.column(start, column);
        let is_quantity = cells.clone().any(is_number) && (options.energy || !are_timestamps(cells));
        let is_below_unit_row = names[source].is_empty() && normalize_column_name(names[column]).is_empty();
        ![source, target].contains(&column) && (is_below_unit_row || !is_attribute(names[column])) && is_quantity
    };
    let candidates: Vec<_> = (0..names.len()).filter(may_be_weight).collect();
    let weight = match (find_column(names, WEIGHT_NAMES, &[source, target]), &candidates[..]) {
        _ if options.unweighted => Weight::None,
        (Some(column), _) => Weight::Column(column),
        (None, []) => Weight::None,
        (None, &[column]) => {
            notes.push(format!("weights from the column {}", quote(names[column])));
            Weight::Column(column)
        }
        (None, &[a, b, ..]) => {
            bail!(
                names[a],
                "the weights may be in the column {} or {}; {COLUMNS_HINT}",
                quote(names[a]),
                quote(names[b])
            )
        }
    };
    Ok(Columns { source, target, weight, width: names.len() })
}

/// The vertex columns under a header of unknown names. Fails if the first would be a time or a row number.
fn find_leading_endpoints(table: &Table, &Header { ref names, start }: &Header) -> ParseResult<[usize; 2]> {
    // One unnamed column numbers the rows. Two are pandas' index of pairs, or lie above a column's unit.
    let has_row_index = matches!(names[..], ["", second, ..] if !second.is_empty());
    let first = find_numbered_pair(names).map_or(usize::from(has_row_index), |(column, _)| column);
    if let [key, u, v, ..] = names[first..] {
        let is_time = ["t", "time", "timestamp", "date", "datetime"].contains(&&*normalize_column_name(key));
        let are_ids = [key, u, v].iter().all(|name| normalize_column_name(name).ends_with("id"));
        if is_time || (are_ids && is_row_index(table, start, first)) {
            bail!(key, "the column {} does not seem to hold vertices; {COLUMNS_HINT}", quote(key));
        }
    }
    Ok([first, first + 1])
}

/// The weight in `column`, which follows the vertices, unless it holds times.
fn find_unnamed_weight<'a>(
    table: &Table<'a>,
    start: usize,
    column: usize,
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> ParseResult<Weight<'a>> {
    let (cells, next) = (table.column(start, column), table.column(start, column + 1));
    if options.unweighted || cells.clone().next().is_none() {
        return Ok(Weight::None);
    }
    if cells.clone().all(|cell| cell.starts_with('{')) {
        let keys: Vec<_> = cells.flat_map(|cell| cell.split(['\'', '"']).skip(1).step_by(2)).collect();
        let key = find_column(&keys, WEIGHT_NAMES, &[]).map(|index| keys[index]);
        let key =
            key.or_else(|| ["'weight':", "\"weight\":"].iter().any(|k| table.text.contains(k)).then_some("weight"));
        notes.extend(keys.first().filter(|_| key != Some("weight")).map(|first| match key {
            Some(key) => format!("weights from the attribute {}", quote(key)),
            None => format!("ignored the edge attribute {}: it is not `weight`", quote(first)),
        }));
        return Ok(key.map_or(Weight::None, Weight::Dictionary));
    }
    if !options.energy && are_timestamps(cells.clone()) {
        notes.push("the third column was read as timestamps (`--columns 1,2,3` reads it as weights)".into());
        return Ok(Weight::None);
    }
    // Terms of higher order, or rows with a leading id, have their number in a later column.
    if let Some(number) = next.clone().find(|cell| is_number(cell))
        && cells.clone().all(is_number)
        && !are_timestamps(next.clone())
    {
        let is_ragged = table.dialect.separator == Separator::Blanks && next.count() < cells.count();
        if options.energy || is_ragged {
            bail!(number, "{} follows two vertices and a number; if the rows are pairs, {COLUMNS_HINT}", quote(number));
        }
        notes.push(format!("ignored the numbers after column {}", column + 1));
    }
    Ok(Weight::Column(column))
}

/// Dates, or Unix times from 1990 to 2038 in seconds or milliseconds. Round numbers of that size are weights.
pub(in crate::formats) fn are_timestamps<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> bool {
    const SECONDS: std::ops::Range<f64> = 6.3e8..2.15e9;
    let is_date = |cell: &str| {
        cell.split(['-', '/', '.', 'T', ' ']).take(3).filter(|part| part.parse::<u16>().is_ok()).count() == 3
    };
    let unix = |cell: &str| {
        let time = cell.parse::<f64>().ok().filter(|_| !cell.contains(['e', 'E']))?;
        [time, time / 1000.0].into_iter().find(|seconds| SECONDS.contains(seconds))
    };
    // 0 and -1 denote an unknown time.
    let mut cells = cells.filter(|cell| !matches!(cell.parse::<f64>(), Ok(0.0 | -1.0)));
    let all_round = cells.clone().all(|cell| unix(cell).is_some_and(|seconds| seconds % 1e5 == 0.0));
    !all_round && cells.all(|cell| unix(cell).is_some() || (is_date(cell) && !is_number(cell)))
}
