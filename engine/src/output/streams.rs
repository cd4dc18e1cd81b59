//! The draws and traces that workers write during a run: to files, to memory, to a journal or to another rank.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::samples::{SampleStream, pack_spins, unpack_spins};
use super::trace::{TraceStream, encode_records};
use crate::chains::Readings;
use crate::monitor::Monitor;

/// One write to the streams. Its offset does not depend on the length of the run.
#[derive(Serialize, Deserialize)]
pub enum StreamEntry {
    /// Ranges of chains, draws and vertices, and their spins, eight to a byte.
    Draws([Range<usize>; 3], #[serde(with = "serde_bytes")] Vec<u8>),
    /// The first chain of a block, the index of a measurement, and the block's records.
    Trace(usize, u64, #[serde(with = "serde_bytes")] Vec<u8>),
}

/// Receives a copy of every write: the journal of a checkpoint, or the connection to rank 0.
pub trait EntrySink: Send + Sync {
    /// Whether it still accepts entries.
    fn is_open(&self) -> bool {
        true
    }

    fn append(&self, entry: StreamEntry);

    /// The warning about a failed [`Self::append`], to the first caller after it.
    fn take_new_failure(&self) -> Option<String> {
        None
    }
}

/// The extent of what any stream takes.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct StreamLimits {
    /// The number of chains whose draws are written.
    pub sample_chains: usize,
    /// The numbers of chains and of measurements whose observables are written.
    pub trace_extent: [u64; 2],
}

#[derive(Default)]
pub struct Streams {
    /// To a file, and to memory.
    pub(super) samples: [Option<SampleStream>; 2],
    pub(super) traces: [Option<TraceStream>; 2],
    limits: StreamLimits,
    /// The memory that the streams to memory will take.
    pub kept_bytes: u128,
    pub sink: Option<Arc<dyn EntrySink>>,
}

impl Streams {
    pub(super) fn new(samples: [Option<SampleStream>; 2], traces: [Option<TraceStream>; 2], kept_bytes: u128) -> Self {
        let max_extent = |axis: usize| traces.iter().flatten().map(|trace| trace.extent()[axis]).max().unwrap_or(0);
        let sample_chains = samples.iter().flatten().map(SampleStream::chain_count).max().unwrap_or(0);
        let limits = StreamLimits { sample_chains, trace_extent: [0, 1].map(max_extent) };
        Self { samples, traces, limits, kept_bytes, sink: None }
    }

    /// Streams that only pass what lies within `limits` to `sink`.
    pub fn from_sink(limits: StreamLimits, sink: Arc<dyn EntrySink>) -> Self {
        Self { limits, sink: Some(sink), ..Self::default() }
    }

    pub fn limits(&self) -> StreamLimits {
        self.limits
    }

    pub fn has_draws(&self) -> bool {
        self.limits.sample_chains > 0
    }

    /// Warns once of each file whose writes have failed.
    pub fn report_failures(&self, monitor: &dyn Monitor) {
        let samples = self.samples[0].as_ref().map(|stream| ("save-samples", &stream.store));
        let trace = self.traces[0].as_ref().map(|stream| ("save-trace", &stream.store));
        for (option, store) in samples.into_iter().chain(trace) {
            if let Some(cause) = store.take_new_failure() {
                monitor.warn(&format!("cannot write the file of `--{option}`: {cause}; the run continues without it"));
            }
        }
        if let Some(message) = self.sink.as_ref().and_then(|sink| sink.take_new_failure()) {
            monitor.warn(&message);
        }
    }

    /// Writes one measurement of a block whose first chain is `first_chain`.
    pub fn write_trace(&self, first_chain: usize, measurement: u64, sweep: u64, readings: &Readings, custom: &[f64]) {
        let [chain_count, measurement_count] = self.limits.trace_extent;
        if (first_chain as u64) < chain_count && measurement < measurement_count {
            let records = encode_records(chain_count as usize - first_chain, sweep, readings, custom);
            self.write_entry(StreamEntry::Trace(first_chain, measurement, records));
        }
    }

    /// Writes the spins of ranges of chains, draws and vertices.
    pub(super) fn write_draws(&self, ranges: &[Range<usize>; 3], spins: &[i8]) {
        self.samples.iter().flatten().for_each(|stream| stream.write(ranges, spins));
        if let Some(sink) = self.sink.as_ref().filter(|sink| sink.is_open()) {
            sink.append(StreamEntry::Draws(ranges.clone(), pack_spins(spins).collect()));
        }
    }

    pub fn write_entry(&self, entry: StreamEntry) {
        match &entry {
            StreamEntry::Draws(ranges, bits) => {
                let spins = unpack_spins(bits);
                self.samples.iter().flatten().for_each(|stream| stream.write(ranges, &spins));
            }
            StreamEntry::Trace(first_chain, measurement, records) => {
                self.traces.iter().flatten().for_each(|trace| trace.write(*first_chain, *measurement, records));
            }
        }
        if let Some(sink) = self.sink.as_ref().filter(|sink| sink.is_open()) {
            sink.append(entry);
        }
    }
}
