//! Tables in text, whatever separates their cells: edge lists, dense matrices, and values for vertices.

mod rows;

pub(crate) use self::rows::{Dialect, RowShape, Separator};
use crate::text::{Decimal, content_lines, is_comment, is_number, lines, parse_count, quote, skip_past_line};

/// The number of rows that are sampled to detect the layout.
const SAMPLE_ROWS: usize = 200;
/// The maximum number of title and header rows.
pub(crate) const MAX_HEADER_ROWS: usize = 30;

/// A table's dialect and its first rows.
#[derive(Clone)]
pub(crate) struct Table<'a> {
    pub text: &'a str,
    pub dialect: Dialect,
    /// The first rows that are not blank or comments. None is empty.
    pub sample: Vec<Vec<&'a str>>,
}

impl<'a> Table<'a> {
    /// Detects the dialect of a table whose rows start with `label_columns` labels.
    pub fn sniff(text: &'a str, label_columns: usize) -> Self {
        // Excel's `sep=` line is redundant.
        let hint = lines(text).next().filter(|line| line.trim_matches('"').starts_with("sep=") && line.len() <= 7);
        let text = hint.map_or(text, |hint| skip_past_line(text, hint));
        let mut table = Self::with_dialect(text, Dialect::plain(detect_separator(text, label_columns)));
        let margin = table.sample.iter().map(|row| row.iter().take_while(|cell| cell.is_empty()).count()).min();
        if let Some(margin @ 1..) = margin {
            table = Self::with_dialect(text, Dialect { margin, ..table.dialect });
        }
        // The header of a matrix or of saved samples shows whether labels start with comment marks.
        if table
            .sample
            .first()
            .is_some_and(|row| row.len() > 2 && row[0].is_empty() && row.iter().any(|c| is_comment(c)))
        {
            table = table.with_marked_rows(table.find_row_shape(false));
        }
        let quantities = table.sample.iter().flat_map(|row| row.iter().skip(label_columns.min(row.len() - 1)).copied());
        table.dialect.decimal = Decimal::detect(quantities, table.dialect.separator == Separator::Byte(b';'));
        table
    }

    /// The shape of the sampled data rows, or of the last line if all lines start with a comment mark.
    pub fn find_row_shape(&self, allows_space: bool) -> RowShape {
        let last_line =
            || self.dialect.split_comment(lines(self.text).take(SAMPLE_ROWS).filter(|line| !line.is_empty()).last()?);
        let fallback = Vec::from_iter(self.sample.is_empty().then(last_line).flatten());
        let rows = || self.sample[self.sample.len() / 2..].iter().chain(&fallback);
        let is_numeric = |column: usize| rows().all(|row| row.get(column).is_some_and(|cell| is_number(cell)));
        // A column of numbers beside one of names may hold labels, of which the next can be a name too.
        let first = if is_numeric(0) || self.dialect.separator == Separator::Blanks { 1 } else { 2 };
        let numeric_columns = (first..64).filter(|&column| is_numeric(column)).map(|column| 1 << column).sum();
        let min_width = rows().map(Vec::len).min().unwrap_or(0).max(2);
        let max_width = self.sample.iter().chain(&fallback).map(Vec::len).max().unwrap_or(0);
        RowShape { min_width, max_width, numeric_columns, allows_space }
    }

    /// The same table, in which the comment lines of this `shape` are rows.
    pub fn with_marked_rows(&self, shape: RowShape) -> Self {
        Self::with_dialect(self.text, Dialect { marked_rows: Some(shape), ..self.dialect })
    }

    /// Samples the first rows of `text`.
    pub fn with_dialect(text: &'a str, dialect: Dialect) -> Self {
        const MAX_CELLS: usize = 1 << 16;
        let (mut rows, mut sample, mut cells) = (dialect.rows(text), Vec::new(), 0);
        // A malformed row ends the sample, and is reported when the body is read.
        while let Ok(Some(row)) = rows.next() {
            cells += row.len();
            sample.push(row.to_vec());
            if sample.len() == SAMPLE_ROWS
                || cells > MAX_CELLS * if sample.len() > MAX_HEADER_ROWS { 1 } else { 64 } && sample.len() > 1
            {
                break;
            }
        }
        Self { text, dialect, sample }
    }

