//! Pinned spins, as rows or as UAI evidence.

use std::path::Path;

use super::spin::parse_spin;
use super::vertex_index::VertexIndex;
use super::vertex_table::{VertexTable, deduplicate};
use crate::input::Input;

use crate::text::{ParseError, ParseResult, content_lines, is_number, parse_count};
use crate::{Error, Labels};

/// Reads `vertex spin` rows, or a UAI evidence file. Spins are +1 and -1, or else 1 and 0.
///
/// The result is in file order and names no vertex twice.
pub fn read_pins(path: &Path, labels: &Labels) -> Result<Vec<(u32, i8)>, Error> {
    Input::open(path)?.parse_text(|text| {
        let index = VertexIndex::new(text, labels)?;
        parse_evidence(text, &index).unwrap_or_else(|| parse_spin_rows(&index, false))
    })
}

pub(super) fn parse_spin_rows(index: &VertexIndex, is_complete: bool) -> ParseResult<Vec<(u32, i8)>> {
    const NAMES: &[&str] = &["spin", "pin", "state", "s", "value"];
    let is_spin = |cell: &str| is_number(cell) || parse_spin(cell).is_ok();
    let mut spins = VertexTable::find(index, NAMES, is_spin, is_complete)?.read(parse_spin)?;
    let coding = spins.iter().map(|&(_, spin)| spin);
    if coding.clone().any(|spin| spin == 0) && coding.clone().any(|spin| spin == -1) {
        return Err(ParseError::new(MIXED_CODING));
    }
    spins.iter_mut().for_each(|(_, spin)| *spin = if *spin == 1 { 1 } else { -1 });
    Ok(spins)
}

pub(super) const MIXED_CODING: &str =
    "the spins include both 0 and -1; write +1 and -1, or 1 and 0, and no row for a free vertex";

/// The pins, if `text` is UAI evidence: a count, and then that many pairs of a variable and its state.
fn parse_evidence(text: &str, index: &VertexIndex) -> Option<ParseResult<Vec<(u32, i8)>>> {
    let labels = index.labels;
    let widths = || content_lines(text).map(|line| line.split_whitespace().count());
    let words = || content_lines(text).flat_map(str::split_whitespace);
    if widths().next()? % 2 == 0 || !words().all(|word| word.parse::<u32>().is_ok()) {
        return None;
    }
    let words: Vec<_> = words().collect();
    let counts_the_rest =
        |words: &[&str]| words.first().is_some_and(|k| parse_count(k, "").is_ok_and(|k| words.len() == 1 + 2 * k));
    // Until 2014 the number of evidence sets came first.
    let pairs = match &words[..] {
        ["1", "0"] => &[],
        _ if words.len() == labels.len() && words.len() > 1 && widths().all(|width| width == 1) => return None,
        ["1", rest @ ..] if counts_the_rest(rest) => &rest[1..],
        [_, rest @ ..] if counts_the_rest(&words) => rest,
        _ if widths().all(|width| width == 1) => return None,
        _ => return Some(Err(ParseError::at(words[0], "the evidence count is not that of one set of pairs"))),
    };
    let pin = |&[variable, state]: &[&str; 2]| match state {
        "0" | "1" => Ok((index.find(variable)?, if state == "1" { 1 } else { -1 })),
        _ => Err(ParseError::expected("the state 0 or 1", state)),
    };
    let pins = pairs.as_chunks().0.iter().map(pin).collect::<ParseResult<_>>();
    Some(pins.and_then(|pins| deduplicate(pins, labels)))
}
