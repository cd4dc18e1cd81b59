//! An explicit choice of an edge list's columns.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// The two vertex columns of an edge list and optionally its weight column, each by name or counted from 1.
///
/// The text form is `U,V` or `U,V,W`. Deserialisation also accepts a list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "serde_json::Value")]
pub struct ColumnSelection(pub(crate) Vec<String>);

impl ColumnSelection {
    /// Whether any column is selected by name.
    pub(crate) fn has_names(&self) -> bool {
        self.0.iter().any(|column| column.parse::<usize>().is_err())
    }
}

impl FromStr for ColumnSelection {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let columns: Vec<_> = text.split(',').map(|column| column.trim().to_owned()).collect();
        let is_valid = |column: &String| !column.is_empty() && column.parse::<i64>().unwrap_or(1) > 0;
        if !(2..=3).contains(&columns.len()) || !columns.iter().all(is_valid) {
            return Err(Error::Invalid(format!("`{text}` is not U,V or U,V,W, each a name or a number from 1")));
        }
        Ok(Self(columns))
    }
}

impl TryFrom<serde_json::Value> for ColumnSelection {
    type Error = Error;

    fn try_from(value: serde_json::Value) -> Result<Self, Error> {
        let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        let names = items.iter().map(|item| item.as_str().map_or_else(|| item.to_string(), String::from));
        names.collect::<Vec<_>>().join(",").parse()
    }
}

impl fmt::Display for ColumnSelection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.join(","))
    }
}

impl From<ColumnSelection> for String {
    fn from(columns: ColumnSelection) -> Self {
        columns.to_string()
    }
}
