//! A trial: the first chains of a run start from dispersed states, and advance in rounds until they have converged.
//!
//! Each round doubles the chains' time, and checks the steps that it has added. The chains use the run's own keys, so
//! the run can continue them, and gives the same bits if it has to repeat their steps.

use std::collections::VecDeque;

use super::defaults::has_negative_couplings;
use super::request::PlanRequest;
use crate::diagnostics::{
    Diagnostics, EDGE_WINDOW_STATES, EdgeWindow, MAX_STALE_FRACTION, Thresholds, select_window_edges,
};
use crate::error::Result;
use crate::estimate::series;
use crate::jobs::{SampleInputs, SamplingJob};
use crate::monitor::Phase;
use crate::run::{BlockRun, RunPlan, SampleAccumulator};
use crate::work::{LocalScheduler, RoundTarget};

/// The measurements in a round, at least.
const ROUND_MEASUREMENTS: u64 = 32;
/// The earliest end of the first round.
pub const MIN_TRIAL_STEPS: u64 = 2 * ROUND_MEASUREMENTS;
/// The limits on the amount by which a normal score is expected to fall in each round; the second is also assumed after
/// the first round. Scores grow as the logarithm of a large effect, so they fall about linearly.
const Z_DECREASE_RANGE: [f64; 2] = [1.0, 6.0];
const MAX_PREDICTED_ROUNDS: f64 = 8.0;

/// The result of a round.
pub struct RoundReport {
    pub diagnostics: Diagnostics,
    /// The steps between independent values of the slowest observable, if the round has passed.
    pub autocorrelation_time: f64,
    /// The larger variance of one value of the magnetization and of the energy.
    pub variance: f64,
}

pub struct Trial {
    /// The run's plan, with the trial's chains and without a length.
    pub plan: RunPlan,
    /// The steps that the chains have made, and those at the end of the next round.
    pub time: u64,
    pub next_time: u64,
    /// The cost of a step of all its chains.
    pub step_cost: f64,
    pub blocks: Vec<BlockRun<SampleAccumulator>>,
    /// The result of the last round.
    pub report: Option<RoundReport>,
    /// The further rounds that it is expected to need.
    pub predicted_rounds: f64,
    /// The rounds that were expected to pass and did not.
    misprediction_count: u32,
    /// Those of the last two rounds, the earlier first.
    edge_windows: VecDeque<EdgeWindow>,
}

impl Trial {
    /// `step_cost` and `predicted_rounds` are estimates, which the first round replaces.
    pub fn new(plan: RunPlan, first_time: u64, step_cost: f64, predicted_rounds: f64) -> Self {
        Self {
            plan: RunPlan { thin: None, precision: None, ..plan },
            time: 0,
            next_time: first_time.max(MIN_TRIAL_STEPS).next_multiple_of(2),
            step_cost,
            blocks: Vec::new(),
            report: None,
            predicted_rounds,
            misprediction_count: 0,
            edge_windows: VecDeque::new(),
        }
    }

    pub fn has_passed(&self) -> bool {
        self.report.as_ref().is_some_and(|report| report.diagnostics.complaints.is_empty())
    }

    pub fn estimate_round_cost(&self) -> f64 {
        (self.next_time - self.time) as f64 * self.step_cost
    }

    /// The time at which it has passed, or is expected to.
    pub fn predict_end_time(&self) -> f64 {
        self.next_time as f64 * libm::exp2(self.predicted_rounds - 1.0)
    }

