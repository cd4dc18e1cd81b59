//! Pilot runs, and the choice of dynamics, initial states and length.
//!
//! Budgets count updates, so no plan depends on the clock. Pilots use fixed keys of their own, so an exact start does not
//! depend on the run's random numbers. A trial is the burn-in of the run's first chains, and uses their keys.

mod budget;
mod burn_in_check;
mod candidate;
mod coupling_pilot;
mod defaults;
mod descent;
mod efficiency_pilot;
mod exact_start;
mod ladder;
mod mode_search;
mod planner;
mod request;
mod selector;
mod trial;

pub use burn_in_check::check_burn_in;
pub use coupling_pilot::{PilotBudget, run_coupling_pilot};
pub use defaults::get_block_chains;
pub use descent::run_descent;
pub use mode_search::{MODE_SEARCH_BUDGET, search_modes};
pub use planner::{PlanChoice, choose_plan};
pub use request::{PlanRequest, get_pilot_key};
pub use selector::Rejection;
