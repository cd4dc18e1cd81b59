//! OR-Library and Biq Mac: x'Qx in 0/1 variables, for a symmetric Q of which a Gset layout lists one triangle.

use super::{dense, gset};
use crate::parsed_graph::{ParsedGraph, Sense, Storage};
use crate::table::Table;
use crate::text::ParseResult;
use crate::{Labels, Vartype};

pub(super) fn read(table: &Table, sense: Sense) -> ParseResult<ParsedGraph> {
    let parsed = if table.split_counts().0.len() == 1 && gset::find_problem_count(table).is_none() {
        // Biq Mac's `.mat` files have the size above the whole matrix.
        let parsed = dense::read(table)?;
        ParsedGraph { labels: Labels::counting(1, parsed.labels.len()), ..parsed }
    } else {
        gset::read(table, false)?.with_storage(Storage::Triangle)
    };
    Ok(parsed.with_objective(sense, Vartype::Binary))
}
