//! Per-vertex files: fields, pins and starting states.

mod pins;
mod spin;
mod states;
mod values;
mod vertex_index;
mod vertex_table;

pub use self::{pins::read_pins, states::read_states, values::read_vertex_values};
