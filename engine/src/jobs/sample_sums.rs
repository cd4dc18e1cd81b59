//! The sums from which `sample` computes its estimates and diagnostics.

use serde::{Deserialize, Serialize};

use crate::diagnostics::Evidence;
use crate::estimate::{ItemSums, Table};
use crate::work::Sums;

/// The sums of one block, or of consecutive ones, over their whole past.
#[derive(Default, Serialize, Deserialize)]
pub struct SampleSums {
    /// The number of chains that have been measured.
    pub chain_count: usize,
    /// The sweeps after the burn-in, summed over those chains.
    pub measured_sweeps: f64,
    /// All sweeps, summed over chains.
    pub total_sweeps: f64,
    /// The longest horizon of an exact start.
    pub horizon: Option<u64>,
    pub table: Table,
    pub evidence: Evidence,
    /// Present only at the end of the last round.
    pub items: ItemSumsList,
}

impl SampleSums {
    /// The measurements of all chains.
    pub fn count_measurements(&self) -> f64 {
        self.table.compute_totals().first().map_or(0.0, |total| total.count)
    }

    /// The mean number of sweeps after the burn-in, rounded down.
    pub fn get_sweep_count(&self) -> u64 {
        (self.measured_sweeps / self.chain_count as f64) as u64
    }
}

impl Sums for SampleSums {
    fn merge(&mut self, later: Self) {
        self.chain_count += later.chain_count;
        self.measured_sweeps += later.measured_sweeps;
        self.total_sweeps += later.total_sweeps;
        self.horizon = self.horizon.max(later.horizon);
        self.table.merge(later.table);
        self.evidence.merge(&later.evidence);
        self.items.merge(later.items);
    }
}

/// The sums for each kind of item that a job counts.
#[derive(Default, Serialize, Deserialize)]
pub struct ItemSumsList(pub Vec<ItemSums>);

impl Sums for ItemSumsList {
    fn merge(&mut self, later: Self) {
        if self.0.is_empty() {
            *self = later;
        } else {
            self.0.iter_mut().zip(&later.0).for_each(|(sums, added)| sums.merge(added));
        }
    }
}
