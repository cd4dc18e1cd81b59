//! Moments of every series, by strand of chains and batch of measurements. Its size is bounded however long the run.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Moments;

/// The most strands in a run. Errors taken from their spread are accurate to 4%.
const MAX_STRANDS: usize = 256;
/// From this many chains on, their spread alone gives the errors.
const MANY_CHAINS: usize = 128;
/// With fewer chains, about this many cells are kept in all.
const CELLS: usize = 2048;
/// The blocks from which whole blocks are enough strands.
pub const MANY_BLOCKS: usize = 32;

/// How a run's measurements are sorted into cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binning {
    /// The chains in a strand.
    pub width: usize,
    /// The number of batches at which adjacent ones are merged. It is even.
    pub max_batches: usize,
    /// Whether there are too few strands for errors, so that autocorrelation must give them.
    pub has_few_chains: bool,
}

impl Binning {
    /// The binning of `chains` chains, of which `correlated` consecutive ones need not be independent.
    pub fn new(chains: usize, correlated: usize) -> Self {
        let unit = if chains >= MANY_BLOCKS * correlated { correlated } else { 1 };
        let has_few_chains = chains < MANY_CHAINS;
        Self {
            width: chains.div_ceil(MAX_STRANDS).next_multiple_of(unit),
            max_batches: if has_few_chains { (CELLS / chains.max(2)).next_power_of_two() } else { 4 },
            has_few_chains,
        }
    }

    /// The strands that hold some of `chains`.
    pub fn strands(&self, chains: &Range<usize>) -> Range<usize> {
        chains.start / self.width..chains.end.div_ceil(self.width)
    }
}

/// The cells of some consecutive strands.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Table {
    pub(crate) series: usize,
    pub(crate) strands: Range<usize>,
    /// The measurements in each batch but the last, which may have fewer.
    pub(crate) batch_length: u64,
    /// For each batch, a row of `series` moments for each strand.
    pub(crate) batches: Vec<Vec<Moments>>,
}

impl Table {
    pub(super) fn new(series: usize, strands: Range<usize>) -> Self {
        Self { series, strands, batch_length: 1, batches: Vec::new() }
    }

    /// Merges the batches in pairs.
    pub(super) fn coarsen(&mut self) {
        let mut batches = std::mem::take(&mut self.batches).into_iter();
        while let Some(mut first) = batches.next() {
            merge_rows(&mut first, &batches.next().unwrap_or_default());
            self.batches.push(first);
        }
        self.batch_length *= 2;
    }

    /// Adds the table of later chains.
    pub fn merge(&mut self, mut other: Self) {
        if other.batches.is_empty() {
            return;
        }
        if self.batches.is_empty() {
            *self = other;
            return;
        }
        // Only an interrupted run has blocks of different lengths.
        while self.batch_length != other.batch_length {
            if self.batch_length < other.batch_length { self.coarsen() } else { other.coarsen() }
        }
        self.strands.end = other.strands.end;
        self.batches.resize(self.batches.len().max(other.batches.len()), Vec::new());
        for batch in &mut self.batches {
            batch.resize(self.strands.len() * self.series, Moments::default());
        }
        let first = (other.strands.start - self.strands.start) * self.series;
        for (batch, added) in self.batches.iter_mut().zip(&other.batches) {
            merge_rows(&mut batch[first..], added);
        }
    }

    /// The moments of each series over all cells.
    pub fn compute_totals(&self) -> Vec<Moments> {
        let mut totals = vec![Moments::default(); self.series];
        for cell in self.batches.iter().flat_map(|batch| batch.chunks(self.series)) {
            merge_rows(&mut totals, cell);
        }
        totals
    }

    /// The first quarter of the batches and the rest, if there are two.
    pub fn split_early_and_late(&self) -> Option<[Self; 2]> {
        let (early, late) = self.batches.split_at(self.batches.len().div_ceil(4));
        let part =
            |batches: &[Vec<Moments>]| Self { batches: batches.to_vec(), strands: self.strands.clone(), ..*self };
        (!late.is_empty()).then(|| [part(early), part(late)])
    }
}

pub(super) fn merge_rows(into: &mut [Moments], from: &[Moments]) {
    for (into, from) in into.iter_mut().zip(from) {
        into.merge(from);
    }
}
