//! Dense square matrices as R, pandas and NumPy write them. A zero is no edge.

use super::rule_outcome::{RuleOutcome, ambiguous};
use crate::label_order::order_labels;
use crate::npy::Array;
use crate::parsed_graph::{Pairs, ParsedGraph, Storage};
use crate::table::{MAX_HEADER_ROWS, Table};
use crate::text::{
    ParseError, ParseResult, bail, is_fraction, is_missing_number, is_number, parse_count, parse_integer, quote,
    unescape_cell,
};
use crate::{Labels, ReadOptions, memory};

/// The cells that stand in an omitted diagonal or triangle.
const BLANKS: [&str; 5] = ["", "NA", "-", "NaN", "nan"];

/// A logical entry, as R, pandas and spreadsheets write it.
fn parse_boolean(cell: &str) -> Option<f64> {
    ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(cell)).map(|truth| truth as f64)
}

fn is_entry(cell: &str) -> bool {
    is_number(cell) || parse_boolean(cell).is_some()
}

fn parse_entry(table: &Table, cell: &str) -> ParseResult<f64> {
    parse_boolean(cell).map_or_else(|| table.dialect.decimal.parse(cell, "entry"), Ok)
}

/// Where the numbers are in a table.
struct Shape<'a> {
    /// The row of the sample at which they start.
    start: usize,
    size: usize,
    column_names: Option<Vec<&'a str>>,
    has_row_names: bool,
}

/// A matrix with blank entries, which is recognised by the same names on its columns and its rows.
fn find_incomplete_shape<'a>(table: &Table<'a>) -> Option<Shape<'a>> {
    (1..table.sample.len().min(MAX_HEADER_ROWS)).find_map(|start| {
        let (header, rows) = (&table.sample[start - 1], &table.sample[start..]);
        let corner = header.iter().take(2).position(|name| name.eq_ignore_ascii_case(rows[0][0]))?;
        let names = &header[corner..];
        let is_row = |(row, name): (&Vec<&str>, &&str)| row[0].eq_ignore_ascii_case(name);
        let words = rows.iter().flat_map(|row| &row[1..]).filter(|cell| !is_entry(cell) && !BLANKS.contains(cell));
        let is_incomplete = |row: &Vec<&str>| row.len() <= names.len() || !row[1..].iter().all(|cell| is_entry(cell));
        // A symmetric matrix with a blank diagonal has equal first row and column too, but labels never repeat.
        let is_unnamed = is_missing_number(header[0])
            && names.iter().all(|name| is_entry(name))
            && names.iter().collect::<foldhash::HashSet<_>>().len() < names.len();
        let is_matrix = header.len() > 2
            && !is_number(header[0])
            && !is_unnamed
            && (names.len().min(MAX_HEADER_ROWS)..=names.len()).contains(&rows.len())
            && rows.iter().zip(names).all(is_row)
            && rows.iter().any(is_incomplete)
            && words.count() < 2;
        is_matrix.then(|| Shape { start, size: names.len(), column_names: Some(names.to_vec()), has_row_names: true })
    })
}

fn find_shape<'a>(table: &Table<'a>) -> Option<Shape<'a>> {
    let (rows, width) = (&table.sample, table.modal_width(0));
    let holds_numbers = |row: &Vec<&str>| {
        row.len() == width
            && !row[0].is_empty()
            && 2 * row[1..].iter().filter(|cell| is_entry(cell)).count() >= width.max(2) - 1
    };
    let mut start = rows.iter().take(MAX_HEADER_ROWS).position(holds_numbers)?;
    // pandas names columns 0, 1, 2 and so on.
    let counts = |first| rows[start].iter().zip(first..).all(|(cell, number)| cell.parse() == Ok(number));
    if (counts(0) || counts(1)) && width > 2 && count_rows(table, start, width + 1) == width + 1 {
        start += 1;
    }
    let header = rows[..start].last().filter(|row| row.len() == width || (row.len() + 1 == width && width > 2));
    let first = rows.get(start)?[0];
    // One word above numbers in a square table is an invalid entry, or a blank diagonal.
    let is_unnamed_square = || {
        header.is_none()
            && width > 2
            && table.column(start + 1, 0).all(is_entry)
            && count_rows(table, start, width) == width
    };
    let has_row_names = !(is_entry(first) || is_unnamed_square())
        || header.is_some_and(|names| {
            names.len() < width || names[0].is_empty() || (names[1] == first && !is_number(names[0]))
        });
    let size = width - usize::from(has_row_names);
    Some(Shape { start, size, column_names: header.map(|names| names[names.len() - size..].to_vec()), has_row_names })
}

