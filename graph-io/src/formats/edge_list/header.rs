//! An edge list's titles and header.

use super::names::{find_endpoint_columns, find_numbered_pair};
use crate::table::{MAX_HEADER_ROWS, Table, is_default_header, is_horizontal_rule, normalize_column_name};
use crate::text::{find_word, is_missing_number, is_number, leading_comments, lines};

/// The columns' names, if any, and the row of the sample at which the data starts.
pub(super) struct Header<'a> {
    pub names: Vec<&'a str>,
    pub start: usize,
}

impl<'a> Header<'a> {
    /// Finds the header of a table whose vertices are in the columns `ends`, unless their names say otherwise.
    pub fn find(table: &Table<'a>, ends: [usize; 2]) -> Self {
        let in_comment = || Self::in_comment(table, |names| find_endpoint_columns(names) == Some([0, 1]));
        Self::with_known_names(table).or_else(in_comment).unwrap_or_else(|| Self::infer(table, ends))
    }

    /// The header in row `index` of the sample.
    pub fn in_row(table: &Table<'a>, index: usize) -> Self {
        let start = index + 1 + usize::from(table.sample.get(index + 1).is_some_and(|row| is_horizontal_rule(row)));
        let mut names = table.sample[index].clone();
        // R and pandas leave the column of row numbers out of the header.
        if table.modal_width(start) == names.len() + 1 && is_row_index(table, start, 0) {
            names.insert(0, "");
        }
        Self { names, start }
    }

    /// The last leading comment that has a name for each column and satisfies `is_header`.
    pub fn in_comment(table: &Table<'a>, is_header: impl Fn(&[&str]) -> bool) -> Option<Self> {
        let (comments, width) = (leading_comments(table.text), table.modal_width(0));
        let names = comments.filter_map(|comment| table.dialect.split_comment(comment));
        Some(Self { names: names.filter(|names| names.len() == width && is_header(names)).last()?, start: 0 })
    }

    /// A row with known names for the vertex columns, which do not occur as labels.
    pub fn with_known_names(table: &Table<'a>) -> Option<Self> {
        let rows = table.sample.iter().take(MAX_HEADER_ROWS).take_while(|row| !row.iter().all(|cell| is_number(cell)));
        rows.enumerate().find_map(|(index, row)| {
            let ends = find_endpoint_columns(row)?.map(|column| row[column]);
            let is_label = |name| {
                find_word(table.skip_rows(index + 1), name).is_some() || table.sample[..index].concat().contains(&name)
            };
            // Single letters are also common vertex labels.
            let are_letters = ends[0].len() == 1 && row.len() == 2 && !table.column(0, 0).any(is_number);
            let is_certain = index == 0 && ends.map(normalize_column_name) == ["source", "target"];
            let is_header = is_certain || !(are_letters || ends.into_iter().any(is_label));
            (is_header && !row.iter().any(|cell| is_number(cell))).then(|| Self::in_row(table, index))
        })
    }

    /// Leading rows that cannot be data are titles, and the last of them may be a header.
    fn infer(table: &Table<'a>, [u, v]: [usize; 2]) -> Self {
        let (rows, width) = (&table.sample, table.modal_width(0));
        if let [names, rule, ..] = &rows[..]
            && is_horizontal_rule(rule)
            && rule.len() == names.len()
            && !is_number(names[0])
        {
            return Self::in_row(table, 0);
        }
        let others = || (0..width).filter(|column| ![u, v].contains(column));
        let has_numbers = others().any(|column| table.is_numeric(column));
        let is_title = |&(index, row): &(usize, &Vec<&str>)| {
            let word = |column: usize| row.get(column).is_none_or(|cell| !is_number(cell));
            let is_setting = row[0].ends_with([':', '=']);
            let unlike_data = (row.len() == 1 && !row[0].split_whitespace().all(is_number))
                || (table.is_numeric(u) && table.is_numeric(v) && (word(v) || row.len() != width || is_setting))
                || (has_numbers && others().all(word) && word(v))
                || is_numbered_pair(row, &rows[index + 1..]);
            // An unquoted name of several words shifts the second vertex to the right.
            let shifted =
                (width > 2 && row.len() > width && word(row.len() - 2) && !word(row.len() - 1)).then(|| row.len() - 2);
            let mut ends = [Some(u), Some(v).filter(|_| !is_setting), shifted].into_iter().filter_map(|c| row.get(c?));
            let is_label = |cell: &&str| find_word(table.skip_rows(index + 1), cell).is_some();
            let has_corner = row.len() > 2 && row[0].is_empty() && (u == 0 || is_row_index(table, index + 1, 0));
            let lacks_number = row.len() == width && others().any(|column| is_missing_number(row[column]));
            has_corner || (word(u) && unlike_data && !lacks_number && !ends.any(is_label))
        };
        let candidates = rows.iter().enumerate().take(MAX_HEADER_ROWS.min(rows.len().saturating_sub(1)));
        let start = candidates.take_while(is_title).count();
        let is_text = |column| table.column(start + 1, column).all(|cell| cell.parse::<i64>().is_err());
        let mut labels = table.column(start + 1, u).chain(table.column(start + 1, v));
        if let [names, _, ..] = &rows[start..]
            && is_default_header(names)
            && (is_text(u) || is_text(v))
            && !labels.any(|cell| names.contains(&cell))
        {
            return Self { names: Vec::new(), start: start + 1 };
        }
        // A header directly precedes the data. Above wider rows, only R's quoted names are one.
        let is_adjacent = lines(table.skip_rows(start)).next().is_some_and(|line| !line.is_empty());
        let is_from_r = |name: &str| name == "V1" || table.text.contains(&format!("\"{name}\""));
        match rows[..start].last().filter(|names| names.len() >= 2 && is_adjacent) {
            Some(names) if names.len() == width || (names.len() + 1 == width && is_from_r(names[0])) => {
                Self::in_row(table, start - 1)
            }
            // pandas writes a missing weight as an empty cell.
            Some(row)
                if row.len() + 1 == width
                    && !table.is_numeric(u)
                    && table.has_empty_last_cell(row)
                    && !is_numbered_pair(row, &rows[start..]) =>
            {
                Self { names: Vec::new(), start: start - 1 }
            }
            _ => Self { names: Vec::new(), start },
        }
    }
}

/// Whether a column numbers the rows, from 0 or from 1.
pub(super) fn is_row_index(table: &Table, start: usize, column: usize) -> bool {
    (0..2).any(|from: usize| table.column(start, column).zip(from..).all(|(cell, row)| cell.parse() == Ok(row)))
}

/// Whether a row names a pair of columns alike, above labels that are unlike those names.
fn is_numbered_pair(row: &[&str], below: &[Vec<&str>]) -> bool {
    let Some((_, stem)) = find_numbered_pair(row) else { return false };
    let alike = |cell: &&str| {
        normalize_column_name(cell).strip_prefix(&stem).is_some_and(|rest| rest.len() < 2 || is_number(rest))
    };
    !row.iter().any(|cell| is_number(cell)) && !below.iter().flatten().any(alike)
}
