//! The number of independent samples in a run. Its stop rule, validation, error floors and warnings follow from it.

use crate::estimate::{SampleSize, series};
use crate::jobs::{SampleSums, SamplingJob};

/// The number of independent samples from which a run's own errors are reliable.
pub const MIN_RELIABLE_SAMPLES: f64 = 16.0;
/// The effective samples that count as one independent sample where no pilot has measured the decorrelation time.
/// An autocorrelation time is known well enough from 200 of them.
const ESS_PER_SAMPLE: f64 = 200.0 / MIN_RELIABLE_SAMPLES;

/// The samples that are known to be independent: one for each chain, and one for each decorrelation time of a chain.
/// They are at most the measurements.
pub fn count_decorrelated_samples(job: &SamplingJob, sums: &SampleSums) -> f64 {
    let later_count = job.plan.decorrelation_sweeps().map_or(0.0, |time| sums.measured_sweeps / time.max(1) as f64);
    (sums.chain_count as f64 + later_count).min(sums.count_measurements())
}

/// A chain that stays in one mode has a short apparent autocorrelation time, so the effective sample size counts only
/// if the plan has no decorrelation time, and never for chains that may be frozen at their exact samples.
pub fn get_sample_size(job: &SamplingJob, sums: &SampleSums) -> SampleSize {
    let cells = sums.table.jackknife(job.binning.has_few_chains);
    let measurement_count = sums.count_measurements();
    let mut independent_count = count_decorrelated_samples(job, sums);
    if job.plan.decorrelation_sweeps().is_none() && !job.plan.origin.is_exact() {
        let get_ess = |series| cells.mean(series).and_then(|mean| mean.ess).unwrap_or(measurement_count);
        let ess = get_ess(series::MAGNETIZATION).min(get_ess(series::ENERGY));
        independent_count = independent_count.max(ess / ESS_PER_SAMPLE);
    }
    SampleSize { measurement_count, independent_count: independent_count.min(measurement_count) }
}
