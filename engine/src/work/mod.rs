//! The driver, through which every command and pilot advances its chains.
//!
//! A `Job` supplies a transition, the initial states and an accumulator. The driver advances the job's blocks in
//! *rounds*, on the threads of this process or on the ranks of a [`Network`], and merges their sums in block order. A
//! block's sums cover its whole past, so neither the rounds nor the threads or ranks change a bit of the result. Stop
//! rules and checkpoints act between rounds.

mod advance;
mod checkpointer;
mod clock;
mod distributed;
mod job;
mod local;
mod progress;
mod protocol;
mod rounds;
mod worker;

pub(crate) use self::checkpointer::Checkpointer;
pub(crate) use self::clock::Clock;
pub(crate) use self::distributed::DistributedScheduler;
pub(crate) use self::job::{Job, JobControl, JobShape, RoundTarget, Runtime, Sums};
pub(crate) use self::local::LocalScheduler;
pub use self::protocol::{Network, Request, Response, decode_payload, encode_payload};
pub(crate) use self::rounds::{StopRule, run_job};
pub(crate) use self::worker::{Worker, serve_jobs};
