//! A model small enough to enumerate, as a quadratic form in its unpinned spins.

use heatbath_engine::{Error, LogWeight, Model, Result, fill_subset_sums};

/// The maximum number of vertices, including pinned ones, so that a state fits one word.
const MAX_VERTICES: usize = 64;
/// The maximum number of unpinned vertices.
pub(crate) const MAX_UNPINNED: usize = 26;

/// The limit on an upper estimate of the rounding error of a log weight.
const MAX_ROUNDING_ERROR: f64 = 1e-7;

/// The spin, ±1, at a vertex of a state.
pub(crate) fn spin_at(state: usize, vertex: usize) -> f64 {
    if state >> vertex & 1 == 1 { 1.0 } else { -1.0 }
}

/// The edges as (u, v, w), with u < v.
pub(crate) fn list_weighted_edges(model: &Model) -> Result<Vec<(usize, usize, f64)>> {
    let graph = model.graph()?;
    let ends =
        (0..graph.vertex_count()).flat_map(|u| (graph.offsets()[u]..graph.offsets()[u + 1]).map(move |end| (u, end)));
    let edges = ends.map(|(u, end)| (u, graph.ends()[end] as usize, model.weights().map_or(1.0, |all| all[end])));
    Ok(edges.filter(|(u, v, _)| u < v).collect())
}

/// ln weight = constant + Σ h_i s_i + Σ J_ij s_i s_j over the unpinned vertices, already divided by T.
/// Bit i of a state is the spin at `unpinned[i]`.
#[derive(Clone)]
pub(crate) struct SmallModel {
    pub unpinned: Vec<usize>,
    constant: LogWeight,
    fields: Vec<LogWeight>,
    couplings: Vec<Vec<LogWeight>>,
}

impl SmallModel {
    pub fn new(model: &Model) -> Result<Self> {
        let (vertex_count, unpinned) = (model.vertex_count(), model.vertex_count() - model.pins().len());
        if unpinned > MAX_UNPINNED || vertex_count > MAX_VERTICES {
            return Err(Error::Invalid(format!(
                "the model has {vertex_count} vertices, {unpinned} of them unpinned; enumeration is limited to \
                 {MAX_UNPINNED} unpinned vertices and {MAX_VERTICES} in total. Omit `--exact`, or use `sample` or `mix`"
            )));
        }
        let scale = model.coupling() / model.temperature();
        let edges = list_weighted_edges(model)?;
        let fields: Vec<f64> = (0..vertex_count as u32).map(|v| model.field(v) / model.temperature()).collect();
        let offset = model.offset() / model.temperature();
        let terms = edges.iter().map(|edge| scale * edge.2).chain(fields.iter().copied()).chain([offset]);
        let unit = LogWeight::find_unit(terms.clone().map(f64::abs).sum());
        let split = |term: f64| LogWeight::split(term, unit);
        // Fine parts that do not add exactly have a rounding error of about their own fine parts.
        let fine_parts = terms.map(|term| split(term).fine_part());
        let fine_unit = LogWeight::find_unit(fine_parts.clone().map(f64::abs).sum());
        if fine_parts.map(|part| LogWeight::split(part, fine_unit).fine_part().abs()).sum::<f64>() > MAX_ROUNDING_ERROR
        {
            return Err(Error::Invalid(
                "the largest couplings or fields exceed the smallest by so much that enumeration would round those away; \
                 scale the largest down to 1e18 times the temperature, or use `sample`"
                    .into(),
            ));
        }
        let mut couplings = vec![vec![LogWeight::default(); vertex_count]; vertex_count];
        for (u, v, weight) in edges {
            couplings[u][v] = split(scale * weight);
            couplings[v][u] = couplings[u][v];
        }
        let fields = fields.into_iter().map(split).collect();
        let unpinned_model = Self { unpinned: (0..vertex_count).collect(), constant: split(offset), fields, couplings };
        // Pins are applied in descending order, so that each one's bit index still equals its vertex index.
        Ok(model.pins().iter().rfold(unpinned_model, |small, &(vertex, spin)| small.pin(vertex as usize, spin.into())))
    }

