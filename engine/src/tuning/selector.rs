//! Selects a dynamics and a burn-in by trials, in which chains from dispersed states must converge.
//!
//! The next round is always that of the candidate with the lowest expected cost of an answer, its trial included. The
//! run continues the chains of the selected trial, so only the other trials are overhead.

use super::budget::Budget;
use super::candidate::Candidate;
use super::mode_search::{MODE_SEARCH_BUDGET, search_modes};
use super::request::PlanRequest;
use super::trial::Trial;
use crate::chains::Sweeper;
use crate::diagnostics::Diagnostics;
use crate::error::Result;
use crate::options::Dynamics;

/// Once a trial has passed, the others continue only while all tuning costs at most this fraction of its run.
const MAX_TUNING_FRACTION: f64 = 0.5;

/// Why no run is worth making.
pub enum Rejection {
    /// Exact starts were required, and the bounding chains did not coalesce.
    NoCoalescence,
    /// Elimination was required, and this sentence says why it is not possible.
    NoElimination(String),
    /// Exact samples of bonds were required, and the model is frustrated.
    Frustrated,
    /// Exact samples of bonds were required, and their bounding chains did not coalesce.
    NoBondCoalescence,
    /// Dispersed chains had not converged in any of the trials that `trials` describes.
    NoConvergence { trials: Vec<String>, diagnostics: Box<Diagnostics> },
    /// Tempering would need too many temperatures.
    LadderTooLong,
}

/// A dynamics that passed its trial.
pub struct Selection {
    /// Its plan has the reason for the choice, and the cost of everything but the trial itself.
    pub trial: Trial,
    /// The states of the mode search.
    pub modes: Vec<Vec<i8>>,
}

pub struct DynamicsSelector {
    candidates: Vec<Candidate>,
    budget: Budget,
}

impl DynamicsSelector {
    /// The candidate is the dynamics of the options. Under `auto`, all are that suit the model and the back end and
    /// have not failed a run, with `single_site` as the plain sweeps. `sweeper` serves only for their costs.
    pub fn new(request: &PlanRequest, single_site: Dynamics, sweeper: &Sweeper) -> Self {
        let all_dynamics = match request.options.dynamics {
            Dynamics::Auto => [single_site, Dynamics::Cluster, Dynamics::Tempering]
                .into_iter()
                .filter(|dynamics| request.runtime.backend.features().includes(dynamics.get_profile().requirements))
                .filter(|dynamics| !request.failed_dynamics.contains(dynamics))
                .filter(|&dynamics| dynamics != Dynamics::Tempering || request.model.has_precise_energies())
                .collect(),
            named => vec![named],
        };
        let candidates = all_dynamics.into_iter().map(|dynamics| Candidate::new(request, dynamics, sweeper)).collect();
        Self { candidates, budget: Budget::new(request) }
    }

    /// Runs trials until one that has passed is the cheapest. If the monitor stops it, the result is invalid.
    pub fn select(mut self, request: &PlanRequest) -> Result<std::result::Result<Selection, Rejection>> {
        let _span = tracing::info_span!("tuning").entered();
        let (modes, search_cost) = request.runtime.run_stage(self.budget.to_stage(0.0..0.0), |runtime| {
            search_modes(runtime, request.model, request.options.compute.simd, MODE_SEARCH_BUDGET)
        })?;
        self.budget.spent += search_cost;
        while let Some(index) = self.find_best_candidate(request).filter(|_| !request.runtime.monitor.should_stop()) {
            if !self.candidates[index].trial.has_passed() {
                self.candidates[index].advance(request, &modes, &mut self.budget)?;
                continue;
            }
            let candidate = self.candidates.remove(index);
            let reason = self.explain_selection(request, candidate.has_priority());
            let mut trial = candidate.trial;
            trial.plan.reason = (request.options.dynamics == Dynamics::Auto).then_some(reason);
            trial.plan.spent_cost = self.budget.spent - trial.time as f64 * trial.step_cost;
            return Ok(Ok(Selection { trial, modes }));
        }
        let trials = self.describe_failed_trials();
        let failed =
            self.candidates.into_iter().map(|candidate| candidate.trial).filter(|trial| trial.report.is_some());
        let closest = failed.min_by(|a, b| a.predicted_rounds.total_cmp(&b.predicted_rounds));
        Ok(Err(closest.and_then(|trial| trial.report).map_or(Rejection::LadderTooLong, |report| {
            Rejection::NoConvergence { trials, diagnostics: Box::new(report.diagnostics) }
        })))
    }

    /// The index of the candidate with the lowest expected cost, among those that have passed or can continue.
    fn find_best_candidate(&self, request: &PlanRequest) -> Option<usize> {
        let passed = || self.candidates.iter().filter(|candidate| candidate.trial.has_passed());
        let variance =
            passed().filter_map(|candidate| candidate.trial.report.as_ref()).map(|report| report.variance).next();
        let required_ess = variance
            .zip(request.options.precision)
            .map_or(0.0, |(variance, precision)| variance / (precision * precision));
        let get_tuning_allowance = |candidate: &Candidate| {
            let trial_cost = candidate.trial.time as f64 * candidate.trial.step_cost;
            MAX_TUNING_FRACTION * (trial_cost + candidate.estimate_remaining_cost(required_ess))
                - (self.budget.spent - trial_cost)
        };
        let allowance = passed().map(get_tuning_allowance).fold(f64::INFINITY, f64::min);
        let is_eligible = |candidate: &Candidate| {
            candidate.trial.has_passed()
                || (candidate.can_continue(&self.budget) && candidate.trial.estimate_round_cost() <= allowance)
        };
        let get_cost = |candidate: &Candidate| match candidate.has_priority() {
            true => 0.0,
            false => candidate.estimate_remaining_cost(required_ess),
        };
        let eligible = self.candidates.iter().enumerate().filter(|(_, candidate)| is_eligible(candidate));
        eligible.min_by(|a, b| get_cost(a.1).total_cmp(&get_cost(b.1))).map(|(index, _)| index)
    }

    fn describe_failed_trials(&self) -> Vec<String> {
        let trials = self.candidates.iter().map(|candidate| &candidate.trial);
        let failed = trials.filter(|trial| trial.time > 0 && !trial.has_passed());
        failed.map(|trial| format!("{} {}", trial.time, trial.plan.dynamics.get_profile().steps_name)).collect()
    }

    fn explain_selection(&self, request: &PlanRequest, had_priority: bool) -> String {
        let failed_runs =
            request.failed_dynamics.iter().map(|dynamics| format!("a full run of the {dynamics} dynamics"));
        let failures: Vec<_> = failed_runs.chain(self.describe_failed_trials()).collect();
        let reason = if had_priority {
            "On a small model with negative couplings tempering is cheap, and the most likely to find every mode"
        } else {
            "This was the cheapest dynamics under which dispersed chains agreed"
        };
        match &failures[..] {
            [] => format!("The bounding chains did not coalesce. {reason}."),
            _ => {
                format!("The bounding chains did not coalesce. {reason}; they did not in {}.", failures.join(" or in "))
            }
        }
    }
}
