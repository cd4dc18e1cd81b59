//! A block's running sums. They depend on its measurements alone, not on where the run paused.

use std::ops::Range;

use super::{Binning, LaneSums, Moments, Table};
use crate::chains::Readings;

/// The index of each measured quantity in a cell of a [`Table`].
pub mod series {
    pub const MAGNETIZATION: usize = 0;
    pub const ABS_MAGNETIZATION: usize = 1;
    pub const MAGNETIZATION_SQUARED: usize = 2;
    pub const ENERGY: usize = 3;
    pub const EDGE_CORRELATION: usize = 4;
    pub const STAGGERED: usize = 5;
    pub const OVERLAP_SQUARED: usize = 6;
    pub const OVERLAP_FOURTH: usize = 7;
    /// The first of the caller's own observables.
    pub const CUSTOM: usize = 8;
}

/// The measurements of one block so far.
pub struct Record {
    pub(crate) binning: Binning,
    /// The block's chains, numbered within the run.
    pub(crate) chains: Range<usize>,
    /// The sums of the unfinished batch, for each series.
    pub(crate) open: Vec<LaneSums>,
    pub(crate) closed: Table,
}

impl Record {
    /// An empty record of `chains`, with `custom` observables of the caller's.
    pub fn new(binning: Binning, chains: Range<usize>, custom: usize) -> Self {
        let count = series::CUSTOM + custom;
        Self {
            open: vec![LaneSums::default(); count],
            closed: Table::new(count, binning.strands(&chains)),
            binning,
            chains,
        }
    }

    /// The most memory that a record of `chains` chains takes.
    pub fn estimate_bytes(binning: Binning, chains: usize, custom: usize) -> usize {
        let cells = (chains.div_ceil(binning.width) + 1) * binning.max_batches;
        (series::CUSTOM + custom) * (chains + cells) * size_of::<Moments>()
    }

    /// Adds one measurement. `custom` has a row of values for each of the caller's observables.
    #[inline(always)]
    pub fn add(&mut self, readings: &Readings, custom: &[f64]) {
        let open = &mut self.open;
        open[series::MAGNETIZATION].add(&readings.magnetization, |m| m);
        open[series::ABS_MAGNETIZATION].add(&readings.magnetization, f64::abs);
        open[series::MAGNETIZATION_SQUARED].add(&readings.magnetization, |m| m * m);
        open[series::ENERGY].add(&readings.energy, |e| e);
        open[series::EDGE_CORRELATION].add(&readings.edge_correlation, |c| c);
        open[series::STAGGERED].add(&readings.staggered, f64::abs);
        open[series::OVERLAP_SQUARED].add(&readings.overlap, |q| q * q);
        open[series::OVERLAP_FOURTH].add(&readings.overlap, |q| (q * q) * (q * q));
        for (sums, values) in open[series::CUSTOM..].iter_mut().zip(custom.chunks(self.chains.len())) {
            sums.add(values, |x| x);
        }
        if open[0].count() == self.closed.batch_length as f64 {
            self.close_batch();
        }
    }

    fn close_batch(&mut self) {
        self.closed.batches.push(self.summarize_open_batch());
        self.open.iter_mut().for_each(LaneSums::clear);
        if self.closed.batches.len() == self.binning.max_batches {
            self.closed.coarsen();
        }
    }

    /// Every measurement so far.
    pub fn to_table(&self) -> Table {
        let mut table = self.closed.clone();
        if self.open[0].count() > 0.0 {
            table.batches.push(self.summarize_open_batch());
        }
        table
    }

    fn summarize_open_batch(&self) -> Vec<Moments> {
        let lane = |strand: usize| (strand * self.binning.width).saturating_sub(self.chains.start);
        let mut cells = Vec::with_capacity(self.closed.strands.len() * self.open.len());
        for strand in self.closed.strands.clone() {
            let (from, to) = (lane(strand), lane(strand + 1));
            cells.extend(self.open.iter().enumerate().map(|(index, sums)| match index {
                // A pair goes to the strand of its first chain. Pairs share no chain, so these cells stay independent.
                series::OVERLAP_SQUARED | series::OVERLAP_FOURTH => sums.pool_lanes(from.div_ceil(2)..to.div_ceil(2)),
                _ => sums.pool_lanes(from..to),
            }));
        }
        cells
    }
}
