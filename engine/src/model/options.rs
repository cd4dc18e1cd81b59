//! A model as users describe it, on the command line, in a config or from Python.

use std::path::{Path, PathBuf};

use heatbath_graph_io::{
    self as graph_io, ColumnSelection, Duplicates, Format, Generator, ReadOptions, SelfLoops, Vartype,
};
use serde::{Deserialize, Serialize};

use super::Model;
use super::field_terms::FieldTerms;
use super::random_fields::RandomFields;
use crate::error::{Error, Result};
use crate::layout::Layout;

/// Where a model comes from, and its couplings, fields and pins.
///
/// ```
/// use heatbath_engine::ModelOptions;
///
/// let options = ModelOptions { model: "regular:n=100,d=3".into(), edge_activity: Some(2.0), ..Default::default() };
/// assert!((options.load()?.delta().unwrap() - 1.0 / 3.0).abs() < 1e-12);
/// # Ok::<(), heatbath_engine::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Model", about = None, long_about = None))]
pub struct ModelOptions {
    /// A file, `-` for standard input, or a generator such as torus:128x128 or regular:n=1e4,d=3
    #[cfg_attr(feature = "clap", arg(help_heading = None))]
    pub model: PathBuf,
    /// K, which multiplies every edge's weight; positive is ferromagnetic [default: 1]
    #[cfg_attr(feature = "clap", arg(long, value_name = "K", allow_hyphen_values = true))]
    pub coupling: Option<f64>,
    /// β = exp(2K), in place of --coupling
    #[cfg_attr(feature = "clap", arg(long, value_name = "B", allow_hyphen_values = true))]
    pub edge_activity: Option<f64>,
    /// T, which divides couplings and fields [default: 1]
    #[cfg_attr(feature = "clap", arg(long, value_name = "T", allow_hyphen_values = true))]
    pub temperature: Option<f64>,
    /// One field h for all vertices; fields from several sources add
    #[cfg_attr(feature = "clap", arg(long, value_name = "H", allow_hyphen_values = true))]
    pub field: Option<f64>,
    /// λ = exp(2h), in place of --field; with --vartype binary, the weight of a set bit
    #[cfg_attr(feature = "clap", arg(long, value_name = "L", allow_hyphen_values = true))]
    pub vertex_activity: Option<f64>,
    /// A file of `vertex h` rows
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub fields: Option<PathBuf>,
    /// A file of `vertex λ` rows
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub vertex_activities: Option<PathBuf>,
    /// Independent fields: uniform:W within ±W, or normal:S with deviation S; add ,seed=N for another draw
    #[cfg_attr(feature = "clap", arg(long, value_name = "DISTRIBUTION"))]
    pub random_fields: Option<RandomFields>,
    /// Hold a spin fixed, as in 17=+1 or alice=-1; may be repeated
    #[cfg_attr(feature = "clap", arg(long, value_name = "V=SPIN", allow_hyphen_values = true))]
    pub pin: Vec<String>,
    /// A file of `vertex spin` rows, or UAI evidence
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub pins: Option<PathBuf>,
    /// Use a graph file's topology only
    #[cfg_attr(feature = "clap", arg(long))]
    pub unweighted: bool,
    /// The file holds an energy to minimise, as rows `u v x` or a matrix; loops and the diagonal are linear terms
    #[cfg_attr(feature = "clap", arg(long))]
    pub energy: bool,
    /// An edge list's two vertex columns and its weight column, by name or counted from 1
    #[cfg_attr(feature = "clap", arg(long, value_name = "U,V[,W]"))]
    pub columns: Option<ColumnSelection>,
    /// The file's format, where its content is ambiguous
    #[cfg_attr(feature = "clap", arg(long, ignore_case = true))]
    pub format: Option<Format>,
    /// What to do with a pair that is listed with different weights
    #[cfg_attr(feature = "clap", arg(long, value_name = "RULE", ignore_case = true))]
    pub duplicates: Option<Duplicates>,
    /// What to do with a weighted loop
    #[cfg_attr(feature = "clap", arg(long, value_name = "RULE", ignore_case = true))]
    pub self_loops: Option<SelfLoops>,
    /// Whether weights and fields multiply spins in {-1,+1} or bits in {0,1}
    #[cfg_attr(feature = "clap", arg(long, ignore_case = true))]
    pub vartype: Option<Vartype>,
    /// Set when a checkpoint of release 0.1.0 is migrated. That release took ln(λ) / 2 as the field on a bit too.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(feature = "clap", arg(skip))]
    pub halves_bit_activities: bool,
    /// Values that a program supplies in place of files.
    #[serde(skip)]
    #[cfg_attr(feature = "clap", arg(skip))]
    pub given: GivenValues,
}

/// Values by vertex index. They add to those of the files that [`ModelOptions`] names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GivenValues {
    /// Fields h.
    pub fields: Vec<(u32, f64)>,
    /// Activities λ.
    pub activities: Vec<(u32, f64)>,
    /// Spins to hold fixed.
    pub pins: Vec<(u32, i8)>,
}

