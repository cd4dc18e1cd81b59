//! The model: a graph with couplings, fields, pins and a temperature, validated once.

mod convert;
mod energies;
mod field_terms;
mod free_spins;
mod local_terms;
mod options;
mod random_fields;
mod summary;
#[cfg(test)]
mod tests;
mod topology;
mod weights;

use std::fmt;
use std::sync::Arc;

use heatbath_graph_io::{Generator, Graph, Labels, Loaded};

pub(crate) use self::free_spins::FreeSpins;
pub(crate) use self::local_terms::LocalTerms;
pub use self::options::{GivenValues, ModelOptions};
pub use self::random_fields::RandomFields;
pub use self::summary::{Couplings, ModelSummary};
use self::topology::{Origin, Topology};
use self::weights::WeightStatistics;
use crate::error::{Error, Result};
use crate::layout::Layout;

#[derive(Clone)]
enum Fields {
    Uniform(f64),
    /// Not all equal. `abs_sum` is Σ |h_v|.
    PerVertex {
        fields: Arc<Vec<f64>>,
        abs_sum: f64,
    },
}

/// An Ising model, in which s has weight exp[(Σ K w s_u s_v + Σ h_v s_v + offset) / T].
///
/// Clones are cheap and share the graph and its layout.
///
/// ```
/// use heatbath_engine::Model;
///
/// let model = Model::generated("torus:16x16", 1.0)?.with_temperature(2.5)?.with_pins(vec![(0, 1)])?;
/// assert_eq!((model.vertex_count(), model.edge_count()), (256, 512));
/// # Ok::<(), heatbath_engine::Error>(())
/// ```
#[derive(Clone)]
pub struct Model {
    topology: Arc<Topology>,
    /// Weights for each edge end that override the graph's.
    weight_overrides: Option<Arc<Vec<f64>>>,
    weight_statistics: WeightStatistics,
    coupling: f64,
    temperature: f64,
    fields: Fields,
    pins: Arc<[(u32, i8)]>,
    offset: f64,
}

impl Model {
    /// The limit on Σ |K w| + Σ |h_v| + |offset|, on that sum over T, and on 1/T. The error bar of the specific heat
    /// takes fourth powers of such sums, and these must stay finite.
    pub const MAX_ABS_SUM: f64 = 1e60;

    /// A model on `graph` with coupling `coupling`, no fields and temperature 1.
    pub fn new(graph: Graph, coupling: f64) -> Result<Self> {
        Self::from_topology(Topology::from_graph(graph, Origin::Given), coupling)
    }

    /// A model on a generated graph. The edges of an unweighted torus are built on first use.
    pub fn generated(generator: &str, coupling: f64) -> Result<Self> {
        Self::from_topology(Topology::from_generator(generator.parse()?)?, coupling)
    }

    /// The model of a file, at K = T = 1.
    pub fn from_loaded(loaded: Loaded) -> Result<Self> {
        let Loaded { report, is_model, has_weights, .. } = loaded;
        let origin = Origin::File { report, is_model, has_weights };
        let model = Self::from_topology(Topology::from_graph(loaded.graph, origin), 1.0)?;
        let model = model.with_offset(loaded.offset)?.with_pins(loaded.pins)?;
        match loaded.fields {
            Some(fields) => model.with_fields(fields),
            None => Ok(model),
        }
    }

    fn from_topology(topology: Topology, coupling: f64) -> Result<Self> {
        if topology.vertex_count == 0 {
            return Err(Error::Invalid("the graph has no vertices".into()));
        }
        let model = Self {
            weight_statistics: WeightStatistics::new(topology.edge_count, topology.weights()),
            topology: Arc::new(topology),
            weight_overrides: None,
            coupling: 0.0,
            temperature: 1.0,
            fields: Fields::Uniform(0.0),
            pins: Arc::default(),
            offset: 0.0,
        };
        model.with_coupling(coupling)
    }

    /// The same model with one field at every vertex.
    pub fn with_field(self, field: f64) -> Result<Self> {
        Self { fields: Fields::Uniform(require_finite("field", field)?), ..self }.check_abs_sum()
    }

