//! What the JSON formats share: signatures, errors and typed labels.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::rule_outcome::{RuleOutcome, ambiguous};
use crate::label_order::order_labels;
use crate::text::{ParseError, ParseResult, bail, content_lines, quote};
use crate::{Format, Labels};

fn has_signature(text: &str) -> bool {
    let first_line = content_lines(text).next().unwrap_or("");
    let inside = first_line.trim_start_matches(['[', ' ']).strip_prefix('{').map(str::trim_start);
    first_line == "[" || inside.is_some_and(|rest| rest.is_empty() || rest.starts_with(['"', '\'', '}']))
}

/// The top-level key that identifies each schema.
const SCHEMA_KEYS: [(Format, &str); 3] =
    [(Format::Bqm, "variable_labels"), (Format::Bqpjson, "variable_ids"), (Format::NodeLink, "nodes")];

/// The format of `text`, if it is JSON of a supported schema.
pub(super) fn find_format(text: &str) -> Option<Format> {
    let contains_schema_key = |(_, key): &(Format, &str)| has_signature(text) && text.contains(&format!("\"{key}\""));
    let mut candidates: Vec<_> = SCHEMA_KEYS.into_iter().filter(contains_schema_key).collect();
    // Metadata and labels may contain another schema's key.
    if candidates.len() > 1
        && let Ok(members) = serde_json::from_str::<foldhash::HashMap<String, IgnoredAny>>(text)
    {
        candidates.retain(|(_, key)| members.contains_key(*key));
    }
    candidates.first().map(|&(format, _)| format)
}

/// JSON of no supported schema, or a printed dictionary.
pub(super) fn detect_other(text: &str) -> RuleOutcome {
    if !has_signature(text) {
        return RuleOutcome::No;
    }
    ambiguous!(
        text,
        "expected the JSON of dimod's `bqm.to_serializable()`, of bqpjson or of NetworkX's `node_link_data`"
    )
}

/// Deserialises `bytes`. `schema` names the expected content in an error message.
pub(super) fn parse<T: DeserializeOwned>(bytes: &[u8], schema: &str) -> ParseResult<T> {
    serde_json::from_slice(bytes).map_err(|cause| {
        ParseError::new(format!("expected {schema}: {}", cause.to_string().replace(char::is_control, " ")))
    })
}

/// The text of a label. Tuples are stored as arrays.
pub(super) fn format_label(value: &Value) -> String {
    match value {
        Value::String(name) => name.clone(),
        Value::Array(items) => format!("({})", items.iter().map(format_label).collect::<Vec<_>>().join(", ")),
        other => other.to_string(),
    }
}

/// The labels of these distinct `values`, which keep their types, and the vertex index of each value.
pub(super) fn order_typed_labels(values: Vec<Value>) -> ParseResult<(Labels, Vec<u32>)> {
    let names: Vec<_> = values.iter().map(format_label).collect();
    let (mut labels, indices) = order_labels(&names)?;
    let mut ordered = vec![None; labels.len()];
    for ((value, &index), name) in values.into_iter().zip(&indices).zip(&names) {
        if ordered[index as usize].replace(value).is_some() {
            bail!("two vertices have the label {}", quote(name));
        }
    }
    labels.set_json(ordered.into_iter().flatten().collect());
    Ok((labels, indices))
}
