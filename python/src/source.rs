//! A graph or model as it was read, with the options that make it the model to work on.

use heatbath_engine::{Model, ModelOptions, Result};
use heatbath_graph_io::{Arrays, Label, Labels, Terms, Vartype};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyRange, PyTuple};
use serde_json::Value;

use crate::arrays::copy_to_vec;
use crate::background::{run_in_background, run_inline};
use crate::messages::{InputError, to_exception};
use crate::options::parse_options;

/// Vertex indices, and a value for each.
pub type ByVertex<'py, T> = (PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, T>);

/// The labels of a graph from Python: a number of vertices that count from 0, ascending integers, or names.
#[derive(FromPyObject)]
enum GivenLabels<'py> {
    Integers(PyReadonlyArray1<'py, i64>),
    Counting(u32),
    Names(Vec<String>),
}

#[pyclass(frozen, module = "heatbath._native")]
pub struct Source {
    pub source: Model,
    pub options: ModelOptions,
    /// The `threads` keyword of the call.
    pub threads: Option<usize>,
}

impl Source {
    fn load(
        py: Python<'_>,
        options: ModelOptions,
        threads: Option<usize>,
        read: impl FnOnce(&ModelOptions) -> Result<Model> + Send + 'static,
    ) -> PyResult<Self> {
        run_in_background(py, threads, None, move |_| Ok(Self { source: read(&options)?, options, threads }))
    }

    /// Returns a closure that builds the model to sample, so that files of fields are read without the GIL.
    pub fn build_sampling_model(&self) -> impl FnOnce() -> Result<Model> + Send + use<> {
        let (source, options) = (self.source.clone(), self.options.clone());
        move || options.build_sampling_model(&source)
    }
}

pub fn zip_by_vertex<T: numpy::Element + Copy>((vertices, values): &ByVertex<T>) -> Vec<(u32, T)> {
    copy_to_vec(vertices).into_iter().zip(copy_to_vec(values)).collect()
}

/// A JSON label as a number, a string or a tuple of those. `None` for any other value, whose text is the label.
fn convert_label<'py>(py: Python<'py>, label: &Value) -> PyResult<Option<Bound<'py, PyAny>>> {
    match label {
        Value::Number(_) | Value::String(_) => Ok(Some(pythonize::pythonize(py, label)?)),
        Value::Array(items) => {
            let items = items.iter().map(|item| convert_label(py, item)).collect::<PyResult<Option<Vec<_>>>>()?;
            items.map(|items| Ok(PyTuple::new(py, items)?.into_any())).transpose()
        }
        _ => Ok(None),
    }
}

#[pymethods]
impl Source {
    /// The file or generator that `options` names.
    #[staticmethod]
    fn read(options: &Bound<'_, PyDict>, threads: Option<usize>) -> PyResult<Self> {
        Self::load(options.py(), parse_options(options)?, threads, ModelOptions::read)
    }

    /// Pairs of vertex indices. `kind` is `edges`, `matrix`, or the vartype of an energy with the constant `offset`.
    #[staticmethod]
    fn from_arrays(
        labels: GivenLabels,
        ends: (PyReadonlyArray1<u32>, PyReadonlyArray1<u32>),
        values: Option<PyReadonlyArray1<f64>>,
        kind: &str,
        offset: f64,
        options: &Bound<'_, PyDict>,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        let labels = match labels {
            GivenLabels::Counting(vertices) => Labels::counting(0, vertices as usize),
            GivenLabels::Integers(labels) => Labels::integers(copy_to_vec(&labels)).map_err(to_exception)?,
            GivenLabels::Names(names) => Labels::names(names).map_err(to_exception)?,
        };
        let terms = match kind {
            "edges" => Terms::Edges,
            "matrix" => Terms::Matrix,
            vartype => Terms::Energy { vartype: vartype.parse::<Vartype>().map_err(to_exception)?, offset },
        };
        let pairs = ends.0.as_slice()?.iter().copied().zip(ends.1.as_slice()?.iter().copied()).collect();
        let arrays = Arrays { labels, pairs, values: values.as_ref().map(copy_to_vec), terms };
        Self::load(options.py(), parse_options(options)?, threads, |options| {
            Model::from_loaded(arrays.read(&options.read_options())?)
        })
    }

    /// A copy with fields, activities and pins that come from no file.
    fn with_values(&self, fields: ByVertex<f64>, activities: ByVertex<f64>, pins: ByVertex<i8>) -> Self {
        let mut options = self.options.clone();
        (options.given.fields, options.given.activities) = (zip_by_vertex(&fields), zip_by_vertex(&activities));
        options.given.pins = zip_by_vertex(&pins);
        Self { source: self.source.clone(), options, threads: self.threads }
    }

    /// The labels in order, with the types that their file gave them: a range if they are consecutive integers, and otherwise a list.
    fn labels<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let labels = self.source.labels();
        if !labels.has_json_types()
            && let (Label::Integer(first), Label::Integer(last)) =
                (labels.label(0), labels.label(labels.len() as u32 - 1))
            && last.abs_diff(first) < labels.len() as u64
            && let Some(end) = last.checked_add(1)
        {
            return Ok(PyRange::new(py, first as isize, end as isize)?.into_any());
        }
        let list = PyList::empty(py);
        for vertex in 0..labels.len() as u32 {
            match convert_label(py, &labels.to_json(vertex))? {
                Some(label) => list.append(label)?,
                None => list.append(labels.label(vertex).to_string())?,
            }
        }
        Ok(list.into_any())
    }

    /// The index of the vertex whose label in a file would be `label`.
    fn find_index(&self, label: &str) -> PyResult<u32> {
        self.source.labels().index(label).ok_or_else(|| InputError::new_err(format!("the graph has no vertex {label}")))
    }

    /// The sides of a generated torus or grid.
    fn lattice_sides(&self) -> Option<Vec<usize>> {
        self.source.lattice_sides().map(Vec::from)
    }

    /// The two vertex indices of each edge, one edge after another.
    fn edges<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<u32>>> {
        let ends = run_inline(py, || {
            self.source.graph().map(|graph| graph.edge_list().flat_map(|(u, v, _)| [u, v])).map(Vec::from_iter)
        });
        Ok(ends?.into_pyarray(py))
    }
}
