//! A model's free spins: the pins are absorbed into fields, and every term is divided by T.

use heatbath_graph_io::{Graph, memory};

use super::Model;
use crate::error::Result;

/// A view of a model without its pinned vertices and zero couplings. Vertices keep their indices.
pub struct FreeSpins<'a> {
    model: &'a Model,
    graph: &'a Graph,
    weights: Option<&'a [f64]>,
    /// ±1 at a pinned vertex, and 0 at a free one.
    pinned_spins: Vec<i8>,
}

impl Model {
    /// The model without some whole components of free spins, on the same graph: `vertices` are pinned to +1.
    pub(crate) fn pin_to_plus(&self, vertices: impl Iterator<Item = u32>) -> Result<Self> {
        self.clone().with_pins(self.pins().iter().copied().chain(vertices.map(|vertex| (vertex, 1))).collect())
    }
}

impl<'a> FreeSpins<'a> {
    pub fn new(model: &'a Model) -> Result<Self> {
        let graph = model.graph()?;
        memory::require(model.vertex_count() as u128, "marking the pinned vertices")?;
        let mut pinned_spins = vec![0; model.vertex_count()];
        model.pins().iter().for_each(|&(vertex, spin)| pinned_spins[vertex as usize] = spin);
        Ok(Self { model, graph, weights: model.weights(), pinned_spins })
    }

    pub fn model(&self) -> &'a Model {
        self.model
    }

    /// The free vertices in ascending order.
    pub fn vertices(&self) -> impl Iterator<Item = u32> {
        (0..self.pinned_spins.len() as u32).filter(|&vertex| self.get_pinned_spin(vertex) == 0)
    }

    /// ±1 for a pinned vertex, and 0 for a free one.
    pub fn get_pinned_spin(&self, vertex: u32) -> i8 {
        self.pinned_spins[vertex as usize]
    }

    /// The free neighbours of `vertex` in ascending order, each with its non-zero coupling K w / T.
    pub fn neighbours(&self, vertex: u32) -> impl Iterator<Item = (u32, f64)> {
        self.couplings(vertex).filter(|&(other, coupling)| coupling != 0.0 && self.get_pinned_spin(other) == 0)
    }

    /// (h_v + Σ K w s_u) / T, where u runs over the pinned neighbours.
    pub fn get_field(&self, vertex: u32) -> f64 {
        self.field_terms(vertex).sum()
    }

    /// The terms of [`Self::get_field`].
    pub fn field_terms(&self, vertex: u32) -> impl Iterator<Item = f64> {
        let couplings = self.couplings(vertex).take(if self.model.pins().is_empty() { 0 } else { usize::MAX });
        let terms = couplings.map(|(other, coupling)| coupling * f64::from(self.get_pinned_spin(other)));
        terms.chain([self.model.field(vertex) / self.model.temperature()])
    }

    /// K w / T between two vertices, or 0 if they are not adjacent.
    pub fn get_coupling(&self, vertex: u32, other: u32) -> f64 {
        self.graph.find_end(vertex, other).map_or(0.0, |end| self.get_end_coupling(end))
    }

    /// All neighbours of `vertex` in ascending order, each with its coupling K w / T.
    pub fn couplings(&self, vertex: u32) -> impl ExactSizeIterator<Item = (u32, f64)> {
        self.graph.row(vertex).map(|end| (self.graph.ends()[end], self.get_end_coupling(end)))
    }

    fn get_end_coupling(&self, end: usize) -> f64 {
        // In this order a coupling and a field of one size are rounded alike, and cancel.
        self.model.coupling() * self.weights.map_or(1.0, |weights| weights[end]) / self.model.temperature()
    }
}
