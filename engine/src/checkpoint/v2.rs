//! The schema of version 2, which is written now. Unlike version 1 it records how the spins are packed.

use std::ops::Range;

use serde_bytes::ByteBuf;
use serde_json::Value;

use super::schema::{Load, Store, schema};
use super::{fingerprint, head};
use crate::options::Dynamics;
use crate::run::Ending;
use crate::{backend, cftp, chains, diagnostics, dynamics, elimination, estimate, run};

schema! { read_write
    struct Head => head::Head {
        options: Value, note: Value, is_transient: bool, fingerprint: Option<u32>, seconds: f64, job: Option<JobRecord>
    }
    struct JobRecord => head::JobRecord {
        progress: CommandProgress, rounds: RoundState, packing: Option<Packing>, journal: JournalRange, seconds: f64
    }
    enum CommandProgress => head::CommandProgress { Sample { progress: SampleProgress }, LogZ { progress: AisProgress } }
    struct RoundState => run::RoundState { next_check_step: u64, end_time: u64, is_measured: bool, ending: Option<Ending> }
    struct Packing => fingerprint::Packing { block_widths: [usize; 2], tile_counts: Vec<usize>, layout_hash: u32 }
    struct JournalRange => head::JournalRange { start: u64, end: u64, checksum: u32 }

    struct SampleProgress => run::SampleProgress {
        plan: RunPlan, coupling_pilot: Option<CouplingPilot>, failed_dynamics: Vec<Dynamics>
    }
    struct RunPlan => run::RunPlan {
        key: [u64; 2], dynamics: Dynamics, reason: Option<String>, ladder: Option<Ladder>, theta: Option<f64>,
        only_sweeps: bool, chain_count: usize, origin: Origin, burn_in: u64, sweeps: Option<u64>, measure_every: u64,
        thin: Option<u64>, precision: Option<f64>, snapshot_times: Option<[u64; 2]>, elimination: Option<EliminationPlan>,
        count_every: Option<u64>, spent_cost: f64, allows_fast_estimators: bool
    }
    struct EliminationPlan => elimination::EliminationPlan { max_entries: u64, vertex_count: usize }
    enum Origin => run::Origin {
        Exact { first_horizon: u64 }, RandomCluster { first_horizon: u64 }, Eliminated,
        Combined { first_horizons: [u64; 2] }, Dispersed { equilibration_sweeps: u64 }, Random, Plus, Minus, Given
    }
    struct Ladder => dynamics::Ladder { beta_ratios: Vec<f64>, sweeps_per_swap: u64 }
    struct CouplingPilot => cftp::CouplingPilot {
        met: bool, lanes: usize, sweeps: u64, first_horizon: Option<u64>, coupling_times: Option<CouplingTimes>,
        undecided: Vec<(u64, f64)>
    }
    struct CouplingTimes => cftp::CouplingTimes { min: u64, median: u64, mean: f64, max: u64 }

    struct AisProgress => run::AisProgress {
        plan: AisPlan, batch_count: u64, weights: ImportanceWeights, relative_ess: f64, max_heated_log_weight: f64,
        remaining_budget: f64
    }
    struct AisPlan => run::AisPlan {
        key: [u64; 2], path: Vec<f64>, schedule: AisSchedule, cooled_blocks: usize, has_heated_block: bool,
        elimination: Option<EliminationPlan>
    }
    struct AisSchedule => run::AisSchedule { step_count: usize, sweeps_per_step: u64 }
    struct ImportanceWeights => run::ImportanceWeights { count: usize, max_log_weight: f64, sum: f64, squares: f64 }

    struct SampleBlock => run::BlockRun<run::SampleAccumulator> {
        index: usize, time: u64, state: Option<BlockState>, accumulator: SampleAccumulator
    }
    struct AisBlock => run::BlockRun<Vec<f64>> { index: usize, time: u64, state: Option<BlockState>, accumulator: Vec<f64> }
    struct BlockState => dynamics::BlockState { block: Block, lower_block: Option<Block>, replicas: Option<Replicas> }
    struct Block => chains::Block { chains: usize, width: usize, words: ByteBuf }
    struct Replicas => dynamics::Replicas<chains::Block> {
        hotter: Vec<Block>, histories: Vec<RungHistory>, step_count: u64, round_trip_count: u64
    }
    struct RungHistory => dynamics::RungHistory { flags: ReplicaFlags, swap_counts: [u64; 2] }
    struct ReplicaFlags => dynamics::ReplicaFlags { renewed: [u64; 8], ascending: [u64; 8], descending: [u64; 8] }

    struct SampleAccumulator => run::SampleAccumulator {
        horizon: Option<u64>, measurement_count: u64, last_measured_time: Option<u64>, record: Record,
        tallies: Vec<ItemTally>, chain_sums: [LaneSums; 4], first_snapshot: Option<Vec<[u64; 8]>>,
        self_overlap: SelfOverlap, outlier: Outlier; draws
    }
    struct Record => estimate::Record { binning: Binning, chains: Range<usize>, open: Vec<LaneSums>, closed: Table }
    struct Binning => estimate::Binning { width: usize, max_batches: usize, has_few_chains: bool }
    struct LaneSums => estimate::LaneSums { count: f64, origin: Vec<f64>, sum: Vec<f64>, squares: Vec<f64> }
    struct Table => estimate::Table { series: usize, strands: Range<usize>, batch_length: u64, batches: Vec<Vec<Moments>> }
    struct Moments => estimate::Moments { count: f64, mean: f64, squares: f64 }
    struct ItemTally => estimate::ItemTally {
        open: OpenTally, open_length: u64, measurement_count: u64, is_batched: bool, closed: ItemSums
    }
    struct Tally => chains::Tally { of_edges: bool, groups: usize, counts: Vec<u32> }
    enum OpenTally => estimate::OpenTally { Counts { tally: Tally }, Conditionals { tally: ConditionalTally } }
    struct ConditionalTally => chains::ConditionalTally {
        groups: usize, references: Vec<[f32; 2]>, sums: Vec<f64>, squares: Vec<f64>
    }
    struct ItemSums => estimate::ItemSums {
        items: Items, trials: f64, squared_trials: f64, sums: Vec<[f64; 3]>, conditionals: Option<ConditionalSums>; errors
    }
    struct ConditionalSums => estimate::ConditionalSums { term_count: f64, origins: Vec<f64>, squares: Vec<f64> }
    enum Items => backend::Items { Vertices, Edges }

    struct SelfOverlap => diagnostics::SelfOverlap { signed: Moments, squared: Moments }
    struct Outlier => diagnostics::Outlier { vertex: u32, neg_log_p: f64, test_count: f64 }
}
