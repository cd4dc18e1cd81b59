//! What a run saves and keeps besides its estimates. A file is opened before the run, and is complete or absent after it.

mod draw_buffer;
mod paths;
mod samples;
mod store;
mod streams;
mod table;
mod trace;

use std::io;

use heatbath_graph_io::{OutputFile, memory};

pub use self::draw_buffer::{DrawBuffer, MAX_BUFFERED_SPINS};
pub use self::paths::{is_replaceable, require_distinct_paths};
pub use self::samples::Samples;
use self::samples::{SampleFormat, SampleStream};
use self::store::{Medium, Store};
pub use self::streams::{EntrySink, StreamEntry, StreamLimits, Streams};
use self::table::{format_label, write_csv};
pub use self::trace::Trace;
use self::trace::TraceStream;
use crate::backend::Items;
use crate::error::{Error, Result};
use crate::estimate::ItemEstimates;
use crate::model::Model;
use crate::options::{SampleOptions, StartFrom};

/// The most spins in a file of samples, and the most bytes in a trace: 256 TiB.
const MAX_BYTES: u128 = 1 << 48;

/// The results to keep in memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct KeepOptions {
    pub marginals: bool,
    pub correlations: bool,
    /// The chains whose draws are kept.
    pub samples: usize,
    /// The chains and measurements whose observables are kept.
    pub trace: [usize; 2],
}

/// The size of a run's draws and trace.
#[derive(Clone, Copy, Debug)]
pub struct StreamShape {
    pub chain_count: usize,
    /// The draws of each chain.
    pub draw_count: u64,
    /// An upper bound on the measurements of each chain, or 1 if the run's length is open.
    pub measurement_count: u64,
}

/// The results that were kept in memory, and the messages of the files that could not be written.
#[derive(Default)]
pub struct FinishedOutputs {
    pub marginals: Option<ItemEstimates>,
    pub correlations: Option<ItemEstimates>,
    pub samples: Option<Samples>,
    pub trace: Option<Trace>,
    pub write_errors: Vec<String>,
}

/// The open files of a run.
pub struct Outputs {
    samples: Option<(OutputFile, SampleFormat)>,
    marginals: Option<OutputFile>,
    correlations: Option<OutputFile>,
    trace: Option<OutputFile>,
    keep: KeepOptions,
}

impl Outputs {
    /// Opens every file that the options name.
    pub fn open(options: &SampleOptions, keep: KeepOptions) -> Result<Self> {
        let paths = [&options.save_samples, &options.save_marginals, &options.save_correlations, &options.save_trace];
        // Samples may replace the states that they began from, which continues chains from run to run.
        let samples = options.save_samples.as_deref().map(OutputFile::resolve_path);
        let start = match &options.start {
            StartFrom::File(path) if Some(OutputFile::resolve_path(path)) != samples => Some((path.as_path(), false)),
            _ => None,
        };
        require_distinct_paths(options.outputs().map(|path| (path, true)).chain(start))?;
        let format = options.save_samples.as_deref().map(SampleFormat::from_path).transpose()?;
        let [samples, marginals, correlations, trace] =
            paths.map(|path| path.as_ref().map(OutputFile::create).transpose());
        Ok(Self {
            samples: samples?.zip(format),
            marginals: marginals?,
            correlations: correlations?,
            trace: trace?,
            keep,
        })
    }

    /// What blocks must count.
    pub fn items(&self) -> Vec<Items> {
        let vertices = (self.keep.marginals || self.marginals.is_some()).then_some(Items::Vertices);
        let edges = (self.keep.correlations || self.correlations.is_some()).then_some(Items::Edges);
        vertices.into_iter().chain(edges).collect()
    }

