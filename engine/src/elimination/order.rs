//! Splits a model into components, and searches for a cheap elimination order of each.
//!
//! No one heuristic is enough: min-fill suits irregular graphs, and breadth-first orders suit lattices. Nothing here
//! depends on the clock or on the run's seed.

use heatbath_graph_io::memory;
use serde::Serialize;

use super::min_fill::order_by_min_fill;
use super::subgraph::{OrderCost, Subgraph};
use crate::error::{Result, skip_if_out_of_memory};
use crate::key::Key;
use crate::model::{FreeSpins, Model};

/// The largest induced width that elimination takes. Its largest table then has 32 GiB.
pub const MAX_WIDTH: usize = 32;
/// The table entries for each vertex that no limit counts, since a sweep of a few blocks costs as much.
const FREE_ENTRIES_PER_VERTEX: f64 = 16.0;
/// An order that is this many bits over the limit is kept, because another tie-break may bring it under.
const SLACK_BITS: usize = 3;
/// A component is first tried on this many vertices, and then on [`PREFIX_GROWTH`] times as many each time. No graph
/// is narrower than its subgraph, so a wide one is rejected after a small part.
const FIRST_PREFIX_LENGTH: usize = 512;
const PREFIX_GROWTH: usize = 4;
const BREADTH_FIRST_ROOTS: usize = 2;
const MAX_MIN_FILL_TRIALS: u64 = 64;
/// The cost of a search in table entries: for each vertex and edge that it visits, and for each set lookup.
const VISIT_COST: f64 = 24.0;
const LOOKUP_COST: f64 = 3.0;
/// The search ends once it would cost this fraction of its best order.
const MAX_SEARCH_FRACTION: f64 = 0.125;
/// Below this Σ tanh |K w / T| at every vertex, sweeps mix within tens of steps (Dobrushin's condition).
const MAX_WEAK_INFLUENCE: f64 = 0.9;
/// No search goes on for longer than it would for an order of this many entries: a few tenths of a second.
const MAX_SEARCHED_ENTRIES: f64 = 1e9;
const MAX_TORUS_VERTICES: usize = 1 << 22;
const UNREACHED: u32 = u32::MAX;

/// The connected components of the free spins, each in breadth-first order.
struct Components<'a> {
    spins: &'a FreeSpins<'a>,
    /// Each reached vertex's index in its component.
    ranks: Vec<u32>,
    /// The vertices of the current component.
    vertices: Vec<u32>,
}

impl<'a> Components<'a> {
    fn new(spins: &'a FreeSpins) -> Result<Self> {
        // Besides these two arrays, a search has orders and a tree has arrays for all vertices.
        let vertex_count = spins.model().vertex_count();
        memory::require(24 * vertex_count as u128, "finding the components for elimination")?;
        Ok(Self { spins, ranks: vec![UNREACHED; vertex_count], vertices: Vec::with_capacity(vertex_count) })
    }

    /// Makes the component of `root` the current one, unless it has been.
    fn visit(&mut self, root: u32) -> bool {
        if self.ranks[root as usize] != UNREACHED {
            return false;
        }
        self.vertices.clear();
        self.vertices.push(root);
        self.ranks[root as usize] = 0;
        let mut index = 0;
        // Once every vertex is reached, the remaining edges of a dense graph need not be read.
        while index < self.vertices.len() && self.vertices.len() < self.ranks.len() {
            for (other, _) in self.spins.neighbours(self.vertices[index]) {
                if self.ranks[other as usize] == UNREACHED {
                    self.ranks[other as usize] = self.vertices.len() as u32;
                    self.vertices.push(other);
                }
            }
            index += 1;
        }
        true
    }

    fn is_weakly_coupled(&self) -> bool {
        let sum_influences = |vertex| self.spins.neighbours(vertex).map(|(_, k)| libm::tanh(k.abs())).sum::<f64>();
        self.vertices.iter().all(|&vertex| sum_influences(vertex) < MAX_WEAK_INFLUENCE)
    }

