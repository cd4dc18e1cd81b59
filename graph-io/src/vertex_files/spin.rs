//! The cell of a spin.

use crate::text::{ParseError, ParseResult, parse_number};

/// A spin as written: 1, -1 or 0.
pub(super) fn parse_spin(cell: &str) -> ParseResult<i8> {
    match (cell, parse_number(cell, "spin")) {
        ("+", _) | (_, Ok(1.0)) => Ok(1),
        ("-", _) | (_, Ok(-1.0)) => Ok(-1),
        (_, Ok(0.0)) => Ok(0),
        _ => Err(ParseError::expected("a spin, +1 or -1", cell)),
    }
}