    /// The streams for one attempt. `custom` names the caller's observables.
    pub fn create_streams(&self, model: &Model, run: StreamShape, custom: &[&str]) -> Result<Streams> {
        let shape = |chains: usize| [chains.min(run.chain_count), run.draw_count as usize, model.vertex_count()];
        let count_spins = |chains: usize| shape(chains).iter().map(|&side| side as u128).product::<u128>();
        let trace_bytes = |chains: usize, max_length: u64| {
            chains as u128
                * u128::from(run.measurement_count.min(max_length))
                * TraceStream::record_bytes(custom.len()) as u128
        };
        let (trace_chains, trace_length) = (self.keep.trace[0].min(run.chain_count), self.keep.trace[1] as u64);
        let kept_bytes = count_spins(self.keep.samples) + 2 * trace_bytes(trace_chains, trace_length);
        if self.samples.is_some() && count_spins(usize::MAX) > MAX_BYTES
            || self.trace.is_some() && trace_bytes(run.chain_count, u64::MAX) > MAX_BYTES
        {
            return Err(Error::Invalid(format!(
                "a saved file would exceed the limit of {}; save fewer chains or draws",
                memory::Size(MAX_BYTES)
            )));
        }

        let saved_samples = self.samples.as_ref().map(|(file, format)| {
            SampleStream::to_file(file, *format, shape(usize::MAX)).map_err(|cause| file.error(cause))
        });
        let kept_samples = (self.keep.samples > 0).then(|| SampleStream::to_memory(shape(self.keep.samples)));
        let spool = self.trace.as_ref().map(|file| Store::create_spool(file).map_err(|cause| file.error(cause)));
        let saved_trace = spool.transpose()?.map(|spool| TraceStream::new(spool, run.chain_count, u64::MAX, custom));
        let kept_trace = (trace_chains > 0 && trace_length > 0).then(|| {
            TraceStream::new(
                Store::new(Medium::Memory { bytes: Vec::new(), capacity: 0 }),
                trace_chains,
                trace_length,
                custom,
            )
        });
        Ok(Streams::new([saved_samples.transpose()?, kept_samples], [saved_trace, kept_trace], kept_bytes))
    }

    /// Completes the outputs of the first `chains` chains. A file that fails does not affect the others.
    pub fn finish(
        mut self,
        model: &Model,
        streams: Streams,
        items: Vec<(Items, ItemEstimates)>,
        chains: usize,
    ) -> FinishedOutputs {
        let Streams { samples: [saved_samples, kept_samples], traces: [saved_trace, kept_trace], .. } = streams;
        let mut finished = FinishedOutputs::default();
        let errors = &mut finished.write_errors;
        for (items, estimates) in items {
            let (file, keep, kept) = match items {
                Items::Vertices => (self.marginals.take(), self.keep.marginals, &mut finished.marginals),
                Items::Edges => (self.correlations.take(), self.keep.correlations, &mut finished.correlations),
            };
            errors.extend(
                file.and_then(|file| write_and_commit(file, |file| save_items(file, model, items, &estimates))),
            );
            *kept = keep.then_some(estimates);
        }
        if let Some(((file, format), stream)) = self.samples.zip(saved_samples) {
            errors.extend(write_and_commit(file, |file| stream.save(file, format, chains, model.labels())));
        }
        if let Some((file, stream)) = self.trace.zip(saved_trace) {
            errors.extend(write_and_commit(file, |file| stream.save(file, chains)));
        }
        finished.samples = kept_samples.and_then(|stream| stream.into_samples(chains));
        finished.trace = kept_trace.map(|stream| stream.into_trace(chains).expect("memory is always readable"));
        finished
    }
}

/// Writes and commits a file, and returns the message of a failure.
fn write_and_commit(mut file: OutputFile, fill: impl FnOnce(&mut OutputFile) -> io::Result<()>) -> Option<String> {
    fill(&mut file).map_err(|cause| file.error(cause)).and_then(|()| file.commit()).err().map(|error| error.to_string())
}

/// Writes the columns `vertex`, `column` and `stderr`.
pub fn write_by_vertex(file: &mut OutputFile, model: &Model, column: &str, values: &ItemEstimates) -> io::Result<()> {
    write_csv(file, ["vertex", column, "stderr"], (0..model.vertex_count()).map(Ok), |&vertex, rows| {
        rows.serialize((format_label(model.labels().label(vertex as u32)), get_mean_and_error(values, vertex)))
    })
}

fn get_mean_and_error(estimates: &ItemEstimates, item: usize) -> (f64, Option<f64>) {
    (estimates.mean[item], estimates.stderr.as_ref().map(|errors| errors[item]))
}

fn save_items(file: &mut OutputFile, model: &Model, items: Items, estimates: &ItemEstimates) -> io::Result<()> {
    let cell = |vertex: u32| format_label(model.labels().label(vertex));
    match items {
        Items::Vertices => write_by_vertex(file, model, "p_plus", estimates),
        Items::Edges => {
            let edges = model.graph().map_err(io::Error::other)?.edge_list().enumerate().map(Ok);
            write_csv(file, ["source", "target", "correlation", "stderr"], edges, |&(edge, (u, v, _)), rows| {
                rows.serialize((cell(u), cell(v), get_mean_and_error(estimates, edge)))
            })
        }
    }
}
