//! The binary file: a graph's in-memory arrays, with a versioned header and a checksum.
//!
//! `docs/formats.md` gives the layout. A file of any released version must open in every later release.

use std::io::{self, Write};

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use rayon::prelude::*;

use crate::generate::streams::mix;
use crate::input::Input;
use crate::{Contents, Error, Format, Graph, Label, Labels, Loaded, MAX_VERTICES, ReadOptions, ReadReport, memory};

const _: () = assert!(cfg!(target_endian = "little") && usize::BITS == 64, "arrays are stored as they lie in memory");

pub(crate) const SIGNATURE: &[u8] = b"\x89HBCSR\r\n";
const VERSION: u32 = 1;

const WEIGHTS: u32 = 1;
const FIELDS: u32 = 2;
const MODEL: u32 = 4;
const INTEGER_LABELS: u32 = 8;
const TEXT_LABELS: u32 = 16;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    signature: [u8; 8],
    version: u32,
    flags: u32,
    vertices: usize,
    ends: usize,
    pins: usize,
    /// The first label, where labels count up.
    first_label: i64,
    /// The bytes of all text labels.
    text: usize,
    offset: f64,
}

impl Header {
    /// The length of an array that is present under `flag`.
    fn length(&self, flag: u32, length: usize) -> usize {
        if self.flags & flag == 0 { 0 } else { length }
    }
}

struct Source<'a, 'b> {
    input: &'a mut Input<'b>,
    checksum: crc32fast::Hasher,
}

impl Source<'_, '_> {
    fn read_array<T: Pod>(&mut self, length: usize) -> Result<Vec<T>, Error> {
        let mut array = bytemuck::zeroed_vec(length);
        // Each chunk is checksummed while it is still in the cache.
        for piece in cast_slice_mut::<T, u8>(&mut array).chunks_mut(1 << 19) {
            self.input.fill(piece)?;
            self.checksum.update(piece);
        }
        Ok(array)
    }
}

pub(crate) fn read(input: &mut Input, options: &ReadOptions) -> Result<Loaded, Error> {
    if options.energy {
        return Err(input.error("the binary file defines its own signs; give `--energy` when converting to it"));
    }
    let mut source = Source { input, checksum: crc32fast::Hasher::new() };
    let header = source.read_array::<Header>(1)?[0];
    if header.version != VERSION {
        return Err(input.error(format!("the file has version {}, and this release reads {VERSION}", header.version)));
    }
    let (vertices, ends) = (header.vertices, header.ends);
    if !(1..=MAX_VERTICES).contains(&vertices) || header.flags >= 2 * TEXT_LABELS || header.pins > vertices {
        return Err(input.error(format!("the header is corrupt: {vertices} vertices, flags {}", header.flags)));
    }
    let lengths = [
        (vertices + 1, 8),
        (header.length(WEIGHTS, ends), 8),
        (header.length(FIELDS, vertices), 8),
        (header.length(INTEGER_LABELS | TEXT_LABELS, vertices), if header.flags & TEXT_LABELS == 0 { 8 } else { 80 }),
        (ends, 4),
        (header.pins, 13),
        (header.text, 2),
    ];
    let bytes = lengths.iter().map(|&(length, size)| length as u128 * size).sum();
    memory::require(bytes, &format!("a stored graph of {vertices} vertices and {} edges", ends / 2))?;
    let offsets: Vec<usize> = source.read_array(lengths[0].0)?;
    let weights: Vec<f64> = source.read_array(lengths[1].0)?;
    let fields: Vec<f64> = source.read_array(lengths[2].0)?;
    let label_numbers: Vec<i64> = source.read_array(lengths[3].0)?;
    let neighbours: Vec<u32> = source.read_array(ends)?;
    let pinned: Vec<u32> = source.read_array(header.pins)?;
    let spins: Vec<i8> = source.read_array(header.pins)?;
    let text: Vec<u8> = source.read_array(header.text)?;
    let checksum = source.checksum.clone().finalize();
    let intact = source.read_array::<u32>(1)?[0] == checksum && input.read_all()?.is_empty();

    let corrupt_error = |part: &str| input.error(format!("the file is corrupt ({part}); convert the original again"));
    let check = |holds: bool, part: &str| if holds { Ok(()) } else { Err(corrupt_error(part)) };
    check(intact, "checksum")?;
    check(offsets[0] == 0 && offsets[vertices] == ends && offsets.is_sorted(), "offsets")?;
    check(is_simple(&offsets, &neighbours, &weights), "edges")?;
    check(fields.iter().chain([&header.offset]).all(|value| value.is_finite()), "fields")?;
    let in_range = pinned.is_sorted_by(|a, b| a < b) && pinned.iter().all(|&vertex| (vertex as usize) < vertices);
    check(in_range && spins.iter().all(|spin| matches!(spin, -1 | 1)), "pins")?;
    let labels = decode_labels(&header, label_numbers, &text).ok_or_else(|| corrupt_error("labels"))?;

    let graph = Graph::from_csr(offsets, neighbours, (!weights.is_empty()).then_some(weights), labels);
    let compression = input.compression.map(String::from);
    let report = ReadReport { format: Format::Csr, compression, loops_dropped: 0, edges_merged: 0, notes: vec![] };
    let loaded = Loaded { graph, fields: None, offset: 0.0, pins: vec![], is_model: false, has_weights: false, report };
    if options.unweighted {
        return Ok(Loaded { graph: loaded.graph.unweighted(), ..loaded });
    }
    let (fields, pins) = ((!fields.is_empty()).then_some(fields), pinned.into_iter().zip(spins).collect());
    let [is_model, has_weights] = [MODEL, WEIGHTS].map(|flag| header.flags & flag != 0);
    Ok(Loaded { fields, offset: header.offset, pins, is_model, has_weights, ..loaded })
}