impl ModelOptions {
    /// The error message for an option named `beta`.
    pub const NO_BETA: &str = "there is no `--beta`, because it has two meanings. For the inverse temperature, give \
        `--temperature` 1/β as a number. For the edge activity β = exp(2K), give `--edge-activity`";

    /// The model to sample: [`Self::read`], then [`Self::build_sampling_model`].
    pub fn load(&self) -> Result<Model> {
        self.require_sampling_memory()?;
        self.build_sampling_model(&self.read()?)
    }

    /// Rejects a generator whose graph and layout together exceed the available memory, before either is built.
    pub fn require_sampling_memory(&self) -> Result<()> {
        // A torus may never need either, and a generator that does not parse gets its own error when it is read.
        let generator = self.generator().and_then(|text| text.parse::<Generator>().ok());
        let Some(generator) = generator.filter(|generator| generator.torus_sides().is_none()) else { return Ok(()) };
        let (vertices, edges) = (generator.vertex_count(), generator.edge_count());
        let bytes = generator.bytes() + Layout::estimate_bytes(vertices, edges);
        let purpose = format!("making {vertices} vertices and {edges} edges, and ordering the graph for sweeps");
        Ok(graph_io::memory::require(bytes, &purpose)?)
    }

    /// Checks what can be checked without the graph. [`Self::read`] does so first.
    pub fn validate(&self) -> Result<()> {
        self.resolve_coupling_and_field().map(drop)
    }

    /// The generator's text, unless `model` is a file.
    pub fn generator(&self) -> Option<&str> {
        self.model.to_str().filter(|text| Generator::is_specification(text))
    }

    /// The options of the file reader.
    pub fn read_options(&self) -> ReadOptions {
        ReadOptions {
            format: self.format,
            duplicates: self.duplicates.unwrap_or_default(),
            self_loops: self.self_loops.unwrap_or_default(),
            unweighted: self.unweighted,
            vartype: self.vartype,
            energy: self.energy,
            columns: self.columns.clone(),
        }
    }

    /// Reads or generates the source: the model at K = T = 1, with only its file's own fields and pins.
    /// It depends on nothing but `model` and [`Self::read_options`], so one source can serve a whole scan.
    pub fn read(&self) -> Result<Model> {
        self.validate()?;
        let _span = tracing::info_span!("load", model = %self.model.display()).entered();
        let Some(generator) = self.generator() else {
            return Model::from_loaded(graph_io::read(&self.model, &self.read_options())?);
        };
        if self.energy || self.columns.is_some() {
            let option = if self.energy { "energy" } else { "columns" };
            return Err(invalid_option(option, format!("applies to files, and {generator} is a generator")));
        }
        let source = Model::generated(generator, 1.0)?;
        if self.unweighted && source.weights().is_some() {
            return Err(invalid_option("unweighted", format!("contradicts the weights in {generator}; drop one")));
        }
        Ok(source)
    }

    /// Whether the options or the source specify the coupling strength.
    pub fn specifies_coupling(&self, source: &Model) -> bool {
        let given = self.coupling.or(self.edge_activity).or(self.temperature).is_some();
        given || source.has_weights() || source.is_model_file()
    }

    /// As [`Self::apply`], but only if [`Self::specifies_coupling`]: K = 1 freezes most graphs, and is seldom meant.
    pub fn build_sampling_model(&self, source: &Model) -> Result<Model> {
        if self.specifies_coupling(source) {
            return self.apply(source);
        }
        Err(Error::Invalid(
            "the graph has no weights, so the coupling strength must be specified: give `--coupling` K, \
             `--edge-activity` B (B = exp(2K)) or `--temperature` T (with K = 1)"
                .into(),
        ))
    }

    /// Applies the coupling, fields, pins and temperature to a source from [`Self::read`], whose graph it shares.
    pub fn apply(&self, source: &Model) -> Result<Model> {
        let (coupling, field) = self.resolve_coupling_and_field()?;
        let mut terms = FieldTerms::new(source);
        // Fields added to a model format multiply spins, whatever redundant options are given.
        let is_graph_format = !source.is_model_file() || (self.energy && !source.has_model_format());
        let bits = self.vartype == Some(Vartype::Binary) && is_graph_format;
        // The terms of an energy were converted to spins when it was read.
        let coupling = if bits && !source.is_model_file() { terms.convert_bits_to_spins(coupling)? } else { coupling };
        // h x is h s / 2 + h / 2.
        let (scale, constant) = if bits { (0.5, 0.5) } else { (1.0, 0.0) };
        // λ^x is exp(h s + h), where h = ln(λ) / 2.
        let weighs_bits = self.vartype == Some(Vartype::Binary) && !self.halves_bit_activities;
        let to_terms = |field: f64, is_activity: bool| match is_activity && weighs_bits {
            true => (field, field),
            false => (scale * field, constant * field),
        };
        let (linear_term, constant_term) = to_terms(field, self.vertex_activity.is_some());
        terms.add_uniform(linear_term, constant_term);
        for (vertex, field, is_activity) in self.collect_fields(source)? {
            let (linear_term, constant_term) = to_terms(field, is_activity);
            terms.add(vertex, linear_term, constant_term)?;
        }
        if let Some(random) = self.random_fields {
            for (vertex, field) in (0..source.vertex_count()).zip(random.draw_fields()) {
                terms.add(vertex as u32, scale * field, constant * field)?;
            }
        }
        let model = terms.into_model()?.with_coupling(coupling)?.with_pins(self.collect_pins(source)?)?;
        model.with_temperature(self.temperature.unwrap_or(1.0))
    }