    /// The number of unpinned vertices.
    pub fn bit_count(&self) -> usize {
        self.unpinned.len()
    }

    /// Pins one more spin. Higher bits shift down by one.
    pub fn pin(mut self, bit: usize, spin: f64) -> Self {
        self.unpinned.remove(bit);
        self.constant = self.constant + self.fields.remove(bit).scale_by(spin);
        self.couplings.remove(bit);
        for (field, row) in self.fields.iter_mut().zip(&mut self.couplings) {
            *field = *field + row.remove(bit).scale_by(spin);
        }
        self
    }

    pub fn field(&self, bit: usize) -> f64 {
        self.fields[bit].value()
    }

    pub fn coupling(&self, bit: usize, other: usize) -> f64 {
        self.couplings[bit][other].value()
    }

    fn partial_field(&self, bit: usize, state: usize, bit_limit: usize) -> LogWeight {
        let couplings = self.couplings[bit][..bit_limit].iter().enumerate();
        self.fields[bit] + couplings.map(|(other, coupling)| coupling.scale_by(spin_at(state, other))).sum()
    }

    pub fn log_weight(&self, state: usize) -> LogWeight {
        let terms = (0..self.bit_count()).map(|bit| self.partial_field(bit, state, bit).scale_by(spin_at(state, bit)));
        self.constant + terms.sum()
    }

    /// The change in ln weight from flipping `bit`.
    pub fn flip_log_ratio(&self, state: usize, bit: usize) -> LogWeight {
        self.partial_field(bit, state, self.bit_count()).scale_by(-2.0 * spin_at(state, bit))
    }
}

/// Generates all log weights with two additions each. A state's low bits are its column, and its high bits its row.
pub(crate) struct LogWeightRows<'a> {
    model: &'a SmallModel,
    pub column_bits: usize,
    /// For each column, the part of the log weight that is quadratic in its bits. It is the same in every row.
    quadratic: Vec<LogWeight>,
}

impl<'a> LogWeightRows<'a> {
    pub fn new(model: &'a SmallModel) -> Self {
        let column_bits = model.bit_count().div_ceil(2);
        let mut quadratic = vec![LogWeight::default(); 1 << column_bits];
        for column in 1..quadratic.len() {
            let (bit, high_bits) = (column.trailing_zeros() as usize, column & (column - 1));
            let couplings = (0..column_bits).filter(|i| high_bits >> i & 1 == 1).map(|i| model.couplings[bit][i]);
            quadratic[column] = quadratic[high_bits] + couplings.map(|coupling| coupling.scale_by(4.0)).sum();
        }
        Self { model, column_bits, quadratic }
    }

    pub fn row_count(&self) -> usize {
        1 << (self.model.bit_count() - self.column_bits)
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = LogWeight> {
        let first = row << self.column_bits;
        let mut linear = vec![self.model.log_weight(first); self.quadratic.len()];
        fill_subset_sums(&mut linear, |bit| self.model.flip_log_ratio(first, bit));
        linear.into_iter().zip(&self.quadratic).map(|(linear, &quadratic)| linear + quadratic)
    }

    /// The largest log weight.
    pub fn maximum(&self) -> LogWeight {
        let select_max = |best: LogWeight, next: LogWeight| if (next - best).value() > 0.0 { next } else { best };
        (0..self.row_count()).fold(self.model.log_weight(0), |best, row| self.row(row).fold(best, select_max))
    }

    /// The log weight of every state in index order, minus the maximum.
    pub fn relative_log_weights(&self) -> impl Iterator<Item = f64> {
        let maximum = self.maximum();
        (0..self.row_count()).flat_map(|row| self.row(row)).map(move |log_weight| (log_weight - maximum).value())
    }
}