    /// The text below the first `rows` rows of the sample.
    pub fn skip_rows(&self, rows: usize) -> &'a str {
        let mut reader = self.dialect.rows(self.text);
        for _ in 0..rows {
            reader.next().ok();
        }
        reader.rest()
    }

    /// Splits off up to two leading rows that hold only a count.
    pub fn split_counts(&self) -> (Vec<&'a str>, Self) {
        let rows = self.sample.iter().take_while(|row| row.len() == 1 && parse_count(row[0], "").is_ok());
        match rows.map(|row| row[0]).collect::<Vec<_>>() {
            counts if counts.is_empty() || counts.len() > 2 || counts.len() == self.sample.len() => {
                (vec![], self.clone())
            }
            counts => (counts.clone(), Self::sniff(self.skip_rows(counts.len()), 2)),
        }
    }

    /// A note on the first `rows` rows, which are not read as data.
    pub fn describe_skipped(&self, rows: usize) -> Option<String> {
        let first = quote(&self.sample.first().filter(|_| rows > 0)?.join(" "));
        Some(format!("skipped {rows} {} of header from {first}", if rows == 1 { "row" } else { "rows" }))
    }

    /// Whether a delimiter follows a sampled `row`, which omits the empty cells at its end.
    pub fn has_empty_last_cell(&self, row: &[&str]) -> bool {
        let (Separator::Byte(delimiter), Some(last)) = (self.dialect.separator, row.last()) else { return false };
        let rest = &self.text[last.as_ptr().addr() + last.len() - self.text.as_ptr().addr()..];
        rest.trim_start_matches(['"', ' ']).starts_with(char::from(delimiter))
    }

    /// The most frequent cell count in the sampled rows from `start` on. Ties go to the last.
    pub fn modal_width(&self, start: usize) -> usize {
        let widths = || self.sample.iter().skip(start).map(Vec::len);
        widths().max_by_key(|&width| widths().filter(|&other| other == width).count()).unwrap_or(0)
    }

    /// Whether `column` holds a number in each row of the second half of the sample, which has no header.
    pub fn is_numeric(&self, column: usize) -> bool {
        self.sample[self.sample.len() / 2..].iter().all(|row| row.get(column).is_some_and(|cell| is_number(cell)))
    }

    /// The non-empty sampled cells of `column` from row `start` on.
    pub fn column(&self, start: usize, column: usize) -> impl Iterator<Item = &'a str> + Clone {
        self.sample.iter().skip(start).filter_map(move |row| row.get(column).copied()).filter(|cell| !cell.is_empty())
    }
}

/// Whether a row is the line that Markdown and databases draw under a header.
pub(crate) fn is_horizontal_rule(row: &[&str]) -> bool {
    row.iter().all(|cell| cell.len() >= 3 && cell.trim_matches(['-', '=', '+', ':']).is_empty())
}

/// Whether a row is `0,1,2` and so on, as pandas names columns that have no names.
pub(crate) fn is_default_header(row: &[&str]) -> bool {
    row.len() >= 2 && row.iter().zip(0usize..).all(|(cell, column)| *cell == column.to_string())
}

/// A column's name without case, spaces, punctuation or a unit in brackets: `Edge Weight (J)` gives `edgeweight`.
pub(crate) fn normalize_column_name(name: &str) -> String {
    let name = name.split(['(', '[', '（']).next().unwrap_or(name);
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The column, not among `taken`, that has the earliest of `names`.
pub(crate) fn find_column(header: &[&str], names: &[&str], taken: &[usize]) -> Option<usize> {
    let free = header.iter().enumerate().filter(|(column, _)| !taken.contains(column));
    let ranked = free.filter_map(|(column, name)| {
        let key = normalize_column_name(name);
        Some((names.iter().position(|name| *name == key)?, column))
    });
    ranked.min().map(|(_, column)| column)
}

/// The separator that most rows have, unless it is only punctuation within cells that blanks separate.
fn detect_separator(text: &str, label_columns: usize) -> Separator {
    let mut sample: Vec<_> = content_lines(text).take(SAMPLE_ROWS).collect();
    if sample.is_empty() {
        // Every row may start with a hashtag.
        sample = lines(text).take(SAMPLE_ROWS).collect();
    }
    let unquoted = |line| str::split(line, " # ").take(1).flat_map(|row| row.split('"').step_by(2));
    let rows_with =
        |byte| sample.iter().filter(|&&line| unquoted(line).any(|part| part.contains(char::from(byte)))).count();
    // Ties go to the last.
    let most_frequent = [b'|', b',', b';', b'\t'].into_iter().max_by_key(|&byte| rows_with(byte));
    let Some(byte) = most_frequent.filter(|&byte| 2 * rows_with(byte) >= sample.len()) else {
        return Separator::Blanks;
    };
    let rows = |separator| Table::with_dialect(text, Dialect::plain(separator)).sample;
    let words = rows(Separator::Blanks);
    let blanks_separate = match byte {
        b',' => words.iter().all(|row| {
            let (labels, quantities) = row.split_at(label_columns.min(row.len()));
            // A matrix has numbers where other tables have labels.
            let is_tuple =
                |cell: &str| row.len() > 1 && cell.starts_with('(') && cell.find(')') == Some(cell.len() - 1);
            let plain = |cell: &&str| {
                !cell.contains(',') || is_tuple(cell) || (!quantities.is_empty() && is_decimal_comma(cell))
            };
            labels.iter().all(plain) && quantities.iter().all(|cell| plain(cell) || cell.starts_with('{'))
        }),
        b'\t' => {
            let rows = rows(Separator::Byte(byte));
            let starts = || rows.iter().flat_map(|row| row.iter().take(2));
            let spaced = rows.iter().flatten().any(|cell| cell.contains(' '));
            let padded =
                !spaced && starts().any(|cell| cell.is_empty()) && words.iter().all(|row| row.len() == words[0].len());
            padded || starts().any(|cell| cell.contains(' ') && cell.split_whitespace().all(is_number))
        }
        _ => false,
    };
    if blanks_separate && !words.is_empty() { Separator::Blanks } else { Separator::Byte(byte) }
}

fn is_decimal_comma(cell: &str) -> bool {
    is_number(cell) && !cell.contains('.') && !cell.starts_with(',') && !cell.ends_with(',')
}