    /// The best order that is found for the current component, as ranks, unless it is far over `max_entries`.
    fn find_order(&self, max_entries: f64) -> Result<Option<(Vec<u32>, OrderCost)>> {
        if self.vertices.len() == 1 {
            return Ok(Some((vec![0], OrderCost { width: 0, entry_count: 1.0 })));
        }
        let limit = OrderCost {
            width: (max_entries.log2() as usize).min(MAX_WIDTH) + SLACK_BITS,
            entry_count: max_entries * f64::from(1 << SLACK_BITS),
        };
        let search_prefix = |length, max_entries| {
            let Some(graph) = Subgraph::new(self.spins, &self.vertices[..length], &self.ranks, limit.width) else {
                return Ok(None);
            };
            require_graph_memory(length, graph.edge_count()).map(|()| search_orders(&graph, limit, max_entries))
        };
        let mut length = FIRST_PREFIX_LENGTH;
        while 2 * length <= self.vertices.len() {
            if search_prefix(length, 0.0)?.is_none() {
                return Ok(None);
            }
            length *= PREFIX_GROWTH;
        }
        search_prefix(self.vertices.len(), max_entries.min(MAX_SEARCHED_ENTRIES))
    }

    /// The induced width of the current component's breadth-first order, which is its largest frontier.
    fn measure_frontier(&self) -> usize {
        let mut reached_count = 1;
        let frontiers = self.vertices.iter().zip(1..).map(|(&vertex, eliminated_count)| {
            let ranks = self.spins.neighbours(vertex).map(|(other, _)| self.ranks[other as usize] as usize);
            reached_count = ranks.fold(reached_count, |count, rank| count.max(rank + 1));
            reached_count - eliminated_count
        });
        frontiers.max().unwrap_or(0)
    }
}

/// The cheapest order within `limit` among those tried. Once there is one, the search may cost a fraction of it or of
/// `max_entries`, whichever is less.
fn search_orders(graph: &Subgraph, mut limit: OrderCost, max_entries: f64) -> Option<(Vec<u32>, OrderCost)> {
    let visit_cost = VISIT_COST * (graph.vertex_count() + graph.edge_count()) as f64;
    let (mut best, mut search_cost) = (None, 0.0);
    // Returns whether to end the search.
    let mut add_candidate = |candidate: Option<(Vec<u32>, OrderCost)>, cost: f64, limit: &mut OrderCost| {
        if let Some(candidate) = candidate {
            limit.entry_count = candidate.1.entry_count;
            best = Some(candidate);
        }
        search_cost += cost;
        best.as_ref().map(|_| search_cost + visit_cost > MAX_SEARCH_FRACTION * limit.entry_count.min(max_entries))
    };
    let mut order: Vec<u32> = (0..graph.vertex_count() as u32).collect();
    'search: {
        for root_count in 0..=BREADTH_FIRST_ROOTS {
            if root_count > 0 {
                // The farthest vertex from the last root gives thinner levels.
                order = graph.order_breadth_first(order[order.len() - 1]);
            }
            for _ in 0..2 {
                order.reverse();
                let candidate = graph.measure_order(&order, limit).map(|cost| (order.clone(), cost));
                if add_candidate(candidate, visit_cost / 8.0, &mut limit) == Some(true) {
                    break 'search;
                }
            }
        }
        for trial in 0..MAX_MIN_FILL_TRIALS {
            let (candidate, lookup_count) = order_by_min_fill(graph, limit, Key::new(0).named("min-fill").at(trial));
            if add_candidate(candidate, visit_cost + LOOKUP_COST * lookup_count as f64, &mut limit) != Some(false) {
                break;
            }
        }
    }
    best
}

