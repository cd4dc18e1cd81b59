//! The bonds of an unfrustrated model, in the order of a sweep.

use std::cmp::Reverse;

use heatbath_graph_io::{Graph, memory};

use super::bond_group::{BondGroup, GROUP_COUNT, get_group_index};
use super::forests::Forests;
use super::gauge::Gauge;
use crate::error::Result;
use crate::key::Key;
use crate::model::{FreeSpins, Model};

/// The ghost's index. It is the lowest, so the ghost is the root of its cluster.
pub const GHOST: u32 = 0;
/// Expiry times span two sweeps, and are 32-bit integers.
const MAX_BOND_COUNT: usize = (u32::MAX / 2) as usize;
/// A smaller component is left to elimination, or is not what keeps the bounding chains of spins apart.
const MIN_SEPARATE_COMPONENT_SIZE: usize = 16;

/// A free vertex of the model.
#[derive(Clone, Copy)]
pub struct FreeVertex {
    /// Its index in the model.
    pub vertex: u32,
    /// Whether its spin in the model is the opposite of its spin in the gauge.
    pub is_flipped: bool,
    /// See [`order_vertices`].
    level: u8,
}

/// The random-cluster representation of an unfrustrated model. It numbers the ghost and the free vertices for the
/// forests.
pub struct RandomClusterGraph {
    /// The vertices from index 1 on.
    pub(super) free_vertices: Vec<FreeVertex>,
    /// The groups that have bonds.
    pub(super) groups: Vec<BondGroup>,
    pub(super) bond_count: u32,
    /// Whether no component is frustrated.
    pub is_complete: bool,
}

impl RandomClusterGraph {
    /// The bonds of the unfrustrated components. `None` if those are only a few small ones beside a frustrated one, or
    /// if the model has 2³¹ or more edges and vertices.
    pub fn new(model: &Model) -> Result<Option<Self>> {
        let vertex_count = model.vertex_count();
        if model.edge_count() + vertex_count > MAX_BOND_COUNT {
            return Ok(None);
        }
        let spins = FreeSpins::new(model)?;
        require_memory(vertex_count * Gauge::VERTEX_BYTES)?;
        let gauge = Gauge::find(&spins);
        let is_complete = gauge.order.len() + model.pins().len() == vertex_count;
        if !is_complete && gauge.max_component_size < MIN_SEPARATE_COMPONENT_SIZE {
            return Ok(None);
        }

        let (mut bond_counts, mut max_couplings) = ([0; GROUP_COUNT], [0.0f64; GROUP_COUNT]);
        for_each_bond(&spins, &gauge.order, |_, _, coupling| {
            let group = get_group_index(coupling);
            bond_counts[group] += 1;
            max_couplings[group] = max_couplings[group].max(coupling);
        });
        let bond_count: usize = bond_counts.iter().sum();
        // The pilot's bounds are included, because it cannot report an error.
        let vertex_bytes = size_of::<FreeVertex>() + size_of::<u32>() + Forests::VERTEX_BYTES;
        require_memory(bond_count * BondGroup::BOND_BYTES + vertex_count * vertex_bytes)?;

        let free_vertices = order_vertices(model.graph()?, &gauge);
        let mut index_of = vec![GHOST; vertex_count];
        (1..).zip(&free_vertices).for_each(|(index, free)| index_of[free.vertex as usize] = index);
        let (mut groups, mut first_time) = (Vec::new(), 1);
        for (bond_count, max_coupling) in bond_counts.into_iter().zip(max_couplings) {
            groups.push(BondGroup::new(first_time, bond_count, max_coupling));
            first_time += bond_count as u32;
        }
        for_each_bond(&spins, &gauge.order, |vertex, neighbour, coupling| {
            let ends = [index_of[vertex as usize], neighbour.map_or(GHOST, |neighbour| index_of[neighbour as usize])];
            groups[get_group_index(coupling)].push_bond(ends, coupling);
        });
        groups.retain(|group| group.bond_count() > 0);
        Ok(Some(Self { free_vertices, groups, bond_count: bond_count as u32, is_complete }))
    }

    /// The frustrated components of `model`: the vertices of this graph are pinned.
    pub fn create_residual_model(&self, model: &Model) -> Result<Model> {
        model.pin_to_plus(self.free_vertices.iter().map(|free| free.vertex))
    }

    /// The number of free vertices, and 1 for the ghost.
    pub(super) fn vertex_count(&self) -> usize {
        self.free_vertices.len() + 1
    }
}

fn require_memory(bytes: usize) -> Result<()> {
    Ok(memory::require(bytes as u128, "building the random-cluster graph")?)
}

/// Calls `visit` with each bond's vertex, its neighbour or `None` for the ghost, and its positive coupling.
fn for_each_bond(spins: &FreeSpins, order: &[u32], mut visit: impl FnMut(u32, Option<u32>, f64)) {
    for &vertex in order {
        for (neighbour, coupling) in spins.neighbours(vertex).take_while(|&(neighbour, _)| neighbour < vertex) {
            visit(vertex, Some(neighbour), coupling.abs());
        }
    }
    for &vertex in order {
        let field = spins.get_field(vertex);
        if field != 0.0 {
            visit(vertex, None, field.abs());
        }
    }
}

/// The free vertices by descending level, as in a skip list: each level has a pseudorandom quarter as many vertices as
/// the one below, so that linking by index gives trees of logarithmic expected depth. A vertex reaches a level in
/// proportion to its degree, which makes hubs roots. Within a level neighbours stay close in memory, and the vertex
/// that a sweep reaches later is lower, because its bonds expire later.
fn order_vertices(graph: &Graph, gauge: &Gauge) -> Vec<FreeVertex> {
    let key = Key::new(0);
    let to_free_vertex = |&vertex: &u32| {
        let priority = ((graph.degree(vertex) as u64 + 1) << 32) / ((key.bits(u64::from(vertex)) >> 32) + 1);
        FreeVertex { vertex, is_flipped: gauge.signs[vertex as usize] < 0, level: (priority.ilog2() / 2) as u8 }
    };
    let mut vertices: Vec<_> = gauge.order.iter().rev().map(to_free_vertex).collect();
    vertices.sort_by_key(|free| Reverse(free.level));
    vertices
}