/// The number of rows from `start` on, capped at `limit + 1`.
fn count_rows(table: &Table, start: usize, limit: usize) -> usize {
    let mut rows = table.dialect.rows(table.skip_rows(start));
    (0..=limit).take_while(|_| matches!(rows.next(), Ok(Some(_)))).count()
}

/// Whether a table is a matrix, possibly truncated, rather than an edge list.
pub(super) fn detect(table: &Table, options: &ReadOptions) -> RuleOutcome {
    /// An edge list without a header has two vertices, a weight, a time and seldom more.
    const MAX_EDGE_COLUMNS: usize = 6;
    if find_incomplete_shape(table).is_some() {
        return RuleOutcome::Certain;
    }
    let Some(Shape { start, size, column_names, has_row_names }) = find_shape(table) else { return RuleOutcome::No };
    let (heading, rows) = table.sample.split_at(start);
    let titles = &heading[..start - usize::from(column_names.is_some())];
    if size < 2 || titles.iter().any(|row| is_number(row[0])) {
        return RuleOutcome::No;
    }
    if let Some(names) = column_names {
        let has_corner = heading[start - 1].len() == size || heading[start - 1][0].is_empty();
        let same_names = has_row_names && rows.iter().take(size.min(3)).all(|row| names.contains(&row[0]));
        match names.iter().filter(|name| is_number(name)).count() {
            0 if same_names => return RuleOutcome::Certain,
            0 => {}
            // Two numbers above rows of three are a Gset header.
            _ if heading[start - 1].len() == 2 => return RuleOutcome::No,
            _ if same_names && (has_corner || size > 3) && count_rows(table, start, size) <= size => {
                return RuleOutcome::Certain;
            }
            // Such a header is more likely the first edge.
            _ if !has_corner && size <= 3 => return RuleOutcome::No,
            _ => {}
        }
    }
    let skip = usize::from(has_row_names);
    let entry = |row: usize, column: usize| match *rows.get(row)?.get(skip + column)? {
        cell if row == column && BLANKS.contains(&cell) => Some(0.0),
        cell => parse_entry(table, cell).ok(),
    };
    let side = size.min(rows.len()).min(MAX_EDGE_COLUMNS + 1);
    let positions = || (0..side).flat_map(|row| (0..side).map(move |column| (row, column)));
    let is_square = count_rows(table, start, size) == size;
    // A few invalid entries do not change the format, so that the error is about an entry. A column of them is text.
    let has_text_column = (0..side).any(|column| (0..side).all(|row| entry(row, column).is_none()));
    let max_invalid_count = if is_square && size > 2 && !has_text_column { side * side / 4 } else { 0 };
    let invalid_count = positions().filter(|&(row, column)| entry(row, column).is_none()).count();
    if invalid_count > max_invalid_count {
        let is_rectangle = rows.iter().all(|row| row.len() == size + skip);
        return (size > MAX_EDGE_COLUMNS && is_rectangle && entry(0, 0) == Some(0.0)).into();
    }
    let may_be_zero = |row, column| entry(row, column).is_none_or(|value| value == 0.0);
    let zero_diagonal = (0..side).all(|at| may_be_zero(at, at));
    let symmetric = positions().all(|(r, c)| entry(r, c).zip(entry(c, r)).is_none_or(|(a, b)| a == b));
    let zero_where = |test: fn(&usize, &usize) -> bool| positions().all(|(r, c)| !test(&r, &c) || may_be_zero(r, c));
    let triangular = zero_where(usize::gt) || zero_where(usize::lt);
    let mut leading_cells = rows.iter().take(side).flat_map(|row| row.iter().skip(skip).take(2 - skip));
    let unlike_vertices =
        leading_cells.any(|cell| is_entry(cell) && parse_integer(cell).is_none_or(|number| number < 0));
    if !is_square {
        let is_truncated = side > 2 && rows.len() < size && zero_diagonal && symmetric;
        return ((size > MAX_EDGE_COLUMNS && !has_row_names) || is_truncated).into();
    }
    let is_certain = match size {
        // The terms of an energy have three columns.
        2 | 4 if options.energy => true,
        2 => {
            zero_diagonal && symmetric
                || (symmetric || triangular) && rows.iter().flatten().any(|cell| is_fraction(cell))
        }
        3 => unlike_vertices || (zero_diagonal && (symmetric || triangular)),
        4 => unlike_vertices || zero_diagonal || symmetric || triangular,
        _ => true,
    };
    // Edge lists seldom have these properties, except that a path of two edges is a symmetric table.
    let pair = |row: usize| [entry(row, 0), entry(row, 1)];
    let repeats = |a: usize, b: usize| pair(a) == pair(b) || pair(a) == [entry(b, 1), entry(b, 0)];
    let is_multigraph = (0..side).any(|a| entry(a, 0) == entry(a, 1) || (0..a).any(|b| repeats(a, b)));
    let is_possible = match size {
        2 => is_multigraph || ((symmetric || triangular) && positions().any(|(r, c)| entry(r, c) < Some(0.0))),
        _ => {
            symmetric
                || triangular
                || zero_diagonal
                || (0..side).any(|row| entry(row, 2) == Some(0.0))
                || (is_multigraph && size == 4)
        }
    };
    if is_certain || !is_possible || has_row_names || invalid_count > 0 {
        return is_certain.into();
    }
    ambiguous!(
        rows[0][0],
        "the rows may be a {size}×{size} matrix or edges; give `--format matrix` or `--format edge-list`"
    )
}