    /// The same model with a field for each vertex.
    pub fn with_fields(self, fields: Vec<f64>) -> Result<Self> {
        if fields.len() != self.vertex_count() {
            return Err(Error::Invalid(format!(
                "{} fields were given for {} vertices",
                fields.len(),
                self.vertex_count()
            )));
        }
        if let Some(vertex) = fields.iter().position(|field| !field.is_finite()) {
            let (label, field) = (self.labels().label(vertex as u32), fields[vertex]);
            return Err(Error::Invalid(format!("vertex {label} has field {field}; give a finite number, or pin it")));
        }
        if fields.iter().all(|&field| field == fields[0]) {
            return self.with_field(fields[0]);
        }
        let abs_sum = fields.iter().map(|field| field.abs()).sum();
        Self { fields: Fields::PerVertex { fields: Arc::new(fields), abs_sum }, ..self }.check_abs_sum()
    }

    /// The same model with `pins` as its only pins.
    pub fn with_pins(self, mut pins: Vec<(u32, i8)>) -> Result<Self> {
        pins.sort_unstable();
        pins.dedup();
        if let Some((vertex, _)) = pins.last().filter(|pin| pin.0 as usize >= self.vertex_count()) {
            let vertices = self.vertex_count();
            return Err(Error::Invalid(format!("a pin has index {vertex}, but there are only {vertices} vertices")));
        }
        if let Some(&(vertex, spin)) = pins.iter().find(|pin| !matches!(pin.1, -1 | 1)) {
            let label = self.labels().label(vertex);
            return Err(Error::Invalid(format!("vertex {label} is pinned to {spin}; a spin is +1 or -1")));
        }
        if let Some(pair) = pins.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let label = self.labels().label(pair[0].0);
            return Err(Error::Invalid(format!("vertex {label} is pinned to both +1 and -1; drop one of the pins")));
        }
        Ok(Self { pins: pins.into(), ..self })
    }

    /// The same model with another K.
    pub fn with_coupling(self, coupling: f64) -> Result<Self> {
        Self { coupling: require_finite("coupling", coupling)?, ..self }.check_abs_sum()
    }

    /// The same model at another temperature, which may be infinite.
    pub fn with_temperature(self, temperature: f64) -> Result<Self> {
        if temperature.is_nan() || temperature <= 0.0 {
            return Err(Error::Invalid(format!("the temperature is {temperature}; it must be above 0")));
        }
        Self { temperature, ..self }.check_abs_sum()
    }

    /// The same model with new weights, one for each edge in the order of [`Graph::edge_list`].
    pub fn with_weights(self, weights: &[f64]) -> Result<Self> {
        let end_weights = weights::expand_to_edge_ends(self.graph()?, weights)?;
        let weight_statistics = WeightStatistics::new(self.edge_count(), Some(&end_weights));
        Self { weight_overrides: Some(Arc::new(end_weights)), weight_statistics, ..self }.check_abs_sum()
    }

    /// The same model with another constant term.
    pub fn with_offset(self, offset: f64) -> Result<Self> {
        Self { offset: require_finite("offset", offset)?, ..self }.check_abs_sum()
    }

    /// Σ |K w| + Σ |h_v|, which no state's energy exceeds.
    pub(crate) fn abs_sum(&self) -> f64 {
        let fields = match self.fields {
            Fields::Uniform(field) => field.abs() * self.vertex_count() as f64,
            Fields::PerVertex { abs_sum, .. } => abs_sum,
        };
        self.coupling.abs() * self.weight_statistics.abs_sum + fields
    }

    fn check_abs_sum(self) -> Result<Self> {
        let sum = self.abs_sum() + self.offset.abs();
        if sum.max(1.0) / self.temperature.min(1.0) <= Self::MAX_ABS_SUM && !sum.is_nan() {
            return Ok(self);
        }
        Err(Error::Invalid(format!(
            "the absolute values of all couplings and fields add up to {sum:.3e} at temperature {:e}; that sum, \
             the sum over T and 1/T are limited to {:e}, so rescale the model",
            self.temperature,
            Self::MAX_ABS_SUM
        )))
    }

    /// The number of vertices, at least 1. Like the next two, it never builds a torus's edges.
    pub fn vertex_count(&self) -> usize {
        self.topology.vertex_count
    }

    /// The number of edges.
    pub fn edge_count(&self) -> usize {
        self.topology.edge_count
    }

    /// The largest degree.
    pub fn max_degree(&self) -> usize {
        self.topology.max_degree
    }

    /// The vertices' labels. It never builds a torus's edges.
    pub fn labels(&self) -> &Labels {
        self.topology.labels()
    }

    /// The sides of an unweighted torus; the last varies fastest in a vertex's index.
    pub fn torus_sides(&self) -> Option<&[usize]> {
        self.topology.generator().and_then(Generator::torus_sides).filter(|_| self.weights().is_none())
    }

    /// The sides of any generated torus or grid.
    pub fn lattice_sides(&self) -> Option<&[usize]> {
        self.topology.generator().and_then(Generator::lattice_sides)
    }

    /// The graph. A torus is built on the first call, which fails if it does not fit in memory.
    /// Take the weights from [`Self::weights`], since [`Self::with_weights`] does not change the graph's.
    pub fn graph(&self) -> Result<&Graph> {
        self.topology.graph()
    }

    /// The graph's layout, built on the first call and shared by all clones.
    pub fn layout(&self) -> Result<&Arc<Layout>> {
        self.topology.layout()
    }

    /// Whether the source is a model file, which defines its own signs and variable type, and not a graph.
    pub fn is_model_file(&self) -> bool {
        matches!(self.topology.origin, Origin::File { is_model: true, .. })
    }

    /// Whether the source has a model format, as opposed to a graph format that was read as an energy.
    fn has_model_format(&self) -> bool {
        matches!(&self.topology.origin, Origin::File { report, .. } if report.format.is_model_format())
    }

    /// Whether the source has weights, even if all are 1 and [`Self::weights`] is therefore `None`.
    pub fn has_weights(&self) -> bool {
        self.weights().is_some() || matches!(self.topology.origin, Origin::File { has_weights: true, .. })
    }

    /// K.
    pub fn coupling(&self) -> f64 {
        self.coupling
    }

    /// T.
    pub fn temperature(&self) -> f64 {
        self.temperature
    }

    /// The weight at each edge end, parallel to [`Graph::ends`], or `None` if all are 1.
    pub fn weights(&self) -> Option<&[f64]> {
        let all_one = self.weight_magnitude() == Some(1.0) && !self.weight_statistics.has_negative;
        self.weight_overrides.as_deref().map(Vec::as_slice).or(self.topology.weights()).filter(|_| !all_one)
    }

    /// The weight of each edge, as [`Self::with_weights`] takes them.
    pub fn edge_weights(&self) -> Result<Vec<f64>> {
        let graph = self.graph()?;
        let later = |u: u32| graph.row(u).filter(move |&end| graph.ends()[end] > u);
        let ends = (0..graph.vertex_count() as u32).flat_map(later);
        Ok(ends.map(|end| self.weights().map_or(1.0, |weights| weights[end])).collect())
    }

    /// |w|, if every edge has the same, as in an unweighted or a ±J model.
    pub fn weight_magnitude(&self) -> Option<f64> {
        self.weight_statistics.uniform_magnitude
    }

    /// h_v, not divided by T.
    #[inline]
    pub fn field(&self, vertex: u32) -> f64 {
        match &self.fields {
            Fields::Uniform(field) => *field,
            Fields::PerVertex { fields, .. } => fields[vertex as usize],
        }
    }

    /// h_v for each vertex, in index order.
    pub fn fields(&self) -> impl Iterator<Item = f64> {
        (0..self.vertex_count() as u32).map(|vertex| self.field(vertex))
    }

    /// The field, if every vertex has the same one.
    pub fn uniform_field(&self) -> Option<f64> {
        match self.fields {
            Fields::Uniform(field) => Some(field),
            Fields::PerVertex { .. } => None,
        }
    }

    /// The pinned vertices in ascending order, each with its spin, ±1.
    pub fn pins(&self) -> &[(u32, i8)] {
        &self.pins
    }

    /// The constant term of ln weight at T = 1. It counts in log Z.
    pub fn offset(&self) -> f64 {
        self.offset
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Model").field(&self.summary()).finish()
    }
}

fn require_finite(name: &str, value: f64) -> Result<f64> {
    if value.is_finite() {
        Ok(value)
    } else {
        Err(Error::Invalid(format!("the {name} is {value}; give a finite number")))
    }
}
