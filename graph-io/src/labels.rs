//! Vertex labels, and the lookup from label to index.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use crate::Error;
use crate::numbering::{Interner, Names};
use crate::text::{normalize_label, parse_integer};

/// One distinct label for each vertex.
#[derive(Clone, Debug)]
pub struct Labels {
    store: Store,
    /// The JSON value of each label, where a file gave values that the labels' text does not determine.
    json: Option<Arc<[Value]>>,
}

#[derive(Clone, Debug)]
enum Store {
    Range { start: i64, len: usize },
    Ascending(Vec<i64>),
    Names(Names),
}

/// A vertex's label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label<'a> {
    /// A label of a graph whose labels are all integers.
    Integer(i64),
    /// Any other label.
    Text(&'a str),
}

impl Labels {
    fn new(store: Store) -> Self {
        Self { store, json: None }
    }

    /// The labels `start`, `start + 1` and so on, which take no memory.
    pub fn counting(start: i64, len: usize) -> Self {
        Self::new(Store::Range { start, len })
    }

    /// Integer labels, which must be strictly ascending.
    pub fn integers(labels: Vec<i64>) -> Result<Self, Error> {
        if !labels.is_sorted_by(|a, b| a < b) {
            return Err(Error::Invalid("integer labels must be distinct and ascending".into()));
        }
        Ok(match labels[..] {
            [first, .., last] if last.abs_diff(first) >= labels.len() as u64 => Self::new(Store::Ascending(labels)),
            _ => Self::counting(labels.first().copied().unwrap_or(0), labels.len()),
        })
    }

    /// Text labels in the given order, which must be distinct.
    pub fn names<S: AsRef<str>>(labels: impl IntoIterator<Item = S>) -> Result<Self, Error> {
        let mut names = Names::default();
        for (index, label) in labels.into_iter().enumerate() {
            if names.insert(label.as_ref())? as usize != index {
                return Err(Error::Invalid(format!("two vertices have the label `{}`", label.as_ref())));
            }
        }
        Ok(Self::new(Store::Names(names)))
    }

    pub(crate) fn from_names(names: Names) -> Self {
        Self::new(Store::Names(names))
    }

    /// The first label, if the labels are consecutive integers.
    pub(crate) fn range_start(&self) -> Option<i64> {
        if let Store::Range { start, .. } = self.store { Some(start) } else { None }
    }

    /// The number of vertices.
    pub fn len(&self) -> usize {
        match &self.store {
            Store::Range { len, .. } => *len,
            Store::Ascending(labels) => labels.len(),
            Store::Names(names) => names.len(),
        }
    }

    /// Whether there are no vertices.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The label of the vertex with index `vertex`.
    pub fn label(&self, vertex: u32) -> Label<'_> {
        match &self.store {
            Store::Range { start, .. } => Label::Integer(start + i64::from(vertex)),
            Store::Ascending(labels) => Label::Integer(labels[vertex as usize]),
            Store::Names(names) => Label::Text(names.name(vertex)),
        }
    }

    /// The label of `vertex` with the type that a JSON file gave it. A tuple is an array.
    pub fn to_json(&self, vertex: u32) -> Value {
        match (&self.json, self.label(vertex)) {
            (Some(values), _) => values[vertex as usize].clone(),
            (None, Label::Integer(number)) => number.into(),
            (None, Label::Text(name)) => name.into(),
        }
    }

    /// Whether [`Self::to_json`] returns any value that [`Self::label`] does not determine.
    pub fn has_json_types(&self) -> bool {
        self.json.is_some()
    }

    /// Attaches the value that [`Self::to_json`] returns for each vertex.
    pub(crate) fn set_json(&mut self, values: Vec<Value>) {
        if !values.iter().zip(0..).all(|(value, vertex)| *value == self.to_json(vertex)) {
            self.json = Some(values.into());
        }
    }

    /// The labels in index order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Label<'_>> {
        (0..self.len() as u32).map(|vertex| self.label(vertex))
    }

    /// The labels in index order, unless all are integers.
    pub(crate) fn iter_text(&self) -> impl Iterator<Item = &str> {
        self.iter().map_while(|label| if let Label::Text(name) = label { Some(name) } else { None })
    }

    /// The index of the vertex with this label. An integer label may be spelled as in `1e+05` or `7.0`,
    /// and the tuple `(0, a)` as Python prints it, `(0, 'a')`.
    pub fn index(&self, label: &str) -> Option<u32> {
        let index = match &self.store {
            Store::Range { start, len } => {
                usize::try_from(parse_integer(label)?.checked_sub(*start)?).ok().filter(|index| index < len)
            }
            Store::Ascending(labels) => labels.binary_search(&parse_integer(label)?).ok(),
            Store::Names(names) => {
                let as_tuple = || label.starts_with('(').then(|| label.replace('\'', "").replace(",)", ")"));
                return (names.get_id(label).or_else(|| names.get_id(&normalize_label(label))))
                    .or_else(|| names.get_id(&as_tuple()?));
            }
        };
        index.map(|index| index as u32)
    }
}

impl PartialEq for Labels {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl fmt::Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(label) => label.fmt(f),
            Self::Text(label) => label.fmt(f),
        }
    }
}