    /// Runs the next round. `modes` are the states of the mode search. If the monitor stops it, there is no report.
    pub fn run_round(&mut self, request: &PlanRequest, modes: &[Vec<i8>], thresholds: Thresholds) -> Result<()> {
        let (end_time, window) = (self.next_time, self.next_time / 2);
        (self.plan.sweeps, self.plan.measure_every) = (Some(window), window / ROUND_MEASUREMENTS);
        self.plan.set_dispersed_origin(window, window);
        self.plan.snapshot_times = Some([window, end_time]);
        let inputs = SampleInputs { states: modes, ..SampleInputs::default() };
        let mut job = SamplingJob::new(request.runtime, &self.plan, request.create_sweeper(&self.plan)?, inputs)?;
        job.adopt_blocks(std::mem::take(&mut self.blocks))?;
        let scheduler = LocalScheduler::new(request.runtime, &job);
        scheduler.allocate()?;

        // Conserved sectors need frustration, and round trips already show that tempering conserves nothing.
        let has_edge_test = self.plan.ladder.is_none() && has_negative_couplings(request.model);
        let edges = if has_edge_test { select_window_edges(request.model)? } else { Vec::new() };
        let run_until = |time| {
            scheduler
                .run_round(RoundTarget { time, is_last: false }, Some((Phase::Tuning, end_time)))
                .map(|result| result.sums)
        };
        let mut run_window = |end_time: u64| {
            let (mut edge_window, interval) =
                (EdgeWindow::new(edges.len()), (end_time / (4 * EDGE_WINDOW_STATES)).max(1));
            for index in (0..EDGE_WINDOW_STATES.min(end_time / 4)).rev().filter(|_| !edges.is_empty()) {
                run_until(end_time - index * interval)?;
                let runs = scheduler.runs.borrow();
                runs[0].state.iter().for_each(|state| edge_window.add(job.sweeper(), &state.block, &edges));
            }
            self.edge_windows.push_back(edge_window);
            run_until(end_time)
        };
        if self.time == 0 {
            run_window(window)?;
        }
        let sums = run_window(end_time)?;
        let previous_report = self.report.take();
        if request.runtime.monitor.should_stop() {
            return Ok(());
        }

        let has_few_chains = job.binning.has_few_chains;
        let mut diagnostics = Diagnostics::new(&sums.evidence, &sums.table, has_few_chains, request.model, thresholds);
        // The test is more sensitive than the others, so it takes the longer lag to pass at about the same time.
        let windows = &mut self.edge_windows;
        diagnostics.add_edge_memory(windows[windows.len() - 1].compute_memory_z(&windows[0]), thresholds);
        windows.drain(..windows.len() - 2);
        tracing::debug!(%self.plan.dynamics, end_time, ?diagnostics, "ran a round of a trial");

        // R-hat² − 1 + 1/N is the variance of a chain's mean over that of one value.
        let variance_ratio =
            diagnostics.r_hat.map_or(0.0, |r_hat| r_hat * r_hat - 1.0) + 1.0 / ROUND_MEASUREMENTS as f64;
        let cells = sums.table.jackknife(has_few_chains);
        let totals = [series::MAGNETIZATION, series::ENERGY].into_iter().filter_map(|series| cells.total(series));
        let variance = totals.map(|total| total.variance()).fold(0.0, f64::max);
        self.step_cost = job.estimate_total_step_cost();
        (self.time, self.next_time, self.blocks) = (end_time, 2 * end_time, scheduler.runs.take());
        let was_expected_to_pass =
            self.predicted_rounds < (2.0 + f64::from(self.misprediction_count)).min(MAX_PREDICTED_ROUNDS);
        self.misprediction_count += u32::from(previous_report.is_some() && was_expected_to_pass);
        let rounds = predict_rounds(&diagnostics, previous_report.as_ref().map(|report| &report.diagnostics));
        self.predicted_rounds = match diagnostics.complaints.is_empty() {
            true => 0.0,
            false => (rounds + f64::from(self.misprediction_count)).min(MAX_PREDICTED_ROUNDS),
        };
        self.report = Some(RoundReport { diagnostics, autocorrelation_time: variance_ratio * window as f64, variance });
        Ok(())
    }
}