pub(super) fn read(whole: &Table) -> ParseResult<ParsedGraph> {
    let (counts, table) = &whole.split_counts();
    let Some(Shape { start, size, column_names, has_row_names }) =
        find_incomplete_shape(table).or_else(|| find_shape(table))
    else {
        bail!("found no rows of numbers");
    };
    if let Some(count) = counts.iter().find(|count| parse_count(count, "").ok() != Some(size)) {
        bail!(count, "the count {count} does not match the {size} columns of the matrix");
    }
    let body = table.skip_rows(start);
    memory::require(16 * (size * size).min(body.len() / 2) as u128, "reading the matrix")?;
    let (mut rows, mut entries, mut row_names) = (table.dialect.rows(body), Pairs::default(), Vec::new());
    // For the lower triangle, the diagonal and the upper triangle: the first blank, and whether any entry is given.
    let (mut blanks, mut filled) = ([None; 3], [false; 3]);
    while let Some(row) = rows.next()? {
        let (index, cells) = (row_names.len(), &row[usize::from(has_row_names)..]);
        if cells.len() > size || (cells.len() < size && !has_row_names) {
            bail!(row[0], "this row has {} entries, and others have {size}", cells.len());
        }
        if index == size {
            bail!(row[0], "the matrix has {size} columns and more rows, and must be square");
        }
        let region = |column: usize| (column.cmp(&index) as isize + 1) as usize;
        for (column, &cell) in cells.iter().enumerate() {
            if BLANKS.contains(&cell) {
                blanks[region(column)].get_or_insert(cell);
                continue;
            }
            filled[region(column)] = true;
            match parse_boolean(cell) {
                Some(1.0) => entries.push(index as u32, column as u32, None),
                _ => entries.push_entry(index, column, parse_entry(table, cell)?),
            }
        }
        for column in [cells.len(), index, size - 1].into_iter().filter(|column| (cells.len()..size).contains(column)) {
            blanks[region(column)].get_or_insert(&row[0][..0]);
        }
        row_names.push(row[0]);
    }
    if row_names.len() < size {
        bail!("the matrix has {size} columns and {} rows, so it is truncated or not square", row_names.len());
    }
    if let Some(blank) = blanks.into_iter().zip(filled).find_map(|(blank, filled)| blank.filter(|_| filled)) {
        return Err(ParseError::expected("a finite number as the entry", blank)
            .with_hint("only a whole triangle or the whole diagonal may be blank"));
    }
    // If the corner is blank like the diagonal and no other cell is, the labels are also valid as entries.
    if has_row_names
        && column_names.as_ref() == Some(&row_names)
        && blanks == [None, Some(table.sample[start - 1][0]), None]
        && row_names.iter().all(|name| is_entry(name))
        && !are_default_names(&row_names)
    {
        bail!(
            table.sample[start - 1][1],
            "the first row and column may be labels or entries; for {size} labelled vertices write `id` in the first \
            cell, and for {} unlabelled vertices write 0 there and on the rest of the diagonal",
            size + 1
        );
    }
    let note = table.describe_skipped(start - usize::from(column_names.is_some()));
    let parsed = match choose_vertex_names(column_names, has_row_names.then_some(row_names))? {
        None => ParsedGraph::new(Labels::counting(0, size), vec![entries]),
        Some(names) => match order_labels(&names.iter().map(|name| unescape_cell(name)).collect::<Vec<_>>())? {
            ordered if ordered.0.len() < size => bail!(names[0], "two vertices have the same name"),
            ordered => ParsedGraph::with_label_order(ordered, vec![entries]),
        },
    };
    Ok(ParsedGraph { notes: note.into_iter().collect(), storage: Storage::Matrix, ..parsed })
}

