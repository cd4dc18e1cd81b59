//! The rule for couplings of one magnitude: count each lane's up neighbours, and compare its uniform number with the
//! threshold for that count, one bit plane at a time.

mod bytes;
mod gathered;
mod indexing;
mod rule;
mod scratch;
mod thresholds;
mod ties;
mod wide;

pub use gathered::update_gathered;
pub use rule::ANY;
pub use scratch::Scratch;
pub use thresholds::{MAX_DEGREE, PLANES, Thresholds};
pub use wide::{WideUpdate, update_by_bytes, update_equal_degree, update_hubs};
