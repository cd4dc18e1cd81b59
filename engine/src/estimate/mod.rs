//! Estimates with standard errors, from sums over chains.
//!
//! A block adds its measurements to a [`Record`], which pools them into a [`Table`] of strands (ranges of chains) by
//! batches (ranges of measurements). Tables merge in block order, and the jackknife over their cells gives the errors.

mod floor;
mod item_errors;
mod item_floor;
mod item_tally;
mod items;
mod jackknife;
mod moments;
mod observable;
mod record;
mod report;
mod shrinkage;
mod table;

pub use floor::{ErrorFloor, SampleSize};
pub use item_tally::{ItemTally, OpenTally};
pub use items::{ConditionalSums, ItemEstimates, ItemSums};
pub use moments::{LaneSums, Moments};
pub use observable::{Chains, Observable, UNPACKED_CHAINS, split_range};
pub use record::{Record, series};
pub use report::{Estimate, Estimates};
pub use table::{Binning, MANY_BLOCKS, Table};
