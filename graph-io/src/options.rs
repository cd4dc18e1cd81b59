//! Options for reading a file.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{ColumnSelection, Error};

/// An enum that has the same names in text, in serde and on the command line.
macro_rules! choice {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal $(| $alias:literal)*,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
        #[serde(try_from = "String")]
        pub enum $name {
            $(
                $(#[$variant_meta])*
                #[serde(rename = $text)]
                #[cfg_attr(feature = "clap", value(name = $text $(, alias = $alias)*))]
                $variant,
            )*
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                match text.trim().to_lowercase().as_str() {
                    $($text $(| $alias)* => Ok(Self::$variant),)*
                    _ => Err(Error::Invalid(format!("`{text}` is not one of {}", [$($text),*].join(", ")))),
                }
            }
        }

        impl TryFrom<String> for $name {
            type Error = Error;

            fn try_from(text: String) -> Result<Self, Error> {
                text.parse()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $text,)* })
            }
        }
    };
}

choice! {
    /// A file format.
    Format {
        /// Rows of two vertices and perhaps a weight: SNAP, KONECT, CSV, TSV
        EdgeList = "edge-list" | "edgelist" | "edges" | "snap" | "konect" | "csv" | "tsv",
        /// Matrix Market
        MatrixMarket = "matrix-market" | "mtx",
        /// METIS or Chaco adjacency lists
        Metis = "metis",
        /// DIMACS, with a `p edge` line
        Dimacs = "dimacs",
        /// Gset or rudy: `n m`, then m weighted edges
        Gset = "gset" | "rudy",
        /// GraphML
        Graphml = "graphml",
        /// GML
        Gml = "gml",
        /// Gephi's GEXF
        Gexf = "gexf",
        /// NetworkX's node-link JSON
        NodeLink = "node-link",
        /// Pajek
        Pajek = "pajek",
        /// A dense square matrix, with or without names
        Matrix = "matrix" | "dense",
        /// A SciPy sparse matrix
        Npz = "npz",
        /// A dimod model in COO text
        Coo = "coo" | "dimod-coo",
        /// A dimod BinaryQuadraticModel, as JSON or in its binary file
        Bqm = "bqm" | "bqm-json" | "dimod",
        /// A qbsolv QUBO
        Qbsolv = "qbsolv" | "qubo",
        /// An OR-Library QUBO: one triangle of a symmetric Q, with x'Qx to maximise
        OrLibrary = "or-library" | "orlib",
        /// A Biq Mac QUBO: one triangle of a symmetric Q, with x'Qx to minimise
        BiqMac = "biq-mac" | "biqmac",
        /// An unconstrained binary program in CPLEX LP format
        Lp = "lp",
        /// A bqpjson model
        Bqpjson = "bqpjson",
        /// A UAI Markov network
        Uai = "uai",
        /// heatbath's binary file
        Csr = "csr" | "binary",
    }
}

impl Format {
    /// Whether the format defines the signs and variables of a model, so that [`ReadOptions::energy`] adds nothing.
    pub fn is_model_format(self) -> bool {
        use Format::*;
        matches!(self, Coo | Bqm | Qbsolv | OrLibrary | BiqMac | Lp | Bqpjson | Uai)
    }
}

choice! {
    /// How to merge a pair that a graph file lists more than once, in either direction.
    #[derive(Default)]
    Duplicates {
        /// One edge if the weights are equal, and otherwise an error
        #[default]
        Error = "error",
        /// The sum of the weights
        Sum = "sum",
        /// The mean of the weights
        Mean = "mean",
        /// The least weight
        Min = "min",
        /// The greatest weight
        Max = "max",
        /// The weight listed first
        First = "first",
        /// The weight listed last
        Last = "last",
    }
}

choice! {
    /// How to interpret a weighted loop in a graph file.
    #[derive(Default)]
    SelfLoops {
        /// An error, since it may be a field
        #[default]
        Error = "error",
        /// Nothing
        Drop = "drop" | "ignore",
        /// The vertex's field
        Field = "field" | "fields",
    }
}

choice! {
    /// The values that a file's variables take.
    #[derive(Default)]
    Vartype {
        /// -1 and +1
        #[default]
        Spin = "spin",
        /// 0 and 1
        Binary = "binary",
    }
}

/// How to read a file. With the defaults, ambiguous input is an error.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ReadOptions {
    /// The format. `None` detects it from the content.
    pub format: Option<Format>,
    /// How to merge a repeated pair in a graph file.
    pub duplicates: Duplicates,
    /// How to interpret a weighted loop in a graph file.
    pub self_loops: SelfLoops,
    /// Whether to use a graph file's topology only.
    pub unweighted: bool,
    /// The variables of an energy whose file does not declare them.
    pub vartype: Option<Vartype>,
    /// Whether a graph file's numbers are the terms of an energy to minimise, with linear terms as loops.
    pub energy: bool,
    /// The columns of an edge list. `None` detects them.
    pub columns: Option<ColumnSelection>,
}
