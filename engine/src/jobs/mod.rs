//! The jobs that several commands and pilots give to the driver.

mod bond_start;
mod continuation;
mod initial_states;
mod running_estimates;
mod sample_sums;
mod sampling;
mod series;
mod state_summary;

pub use continuation::ContinuationJob;
pub use sample_sums::SampleSums;
pub use sampling::{EXACT_START, SampleInputs, SamplingJob};
pub use series::SeriesJob;
pub use state_summary::{StateSummaryJob, count_free_spins};
