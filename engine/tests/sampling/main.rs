//! Tests through the public API. Every seed is fixed, and every statistical test allows about five
//! standard errors, so that the whole suite fails on new random numbers with a probability of about 10⁻³.

mod convergence;
mod distributions;
mod efficiency;
mod error_bars;
mod error_floors;
mod exact_methods;
mod exact_samples;
mod field_dynamics;
mod influences;
mod log_z;
mod marginals;
mod missed_modes;
mod mixing;
mod outputs;
mod progress;
mod reproducibility;
mod slow_mixing;
mod stopping;
mod support;
