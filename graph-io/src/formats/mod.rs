//! One module for each format.

mod bqm;
pub(crate) mod bqm_binary;
mod bqpjson;
mod comment_headers;
mod coo;
pub(crate) mod csr;
mod declared_graph;
pub(crate) mod dense;
mod detection;
mod dimacs;
mod edge_list;
mod gexf;
mod gml;
mod graphml;
mod gset;
mod json;
mod labelled_rows;
mod lp;
mod matrix_market;
mod metis;
mod node_link;
pub(crate) mod npz;
mod pajek;
mod qbsolv;
mod rule_outcome;
mod symmetric_qubo;
mod uai;
mod xml;

use self::detection::Candidate;
use crate::parsed_graph::{ParsedGraph, Sense};
use crate::text::{ParseResult, bail, has_only_comments, require_word_memory};
use crate::{Format, ReadOptions};

/// Parses `text` in `options.format`, or else in the detected format.
pub(crate) fn read(text: &str, options: &ReadOptions) -> ParseResult<(Format, ParsedGraph)> {
    use Format::*;

    // Matrix Market may have its size in a comment.
    if has_only_comments(text) && !matrix_market::has_signature(text) {
        bail!("found no vertices or edges");
    }
    let candidate = Candidate::new(text, options);
    let (format, weighted) = (candidate.detect()?, !options.unweighted);
    check_options(format, options)?;
    if matches!(format, Graphml | Gexf | NodeLink | Gml | Pajek | Bqm | Lp | Bqpjson | Uai) {
        require_word_memory(text)?;
    }
    let parsed = match format {
        EdgeList => edge_list::read(text, candidate.table(), options),
        MatrixMarket => matrix_market::read(text, weighted),
        Metis => metis::read(text),
        Dimacs => dimacs::read(text),
        Gset => gset::read(candidate.table(), options.energy),
        Graphml => graphml::read(text, weighted),
        Gml => gml::read(text, weighted),
        Gexf => gexf::read(text, weighted),
        NodeLink => node_link::read(text, weighted),
        Pajek => pajek::read(text),
        Matrix => dense::read(candidate.table()),
        Coo => coo::read(text, candidate.table(), options),
        Bqm => bqm::read(text),
        Qbsolv => qbsolv::read(text),
        OrLibrary => symmetric_qubo::read(candidate.table(), Sense::Maximize),
        BiqMac => symmetric_qubo::read(candidate.table(), Sense::Minimize),
        Lp => lp::read(text),
        Bqpjson => bqpjson::read(text),
        Uai => uai::read(text),
        Csr | Npz => bail!("this is text, not a binary {format} file"),
    };
    // These are detected by shape alone, which a malformed file of another format may share.
    let inferred = options.format.is_none() && matches!(format, Metis | Gset | Matrix);
    let hint = format!("it was read as {format}, and `--format` overrides that");
    Ok((format, parsed.map_err(|error| if inferred { error.with_hint(&hint) } else { error })?))
}

/// Fails if `options` contradict the file's `format`.
pub(crate) fn check_options(format: Format, options: &ReadOptions) -> ParseResult<()> {
    match options.format {
        Some(given) if given != format && (given, format) != (Format::Matrix, Format::Npz) => {
            bail!("this is a binary {format} file, which contradicts `--format {given}`")
        }
        _ if options.columns.is_some() && format != Format::EdgeList => {
            bail!("`--columns` applies only to edge lists, and the file's format is {format}")
        }
        _ => Ok(()),
    }
}
