//! Matching the cells of a table with a graph's labels.

use super::spin::parse_spin;
use crate::Labels;
use crate::table::{Separator, Table};
use crate::text::{
    ParseError, ParseResult, bail, find_comments, is_comment, is_number, quote, require_word_memory, unescape_cell,
};

/// A table, and the labels that its cells name.
pub(super) struct VertexIndex<'a> {
    pub table: Table<'a>,
    pub labels: &'a Labels,
}

impl<'a> VertexIndex<'a> {
    /// Detects the dialect of `text`, in which a line that starts with a vertex is never a comment.
    pub fn new(text: &'a str, labels: &'a Labels) -> ParseResult<Self> {
        require_word_memory(text)?;
        let mut this = Self { table: Table::sniff(text, 1), labels };
        let dialect = this.table.dialect;
        let rows = find_comments(text).filter_map(|line| dialect.split_comment(line));
        let (rows, comments): (Vec<_>, Vec<_>) = rows.partition(|row| this.get(row[0]).is_some());
        this.reject_unknown_marked_label(&comments)?;
        if !rows.is_empty() {
            let shape = this.table.find_row_shape(rows.iter().any(|row| row[0].contains(' ')));
            let is_regular = rows.iter().all(|row| shape.matches(row));
            this.table = this.table.with_marked_rows(if is_regular { shape } else { shape.relax() });
        }
        Ok(this)
    }

    /// Fails on a comment line such as `#e,1` that may be the row of a misspelled vertex. Without its mark, a disabled
    /// row starts with a vertex.
    fn reject_unknown_marked_label(&self, comments: &[Vec<&str>]) -> ParseResult<()> {
        let shape = self.table.find_row_shape(false);
        let is_value = |cell: &&str| is_number(cell) || parse_spin(cell).is_ok();
        let is_row = |row: &&Vec<&str>| {
            let name = row[0].trim_start_matches(['#', '%', '/']);
            shape.matches(row) && row[1..].iter().any(is_value) && !is_number(name) && self.get(name).is_none()
        };
        // Between blanks, `#seed 1` is a common comment, so the graph must have such labels.
        let is_delimited = self.table.dialect.separator != Separator::Blanks;
        let may_be_label = |_: &&Vec<&str>| self.labels.iter_text().any(|label| is_delimited || is_comment(label));
        let Some(row) = comments.iter().find(is_row).filter(may_be_label) else { return Ok(()) };
        let hint = "correct the label, or put a space after the mark of a comment";
        bail!(row[0], "the graph has no vertex {}; {hint}", quote(row[0]))
    }

    /// The index of the vertex that `cell` names. CSV writers leave outer spaces unquoted, so those are tried first.
    pub fn get(&self, cell: &str) -> Option<u32> {
        let with_spaces = || {
            let text = Some(self.table.text).filter(|_| self.table.dialect.separator != Separator::Blanks)?;
            let (before, rest) = text.split_at_checked(cell.as_ptr().addr().checked_sub(text.as_ptr().addr())?)?;
            let end = text.len() - rest.get(cell.len()..)?.trim_start_matches(' ').len();
            Some(&text[before.trim_end_matches(' ').len()..end]).filter(|padded| padded.len() > cell.len())
        };
        with_spaces().into_iter().chain([cell]).find_map(|cell| self.labels.index(&unescape_cell(cell)))
    }

    /// Like [`Self::get`], but an unknown vertex is an error.
    pub fn find(&self, cell: &str) -> ParseResult<u32> {
        self.get(cell).ok_or_else(|| {
            let range = self.labels.range_start().filter(|_| is_number(cell));
            let range =
                range.map(|first| format!("; its vertices are {first} to {}", first + (self.labels.len() as i64 - 1)));
            ParseError::at(cell, format!("the graph has no vertex {}{}", quote(cell), range.unwrap_or_default()))
        })
    }
}
