//! Blocks of bit-packed chains, and the single-site updates that advance them.
//!
//! A [`Sweeper`] holds what is fixed in a run; a [`Block`] is the state of up to 512 chains and nothing else.
//! Every method takes its random numbers from a [`Key`](crate::key::Key) that the caller makes unique to its purpose,
//! block and sweep. Neither `parallel`, which distributes one block's work over the current rayon pool, nor the SIMD
//! level changes a bit.
//!
//! ```
//! use heatbath_engine::chains::{Readings, Scan, SimdLevel, Start, Sweeper};
//! use heatbath_engine::{Key, Model};
//!
//! let model = Model::generated("tree:n=1000,d=3", 0.3)?;
//! let sweeper = Sweeper::new(&model, 512, true, SimdLevel::Auto)?;
//! let key = Key::new(1);
//! let mut block = sweeper.start(512, Start::Random, key.named("start"));
//! for sweep in 0..50 {
//!     sweeper.update(&mut block, Scan::Sweep, key.at(sweep), false);
//! }
//! let mut readings = Readings::default();
//! sweeper.measure(&block, &mut readings, false);
//! let correlation = readings.edge_correlation.iter().sum::<f64>() / 512.0;
//! assert!((correlation - 0.3f64.tanh()).abs() < 0.01);
//! # Ok::<(), heatbath_engine::Error>(())
//! ```

mod adder;
mod block;
mod chunks;
mod cluster;
mod conflict_filter;
mod counted;
mod fold;
mod glauber;
mod instructions;
mod interop;
mod kernel;
pub(crate) mod level;
pub mod limits;
mod logistic;
mod measure;
mod metropolis;
mod noise;
mod packed_spins;
mod packing_info;
mod pass;
mod plan;
mod probability;
mod raw;
mod select;
mod serial;
mod state;
mod sweeper;
mod tables;
#[cfg(test)]
mod tests;

pub use block::{Block, GROUPS, LANES, Lanes};
pub(crate) use block::{Word, set_bits};
pub use cluster::Clusters;
pub use glauber::Scan;
pub use measure::{ChainSums, EnergyPrecision, Readings, Tally};
pub(crate) use measure::{ConditionalTally, Reference};
pub use metropolis::UpdateRule;
pub(crate) use noise::Noise;
pub use plan::BlockPlan;
pub(crate) use probability::is_plus;
pub use probability::{tail_threshold, threshold};
pub use state::Start;
pub use sweeper::Sweeper;
pub use tables::{Tables, Values};

pub use crate::compute::SimdLevel;
