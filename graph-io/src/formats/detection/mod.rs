//! Format detection: one ordered table of rules.
//!
//! No rule reads a comment, except the signatures that formats define in comment syntax: Matrix Market's banner,
//! dimod's `vartype`, KONECT's first line, TGF's `#` and heatbath's own `Written by`.

mod adjacency_lists;
mod leading_columns;
mod notations;

use std::cell::OnceCell;

use self::Evidence::{Cells, Shape, Signature};
use super::edge_list::DataRows;
use super::rule_outcome::RuleOutcome;
use super::{coo, dense, dimacs, edge_list, gml, gset, json, lp, matrix_market, metis, pajek, qbsolv, uai, xml};
use crate::table::Table;
use crate::text::{ParseResult, trim_leading_comments};
use crate::{Format, ReadOptions};

/// What a rule inspects, which determines the options that override it.
#[derive(Clone, Copy)]
enum Evidence {
    /// Syntax or a first row that is particular to one format. `--format` overrides it.
    Signature,
    /// The arrangement of a table's numbers. `--format` or `--columns` overrides it.
    Shape,
    /// Cells of an edge list that are not what their position implies. `--columns` overrides it.
    Cells,
}

type Rule = (Format, Evidence, fn(&Candidate) -> RuleOutcome);

/// The first rule whose outcome is not [`RuleOutcome::No`] decides. A text that matches none is an edge list.
const RULES: &[Rule] = &[
    (Format::MatrixMarket, Signature, |c| matrix_market::has_signature(c.text).into()),
    (Format::Coo, Signature, |c| coo::has_signature(c.text).into()),
    (Format::Gexf, Signature, |c| xml::has_root(c.content, "gexf").into()),
    (Format::Graphml, Signature, |c| xml::has_signature(c.content).into()),
    (Format::Bqm, Signature, |c| c.is_json_of(Format::Bqm)),
    (Format::Bqpjson, Signature, |c| c.is_json_of(Format::Bqpjson)),
    (Format::NodeLink, Signature, |c| c.is_json_of(Format::NodeLink)),
    (Format::Bqm, Signature, |c| json::detect_other(c.content)),
    (Format::Lp, Signature, |c| lp::has_signature(c.content).into()),
    (Format::Pajek, Signature, |c| pajek::has_signature(c.content).into()),
    (Format::Uai, Signature, |c| uai::has_signature(c.content).into()),
    (Format::Gml, Signature, |c| gml::has_signature(c.content).into()),
    (Format::Qbsolv, Signature, |c| qbsolv::has_signature(c.content).into()),
    (Format::Dimacs, Signature, |c| dimacs::has_signature(c.content).into()),
    (Format::EdgeList, Cells, |c| edge_list::has_signature(c.text).into()),
    (Format::EdgeList, Cells, |c| edge_list::has_known_header(c.table()).into()),
    (Format::EdgeList, Cells, |c| notations::detect_graph_language(c.table())),
    (Format::EdgeList, Shape, |c| adjacency_lists::detect_tgf(c.content)),
    (Format::Metis, Shape, |c| (!c.options.energy && metis::has_shape(c.content)).into()),
    (Format::EdgeList, Shape, |c| c.unless_energy(|| adjacency_lists::detect(c.uncounted()))),
    (Format::Matrix, Shape, |c| dense::detect(c.uncounted(), c.options)),
    (Format::MatrixMarket, Shape, |c| matrix_market::detect(c.table(), c.options)),
    (Format::Gset, Signature, |c| gset::detect(c.table(), c.options)),
    (Format::Metis, Shape, |c| metis::has_approximate_shape(c.table()).into()),
    (Format::EdgeList, Cells, |c| notations::detect_brackets(c.data())),
    (Format::EdgeList, Cells, |c| leading_columns::detect_keywords(c.data())),
    (Format::EdgeList, Cells, |c| leading_columns::detect_times(c.data())),
    (Format::EdgeList, Shape, |c| c.unless_energy(|| leading_columns::detect_steps(c.data()))),
    (Format::EdgeList, Shape, |c| notations::detect_keyed_values(c.data())),
    (Format::EdgeList, Signature, |c| notations::detect_numeric_header(c.data_rows())),
];

/// A text whose format is to be found, with the tables that rules share.
pub(super) struct Candidate<'a> {
    text: &'a str,
    /// `text` without most of a long block of leading comments, which each rule and reader would otherwise scan.
    content: &'a str,
    options: &'a ReadOptions,
    tables: [OnceCell<Table<'a>>; 2],
    data_rows: OnceCell<DataRows<'a>>,
    json_format: OnceCell<Option<Format>>,
}

impl<'a> Candidate<'a> {
    pub fn new(text: &'a str, options: &'a ReadOptions) -> Self {
        let content = trim_leading_comments(text);
        Self {
            text,
            content,
            options,
            tables: Default::default(),
            data_rows: OnceCell::new(),
            json_format: OnceCell::new(),
        }
    }

    /// `content` as a table.
    pub fn table(&self) -> &Table<'a> {
        self.tables[0].get_or_init(|| Table::sniff(self.content, 2))
    }

    /// The table below any rows that hold only a count.
    fn uncounted(&self) -> &Table<'a> {
        self.tables[1].get_or_init(|| self.table().split_counts().1)
    }

    /// The table below its counts, titles and header.
    fn data(&self) -> &Table<'a> {
        &self.data_rows().table
    }

    fn data_rows(&self) -> &DataRows<'a> {
        self.data_rows.get_or_init(|| DataRows::find(self.uncounted()))
    }

    fn is_json_of(&self, format: Format) -> RuleOutcome {
        (*self.json_format.get_or_init(|| json::find_format(self.content)) == Some(format)).into()
    }

    /// Under `--energy`, the third column is known to be a coefficient.
    fn unless_energy(&self, rule: impl FnOnce() -> RuleOutcome) -> RuleOutcome {
        if self.options.energy { RuleOutcome::No } else { rule() }
    }

    /// Applies the rules that no option overrides.
    pub fn detect(&self) -> ParseResult<Format> {
        let (format, columns) = (self.options.format, &self.options.columns);
        let applies = |evidence| match evidence {
            Signature => format.is_none(),
            Shape => format.is_none() && columns.is_none(),
            Cells => format.is_none_or(|format| format == Format::EdgeList) && columns.is_none(),
        };
        for &(format, _, rule) in RULES.iter().filter(|rule| applies(rule.1)) {
            match rule(self) {
                RuleOutcome::Certain => return Ok(format),
                RuleOutcome::Ambiguous(error) => return Err(error),
                RuleOutcome::No => {}
            }
        }
        Ok(format.unwrap_or(Format::EdgeList))
    }
}
