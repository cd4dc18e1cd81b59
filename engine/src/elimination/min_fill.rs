//! The min-fill order: next comes the vertex whose elimination adds the fewest edges between its neighbours.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::{HashSet, HashSetExt};

use super::subgraph::{OrderCost, Subgraph};
use crate::key::Key;

/// The graph that elimination has left, with each vertex's *fill*: the pairs of its neighbours that are not adjacent.
struct FillGraph {
    /// No result depends on the order within a set.
    neighbours: Vec<HashSet<u32>>,
    fills: Vec<u64>,
    /// The vertices whose fill may have changed, with repeats.
    changed: Vec<u32>,
    lookup_count: usize,
}

impl FillGraph {
    /// Adds the edge unless it exists.
    fn connect(&mut self, u: u32, v: u32) {
        let [mut smaller, mut larger] = [u, v].map(|end| &self.neighbours[end as usize]);
        self.lookup_count += 1;
        if smaller.contains(&v) {
            return;
        }
        if smaller.len() > larger.len() {
            (smaller, larger) = (larger, smaller);
        }
        self.lookup_count += smaller.len();
        let first_common = self.changed.len();
        self.changed.extend(smaller.iter().filter(|other| larger.contains(other)));
        let common = &self.changed[first_common..];
        common.iter().for_each(|&other| self.fills[other as usize] -= 1);
        for (end, other) in [(u, v), (v, u)] {
            self.fills[end as usize] += (self.neighbours[end as usize].len() - common.len()) as u64;
            self.neighbours[end as usize].insert(other);
        }
    }

    fn eliminate(&mut self, vertex: u32) {
        let scope: Vec<u32> = self.neighbours[vertex as usize].iter().copied().collect();
        if self.fills[vertex as usize] > 0 {
            for (index, &u) in scope.iter().enumerate() {
                scope[..index].iter().for_each(|&v| self.connect(u, v));
            }
        }
        for &other in &scope {
            let neighbours = &mut self.neighbours[other as usize];
            self.fills[other as usize] -= (neighbours.len() - scope.len()) as u64;
            neighbours.remove(&vertex);
            // Iterating over a set costs its capacity.
            if neighbours.capacity() > 64 + 8 * neighbours.len() {
                neighbours.shrink_to_fit();
            }
        }
        self.changed.extend(scope);
        self.neighbours[vertex as usize] = HashSet::new();
    }
}

/// A min-fill order with ties broken by `key`, unless its cost exceeds `limit`; and the set lookups that it took.
pub fn order_by_min_fill(graph: &Subgraph, limit: OrderCost, key: Key) -> (Option<(Vec<u32>, OrderCost)>, usize) {
    let vertices = 0..graph.vertex_count() as u32;
    let mut remaining = FillGraph {
        neighbours: vertices.clone().map(|vertex| HashSet::with_capacity(graph.neighbours(vertex).len())).collect(),
        fills: vec![0; vertices.len()],
        changed: Vec::new(),
        lookup_count: 0,
    };
    for u in vertices.clone() {
        graph.neighbours(u).iter().filter(|&&v| v < u).for_each(|&v| remaining.connect(u, v));
        remaining.changed.clear();
    }
    remaining.changed.extend(vertices.clone());

    // The fill under which each vertex was last queued. Its other entries in the queue are stale.
    let (mut queue, mut queued_fills) = (BinaryHeap::new(), vec![None; vertices.len()]);
    let (mut order, mut cost) = (Vec::with_capacity(vertices.len()), OrderCost::default());
    while order.len() < vertices.len() {
        for vertex in remaining.changed.drain(..).filter(|vertex| order.last() != Some(vertex)) {
            let is_eligible = remaining.neighbours[vertex as usize].len() <= limit.width;
            let fill = is_eligible.then_some(remaining.fills[vertex as usize]);
            if std::mem::replace(&mut queued_fills[vertex as usize], fill) != fill {
                queue.extend(fill.map(|fill| Reverse((fill, key.bits(vertex.into()) as u32, vertex))));
            }
        }
        let mut entries = std::iter::from_fn(|| queue.pop());
        let Some(Reverse((.., vertex))) =
            entries.find(|&Reverse((fill, _, vertex))| queued_fills[vertex as usize] == Some(fill))
        else {
            break;
        };
        cost.add_table(remaining.neighbours[vertex as usize].len());
        if cost.exceeds(limit) {
            break;
        }
        queued_fills[vertex as usize] = None;
        remaining.eliminate(vertex);
        order.push(vertex);
    }
    ((order.len() == vertices.len()).then_some((order, cost)), remaining.lookup_count)
}
