//! The gauge in which an unfrustrated model is a ferromagnet with non-negative fields.

use crate::model::FreeSpins;

/// Signs g with g_u g_v K_uv > 0 on every edge between free vertices, and g_v h_v ≥ 0 at every free vertex.
pub struct Gauge {
    /// ±1 at a free vertex, and 0 at a pinned one. They mean nothing in a frustrated component.
    pub signs: Vec<i8>,
    /// The vertices of the unfrustrated components, each in breadth-first order.
    pub order: Vec<u32>,
    /// The size of the largest of those components.
    pub max_component_size: usize,
}

impl Gauge {
    /// The memory for each vertex.
    pub const VERTEX_BYTES: usize = size_of::<i8>() + size_of::<u32>();

    pub fn find(spins: &FreeSpins) -> Self {
        let vertex_count = spins.model().vertex_count();
        let mut gauge =
            Self { signs: vec![0; vertex_count], order: Vec::with_capacity(vertex_count), max_component_size: 0 };
        for root in spins.vertices() {
            if gauge.signs[root as usize] == 0 {
                gauge.add_component(spins, root);
            }
        }
        gauge
    }

    fn add_component(&mut self, spins: &FreeSpins, root: u32) {
        let Self { signs, order, max_component_size } = self;
        let apply_sign = |sign: i8, value: f64| if value < 0.0 { -sign } else { sign };
        let (first_index, mut field_sign, mut is_frustrated) = (order.len(), None, false);
        signs[root as usize] = 1;
        order.push(root);
        let mut index = first_index;
        while let Some(&vertex) = order.get(index) {
            let (sign, field) = (signs[vertex as usize], spins.get_field(vertex));
            is_frustrated |=
                field != 0.0 && *field_sign.get_or_insert(apply_sign(sign, field)) != apply_sign(sign, field);
            for (neighbour, coupling) in spins.neighbours(vertex) {
                if signs[neighbour as usize] == 0 {
                    signs[neighbour as usize] = apply_sign(sign, coupling);
                    order.push(neighbour);
                }
                is_frustrated |= signs[neighbour as usize] != apply_sign(sign, coupling);
            }
            index += 1;
        }
        if is_frustrated {
            order.truncate(first_index);
        }
        *max_component_size = (order.len() - first_index).max(*max_component_size);
        order[first_index..].iter().for_each(|&vertex| signs[vertex as usize] *= field_sign.unwrap_or(1));
    }
}
