//! When a run with a target precision or a time limit ends.

use std::ops::ControlFlow::{self, Break, Continue};

use super::convergence::compute_diagnostics;
use super::sample_size::{MIN_RELIABLE_SAMPLES, get_sample_size};
use crate::error::{Error, Result};
use crate::estimate::{ErrorFloor, Estimates, SampleSize, series};
use crate::jobs::{SampleSums, SamplingJob};
use crate::options::MAX_SWEEPS;
use crate::run::{Ending, RunLength};
use crate::work::{Job, StopRule};

/// The minimum number of values whose standard error may end a run. Fewer could all miss a rare state.
const MIN_VALUES: f64 = 1000.0;
/// The minimum number of independent samples, where a pilot has measured the decorrelation time.
const MIN_SAMPLES: f64 = 64.0;
/// A run continues to this many independent samples while it has cost less than [`TARGET_BUDGET`].
const TARGET_SAMPLES: f64 = 512.0;
/// In the units of `Sweeper::sweep_cost`: about 30 ms.
const TARGET_BUDGET: f64 = 1e9;
/// The factor on the length that the current error predicts, so that the next evaluation is usually the last.
const SAFETY_FACTOR: f64 = 1.1;
/// Until there is an error to predict from, the progress assumes that a run is this many times as long as its start.
const ASSUMED_STARTS: u64 = 3;
/// Chains from the user's start count as frozen if they have this R-hat after these sweeps, and after their burn-in again.
const FROZEN_R_HAT: f64 = 3.0;
const FROZEN_SWEEPS: u64 = 1 << 17;

pub struct PrecisionRule<'a> {
    pub job: &'a SamplingJob<'a>,
    pub floor: &'a ErrorFloor<'a>,
    pub has_time_limit: bool,
    /// Whether elimination gives the magnetization and the energy, so that they have no sampling error.
    pub has_exact_means: bool,
}

impl PrecisionRule<'_> {
    /// Whether a run of `sweeps` sweeps is long enough to have seen every mode with a few per cent of the weight.
    fn has_min_length(&self, size: SampleSize, sweeps: u64) -> bool {
        let min_count = match self.job.plan.decorrelation_sweeps() {
            _ if sweeps as f64 * self.job.estimate_total_step_cost() < TARGET_BUDGET => TARGET_SAMPLES,
            Some(_) => MIN_SAMPLES,
            // Frozen chains gain no samples with time.
            None => MIN_RELIABLE_SAMPLES,
        };
        size.measurement_count >= MIN_VALUES && size.independent_count >= min_count
    }

    /// The larger error of the magnetization and the energy, if the run is long enough to end.
    fn compute_error(&self, sums: &SampleSums, sweeps: u64) -> Result<Option<f64>> {
        let (size, has_few_chains) = (get_sample_size(self.job, sums), self.job.binning.has_few_chains);
        if !self.has_min_length(size, sweeps) {
            return Ok(None);
        }
        if self.has_exact_means {
            return Ok(Some(0.0));
        }
        let Some(mut estimates) = Estimates::new(&sums.table, has_few_chains, self.floor.model, [].into_iter()) else {
            return Ok(None);
        };
        self.floor.apply(&mut estimates, &mut [], size)?;
        // More sweeps do not reduce the rounding error of an energy.
        let energy_error = match self.floor.model.has_precise_energies() {
            true => estimates.energy.stderr,
            false => sums.table.jackknife(has_few_chains).mean(series::ENERGY).and_then(|mean| mean.stderr),
        };
        Ok(estimates.magnetization.stderr.zip(energy_error).map(|(first, second)| first.max(second)))
    }
}

impl StopRule<SampleSums> for PrecisionRule<'_> {
    fn get_length(&self) -> RunLength {
        self.job.plan.get_length(self.has_time_limit)
    }

    fn predict_step_count(&self, sums: Option<&SampleSums>, sweeps: u64) -> Option<u64> {
        let plan = self.job.plan;
        let Some(precision) = plan.precision else { return plan.sweeps };
        let predict_growth = |sums| match self.compute_error(sums, sweeps).ok().flatten() {
            Some(error) => SAFETY_FACTOR * (error / precision).powi(2),
            None => {
                let size = get_sample_size(self.job, sums);
                (MIN_VALUES / size.measurement_count).max(MIN_SAMPLES / size.independent_count).max(2.0)
            }
        };
        let initial = (2 * sweeps).max(ASSUMED_STARTS * (plan.burn_in + self.job.get_shape().start_steps));
        let predicted = sums.map_or(initial, |sums| (sweeps as f64 * predict_growth(sums)) as u64);
        Some(predicted.min(plan.sweeps.unwrap_or(MAX_SWEEPS)))
    }

    fn evaluate(&self, sums: &SampleSums, sweeps: u64) -> Result<ControlFlow<Ending, u64>> {
        let (job, plan) = (self.job, self.job.plan);
        // The error between frozen chains never falls, and nothing else would end their run.
        let is_unlimited = plan.origin.is_unchecked() && plan.sweeps.is_none() && !self.has_time_limit;
        let has_failed = match plan.origin.is_dispersed() {
            true => !compute_diagnostics(job, sums).complaints.is_empty(),
            false => {
                is_unlimited
                    && sweeps >= FROZEN_SWEEPS.max(plan.burn_in)
                    && compute_diagnostics(job, sums).r_hat > Some(FROZEN_R_HAT)
            }
        };
        let mut growth = 2.0;
        if let Some(precision) = plan.precision
            && let Some(error) = self.compute_error(sums, sweeps)?
        {
            let variance_ratio = (error / precision).powi(2);
            tracing::debug!(sweeps, variance_ratio, "evaluated the precision");
            if variance_ratio <= 1.0 {
                return Ok(Break(Ending::Precision));
            }
            growth = (SAFETY_FACTOR * variance_ratio).clamp(1.2, 8.0);
            let required = sweeps as f64 * variance_ratio;
            if plan.sweeps.is_none() && !self.has_time_limit && required > MAX_SWEEPS as f64 {
                let requirement = format!(
                    "{precision:e} needs about {required:.0e} sweeps, and the limit is {MAX_SWEEPS}; increase it"
                );
                return Err(Error::InvalidOption { name: "precision", requirement });
            }
        }
        let max_sweeps = plan.sweeps.unwrap_or(MAX_SWEEPS);
        if has_failed || sweeps >= max_sweeps {
            return Ok(Break(Ending::Finished));
        }
        Ok(Continue(((sweeps as f64 * growth).ceil() as u64).next_multiple_of(plan.measure_every).min(max_sweeps)))
    }
}
