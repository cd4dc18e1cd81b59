//! The memory that this process's eliminations have claimed.
//!
//! Tables are filled over seconds, so the system's own count would let concurrent runs, such as the points of a scan,
//! all pass the same check.

use heatbath_graph_io::memory;
use parking_lot::Mutex;

use super::tree::{BucketTree, Purpose};
use crate::error::Result;

/// Below this size, a claim is too small to matter.
const MIN_RESERVED_BYTES: u128 = 1 << 26;

static RESERVED_BYTES: Mutex<u128> = Mutex::new(0);

/// A claim on memory, which ends when it is dropped.
pub struct Reservation(u128);

impl Reservation {
    /// Fails, with the width and the size, unless the tables for `purpose` fit beside those of other runs.
    pub fn new(tree: &BucketTree, purpose: Purpose) -> Result<Self> {
        let bytes = tree.estimate_bytes(purpose);
        let description = format!("elimination at an induced width of {}", tree.get_width());
        if bytes < MIN_RESERVED_BYTES {
            return Ok(memory::require(bytes, &description).map(|()| Self(0))?);
        }
        let mut reserved_bytes = RESERVED_BYTES.lock();
        memory::require(bytes + *reserved_bytes, &description)?;
        *reserved_bytes += bytes;
        Ok(Self(bytes))
    }

    /// Whether `bytes` would be available if no other run held a claim.
    pub fn would_fit(bytes: u128) -> bool {
        let reserved_bytes = if bytes < MIN_RESERVED_BYTES { 0 } else { *RESERVED_BYTES.lock() };
        memory::require(bytes.saturating_sub(reserved_bytes), "").is_ok()
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.0 > 0 {
            *RESERVED_BYTES.lock() -= self.0;
        }
    }
}
