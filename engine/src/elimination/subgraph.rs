//! The first vertices of a component in breadth-first order, and the cost of eliminating them in a given order.

use crate::model::FreeSpins;

/// A connected graph whose vertices are numbered by their breadth-first rank in a component.
pub struct Subgraph {
    offsets: Vec<usize>,
    ends: Vec<u32>,
}

/// What an order costs.
#[derive(Clone, Copy, Debug, Default)]
pub struct OrderCost {
    /// The size of the largest scope.
    pub width: usize,
    /// The entries of all tables, Σ 2^|scope|.
    pub entry_count: f64,
}

impl OrderCost {
    pub fn add_table(&mut self, width: usize) {
        self.width = self.width.max(width);
        self.entry_count += (1_u64 << width) as f64;
    }

    pub fn exceeds(&self, limit: Self) -> bool {
        self.width > limit.width || self.entry_count > limit.entry_count
    }
}

impl Subgraph {
    /// The subgraph on `vertices`, which `ranks` maps to their indices; `None` if it has over `max_width` edges for
    /// each vertex, which no order of that width allows.
    pub fn new(spins: &FreeSpins, vertices: &[u32], ranks: &[u32], max_width: usize) -> Option<Self> {
        let (mut offsets, mut ends) = (Vec::with_capacity(vertices.len() + 1), Vec::new());
        offsets.push(0);
        for &vertex in vertices {
            let neighbours = spins.neighbours(vertex).map(|(other, _)| ranks[other as usize]);
            ends.extend(neighbours.filter(|&rank| (rank as usize) < vertices.len()));
            offsets.push(ends.len());
            if ends.len() > 2 * max_width * vertices.len() {
                return None;
            }
        }
        Some(Self { offsets, ends })
    }

    pub fn vertex_count(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn edge_count(&self) -> usize {
        self.ends.len() / 2
    }

    pub fn neighbours(&self, vertex: u32) -> &[u32] {
        &self.ends[self.offsets[vertex as usize]..self.offsets[vertex as usize + 1]]
    }

    pub fn order_breadth_first(&self, root: u32) -> Vec<u32> {
        let (mut order, mut is_reached) = (vec![root], vec![false; self.vertex_count()]);
        is_reached[root as usize] = true;
        for index in 0..self.vertex_count() {
            let neighbours = self.neighbours(order[index]).iter();
            order.extend(neighbours.filter(|&&other| !std::mem::replace(&mut is_reached[other as usize], true)));
        }
        order
    }

    /// The cost of eliminating in `order`, unless it exceeds `limit`.
    pub fn measure_order(&self, order: &[u32], limit: OrderCost) -> Option<OrderCost> {
        let (mut scopes, mut cost) = (Scopes::new(order, self.vertex_count()), OrderCost::default());
        for (position, &vertex) in order.iter().enumerate() {
            let width = scopes.eliminate(position, self.neighbours(vertex).iter().copied()).len();
            cost.add_table(width.min(limit.width + 1));
            if cost.exceeds(limit) {
                return None;
            }
        }
        Some(cost)
    }
}

/// Symbolic elimination: the scope of each vertex of an order in turn, as positions in that order.
pub struct Scopes {
    positions: Vec<u32>,
    /// For each position, the rest of the scopes in which it comes first.
    inherited: Vec<Vec<u32>>,
    scope: Vec<u32>,
}

impl Scopes {
    pub fn new(order: &[u32], vertex_count: usize) -> Self {
        let mut positions = vec![0; vertex_count];
        order.iter().zip(0..).for_each(|(&vertex, position)| positions[vertex as usize] = position);
        Self { positions, inherited: vec![Vec::new(); order.len()], scope: Vec::new() }
    }

    /// The ascending scope of the vertex at `position`. Call it for every position in turn.
    pub fn eliminate(&mut self, position: usize, neighbours: impl Iterator<Item = u32>) -> &[u32] {
        self.scope.clear();
        self.scope.extend(std::mem::take(&mut self.inherited[position]));
        let positions = neighbours.map(|other| self.positions[other as usize]);
        self.scope.extend(positions.filter(|&other| other as usize > position));
        self.scope.sort_unstable();
        self.scope.dedup();
        if let [parent, rest @ ..] = &self.scope[..] {
            self.inherited[*parent as usize].extend(rest);
        }
        &self.scope
    }
}
