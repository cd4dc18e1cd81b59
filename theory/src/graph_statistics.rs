//! Degree and connectivity statistics of a graph, in linear time.

use heatbath_engine::{Model, Result};
use heatbath_graph_io::{Graph, memory};
use serde::Serialize;

/// The `graph` object of `analyze`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct GraphStatistics {
    pub min_degree: usize,
    pub mean_degree: f64,
    pub isolated_vertices: usize,
    pub components: usize,
    /// The number of vertices in the largest component.
    pub largest_component: usize,
    /// Whether there is no odd cycle.
    pub bipartite: bool,
}

impl GraphStatistics {
    /// Computes the statistics of a model's graph, without building the edges of a torus.
    pub fn new(model: &Model) -> Result<Self> {
        let mean_degree = 2.0 * model.edge_count() as f64 / model.vertex_count() as f64;
        let mut statistics = Self { min_degree: model.max_degree(), mean_degree, bipartite: true, ..Self::default() };
        match model.torus_sides().filter(|_| model.edge_count() > 0) {
            Some(sides) => {
                (statistics.components, statistics.largest_component) = (1, model.vertex_count());
                statistics.bipartite = sides.iter().all(|&side| side % 2 == 0 || side == 1);
            }
            None => statistics.traverse_components(model.graph()?)?,
        }
        Ok(statistics)
    }

    /// Breadth-first search with a two-colouring.
    fn traverse_components(&mut self, graph: &Graph) -> Result<()> {
        const UNVISITED: i8 = 0;
        let vertex_count = graph.vertex_count();
        memory::require(5 * vertex_count as u128, "finding the connected components")?;
        let (mut sides, mut queue) = (vec![UNVISITED; vertex_count], Vec::with_capacity(vertex_count));
        for root in 0..vertex_count {
            let degree = graph.degree(root as u32);
            self.min_degree = self.min_degree.min(degree);
            self.isolated_vertices += usize::from(degree == 0);
            if sides[root] != UNVISITED {
                continue;
            }
            let (first, mut next) = (queue.len(), queue.len());
            sides[root] = 1;
            queue.push(root as u32);
            // Once all vertices are visited and an odd cycle is found, the remaining edges change no statistic.
            while next < queue.len() && (self.bipartite || queue.len() < vertex_count) {
                let side = sides[queue[next] as usize];
                for &neighbour in graph.neighbours(queue[next]) {
                    let neighbour_side = &mut sides[neighbour as usize];
                    self.bipartite &= *neighbour_side != side;
                    if *neighbour_side == UNVISITED {
                        *neighbour_side = -side;
                        queue.push(neighbour);
                    }
                }
                next += 1;
            }
            self.components += 1;
            self.largest_component = self.largest_component.max(queue.len() - first);
        }
        Ok(())
    }
}

/// Whether the pins are so few that some vertex has none within two edges.
pub(crate) fn has_vertex_far_from_pins(model: &Model) -> bool {
    model.pins().len() * (model.max_degree().pow(2) + 1) < model.vertex_count()
}
