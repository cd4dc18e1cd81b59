//! Splitting rows into cells: CSV quoting, runs of blanks, comments and empty rows.

use std::fmt;

use crate::text::{
    Decimal, ParseError, ParseResult, is_number, is_padding, split_line, starts_slash_comment, trim_quoted,
};

/// The separator between cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Separator {
    /// Any run of spaces and tabs.
    Blanks,
    Byte(u8),
}

impl fmt::Display for Separator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Blanks => f.write_str("a blank"),
            Self::Byte(b'\t') => f.write_str("a tab"),
            Self::Byte(byte) => write!(f, "`{}`", char::from(byte)),
        }
    }
}

/// How a table is written.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dialect {
    pub separator: Separator,
    pub decimal: Decimal,
    /// If set, a line of this shape is a row even if it starts with a comment mark, as a hashtag does.
    pub marked_rows: Option<RowShape>,
    /// The empty columns to the left of the table.
    pub margin: usize,
}

/// The cell counts and types of a table's data rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RowShape {
    pub min_width: usize,
    pub max_width: usize,
    /// A bit for each of the first 64 columns that must hold a number.
    pub numeric_columns: u64,
    /// Whether white space may follow the comment mark.
    pub allows_space: bool,
}

impl RowShape {
    /// The shape that also admits malformed rows, so that they are reported and not skipped.
    pub fn relax(self) -> Self {
        Self { min_width: 2, max_width: usize::MAX, numeric_columns: 0, ..self }
    }

    /// Whether the cells of a comment line could be a data row.
    pub fn matches(self, row: &[&str]) -> bool {
        let name = row[0].trim_start_matches(['#', '%', '/']);
        let is_valid = |(column, cell): (usize, &&str)| self.numeric_columns >> column & 1 == 0 || is_number(cell);
        // Without a number to confirm the row, several words are prose.
        let is_prose = name.starts_with(' ') || (name.contains(' ') && !row[1..].iter().any(|cell| is_number(cell)));
        (self.min_width..=self.max_width).contains(&row.len())
            && name.contains(char::is_alphanumeric)
            && (self.allows_space || !is_prose)
            && row.iter().take(64).enumerate().all(is_valid)
    }
}

impl Dialect {
    pub const BLANKS: Self = Self::plain(Separator::Blanks);

    pub const fn plain(separator: Separator) -> Self {
        Self { separator, decimal: Decimal::Point, marked_rows: None, margin: 0 }
    }

    pub fn rows(self, text: &str) -> Rows<'_> {
        Rows { dialect: self, rest: text, cells: Vec::new() }
    }

    /// The cells of the first line of `text`, read as if it did not start with a comment mark.
    pub fn split_comment(self, text: &str) -> Option<Vec<&str>> {
        let mut rows = self.rows(split_line(text).0);
        rows.split_any_row(true).ok()?;
        while rows.cells.pop_if(|cell| cell.is_empty()).is_some() {}
        Some(rows.cells).filter(|cells| !cells.is_empty())
    }
}

/// A reader of rows. Cells are slices of the text: trimmed or unquoted, with inner quotes still doubled.
pub(crate) struct Rows<'a> {
    dialect: Dialect,
    rest: &'a str,
    cells: Vec<&'a str>,
}

