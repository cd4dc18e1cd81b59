//! dimod's COO text: `# vartype=SPIN`, and then `u v bias`, where `u u bias` is a linear term of the energy.

use super::comment_headers::apply_heatbath_settings;
use super::labelled_rows::{Columns, Weight, read_rows};
use crate::parsed_graph::{ParsedGraph, Sense};
use crate::table::Table;
use crate::text::{ParseError, ParseResult, bail, leading_comments, parse_setting};
use crate::{ReadOptions, Vartype};

/// The declared vartype. Within other text, only a valid one is a declaration.
fn find_vartype(text: &str) -> Option<&str> {
    leading_comments(text).find_map(|comment| {
        parse_setting(comment, "vartype")
            .filter(|word| comment.starts_with("vartype") || word.parse::<Vartype>().is_ok())
    })
}

pub(super) fn has_signature(text: &str) -> bool {
    find_vartype(text).is_some()
}

pub(super) fn read(text: &str, table: &Table, options: &ReadOptions) -> ParseResult<ParsedGraph> {
    let vartype = match (find_vartype(text), options.vartype.or(options.energy.then_some(Vartype::Spin))) {
        (Some(word), _) => word.parse().map_err(|_| ParseError::expected("SPIN or BINARY", word))?,
        (None, Some(vartype)) => vartype,
        (None, None) => bail!("the file does not declare its variables; give `--vartype spin` or `--vartype binary`"),
    };
    let columns = Columns { source: 0, target: 1, weight: Weight::Column(2), width: 3 };
    let mut parsed = read_rows(table.text, table.dialect, &columns)?;
    apply_heatbath_settings(leading_comments(text), &mut parsed)?;
    Ok(parsed.with_objective(Sense::Minimize, vartype))
}