/// The rounds until a failed trial passes, by extrapolation from its last two. R-hat is no guide: a single trapped chain
/// raises it as much as a frozen model does.
fn predict_rounds(last: &Diagnostics, previous: Option<&Diagnostics>) -> f64 {
    let get_max_z = |diagnostics: &Diagnostics| {
        [diagnostics.groups_z, diagnostics.marginals_z, diagnostics.memory_z].into_iter().flatten().fold(0.0, f64::max)
    };
    let [min_decrease, max_decrease] = Z_DECREASE_RANGE;
    let decrease = previous.map_or(max_decrease, |previous| get_max_z(previous) - get_max_z(last));
    let rounds = (get_max_z(last) - Thresholds::TRIAL.max_z) / decrease.clamp(min_decrease, max_decrease);
    // The fraction of replicas that have not been renewed falls exponentially with time.
    let stale_fraction = last.tempering.as_ref().map_or(0.0, |tempering| tempering.stale_share.min(0.99));
    rounds.max(libm::log2(libm::log(MAX_STALE_FRACTION) / libm::log(stale_fraction))).max(1.0)
}

#[cfg(test)]
mod tests {
    use heatbath_graph_io::Graph;

    use super::*;
    use crate::backend::CpuBackend;
    use crate::model::Model;
    use crate::options::{Dynamics, SampleOptions};
    use crate::work::Runtime;

    /// A trial on the triangular antiferromagnet, after the rounds that end at `end_times`.
    fn run_triangular_trial(side: u32, temperature: f64, dynamics: Dynamics, end_times: &[u64]) -> Trial {
        let to_edges = |vertex: u32| {
            let shift = |rows, columns| (vertex / side + rows) % side * side + (vertex + columns) % side;
            [(vertex, shift(0, 1)), (vertex, shift(1, 0)), (vertex, shift(1, 1))]
        };
        let edges: Vec<_> = (0..side * side).flat_map(to_edges).collect();
        let graph = Graph::from_edges((side * side) as usize, &edges, None).unwrap();
        let model = Model::new(graph, -1.0).unwrap().with_temperature(temperature).unwrap();
        let options = SampleOptions::default();
        let runtime = Runtime { pool: &options.compute.create_pool().unwrap(), backend: &CpuBackend, monitor: &() };
        let request = PlanRequest::new(runtime, &model, &options, 1, SampleInputs::default());
        let mut trial = Trial::new(request.build_base_plan(dynamics), end_times[0], 0.0, 1.0);
        end_times.iter().for_each(|_| trial.run_round(&request, &[], Thresholds::TRIAL).unwrap());
        trial
    }

    #[test]
    fn winding_sectors_fail_a_trial_only_where_they_are_conserved() {
        let get_complaints = |temperature| {
            run_triangular_trial(24, temperature, Dynamics::Cluster, &[256]).report.unwrap().diagnostics.complaints
        };
        let (cold, warm) = (get_complaints(0.22), get_complaints(1.0));
        assert!(cold.iter().any(|complaint| complaint.contains("edge products")), "{cold:?}");
        assert!(warm.is_empty(), "{warm:?}");
    }

    #[test]
    fn continued_chains_equal_repeated_ones() {
        let get_block = |end_times: &[u64]| {
            run_triangular_trial(6, 1.0, Dynamics::Sweep, end_times).blocks.remove(0).state.unwrap().block
        };
        assert!(get_block(&[64, 128, 256]) == get_block(&[256]) && get_block(&[128]) != get_block(&[256]));
    }

    #[test]
    fn a_falling_score_predicts_fewer_rounds_than_a_constant_one() {
        let with_z = |z| Diagnostics { memory_z: Some(z), r_hat: Some(50.0), ..Diagnostics::default() };
        let predict = |previous, last| predict_rounds(&with_z(last), Some(&with_z(previous)));
        assert_eq!([predict(19.5, 15.5), predict(15.5, 15.5), predict(2.0, 2.0)], [3.0, 12.0, 1.0]);
    }
}