impl<'a> Rows<'a> {
    /// The text not yet read.
    pub fn rest(&self) -> &'a str {
        self.rest
    }

    /// The next row that has content, without its trailing empty cells.
    #[inline]
    pub fn next(&mut self) -> ParseResult<Option<&[&'a str]>> {
        while !self.rest.is_empty() {
            self.cells.clear();
            if self.split_plain_row().is_none() {
                self.cells.clear();
                let line = self.rest;
                self.split_any_row(false)?;
                if let Some(shape) = self.dialect.marked_rows.filter(|_| self.cells.is_empty()) {
                    self.cells = self.dialect.split_comment(line).filter(|row| shape.matches(row)).unwrap_or_default();
                }
            }
            while self.cells.pop_if(|cell| cell.is_empty()).is_some() {}
            if !self.cells.is_empty() {
                let margin = self.cells.iter().take(self.dialect.margin).take_while(|cell| cell.is_empty()).count();
                return Ok(Some(&self.cells[margin..]));
            }
        }
        Ok(None)
    }

    /// Whether any remaining row, up to the first malformed one, satisfies `predicate`.
    pub fn any(mut self, mut predicate: impl FnMut(&[&'a str]) -> bool) -> bool {
        std::iter::from_fn(|| self.next().ok()?.map(&mut predicate)).any(|is_match| is_match)
    }

    /// The fast path: cells that start with a plain byte or are simply quoted, with one separator between them. Returns
    /// `None` for rows that need [`Self::split_any_row`].
    #[inline]
    fn split_plain_row(&mut self) -> Option<()> {
        let (text, bytes, separator) = (self.rest, self.rest.as_bytes(), self.dialect.separator);
        let separates = |byte| match separator {
            Separator::Blanks => byte == b' ' || byte == b'\t',
            Separator::Byte(separator) => byte == separator,
        };
        let ends_line = |byte| byte == b'\n' || byte == b'\r';
        let mut start = 0;
        loop {
            let mut end = start + count_plain_bytes(&bytes[start..])?;
            let cell = match (bytes[start], separator) {
                (b'"', _) => {
                    end += 2 + memchr::memchr(b'"', &bytes[start + 1..])?;
                    trim_quoted(&text[start + 1..end - 1])
                }
                (first, Separator::Byte(byte)) if self.cells.len() >= 2 && (first == byte || ends_line(first)) => {
                    &text[start..end]
                }
                (first, _) if first == b'/' || end == start => return None,
                (_, Separator::Byte(byte)) if bytes[end] != byte && !ends_line(bytes[end]) => {
                    end += memchr::memchr3(byte, b'\n', b'\r', &bytes[end..])?;
                    Some(text[start..end].trim_end_matches(is_padding)).filter(|cell| !cell.contains('#'))?
                }
                _ => &text[start..end],
            };
            self.cells.push(cell);
            start = end + 1;
            match *bytes.get(end)? {
                byte if separates(byte) => {}
                byte if !ends_line(byte) || (self.cells.len() == 1 && separator == Separator::Byte(b'\t')) => {
                    return None;
                }
                byte => {
                    self.rest = &text[start + usize::from(byte == b'\r' && bytes.get(start) == Some(&b'\n'))..];
                    return Some(());
                }
            }
        }
    }

    fn split_any_row(&mut self, keeps_mark: bool) -> ParseResult<()> {
        let separator = self.dialect.separator;
        let separates = |c: char| match separator {
            Separator::Blanks => c.is_whitespace(),
            Separator::Byte(byte) => c == char::from(byte),
        };
        let ends_line = |c: char| c == '\n' || c == '\r';
        let pads = |c: char| is_padding(c) && !ends_line(c) && (separator == Separator::Blanks || !separates(c));
        let mut rest = self.rest;
        loop {
            rest = rest.trim_start_matches(pads);
            if rest.is_empty()
                || rest.starts_with(ends_line)
                || (self.starts_comment(rest) && !(keeps_mark && self.cells.is_empty()))
            {
                break;
            }
            if self.cells.len() >= 2 && rest.starts_with('{') {
                // NetworkX ends a row with a dictionary.
                self.cells.push(split_line(rest).0.trim_end());
                break;
            }
            let ends_cell = |(_, after): &(&str, &str)| {
                let next = if separator == Separator::Blanks { after } else { after.trim_start_matches(pads) };
                next.chars().next().is_none_or(|c| separates(c) || ends_line(c))
            };
            let bare = || rest.split_at(rest.find(|c| separates(c) || ends_line(c)).unwrap_or(rest.len()));
            let quoted = split_quoted(rest)?.filter(ends_cell);
            let (cell, after) = quoted.unwrap_or_else(bare);
            // After text, a `#` may be part of a name.
            if let Some((number, _)) = cell.split_once('#').filter(|(before, _)| before.ends_with(' '))
                && quoted.is_none()
                && !self.cells.is_empty()
                && is_number(number.trim())
            {
                self.cells.push(number.trim());
                break;
            }
            self.cells.push(if quoted.is_some() { trim_quoted(cell) } else { cell.trim_matches(is_padding) });
            rest = after.trim_start_matches(pads);
            rest = rest.strip_prefix(|c| separates(c) && !ends_line(c)).unwrap_or(rest);
        }
        self.rest = split_line(rest).1;
        // A row typed into a tab-separated file often has spaces.
        if let [only] = self.cells[..]
            && separator == Separator::Byte(b'\t')
            && only.split_whitespace().all(is_number)
        {
            self.cells.splice(.., only.split_whitespace());
        }
        Ok(())
    }

    fn starts_comment(&self, rest: &str) -> bool {
        match (rest.as_bytes()[0], self.cells.len()) {
            (b'%' | b'#', 0) => true,
            (b'/', 0) => starts_slash_comment(rest),
            (b'/', 2..) => self.dialect.separator == Separator::Blanks && starts_slash_comment(rest),

            (b'#', 2..) => self.dialect.separator == Separator::Blanks,
            _ => false,
        }
    }
}

/// The number of leading bytes from `-` to `z` other than `;`, found eight at a time. `None` near the end of `bytes`.
#[inline]
fn count_plain_bytes(bytes: &[u8]) -> Option<usize> {
    let broadcast = |byte| u64::from_le_bytes([byte; 8]);
    bytes.as_chunks().0.iter().enumerate().find_map(|(at, &word)| {
        let word = u64::from_le_bytes(word);
        // Each sum carries into the top bit of a byte, and no further, where that byte passes a bound.
        let ascii = word & broadcast(0x7f);
        let in_range = (ascii + broadcast(0x80 - b'-')) & !(ascii + broadcast(0x7f - b'z')) & !word;
        let others = !(in_range & ((ascii ^ broadcast(b';')) + broadcast(0x7f))) & broadcast(0x80);
        (others != 0).then(|| 8 * at + others.trailing_zeros() as usize / 8)
    })
}

/// If `text` starts with a quote, splits it into the quoted content and the rest.
fn split_quoted(text: &str) -> ParseResult<Option<(&str, &str)>> {
    let Some(inside) = text.strip_prefix('"') else { return Ok(None) };
    let mut from = 0;
    loop {
        let at = from
            + inside[from..].find('"').ok_or_else(|| ParseError::at(text, "a quote opens here and is not closed"))?;
        if !inside[at + 1..].starts_with('"') {
            return Ok(Some((&inside[..at], &inside[at + 1..])));
        }
        from = at + 2;
    }
}

#[test]
fn fast_path_splits_rows_like_the_general_path() {
    use rand::seq::IndexedRandom;

    let words = "a~17~-0.5~long_label_z~\"a, b \"~\"1 2\"~x\u{a0}~5 #~z\u{feff}~é~{~#~%~//~\"";
    let words: Vec<_> = words.split('~').collect();
    let marks = [" ", "\t", ",", ";", "|", "", "\n", "\r\n", "\r"];
    let (mut rng, mut fast_rows) = (rand_pcg::Pcg64Mcg::new(1), 0);
    for _ in 0..20_000 {
        let pieces = (0..4).flat_map(|_| [&words[..], &marks].map(|pieces| *pieces.choose(&mut rng).unwrap()));
        let text: String = pieces.chain(["\nthe next row\n"]).collect();
        for separator in [b'\t', b',', b';', b'|'].map(Separator::Byte).into_iter().chain([Separator::Blanks]) {
            let [mut fast, mut general] = [(); 2].map(|()| Dialect::plain(separator).rows(&text));
            if fast.split_plain_row().is_some() {
                general.split_any_row(false).unwrap();
                for rows in [&mut fast, &mut general] {
                    while rows.cells.pop_if(|cell| cell.is_empty()).is_some() {}
                }
                assert_eq!((fast.cells, fast.rest), (general.cells, general.rest), "{text:?} {separator:?}");
                fast_rows += 1;
            }
        }
    }
    assert!(fast_rows > 20_000, "{fast_rows}");
}
