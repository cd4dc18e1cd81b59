//! The heat-bath and Metropolis updates in scalar form, written to be read beside the paper.
//!
//! It uses the model alone and none of the kernels' tables. The tests replay each kernel's uniform numbers into it and
//! require equal spins. It is far slower than the kernels, and has no other use.

use heatbath_graph_io::Graph;

use crate::error::Result;
use crate::model::Model;

/// One chain of the Glauber dynamics.
///
/// Its uniform numbers have 53 bits where a kernel's have 75 or more, so the two can differ in about one update in
/// 10¹⁵.
pub struct Reference<'a> {
    model: &'a Model,
    graph: &'a Graph,
    spins: Vec<i8>,
}

impl<'a> Reference<'a> {
    /// A chain in the state `spins`, ±1 for each vertex. The model's pins override it.
    pub fn new(model: &'a Model, mut spins: Vec<i8>) -> Result<Self> {
        assert_eq!(spins.len(), model.vertex_count());
        model.pins().iter().for_each(|&(vertex, spin)| spins[vertex as usize] = spin);
        Ok(Self { model, graph: model.graph()?, spins })
    }

    /// The state: ±1 for each vertex.
    pub fn spins(&self) -> &[i8] {
        &self.spins
    }

    /// The heat-bath update: draws the spin at `site` from its conditional distribution, given `uniform` in [0, 1).
    pub fn update(&mut self, site: u32, uniform: f64) {
        self.spins[site as usize] = self.draw_spin(site, uniform, &self.spins);
    }

    /// The Metropolis update: flips the spin at `site` if `uniform` < min(1, r) / (1 + `damping` min(r, 1 / r)), where
    /// r = exp(−ΔE / T).
    pub fn update_metropolis(&mut self, site: u32, uniform: f64, damping: f64) {
        let Some(logit) = self.compute_logit(site, &self.spins) else { return };
        let ratio = libm::exp(-logit * f64::from(self.spins[site as usize]));
        if uniform < ratio.min(1.0) / (1.0 + damping * ratio.min(1.0 / ratio)) {
            self.spins[site as usize] *= -1;
        }
    }

    /// The update of bounding chains: each reads the other across negative edges, so that `upper` has the maximum and
    /// `lower` the minimum local field of any state between them.
    pub fn update_bounds(upper: &mut Self, lower: &mut Self, site: u32, uniform: f64) {
        upper.spins[site as usize] = upper.draw_spin(site, uniform, &lower.spins);
        lower.spins[site as usize] = lower.draw_spin(site, uniform, &upper.spins);
    }

    /// +1 if `uniform` < 1 / (1 + exp(−logit)).
    fn draw_spin(&self, site: u32, uniform: f64, opposite: &[i8]) -> i8 {
        let Some(logit) = self.compute_logit(site, opposite) else { return self.spins[site as usize] };
        if uniform < 1.0 / (1.0 + libm::exp(-logit)) { 1 } else { -1 }
    }

    /// 2 (h_v + Σ K w_uv s_u) / T, with s_u from `opposite` where K w_uv < 0; `None` at a pin.
    fn compute_logit(&self, site: u32, opposite: &[i8]) -> Option<f64> {
        let Self { model, graph, spins } = self;
        if model.pins().binary_search_by_key(&site, |pin| pin.0).is_ok() {
            return None;
        }
        let weights = model.weights();
        let terms = graph.row(site).map(|end| {
            let coupling = model.coupling() * weights.map_or(1.0, |weights| weights[end]);
            let state = if coupling < 0.0 { opposite } else { spins };
            coupling * f64::from(state[graph.ends()[end] as usize])
        });
        let local_field = sum_compensated(terms.chain([model.field(site)]));
        Some(2.0 * local_field / model.temperature())
    }
}

/// Neumaier's summation, which keeps a small term between large ones that cancel.
fn sum_compensated(terms: impl Iterator<Item = f64>) -> f64 {
    let (sum, error) = terms.fold((0.0, 0.0), |(sum, error): (f64, f64), term| {
        let (large, small) = if sum.abs() >= term.abs() { (sum, term) } else { (term, sum) };
        (sum + term, error + (large - (sum + term) + small))
    });
    sum + error
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::key::Key;

    /// The z-score of a random scan's mean of s₀s₁ against the exact value on a ring of five at K = 0.4.
    fn compute_ring_z_score(coupling: f64) -> f64 {
        const DRAWS: u32 = 20_000;
        let model = Model::generated("torus:5", coupling).unwrap();
        let (mut chain, mut rng) = (Reference::new(&model, vec![1; 5]).unwrap(), Key::new(1).rng());
        let mut sum = 0.0;
        for _ in 0..DRAWS {
            (0..50).for_each(|_| chain.update(rng.random_range(0..5), rng.random()));
            sum += f64::from(chain.spins()[0] * chain.spins()[1]);
        }
        let t = 0.4f64.tanh();
        let exact = (t + t.powi(4)) / (1.0 + t.powi(5));
        (sum / f64::from(DRAWS) - exact).abs() / ((1.0 - exact * exact) / f64::from(DRAWS)).sqrt()
    }

    #[test]
    fn a_ring_matches_the_transfer_matrix_and_a_wrong_coupling_does_not() {
        assert!(compute_ring_z_score(0.4) < 4.0);
        assert!(compute_ring_z_score(0.45) > 4.0);
    }

    #[test]
    fn the_threshold_includes_weights_fields_pins_and_temperature() {
        let path = Graph::from_edges(3, &[(0, 1), (1, 2)], Some(&[2.0, -0.5])).unwrap();
        let model = Model::new(path, 0.3).unwrap().with_field(0.1).unwrap().with_temperature(2.0).unwrap();
        let model = model.with_pins(vec![(0, -1)]).unwrap();
        let mut chain = Reference::new(&model, vec![1; 3]).unwrap();
        let local_field: f64 = (0.3 * (-2.0 - 0.5) + 0.1) / 2.0;
        for (offset, expected) in [(-1e-15, 1), (1e-15, -1)] {
            chain.update(0, 0.0);
            chain.update(1, (1.0 + local_field.tanh()) / 2.0 + offset);
            assert_eq!(chain.spins(), [-1, expected, 1]);
        }
    }
}
