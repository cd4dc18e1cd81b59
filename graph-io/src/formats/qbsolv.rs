//! qbsolv: `p qubo topology variables nodes couplers`, and then the terms of an energy in 0/1 variables.

use super::dimacs::{find_problem_line, statements};
use super::gset::NumberedRows;
use crate::parsed_graph::{Pairs, ParsedGraph, Sense, parse_vertex_count, require_pair_memory};
use crate::table::Dialect;
use crate::text::{ParseError, ParseResult, parse_chunks, parse_count, skip_past_line, split_chunks};
use crate::{Labels, Vartype};

pub(super) fn has_signature(text: &str) -> bool {
    find_problem_line(text).is_some_and(|(_, words)| words[0].eq_ignore_ascii_case("qubo"))
}

pub(super) fn read(text: &str) -> ParseResult<ParsedGraph> {
    const HEADER: &str = "a line `p qubo TOPOLOGY VARIABLES NODES COUPLERS`";
    let (line, words) = find_problem_line(text).ok_or_else(|| ParseError::new(format!("expected {HEADER}")))?;
    let [_, _, variables, nodes, couplers] = words[..] else { return Err(ParseError::expected(HEADER, line)) };
    let rows = NumberedRows { first: 0, vertices: parse_vertex_count(variables)?, weighted: true, width: 3 };
    let body = skip_past_line(text, line);
    require_pair_memory(body, true)?;
    let parts = parse_chunks(&split_chunks(body), |chunk| {
        let (mut pairs, mut words) = (Pairs::default(), Vec::new());
        for line in statements(chunk) {
            words.clear();
            words.extend(line.split_whitespace());
            rows.push(&words, Dialect::BLANKS, &mut pairs)?;
        }
        Ok(pairs)
    })?;
    let parsed = ParsedGraph::new(Labels::counting(0, rows.vertices), parts);
    let declared = parse_count(nodes, "the number of nodes")? + parse_count(couplers, "the number of couplers")?;
    if parsed.len() != declared {
        return Err(ParseError::count_mismatch(line, "nodes and couplers", declared, parsed.len()));
    }
    Ok(parsed.with_objective(Sense::Minimize, Vartype::Binary))
}
