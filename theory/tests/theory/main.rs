//! Tests of the theory crate: against external reference values, and of the paper's statements on random models.

mod bounds;
mod distributions;
mod elimination;
mod exact;
mod lemmas;
mod models;
mod spectral_bounds;
mod transition;
