//! The result of reading a file.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Format, Graph};

/// What a file holds. The log weight of spins s is Σ w s s + Σ h s + offset.
///
/// Model files are converted to that form. A graph file's numbers are as it gives them, whatever its variables are.
#[derive(Clone, Debug)]
pub struct Loaded {
    /// The graph, with the weights w.
    pub graph: Graph,
    /// The field h at each vertex, if the file has fields.
    pub fields: Option<Vec<f64>>,
    /// The constant term.
    pub offset: f64,
    /// The vertices that the file holds fixed, ascending, each with its spin.
    pub pins: Vec<(u32, i8)>,
    /// Whether the file is a whole model, with its own signs and variables, and not just a graph.
    pub is_model: bool,
    /// Whether the file lists weights, even if all are 1 and the graph therefore stores none.
    pub has_weights: bool,
    /// How the file was interpreted.
    pub report: ReadReport,
}

/// How a file was interpreted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReadReport {
    /// The format.
    pub format: Format,
    /// `gzip`, `zstd`, `xz` or `bzip2`.
    pub compression: Option<String>,
    /// The loops that were left out.
    pub loops_dropped: usize,
    /// The listed pairs that repeat an earlier one, in either direction.
    pub edges_merged: usize,
    /// What else was skipped or inferred.
    pub notes: Vec<String>,
}

impl fmt::Display for ReadReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.format)?;
        if let Some(compression) = &self.compression {
            write!(f, " ({compression})")?;
        }
        for (count, noun, verb) in
            [(self.loops_dropped, "loop", "dropped"), (self.edges_merged, "repeated edge", "merged")]
        {
            if count > 0 {
                write!(f, ", {count} {noun}{} {verb}", if count == 1 { "" } else { "s" })?;
            }
        }
        self.notes.iter().try_for_each(|note| write!(f, "; {note}"))
    }
}
