//! Other notations whose lines split into two or three cells.

use crate::formats::edge_list::DataRows;
use crate::formats::rule_outcome::{RuleOutcome, ambiguous};
use crate::table::{Separator, Table, is_default_header};
use crate::text::{content_lines, is_number, quote};

const HINT: &str = "write one edge per row as `u v weight`, and quote labels that contain the separator";

/// DOT, GDF and NetworkX's multiline adjacency lists.
pub(super) fn detect_graph_language(table: &Table) -> RuleOutcome {
    let line = content_lines(table.text).next().unwrap_or("");
    let has_attributes = |line: &&str| line.split_whitespace().nth(1).is_some_and(|w| w == "{}" || w.starts_with("{'"));
    if ["graph ", "digraph ", "strict "].iter().any(|word| line.starts_with(word)) && line.ends_with('{') {
        ambiguous!(line, "this is a DOT file; convert it to GML, as Graphviz's gv2gml does")
    } else if line.starts_with("nodedef>") {
        ambiguous!(line, "this is a GDF file; export the graph as GraphML, GML or CSV instead")
    } else if let Some(line) = content_lines(table.text).take(table.sample.len()).find(has_attributes)
        && table.dialect.separator == Separator::Blanks
    {
        ambiguous!(line, "this looks like a multiline adjacency list; {HINT}")
    } else {
        RuleOutcome::No
    }
}

/// Rows such as `(1, 2)`, `(0, 1) -0.75` and `J[0,1] = 2`, in which a separator lies between brackets.
pub(super) fn detect_brackets(table: &Table) -> RuleOutcome {
    let is_split = |row: &&Vec<&str>| {
        let balance =
            |cell: &str, [open, close]: [char; 2]| cell.matches(open).count().cmp(&cell.matches(close).count());
        let spans = |pair| balance(row[0], pair).is_gt() && row[1..].iter().any(|cell| balance(cell, pair).is_lt());
        [['(', ')'], ['[', ']'], ['{', '}'], ['<', '>']].into_iter().any(spans)
    };
    let rows: Vec<_> = table.sample.iter().filter(is_split).collect();
    if rows.is_empty() || 4 * rows.len() < table.sample.len() {
        return RuleOutcome::No;
    }
    ambiguous!(rows[0][0], "the edges are in brackets, or the labels are tuples; {HINT}")
}

/// Rows of one key and its value, such as `(2,1) -1`, `0-1 2` and `x1*x2 3`.
pub(super) fn detect_keyed_values(table: &Table) -> RuleOutcome {
    let is_pair = |key: &str| {
        let numbers = key.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).count();
        let is_indexed = key.contains(['(', '[']) && (key.contains(',') || key.contains("]["));
        is_indexed || key.contains('*') || (numbers == 2 && !is_number(key) && !key.contains(char::is_alphabetic))
    };
    let is_term =
        |row: &Vec<&str>| row.len() == 2 + usize::from(row.get(1) == Some(&"=")) && is_number(row[row.len() - 1]);
    let pairs: Vec<_> = table.column(0, 0).filter(|key| is_pair(key)).collect();
    if pairs.is_empty() || 4 * pairs.len() < table.sample.len() || !table.sample.iter().all(is_term) {
        return RuleOutcome::No;
    }
    let key = quote(pairs[0]);
    ambiguous!(
        pairs[0],
        "{key} may be one vertex or two; {HINT}. Only if both cells of each row are vertices, add the header `source target`"
    )
}

/// pandas' header `0,1,2` or `0,1` above integer labels. It is an ordinary edge, unless it would be an isolated edge,
/// repeat a pair, or be the only one with an integer weight or with a weight other than ±1.
pub(super) fn detect_numeric_header(DataRows { table, has_column_names }: &DataRows) -> RuleOutcome {
    const MIN_ROWS: usize = 3;
    let [first, rows @ ..] = &table.sample[..] else { return RuleOutcome::No };
    if *has_column_names || table.dialect.separator == Separator::Blanks || !is_default_header(first) || rows.is_empty()
    {
        return RuleOutcome::No;
    }
    let is_integer = |cell: &str| cell.parse::<i64>().is_ok();
    let has_float =
        |row: &Vec<&str>| is_integer(row[0]) && row.iter().skip(2).any(|cell| is_number(cell) && !is_integer(cell));
    let has_unit = |row: &Vec<&str>| matches!(row.get(2), Some(&("1" | "-1")));
    let is_sign_instance = rows.len() >= MIN_ROWS && rows.iter().all(has_unit) && rows.iter().any(|row| row[2] == "-1");
    let has_atypical_weight =
        rows.iter().all(has_float) || is_sign_instance || rows.iter().any(|row| row.starts_with(&first[..2]));
    // With a vertex 2 the labels count from 0, as in a matching.
    let exceeds_header_indices = |cell: &&str| cell.parse::<u64>().is_ok_and(|vertex| vertex > 2);
    let is_isolated_edge =
        || !table.dialect.rows(table.skip_rows(1)).any(|row| !row.iter().take(2).all(exceeds_header_indices));
    if !((first.len() > 2 && has_atypical_weight) || (rows.len() >= MIN_ROWS && is_isolated_edge())) {
        return RuleOutcome::No;
    }
    let hint = "delete a header, or for an edge give `--format edge-list`";
    ambiguous!(first[0], "the first row may be pandas' header or an edge; {hint}")
}
