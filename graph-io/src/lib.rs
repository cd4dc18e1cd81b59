//! Graphs, generators and file formats for the heatbath Ising sampler.
//!
//! A [`Graph`] comes from [`read`], which detects a file's format from its content, from a [`Generator`], or from
//! [`Graph::from_edges`]. A [`Destination`] writes one. Ambiguous input is an [`Error`], and so is an allocation that
//! would exceed the available [`memory`].
//!
//! Parallel work runs in the rayon pool of the calling thread. Outside a pool, each call creates its own.

#![warn(missing_docs)]

mod arrays;
mod assemble;
mod byte_size;
mod column_selection;
mod contents;
mod conventions;
mod error;
mod formats;
mod generate;
mod graph;
mod input;
mod label_order;
mod labels;
mod loaded;
pub mod memory;
mod npy;
mod numbering;
mod options;
mod output_file;
mod parsed_graph;
mod read;
mod table;
mod text;
mod thread_pool;
mod vertex_files;
mod write;

pub use arrays::{Arrays, Terms};
pub use column_selection::ColumnSelection;
pub use contents::Contents;
pub use error::Error;
pub use generate::Generator;
pub use graph::{Graph, MAX_VERTICES};
pub use labels::{Label, Labels};
pub use loaded::{Loaded, ReadReport};
pub use options::{Duplicates, Format, ReadOptions, SelfLoops, Vartype};
pub use output_file::OutputFile;
pub use read::{read, read_bytes};
pub use text::escape_csv_cell;
pub use vertex_files::{read_pins, read_states, read_vertex_values};
pub use write::Destination;