/// The induced width of a torus whose edges are not worth building: one that is too wide and has no pins to cut it, or
/// that is so long that folded sweeps, which need no edges, are far cheaper.
pub fn get_large_torus_width(model: &Model) -> Option<usize> {
    let width = 2 * model.vertex_count() / model.torus_sides()?.iter().max()?;
    let is_coupled = model.pins().is_empty() && model.coupling() / model.temperature() != 0.0;
    ((is_coupled && width > 2 * MAX_WIDTH) || model.vertex_count() > MAX_TORUS_VERTICES).then_some(width)
}

/// Fails unless there is memory to search for an order of a graph, or to build its bucket tree.
pub fn require_graph_memory(vertex_count: usize, edge_count: usize) -> Result<()> {
    Ok(memory::require(400 * vertex_count as u128 + 32 * edge_count as u128, "ordering the graph for elimination")?)
}

/// An elimination order of components whose tables have about `max_entries` entries or fewer in all. Unless that is
/// every component, it leaves out the weakly coupled ones, which cost the sampler nothing more.
pub fn order_components(spins: &FreeSpins, max_entries: u64) -> Result<Vec<u32>> {
    let (mut components, mut remaining_entries) = (Components::new(spins)?, max_entries as f64);
    let (mut strong, mut weak, mut weak_entries) = (Vec::new(), Some(Vec::new()), 0.0);
    for root in spins.vertices() {
        if !components.visit(root) || (weak.is_none() && components.is_weakly_coupled()) {
            continue;
        }
        let free_entries = FREE_ENTRIES_PER_VERTEX * components.vertices.len() as f64;
        let find_order_within = |entries: f64| {
            let limit = OrderCost { width: MAX_WIDTH, entry_count: entries + free_entries };
            components.find_order(limit.entry_count).map(|found| found.filter(|(_, cost)| !cost.exceeds(limit)))
        };
        let mut found = find_order_within(remaining_entries)?;
        // The weak components are now left out, so their entries are available again.
        if found.is_none() && weak.take().is_some() && weak_entries > 0.0 {
            remaining_entries += weak_entries;
            found = if components.is_weakly_coupled() { None } else { find_order_within(remaining_entries)? };
        }
        let Some((order, cost)) = found else { continue };
        let (entries, weak) =
            ((cost.entry_count - free_entries).max(0.0), weak.as_mut().filter(|_| components.is_weakly_coupled()));
        remaining_entries -= entries;
        weak_entries += if weak.is_some() { entries } else { 0.0 };
        weak.unwrap_or(&mut strong).extend(order.iter().map(|&rank| components.vertices[rank as usize]));
    }
    strong.extend(weak.unwrap_or_default());
    Ok(strong)
}

/// The size of a model's elimination.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct EliminationWidth {
    /// The induced width of the best order found, after pins are absorbed: an upper bound on the treewidth.
    pub width: usize,
    /// The entries of all tables of that order, Σ 2^|scope|, unless the search gave up, as it does above a width of 35.
    pub table_entries: Option<f64>,
}

/// Searches for an elimination order of `model`, in near-linear time.
pub fn measure_width(model: &Model) -> Result<EliminationWidth> {
    if let Some(width) = get_large_torus_width(model) {
        return Ok(EliminationWidth { width, table_entries: None });
    }
    let spins = FreeSpins::new(model)?;
    let (mut components, mut result) =
        (Components::new(&spins)?, EliminationWidth { width: 0, table_entries: Some(0.0) });
    for root in spins.vertices() {
        if components.visit(root) {
            // The limit is that of one table of the largest width for each vertex.
            let max_entries = components.vertices.len() as f64 * (1_u64 << MAX_WIDTH) as f64;
            let cost = skip_if_out_of_memory(components.find_order(max_entries))?.map(|(_, cost)| cost);
            result.width = result.width.max(cost.map_or_else(|| components.measure_frontier(), |cost| cost.width));
            result.table_entries = result.table_entries.zip(cost).map(|(sum, cost)| sum + cost.entry_count);
        }
    }
    Ok(result)
}