/// Whether rows are ascending, in range, free of loops and mirror each other, with finite weights.
///
/// Looking up each mirror would miss the cache. Instead each end adds or subtracts its edge's hash, and the sum of a
/// graph that is not symmetric is zero with probability 2⁻⁶⁴.
fn is_simple(offsets: &[usize], ends: &[u32], weights: &[f64]) -> bool {
    let key: u64 = rand::random();
    let vertices = offsets.len() - 1;
    let row_sum = |(u, row): (usize, &[usize])| {
        let (u, neighbours) = (u as u32, &ends[row[0]..row[1]]);
        let mut valid =
            neighbours.is_sorted_by(|a, b| a < b) && neighbours.last().is_none_or(|&v| (v as usize) < vertices);
        let mut sum = 0u64;
        for (end, &v) in (row[0]..).zip(neighbours) {
            let mut hash = mix(key ^ (u64::from(u.min(v)) << 32 | u64::from(u.max(v))));
            if let Some(weight) = weights.get(end) {
                valid &= weight.is_finite();
                hash = mix(hash ^ weight.to_bits());
            }
            valid &= u != v;
            sum = sum.wrapping_add(if u < v { hash } else { hash.wrapping_neg() });
        }
        valid.then_some(sum)
    };
    offsets.par_windows(2).enumerate().map(row_sum).try_reduce(|| 0, |a, b| Some(a.wrapping_add(b))) == Some(0)
}

/// `numbers` are the labels themselves, or the length of each in `text`.
fn decode_labels(header: &Header, numbers: Vec<i64>, text: &[u8]) -> Option<Labels> {
    match header.flags & (INTEGER_LABELS | TEXT_LABELS) {
        0 => header
            .first_label
            .checked_add(header.vertices as i64 - 1)
            .map(|_| Labels::counting(header.first_label, header.vertices)),
        INTEGER_LABELS => Labels::integers(numbers).ok(),
        TEXT_LABELS => {
            let mut rest = str::from_utf8(text).ok()?;
            let names = numbers.into_iter().map(|length| {
                let name;
                (name, rest) = rest.split_at_checked(length.try_into().ok()?)?;
                Some(name)
            });
            Labels::names(names.collect::<Option<Vec<_>>>()?).ok()
        }
        _ => None,
    }
}

pub(crate) fn write(out: &mut dyn Write, contents: &Contents) -> io::Result<()> {
    let (graph, labels) = (contents.graph, contents.graph.labels());
    let mut text = String::new();
    let mut number = |label| match label {
        Label::Integer(number) => number,
        Label::Text(name) => {
            text += name;
            name.len() as i64
        }
    };
    let first_label = labels.range_start();
    let numbers: Vec<i64> = if first_label.is_some() { Vec::new() } else { labels.iter().map(&mut number).collect() };
    let named = matches!(labels.iter().next(), Some(Label::Text(_)));
    let flags = [
        (contents.is_weighted(), WEIGHTS),
        (contents.fields.is_some(), FIELDS),
        (contents.is_model, MODEL),
        (first_label.is_none(), if named { TEXT_LABELS } else { INTEGER_LABELS }),
    ];
    let header = Header {
        signature: bytemuck::pod_read_unaligned(SIGNATURE),
        version: VERSION,
        flags: flags.into_iter().filter_map(|(set, flag)| set.then_some(flag)).sum(),
        vertices: graph.vertex_count(),
        ends: graph.ends().len(),
        pins: contents.pins.len(),
        first_label: first_label.unwrap_or(0),
        text: text.len(),
        offset: contents.offset,
    };
    let mut checksum = crc32fast::Hasher::new();
    let mut put = |bytes: &[u8]| {
        checksum.update(bytes);
        out.write_all(bytes)
    };
    put(bytemuck::bytes_of(&header))?;
    put(cast_slice(graph.offsets()))?;
    const CHUNK_SIZE: usize = 1 << 14;
    for start in (0..header.length(WEIGHTS, header.ends)).step_by(CHUNK_SIZE) {
        let ends = start..header.ends.min(start + CHUNK_SIZE);
        put(cast_slice(&ends.map(|end| contents.weight(end)).collect::<Vec<_>>()))?;
    }
    put(cast_slice(contents.fields.unwrap_or_default()))?;
    put(cast_slice(&numbers))?;
    put(cast_slice(graph.ends()))?;
    let mut pins = contents.pins.to_vec();
    pins.sort_unstable();
    let (pinned, spins): (Vec<u32>, Vec<i8>) = pins.into_iter().unzip();
    put(cast_slice(&pinned))?;
    put(cast_slice(&spins))?;
    put(text.as_bytes())?;
    out.write_all(&checksum.finalize().to_le_bytes())
}