/// Whether `names` are `prefix` followed by consecutive numbers from `first`.
fn is_sequence(names: &[&str], prefix: &str, first: usize) -> bool {
    names
        .iter()
        .zip(first..)
        .all(|(name, number)| name.strip_prefix(prefix).is_some_and(|rest| rest.parse() == Ok(number)))
}

/// Whether `names` are those that R or pandas give by default.
fn are_default_names(names: &[&str]) -> bool {
    is_sequence(names, "", 0) || is_sequence(names, "", 1) || is_sequence(names, "V", 1)
}

/// The row or column names, which must agree unless one side has the default names of R or pandas.
fn choose_vertex_names<'a>(
    columns: Option<Vec<&'a str>>,
    rows: Option<Vec<&'a str>>,
) -> ParseResult<Option<Vec<&'a str>>> {
    let (Some(columns), Some(rows)) = (&columns, &rows) else { return Ok(columns.or(rows)) };
    // R's read.csv turns `a b` into `a.b` and `1` into `X1`, in column names only.
    let key = |name: &str| crate::table::normalize_column_name(name.strip_prefix('X').unwrap_or(name));
    match rows.iter().zip(columns).find(|(row, column)| key(row) != key(column)) {
        None => Ok(Some(rows.clone())),
        Some(_)
            if is_sequence(columns, "V", 1)
                || (are_default_names(columns) && !rows.iter().all(|name| is_number(name))) =>
        {
            Ok(Some(rows.clone()))
        }
        Some(_) if are_default_names(rows) && !columns.iter().all(|name| is_number(name)) => Ok(Some(columns.clone())),
        Some((row, column)) => {
            let message = format!("the row {} belongs to the column {}", quote(row), quote(column));
            Err(ParseError::at(row, message).with_hint("list the same vertices in the same order on both sides"))
        }
    }
}

/// A square array saved by `numpy.save`.
pub(crate) fn read_npy(bytes: &[u8]) -> ParseResult<ParsedGraph> {
    let array = Array::open(bytes)?;
    let size = match array.shape[..] {
        [rows, columns] if rows == columns => rows,
        _ => bail!("the array has shape {:?}, and a graph's matrix is square", array.shape),
    };
    memory::require(16 * (size * size) as u128, "reading the matrix")?;
    let (mut entries, is_boolean) = (Pairs::default(), array.is_boolean);
    array.for_each(|position, value| entries.push_entry(position / size, position % size, value))?;
    if let Some(((row, column), value)) = entries.pairs.iter().zip(&entries.weights).find(|entry| !entry.1.is_finite())
    {
        bail!("the entry [{row}, {column}] is {value}");
    }
    if is_boolean {
        entries.weights = Vec::new();
    }
    Ok(ParsedGraph::new(Labels::counting(0, size), vec![entries]).with_storage(Storage::Matrix))
}
