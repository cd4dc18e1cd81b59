//! The commands. Each returns the command line's JSON, and any arrays.

use std::path::PathBuf;

use heatbath_commands::{Config, Failure, RunOptions, open_checkpoint};
use heatbath_engine::{
    ErrorKind, InfluenceOptions, InfluenceRow, LogZEstimation, LogZOptions, SampleOptions, Sampling, Status, Trace,
};
use heatbath_graph_io::OutputFile;
use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{EstimateArrays, copy_states, to_estimate_arrays, to_spin_array};
use crate::background::{Callback, run_in_background, run_inline};
use crate::messages::{InputError, to_exception, to_json};
use crate::options::parse_options;
use crate::source::Source;

/// The arrays that `sample` returns. Its fields are stored in the note of a checkpoint.
#[derive(FromPyObject, serde::Serialize)]
pub struct KeptArrays {
    samples: bool,
    marginals: bool,
    correlations: bool,
    /// The maximum numbers of chains and measurements.
    trace: (usize, usize),
}

/// Returns the summary, and a dictionary of what was kept.
#[pyfunction]
pub fn sample<'py>(
    source: &Source,
    options: &Bound<'py, PyDict>,
    start: Option<PyReadonlyArray2<i8>>,
    keep: KeptArrays,
    resume: bool,
    progress: Callback,
) -> PyResult<(String, Bound<'py, PyDict>)> {
    let (py, model, start) = (options.py(), source.build_sampling_model(), start.as_ref().map(copy_states));
    let options: SampleOptions = parse_options(options)?;
    source.options.require_distinct_outputs(options.outputs()).map_err(to_exception)?;
    let sampled = run_in_background(py, source.threads, progress, move |monitor| {
        let model = model()?;
        let mut sampling = Sampling::new(&model, &options).monitor(monitor).keep_trace(keep.trace.0, keep.trace.1);
        if keep.samples {
            sampling = sampling.keep_samples(usize::MAX);
        }
        if keep.marginals {
            sampling = sampling.keep_marginals();
        }
        if keep.correlations {
            sampling = sampling.keep_correlations();
        }
        if let Some(states) = start {
            sampling = sampling.start_from(states);
        }
        // An array is complete only if every part of the run kept it.
        if let Some(checkpoint) = open_checkpoint(&options, serde_json::json!({ "keep": keep }), resume)? {
            sampling = sampling.resume(checkpoint);
        }
        Ok(sampling.run()?)
    })?;

    let kept = PyDict::new(py);
    kept.set_item("samples", sampled.samples.map(|samples| to_spin_array(py, samples)))?;
    kept.set_item("marginals", sampled.marginals.map(|estimates| to_estimate_arrays(py, estimates)))?;
    kept.set_item("correlations", sampled.correlations.map(|estimates| to_estimate_arrays(py, estimates)))?;
    let trace = sampled.trace.map(|Trace { sweeps, observables, .. }| {
        let observables = observables.into_iter().map(|(name, values)| (name, values.into_pyarray(py)));
        (sweeps.into_pyarray(py), observables.collect::<Vec<_>>())
    });
    kept.set_item("trace", trace)?;
    Ok((to_json(&sampled.summary), kept))
}

#[pyfunction]
pub fn mix(source: &Source, options: &Bound<'_, PyDict>, progress: Callback) -> PyResult<String> {
    let (py, model, options) = (options.py(), source.build_sampling_model(), parse_options(options)?);
    run_in_background(py, source.threads, progress, move |monitor| {
        Ok(to_json(&heatbath_engine::mix(&model()?, &options, monitor)?))
    })
}

#[pyfunction]
pub fn log_z(source: &Source, options: &Bound<'_, PyDict>, resume: bool, progress: Callback) -> PyResult<String> {
    let (py, model) = (options.py(), source.build_sampling_model());
    let options: LogZOptions = parse_options(options)?;
    source.options.require_distinct_outputs(options.checkpoint.as_deref()).map_err(to_exception)?;
    run_in_background(py, source.threads, progress, move |monitor| {
        let model = model()?;
        let mut estimation = LogZEstimation::new(&model, &options).monitor(monitor);
        if let Some(checkpoint) = open_checkpoint(&options, serde_json::Value::Null, resume)? {
            estimation = estimation.resume(checkpoint);
        }
        Ok(to_json(&estimation.run()?))
    })
}

#[pyfunction]
pub fn analyze(source: &Source, options: &Bound<'_, PyDict>) -> PyResult<String> {
    let (py, options) = (options.py(), parse_options(options)?);
    let (threads, model, source) = (source.threads, source.options.clone(), source.source.clone());
    run_in_background(py, threads, None, move |monitor| {
        Ok(to_json(&heatbath_theory::analyze_with_monitor(&model.apply(&source)?, &options, monitor)?))
    })
}

/// Returns the summary, and the influence of `vertex` on each other.
#[pyfunction]
pub fn influence<'py>(
    source: &Source,
    vertex: u32,
    options: &Bound<'py, PyDict>,
    save: Option<PathBuf>,
    progress: Callback,
) -> PyResult<(String, EstimateArrays<'py>)> {
    let (py, model) = (options.py(), source.build_sampling_model());
    let options: InfluenceOptions = parse_options(options)?;
    source.options.require_distinct_outputs(save.as_deref()).map_err(to_exception)?;
    let estimate = run_in_background(py, source.threads, progress, move |monitor| {
        let (model, file) = (model()?, save.map(OutputFile::create).transpose()?);
        let estimate = heatbath_engine::influence(&model, vertex, &options, monitor)?;
        file.map(|file| estimate.save(file, &model)).transpose()?;
        Ok(estimate)
    })?;
    let (summary, label) = (to_json(&estimate), source.source.labels().label(vertex));
    match estimate.row.filter(|_| estimate.status != Status::Failed) {
        Some(row) => Ok((summary, to_estimate_arrays(py, row))),
        None => Err(to_exception(Failure::new(ErrorKind::NotConverged, InfluenceRow::describe_failure(label)))),
    }
}

/// A config's path, or its keys and values.
#[derive(FromPyObject)]
pub enum ConfigArgument<'py> {
    Path(PathBuf),
    Mapping(Bound<'py, PyDict>),
}

/// Returns the summary, the warnings, and the exception of the first failure that left a result.
#[pyfunction]
pub fn run(
    config: ConfigArgument,
    options: &Bound<'_, PyDict>,
    progress: Callback,
) -> PyResult<(String, Vec<String>, Option<PyErr>)> {
    let (py, options): (_, RunOptions) = (options.py(), parse_options(options)?);
    let config = match config {
        ConfigArgument::Path(path) => run_inline(py, || Config::read(path))?,
        ConfigArgument::Mapping(keys) => {
            let keys = pythonize::depythonize::<serde_json::Value>(&keys);
            let keys = keys.map_err(|cause| InputError::new_err(format!("the config is not valid: {cause}")))?;
            run_inline(py, || Config::from_value(&keys))?
        }
    };
    run_in_background(py, options.threads, progress, move |monitor| {
        let outcome = heatbath_commands::run(config, options, monitor)?;
        let summary = serde_json::to_string(&outcome).expect("a summary has only string keys");
        Ok((summary, outcome.warnings, outcome.failures.into_iter().next().map(to_exception)))
    })
}
