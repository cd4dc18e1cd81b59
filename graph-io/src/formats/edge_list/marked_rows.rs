//! Lines that start with a comment mark and have the shape of an edge, such as `#rust,#ising,1`.

use super::header::Header;
use super::label_validation::build_missing_value_error;
use super::names::find_endpoint_columns;
use crate::table::{Dialect, RowShape, Separator, Table};
use crate::text::{MISSING_MARKERS, ParseResult, bail, find_comments, find_word, is_comment, is_number, quote};

/// The table in which such lines are rows, if they are. Fails if they may as well be comments.
pub(super) fn include<'a>(
    table: &Table<'a>,
    header: &Header,
    notes: &mut Vec<String>,
) -> ParseResult<Option<Table<'a>>> {
    const MAX_INSPECTED: usize = 30;
    let (body, is_delimited) = (table.skip_rows(header.start), table.dialect.separator != Separator::Blanks);
    let has_header = header.start > 0 && !header.names.is_empty();
    let has_numbered_vertices = !table.sample.is_empty() && table.is_numeric(0) && table.is_numeric(1);
    let shape = match table.find_row_shape(false) {
        shape if is_delimited && has_header && !has_numbered_vertices => shape.relax(),
        shape => shape,
    };
    let comments = find_comments(body).filter_map(|line| table.dialect.split_comment(line));
    // A line with a space after its mark is always a comment, and one of those suffices for the note.
    let mut has_spaced = false;
    let is_shaped = |row: &Vec<&str>| {
        shape.matches(row)
            || (RowShape { allows_space: true, ..shape }.matches(row) && !std::mem::replace(&mut has_spaced, true))
    };
    let rows: Vec<_> =
        comments.filter(is_shaped).filter(|row| find_endpoint_columns(row).is_none()).take(MAX_INSPECTED).collect();
    if let Some(row) = rows.iter().find(|row| MISSING_MARKERS.contains(&row[0])) {
        return Err(build_missing_value_error(row[0], row[0]));
    }
    let marked = Dialect { marked_rows: Some(shape), ..table.dialect };
    let has_marked_target = || marked.rows(body).any(|row| row.get(1).is_some_and(|cell| is_comment(cell)));
    if rows.iter().any(|row| shape.matches(row)) && ((is_delimited && table.sample.is_empty()) || has_marked_target()) {
        return Ok(Some(table.with_marked_rows(shape.relax())));
    }
    let mut skipped = None;
    for row in &rows {
        let name = row[0].trim_start_matches(['#', '%', '/', ' ']);
        // Without its mark, a disabled edge starts with a vertex.
        let is_disabled = find_word(body, name).is_some() || (has_numbered_vertices && is_number(name));
        let is_row = shape.matches(row) && (is_delimited || find_word(body, row[1]).is_some());
        if is_row && has_header && !is_disabled {
            notes.push(format!("{} is an edge and not a comment", quote(&row.join(" "))));
            return Ok(Some(table.with_marked_rows(shape)));
        } else if is_row && !has_numbered_vertices && (!is_disabled || (has_header && is_delimited)) {
            let hint = "put a space after the mark of a comment, or quote the label";
            bail!(row[0], "{} may start a comment or be a vertex; {hint}", quote(row[0]));
        }
        skipped = skipped
            .or(Some(row).filter(|_| is_disabled || has_header || (shape.matches(row) && shape.numeric_columns != 0)));
    }
    notes.extend(skipped.map(|row| format!("{} is a comment", quote(&row.join(" ")))));
    Ok(None)
}
