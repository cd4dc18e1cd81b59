//! The text of one label: escaping, Unicode normalisation and integer values.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use super::number::{is_number, parse_integer};

/// Missing values and errors as spreadsheets, pandas and databases write them. They are never labels.
pub(crate) const MISSING_MARKERS: [&str; 7] = ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "<NA>", "\\N"];
/// Missing values that may also be labels.
pub(crate) const AMBIGUOUS_MARKERS: [&str; 10] =
    ["NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "..", "..."];

/// Whether `cell` stands in for a number that is missing or not finite.
pub(crate) fn is_missing_number(cell: &str) -> bool {
    [&MISSING_MARKERS[..], &AMBIGUOUS_MARKERS, &["-", "?", "."]].iter().any(|markers| markers.contains(&cell))
        || cell.parse().is_ok_and(|value: f64| !value.is_finite())
}

/// A label for a CSV cell: one that a spreadsheet would run as a formula gets a leading apostrophe.
///
/// This crate's readers take the apostrophe off again. Quoting is left to the CSV writer.
pub fn escape_csv_cell(label: &str) -> Cow<'_, str> {
    if is_formula(label) { format!("'{label}").into() } else { label.into() }
}

/// Leading apostrophes are skipped so that escaping is reversible.
fn is_formula(label: &str) -> bool {
    let label = label.trim_start_matches('\'');
    label.starts_with(['=', '+', '-', '@', '\t', '\r']) && !label.parse().is_ok_and(f64::is_finite)
}

/// Reverses [`escape_csv_cell`] and the doubling of quotes in CSV.
pub(crate) fn unescape_cell(cell: &str) -> Cow<'_, str> {
    let cell = cell.strip_prefix('\'').filter(|label| is_formula(label)).unwrap_or(cell);
    if cell.contains("\"\"") { cell.replace("\"\"", "\"").into() } else { cell.into() }
}

/// White space, the byte-order marks of concatenated files, and the zero-width space.
pub(crate) fn is_padding(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}' || c == '\u{200b}'
}

/// The content of a quoted cell. Text keeps its outer spaces; numbers lose them, since R pads them to one width.
#[inline]
pub(crate) fn trim_quoted(cell: &str) -> &str {
    let trimmed = cell.trim_matches(is_padding);
    if trimmed.len() == cell.len() || trimmed.is_empty() || is_number(trimmed) { trimmed } else { cell }
}

/// Applies Unicode NFC, since macOS stores accents decomposed, and replaces no-break spaces.
pub(crate) fn normalize_label(label: &str) -> Cow<'_, str> {
    if label.is_ascii() { label.into() } else { label.nfc().map(|c| if c == '\u{a0}' { ' ' } else { c }).collect() }
}

/// The value of an integer label. A label with leading zeros is text, so that it keeps them.
#[inline]
pub(crate) fn parse_integer_label(label: &str) -> Option<i64> {
    match label.as_bytes() {
        [b'0', b'0'..=b'9', ..] => None,
        _ => parse_integer(label),
    }
}

/// Invalid UTF-8 decodes to U+FFFD, which could merge two distinct labels.
pub(crate) fn has_invalid_utf8(label: &str) -> bool {
    !label.is_ascii() && label.contains(char::REPLACEMENT_CHARACTER)
}
