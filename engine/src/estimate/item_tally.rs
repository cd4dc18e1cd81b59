//! One block's measurements of each vertex or edge. Each group of its chains is a *cell*, and where the groups are
//! few, each long batch of a group's measurements is one.

use rayon::prelude::*;

use super::items::{ConditionalSums, ItemSums};
use crate::backend::{Counts, Items};
use crate::chains::{Block, ConditionalTally, Sweeper, Tally};
use crate::error::Result;

/// With fewer groups than this in a run, time is split into batches.
const MIN_GROUPS: usize = 9;
/// A batch ends when its length times this reaches the number of all measurements, so late batches dominate the error.
const BATCH_DIVISOR: u64 = 16;
/// The longest batch, whose counts fit in a [`Tally`] with room to spare.
const MAX_BATCH_LENGTH: u64 = 1 << 26;
/// The minimum number of items that are worth handing to another thread.
const MIN_TASK_ITEMS: usize = 1 << 14;

/// The measurements of an unfinished batch.
pub enum OpenTally {
    Counts { tally: Tally },
    Conditionals { tally: ConditionalTally },
}

/// One block's running sums.
pub struct ItemTally {
    pub(crate) open: OpenTally,
    pub(crate) open_length: u64,
    pub(crate) measurement_count: u64,
    pub(crate) is_batched: bool,
    pub(crate) closed: ItemSums,
}

impl ItemTally {
    /// Empty sums for `block`, which is one of `block_count`. With `is_conditional` they are of the conditional
    /// probabilities of the vertices, and accept only [`Counts::FromSpins`].
    pub fn new(
        items: Items,
        is_conditional: bool,
        sweeper: &Sweeper,
        block: &Block,
        block_count: usize,
    ) -> Result<Self> {
        let open = if is_conditional {
            OpenTally::Conditionals { tally: sweeper.create_conditional_tally(block) }
        } else {
            OpenTally::Counts { tally: sweeper.create_tally(block, items == Items::Edges)? }
        };
        let is_batched = Self::is_batched(block.groups().len() * block_count);
        Ok(Self { open, open_length: 0, measurement_count: 0, is_batched, closed: ItemSums::new(items) })
    }

    /// Whether a run with this many groups of chains splits time into batches.
    pub fn is_batched(groups: usize) -> bool {
        groups < MIN_GROUPS
    }

    /// The memory of one block's sums, and of their copies on the way to the coordinator.
    pub fn estimate_bytes(items: Items, is_conditional: bool, sweeper: &Sweeper, chain_count: usize) -> usize {
        let (open_bytes, item_bytes) = if is_conditional {
            (sweeper.estimate_conditional_bytes(chain_count), size_of::<[f64; 5]>())
        } else {
            (sweeper.tally_bytes(chain_count, items == Items::Edges), size_of::<[f64; 3]>())
        };
        open_bytes + 3 * items.count(sweeper) * item_bytes
    }

    /// The most measurements that one call of [`Self::add`] may cover.
    pub fn max_added_measurements(&self) -> u64 {
        if self.is_batched { 1 } else { MAX_BATCH_LENGTH / 2 }
    }

    pub fn add(&mut self, sweeper: &Sweeper, block: &Block, counts: Counts) {
        let parallel = matches!(counts, Counts::FromSpins { parallel: true });
        let added = match (&mut self.open, counts) {
            (OpenTally::Counts { tally }, _) => counts.add_to(tally, sweeper, block),
            (OpenTally::Conditionals { tally }, Counts::FromSpins { .. }) => {
                sweeper.add_conditionals(block, tally, parallel);
                1
            }
            (OpenTally::Conditionals { .. }, Counts::Rows { .. }) => unreachable!("a device only counts spins"),
        };
        self.open_length += added;
        self.measurement_count += added;
        let ends_batch = self.is_batched && self.open_length * BATCH_DIVISOR >= self.measurement_count;
        if ends_batch || self.open_length >= MAX_BATCH_LENGTH {
            self.open.add_to(&mut self.closed, sweeper, block, self.open_length, parallel);
            match &mut self.open {
                OpenTally::Counts { tally } => tally.clear(),
                OpenTally::Conditionals { tally } => tally.clear(),
            }
            self.open_length = 0;
        }
    }

    /// Every measurement so far. There must be one.
    pub fn summarize(&self, sweeper: &Sweeper, block: &Block, parallel: bool) -> ItemSums {
        let mut sums = self.closed.clone();
        self.open.add_to(&mut sums, sweeper, block, self.open_length, parallel);
        sums
    }
}

impl OpenTally {
    /// Adds a cell of `length` measurements for each group to `totals`.
    fn add_to(&self, totals: &mut ItemSums, sweeper: &Sweeper, block: &Block, length: u64, parallel: bool) {
        let trials: Vec<f64> = block.groups().iter().map(|group| group.len() as f64 * length as f64).collect();
        totals.trials += trials.iter().sum::<f64>();
        totals.squared_trials += trials.iter().map(|w| w * w).sum::<f64>();
        let item_count = totals.items.count(sweeper);
        totals.sums.resize(item_count, [0.0; 3]);
        let add_cell = |sums: [f64; 3], (c, w): (f64, &f64)| [sums[0] + c, sums[1] + c * c, sums[2] + c * w];
        match self {
            Self::Counts { tally } => for_each_item(&mut totals.sums, parallel, |item, sums| {
                *sums = sweeper.counts(tally, item).iter().map(|&c| f64::from(c)).zip(&trials).fold(*sums, add_cell);
            }),
            Self::Conditionals { tally } => {
                let conditionals = totals.conditionals.get_or_insert_with(|| ConditionalSums {
                    term_count: 0.0,
                    origins: (0..item_count)
                        .map(|vertex| sweeper.get_conditional_cells(tally, vertex).origin)
                        .collect(),
                    squares: vec![0.0; item_count],
                });
                conditionals.term_count += trials.len() as f64 * length as f64;
                for_each_item(&mut conditionals.squares, parallel, |vertex, squares| {
                    let cells = sweeper.get_conditional_cells(tally, vertex);
                    *squares += cells.scale * cells.scale * cells.squares;
                });
                for_each_item(&mut totals.sums, parallel, |vertex, sums| {
                    let cells = sweeper.get_conditional_cells(tally, vertex);
                    *sums = cells.sums.iter().map(|sum| cells.scale * sum).zip(&trials).fold(*sums, add_cell);
                });
            }
        }
    }
}

fn for_each_item<T: Send>(values: &mut [T], parallel: bool, update: impl Fn(usize, &mut T) + Sync) {
    if parallel {
        values.par_iter_mut().enumerate().with_min_len(MIN_TASK_ITEMS).for_each(|(item, value)| update(item, value));
    } else {
        values.iter_mut().enumerate().for_each(|(item, value)| update(item, value));
    }
}
