//! The schema of version 1, which release 0.1.0 wrote. The stored names and types are frozen.
//!
//! Its spins are in the layout, block width and tiling of that release, which it does not record.

use std::ops::Range;

use serde::Deserialize;
use serde_bytes::ByteBuf;
use serde_json::Value;

use super::head;
use super::schema::{Load, schema};
use crate::options::Dynamics;
use crate::run::Ending;
use crate::{backend, cftp, chains, diagnostics, dynamics, estimate, run};

schema! { read
    struct Head => head::Head {
        options: Value, note: Value, transient => is_transient: bool, fingerprint: Option<u32>, seconds: f64,
        attempt => job: Option<Underway>
    }
    struct Stretch => head::JournalRange { start: u64, end: u64, checksum: u32 }
    struct RunState => run::RoundState {
        goal => next_check_step: u64, until => end_time: u64, measured => is_measured: bool, ending: Option<Ending>
    }
    struct Schedule => run::RunPlan {
        key: [u64; 2], dynamics: Dynamics, reason: Option<String>, ladder: Option<Ladder>, theta: Option<f64>,
        only_sweeps: bool, chains => chain_count: usize, origin: Origin, burn_in: u64, sweeps: Option<u64>,
        measure_every: u64, thin: Option<u64>, precision: Option<f64>, snapshots => snapshot_times: Option<[u64; 2]>;
        elimination; count_every; spent_cost; allows_fast_estimators
    }
    enum Origin => run::Origin {
        Exact { first_horizon: u64 }, Dispersed { settling => equilibration_sweeps: u64 }, Random, Plus, Minus, Given
    }
    struct Ladder => dynamics::Ladder { coldness => beta_ratios: Vec<f64>, sweeps => sweeps_per_swap: u64 }
    struct Pilot => cftp::CouplingPilot {
        met: bool, lanes: usize, sweeps: u64, first_horizon: Option<u64>, coupling_times: Option<CouplingTimes>,
        undecided: Vec<(u64, f64)>
    }
    struct CouplingTimes => cftp::CouplingTimes { min: u64, median: u64, mean: f64, max: u64 }

    struct State => dynamics::BlockState { block: Block, replicas: Option<Replicas>; lower_block }
    struct Block => chains::Block { chains: usize, width: usize, words: ByteBuf }
    struct Replicas => dynamics::Replicas<chains::Block> {
        hotter: Vec<Block>, logs => histories: Vec<Log>, rounds => step_count: u64, round_trips => round_trip_count: u64
    }
    struct Log => dynamics::RungHistory { marks => flags: Marks, swaps => swap_counts: [u64; 2] }
    struct Marks => dynamics::ReplicaFlags {
        renewed: [u64; 8], rising => ascending: [u64; 8], returning => descending: [u64; 8]
    }

    struct Record => estimate::Record { binning: Binning, chains: Range<usize>, open: Vec<LaneSums>, closed: Table }
    struct Binning => estimate::Binning { width: usize, most_batches => max_batches: usize, few => has_few_chains: bool }
    struct LaneSums => estimate::LaneSums { count: f64, origin: Vec<f64>, sum: Vec<f64>, squares: Vec<f64> }
    struct Table => estimate::Table { series: usize, strands: Range<usize>, batch_length: u64, batches: Vec<Vec<Moments>> }
    struct Moments => estimate::Moments { count: f64, mean: f64, squares: f64 }
    struct ItemTally => estimate::ItemTally {
        open: Tally, open_length: u64, measurements => measurement_count: u64, batched => is_batched: bool,
        closed: ItemSums
    }
    struct Tally => chains::Tally { of_edges: bool, groups: usize, counts: Vec<u32> }
    struct ItemSums => estimate::ItemSums {
        items: Items, trials: f64, squared_trials: f64, sums: Vec<[f64; 3]>; conditionals; errors
    }
    enum Items => backend::Items { Vertices, Edges }

    struct Memory => diagnostics::SelfOverlap { signed: Moments, squared: Moments }
    struct Outlier => diagnostics::Outlier { vertex: u32, surprise => neg_log_p: f64, tests => test_count: f64 }
}

impl Load<estimate::OpenTally> for Tally {
    fn load(self) -> estimate::OpenTally {
        estimate::OpenTally::Counts { tally: self.load() }
    }
}

#[derive(serde::Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Underway {
    failed: Vec<Dynamics>,
    coupling: Option<Pilot>,
    schedule: Schedule,
    state: RunState,
    journal: Stretch,
    seconds: f64,
}

impl Load<head::JobRecord> for Underway {
    fn load(self) -> head::JobRecord {
        let Self { failed, coupling, schedule, state, journal, seconds } = self;
        let progress =
            run::SampleProgress { plan: schedule.load(), coupling_pilot: coupling.load(), failed_dynamics: failed };
        let progress = head::CommandProgress::Sample { progress };
        head::JobRecord { progress, rounds: state.load(), packing: None, journal: journal.load(), seconds }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Unit {
    index: usize,
    time: u64,
    state: Option<State>,
    horizon: Option<u64>,
    measurements: u64,
    measured_at: Option<u64>,
    record: Record,
    tallies: Vec<ItemTally>,
    levels: [LaneSums; 4],
    past: Option<Vec<[u64; 8]>>,
    evidence: Evidence,
}

/// Its fields `spreads` and `traffic` always hold their defaults.
#[derive(Deserialize)]
struct Evidence {
    memory: Memory,
    outlier: Outlier,
}

impl Load<run::BlockRun<run::SampleAccumulator>> for Unit {
    fn load(self) -> run::BlockRun<run::SampleAccumulator> {
        let accumulator = run::SampleAccumulator {
            horizon: self.horizon,
            measurement_count: self.measurements,
            last_measured_time: self.measured_at,
            record: self.record.load(),
            tallies: self.tallies.load(),
            chain_sums: self.levels.load(),
            first_snapshot: self.past.load(),
            self_overlap: self.evidence.memory.load(),
            outlier: self.evidence.outlier.load(),
            draws: Default::default(),
        };
        run::BlockRun { index: self.index, time: self.time, state: self.state.load(), accumulator }
    }
}
