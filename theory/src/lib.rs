//! The objects of "Optimal Mixing Time for the Ising Model in the Uniqueness Regime", computed for any model.
//!
//! [`analyze`] gives the regime and the bounds in near-linear time. The rest is exact and limited to small models:
//! [`Enumeration`] sums over all states, [`Glauber`] is the transition matrix of the random scan, and
//! [`Distribution`] is an arbitrary distribution, with the transformations and entropies of the proof.
//! Definitions, lemmas and equations are numbered as in the paper.
//!
//! A *state* is an integer whose bit v is set where the spin at v is +1.
//!
//! ```
//! use heatbath_engine::Model;
//! use heatbath_theory::{Distribution, Enumeration, Glauber};
//!
//! let model = Model::generated("complete:4", 0.3)?;
//! let delta = model.delta().expect("one coupling, and degree 3");
//! assert!(Enumeration::new(&model)?.influence.inf_norm() <= 2.0 / delta);
//!
//! // A field towards -1 makes the dynamics faster.
//! let gibbs = Distribution::gibbs(&model)?;
//! let compute_gap = |distribution: &Distribution| Glauber::on(distribution).map(|chain| chain.spectral_gap());
//! assert!(compute_gap(&gibbs.magnetize(&[0.1; 4])?)? > compute_gap(&gibbs)?);
//! # Ok::<(), heatbath_engine::Error>(())
//! ```

mod analysis;
mod bounds;
mod comparison;
mod distribution;
mod enumeration;
mod exact_values;
mod glauber;
mod graph_statistics;
mod influence;
mod lanczos;
mod regime;
mod small_model;
mod spectral;
mod transition;

pub use analysis::{Analysis, AnalyzeOptions, analyze, analyze_with_monitor};
pub use bounds::{
    Bounds, Dobrushin, EntropicIndependence, Guarantee, Hayes, LogSobolevBound, MixingBound, PathCoupling,
    SpectralIndependence, dobrushin_matrix,
};
pub use comparison::{BoundSide, Comparison};
pub use distribution::{Distribution, entropy::kappa};
pub use enumeration::{Enumeration, Observables};
pub use exact_values::{ExactValues, GlauberValues};
pub use glauber::{Glauber, distance::DistanceCurve};
pub use graph_statistics::GraphStatistics;
pub use influence::Influence;
pub use nalgebra::DMatrix;
pub use regime::{Phase, Regime};
pub use transition::CriticalCouplingEstimates;
