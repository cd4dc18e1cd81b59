//! The line that tells a monitor what a run is about to do.

use std::time::Duration;

use crate::options::Dynamics;
use crate::run::{Origin, RunPlan};

/// The dynamics, the chains, their start and the stop rules of `plan`.
pub fn describe_plan(plan: &RunPlan, time_limit: Option<Duration>) -> String {
    let dynamics = match &plan.ladder {
        Some(ladder) => format!("tempering at {} temperatures", ladder.beta_ratios.len()),
        None if plan.dynamics == Dynamics::Elimination => "elimination".into(),
        None => format!("{} dynamics", plan.dynamics),
    };
    let chains = if plan.chain_count == 1 { "1 chain".into() } else { format!("{} chains", plan.chain_count) };
    let start = match plan.origin {
        Origin::Eliminated if plan.dynamics == Dynamics::Elimination => "exact samples".into(),
        origin if origin.is_exact() => "exact start".into(),
        _ => format!("burn-in {}", plan.burn_in),
    };
    let stop_rules = [
        plan.precision.map(|precision| format!("precision {precision}")),
        plan.sweeps.map(|sweeps| format!("sweep {sweeps}")),
        time_limit.map(|limit| format!("{} s", limit.as_secs_f64())),
    ];
    format!("{dynamics}, {chains}, {start}, until {}", Vec::from_iter(stop_rules.into_iter().flatten()).join(" or "))
}
