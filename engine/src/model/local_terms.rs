//! Bounds on the probability and the energy of a flip of one spin, whatever the state of the others.

use super::{FreeSpins, Model};
use crate::error::Result;

/// The terms at one free vertex, divided by T.
#[derive(Clone, Copy)]
pub struct VertexTerms {
    /// The field, with that of pinned neighbours.
    pub field: f64,
    /// At least Σ |K w| over the free neighbours.
    pub coupling_sum: f64,
}

impl VertexTerms {
    /// An upper bound on the probability that the spin opposes its field.
    pub fn bound_flip_probability(self) -> f64 {
        1.0 / (1.0 + libm::exp(2.0 * (self.field.abs() - self.coupling_sum)))
    }

    /// A lower and an upper bound on the probability that the spin is +1.
    pub fn bound_plus_probability(self) -> [f64; 2] {
        [self.field - self.coupling_sum, self.field + self.coupling_sum].map(|sum| 1.0 / (1.0 + libm::exp(-2.0 * sum)))
    }

    /// An upper bound on the change in energy over T when the spin flips.
    pub fn bound_flip_energy(self) -> f64 {
        2.0 * (self.field.abs() + self.coupling_sum)
    }
}

/// The [`VertexTerms`] of a model. It never builds the edges of a uniform one.
pub enum LocalTerms<'a> {
    Uniform { terms: VertexTerms, vertex_count: usize },
    PerVertex(FreeSpins<'a>),
}

impl<'a> LocalTerms<'a> {
    pub fn new(model: &'a Model) -> Result<Self> {
        if !model.is_uniform() {
            return FreeSpins::new(model).map(Self::PerVertex);
        }
        let terms = VertexTerms {
            field: model.field(0) / model.temperature(),
            coupling_sum: model.max_degree() as f64 * model.coupling().abs() / model.temperature(),
        };
        Ok(Self::Uniform { terms, vertex_count: model.vertex_count() })
    }

    /// The same, with each vertex's own degree in a uniform model too. It never builds the edges of a uniform torus.
    pub fn with_own_degrees(model: &'a Model) -> Result<Self> {
        if model.torus_sides().is_some() { Self::new(model) } else { FreeSpins::new(model).map(Self::PerVertex) }
    }

    /// The terms at `vertex`, unless it is pinned.
    pub fn get(&self, vertex: u32) -> Option<VertexTerms> {
        match self {
            Self::Uniform { terms, .. } => Some(*terms),
            Self::PerVertex(spins) => (spins.get_pinned_spin(vertex) == 0).then(|| VertexTerms {
                field: spins.get_field(vertex),
                coupling_sum: spins.neighbours(vertex).map(|(_, coupling)| coupling.abs()).sum(),
            }),
        }
    }

    /// Calls `visit` with the terms of the free vertices, and the number of vertices that they stand for.
    pub fn for_each(&self, mut visit: impl FnMut(VertexTerms, f64)) {
        match self {
            Self::Uniform { terms, vertex_count } => visit(*terms, *vertex_count as f64),
            Self::PerVertex(spins) => {
                spins.vertices().filter_map(|vertex| self.get(vertex)).for_each(|terms| visit(terms, 1.0));
            }
        }
    }
}
