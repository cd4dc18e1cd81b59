//! Sweep-level operations on blocks of chains: the interface between the algorithms and the hardware.
//!
//! A [`Backend`] loads a model into an [`Executor`], which updates and measures a [`Batch`] of blocks. An executor has
//! no loop over sweeps and no knowledge of commands, stop rules or checkpoints.

mod batch;
mod cpu;
mod executor;
mod observation;

pub use batch::Batch;
pub use cpu::{CpuBackend, CpuExecutor};
pub use executor::{Backend, BatchDemand, BatchLimits, Executor, Features, SweepSpec};
pub use observation::{Counts, Items, Observation, ObservationRequest, Observer, SpinSelection};