    /// K and the uniform field, from whichever options give them.
    fn resolve_coupling_and_field(&self) -> Result<(f64, f64)> {
        let listed = self.vertex_activities.is_some() || !self.given.activities.is_empty();
        let activity = self.edge_activity.or(self.vertex_activity).is_some() || listed;
        match self.temperature {
            Some(_) if activity => Err(invalid_option(
                "temperature",
                "conflicts with an activity, which already includes the temperature; drop it, or use `--coupling` and \
                 `--field`",
            )),
            Some(t) if !(t > 0.0 && t.is_finite()) => {
                Err(invalid_option("temperature", format!("is {t}; give a finite number above 0")))
            }
            _ => Ok((
                resolve_activity(("coupling", self.coupling), ("edge-activity", self.edge_activity))?.unwrap_or(1.0),
                resolve_activity(("field", self.field), ("vertex-activity", self.vertex_activity))?.unwrap_or(0.0),
            )),
        }
    }

    /// Each listed vertex with its field, and whether that was given as an activity.
    fn collect_fields(&self, source: &Model) -> Result<Vec<(u32, f64, bool)>> {
        let read = |path: &Path| graph_io::read_vertex_values(path, source.labels());
        let to_entry = |(vertex, field)| (vertex, field, false);
        let mut fields: Vec<_> =
            self.fields.as_deref().map(read).transpose()?.into_iter().flatten().map(to_entry).collect();
        let convert = |(vertex, activity): (u32, f64), prefix: &str| {
            let label = source.labels().label(vertex);
            let error = |requirement| Error::Invalid(format!("{prefix}the activity of vertex {label} {requirement}"));
            convert_activity(activity).map(|field| (vertex, field, true)).map_err(error)
        };
        if let Some(path) = &self.vertex_activities {
            let prefix = format!("{}: ", path.display());
            for entry in read(path)? {
                fields.push(convert(entry, &prefix)?);
            }
        }
        let (GivenValues { fields: given, activities, .. }, vertices) = (&self.given, source.vertex_count());
        if let Some((vertex, _)) = given.iter().chain(activities).find(|entry| entry.0 as usize >= vertices) {
            return Err(Error::Invalid(format!("a field has index {vertex}, but there are only {vertices} vertices")));
        }
        fields.extend(given.iter().copied().map(to_entry));
        for &entry in activities {
            fields.push(convert(entry, "")?);
        }
        Ok(fields)
    }

    fn collect_pins(&self, source: &Model) -> Result<Vec<(u32, i8)>> {
        let mut pins = [source.pins(), &self.given.pins].concat();
        if let Some(path) = &self.pins {
            pins.extend(graph_io::read_pins(path, source.labels())?);
        }
        for pin in &self.pin {
            let (label, spin) = match pin.rsplit_once('=').map(|(label, spin)| (label.trim(), spin.trim())) {
                Some((label, "+1" | "1" | "+")) => (label, 1),
                Some((label, "-1" | "-")) => (label, -1),
                Some((label, "0")) if self.vartype == Some(Vartype::Binary) => (label, -1),
                _ => return Err(invalid_option("pin", format!("has the value {pin}: write VERTEX=+1 or VERTEX=-1"))),
            };
            let unknown = || invalid_option("pin", format!("has the value {pin}: the graph has no vertex {label}"));
            pins.push((source.labels().index(label).ok_or_else(unknown)?, spin));
        }
        Ok(pins)
    }
}

/// The coupling or field that was given either directly or as an activity. Each argument is an option's name and value.
fn resolve_activity(direct: (&'static str, Option<f64>), activity: (&'static str, Option<f64>)) -> Result<Option<f64>> {
    match (direct.1, activity.1) {
        (Some(_), Some(_)) => {
            Err(invalid_option(activity.0, format!("and `--{}` set the same parameter; give only one", direct.0)))
        }
        (Some(value), None) if !value.is_finite() => {
            Err(invalid_option(direct.0, format!("is {value}; give a finite number")))
        }
        (None, Some(value)) => {
            convert_activity(value).map(Some).map_err(|requirement| invalid_option(activity.0, requirement))
        }
        (value, None) => Ok(value),
    }
}

/// ln(`activity`) / 2, or the violated requirement.
fn convert_activity(activity: f64) -> std::result::Result<f64, String> {
    if activity > 0.0 && activity.is_finite() {
        return Ok(libm::log(activity) / 2.0);
    }
    Err(format!("is {activity}; an activity is an exponential, so it must be finite and above 0"))
}

fn invalid_option(name: &'static str, requirement: impl Into<String>) -> Error {
    Error::InvalidOption { name, requirement: requirement.into() }
}
